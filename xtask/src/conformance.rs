use anyhow::{Context, ensure};
use clap::Args;
use xshell::{Shell, cmd};

/// Each program that the tests need, with where to get it.
const PEERS: &[(&str, &str)] = &[
    ("z3", "Debian's `z3`"),
    ("llc-22", "Debian's `llvm-22`"),
    ("opt-22", "Debian's `llvm-22`"),
    ("ptxas", "the CUDA toolkit"),
    ("chromium", "Debian's `chromium`"),
];

/// Run the tests that need z3, ptxas, LLVM or a browser; fails if one of those is missing
#[derive(Args)]
pub(crate) struct Conformance {}

impl Conformance {
    pub(crate) fn run(self, shell: &Shell) -> anyhow::Result<()> {
        require_peers(shell)?;
        // A test is marked as ignored exactly when it needs another program.
        cmd!(shell, "cargo test --locked --workspace --tests --quiet -- --ignored")
            .run()
            .context("a test fails")
    }
}

pub(crate) fn require_peers(shell: &Shell) -> anyhow::Result<()> {
    let is_missing = |program: &str| cmd!(shell, "{program} --version").quiet().read().is_err();
    let missing = PEERS.iter().filter(|peer| is_missing(peer.0));
    let missing: Vec<_> =
        missing.map(|(program, source)| format!("{program}, from {source}")).collect();
    ensure!(missing.is_empty(), "these must be on the PATH:\n  {}", missing.join("\n  "));
    Ok(())
}
