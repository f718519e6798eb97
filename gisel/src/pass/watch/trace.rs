//! Each rewrite, with the instructions that it removed and added.

use cranelift_entity::SecondaryMap;

use crate::diagnostic::Diagnostic;
use crate::legality::{Action, Decision};
use crate::mir::{Function, Inst};
use crate::pass::{Cause, Observer};
use crate::rule::{Query, Shelf, Subject};
use crate::text;

/// Why a function changed.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Reason {
    /// A rule fired, or the combiner folded or merged.
    Rewrite(Cause),
    /// The legalizer did as its table said.
    Legality(Decision),
    /// Instructions had no use.
    DeadCode,
    /// The pass did it without a rule.
    Pass,
}

/// One change to a function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Step {
    /// The pass that made it.
    pub pass: String,
    /// Why.
    pub reason: Reason,
    /// The instructions that are gone or have changed, as they were.
    pub removed: Vec<String>,
    /// Those that are new or have changed, as they are.
    pub added: Vec<String>,
}

/// Reports each [`Step`] in one function. Its work is in proportion to the changes, not to the function.
pub struct Tracer<F> {
    report: F,
    pass: String,
    /// The text of each instruction at the last step; empty for one that wasn't there.
    texts: SecondaryMap<Inst, String>,
    /// How much of the function's history has been reported.
    seen: usize,
    /// The decision on which the legalizer is acting.
    decision: Option<Decision>,
}

impl<F: FnMut(Step)> Tracer<F> {
    /// A tracer for `f`, which from now on keeps its history.
    pub fn new(f: &mut Function, report: F) -> Tracer<F> {
        f.keep_history();
        Tracer { report, pass: String::new(), texts: SecondaryMap::new(), seen: 0, decision: None }
    }

    /// Reports the changes since the last step as the work of `cause`, or of what else is known to be going on.
    fn step(&mut self, cause: Option<Cause>, f: &Function) {
        let mut touched = f.history()[self.seen..].to_vec();
        self.seen = f.history().len();
        touched.sort_unstable();
        touched.dedup();
        let (mut removed, mut added) = (Vec::new(), Vec::new());
        for inst in touched {
            let new = if f.is_live(inst) { text::print_inst(f, inst) } else { String::new() };
            let old = std::mem::replace(&mut self.texts[inst], new.clone());
            if old != new {
                removed.extend(Some(old).filter(|text| !text.is_empty()));
                added.extend(Some(new).filter(|text| !text.is_empty()));
            }
        }
        let reason = match (cause, self.decision.take()) {
            (Some(cause), _) => Reason::Rewrite(cause),
            _ if removed.is_empty() && added.is_empty() => return,
            (None, Some(decision)) => Reason::Legality(decision),
            (None, None) if added.is_empty() => Reason::DeadCode,
            (None, None) => Reason::Pass,
        };
        (self.report)(Step { pass: self.pass.clone(), reason, removed, added });
    }
}

impl<F: FnMut(Step)> Observer for Tracer<F> {
    fn pass_started(&mut self, pass: &str, f: &Function) {
        (self.pass, self.seen) = (pass.to_owned(), f.history().len());
        f.insts().for_each(|inst| self.texts[inst] = text::print_inst(f, inst));
    }

    fn pass_finished(&mut self, _: &str, f: &Function) -> Result<(), Diagnostic> {
        self.step(None, f);
        Ok(())
    }

    fn searching(&mut self, shelf: Shelf, _: Subject, query: &mut Query<'_>) {
        // The other shelves are searched in the middle of a step.
        if matches!(shelf, Shelf::Combines | Shelf::Patterns) {
            self.step(None, query.f);
        }
    }

    fn rewrote(&mut self, cause: Cause, _: Inst, f: &Function) {
        self.step(Some(cause), f);
    }

    fn decided(&mut self, decision: Decision, _: Inst, f: &Function) {
        self.step(None, f);
        self.decision = Some(decision).filter(|decision| decision.action != Action::Legal);
    }
}
