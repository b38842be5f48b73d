//! Finishes the object that clang makes of a CUDA file's host side.

pub mod openmp;

use anyhow::Context;
use object::LittleEndian as LE;
use object::elf::{FileHeader64, SectionHeader64};
use object::pod;
use object::read::elf::FileHeader;

/// Puts `fatbin` in the place of the empty one that clang was given, so that the host side need
/// not wait for the device code. The section holds nothing else, so it can move to the file's end.
pub fn embed_fatbin(object: &mut Vec<u8>, fatbin: &[u8]) -> anyhow::Result<()> {
    let header =
        FileHeader64::<LE>::parse(&**object).context("the host object is no 64-bit ELF")?;
    let sections = header.sections(LE, &**object)?;
    // A file without kernels and variables registers nothing.
    let Some((index, _)) = sections.section_by_name(LE, b".nv_fatbin") else { return Ok(()) };
    let place = header.e_shoff(LE) as usize + index.0 * size_of::<SectionHeader64<LE>>();
    let start = object.len().next_multiple_of(8);
    object.resize(start, 0);
    object.extend(fatbin);
    let (section, _) = pod::from_bytes_mut::<SectionHeader64<LE>>(&mut object[place..])
        .expect("the header has just been read");
    section.sh_offset.set(LE, start as u64);
    section.sh_size.set(LE, fatbin.len() as u64);
    Ok(())
}
