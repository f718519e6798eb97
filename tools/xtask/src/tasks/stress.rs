//! `cargo xtask stress`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use rayon::prelude::*;

/// Select and verify random modules from llvm-stress
#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many modules
    #[arg(long, default_value_t = 1000)]
    count: u32,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// The gisel to use [default: a fresh release build]
    #[arg(long, value_name = "PATH")]
    gisel: Option<PathBuf>,
}

pub(super) fn run(args: Args) -> Result<()> {
    let gisel = args.gisel.map_or_else(|| xtask::build_gisel("release"), Ok)?;
    let folder = xtask::target_dir().join("stress");
    std::fs::create_dir_all(&folder)?;
    // Whether LLVM translated the module; gisel says nothing unless it didn't.
    let compile = |seed| -> Result<bool> {
        let output = xtask::output(xtask::limited(&gisel, 300).args(xtask::stress::prepare(seed, &folder)?))?;
        Ok(output.stderr.is_empty())
    };
    let seeds = (args.seed..args.seed.saturating_add(args.count)).into_par_iter();
    let report = |seed| compile(seed).inspect_err(|error| println!("seed {seed}: {error:#}")).ok();
    let outcomes: Vec<Option<bool>> = seeds.map(report).collect();
    let [selected, untranslated, failed] = [Some(true), Some(false), None]
        .map(|kind| outcomes.iter().filter(|&&outcome| outcome == kind).count());
    println!("{selected} selected and verified, {untranslated} untranslated by LLVM, {failed} failed");
    ensure!(failed == 0, "the modules are in {}", folder.display());
    Ok(())
}
