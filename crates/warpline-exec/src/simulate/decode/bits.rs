//! Logic, shifts, bit fields, moves and selection.

use super::{Action, Decoder, Ty, pure};
use crate::device::Result;

const U32: Ty = Ty::U32;
const BYTE: Ty = Ty::unsigned(8);

impl Decoder<'_> {
    pub(super) fn bits(&mut self, name: &str) -> Result<Action> {
        let ty = self.ty()?;
        let width = i128::from(ty.bits);
        if width > 64 {
            return Err(self.unknown());
        }
        match name {
            "and" => self.compute(ty, &[ty; 2], |x| x[0] & x[1]),
            "or" => self.compute(ty, &[ty; 2], |x| x[0] | x[1]),
            "xor" => self.compute(ty, &[ty; 2], |x| x[0] ^ x[1]),
            "not" => self.compute(ty, &[ty], |x| !x[0]),
            "cnot" => self.compute(ty, &[ty], |x| (x[0] == 0).into()),
            "lop3" => self.compute(ty, &[ty; 4], |x| {
                let holds = |row: i128, operand: usize| {
                    if row & 4 >> operand == 0 { !x[operand] } else { x[operand] }
                };
                let rows = (0..8).filter(|row| x[3] >> row & 1 == 1);
                rows.fold(0, |all, row| all | holds(row, 0) & holds(row, 1) & holds(row, 2))
            }),
            "shl" => self.compute(ty, &[ty, U32], move |x| x[0] << x[1].min(width)),
            "shr" => self.compute(ty, &[ty, U32], move |x| x[0] >> x[1].min(width)),
            "shf" => {
                let is_left = self.require(&["l", "r"])? == "l";
                let limit = self.shift_clamp()?;
                self.compute(U32, &[U32; 3], move |x| {
                    (x[1] << 32 | x[0]) >> if is_left { 32 - limit(x[2]) } else { limit(x[2]) }
                })
            }
            "popc" => self.compute(U32, &[ty], |x| x[0].count_ones().into()),
            "clz" => self.compute(U32, &[ty], move |x| width - length(x[0])),
            "brev" => self.compute(ty, &[ty], move |x| x[0].reverse_bits() >> (128 - width)),
            "bfind" => {
                let gives_shift = self.take("shiftamt");
                self.compute(U32, &[ty], move |x| match length(x[0].max(!x[0])) {
                    0 => -1,
                    length if gives_shift => width - length,
                    length => length - 1,
                })
            }
            // Past the top of a signed operand come copies of its sign, which is what is wanted.
            "bfe" => self.compute(ty, &[ty, BYTE, BYTE], move |x| match x[2].min(width) {
                0 => 0,
                len => ty.with_bits(len as u16).wrap(x[0] >> x[1].min(width)),
            }),
            "bfi" => self.compute(ty, &[ty, ty, BYTE, BYTE], move |x| {
                let field = ones(x[3].min(width)) << x[2].min(width);
                x[1] & !field | x[0] << x[2].min(width) & field
            }),
            "bmsk" => {
                let limit = self.shift_clamp()?;
                self.compute(U32, &[U32; 2], move |x| ones(limit(x[1])) << limit(x[0]))
            }
            "szext" => {
                let limit = self.shift_clamp()?;
                self.compute(ty, &[ty, U32], move |x| match limit(x[1]) {
                    0 => 0,
                    len => ty.with_bits(len as u16).wrap(x[0]),
                })
            }
            _ => self.permute(),
        }
    }

    /// What becomes of an amount above 31.
    fn shift_clamp(&mut self) -> Result<fn(i128) -> i128> {
        Ok(if self.require(&["clamp", "wrap"])? == "clamp" { |n| n.min(32) } else { |n| n % 32 })
    }

    fn permute(&mut self) -> Result<Action> {
        // From the selector and a byte of the result, to a byte of the source and its sign flag.
        let select: fn(i128, i128) -> i128 =
            match self.take_any(&["f4e", "b4e", "rc8", "ecl", "ecr", "rc16"]) {
                None => |selector, at| selector >> (4 * at) & 15,
                Some("f4e") => |selector, at| (selector & 3) + at,
                Some("b4e") => |selector, at| ((selector & 3) - at) & 7,
                Some("rc8") => |selector, _| selector & 3,
                Some("ecl") => |selector, at| at.max(selector & 3),
                Some("ecr") => |selector, at| at.min(selector & 3),
                Some(_) => |selector, at| 2 * (selector & 1) + (at & 1),
            };
        self.compute(U32, &[U32; 3], move |x| {
            BYTE.pack((0..4).map(|at| select(x[2], at)).map(|choice| {
                let byte = BYTE.field(x[1] << 32 | x[0], choice as usize & 7);
                if choice & 8 == 0 { byte } else { -(byte >> 7) }
            }))
        })
    }

    pub(super) fn mov(&mut self) -> Result<Action> {
        let ty = self.ty()?;
        let results = self.length_of(0);
        let sources = self.length_of(1);
        if !matches!((results, sources), (1, 1 | 2 | 4) | (2 | 4, 1))
            || ty == Ty::PRED && results + sources > 2
        {
            return Err(self.unknown());
        }
        let part = |count| if count == 1 { ty } else { Ty::unsigned(ty.bits / count as u16) };
        let to = part(results);
        let from = part(sources);
        self.write_each(to, results)?;
        self.read_each(from, sources)?;
        Ok(pure(move |inputs, outputs| {
            let whole = from.pack(inputs.iter().copied());
            for (index, output) in outputs.iter_mut().enumerate() {
                *output = to.field(whole, index);
            }
        }))
    }

    pub(super) fn select(&mut self, name: &str) -> Result<Action> {
        let ty = self.ty()?;
        if name == "selp" {
            return self.compute(ty, &[ty, ty, Ty::PRED], |x| if x[2] != 0 { x[0] } else { x[1] });
        }
        let tested = self.ty()?;
        let holds = self.relation("ge", tested)?;
        self.compute(ty, &[ty, ty, tested], move |x| if holds(x[2], 0) { x[0] } else { x[1] })
    }
}

fn ones(count: i128) -> i128 {
    (1 << count) - 1
}

/// The position above the highest bit that is set.
fn length(x: i128) -> i128 {
    (128 - x.leading_zeros()).into()
}
