//! `cargo xtask corpus`.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use xtask::corpus::{self, CPUS, PROGRAMS, Program};

/// Fetch the corpus and cache its IR and generic MIR; with --check, build and run it
#[derive(clap::Args)]
#[command(after_help = "GISEL_CORPUS names the cache's folder, which is otherwise target/corpus.")]
pub(crate) struct Args {
    /// Any of lua, zlib, sqlite, bzip2 and lz4 [default: all]
    #[arg(value_parser = Program::named)]
    programs: Vec<&'static Program>,
    /// The CPU level; repeatable
    #[arg(long, value_parser = CPUS, default_value = CPUS[0])]
    cpu: Vec<String>,
    /// Build each program through gisel, and compare its output and size with those of clang's build
    #[arg(long)]
    check: bool,
    /// Check that llc reads each file's MIR the same after `gisel opt --passes none`
    #[arg(long, conflicts_with = "check")]
    round_trip: bool,
    /// Also run both builds in turn this many times, and compare their shortest times
    #[arg(long, value_name = "RUNS", default_value_t = 0, requires = "check")]
    time: u32,
    /// The gisel to use [default: a fresh release build]
    #[arg(long, value_name = "PATH")]
    gisel: Option<PathBuf>,
    /// More arguments for `gisel compile`, such as --no-fallback
    #[arg(last = true)]
    args: Vec<String>,
}

/// The rounds of work in one timed run.
const ROUNDS: u32 = 3;

pub(super) fn run(args: Args) -> Result<()> {
    let gisel = args.gisel.clone().map_or_else(|| xtask::build_gisel("release"), Ok)?;
    let programs = if args.programs.is_empty() { PROGRAMS.iter().collect() } else { args.programs.clone() };
    let mut failures = 0;
    for (cpu, program) in args.cpu.iter().flat_map(|cpu| programs.iter().map(move |program| (cpu, program))) {
        let report = match args.check {
            _ if args.round_trip => program.generic_mir(&gisel, cpu).and_then(|files| {
                files.iter().try_for_each(|mir| corpus::round_trip(&gisel, mir))?;
                Ok(format!("{} files read the same", files.len()))
            }),
            true => check(program, &gisel, cpu, &args),
            false => program.generic_mir(&gisel, cpu).and(program.reference(cpu)).map(|build| {
                format!(
                    "{} files in {}",
                    build.objects.len(),
                    corpus::cache().join(cpu).join(program.name).display()
                )
            }),
        };
        failures += usize::from(report.is_err());
        println!(
            "{:6} {cpu:9} {}",
            program.name,
            report.unwrap_or_else(|error| format!("FAILED: {error:#}"))
        );
    }
    ensure!(failures == 0, "{failures} builds failed");
    Ok(())
}

fn check(program: &Program, gisel: &Path, cpu: &str, args: &Args) -> Result<String> {
    let builds = [program.build(gisel, cpu, &args.args)?, program.reference(cpu)?];
    let [ours, theirs] = &builds;
    eprint!("{}", ours.remarks);
    let is_same = program.run(ours, 1)? == program.run(theirs, 1)?;
    ensure!(
        is_same,
        "{} {:?} prints other results than clang's build",
        ours.executable.display(),
        program.arguments(1)
    );
    let (size, reference) = (ours.text_size()?, theirs.text_size()?);
    let mut report =
        format!("same results; .text {size} / {reference} = {:.3}", size as f64 / reference as f64);
    let mut best = [Duration::MAX; 2];
    for side in (0..2 * args.time as usize).map(|run| run % 2) {
        let start = Instant::now();
        program.run(&builds[side], ROUNDS)?;
        best[side] = best[side].min(start.elapsed());
    }
    if args.time > 0 {
        report +=
            &format!("; time {:.0?} / {:.0?} = {:.3}", best[0], best[1], best[0].div_duration_f64(best[1]));
    }
    Ok(report)
}
