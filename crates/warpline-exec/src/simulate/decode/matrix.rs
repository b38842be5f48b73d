//! Matrices that a warp holds together.
//!
//! All are made of tiles of 8 rows and 16 bytes. A tile is one register of each lane: four lanes to
//! a row, in order.

use warpline_ir::Float;

use super::collective::Members;
use super::{Action, Decoder, Ty};
use crate::device::{Result, WarpOperands, fault};
use crate::float::Arithmetic;

const HALF: Ty = Ty::unsigned(16);

impl Decoder<'_> {
    pub(super) fn transfer_matrices(&mut self, name: &str) -> Result<Action> {
        for modifier in ["sync", "aligned", "m8n8", "b16"] {
            self.require(&[modifier])?;
        }
        let tiles = usize::from(self.require(&["x1", "x2", "x4"])?.as_bytes()[1] - b'0');
        let is_transposed = self.take("trans");
        let space = self.space();
        let loads = name == "ldmatrix";
        if loads {
            self.write_each(Ty::U32, tiles)?;
        }
        let addressing = self.address(space)?;
        if !loads {
            self.read_each(Ty::U32, tiles)?;
        }
        Ok(self.sync_warp(Members::All, move |context, warp, own, outputs| {
            let lane = context.position.lane();
            outputs.fill(0);
            for (tile, half) in (0..tiles).flat_map(|tile| [(tile, 0), (tile, 1)]) {
                let row = lane / 4;
                let column = lane % 4 * 2 + half;
                let (row, column) = if is_transposed { (column, row) } else { (row, column) };
                let at =
                    addressing.resolve(input(warp, 8 * tile + row, 0)?, 16)? + 2 * column as u64;
                if loads {
                    outputs[tile] |= (context.memory.read(at, 2)?.0 as i128) << (16 * half)
                } else {
                    context.memory.write(at, 2, HALF.field(own[1 + tile], half) as u128, false)?
                }
            }
            Ok(())
        }))
    }

    /// Products of 16-bit floats, summed in single precision.
    pub(super) fn multiply_matrices(&mut self) -> Result<Action> {
        let ["sync", "aligned", shape, "row", "col", "f32", a, b, "f32"] = self.modifiers[..]
        else {
            return Err(self.unknown());
        };
        let (steps, factors) = match (shape, Ty::named(a).and_then(Ty::format)) {
            ("m16n8k8", Some(format)) if a == b && format.bits() == 16 => {
                (1, Arithmetic::new(format))
            }
            ("m16n8k16", Some(format)) if a == b && format.bits() == 16 => {
                (2, Arithmetic::new(format))
            }
            _ => return Err(self.unknown()),
        };
        self.modifiers.clear();
        let single = Ty::named("f32").expect("it is a type");
        let sums = Arithmetic::new(Float::Single);
        self.write_each(single, 4)?;
        self.read_each(Ty::U32, 2 * steps)?;
        self.read_each(Ty::U32, steps)?;
        self.read_each(single, 4)?;
        Ok(self.sync_warp(Members::All, move |context, warp, own, outputs| {
            let lane = context.position.lane();
            let element = |register: usize, row: usize, k: usize| {
                let pair = input(warp, 4 * row + k % 8 / 2, register)?;
                Result::<_>::Ok(factors.decode(HALF.field(pair, k % 2) as u128))
            };
            for (index, output) in outputs.iter_mut().enumerate() {
                let mut sum = sums.decode(own[3 * steps + index] as u128);
                for k in 0..8 * steps {
                    sum += element(k / 8 * 2 + index / 2, lane / 4, k)?
                        * element(2 * steps + k / 8, lane % 4 * 2 + index % 2, k)?;
                }
                *output = sums.encode(sum) as i128;
            }
            Ok(())
        }))
    }
}

fn input(warp: &WarpOperands, lane: usize, index: usize) -> Result<i128> {
    let operands = warp[lane].as_ref();
    operands.map(|inputs| inputs[index]).ok_or_else(|| fault!("lane {lane} of the warp is missing"))
}
