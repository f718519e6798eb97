//! Running a selection pattern's examples.

use super::Select;
use crate::diagnostic::Diagnostic;
use crate::mir::{Attributes, Function, Inst};
use crate::pass::{Cause, Context, Observer, Pass, Target};
use crate::rule::{Editor, Entry, Example, Expectation, RuleBook, RuleKind, Setting};
use crate::text;

/// The cases of a book's first rule that fired.
struct Fired(Vec<usize>);

impl Observer for Fired {
    fn rewrote(&mut self, cause: Cause, _: Inst, _: &Function) {
        if let Cause::Rule(id, case) = cause
            && id.index() == 0
        {
            self.0.push(case);
        }
    }
}

/// Selects one example of a `Pattern`, which comes before all of `target`'s own, and returns the number of each
/// of its cases that fired.
///
/// # Errors
/// If the example can't be selected, or the pattern doesn't do what the example expects.
pub fn run_pattern_example(
    target: &dyn Target,
    entry: &Entry,
    example: &Example,
) -> Result<Vec<usize>, Diagnostic> {
    let failed = |problem: &str| {
        Diagnostic::error(format!("`{}` {problem}", entry.title())).at(&example.source, example.span)
    };
    let added: Vec<_> = example.features.iter().map(|feature| format!("+{feature}")).collect();
    let features = target.features(&Attributes::from_iter([("target-features".to_owned(), added.join(","))]));
    let (size, externs) = (example.size, target.externs());
    let setting =
        Setting { features: &features, size, legalized: true, externs, ..Setting::bare(target.machine()) };
    let others = RuleBook::new([target.rules()]);
    let others = others.entries().map(|(_, other)| other.clone());
    let is_pattern = |other: &Entry| matches!(other, Entry::Rule(rule) if rule.kind == RuleKind::Pattern);
    let book = RuleBook::in_order([entry.clone()].into_iter().chain(others.filter(is_pattern)));

    let (mut f, mut fired) = (example.before.clone(), Fired(Vec::new()));
    let outcome =
        Select.run(&mut Context::new(Editor::new(&mut f, setting), &book, Some(target), Some(&mut fired)));
    outcome
        .map_err(|failure| failed(&format!("fails on this example: {}", failure.diagnostic().message())))?;
    let problem = match (&example.expectation, fired.0.is_empty()) {
        (Expectation::Rewrites(Some(_)), _) => {
            "is a pattern, so its example is `Rewrites(before)` with no result"
        }
        (Expectation::Rewrites(None), true) => "doesn't fire on this example",
        (Expectation::Leaves | Expectation::Waits, false) => "fires on an example that it must leave",
        _ => return Ok(fired.0),
    };
    Err(failed(problem).help(format!("selection gives:\n{}", text::print_body(&f))))
}
