//! All that a function's behaviour depends on, and that a counterexample must choose.

use warpline_ir::{AddrSpace, Axis, Geometry};

use super::{Range, Term};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Unknown {
    Bits(Input),
    IsPoison(Input),
    Geometry(Geometry, Axis, Range),
    Choice(Choice),
    /// Of what a promise is about: whether it is broken, so that the function is undefined.
    Breaks(PromiseId),
    /// The same, for a result that is then poison.
    Poisons(PromiseId),
    /// Of an event's identity.
    Returns,
    /// Of the arguments of a call, which is no event.
    Faults {
        callee: usize,
    },
    /// The upper half of the generic address of a space's address zero.
    Window(AddrSpace),
    /// Where a variable or a stack slot lies in its space, in units of its alignment.
    Placement {
        object: usize,
        max: i128,
    },
    /// Of a pointer: how far into its object it points.
    Offset,
    /// Of a pointer: the size of its object.
    Size,
    /// Of a generic pointer.
    IsInSpace(AddrSpace),
    /// The address at which memories are compared.
    Probe,
}

/// What `freeze` or `undef` gives the `nth` time that it stands in for `replaced`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Choice {
    pub(crate) side: Option<Side>,
    pub(crate) replaced: Term,
    pub(crate) nth: u32,
    /// Whether another use may choose again.
    pub(crate) is_undef: bool,
}

/// A value that comes from outside, and may be poison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Input {
    Param {
        index: u32,
        lane: usize,
        is_pointer: bool,
    },
    /// Of an address: a byte at the start.
    Initial(Region),
    /// Of an event's identity and an address: a byte after that event.
    AfterEvent(Region),
    /// Of a count of restarts and an address: a byte of a slot whose lifetime has started again.
    Restarted(Region),
    /// Of an address: a byte after a history of writes that we do not look into.
    Snapshot(usize),
    /// Of an event's identity.
    EventResult {
        lane: usize,
    },
    /// Of the arguments of a call, which is no event.
    CallResult {
        callee: usize,
        lane: usize,
        reads_memory: bool,
    },
}

/// A part of memory that overlaps no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Region {
    /// All that is in no other.
    World,
    /// What a `noalias` parameter reaches.
    Exclusive(u32),
    /// The same, if nothing writes it.
    ReadOnly(u32),
    /// The constant address space.
    Constant,
    /// Variables that keep their initial value.
    Initialised,
    /// A `byval` parameter whose address stays in the function.
    ByValue(u32),
    /// The `nth` stack slot of this size whose address stays in the function.
    StackSlot { size: Term, nth: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Side {
    Before,
    After,
}

/// A promise whose meaning the formulas do not know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PromiseId(pub(crate) u32);

impl PromiseId {
    /// No other thread touches the bytes that are stored to.
    pub(crate) const NO_DATA_RACE: PromiseId = PromiseId(u32::MAX);
    /// The object that is accessed has not been freed.
    pub(crate) const NOT_FREED: PromiseId = PromiseId(u32::MAX - 1);
    /// The function's attributes let it read this variable.
    pub(crate) const MAY_READ: PromiseId = PromiseId(u32::MAX - 2);
    /// An event leaves alone a stack slot that is dead.
    pub(crate) const SLOT_IS_ALIVE: PromiseId = PromiseId(u32::MAX - 3);
}

impl Unknown {
    pub(crate) fn is_undef(self) -> bool {
        matches!(
            self,
            Unknown::Choice(Choice { is_undef: true, .. })
                | Unknown::Bits(
                    Input::Initial(Region::StackSlot { .. })
                        | Input::Restarted(Region::StackSlot { .. })
                )
        )
    }

    pub(crate) fn promise(self) -> Option<PromiseId> {
        match self {
            Unknown::Breaks(promise) | Unknown::Poisons(promise) => Some(promise),
            _ => None,
        }
    }

    pub(crate) fn range(self) -> Option<Range> {
        let (min, max) = match self {
            Unknown::Geometry(_, _, range) => return Some(range),
            // Each space has a stretch of its own, above all global memory.
            Unknown::Window(AddrSpace(space)) => {
                let min = (i128::from(space) + 1) << 20;
                (min, min + (1 << 19))
            }
            Unknown::Placement { max, .. } => (1, max),
            Unknown::Size => (0, i64::MAX.into()),
            _ => return None,
        };
        Some(Range { min, max })
    }
}

impl Region {
    /// Whether it is the function's own, and its addresses are offsets.
    pub(crate) fn is_private(self) -> bool {
        matches!(self, Region::ByValue(_) | Region::StackSlot { .. })
    }

    /// Whether events and the caller see and change it.
    pub(crate) fn is_shared(self) -> bool {
        matches!(self, Region::World | Region::Exclusive(_))
    }
}
