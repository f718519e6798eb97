//! Random modules from `llvm-stress`, which has a taste for odd vectors.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::corpus::CPUS;

/// Writes the module for `seed` into `folder`, and returns the arguments with which `gisel` must compile it:
/// with no fallback, verified after each of our passes and each of llc's, at a CPU level that the seed picks.
pub fn prepare(seed: u32, folder: &Path) -> Result<Vec<OsString>> {
    let [module, object] = ["ll", "o"].map(|extension| folder.join(format!("stress-{seed}.{extension}")));
    let options = [format!("-seed={seed}"), format!("-size={}", 50 + seed % 4 * 50)];
    crate::output(Command::new("llvm-stress-22").args(options).arg("-o").arg(&module))?;
    let cpu = CPUS[seed as usize % CPUS.len()];
    let flags =
        ["--no-fallback", "--verify-each", "--verify-machineinstrs", "--cpu", cpu, "-o"].map(OsString::from);
    Ok(["compile".into(), module.into()].into_iter().chain(flags).chain([object.into()]).collect())
}
