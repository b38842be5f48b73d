//! What a call needs to know of its callee.

use std::sync::Arc;

use crate::types::TypeImporter;
use crate::{Align, Effects, Header, Name, Range, SymbolId, Type, Types};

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

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub result: Param,
    pub params: Vec<Param>,
    pub variadic: bool,
}

/// A parameter or a result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Param {
    pub ty: Type,
    pub extension: Option<Extension>,
    /// The pointer stands for a private copy of a value of this type.
    pub byval: Option<Type>,
    /// Of what a pointer points to.
    pub align: Option<Align>,
    /// Of the parameter's own slot, where it is not that of its type.
    pub slot_align: Option<Align>,
    /// Outside it the value is poison.
    pub range: Option<Range>,
    pub noalias: bool,
    pub readonly: bool,
    pub noundef: bool,
    /// A `byval` parameter of a kernel that all threads share, and none writes.
    pub grid_constant: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extension {
    Zero,
    Sign,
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

impl Param {
    pub fn new(ty: Type) -> Param {
        Param {
            ty,
            extension: None,
            byval: None,
            align: None,
            slot_align: None,
            range: None,
            noalias: false,
            readonly: false,
            noundef: false,
            grid_constant: false,
        }
    }

    /// Adds what the callee's declaration says. Where both speak of how the value is passed, the
    /// callee is right, since it is the one that reads it.
    fn inherit(&mut self, declared: &Param) {
        self.extension = declared.extension.or(self.extension);
        self.byval = declared.byval.or(self.byval);
        self.align = if self.byval.is_some() { declared.align } else { None };
        self.slot_align = declared.slot_align;
        self.range = self.range.or(declared.range);
        self.noundef |= declared.noundef;
    }
}

impl Signature {
    /// The same signature, with its types in `into` rather than in `from`.
    pub fn import(&self, from: &Types, into: &mut Types) -> Result<Signature, String> {
        self.import_with(&mut TypeImporter::new(from, into))
    }

    pub(crate) fn import_with(&self, importer: &mut TypeImporter) -> Result<Signature, String> {
        let mut signature = self.clone();
        for param in signature.params.iter_mut().chain([&mut signature.result]) {
            param.ty = importer.import(param.ty)?;
            param.byval = param.byval.map(|ty| importer.import(ty)).transpose()?;
        }
        Ok(signature)
    }

    pub(crate) fn check_result(&self) -> Result<(), String> {
        match self.result.ty {
            Type::Opaque | Type::Metadata => {
                Err("a result needs `void` or a type with a size".into())
            }
            _ => Ok(()),
        }
    }

    pub fn has_types_of(&self, other: &Signature) -> bool {
        self.result.ty == other.result.ty
            && self.variadic == other.variadic
            && self.params.iter().map(|param| param.ty).eq(other.params.iter().map(|p| p.ty))
    }
}
