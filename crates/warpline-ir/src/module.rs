//! A module without its function bodies: what is declared, and the contents of its variables.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::limits::MAX_ALIAS_CHAIN;
use crate::operators::keywords;
use crate::{
    AddrSpace, Align, Effects, Hashed, Initializer, Name, Signature, Symbol, SymbolKind, Type,
    Types,
};

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub triple: Option<String>,
    /// Of the signatures and variables in `globals`.
    pub types: Types,
    /// In source order. LLVM's own lists, such as `llvm.used`, are among them.
    pub globals: IndexMap<Name, Global, FxBuildHasher>,
    /// Lines of PTX to be copied into the output.
    pub assembly: Vec<Box<[u8]>>,
    /// The `nvvm-reflect-ftz` module flag.
    pub reflect_ftz: bool,
    /// What `!nvvmir.version` says. It changes no meaning.
    pub nvvm_ir_version: Option<[u32; 2]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(clippy::large_enum_variant, reason = "most globals are functions")]
pub enum Global {
    Function(Header),
    Variable(Variable),
    Alias(Alias),
}

keywords! {
    Linkage {
        External = "external",
        Internal = "internal",
        Private = "private",
        Weak = "weak",
        WeakOdr = "weak_odr",
        LinkOnce = "linkonce",
        LinkOnceOdr = "linkonce_odr",
        Common = "common",
        ExternWeak = "extern_weak",
        AvailableExternally = "available_externally",
        Appending = "appending",
    }
}

impl Linkage {
    pub fn is_local(self) -> bool {
        matches!(self, Linkage::Internal | Linkage::Private)
    }

    /// Whether whoever else needs this definition has a copy of it.
    pub fn is_duplicated(self) -> bool {
        matches!(self, Linkage::LinkOnce | Linkage::LinkOnceOdr | Linkage::AvailableExternally)
    }

    /// Whether a later link may put something that behaves differently in its place.
    pub fn is_replaceable(self) -> bool {
        matches!(self, Linkage::Weak | Linkage::LinkOnce | Linkage::Common | Linkage::ExternWeak)
    }
}

impl Global {
    pub fn linkage(&self) -> Linkage {
        match self {
            Global::Function(header) => header.linkage,
            Global::Variable(variable) => variable.linkage,
            Global::Alias(alias) => alias.linkage,
        }
    }

    pub fn is_defined(&self) -> bool {
        match self {
            Global::Function(header) => header.is_defined,
            Global::Variable(variable) => variable.initializer.is_some(),
            Global::Alias(_) => true,
        }
    }

    /// The globals that an initialiser or an alias names.
    pub fn references(&self) -> impl Iterator<Item = &Name> {
        let (relocations, target) = match self {
            Global::Variable(Variable { initializer: Some(first), .. }) => {
                (&first.relocations[..], None)
            }
            Global::Alias(alias) => (&[][..], Some(&alias.target)),
            _ => (&[][..], None),
        };
        relocations.iter().map(|relocation| &relocation.symbol).chain(target)
    }
}

/// Everything about a function but its body.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Header {
    pub name: Name,
    pub linkage: Linkage,
    pub is_defined: bool,
    pub is_kernel: bool,
    pub signature: Signature,
    pub attributes: Attributes,
}

/// The function attributes that mean something to us, with `!nvvm.annotations` folded in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attributes {
    /// What a call is promised not to do. Convergence is promised the other way round.
    pub excluded: Effects,
    /// Which of `READS` and `WRITES` it does only through its pointer arguments.
    pub argmem_only: Effects,
    pub convergent: bool,
    pub no_return: bool,
    pub inlining: Inlining,
    /// `optnone`.
    pub keep_unoptimised: bool,
    /// `float` arithmetic flushes subnormal numbers to zero.
    pub flush_f32: bool,
    /// `"unsafe-fp-math"`: arithmetic may be contracted and approximated.
    pub unsafe_fp_math: bool,
    /// `"warpline-cuda-casts"`: `llvm.fptosi.sat` and `llvm.fptoui.sat` stand for casts in CUDA
    /// source, and are read as plain casts. A plain cast to 32 or 64 bits is then PTX's `cvt`, which
    /// clamps a float that does not fit, so no pass may take it for poison.
    pub cuda_casts: bool,
    pub target_cpu: Option<Box<str>>,
    /// The highest `+ptxNN` among the target features.
    pub ptx_version: Option<u32>,
    pub launch_bounds: LaunchBounds,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Inlining {
    #[default]
    Allowed,
    Always,
    Never,
}

/// A size is empty when not given, and otherwise has one to three dimensions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LaunchBounds {
    pub max_threads: Vec<u32>,
    pub required_threads: Vec<u32>,
    pub cluster_size: Vec<u32>,
    pub min_blocks_per_sm: Option<u32>,
    pub max_registers: Option<u32>,
    pub max_cluster_rank: Option<u32>,
    pub blocks_are_clusters: bool,
}

impl LaunchBounds {
    /// Sets a bound by the name of its attribute or annotation. One that ends in an axis, such as
    /// `maxntidy`, sets that dimension alone. Other names are ignored.
    pub(crate) fn set(&mut self, name: &str, values: &[u32]) {
        let (stem, axis) = match name.rfind(['x', 'y', 'z']).filter(|&at| at == name.len() - 1) {
            Some(at) => {
                (name[..at].trim_end_matches('_'), Some(usize::from(name.as_bytes()[at] - b'x')))
            }
            None => (name, None),
        };
        let first = values.first().copied();
        let size = match stem {
            "maxntid" => &mut self.max_threads,
            "reqntid" => &mut self.required_threads,
            "cluster_dim" => &mut self.cluster_size,
            "minctasm" => return self.min_blocks_per_sm = first,
            "maxnreg" => return self.max_registers = first,
            "maxclusterrank" | "cluster_max_blocks" => return self.max_cluster_rank = first,
            "blocksareclusters" => return self.blocks_are_clusters = true,
            _ => return,
        };
        match axis.zip(first) {
            Some((axis, value)) => {
                size.resize(size.len().max(axis + 1), 1);
                size[axis] = value;
            }
            None => *size = values.to_vec(),
        }
    }
}

impl Attributes {
    pub fn effects(&self) -> Effects {
        let mut effects = Effects::all() - self.excluded;
        effects.set(Effects::CONVERGENT, self.convergent);
        effects
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub linkage: Linkage,
    pub space: AddrSpace,
    pub kind: VariableKind,
    /// In the module's table; opaque only for a variable that is defined elsewhere.
    pub ty: Type,
    pub align: Align,
    pub is_constant: bool,
    /// The host may write it before a launch.
    pub externally_initialized: bool,
    /// `None` for a variable that is defined elsewhere.
    pub initializer: Option<Hashed<Initializer>>,
}

impl Variable {
    /// The initialiser, if neither the program, the host nor a later link can change it.
    ///
    /// One with addresses is left out: it names other globals, so every function that uses it
    /// would change when those are renumbered.
    fn constant_contents(&self) -> Option<&Hashed<Initializer>> {
        let is_fixed = self.is_constant
            && !self.externally_initialized
            && !self.linkage.is_replaceable()
            && self.linkage != Linkage::Appending
            && self.kind == VariableKind::Plain
            // These have no initial value in PTX.
            && !matches!(self.space, AddrSpace::SHARED | AddrSpace::LOCAL);
        self.initializer.as_ref().filter(|it| is_fixed && it.relocations.is_empty())
    }
}

keywords! {
    /// All but the first are the keys of their `!nvvm.annotations`.
    VariableKind {
        Plain = "",
        Managed = "managed",
        Texture = "texture",
        Surface = "surface",
        Sampler = "sampler",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alias {
    pub linkage: Linkage,
    /// A function or a variable of the module, never another alias.
    pub target: Name,
}

impl Module {
    pub fn functions(&self) -> impl Iterator<Item = &Header> + Clone {
        self.globals.values().filter_map(|global| match global {
            Global::Function(header) => Some(header),
            _ => None,
        })
    }

    pub fn variables(&self) -> impl Iterator<Item = (&Name, &Variable)> {
        self.globals.iter().filter_map(|(name, global)| match global {
            Global::Variable(variable) => Some((name, variable)),
            _ => None,
        })
    }

    /// The function or variable that a name stands for, through any alias.
    pub fn resolve(&self, name: &[u8]) -> Option<&Global> {
        match self.globals.get(name)? {
            Global::Alias(alias) => self.globals.get(&alias.target),
            global => Some(global),
        }
    }

    /// An intrinsic needs no declaration, but a variable or an alias may have taken its name.
    pub(crate) fn is_intrinsic(&self, name: &[u8]) -> bool {
        name.starts_with(b"llvm.")
            && matches!(self.globals.get(name), None | Some(Global::Function(_)))
    }

    /// An intrinsic can only be called.
    pub(crate) fn check_addressable(&self, name: &[u8]) -> Result<(), String> {
        if self.is_intrinsic(name) {
            return Err(format!("`@{}` is an intrinsic, which has no address", Name::from(name)));
        }
        Ok(())
    }

    /// Points each alias at its final target, once all globals are known. An error comes with the
    /// index of the alias at fault.
    pub(crate) fn resolve_aliases(&mut self) -> Result<(), (usize, String)> {
        // Chains are measured as written, so that the order of definitions makes no difference.
        let mut settled = Vec::new();
        for (index, (name, global)) in self.globals.iter().enumerate() {
            let Global::Alias(alias) = global else { continue };
            let chain = std::iter::successors(Some(&alias.target), |&target| {
                match self.globals.get(target)? {
                    Global::Alias(next) => Some(&next.target),
                    _ => None,
                }
            });
            let target = chain.take(MAX_ALIAS_CHAIN).last().unwrap_or(&alias.target).clone();
            if let Some(Global::Alias(_)) = self.globals.get(&target) {
                let message = format!(
                    "the alias `@{name}` leads only to other aliases, within the limit of \
                     {MAX_ALIAS_CHAIN} steps"
                );
                return Err((index, message));
            }
            settled.push((index, Alias { target, ..*alias }));
        }
        for (index, alias) in settled {
            self.globals[index] = Global::Alias(alias);
        }
        Ok(())
    }

    pub fn symbol(&self, name: &[u8]) -> Option<Symbol> {
        let (name, global) = self.globals.get_key_value(name)?;
        let name = name.clone();
        match (global, self.resolve(name.as_bytes())?) {
            (_, Global::Function(_) | Global::Alias(_)) => {
                let kind = SymbolKind::Function;
                Some(Symbol { name, space: AddrSpace::GENERIC, kind, contents: None })
            }
            // PTX has aliases of functions only.
            (Global::Alias(alias), Global::Variable(_)) => self.symbol(alias.target.as_bytes()),
            (_, Global::Variable(variable)) => {
                let kind = SymbolKind::Variable {
                    align: variable.align,
                    constant: variable.is_constant,
                    distinct: variable.initializer.is_some(),
                };
                let contents = variable.constant_contents().cloned();
                Some(Symbol { name, space: variable.space, kind, contents })
            }
        }
    }
}

// A map's own equality ignores order, but the output follows it.
impl PartialEq for Module {
    fn eq(&self, other: &Module) -> bool {
        let Module { triple, types, globals, assembly, reflect_ftz, nvvm_ir_version: _ } = self;
        (triple, types, assembly, reflect_ftz)
            == (&other.triple, &other.types, &other.assembly, &other.reflect_ftz)
            && globals.as_slice() == other.globals.as_slice()
    }
}

impl Eq for Module {}
