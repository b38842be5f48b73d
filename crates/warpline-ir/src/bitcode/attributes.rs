//! Attributes. A *group* holds those of a function, its result or one parameter; a *list* names
//! the groups of one declaration or call.

mod spelling;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub(super) use self::spelling::calling_convention;
use super::record::{Record, alignment_in_bytes, lookup};
use super::stream::Block;
use super::types::{FunctionType, TypeTable};
use super::{Decoded, Result, damaged, unknown};
use crate::attribute::{Attribute, AttributeList};
use crate::unread::Notes;
use crate::{Attributes, Effects, Param, Signature, Slot, Type};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct AttributeTable {
    groups: FxHashMap<u64, Group>,
    lists: Vec<List>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct List {
    pub(super) function: Arc<FunctionGroup>,
    /// In ascending order of slot.
    slots: Vec<SlotGroup>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Group {
    Function(Arc<FunctionGroup>),
    Slot(SlotGroup),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct FunctionGroup {
    pub(super) attributes: Attributes,
    pub(super) is_kernel: bool,
    stored: Vec<Stored>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct SlotGroup {
    /// 0 is the result, and 1 the first parameter.
    slot: u64,
    /// All but the types.
    param: Param,
    byval: Option<Copied>,
    stored: Arc<[Stored]>,
}

/// The type of a `byval` parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Copied {
    Stated(u64),
    /// Before LLVM 9.
    Pointee,
}

/// One attribute as it is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Stored {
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
const MEMORY: u64 = 86;
const RANGE: u64 = 92;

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
        const FUNCTION_SLOT: u64 = u32::MAX as u64;
        block.for_each(|mut record| {
            let [id, slot] = record.array()?;
            let group = match slot {
                FUNCTION_SLOT => Group::Function(function_group(record)?.into()),
                _ => Group::Slot(slot_group(slot, record)?),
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
                    Group::Slot(group) => list.slots.push(group.clone()),
                }
            }
            list.slots.sort_by_key(|group| group.slot);
            if !list.slots.is_sorted_by(|a, b| a.slot < b.slot) {
                return Err(damaged("a parameter has two groups of attributes"));
            }
            self.lists.push(list);
            Ok(())
        })
    }

    pub(super) fn list(&self, id: u64) -> Decoded<&List> {
        lookup(&self.lists, id, "attribute list")
    }
}

impl List {
    pub(super) fn note(&self, table: &TypeTable, notes: &mut Notes) {
        if !notes.is_enabled() {
            return;
        }
        let type_name = |id| table.get(id).map(|ty| table.types.display(ty).to_string());
        let slots = self.slots.iter().map(|group| match group.slot {
            0 => (Slot::Result, &group.stored[..]),
            slot => (Slot::Param(slot as usize - 1), &group.stored[..]),
        });
        for (slot, stored) in slots.chain([(Slot::Whole, &self.function.stored[..])]) {
            for attribute in stored {
                let texts = spelling::spell(attribute, &|id| type_name(id).unwrap_or_default());
                texts.iter().for_each(|text| notes.attribute(slot, text));
            }
        }
    }

    /// A function type with these attributes. `resolve` gives the type that has a number.
    pub(super) fn signature(
        &self,
        function: &FunctionType,
        table: &TypeTable,
        mut resolve: impl FnMut(u64) -> Decoded<Type>,
    ) -> Decoded<Signature> {
        let mut groups = self.slots.iter().peekable();
        let mut param = |slot, id| {
            let ty = resolve(id)?;
            let Some(group) = groups.next_if(|group| group.slot == slot) else {
                return Ok(Param::new(ty));
            };
            let copied = group.byval.map(|copied| match copied {
                Copied::Stated(id) => resolve(id),
                Copied::Pointee => table.pointee(id).map_or(Ok(Type::Opaque), &mut resolve),
            });
            match copied.transpose()? {
                Some(ty) if !ty.is_sized() => Err("`byval` needs a type with a size".to_owned()),
                byval => Ok(Param { ty, byval, ..group.param }.checked()),
            }
        };
        let result = param(0, function.result)?;
        let mut params = Vec::with_capacity(function.params.len());
        for (slot, &id) in (1..).zip(&function.params) {
            params.push(param(slot, id)?);
        }
        if groups.any(|group| group.byval.is_some()) {
            return Err("a `byval` variadic argument is not supported".into());
        }
        Ok(Signature { result, params, variadic: function.variadic })
    }
}

fn function_group(record: Record<'_>) -> Decoded<FunctionGroup> {
    let stored = all_stored(record)?;
    let mut list = AttributeList::new();
    for attribute in &stored {
        list.extend(match *attribute {
            Stored::Flag(key) => Attribute::from_word(word(key)),
            Stored::Number(MEMORY, bits) => {
                let [arguments, hidden, other] = accesses(bits);
                Some(Attribute::memory(arguments | other, hidden))
            }
            Stored::String(ref key, ref value) => Attribute::from_string(key, value)?,
            _ => None,
        });
    }
    let is_kernel = list.contains(&Attribute::Kernel);
    Ok(FunctionGroup { attributes: Attributes::from_list(list.iter()), is_kernel, stored })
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

fn slot_group(slot: u64, record: Record<'_>) -> Decoded<SlotGroup> {
    let (mut param, mut byval) = (Param::new(Type::Void), None);
    let stored = all_stored(record)?;
    for attribute in &stored {
        match *attribute {
            Stored::Flag(BYVAL) => byval = Some(Copied::Pointee),
            Stored::Type(BYVAL, id) => byval = Some(Copied::Stated(id)),
            Stored::Flag(key) => _ = param.apply_word(word(key)),
            Stored::Number(ALIGN, bytes) => param.align = Some(alignment_in_bytes(bytes)?),
            Stored::Number(ALIGN_STACK, bytes) => {
                param.slot_align = Some(alignment_in_bytes(bytes)?);
            }
            Stored::Range(RANGE, range) => param.range = range,
            Stored::String(ref key, _) => param.apply_string(key),
            _ => {}
        }
    }
    Ok(SlotGroup { slot, param, byval, stored: stored.into() })
}

fn all_stored(mut record: Record<'_>) -> Decoded<Vec<Stored>> {
    std::iter::from_fn(|| (!record.rest.is_empty()).then(|| stored(&mut record))).collect()
}

fn stored(record: &mut Record<'_>) -> Decoded<Stored> {
    Ok(match record.next()? {
        0 | 5 => Stored::Flag(record.next()?),
        1 => Stored::Number(record.next()?, record.next()?),
        3 => Stored::String(record.terminated_string()?, String::new()),
        4 => Stored::String(record.terminated_string()?, record.terminated_string()?),
        6 => Stored::Type(record.next()?, record.next()?),
        7 => {
            let [key, width] = record.array()?;
            Stored::Range(key, record.range(width)?)
        }
        8 => {
            let [key, count, width] = record.array()?;
            Stored::Ranges(key, (0..count).map(|_| record.range(width)).collect::<Decoded<_>>()?)
        }
        form => return Err(unknown("form of attribute", form)),
    })
}
