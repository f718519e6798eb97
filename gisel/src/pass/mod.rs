//! The passes, and the pipeline that runs them on a function.

mod banks;
mod combine;
mod examples;
mod legalization;
pub mod legalize;
mod mend;
mod observer;
mod physical;
mod pipeline;
pub mod select;
mod target;
mod unreachable;
#[doc(hidden)]
pub mod watch;
mod worklist;

#[doc(hidden)]
pub use examples::{example_machine, run_example};
#[doc(hidden)]
pub use mend::mend_meaning;
pub use observer::{Cause, Observer};
pub use pipeline::{Pipeline, standard_pass, standard_pass_names};
pub use target::{Generic, Target};

use std::sync::OnceLock;

use crate::diagnostic::Diagnostic;
use crate::mir::Inst;
use crate::rule::{Editor, Matcher, RuleBook};

/// One step of a [`Pipeline`].
pub trait Pass: Send + Sync {
    /// What `--passes` calls it.
    fn name(&self) -> &str;

    /// Works on one function.
    ///
    /// # Errors
    /// If it can't. The function may then be half rewritten.
    fn run(&self, cx: &mut Context<'_>) -> Result<(), Failure>;
}

/// Why a pipeline stopped on a function.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// The target can't legalize or select an instruction. LLVM may still be able to compile the function.
    #[error(transparent)]
    Unsupported(Diagnostic),
    /// Rules keep undoing each other.
    #[error(transparent)]
    OutOfFuel(Diagnostic),
    /// An [`Observer`] objected.
    #[error(transparent)]
    Check(Diagnostic),
    /// The passes don't suit the target or the function.
    #[error(transparent)]
    Usage(Diagnostic),
    /// A rule that fired would give invalid MIR.
    #[error(transparent)]
    FaultyRule(Diagnostic),
}

impl Failure {
    /// The report.
    pub fn diagnostic(&self) -> &Diagnostic {
        let (Failure::Unsupported(report)
        | Failure::OutOfFuel(report)
        | Failure::Check(report)
        | Failure::Usage(report)
        | Failure::FaultyRule(report)) = self;
        report
    }
}

/// What the passes share while they work on one function.
pub struct Context<'a> {
    /// The function, with its builder, analyses and surroundings.
    pub editor: Editor<'a>,
    matcher: Matcher<'a>,
    target: Option<&'a dyn Target>,
    observer: Option<&'a mut dyn Observer>,
    /// The instructions that have changed since the combiner last ran, if that is known.
    uncombined: Option<Vec<Inst>>,
    /// Where the selector keeps what holds for all functions with the same CPU features.
    binding: Option<&'a OnceLock<select::Binding>>,
}

impl<'a> Context<'a> {
    fn new(
        editor: Editor<'a>,
        book: &'a RuleBook,
        target: Option<&'a dyn Target>,
        observer: Option<&'a mut dyn Observer>,
    ) -> Self {
        Context { editor, matcher: Matcher::new(book), target, observer, uncombined: None, binding: None }
    }
}
