//! Attributes. A *group* holds those of a function, its result or one parameter; a *list* names
//! the groups of one declaration or call.

mod spelling;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub(super) use self::spelling::calling_convention;
use super::record::{Record, alignment_in_bytes, lookup};
use super::stream::Block;
use super::types::{FunctionType, TypeTable};
use super::{DecodeResult, Result, damaged, unknown};
use crate::attribute::{Attribute, AttributeList};
use crate::unread::Notes;
use crate::{AttributeIndex, Attributes, Captures, Effects, Param, Signature, Type};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct AttributeTable {
    groups: FxHashMap<u64, Group>,
    lists: Vec<List>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct List {
    pub(super) function: Arc<FunctionGroup>,
    /// In ascending order of index.
    param_groups: Vec<ParamGroup>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Group {
    Function(Arc<FunctionGroup>),
    Param(ParamGroup),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct FunctionGroup {
    pub(super) attributes: Attributes,
    pub(super) is_kernel: bool,
    raw: Vec<RawAttribute>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct ParamGroup {
    /// 0 is the result, and 1 the first parameter.
    index: u64,
    /// All but the types.
    param: Param,
    byval: Option<ByValType>,
    raw: Arc<[RawAttribute]>,
}

/// The type of a `byval` parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ByValType {
    Stated(u64),
    /// Before LLVM 9.
    Pointee,
}

/// One attribute as it is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
enum RawAttribute {
    Flag(u64),
    Number(u64, u64),
    Type(u64, u64),
    Range(u64, Option<crate::Range>),
    String(String, String),
    Ranges(u64, Vec<Option<crate::Range>>),
}

const ALIGN: u64 = 1;
const BYVAL: u64 = 3;
const ALIGN_STACK: u64 = 25;
const DEREFERENCEABLE: u64 = 41;
const MEMORY: u64 = 86;
const RANGE: u64 = 92;
const CAPTURES: u64 = 102;

fn word(key: u64) -> &'static [u8] {
    spelling::word(key).unwrap_or_default().as_bytes()
}

impl Default for AttributeTable {
    /// List 0 is the empty one, and is not in the file.
    fn default() -> AttributeTable {
        AttributeTable { groups: FxHashMap::default(), lists: vec![List::default()] }
    }
}

impl AttributeTable {
    pub(super) fn read_groups(&mut self, block: Block<'_>) -> Result<()> {
        const FUNCTION_INDEX: u64 = u32::MAX as u64;
        block.for_each(|mut record| {
            let [id, index] = record.array()?;
            let group = match index {
                FUNCTION_INDEX => Group::Function(function_group(record)?.into()),
                _ => Group::Param(param_group(index, record)?),
            };
            self.groups.insert(id, group);
            Ok(())
        })
    }

    /// After the groups.
    pub(super) fn read_lists(&mut self, block: Block<'_>) -> Result<()> {
        block.for_each(|record| {
            let mut list = List::default();
            for id in record.rest {
                match self.groups.get(id).ok_or_else(|| damaged("an attribute group is missing"))? {
                    Group::Function(group) => list.function = group.clone(),
                    Group::Param(group) => list.param_groups.push(group.clone()),
                }
            }
            list.param_groups.sort_by_key(|group| group.index);
            if !list.param_groups.is_sorted_by(|a, b| a.index < b.index) {
                return Err(damaged("a parameter has two groups of attributes"));
            }
            self.lists.push(list);
            Ok(())
        })
    }

    pub(super) fn list(&self, id: u64) -> DecodeResult<&List> {
        lookup(&self.lists, id, "attribute list")
    }
}

impl List {
    pub(super) fn note(&self, table: &TypeTable, notes: &mut Notes) {
        if !notes.is_enabled() {
            return;
        }
        let type_name = |id| table.get(id).map(|ty| table.types.display(ty).to_string());
        let param_groups = self.param_groups.iter().map(|group| match group.index {
            0 => (AttributeIndex::Result, &group.raw[..]),
            index => (AttributeIndex::Param(index as usize - 1), &group.raw[..]),
        });
        for (index, raw) in param_groups.chain([(AttributeIndex::Whole, &self.function.raw[..])]) {
            for attribute in raw {
                let texts = spelling::spell(attribute, &|id| type_name(id).unwrap_or_default());
                texts.iter().for_each(|text| notes.attribute(index, text));
            }
        }
    }

    /// A function type with these attributes. `resolve` gives the type that has a number.
    pub(super) fn signature(
        &self,
        function: &FunctionType,
        table: &TypeTable,
        mut resolve: impl FnMut(u64) -> DecodeResult<Type>,
    ) -> DecodeResult<Signature> {
        let mut groups = self.param_groups.iter().peekable();
        let mut param = |index, id| {
            let ty = resolve(id)?;
            let Some(group) = groups.next_if(|group| group.index == index) else {
                return Ok(Param::new(ty));
            };
            let byval = group.byval.map(|byval| match byval {
                ByValType::Stated(id) => resolve(id),
                ByValType::Pointee => table.pointee(id).map_or(Ok(Type::Opaque), &mut resolve),
            });
            match byval.transpose()? {
                Some(ty) if !ty.is_sized() => Err("`byval` needs a type with a size".to_owned()),
                byval => Ok(Param { ty, byval, ..group.param }.checked()),
            }
        };
        let result = param(0, function.result)?;
        let mut params = Vec::with_capacity(function.params.len());
        for (index, &id) in (1..).zip(&function.params) {
            params.push(param(index, id)?);
        }
        if groups.any(|group| group.byval.is_some()) {
            return Err("a `byval` variadic argument is not supported".into());
        }
        Ok(Signature { result, params, variadic: function.variadic })
    }
}

fn function_group(record: Record<'_>) -> DecodeResult<FunctionGroup> {
    let raw = raw_attributes(record)?;
    let mut list = AttributeList::new();
    for attribute in &raw {
        list.extend(match *attribute {
            RawAttribute::Flag(key) => Attribute::from_word(word(key)),
            RawAttribute::Number(MEMORY, bits) => {
                let [arguments, hidden, other] = accesses(bits);
                Some(Attribute::memory(arguments, hidden, other))
            }
            RawAttribute::String(ref key, ref value) => Attribute::from_string(key, value)?,
            _ => None,
        });
    }
    let is_kernel = list.contains(&Attribute::Kernel);
    Ok(FunctionGroup { attributes: Attributes::from_list(list.iter()), is_kernel, raw })
}

/// How a function accesses its arguments' memory, inaccessible memory and all other. There are two
/// bits for each kind, below a byte that holds the version of their order.
fn accesses(bits: u64) -> [Effects; 3] {
    let access = |kind: u32| match bits >> (2 * kind) & 3 {
        0 => Effects::empty(),
        1 => Effects::READS,
        2 => Effects::WRITES,
        _ => Effects::READS | Effects::WRITES,
    };
    [access(0), access(1), (2..28).map(access).collect()]
}

fn param_group(index: u64, record: Record<'_>) -> DecodeResult<ParamGroup> {
    let mut param = Param::new(Type::Void);
    let mut byval = None;
    let raw = raw_attributes(record)?;
    for attribute in &raw {
        match *attribute {
            RawAttribute::Flag(BYVAL) => byval = Some(ByValType::Pointee),
            RawAttribute::Type(BYVAL, id) => byval = Some(ByValType::Stated(id)),
            RawAttribute::Flag(key) => _ = param.apply_word(word(key)),
            RawAttribute::Number(ALIGN, bytes) => param.align = Some(alignment_in_bytes(bytes)?),
            RawAttribute::Number(ALIGN_STACK, bytes) => {
                param.stack_align = Some(alignment_in_bytes(bytes)?);
            }
            RawAttribute::Number(DEREFERENCEABLE, bytes) => param.dereferenceable = bytes,
            RawAttribute::Number(CAPTURES, bits) => param.captures = captures(bits),
            RawAttribute::Range(RANGE, range) => param.range = range,
            RawAttribute::String(ref key, _) => param.apply_string(key),
            _ => {}
        }
    }
    Ok(ParamGroup { index, param, byval, raw: raw.into() })
}

/// Four bits for the result, below four for all else. In each, the lower two are for the address.
fn captures(bits: u64) -> Captures {
    let side = |bits: u64| {
        let mut captures = Captures::empty();
        captures.set(Captures::ADDRESS, bits & 0b0011 != 0);
        captures.set(Captures::PROVENANCE, bits & 0b1100 != 0);
        captures
    };
    Captures::new(side(bits >> 4), side(bits))
}

fn raw_attributes(mut record: Record<'_>) -> DecodeResult<Vec<RawAttribute>> {
    std::iter::from_fn(|| (!record.rest.is_empty()).then(|| raw_attribute(&mut record))).collect()
}

fn raw_attribute(record: &mut Record<'_>) -> DecodeResult<RawAttribute> {
    Ok(match record.next()? {
        0 | 5 => RawAttribute::Flag(record.next()?),
        1 => RawAttribute::Number(record.next()?, record.next()?),
        3 => RawAttribute::String(record.terminated_string()?, String::new()),
        4 => RawAttribute::String(record.terminated_string()?, record.terminated_string()?),
        6 => RawAttribute::Type(record.next()?, record.next()?),
        7 => {
            let [key, width] = record.array()?;
            RawAttribute::Range(key, record.range(width)?)
        }
        8 => {
            let [key, count, width] = record.array()?;
            RawAttribute::Ranges(
                key,
                (0..count).map(|_| record.range(width)).collect::<DecodeResult<_>>()?,
            )
        }
        form => return Err(unknown("form of attribute", form)),
    })
}
