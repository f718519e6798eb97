//! `cargo xtask csmith`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use xtask::csmith::Sample;

/// Check that random C programs print the same checksum through gisel as at -O0
#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many programs to check. Those that don't end at -O0 are not counted
    #[arg(default_value_t = 1000)]
    count: usize,
    /// The first seed
    #[arg(long, default_value_t = 1)]
    seed: u32,
    /// Only fill the cache
    #[arg(long)]
    prepare: bool,
    /// The gisel to use [default: a fresh release build]
    #[arg(long, value_name = "PATH")]
    gisel: Option<PathBuf>,
}

/// The programs between two reports of progress.
const BATCH: usize = 50;

pub(super) fn run(args: Args) -> Result<()> {
    let gisel = args.gisel.map_or_else(|| xtask::build_gisel("release"), Ok)?;
    let (mut seed, mut checked, mut failed) = (args.seed, 0, 0);
    while checked < args.count {
        let seeds = seed..seed + (args.count - checked).min(BATCH) as u32;
        seed = seeds.end;
        let one = |seed| -> Option<Result<()>> {
            let sample = Sample { seed };
            let checksum = sample.checksum().transpose()?;
            Some(checksum.and_then(|sum| {
                if args.prepare { sample.generic_mir(&gisel).map(drop) } else { sample.check(&gisel, &sum) }
            }))
        };
        for outcome in seeds.into_par_iter().with_max_len(1).filter_map(one).collect::<Vec<_>>() {
            checked += 1;
            failed += outcome.inspect_err(|error| println!("FAILED: {error:#}")).map_or(1, |()| 0);
        }
        println!("{checked} programs up to seed {}: {failed} failed", seed - 1);
    }
    ensure!(failed == 0, "{failed} programs failed");
    Ok(())
}
