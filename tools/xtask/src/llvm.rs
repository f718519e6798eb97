//! LLVM's own GlobalISel, as the peer that gisel is measured against.

use std::process::Command;

/// `llc` with GlobalISel, under limits: its legalizer can loop until memory is gone.
pub fn llc() -> Command {
    let mut command = crate::limited("prlimit", 1800);
    command.args(["--as=2000000000", "llc-22", "-O2", "-relocation-model=pic", "-global-isel"]);
    command
}

/// The x86-64 module `ir` for AArch64, the one target that runs all of LLVM's generic combines.
pub fn retarget_to_aarch64(ir: &str) -> String {
    let is_of_x86 = |word: &&str| {
        [r#""target-cpu""#, r#""target-features""#, r#""tune-cpu""#].iter().any(|key| word.starts_with(key))
    };
    let lines = ir.lines().filter(|line| !line.starts_with("target datalayout")).map(|line| match line {
        _ if line.starts_with("target triple") => r#"target triple = "aarch64-unknown-linux-gnu""#.to_owned(),
        _ if line.starts_with("attributes #") => {
            line.split(' ').filter(|word| !is_of_x86(word)).collect::<Vec<_>>().join(" ")
        }
        _ => line.to_owned(),
    });
    lines.map(|line| line + "\n").collect()
}
