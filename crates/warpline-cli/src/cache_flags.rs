//! The flags that say where results are kept between processes.

use bytesize::ByteSize;
use camino::Utf8PathBuf;
use clap::{Args, Command, FromArgMatches};
use warpline::Options;

#[derive(Args, Clone)]
pub(crate) struct CacheFlags {
    /// Keep results in this folder, and reuse them [default for CUDA source: the user's cache folder]
    // Not a path, since clap would refuse the empty one that turns the cache off.
    #[arg(long, value_name = "DIR", env = "WARPLINE_CACHE_DIR")]
    cache_dir: Option<String>,

    /// The most that the cache may hold, such as 500MB [default: 1GiB]
    #[arg(long, value_name = "SIZE", env = "WARPLINE_CACHE_SIZE")]
    cache_size: Option<ByteSize>,

    /// Neither read nor write a cache
    #[arg(long)]
    no_cache: bool,
}

impl CacheFlags {
    /// For a command line that is another program's.
    pub(crate) fn from_environment() -> Result<CacheFlags, clap::Error> {
        let command = CacheFlags::augment_args(Command::new("warpline"));
        CacheFlags::from_arg_matches(&command.try_get_matches_from(["warpline"])?)
    }

    /// IR compiles too fast for a cache to be worth its room unasked. Headers do not.
    pub(crate) fn apply(&self, options: &mut Options, has_source: bool) {
        options.cache_dir = match self.cache_dir.as_deref() {
            _ if self.no_cache => None,
            Some("") => None,
            Some(folder) => Some(folder.into()),
            None => has_source.then(users_folder).flatten(),
        };
        options.cache_size = self.cache_size.map(|size| size.0);
    }
}

pub(crate) fn users_folder() -> Option<Utf8PathBuf> {
    dirs::cache_dir()?.join("warpline").try_into().ok()
}
