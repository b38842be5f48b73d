//! A module's variables and their first contents.

use rustc_hash::{FxHashMap, FxHashSet};
use warpline_ir::{
    AddrSpace, Global, Initializer, Linkage, Module, Name, Relocation, SymbolKind, Variable,
    VariableKind,
};

use super::{Assembler, Complaint};
use crate::alignment::Demand;
use crate::{Code, Requirement, abi};

/// The variables that are needed, each after those whose addresses it holds.
pub(super) fn in_order<'a>(
    module: &'a Module,
    needed: &FxHashSet<&Name>,
) -> Result<Vec<(&'a Name, &'a Variable)>, Complaint> {
    let is_root = |(name, _): &(&Name, _)| needed.contains(name) && !name.starts_with("llvm.");
    for list in ["llvm.global_ctors", "llvm.global_dtors"] {
        if let Some((name, Global::Variable(variable))) =
            module.globals.get_key_value(list.as_bytes())
            && variable.initializer.as_ref().is_some_and(|list| !list.relocations.is_empty())
        {
            let message = format!("PTX has no way to run the functions in `@{list}`");
            return Err(Complaint { global: name.clone(), message });
        }
    }
    let (mut ordered, mut is_done) = (Vec::new(), FxHashMap::default());
    for (name, variable) in module.variables().filter(is_root) {
        let mut path = vec![(name, variable, 0)];
        while let Some((name, variable, next)) = path.pop() {
            if *is_done.entry(name).or_insert(false) {
                continue;
            }
            let Some(relocation) =
                variable.initializer.as_ref().and_then(|first| first.relocations.get(next))
            else {
                is_done.insert(name, true);
                ordered.push((name, variable));
                continue;
            };
            path.push((name, variable, next + 1));
            let Some((held, Global::Variable(variable))) =
                module.globals.get_key_value(&relocation.symbol)
            else {
                continue;
            };
            if is_done.get(held) == Some(&false) {
                let message = format!(
                    "the initialiser of `@{held}` depends on its own address, which PTX cannot express"
                );
                return Err(Complaint { global: held.clone(), message });
            }
            path.push((held, variable, 0));
        }
    }
    Ok(ordered)
}

/// How well each variable must be aligned for all who use it.
pub(super) fn demands<'a>(
    variables: &[(&Name, &'a Variable)],
    functions: &[(&Name, &'a Code)],
) -> FxHashMap<&'a Name, Demand> {
    let of_code = functions.iter().flat_map(|(_, code)| &code.demands);
    let initialisers = variables.iter().flat_map(|(_, variable)| &variable.initializer);
    let held = initialisers.flat_map(|it| &it.relocations).map(|to| (&to.symbol, Demand::ESCAPE));
    let mut demands = FxHashMap::<_, Demand>::default();
    for (name, demand) in of_code.map(|(name, demand)| (name, *demand)).chain(held) {
        let known = demands.entry(name).or_default();
        *known = known.join(demand);
    }
    demands
}

impl Assembler<'_> {
    pub(super) fn variable(&mut self, name: &Name, variable: &Variable, demand: Demand) {
        let is_defined =
            variable.initializer.is_some() && variable.linkage != Linkage::AvailableExternally;
        let space = match variable.space {
            AddrSpace::GENERIC | AddrSpace::GLOBAL => ".global",
            AddrSpace::SHARED => ".shared",
            AddrSpace::CONSTANT => ".const",
            AddrSpace(other) => {
                return self
                    .features
                    .refuse(format!("PTX has no variables in address space {other}"));
            }
        };
        let is_common = variable.linkage == Linkage::Common
            && space == ".global"
            && self.features.has(Requirement::new(20, 50));
        self.out.push(if is_common {
            ".common "
        } else {
            abi::linkage_directive(variable.linkage, is_defined)
        });
        self.out.push(space);
        let handle = match variable.kind {
            VariableKind::Texture => " .texref ",
            VariableKind::Surface => " .surfref ",
            VariableKind::Sampler => " .samplerref ",
            VariableKind::Plain | VariableKind::Managed => "",
        };
        if variable.kind == VariableKind::Sampler {
            self.features.has_samplers = true;
            if variable.initializer.as_ref().is_some_and(|first| !first.bytes.is_empty()) {
                self.features.refuse("a sampler with an initialiser is not supported");
            }
        }
        if !handle.is_empty() {
            self.out.push(handle);
            self.out.push_name(name);
            return self.out.push(";\n");
        }
        if variable.kind == VariableKind::Managed {
            self.features.require(Requirement::new(30, 40), "managed memory");
            self.out.push(" .attribute(.managed)");
        }

        let contents =
            variable.initializer.as_ref().filter(|first| is_defined && !first.is_undefined);
        let is_zero = |first: &Initializer| first.bytes.is_empty() && first.relocations.is_empty();
        match contents.map(is_zero) {
            Some(false) if space == ".shared" => {
                self.features.refuse("shared memory cannot have an initialiser")
            }
            Some(true) if space == ".shared" => self.warnings.push(Complaint {
                global: name.clone(),
                message: format!(
                    "`@{name}` will not start as zero: shared memory is not initialised"
                ),
            }),
            _ => {}
        }
        let contents = contents.filter(|first| !is_zero(first));
        let types = &self.module.types;
        let size = if variable.ty.is_sized() { types.size_of(variable.ty) } else { 0 };
        let relocations = contents.map_or(&[][..], |first| &first.relocations);
        // Pointers are whole elements if they can be; else each byte of one is written apart.
        let word = u64::from(types.layout().pointer_bits(AddrSpace::GENERIC) / 8);
        let is_whole =
            |pointer: &Relocation| pointer.position.is_multiple_of(word) && pointer.size == word;
        let in_words = !relocations.is_empty()
            && size.is_multiple_of(word)
            && relocations.iter().all(is_whole);
        let (unit, letter) = if in_words {
            (word, "u")
        } else {
            (1, if relocations.is_empty() { "b" } else { "u" })
        };
        // The dynamic shared memory is placed as its declaration asks.
        let is_dynamic = !is_defined && size == 0 && variable.space == AddrSpace::SHARED;
        let align = if is_defined || is_dynamic {
            demand.raise(variable.align, is_defined.then_some(size), variable.space)
        } else {
            variable.align
        };
        write!(self.out, " .align {} .{letter}{} ", align.bytes().max(unit), unit * 8);
        self.out.push_name(name);
        match size / unit {
            0 if !is_defined => self.out.push("[]"),
            count => write!(self.out, "[{}]", count.max(1)),
        }
        contents.into_iter().for_each(|contents| self.contents(contents, unit));
        self.out.push(";\n");
    }

    /// What is left out at the end is zero.
    fn contents(&mut self, contents: &Initializer, unit: u64) {
        let last = contents.relocations.last().map_or(0, |last| last.position + last.size);
        let mut pointers = contents.relocations.iter().peekable();
        for position in (0..last.max(contents.bytes.len() as u64)).step_by(unit as usize) {
            self.out.push(if position == 0 { " = {" } else { ", " });
            pointers.next_if(|pointer| pointer.position + pointer.size <= position);
            match pointers.peek().filter(|pointer| pointer.position <= position) {
                Some(pointer) if unit > 1 => self.pointer(pointer),
                Some(pointer) => {
                    self.features.require(
                        Requirement::new(20, 71),
                        "an address that is cut short or not aligned",
                    );
                    write!(self.out, "0x{:X}(", 0xffu64 << (8 * (position - pointer.position)));
                    self.pointer(pointer);
                    self.out.push(")");
                }
                None => {
                    let bytes = contents.bytes.iter().skip(position as usize).take(unit as usize);
                    self.out.push_number(
                        bytes.rev().fold(0u64, |value, &byte| value << 8 | u64::from(byte)),
                    );
                }
            }
        }
        self.out.push("}");
    }

    fn pointer(&mut self, pointer: &Relocation) {
        let Some(symbol) = self.module.symbol(pointer.symbol.as_bytes()) else { return };
        if symbol.space == AddrSpace::SHARED {
            self.features.refuse("an initialiser cannot hold the address of shared memory");
        }
        let is_generic = pointer.space == AddrSpace::GENERIC && symbol.kind != SymbolKind::Function;
        self.out.push(if is_generic { "generic(" } else { "" });
        self.out.push_name(&symbol.name);
        self.out.push(if is_generic { ")" } else { "" });
        if pointer.offset != 0 {
            write!(self.out, "+{}", pointer.offset);
        }
    }
}
