//! What surrounds the module: a wrapper, the magic number, and the blocks beside it.

use super::codes::block;
use super::stream::{Bits, Block, BlockInfo, ENTER_BLOCK, Extent, cut_short};
use super::{DecodeResult, ParseError, Result, damaged, unknown};
use crate::{Span, limits};

const MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";

pub fn is_bitcode(file: &[u8]) -> bool {
    file.starts_with(MAGIC) || file.starts_with(WRAPPER_MAGIC)
}

pub(super) struct Container {
    pub(super) module: Extent,
    /// The names of the globals, from LLVM 5 on.
    pub(super) strings: Vec<u8>,
}

impl Container {
    pub(super) fn read(file: &[u8]) -> Result<Container> {
        const EPOCH: u64 = 2;
        let at_start = |message| ParseError::new(Span::default(), message);
        limits::check_file_size(file.len() as u64).map_err(at_start)?;
        let mut bits = Bits::new(file, after_magic(file).map_err(at_start)?);
        let mut module = None;
        let mut strings = Vec::new();
        let info = BlockInfo::default();
        // Archives and sections pad what they hold.
        while bits.rest().len() > 8 && bits.rest().iter().any(|&byte| byte != 0) {
            let at = bits.here();
            let extent =
                outermost_block(&mut bits).map_err(|message| ParseError::new(at, message))?;
            let contents = Block::open(file, extent, &info);
            match extent.id {
                block::MODULE if module.replace(extent).is_some() => {
                    return Err(ParseError::new(
                        at,
                        "several modules in one file are not supported",
                    ));
                }
                block::IDENTIFICATION => contents.for_each(|record| match record.peek(0) {
                    epoch @ 1.. if record.code == EPOCH => Err(unknown("epoch", epoch)),
                    _ => Ok(()),
                })?,
                block::STRING_TABLE => contents.for_each(|record| {
                    strings.extend_from_slice(record.blob);
                    Ok(())
                })?,
                _ => {}
            }
        }
        let module = module.ok_or_else(|| at_start("the bitcode holds no module".into()))?;
        Ok(Container { module, strings })
    }
}

fn after_magic(file: &[u8]) -> DecodeResult<Span> {
    let (start, len) = match *file.as_chunks::<4>().0 {
        [magic, _version, start, len, ..] if magic == WRAPPER_MAGIC => {
            (u32::from_le_bytes(start), u32::from_le_bytes(len))
        }
        _ => (0, file.len() as u32),
    };
    let end = start.saturating_add(len);
    let stream = file.get(Span { start, end }.range()).ok_or_else(cut_short)?;
    if !stream.starts_with(MAGIC) || start % 4 != 0 {
        return Err(damaged("its wrapper does not lead to a magic number"));
    }
    Ok(Span { start: start + MAGIC.len() as u32, end })
}

pub(super) fn outermost_block(bits: &mut Bits<'_>) -> DecodeResult<Extent> {
    match bits.fixed(2)? {
        ENTER_BLOCK => bits.block(),
        _ => Err(damaged("something other than a block stands beside the module")),
    }
}
