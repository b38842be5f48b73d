//! One run of clang: its command line, the files that it sees, and what it says of itself.

use std::fs;
use std::io::PipeReader;
use std::process::{Command, Stdio};

use anyhow::Context;
use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::FxHashSet;
use serde_json::json;

use super::dependencies::Recorder;
use super::{Clang, Dependencies, Request, Translation, prelude, words};
use crate::depfile;
use crate::tool::{self, Running, Scratch, Stop};

/// The name under which clang sees the leading directives of a source.
pub(super) const PREAMBLE: &str = "warpline-preamble.h";
pub(super) const PIPED: &str = "warpline-piped.h";
const OUTPUT: &str = "output";
const DEPFILE: &str = "output.d";
const CLOCK: &str = "clock";

/// A text that clang is to find at `path`, whatever the disk has there.
#[derive(Clone, Copy)]
pub(super) struct Given<'a> {
    pub(super) path: &'a Utf8Path,
    pub(super) text: &'a [u8],
}

pub(super) struct Started {
    running: Running,
    scratch: Scratch,
}

pub(super) struct Run {
    /// `None` if clang crashed.
    pub(super) code: Option<i32>,
    pub(super) messages: String,
    /// clang's account of its version and its search path.
    pub(super) banner: String,
    pub(super) output: Utf8PathBuf,
    /// `None` if a header was missing.
    read: Option<Vec<Utf8PathBuf>>,
    scratch: Scratch,
}

/// Translates the source with no preamble.
pub(super) fn parse_whole(
    clang: &Clang,
    request: &Request<'_>,
    stop: Stop<'_>,
) -> anyhow::Result<Translation> {
    let first = words(["-include", prelude::entry().as_str()]);
    let run = Started::on_source(clang, request, &request.text, first, None, None)?.finish(stop)?;
    run.into_translation(request, Dependencies::default())
}

impl Started {
    /// Translates `text` under the name of the source, with the arguments in `first` before all
    /// others. What comes through `pipe` is the file [`PIPED`], beside the source.
    pub(super) fn on_source(
        clang: &Clang,
        request: &Request<'_>,
        text: &[u8],
        first: Vec<String>,
        also: Option<Given<'_>>,
        pipe: Option<PipeReader>,
    ) -> anyhow::Result<Started> {
        let source = tool::operand(request.source);
        let given: Vec<_> = also.into_iter().chain([Given { path: &source, text }]).collect();
        let arguments = [&first, &request.parsing, &request.writing].into_iter().flatten();
        let pipe = pipe.map(|it| (source.with_file_name(PIPED), it));
        Started::new(clang, arguments.map(|it| &**it).chain([source.as_str()]), &given, pipe)
    }

    pub(super) fn new<'a>(
        clang: &Clang,
        arguments: impl Iterator<Item = &'a str>,
        given: &[Given<'_>],
        pipe: Option<(Utf8PathBuf, PipeReader)>,
    ) -> anyhow::Result<Started> {
        let scratch = Scratch::new()?;
        let (piped, input) = pipe.unzip();
        let mut command = Command::new(&clang.program);
        command.arg("-ivfsoverlay").arg(write_overlay(&scratch, given, piped.as_deref())?);
        command.args(["-Xclang", "-v", "-fno-crash-diagnostics", "-MD", "-MT", OUTPUT, "-MF"]);
        command.arg(scratch.path.join(DEPFILE)).arg("-o").arg(scratch.path.join(OUTPUT));
        let input = input.map_or_else(Stdio::null, Stdio::from);
        let started = Started { running: Running::start(command.args(arguments), input)?, scratch };
        started.note_time()?;
        Ok(started)
    }

    /// By the file system's clock. clang is taken to read the headers only from now on.
    pub(super) fn note_time(&self) -> anyhow::Result<()> {
        self.scratch.write(CLOCK, "now").map(drop)
    }

    pub(super) fn finish(self, stop: Stop<'_>) -> anyhow::Result<Run> {
        let Started { running, scratch } = self;
        let finished = running.finish(stop)?;
        let (banner, messages) = split_banner(&finished.messages);
        let read = fs::read(scratch.path.join(DEPFILE)).ok();
        let read = read.map(|it| depfile::read(&String::from_utf8_lossy(&it)));
        // The driver answers for a crash with a status of its own.
        let code = finished.status.code().filter(|code| matches!(code, 0 | 1));
        Ok(Run { code, messages, banner, output: scratch.path.join(OUTPUT), read, scratch })
    }
}

impl Run {
    /// `known` are the dependencies of the preamble.
    pub(super) fn into_translation(
        self,
        request: &Request<'_>,
        known: Dependencies,
    ) -> anyhow::Result<Translation> {
        let source = Given { path: request.source, text: &request.text };
        let mut dependencies = self.dependencies(source, true, &known)?;
        dependencies.extend(known);
        let is_users = |folder: &Utf8Path| {
            request
                .parsing
                .windows(2)
                .any(|pair| pair[0] == "-I" && Utf8Path::new(&pair[1]) == folder)
        };
        let classify = |folder: Utf8PathBuf| (folder.clone(), !is_users(&folder));
        dependencies.folders = search_path(&self.banner).into_iter().map(classify).collect();
        let output = (self.code == Some(0)).then(|| fs::read(&self.output)).transpose();
        let output = output.with_context(|| format!("clang wrote nothing for {}", source.path))?;
        Ok(Translation { output, messages: self.messages, dependencies })
    }

    /// What the run depended on, but for what is `known` already. The disk has `main` if `is_real`.
    pub(super) fn dependencies(
        &self,
        main: Given<'_>,
        is_real: bool,
        known: &Dependencies,
    ) -> anyhow::Result<Dependencies> {
        let search_path = search_path(&self.banner);
        let started = tool::last_change(&self.scratch.path.join(CLOCK).metadata()?);
        let mut recorder = Recorder::new(&search_path, started);
        if is_real {
            recorder.add_source(main.path, main.text);
        }
        recorder.scan(main.path, main.text);
        // A preamble lists its files again, by their full paths.
        let here = Utf8PathBuf::try_from(std::env::current_dir()?)?;
        let known = known.files().map(|it| &**it).chain([main.path]);
        let mut seen: FxHashSet<_> = known.map(|it| here.join(it)).collect();
        for path in self.read.iter().flatten() {
            if !is_virtual(path) && seen.insert(here.join(path)) {
                recorder.add_read(path);
            }
        }
        if self.read.is_none() {
            recorder.add_reachable();
        }
        Ok(recorder.finish())
    }
}

fn is_virtual(path: &Utf8Path) -> bool {
    prelude::holds(path) || matches!(path.file_name(), Some(PREAMBLE | PIPED))
}

/// Describes the prelude, the `given` files and the `piped` one to clang's virtual file system.
fn write_overlay(
    scratch: &Scratch,
    given: &[Given<'_>],
    piped: Option<&Utf8Path>,
) -> anyhow::Result<Utf8PathBuf> {
    let entry = |path: &Utf8Path, real: &Utf8Path| {
        let name = camino::absolute_utf8(path)?;
        anyhow::Ok(json!({ "type": "file", "name": name, "external-contents": real }))
    };
    let prelude = prelude::files();
    let prelude = prelude.iter().map(|(path, text)| Given { path, text });
    let mut roots = Vec::new();
    for (index, file) in prelude.chain(given.iter().copied()).enumerate() {
        roots.push(entry(file.path, &scratch.write(&index.to_string(), file.text)?)?);
    }
    roots.extend(piped.map(|path| entry(path, "/dev/stdin".into())).transpose()?);
    let overlay = json!({ "version": 0, "use-external-names": false, "roots": roots });
    scratch.write("overlay.json", overlay.to_string())
}

/// Parts what `-v` prints from the other messages.
fn split_banner(printed: &str) -> (String, String) {
    let parts = printed.split_once("clang -cc1 version").and_then(|(before, rest)| {
        let (banner, after) = rest.split_once("End of search list.\n")?;
        Some((banner.to_owned(), [before, after].concat()))
    });
    parts.unwrap_or_else(|| (String::new(), printed.to_owned()))
}

/// Including the folders that were left out because they do not exist.
fn search_path(banner: &str) -> Vec<Utf8PathBuf> {
    let folder = |line: &str| {
        let missing = line.strip_prefix("ignoring nonexistent directory \"");
        missing.and_then(|it| it.strip_suffix('"')).or(line.strip_prefix(' ')).map(Into::into)
    };
    banner.lines().skip(1).filter_map(folder).collect()
}
