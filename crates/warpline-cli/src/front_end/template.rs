//! The user's own front end: a command line with places for its files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::process::Command;
use std::str::FromStr;
use std::time::SystemTime;

use anyhow::{Context, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use warpline_cuda::depfile;
use warpline_cuda::tool::{self, Scratch, Stop};

use crate::report::Reporter;

/// A command line, split into words as a shell would. No shell runs it.
#[derive(Clone)]
pub(crate) struct Template(Vec<String>);

/// The files that the last run for one input read, as they were when it started.
#[derive(Default)]
pub(super) struct Stamps(BTreeMap<Utf8PathBuf, Option<Stamp>>);

#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    modified: SystemTime,
    size: u64,
    /// The device, the inode and its time of change. A copy may keep the time and the size.
    #[cfg(unix)]
    inode: (u64, u64, i64, i64),
}

const PLACEHOLDERS: [&str; 3] = ["{input}", "{output}", "{depfile}"];

impl FromStr for Template {
    type Err = &'static str;

    fn from_str(line: &str) -> Result<Template, &'static str> {
        let mut words = shlex::split(line).ok_or("a quotation mark is not closed")?;
        let has = |placeholder| words.iter().any(|word| word.contains(placeholder));
        match PLACEHOLDERS.map(has) {
            _ if words.is_empty() => return Err("the command is empty"),
            [true, true, _] => {}
            [false, false, false] => words
                .extend(["{input}", "-o", "{output}", "-MD", "-MF", "{depfile}"].map(String::from)),
            _ => return Err("a command with placeholders needs both {input} and {output}"),
        }
        Ok(Template(words))
    }
}

impl Template {
    fn command(&self, values: [&str; 3]) -> Command {
        // Word by word and in one sweep, so that a path is never split or expanded itself.
        let fill = |word: &String| {
            let fill_piece = |piece: &str| {
                let mut pairs = PLACEHOLDERS.iter().zip(values);
                let filled = pairs
                    .find_map(|(name, value)| Some([piece.strip_suffix(name)?, value].concat()));
                filled.unwrap_or_else(|| piece.to_owned())
            };
            word.split_inclusive('}').map(fill_piece).collect::<String>()
        };
        let mut command = Command::new(fill(&self.0[0]));
        command.args(self.0[1..].iter().map(fill));
        command
    }

    /// The IR of `input`.
    pub(super) fn run(
        &self,
        input: &Utf8Path,
        Stamps(read): &mut Stamps,
        stop: Stop<'_>,
        reporter: &mut Reporter,
    ) -> anyhow::Result<Vec<u8>> {
        read.insert(input.to_owned(), None);
        read.iter_mut().for_each(|(path, stamp)| *stamp = Stamp::of(path));
        let scratch = Scratch::new()?;
        let [output, depfile] = ["module.ll", "module.d"].map(|name| scratch.path.join(name));
        // The clock that stamps files lags behind ours, so ask that one.
        let started = fs::metadata(&scratch.path)?.modified()?;
        let operand = tool::operand(input);
        let values = [&operand, &output, &depfile].map(|path| path.as_str());
        let finished = tool::run(&mut self.command(values), stop)?;
        reporter.tool("front-end", &finished.messages);

        let listed =
            depfile::read(&String::from_utf8_lossy(&fs::read(depfile).unwrap_or_default()));
        // A failed run may have stopped before it reached some of the headers.
        if finished.status.success() {
            let listed: BTreeSet<_> = listed.iter().collect();
            read.retain(|path, _| path == input || listed.contains(path));
        }
        for path in listed {
            // One that was saved during the run may have been read before that.
            let was_at_rest =
                |stamp: &Stamp| !(started..=SystemTime::now()).contains(&stamp.modified);
            read.entry(path).or_insert_with_key(|path| Stamp::of(path).filter(was_at_rest));
        }
        ensure!(finished.status.success(), "the front end failed on {input} ({})", finished.status);
        fs::read(output).with_context(|| format!("the front end wrote no IR for {input}"))
    }
}

impl Stamps {
    pub(super) fn are_current(&self) -> bool {
        self.0.iter().all(|(path, stamp)| Stamp::of(path) == *stamp)
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        self.0.keys()
    }
}

impl Stamp {
    fn of(path: &Utf8Path) -> Option<Stamp> {
        let facts = fs::metadata(path).ok()?;
        Some(Stamp {
            modified: facts.modified().ok()?,
            size: facts.len(),
            #[cfg(unix)]
            inode: (facts.dev(), facts.ino(), facts.ctime(), facts.ctime_nsec()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(template: &str, input: &str) -> Vec<String> {
        let command = template.parse::<Template>().unwrap().command([input, "o.ll", "o.d"]);
        command.get_args().map(|word| word.display().to_string()).collect()
    }

    #[test]
    fn clangs_flags_are_added_unless_there_are_placeholders() {
        assert_eq!(
            words("cc '-DA B'", "k.cu"),
            ["-DA B", "k.cu", "-o", "o.ll", "-MD", "-MF", "o.d"]
        );
        assert_eq!(
            words("rustc {input} --emit=llvm-ir={output},dep-info={depfile}", "k.rs"),
            ["k.rs", "--emit=llvm-ir=o.ll,dep-info=o.d"]
        );
    }

    #[test]
    fn a_path_stays_one_word_as_it_is() {
        assert_eq!(words("cc {input} {output}", "a {output}; $(b)"), ["a {output}; $(b)", "o.ll"]);
    }
}
