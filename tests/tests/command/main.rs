//! The `gisel` command as its users meet it.

mod coverage;
mod engines;
mod files;
mod generated;
mod library;
mod limits;
mod process;
mod programs;
mod round_trip;
mod selection;
mod translation;
mod typed;
mod workbench;
mod workspace;

use std::path::{Path, PathBuf};
use std::process::Command;

const GISEL: &str = env!("CARGO_BIN_EXE_gisel-under-test");

fn gisel(subcommand: &str, input: &Path) -> Command {
    let mut command = Command::new(GISEL);
    command.arg(subcommand).arg(input);
    command
}

/// What `command`, which must succeed, writes to standard output and to standard error.
#[track_caller]
fn succeed(command: &mut Command) -> [String; 2] {
    let output = xtask::output(command).unwrap_or_else(|error| panic!("{error:#}"));
    [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// Makes `script` the `llc-22` in `folder`.
fn write_llc(folder: &Path, script: &str) {
    std::fs::create_dir_all(folder).unwrap();
    // A shell writes it: a file that this process had open could still be busy in another test's child.
    let write = r#"printf '#!/bin/sh\n%s\n' "$0" > llc-22 && chmod +x llc-22"#;
    succeed(Command::new("sh").current_dir(folder).args(["-c", write, script]));
}

fn program(name: &str) -> PathBuf {
    xtask::root().join("tests/programs").join(name)
}
