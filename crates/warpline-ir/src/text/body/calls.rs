//! The grammar of calls and inline assembly.

use smallvec::SmallVec;

use super::BodyReader;
use super::instructions::opcode;
use crate::builder::{Call, CallTarget};
use crate::metadata::Metadata;
use crate::text::Result;
use crate::text::lexer::Kind;
use crate::{
    AddrSpace, AttributeIndex, Attributes, ConstKind, Flags, InlineAsm, InstId, Param, Signature,
    Type, Value,
};

impl<'a> BodyReader<'a> {
    pub(super) fn call(&mut self) -> Result<Option<InstId>> {
        let start = self.parser.previous;
        if self.parser.word() == b"call" {
            self.parser.note_attribute(AttributeIndex::Whole, start);
            self.parser.bump();
        }
        let flags = self.parser.flags(Flags::FAST_MATH);
        let types = self.builder.editor.types_mut();
        let mut space = None;
        let mut result = self.parser.result_attributes(types, |p| {
            let stated = p.address_space().ok().flatten();
            space = stated.or(space);
            stated.is_some()
        })?;
        let stated;
        (result.ty, stated) = self.parser.type_or_signature(types)?;
        let called = self.called(space.unwrap_or(AddrSpace::GENERIC))?;

        let mut params = Vec::new();
        let mut args = SmallVec::new();
        self.parser.expect(b'(')?;
        while !self.parser.eat(b')') {
            if !args.is_empty() {
                self.parser.expect(b',')?;
            }
            let param = self.parser.param(params.len(), self.builder.editor.types_mut())?;
            args.push(self.argument(param.ty)?);
            params.push(param);
        }
        let list = self.parser.function_attributes(|word| opcode(word).is_some())?;
        // Operand bundles only ever add assumptions.
        if self.parser.at(b'[') {
            self.parser.skip_group(b'[', b']')?;
            self.builder.note_bundle();
        }
        if self.builder.notes.is_enabled() {
            self.builder.notes.extend(self.parser.notes.take(None));
            self.outline.note(&list, &mut self.builder.notes);
        }

        let variadic = stated.as_ref().is_some_and(|stated| stated.variadic);
        if let Some(stated) = stated {
            if params.iter().skip(stated.types.len()).any(|param| param.byval.is_some()) {
                return Err(self.parser.error_since(start)(
                    "a `byval` variadic argument is not supported".into(),
                ));
            }
            params.resize(stated.types.len(), Param::new(Type::Void));
            params.iter_mut().zip(stated.types).for_each(|(param, ty)| param.ty = ty);
        }
        let signature = Signature { result: result.checked(), params, variadic };
        let attributes = Attributes::from_list(self.outline.expand(&list));
        self.builder
            .call(Call { called, signature, attributes, args, flags })
            .map_err(self.parser.error_since(start))
    }

    fn called(&mut self, space: AddrSpace) -> Result<CallTarget<'a>> {
        let p = &mut self.parser;
        if p.token.kind == Kind::Global
            && let name = p.token.contents(p.text)
            && self.builder.module.is_intrinsic(&name)
        {
            p.bump();
            return Ok(CallTarget::Intrinsic(name));
        }
        if !p.eat_word("asm") {
            return self.value(Type::Ptr(space)).map(CallTarget::Address);
        }
        let side_effects = p.eat_word("sideeffect");
        while ["alignstack", "inteldialect", "unwind"].iter().any(|word| p.eat_word(word)) {}
        let template = p.string()?.into();
        p.expect(b',')?;
        Ok(CallTarget::Asm(InlineAsm {
            template,
            constraints: p.utf8_string()?.into(),
            side_effects,
        }))
    }

    fn argument(&mut self, ty: Type) -> Result<Value> {
        if ty != Type::Metadata {
            return self.value(ty);
        }
        let text = match self.parser.metadata(self.builder.editor.types_mut())? {
            Metadata::String(text) => text,
            node => {
                self.builder.notes.argument(&node, &self.outline.nodes);
                "".into()
            }
        };
        Ok(self.builder.editor.add_constant(ty, ConstKind::Metadata(text)))
    }
}
