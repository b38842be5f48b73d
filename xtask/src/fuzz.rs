use clap::Args;
use xshell::{Shell, cmd};

/// Run the test of random kernels on more seeds; needs only Rust
#[derive(Args)]
pub(crate) struct Fuzz {
    /// The first seed
    #[arg(long, default_value_t = 1000)]
    first: u64,

    /// How many kernels
    #[arg(long, default_value_t = 1000)]
    count: u64,

    /// Also hold each against z3, ptxas and LLVM, which takes far longer
    #[arg(long)]
    peers: bool,
}

impl Fuzz {
    pub(crate) fn run(self, shell: &Shell) -> anyhow::Result<()> {
        if self.peers {
            crate::conformance::require_peers(shell)?;
        }
        let peers = self.peers.then_some("--include-ignored");
        cmd!(
            shell,
            "cargo test --locked --profile quick -p warpline --test random_kernels -- {peers...}"
        )
        .env("WARPLINE_SEEDS", format!("{}..{}", self.first, self.first.saturating_add(self.count)))
        .run()?;
        Ok(())
    }
}
