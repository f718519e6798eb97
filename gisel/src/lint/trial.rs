//! Running a small function through the real passes, to see which rules fire.

use std::sync::Arc;

use super::Checker;
use crate::mir::{Function, Inst, ModuleInfo, Name};
use crate::pass::{Cause, Failure, Observer, Pipeline, standard_pass};
use crate::rule::{Entry, RuleBook, RuleId, RuleKind, SizeGoal};

/// What the passes did to one function.
pub(super) struct Trial {
    /// Each rule and case that fired, in order.
    pub fired: Vec<(RuleId, usize)>,
    pub result: Result<(), Failure>,
}

impl Observer for Vec<(RuleId, usize)> {
    fn rewrote(&mut self, cause: Cause, _: Inst, _: &Function) {
        if let Cause::Rule(id, case) = cause {
            self.push((id, case));
        }
    }
}

impl<'a> Checker<'a> {
    /// Runs `f` as far as the pass that applies rules of `kind`, with `features` beyond the target's least.
    pub(super) fn trial(&self, kind: RuleKind, f: Function, features: &[Name], size: SizeGoal) -> Trial {
        let pipeline = self.pipelines[kind as usize]
            .get_or_init(|| self.pipeline(kind, self.book.entries().map(|(_, entry)| entry.clone())));
        run(pipeline, f, features, size)
    }

    /// Whether a case of the pattern `id` fires on any of `inputs` when it has no rival.
    pub(super) fn fires_alone<'i>(
        &self,
        (id, case): (RuleId, usize),
        mut inputs: impl Iterator<Item = (&'i Function, &'i [Name])>,
    ) -> bool {
        let is_matcher = |other| self.rule(other).is_some_and(|rule| rule.defines.is_some());
        let matchers = self.book.entries().filter(|&(other, _)| is_matcher(other)).map(|(_, entry)| entry);
        let entries = std::iter::once(self.book.entry(id)).chain(matchers).cloned();
        let pipeline = self.pipeline(RuleKind::Pattern, entries);
        inputs.any(|(f, features)| {
            let fired = run(&pipeline, f.clone(), features, SizeGoal::Speed).fired;
            fired.iter().any(|&(rule, number)| (rule.index(), number) == (0, case))
        })
    }

    fn pipeline(&self, kind: RuleKind, entries: impl Iterator<Item = Entry>) -> Pipeline<'a> {
        let passes: &[&str] = match kind {
            RuleKind::Combine => &["combine"],
            RuleKind::Lowering => &["legalize"],
            RuleKind::Pattern => &["legalize", "regbankselect", "select"],
        };
        let pipeline = Pipeline::with_rules(self.target, RuleBook::in_order(entries))
            .passes(passes.iter().filter_map(|name| standard_pass(name)));
        self.table().cloned().into_iter().fold(pipeline, Pipeline::legality)
    }
}

fn run(pipeline: &Pipeline<'_>, mut f: Function, features: &[Name], size: SizeGoal) -> Trial {
    let mut module = ModuleInfo::default();
    let attributes = Arc::make_mut(&mut module.function_mut(&f.header.name).attributes);
    let features: Vec<_> = features.iter().map(|feature| format!("+{feature}")).collect();
    attributes.insert("target-features".into(), features.join(","));
    if size == SizeGoal::Smallest {
        attributes.insert("minsize".into(), String::new());
    }
    let mut fired = Vec::new();
    let result = pipeline.run_observed(&mut f, &module, &mut fired);
    Trial { fired, result }
}
