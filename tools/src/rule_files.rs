//! The rule files that a command line names.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::files;

/// The files among `paths` and in its folders, each once. A folder without any is a mistake.
pub(crate) fn find(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let (mut all, mut seen) = (Vec::new(), HashSet::new());
    for path in paths {
        let files = files::expand(std::slice::from_ref(path), &["ron"])?;
        ensure!(!files.is_empty(), "found no .ron file in {}", path.display());
        all.extend(files.into_iter().filter(|file| seen.insert(file.canonicalize().unwrap_or(file.clone()))));
    }
    Ok(all)
}
