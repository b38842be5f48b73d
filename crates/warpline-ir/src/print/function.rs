//! Prints a function's blocks and instructions.

use std::fmt::{self, Display, Write};

use super::labels::Labels;
use super::syntax::{Identifier, Quoted, flags, separated, type_suffix};
use super::{Printer, attributes};
use crate::{
    Access, Effects, Function, Global, InstId, Intrinsic, LocalNames, Op, Ordering, Param, Scope,
    Signature, Target, Type, Value,
};

impl Printer<'_> {
    pub(super) fn function(&mut self, function: &Function, names: &LocalNames) -> fmt::Result {
        let labels = Labels::new(function, names);
        let header =
            attributes::header(&function.header, &function.types, Some(labels.values.values()));
        writeln!(self.out, "\ndefine {header} {{")?;
        for block in function.blocks() {
            writeln!(self.out, "{}:", &labels.block(block)[1..])?;
            for id in
                function.insts_in(block).filter(|&id| !matches!(function[id].op, Op::Param(_)))
            {
                self.out += "  ";
                self.assignment(&labels, id)?;
                self.nodes.attachments(&mut self.out, function, id)?;
                self.out += "\n";
            }
        }
        writeln!(self.out, "}}")
    }

    pub(super) fn assignment(&mut self, labels: &Labels<'_>, id: InstId) -> fmt::Result {
        if labels.function[id].ty != Type::Void {
            write!(self.out, "{} = ", labels.values[id])?;
        }
        self.instruction(labels, id)
    }

    fn instruction(&mut self, labels: &Labels<'_>, id: InstId) -> fmt::Result {
        let function = labels.function;
        let inst = function[id];
        let types = &function.types;
        let block = function.block_of(id);
        let ty = types.display(inst.ty);
        let flags = flags(inst.op, inst.flags);
        let typed = |v| labels.typed(v);
        let value = |v| labels.value(v);
        let target = |index: usize| labels.block(function.cfg().successors(block)[index]);
        let path = |outer, leaf: u32, inner| {
            let path = types.path_to(outer, leaf.into(), inner).unwrap_or_default();
            separated(path, |f, index| index.fmt(f))
        };
        let out = &mut self.out;
        match inst.op {
            Op::Param(_) => Ok(()),
            Op::Phi(values) => {
                // LLVM wants an entry for each edge, even for two from one block.
                let sources = function.list(values).iter().zip(function.cfg().predecessors(block));
                let edges = sources.flat_map(|(&incoming, &from)| {
                    let edges = function.cfg().successors(from).iter().filter(|&&to| to == block);
                    edges.map(move |_| (incoming, from))
                });
                let edges = separated(edges, |f, (incoming, from)| {
                    write!(f, "[ {}, {} ]", value(incoming), labels.block(from))
                });
                write!(out, "phi{flags} {ty} {edges}")
            }
            Op::Binary(op, a, b) if op.is_min_max() => self.call_intrinsic(
                labels,
                id,
                &format!("{}{}", op.keyword(), type_suffix(inst.ty)),
                &[a, b],
            ),
            Op::Binary(op, a, b) => {
                write!(out, "{}{flags} {}, {}", op.keyword(), typed(a), value(b))
            }
            Op::FNeg(a) => write!(out, "fneg{flags} {}", typed(a)),
            Op::Freeze(a) => write!(out, "freeze {}", typed(a)),
            Op::Cast(op, a) => write!(out, "{}{flags} {} to {ty}", op.keyword(), typed(a)),
            Op::ICmp(test, a, b) => {
                write!(out, "icmp{flags} {} {}, {}", test.keyword(), typed(a), value(b))
            }
            Op::FCmp(test, a, b) => {
                write!(out, "fcmp{flags} {} {}, {}", test.keyword(), typed(a), value(b))
            }
            Op::Select(c, a, b) => {
                write!(out, "select{flags} {}, {}, {}", typed(c), typed(a), typed(b))
            }
            Op::Gep { base, index, scale } => {
                write!(
                    out,
                    "getelementptr{flags} {}, {}, {}",
                    bytes(scale),
                    typed(base),
                    typed(index)
                )
            }
            Op::ExtractElement(a, index) => {
                write!(out, "extractelement {}, {}", typed(a), typed(index))
            }
            Op::InsertElement(a, b, index) => {
                write!(out, "insertelement {}, {}, {}", typed(a), typed(b), typed(index))
            }
            Op::ShuffleVector(a, b, mask) => {
                write!(out, "shufflevector {}, {}, {}", typed(a), typed(b), typed(mask))
            }
            Op::ExtractValue { aggregate, leaf } => {
                write!(
                    out,
                    "extractvalue {}, {}",
                    typed(aggregate),
                    path(function.type_of(aggregate), leaf, inst.ty)
                )
            }
            Op::InsertValue { aggregate, member, leaf } => {
                let path = path(inst.ty, leaf, function.type_of(member));
                write!(out, "insertvalue {}, {}, {path}", typed(aggregate), typed(member))
            }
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
                write!(
                    out,
                    "load{}{}{flags} {ty}, {}{}",
                    atomic(access),
                    volatile(access),
                    typed(ptr),
                    rest(access, None)
                )
            }
            Op::Store { ptr, value, access, .. } => {
                let atomic = atomic(access);
                let volatile = volatile(access);
                write!(
                    out,
                    "store{atomic}{volatile}{flags} {}, {}{}",
                    typed(value),
                    typed(ptr),
                    rest(access, None)
                )
            }
            Op::AtomicRmw { op, ptr, value, access } => {
                let volatile = volatile(access);
                let op = op.keyword();
                write!(
                    out,
                    "atomicrmw{volatile}{flags} {op} {}, {}{}",
                    typed(ptr),
                    typed(value),
                    rest(access, None)
                )
            }
            Op::CmpXchg { operands, access } => {
                let failure = access.ordering.map(|ordering| match ordering {
                    Ordering::Release => Ordering::Monotonic,
                    Ordering::AcqRel => Ordering::Acquire,
                    other => other,
                });
                let operands =
                    separated(function.list(operands), |f, &operand| typed(operand).fmt(f));
                write!(out, "cmpxchg{} {operands}{}", volatile(access), rest(access, failure))
            }
            Op::Fence(ordering, scope) => {
                write!(out, "fence{} {}", sync_scope(scope), ordering.keyword())
            }
            Op::VaArg(list) => write!(out, "va_arg {}, {ty}", typed(list)),
            Op::Geometry(register, axis, _) => {
                let name = format!("nvvm.read.ptx.sreg.{}.{}", register.keyword(), axis.keyword());
                self.call_intrinsic(labels, id, &name, &[])
            }
            Op::Intrinsic { intrinsic, args, .. } => {
                let args = function.list(args);
                self.call_intrinsic(
                    labels,
                    id,
                    &overloaded_name(function, intrinsic, inst.ty, args),
                    args,
                )
            }
            Op::Call { callee, args, .. } => {
                let callee = &function.callees[callee];
                self.call(labels, id, &callee.target, &callee.signature, function.list(args))?;
                let implied = self.implied_effects(function, &callee.target);
                if (callee.effects, callee.argmem_only) == implied {
                    Ok(())
                } else {
                    write!(self.out, "{}", attributes::effects(callee.effects, callee.argmem_only))
                }
            }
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
        }
    }

    /// What a reader takes a call's `effects` and `argmem_only` to be, if the call says nothing.
    fn implied_effects(&self, function: &Function, target: &Target) -> (Effects, Effects) {
        let effects = match target {
            Target::Direct(symbol)
                if let name = function.symbols[*symbol].name.as_bytes()
                    && let Some(Global::Function(header)) = self.module.resolve(name) =>
            {
                return (header.attributes.effects(), header.attributes.argmem_only);
            }
            Target::Intrinsic(name) => Effects::of_intrinsic(name.as_bytes()),
            _ => None,
        };
        (effects.unwrap_or(Effects::all() - Effects::CONVERGENT), Effects::empty())
    }

    fn call_intrinsic(
        &mut self,
        labels: &Labels<'_>,
        id: InstId,
        name: &str,
        args: &[Value],
    ) -> fmt::Result {
        let function = labels.function;
        let mut params: Vec<_> =
            args.iter().map(|&arg| Param::new(function.type_of(arg))).collect();
        for (param, align) in params.iter_mut().zip(function.facts(function[id].op.facts()).aligns)
        {
            param.align =
                Some(align).filter(|align| align.bytes() > 1 && param.ty.space().is_some());
        }
        let signature = Signature { result: Param::new(function[id].ty), params, variadic: false };
        self.call(
            labels,
            id,
            &Target::Intrinsic(format!("llvm.{name}").as_str().into()),
            &signature,
            args,
        )
    }

    fn call(
        &mut self,
        labels: &Labels<'_>,
        id: InstId,
        target: &Target,
        signature: &Signature,
        mut args: &[Value],
    ) -> fmt::Result {
        let function = labels.function;
        let inst = function[id];
        let types = &function.types;
        let result =
            Param { range: function.facts(inst.op.facts()).range, ..signature.result.clone() };
        write!(
            self.out,
            "call{} {} ",
            flags(inst.op, inst.flags),
            attributes::result(&result, types)
        )?;
        let params = separated(&signature.params, |f, param| types.display(param.ty).fmt(f));
        let params = format!(
            "({params}{})",
            attributes::ellipsis(signature.variadic, signature.params.len())
        );
        if signature.variadic {
            write!(self.out, "{params} ")?;
        }
        match target {
            Target::Direct(symbol) => {
                write!(self.out, "{}", Identifier('@', &function.symbols[*symbol].name))?
            }
            Target::Intrinsic(name) => {
                let declaration =
                    format!("{} {}{params}", types.display(inst.ty), Identifier('@', name));
                let known =
                    self.intrinsics.entry(name.clone()).or_insert(Some(declaration.clone()));
                known.take_if(|known| *known != declaration);
                write!(self.out, "{}", Identifier('@', name))?;
            }
            Target::Asm(asm) => {
                let side_effects = if asm.side_effects { " sideeffect" } else { "" };
                write!(
                    self.out,
                    "asm{side_effects} {}, {}",
                    Quoted(&asm.template),
                    Quoted(asm.constraints.as_bytes())
                )?;
            }
            Target::Indirect => {
                let address = args.split_off_last().ok_or(fmt::Error)?;
                write!(self.out, "{}", labels.value(*address))?;
            }
        }
        let args = separated(args.iter().enumerate(), |f, (index, &arg)| {
            types.display(function.type_of(arg)).fmt(f)?;
            signature
                .params
                .get(index)
                .map_or(Ok(()), |param| attributes::param(param, types).fmt(f))?;
            write!(f, " {}", labels.value(arg))
        });
        write!(self.out, "({args})")
    }
}

fn overloaded_name(
    function: &Function,
    intrinsic: Intrinsic,
    result: Type,
    args: &[Value],
) -> String {
    let types = std::iter::once(result).chain(args.iter().map(|&arg| function.type_of(arg)));
    let overloads = intrinsic.constraints().iter().zip(types).filter(|(it, _)| it.is_overloaded());
    overloads.fold(intrinsic.keyword().to_owned(), |name, (_, ty)| name + &type_suffix(ty))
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
fn rest(access: Access, failure: Option<Ordering>) -> String {
    let orderings: String =
        access.ordering.iter().chain(&failure).map(|o| format!(" {}", o.keyword())).collect();
    format!("{}{orderings}, align {}", sync_scope(access.scope), access.align.bytes())
}
