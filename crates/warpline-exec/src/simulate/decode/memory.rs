//! Loads, stores, atomic operations, and conversions between spaces.

use warpline_ir::Float;

use super::{Action, Decoder, Ty, effect};
use crate::device::{Result, Space, fault};
use crate::float::{Arithmetic, Operation};

/// Threads run one at a time and there are no caches, so these make no difference.
const HINTS: &[&str] = &[
    "weak",
    "volatile",
    "relaxed",
    "acquire",
    "release",
    "acq_rel",
    "mmio",
    "cta",
    "cluster",
    "gpu",
    "sys",
    "ca",
    "cg",
    "cs",
    "lu",
    "cv",
    "wb",
    "wt",
    "L1::evict_normal",
    "L1::evict_unchanged",
    "L1::evict_first",
    "L1::evict_last",
    "L1::no_allocate",
    "L2::evict_normal",
    "L2::evict_first",
    "L2::evict_last",
    "L2::64B",
    "L2::128B",
    "L2::256B",
];

/// The space in which an instruction's address is meant; `None` is the generic one.
#[derive(Clone, Copy)]
pub(super) struct Addressing(Option<Space>);

impl Addressing {
    /// The generic address of an access, which must be aligned to its size.
    pub(super) fn resolve(self, address: i128, size: u64) -> Result<u64> {
        let address = address as u64;
        let generic = self.0.map_or(Ok(address), |space| space.generic(address))?;
        match generic % size {
            0 => Ok(generic),
            excess => Err(fault!("misaligned: {size} bytes at {excess} past a multiple of {size}")),
        }
    }
}

impl Decoder<'_> {
    pub(super) fn space(&mut self) -> Option<Space> {
        let names = [
            "global",
            "shared",
            "shared::cta",
            "const",
            "local",
            "param",
            "param::entry",
            "param::func",
        ];
        Some(match self.take_any(&names)? {
            "global" => Space::Global,
            "shared" | "shared::cta" => Space::Shared,
            "const" => Space::Constant,
            "local" => Space::Local,
            _ if self.function.is_kernel => Space::Param,
            _ => Space::Local,
        })
    }

    /// Takes an address in the `stated` space as an input.
    pub(super) fn address(&mut self, stated: Option<Space>) -> Result<Addressing> {
        while self.take_any(HINTS).is_some() {}
        match (stated, self.read_address()?) {
            (None, actual) | (Some(Space::Param), actual @ Some(Space::Local)) => {
                Ok(Addressing(actual))
            }
            (Some(stated), Some(actual)) if stated != actual => {
                Err(fault!("wrong space: a {actual} variable is used as a {stated} one"))
            }
            _ => Ok(Addressing(stated)),
        }
    }

    fn lanes(&mut self) -> usize {
        self.take_any(&["v2", "v4", "v8"]).map_or(1, |name| usize::from(name.as_bytes()[1] - b'0'))
    }

    pub(super) fn transfer(&mut self, name: &str) -> Result<Action> {
        let space = self.space();
        let lanes = self.lanes();
        let ty = self.ty()?;
        let size = ty.size();
        let total = ty.size() * lanes as u64;
        if name == "st" {
            let addressing = self.address(space)?;
            self.read_each(ty, lanes)?;
            return Ok(effect(move |context, inputs, _| {
                let addresses = (addressing.resolve(inputs[0], total)?..).step_by(size as usize);
                let mut values = addresses.zip(&inputs[1..]);
                values.try_for_each(|(at, &x)| context.memory.write(at, size, x as u128, false))
            }));
        }
        let is_constant = self.take("nc") || name == "ldu";
        self.write_each(ty, lanes)?;
        let addressing = self.address(space)?;
        Ok(effect(move |context, inputs, outputs| {
            let start = addressing.resolve(inputs[0], total)?;
            if is_constant {
                context.memory.check_unwritten(start, total)?;
            }
            for (output, at) in outputs.iter_mut().zip((start..).step_by(size as usize)) {
                *output = context.memory.read(at, size)?.0 as i128;
            }
            Ok(())
        }))
    }

    pub(super) fn atomic(&mut self, name: &str) -> Result<Action> {
        let space = self.space();
        let lanes = self.lanes();
        let ty = self.ty()?;
        let operations = ["add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"];
        let operation = self.require(&operations)?;
        let keeps_subnormals = self.take("noftz");
        let on_integers = integer_update(operation);
        let on_floats = match (ty.format(), operation) {
            (Some(format), "add") => Some((format, Operation::Add)),
            (Some(format), "min") => Some((format, Operation::Min)),
            (Some(format), "max") => Some((format, Operation::Max)),
            _ => None,
        };
        if name == "atom" {
            self.write_each(ty, lanes)?;
        }
        let addressing = self.address(space)?;
        self.read_each(ty, lanes)?;
        if operation == "cas" {
            self.read_each(ty, lanes)?;
        }
        Ok(effect(move |context, inputs, outputs| {
            let size = ty.size();
            let lane = ty.lane();
            let start = addressing.resolve(inputs[0], size * lanes as u64)?;
            let space = Space::containing(start);
            if !matches!(space, Space::Global | Space::Shared) {
                return Err(fault!("wrong space: an atomic operation on {space} memory"));
            }
            for (index, at) in (start..).step_by(size as usize).take(lanes).enumerate() {
                let old = ty.wrap(context.memory.read(at, size)?.0 as i128);
                let x = inputs[1 + index];
                let new = match on_floats {
                    None => on_integers(old, x, inputs[inputs.len() - 1]),
                    Some((format, operation)) => {
                        let flushes =
                            format == Float::Single && space == Space::Global && !keeps_subnormals;
                        let how = Arithmetic { flushes, ..Arithmetic::new(format) };
                        lane.pack((0..usize::from(ty.bits / lane.bits)).map(|at| {
                            how.apply(operation, &[old, x].map(|x| lane.field(x, at) as u128))
                                as i128
                        }))
                    }
                };
                context.memory.write(at, size, new as u128, false)?;
                if let Some(output) = outputs.get_mut(index) {
                    *output = old;
                }
            }
            Ok(())
        }))
    }

    pub(super) fn addressing(&mut self, name: &str) -> Result<Action> {
        let local = Space::Local.window();
        if name == "isspacep" {
            let space = self.space().ok_or_else(|| self.unknown())?;
            return self.compute(Ty::PRED, &[Ty::U64], move |x| {
                (Space::containing(x[0] as u64) == space).into()
            });
        }
        let ty = self.ty()?;
        match name {
            "cvta" => {
                let window = i128::from(self.space().ok_or_else(|| self.unknown())?.window());
                let shift = if self.take("to") { -window } else { window };
                self.compute(ty, &[ty], move |x| x[0] + shift)
            }
            "alloca" => {
                self.write(ty)?;
                while self.inputs.is_empty() || !self.operands.is_empty() {
                    self.read(ty)?;
                }
                Ok(effect(move |context, x, outputs| {
                    let align = x.get(1).map_or(8, |&align| (align as u64).clamp(8, 1 << 23));
                    let name = "memory from `alloca`".into();
                    let start = context.memory.allocate(Space::Local, name, x[0] as u64, align)?;
                    outputs[0] = (start - local).into();
                    Ok(())
                }))
            }
            "stacksave" => {
                self.write(ty)?;
                Ok(effect(move |context, _, outputs| {
                    outputs[0] = (context.memory.stack_top() - local).into();
                    Ok(())
                }))
            }
            _ => {
                self.read(ty)?;
                Ok(effect(|context, x, _| {
                    context.memory.pop_stack(Space::Local.generic(x[0] as u64)?);
                    Ok(())
                }))
            }
        }
    }

    /// The copy is made at once, so there is never one to wait for.
    pub(super) fn copy_asynchronously(&mut self) -> Result<Action> {
        self.require(&["async"])?;
        if let ["commit_group" | "wait_group" | "wait_all"] = self.modifiers[..] {
            return Ok(self.nothing());
        }
        self.require(&["shared", "shared::cta"])?;
        self.require(&["global"])?;
        let to = self.address(Some(Space::Shared))?;
        let from = self.address(Some(Space::Global))?;
        self.read(Ty::U32)?;
        if !self.operands.is_empty() {
            self.read(Ty::U32).map_err(|_| self.unknown())?;
        }
        Ok(effect(move |context, x, _| {
            let size = x[2] as u64;
            let present = x[x.len() - 1] as u64;
            if !matches!(size, 4 | 8 | 16) || present > size {
                return Err(fault!("`cp.async` cannot copy {present} bytes of {size}"));
            }
            let bits = match present {
                0 => 0,
                _ => context.memory.read(from.resolve(x[1], size)?, present)?.0,
            };
            context.memory.write(to.resolve(x[0], size)?, size, bits, false)
        }))
    }
}

/// What an `atom` on integers stores, from the old value, its operand, and the new one of a `cas`.
fn integer_update(operation: &str) -> fn(i128, i128, i128) -> i128 {
    match operation {
        "add" => |old, x, _| old.wrapping_add(x),
        "min" => |old, x, _| old.min(x),
        "max" => |old, x, _| old.max(x),
        "and" => |old, x, _| old & x,
        "or" => |old, x, _| old | x,
        "xor" => |old, x, _| old ^ x,
        "inc" => |old, x, _| if old >= x { 0 } else { old + 1 },
        "dec" => |old, x, _| if old == 0 || old > x { x } else { old - 1 },
        "exch" => |_, x, _| x,
        _ => |old, x, new| if old == x { new } else { old },
    }
}
