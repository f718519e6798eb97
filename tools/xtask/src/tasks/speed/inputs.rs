//! The modules on which compile time is measured, cached with the corpus.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use xtask::corpus::{CPUS, Program, cache, cached};
use xtask::llvm::{llc, retarget_to_aarch64};
use xtask::output;

fn file(program: &Program, name: &str) -> PathBuf {
    cache().join("speed").join(program.name).join(name)
}

/// The whole program as one module of IR.
pub(super) fn linked(gisel: &Path, program: &Program) -> Result<PathBuf> {
    cached(file(program, "all.ll"), |new| {
        output(Command::new("llvm-link-22").arg("-S").args(program.ir(gisel, CPUS[0])?).arg("-o").arg(new))
            .map(drop)
    })
}

/// The generic MIR of the module `ir`.
pub(super) fn translated(ir: &Path) -> Result<PathBuf> {
    cached(ir.with_extension("mir"), |new| {
        output(llc().args(["-global-isel-abort=0", "-stop-after=irtranslator"]).arg(ir).arg("-o").arg(new))
            .map(drop)
    })
}

/// The generic MIR of the whole program, in one file.
pub(super) fn whole_mir(gisel: &Path, program: &Program) -> Result<PathBuf> {
    match &program.generic_mir(gisel, CPUS[0])?[..] {
        [only] => Ok(only.clone()),
        _ => translated(&linked(gisel, program)?),
    }
}

/// The program without the functions that LLVM's x86 GlobalISel gives up on or never finishes.
pub(super) fn selected_by_llvm(gisel: &Path, program: &Program) -> Result<PathBuf> {
    cached(file(program, "selected.ll"), |new| {
        let (all, rest) = (linked(gisel, program)?, new.with_extension("rest"));
        let (mut tried, mut refused) = (Vec::new(), Vec::new());
        loop {
            without(&all, &tried, &rest)?;
            let mut probe = llc();
            probe.args(["-global-isel-abort=2", "-stop-after=instruction-select", "-filetype=null"]);
            let run = probe.args(["-debug-pass=Executions", "-o", "-"]).arg(&rest).output()?;
            let log = String::from_utf8_lossy(&run.stderr);
            let named =
                |before: &'static str| log.lines().filter_map(move |line| Some(line.split_once(before)?.1));
            let before = tried.len();
            tried.extend(
                named("Executing Pass 'IRTranslator' on Function '")
                    .map(|rest| rest.trim_end_matches("'...").to_owned()),
            );
            // A remark ends in "(in function: NAME)".
            refused.extend(named("(in function: ").map(|rest| rest.trim_end_matches(')').to_owned()));
            if run.status.success() {
                return without(&all, &refused, new);
            }
            ensure!(tried.len() > before, "llc fails before any function: {log}");
            refused.push(tried.last().context("a function was tried")?.clone());
        }
    })
}

/// Writes the module `ir` to `new`, with `functions` only declared.
fn without(ir: &Path, functions: &[String], new: &Path) -> Result<()> {
    if functions.is_empty() {
        return Ok(fs::copy(ir, new).map(drop)?);
    }
    let names = functions.iter().map(|name| format!("--func={name}"));
    output(Command::new("llvm-extract-22").args(["-S", "--delete"]).args(names).arg(ir).arg("-o").arg(new))
        .map(drop)
}

/// The same IR as [`selected_by_llvm`], for AArch64.
pub(super) fn for_aarch64(gisel: &Path, program: &Program) -> Result<PathBuf> {
    cached(file(program, "aarch64.ll"), |new| {
        let ir = fs::read_to_string(selected_by_llvm(gisel, program)?)?;
        Ok(fs::write(new, retarget_to_aarch64(&ir))?)
    })
}
