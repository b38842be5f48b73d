//! A module's variables and their initialisers.

use rustc_hash::{FxHashMap, FxHashSet};
use warpline_ir::{
    AddrSpace, Global, Initializer, Linkage, Module, Name, Relocation, SymbolKind, Variable,
    VariableKind,
};

use super::{AssembleError, Assembler};
use crate::alignment::Demand;
use crate::{Code, Requirement, abi};

/// The variables that are needed, each after those whose addresses it holds.
pub(super) fn in_order<'a>(
    module: &'a Module,
    needed: &FxHashSet<&Name>,
) -> Result<Vec<(&'a Name, &'a Variable)>, AssembleError> {
    check_no_constructors(module)?;
    let is_root = |(name, _): &(&Name, _)| needed.contains(name) && !name.starts_with("llvm.");
    let mut post_order = Vec::new();
    // `false` for a variable that is on the stack.
    let mut is_done = FxHashMap::default();
    for (name, variable) in module.variables().filter(is_root) {
        let mut stack = vec![(name, variable, 0)];
        while let Some((name, variable, next)) = stack.pop() {
            if *is_done.entry(name).or_insert(false) {
                continue;
            }
            let Some(relocation) = relocations(variable).get(next) else {
                is_done.insert(name, true);
                post_order.push((name, variable));
                continue;
            };
            stack.push((name, variable, next + 1));
            let pointee = module.globals.get_key_value(&relocation.symbol);
            let Some((pointee, Global::Variable(variable))) = pointee else { continue };
            if is_done.get(pointee) == Some(&false) {
                let message = format!(
                    "the initialiser of `@{pointee}` depends on its own address, which PTX cannot express"
                );
                return Err(AssembleError { global: pointee.clone(), message });
            }
            stack.push((pointee, variable, 0));
        }
    }
    Ok(post_order)
}

fn check_no_constructors(module: &Module) -> Result<(), AssembleError> {
    for list in ["llvm.global_ctors", "llvm.global_dtors"] {
        if let Some((name, Global::Variable(variable))) =
            module.globals.get_key_value(list.as_bytes())
            && !relocations(variable).is_empty()
        {
            let message = format!("PTX has no way to run the functions in `@{list}`");
            return Err(AssembleError { global: name.clone(), message });
        }
    }
    Ok(())
}

fn relocations(variable: &Variable) -> &[Relocation] {
    variable.initializer.as_ref().map_or(&[], |initializer| &initializer.relocations)
}

/// How well each variable must be aligned for all its uses.
pub(super) fn demands<'a>(
    variables: &[(&Name, &'a Variable)],
    functions: &[(&Name, &'a Code)],
) -> FxHashMap<&'a Name, Demand> {
    let mut demands = FxHashMap::<_, Demand>::default();
    let mut add = |name, demand| {
        let known = demands.entry(name).or_default();
        *known = known.join(demand);
    };
    for (name, demand) in functions.iter().flat_map(|(_, code)| &code.demands) {
        add(name, *demand);
    }
    for relocation in variables.iter().flat_map(|(_, variable)| relocations(variable)) {
        add(&relocation.symbol, Demand::ESCAPE);
    }
    demands
}

impl Assembler<'_> {
    pub(super) fn variable(&mut self, name: &Name, variable: &Variable, demand: Demand) {
        let space = match variable.space {
            AddrSpace::GENERIC | AddrSpace::GLOBAL => ".global",
            AddrSpace::SHARED => ".shared",
            AddrSpace::CONSTANT => ".const",
            AddrSpace(other) => {
                let message = format!("PTX has no variables in address space {other}");
                return self.features.refuse(message);
            }
        };
        let is_common = variable.linkage == Linkage::Common
            && space == ".global"
            && self.features.try_use(Requirement::new(20, 50));
        if is_common {
            self.out.push(".common ");
        } else {
            self.out.push(abi::linkage_directive(variable.linkage, is_defined(variable)));
        }
        self.out.push(space);

        match variable.kind {
            VariableKind::Texture => self.handle(".texref", name),
            VariableKind::Surface => self.handle(".surfref", name),
            VariableKind::Sampler => {
                self.features.has_samplers = true;
                if variable.initializer.as_ref().is_some_and(|init| !init.bytes.is_empty()) {
                    self.features.refuse("a sampler with an initialiser is not supported");
                }
                self.handle(".samplerref", name);
            }
            VariableKind::Managed => {
                self.features.require(Requirement::new(30, 40), "managed memory");
                self.out.push(" .attribute(.managed)");
                self.array(name, variable, demand);
            }
            VariableKind::Plain => self.array(name, variable, demand),
        }
        self.out.push(";\n");
    }

    fn handle(&mut self, ty: &str, name: &Name) {
        write!(self.out, " {ty} ");
        self.out.push_name(name);
    }

    /// Writes a variable of any type as an array of bytes or of pointers.
    fn array(&mut self, name: &Name, variable: &Variable, demand: Demand) {
        let types = &self.module.types;
        let is_defined = is_defined(variable);
        let size = if variable.ty.is_sized() { types.size_of(variable.ty) } else { 0 };
        let contents = self.nonzero_initializer(variable);
        let relocations = contents.map_or(&[][..], |contents| &contents.relocations);
        let pointer_size = u64::from(types.layout().pointer_bits(AddrSpace::GENERIC) / 8);
        let unit = element_size(size, relocations, pointer_size);
        let letter = if relocations.is_empty() { "b" } else { "u" };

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
        if let Some(contents) = contents {
            self.contents(contents, unit);
        }
    }

    /// The initialiser, if it has to be written. Reports one that shared memory cannot honour.
    fn nonzero_initializer<'v>(&mut self, variable: &'v Variable) -> Option<&'v Initializer> {
        let initializer = variable.initializer.as_ref()?;
        if !is_defined(variable) || initializer.is_undefined {
            return None;
        }
        let is_zero = initializer.bytes.is_empty() && initializer.relocations.is_empty();
        if variable.space == AddrSpace::SHARED && !is_zero {
            self.features.refuse("shared memory can start only as zero");
        }
        (!is_zero).then_some(initializer)
    }

    /// Writes the elements up to the last that is not known to be zero.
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

pub(super) fn is_defined(variable: &Variable) -> bool {
    variable.initializer.is_some() && variable.linkage != Linkage::AvailableExternally
}

/// Pointers are whole elements if they can be; otherwise each of their bytes is written apart.
fn element_size(size: u64, relocations: &[Relocation], pointer_size: u64) -> u64 {
    let is_whole = |pointer: &Relocation| {
        pointer.position.is_multiple_of(pointer_size) && pointer.size == pointer_size
    };
    let fits = size.is_multiple_of(pointer_size) && relocations.iter().all(is_whole);
    if fits && !relocations.is_empty() { pointer_size } else { 1 }
}
