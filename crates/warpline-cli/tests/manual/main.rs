//! Runs the commands of the README and the manual, and follows their links.
//!
//! Each page runs from top to bottom, in a fresh copy of `docs/examples`. The words after a code
//! block's language say what to do with it:
//!
//! | block | is |
//! | --- | --- |
//! | `sh` | run, and must succeed; `watch` is stopped after its first build |
//! | `sh fails` | run, and must exit with 1 |
//! | `sh tools` | run only by `cargo xtask conformance`, since it needs more than Rust |
//! | `sh in=FOLDER` | run in that folder of the examples |
//! | `sh checkout` | run by `cargo xtask package`, since it builds warpline |
//! | `sh no_run`, or indented | not run, since it needs a GPU, say |
//! | `text output` | what the block before prints, among other lines; `...` stands for any text |
//! | `LANGUAGE file=NAME` | saved under that name |
//!
//! The flags of a command that is not run, or that a sentence mentions, must at least be known.

mod links;
mod page;
mod session;

use camino::Utf8Path;
use libtest_mimic::{Arguments, Trial};

use crate::page::Page;

fn main() {
    let root = Utf8Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let manual = root.join("docs").read_dir_utf8().unwrap().map(|it| it.unwrap().into_path());
    let others = ["README.md", "CHANGELOG.md"].map(|name| root.join(name));
    let mut trials = Vec::new();
    for path in manual.filter(|path| path.extension() == Some("md")).chain(others) {
        let page = Page::read(&path).unwrap();
        let trial = |name: &str, check: fn(&Page) -> anyhow::Result<()>| {
            let page = page.clone();
            let name = format!("{}: {name}", path.strip_prefix(&root).unwrap());
            Trial::test(name, move || Ok(check(&page).map_err(|error| format!("{error:#}"))?))
        };
        trials.push(trial("links", links::check));
        if cfg!(unix) {
            trials.push(trial("commands", session::run_without_tools));
        }
        if cfg!(unix) && page.blocks.iter().any(|block| block.has("tools")) {
            trials.push(trial("commands with tools", session::run_all).with_ignored_flag(true));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
