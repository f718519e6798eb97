//! Checks the target's RON files, and precompiles them so that no run has to parse them.

use std::path::Path;

use gisel::diagnostic::Diagnostic;
use gisel::rule::selection::InstructionSet;
use gisel::rule::{find_files, precompile_folders, read_sources};

fn instructions() -> Result<InstructionSet, Diagnostic> {
    println!("cargo::rerun-if-changed=instructions");
    let sources = read_sources(Path::new("instructions"), |file| format!("target-x86/{}", file.display()))?;
    let table = InstructionSet::load(&sources)?;
    let output = Path::new(&std::env::var_os("OUT_DIR").unwrap_or_default()).join("instructions.bin");
    std::fs::write(output, table.precompile()).map_err(|error| Diagnostic::error(error.to_string()))?;
    Ok(table)
}

/// The files are those that `--legality` finds in the folder, so a copy of it means the same.
fn legality() -> Result<(), Diagnostic> {
    println!("cargo::rerun-if-changed=legality");
    let files = find_files(Path::new("legality"), &["ron"])?;
    let names: Vec<_> = files.iter().map(|file| file.to_string_lossy().replace('\\', "/")).collect();
    gisel::legality::precompile_files("target-x86", &names);
    Ok(())
}

fn main() {
    match legality().and_then(|()| instructions()) {
        Ok(table) => precompile_folders("target-x86", &["combine", "lower", "patterns"], Some(&table)),
        Err(error) => {
            eprintln!("{error}");
            std::process::exit(1);
        }
    }
}
