//! The grammar of attributes. Those that mean nothing to us are skipped, known or not.

use smallvec::SmallVec;

use super::constants::is_value_word;
use super::lexer::Kind;
use super::parser::Parser;
use super::types::is_type_word;
use super::{Error, Result};
use crate::{Attributes, Effects, Extension, Inlining, Param, Range, Type, Types};

/// One function attribute that we keep.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Attribute {
    Excludes(Effects),
    Convergent,
    NoReturn,
    Inlining(Inlining),
    KeepUnoptimised,
    FlushF32(bool),
    /// `"denormal-fp-math"`, which counts only where nothing is said of `float` in particular.
    FlushByDefault,
    UnsafeFpMath,
    Kernel,
    TargetCpu(Box<str>),
    PtxVersion(u32),
    /// A launch bound, by its name after `nvvm.`.
    Bound(Box<str>, Vec<u32>),
    /// `#N`, which may be defined further down.
    Group(u32),
}

pub(super) type AttributeList = SmallVec<[Attribute; 2]>;

const VISIBLE_MEMORY: Effects = Effects::READS.union(Effects::WRITES);
const ALL_MEMORY: Effects = VISIBLE_MEMORY.union(Effects::HIDDEN_STATE);

impl Attributes {
    /// Sums up a list in which the groups have been expanded.
    pub(super) fn from_list<'a>(list: impl Iterator<Item = &'a Attribute>) -> Attributes {
        let mut attributes = Attributes::default();
        let (mut flush_f32, mut flush_by_default) = (None, false);
        for attribute in list {
            match attribute {
                Attribute::Excludes(effects) => attributes.excluded |= *effects,
                Attribute::Convergent => attributes.convergent = true,
                Attribute::NoReturn => attributes.no_return = true,
                Attribute::Inlining(inlining) => attributes.inlining = *inlining,
                Attribute::KeepUnoptimised => attributes.keep_unoptimised = true,
                Attribute::FlushF32(flush) => flush_f32 = Some(*flush),
                Attribute::FlushByDefault => flush_by_default = true,
                Attribute::UnsafeFpMath => attributes.unsafe_fp_math = true,
                Attribute::TargetCpu(cpu) => attributes.target_cpu = Some(cpu.clone()),
                Attribute::PtxVersion(version) => attributes.ptx_version = Some(*version),
                Attribute::Bound(name, values) => attributes.launch_bounds.set(name, values),
                Attribute::Kernel | Attribute::Group(_) => {}
            }
        }
        Attributes { flush_f32: flush_f32.unwrap_or(flush_by_default), ..attributes }
    }
}

impl Parser<'_> {
    /// A result's attributes and type. Linkage, calling convention and the like come in the same
    /// place; each word is shown to `other` first, which says whether it was one of its own.
    pub(super) fn result_attributes(
        &mut self,
        types: &mut Types,
        mut other: impl FnMut(&mut Self) -> bool,
    ) -> Result<Param> {
        let mut result = Param::new(Type::Void);
        while !self.at_type() && matches!(self.token.kind, Kind::Word | Kind::String) {
            if !other(self) {
                self.param_attribute(&mut result, types)?;
            }
        }
        Ok(result)
    }

    /// A parameter's or an argument's type and attributes.
    pub(super) fn param(&mut self, types: &mut Types) -> Result<Param> {
        let mut param = Param::new(self.ty(types)?);
        while param.ty != Type::Metadata
            && (self.token.kind == Kind::String
                || self.token.kind == Kind::Word && !is_value_word(self.word()))
        {
            self.param_attribute(&mut param, types)?;
        }
        Ok(param.checked())
    }

    fn param_attribute(&mut self, param: &mut Param, types: &mut Types) -> Result<()> {
        if self.token.kind == Kind::String {
            param.grid_constant |= self.string_attribute()?.0 == "nvvm.grid_constant";
            return Ok(());
        }
        let word = self.word();
        self.bump();
        match word {
            b"zeroext" => param.extension = Some(Extension::Zero),
            b"signext" => param.extension = Some(Extension::Sign),
            b"noalias" => param.noalias = true,
            b"readonly" | b"readnone" => param.readonly = true,
            b"noundef" => param.noundef = true,
            b"align" if self.at(b'(') => param.align = Some(self.parenthesised(Self::alignment)?),
            b"align" => param.align = Some(self.alignment()?),
            b"alignstack" => param.slot_align = Some(self.parenthesised(Self::alignment)?),
            b"range" => param.range = self.parenthesised(|p| p.range(types))?,
            b"byval" => {
                let start = self.previous;
                let ty =
                    if self.at(b'(') { self.parenthesised(|p| p.ty(types))? } else { Type::Opaque };
                if !ty.is_sized() {
                    return Err(self.since(start)(
                        "`byval` needs a type with a size: `byval(T)`".into(),
                    ));
                }
                param.byval = Some(ty);
            }
            b"cc" => drop(self.eat_kind(Kind::Number)),
            _ => self.skip_group(b'(', b')')?,
        }
        Ok(())
    }

    fn range(&mut self, types: &mut Types) -> Result<Option<Range>> {
        let start = self.typed_literal(types)?;
        self.expect(b',')?;
        let end = self.literal(start.ty, types)?;
        Ok(start.int().zip(end.int()).and_then(|(start, end)| Range::new(start, end)))
    }

    fn string_attribute(&mut self) -> Result<(String, String)> {
        let key = self.utf8_string()?;
        Ok((key, if self.eat(b'=') { self.utf8_string()? } else { String::new() }))
    }

    /// The attributes after a parameter list or in a group, up to a word that `ends` them.
    pub(super) fn function_attributes(
        &mut self,
        ends: impl Fn(&[u8]) -> bool,
    ) -> Result<AttributeList> {
        let mut list = AttributeList::new();
        loop {
            match self.token.kind {
                Kind::Hash if let Some(group) = self.token.slot(self.text) => {
                    self.bump();
                    list.push(Attribute::Group(group));
                }
                Kind::String => list.extend(self.function_string_attribute()?),
                // Before a type, an unknown word is more likely a misspelt instruction.
                Kind::Word if !ends(self.word()) && !self.is_before_type() => {
                    list.extend(self.function_word_attribute()?);
                }
                _ => return Ok(list),
            }
        }
    }

    fn is_before_type(&self) -> bool {
        let next = &self.text[self.peek().span.range()];
        next != b"target" && is_type_word(next)
    }

    fn function_word_attribute(&mut self) -> Result<Option<Attribute>> {
        let word = self.word();
        self.bump();
        Ok(Some(match word {
            b"memory" => Attribute::Excludes(ALL_MEMORY - self.memory_effects()?),
            b"readnone" => Attribute::Excludes(ALL_MEMORY),
            b"readonly" => Attribute::Excludes(ALL_MEMORY - Effects::READS),
            b"inaccessiblememonly" => Attribute::Excludes(VISIBLE_MEMORY),
            b"willreturn" => Attribute::Excludes(Effects::MAY_NOT_RETURN),
            b"speculatable" => Attribute::Excludes(Effects::MAY_FAULT | Effects::MAY_NOT_RETURN),
            b"convergent" => Attribute::Convergent,
            b"noreturn" => Attribute::NoReturn,
            b"alwaysinline" => Attribute::Inlining(Inlining::Always),
            b"noinline" => Attribute::Inlining(Inlining::Never),
            b"optnone" => Attribute::KeepUnoptimised,
            b"denormal_fpenv" => return self.denormal_environment(),
            b"prefix" | b"prologue" => {
                return Err(Error::new(
                    self.previous,
                    "data placed before a function is not supported",
                ));
            }
            b"personality" => {
                self.typed_literal(&mut Types::default())?;
                return Ok(None);
            }
            _ => {
                if self.eat(b'=') || matches!(word, b"align" | b"section" | b"partition" | b"gc") {
                    self.bump();
                }
                self.skip_group(b'(', b')')?;
                return Ok(None);
            }
        }))
    }

    /// `(read, argmem: readwrite)`: an access for each kind of memory, and one for the rest.
    fn memory_effects(&mut self) -> Result<Effects> {
        let (mut visible, mut hidden, mut rest) = (Effects::empty(), None, Effects::empty());
        self.expect(b'(')?;
        self.list(b')', |p| {
            let location = p.eat_kind(Kind::Label).map(|label| label.spelling(p.text));
            let access = |word: &[u8]| match word {
                b"none" => Some(Effects::empty()),
                b"read" => Some(Effects::READS),
                b"write" => Some(Effects::WRITES),
                b"readwrite" => Some(VISIBLE_MEMORY),
                _ => None,
            };
            let access = p.keyword(access, "`none`, `read`, `write` or `readwrite`")?;
            match location {
                None => rest = access,
                Some(b"inaccessiblemem") => hidden = Some(access),
                Some(_) => visible |= access,
            }
            Ok(())
        })?;
        let hidden = hidden.unwrap_or(rest);
        let hidden = if hidden.contains(Effects::WRITES) { Effects::HIDDEN_STATE } else { hidden };
        Ok(visible | rest | hidden)
    }

    /// `(ieee, float: preservesign|ieee)`: the mode of results comes first in each entry.
    fn denormal_environment(&mut self) -> Result<Option<Attribute>> {
        let mut found = None;
        self.expect(b'(')?;
        self.list(b')', |p| {
            let only_float = p.eat_kind(Kind::Label).is_some();
            let flushes = p.keyword(|mode| Some(mode == b"preservesign"), "a denormal mode")?;
            if only_float || flushes {
                found = Some(Attribute::FlushF32(flushes));
            }
            if p.eat(b'|') {
                p.bump();
            }
            Ok(())
        })?;
        Ok(found)
    }

    fn function_string_attribute(&mut self) -> Result<Option<Attribute>> {
        let start = self.token.span;
        let (key, value) = self.string_attribute()?;
        let flushes = value.starts_with("preserve-sign");
        Ok(match key.as_str() {
            "denormal-fp-math-f32" => Some(Attribute::FlushF32(flushes)),
            "denormal-fp-math" if flushes => Some(Attribute::FlushByDefault),
            "unsafe-fp-math" if value == "true" => Some(Attribute::UnsafeFpMath),
            "target-cpu" if !value.is_empty() => Some(Attribute::TargetCpu(value.into())),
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
                let values = value
                    .split(',')
                    .map(|number| number.trim().parse())
                    .collect::<std::result::Result<Vec<_>, _>>();
                let values = values.ok().filter(|values| values.len() <= 3);
                let values = values.ok_or_else(|| {
                    self.since(start)(format!("`{key}` takes one to three numbers"))
                })?;
                Some(Attribute::Bound(key["nvvm.".len()..].into(), values))
            }
            _ => None,
        })
    }
}

impl Param {
    /// Without the attributes that make no sense for its type.
    pub(super) fn checked(mut self) -> Param {
        self.range = self.range.filter(|range| Type::Int(range.start.width()) == self.ty);
        self.byval = self.byval.filter(|_| self.ty.space().is_some());
        self
    }
}
