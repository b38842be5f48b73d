//! Reading inputs and replacing outputs, where `-` is a standard stream.

use std::cell::LazyCell;
use std::io::{self, Read, Write};
use std::sync::LazyLock;
use std::{fs, thread};

use anyhow::Context;
use camino::{Utf8Path, Utf8PathBuf};
use warpline_ir::limits;

use crate::{interrupt, usage_error};

pub(crate) fn is_stream(path: &Utf8Path) -> bool {
    path == "-"
}

pub(crate) fn display_name(input: &Utf8Path) -> &Utf8Path {
    if is_stream(input) { "<stdin>".into() } else { input }
}

/// Fails if one of `outputs` is one of the files in `inputs`, under any name.
pub(crate) fn spare<'a, 'b>(
    inputs: impl IntoIterator<Item = &'a Utf8PathBuf>,
    outputs: impl IntoIterator<Item = &'b Utf8PathBuf>,
) -> Result<(), clap::Error> {
    let place = |path: &Utf8PathBuf| path.canonicalize().ok().filter(|place| place.is_file());
    let read = LazyCell::new(|| inputs.into_iter().filter_map(place).collect::<Vec<_>>());
    match outputs.into_iter().find(|output| place(output).is_some_and(|at| read.contains(&at))) {
        Some(input) => Err(usage_error(format!("{input} is an input, and would be overwritten"))),
        None => Ok(()),
    }
}

pub(crate) fn read(path: &Utf8Path) -> anyhow::Result<Vec<u8>> {
    let contents = if is_stream(path) { read_all(io::stdin(), 0) } else { read_file(path) };
    contents.with_context(|| format!("cannot read {}", display_name(path)))
}

fn read_file(path: &Utf8Path) -> io::Result<Vec<u8>> {
    let file = fs::File::open(path)?;
    read_all(&file, file.metadata()?.len())
}

/// A pipe or a device has no size to go by, and may never end.
fn read_all(source: impl Read, known_size: u64) -> io::Result<Vec<u8>> {
    limits::check_file_size(known_size).map_err(io::Error::other)?;
    let mut contents = Vec::with_capacity(known_size as usize);
    source.take(limits::MAX_FILE_SIZE).read_to_end(&mut contents)?;
    limits::check_file_size(contents.len() as u64).map_err(io::Error::other)?;
    Ok(contents)
}

/// A reader of the file sees the old contents or the new, never a part. A file that has the right
/// contents already keeps its time stamp, so that build systems stop there.
pub(crate) fn write(path: &Utf8Path, contents: &[u8]) -> anyhow::Result<()> {
    if is_stream(path) || path == "/dev/stdout" {
        let mut out = io::stdout().lock();
        return out
            .write_all(contents)
            .and_then(|()| out.flush())
            .context("cannot write to standard output");
    }
    replace(path, contents).with_context(|| format!("cannot write {path}"))
}

fn replace(path: &Utf8Path, contents: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    match &existing {
        // A device or a pipe must be written to, not replaced.
        Some(existing) if !existing.is_file() => return fs::write(path, contents),
        Some(existing)
            if existing.len() == contents.len() as u64 && begins_with(path, contents) =>
        {
            return Ok(());
        }
        _ => {}
    }
    // Freeing a large file takes as long as writing one, and falls to whoever closes it last.
    let is_large = |file: &fs::Metadata| cfg!(unix) && file.len() > 1 << 18;
    let old = existing.as_ref().filter(|it| is_large(it)).and_then(|_| fs::File::open(path).ok());
    let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    interrupt::deferred(|| {
        // Created as any new file is, so that the umask decides who may read it.
        let mut draft = tempfile::Builder::new()
            .prefix(".warpline-")
            .make_in(target.parent().unwrap_or(&target), |path| fs::File::create_new(path))?;
        draft.as_file_mut().write_all(contents)?;
        if let Some(existing) = existing {
            draft.as_file().set_permissions(existing.permissions())?;
        }
        draft.persist(&target)?;
        _ = old.map(|old| thread::Builder::new().spawn(|| drop(old)));
        Ok(())
    })
}

/// Reads no further than the first difference.
fn begins_with(path: &Utf8Path, contents: &[u8]) -> bool {
    let mut buffer = vec![0; 64 << 10];
    fs::File::open(path).is_ok_and(|mut file| {
        contents.chunks(buffer.len()).all(|chunk| {
            let read = &mut buffer[..chunk.len()];
            file.read_exact(read).is_ok() && read == chunk
        })
    })
}

/// Debug locations hold whole paths, which messages give from here.
pub(crate) fn working_folder() -> &'static Utf8Path {
    static FOLDER: LazyLock<Option<Utf8PathBuf>> =
        LazyLock::new(|| std::env::current_dir().ok()?.try_into().ok());
    FOLDER.as_deref().unwrap_or("".into())
}

/// A path, or a place that starts with one.
pub(crate) fn shorten(path: &str) -> &str {
    Utf8Path::new(path).strip_prefix(working_folder()).map_or(path, Utf8Path::as_str)
}
