//! `gisel equiv`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use gisel::diagnostic::Diagnostic;
use gisel::mir::{Function, Properties};
use gisel::prove::{Equivalence, Prover};
use gisel::semantics::interpret::{End, Program, Setup};
use gisel::text::{self, Module};
use indexmap::IndexMap;
use rayon::prelude::*;

use crate::console::Console;
use crate::{Status, files, program, solver};

const EXAMPLES: &str = "\
Examples:
  gisel opt f.mir --passes combine -o combined.mir && gisel equiv f.mir combined.mir
  llc -run-pass=aarch64-prelegalizer-combiner f.mir -o - | gisel equiv f.mir -

Exit status: 0 each function is proved or tested; 1 one is refuted; 3 one could be neither.";

/// Check that the functions of one file refine those of another
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The original generic MIR
    before: PathBuf,
    /// What it was rewritten to, or - for standard input
    after: PathBuf,
    /// Check only this function; repeatable
    #[arg(long, value_name = "NAME")]
    function: Vec<String>,
    /// Interpret each function on this many made-up inputs
    #[arg(long, value_name = "N", default_value_t = 200)]
    trials: u32,
    /// Exit with 3 unless every function is proved
    #[arg(long)]
    require_proof: bool,
    #[command(flatten)]
    solver: solver::Args,
}

pub(crate) fn run(args: Args, io: &mut Console) -> Result<Status> {
    ensure!(
        !files::is_stream(&args.before) || !files::is_stream(&args.after),
        "only one file can be standard input"
    );
    let (old, new) =
        (Module::new(files::read_source(&args.before)?)?, Module::new(files::read_source(&args.after)?)?);
    let (mut before, after) = (program::functions(&old)?, program::functions(&new)?);
    args.function.iter().try_for_each(|name| program::require_function(&old, old.source().name(), name))?;
    let defined = before.clone();
    before.retain(|f| args.function.is_empty() || args.function.contains(&f.header.name));
    ensure!(!before.is_empty(), "{} has no function", old.source().name());
    let by_name: IndexMap<&str, &Function> = after.iter().map(|f| (f.header.name.as_str(), f)).collect();
    let prover = match args.solver.prover() {
        Err(why) if args.solver.named().is_none() => {
            io.report(&why.into_warning());
            Prover::tester()
        }
        prover => prover?,
    };
    let program = Program::new(program::machine(&old)).with_functions(&defined).with_globals(old.ir());
    let progress = io.progress("comparing", before.len());
    let judge = |f: &Function| {
        let verdict = judge(&prover, &program, f, by_name.get(f.header.name.as_str()).copied(), args.trials);
        progress.inc(1);
        verdict
    };
    let verdicts: Vec<_> = before.par_iter().with_max_len(1).map(judge).collect();
    drop(progress);

    let mut counts: IndexMap<&str, usize> = IndexMap::new();
    for (f, (keyword, detail)) in before.iter().zip(verdicts) {
        let name = &f.header.name;
        *counts.entry(keyword).or_default() += 1;
        if keyword == "refuted" {
            let error = Diagnostic::error(format!("`{name}` is not refined: {detail}"));
            io.report(&text::locate_function(by_name.get(name.as_str()).copied().unwrap_or(f), error));
            writeln!(io.out, "{name}: refuted")?;
        } else {
            writeln!(io.out, "{name}: {keyword}{detail}")?;
        }
    }
    writeln!(
        io.out,
        "{}",
        counts.iter().map(|(keyword, count)| format!("{count} {keyword}")).collect::<Vec<_>>().join(", ")
    )?;
    Ok(match () {
        () if counts.contains_key("refuted") => Status::Failed,
        () if counts.contains_key("undecided") || args.require_proof && counts.contains_key("tested") => {
            Status::Undecided
        }
        () => Status::Success,
    })
}

/// The verdict on one function, and what to say after it.
fn judge(
    prover: &Prover,
    program: &Program<'_>,
    before: &Function,
    after: Option<&Function>,
    trials: u32,
) -> (&'static str, String) {
    let has = |f: &Function, property| f.header.properties.contains(property);
    let Some(after) = after else { return ("refuted", "the second file lacks it".to_owned()) };
    if has(before, Properties::FAILED_ISEL) {
        return ("skipped", ", since LLVM did not translate it".to_owned());
    }
    if [before, after].iter().any(|f| has(f, Properties::SELECTED) || has(f, Properties::FAILED_ISEL)) {
        return ("undecided", ", since it is not generic MIR".to_owned());
    }
    match prover.compare(program, before, after, trials) {
        Equivalence::Proved => {
            let run = |seed| program.run(before, &Setup::sample(before, seed));
            let fault = |seed| Some(run(seed).end().clone()).filter(|end| matches!(end, End::Undefined(_)));
            let faults: Option<Vec<End>> = (0..trials.into()).map(fault).collect();
            let doubt = faults.and_then(|mut faults| faults.pop());
            (
                "proved",
                doubt.map_or(String::new(), |end| format!(", but on each input tried the old code {end}")),
            )
        }
        Equivalence::Tested(comparison, _) if comparison.stalled > 0 => (
            "undecided",
            format!(
                ", since the new code doesn't end on {} inputs where the old code does",
                comparison.stalled
            ),
        ),
        Equivalence::Refuted(mismatch) => ("refuted", mismatch.to_string()),
        Equivalence::Tested(comparison, why) if comparison.complete + comparison.partial > 0 => {
            let (whole, part) = (comparison.complete, comparison.partial);
            let part = if part > 0 { format!(" and in part on {part}") } else { String::new() };
            ("tested", format!(" on {whole} inputs{part}; not proved, since {why}"))
        }
        Equivalence::Tested(comparison, why) => (
            "undecided",
            format!(
                ", since {why}, and when it is run {}",
                comparison.obstacle.as_deref().unwrap_or("no input is tried")
            ),
        ),
        _ => ("undecided", String::new()),
    }
}
