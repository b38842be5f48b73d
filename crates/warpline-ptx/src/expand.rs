//! Operations on scalars of any width, in terms of the instructions that the target has.
//!
//! Nothing here sees an IR function. Selection decides what to compute; this knows how.

mod atomic;
mod bits;
mod bytes;
mod convert;
mod division;
mod float;
mod integer;
mod memory;
mod wide;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpline_ir::Extension;

pub(crate) use self::atomic::{Atomic, Update};
pub(crate) use self::float::FloatOp;
pub(crate) use self::memory::{Chunk, Place, space_suffix};
use crate::machine::{Edge, Label, MachineFunction, Reg, Scalar};
use crate::{PtxVersion, Requirement, Target};

pub(crate) type Scalars = SmallVec<[Scalar; 4]>;
/// Registers, each with the value that it is to take.
pub(crate) type Copies = SmallVec<[(Scalar, Scalar); 8]>;

/// `inst!(builder, Kind, "opcode", operands..)` adds an instruction. The opcode is a format string.
///
/// It is a macro so that an operand may itself be computed with the builder.
macro_rules! inst {
    ($builder:expr, $kind:ident, $opcode:literal $(, $arg:expr)* $(,)?) => {{
        let operands: &[&dyn $crate::machine::Arg] = &[$(&$arg),*];
        $builder.machine.add($crate::machine::InstKind::$kind, format_args!($opcode), operands)
    }};
}

/// `op!(builder, bits, "opcode", operands..)` adds a pure instruction, and gives its result.
macro_rules! op {
    ($builder:expr, $bits:expr, $opcode:literal $(, $arg:expr)* $(,)?) => {{
        let result = $builder.machine.register($bits);
        $crate::expand::inst!($builder, Pure, $opcode, $crate::machine::Def(result) $(, $arg)*);
        result
    }};
}

pub(crate) use {inst, op};

pub(crate) struct Builder {
    pub(crate) machine: MachineFunction,
    pub(crate) target: Target,
    /// The oldest version that has everything used so far.
    pub(crate) version: PtxVersion,
    /// The first error. Building goes on after one, and its result is discarded.
    pub(crate) error: Option<String>,
    /// A texture is read with a sampler of its own, which the module must announce.
    pub(crate) has_samplers: bool,
    flushes_f32: bool,
    limbs: Vec<Scalar>,
    /// The bytes that are known to fill their registers.
    extended_bytes: FxHashMap<Reg, Extension>,
    /// For a byte that was cut out of a word, that and its place there.
    byte_sources: FxHashMap<Reg, (Scalar, usize)>,
}

impl Builder {
    pub(crate) fn new(machine: MachineFunction, target: Target, flushes_f32: bool) -> Builder {
        Builder {
            machine,
            target,
            version: PtxVersion::OLDEST,
            error: None,
            has_samplers: false,
            flushes_f32,
            limbs: Vec::new(),
            extended_bytes: FxHashMap::default(),
            byte_sources: FxHashMap::default(),
        }
    }

    /// Whether the target has a feature, which then counts as used.
    pub(crate) fn try_use(&mut self, requirement: Requirement) -> bool {
        let Ok(needed) = self.target.check(requirement) else { return false };
        self.version = self.version.max(needed);
        true
    }

    pub(crate) fn require(&mut self, requirement: Requirement, feature: impl std::fmt::Display) {
        match self.target.check(requirement) {
            Ok(needed) => self.version = self.version.max(needed),
            Err(unmet) => self.refuse(format!("{feature} {unmet}")),
        }
    }

    pub(crate) fn refuse(&mut self, reason: impl Into<String>) {
        self.error.get_or_insert(reason.into());
    }

    /// New registers, which the caller must define.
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
    pub(crate) fn add_copies(&self, to: Scalar, from: Scalar, copies: &mut Copies) {
        if to.is_wide() {
            copies.extend(self.limbs(to).into_iter().zip(self.limbs(from)))
        } else {
            copies.push((to, from))
        }
    }

    fn edge(&mut self, to: Label, phis: &[Scalar], values: &[Scalar]) -> Edge {
        let mut copies = Copies::new();
        for (&phi, &value) in phis.iter().zip(values) {
            self.add_copies(phi, value, &mut copies);
        }
        self.machine.edge(to, &copies)
    }

    /// Runs `body` at least once. It gives the next state and whether to go round again; the last
    /// state is the result.
    pub(crate) fn do_while<const N: usize>(
        &mut self,
        first: [Scalar; N],
        body: impl FnOnce(&mut Builder, [Scalar; N]) -> ([Scalar; N], Scalar),
    ) -> [Scalar; N] {
        let top = self.machine.label();
        let done = self.machine.label();
        let state = first.map(|x| self.fresh(x.bits));
        let enter = self.edge(top, &state, &first);
        self.machine.jump(enter);
        self.machine.start(top);
        let (next, again) = body(self, state);
        let again = self.in_register(again);
        let back = self.edge(top, &state, &next);
        let leave = self.edge(done, &[], &[]);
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
    pub(crate) fn if_then<const N: usize>(
        &mut self,
        test: Scalar,
        otherwise: [Scalar; N],
        body: impl FnOnce(&mut Builder) -> [Scalar; N],
    ) -> [Scalar; N] {
        if let Some(holds) = test.constant() {
            return if holds != 0 { body(self) } else { otherwise };
        }
        let inside = self.machine.label();
        let done = self.machine.label();
        let results = otherwise.map(|x| self.fresh(x.bits));
        let enter = self.edge(inside, &[], &[]);
        let skip = self.edge(done, &results, &otherwise);
        self.machine.branch(test.reg(), enter, skip);
        self.machine.start(inside);
        let values = body(self);
        let leave = self.edge(done, &results, &values);
        self.machine.jump(leave);
        self.machine.start(done);
        results
    }
}
