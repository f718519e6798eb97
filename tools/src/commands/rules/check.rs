//! `gisel rules check`.

use anyhow::Result;
use gisel::coverage::Coverage;
use gisel::lint::{Checker, Examined};
use gisel::rule::{Records, RuleBook};
use gisel_target_x86::X86;
use rayon::prelude::*;

use super::Choice;
use crate::console::Console;
use crate::{Status, coverage};

/// Load rules and run their examples
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    coverage: coverage::Args,
}

pub(super) fn run(args: Args, io: &mut Console) -> Result<Status> {
    let chosen = args.choice.load(io)?;
    let checker = Checker::new(&X86, &chosen.book);
    let examined: Vec<Examined> = chosen
        .ids
        .par_iter()
        .map_init(Records::default, |records, &id| checker.examine(id, records))
        .collect();
    if args.coverage.is_on(io) {
        let book = RuleBook::in_order(chosen.entries().cloned());
        let fired = |index: usize, case| examined[index].fired.iter().filter(|&&fired| fired == case).count();
        args.coverage
            .save(Coverage::new(&book, None, |id, case| [0, fired(id.index(), case) as u64], |_| 0), io)?;
    }
    let errors =
        examined.iter().flat_map(|examined| &examined.errors).inspect(|error| io.report(error)).count();
    let examples: usize = examined.iter().map(|examined| examined.examples).sum();
    writeln!(io.out, "{} rules, {examples} examples: {errors} errors", chosen.records().count())?;
    Ok(if errors == 0 { Status::Success } else { Status::Failed })
}
