//! Building one file through gisel and a verifying llc, and running it.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::{limited, llvm, output};

/// How llc decides on the transformations that it makes after us. Our code must hold either way.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Llc {
    /// It makes them where it expects to gain.
    Usual,
    /// It makes them wherever it may.
    Eager,
}

impl Llc {
    fn flags(self) -> &'static [&'static str] {
        match self {
            Llc::Usual => &[],
            Llc::Eager => &[
                "-x86-cmov-converter-force-all",
                "-aggressive-machine-cse",
                "-aggressive-ext-opt",
                "-misched=ilpmin",
            ],
        }
    }
}

/// What the program in `input` prints, when `gisel compile` is given `args` and hands no function back.
pub fn printed(gisel: &Path, input: &Path, args: &[&str], llc: Llc) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let [selected, object, executable] = ["a.mir", "a.o", "a"].map(|name| folder.path().join(name));
    let select = ["--no-fallback", "--emit", "llc-mir", "-j1", "-o"];
    output(Command::new(gisel).arg("compile").arg(input).args(select).arg(&selected).args(args))?;
    let finish =
        ["-global-isel-abort=0", "-start-after=instruction-select", "-verify-machineinstrs", "-filetype=obj"];
    output(llvm::llc().args(finish).args(llc.flags()).arg(&selected).arg("-o").arg(&object))?;
    output(Command::new("cc").arg(&object).args(["-lm", "-o"]).arg(&executable))?;
    Ok(String::from_utf8(output(&mut limited(&executable, 120))?.stdout)?)
}
