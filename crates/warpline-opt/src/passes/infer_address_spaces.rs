//! Works out which memory a generic pointer points into, so that its accesses can name the space.
//!
//! ```text
//! %p = addrspacecast ptr addrspace(3) %s to ptr
//! %q = gep %p, %i * 4                        =>    %q = gep %s, %i * 4
//! %x = load float, ptr %q                          %x = load float, ptr addrspace(3) %q
//! ```
//!
//! The host can hand a kernel only pointers to global memory, also inside a `byval` parameter. Such
//! a parameter is read in place if nothing else is done with it, which saves its copy.

use warpline_ir::{
    AddrSpace, CastOp, ConstKind, Editor, Flags, Function, Inst, InstId, Op, Place, SymbolKind,
    Table, Target, Type, Value,
};

use crate::rewrite::Cursor;
use crate::{Analyses, Remark, Tuning};

pub(crate) fn run(function: &Function, analyses: &dyn Analyses, _: &Tuning) -> Option<Function> {
    let spaces = Spaces::infer(function, analyses)?;
    let mut rewriter = Rewriter {
        function,
        analyses,
        spaces,
        editor: Editor::new(function),
        twins: function.inst_table(None),
        unfinished: Vec::new(),
    };
    for (id, inst) in function.insts() {
        rewriter.rewrite_user(id, inst);
    }
    rewriter.finish_twins();
    rewriter.editor.finish_clean()
}

/// `None` where any space will do, as far as has been seen; the generic space where several meet.
struct Spaces(Table<InstId, Option<AddrSpace>>);

impl Spaces {
    /// `None` if there are no generic pointers.
    fn infer(function: &Function, analyses: &dyn Analyses) -> Option<Spaces> {
        let mut pending: Vec<_> = function
            .insts()
            .rev()
            .filter(|(_, inst)| inst.ty == Type::PTR)
            .map(|(id, _)| id)
            .collect();
        if pending.is_empty() && function.symbols.is_empty() {
            return None;
        }
        let mut spaces = Spaces(function.inst_table(None));
        let (mut reached, has_cycle) = (InstId::from_raw(0.into()), function.cfg().has_cycle());
        while let Some(id) = pending.pop() {
            reached = reached.max(id);
            let space = join(spaces.0[id], spaces.compute(function, analyses, id));
            if std::mem::replace(&mut spaces.0[id], space) != space && has_cycle {
                let users = analyses.uses().users(id).iter();
                pending.extend(
                    users.filter(|&&user| user <= reached && function[user].ty == Type::PTR),
                );
            }
        }
        Some(spaces)
    }

    fn of(&self, function: &Function, pointer: Value) -> Option<AddrSpace> {
        match (function.type_of(pointer), pointer.as_inst(), function.constant(pointer)) {
            (Type::PTR, Some(id), _) => self.0[id],
            (Type::PTR, _, Some(ConstKind::Poison | ConstKind::Undef)) => None,
            (Type::PTR, _, Some(&ConstKind::Address { symbol, .. })) => {
                Some(match &function.symbols[symbol] {
                    symbol if symbol.kind == SymbolKind::Function => AddrSpace::GENERIC,
                    symbol if symbol.space == AddrSpace::GENERIC => AddrSpace::GLOBAL,
                    symbol => symbol.space,
                })
            }
            (ty, ..) => ty.space(),
        }
    }

    fn compute(
        &self,
        function: &Function,
        analyses: &dyn Analyses,
        id: InstId,
    ) -> Option<AddrSpace> {
        let (header, of) = (&function.header, |pointer| self.of(function, pointer));
        match function[id].op {
            Op::Param(index) => Some(match &header.signature.params[index as usize] {
                param if param.byval.is_none() && header.is_kernel => AddrSpace::GLOBAL,
                param if param.byval.is_none() => AddrSpace::GENERIC,
                param
                    if param.grid_constant && header.is_kernel
                        || is_only_read(function, analyses, id) =>
                {
                    AddrSpace::PARAM
                }
                _ => AddrSpace::LOCAL,
            }),
            Op::Alloca { .. } => Some(AddrSpace::LOCAL),
            Op::Gep { base, .. } | Op::Cast(CastOp::AddrSpace, base) => of(base),
            Op::Select(_, a, b) => join(of(a), of(b)),
            Op::Phi(inputs) => {
                function.list(inputs).iter().map(|&input| of(input)).fold(None, join)
            }
            Op::Load { ptr, .. } if header.is_kernel && of(ptr)? == AddrSpace::PARAM => {
                Some(AddrSpace::GLOBAL)
            }
            _ => Some(AddrSpace::GENERIC),
        }
    }

    fn specific(&self, function: &Function, pointer: Value) -> Option<AddrSpace> {
        self.of(function, pointer)
            .filter(|&space| space != AddrSpace::GENERIC && function.type_of(pointer) == Type::PTR)
    }
}

fn join(a: Option<AddrSpace>, b: Option<AddrSpace>) -> Option<AddrSpace> {
    if a.zip(b).is_some_and(|(a, b)| a != b) { Some(AddrSpace::GENERIC) } else { a.or(b) }
}

/// Only a kernel can index its parameters with a register.
fn is_only_read(function: &Function, analyses: &dyn Analyses, param: InstId) -> bool {
    const LONGEST_CHAIN: usize = 6;
    let is_kernel = function.header.is_kernel;
    let mut pending = vec![(param, 0)];
    while let Some((pointer, steps)) = pending.pop() {
        for &user in analyses.uses().users(pointer) {
            match function[user].op {
                Op::Gep { index, .. }
                    if function[user].ty == Type::PTR
                        && (is_kernel || index.is_const() && steps < LONGEST_CHAIN) =>
                {
                    pending.push((user, steps + 1));
                }
                Op::Load { access, .. } if access.is_plain() => {}
                Op::Cast(CastOp::AddrSpace, _)
                    if function[user].ty == Type::Ptr(AddrSpace::PARAM) => {}
                Op::Intrinsic { intrinsic, args, .. }
                    if is_kernel
                        && intrinsic.is_bulk_memory()
                        && function.list(args)[0] != pointer.into() => {}
                _ => return false,
            }
        }
    }
    true
}

struct Rewriter<'a> {
    function: &'a Function,
    analyses: &'a dyn Analyses,
    spaces: Spaces,
    editor: Editor,
    /// For a generic pointer, the same address in its own space.
    twins: Table<InstId, Option<Value>>,
    /// Twins whose operands are still generic, and their originals.
    unfinished: Vec<(InstId, InstId)>,
}

impl Rewriter<'_> {
    fn rewrite_user(&mut self, id: InstId, inst: &Inst) {
        let function = self.function;
        let is_shared_or_global = |space| {
            matches!(space, AddrSpace::GLOBAL | AddrSpace::SHARED | AddrSpace::SHARED_CLUSTER)
        };
        let is_writable = |space| is_shared_or_global(space) || space == AddrSpace::LOCAL;
        let is_readable =
            |space| is_writable(space) || matches!(space, AddrSpace::CONSTANT | AddrSpace::PARAM);
        let mut op = inst.op;
        match &mut op {
            Op::Load { ptr, access, .. } if access.is_plain() => {
                *ptr = self.narrowed(*ptr, is_readable)
            }
            Op::Store { ptr, access, .. } if access.is_plain() => {
                *ptr = self.narrowed(*ptr, is_writable)
            }
            Op::Load { ptr, .. } | Op::Store { ptr, .. } | Op::AtomicRmw { ptr, .. } => {
                *ptr = self.narrowed(*ptr, is_shared_or_global)
            }
            &mut Op::CmpXchg { operands, .. } => {
                self.editor.list_mut(operands)[0] =
                    self.narrowed(function.list(operands)[0], is_shared_or_global);
            }
            &mut Op::Intrinsic { intrinsic, args, .. } if intrinsic.is_bulk_memory() => {
                self.editor.list_mut(args)[0] = self.narrowed(function.list(args)[0], is_writable);
                self.editor.list_mut(args)[1] = self.narrowed(function.list(args)[1], is_readable);
            }
            // A short pointer past the end of its window would wrap.
            Op::ICmp(_, a, b)
                if let Some(space) = self.spaces.specific(function, *a)
                    && self.spaces.specific(function, *b) == Some(space)
                    && space != AddrSpace::PARAM
                    && self.is_full_width(space) =>
            {
                (*a, *b) = (self.twin(*a, space), self.twin(*b, space));
            }
            &mut Op::Cast(CastOp::AddrSpace, pointer)
                if let Some(space) = self.spaces.specific(function, pointer)
                    && inst.ty == Type::Ptr(space)
                    && !matches!(
                        function.op_of(pointer),
                        Some(Op::Param(_) | Op::Alloca { .. })
                    ) =>
            {
                let twin = self.twin(pointer, space);
                return self.editor.replace(id, twin);
            }
            &mut Op::Call { callee, args, .. }
                if let Some(holds) =
                    self.answer(&function.callees[callee].target, function.list(args)) =>
            {
                let answer = self.editor.add_int(Type::I1, holds.into());
                return self.editor.replace(id, answer);
            }
            _ => return,
        }
        if op != inst.op && !matches!(op, Op::ICmp(..)) {
            self.analyses.remark(id, Remark::Rewrote("the access now names its kind of memory"));
        }
        self.editor.set_op(id, op);
    }

    /// The result of a call that asks whether a pointer is in some space.
    fn answer(&self, target: &Target, args: &[Value]) -> Option<bool> {
        let (Target::Intrinsic(name), &[pointer]) = (target, args) else { return None };
        let asked = match name.as_bytes().strip_prefix(b"llvm.nvvm.isspacep.")? {
            b"global" => AddrSpace::GLOBAL,
            b"shared" => AddrSpace::SHARED,
            b"local" => AddrSpace::LOCAL,
            _ => return None,
        };
        let is_apart = |space: &AddrSpace| {
            matches!(*space, AddrSpace::GLOBAL | AddrSpace::SHARED | AddrSpace::LOCAL)
        };
        Some(self.spaces.specific(self.function, pointer).filter(is_apart)? == asked)
    }

    fn is_full_width(&self, space: AddrSpace) -> bool {
        self.function.types.index_type(space) == self.function.types.index_type(AddrSpace::GENERIC)
    }

    fn narrowed(&mut self, pointer: Value, allows: impl Fn(AddrSpace) -> bool) -> Value {
        let space = self.spaces.specific(self.function, pointer).filter(|&space| allows(space));
        space.map_or(pointer, |space| self.twin(pointer, space))
    }

    fn twin(&mut self, pointer: Value, space: AddrSpace) -> Value {
        let (function, ty) = (self.function, Type::Ptr(space));
        let Some(id) = pointer.as_inst().filter(|&id| self.spaces.0[id].is_some()) else {
            return self
                .editor
                .add_constant(ty, function.constant(pointer).cloned().unwrap_or(ConstKind::Undef));
        };
        if let Some(twin) = self.twins[id] {
            return twin;
        }
        let inst = function[id];
        let twin = match inst.op {
            Op::Cast(CastOp::AddrSpace, source) if function.type_of(source) == ty => source,
            Op::Gep { .. } | Op::Select(..) | Op::Phi(_) => {
                let op = if let Op::Phi(inputs) = inst.op {
                    Op::Phi(self.editor.add_list(function.list(inputs)))
                } else {
                    inst.op
                };
                let flags = if self.is_full_width(space) { inst.flags } else { Flags::empty() };
                let twin = self.editor.insert(Place::Before(id), Inst { op, ty, flags, ..inst });
                self.unfinished.push((twin, id));
                twin.into()
            }
            _ => Cursor::new(&mut self.editor, Place::After(id), id).cast(
                CastOp::AddrSpace,
                pointer,
                ty,
            ),
        };
        *self.twins[id].insert(twin)
    }

    fn finish_twins(&mut self) {
        let mut finished = Vec::new();
        while let Some((twin, original)) = self.unfinished.pop() {
            let Inst { mut op, ty: Type::Ptr(space), .. } = self.editor[twin] else { continue };
            match &mut op {
                Op::Gep { base, .. } => *base = self.twin(*base, space),
                Op::Select(_, a, b) => (*a, *b) = (self.twin(*a, space), self.twin(*b, space)),
                &mut Op::Phi(inputs) => {
                    for index in 0..self.editor.list(inputs).len() {
                        self.editor.list_mut(inputs)[index] =
                            self.twin(self.editor.list(inputs)[index], space);
                    }
                }
                _ => {}
            }
            self.editor.set_op(twin, op);
            finished.extend((space == AddrSpace::GLOBAL).then_some((twin, original)));
        }
        // A global address is the same number in both spaces, so one computation serves all users.
        for (twin, original) in finished {
            let generic = Cursor::new(&mut self.editor, Place::After(original), original).cast(
                CastOp::AddrSpace,
                twin.into(),
                Type::PTR,
            );
            self.editor.replace(original, generic);
        }
    }
}
