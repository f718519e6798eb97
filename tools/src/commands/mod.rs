//! The command line: one module for each subcommand.

mod compile;
mod coverage;
mod dot;
mod equiv;
mod legality;
mod opt;
mod rules;
mod run;
mod test;

use std::num::NonZeroUsize;

use anyhow::Result;
use clap::CommandFactory;

use crate::Status;
use crate::console::Console;

const EXAMPLES: &str = "\
Examples:
  gisel opt generic.mir -o selected.mir       combine, legalize and select
  gisel opt generic.mir --passes combine      only combine, to standard output
  gisel compile a.c -o a.o -- -Iinclude       compile C, with clang and llc at the ends

Exit status: 0 success; 1 a check failed; 2 bad usage or bad input; 3 the solver gave up.";

/// Combine, legalize and select LLVM's generic MIR, by proved rules.
#[derive(clap::Parser)]
#[command(name = "gisel", version, after_help = EXAMPLES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Use this many threads [default: one for each core]
    #[arg(short, long, global = true, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

#[derive(clap::Subcommand)]
enum Command {
    Opt(opt::Args),
    Compile(compile::Args),
    Run(run::Args),
    Equiv(equiv::Args),
    #[command(subcommand)]
    Rules(rules::Command),
    Coverage(coverage::Args),
    Legality(legality::Args),
    Dot(dot::Args),
    Test(test::Args),
    /// Print a script that completes this command in a shell
    #[command(
        after_help = "Examples:\n  source <(gisel completions bash)\n  gisel completions fish | source"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
}

impl Cli {
    pub(crate) fn run(self, io: &mut Console) -> Result<Status> {
        match self.jobs {
            Some(jobs) => {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs.get().min(256)).build()?;
                pool.install(|| self.command.run(io))
            }
            None => self.command.run(io),
        }
    }
}

impl Command {
    fn run(self, io: &mut Console) -> Result<Status> {
        match self {
            Command::Opt(args) => opt::run(args, io),
            Command::Compile(args) => compile::run(args, io),
            Command::Run(args) => run::run(args, io),
            Command::Equiv(args) => equiv::run(args, io),
            Command::Rules(command) => rules::run(command, io),
            Command::Dot(args) => dot::run(args, io),
            Command::Coverage(args) => coverage::run(args, io),
            Command::Legality(args) => legality::run(args, io),
            Command::Test(args) => test::run(args, io),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "gisel", &mut script);
                io.out.write_all(&script)?;
                Ok(Status::Success)
            }
        }
    }
}
