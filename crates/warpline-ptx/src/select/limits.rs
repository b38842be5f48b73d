//! How large a value and a function may be. Every instruction on a value is written out for each
//! of its parts, so a short function can stand for any amount of PTX.

use warpline_ir::{Function, Inst, Type};

const MOST_BYTES: u64 = 1 << 16;
const WIDEST_INTEGER: u32 = 1 << 13;
/// In all of a function's values together, each counted where it is made.
const MOST_MEMBERS: u64 = 1 << 25;
const MOST_LINES: usize = 1 << 20;
/// What each IR instruction adds to those two, so that length alone never reaches them.
const PER_INSTRUCTION: usize = 64;

/// What one function may still use.
pub(super) struct Room {
    members: u64,
    lines: usize,
}

impl Room {
    pub(super) fn new(function: &Function) -> Room {
        let earned = PER_INSTRUCTION * function.inst_count();
        Room { members: MOST_MEMBERS + earned as u64, lines: MOST_LINES + earned }
    }

    /// For the instruction's result and its constants.
    pub(super) fn take(&mut self, function: &Function, inst: &Inst) -> Result<(), String> {
        let mut taken = self.take_value(function, inst.ty);
        function.for_each_operand(inst.op, |operand| {
            if operand.is_const() && taken.is_ok() {
                taken = self.take_value(function, function.type_of(operand));
            }
        });
        taken
    }

    #[inline]
    fn take_value(&mut self, function: &Function, ty: Type) -> Result<(), String> {
        match ty {
            Type::Aggregate(_) | Type::Vector(..) => self.take_composite(function, ty),
            _ => Ok(()),
        }
    }

    fn take_composite(&mut self, function: &Function, ty: Type) -> Result<(), String> {
        let types = &function.types;
        let too_large = || {
            format!(
                "a value of type `{}` is too large for registers: the limits are {MOST_BYTES} \
                 bytes, and {WIDEST_INTEGER} bits for an integer",
                types.display(ty)
            )
        };
        if types.size_of(ty).max(types.leaf_count(ty)) > MOST_BYTES {
            return Err(too_large());
        }
        let mut take_leaf = |leaf: Type| {
            // Lanes that are not whole bytes go to memory as one integer.
            let is_whole = types.bits_of(leaf.scalar()).is_multiple_of(8);
            if !is_whole && types.bits_of(leaf) > WIDEST_INTEGER {
                return Err(too_large());
            }
            let left = self.members.checked_sub(leaf.lane_count().unwrap_or(1).into());
            self.members = left.ok_or_else(|| exceeded("members and lanes", MOST_MEMBERS))?;
            Ok(())
        };
        match ty {
            Type::Aggregate(_) => types.leaves(ty).iter().try_for_each(|leaf| take_leaf(leaf.ty)),
            _ => take_leaf(ty),
        }
    }

    pub(super) fn check_lines(&self, lines: usize) -> Result<(), String> {
        if lines <= self.lines {
            Ok(())
        } else {
            Err(exceeded("PTX instructions", MOST_LINES as u64))
        }
    }
}

#[cold]
fn exceeded(what: &str, most: u64) -> String {
    format!(
        "this function needs more {what} than the limit of {most} plus {PER_INSTRUCTION} for each \
         of its own instructions"
    )
}
