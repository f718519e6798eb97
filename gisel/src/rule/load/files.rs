//! Finding rule files on disk, at run time and in build scripts.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::{DirEntry, WalkDir};

use crate::diagnostic::{Diagnostic, Source};
use crate::rule::RuleSet;
use crate::rule::selection::InstructionSet;

/// The file `path`, or the files beneath that folder that have one of `extensions` and are not hidden, by name.
///
/// # Errors
/// If `path` or a folder in it can't be read.
pub fn find_files(path: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>, Diagnostic> {
    let is_shown =
        |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut files = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown)
    {
        let entry = entry.map_err(|error| match error.io_error() {
            Some(cause) => unreadable(error.path().unwrap_or(path), cause),
            None => unreadable(path, &error),
        })?;
        let extension = entry.path().extension().unwrap_or_default();
        let is_wanted =
            entry.depth() == 0 || extensions.iter().any(|wanted| extension.eq_ignore_ascii_case(wanted));
        if is_wanted && !entry.file_type().is_dir() {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

fn unreadable(path: &Path, cause: &dyn std::error::Error) -> Diagnostic {
    Diagnostic::error(format!("can't read {}: {cause}", path.display()))
}

/// The file `path`, or the `.ron` files beneath that folder in the order of their names. Messages call each
/// by its `name`.
///
/// # Errors
/// If one can't be read as UTF-8.
pub fn read_sources(path: &Path, name: impl Fn(&Path) -> String) -> Result<Vec<Arc<Source>>, Diagnostic> {
    let read = |file: &PathBuf| match std::fs::read_to_string(file) {
        Ok(text) => Ok(Source::new(name(file), text)),
        Err(error) => Err(unreadable(file, &error)),
    };
    find_files(path, &["ron"])?.iter().map(read).collect()
}

/// For a build script: compiles the rule files beneath `folders` of its package to data and Rust in
/// `OUT_DIR`, for [`include_rules`](crate::include_rules). Messages call a file by `prefix` and its path in the package.
/// A faulty rule fails the build, with its report.
pub fn precompile_folders(prefix: &str, folders: &[&str], instructions: Option<&InstructionSet>) {
    let (mut set, mut errors) = (RuleSet::default(), Vec::new());
    for folder in folders {
        println!("cargo::rerun-if-changed={folder}");
        let sources =
            read_sources(Path::new(folder), |file| format!("{prefix}/{}", file.display()).replace('\\', "/"));
        errors.extend(
            sources
                .map_err(|error| vec![error])
                .and_then(|sources| set.load_all(&sources, instructions))
                .err(),
        );
    }
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default());
    let code = crate::rule::generate::code(&set, "rules.bin");
    for (name, bytes) in [("rules.bin", set.precompile()), ("rules.rs", code.into_bytes())] {
        let written = std::fs::write(folder.join(name), bytes);
        errors.extend(written.err().map(|error| vec![Diagnostic::error(error.to_string())]));
    }
    if !errors.is_empty() {
        errors.iter().flatten().for_each(|error| eprintln!("{error}\n"));
        std::process::exit(1);
    }
}
