//! Running a small function through the real passes, to see which rules fire.

use std::sync::Arc;

use super::Checker;
use crate::diagnostic::Diagnostic;
use crate::mir::{Function, Inst, ModuleInfo, Name};
use crate::pass::{Cause, Failure, Observer, Pipeline, standard_pass};
use crate::rule::{Example, Expectation, RuleBook, RuleId, RuleKind, SizeGoal};
use crate::text;

/// What the passes did to one function.
pub(super) struct Trial {
    /// Each rule and case that fired, in order.
    pub fired: Vec<(RuleId, usize)>,
    pub result: Result<Function, Failure>,
}

impl Observer for Vec<(RuleId, usize)> {
    fn rewrote(&mut self, cause: Cause, _: Inst, _: &Function) {
        if let Cause::Rule(id, case) = cause {
            self.push((id, case));
        }
    }
}

impl Checker<'_> {
    /// Runs `f` as far as the pass that applies rules of `kind`, with `features` beyond the target's least.
    pub(super) fn trial(&self, kind: RuleKind, mut f: Function, features: &[Name], size: SizeGoal) -> Trial {
        let pipeline = self.pipelines[kind as usize].get_or_init(|| {
            let passes: &[&str] = match kind {
                RuleKind::Combine => &["combine"],
                RuleKind::Lowering => &["legalize"],
                RuleKind::Pattern => &["legalize", "regbankselect", "select"],
            };
            let book = RuleBook::in_order(self.book.entries().map(|(_, entry)| entry.clone()));
            Pipeline::with_rules(self.target, book)
                .passes(passes.iter().filter_map(|name| standard_pass(name)))
        });
        let mut module = ModuleInfo::default();
        let attributes = Arc::make_mut(&mut module.function_mut(&f.header.name).attributes);
        let features: Vec<_> = features.iter().map(|feature| format!("+{feature}")).collect();
        attributes.insert("target-features".into(), features.join(","));
        if size == SizeGoal::Smallest {
            attributes.insert("minsize".into(), String::new());
        }
        let mut fired = Vec::new();
        let result = pipeline.run_observed(&mut f, &module, &mut fired).map(|()| f);
        Trial { fired, result }
    }

    /// Runs an example of the `Pattern` `id`, and returns the cases that fired. The other patterns stay
    /// enabled, since the rest of the function needs them.
    pub(super) fn select_example(&self, id: RuleId, example: &Example) -> Result<Vec<usize>, Diagnostic> {
        let failed = |problem: &str| {
            Diagnostic::error(format!("`{}` {problem}", self.book.entry(id).title()))
                .at(&example.source, example.span)
        };
        let must_fire = match example.expectation {
            Expectation::Rewrites(None) => true,
            Expectation::Leaves => false,
            _ => {
                return Err(failed(
                    "is a `Pattern`, so its examples are `Rewrites(before)` and `Leaves(before)`",
                ));
            }
        };
        let trial = self.trial(RuleKind::Pattern, example.before.clone(), &example.features, example.size);
        let selected = trial.result.map_err(|failure| {
            failed(&format!("fails on this example: {}", failure.diagnostic().message()))
        })?;
        let cases: Vec<_> = trial.fired.iter().filter(|fired| fired.0 == id).map(|fired| fired.1).collect();
        if cases.is_empty() != must_fire {
            return Ok(cases);
        }
        let problem =
            if must_fire { "doesn't fire on this example" } else { "fires on an example that it must leave" };
        Err(failed(problem).help(format!("the selector gives:\n{}", text::print_body(&selected))))
    }
}
