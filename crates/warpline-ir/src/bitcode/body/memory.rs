//! The records of instructions that compute addresses and touch memory.

use smallvec::SmallVec;

use super::BodyReader;
use super::instructions::Parts;
use crate::bitcode::codes::{self, GEP_BITS, inst};
use crate::bitcode::record::{Record, address_space, alignment, lookup};
use crate::bitcode::{DecodeResult, too_old};
use crate::{Access, AddrSpace, FactsId, Flags, InstId, Op, Ordering, Scope, Type, Value};

impl BodyReader<'_> {
    pub(super) fn address(&mut self, record: &mut Record<'_>) -> DecodeResult<InstId> {
        let [flags, source] = record.array()?;
        let source = self.ty(source)?;
        let (base, _) = self.typed_operand(record)?;
        let mut indices = SmallVec::<[Value; 4]>::new();
        while !record.rest.is_empty() {
            indices.push(self.typed_operand(record)?.0);
        }
        self.builder.address(source, base, &indices, codes::flags(GEP_BITS, flags))
    }

    pub(super) fn alloca(&mut self, record: &mut Record<'_>) -> DecodeResult<Parts> {
        const TYPE_OF_CONTENTS: u64 = 1 << 6;
        let [element, count_type, count, packed] = record.array()?;
        if packed & TYPE_OF_CONTENTS == 0 {
            return Err(too_old());
        }
        let element = self.ty(element)?;
        let count_type = self.ty(count_type)?;
        let count = self.value(count, count_type)?;
        // Three flags lie between the low and the high bits of the alignment.
        let align = alignment(packed & 0x1f | (packed >> 8 & 0x7) << 5)?;
        let stated = record.optional().map(address_space).transpose()?;
        let space = stated.or(self.outline.stack_space).unwrap_or(AddrSpace::GENERIC);
        Ok((self.builder.alloca(element, count, align)?, Type::Ptr(space), Flags::empty()))
    }

    pub(super) fn load(&mut self, record: &mut Record<'_>) -> DecodeResult<Parts> {
        let (ptr, _) = self.typed_operand(record)?;
        let ty = self.ty(record.next()?)?;
        let access = self.load_or_store(record, ty, record.code == inst::ATOMIC_LOAD)?;
        Ok((Op::Load { ptr, access, facts: FactsId::NONE }, ty, Flags::empty()))
    }

    pub(super) fn store(&mut self, record: &mut Record<'_>) -> DecodeResult<Parts> {
        let (ptr, _) = self.typed_operand(record)?;
        let (value, ty) = self.typed_operand(record)?;
        let access = self.load_or_store(record, ty, record.code == inst::ATOMIC_STORE)?;
        Ok((Op::Store { ptr, value, access, facts: FactsId::NONE }, Type::Void, Flags::empty()))
    }

    pub(super) fn atomic_update(&mut self, record: &mut Record<'_>) -> DecodeResult<Parts> {
        let (ptr, _) = self.typed_operand(record)?;
        if record.code == inst::RMW_WITHOUT_TYPE
            && self.number(record.peek(0)) >= self.next_number()
        {
            return Err("in bitcode from before LLVM 13, an `atomicrmw` that is listed before \
                its operand is not supported"
                .into());
        }
        let (value, ty) = self.typed_operand(record)?;
        let op = codes::rmw_op(record.next()?)?;
        let volatile = record.next()?;
        let synchronisation = self.synchronisation(record)?;
        let access = self.access(ty, record.peek(0), volatile, Some(synchronisation))?;
        Ok((Op::AtomicRmw { op, ptr, value, access }, ty, Flags::empty()))
    }

    pub(super) fn compare_and_exchange(&mut self, record: &mut Record<'_>) -> DecodeResult<Parts> {
        let (ptr, _) = self.typed_operand(record)?;
        let (expected, held) = self.typed_operand(record)?;
        let new = self.operand(record, held)?;
        let volatile = record.next()?;
        let (success, scope) = self.synchronisation(record)?;
        let [failure, weak] = record.array()?;
        let failure = codes::ordering(failure)?;
        self.builder.note_weakness(weak != 0);
        self.builder.note_orderings(success, failure);
        let ordering = success.join(failure);
        let access = self.access(held, record.peek(0), volatile, Some((ordering, scope)))?;
        let editor = &mut self.builder.editor;
        let ty = editor.types_mut().structure(&[held, Type::I1], false)?;
        let operands = editor.add_list(&[ptr, expected, new]);
        Ok((Op::CmpXchg { operands, access }, ty, Flags::empty()))
    }

    pub(super) fn fence(&mut self, record: &mut Record<'_>) -> DecodeResult<Parts> {
        let (ordering, scope) = self.synchronisation(record)?;
        Ok((Op::Fence(ordering, scope), Type::Void, Flags::empty()))
    }

    pub(super) fn variadic_argument(&mut self, record: &mut Record<'_>) -> DecodeResult<Parts> {
        let list_type = self.ty(record.next()?)?;
        Ok((Op::VaArg(self.operand(record, list_type)?), self.ty(record.next()?)?, Flags::empty()))
    }

    #[inline]
    fn load_or_store(
        &self,
        record: &mut Record<'_>,
        ty: Type,
        atomic: bool,
    ) -> DecodeResult<Access> {
        let [align, volatile] = record.array()?;
        let synchronisation = atomic.then(|| self.synchronisation(record)).transpose()?;
        self.access(ty, align, volatile, synchronisation)
    }

    #[inline]
    fn access(
        &self,
        ty: Type,
        align: u64,
        volatile: u64,
        synchronisation: Option<(Ordering, Scope)>,
    ) -> DecodeResult<Access> {
        let (ordering, scope) = synchronisation.unzip();
        let align = alignment(align)?;
        Ok(Access {
            align: align.unwrap_or_else(|| self.builder.implied_align(ty, ordering.is_some())),
            volatile: volatile != 0,
            ordering,
            scope: scope.unwrap_or(Scope::System),
        })
    }

    fn synchronisation(&self, record: &mut Record<'_>) -> DecodeResult<(Ordering, Scope)> {
        let [ordering, scope] = record.array()?;
        let scope = lookup(&self.outline.scopes, scope, "scope")?
            .ok_or("the scopes are `singlethread`, `block`, `cluster` and `device`")?;
        Ok((codes::ordering(ordering)?, scope))
    }
}
