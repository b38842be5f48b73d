//! PTX text in which the names of globals are still open.
//!
//! What a private global is called in PTX depends on the other names in its module. Leaving that
//! to assembly keeps a function's code independent of them.

use std::fmt;

use warpline_ir::Name;

#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Text {
    pub(crate) string: String,
    /// In order of position.
    slots: Vec<(usize, Name)>,
}

impl Text {
    pub(crate) fn push(&mut self, text: &str) {
        self.string.push_str(text);
    }

    pub(crate) fn push_number(&mut self, number: impl itoa::Integer) {
        self.push(itoa::Buffer::new().format(number));
    }

    pub(crate) fn push_name(&mut self, name: &Name) {
        self.slots.push((self.string.len(), name.clone()));
    }

    pub(crate) fn append(&mut self, other: Text) {
        let start = self.string.len();
        self.slots.extend(other.slots.into_iter().map(|(at, name)| (start + at, name)));
        self.push(&other.string);
    }

    /// Lets `write!` be used without a result to discard.
    pub(crate) fn write_fmt(&mut self, arguments: fmt::Arguments) {
        fmt::Write::write_fmt(&mut self.string, arguments).expect("a string takes any text");
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &Name> {
        self.slots.iter().map(|(_, name)| name)
    }

    pub(crate) fn names_mut(&mut self) -> impl Iterator<Item = &mut Name> {
        self.slots.iter_mut().map(|(_, name)| name)
    }

    pub(crate) fn fill<'a>(&self, out: &mut String, spell: impl Fn(&Name) -> &'a str) {
        let mut done = 0;
        for (at, name) in &self.slots {
            out.push_str(&self.string[done..*at]);
            out.push_str(spell(name));
            done = *at;
        }
        out.push_str(&self.string[done..]);
    }
}
