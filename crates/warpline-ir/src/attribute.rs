//! What LLVM's attributes mean to us, whatever format they were read from.

use smallvec::SmallVec;

use crate::{Attributes, Captures, Effects, Extension, Inlining, Param, Type};

/// One function attribute that we keep.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Attribute {
    Excludes(Effects),
    /// What a function does not do to memory, and what it does only through its arguments.
    Memory {
        excluded: Effects,
        argmem_only: Effects,
    },
    Convergent,
    NoReturn,
    Inlining(Inlining),
    KeepUnoptimised,
    FlushF32(bool),
    /// `"denormal-fp-math"`, which counts only where nothing is said of `float` in particular.
    FlushByDefault,
    UnsafeFpMath,
    CudaCasts,
    Kernel,
    TargetCpu(Box<str>),
    PtxVersion(u32),
    /// A launch bound, by its name after `nvvm.`.
    Bound(Box<str>, Vec<u32>),
    /// As it is spelt, when the reader takes [notes](crate::unread).
    Noted(Box<str>),
    /// `#N`, which may be defined further down.
    Group(u32),
}

pub(crate) type AttributeList = SmallVec<[Attribute; 2]>;

const VISIBLE_MEMORY: Effects = Effects::READS.union(Effects::WRITES);
const ALL_MEMORY: Effects = VISIBLE_MEMORY.union(Effects::HIDDEN_STATE);

impl Attribute {
    /// The meaning of an attribute that is one word.
    pub(crate) fn from_word(word: &[u8]) -> Option<Attribute> {
        Some(match word {
            b"readnone" => Attribute::Excludes(ALL_MEMORY),
            b"readonly" => Attribute::Excludes(ALL_MEMORY - Effects::READS),
            b"inaccessiblememonly" => Attribute::Excludes(VISIBLE_MEMORY),
            b"argmemonly" => Attribute::memory(VISIBLE_MEMORY, Effects::empty(), Effects::empty()),
            b"inaccessiblemem_or_argmemonly" => {
                Attribute::memory(VISIBLE_MEMORY, VISIBLE_MEMORY, Effects::empty())
            }
            b"willreturn" => Attribute::Excludes(Effects::MAY_NOT_RETURN),
            b"speculatable" => Attribute::Excludes(Effects::MAY_FAULT | Effects::MAY_NOT_RETURN),
            b"convergent" => Attribute::Convergent,
            b"noreturn" => Attribute::NoReturn,
            b"alwaysinline" => Attribute::Inlining(Inlining::Always),
            b"noinline" => Attribute::Inlining(Inlining::Never),
            b"optnone" => Attribute::KeepUnoptimised,
            _ => return None,
        })
    }

    /// `memory(...)`, from how it accesses its arguments' memory, inaccessible memory and all other.
    pub(crate) fn memory(arguments: Effects, hidden: Effects, other: Effects) -> Attribute {
        let hidden = if hidden.contains(Effects::WRITES) { Effects::HIDDEN_STATE } else { hidden };
        Attribute::Memory {
            excluded: ALL_MEMORY - arguments - hidden - other,
            argmem_only: arguments - hidden - other,
        }
    }

    /// The meaning of `"key"="value"`.
    pub(crate) fn from_string(key: &str, value: &str) -> Result<Option<Attribute>, String> {
        let flushes = value.starts_with("preserve-sign");
        Ok(match key {
            "denormal-fp-math-f32" => Some(Attribute::FlushF32(flushes)),
            "denormal-fp-math" if flushes => Some(Attribute::FlushByDefault),
            "unsafe-fp-math" if value == "true" => Some(Attribute::UnsafeFpMath),
            "warpline-cuda-casts" => Some(Attribute::CudaCasts),
            // Each function gets a copy, and no GPU has a long name.
            "target-cpu" if (1..=64).contains(&value.len()) => {
                Some(Attribute::TargetCpu(value.into()))
            }
            "target-features" => {
                let versions = value
                    .split(',')
                    .filter_map(|feature| feature.strip_prefix("+ptx")?.parse().ok());
                versions.max().map(Attribute::PtxVersion)
            }
            "nvvm.kernel" => Some(Attribute::Kernel),
            "nvvm.blocksareclusters" => {
                Some(Attribute::Bound("blocksareclusters".into(), Vec::new()))
            }
            "nvvm.maxntid"
            | "nvvm.reqntid"
            | "nvvm.cluster_dim"
            | "nvvm.minctasm"
            | "nvvm.maxnreg"
            | "nvvm.maxclusterrank" => {
                let values = value.split(',').map(|number| number.trim().parse().ok());
                let values = values.collect::<Option<Vec<_>>>().filter(|values| values.len() <= 3);
                let values = values.ok_or_else(|| format!("`{key}` takes one to three numbers"))?;
                Some(Attribute::Bound(key["nvvm.".len()..].into(), values))
            }
            _ => None,
        })
    }
}

impl Attributes {
    /// Sums up a list in which the groups have been expanded.
    pub(crate) fn from_list<'a>(list: impl Iterator<Item = &'a Attribute>) -> Attributes {
        let mut attributes = Attributes::default();
        let mut flush_f32 = None;
        let mut flush_by_default = false;
        for attribute in list {
            match attribute {
                Attribute::Excludes(effects) => attributes.excluded |= *effects,
                &Attribute::Memory { excluded, argmem_only } => {
                    attributes.excluded |= excluded;
                    attributes.argmem_only |= argmem_only;
                }
                Attribute::Convergent => attributes.convergent = true,
                Attribute::NoReturn => attributes.no_return = true,
                Attribute::Inlining(inlining) => attributes.inlining = *inlining,
                Attribute::KeepUnoptimised => attributes.keep_unoptimised = true,
                Attribute::FlushF32(flush) => flush_f32 = Some(*flush),
                Attribute::FlushByDefault => flush_by_default = true,
                Attribute::UnsafeFpMath => attributes.unsafe_fp_math = true,
                Attribute::CudaCasts => attributes.cuda_casts = true,
                Attribute::TargetCpu(cpu) => attributes.target_cpu = Some(cpu.clone()),
                Attribute::PtxVersion(version) => attributes.ptx_version = Some(*version),
                Attribute::Bound(name, values) => attributes.launch_bounds.set(name, values),
                Attribute::Kernel | Attribute::Noted(_) | Attribute::Group(_) => {}
            }
        }
        attributes.argmem_only -= attributes.excluded;
        Attributes { flush_f32: flush_f32.unwrap_or(flush_by_default), ..attributes }
    }
}

impl Param {
    /// Takes on an attribute that is one word, and says whether it means anything to us.
    pub(crate) fn apply_word(&mut self, word: &[u8]) -> bool {
        match word {
            b"zeroext" => self.extension = Some(Extension::Zero),
            b"signext" => self.extension = Some(Extension::Sign),
            b"noalias" => self.noalias = true,
            b"readonly" => self.readonly = true,
            b"writeonly" => self.writeonly = true,
            b"readnone" => {
                self.readonly = true;
                self.writeonly = true;
            }
            b"nocapture" => self.captures = Captures::empty(),
            b"nonnull" => self.nonnull = true,
            b"noundef" => self.noundef = true,
            _ => return false,
        }
        true
    }

    pub(crate) fn apply_string(&mut self, key: &str) {
        self.grid_constant |= key == "nvvm.grid_constant";
    }

    /// Without the attributes that make no sense for its type.
    pub(crate) fn checked(mut self) -> Param {
        if self.ty == Type::Metadata {
            return Param::new(self.ty);
        }
        self.range = self.range.filter(|range| Type::Int(range.start.width()) == self.ty);
        if self.ty.space().is_none() {
            self.byval = None;
            self.writeonly = false;
            self.captures = Captures::all();
            self.dereferenceable = 0;
            self.nonnull = false;
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Bitcode can say so, though text has no way to.
    #[test]
    fn metadata_has_no_attributes() {
        let mut param = Param::new(Type::Metadata);
        assert!(param.apply_word(b"noalias"));
        assert_eq!(param.checked(), Param::new(Type::Metadata));
    }
}
