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

use rustc_hash::{FxHashMap, FxHashSet};
use warpline_ir::{
    AddrSpace, CastOp, ConstKind, Editor, Function, Id, Inst, InstId, Op, Place, SymbolKind, Table,
    Target, Type, Value,
};

use crate::utils::{Cursor, answer_space_test};
use crate::{Context, Remark};

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let spaces = Spaces::infer(function, cx)?;
    let mut rewriter = Rewriter {
        function,
        cx,
        spaces,
        editor: Editor::new(function),
        specialized: function.inst_table(None),
        unfinished: Vec::new(),
        is_superseded: function.inst_table(false),
    };
    for (id, inst) in function.insts() {
        rewriter.rewrite_user(id, inst);
    }
    rewriter.finish_operands();
    rewriter.cast_back();
    rewriter.editor.finish_clean()
}

pub(crate) fn leftovers(result: &Function) -> Vec<(InstId, Remark)> {
    let reason = "this access stays generic: the pointer may be into any kind of memory";
    let is_generic = |op| matches!(op, Op::Load { ptr, .. } | Op::Store { ptr, .. } if result.type_of(ptr) == Type::PTR);
    let generic = result.insts().filter(|(_, inst)| is_generic(inst.op));
    generic.map(|(id, _)| (id, Remark::Declined(reason))).collect()
}

/// `None` where any space will do, as far as has been seen; the generic space where several meet.
struct Spaces(Table<InstId, Option<AddrSpace>>);

impl Spaces {
    /// `None` if there are no generic pointers.
    fn infer(function: &Function, cx: &dyn Context) -> Option<Spaces> {
        let mut worklist: Vec<_> = function
            .insts()
            .rev()
            .filter(|(_, inst)| inst.ty == Type::PTR)
            .map(|(id, _)| id)
            .collect();
        if worklist.is_empty() && function.symbols.is_empty() {
            return None;
        }
        let mut spaces = Spaces(function.inst_table(None));
        let mut reached = InstId::new(0);
        let has_cycle = function.cfg().has_cycle();
        while let Some(id) = worklist.pop() {
            reached = reached.max(id);
            let space = join(spaces.0[id], spaces.compute(function, cx, id));
            if std::mem::replace(&mut spaces.0[id], space) != space && has_cycle {
                let users = cx.uses().users(id).iter();
                worklist.extend(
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

    fn compute(&self, function: &Function, cx: &dyn Context, id: InstId) -> Option<AddrSpace> {
        let header = &function.header;
        let of = |pointer| self.of(function, pointer);
        match function[id].op {
            Op::Param(index) => Some(match &header.signature.params[index as usize] {
                param if param.byval.is_none() && header.is_kernel => AddrSpace::GLOBAL,
                param if param.byval.is_none() => AddrSpace::GENERIC,
                param
                    if param.grid_constant && header.is_kernel
                        || is_only_read(function, cx, id) =>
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
fn is_only_read(function: &Function, cx: &dyn Context, param: InstId) -> bool {
    const MAX_STEPS: usize = 6;
    let is_kernel = function.header.is_kernel;
    let is_within = |pointer| cx.aliases().parameter(function, pointer) == Some(param);
    let mut joins = FxHashSet::default();
    let mut worklist = vec![(param, 0)];
    while let Some((pointer, steps)) = worklist.pop() {
        for &user in cx.uses().users(pointer) {
            match function[user].op {
                Op::Gep { index, .. }
                    if function[user].ty == Type::PTR
                        && (is_kernel || index.is_const() && steps < MAX_STEPS) =>
                {
                    worklist.push((user, steps + 1));
                }
                Op::Phi(_) | Op::Select(..) if is_kernel && is_within(user.into()) => {
                    worklist.extend(joins.insert(user).then_some((user, steps)));
                }
                Op::ICmp(_, a, b)
                    if is_kernel
                        && is_within(a)
                        && is_within(b)
                        && is_full_width(function, AddrSpace::PARAM) => {}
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
    cx: &'a dyn Context,
    spaces: Spaces,
    editor: Editor<'a>,
    /// For a generic pointer, the same address in its own space.
    specialized: Table<InstId, Option<Value>>,
    /// The new pointers whose operands are still generic, and their originals.
    unfinished: Vec<(InstId, InstId)>,
    /// The generic pointers that have a copy in the global space.
    is_superseded: Table<InstId, bool>,
}

impl Rewriter<'_> {
    fn rewrite_user(&mut self, id: InstId, inst: &Inst) {
        let function = self.function;
        match inst.op {
            Op::Load { ptr, access, .. } if access.is_plain() => {
                self.narrow(id, 0, ptr, is_readable)
            }
            Op::Store { ptr, access, .. } if access.is_plain() => {
                self.narrow(id, 0, ptr, is_writable)
            }
            Op::Load { ptr, .. } | Op::Store { ptr, .. } | Op::AtomicRmw { ptr, .. } => {
                self.narrow(id, 0, ptr, has_atomics)
            }
            Op::CmpXchg { operands, .. } => {
                self.narrow(id, 0, function.list(operands)[0], has_atomics)
            }
            Op::Intrinsic { intrinsic, args, .. } if intrinsic.is_bulk_memory() => {
                self.narrow(id, 0, function.list(args)[0], is_writable);
                self.narrow(id, 1, function.list(args)[1], is_readable);
            }
            // A short pointer past the end of its window would wrap.
            Op::ICmp(predicate, a, b)
                if let Some(space) = self.spaces.specific(function, a)
                    && self.spaces.specific(function, b) == Some(space)
                    && (space != AddrSpace::PARAM || self.are_in_one_parameter(a, b))
                    && is_full_width(function, space) =>
            {
                let [a, b] = [a, b].map(|pointer| self.in_space(pointer, space));
                self.editor.set_op(id, Op::ICmp(predicate, a, b));
            }
            Op::Cast(CastOp::AddrSpace, pointer)
                if let Some(space) = self.spaces.specific(function, pointer)
                    && inst.ty == Type::Ptr(space)
                    && !matches!(
                        function.op_of(pointer),
                        Some(Op::Param(_) | Op::Alloca { .. })
                    ) =>
            {
                let specific = self.in_space(pointer, space);
                self.editor.replace(id, specific);
            }
            Op::Call { callee, args, .. }
                if let Some(holds) =
                    self.answer(&function.callees[callee].target, function.list(args)) =>
            {
                let answer = self.editor.add_int(Type::I1, holds.into());
                self.editor.replace(id, answer);
            }
            _ => {}
        }
    }

    /// The result of a call that asks whether a pointer is in some space.
    fn answer(&self, target: &Target, args: &[Value]) -> Option<bool> {
        let &[pointer] = args else { return None };
        answer_space_test(target, self.spaces.specific(self.function, pointer)?)
    }

    fn are_in_one_parameter(&self, a: Value, b: Value) -> bool {
        let [first, second] = [a, b].map(|it| self.cx.aliases().parameter(self.function, it));
        first.is_some() && first == second
    }

    /// Has the operand at `position` name its space, if the access `allows` that space.
    fn narrow(
        &mut self,
        access: InstId,
        position: usize,
        pointer: Value,
        allows: fn(AddrSpace) -> bool,
    ) {
        if let Some(space) = self.spaces.specific(self.function, pointer).filter(|&it| allows(it)) {
            self.cx.remark(access, Remark::Rewrote("the access now names its kind of memory"));
            let specific = self.in_space(pointer, space);
            self.editor.set_operand(access, position, specific);
        }
    }

    /// The address that a generic pointer holds, as a pointer into its own space.
    fn in_space(&mut self, pointer: Value, space: AddrSpace) -> Value {
        let function = self.function;
        let ty = Type::Ptr(space);
        let Some(id) = pointer.as_inst().filter(|&id| self.spaces.0[id].is_some()) else {
            let kind = function.constant(pointer).cloned().unwrap_or(ConstKind::Undef);
            return self.editor.add_constant(ty, kind);
        };
        if let Some(known) = self.specialized[id] {
            return known;
        }
        let specific = match function[id].op {
            Op::Cast(CastOp::AddrSpace, source) if function.type_of(source) == ty => source,
            Op::Gep { .. } | Op::Select(..) | Op::Phi(_) => self.copy_into_space(id, space).into(),
            _ => Cursor::new(&mut self.editor, Place::After(id), id).cast(
                CastOp::AddrSpace,
                pointer,
                ty,
            ),
        };
        *self.specialized[id].insert(specific)
    }

    /// Its operands are left for later, for they may lead back to it.
    fn copy_into_space(&mut self, id: InstId, space: AddrSpace) -> InstId {
        let mut inst = Inst { ty: Type::Ptr(space), ..self.function[id] };
        if let Op::Phi(inputs) = inst.op {
            inst.op = Op::Phi(self.editor.add_list(self.function.list(inputs)));
        }
        let copy = self.editor.insert(Place::Before(id), inst);
        // A short pointer wraps sooner.
        if !is_full_width(self.function, space) {
            self.editor.drop_poison_annotations(copy);
        }
        self.unfinished.push((copy, id));
        copy
    }

    fn finish_operands(&mut self) {
        let function = self.function;
        while let Some((copy, original)) = self.unfinished.pop() {
            let space = self.editor[copy].ty.space().expect("it is a pointer");
            let mut position = 0;
            function.for_each_operand(function[original].op, |operand| {
                if function.type_of(operand) == Type::PTR {
                    let specific = self.in_space(operand, space);
                    self.editor.set_operand(copy, position, specific);
                }
                position += 1;
            });
            if space == AddrSpace::GLOBAL {
                self.is_superseded[original] = true;
            }
        }
    }

    /// A global address is the same number in both spaces, so one computation serves all users.
    fn cast_back(&mut self) {
        let mut casts = FxHashMap::default();
        let mut uses = Vec::new();
        for (user, _) in self.function.insts().filter(|&(id, _)| !self.is_superseded[id]) {
            let mut positions = 0..;
            self.editor.for_each_operand(self.editor[user].op, |operand| {
                let original =
                    operand.as_inst().filter(|&id| self.is_superseded.get(id) == Some(&true));
                uses.extend(
                    positions.next().zip(original).map(|(position, id)| (user, position, id)),
                );
            });
        }
        for (user, position, original) in uses {
            let generic = *casts.entry(original).or_insert_with(|| {
                let copy = self.specialized[original].expect("a copy has superseded it");
                let mut cursor = Cursor::new(&mut self.editor, Place::After(original), original);
                cursor.cast(CastOp::AddrSpace, copy, Type::PTR)
            });
            self.editor.set_operand(user, position, generic);
        }
    }
}

fn is_full_width(function: &Function, space: AddrSpace) -> bool {
    function.types.index_type(space) == function.types.index_type(AddrSpace::GENERIC)
}

fn has_atomics(space: AddrSpace) -> bool {
    matches!(space, AddrSpace::GLOBAL | AddrSpace::SHARED | AddrSpace::SHARED_CLUSTER)
}

fn is_writable(space: AddrSpace) -> bool {
    has_atomics(space) || space == AddrSpace::LOCAL
}

fn is_readable(space: AddrSpace) -> bool {
    is_writable(space) || matches!(space, AddrSpace::CONSTANT | AddrSpace::PARAM)
}
