use anyhow::{Context, ensure};
use clap::Args;
use xshell::{Shell, cmd};

use crate::program::{self, Profile};

/// Each program that the tests need, with where to get it.
const PEERS: &[(&str, &str)] = &[
    ("z3", "Debian's `z3`"),
    ("llc-22", "Debian's `llvm-22`"),
    ("opt-22", "Debian's `llvm-22`"),
    ("llvm-as-22", "Debian's `llvm-22`"),
    ("ptxas", "the CUDA toolkit"),
];

/// The same, for the page of `explain` and the examples of build systems.
const USERS_TOOLS: &[(&str, &str)] = &[
    ("chromium", "Debian's `chromium`"),
    ("clang-22", "Debian's `clang-22`"),
    ("make", "Debian's `make`"),
    ("cmake", "Debian's `cmake`"),
    ("ninja", "Debian's `ninja-build`"),
    ("bazel", "Debian's `bazel-bootstrap`"),
];

/// Run the tests that need other programs, and build the examples; fails if a program is missing
#[derive(Args)]
pub(crate) struct Conformance {}

impl Conformance {
    pub(crate) fn run(self, shell: &Shell) -> anyhow::Result<()> {
        require(shell, &[PEERS, USERS_TOOLS].concat())?;
        // A test is marked as ignored exactly when it needs another program.
        cmd!(shell, "cargo test --locked --workspace --tests --quiet -- --ignored")
            .run()
            .context("a test fails")?;
        #[cfg(unix)]
        crate::examples::Examples::all_with(program::build(shell, Profile::Debug)?).run(shell)?;
        Ok(())
    }
}

pub(crate) fn require_peers(shell: &Shell) -> anyhow::Result<()> {
    require(shell, PEERS)
}

fn require(shell: &Shell, programs: &[(&str, &str)]) -> anyhow::Result<()> {
    let is_missing = |program: &str| cmd!(shell, "{program} --version").quiet().read().is_err();
    let missing = programs.iter().filter(|peer| is_missing(peer.0));
    let missing: Vec<_> =
        missing.map(|(program, source)| format!("{program}, from {source}")).collect();
    ensure!(missing.is_empty(), "these must be on the PATH:\n  {}", missing.join("\n  "));
    Ok(())
}
