use clap::Args;
use xshell::{Shell, cmd};

/// Check formatting, lints and types, and run the tests; needs only Rust
#[derive(Args)]
pub(crate) struct Check {
    /// Rewrite the snapshots to match what the code now does
    #[arg(long)]
    bless: bool,
}

impl Check {
    pub(crate) fn run(self, shell: &Shell) -> anyhow::Result<()> {
        cmd!(shell, "cargo fmt --all --check").run()?;
        // Clippy runs the compiler's type check too.
        cmd!(shell, "cargo clippy --locked --workspace --all-targets -- -D warnings").run()?;
        let bless = self.bless.then_some(("UPDATE_EXPECT", "1"));
        cmd!(shell, "cargo test --locked --workspace --quiet").envs(bless).run()?;
        #[cfg(target_os = "linux")]
        crate::python::test_without_wheel(shell)?;
        Ok(())
    }
}
