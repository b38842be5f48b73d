//! Line information: `.loc` and `.file`.
//!
//! The emitter notes only which IR instruction each run of code is for. Lines are put in
//! afterwards, so code whose source merely moves is not compiled again.

use warpline_ir::{Origin, SourceLine};

use crate::Code;
use crate::files::Files;
use crate::text::{Placeholder, Text};

impl Code {
    /// The code with a `.loc` wherever the line changes; `None` if no instruction has a line.
    pub fn with_lines<'a>(
        &self,
        line_of: impl Fn(Origin) -> Option<&'a SourceLine>,
    ) -> Option<Code> {
        let marks = self.text.origins.iter();
        let mut lines: Vec<_> =
            marks.filter_map(|&(at, it)| Some((at as usize, line_of(Origin(it))?))).collect();
        lines.dedup_by_key(|&mut (_, line)| line);
        // What comes before the first line, such as reading the parameters, counts as part of it.
        lines.first_mut()?.0 = self.text.origins.first()?.0 as usize;

        let mut text = Text::default();
        text.string.reserve(self.text.string.len() + 16 * lines.len());
        let mut done = 0;
        for (at, SourceLine { file, line, column }) in lines {
            text.append_part(&self.text, done..at);
            done = at;
            text.push("\t.loc ");
            text.push_placeholder(Placeholder::File(file.clone()));
            for number in [line, column] {
                text.push(" ");
                text.push_number(*number);
            }
            text.push("\n");
        }
        text.append_part(&self.text, done..self.text.string.len());
        Some(Code { text, demands: self.demands.clone(), ..*self })
    }

    /// The text for people to read, cut where the IR instruction that it is for changes.
    pub fn split_by_origin(&self) -> Vec<(Option<Origin>, String)> {
        let marks = self.text.origins.iter().map(|&(at, it)| (at as usize, Some(Origin(it))));
        let starts: Vec<_> = [(0, None)].into_iter().chain(marks).collect();
        let ends = starts[1..].iter().map(|&(at, _)| at).chain([self.text.string.len()]);
        let piece = |(&(start, origin), end)| {
            let mut part = Text::default();
            let mut text = String::new();
            part.append_part(&self.text, start..end);
            part.fill(
                &mut text,
                |name| str::from_utf8(name.as_bytes()).unwrap_or("?"),
                &mut Files::default(),
            );
            (origin, text)
        };
        starts.iter().zip(ends).map(piece).collect()
    }
}
