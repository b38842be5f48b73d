//! The record of a call.

use smallvec::SmallVec;

use super::BodyReader;
use crate::bitcode::attributes::calling_convention;
use crate::bitcode::codes::{self, FAST_MATH_BITS};
use crate::bitcode::record::Record;
use crate::bitcode::{DecodeResult, damaged, too_old};
use crate::builder::{Call, CallTarget};
use crate::metadata::Metadata;
use crate::{AttributeIndex, ConstKind, Flags, InstId, Type, Value};

impl<'a> BodyReader<'a> {
    pub(super) fn call(&mut self, record: &mut Record<'_>) -> DecodeResult<Option<InstId>> {
        const HAS_TYPE: u64 = 1 << 15;
        const HAS_FLAGS: u64 = 1 << 17;
        let outline = self.outline;
        let [attributes, markers] = record.array()?;
        if markers & HAS_TYPE == 0 {
            return Err(too_old());
        }
        let flags = match markers & HAS_FLAGS {
            0 => Flags::empty(),
            _ => codes::flags(FAST_MATH_BITS, record.next()?),
        };
        let list = outline.attributes.list(attributes)?;
        let function = outline.types.function(record.next()?)?;
        let signature = list.signature(function, &outline.types, |id| self.ty(id))?;
        if self.builder.notes.is_enabled() {
            self.note_markers(markers);
            list.note(&outline.types, &mut self.builder.notes);
        }
        let called = self.called(record)?;
        let mut args = SmallVec::new();
        for param in &signature.params {
            args.push(self.argument(record, param.ty)?);
        }
        while !record.rest.is_empty() {
            args.push(self.typed_operand(record)?.0);
        }
        let result = signature.result.ty;
        let attributes = list.function.attributes.clone();
        let id = self.builder.call(Call { called, signature, attributes, args, flags })?;
        // Values are numbered by counting results, so none may appear or vanish.
        if id.map_or(Type::Void, |id| self.builder.editor[id].ty) == result {
            Ok(id)
        } else {
            Err(damaged("an intrinsic has the wrong type of result"))
        }
    }

    fn note_markers(&mut self, markers: u64) {
        const TAIL: u64 = 1 << 0;
        const MUST_TAIL: u64 = 1 << 14;
        let notes = &mut self.builder.notes;
        if markers & MUST_TAIL != 0 {
            notes.attribute(AttributeIndex::Whole, "musttail");
        } else if markers & TAIL != 0 {
            notes.attribute(AttributeIndex::Whole, "tail");
        }
        if let Some(convention) = calling_convention(markers >> 1 & 0x3ff) {
            notes.attribute(AttributeIndex::Result, &convention);
        }
    }

    fn called(&mut self, record: &mut Record<'_>) -> DecodeResult<CallTarget<'a>> {
        let number = self.number(record.peek(0));
        let called = match self.outline.globals.get(number as usize) {
            Some((name, _)) => {
                let name = name.as_bytes();
                self.builder.module.is_intrinsic(name).then(|| CallTarget::Intrinsic(name.into()))
            }
            None => self.outline.values(&self.constants).assembly(number)?.map(CallTarget::Asm),
        };
        match called {
            Some(called) => record.next().map(|_| called),
            None => Ok(CallTarget::Address(self.typed_operand(record)?.0)),
        }
    }

    fn argument(&mut self, record: &mut Record<'_>, ty: Type) -> DecodeResult<Value> {
        if ty != Type::Metadata {
            return self.operand(record, ty);
        }
        // The number is one of metadata, though it is counted as that of a value is.
        let number = self.number(record.next()?) as u32;
        let text = match self.metadata.nodes.get(number) {
            Some(Metadata::String(text)) => text.clone(),
            _ => {
                self.builder.notes.argument(&Metadata::Node(number), &self.metadata.nodes);
                "".into()
            }
        };
        Ok(self.builder.editor.add_constant(ty, ConstKind::Metadata(text)))
    }
}
