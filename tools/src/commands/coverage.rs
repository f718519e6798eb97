//! `gisel coverage`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use gisel::coverage::{Coverage, Kind, Record};
use gisel::diagnostic::Diagnostic;
use serde_json::Value;
use wildmatch::WildMatch;

use crate::console::Console;
use crate::coverage::exempt::Exemption;
use crate::coverage::html::Verdicts;
use crate::coverage::report::Report;
use crate::coverage::{gather, html, lcov};
use crate::{Status, files};

const EXAMPLES: &str = "\
Examples:
  gisel coverage a.json b.json                             totals by group, and the cold rules
  gisel coverage counts/ --rules mine/ --fail-under 100    a gate on your own rules
  gisel coverage counts/ --format html -o coverage.html";

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// The cold rules, and totals by group
    Text,
    /// One coverage file, with the totals
    Json,
    /// A tracefile against the lines of the rule files
    Lcov,
    /// One page with each rule's text and counts
    Html,
}

/// Merge hit counts, report on them, and fail if rules are uncovered
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Files that --coverage wrote, or folders of them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// What to write
    #[arg(long, default_value = "text")]
    format: Format,
    /// Where to write it, or - for standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// Fail if less than this share of the cases is covered
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_under: Option<f64>,
    /// Fail on a cold case that is not cold in this earlier coverage file
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Excuse the cold rules in this list: [(rule: "glob", reason: "why"), ...]
    #[arg(long, value_name = "FILE", alias = "exemptions")]
    exempt: Option<PathBuf>,
    /// Don't count a hit by a rule's own examples
    #[arg(long)]
    ignore_examples: bool,
    /// Report on the rules in this file or folder, and no others; repeatable
    #[arg(long, value_name = "PATH")]
    rules: Vec<PathBuf>,
    /// Report only on the rules whose name or group matches; repeatable
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    only_rule: Vec<String>,
    /// Report only on these kinds of rule
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(Kind::NAMES))]
    kind: Vec<String>,
    /// Report only on the built-in rules and legality table
    #[arg(long, conflicts_with = "rules")]
    built_in: bool,
    /// Show in the HTML page the verdicts that `gisel rules prove --format json` wrote; repeatable
    #[arg(long, value_name = "FILE")]
    proofs: Vec<PathBuf>,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("expected a number from 0 to 100")
}

pub(crate) fn run(args: Args, io: &mut Console) -> Result<Status> {
    let exemptions = match &args.exempt {
        Some(path) => Exemption::parse(&files::read_source(path)?)?,
        None => Vec::new(),
    };
    let written = gather::on_disk(&args.rules, io)?;
    let narrow = args.narrower(&written);
    let baseline = args.baseline.as_deref().map(gather::read).transpose()?.map(&narrow);
    let mut coverage = gather::gather(&args.files, &narrow, io)?;
    ensure!(!coverage.records.is_empty(), "the coverage files have no rule that the flags select");
    for path in args.rules.iter().filter(|path| !path.exists()) {
        let is_there = |record: &Record| real(Path::new(&record.file)).starts_with(real(path));
        ensure!(
            coverage.records.iter().any(is_there),
            "there is no {}, nor any count for it",
            path.display()
        );
    }
    // A rule that no run has loaded is cold too.
    coverage.merge(narrow(written.clone()));
    let report = Report::new(&coverage, &exemptions);
    let text = match args.format {
        Format::Text => report.text(),
        Format::Json => report.json(),
        Format::Lcov => lcov::render(&report),
        Format::Html => html::render(&report, &verdicts(&args.proofs)?),
    };
    files::write_output(&args.output, [text], io)?;
    if args.only_rule.is_empty() && args.kind.is_empty() {
        report.needless().for_each(|exemption| io.report(&exemption.needless()));
    }

    let (totals, mut failures) = (report.totals(), Vec::new());
    if let Some(least) = args.fail_under.filter(|&least| totals.percent() < least) {
        let cold = format!("{} of {} cases are cold", totals.cold, totals.required());
        failures.push(Diagnostic::error(format!("coverage is {totals}, which is under {least}%: {cold}")));
    }
    if let Some(cold) = baseline.map(|baseline| report.newly_cold(&baseline)).filter(|cold| !cold.is_empty())
    {
        let error = Diagnostic::error(format!("{} case(s) are newly uncovered", cold.len()));
        failures.push(error.help(cold.join("\n")));
    }
    failures.iter().for_each(|failure| io.report(failure));
    Ok(if failures.is_empty() { Status::Success } else { Status::Failed })
}

/// One spelling for all the paths to a file, which need not exist.
fn real(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default()
}

impl Args {
    /// Keeps the rules and counts that the flags select. `written` has the rules under `--rules`.
    fn narrower(&self, written: &Coverage) -> impl Fn(Coverage) -> Coverage + Sync {
        let places: Vec<_> = self.rules.iter().map(|path| real(path)).collect();
        let globs: Vec<_> = self.only_rule.iter().map(|glob| WildMatch::new(glob)).collect();
        let files = |coverage: Coverage| coverage.records.into_iter().map(|record| record.file).collect();
        let built_in: HashSet<String> = files(gather::built_in());
        // A built-in file's name is its path in a checkout, and says nothing of the user's own `rules/`.
        let is_placed = move |file: &str, is_built_in: bool| {
            let file = Path::new(file);
            places.is_empty()
                || (!is_built_in || file.is_file())
                    && places.iter().any(|place| real(file).starts_with(place))
        };
        let is_selected = move |record: &Record, is_written: bool| {
            let is_built_in = built_in.contains(&record.file);
            let is_named = |glob: &WildMatch| glob.matches(&record.name) || glob.matches(&record.group);
            (globs.is_empty() || globs.iter().any(is_named))
                && (self.kind.is_empty() || self.kind.iter().any(|kind| kind == record.kind.name()))
                && (is_built_in || !self.built_in)
                // A run in another folder knew the file by a path that leads nowhere from here.
                && (is_placed(&record.file, is_built_in)
                    || is_written && !is_built_in && !Path::new(&record.file).exists())
        };
        move |mut coverage| {
            let mut partners = written.partners(&coverage).into_iter();
            coverage.records.retain(|record| is_selected(record, partners.next().flatten().is_some()));
            if self.ignore_examples {
                let instances = coverage.records.iter_mut().flat_map(|record| &mut record.instances);
                instances.flat_map(|instance| &mut instance.cases).for_each(|case| case.example_hits = 0);
            }
            coverage
        }
    }
}

fn verdicts(paths: &[PathBuf]) -> Result<Verdicts> {
    let mut verdicts = Verdicts::new();
    for path in paths {
        let malformed =
            || format!("{} is not the output of `gisel rules prove --format json`", path.display());
        let file: Value = serde_json::from_str(files::read_source(path)?.text()).with_context(malformed)?;
        for rule in file["rules"].as_array().with_context(malformed)? {
            let fingerprint =
                rule["fingerprint"].as_str().and_then(|hash| u64::from_str_radix(hash, 16).ok());
            verdicts.extend(fingerprint.zip(rule["verdict"].as_str().map(str::to_owned)));
        }
    }
    Ok(verdicts)
}
