//! Merges the cubins of a module's parts into one, as if ptxas had been given the module.
//!
//! nvlink cannot: it takes only relocatable code, in which each division is a call by the ABI, and
//! that costs registers. Here no instruction changes. The sections of each kernel are copied, the
//! tables are joined, and the variables must be laid out alike in all parts that have them.
//!
//! The format is ELF, but its tables are NVIDIA's own. Whatever is not known to be safe to move is
//! refused, and the caller then assembles the module whole.

mod elf;
mod tables;

use anyhow::{Context, bail, ensure};
use object::elf::{
    SHF_INFO_LINK, SHT_NOBITS, SHT_NOTE, SHT_PROGBITS, SHT_REL, SHT_RELA, STT_SECTION,
};
use rustc_hash::FxHashMap;

use self::elf::{Cubin, SYMBOLS, Section, Symbol};

const SHT_INFO: u32 = 0x7000_0000;
const SHT_CALL_GRAPH: u32 = 0x7000_0001;
const SHT_RELOCATION_ACTIONS: u32 = 0x7000_000b;
const SHT_COMPATIBILITY: u32 = 0x7000_0086;
/// In the `sh_info` of code, the rest is the number of registers.
const SYMBOL_IN_INFO: u32 = 0xff_ffff;
const FRAMES: &str = ".debug_frame";

/// Where the sections and the symbols of one part go.
struct Places {
    sections: Vec<usize>,
    symbols: Vec<u32>,
}

pub(crate) fn merge<'a>(parts: impl Iterator<Item = &'a [u8]>) -> anyhow::Result<Vec<u8>> {
    let parts = parts.map(Cubin::read).collect::<anyhow::Result<Vec<_>>>()?;
    let first = parts.first().context("there are no parts")?;
    ensure!(parts.iter().all(|part| part.format == first.format), "the formats differ");
    let mut merged =
        Cubin { format: first.format.clone(), sections: Vec::new(), symbols: Vec::new() };
    let sections = place_sections(&parts, &mut merged);
    let symbols = place_symbols(&parts, &sections, &mut merged)?;
    let mut is_filled = vec![false; merged.sections.len()];
    for (part, (sections, symbols)) in parts.iter().zip(sections.into_iter().zip(symbols)) {
        let places = Places { sections, symbols };
        let frames = merged.sections.iter().find(|it| it.name == FRAMES);
        let frames_before = frames.map_or(0, |it| it.data.len() as u64);
        for (section, &place) in part.sections.iter().zip(&places.sections).skip(SYMBOLS + 1) {
            let moved = places.moved(section, part, frames_before);
            let moved = moved.with_context(|| format!("in {}", section.name))?;
            if std::mem::replace(&mut is_filled[place], true) {
                join(&mut merged.sections[place], moved)?;
            } else {
                merged.sections[place] = moved;
            }
        }
    }
    merged.write()
}

/// Gives `merged` an empty section for each name, with those of each segment next to each other.
fn place_sections(parts: &[Cubin], merged: &mut Cubin) -> Vec<Vec<usize>> {
    let mut all: Vec<_> = parts.iter().flat_map(|part| &part.sections).collect();
    all.sort_by_key(|section| (section.segment, section.kind == SHT_NOBITS));
    let mut places = FxHashMap::default();
    for section in all {
        places.entry(&section.name).or_insert_with(|| {
            merged.sections.push(Section { data: Vec::new(), ..section.clone() });
            merged.sections.len() - 1
        });
    }
    parts.iter().map(|part| part.sections.iter().map(|it| places[&it.name]).collect()).collect()
}

/// Gives `merged` its symbols, in ptxas's order: local, global, then the banks of parameters.
fn place_symbols(
    parts: &[Cubin],
    sections: &[Vec<usize>],
    merged: &mut Cubin,
) -> anyhow::Result<Vec<Vec<u32>>> {
    let mut all = Vec::new();
    for (part, cubin) in parts.iter().enumerate() {
        let locals = cubin.symbols.iter().take_while(|it| it.is_local()).count();
        for (index, symbol) in cubin.symbols.iter().enumerate() {
            let rank = (index >= locals, index >= locals && symbol.kind() == STT_SECTION);
            all.push((rank, part, index));
        }
    }
    all.sort_unstable();
    let mut places: Vec<_> = parts.iter().map(|part| vec![0; part.symbols.len()]).collect();
    let mut known = FxHashMap::default();
    let mut routines = 0;
    for (_, part, index) in all {
        let mut symbol = parts[part].symbols[index].clone();
        symbol.section = *sections[part].get(symbol.section).context("a symbol is absolute")?;
        // ptxas numbers its own routines throughout a module.
        if let Some((_, name)) =
            symbol.name.strip_prefix("$__internal_").and_then(|it| it.split_once('_'))
        {
            symbol.name = format!("$__internal_{routines}_{name}");
            routines += 1;
        }
        let is_kernels_own = merged.sections[symbol.section].flags & u64::from(SHF_INFO_LINK) != 0;
        let scope = (is_kernels_own || symbol.kind() == STT_SECTION).then_some(symbol.section);
        let place = *known.entry((symbol.name.clone(), scope, index == 0)).or_insert_with(|| {
            merged.symbols.push(symbol.clone());
            merged.symbols.len() - 1
        });
        ensure!(merged.symbols[place] == symbol, "the parts differ on {}", symbol.name);
        places[part][index] = place as u32;
    }
    Ok(places)
}

impl Places {
    /// `section` with the numbers of the merged file, whose frames so far take `frames_before` bytes.
    fn moved(
        &self,
        section: &Section,
        part: &Cubin,
        frames_before: u64,
    ) -> anyhow::Result<Section> {
        let place = |index: u32| self.sections.get(index as usize).map(|&it| it as u32);
        let place = |index| place(index).context("no such section");
        let symbol =
            |index: u32| self.symbols.get(index as usize).copied().context("no such symbol");
        let mut moved = Section { link: place(section.link)?, ..section.clone() };
        if section.is_code() {
            moved.info = section.info & !SYMBOL_IN_INFO | symbol(section.info & SYMBOL_IN_INFO)?;
        } else {
            moved.info = place(section.info)?;
        }
        match section.kind {
            SHT_INFO => tables::renumber_attributes(&mut moved.data, symbol)?,
            SHT_CALL_GRAPH => tables::renumber_calls(&mut moved.data, symbol)?,
            SHT_REL | SHT_RELA => {
                let is_for_frames = part.sections[section.info as usize].name == FRAMES;
                let shift = if is_for_frames { frames_before } else { 0 };
                let is_named = |it: &Symbol| it.kind() != STT_SECTION;
                let target = |index: u32| {
                    ensure!(
                        part.symbols.get(index as usize).is_some_and(is_named),
                        "an odd target"
                    );
                    symbol(index)
                };
                tables::move_relocations(&mut moved, shift, target)?;
            }
            SHT_PROGBITS if section.name == FRAMES => {
                tables::move_frames(&mut moved.data, frames_before)?;
            }
            SHT_PROGBITS | SHT_NOBITS if section.segment.is_some() => {}
            SHT_NOTE | SHT_RELOCATION_ACTIONS | SHT_COMPATIBILITY => {}
            kind => bail!("a section of type {kind:#x}"),
        }
        Ok(moved)
    }
}

/// Adds to `whole` the section of the same name from another part.
fn join(whole: &mut Section, part: Section) -> anyhow::Result<()> {
    match whole.kind {
        SHT_CALL_GRAPH => tables::join_calls(&mut whole.data, &part.data),
        SHT_COMPATIBILITY => tables::join_demands(&mut whole.data, &part.data)?,
        // With its relocations.
        _ if whole.name.ends_with(FRAMES) || whole.name == ".nv.info" => {
            whole.data.extend(part.data)
        }
        _ => ensure!(*whole == part, "the parts differ on {}", whole.name),
    }
    Ok(())
}
