//! `cargo xtask sweep`.

use anyhow::Result;
use xtask::{cargo, show};

/// Run generated functions for every opcode and selection pattern natively, against the interpreter
#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many rounds, each as large as the one that the tests run
    #[arg(long, default_value_t = 20)]
    rounds: u32,
    /// The number of the first round
    #[arg(long, default_value_t = 0)]
    seed: u32,
}

pub(super) fn run(args: Args) -> Result<()> {
    let rounds = format!("{}..{}", args.seed, args.seed.saturating_add(args.rounds));
    let command = ["test", "--profile", "checked", "--workspace", "--test", "sweep", "--", "--nocapture"];
    show(cargo().env("GISEL_SWEEP_ROUNDS", rounds).args(command))
}
