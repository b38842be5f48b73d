//! Calls that stand for PTX: each scalar or vector goes into a register, and the simulator runs.

use warpline_ir::{Callee, Field, InlineAsm, Target, Type};

use super::numbers::{Values, number};
use super::nvvm;
use super::thread::IrThread;
use crate::device::{Context, Pause, Result, Thread, unsupported};
use crate::simulate::{Fragment, PtxThread};

pub(super) struct Assembly {
    fragment: Fragment,
    /// The results come first among the registers.
    results: Vec<Field>,
    /// The register of each argument.
    registers: Vec<usize>,
}

impl<'a> IrThread<'a> {
    pub(super) fn start_assembly(
        &mut self,
        callee: &Callee,
        operands: &[Values],
        context: &mut Context,
    ) -> Result<Option<Pause>> {
        let function = self.function();
        let ty = callee.signature.result.ty;
        let cell = &self.frame.routine.assembly[self.frame.at];
        let assembly = cell.get_or_init(|| self.assemble(callee)).as_ref().map_err(Clone::clone)?;
        let mut registers = vec![0; assembly.results.len() + operands.len()];
        let poison = self.program.numbers(context).evaluate(function, |semantics| {
            for (operand, &register) in operands.iter().zip(&assembly.registers) {
                let width = operand.iter().map(|lane| lane.bits.width()).sum();
                registers[register] = semantics.regroup(operand, width)[0].bits.unsigned();
            }
            let lanes = semantics.lane_types(ty).into_iter();
            Ok(lanes.map(|lane| number(semantics.lane_width(lane), 0, true)).collect())
        })?;
        // Other assembly may well be given poison that it does not look at.
        let only_computes =
            matches!(callee.target, Target::Intrinsic(_)) && callee.effects.is_empty();
        if only_computes && operands.iter().flatten().any(|lane| lane.is_poison()) {
            return self.complete_call(poison, context).map(|()| None);
        }
        let thread = PtxThread::for_fragment(
            &assembly.fragment,
            registers.into_iter(),
            self.carry,
            &mut context.memory,
        )?;
        self.assembly = Some(thread);
        self.continue_assembly(context)
    }

    pub(super) fn continue_assembly(&mut self, context: &mut Context) -> Result<Option<Pause>> {
        let function = self.function();
        let cell = &self.frame.routine.assembly[self.frame.at];
        let (Some(thread), Some(Ok(assembly))) = (&mut self.assembly, cell.get()) else {
            unreachable!("the assembly has been started")
        };
        if thread.results(&mut context.memory).is_none()
            && let Some(pause) = thread.step(context)?
        {
            return Ok(Some(pause));
        }
        let Some(registers) = thread.results(&mut context.memory) else { return Ok(None) };
        let result = self.program.numbers(context).evaluate(function, |semantics| {
            let unpack = |(leaf, &bits): (&Field, &i128)| {
                let whole = number(function.types.bits_of(leaf.ty) as u16, bits as u128, false);
                semantics.regroup(&[whole], semantics.lane_width(leaf.ty))
            };
            Ok(assembly.results.iter().zip(registers).flat_map(unpack).collect())
        })?;
        self.carry = thread.carry;
        self.assembly = None;
        self.complete_call(result, context).map(|()| None)
    }

    fn assemble(&self, callee: &Callee) -> Result<Box<Assembly>> {
        let function = self.function();
        let results = function.types.leaves(callee.signature.result.ty);
        let arguments: Vec<Type> =
            self.arguments().iter().map(|&arg| function.type_of(arg)).collect();
        let types = results.iter().map(|leaf| leaf.ty).chain(arguments.iter().copied());
        let width = |ty| match function.types.bits_of(ty) {
            1 => Ok(1),
            bits @ 2..=128 => Ok(bits.next_power_of_two().max(16) as u16),
            _ => {
                Err(unsupported!("an operand of type `{}` in assembly", function.types.display(ty)))
            }
        };
        let mut widths = types.map(width).collect::<Result<Vec<_>>>()?;
        let mut registers: Vec<_> = (results.len()..widths.len()).collect();
        let template = match &callee.target {
            Target::Asm(asm) => {
                apply_constraints(asm, &mut widths, &mut registers);
                String::from_utf8_lossy(&asm.template).into_owned()
            }
            Target::Intrinsic(name) => {
                let result = callee.signature.result.ty;
                nvvm::template(&name.to_string(), result, &arguments, function)
                    .ok_or_else(|| unsupported!("the intrinsic `@{name}`"))?
            }
            Target::Direct(_) | Target::Indirect => unreachable!("these are real calls"),
        };
        let fragment = Fragment::new(&substitute(&template), &widths, &self.program.symbols)?;
        Ok(Box::new(Assembly { fragment, results, registers }))
    }
}

/// Widens registers to what their constraints say, and has tied inputs share those of outputs.
fn apply_constraints(asm: &InlineAsm, widths: &mut [u16], registers: &mut [usize]) {
    let results = widths.len() - registers.len();
    let constraints = asm.constraints.split(',').filter(|code| !code.starts_with('~'));
    for (index, (code, width)) in constraints.zip(widths).enumerate() {
        match (code.trim_start_matches(['=', '&']), code.parse(), index.checked_sub(results)) {
            (_, Ok(tied), Some(argument)) if tied < results => registers[argument] = tied,
            ("r" | "f", ..) => *width = 32.max(*width),
            // A constant suits an operand of any width.
            ("n" | "i", ..) if *width > 1 => *width = 64,
            ("l" | "d", ..) => *width = 64,
            _ => {}
        }
    }
}

/// Puts registers in place of `$0` and `${0}`, and undoes the other escapes.
fn substitute(template: &str) -> String {
    let mut text = String::new();
    let mut rest = template;
    while let Some((before, escape)) = rest.split_once('$') {
        let (name, after) = match escape.strip_prefix('{').and_then(|braced| braced.split_once('}'))
        {
            Some(braced) => braced,
            None if escape.starts_with(|c: char| c.is_ascii_digit()) => ("0", escape),
            None => escape.split_at(escape.chars().next().map_or(0, char::len_utf8)),
        };
        text += before;
        match name {
            "(" => text += "{",
            ")" => text += "}",
            ":comment" => text += "//",
            ":uid" | ":private" => text += "_0",
            _ if after.len() == escape.len() => text += "%operand",
            _ if name.starts_with(|c: char| c.is_ascii_digit()) => {
                text.extend(["%operand", name.split(':').next().unwrap_or(name)]);
            }
            _ => text += name,
        }
        rest = after;
    }
    text + rest
}
