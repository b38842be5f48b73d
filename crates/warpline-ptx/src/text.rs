//! PTX text in which the names of globals and the numbers of files are placeholders.
//!
//! What a private global is called in PTX depends on the other names in its module. Leaving that
//! to assembly keeps a function's code independent of them.

use std::fmt;
use std::ops::Range;

use warpline_ir::{Name, Origin};

use crate::debug_tables::DebugTables;

#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Text {
    pub(crate) string: String,
    /// In order of position.
    placeholders: Vec<(usize, Placeholder)>,
    /// Where the code of another IR instruction starts, and the number of its [`Origin`].
    pub(crate) origins: Vec<(u32, u32)>,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Placeholder {
    Global(Name),
    /// The function whose text this is. It is the commonest, for its parameters' names hold it.
    Own(Name),
    File(Name),
    /// The number of the label at an inlined function's name.
    Inlined(Name),
}

impl Text {
    pub(crate) fn push(&mut self, text: &str) {
        self.string.push_str(text);
    }

    pub(crate) fn push_number(&mut self, number: impl itoa::Integer) {
        self.push(itoa::Buffer::new().format(number));
    }

    pub(crate) fn push_name(&mut self, name: &Name) {
        self.push_placeholder(Placeholder::Global(name.clone()));
    }

    pub(crate) fn push_placeholder(&mut self, placeholder: Placeholder) {
        self.placeholders.push((self.string.len(), placeholder));
    }

    /// Records that the text from here on is for the IR instruction `origin`.
    pub(crate) fn set_origin(&mut self, origin: Origin) {
        if self.origins.last().is_none_or(|&(_, last)| last != origin.0) {
            self.origins.push((self.string.len() as u32, origin.0));
        }
    }

    pub(crate) fn append(&mut self, other: Text) {
        let start = self.string.len();
        // Leave room for the brace that ends a function.
        self.string.reserve_exact(other.string.len() + 2);
        self.string.push_str(&other.string);
        self.placeholders.extend(
            other.placeholders.into_iter().map(|(at, placeholder)| (start + at, placeholder)),
        );
        self.origins
            .extend(other.origins.into_iter().map(|(at, origin)| (start as u32 + at, origin)));
    }

    /// Copies whole lines of another text, without their origins.
    pub(crate) fn append_part(&mut self, other: &Text, part: Range<usize>) {
        let first = other.placeholders.partition_point(|&(at, _)| at < part.start);
        let placeholders = other.placeholders[first..].iter().take_while(|&&(at, _)| at < part.end);
        let start = self.string.len();
        self.placeholders.extend(
            placeholders.map(|(at, placeholder)| (start + at - part.start, placeholder.clone())),
        );
        self.push(&other.string[part]);
    }

    /// Lets `write!` be used without a result to discard.
    pub(crate) fn write_fmt(&mut self, arguments: fmt::Arguments) {
        fmt::Write::write_fmt(&mut self.string, arguments).expect("a string takes any text");
    }

    /// Makes this the text of a function, which [`names`](Self::names) then leaves out.
    pub(crate) fn set_owner(&mut self, function: &Name) {
        for (_, placeholder) in &mut self.placeholders {
            if matches!(placeholder, Placeholder::Global(name) if name == function) {
                *placeholder = Placeholder::Own(function.clone());
            }
        }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &Name> {
        self.placeholders.iter().filter_map(|(_, placeholder)| match placeholder {
            Placeholder::Global(name) => Some(name),
            Placeholder::Own(_) | Placeholder::File(_) | Placeholder::Inlined(_) => None,
        })
    }

    pub(crate) fn names_mut(&mut self) -> impl Iterator<Item = &mut Name> {
        self.placeholders.iter_mut().filter_map(|(_, placeholder)| match placeholder {
            Placeholder::Global(name) => Some(name),
            Placeholder::Own(_) | Placeholder::File(_) | Placeholder::Inlined(_) => None,
        })
    }

    /// Appends the text to `out`, with its placeholders resolved.
    pub(crate) fn fill<'a, 'name>(
        &'a self,
        out: &mut String,
        ptx_name: impl Fn(&'a Name) -> &'name str,
        tables: &mut DebugTables<'a>,
    ) {
        let mut done = 0;
        let mut own = None;
        for (at, placeholder) in &self.placeholders {
            out.push_str(&self.string[done..*at]);
            match placeholder {
                Placeholder::Global(name) => out.push_str(ptx_name(name)),
                Placeholder::Own(name) => out.push_str(own.get_or_insert_with(|| ptx_name(name))),
                Placeholder::File(path) => {
                    out.push_str(itoa::Buffer::new().format(tables.file_number(path)))
                }
                Placeholder::Inlined(name) => {
                    out.push_str(itoa::Buffer::new().format(tables.function_number(name)))
                }
            }
            done = *at;
        }
        out.push_str(&self.string[done..]);
    }
}
