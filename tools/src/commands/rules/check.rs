//! `gisel rules check`.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use gisel::coverage::Coverage;
use gisel::diagnostic::{Diagnostic, Severity};
use gisel::lint::{Checker, Examined, Lint};
use gisel::pass::Target;
use gisel::prove::{Prover, Verdict};
use gisel::rule::{Records, RuleBook, RuleId};
use gisel_target_x86::X86;
use indexmap::IndexSet;
use rayon::prelude::*;
use serde_json::json;

use super::{Choice, Chosen, Format, provable};
use crate::console::Console;
use crate::{Status, coverage, files};

/// How often `--watch` looks at the files.
const POLL: Duration = Duration::from_millis(150);

const EXAMPLES: &str = "\
Examples:
  gisel rules check mine.ron --watch
  gisel rules check rules/ --deny-warnings --coverage examples.json

A comment such as `// allow(shadowed)` in a rule, just above it or at the top of its file silences a lint.";

/// Load rules, run their examples, lint them and test them on sample values, with no solver
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    choice: Choice,
    /// Lint against this legality table: a file, or a folder of them
    #[arg(long, value_name = "FILE")]
    legality: Option<PathBuf>,
    /// Fail on a warning too
    #[arg(long)]
    deny_warnings: bool,
    /// Test at every default width and on more predicates, immediates and masks, which is slower
    #[arg(long)]
    sample: bool,
    /// How to report
    #[arg(long, default_value = "text")]
    format: Format,
    /// Check again whenever a file changes, until interrupted
    #[arg(long, requires = "paths")]
    watch: bool,
    #[command(flatten)]
    coverage: coverage::Args,
}

/// An error or a warning, with its lint if it has one.
type Problem = (Option<Lint>, Diagnostic);

pub(super) fn run(args: Args, io: &mut Console) -> Result<Status> {
    if !args.watch {
        return check(&args, io);
    }
    let stamp = |file: &Path| -> Option<(SystemTime, u64)> {
        file.metadata().ok().and_then(|metadata| Some((metadata.modified().ok()?, metadata.len())))
    };
    let stamps = || -> Vec<_> {
        let files = [args.choice.files(), files::expand(args.legality.as_slice(), &["ron"])];
        files.into_iter().flatten().flatten().map(|file| (stamp(&file), file)).collect()
    };
    args.choice.files()?;
    loop {
        let checked = stamps();
        if let Err(error) = check(&args, io) {
            io.report_error(error);
        }
        io.out.flush()?;
        writeln!(io.err, "waiting for a change")?;
        while stamps() == checked {
            std::thread::sleep(POLL);
        }
    }
}

fn check(args: &Args, io: &mut Console) -> Result<Status> {
    let chosen = args.choice.load_leniently()?;
    let table = args.legality.as_deref().map(files::read_table).transpose()?;
    let mut checker = Checker::new(&X86, &chosen.book);
    if let Some(table) = table.as_ref().or(X86.legality()) {
        checker = checker.legality(table, X86::cpus().map(X86::cpu_features));
    }
    let records: Vec<&[RuleId]> = chosen.records().collect();
    let bar = io.progress("checking", records.len());
    let (examined, problems): (Vec<_>, Vec<_>) = records
        .par_iter()
        .map_init(Records::default, |texts, ids| check_record(&checker, ids, texts))
        .inspect(|_| bar.inc(1))
        .unzip();
    drop(bar);
    let examined: Vec<Examined> = examined.into_iter().flatten().collect();
    if args.coverage.is_on(io) {
        args.coverage.save(example_hits(&chosen, &examined), io)?;
    }

    // Each rule of a cycle finds the same cycle.
    let mut cycles = IndexSet::new();
    let found = problems.into_iter().flatten();
    let found = found
        .filter(|(lint, report)| *lint != Some(Lint::Cycle) || cycles.insert(report.message().to_owned()));
    let tester = if args.sample { Prover::tester() } else { Prover::hasty_tester() };
    let bar = io.progress("testing", records.len());
    let tests = records.par_iter().map(|ids| test_record(&tester, &chosen.book, ids));
    let tests: Vec<_> = tests.inspect(|_| bar.inc(1)).flatten_iter().collect();
    drop(bar);
    let tested = tests.iter().filter(|outcome| outcome.is_ok()).count();
    let found = found.chain(tests.into_iter().filter_map(|outcome| Some((None, outcome.err()?))));
    let problems: Vec<Problem> =
        chosen.errors.iter().map(|error| (None, error.clone())).chain(found).collect();
    let errors = problems.iter().filter(|(_, report)| report.severity() == Severity::Error).count();
    let (rules, warnings) = (records.len(), problems.len() - errors);
    let examples: usize = examined.iter().map(|examined| examined.examples).sum();
    if args.format == Format::Json {
        let diagnostics: Vec<_> = problems.iter().map(problem_json).collect();
        let summary = json!({"rules": rules, "examples": examples, "tested": tested, "errors": errors, "warnings": warnings, "diagnostics": diagnostics});
        writeln!(io.out, "{summary:#}")?;
    } else {
        problems.iter().for_each(|(_, report)| io.report(report));
        let [rules, examples, errors, warnings] =
            [(rules, "rule"), (examples, "example"), (errors, "error"), (warnings, "warning")]
                .map(|(count, noun)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }));
        let tested = if tested > 0 { format!("; {tested} tested on sample values") } else { String::new() };
        writeln!(io.out, "checked {rules} and {examples}: {errors}, {warnings}{tested}")?;
    }
    Ok(match () {
        () if !chosen.errors.is_empty() => Status::BadInput,
        () if errors > 0 || args.deny_warnings && warnings > 0 => Status::Failed,
        () => Status::Success,
    })
}

fn check_record(checker: &Checker<'_>, ids: &[RuleId], texts: &mut Records) -> (Vec<Examined>, Vec<Problem>) {
    let examined: Vec<_> = ids.iter().map(|&id| checker.examine(id, texts)).collect();
    let errors = examined.iter().flat_map(|examined| &examined.errors).map(|error| (None, error.clone()));
    let findings =
        checker.lint(ids, &examined, texts).into_iter().map(|finding| (Some(finding.lint), finding.report));
    let problems = errors.chain(findings).collect();
    (examined, problems)
}

/// Tests the instances `ids`, and gives a counterexample to the first that is wrong. There is no outcome if none
/// could be tested.
fn test_record(tester: &Prover, book: &RuleBook, ids: &[RuleId]) -> Option<Result<(), Diagnostic>> {
    let test = |&id: &RuleId| {
        let rule = &provable(book.entry(id))?;
        let report = tester.check(rule);
        match report.verdict {
            // A hasty tester skips widths, so a thorough one may know of a smaller counterexample.
            Verdict::Refuted(_) => {
                let thorough = Prover::tester().check(rule);
                let best = if matches!(thorough.verdict, Verdict::Refuted(_)) { thorough } else { report };
                best.diagnostic(rule).map(Err)
            }
            _ => (!report.types.is_empty()).then_some(Ok(())),
        }
    };
    ids.par_iter().filter_map(test).reduce_with(Result::and)
}

fn example_hits(chosen: &Chosen, examined: &[Examined]) -> Coverage {
    let hits =
        |id: RuleId, case| examined[id.index()].fired.iter().filter(|&&fired| fired == case).count() as u64;
    Coverage::new(&RuleBook::in_order(chosen.entries().cloned()), None, |id, case| [0, hits(id, case)], |_| 0)
}

fn problem_json((lint, report): &Problem) -> serde_json::Value {
    let (file, place) =
        report.place().map(|(source, span)| (source.name(), source.line_and_column(span))).unzip();
    let (line, column) = place.unzip();
    json!({
        "severity": if report.severity() == Severity::Error { "error" } else { "warning" },
        "lint": lint.map(Lint::name), "message": report.message(),
        "file": file, "line": line, "column": column, "rendered": report.render(false),
    })
}
