//! What the sources call the parts of one function, and where those stand.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use warpline_ir::{LocalNames, Origin, SourceMap, Span, print};

use crate::db::open::{self, Item};
use crate::db::{Database, Program, bottom_up};
use crate::driver::backtrace::Backtrace;
use crate::driver::places;

pub(super) struct Sources<'db> {
    db: &'db Database,
    item: Item<'db>,
    texts: RefCell<FxHashMap<Item<'db>, Option<Rc<Text<'db>>>>>,
}

/// The text of the function itself, or of one that was inlined.
struct Text<'db> {
    bytes: &'db [u8],
    map: &'db SourceMap,
    names: LocalNames,
    /// The line that holds its name; `None` in bitcode.
    name_line: Option<usize>,
    line_ends: Vec<usize>,
}

impl<'db> Sources<'db> {
    pub(super) fn new(db: &'db Database, item: Item<'db>) -> Sources<'db> {
        Sources { db, item, texts: RefCell::default() }
    }

    pub(super) fn value_name(&self, origin: Origin) -> Option<String> {
        let (item, origin) = bottom_up::inlined_at(self.db, self.item, origin).next()?;
        let text = self.text(item)?;
        let number =
            || text.number_at(*text.map.insts.get(origin)?, "%").filter(|_| item == self.item);
        text.names.values.get(origin)?.as_ref().map(print::local_name).or_else(number)
    }

    /// Of a stack slot. clang adds a suffix to a parameter's, and LLVM one for each inlining.
    pub(super) fn variable_name(&self, origin: Origin) -> Option<String> {
        let (item, origin) = bottom_up::inlined_at(self.db, self.item, origin).next()?;
        let name = self.text(item)?.names.values.get(origin)?.as_ref()?.to_string();
        Some(name.trim_end_matches(".i").trim_end_matches(".addr").to_owned())
    }

    pub(super) fn block_name(&self, label: u32) -> Option<String> {
        let text = self.text(self.item)?;
        let number = || text.number_at(*text.map.labels.get(label as usize)?, "");
        text.names.labels.get(label as usize)?.as_ref().map(print::local_name).or_else(number)
    }

    pub(super) fn place_of_function(&self) -> String {
        let in_ir = || self.text(self.item).map(|text| self.in_ir(self.item, &text, text.map.name));
        self.source_line(None).or_else(in_ir).unwrap_or_default()
    }

    /// For an instruction from a library or a system header, that of the user's call.
    pub(super) fn place(&self, origin: Origin) -> String {
        if let Some(line) = self.source_line(Some(origin)) {
            return line;
        }
        let inputs = Program::get(self.db).inputs(self.db);
        let mut trace = bottom_up::inlined_at(self.db, self.item, origin);
        let written = trace.find(|(item, _)| inputs.contains(&item.source(self.db)));
        let (item, origin) = written.unwrap_or((self.item, origin));
        let in_ir = || {
            let text = self.text(item)?;
            Some(self.in_ir(item, &text, *text.map.insts.get(origin)?))
        };
        in_ir().unwrap_or_default()
    }

    fn source_line(&self, origin: Option<Origin>) -> Option<String> {
        let at = Backtrace::new(self.db, &[(self.item, origin)])?.users_line();
        Some(format!("{}:{}", at.file, at.line))
    }

    fn in_ir(&self, item: Item<'db>, text: &Text, span: Span) -> String {
        let path = item.source(self.db).path(self.db);
        let line = |span: Span| text.line_ends.partition_point(|&end| end < span.start as usize);
        match text.name_line {
            Some(first) => format!("{path}:{}", first + line(span) - line(text.map.name)),
            None => path.to_string(),
        }
    }

    fn text(&self, item: Item<'db>) -> Option<Rc<Text<'db>>> {
        let read = || {
            let bytes = item.text(self.db);
            Some(Rc::new(Text {
                bytes,
                map: &open::parse(self.db, item).as_ref().ok()?.map,
                names: item.local_names(self.db).ok()?,
                name_line: Some(places::in_ir(self.db, item, None)?.line).filter(|&it| it != 0),
                line_ends: memchr::memchr_iter(b'\n', bytes).collect(),
            }))
        };
        self.texts.borrow_mut().entry(item).or_insert_with(read).clone()
    }
}

impl Text<'_> {
    /// `%12`, where the text has `sigil` and `12`, so that a reader finds the value in the file.
    fn number_at(&self, span: Span, sigil: &str) -> Option<String> {
        self.name_line?;
        let rest = self.bytes.get(span.range())?.strip_prefix(sigil.as_bytes())?;
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).map(|&it| char::from(it));
        Some(format!("%{}", digits.collect::<String>())).filter(|name| name.len() > 1)
    }
}
