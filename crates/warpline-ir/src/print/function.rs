//! Prints a function's blocks and its calls.

use std::fmt::{self, Display, Write};

use super::labels::Labels;
use super::syntax::{Identifier, Quoted, flags, separated, type_suffix};
use super::{Printer, attributes, instructions};
use crate::{
    Callee, Effects, Function, Global, InstId, Intrinsic, LocalNames, Op, Param, Signature, Target,
    Type, Value,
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
        match inst.op {
            Op::Binary(op, a, b) if op.is_min_max() => {
                let name = format!("{}{}", op.keyword(), type_suffix(inst.ty));
                self.call_intrinsic(labels, id, &name, &[a, b])
            }
            Op::Geometry(register, axis, _) => {
                let name = format!("nvvm.read.ptx.sreg.{}.{}", register.keyword(), axis.keyword());
                self.call_intrinsic(labels, id, &name, &[])
            }
            Op::Intrinsic { intrinsic, args, .. } => {
                let args = function.list(args);
                let name = overloaded_name(function, intrinsic, inst.ty, args);
                self.call_intrinsic(labels, id, &name, args)
            }
            Op::Call { callee, args, .. } => {
                let Callee { target, signature, effects, argmem_only } = &function.callees[callee];
                self.call(labels, id, target, signature, function.list(args))?;
                if (*effects, *argmem_only) != self.implied_effects(function, target) {
                    write!(self.out, "{}", attributes::effects(*effects, *argmem_only))?;
                }
                Ok(())
            }
            _ => instructions::write(&mut self.out, labels, id),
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
