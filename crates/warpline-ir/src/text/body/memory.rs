//! The grammar of instructions that compute addresses and touch memory.

use smallvec::SmallVec;

use super::BodyReader;
use super::instructions::Parts;
use crate::text::{ParseError, Result};
use crate::{Access, AddrSpace, FactsId, Flags, InstId, Op, Ordering, RmwOp, Scope, Type, Value};

impl BodyReader<'_> {
    pub(super) fn address(&mut self) -> Result<InstId> {
        let start = self.parser.previous;
        let flags = self.parser.flags(Flags::INBOUNDS | Flags::NO_WRAP);
        let source = self.ty()?;
        let base = self.next_value()?;
        let mut indices = SmallVec::<[Value; 4]>::new();
        while self.more() {
            indices.push(self.typed_value()?.0);
        }
        self.builder.address(source, base, &indices, flags).map_err(self.parser.error_since(start))
    }

    pub(super) fn alloca(&mut self) -> Result<Parts> {
        let start = self.parser.previous;
        let element = self.ty()?;
        let mut align = None;
        let mut space = AddrSpace::GENERIC;
        let mut count = self.builder.editor.add_int(Type::I32, 1);
        while self.more() {
            if self.parser.eat_word("align") {
                align = Some(self.parser.alignment()?);
            } else if let Some(stated) = self.parser.address_space()? {
                space = stated;
            } else {
                count = self.typed_value()?.0;
            }
        }
        let op =
            self.builder.alloca(element, count, align).map_err(self.parser.error_since(start))?;
        Ok((op, Type::Ptr(space), Flags::empty()))
    }

    pub(super) fn load(&mut self) -> Result<Parts> {
        let atomic = self.parser.eat_word("atomic");
        let volatile = self.parser.eat_word("volatile");
        let flags = self.elementwise(atomic);
        let ty = self.ty()?;
        let ptr = self.next_value()?;
        let access = self.access(ty, atomic, volatile)?;
        Ok((Op::Load { ptr, access, facts: FactsId::NONE }, ty, flags))
    }

    pub(super) fn store(&mut self) -> Result<Parts> {
        let atomic = self.parser.eat_word("atomic");
        let volatile = self.parser.eat_word("volatile");
        let flags = self.elementwise(atomic);
        let (value, ty) = self.typed_value()?;
        let ptr = self.next_value()?;
        let access = self.access(ty, atomic, volatile)?;
        Ok((Op::Store { ptr, value, access, facts: FactsId::NONE }, Type::Void, flags))
    }

    pub(super) fn atomic_update(&mut self) -> Result<Parts> {
        let volatile = self.parser.eat_word("volatile");
        let flags = self.elementwise(true);
        let op = self.parser.keyword(RmwOp::from_keyword, "an atomic operation such as `add`")?;
        let ptr = self.typed_value()?.0;
        let value = self.next_value()?;
        let ty = self.builder.editor.type_of(value);
        let access = self.access(ty, true, volatile)?;
        Ok((Op::AtomicRmw { op, ptr, value, access }, ty, flags))
    }

    pub(super) fn compare_and_exchange(&mut self) -> Result<Parts> {
        let start = self.parser.previous;
        let is_weak = self.parser.eat_word("weak");
        self.builder.note_weakness(is_weak);
        let volatile = self.parser.eat_word("volatile");
        let operands = [self.typed_value()?.0, self.next_value()?, self.next_value()?];
        let held = self.builder.editor.type_of(operands[1]);
        let access = self.access(held, true, volatile)?;
        let editor = &mut self.builder.editor;
        let ty = editor
            .types_mut()
            .structure(&[held, Type::I1], false)
            .map_err(self.parser.error_since(start))?;
        Ok((Op::CmpXchg { operands: editor.add_list(&operands), access }, ty, Flags::empty()))
    }

    pub(super) fn fence(&mut self) -> Result<Parts> {
        let (scope, ordering) = self.synchronisation()?;
        Ok((Op::Fence(ordering, scope), Type::Void, Flags::empty()))
    }

    pub(super) fn variadic_argument(&mut self) -> Result<Parts> {
        let (list, _) = self.typed_value()?;
        self.parser.expect(b',')?;
        Ok((Op::VaArg(list), self.ty()?, Flags::empty()))
    }

    #[inline]
    fn elementwise(&mut self, atomic: bool) -> Flags {
        let is_stated = atomic && self.parser.eat_word("elementwise");
        if is_stated { Flags::ELEMENTWISE } else { Flags::empty() }
    }

    #[inline]
    fn access(&mut self, ty: Type, atomic: bool, volatile: bool) -> Result<Access> {
        let (scope, ordering) = if atomic {
            self.synchronisation().map(|(scope, ordering)| (scope, Some(ordering)))?
        } else {
            (Scope::System, None)
        };
        let align = if self.more() {
            self.parser.expect_word("align")?;
            self.parser.alignment()?
        } else {
            self.builder.implied_align(ty, atomic)
        };
        Ok(Access { align, volatile, ordering, scope })
    }

    /// A scope and an ordering; `cmpxchg` has a second ordering, for when it fails.
    fn synchronisation(&mut self) -> Result<(Scope, Ordering)> {
        let p = &mut self.parser;
        let mut scope = Scope::System;
        if p.eat_word("syncscope") {
            let start = p.token.span;
            let name = p.parenthesised(|p| p.string())?;
            let unknown = || {
                ParseError::new(
                    start.to(p.previous),
                    "the scopes are `singlethread`, `block`, `cluster` and `device`",
                )
            };
            scope = Scope::from_keyword(&name).ok_or_else(unknown)?;
        }
        let ordering = p.keyword(Ordering::from_keyword, "an ordering such as `monotonic`")?;
        let Some(failure) = p.eat_keyword(Ordering::from_keyword) else {
            return Ok((scope, ordering));
        };
        self.builder.note_orderings(ordering, failure);
        Ok((scope, ordering.join(failure)))
    }
}
