//! `gisel rules prove`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use gisel::prove::{Counterexample, Report, Verdict};
use gisel::rule::Rule;
use indexmap::IndexMap;
use rayon::prelude::*;

use super::{Choice, Format, provable};
use crate::console::Console;
use crate::{Status, files, solver};

const EXAMPLES: &str = "\
Examples:
  gisel rules prove mine.ron
  gisel rules prove mine.ron --widths 8,24,256 --every-typing
  gisel rules prove --shard 2/4 --format json

Exit status: 0 all proved; 1 a rule is refuted; 3 some are undecided or not modelled.";

/// Prove combines and lowerings with an SMT solver
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    choice: Choice,
    /// The widths to prove at [default: 1 to 8, 13, 16, 32, 64, 65 and 128]
    #[arg(long, value_name = "BITS", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..=1024))]
    widths: Vec<u32>,
    /// Prove every combination of a rule's types, not only a set that covers them
    #[arg(long)]
    every_typing: bool,
    /// Prove only part I of N, counted from 1
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<(usize, usize)>,
    /// Write each refutation to this folder, as a file test and the two functions that it compares
    #[arg(long, value_name = "DIR")]
    save_tests: Option<PathBuf>,
    /// List every rule with its types and time, not only those that aren't proved
    #[arg(short, long)]
    verbose: bool,
    /// Fail if a rule has a case that can never fire
    #[arg(long)]
    deny_warnings: bool,
    /// How to report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    solver: solver::Args,
}

fn shard(text: &str) -> Result<(usize, usize), String> {
    let parts = text.split_once('/').and_then(|(i, n)| i.trim().parse().ok().zip(n.trim().parse().ok()));
    parts
        .filter(|&(i, n)| (1..=n).contains(&i))
        .ok_or_else(|| "write it as in 2/4, from 1/N to N/N".to_owned())
}

/// What an earlier `gisel rules prove` with the default options found for each of `rules`.
pub(crate) fn cached(rules: &[Arc<Rule>]) -> Vec<Option<Report>> {
    let prover = solver::Args::default().prover().ok();
    rules.iter().map(|rule| prover.as_ref()?.cached(rule)).collect()
}

pub(crate) fn run(args: Args, io: &mut Console) -> Result<Status> {
    let rules: Vec<_> = args.choice.load(io)?.entries().filter_map(provable).collect();
    anyhow::ensure!(!rules.is_empty(), "there is no combine or lowering to prove");
    let (part, parts) = args.shard.unwrap_or((1, 1));
    let rules: Vec<Arc<Rule>> = rules.into_iter().skip(part - 1).step_by(parts).collect();
    let mut prover = args.solver.prover()?.every_typing(args.every_typing);
    if !args.widths.is_empty() {
        prover = prover.widths(args.widths.iter().copied());
    }
    let progress = io.progress("proving", rules.len());
    let prove = |rule: &Arc<Rule>| {
        progress.set_message(rule.title());
        let (start, report) = (Instant::now(), prover.check(rule));
        progress.inc(1);
        (report, start.elapsed())
    };
    let reports: Vec<(Report, Duration)> = rules.par_iter().with_max_len(1).map(prove).collect();
    drop(progress);

    let mut counts: IndexMap<&str, usize> = [("proved", 0)].into();
    for (rule, (report, time)) in rules.iter().zip(&reports) {
        let keyword = report.verdict.keyword();
        *counts.entry(keyword).or_default() += 1;
        if args.format == Format::Text {
            report.diagnostic(rule).inspect(|diagnostic| io.report(diagnostic));
            if args.verbose {
                writeln!(
                    io.out,
                    "{keyword:12} {:7.2} s  {}: {}",
                    time.as_secs_f64(),
                    rule.title(),
                    report.types.join(", ")
                )?;
            }
        }
        if let (Verdict::Refuted(counterexample), Some(folder)) = (&report.verdict, &args.save_tests) {
            save(folder, rule, counterexample)?;
        }
    }
    if args.format == Format::Json {
        let entries: Vec<_> =
            rules.iter().zip(&reports).map(|(rule, (report, _))| entry(rule, report)).collect();
        writeln!(io.out, "{:#}", serde_json::json!({ "rules": entries }))?;
    } else {
        let counts: Vec<String> =
            counts.iter().map(|(keyword, count)| format!("{count} {keyword}")).collect();
        writeln!(io.out, "{}", counts.join(", "))?;
    }
    Ok(match () {
        () if counts.contains_key("refuted") || args.deny_warnings && counts.contains_key("vacuous") => {
            Status::Failed
        }
        () if counts.contains_key("undecided") || counts.contains_key("not modelled") => Status::Undecided,
        () => Status::Success,
    })
}

fn entry(rule: &Rule, report: &Report) -> serde_json::Value {
    let counterexample = match &report.verdict {
        Verdict::Refuted(found) => Some(serde_json::json!({
            "types": found.types, "before": found.before, "after": found.after, "replayed": found.replayed,
        })),
        _ => None,
    };
    serde_json::json!({
        "name": rule.name,
        "instance": rule.instance,
        "position": rule.source.position(rule.span),
        "fingerprint": format!("{:016x}", rule.fingerprint),
        "verdict": report.verdict.keyword(),
        "reason": report.verdict.reason(),
        "types": report.types,
        "undecided_from": report.undecided_from,
        "counterexample": counterexample,
    })
}

/// Writes the match as a test that fails until the rule is mended, and the replacement beside it.
fn save(folder: &Path, rule: &Rule, counterexample: &Counterexample) -> Result<()> {
    std::fs::create_dir_all(folder).with_context(|| format!("can't create {}", folder.display()))?;
    let name: String =
        rule.name.as_str().chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    let path = |suffix: &str| folder.join(format!("{name}_{}.{suffix}", rule.instance_index));
    let file = std::path::absolute(rule.source.name())?;
    let quoted = shlex::try_quote(&file.to_string_lossy())?.into_owned();
    let rules = if file.is_file() { format!(" --rules {quoted}") } else { String::new() };
    let command =
        format!("# RUN: gisel opt %s --target generic --passes combine --validate{rules}\n# CHECK: COPY\n");
    files::write_atomic(&path("mir"), [command.as_str(), &counterexample.before])?;
    files::write_atomic(&path("after"), [counterexample.after.as_str()])
}
