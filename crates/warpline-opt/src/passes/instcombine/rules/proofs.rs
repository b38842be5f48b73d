//! Proves each rule with warpline's own checker.
//!
//! An instance of a rule is a choice of its operator, its types and its kept flags. It becomes two
//! functions, which return the pattern and the replacement. The constants are parameters too, and
//! the conditions are assumed of them, so one proof covers them all. A value may also be poison;
//! the conditions are then about the bits that it hides, as a range would be.
//!
//! `undef` needs no proof, because no replacement mentions a value twice: whatever that one use
//! sees, all of the pattern's uses could have seen.

use std::fmt::Write;

use warpline_exec::prove::{self, Limits, Verdict, Version};
use warpline_ir::{
    CastOp, Editor, FactsId, Flags, Function, Id, InstId, Intrinsic, Op, Type, Value, text,
};

use super::builder::Builder;
use super::table::RULES;
use super::term::operators::*;
use super::term::{
    Bindings, Guard, Head, Literal, Operator, Rule, Term, TypeName, VARIABLES, choices, head,
    rules, term,
};
use crate::utils::Cursor;

/// The widths of one round of instances: those of `Bool`, `Narrow` and `Wide`.
type Widths = [u16; 3];

const TINY: Widths = [1, 2, 4];
const SMALL: Widths = [1, 4, 8];
const LARGE: Widths = [1, 32, 64];

#[test]
fn no_replacement_mentions_a_value_twice() {
    for rule in RULES {
        let mut counts = [0; VARIABLES];
        for_each_term(&rule.replacement, &mut |term| {
            if let Term::Value(variable) = *term {
                counts[usize::from(variable)] += 1;
            }
        });
        assert!(counts.iter().all(|&count| count <= 1), "{}", rule.text);
    }
}

/// At these widths the trial inputs leave out little.
#[test]
fn no_trial_input_refutes_a_rule() {
    check_all(TINY, 0, |_, verdict| !matches!(verdict, Verdict::Refuted(_)));
}

#[test]
#[ignore = "needs z3"]
fn z3_proves_each_rule_for_small_types() {
    check_all(SMALL, 20_000_000, |_, verdict| *verdict == Verdict::Proved { bound: None });
}

/// Products, quotients and shifts by an unknown amount are beyond z3 at this size. Rules with those
/// get only algebra and trial inputs here.
#[test]
#[ignore = "needs z3"]
fn z3_proves_each_rule_for_large_types() {
    check_all(LARGE, 20_000_000, |is_hard, verdict| match verdict {
        Verdict::Undecided(_) => is_hard,
        _ => *verdict == Verdict::Proved { bound: None },
    });
}

#[test]
fn unsound_rules_are_refuted() {
    const UNSOUND: &[Rule] = rules! {
        // The sum of the constants may wrap.
        (Add (Add x C) D) => (Add x (Add C D)) keep [NSW];
        // `x` may be poison where it is not selected.
        (Select c x false) => (And c x);
        // One too many.
        (URem x y) => x if (Ule x y);
        // `x` may be negative.
        (Op (Once (ZExt (T x))) (ZExt (T y))) => (Op x y) for [Slt];
    };
    for rule in UNSOUND {
        let is_refuted = |it: &Instance| matches!(it.verdict(rule, 0), Verdict::Refuted(_));
        assert!(instances(rule, TINY).iter().any(is_refuted), "{}", rule.text);
    }
}

fn check_all(widths: Widths, effort: u64, accepts: fn(bool, &Verdict) -> bool) {
    let mut failures = String::new();
    for rule in RULES {
        let instances = instances(rule, widths);
        assert!(!instances.is_empty(), "{} has no types", rule.text);
        for instance in instances {
            let is_hard = widths == LARGE && instance.is_nonlinear(rule);
            let verdict = instance.verdict(rule, if is_hard { 0 } else { effort });
            if !accepts(is_hard, &verdict) {
                writeln!(failures, "{}\n{}{verdict:?}\n", rule.text, instance.body).unwrap();
                break;
            }
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

fn for_each_term(term: &Term, visit: &mut dyn FnMut(&Term)) {
    visit(term);
    match *term {
        Term::Apply(_, _, operands) => operands.iter().for_each(|it| for_each_term(it, visit)),
        Term::Typed(_, inner) | Term::Guarded(_, inner) | Term::Defined(inner) => {
            for_each_term(inner, visit);
        }
        _ => {}
    }
}

fn instances(rule: &Rule, widths: Widths) -> Vec<Instance> {
    let operators = rule.choices.iter().copied().map(Some);
    let operators = operators.chain(rule.choices.is_empty().then_some(None));
    let subsets = (0..=rule.kept.bits()).map(Flags::from_bits_retain);
    let subsets = subsets.filter(|&flags| rule.kept.contains(flags));
    let mut all = Vec::new();
    for (chosen, kept) in operators.flat_map(|op| subsets.clone().map(move |kept| (op, kept))) {
        let bindings = Bindings { chosen, narrow_bits: widths[1], ..Bindings::EMPTY };
        let blank = Instance {
            bindings,
            kept,
            widths,
            variables: [None; VARIABLES],
            body: String::new(),
            result_width: 0,
        };
        for result_width in blank.widths_for(&rule.pattern) {
            let typed =
                Instance { result_width, ..blank.clone() }.with(&rule.pattern, result_width);
            all.extend(typed.into_iter().map(|(instance, _)| instance));
        }
    }
    all
}

/// A rule's pattern with types, or so much of it as has been written.
#[derive(Clone)]
struct Instance {
    bindings: Bindings,
    kept: Flags,
    widths: Widths,
    /// The width of each variable, and whether it may be poison.
    variables: [Option<(u16, bool)>; VARIABLES],
    /// The pattern's instructions as text, each named by its line.
    body: String,
    result_width: u16,
}

impl Instance {
    fn widths_for(&self, term: &Term) -> Vec<u16> {
        let is_bool = match *term {
            Term::Guarded(_, inner) => return self.widths_for(inner),
            Term::Typed(name, _) => name == TypeName::Bool,
            Term::Apply(head, _, operands) => match self.bindings.operator(head) {
                Operator::ICmp(_) => true,
                Operator::Cast(_) => false,
                Operator::Select => operands[1..].iter().any(|it| self.widths_for(it) == [1]),
                _ => operands.iter().take(1).any(|it| self.widths_for(it) == [1]),
            },
            _ => false,
        };
        if is_bool { vec![1] } else { self.widths.into() }
    }

    /// Each way to go on with `term` at this width, and its name.
    fn with(mut self, term: &Term, width: u16) -> Vec<(Instance, String)> {
        match *term {
            Term::Value(variable) | Term::Constant(variable) => {
                let declared = (width, matches!(term, Term::Value(_)));
                let fits =
                    *self.variables[usize::from(variable)].get_or_insert(declared) == declared;
                Vec::from_iter(fits.then(|| (self, format!("%v{variable}"))))
            }
            Term::Literal(literal) => vec![(self, literal.of_width(width).signed().to_string())],
            Term::Typed(name, inner) => {
                if name == TypeName::T {
                    self.bindings.named_type.get_or_insert(Type::Int(width));
                }
                let fits = self.bindings.named(name) == Some(Type::Int(width));
                if fits { self.with(inner, width) } else { Vec::new() }
            }
            Term::Guarded(_, inner) => self.with(inner, width),
            Term::Defined(_) => unreachable!("it is a condition"),
            Term::Apply(head, flags, terms) => {
                let operator = self.bindings.operator(head);
                let mut widths = self.widths_for(&terms[0]);
                match operator {
                    Operator::ICmp(_) => widths.retain(|_| width == 1),
                    Operator::Cast(CastOp::Trunc) => widths.retain(|&from| from > width),
                    Operator::Cast(_) => widths.retain(|&from| from < width),
                    _ => widths = vec![width],
                }
                let typed = |from| self.clone().with_inst(operator, flags, terms, from, width);
                widths.into_iter().flat_map(typed).collect()
            }
        }
    }

    fn with_inst(
        self,
        operator: Operator,
        flags: Flags,
        terms: &[Term],
        from: u16,
        width: u16,
    ) -> Vec<(Instance, String)> {
        let mut partial = vec![(self, Vec::new())];
        for (position, term) in terms.iter().enumerate() {
            let is_bool = [(Select, 0), (Abs, 1)].contains(&(operator, position));
            let bits = if is_bool { 1 } else { from };
            let extend = |(instance, operands): (Instance, Vec<(u16, String)>)| {
                let ways = instance.with(term, bits).into_iter();
                ways.map(move |(it, name)| (it, [&operands[..], &[(bits, name)]].concat()))
            };
            partial = partial.into_iter().flat_map(extend).collect();
        }
        let finish = |(mut instance, operands): (Instance, Vec<_>)| {
            let flags = flags | instance.kept & operator.flags();
            let name = format!("%t{}", instance.body.lines().count());
            let text = spell(operator, flags, &operands, width);
            writeln!(instance.body, "{name} = {text}").unwrap();
            (instance, name)
        };
        partial.into_iter().map(finish).collect()
    }

    fn is_nonlinear(&self, rule: &Rule) -> bool {
        let mut is_found = false;
        for_each_term(&rule.pattern, &mut |term| {
            is_found |= matches!(*term, Term::Apply(head, ..)
                if [Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr].contains(&self.bindings.operator(head)));
        });
        is_found
    }

    fn verdict(&self, rule: &Rule, effort: u64) -> Verdict {
        let (pattern, bits, values) = self.pattern_function();
        let end = |function: &Function| InstId::new(function.inst_count() - 1);

        let mut editor = Editor::new(&pattern);
        for condition in rule.conditions {
            let mut builder = Builder::new(&mut editor, end(&pattern), &bits);
            let holds = builder.value(condition, Type::I1, Flags::empty());
            let args = editor.add_list(&[holds]);
            let assume = Op::Intrinsic { intrinsic: Intrinsic::Assume, facts: FactsId::NONE, args };
            Cursor::before(&mut editor, end(&pattern)).add(assume, Type::Void);
        }
        let before = editor.finish().unwrap_or_else(|| pattern.clone());

        let mut editor = Editor::new(&pattern);
        let mut builder = Builder::new(&mut editor, end(&pattern), &values);
        let result = builder.value(&rule.replacement, Type::Int(self.result_width), self.kept);
        editor.set_operand(end(&pattern), 0, result);
        let after = editor.finish_clean().expect("a rule changes something");
        warpline_ir::verify(&after, &warpline_ir::DomTree::new(after.cfg())).expect(rule.text);

        let [before, after] = [&before, &after].map(|function| Version { function, unread: &[] });
        let limits = Limits { z3: "z3".into(), bound: 1, effort };
        prove::refines(before, after, &prove::Context::default(), &limits)
    }

    /// A function that returns the pattern, with the variables as bits and as they may be poison.
    fn pattern_function(&self) -> (Function, Bindings, Bindings) {
        let [mut bits, mut values] = [self.bindings; 2];
        let mut params = Vec::new();
        let mut selects = String::new();
        let count = self.variables.iter().flatten().count();
        let variables = self.variables.iter().enumerate();
        let variables = variables.filter_map(|(variable, it)| Some((variable, (*it)?)));
        for (index, (variable, (width, may_be_poison))) in variables.enumerate() {
            params.push(format!("i{width} noundef %bits{variable}, i1 noundef %poison{variable}"));
            let test = if may_be_poison { format!("%poison{variable}") } else { "false".into() };
            let select = format!("select i1 {test}, i{width} poison, i{width} %bits{variable}");
            writeln!(selects, "%v{variable} = {select}").unwrap();
            bits.values[variable] = Some(Value::from(InstId::new(2 * index)));
            values.values[variable] = Some(Value::from(InstId::new(2 * count + index)));
        }
        let Instance { body, result_width: width, .. } = self;
        let result = body.lines().count() - 1;
        let params = params.join(", ");
        let source =
            format!("define i{width} @f({params}) {{\n{selects}{body}ret i{width} %t{result}\n}}");
        let mut module = text::read_module(source.as_bytes()).expect(&source);
        (module.functions.remove(0).0, bits, values)
    }
}

/// One instruction in LLVM's text, from its operands' widths and names.
fn spell(operator: Operator, flags: Flags, operands: &[(u16, String)], width: u16) -> String {
    let flags: String = flags.iter_names().map(|(name, _)| name.to_lowercase() + " ").collect();
    let typed: Vec<_> = operands.iter().map(|(bits, name)| format!("i{bits} {name}")).collect();
    let call = |name| format!("call i{width} @llvm.{name}.i{width}({})", typed.join(", "));
    match operator {
        Operator::Binary(op) if op.is_min_max() => call(op.keyword()),
        Operator::Binary(op) => format!("{} {flags}{}, {}", op.keyword(), typed[0], operands[1].1),
        Operator::ICmp(it) => format!("icmp {} {}, {}", it.keyword(), typed[0], operands[1].1),
        Operator::Cast(op) => format!("{} {flags}{} to i{width}", op.keyword(), typed[0]),
        Operator::Select => format!("select {}", typed.join(", ")),
        Operator::Intrinsic(intrinsic) => call(intrinsic.keyword()),
    }
}
