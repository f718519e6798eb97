//! Reading a table when its crate is built, so that no run has to.

use std::error::Error;
use std::path::Path;

use super::Table;
use crate::diagnostic::Source;

/// For a build script: reads a table from `files`, and writes it to `$OUT_DIR/legality.bin` for
/// [`Table::from_precompiled`]. Messages call each file `prefix/file`. A fault is printed, and fails the build.
pub fn precompile_files(prefix: &str, files: &[impl AsRef<str>]) {
    let precompile = || -> Result<(), Box<dyn Error>> {
        let mut sources = Vec::new();
        for file in files.iter().map(AsRef::as_ref) {
            println!("cargo::rerun-if-changed={file}");
            let text =
                std::fs::read_to_string(file).map_err(|error| format!("can't read {file}: {error}"))?;
            sources.push(Source::new(format!("{prefix}/{file}"), text));
        }
        let output = Path::new(&std::env::var("OUT_DIR")?).join("legality.bin");
        Ok(std::fs::write(output, postcard::to_stdvec(&Table::parse(&sources)?)?)?)
    };
    if let Err(error) = precompile() {
        eprintln!("{error}");
        std::process::exit(1);
    }
}

impl Table {
    /// The table that [`precompile_files`] wrote.
    ///
    /// # Panics
    /// If another release of this crate wrote it, or something else did.
    pub fn from_precompiled(bytes: &[u8]) -> Table {
        postcard::from_bytes(bytes).expect("this release precompiled the table")
    }
}
