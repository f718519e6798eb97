//! Observers for rule authors and for CI: what fired, what each rewrite did, and why a rule didn't fire.

mod count;
mod miss;
pub(crate) mod show;
mod trace;
mod why_not;

pub use count::Counter;
pub use trace::{Reason, Step, Tracer};
pub use why_not::{Misses, WhyNot};

use super::Cause;
use crate::rule::{Entry, RuleBook, RuleKind};

/// Whether `cause` is one of the rewrites that [`super::Observer::may_rewrite`] can stop.
pub fn is_combine(book: &RuleBook, cause: Cause) -> bool {
    let Cause::Rule(id, _) = cause else { return true };
    !matches!(book.entry(id), Entry::Rule(rule) if rule.kind != RuleKind::Combine)
}
