use std::process::ExitCode;

use clap::{Args, CommandFactory};

use crate::{Command, files};

#[derive(Args)]
#[command(after_help = "Example:\n  source <(warpline completions bash)")]
pub(crate) struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Command::command(), "warpline", &mut script);
        files::write("-".into(), &script)?;
        Ok(ExitCode::SUCCESS)
    }
}
