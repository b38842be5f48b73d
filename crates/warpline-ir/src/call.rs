//! What a call needs to know of its callee.

use std::sync::Arc;

use crate::{Effects, Header, Name, Signature, SymbolId};

/// A call's target, with the attributes of the call and of the callee's declaration merged.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Callee {
    pub target: Target,
    /// Lists the fixed parameters; a variadic call has more arguments.
    pub signature: Signature,
    pub effects: Effects,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Direct(SymbolId),
    /// Also a call that names a function but gives it another type.
    Indirect,
    Asm(Arc<InlineAsm>),
    /// An intrinsic that is not an [`Intrinsic`](crate::Intrinsic), by its whole name.
    Intrinsic(Name),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InlineAsm {
    pub template: Box<[u8]>,
    pub constraints: Box<str>,
    pub side_effects: bool,
}

impl Callee {
    /// Adds what the function's own header says. Its signature has the types of the call's.
    pub(crate) fn inherit(&mut self, declared: &Signature, header: &Header) -> Result<(), String> {
        if header.is_kernel {
            return Err(format!(
                "`@{}` is a kernel, which can be launched but not called",
                header.name
            ));
        }
        self.signature.result.inherit(&declared.result);
        for (param, declared) in self.signature.params.iter_mut().zip(&declared.params) {
            param.inherit(declared);
        }
        self.effects -= header.attributes.excluded;
        self.effects |= header.attributes.effects() & Effects::CONVERGENT;
        // A call can drop its own `noundef` when it is speculated, but not the callee's.
        if declared.result.noundef || declared.params.iter().any(|param| param.noundef) {
            self.effects |= Effects::MAY_FAULT;
        }
        Ok(())
    }
}
