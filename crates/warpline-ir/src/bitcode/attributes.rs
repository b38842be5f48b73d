//! Attributes. A *group* holds those of a function, its result or one parameter; a *list* names
//! the groups of one declaration or call.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::record::{Record, alignment_in_bytes, lookup};
use super::stream::Block;
use super::types::{FunctionType, TypeTable};
use super::{Decoded, Result, damaged, unknown};
use crate::attribute::{Attribute, AttributeList};
use crate::{Attributes, Effects, Param, Signature, Type};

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
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct SlotGroup {
    /// 0 is the result, and 1 the first parameter.
    slot: u64,
    /// All but the types.
    param: Param,
    byval: Option<Copied>,
}

/// The type of a `byval` parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Copied {
    Stated(u64),
    /// Before LLVM 9.
    Pointee,
}

/// One attribute as it is stored.
enum Stored {
    Flag(u64),
    Number(u64, u64),
    Type(u64, u64),
    Range(u64, Option<crate::Range>),
    String(String, String),
    Other,
}

const ALIGN: u64 = 1;
const BYVAL: u64 = 3;
const ALIGN_STACK: u64 = 25;
const MEMORY: u64 = 86;
const RANGE: u64 = 92;

/// How text spells the flags that mean something to us.
fn word(key: u64) -> &'static [u8] {
    match key {
        2 => b"alwaysinline",
        9 => b"noalias",
        14 => b"noinline",
        17 => b"noreturn",
        20 => b"readnone",
        21 => b"readonly",
        24 => b"signext",
        34 => b"zeroext",
        37 => b"optnone",
        43 => b"convergent",
        49 => b"inaccessiblememonly",
        53 => b"speculatable",
        61 => b"willreturn",
        68 => b"noundef",
        _ => b"",
    }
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

fn function_group(mut record: Record<'_>) -> Decoded<FunctionGroup> {
    let mut list = AttributeList::new();
    while !record.rest.is_empty() {
        list.extend(match stored(&mut record)? {
            Stored::Flag(key) => Attribute::from_word(word(key)),
            Stored::Number(MEMORY, accesses) => Some(memory(accesses)),
            Stored::String(key, value) => Attribute::from_string(&key, &value)?,
            _ => None,
        });
    }
    let is_kernel = list.contains(&Attribute::Kernel);
    Ok(FunctionGroup { attributes: Attributes::from_list(list.iter()), is_kernel })
}

/// Two bits for each kind of memory, below a byte that holds the version of their order.
fn memory(accesses: u64) -> Attribute {
    const INACCESSIBLE: u32 = 1;
    let access = |kind: u32| match accesses >> (2 * kind) & 3 {
        0 => Effects::empty(),
        1 => Effects::READS,
        2 => Effects::WRITES,
        _ => Effects::READS | Effects::WRITES,
    };
    let visible = (0..28).filter(|&kind| kind != INACCESSIBLE).map(access).collect();
    Attribute::memory(visible, access(INACCESSIBLE))
}

fn slot_group(slot: u64, mut record: Record<'_>) -> Decoded<SlotGroup> {
    let (mut param, mut byval) = (Param::new(Type::Void), None);
    while !record.rest.is_empty() {
        match stored(&mut record)? {
            Stored::Flag(BYVAL) => byval = Some(Copied::Pointee),
            Stored::Type(BYVAL, id) => byval = Some(Copied::Stated(id)),
            Stored::Flag(key) => _ = param.apply_word(word(key)),
            Stored::Number(ALIGN, bytes) => param.align = Some(alignment_in_bytes(bytes)?),
            Stored::Number(ALIGN_STACK, bytes) => {
                param.slot_align = Some(alignment_in_bytes(bytes)?);
            }
            Stored::Range(RANGE, range) => param.range = range,
            Stored::String(key, _) => param.apply_string(&key),
            _ => {}
        }
    }
    Ok(SlotGroup { slot, param, byval })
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
            let [_key, count, width] = record.array()?;
            (0..count).try_for_each(|_| record.range(width).map(drop))?;
            Stored::Other
        }
        form => return Err(unknown("form of attribute", form)),
    })
}
