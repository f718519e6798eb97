//! The cost of whole processes.

use std::fs;
use std::process::Command;

use anyhow::Result;
use xtask::corpus::Program;
use xtask::shapes::SHAPES;

use super::memory::peak_bytes;
use super::{Bench, inputs};

const MB: f64 = 1e6;

/// Two runs of `command` at once. They never wait for each other, so they are a control for two threads.
/// They are no upper bound: each holds its own copy of the file and the rules.
fn twice(command: &Command) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", r#""$@" & "$@" && wait $!"#, "sh"]).arg(command.get_program()).args(command.get_args());
    shell
}

pub(super) fn whole(bench: &Bench, program: &Program) -> Result<()> {
    let mir = inputs::whole_mir(&bench.gisel, program)?;
    let mut text_only = bench.opt(&mir, 1);
    text_only.args(["--passes", "none"]);
    let [one, two, pair, text] =
        bench.cheapest([bench.opt(&mir, 1), bench.opt(&mir, 2), twice(&bench.opt(&mir, 1)), text_only])?;
    let (name, size) = (program.name, fs::metadata(&mir)?.len() as f64 / MB);
    println!(
        "{name:6} one thread {:.0?}, two {:.0?}: {:.2} times as fast; two separate processes {:.2}",
        one.wall,
        two.wall,
        one.wall.div_duration_f64(two.wall),
        2.0 * one.wall.div_duration_f64(pair.wall)
    );
    println!(
        "{name:6} reading, verifying and printing {size:.1} MB: {:.0} MB/s on one thread",
        size / text.wall.as_secs_f64()
    );
    println!("{name:6} peak memory {:.0} MB on two threads", peak_bytes(&bench.opt(&mir, 2))? as f64 / MB);
    Ok(())
}

pub(super) fn start_up(bench: &Bench) -> Result<()> {
    let file = tempfile::NamedTempFile::with_suffix(".mir")?;
    fs::write(&file, SHAPES[0].1(10))?;
    let mut llc = Command::new("llc-22");
    llc.args(["-mtriple=x86_64-linux-gnu", "-run-pass=none", "-o", "-"]).arg(file.path());
    let [ours, theirs] = Bench { rounds: 10 * bench.rounds, gisel: bench.gisel.clone() }
        .cheapest([bench.opt(file.path(), 2), llc])?;
    println!("one function: {:.1?}; llc -run-pass=none {:.1?}", ours.wall, theirs.wall);
    Ok(())
}

pub(super) fn scaling(bench: &Bench) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [small, large] = ["small.mir", "large.mir"].map(|name| folder.path().join(name));
    for (name, shape) in SHAPES {
        fs::write(&small, shape(10_000))?;
        fs::write(&large, shape(100_000))?;
        let [a, b] = bench.cheapest([bench.opt(&small, 1), bench.opt(&large, 1)])?;
        let memory = peak_bytes(&bench.opt(&large, 1))? as f64 / peak_bytes(&bench.opt(&small, 1))? as f64;
        let time = b.cpu.div_duration_f64(a.cpu);
        println!(
            "{name}: {:.0?} at 10,000 and {:.0?} at 100,000: {time:.1} times the time, {memory:.1} the memory",
            a.cpu, b.cpu
        );
    }
    Ok(())
}
