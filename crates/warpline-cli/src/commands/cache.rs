use std::process::ExitCode;

use anyhow::Context;
use bytesize::ByteSize;
use camino::Utf8PathBuf;
use clap::{Args, ValueEnum};

use crate::{cache_flags, files};

#[derive(Args)]
#[command(after_help = "Examples:
  warpline cache
  warpline cache clear --cache-dir build/cache")]
pub(crate) struct Cache {
    #[arg(default_value = "show")]
    action: Action,

    /// The cache's folder [default: the user's]
    #[arg(long, value_name = "DIR", env = "WARPLINE_CACHE_DIR")]
    cache_dir: Option<Utf8PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Action {
    /// Say how much it holds
    Show,
    /// Remove what warpline wrote there, and nothing else
    Clear,
}

impl Cache {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let folder = self.cache_dir.or_else(cache_flags::users_folder);
        let folder = folder.context("cannot find the user's cache folder; give --cache-dir")?;
        let cache = warpline_cache::Cache::new(&folder, None);
        let usage = cache.usage().with_context(|| format!("cannot read the cache in {folder}"))?;
        let verb = match self.action {
            Action::Show => "holds",
            Action::Clear => {
                cache.clear().with_context(|| format!("cannot clear the cache in {folder}"))?;
                "is cleared of"
            }
        };
        let line =
            format!("{folder} {verb} {} entries, {}\n", usage.entries, ByteSize(usage.bytes));
        files::write("-".into(), line.as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}
