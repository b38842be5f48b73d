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
    has_composite_constants: bool,
}

impl Room {
    pub(super) fn new(function: &Function) -> Room {
        let earned = PER_INSTRUCTION * function.inst_count();
        Room {
            members: MOST_MEMBERS + earned as u64,
            lines: MOST_LINES + earned,
            has_composite_constants: function.constants.iter().any(|(_, it)| is_composite(it.ty)),
        }
    }

    /// For the instruction's result and its constants.
    #[inline]
    pub(super) fn take(&mut self, function: &Function, inst: &Inst) -> Result<(), String> {
        let mut taken = self.take_value(function, inst.ty);
        if !self.has_composite_constants {
            return taken;
        }
        function.for_each_operand(inst.op, |operand| {
            if operand.is_const() && taken.is_ok() {
                taken = self.take_value(function, function.type_of(operand));
            }
        });
        taken
    }

    #[inline]
    fn take_value(&mut self, function: &Function, ty: Type) -> Result<(), String> {
        if is_composite(ty) { self.take_composite(function, ty) } else { Ok(()) }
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
        let mut take_leaf = |leaf: Type, count: u64| {
            // Lanes that are not whole bytes go to memory as one integer.
            let is_whole = types.bits_of(leaf.scalar()).is_multiple_of(8);
            if !is_whole && types.bits_of(leaf) > WIDEST_INTEGER {
                return Err(too_large());
            }
            let left = self.members.checked_sub(count * u64::from(leaf.lane_count().unwrap_or(1)));
            self.members = left.ok_or_else(|| exceeded("members and lanes", MOST_MEMBERS))?;
            Ok(())
        };
        match types.only_leaf(ty) {
            Some(leaf) => take_leaf(leaf, types.leaf_count(ty)),
            None => types.leaves(ty).iter().try_for_each(|leaf| take_leaf(leaf.ty, 1)),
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

fn is_composite(ty: Type) -> bool {
    matches!(ty, Type::Aggregate(_) | Type::Vector(..))
}

#[cold]
fn exceeded(what: &str, most: u64) -> String {
    format!(
        "this function needs more {what} than the limit of {most} plus {PER_INSTRUCTION} for each \
         of its own instructions"
    )
}
