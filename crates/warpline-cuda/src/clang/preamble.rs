//! The prelude and a source's leading headers, parsed once and kept in the cache.
//!
//! clang checks only the sizes of a preamble's headers. We compare all their contents, on another
//! thread while clang is using it already, and start over if one differs.

mod hazards;
mod own_headers;
mod prune;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, fs, thread};

use anyhow::ensure;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use warpline_cache::{Cache, Key};

use self::own_headers::OwnHeaders;
use super::directives::{self, Directives, Extent};
use super::invocation::{self, Given, PREAMBLE, Run, Started};
use super::standby::{Standby, Waiting};
use super::{Clang, Dependencies, Request, Translation, prelude, words};
use crate::tool::{self, Cancelled, Stop};

/// The variables that add to clang's command line, beside those that its search path shows.
const VARIABLES: [&str; 2] = ["CCC_OVERRIDE_OPTIONS", "SOURCE_DATE_EPOCH"];

#[derive(Serialize, Deserialize)]
struct Preamble {
    /// The precompiled header in the cache; `None` if these headers must be parsed each time.
    file: Option<Key>,
    banner: String,
    warnings: String,
    dependencies: Dependencies,
    own_headers: Option<OwnHeaders>,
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
    mut standby: Option<&mut Standby>,
    stop: Stop<'_>,
) -> anyhow::Result<Translation> {
    let mut tried = None;
    for extent in [Extent::AllHeaders, Extent::Libraries] {
        let translator = Translator::new(clang, request, cache, extent);
        let key = translator.key()?;
        if tried.replace(key) != Some(key)
            && let Some(translation) = translator.translate(key, standby.as_deref_mut(), stop)?
        {
            return Ok(translation);
        }
    }
    invocation::parse_whole(clang, request, stop)
}

impl<'a> Translator<'a> {
    fn new(
        clang: &'a Clang,
        request: &'a Request<'a>,
        cache: &'a Cache,
        extent: Extent,
    ) -> Translator<'a> {
        let directives = Directives::split(&request.text, extent);
        // A preamble that looks for nothing beside the source is shared between folders.
        let is_local =
            directives.text.split(|&it| it == b'\n').any(directives::looks_beside_source);
        let neighbour = if is_local { tool::operand(request.source) } else { "/warpline/_".into() };
        Translator { clang, request, cache, directives, path: neighbour.with_file_name(PREAMBLE) }
    }

    /// `None` if these directives cannot be precompiled, or should not be for now.
    fn translate(
        &self,
        key: Key,
        mut standby: Option<&mut Standby>,
        stop: Stop<'_>,
    ) -> anyhow::Result<Option<Translation>> {
        // One save may cancel a build or two, and the standby should be left for the last.
        ensure!(!stop(), Cancelled);
        let reused = match self.cache.get::<Preamble>(key) {
            Some(Preamble { file: None, dependencies, .. }) if dependencies.is_current() => {
                return Ok(None);
            }
            Some(Preamble { own_headers: Some(own), .. }) if own.are_being_edited() => {
                return Ok(None);
            }
            Some(preamble @ Preamble { file: Some(file), .. }) => {
                let waiting = standby
                    .as_mut()
                    .and_then(|it| it.take(self.standby_key(key, file), &self.directives.rest));
                self.reuse(&preamble, file, waiting, stop)?.map(|run| (run, preamble))
            }
            _ => None,
        };
        let done = if reused.is_some() { reused } else { self.precompile(key, stop)? };
        let Some((mut run, preamble)) = done else { return Ok(None) };
        if let (Some(standby), Some(file)) = (standby, preamble.file) {
            let first = including(&self.cache.path(file))?;
            standby.start(
                self.standby_key(key, file),
                self.clang,
                self.request,
                first,
                self.given(),
            );
        }
        run.messages = self.with_source_places(&(preamble.warnings + &run.messages));
        run.into_translation(self.request, preamble.dependencies).map(Some)
    }

    fn standby_key(&self, key: Key, file: Key) -> Key {
        Key::of(&(key, file, self.request.source, &self.request.writing))
    }

    fn key(&self) -> anyhow::Result<Key> {
        let Clang { program, version, .. } = self.clang;
        let ours = ("preamble", env!("CARGO_PKG_VERSION"), *prelude::DIGEST);
        let surroundings = (env::current_dir()?, VARIABLES.map(env::var_os));
        let settings = version.lines().filter_map(|it| it.strip_prefix("Configuration file: "));
        let files = settings.map(Utf8Path::new).chain([&**program]).map(tool::identity);
        let command = (files.collect::<Vec<_>>(), version, &self.request.parsing);
        Ok(Key::of(&(ours, surroundings, command, &self.path, &self.directives.text)))
    }

    /// `None` if the preamble is stale or damaged.
    fn reuse(
        &self,
        preamble: &Preamble,
        file: Key,
        waiting: Option<Waiting>,
        stop: Stop<'_>,
    ) -> anyhow::Result<Option<Run>> {
        let is_stale = AtomicBool::new(false);
        // A standby has the file open, and the run before it found that whole.
        let is_checked = waiting.is_some();
        let run = thread::scope(|scope| {
            scope.spawn(|| {
                let is_sound =
                    preamble.dependencies.is_current() && (is_checked || self.cache.has_file(file));
                is_stale.store(!is_sound, Relaxed);
            });
            let stop = &|| is_stale.load(Relaxed) || stop();
            match waiting {
                Some(waiting) => waiting.run(self.request.source, &self.directives.rest, stop),
                None => self.run_with(&self.cache.path(file), stop),
            }
        });
        if is_stale.into_inner() {
            return Ok(None);
        }
        let run = run?;
        // Another process may have evicted the file, or a script may have started another clang.
        let is_sound = run.code.is_some() && run.banner == preamble.banner;
        Ok((is_sound && !is_about_the_preamble(&run)).then_some(run))
    }

    fn precompile(&self, key: Key, stop: Stop<'_>) -> anyhow::Result<Option<(Run, Preamble)>> {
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
        let built = Started::new(self.clang, arguments, &[self.given()], None)?.finish(stop)?;
        // The headers may be wrong only without what follows them.
        if built.code != Some(0) {
            return Ok(None);
        }
        let dependencies = built.dependencies(self.given(), false, &Dependencies::default())?;
        let mut preamble = Preamble {
            file: None,
            banner: built.banner,
            warnings: built.messages,
            own_headers: OwnHeaders::of(&self.directives.text, &dependencies),
            dependencies,
        };
        if self.is_changed_by_precompiling(&preamble.dependencies) {
            self.cache.put(key, &preamble);
            return Ok(None);
        }
        let mut header = fs::read(&built.output)?;
        prune::prune(&mut header, &self.request.parsing);
        fs::write(&built.output, &header)?;
        let run = thread::scope(|scope| {
            scope.spawn(|| self.store(key, &mut preamble, &header));
            self.run_with(built.output.as_ref(), stop)
        })?;
        Ok(run.code.map(|_| (run, preamble)))
    }

    fn is_changed_by_precompiling(&self, headers: &Dependencies) -> bool {
        let toolkit = self.clang.toolkit.include_dirs();
        let mut others =
            headers.files().filter(|path| !toolkit.iter().any(|it| path.starts_with(it)));
        hazards::has_any(&self.directives.text)
            || others.any(|path| fs::read(path).map_or(true, |text| hazards::has_any(&text)))
    }

    fn store(&self, key: Key, preamble: &mut Preamble, header: &[u8]) {
        if !preamble.dependencies.is_outdated {
            preamble.file = self.cache.put_file(header);
        }
        if preamble.file.is_some() {
            self.cache.put(key, preamble);
        }
    }

    fn run_with(&self, file: &Path, stop: Stop<'_>) -> anyhow::Result<Run> {
        let Translator { clang, request, directives, .. } = self;
        Started::on_source(
            clang,
            request,
            &directives.rest,
            including(file)?,
            Some(self.given()),
            None,
        )?
        .finish(stop)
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

/// Not with `-fno-validate-pch`: that would define each `-D` macro again after the headers.
fn including(file: &Path) -> anyhow::Result<Vec<String>> {
    let file = <&Utf8Path>::try_from(file)?.as_str();
    Ok(words(["-Xclang", "-include-pch", "-Xclang", file]))
}

fn is_about_the_preamble(run: &Run) -> bool {
    let says = |words| run.messages.contains(words);
    run.code != Some(0) && ["PCH file", "AST file", "precompiled"].into_iter().any(says)
}
