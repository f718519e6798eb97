//! What the developer tasks share with the tests: the corpus of real programs, and running commands.

pub mod corpus;
pub mod csmith;
pub mod execute;
pub mod llvm;
pub mod shapes;
pub mod stress;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};

/// The top of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate is in tools/xtask")
}

/// Where Cargo puts what it builds.
pub fn target_dir() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// Cargo, in the checkout.
pub fn cargo() -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(root());
    command
}

/// Builds the `gisel` command with `profile`, and returns its path.
pub fn build_gisel(profile: &str) -> Result<PathBuf> {
    show(cargo().args(["build", "--package", "gisel-tools", "--profile", profile]))?;
    Ok(target_dir().join(if profile == "dev" { "debug" } else { profile }).join("gisel"))
}

/// Runs `command`, which must succeed, and returns what it printed.
pub fn output(command: &mut Command) -> Result<Output> {
    let output = command.output().with_context(|| {
        format!(
            "can't run {}; `cargo xtask test` installs what the tests need",
            command.get_program().display()
        )
    })?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed ({})\n{stderr}", output.status);
    Ok(output)
}

/// Runs `command`, which must succeed, on our own streams.
pub fn show(command: &mut Command) -> Result<()> {
    let status =
        command.status().with_context(|| format!("can't run {}", command.get_program().display()))?;
    ensure!(status.success(), "{command:?} failed ({status})");
    Ok(())
}

/// `program`, to be stopped after `seconds`: miscompiled code may never end.
pub fn limited(program: impl AsRef<std::ffi::OsStr>, seconds: u32) -> Command {
    let mut command = Command::new("timeout");
    command.args(["--foreground", &seconds.to_string()]).arg(program);
    command
}
