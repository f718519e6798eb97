//! The options that choose a solver and a proof cache.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use gisel::diagnostic::Diagnostic;
use gisel::prove::{Prover, Solver};

#[derive(clap::Args, Default)]
#[group(id = "solving")]
#[command(next_help_heading = "The solver")]
pub(crate) struct Args {
    /// An SMT-LIB solver that reads standard input, with its arguments [default: $GISEL_SOLVER, else z3]
    #[arg(long, value_name = "COMMAND")]
    solver: Option<String>,
    /// The work allowed for one question, in seconds of a typical machine [default: 2]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Keep proofs in this folder [default: $GISEL_PROOF_CACHE, else ~/.cache/gisel/proofs]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Neither read nor keep proofs
    #[arg(long)]
    no_cache: bool,
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=1000.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or_else(|| "it must be from 0.001 to 1000".to_owned())
}

impl Args {
    /// The solver that the user has named.
    pub(crate) fn named(&self) -> Option<String> {
        self.solver.clone().or_else(|| std::env::var("GISEL_SOLVER").ok())
    }

    pub(crate) fn prover(&self) -> Result<Prover, Diagnostic> {
        let command = &self.named().unwrap_or_else(|| "z3".to_owned());
        // The path of a program may have spaces in it.
        let words = match std::path::Path::new(command).is_file() {
            true => vec![command.to_owned()],
            false => command.split_whitespace().map(str::to_owned).collect(),
        };
        let supervisor =
            gisel::prove::Supervisor { start: crate::interrupt::start, end: crate::interrupt::end };
        let solver = Solver::supervised(words, supervisor).map_err(|error| {
            Diagnostic::error(error.to_string())
                .help("`pip install z3-solver` installs z3, and --solver or GISEL_SOLVER names another")
                .help("`gisel rules check` tests rules without a solver")
        })?;
        let prover = Prover::new(solver).timeout(self.timeout.unwrap_or(Prover::TIMEOUT));
        let folder = self.cache.clone().or_else(|| std::env::var_os("GISEL_PROOF_CACHE").map(PathBuf::from));
        let folder = folder.or_else(|| Some(std::env::home_dir()?.join(".cache/gisel/proofs")));
        Ok(match folder.filter(|_| !self.no_cache) {
            Some(folder) => prover.cache(folder),
            None => prover,
        })
    }
}
