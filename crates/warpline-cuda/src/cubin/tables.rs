//! The sections of a cubin that refer to symbols, or to places in other sections.

use anyhow::{Context, bail, ensure};

use super::elf::Section;

/// Of an attribute with a length and that many bytes. The others have a number of 16 bits at most.
const SIZED: u8 = 4;
/// Attributes that begin with a symbol. The names here are cuobjdump's, less `EIATTR_`.
const OF_A_SYMBOL: [u8; 5] = [
    0x0a, // PARAM_CBANK
    0x11, // FRAME_SIZE
    0x12, // MIN_STACK_SIZE
    0x23, // MAX_STACK_SIZE
    0x2f, // REGCOUNT
];
/// A list of symbols.
const EXTERNS: u8 = 0x0f;
/// Attributes that hold only numbers, and offsets within their kernel.
const SELF_CONTAINED: [u8; 24] = [
    0x05, // MAX_THREADS
    0x10, // REQNTID
    0x17, // KPARAM_INFO
    0x1c, // EXIT_INSTR_OFFSETS
    0x1d, // S2RCTAID_INSTR_OFFSETS
    0x1e, // CRS_STACK_SIZE
    0x25, // LD_CACHEMOD_INSTR_OFFSETS
    0x27, // ATOM_SYS_INSTR_OFFSETS
    0x28, // COOP_GROUP_INSTR_OFFSETS
    0x29, // COOP_GROUP_MASK_REGIDS
    0x2d, // ATOMF16_EMUL_INSTR_OFFSETS
    0x2e, // ATOM16_EMUL_INSTR_REG_MAP
    0x31, // INT_WARP_WIDE_INSTR_OFFSETS
    0x34, // INDIRECT_BRANCH_TARGETS
    0x36, // SW_WAR
    0x37, // CUDA_API_VERSION
    0x39, // MBARRIER_INSTR_OFFSETS
    0x3d, // CTA_PER_CLUSTER
    0x3f, // MAX_CLUSTER_RANK
    0x44, // UNUSED_LOAD_BYTE_OFFSET
    0x45, // KPARAM_INFO_V2
    0x46, // SYSCALL_OFFSETS
    0x55, // ANNOTATIONS
    0x66, // LANGUAGE
];

/// A call graph is pairs of words in four lists, each after a mark. Direct calls are in the first.
const MARKS: [[i32; 2]; 4] = [[0, -1], [0, -2], [0, -3], [0, -4]];
const CALL_SIZE: usize = 8;
const EMPTY_LISTS_SIZE: usize = 3 * CALL_SIZE;

type Renumber<'a> = &'a dyn Fn(u32) -> anyhow::Result<u32>;

pub(super) fn renumber_attributes(
    mut data: &mut [u8],
    symbol: impl Fn(u32) -> anyhow::Result<u32>,
) -> anyhow::Result<()> {
    while let Some((&mut [format, attribute, low, high], rest)) = data.split_first_chunk_mut() {
        let length = if format == SIZED { u16::from_le_bytes([low, high]).into() } else { 0 };
        let (value, rest) = rest.split_at_mut_checked(length).context("an attribute is cut off")?;
        let symbols = match attribute {
            _ if format < SIZED || SELF_CONTAINED.contains(&attribute) => 0,
            _ if OF_A_SYMBOL.contains(&attribute) => 1,
            EXTERNS => usize::MAX,
            _ => bail!("the attribute {attribute:#x}"),
        };
        renumber(value.as_chunks_mut().0.iter_mut().take(symbols), &symbol)?;
        data = rest;
    }
    Ok(())
}

pub(super) fn renumber_calls(
    data: &mut [u8],
    symbol: impl Fn(u32) -> anyhow::Result<u32>,
) -> anyhow::Result<()> {
    let marks: Vec<_> = MARKS.as_flattened().iter().flat_map(|it| it.to_le_bytes()).collect();
    let (first, others) = marks.split_at(CALL_SIZE);
    ensure!(data.starts_with(first) && data.ends_with(others), "a function's address is taken");
    let end = data.len() - EMPTY_LISTS_SIZE;
    renumber(data[CALL_SIZE..end].as_chunks_mut().0.iter_mut(), &symbol)
}

/// Both have been through [`renumber_calls`].
pub(super) fn join_calls(whole: &mut Vec<u8>, part: &[u8]) {
    let end = whole.len() - EMPTY_LISTS_SIZE;
    whole.splice(end..end, part[CALL_SIZE..part.len() - EMPTY_LISTS_SIZE].iter().copied());
}

/// What the code asks of the GPU. The attributes that may differ have one byte each.
pub(super) fn join_demands(whole: &mut [u8], part: &[u8]) -> anyhow::Result<()> {
    const BYTE: u8 = 2;
    const ISA_CLASS: u8 = 2;
    const TENSOR_MAP_USES: u8 = 3;
    ensure!(whole.len() == part.len(), "the parts make different demands");
    for (ours, theirs) in whole.as_chunks_mut::<4>().0.iter_mut().zip(part.as_chunks::<4>().0) {
        match (&mut *ours, *theirs) {
            ([BYTE, ISA_CLASS, class, 0], [BYTE, ISA_CLASS, other, 0]) => {
                *class = other.max(*class)
            }
            ([BYTE, TENSOR_MAP_USES, uses, 0], [BYTE, TENSOR_MAP_USES, more, 0]) => *uses |= more,
            _ => ensure!(ours == theirs, "the parts make different demands"),
        }
    }
    Ok(())
}

/// An entry is an offset, a type, a symbol and perhaps an addend.
pub(super) fn move_relocations(
    section: &mut Section,
    shift: u64,
    symbol: impl Fn(u32) -> anyhow::Result<u32>,
) -> anyhow::Result<()> {
    ensure!(matches!(section.entry_size, 16 | 24), "relocations of an odd size");
    for entry in section.data.chunks_exact_mut(section.entry_size as usize) {
        add(&mut entry.as_chunks_mut().0[0], shift);
        renumber(entry.as_chunks_mut().0.iter_mut().skip(3).take(1), &symbol)?;
    }
    Ok(())
}

/// In 64-bit DWARF, an entry is a mark, a length, and the offset of its CIE unless it is one itself.
pub(super) fn move_frames(mut data: &mut [u8], shift: u64) -> anyhow::Result<()> {
    while !data.is_empty() {
        let Some(([0xff, 0xff, 0xff, 0xff, length @ ..], rest)) =
            data.split_first_chunk_mut::<12>()
        else {
            bail!("frames in another format");
        };
        let parts = rest.split_at_mut_checked(u64::from_le_bytes(*length) as usize);
        let (entry, rest) = parts.context("a frame is cut off")?;
        if let Some(common) = entry.first_chunk_mut().filter(|it| **it != [0xff; 8]) {
            add(common, shift);
        }
        data = rest;
    }
    Ok(())
}

fn renumber<'a>(
    words: impl Iterator<Item = &'a mut [u8; 4]>,
    symbol: Renumber<'_>,
) -> anyhow::Result<()> {
    for word in words {
        *word = symbol(u32::from_le_bytes(*word))?.to_le_bytes();
    }
    Ok(())
}

fn add(number: &mut [u8; 8], amount: u64) {
    *number = u64::from_le_bytes(*number).wrapping_add(amount).to_le_bytes();
}
