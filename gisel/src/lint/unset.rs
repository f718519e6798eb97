//! The lint `reads_unset`, for a pattern that the selector would refuse wherever it fired.

use super::{Checker, Finding, Lint};
use crate::pass::Failure;
use crate::rule::{Rule, RuleId, RuleKind, SizeGoal};

/// The draws for each case, and the most witnesses among them that are selected.
const DRAWS: usize = 200;
const TRIALS: usize = 8;

impl Checker<'_> {
    pub(super) fn unset(&self, id: RuleId, rule: &Rule) -> Option<Finding> {
        // Whether a matcher may read its value depends on the pattern that calls it.
        if rule.kind != RuleKind::Pattern || rule.defines.is_some() {
            return None;
        }
        let features: Vec<_> = self.cpus.last().iter().flat_map(|cpu| cpu.features().iter()).collect();
        rule.cases.iter().enumerate().find_map(|(index, case)| {
            let error = self.witnesses(rule, case, DRAWS).take(TRIALS).find_map(|witness| {
                let trial = self.trial(rule.kind, witness.f, &features, SizeGoal::Speed);
                let Err(Failure::FaultyRule(error)) = trial.result else { return None };
                trial.fired.contains(&(id, index)).then_some(error)
            })?;
            let message = format!("`{}` reads something before it is set", rule.title());
            Some(
                Finding::new(Lint::ReadsUnset, message, rule, case.span)
                    .with(|report| report.help(error.message())),
            )
        })
    }
}
