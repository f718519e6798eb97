//! `cargo xtask speed`: our compile time beside LLVM's.
//!
//! The two sides of every comparison run in turn, and each keeps its best time.

mod compile;
mod inputs;
mod memory;
mod passes;
mod process;

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use wait4::Wait4;
use xtask::corpus::Program;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Section {
    /// Our passes beside LLVM's x86 GlobalISel, and with 1,000 more rules
    Passes,
    /// Our combiner beside LLVM's AArch64 one
    Combiner,
    /// The whole process: threads, text, memory and start-up
    Process,
    /// Ten times the input, in several extreme shapes
    Scaling,
    /// `gisel compile` beside `clang -O2`
    Compile,
}

/// Measure compile time beside LLVM's
#[derive(clap::Args)]
pub(crate) struct Args {
    /// What to measure [default: all]
    sections: Vec<Section>,
    /// The corpus programs to measure on
    #[arg(long, value_parser = Program::named, value_delimiter = ',', default_value = "lua,sqlite")]
    programs: Vec<&'static Program>,
    /// How often to run each side
    #[arg(long, default_value_t = 5)]
    rounds: u32,
    /// The gisel to use [default: a fresh release build]
    #[arg(long, value_name = "PATH")]
    gisel: Option<PathBuf>,
}

/// What the measurements share.
struct Bench {
    gisel: PathBuf,
    rounds: u32,
}

/// What one run of a process cost.
#[derive(Clone, Copy)]
struct Cost {
    wall: Duration,
    cpu: Duration,
}

impl Bench {
    /// `gisel opt` on `threads` threads, writing nowhere.
    fn opt(&self, mir: &std::path::Path, threads: u32) -> Command {
        let mut command = Command::new(&self.gisel);
        command.arg("opt").arg(mir).args(["-j", &threads.to_string()]).stdout(Stdio::null());
        command
    }

    /// The least that each of `commands` costs.
    fn cheapest<const N: usize>(&self, mut commands: [Command; N]) -> Result<[Cost; N]> {
        let mut best = [Cost { wall: Duration::MAX, cpu: Duration::MAX }; N];
        for _ in 0..self.rounds {
            for (best, command) in best.iter_mut().zip(&mut commands) {
                let start = Instant::now();
                let used = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?.wait4()?;
                ensure!(used.status.success(), "{command:?} failed ({})", used.status);
                best.wall = best.wall.min(start.elapsed());
                best.cpu = best.cpu.min(used.rusage.utime + used.rusage.stime);
            }
        }
        Ok(best)
    }
}

pub(super) fn run(args: Args) -> Result<()> {
    let bench =
        Bench { gisel: args.gisel.map_or_else(|| xtask::build_gisel("release"), Ok)?, rounds: args.rounds };
    let wanted = |section| args.sections.is_empty() || args.sections.contains(&section);
    type Measure = fn(&Bench, &Program) -> Result<()>;
    let by_program: [(Section, Measure); 4] = [
        (Section::Passes, passes::pipeline),
        (Section::Combiner, passes::combiner),
        (Section::Process, process::whole),
        (Section::Compile, compile::whole),
    ];
    for (_, measure) in by_program.into_iter().filter(|&(section, _)| wanted(section)) {
        args.programs.iter().try_for_each(|program| measure(&bench, program))?;
    }
    if wanted(Section::Process) {
        process::start_up(&bench)?;
    }
    if wanted(Section::Compile) {
        compile::scaling(&bench)?;
    }
    if wanted(Section::Scaling) {
        process::scaling(&bench)?;
    }
    Ok(())
}
