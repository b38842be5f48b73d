//! Changes numbers in place, in any file that is an LLVM bitstream. Nothing else in it moves.

use super::container::outermost_block;
use super::stream::{Bits, Block, BlockInfo, Entry};
use crate::Span;

/// A record without an abbreviation has its numbers in pieces of five bits, and a sixth that says
/// whether another follows.
const PIECE: u64 = 6;

pub struct Record {
    pub code: u64,
    pub operands: Vec<u64>,
    /// In bits from the start of the file.
    end: u64,
}

/// The records that stand directly in an outermost block. `None` if they cannot be read.
pub fn records(file: &[u8], block_id: u64) -> Option<Vec<Record>> {
    let after_magic = Span { start: 4, end: file.len().try_into().ok()? };
    let mut bits = Bits::new(file, after_magic);
    let mut blocks = std::iter::from_fn(|| outermost_block(&mut bits).ok());
    let info = BlockInfo::default();
    let mut block = Block::open(file, blocks.find(|it| it.id == block_id)?, &info);
    let mut records = Vec::new();
    while let Some(entry) = block.next().ok()? {
        if let Entry::Record(record) = entry {
            let (code, operands) = (record.code, record.rest.to_vec());
            records.push(Record { code, operands, end: block.position() });
        }
    }
    Some(records)
}

impl Record {
    /// Makes each operand zero that is not to be kept. A record with an abbreviation stays as it is.
    pub fn zero_operands(&self, file: &mut [u8], is_kept: impl Fn(u64) -> bool) {
        let written: Vec<_> =
            self.operands.iter().flat_map(|&it| bits_of(it).map(move |bit| (it, bit))).collect();
        let Some(start) = self.end.checked_sub(written.len() as u64) else { return };
        let place = |at: u64| ((at / 8) as usize, 1 << (at % 8));
        let is_set = |(byte, mask): (usize, u8)| file[byte] & mask != 0;
        if written.iter().zip(start..).any(|(&(_, bit), at)| is_set(place(at)) != bit) {
            return;
        }
        for (&(operand, _), at) in written.iter().zip(start..) {
            let only_continues = (at - start) % PIECE == PIECE - 1;
            if !only_continues && !is_kept(operand) {
                let (byte, mask) = place(at);
                file[byte] &= !mask;
            }
        }
    }
}

fn bits_of(number: u64) -> impl Iterator<Item = bool> {
    let rests = std::iter::successors(Some(number), |it| Some(it >> 5).filter(|&it| it != 0));
    let pieces = rests.map(|rest| rest & 31 | u64::from(rest > 31) << 5);
    pieces.flat_map(|piece| (0..PIECE).map(move |bit| piece >> bit & 1 != 0))
}

#[cfg(test)]
mod tests {
    use super::super::codes::block;

    #[test]
    fn only_the_chosen_operands_change() {
        let mut file = include_bytes!("../../tests/bitcode/opaque.22.bc").to_vec();
        let operands = |file: &[u8]| -> Vec<_> {
            super::records(file, block::MODULE).unwrap().into_iter().map(|it| it.operands).collect()
        };
        let mut expected = operands(&file);
        let is_triple = |it: &Vec<u64>| it.starts_with(&b"nvptx".map(u64::from));
        let triple = expected.iter().position(is_triple).unwrap();
        let is_kept = |it| it != u64::from(b'v');
        super::records(&file, block::MODULE).unwrap()[triple].zero_operands(&mut file, is_kept);
        expected[triple].iter_mut().filter(|it| !is_kept(**it)).for_each(|it| *it = 0);
        assert_eq!(operands(&file), expected);
    }
}
