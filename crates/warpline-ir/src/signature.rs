//! The types and attributes of a function's parameters and result.

use crate::types::TypeImporter;
use crate::{Align, Range, Type, Types};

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
    pub stack_align: Option<Align>,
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

impl Param {
    pub fn new(ty: Type) -> Param {
        Param {
            ty,
            extension: None,
            byval: None,
            align: None,
            stack_align: None,
            range: None,
            noalias: false,
            readonly: false,
            noundef: false,
            grid_constant: false,
        }
    }

    /// Adds what the callee's declaration says. Where both speak of how the value is passed, the
    /// callee is right, since it is the one that reads it.
    pub(crate) fn inherit(&mut self, declared: &Param) {
        self.extension = declared.extension.or(self.extension);
        self.byval = declared.byval.or(self.byval);
        self.align = if self.byval.is_some() { declared.align } else { None };
        self.stack_align = declared.stack_align;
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
