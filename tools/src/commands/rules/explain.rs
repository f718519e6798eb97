//! `gisel rules explain`.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use gisel::coverage::Kind;
use gisel::lint::Checker;
use gisel::pass::{Target, example_machine};
use gisel::rule::{Entry, Example, Expectation, Records, Rule, RuleBook, RuleId, Term, TermKind};
use gisel::text;
use gisel_target_x86::X86;
use serde::Serialize;

use super::{Choice, Chosen, Format, provable};
use crate::console::Console;
use crate::{Status, naming};

const EXAMPLES: &str = "\
Examples:
  gisel rules explain trunc_of_ext
  gisel rules explain my_rule mine.ron";

/// Show a rule: its pattern, conditions, examples, proof status and position
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("paths", |paths| {
    paths.value_name("NAME|PATH").help("Names of rules, and rule files or folders in which to look for them")
}))]
pub(crate) struct Args {
    #[command(flatten)]
    choice: Choice,
    /// How to report
    #[arg(long, default_value = "text")]
    format: Format,
}

/// What is known of one record.
#[derive(Serialize)]
struct Explanation {
    name: &'static str,
    kind: Kind,
    group: &'static str,
    position: Option<String>,
    /// The comment above it.
    summary: String,
    /// Its fields as they are written, but for the name and the examples.
    fields: indexmap::IndexMap<String, String>,
    instances: Vec<Instance>,
}

#[derive(Serialize)]
struct Instance {
    title: String,
    proof: String,
    /// Whether all its examples hold.
    holds: bool,
    examples: Vec<Sample>,
}

#[derive(Serialize)]
struct Sample {
    expects: &'static str,
    before: String,
    after: Option<String>,
}

pub(super) fn run(mut args: Args, io: &mut Console) -> Result<Status> {
    let is_path = |word: &PathBuf| {
        let is_built_in =
            RuleBook::new([X86.rules()]).entries().any(|(_, entry)| word.as_os_str() == entry.name());
        word.extension().is_some_and(|extension| extension == "ron") || word.exists() && !is_built_in
    };
    let (paths, names): (Vec<_>, Vec<_>) =
        std::mem::take(&mut args.choice.paths).into_iter().partition(is_path);
    args.choice.paths = paths;
    args.choice.only_rule.extend(names.iter().map(|name| name.display().to_string()));
    let Choice { paths, rules, only_rule } = &args.choice;
    ensure!(
        paths.len() + rules.len() + only_rule.len() > 0,
        "name a rule to explain; `gisel rules list` lists them"
    );
    let chosen = args.choice.load(io)?;
    let explanations: Vec<_> = chosen.records().map(|ids| explain(&chosen, ids)).collect();
    let mut text = String::new();
    match args.format {
        Format::Json => text = format!("{:#}\n", serde_json::json!({"rules": explanations})),
        Format::Text => explanations.iter().try_for_each(|explanation| explanation.write(&mut text))?,
    }
    writeln!(io.out, "{}", text.trim_end())?;
    Ok(Status::Success)
}

fn explain(chosen: &Chosen, ids: &[RuleId]) -> Explanation {
    let (checker, mut records) = (Checker::new(&X86, &chosen.book), Records::default());
    let instances =
        ids.iter().zip(proofs(ids.iter().map(|&id| chosen.book.entry(id)))).map(|(&id, proof)| {
            let entry = chosen.book.entry(id);
            let examples = Example::all_of(entry, example_machine(), &mut records).unwrap_or_default();
            let holds = checker.examine(id, &mut records).errors.is_empty();
            Instance { title: entry.title(), proof, holds, examples: examples.iter().map(sample).collect() }
        });
    let entry = chosen.book.entry(ids[0]);
    let (summary, fields) = match entry {
        Entry::Rule(rule) => (comment(rule), fields(rule)),
        Entry::Native(native) => {
            let roots: Vec<_> = native.roots.iter().map(|root| root.name()).collect();
            (native.summary.to_owned(), [("match".to_owned(), roots.join(", "))].into())
        }
    };
    let (name, kind, group, position) =
        (entry.name(), Kind::of(entry), naming::group(entry), naming::position(entry));
    Explanation { name, kind, group, position, summary, fields, instances: instances.collect() }
}

/// What the proof cache says of each of `entries`.
fn proofs<'a>(entries: impl Iterator<Item = &'a Entry> + Clone) -> Vec<String> {
    let mut reports =
        super::prove::cached(&entries.clone().filter_map(provable).collect::<Vec<_>>()).into_iter();
    let describe = |entry| match provable(entry).map(|_| reports.next().flatten()) {
        None => "not for the prover; only tests check it".to_owned(),
        Some(None) => "no proof on record, run `gisel rules prove`".to_owned(),
        Some(Some(report)) => match report.verdict.reason() {
            Some(reason) => format!("{}: {reason}", report.verdict.keyword()),
            None => format!("{} at {}", report.verdict.keyword(), report.types.join(" | ")),
        },
    };
    entries.map(describe).collect()
}

fn sample(example: &Example) -> Sample {
    let (expects, after) = match &example.expectation {
        Expectation::Rewrites(after) => ("rewrites", after.as_deref().map(live_text)),
        Expectation::Waits => ("waits for hardware on", None),
        _ => ("leaves", None),
    };
    Sample { expects, before: live_text(&example.before), after }
}

/// The body of `f` without its dead instructions, which an example's result has from its input.
fn live_text(f: &gisel::mir::Function) -> String {
    let mut f = f.clone();
    for inst in f.insts().collect::<Vec<_>>().into_iter().rev() {
        if f.is_dead(inst) {
            f.erase(inst);
        }
    }
    text::print_body(&f).replace("bb.0:\n", if f.blocks().nth(1).is_some() { "bb.0:\n" } else { "" })
}

fn comment(rule: &Rule) -> String {
    let above = rule.source.text()[..rule.span.range().start].trim_end_matches([' ', '\t']).lines().rev();
    let mut lines: Vec<_> = above.map_while(|line| line.trim().strip_prefix("//")).map(str::trim).collect();
    lines.reverse();
    lines.join("\n")
}

fn fields(rule: &Rule) -> indexmap::IndexMap<String, String> {
    let Ok(Term { kind: TermKind::Record(_, fields), .. }) = Term::parse(&rule.source, rule.span) else {
        return Default::default();
    };
    let written =
        fields.iter().map(|(key, value)| (key.to_string(), rule.text(value.span).replace('\r', "")));
    written.filter(|(key, _)| key != "name" && key != "examples").collect()
}

impl Explanation {
    fn write(&self, out: &mut String) -> std::fmt::Result {
        let place = self.position.as_ref().map_or(String::new(), |position| format!(", at {position}"));
        writeln!(out, "{}: a {} in the group {}{place}", self.name, self.kind.name(), self.group)?;
        self.summary.lines().try_for_each(|line| writeln!(out, "  {line}"))?;
        writeln!(out)?;
        self.fields.iter().try_for_each(|(key, value)| writeln!(out, "  {:8} {value}", format!("{key}:")))?;
        writeln!(out)?;
        for Instance { title, proof, holds, examples } in &self.instances {
            let outcome = if *holds { "" } else { ", FAILING: see `gisel rules check`" };
            writeln!(out, "  {title}: {proof}; {} example(s){outcome}", examples.len())?;
        }
        // The other instances' examples differ only in their `for` values.
        let shown = self.instances.iter().find(|instance| !instance.examples.is_empty());
        for (title, Sample { expects, before, after }) in
            shown.iter().flat_map(|one| one.examples.iter().map(|e| (&one.title, e)))
        {
            writeln!(out, "\n  {title} {expects}")?;
            before.lines().try_for_each(|line| writeln!(out, "  {line}"))?;
            if let Some(after) = after {
                writeln!(out, "  to")?;
                after.lines().try_for_each(|line| writeln!(out, "  {line}"))?;
            }
        }
        writeln!(out)
    }
}
