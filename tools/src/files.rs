//! Reading inputs, and writing outputs whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use gisel::diagnostic::Source;
use gisel::legality::Table;
use gisel::text::Module;

use crate::console::Console;
use crate::interrupt;

/// Whether `path` stands for standard input or output.
pub(crate) fn is_stream(path: &Path) -> bool {
    path == Path::new("-")
}

/// The bytes of `path`, or of standard input for `-`.
pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let (input, size): (Box<dyn Read>, u64) = match is_stream(path) {
            true => (Box::new(io::stdin()), 0),
            false => (Box::new(File::open(path)?), fs::metadata(path)?.len()),
        };
        let (limit, mut bytes) = (Module::MAX_BYTES as u64, Vec::new());
        if size <= limit {
            bytes.reserve_exact(size as usize + 1);
            input.take(limit + 1).read_to_end(&mut bytes)?;
        }
        ensure!(size.max(bytes.len() as u64) <= limit, "it is larger than the limit of 2 GiB");
        Ok(bytes)
    };
    read().with_context(|| format!("can't read {}", path.display()))
}

/// The text of `path`, or of standard input for `-`.
pub(crate) fn read_source(path: &Path) -> Result<Arc<Source>> {
    let mut text = into_text(read_bytes(path)?);
    if !text.contains('\n') {
        text = text.replace('\r', "\n");
    }
    Ok(Source::new(if is_stream(path) { "<stdin>".to_owned() } else { path.display().to_string() }, text))
}

/// UTF-8, or UTF-16 after a byte-order mark. Other bytes can stand only in comments, so they are replaced.
pub(crate) fn into_text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|error| encoding_rs::UTF_8.decode(error.as_bytes()).0.into_owned())
}

/// Each of `paths` that is a file, and in each that is a folder the files with one of `extensions`, by name.
pub(crate) fn expand(paths: &[PathBuf], extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let found = paths.iter().map(|path| gisel::rule::find_files(path, extensions));
    Ok(found.collect::<Result<Vec<_>, _>>()?.concat())
}

/// The legality table in the file or folder `path`.
pub(crate) fn read_table(path: &Path) -> Result<Table> {
    let sources = expand(&[path.to_owned()], &["ron"])?.into_iter().map(|file| read_source(&file));
    Ok(Table::parse(&sources.collect::<Result<Vec<_>>>()?)?)
}

fn write_parts(to: impl Write, parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> io::Result<()> {
    let mut buffered = BufWriter::with_capacity(1 << 16, to);
    parts.into_iter().try_for_each(|part| buffered.write_all(part.as_ref()))?;
    buffered.flush()
}

/// Replaces `path` with `parts`, or leaves it as it was. A link is followed, and a device is written to.
pub(crate) fn write_atomic(path: &Path, parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<()> {
    let write = || {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return write_parts(File::create(path)?, parts);
        }
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let _held = interrupt::hold();
        // Unlike tempfile's own, this file gets the mode that the umask gives.
        let file = tempfile::Builder::new()
            .make_in(target.parent().unwrap_or(&target), |name| File::create_new(name))?;
        existing.map_or(Ok(()), |metadata| file.as_file().set_permissions(metadata.permissions()))?;
        write_parts(file.as_file(), parts)?;
        file.persist(target).map(drop).map_err(|error| error.error)
    };
    write().with_context(|| format!("can't write {}", path.display()))
}

/// Writes `parts` to `path`, or to standard output for `-`.
pub(crate) fn write_output(
    path: &Path,
    parts: impl IntoIterator<Item = impl AsRef<[u8]>>,
    io: &mut Console,
) -> Result<()> {
    match is_stream(path) {
        true => write_parts(&mut io.out, parts).context("can't write to standard output"),
        false => write_atomic(path, parts),
    }
}
