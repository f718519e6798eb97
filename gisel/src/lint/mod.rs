//! Checking rules beyond what loading does: their examples, and the lints.
//!
//! A lint that says how a rule behaves rests on witnesses: small functions that the real matcher and
//! passes are run on. So it can miss a fault, but what it reports comes with evidence.

mod cycle;
mod finding;
mod forms;
mod legal;
mod names;
mod reach;
mod trial;
mod unset;
mod witness;

use std::sync::OnceLock;

pub use cycle::{Feeder, Feeds};
pub use finding::{Finding, Lint};

use crate::diagnostic::{Diagnostic, Span};
use crate::legality::{Legality, Table};
use crate::mir::Features;
use crate::pass::select::run_pattern_example;
use crate::pass::{Pipeline, Target, example_machine, run_example};
use crate::rule::{Entry, Example, Records, Rule, RuleBook, RuleId, RuleKind};

/// Checks the rules of a book, each in the company of all the others. Threads can share it.
pub struct Checker<'a> {
    target: &'a dyn Target,
    book: &'a RuleBook,
    /// One for each [`RuleKind`], with the passes that bring a function to such a rule.
    pipelines: [OnceLock<Pipeline<'a>>; 3],
    /// The legality table for each CPU, least first.
    cpus: Vec<Legality>,
    feeds: OnceLock<Feeds>,
}

/// What running the examples of one instance showed.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Examined {
    /// How many examples it has.
    pub examples: usize,
    /// The number of each case that fired, once for each time.
    pub fired: Vec<usize>,
    /// One for each example that is malformed or doesn't hold.
    pub errors: Vec<Diagnostic>,
}

impl<'a> Checker<'a> {
    /// A checker for `book`, whose rules run on `target`.
    pub fn new(target: &'a dyn Target, book: &'a RuleBook) -> Checker<'a> {
        let table = target.legality();
        let cpus = table.iter().map(|table| table.for_features(&Features::default())).collect();
        Checker { target, book, pipelines: Default::default(), cpus, feeds: OnceLock::new() }
    }

    /// The same with `table` in place of the target's, on CPUs with these features, least first.
    #[must_use]
    pub fn legality(self, table: &Table, cpus: impl IntoIterator<Item = Features>) -> Checker<'a> {
        let cpus = cpus.into_iter().map(|features| table.for_features(&features)).collect();
        Checker { cpus, pipelines: Default::default(), ..self }
    }

    /// The findings on one record, whose instances are `ids` and have been `examined`.
    pub fn lint(&self, ids: &[RuleId], examined: &[Examined], records: &mut Records) -> Vec<Finding> {
        let rules: Vec<&Rule> = ids.iter().filter_map(|&id| self.rule(id)).collect();
        let Some(&first) = rules.first() else { return Vec::new() };
        let mut findings: Vec<_> = self.duplicate(first).into_iter().chain(names::unused(&rules)).collect();
        findings.extend(rules.iter().find_map(|rule| self.illegal(rule)));
        findings.extend(self.unreachable(ids, examined, records));
        findings.extend(ids.iter().find_map(|&id| self.cycle(id, records)));
        findings.extend(ids.iter().find_map(|&id| self.unset(id, self.rule(id)?)));
        findings.retain(|finding| !finding.lint.is_allowed(first));
        findings
    }

    fn table(&self) -> Option<&Table> {
        self.cpus.first().map(Legality::table)
    }

    fn rule(&self, id: RuleId) -> Option<&'a Rule> {
        if let Entry::Rule(rule) = self.book.entry(id) { Some(rule) } else { None }
    }

    /// Runs the examples of `id`. `records` spares reading a file again for each of its rules.
    pub fn examine(&self, id: RuleId, records: &mut Records) -> Examined {
        let entry = self.book.entry(id);
        let is_pattern = matches!(entry, Entry::Rule(rule) if rule.kind == RuleKind::Pattern);
        let machine = if is_pattern { self.target.machine() } else { example_machine() };
        let examples = match Example::all_of(entry, machine, records) {
            Ok(examples) => examples,
            Err(error) => return Examined { errors: vec![error], ..Examined::default() },
        };
        let mut examined = Examined { examples: examples.len(), ..Examined::default() };
        for example in &examples {
            let outcome = match is_pattern {
                true => run_pattern_example(self.target, entry, example),
                false => run_example(entry, example, self.target.externs()),
            };
            match outcome {
                Ok(cases) => examined.fired.extend(cases),
                Err(error) => examined.errors.push(error),
            }
        }
        examined
    }
}

/// The part of `rule` by which a report points at all of it: its name.
fn head(rule: &Rule) -> Span {
    let (text, name) = (rule.text(rule.span), format!("\"{}\"", rule.name));
    text.find(&name).map_or(rule.span, |start| rule.source.span_of(&text[start..][..name.len()]))
}
