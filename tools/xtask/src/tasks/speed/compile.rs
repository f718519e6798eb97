//! The time of `gisel compile`, and where it goes.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use xtask::corpus::Program;

use super::Bench;

fn clang(source: &Path, object: &Path, flags: &[&str]) -> Command {
    let mut command = Command::new("clang-22");
    command.args(["-O2", "-fPIC", "-c", "-o"]).args([object, source]).args(flags);
    command
}

fn ours(bench: &Bench, input: &Path, kind: &str, output: &Path, flags: &[&str]) -> Command {
    let mut command = Command::new(&bench.gisel);
    command.args(["compile", "-j1", "--emit", kind, "-o"]).args([output, input]).arg("--").args(flags);
    command
}

/// The times of one source file: of clang, ours, and of ours LLVM's writing of MIR, its reading, and `gisel opt`.
fn times(bench: &Bench, source: &Path, flags: &[&str]) -> Result<[Duration; 5]> {
    let folder = tempfile::tempdir()?;
    let [object, ir, generic, selected] =
        ["a.o", "a.ll", "generic.mir", "a.mir"].map(|name| folder.path().join(name));
    let gisel = |input: &Path, kind, output: &Path, flags: &[&str]| ours(bench, input, kind, output, flags);
    let llc = |input: &Path, args: &[&str]| {
        let mut command = xtask::llvm::llc();
        command.args(["-global-isel-abort=0", "-filetype=null", "-o", "-"]).args(args).arg(input);
        command
    };
    xtask::output(&mut gisel(source, "ir", &ir, flags))?;
    xtask::output(&mut gisel(&ir, "llc-mir", &selected, &[]))?;
    let costs = Bench { rounds: 1, gisel: bench.gisel.clone() }.cheapest([
        clang(source, &object, flags),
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

/// Ten times as many small functions in one C file, each with a variable of its own.
pub(super) fn scaling(bench: &Bench) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [source, object] = ["a.c", "a.o"].map(|name| folder.path().join(name));
    let function =
        |n| format!("int v{n}; int f{n}(int *p, int i) {{ return p[i] > {n} ? g(i) + v{n} : i * {n}; }}\n");
    for count in [1000, 10_000] {
        std::fs::write(
            &source,
            (0..count).map(function).fold("int g(int);\n".to_owned(), |all, one| all + &one),
        )?;
        for debug in ["-g0", "-g"] {
            let commands =
                [ours(bench, &source, "obj", &object, &[debug]), clang(&source, &object, &[debug])];
            let [ours, clang] =
                Bench { rounds: bench.rounds.min(3), gisel: bench.gisel.clone() }.cheapest(commands)?;
            println!(
                "{count} functions, {debug:3}: gisel compile {:.1?}, clang -O2 {:.1?}",
                ours.wall, clang.wall
            );
        }
    }
    Ok(())
}
