//! Random C programs from Csmith, each of which must print the same checksum through gisel as at `-O0`.
//!
//! What doesn't depend on our passes is cached with the corpus: the checksum, and the generic MIR.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::corpus::{CPUS, cache, cached};
use crate::execute::{self, Llc};
use crate::output;

const FLAGS: [&str; 2] = ["-w", "-I/usr/include/csmith"];

/// One program. Its seed also chooses the CPU level; whether its IR has had `-O2` or only `sroa`, which
/// leaves the combiner far more to do; and whether it keeps its calls and meets an eager llc.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// Csmith's seed.
    pub seed: u32,
}

impl Sample {
    fn file(self, extension: &str) -> PathBuf {
        cache().join("csmith").join(format!("{}.{extension}", self.seed))
    }

    fn llc(self) -> Llc {
        if self.seed % 4 < 2 { Llc::Eager } else { Llc::Usual }
    }

    fn source(self) -> Result<PathBuf> {
        cached(self.file("c"), |new| {
            // Csmith leaves a file where it runs.
            let mut csmith = Command::new("csmith");
            csmith.current_dir(new.with_file_name("")).args([
                "--seed",
                &self.seed.to_string(),
                "--output",
                "new",
            ]);
            output(&mut csmith).map(drop)
        })
    }

    /// What the `-O0` build prints; none if it runs for over a second, as Csmith's programs may never end.
    pub fn checksum(self) -> Result<Option<String>> {
        let file = cached(self.file("sum"), |new| {
            let executable = new.with_extension("exe");
            output(
                Command::new("clang-22")
                    .args(FLAGS)
                    .arg("-O0")
                    .arg(self.source()?)
                    .arg("-o")
                    .arg(&executable),
            )?;
            let run = Command::new("prlimit").arg("--cpu=1").arg(&executable).output()?;
            Ok(fs::write(new, if run.status.success() { &run.stdout[..] } else { &[] })?)
        })?;
        Ok(Some(fs::read_to_string(file)?).filter(|sum| !sum.is_empty()))
    }

    /// Its generic MIR.
    pub fn generic_mir(self, gisel: &Path) -> Result<PathBuf> {
        cached(self.file("mir"), |new| {
            let (ir, cpu) = (new.with_extension("ll"), CPUS[self.seed as usize % CPUS.len()]);
            let is_optimized = self.seed.is_multiple_of(2);
            let mut to_ir = Command::new(gisel);
            to_ir
                .arg("compile")
                .arg(self.source()?)
                .args(["--cpu", cpu, "-o"])
                .arg(&ir)
                .arg("--")
                .args(FLAGS)
                .args((self.llc() == Llc::Eager).then_some("-fno-inline"));
            output(to_ir.args(if is_optimized { &[][..] } else { &["-Xclang", "-disable-llvm-passes"] }))?;
            if !is_optimized {
                output(Command::new("opt-22").args(["-S", "-passes=sroa"]).arg(&ir).arg("-o").arg(&ir))?;
            }
            output(Command::new(gisel).arg("compile").arg(&ir).args(["--emit", "generic-mir", "-o"]).arg(new))
                .map(drop)
        })
    }

    /// Builds it through `gisel`, with no function handed back, and checks that it prints `checksum`.
    pub fn check(self, gisel: &Path, checksum: &str) -> Result<()> {
        let mir = self.generic_mir(gisel)?;
        let check = || {
            let printed = execute::printed(gisel, &mir, &[], self.llc())?;
            ensure!(printed == checksum, "it prints {printed:?}, and at -O0 {checksum:?}");
            Ok(())
        };
        check().with_context(|| format!("Csmith's seed {} ({})", self.seed, mir.display()))
    }
}
