//! The time in the passes alone, as each side's `time-passes` reports it.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use xtask::corpus::Program;
use xtask::output;

use super::{Bench, inputs};

/// LLVM's x86 combiner, legalizer, bank selection and selector, and the analyses that they run.
const X86_PASSES: [&str; 7] = [
    "X86PreLegalizerCombiner",
    "Legalizer",
    "RegBankSelect",
    "InstructionSelect",
    "Analysis for ComputingKnownBits",
    "Analysis containing CSE Info",
    "MachineDominator Tree Construction",
];

/// The seconds that LLVM spends in `passes`: for each, the lesser of its wall-clock and CPU times.
fn llvm_seconds(ir: &Path, last: &str, passes: &[&str]) -> Result<f64> {
    let mut llc = xtask::llvm::llc();
    llc.args([
        "-global-isel-abort=0",
        &format!("-stop-after={last}"),
        "-filetype=null",
        "-time-passes",
        "-o",
        "-",
    ]);
    let report = String::from_utf8(output(llc.arg(ir))?.stderr)?;
    // A row is "USER (N%) SYSTEM (N%) BOTH (N%) WALL (N%) NAME", with "#2" after the name of a second run.
    let seconds = |row: &str| {
        let mut columns = row.rsplit("%)");
        let name = columns.next()?.trim().split(" #").next()?;
        let mut times = columns.filter_map(|column| column.split_whitespace().next()?.parse::<f64>().ok());
        passes.contains(&name).then_some(times.next()?.min(times.next()?))
    };
    report
        .lines()
        .filter_map(seconds)
        .reduce(|a, b| a + b)
        .with_context(|| format!("llc timed none of {passes:?}"))
}

/// The seconds in our passes, and the instructions that they started with.
fn our_seconds(command: &mut Command) -> Result<(f64, f64)> {
    let report = String::from_utf8(output(command.arg("--time-passes"))?.stderr)?;
    let number = |marker: &str, word: usize| {
        let line = report.lines().find(|line| line.contains(marker));
        line.and_then(|line| line.split_whitespace().nth(word)?.parse::<f64>().ok())
            .with_context(|| report.clone())
    };
    Ok((number("total ", 1)? / 1e3, number("instructions in the input", 0)?))
}

fn report(program: &Program, what: &str, ours: f64, peer: &str, theirs: f64, instructions: f64) {
    let each = |seconds: f64| seconds * 1e9 / instructions;
    println!(
        "{:6} {what}: {:.0} ns for each of {instructions} instructions; {peer} {:.0} ns; ratio {:.2}",
        program.name,
        each(ours),
        each(theirs),
        ours / theirs
    );
}

/// A thousand rules on the most common opcodes, none of which matches real code.
fn idle_rules() -> String {
    let shapes = [
        "G_ADD(G_MUL(x, K), y)",
        "G_PTR_ADD(x, G_SHL(G_XOR(y, K), z))",
        "G_AND(G_OR(x, K), Const(c))",
        "G_SELECT(G_ICMP(eq, y, K), x, z)",
        "G_SUB(x, G_ADD(G_ZEXT(y), K))",
        "G_PTR_ADD(x, K)",
        "G_OR(x, G_LSHR(G_LOAD(p), K))",
        "G_ZEXT(G_TRUNC(G_ADD(x, K)))",
        "G_XOR(x, Second(G_UADDO(y, K)))",
        "G_ADD(x, K)",
    ];
    let rule = |(index, shape): (usize, &&str)| {
        let shape = shape.replace('K', &(0x5ee0_0001 + 7919 * index).to_string());
        format!("Rule(name: \"idle_{index}\", match: {shape}, apply: x),\n")
    };
    format!("[\n{}]\n", shapes.iter().cycle().take(1000).enumerate().map(rule).collect::<String>())
}

pub(super) fn pipeline(bench: &Bench, program: &Program) -> Result<()> {
    let ir = inputs::selected_by_llvm(&bench.gisel, program)?;
    let (mir, rules) = (inputs::translated(&ir)?, tempfile::NamedTempFile::with_suffix(".ron")?);
    std::fs::write(&rules, idle_rules())?;
    let (mut best, mut theirs, mut instructions) = ([f64::MAX; 2], f64::MAX, 0.0);
    let args: [&[&Path]; 2] = [&[], &[Path::new("--rules"), rules.path()]];
    for round in 0..bench.rounds as usize {
        theirs = theirs.min(llvm_seconds(&ir, "instruction-select", &X86_PASSES)?);
        // A run's time depends on what ran before it, so ours take turns to follow llc.
        for side in [round % 2, 1 - round % 2] {
            let (seconds, count) = our_seconds(bench.opt(&mir, 1).args(args[side]))?;
            (best[side], instructions) = (best[side].min(seconds), count);
        }
    }
    let [ours, loaded] = best;
    report(program, "the pipeline", ours, "LLVM's x86 GlobalISel", theirs, instructions);
    report(program, "with 1,000 idle rules", loaded, "without", ours, instructions);
    Ok(())
}

pub(super) fn combiner(bench: &Bench, program: &Program) -> Result<()> {
    let ir = inputs::for_aarch64(&bench.gisel, program)?;
    let mir = inputs::translated(&ir)?;
    let ([mut ours, mut theirs], mut instructions) = ([f64::MAX; 2], 0.0);
    for _ in 0..bench.rounds {
        theirs =
            theirs.min(llvm_seconds(&ir, "aarch64-prelegalizer-combiner", &["AArch64PreLegalizerCombiner"])?);
        let (seconds, count) = our_seconds(bench.opt(&mir, 1).args(["--passes", "combine"]))?;
        (ours, instructions) = (ours.min(seconds), count);
    }
    report(program, "the combiner", ours, "AArch64PreLegalizerCombiner", theirs, instructions);
    Ok(())
}
