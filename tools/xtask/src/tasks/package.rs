//! `cargo xtask package`: installs gisel in the two ways that users do, and runs each binary elsewhere.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use xtask::{cargo, output, root, show, target_dir};

const LIBRARIES: [&str; 3] = ["gisel", "gisel-rules", "gisel-target-x86"];
const COMMAND: &str = "gisel-tools";

pub(super) fn run() -> Result<()> {
    let (scratch, built) = (tempfile::tempdir()?, target_dir().join("installs"));
    show(cargo().args(["package", "--workspace", "--locked", "--no-verify", "--target-dir"]).arg(&built))?;
    let install = |name: &str, args: &[String]| {
        let (mut install, folder) = (cargo(), scratch.path().join(name));
        install.current_dir(&scratch).args(["install", "--debug"]).args(args);
        show(install.arg("--root").arg(&folder).arg("--target-dir").arg(&built))?;
        compile_and_run(&folder)
    };
    let url = format!("file://{}", root().display());
    install("from-git", &["--locked", "--git", &url, COMMAND].map(str::to_owned))?;

    let unpack = |name: &str| {
        let folder = format!("{name}-{}", env!("CARGO_PKG_VERSION"));
        let archive = built.join("package").join(format!("{folder}.crate"));
        output(Command::new("tar").current_dir(&scratch).arg("-xzmf").arg(archive)).map(|_| folder)
    };
    // The patches stand for the registry, which doesn't have this version yet.
    let mut args = vec![format!("--path={}", unpack(COMMAND)?)];
    for library in LIBRARIES {
        args.push(format!("--config=patch.crates-io.{library}.path='{}'", unpack(library)?));
    }
    install("from-packages", &args)
}

/// Has the `gisel` that is installed in `folder` compile a program there.
fn compile_and_run(folder: &Path) -> Result<()> {
    fs::write(folder.join("a.c"), "int main(int count, char **words) { return (count + 299) / 7; }")?;
    let mut compile = Command::new(folder.join("bin/gisel"));
    output(compile.current_dir(folder).args(["compile", "a.c", "-o", "a.o", "--no-fallback"]))?;
    output(Command::new("clang-22").current_dir(folder).args(["a.o", "-o", "a"]))?;
    let status = Command::new(folder.join("a")).status()?;
    ensure!(status.code() == Some(42), "the compiled program ended with {status}, not 42");
    println!("{}: compiles a program that runs", folder.file_name().unwrap_or_default().display());
    Ok(())
}
