//! A cubin as sections and symbols, read from and written in the layout that ptxas has.

use anyhow::{Context, ensure};
use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{LittleEndian, U16, U32, U64, pod};
use rustc_hash::FxHashMap;

const LE: LittleEndian = LittleEndian;
const SECTION_NAMES: usize = 1;
const SYMBOL_NAMES: usize = 2;
/// The sections up to this one are made anew for each file.
pub(super) const SYMBOLS: usize = 3;

pub(super) struct Cubin {
    pub(super) format: Format,
    pub(super) sections: Vec<Section>,
    pub(super) symbols: Vec<Symbol>,
}

/// What follows from the GPU and the release of ptxas.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Format {
    /// The file's header, less its counts and offsets.
    header: Vec<u8>,
    /// Before sm_90, constants are loaded with the code, and the table of segments is loaded last.
    has_constants_with_code: bool,
    /// Whether the symbol table's `sh_info` counts all symbols, not only the leading local ones.
    counts_all_symbols: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Section {
    pub(super) name: String,
    pub(super) kind: u32,
    pub(super) flags: u64,
    pub(super) link: u32,
    pub(super) info: u32,
    pub(super) entry_size: u64,
    pub(super) data: Vec<u8>,
    pub(super) segment: Option<Segment>,
    pub(super) align: u64,
    /// What it takes in memory, if it takes nothing in the file.
    pub(super) reserved: u64,
}

/// In the order of the file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Segment {
    Constants,
    Code,
    Variables,
    Parameters,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Symbol {
    pub(super) name: String,
    pub(super) section: usize,
    info: u8,
    other: u8,
    value: u64,
    size: u64,
}

impl Section {
    pub(super) fn is_code(&self) -> bool {
        self.segment == Some(Segment::Code)
    }
}

impl Symbol {
    pub(super) fn is_local(&self) -> bool {
        self.info >> 4 == elf::STB_LOCAL
    }

    pub(super) fn kind(&self) -> u8 {
        self.info & 0xf
    }
}

impl Cubin {
    pub(super) fn read(bytes: &[u8]) -> anyhow::Result<Cubin> {
        let header = FileHeader64::<LittleEndian>::parse(bytes)?;
        ensure!(header.e_type(LE) == elf::ET_EXEC, "it is relocatable");
        let table = header.sections(LE, bytes)?;
        let mut sections = Vec::new();
        for section in table.iter() {
            let has = |flag: u32| section.sh_flags(LE) & u64::from(flag) != 0;
            let segment = if has(elf::SHF_EXECINSTR) {
                Segment::Code
            } else if has(elf::SHF_WRITE) {
                Segment::Variables
            } else if sections.iter().any(Section::is_code) {
                Segment::Parameters
            } else {
                Segment::Constants
            };
            let data = section.data(LE, bytes)?.to_vec();
            sections.push(Section {
                name: str::from_utf8(table.section_name(LE, section)?)?.into(),
                kind: section.sh_type(LE),
                flags: section.sh_flags(LE),
                link: section.sh_link(LE),
                info: section.sh_info(LE),
                entry_size: section.sh_entsize(LE),
                segment: has(elf::SHF_ALLOC).then_some(segment),
                align: section.sh_addralign(LE),
                reserved: section.sh_size(LE) - data.len() as u64,
                data,
            });
        }
        let leading = sections.iter().take(SYMBOLS + 1).map(|it| &*it.name);
        ensure!(leading.eq(["", ".shstrtab", ".strtab", ".symtab"]), "the tables are elsewhere");

        let table = table.symbols(LE, bytes, elf::SHT_SYMTAB)?;
        let symbol = |symbol: &Sym64<_>| {
            anyhow::Ok(Symbol {
                name: str::from_utf8(table.symbol_name(LE, symbol)?)?.into(),
                section: symbol.st_shndx(LE).into(),
                info: symbol.st_info,
                other: symbol.st_other,
                value: symbol.st_value(LE),
                size: symbol.st_size(LE),
            })
        };
        let symbols = table.iter().map(symbol).collect::<anyhow::Result<Vec<_>>>()?;

        let segments = header.program_headers(LE, bytes)?;
        let mut constant = *header;
        (constant.e_phoff, constant.e_shoff) = Default::default();
        (constant.e_phnum, constant.e_shnum) = Default::default();
        let format = Format {
            header: pod::bytes_of(&constant).into(),
            has_constants_with_code: segments.first().is_some_and(|it| it.p_flags(LE) != elf::PF_R),
            counts_all_symbols: sections[SYMBOLS].info as usize == symbols.len(),
        };
        let cubin = Cubin { format, sections, symbols };
        // Only a layout that we would have chosen ourselves can be kept for more sections.
        let offsets = header.section_headers(LE, bytes)?.iter().map(|it| it.sh_offset(LE));
        let ours = cubin.segments(&offsets.collect::<Vec<_>>(), header.e_phoff(LE));
        ensure!(
            pod::bytes_of_slice(&ours) == pod::bytes_of_slice(segments),
            "the segments are odd"
        );
        Ok(cubin)
    }

    pub(super) fn write(mut self) -> anyhow::Result<Vec<u8>> {
        let count = u16::try_from(self.sections.len()).ok().filter(|&it| it < elf::SHN_LORESERVE);
        let count = count.context("too many sections")?;
        self.fill_symbol_table();
        let (names, name_offsets) = string_table(self.sections.iter().map(|it| &*it.name));
        self.sections[SECTION_NAMES].data = names;

        let mut file = self.format.header.clone();
        let mut offsets = vec![0];
        for section in &self.sections[1..] {
            file.resize(file.len().next_multiple_of(section.align.max(1) as usize), 0);
            offsets.push(file.len() as u64);
            file.extend(&section.data);
        }
        file.resize(file.len().next_multiple_of(8), 0);
        let sections_at = file.len() as u64;
        for ((section, &offset), name) in self.sections.iter().zip(&offsets).zip(name_offsets) {
            file.extend(pod::bytes_of(&SectionHeader64 {
                sh_name: U32::new(LE, name),
                sh_type: U32::new(LE, section.kind),
                sh_flags: U64::new(LE, section.flags),
                sh_addr: U64::default(),
                sh_offset: U64::new(LE, offset),
                sh_size: U64::new(LE, section.data.len() as u64 + section.reserved),
                sh_link: U32::new(LE, section.link),
                sh_info: U32::new(LE, section.info),
                sh_addralign: U64::new(LE, section.align),
                sh_entsize: U64::new(LE, section.entry_size),
            }));
        }
        let segments_at = file.len() as u64;
        let segments = self.segments(&offsets, segments_at);
        file.extend(pod::bytes_of_slice(&segments));

        let (header, _) = pod::from_bytes_mut::<FileHeader64<LittleEndian>>(&mut file)
            .expect("the file begins with a header");
        header.e_shoff.set(LE, sections_at);
        header.e_shnum.set(LE, count);
        header.e_phoff.set(LE, segments_at);
        header.e_phnum.set(LE, segments.len() as u16);
        Ok(file)
    }

    fn fill_symbol_table(&mut self) {
        let (names, offsets) = string_table(self.symbols.iter().map(|it| &*it.name));
        let entry = |(symbol, name): (&Symbol, u32)| Sym64 {
            st_name: U32::new(LE, name),
            st_info: symbol.info,
            st_other: symbol.other,
            st_shndx: U16::new(LE, symbol.section as u16),
            st_value: U64::new(LE, symbol.value),
            st_size: U64::new(LE, symbol.size),
        };
        let entries: Vec<_> = self.symbols.iter().zip(offsets).map(entry).collect();
        let counted = |symbol: &&Symbol| self.format.counts_all_symbols || symbol.is_local();
        self.sections[SYMBOLS].info = self.symbols.iter().take_while(counted).count() as u32;
        self.sections[SYMBOLS].data = pod::bytes_of_slice(&entries).into();
        self.sections[SYMBOL_NAMES].data = names;
    }

    /// The table of segments, if it is at `table_at` and the sections are at `offsets`.
    fn segments(&self, offsets: &[u64], table_at: u64) -> Vec<ProgramHeader64<LittleEndian>> {
        let with_code = self.format.has_constants_with_code;
        let flags = |section: &Section| match section.segment? {
            Segment::Constants if with_code => Some(elf::PF_R | elf::PF_X),
            Segment::Code => Some(elf::PF_R | elf::PF_X),
            Segment::Variables => Some(elf::PF_R | elf::PF_W),
            Segment::Constants | Segment::Parameters => Some(elf::PF_R),
        };
        let placed: Vec<_> = self.sections.iter().zip(offsets.iter().copied()).collect();
        let mut segments = Vec::new();
        for members in placed.chunk_by(|one, next| flags(one.0) == flags(next.0)) {
            let (first, start) = members[0];
            let (last, last_at) = members[members.len() - 1];
            let stored = last_at + last.data.len() as u64 - start;
            let reserved: u64 = members.iter().map(|(section, _)| section.reserved).sum();
            let load = |flags| segment(elf::PT_LOAD, flags, start, stored, stored + reserved);
            segments.extend(flags(first).map(load));
        }
        let size = ((segments.len() + 2) * size_of::<ProgramHeader64<LittleEndian>>()) as u64;
        let flags = if with_code { elf::PF_R | elf::PF_X } else { elf::PF_R };
        let table = |kind| segment(kind, flags, table_at, size, size);
        segments.insert(if with_code { segments.len() } else { 0 }, table(elf::PT_LOAD));
        segments.insert(0, table(elf::PT_PHDR));
        segments
    }
}

fn segment(
    kind: u32,
    flags: u32,
    at: u64,
    stored: u64,
    size: u64,
) -> ProgramHeader64<LittleEndian> {
    ProgramHeader64 {
        p_type: U32::new(LE, kind),
        p_flags: U32::new(LE, flags),
        p_offset: U64::new(LE, at),
        p_vaddr: U64::default(),
        p_paddr: U64::default(),
        p_filesz: U64::new(LE, stored),
        p_memsz: U64::new(LE, size),
        p_align: U64::new(LE, 8),
    }
}

/// The table, and each name's offset in it. The first name is empty.
fn string_table<'a>(names: impl Iterator<Item = &'a str>) -> (Vec<u8>, Vec<u32>) {
    let mut table = Vec::new();
    let mut known = FxHashMap::default();
    let offset = |name: &'a str| {
        *known.entry(name).or_insert_with(|| {
            let offset = table.len() as u32;
            table.extend(name.bytes().chain([0]));
            offset
        })
    };
    let offsets = names.map(offset).collect();
    (table, offsets)
}
