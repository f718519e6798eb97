//! The lints that read only a rule's text: `duplicate_name` and `unused_binding`.

use std::sync::Arc;

use indexmap::IndexSet;

use super::{Checker, Finding, Lint};
use crate::rule::{Entry, Rule, Term, TermKind};

impl Checker<'_> {
    /// Another record with the name of `rule`. Of two in one file, only the later is reported.
    pub(super) fn duplicate(&self, rule: &Rule) -> Option<Finding> {
        let is_other = |entry: &&Entry| match entry {
            Entry::Rule(other) if Arc::ptr_eq(&other.source, &rule.source) => {
                other.span.range().start < rule.span.range().start
            }
            _ => true,
        };
        let other = self
            .book
            .entries()
            .map(|(_, entry)| entry)
            .filter(|entry| entry.name() == rule.name.as_str())
            .find(is_other)?;
        let message = format!("duplicate name: there is another rule called `{}`", rule.name);
        Some(Finding::new(Lint::DuplicateName, message, rule, super::head(rule)).with(|report| match other {
            Entry::Rule(other) => report.see(&other.source, super::head(other), "the other"),
            Entry::Native(_) => report.help("the other is a native combine"),
        }))
    }
}

/// `term` and every term inside it, but for field names and keys.
fn descendants(term: &Term) -> Vec<&Term> {
    let mut all = vec![term];
    let mut next = 0;
    while let Some(&term) = all.get(next) {
        all.extend(term.children());
        next += 1;
    }
    all
}

/// The names that the record of `instances` binds and never uses. They are counted in its text, where one use
/// serves all the instances.
pub(super) fn unused(instances: &[&Rule]) -> Vec<Finding> {
    let Some(&rule) = instances.first() else { return Vec::new() };
    let Ok(Term { kind: TermKind::Record(_, fields), .. }) = Term::parse(&rule.source, rule.span) else {
        return Vec::new();
    };
    let field = |name: &str| {
        fields.iter().find(|(key, _)| key.text().is_ok_and(|key| key == name)).map(|(_, value)| value)
    };
    let keys = |name: &str| match field(name).map(|value| &value.kind) {
        Some(TermKind::Map(entries) | TermKind::Record(None, entries)) => {
            entries.iter().flat_map(|(key, _)| key.items()).collect()
        }
        _ => Vec::new(),
    };
    let terms: Vec<_> = ["for", "defines", "priority", "match", "let", "when", "apply", "cases"]
        .into_iter()
        .filter_map(field)
        .flat_map(descendants)
        .collect();
    let mentions = |name| terms.iter().filter(move |term| term.call().is_some_and(|(head, _)| head == name));
    let is_in_examples = |name: &str| {
        let words = field("examples").map_or("", |examples| rule.text(examples.span));
        words.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name)
    };

    let matched: IndexSet<_> = instances
        .iter()
        .flat_map(|rule| &rule.pattern.variables)
        .filter_map(|variable| variable.name)
        .collect();
    let is_lone = |&name: &_| mentions(name).count() == 1 && name.as_str() != "root";
    let matched = matched.into_iter().filter(is_lone).filter_map(|name| mentions(name).next().copied());
    // An example can spell a term of `for` only with the names in it.
    let is_shared = |term: &Term| {
        field("for").is_some_and(|each| each.span.range().contains(&term.span.range().start))
            && field("examples").is_some()
    };
    let is_idle = |key: &&Term| key.word().is_some_and(|name| mentions(name).count() == 0);
    let varied = keys("for").into_iter().filter(is_idle).filter(|key| !is_in_examples(rule.text(key.span)));
    let unused =
        matched.filter(|term| !is_shared(term)).chain(keys("let").into_iter().filter(is_idle)).chain(varied);
    unused
        .filter(|term| !rule.text(term.span).starts_with('_'))
        .map(|term| {
            let name = rule.text(term.span);
            Finding::new(
                Lint::UnusedBinding,
                format!("`{name}` is unused in `{}`", rule.name),
                rule,
                term.span,
            )
            .with(|report| report.help(format!("if that is meant, remove it, or write `_` or `_{name}`")))
        })
        .collect()
}
