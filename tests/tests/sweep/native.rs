//! Selected functions through llc, and on the processor.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use gisel::text::{print_body, print_function};
use xtask::corpus::CPUS;
use xtask::{limited, output};

use crate::compile::{Compiled, module_head};
use crate::extensions::level_needed;

const LLC: &str = "ulimit -v 4000000 && exec llc-22 -O2 -relocation-model=pic -global-isel -global-isel-abort=0 \
                   -start-after=instruction-select -verify-machineinstrs batch.mir -o batch.s";

/// The failures among `batch`, whose functions are for one CPU level.
pub fn check(batch: &[Compiled]) -> Vec<String> {
    let describe = |function: &Compiled, why: &str| {
        let (cpu, selected) = (CPUS[function.level], print_body(&function.selected));
        format!("{}{cpu} {:?}: {why}\n{selected}", function.body, function.route)
    };
    match (run(batch, tempfile::tempdir().unwrap().path()), batch) {
        (Ok(problems), _) => problems.iter().map(|(index, why)| describe(&batch[*index], why)).collect(),
        (Err(error), [only]) => {
            vec![describe(only, &format!("{error:#}"))]
        }
        // llc stops at the first function that it refuses. Halving the batch finds one.
        (Err(_), _) => {
            let mut halves = batch.chunks(batch.len().div_ceil(2)).map(check);
            halves.find(|problems| !problems.is_empty()).expect("half of the batch fails too")
        }
    }
}

/// What is wrong with each function that fails, by index.
fn run(batch: &[Compiled], folder: &Path) -> Result<Vec<(usize, String)>> {
    let name = |index: usize| format!("f{index}");
    let mut mir = module_head((0..batch.len()).map(name), CPUS[batch[0].level]);
    for (index, function) in batch.iter().enumerate() {
        let mut f = function.selected.clone();
        f.header.name = name(index);
        let text = print_function(&f).replace("blockaddress(@f,", &format!("blockaddress(@{},", name(index)));
        mir += &text.replacen("\nbody:", "\ntracksRegLiveness: true\nbody:", 1);
    }
    fs::write(folder.join("batch.mir"), mir)?;
    output(limited("sh", 600).args(["-c", LLC]).current_dir(folder))?;

    let (mut problems, mut current) = (Vec::new(), 0);
    let mut assembly = fs::read_to_string(folder.join("batch.s"))?;
    for line in assembly.lines() {
        if let Some(index) = line.strip_prefix('f').and_then(|label| label.split_once(':')?.0.parse().ok()) {
            current = index;
        } else if level_needed(line) > batch[0].level {
            problems.push((current, format!("this CPU lacks `{}`", line.trim())));
        }
    }
    assembly += ".section .data.rel.ro\n.globl functions\nfunctions:\n";
    assembly.extend((0..batch.len()).map(|index| format!(".quad {}\n", name(index))));
    fs::write(folder.join("batch.s"), assembly)?;
    fs::write(folder.join("driver.c"), include_str!("driver.c"))?;
    output(
        Command::new("clang-22").args(["driver.c", "batch.s", "-lm", "-o", "driver"]).current_dir(folder),
    )?;

    let trials = || {
        batch
            .iter()
            .zip(0..)
            .flat_map(|(function, index)| function.trials.iter().zip(std::iter::repeat(index)))
    };
    let mut requests = Vec::new();
    for (trial, index) in trials() {
        let [first, second] = &trial.buffers;
        requests
            .extend([index, first.len(), second.len()].iter().flat_map(|&word| (word as u32).to_le_bytes()));
        requests.extend(first.iter().chain(second));
    }
    fs::write(folder.join("requests"), requests)?;
    let answers =
        output(limited(folder.join("driver"), 600).stdin(File::open(folder.join("requests"))?))?.stdout;
    let mut rest = &answers[..];
    for (trial, index) in trials() {
        let mut take = |count| rest.split_off(..count).context("the driver's answer is short");
        let (signal, found) = (take(1)?[0], [take(trial.buffers[0].len())?, take(trial.buffers[1].len())?]);
        let difference =
            if signal == 0 { trial.difference(found) } else { Some(format!("it gets signal {signal}")) };
        if let Some(difference) = difference.filter(|_| problems.last().is_none_or(|last| last.0 != index)) {
            let words = trial.buffers[0].as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
            problems.push((index, format!("{difference}, on the words {:x?}", words.collect::<Vec<_>>())));
        }
    }
    Ok(problems)
}
