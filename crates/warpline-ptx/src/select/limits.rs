//! How large a value and a function may be. Every instruction on a value is written out for each
//! of its parts, so a short function can stand for any amount of PTX.

use warpline_ir::{Function, Inst, Type};

const MAX_VALUE_BYTES: u64 = 1 << 16;
const MAX_INTEGER_BITS: u32 = 1 << 13;
/// The members and lanes of all of a function's values, each counted at its definition.
const MAX_MEMBERS: u64 = 1 << 25;
const MAX_INSTS: usize = 1 << 20;
/// What each IR instruction adds to those two, so that length alone never reaches them.
const PER_INSTRUCTION: usize = 64;

/// What one function may still use.
pub(super) struct Budget {
    members: u64,
    insts: usize,
    has_composite_constants: bool,
}

impl Budget {
    pub(super) fn new(function: &Function) -> Budget {
        let allowance = PER_INSTRUCTION * function.inst_count();
        Budget {
            members: MAX_MEMBERS + allowance as u64,
            insts: MAX_INSTS + allowance,
            has_composite_constants: function.constants.iter().any(|(_, it)| is_composite(it.ty)),
        }
    }

    /// Counts the members of the instruction's result and of its constant operands.
    #[inline]
    pub(super) fn charge(&mut self, function: &Function, inst: &Inst) -> Result<(), String> {
        let mut result = self.charge_value(function, inst.ty);
        if !self.has_composite_constants {
            return result;
        }
        function.for_each_operand(inst.op, |operand| {
            if operand.is_const() && result.is_ok() {
                result = self.charge_value(function, function.type_of(operand));
            }
        });
        result
    }

    #[inline]
    fn charge_value(&mut self, function: &Function, ty: Type) -> Result<(), String> {
        if is_composite(ty) { self.charge_composite(function, ty) } else { Ok(()) }
    }

    fn charge_composite(&mut self, function: &Function, ty: Type) -> Result<(), String> {
        let types = &function.types;
        let too_large = || {
            format!(
                "a value of type `{}` is too large for registers: the limits are {MAX_VALUE_BYTES} \
                 bytes, and {MAX_INTEGER_BITS} bits for an integer",
                types.display(ty)
            )
        };
        if types.size_of(ty).max(types.leaf_count(ty)) > MAX_VALUE_BYTES {
            return Err(too_large());
        }
        let mut charge_leaf = |leaf: Type, count: u64| {
            // Lanes that are not whole bytes go to memory as one integer.
            let is_whole = types.bits_of(leaf.scalar()).is_multiple_of(8);
            if !is_whole && types.bits_of(leaf) > MAX_INTEGER_BITS {
                return Err(too_large());
            }
            let left = self.members.checked_sub(count * u64::from(leaf.lane_count().unwrap_or(1)));
            self.members = left.ok_or_else(|| exceeded("members and lanes", MAX_MEMBERS))?;
            Ok(())
        };
        match types.only_leaf(ty) {
            Some(leaf) => charge_leaf(leaf, types.leaf_count(ty)),
            None => types.leaves(ty).iter().try_for_each(|leaf| charge_leaf(leaf.ty, 1)),
        }
    }

    pub(super) fn check_inst_count(&self, insts: usize) -> Result<(), String> {
        if insts <= self.insts {
            Ok(())
        } else {
            Err(exceeded("PTX instructions", MAX_INSTS as u64))
        }
    }
}

fn is_composite(ty: Type) -> bool {
    matches!(ty, Type::Aggregate(_) | Type::Vector(..))
}

#[cold]
fn exceeded(what: &str, limit: u64) -> String {
    format!(
        "this function needs more {what} than the limit of {limit} plus {PER_INSTRUCTION} for each \
         of its own instructions"
    )
}
