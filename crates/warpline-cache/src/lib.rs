//! A content-addressed cache on disk, shared by any number of processes. Internal: no stable API.
//!
//!     DIR/warpline-entries/7/7f3a…    a checksum of the key and the value, then the value
//!     DIR/warpline-entries/c/c01d…    a file for another program to read, named by its own digest
//!     DIR/warpline-entries/ledger     one byte for each block that the entries take
//!
//! Nothing is locked. An entry that is half written fails its checksum and is a miss, so a race, a
//! crash or a full disk can lose entries but never change one. Writers append to the ledger before
//! they write; its length tells, without a look at the entries, when to evict.

mod key;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

pub use key::Key;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub const DEFAULT_LIMIT: u64 = 1 << 30;

/// What a small file takes on common file systems.
const BLOCK: u64 = 4096;
/// Eviction needs no finer order of use than this, and most hits are spared a write.
const RECENT: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug)]
pub struct Cache {
    root: PathBuf,
    limit: u64,
    open_ledger: Arc<OnceLock<Option<File>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    pub entries: usize,
    pub bytes: u64,
}

struct Entry {
    path: PathBuf,
    blocks: u64,
    used: SystemTime,
}

impl Cache {
    /// Touches nothing: the folder is made with the first entry.
    pub fn new(folder: impl AsRef<Path>, limit: Option<u64>) -> Cache {
        let root = folder.as_ref().join("warpline-entries");
        Cache { root, limit: limit.unwrap_or(DEFAULT_LIMIT), open_ledger: Arc::default() }
    }

    pub fn get<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        let mut file = File::open(self.path(key)).ok()?;
        let mut contents = Vec::new();
        file.read_to_end(&mut contents).ok()?;
        let (stated, value) = contents.split_first_chunk()?;
        if checksum(key, value) != *stated {
            tracing::debug!(%key, "damaged cache entry");
            return None;
        }
        note_use(&file);
        postcard::from_bytes(value).ok()
    }

    /// A cache that cannot be written to only costs time, so this cannot fail.
    pub fn put(&self, key: Key, value: &impl Serialize) {
        if let Err(error) = self.try_put(key, value) {
            tracing::debug!(%key, %error, "cache entry not written");
        }
    }

    /// Keeps `contents` as a plain file, for another program to read.
    pub fn put_file(&self, contents: &[u8]) -> Option<Key> {
        let key = Key(blake3::hash(contents));
        self.write(key, contents).ok().map(|()| key)
    }

    /// Whether the file that was put is whole at [`path`](Self::path).
    pub fn has_file(&self, key: Key) -> bool {
        File::open(self.path(key)).inspect(note_use).is_ok_and(|file| {
            blake3::Hasher::new().update_reader(file).is_ok_and(|it| it.finalize() == key.0)
        })
    }

    pub fn path(&self, key: Key) -> PathBuf {
        let name = key.0.to_hex();
        self.root.join(&name[..1]).join(name.as_str())
    }

    /// If the cache has outgrown its limit, removes the entries that were used longest ago.
    pub fn trim(&self) {
        let charged = fs::metadata(self.ledger()).map_or(0, |ledger| ledger.len());
        // Going well below the limit makes this rare.
        if charged > self.limit / BLOCK
            && let Err(error) = self.shrink_to(self.limit / BLOCK * 3 / 4)
        {
            tracing::debug!(%error, "cache not trimmed");
        }
    }

    pub fn usage(&self) -> io::Result<Usage> {
        let entries = self.entries()?;
        let blocks: u64 = entries.iter().map(|entry| entry.blocks).sum();
        Ok(Usage { entries: entries.len(), bytes: blocks * BLOCK })
    }

    /// Removes all that a cache wrote, and nothing else.
    pub fn clear(&self) -> io::Result<()> {
        for path in self.entries()?.into_iter().map(|entry| entry.path).chain([self.ledger()]) {
            unless_missing(fs::remove_file(path))?;
        }
        // A folder that holds somebody's files stays.
        self.shards().chain([self.root.clone()]).for_each(|folder| _ = fs::remove_dir(folder));
        Ok(())
    }

    fn try_put(&self, key: Key, value: &impl Serialize) -> io::Result<()> {
        let mut contents =
            postcard::to_extend(value, vec![0; blake3::OUT_LEN]).map_err(io::Error::other)?;
        let (sum, value) = contents.split_at_mut(blake3::OUT_LEN);
        sum.copy_from_slice(checksum(key, value).as_bytes());
        self.write(key, &contents)
    }

    fn write(&self, key: Key, contents: &[u8]) -> io::Result<()> {
        let path = self.path(key);
        let mut file = File::create_new(&path).or_else(|error| {
            match error.kind() {
                // It was just found damaged, or another process is writing the same bytes.
                io::ErrorKind::AlreadyExists => fs::remove_file(&path),
                _ => fs::create_dir_all(path.parent().expect("an entry is in a shard")),
            }?;
            File::create_new(&path)
        })?;
        let open = || File::options().create(true).append(true).open(self.ledger()).ok();
        let mut ledger = self.open_ledger.get_or_init(open).as_ref().ok_or(io::ErrorKind::Other)?;
        ledger.write_all(&vec![0; blocks(contents.len() as u64) as usize])?;
        file.write_all(contents)
    }

    fn shrink_to(&self, most_blocks: u64) -> io::Result<()> {
        let ledger = File::options().write(true).open(self.ledger())?;
        let charged_before = ledger.metadata()?.len();
        let mut entries = self.entries()?;
        entries.sort_by_key(|entry| entry.used);
        let mut kept: u64 = entries.iter().map(|entry| entry.blocks).sum();
        for entry in entries {
            if kept <= most_blocks {
                break;
            }
            unless_missing(fs::remove_file(entry.path))?;
            kept -= entry.blocks;
        }
        let charged_meanwhile = ledger.metadata()?.len().saturating_sub(charged_before);
        ledger.set_len(kept + charged_meanwhile)
    }

    fn entries(&self) -> io::Result<Vec<Entry>> {
        let is_ours = |name: &str| blake3::Hash::from_hex(name).is_ok();
        let mut entries = Vec::new();
        for shard in self.shards() {
            for file in unless_missing(fs::read_dir(shard))?.into_iter().flatten() {
                let file = file?;
                if file.file_name().to_str().is_some_and(is_ours)
                    && let Some(facts) = unless_missing(file.metadata())?
                    && facts.is_file()
                {
                    let blocks = blocks(facts.len());
                    let used = facts.modified()?;
                    entries.push(Entry { path: file.path(), blocks, used });
                }
            }
        }
        Ok(entries)
    }

    fn shards(&self) -> impl Iterator<Item = PathBuf> {
        (0..16).map(|digit| self.root.join(format!("{digit:x}")))
    }

    fn ledger(&self) -> PathBuf {
        self.root.join("ledger")
    }
}

fn note_use(entry: &File) {
    let used = entry.metadata().and_then(|it| it.modified());
    if used.is_ok_and(|used| used.elapsed().is_ok_and(|age| age > RECENT)) {
        _ = entry.set_modified(SystemTime::now());
    }
}

/// Keyed, so that a sound entry under another's name fails it too.
fn checksum(key: Key, value: &[u8]) -> blake3::Hash {
    blake3::keyed_hash(key.0.as_bytes(), value)
}

fn blocks(bytes: u64) -> u64 {
    bytes.div_ceil(BLOCK).max(1)
}

/// Another process may remove any file at any time.
fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache(limit: Option<u64>) -> (tempfile::TempDir, Cache) {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(&folder, limit);
        (folder, cache)
    }

    #[test]
    fn every_damaged_byte_and_every_truncation_is_a_miss() {
        let (_folder, cache) = cache(None);
        let key = Key::of(&1);
        cache.put(key, &"value");
        assert_eq!(cache.get::<String>(key).unwrap(), "value");
        let sound = fs::read(cache.path(key)).unwrap();
        for at in 0..sound.len() {
            let mut flipped = sound.clone();
            flipped[at] ^= 1;
            for damaged in [&flipped, &sound[..at]] {
                fs::write(cache.path(key), damaged).unwrap();
                assert_eq!(cache.get::<String>(key), None);
            }
        }
        cache.put(key, &"value");
        assert_eq!(cache.get::<String>(key).unwrap(), "value");
    }

    #[test]
    fn an_entry_under_another_name_is_a_miss() {
        let (_folder, cache) = cache(None);
        let [one, other] = [1, 2].map(|n| Key::of(&n));
        cache.put(one, &1u8);
        cache.put(other, &2u8);
        fs::rename(cache.path(one), cache.path(other)).unwrap();
        assert_eq!(cache.get::<u8>(other), None);
    }

    #[test]
    fn a_key_depends_on_every_byte_across_batches() {
        let mut words = vec![(0u32, 0u8); 10_000];
        let mut keys = std::collections::HashSet::from([Key::of(&words)]);
        for at in [0, 3274, 3275, 3276, 9_999] {
            words[at].0 = 1;
            assert!(keys.insert(Key::of(&words)));
        }
    }

    #[test]
    fn trimming_keeps_what_was_used_last() {
        let (_folder, cache) = cache(Some(4 * BLOCK));
        for n in 0..6u64 {
            cache.put(Key::of(&n), &n);
            let file = File::options().write(true).open(cache.path(Key::of(&n))).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(n)).unwrap();
        }
        assert_eq!(cache.get(Key::of(&0u64)), Some(0u64));
        cache.trim();
        let kept: Vec<u64> = (0..6u64).filter_map(|n| cache.get(Key::of(&n))).collect();
        assert_eq!(kept, [0, 4, 5]);
        assert_eq!(cache.usage().unwrap(), Usage { entries: 3, bytes: 3 * BLOCK });
    }

    #[test]
    fn clearing_spares_files_of_others() {
        let (folder, cache) = cache(None);
        let key = Key::of(&1);
        cache.put(key, &1u8);
        let theirs = [folder.path().join("notes"), cache.path(key).with_file_name("notes")];
        theirs.iter().for_each(|path| fs::write(path, "mine").unwrap());
        cache.clear().unwrap();
        assert_eq!(cache.usage().unwrap().entries, 0);
        assert!(theirs.iter().all(|path| path.exists()));
    }

    #[test]
    fn a_folder_that_cannot_be_made_is_an_empty_cache() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let cache = Cache::new(file.path(), None);
        let key = Key::of(&1);
        cache.put(key, &1u8);
        cache.trim();
        assert_eq!(cache.get::<u8>(key), None);
    }
}
