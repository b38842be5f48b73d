//! One run of clang: its command line, the files that it sees, and what it says of itself.

use std::fs;
use std::process::Command;

use anyhow::Context;
use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::FxHashSet;
use serde_json::json;

use super::dependencies::Recorder;
use super::{Clang, Dependencies, Request, Translation, prelude, words};
use crate::depfile;
use crate::tool::{self, Scratch, Stop};

/// A text that clang is to find at `path`, whatever the disk has there.
#[derive(Clone, Copy)]
pub(super) struct Given<'a> {
    pub(super) path: &'a Utf8Path,
    pub(super) text: &'a [u8],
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
    let run = Run::on_source(clang, request, &request.text, first, None, stop)?;
    run.into_translation(request, Dependencies::default())
}

impl Run {
    /// Translates `text` under the name of the source, with the arguments in `first` before all others.
    pub(super) fn on_source(
        clang: &Clang,
        request: &Request<'_>,
        text: &[u8],
        first: Vec<String>,
        also: Option<Given<'_>>,
        stop: Stop<'_>,
    ) -> anyhow::Result<Run> {
        let source = tool::operand(request.source);
        let given: Vec<_> = also.into_iter().chain([Given { path: &source, text }]).collect();
        let arguments = [&first, &request.parsing, &request.writing].into_iter().flatten();
        Run::new(clang, arguments.map(|it| &**it).chain([source.as_str()]), &given, stop)
    }

    pub(super) fn new<'a>(
        clang: &Clang,
        arguments: impl Iterator<Item = &'a str>,
        given: &[Given<'_>],
        stop: Stop<'_>,
    ) -> anyhow::Result<Run> {
        let scratch = Scratch::new()?;
        let [output, depfile] = ["output", "output.d"].map(|name| scratch.path.join(name));
        let mut command = Command::new(&clang.program);
        command.arg("-ivfsoverlay").arg(write_overlay(&scratch, given)?);
        command.args(["-Xclang", "-v", "-fno-crash-diagnostics", "-MD", "-MT", "output", "-MF"]);
        command.arg(&depfile).arg("-o").arg(&output).args(arguments);
        let finished = tool::run(&mut command, stop)?;
        let (banner, messages) = split_banner(&finished.messages);
        let read = fs::read(depfile).ok().map(|it| depfile::read(&String::from_utf8_lossy(&it)));
        // The driver answers for a crash with a status of its own.
        let code = finished.status.code().filter(|code| matches!(code, 0 | 1));
        Ok(Run { code, messages, banner, output, read, scratch })
    }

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
        let started = tool::last_change(&self.scratch.path.join(OVERLAY).metadata()?);
        let mut recorder = Recorder::new(&search_path, started);
        if is_real {
            recorder.add_copied(main.path, main.text);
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

/// The name under which clang sees the leading directives of a source.
pub(super) const PREAMBLE: &str = "warpline-preamble.h";
const OVERLAY: &str = "overlay.json";

fn is_virtual(path: &Utf8Path) -> bool {
    prelude::holds(path) || path.file_name() == Some(PREAMBLE)
}

/// Describes the prelude and the `given` files to clang's virtual file system.
fn write_overlay(scratch: &Scratch, given: &[Given<'_>]) -> anyhow::Result<Utf8PathBuf> {
    let prelude = prelude::files();
    let prelude = prelude.iter().map(|(path, text)| Given { path, text });
    let mut roots = Vec::new();
    for (index, file) in prelude.chain(given.iter().copied()).enumerate() {
        let copy = scratch.write(&index.to_string(), file.text)?;
        let name = camino::absolute_utf8(file.path)?;
        roots.push(json!({ "type": "file", "name": name, "external-contents": copy }));
    }
    let overlay = json!({ "version": 0, "use-external-names": false, "roots": roots });
    scratch.write(OVERLAY, overlay.to_string())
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
