//! Prints a function's blocks and instructions.

use std::fmt::{self, Display, Write};

use rustc_hash::FxHashSet;

use super::syntax::{Identifier, Quoted, bare, flags, separated, type_suffix};
use super::{Printer, attributes, constants};
use crate::{
    Access, AliasScope, BlockId, Effects, Facts, Flags, Function, Global, InstId, Intrinsic,
    LocalNames, Name, Op, Ordering, Param, Scope, Signature, Table, Target, Type, Value,
};

/// What a listing calls a function's values and blocks, each with its `%`.
pub struct Labels<'a> {
    pub(super) function: &'a Function,
    values: Table<InstId, String>,
    blocks: Table<BlockId, String>,
}

impl<'a> Labels<'a> {
    /// Where several things stem from one in the source, the last gets its name unchanged.
    pub fn new(function: &'a Function, names: &LocalNames) -> Labels<'a> {
        let source_names = names.values.values().iter().chain(&names.labels).flatten();
        let reserved: FxHashSet<&[u8]> = source_names.map(Name::as_bytes).collect();
        let mut copies = rustc_hash::FxHashMap::<Name, u32>::default();
        let mut claim = |name: &Option<Name>| -> String {
            let Some(name) = name else { return String::new() };
            let mut spelling = name.as_bytes().to_vec();
            let count = copies.entry(name.clone()).or_default();
            *count += 1;
            if *count > 1 {
                spelling.extend(format!(".{}", *count - 1).bytes());
                while reserved.contains(&spelling[..]) {
                    spelling.push(b'_');
                }
            }
            format!("%{}", bare(&spelling))
        };
        let mut labels = Labels {
            function,
            values: function.inst_table(String::new()),
            blocks: function.block_table(String::new()),
        };
        for block in function.blocks() {
            labels.blocks[block] =
                claim(names.labels.get(function[block].label as usize).unwrap_or(&None));
        }
        let params = function.insts().take(function.header.signature.params.len());
        let others = function.insts().rev().filter(|(_, inst)| !matches!(inst.op, Op::Param(_)));
        for (id, inst) in params.chain(others).filter(|(_, inst)| inst.ty != Type::Void) {
            labels.values[id] = claim(names.values.get(inst.origin).unwrap_or(&None));
        }
        labels.number_the_rest();
        labels
    }

    pub fn given(
        function: &'a Function,
        values: Table<InstId, String>,
        blocks: Table<BlockId, String>,
    ) -> Labels<'a> {
        Labels { function, values, blocks }
    }

    fn number_the_rest(&mut self) {
        let function = self.function;
        let mut numbers = 0u32..;
        let mut number = |label: &mut String| {
            if label.is_empty() {
                *label = format!("%{}", numbers.next().unwrap_or(0));
            }
        };
        function.params().for_each(|(id, _)| number(&mut self.values[id]));
        for block in function.blocks() {
            number(&mut self.blocks[block]);
            for id in function.insts_in(block).filter(|&id| function[id].ty != Type::Void) {
                number(&mut self.values[id]);
            }
        }
    }

    pub fn block(&self, block: BlockId) -> &str {
        &self.blocks[block]
    }

    pub fn value(&self, value: Value) -> impl Display {
        fmt::from_fn(move |f| match (value.as_inst(), value.as_const()) {
            (Some(id), _) => f.write_str(&self.values[id]),
            (_, id) => id.map_or(Ok(()), |id| constants::constant(f, self.function, id)),
        })
    }

    fn typed(&self, value: Value) -> impl Display {
        let ty = self.function.types.display(self.function.type_of(value));
        fmt::from_fn(move |f| write!(f, "{ty} {}", self.value(value)))
    }
}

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
                self.attachments(function, id)?;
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
                if callee.effects == implied {
                    Ok(())
                } else {
                    write!(self.out, "{}", attributes::effects(callee.effects))
                }
            }
            Op::Jump => write!(out, "br label {}", target(0)),
            Op::Branch(condition) => {
                write!(out, "br {}, label {}, label {}", typed(condition), target(0), target(1))
            }
            Op::Switch(tested, cases) => {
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

    /// What a reader takes the effects of a call to be, if the call says nothing.
    fn implied_effects(&self, function: &Function, target: &Target) -> Effects {
        let implied = match target {
            Target::Direct(symbol) => {
                match self.module.resolve(function.symbols[*symbol].name.as_bytes()) {
                    Some(Global::Function(header)) => Some(header.attributes.effects()),
                    _ => None,
                }
            }
            Target::Intrinsic(name) => Effects::of_intrinsic(name.as_bytes()),
            Target::Indirect | Target::Asm(_) => None,
        };
        implied.unwrap_or(Effects::all() - Effects::CONVERGENT)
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

    fn attachments(&mut self, function: &Function, id: InstId) -> fmt::Result {
        let inst = function[id];
        if inst.flags.contains(Flags::IGNORE_DENORMAL_MODE) {
            self.out += ", !atomic.ignore.denormal.mode !{}";
        }
        if inst.op.is_terminator() && inst.flags.contains(Flags::NO_UNROLL) {
            let number = self.nodes.len();
            self.nodes.push(format!("distinct !{{!{number}, !{{!\"llvm.loop.unroll.disable\"}}}}"));
            write!(self.out, ", !llvm.loop !{number}")?;
        }
        if !matches!(inst.op, Op::Load { .. } | Op::Store { .. }) {
            return Ok(());
        }
        let Facts { range, invariant, scopes, disjoint_scopes, .. } =
            function.facts(inst.op.facts());
        if let Some(range) = range {
            let ty = function.types.display(inst.ty);
            let start = range.start.signed();
            let end = range.end.signed();
            write!(self.out, ", !range !{{{ty} {start}, {ty} {end}}}")?;
        }
        if *invariant {
            self.out += ", !invariant.load !{}";
        }
        for (name, scopes) in [("alias.scope", scopes), ("noalias", disjoint_scopes)] {
            if !scopes.is_empty() {
                let nodes: Vec<_> =
                    scopes.iter().map(|&scope| self.alias_scope(function, scope)).collect();
                write!(
                    self.out,
                    ", !{name} !{{{}}}",
                    separated(&nodes, |f, node| write!(f, "!{node}"))
                )?;
            }
        }
        Ok(())
    }

    /// A scope and its domain are told from others by their names.
    fn alias_scope(
        &mut self,
        function: &Function,
        AliasScope { domain, scope }: AliasScope,
    ) -> usize {
        let name = |number: u32| format!("{}.{number}", function.header.name);
        let domain = self.node(format!("!{{!{}}}", Quoted(name(domain).as_bytes())));
        self.node(format!("!{{!{}, !{domain}}}", Quoted(name(scope).as_bytes())))
    }

    fn node(&mut self, node: String) -> usize {
        self.nodes.iter().rposition(|known| *known == node).unwrap_or_else(|| {
            self.nodes.push(node);
            self.nodes.len() - 1
        })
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
