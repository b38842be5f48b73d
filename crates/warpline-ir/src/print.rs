//! Prints IR as LLVM text, which LLVM 22 and our own reader both take back.
//!
//! What the reader does not keep is not printed: debug information, the names of struct types,
//! and attributes and metadata that mean nothing to us.

mod attributes;
mod constants;
mod function;
mod instructions;
mod labels;
mod metadata;
mod syntax;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};

pub use labels::Labels;
use metadata::Nodes;
use syntax::{Identifier, Quoted, separated};

use crate::{
    Function, Global, InstId, Linkage, LocalNames, Module, Name, Table, Type, Variable,
    VariableKind,
};

/// Prints a module. A function that has no body in `functions` is only declared.
pub fn module<'a>(
    module: &Module,
    functions: impl IntoIterator<Item = (&'a Function, &'a LocalNames)>,
) -> String {
    let mut printer = Printer::new(module);
    printer.module(functions.into_iter().collect()).expect("a string takes any text");
    printer.out
}

/// The text of each instruction of the function that `labels` are for, without its metadata.
pub fn lines(module: &Module, labels: &Labels) -> Table<InstId, String> {
    let mut printer = Printer::new(module);
    let line = |(id, _)| {
        printer.assignment(labels, id).expect("a string takes any text");
        std::mem::take(&mut printer.out)
    };
    labels.function.insts().map(line).collect()
}

/// With its `%`, and quoted if it needs to be.
pub fn local_name(name: &Name) -> String {
    Identifier('%', name).to_string()
}

struct Printer<'a> {
    out: String,
    module: &'a Module,
    /// The declarations of the intrinsics that were called. One whose name lacks its types may be
    /// called with several, and then has none: LLVM works them out from the calls.
    intrinsics: BTreeMap<Name, Option<String>>,
    nodes: Nodes,
}

impl<'a> Printer<'a> {
    fn new(module: &'a Module) -> Printer<'a> {
        Printer { out: String::new(), module, intrinsics: BTreeMap::new(), nodes: Nodes::default() }
    }

    fn module(&mut self, functions: Vec<(&Function, &LocalNames)>) -> fmt::Result {
        let module = self.module;
        writeln!(
            self.out,
            "target datalayout = {}",
            Quoted(module.types.layout().as_str().as_bytes())
        )?;
        if let Some(triple) = &module.triple {
            writeln!(self.out, "target triple = {}", Quoted(triple.as_bytes()))?;
        }
        for line in &module.assembly {
            writeln!(self.out, "module asm {}", Quoted(line))?;
        }
        let mut annotations = Vec::new();
        for (name, global) in &module.globals {
            match global {
                Global::Variable(variable) => annotations.extend(self.variable(name, variable)?),
                Global::Alias(alias) => self.alias(name, alias.linkage, &alias.target)?,
                Global::Function(_) => {}
            }
        }
        let mut defined = BTreeSet::new();
        for (function, names) in functions {
            defined.insert(&function.header.name);
            self.function(function, names)?;
        }
        for header in module.functions() {
            if !defined.contains(&header.name) && !header.name.starts_with("llvm.") {
                let header = attributes::header(header, &module.types, None);
                writeln!(self.out, "\ndeclare {header}")?;
            }
        }
        for declaration in self.intrinsics.values().flatten().collect::<BTreeSet<_>>() {
            writeln!(self.out, "\ndeclare {declaration}")?;
        }
        self.named_metadata("nvvm.annotations", annotations)?;
        let flags = module.reflect_ftz.then(|| "!{i32 4, !\"nvvm-reflect-ftz\", i32 1}".to_owned());
        self.named_metadata("llvm.module.flags", flags.into_iter().collect())?;
        write!(self.out, "{}", self.nodes)
    }

    /// Returns the annotation that the variable needs, if any.
    fn variable(&mut self, name: &Name, variable: &Variable) -> Result<Option<String>, fmt::Error> {
        let name = Identifier('@', name);
        let types = &self.module.types;
        write!(self.out, "\n{name} = ")?;
        if variable.linkage != Linkage::External || variable.initializer.is_none() {
            write!(self.out, "{} ", variable.linkage.keyword())?;
        }
        write!(self.out, "addrspace({}) ", variable.space.0)?;
        if variable.externally_initialized {
            self.out += "externally_initialized ";
        }
        let kind = if variable.is_constant { "constant" } else { "global" };
        let ty = if variable.ty.is_sized() { variable.ty } else { Type::I8 };
        write!(self.out, "{kind} {}", types.display(ty))?;
        if let Some(initializer) = &variable.initializer {
            write!(self.out, " {}", constants::initializer(self.module, initializer, ty))?;
        }
        writeln!(self.out, ", align {}", variable.align.bytes())?;
        let pointer = types.display(Type::Ptr(variable.space));
        let key = variable.kind.keyword();
        Ok((variable.kind != VariableKind::Plain)
            .then(|| format!("!{{{pointer} {name}, !\"{key}\", i32 1}}")))
    }

    fn alias(&mut self, name: &Name, linkage: Linkage, target: &Name) -> fmt::Result {
        let Some(symbol) = self.module.symbol(target.as_bytes()) else { return Ok(()) };
        let pointer = self.module.types.display(Type::Ptr(symbol.space));
        let name = Identifier('@', name);
        let target = Identifier('@', target);
        writeln!(self.out, "\n{name} = {} alias i8, {pointer} {target}", linkage.keyword())
    }

    fn named_metadata(&mut self, name: &str, entries: Vec<String>) -> fmt::Result {
        if entries.is_empty() {
            return Ok(());
        }
        let numbers: Vec<_> = entries.into_iter().map(|entry| self.nodes.add(entry)).collect();
        writeln!(
            self.out,
            "\n!{name} = !{{{}}}",
            separated(&numbers, |f, number| write!(f, "!{number}"))
        )
    }
}
