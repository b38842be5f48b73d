//! What a call needs to know of its callee.

use std::sync::Arc;

use crate::{Effects, Header, Name, Param, Signature, SymbolId};

/// A call's target, with the attributes of the call and of the callee's declaration merged.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Callee {
    pub target: Target,
    /// Lists the fixed parameters; a variadic call has more arguments.
    pub signature: Signature,
    pub effects: Effects,
    /// As in [`Attributes`](crate::Attributes::argmem_only).
    pub argmem_only: Effects,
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
    /// One that may access any memory, as far as its `effects` allow.
    pub fn new(target: Target, signature: Signature, effects: Effects) -> Callee {
        Callee { target, signature, effects, argmem_only: Effects::empty() }
    }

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
        self.argmem_only |= header.attributes.argmem_only;
        // A call can drop its own promises when it is speculated, but not the callee's.
        let may_fault = |param: &Param| param.noundef || param.dereferenceable > 0;
        if may_fault(&declared.result) || declared.params.iter().any(may_fault) {
            self.effects |= Effects::MAY_FAULT;
        }
        Ok(())
    }
}
