//! The time of `gisel compile`, and where it goes.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use xtask::corpus::Program;

use super::Bench;

/// The times of one source file: of clang, ours, and of ours LLVM's writing of MIR, its reading, and `gisel opt`.
fn times(bench: &Bench, source: &Path, flags: &[&str]) -> Result<[Duration; 5]> {
    let folder = tempfile::tempdir()?;
    let [object, ir, generic, selected] =
        ["a.o", "a.ll", "generic.mir", "a.mir"].map(|name| folder.path().join(name));
    let gisel = |input: &Path, kind: &str, output: &Path, flags: &[&str]| {
        let mut command = Command::new(&bench.gisel);
        command.args(["compile", "-j1", "--emit", kind, "-o"]).args([output, input]).arg("--").args(flags);
        command
    };
    let llc = |input: &Path, args: &[&str]| {
        let mut command = xtask::llvm::llc();
        command.args(["-global-isel-abort=0", "-filetype=null", "-o", "-"]).args(args).arg(input);
        command
    };
    let mut clang = Command::new("clang-22");
    clang.args(["-O2", "-fPIC", "-c", "-o"]).arg(&object).arg(source).args(flags);
    xtask::output(&mut gisel(source, "ir", &ir, flags))?;
    xtask::output(&mut gisel(&ir, "llc-mir", &selected, &[]))?;
    let costs = Bench { rounds: 1, gisel: bench.gisel.clone() }.cheapest([
        clang,
        gisel(source, "obj", &object, flags),
        gisel(&ir, "generic-mir", &generic, &[]),
        gisel(&ir, "ir", Path::new("-"), &[]),
        llc(&ir, &["-stop-after=irtranslator"]),
        llc(&selected, &["-start-after=instruction-select", "-stop-after=finalize-isel"]),
        bench.opt(&generic, 1),
    ])?;
    let [clang, ours, to_mir, to_ir, translate, read, passes] = costs.map(|cost| cost.wall);
    Ok([clang, ours, to_mir.saturating_sub(to_ir + translate), read, passes])
}

/// One run over each file of the program, one process at a time, without and with debug information.
pub(super) fn whole(bench: &Bench, program: &Program) -> Result<()> {
    for debug in ["-g0", "-g"] {
        let flags = [program.flags(), &[debug]].concat();
        let mut totals = [Duration::ZERO; 5];
        for source in program.sources()? {
            totals.iter_mut().zip(times(bench, &source, &flags)?).for_each(|(total, time)| *total += time);
        }
        let [clang, ours, write, read, passes] = totals;
        println!(
            "{:6} {debug:3} gisel compile {ours:.1?}, clang -O2 {clang:.1?}; of ours, LLVM writing MIR {write:.1?}, \
             LLVM reading it {read:.1?}, gisel opt {passes:.1?}",
            program.name,
        );
    }
    Ok(())
}
