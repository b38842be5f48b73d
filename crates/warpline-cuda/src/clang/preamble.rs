//! The prelude and a source's leading headers, parsed once and kept in the cache.
//!
//! clang does not check a preamble, since it would go by sizes and time stamps. We compare all the
//! contents, on another thread while clang is using it already, and start over if one differs.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, thread};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use warpline_cache::{Cache, Key};

use super::directives::Directives;
use super::invocation::{self, Given, PREAMBLE, Run};
use super::{Clang, Dependencies, Request, Translation, prelude, words};
use crate::tool::{self, Stop};

/// The variables that add to clang's command line, beside those that its search path shows.
const VARIABLES: [&str; 2] = ["CCC_OVERRIDE_OPTIONS", "SOURCE_DATE_EPOCH"];

#[derive(Serialize, Deserialize)]
struct Preamble {
    /// The precompiled header in the cache; `None` if these headers must be parsed each time.
    file: Option<Key>,
    banner: String,
    warnings: String,
    dependencies: Dependencies,
}

struct Translator<'a> {
    clang: &'a Clang,
    request: &'a Request<'a>,
    cache: &'a Cache,
    directives: Directives,
    /// Where clang sees the directives.
    path: Utf8PathBuf,
}

pub(super) fn translate(
    clang: &Clang,
    request: &Request<'_>,
    cache: &Cache,
    stop: Stop<'_>,
) -> anyhow::Result<Translation> {
    let directives = Directives::split(&request.text);
    // Only a name in quotes is looked for beside the source. Others can be shared between folders.
    let is_local = |line: &[u8]| {
        let has = |word: &[u8]| memchr::memmem::find(line, word).is_some();
        has(b"\"") || has(b"include") && !has(b"<")
    };
    let is_local = directives.text.split(|&it| it == b'\n').any(is_local);
    let neighbour = if is_local { tool::operand(request.source) } else { "/warpline/_".into() };
    let path = neighbour.with_file_name(PREAMBLE);
    let translator = Translator { clang, request, cache, directives, path };
    let key = translator.key()?;
    if let Some(preamble) = cache.get(key)
        && let Some(translation) = translator.reuse(preamble, stop)?
    {
        return Ok(translation);
    }
    translator.precompile(key, stop)
}

impl Translator<'_> {
    fn key(&self) -> anyhow::Result<Key> {
        let Clang { program, version, .. } = self.clang;
        let ours = ("preamble", env!("CARGO_PKG_VERSION"), *prelude::DIGEST);
        let surroundings = (env::current_dir()?, VARIABLES.map(env::var_os));
        let command = (program, version, &self.request.parsing);
        Ok(Key::of(&(ours, surroundings, command, &self.path, &self.directives.text)))
    }

    /// `None` if the preamble is stale or damaged.
    fn reuse(&self, preamble: Preamble, stop: Stop<'_>) -> anyhow::Result<Option<Translation>> {
        let Some(file) = preamble.file else {
            let parse = || invocation::parse_whole(self.clang, self.request, stop);
            return preamble.dependencies.is_current().then(parse).transpose();
        };
        let is_stale = AtomicBool::new(false);
        let run = thread::scope(|scope| {
            scope.spawn(|| {
                let is_sound = preamble.dependencies.is_current() && self.cache.has_file(file);
                is_stale.store(!is_sound, Relaxed);
            });
            self.run_with(self.cache.path(file), &|| is_stale.load(Relaxed) || stop())
        });
        if is_stale.into_inner() {
            return Ok(None);
        }
        let run = run?;
        // Another process may have evicted the file, or a script may have started another clang.
        if run.code.is_none() || run.banner != preamble.banner || is_about_the_preamble(&run) {
            return Ok(None);
        }
        self.finish(run, preamble).map(Some)
    }

    fn precompile(&self, key: Key, stop: Stop<'_>) -> anyhow::Result<Translation> {
        let entry = prelude::entry();
        let arguments = ["-include", entry.as_str()].into_iter();
        let arguments = arguments.chain(self.request.parsing.iter().map(|it| &**it)).chain([
            "-include",
            self.path.as_str(),
            "-S",
            "-Xclang",
            "-emit-pch",
            "-fpch-instantiate-templates",
            // Or `#pragma once` would not know a header again that has only been touched.
            "-Xclang",
            "-fno-pch-timestamp",
            "-",
        ]);
        let built = Run::new(self.clang, arguments, &[self.given()], stop)?;
        // The headers may be wrong only without what follows them. If not, this gives the errors.
        if built.code != Some(0) {
            return invocation::parse_whole(self.clang, self.request, stop);
        }
        let (run, preamble) = thread::scope(|scope| {
            let stored = scope.spawn(|| self.store(key, &built));
            (self.run_with(&built.output, stop), stored.join().expect("storing does not panic"))
        });
        let preamble = preamble?;
        let run = run?;
        if preamble.dependencies.has_volatile_macro || run.code.is_none() {
            return invocation::parse_whole(self.clang, self.request, stop);
        }
        self.finish(run, preamble)
    }

    fn store(&self, key: Key, built: &Run) -> anyhow::Result<Preamble> {
        let dependencies = built.dependencies(self.given(), false, &Dependencies::default())?;
        let is_reusable = !dependencies.is_outdated && !dependencies.has_volatile_macro;
        let preamble = Preamble {
            file: is_reusable.then(|| self.cache.put_file(built.output.as_ref())).flatten(),
            banner: built.banner.clone(),
            warnings: built.messages.clone(),
            dependencies,
        };
        if preamble.file.is_some() || preamble.dependencies.has_volatile_macro {
            self.cache.put(key, &preamble);
        }
        Ok(preamble)
    }

    fn run_with(&self, file: impl AsRef<std::path::Path>, stop: Stop<'_>) -> anyhow::Result<Run> {
        let file = <&Utf8Path>::try_from(file.as_ref())?.as_str();
        let first = ["-Xclang", "-include-pch", "-Xclang", file, "-Xclang", "-fno-validate-pch"];
        let text = &self.directives.rest;
        Run::on_source(self.clang, self.request, text, words(first), Some(self.given()), stop)
    }

    fn finish(&self, mut run: Run, preamble: Preamble) -> anyhow::Result<Translation> {
        run.messages = self.with_source_places(&(preamble.warnings + &run.messages));
        run.into_translation(self.request, preamble.dependencies)
    }

    fn given(&self) -> Given<'_> {
        Given { path: &self.path, text: &self.directives.text }
    }

    /// Turns each place in the directives into that in the source.
    fn with_source_places(&self, messages: &str) -> String {
        let rewrite = |line: &str| {
            let (before, after) = line.split_once(&format!("{PREAMBLE}:"))?;
            let (number, after) = after.split_once(':')?;
            let number = self.directives.source_lines.get(number.parse::<usize>().ok()? - 1)?;
            let lead = ["In file included from "].into_iter().find(|it| before.starts_with(it));
            Some(format!("{}{}:{number}:{after}", lead.unwrap_or(""), self.request.source))
        };
        let lines =
            messages.lines().filter(|it| !it.starts_with("In file included from <built-in>"));
        lines.map(|line| rewrite(line).unwrap_or_else(|| line.to_owned()) + "\n").collect()
    }
}

fn is_about_the_preamble(run: &Run) -> bool {
    let says = |words| run.messages.contains(words);
    run.code != Some(0) && ["PCH file", "AST file", "precompiled"].into_iter().any(says)
}
