//! Puts a module together: the header, the declarations, the variables, and the functions' code.

mod names;
mod needs;
mod variables;
mod zeroed;

use rustc_hash::{FxBuildHasher, FxHashSet};
use warpline_ir::{Alias, Global, Header, Linkage, Module, Name, Variable};

use self::names::Names;
use self::needs::Needs;
use self::zeroed::Zeroed;
use crate::debug_tables::DebugTables;
use crate::expand::Builder;
use crate::machine::MachineFunction;
use crate::text::Text;
use crate::{Code, Requirement, Target, abi};

pub struct Assembly<'a> {
    pub ptx: String,
    /// Each with its name in the PTX.
    pub kernels: Vec<(String, &'a Header)>,
    pub warnings: Vec<AssembleError>,
}

/// An error or a warning about a global.
pub struct AssembleError {
    pub global: Name,
    pub message: String,
}

/// The PTX of `roots` and of all that they need. `functions` are in the module's order.
pub fn assemble<'a>(
    module: &'a Module,
    functions: &[(&Name, &Code)],
    roots: &[&Name],
    target: Target,
) -> Result<Assembly<'a>, AssembleError> {
    let mut functions = functions.to_vec();
    functions.retain(|(name, _)| header_of(module, name).is_some_and(is_emitted));
    let needs = Needs::new(module, &functions);
    let needed = needs.of(roots);
    functions.retain(|(name, _)| needed.contains(name));
    let variables = variables::in_order(module, &needed)?;
    let aliases = function_aliases(module, &needed);
    let zeroed = Zeroed::among(module, &variables);
    let changed: Vec<_> =
        functions.iter().map(|(name, code)| zeroed.with_prologue(name, code, &needs)).collect();
    for ((_, code), changed) in functions.iter_mut().zip(&changed) {
        *code = changed.as_ref().unwrap_or(code);
    }

    let mut assembler = Assembler {
        module,
        features: Builder::new(MachineFunction::default(), target, false),
        out: Text::default(),
    };
    assembler.declare_functions(&forward_references(&functions, &variables));
    for &(name, alias, aliasee) in &aliases {
        assembler.declare_alias(name, alias, aliasee)?;
    }
    let demands = variables::demands(&variables, &functions);
    for (name, variable) in variables {
        assembler.variable(name, variable, demands.get(name).copied().unwrap_or_default());
        assembler.check(name)?;
    }
    for line in &module.assembly {
        writeln!(assembler.out, "{}", String::from_utf8_lossy(line));
    }
    assembler.finish(&functions, &alias_directives(&aliases), zeroed.warnings(roots, &needs))
}

fn header_of<'a>(module: &'a Module, name: &Name) -> Option<&'a Header> {
    match module.globals.get(name)? {
        Global::Function(header) => Some(header),
        _ => None,
    }
}

fn is_emitted(header: &Header) -> bool {
    header.is_defined && header.linkage != Linkage::AvailableExternally
}

/// The names that are used before the point where a function of that name would be defined.
fn forward_references<'a>(
    functions: &[(&'a Name, &'a Code)],
    variables: &[(&Name, &'a Variable)],
) -> FxHashSet<&'a Name> {
    let mut defined = FxHashSet::with_capacity_and_hasher(functions.len(), FxBuildHasher);
    let mut references = FxHashSet::default();
    for &(name, code) in functions {
        defined.insert(name);
        references.extend(code.text.names().filter(|other| !defined.contains(other)));
    }
    for initializer in variables.iter().flat_map(|(_, variable)| &variable.initializer) {
        references.extend(initializer.relocations.iter().map(|relocation| &relocation.symbol));
    }
    references
}

/// The needed aliases of functions, each with the function that it resolves to.
fn function_aliases<'a>(
    module: &'a Module,
    needed: &FxHashSet<&Name>,
) -> Vec<(&'a Name, &'a Alias, &'a Header)> {
    let mut aliases = Vec::new();
    for (name, global) in &module.globals {
        if let Global::Alias(alias) = global
            && needed.contains(name)
            && let Some(Global::Function(aliasee)) = module.resolve(name.as_bytes())
        {
            aliases.push((name, alias, aliasee));
        }
    }
    aliases
}

fn alias_directives(aliases: &[(&Name, &Alias, &Header)]) -> Text {
    let mut text = Text::default();
    for (name, alias, _) in aliases {
        text.push(".alias ");
        text.push_name(name);
        text.push(", ");
        text.push_name(&alias.target);
        text.push(";\n");
    }
    text
}

struct Assembler<'a> {
    module: &'a Module,
    /// Records what the declarations need of the target, and their first error.
    features: Builder,
    /// The declarations and the variables.
    out: Text,
}

impl<'a> Assembler<'a> {
    fn declare_functions(&mut self, names: &FxHashSet<&Name>) {
        for header in self.module.functions().filter(|header| names.contains(&header.name)) {
            self.declare(&Header { is_defined: is_emitted(header), ..header.clone() });
        }
    }

    fn declare_alias(
        &mut self,
        name: &Name,
        alias: &Alias,
        aliasee: &Header,
    ) -> Result<(), AssembleError> {
        self.features.require(Requirement::new(30, 63), "an alias");
        let is_weak = abi::linkage_directive(aliasee.linkage, true) == ".weak ";
        if aliasee.is_kernel || !is_emitted(aliasee) || is_weak {
            self.features
                .refuse("an alias needs a device function that is defined here and not weak");
        }
        self.check(name)?;
        self.declare(&Header { name: name.clone(), linkage: alias.linkage, ..aliasee.clone() });
        Ok(())
    }

    fn declare(&mut self, header: &Header) {
        abi::write_signature(&mut self.out, header, &self.module.types);
        self.out.push(";\n");
    }

    /// Fails if there was an error in `global`, which has just been written.
    fn check(&mut self, global: &Name) -> Result<(), AssembleError> {
        let Some(message) = self.features.error.take() else { return Ok(()) };
        Err(AssembleError { global: global.clone(), message: format!("`@{global}`: {message}") })
    }

    fn module_header(&self, functions: &[(&Name, &Code)]) -> String {
        let Builder { target, mut version, mut has_samplers, .. } = self.features;
        for (_, code) in functions {
            version = version.max(code.version);
            has_samplers |= code.has_samplers;
        }
        // In the other mode ptxas would silently drop the samplers.
        let texture_mode = if has_samplers { ", texmode_independent" } else { "" };
        format!(
            "// Generated by warpline\n\n.version {}\n.target {}{texture_mode}\n.address_size {}\n\n",
            target.version(version),
            target.arch,
            self.module.types.layout().pointer_bits(warpline_ir::AddrSpace::GENERIC),
        )
    }

    /// Names the globals, and writes the whole module.
    fn finish(
        self,
        functions: &[(&Name, &Code)],
        trailer: &Text,
        warnings: Vec<AssembleError>,
    ) -> Result<Assembly<'a>, AssembleError> {
        let defined = functions.iter().map(|&(name, _)| name);
        let names = Names::new(self.module, self.out.names().chain(defined))?;

        let mut ptx = self.module_header(functions);
        // Leave room for the names, so that megabytes are not copied as the text grows.
        let code_size: usize = functions.iter().map(|(_, code)| code.text.string.len()).sum();
        ptx.reserve(code_size * 5 / 4);

        let mut tables = DebugTables::default();
        let mut kernels = Vec::new();
        self.out.fill(&mut ptx, |name| names.ptx_name(name), &mut tables);
        for (name, code) in functions {
            if let Some(header) = header_of(self.module, name)
                && header.is_kernel
            {
                kernels.push((names.ptx_name(name).to_owned(), header));
            }
            ptx.push('\n');
            code.text.fill(&mut ptx, |name| names.ptx_name(name), &mut tables);
        }
        trailer.fill(&mut ptx, |name| names.ptx_name(name), &mut tables);
        tables.write(&mut ptx);
        Ok(Assembly { ptx, kernels, warnings })
    }
}
