//! A clang that is started ahead of the next save.
//!
//! Half of a short run goes on starting clang and loading the preamble. So this one's main file only
//! includes a pipe, at which it waits with all that done. If we die, the pipe's end releases it.

use std::io::{PipeWriter, Write};
use std::thread;

use camino::Utf8Path;
use memchr::memmem;
use warpline_cache::Key;

use super::directives::BYTE_ORDER_MARK;
use super::invocation::{Given, PIPED, Run, Started};
use super::{Clang, Request};
use crate::tool::{self, Stop};

/// Where the main file includes the pipe. No source has such a line, so messages can leave it out.
const LINE: u32 = i32::MAX as u32;

/// Dropping it ends the clang.
#[derive(Default)]
pub struct Standby(Option<Waiting>);

pub(super) struct Waiting {
    /// Of all that it was started with.
    key: Key,
    started: Started,
    pipe: PipeWriter,
}

impl Standby {
    /// A failure only costs the next save some time.
    pub(super) fn start(
        &mut self,
        key: Key,
        clang: &Clang,
        request: &Request<'_>,
        first: Vec<String>,
        preamble: Given<'_>,
    ) {
        let start = || {
            let (reader, pipe) = std::io::pipe()?;
            let main = format!("#line {LINE}\n#include \"{PIPED}\"\n");
            let text = main.as_bytes();
            let started =
                Started::on_source(clang, request, text, first, Some(preamble), Some(reader))?;
            anyhow::Ok(Waiting { key, started, pipe })
        };
        self.0 = cfg!(target_os = "linux").then(start).and_then(Result::ok);
    }

    /// The clang, if it was started for `key` and can read `text` as a main file would be read.
    pub(super) fn take(&mut self, key: Key, text: &[u8]) -> Option<Waiting> {
        let sees_the_difference = memmem::find(text, b"__INCLUDE_LEVEL__").is_some();
        self.0.take().filter(|waiting| waiting.key == key && !sees_the_difference)
    }
}

impl Waiting {
    pub(super) fn run(self, source: &Utf8Path, text: &[u8], stop: Stop<'_>) -> anyhow::Result<Run> {
        let Waiting { started, mut pipe, .. } = self;
        let source = tool::operand(source);
        let name: String = source.as_str().bytes().map(|byte| format!("\\{byte:03o}")).collect();
        let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
        let contents = [format!("#line 1 \"{name}\"\n").as_bytes(), text].concat();
        started.note_time()?;
        let mut run = thread::scope(|scope| {
            // It fails only if clang has ended, which its status then shows.
            scope.spawn(move || _ = pipe.write_all(&contents));
            started.finish(stop)
        })?;
        run.messages =
            run.messages.replace(&format!("In file included from {source}:{LINE}:\n"), "");
        Ok(run)
    }
}
