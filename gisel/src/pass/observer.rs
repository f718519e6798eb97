//! Watching a pipeline work. Tracing, coverage, timing, validation and bisection are all observers.

use crate::diagnostic::Diagnostic;
use crate::legality::Decision;
use crate::mir::{Function, Inst};
use crate::rule::{Query, RuleId, Shelf, Subject};

/// What made one rewrite.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Cause {
    /// A rule, with the number of its case; 0 for a native combine.
    Rule(RuleId, usize),
    /// Constant folding.
    Fold,
    /// Merging an instruction with its twin.
    Merge,
}

/// Hears what the passes do to one function. Every method does nothing by default.
#[allow(unused_variables, reason = "the names document the arguments")]
pub trait Observer {
    /// The pass called `pass` is about to run.
    fn pass_started(&mut self, pass: &str, f: &Function) {}

    /// It has run.
    ///
    /// # Errors
    /// One stops the pipeline.
    fn pass_finished(&mut self, pass: &str, f: &Function) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// Whether it wants to hear what happens inside a pass. If not, the passes run at full speed, and it hears only
    /// when each starts and finishes.
    fn is_detailed(&self) -> bool {
        true
    }

    /// Whether the combiner may make another rewrite. It still erases what is dead.
    fn may_rewrite(&mut self) -> bool {
        true
    }

    /// The rules on `shelf` are about to be tried at `subject`.
    fn searching(&mut self, shelf: Shelf, subject: Subject, query: &mut Query<'_>) {}

    /// `root` has been rewritten. It may be erased, but can still be read. In the combiner, `f` is whole again,
    /// and what the rewrite left unused is gone.
    fn rewrote(&mut self, cause: Cause, root: Inst, f: &Function) {}

    /// The legality table has decided on `inst`.
    fn decided(&mut self, decision: Decision, inst: Inst, f: &Function) {}
}

/// Each in turn.
impl Observer for Vec<&mut dyn Observer> {
    fn pass_started(&mut self, pass: &str, f: &Function) {
        self.iter_mut().for_each(|observer| observer.pass_started(pass, f));
    }

    fn pass_finished(&mut self, pass: &str, f: &Function) -> Result<(), Diagnostic> {
        self.iter_mut().rev().try_for_each(|observer| observer.pass_finished(pass, f))
    }

    fn is_detailed(&self) -> bool {
        self.iter().any(|observer| observer.is_detailed())
    }

    fn may_rewrite(&mut self) -> bool {
        self.iter_mut().all(|observer| observer.may_rewrite())
    }

    fn searching(&mut self, shelf: Shelf, subject: Subject, query: &mut Query<'_>) {
        self.iter_mut().for_each(|observer| observer.searching(shelf, subject, query));
    }

    fn rewrote(&mut self, cause: Cause, root: Inst, f: &Function) {
        self.iter_mut().for_each(|observer| observer.rewrote(cause, root, f));
    }

    fn decided(&mut self, decision: Decision, inst: Inst, f: &Function) {
        self.iter_mut().for_each(|observer| observer.decided(decision, inst, f));
    }
}
