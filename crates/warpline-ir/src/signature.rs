//! The types and attributes of a function's parameters and result.

use bitflags::bitflags;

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
    /// The callee does not write through this pointer.
    pub readonly: bool,
    /// Nor read through it. LLVM's `readnone` is both.
    pub writeonly: bool,
    pub captures: Captures,
    /// So many bytes can be read at the pointer.
    pub dereferenceable: u64,
    /// A null pointer is poison.
    pub nonnull: bool,
    pub noundef: bool,
    /// A `byval` parameter of a kernel that all threads share, and none writes.
    pub grid_constant: bool,
}

bitflags! {
    /// What of a pointer may outlive the call that it is passed to. Provenance is the right to
    /// access its memory.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Captures: u8 {
        /// By any way but the result.
        const ADDRESS = 1 << 0;
        const PROVENANCE = 1 << 1;
        const RETURNED_ADDRESS = 1 << 2;
        const RETURNED_PROVENANCE = 1 << 3;
    }
}

impl Captures {
    /// Each side is given in terms of `ADDRESS` and `PROVENANCE`.
    pub(crate) fn new(other: Captures, returned: Captures) -> Captures {
        other | Captures::from_bits_truncate(returned.bits() << 2)
    }

    /// Undoes [`new`](Self::new).
    pub(crate) fn sides(self) -> [Captures; 2] {
        [self.bits() & 3, self.bits() >> 2].map(Captures::from_bits_truncate)
    }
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
            writeonly: false,
            captures: Captures::all(),
            dereferenceable: 0,
            nonnull: false,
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
        self.readonly |= declared.readonly;
        self.writeonly |= declared.writeonly;
        self.captures &= declared.captures;
        self.dereferenceable = self.dereferenceable.max(declared.dereferenceable);
        self.nonnull |= declared.nonnull;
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

    /// From NVVM's `align` annotation or `!callalign`: the upper half counts from the result, and
    /// the lower half is the alignment.
    pub(crate) fn set_packed_align(&mut self, packed: u32) {
        let mut params = [&mut self.result].into_iter().chain(&mut self.params);
        if let Some(param) = params.nth(packed as usize >> 16) {
            param.stack_align = Align::new((packed & 0xffff).into());
        }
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
