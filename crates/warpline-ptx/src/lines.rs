//! Line information: `.loc` directives.
//!
//! The emitter notes only which IR instruction each run of code is for. Lines are put in
//! afterwards, so code whose source merely moves is not compiled again.

use warpline_ir::{Origin, SourceLine};

use crate::debug_tables::{DebugTables, FUNCTION_LABEL};
use crate::text::{Placeholder, Text};
use crate::{Code, PtxVersion, Target};

/// The first that has `inlined_at`.
const INLINED_AT_VERSION: PtxVersion = PtxVersion::new(72);

impl Code {
    /// The code with a `.loc` wherever the line changes; `None` if no instruction has a line.
    ///
    /// `chain_of` gives an instruction's own line, and then those of the calls that inlined it.
    pub fn with_lines<'a, Chain: Iterator<Item = &'a SourceLine>>(
        &self,
        target: Target,
        chain_of: impl Fn(Origin) -> Chain,
    ) -> Option<Code> {
        let has_chains = target.ptx.is_none_or(|version| version >= INLINED_AT_VERSION);
        let max_depth = if has_chains { usize::MAX } else { 1 };
        let mut text = Text::default();
        let mut version = self.version;
        let mut done = 0;
        // From the outermost call inwards.
        let mut current = Vec::new();
        for &(at, origin) in &self.text.origins {
            let mut chain: Vec<_> = chain_of(Origin(origin)).take(max_depth).collect();
            chain.reverse();
            if chain.is_empty() || chain == current {
                continue;
            }
            // What comes before the first line, such as reading the parameters, counts as part of it.
            let at = if current.is_empty() { self.text.origins[0].0 } else { at } as usize;
            text.append_part(&self.text, done..at);
            done = at;
            // ptxas knows a call by the last `.loc` that it saw there.
            let shared = chain.iter().zip(&current).take_while(|(new, old)| new == old).count();
            for depth in shared.min(chain.len() - 1)..chain.len() {
                write_loc(&mut text, chain[depth], depth.checked_sub(1).map(|outer| chain[outer]));
            }
            if chain.len() > 1 {
                version = version.max(INLINED_AT_VERSION);
            }
            current = chain;
        }
        current.first()?;
        text.append_part(&self.text, done..self.text.string.len());
        Some(Code { text, version, demands: self.demands.clone(), ..*self })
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
                &mut DebugTables::default(),
            );
            (origin, text)
        };
        starts.iter().zip(ends).map(piece).collect()
    }
}

fn write_loc(text: &mut Text, line: &SourceLine, call: Option<&SourceLine>) {
    text.push("\t.loc ");
    write_position(text, line);
    if let Some(call) = call {
        write!(text, ", function_name {FUNCTION_LABEL}");
        let name = line.function.clone().unwrap_or_else(|| "".into());
        text.push_placeholder(Placeholder::Inlined(name));
        text.push(", inlined_at ");
        write_position(text, call);
    }
    text.push("\n");
}

fn write_position(text: &mut Text, SourceLine { file, line, column, .. }: &SourceLine) {
    text.push_placeholder(Placeholder::File(file.clone()));
    write!(text, " {line} {column}");
}
