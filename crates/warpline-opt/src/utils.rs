//! What passes share. No pass imports another.

mod bulk;
mod cse;
mod cursor;
mod expand;
mod freeze;
pub(crate) mod loops;
mod markers;
mod null;
mod patterns;
mod savings;
mod scoped_map;
mod spaces;
mod stride;
mod terminators;

pub(crate) use bulk::{BulkAccess, raise_slot_alignment};
pub(crate) use cse::AvailableExpressions;
pub(crate) use cursor::Cursor;
pub(crate) use expand::{Expander, expansion_cost};
pub(crate) use freeze::Freezer;
pub(crate) use markers::without_markers;
pub(crate) use null::is_null;
pub(crate) use patterns::{as_min_max, is_final_address, poison_operands};
pub(crate) use savings::{DeadCode, Savings};
pub(crate) use scoped_map::ScopedMap;
pub(crate) use spaces::answer_space_test;
pub(crate) use stride::Stride;
pub(crate) use terminators::{jump_to, successor_on, taken_successor};
