//! Random C programs from Csmith, each of which must print the same checksum through gisel as at `-O0`.
//!
//! What doesn't depend on our passes is cached with the corpus: the checksum, and the generic MIR.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::corpus::{CPUS, cache, cached};
use crate::{limited, llvm, output};

const FLAGS: [&str; 2] = ["-w", "-I/usr/include/csmith"];

/// What makes llc do everywhere what it otherwise does only where it expects to gain. Our code must hold either way.
const EAGER: [&str; 4] =
    ["-x86-cmov-converter-force-all", "-aggressive-machine-cse", "-aggressive-ext-opt", "-misched=ilpmin"];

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

    fn is_eager(self) -> bool {
        self.seed % 4 < 2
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
                .args(self.is_eager().then_some("-fno-inline"));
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
        let (mir, folder) = (self.generic_mir(gisel)?, tempfile::tempdir()?);
        let (object, executable) = (folder.path().join("a.o"), folder.path().join("a"));
        let selected = folder.path().join("a.mir");
        let check = || {
            let mut compile = Command::new(gisel);
            compile
                .arg("compile")
                .arg(&mir)
                .args(["--no-fallback", "--emit", "llc-mir", "-j1", "-o"])
                .arg(&selected);
            output(&mut compile)?;
            let mut llc = llvm::llc();
            llc.args([
                "-global-isel-abort=0",
                "-start-after=instruction-select",
                "-verify-machineinstrs",
                "-filetype=obj",
            ]);
            output(
                llc.args(if self.is_eager() { &EAGER[..] } else { &[] })
                    .arg(&selected)
                    .arg("-o")
                    .arg(&object),
            )?;
            output(Command::new("cc").arg(&object).arg("-o").arg(&executable))?;
            let printed = String::from_utf8(output(&mut limited(&executable, 120))?.stdout)?;
            ensure!(printed == checksum, "it prints {printed:?}, and at -O0 {checksum:?}");
            Ok(())
        };
        check().with_context(|| format!("Csmith's seed {} ({})", self.seed, mir.display()))
    }
}
