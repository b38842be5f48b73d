//! PTX text in which the names of globals and the numbers of files are still open.
//!
//! What a private global is called in PTX depends on the other names in its module. Leaving that
//! to assembly keeps a function's code independent of them.

use std::fmt;
use std::ops::Range;

use warpline_ir::{Name, Origin};

use crate::files::Files;

#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Text {
    pub(crate) string: String,
    /// In order of position.
    slots: Vec<(usize, Slot)>,
    /// Where the code of another IR instruction starts, and the number of its [`Origin`].
    pub(crate) origins: Vec<(u32, u32)>,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Slot {
    Global(Name),
    /// The function whose text this is. Most slots are of this kind, in its parameters' names.
    Own(Name),
    File(Name),
}

/// The slots and origins of a string that is yet to be [appended](Text::append).
pub(crate) struct Marks {
    slots: Vec<(usize, Slot)>,
    origins: Vec<(u32, u32)>,
}

impl Marks {
    pub(crate) fn with_capacity(lines: usize) -> Marks {
        Marks { slots: Vec::new(), origins: Vec::with_capacity(lines) }
    }

    pub(crate) fn slot(&mut self, at: usize, slot: Slot) {
        self.slots.push((at, slot));
    }

    /// Says which IR instruction the lines from `at` on are for.
    #[inline]
    pub(crate) fn origin(&mut self, at: usize, origin: Origin) {
        if self.origins.last().is_none_or(|&(_, last)| last != origin.0) {
            self.origins.push((at as u32, origin.0));
        }
    }
}

impl Text {
    #[inline(always)]
    pub(crate) fn push(&mut self, text: &str) {
        self.string.push_str(text);
    }

    pub(crate) fn push_number(&mut self, number: impl itoa::Integer) {
        self.push(itoa::Buffer::new().format(number));
    }

    pub(crate) fn push_name(&mut self, name: &Name) {
        self.push_slot(Slot::Global(name.clone()));
    }

    pub(crate) fn push_slot(&mut self, slot: Slot) {
        self.slots.push((self.string.len(), slot));
    }

    pub(crate) fn append(&mut self, text: &str, marks: Marks) {
        let start = self.string.len();
        // With room for the brace that ends a function.
        self.string.reserve_exact(text.len() + 2);
        self.slots.extend(marks.slots.into_iter().map(|(at, slot)| (start + at, slot)));
        self.origins.extend(marks.origins.into_iter().map(|(at, it)| (start as u32 + at, it)));
        self.push(text);
    }

    /// Copies whole lines of another text, without their origins.
    pub(crate) fn append_part(&mut self, other: &Text, part: Range<usize>) {
        let first = other.slots.partition_point(|&(at, _)| at < part.start);
        let slots = other.slots[first..].iter().take_while(|&&(at, _)| at < part.end);
        let start = self.string.len();
        self.slots.extend(slots.map(|(at, slot)| (start + at - part.start, slot.clone())));
        self.push(&other.string[part]);
    }

    /// Lets `write!` be used without a result to discard.
    pub(crate) fn write_fmt(&mut self, arguments: fmt::Arguments) {
        fmt::Write::write_fmt(&mut self.string, arguments).expect("a string takes any text");
    }

    /// Makes this the text of a function, which [`names`](Self::names) then leaves out.
    pub(crate) fn set_owner(&mut self, function: &Name) {
        for (_, slot) in &mut self.slots {
            if matches!(slot, Slot::Global(name) if name == function) {
                *slot = Slot::Own(function.clone());
            }
        }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &Name> {
        self.slots.iter().filter_map(|(_, slot)| match slot {
            Slot::Global(name) => Some(name),
            Slot::Own(_) | Slot::File(_) => None,
        })
    }

    pub(crate) fn names_mut(&mut self) -> impl Iterator<Item = &mut Name> {
        self.slots.iter_mut().filter_map(|(_, slot)| match slot {
            Slot::Global(name) => Some(name),
            Slot::Own(_) | Slot::File(_) => None,
        })
    }

    pub(crate) fn fill<'a, 'name>(
        &'a self,
        out: &mut String,
        spell: impl Fn(&'a Name) -> &'name str,
        files: &mut Files<'a>,
    ) {
        let (mut done, mut own) = (0, None);
        for (at, slot) in &self.slots {
            out.push_str(&self.string[done..*at]);
            match slot {
                Slot::Global(name) => out.push_str(spell(name)),
                Slot::Own(name) => out.push_str(own.get_or_insert_with(|| spell(name))),
                Slot::File(path) => out.push_str(itoa::Buffer::new().format(files.number(path))),
            }
            done = *at;
        }
        out.push_str(&self.string[done..]);
    }
}
