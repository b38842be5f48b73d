//! Operations on scalars of any width, in terms of the instructions that the target has.
//!
//! Nothing here sees an IR function. Selection decides what to compute; this knows how.

mod atomic;
mod bits;
mod convert;
mod float;
mod integer;
mod memory;
mod wide;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

pub(crate) use self::atomic::{Atomic, Update};
pub(crate) use self::float::FloatOp;
pub(crate) use self::memory::{Cell, Place, space_suffix};
use crate::machine::{Edge, Label, Machine, Reg, Scalar};
use crate::{PtxVersion, Requirement, Target};

pub(crate) type Scalars = SmallVec<[Scalar; 4]>;
/// Registers, each with the value that it is to take.
pub(crate) type Copies = SmallVec<[(Scalar, Scalar); 8]>;

/// `op!(builder, bits, opcode, operands..)` computes a new scalar.
macro_rules! op {
    ($builder:expr, $bits:expr, $opcode:tt $(, $arg:expr)* $(,)?) => {{
        let result = $builder.machine.register($bits);
        $crate::expand::put!($builder, Pure, $opcode, $crate::machine::Def(result) $(, $arg)*);
        result
    }};
}

/// `put!(builder, Kind, opcode, operands..)` adds any instruction. The opcode is a format string,
/// or, for the frequent instructions, a list of pieces, which spares the formatter.
macro_rules! put {
    (@list) => { () };
    (@list $first:expr $(, $rest:expr)*) => { (&$first, $crate::expand::put!(@list $($rest),*)) };
    ($builder:expr, $kind:ident, $opcode:tt $(, $arg:expr)* $(,)?) => {{
        let operands = $crate::expand::put!(@list $($arg),*);
        $builder.machine.line($crate::machine::Kind::$kind, |line| {
            $crate::expand::put!(@opcode line, $opcode);
            $crate::machine::Operands::write(&operands, line, " ");
        })
    }};
    (@opcode $line:ident, [$($piece:expr),*]) => { $crate::expand::spell!($line $(, $piece)*) };
    (@opcode $line:ident, $format:literal) => { $line.write_fmt(format_args!($format)) };
}

/// `spell!(line, pieces..)` writes one after another.
macro_rules! spell {
    ($line:ident $(, $piece:expr)*) => {{ $($crate::machine::Arg::write(&$piece, $line);)* }};
}

pub(crate) use {op, put, spell};

pub(crate) struct Builder {
    pub(crate) machine: Machine,
    pub(crate) target: Target,
    /// The oldest version that has everything used so far.
    pub(crate) version: PtxVersion,
    /// The first thing that could not be done. Building goes on, and its result is thrown away.
    pub(crate) refusal: Option<String>,
    /// A texture is read with a sampler of its own, which the module must announce.
    pub(crate) has_samplers: bool,
    flushes_f32: bool,
    limbs: Vec<Scalar>,
    /// Bytes whose registers are known to have no other bits set.
    clean_bytes: FxHashSet<Reg>,
}

impl Builder {
    pub(crate) fn new(machine: Machine, target: Target, flushes_f32: bool) -> Builder {
        Builder {
            machine,
            target,
            version: PtxVersion::OLDEST,
            refusal: None,
            has_samplers: false,
            flushes_f32,
            limbs: Vec::new(),
            clean_bytes: FxHashSet::default(),
        }
    }

    /// Whether the target has a feature, which then counts as used.
    pub(crate) fn has(&mut self, requirement: Requirement) -> bool {
        self.target.check(requirement).map(|needed| self.version = self.version.max(needed)).is_ok()
    }

    pub(crate) fn require(&mut self, requirement: Requirement, feature: impl std::fmt::Display) {
        match self.target.check(requirement) {
            Ok(needed) => self.version = self.version.max(needed),
            Err(unmet) => self.refuse(format!("{feature} {unmet}")),
        }
    }

    pub(crate) fn refuse(&mut self, reason: impl Into<String>) {
        self.refusal.get_or_insert(reason.into());
    }

    /// A scalar for someone else to write.
    #[inline]
    pub(crate) fn fresh(&mut self, bits: u16) -> Scalar {
        if bits <= 64 { self.machine.register(bits) } else { self.fresh_limbs(bits) }
    }

    fn fresh_limbs(&mut self, bits: u16) -> Scalar {
        let limbs: Scalars = (0..bits.div_ceil(64)).map(|_| self.machine.register(64)).collect();
        self.join(bits, &limbs)
    }

    pub(crate) fn in_register(&mut self, x: Scalar) -> Scalar {
        match (x.constant(), x.width()) {
            (None, _) => x,
            (_, 1) => op!(self, 1, "mov.pred", x),
            (_, width) => op!(self, x.bits, "mov.b{width}", x),
        }
    }

    /// Adds the register copies that make `to` equal `from`.
    pub(crate) fn pair_up(&self, to: Scalar, from: Scalar, copies: &mut Copies) {
        match to.is_wide() {
            true => copies.extend(self.limbs(to).into_iter().zip(self.limbs(from))),
            false => copies.push((to, from)),
        }
    }

    fn edge(&mut self, to: Label, phis: &[Scalar], values: &[Scalar]) -> Edge {
        let mut copies = Copies::new();
        for (&phi, &value) in phis.iter().zip(values) {
            self.pair_up(phi, value, &mut copies);
        }
        self.machine.edge(to, &copies)
    }

    /// Runs `body` at least once. It gives the next state and whether to go round again; the last
    /// state is the result.
    pub(crate) fn repeat<const N: usize>(
        &mut self,
        first: [Scalar; N],
        body: impl FnOnce(&mut Builder, [Scalar; N]) -> ([Scalar; N], Scalar),
    ) -> [Scalar; N] {
        let (top, done) = (self.machine.label(), self.machine.label());
        let state = first.map(|x| self.fresh(x.bits));
        let enter = self.edge(top, &state, &first);
        self.machine.jump(enter);
        self.machine.start(top);
        let (next, again) = body(self, state);
        let again = self.in_register(again);
        let (back, leave) = (self.edge(top, &state, &next), self.edge(done, &[], &[]));
        self.machine.branch(again.reg(), back, leave);
        self.machine.start(done);
        next
    }

    /// The results of `if_true` or of `if_false`, of which only one runs.
    pub(crate) fn if_else<const N: usize>(
        &mut self,
        test: Scalar,
        if_true: impl FnOnce(&mut Builder) -> [Scalar; N],
        if_false: impl FnOnce(&mut Builder) -> [Scalar; N],
    ) -> [Scalar; N] {
        if let Some(holds) = test.constant() {
            return if holds != 0 { if_true(self) } else { if_false(self) };
        }
        let [first, second, done] = [(); 3].map(|()| self.machine.label());
        let [to_first, to_second] = [first, second].map(|label| self.edge(label, &[], &[]));
        self.machine.branch(test.reg(), to_first, to_second);

        self.machine.start(first);
        let values = if_true(self);
        let results = values.map(|x| self.fresh(x.bits));
        let leave = self.edge(done, &results, &values);
        self.machine.jump(leave);

        self.machine.start(second);
        let values = if_false(self);
        let leave = self.edge(done, &results, &values);
        self.machine.jump(leave);

        self.machine.start(done);
        results
    }

    /// The results of `body`, which runs only if `test` holds, or else `otherwise`.
    pub(crate) fn when<const N: usize>(
        &mut self,
        test: Scalar,
        otherwise: [Scalar; N],
        body: impl FnOnce(&mut Builder) -> [Scalar; N],
    ) -> [Scalar; N] {
        if let Some(holds) = test.constant() {
            return if holds != 0 { body(self) } else { otherwise };
        }
        let (inside, done) = (self.machine.label(), self.machine.label());
        let results = otherwise.map(|x| self.fresh(x.bits));
        let (enter, skip) = (self.edge(inside, &[], &[]), self.edge(done, &results, &otherwise));
        self.machine.branch(test.reg(), enter, skip);
        self.machine.start(inside);
        let values = body(self);
        let leave = self.edge(done, &results, &values);
        self.machine.jump(leave);
        self.machine.start(done);
        results
    }
}
