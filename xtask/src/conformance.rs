use anyhow::{Context, ensure};
use clap::Args;
use xshell::{Shell, cmd};

use crate::program;

/// Each program that the tests need, with where to get it.
const PEERS: &[(&str, &str)] = &[
    ("z3", "Debian's `z3`"),
    ("llc-22", "Debian's `llvm-22`"),
    ("opt-22", "Debian's `llvm-22`"),
    ("llvm-as-22", "Debian's `llvm-22`"),
    ("ptxas", "the CUDA toolkit"),
];

/// The same, for CUDA source, the page of `explain` and the examples of build systems.
const USERS_TOOLS: &[(&str, &str)] = &[
    ("chromium", "Debian's `chromium`"),
    ("clang-22", "Debian's `clang-22`"),
    ("g++", "Debian's `g++`"),
    ("nvcc", "the CUDA toolkit"),
    ("cuobjdump", "the CUDA toolkit"),
    ("nvdisasm", "the CUDA toolkit"),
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
        crate::examples::Examples::all_with(program::built(shell, "debug")?).run(shell)?;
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
