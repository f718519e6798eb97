//! Installs the programs that the tests run.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use xtask::{output, show, target_dir};

/// Each Debian package, with a program or a file that shows that it is there.
const PACKAGES: [(&str, &str); 8] = [
    ("llvm-22", "llc-22"),
    ("clang-22", "clang-22"),
    ("csmith", "csmith"),
    ("libcsmith-dev", "/usr/include/csmith/csmith.h"),
    ("lcov", "genhtml"),
    ("graphviz", "dot"),
    ("time", "time"),
    ("python3-pip", "pip3"),
];

/// Debian's z3 is too old to decide some of the proofs.
const SOLVER: &str = "z3-solver>=5.5,<5.6";

/// Installs what is missing, and returns a `PATH` that has all of it.
pub(super) fn run() -> Result<OsString> {
    let is_there = |sign: &str| {
        if sign.starts_with('/') { Path::new(sign).exists() } else { which::which(sign).is_ok() }
    };
    let missing: Vec<&str> =
        PACKAGES.iter().filter(|package| !is_there(package.1)).map(|package| package.0).collect();
    if !missing.is_empty() {
        eprintln!("Installing with apt-get: {}", missing.join(" "));
        let prefix = if output(Command::new("id").arg("-u"))?.stdout == b"0\n" { "env" } else { "sudo" };
        let apt = |args: &[&str]| {
            show(Command::new(prefix).args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]).args(args))
        };
        // One unreachable source of other packages fails the update, and needn't stop the installation.
        if let Err(error) = apt(&["update"]) {
            eprintln!("warning: {error:#}");
        }
        apt(&[&["install", "--yes", "--no-install-recommends"], &missing[..]].concat()).with_context(
            || format!("install these Debian packages, or their like: {}", missing.join(" ")),
        )?;
    }
    let solver = solver_folder();
    if !solver.join("bin/z3").exists() {
        eprintln!("Installing the Python package {SOLVER} into {}", solver.display());
        show(
            Command::new("pip3")
                .args(["install", "--quiet", "--upgrade", "--only-binary=:all:", SOLVER, "--target"])
                .arg(&solver),
        )?;
    }
    let inherited = env::var_os("PATH").unwrap_or_default();
    Ok(env::join_paths([solver.join("bin")].into_iter().chain(env::split_paths(&inherited)))?)
}

/// Tells a user who has run the task alone how `gisel` finds the solver.
pub(super) fn advise() {
    eprintln!(
        "All is installed. For proofs: export GISEL_SOLVER={}",
        solver_folder().join("bin/z3").display()
    );
}

fn solver_folder() -> PathBuf {
    target_dir().join("z3")
}
