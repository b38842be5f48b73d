//! Sizes and alignments of scalars, as a module's `target datalayout` gives them.

use crate::{AddrSpace, Float};

/// A power of two, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Align(u8);

impl Align {
    pub const ONE: Align = Align(0);
    const MAX_LOG2: u32 = 32;

    pub fn new(bytes: u64) -> Option<Align> {
        (bytes.is_power_of_two() && bytes.ilog2() <= Self::MAX_LOG2).then(|| Align::of(bytes))
    }

    /// The largest alignment that divides `offset`.
    pub fn of(offset: u64) -> Align {
        Align(offset.trailing_zeros().min(Self::MAX_LOG2) as u8)
    }

    /// The smallest alignment that is no less than `size`.
    pub fn covering(size: u64) -> Align {
        Align::of(size.next_power_of_two())
    }

    pub fn bytes(self) -> u64 {
        1 << self.0
    }

    pub fn log2(self) -> u32 {
        self.0.into()
    }

    /// What is left of this alignment `offset` bytes further on.
    pub fn at(self, offset: u64) -> Align {
        self.min(Align::of(offset))
    }

    pub fn round_up(self, size: u64) -> u64 {
        size.next_multiple_of(self.bytes())
    }
}

/// The widths of pointers, in which NVPTX's standard layouts differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pointers {
    Wide,
    /// 32 bits into shared, constant and local memory, and otherwise 64.
    Short,
    Narrow,
    /// The module's own, even if they have 128 bits or a narrower index. IR with those can be
    /// optimised, but no GPU can run it.
    Any,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DataLayout {
    text: String,
    /// Widths in bits. A space that is not listed is as wide as the generic one.
    pointers: Vec<(AddrSpace, u16)>,
    generic_pointer: u16,
    /// The widths of the offsets into a space, where its pointers are wider.
    indices: Vec<(AddrSpace, u16)>,
    /// Spaces whose pointers are not plain integers of 16, 32 or 64 bits, with their entries. A
    /// layout may describe them, as long as the module has no such pointer.
    unsupported_pointers: Vec<(AddrSpace, Box<str>)>,
    /// Alignments by width in bits, in ascending order of width.
    integers: Vec<(u32, Align)>,
    floats: Vec<(u32, Align)>,
    vectors: Vec<(u32, Align)>,
}

impl DataLayout {
    /// The layout of a module that states `own`, if the command line asks for `wanted` pointers.
    pub(crate) fn settle(own: &str, wanted: Option<Pointers>) -> Result<DataLayout, String> {
        let own = DataLayout::parse_for(own, wanted);
        let Some(wanted) = wanted.filter(|&it| it != Pointers::Any) else { return own };
        let standard = DataLayout::standard(wanted);
        // A module that has short pointers of its own may count on them.
        let space = if wanted == Pointers::Short { AddrSpace::SHARED } else { AddrSpace::GENERIC };
        let widths =
            |it: &DataLayout| [AddrSpace::GENERIC, space].map(|space| it.pointer_bits(space));
        Ok(own.ok().filter(|own| widths(own) == widths(&standard)).unwrap_or(standard))
    }

    /// The layout of a module that states none.
    pub(crate) fn implied(triple: Option<&str>, wanted: Option<Pointers>) -> DataLayout {
        let is_narrow = triple.is_some_and(|triple| triple.split('-').next() == Some("nvptx"));
        DataLayout::standard(wanted.filter(|&it| it != Pointers::Any).unwrap_or(if is_narrow {
            Pointers::Narrow
        } else {
            Pointers::Wide
        }))
    }

    fn standard(pointers: Pointers) -> DataLayout {
        let pointers = match pointers {
            Pointers::Wide | Pointers::Any => "p6:32:32",
            Pointers::Short => "p3:32:32-p4:32:32-p5:32:32-p6:32:32-p7:32:32",
            Pointers::Narrow => "p:32:32",
        };
        let text = format!("e-{pointers}-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64");
        DataLayout::parse(&text).expect("the standard layouts are well formed")
    }

    pub fn parse(text: &str) -> Result<DataLayout, String> {
        DataLayout::parse_for(text, None)
    }

    fn parse_for(text: &str, wanted: Option<Pointers>) -> Result<DataLayout, String> {
        let mut layout = DataLayout {
            text: text.to_owned(),
            pointers: Vec::new(),
            generic_pointer: 64,
            indices: Vec::new(),
            unsupported_pointers: Vec::new(),
            integers: vec![(8, Align(0)), (16, Align(1)), (32, Align(2)), (64, Align(2))],
            floats: Vec::new(),
            vectors: Vec::new(),
        };
        for part in text.split('-').filter(|part| !part.is_empty()) {
            layout
                .apply(part, wanted)
                .ok_or_else(|| format!("unsupported data layout entry `{part}`"))?;
        }
        Ok(layout)
    }

    fn apply(&mut self, part: &str, wanted: Option<Pointers>) -> Option<()> {
        let (kind, rest) = part.split_at_checked(1)?;
        let mut numbers = rest
            .split(':')
            .map(|field| if field.is_empty() { Some(0) } else { field.parse::<u32>().ok() });
        let table = match kind {
            "i" => &mut self.integers,
            "f" => &mut self.floats,
            "v" => &mut self.vectors,
            "p" => return self.apply_pointer(part, wanted),
            "e" | "n" | "m" | "a" | "s" | "S" | "A" | "P" | "G" | "F" => return Some(()),
            _ => return None,
        };
        let entry = (numbers.next()??, Align::new(u64::from(numbers.next()??) / 8)?);
        match table.binary_search_by_key(&entry.0, |&(bits, _)| bits) {
            Ok(at) => table[at] = entry,
            Err(at) => table.insert(at, entry),
        }
        Some(())
    }

    /// `p[FLAGS][SPACE][(NAME)]:SIZE[:ALIGN[:PREFERRED[:INDEX]]]`
    fn apply_pointer(&mut self, part: &str, wanted: Option<Pointers>) -> Option<()> {
        let (head, fields) = part.strip_prefix('p')?.split_once(':')?;
        let head = head.split_once('(').map_or(head, |(head, _name)| head);
        let number = head.trim_start_matches(['u', 'e']);
        let space: u32 = if number.is_empty() { 0 } else { number.parse().ok()? };
        let fields: Vec<u32> =
            fields.split(':').map(|it| it.parse().ok()).collect::<Option<_>>()?;
        // The readers refuse any use of a space with a higher number.
        let Ok(space) = u8::try_from(space).map(AddrSpace::from) else { return Some(()) };

        let bits = fields[0];
        let [align, index] = [1, 3].map(|field| fields.get(field).copied().unwrap_or(bits));
        let may_be_wider = wanted == Some(Pointers::Any) && space != AddrSpace::GENERIC;
        let is_supported = number == head
            && align == bits
            && matches!(index, 16 | 32 | 64)
            && (bits == index || may_be_wider && bits > index && matches!(bits, 32 | 64 | 128));
        self.indices.retain(|&(listed, _)| listed != space);
        self.indices.extend((is_supported && bits != index).then_some((space, index as u16)));
        self.unsupported_pointers.retain(|&(listed, _)| listed != space);
        match (space, is_supported) {
            (AddrSpace::GENERIC, true) => self.generic_pointer = bits as u16,
            (AddrSpace::GENERIC, false) => return None,
            (_, true) => self.pointers.insert(0, (space, bits as u16)),
            (_, false) => self.unsupported_pointers.push((space, part.into())),
        }
        Some(())
    }

    /// The type of a pointer into `space`, unless we cannot represent one.
    #[inline]
    pub(crate) fn check_pointer(&self, space: AddrSpace) -> Result<(), String> {
        match self.unsupported_pointers.iter().find(|&&(listed, _)| listed == space) {
            None => Ok(()),
            Some((_, entry)) => Err(format!(
                "pointers into address space {} have the unsupported data layout `{entry}`",
                space.0
            )),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn pointer_bits(&self, space: AddrSpace) -> u16 {
        let listed = self.pointers.iter().find(|&&(listed, _)| listed == space);
        listed.map_or(self.generic_pointer, |&(_, bits)| bits)
    }

    /// The width in which offsets into a space are added.
    pub fn index_bits(&self, space: AddrSpace) -> u16 {
        let listed = self.indices.iter().find(|&&(listed, _)| listed == space);
        listed.map_or_else(|| self.pointer_bits(space), |&(_, bits)| bits)
    }

    /// That of the next listed width, or of the widest.
    pub(crate) fn integer_align(&self, bits: u16) -> Align {
        let wide_enough = self.integers.iter().find(|&&(listed, _)| listed >= bits.into());
        wide_enough.or(self.integers.last()).map_or(Align::ONE, |&(_, align)| align)
    }

    pub(crate) fn float_align(&self, float: Float) -> Align {
        listed_or_natural(&self.floats, float.bits().into())
    }

    pub(crate) fn vector_align(&self, bits: u32) -> Align {
        listed_or_natural(&self.vectors, bits)
    }
}

impl Default for DataLayout {
    fn default() -> DataLayout {
        DataLayout::standard(Pointers::Wide)
    }
}

fn listed_or_natural(table: &[(u32, Align)], bits: u32) -> Align {
    let listed = table.iter().find(|&&(listed, _)| listed == bits);
    listed.map_or(Align::covering(bits.div_ceil(8).into()), |&(_, align)| align)
}
