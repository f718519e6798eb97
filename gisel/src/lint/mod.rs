//! Checking rules beyond what loading does: their examples, and the lints.

mod trial;

use std::sync::OnceLock;

use crate::diagnostic::Diagnostic;
use crate::pass::{Pipeline, Target, example_machine, run_example};
use crate::rule::{Entry, Example, Records, RuleBook, RuleId, RuleKind};

/// Checks the rules of a book, each in the company of all the others. Threads can share it.
pub struct Checker<'a> {
    target: &'a dyn Target,
    book: &'a RuleBook,
    /// One for each [`RuleKind`], with the passes that bring a function to such a rule.
    pipelines: [OnceLock<Pipeline<'a>>; 3],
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
        Checker { target, book, pipelines: Default::default() }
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
                true => self.select_example(id, example),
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
