//! Prints the instructions that LLVM does not write as calls.

use std::fmt::{self, Display, Write};

use super::labels::Labels;
use super::syntax::{flags, separated};
use crate::{Access, BlockId, Inst, InstId, Op, Ordering, Scope, Type, Value};

pub(super) fn write(out: &mut String, labels: &Labels<'_>, id: InstId) -> fmt::Result {
    let function = labels.function;
    let inst = function[id];
    match inst.op {
        Op::Param(_) => Ok(()),
        Op::Phi(values) => phi(out, labels, id, function.list(values)),
        Op::Alloca { .. }
        | Op::Load { .. }
        | Op::Store { .. }
        | Op::AtomicRmw { .. }
        | Op::CmpXchg { .. }
        | Op::Fence(..)
        | Op::VaArg(_) => memory(out, labels, inst),
        op if op.is_terminator() => terminator(out, labels, op, function.block_of(id)),
        _ => computation(out, labels, inst),
    }
}

fn phi(out: &mut String, labels: &Labels<'_>, id: InstId, values: &[Value]) -> fmt::Result {
    let function = labels.function;
    let inst = function[id];
    let block = function.block_of(id);
    let cfg = function.cfg();
    // LLVM wants an entry for each edge, even for two from one block.
    let edges = values.iter().zip(cfg.predecessors(block)).flat_map(|(&value, &from)| {
        cfg.successors(from).iter().filter(|&&to| to == block).map(move |_| (value, from))
    });
    let edges = separated(edges, |f, (value, from)| {
        write!(f, "[ {}, {} ]", labels.value(value), labels.block(from))
    });
    write!(out, "phi{} {} {edges}", flags(inst.op, inst.flags), function.types.display(inst.ty))
}

fn computation(out: &mut String, labels: &Labels<'_>, inst: Inst) -> fmt::Result {
    let function = labels.function;
    let flags = flags(inst.op, inst.flags);
    let typed = |value| labels.typed(value);
    let pair = |a, b| format!("{}, {}", typed(a), labels.value(b));
    let list = |values: &[Value]| separated(values, |f, &value| typed(value).fmt(f)).to_string();
    let path = |outer, leaf: u32, inner| {
        let path = function.types.path_to(outer, leaf.into(), inner).unwrap_or_default();
        separated(path, |f, index| index.fmt(f))
    };
    match inst.op {
        Op::Binary(op, a, b) => write!(out, "{}{flags} {}", op.keyword(), pair(a, b)),
        Op::FNeg(a) => write!(out, "fneg{flags} {}", typed(a)),
        Op::Freeze(a) => write!(out, "freeze {}", typed(a)),
        Op::Cast(op, a) => {
            let ty = function.types.display(inst.ty);
            write!(out, "{}{flags} {} to {ty}", op.keyword(), typed(a))
        }
        Op::ICmp(test, a, b) => write!(out, "icmp{flags} {} {}", test.keyword(), pair(a, b)),
        Op::FCmp(test, a, b) => write!(out, "fcmp{flags} {} {}", test.keyword(), pair(a, b)),
        Op::Select(test, a, b) => write!(out, "select{flags} {}", list(&[test, a, b])),
        Op::Gep { base, index, scale } => {
            write!(out, "getelementptr{flags} {}, {}", bytes(scale), list(&[base, index]))
        }
        Op::ExtractElement(a, index) => write!(out, "extractelement {}", list(&[a, index])),
        Op::InsertElement(a, b, index) => write!(out, "insertelement {}", list(&[a, b, index])),
        Op::ShuffleVector(a, b, mask) => write!(out, "shufflevector {}", list(&[a, b, mask])),
        Op::ExtractValue { aggregate, leaf } => {
            let path = path(function.type_of(aggregate), leaf, inst.ty);
            write!(out, "extractvalue {}, {path}", typed(aggregate))
        }
        Op::InsertValue { aggregate, member, leaf } => {
            let path = path(inst.ty, leaf, function.type_of(member));
            write!(out, "insertvalue {}, {path}", list(&[aggregate, member]))
        }
        op => unreachable!("{op:?} is no computation"),
    }
}

fn memory(out: &mut String, labels: &Labels<'_>, inst: Inst) -> fmt::Result {
    let function = labels.function;
    let ty = function.types.display(inst.ty);
    let flags = flags(inst.op, inst.flags);
    let typed = |value| labels.typed(value);
    let manner = |access| format!("{}{}{flags}", atomic(access), volatile(access));
    match inst.op {
        Op::Alloca { size, count, align } => {
            write!(out, "alloca {}", bytes(size))?;
            if function.small_int(count) != Some(1) {
                write!(out, ", {}", typed(count))?;
            }
            write!(out, ", align {}", align.bytes())?;
            let space = inst.ty.space().filter(|_| inst.ty != Type::PTR);
            space.map_or(Ok(()), |space| write!(out, ", addrspace({})", space.0))
        }
        Op::Load { ptr, access, .. } => {
            let suffix = access_suffix(access, None);
            write!(out, "load{} {ty}, {}{suffix}", manner(access), typed(ptr))
        }
        Op::Store { ptr, value, access, .. } => {
            let suffix = access_suffix(access, None);
            write!(out, "store{} {}, {}{suffix}", manner(access), typed(value), typed(ptr))
        }
        Op::AtomicRmw { op, ptr, value, access } => {
            write!(out, "atomicrmw{}{flags} {} ", volatile(access), op.keyword())?;
            write!(out, "{}, {}{}", typed(ptr), typed(value), access_suffix(access, None))
        }
        Op::CmpXchg { operands, access } => {
            let failure = access.ordering.map(|ordering| match ordering {
                Ordering::Release => Ordering::Monotonic,
                Ordering::AcqRel => Ordering::Acquire,
                other => other,
            });
            let operands = separated(function.list(operands), |f, &operand| typed(operand).fmt(f));
            write!(out, "cmpxchg{} {operands}{}", volatile(access), access_suffix(access, failure))
        }
        Op::Fence(ordering, scope) => {
            write!(out, "fence{} {}", sync_scope(scope), ordering.keyword())
        }
        Op::VaArg(list) => write!(out, "va_arg {}, {ty}", typed(list)),
        op => unreachable!("{op:?} does not use memory"),
    }
}

fn terminator(out: &mut String, labels: &Labels<'_>, op: Op, block: BlockId) -> fmt::Result {
    let function = labels.function;
    let typed = |value| labels.typed(value);
    let target = |index: usize| labels.block(function.cfg().successors(block)[index]);
    match op {
        Op::Jump(_) => write!(out, "br label {}", target(0)),
        Op::Branch(_, condition) => {
            write!(out, "br {}, label {}, label {}", typed(condition), target(0), target(1))
        }
        Op::Switch(_, tested, cases) => {
            writeln!(out, "switch {}, label {} [", typed(tested), target(0))?;
            for (index, &case) in function.list(cases).iter().enumerate() {
                writeln!(out, "    {}, label {}", typed(case), target(index + 1))?;
            }
            write!(out, "  ]")
        }
        Op::Return(Some(result)) => write!(out, "ret {}", typed(result)),
        Op::Return(None) => write!(out, "ret void"),
        Op::Unreachable => write!(out, "unreachable"),
        op => unreachable!("{op:?} is no terminator"),
    }
}

fn bytes(count: u32) -> String {
    if count == 1 { "i8".to_owned() } else { format!("[{count} x i8]") }
}

fn atomic(access: Access) -> &'static str {
    if access.ordering.is_some() { " atomic" } else { "" }
}

fn volatile(access: Access) -> &'static str {
    if access.volatile { " volatile" } else { "" }
}

fn sync_scope(scope: Scope) -> String {
    if scope == Scope::System {
        String::new()
    } else {
        format!(" syncscope(\"{}\")", scope.keyword())
    }
}

/// What follows the operands of an access.
fn access_suffix(access: Access, failure: Option<Ordering>) -> String {
    let orderings: String =
        access.ordering.iter().chain(&failure).map(|o| format!(" {}", o.keyword())).collect();
    format!("{}{orderings}, align {}", sync_scope(access.scope), access.align.bytes())
}
