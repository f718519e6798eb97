//! Checks that rules and rewritten functions refine what they replace: by proof with an SMT solver, or by
//! testing without one.
//!
//! ```
//! use gisel::{diagnostic::Source, prove::{Prover, Verdict}, rule::RuleSet};
//! let wrong = r#"[Rule(name: "to_and", match: G_SELECT(c, x, false), apply: G_AND(c, x))]"#;
//! let mut rules = RuleSet::default();
//! rules.load(&Source::new("mine.ron", wrong), None).unwrap();
//! let Verdict::Refuted(counterexample) = Prover::tester().check(&rules.rules()[0]).verdict else { panic!() };
//! assert_eq!(counterexample.fault, "the replacement gives poison, where the match gives false");
//! ```

#[cfg(test)]
mod agreement;
mod cache;
mod claim;
mod counterexample;
mod diagram;
mod encode;
mod execute;
mod facts;
#[cfg(test)]
mod float_classes;
mod formula;
mod functions;
mod matching;
mod report;
mod rules;
mod samples;
mod satisfy;
mod smt;
mod solver;
mod split;
mod trace;
mod typing;

use std::cell::Cell;
use std::path::PathBuf;
use std::time::Duration;

pub use counterexample::Counterexample;
pub use functions::Equivalence;
pub use report::{Report, Verdict};
pub use solver::{Solver, SolverError, Supervisor};

use self::cache::{Cache, Key};
use self::satisfy::Oracle;
use crate::rule::{Expr, Rule};

const PRODUCTS_PER_SECOND: f64 = 200.0;

/// Checks rules and functions. One prover serves any number of threads.
pub struct Prover {
    solver: Option<Solver>,
    cache: Cache,
    widths: Option<Vec<u32>>,
    every_typing: bool,
    is_hasty: bool,
    timeout: Duration,
}

impl Prover {
    /// The integer widths that rules are checked at, unless [others](Self::widths) are given.
    pub const WIDTHS: [u32; 14] = [1, 2, 3, 4, 5, 6, 7, 8, 13, 16, 32, 64, 65, 128];
    /// The work that the solver may do on one question, unless [more](Self::timeout) is allowed.
    pub const TIMEOUT: Duration = Duration::from_secs(2);

    /// A prover without a solver. It tests, and so never says [`Verdict::Proved`].
    pub fn tester() -> Prover {
        Prover {
            solver: None,
            cache: Cache::default(),
            widths: None,
            every_typing: false,
            is_hasty: false,
            timeout: Prover::TIMEOUT,
        }
    }

    /// A [tester](Self::tester) that takes few types and few paths, so that it can run at each edit.
    pub fn hasty_tester() -> Prover {
        Prover { is_hasty: true, ..Prover::tester() }
    }

    /// A prover that asks `solver`.
    pub fn new(solver: Solver) -> Prover {
        Prover { solver: Some(solver), ..Prover::tester() }
    }

    /// The same, keeping what it finds in `folder`.
    #[must_use]
    pub fn cache(self, folder: impl Into<PathBuf>) -> Prover {
        Prover { cache: Cache::in_folder(folder.into()), ..self }
    }

    /// The same, at these widths. Floats take those that have a format.
    #[must_use]
    pub fn widths(self, widths: impl IntoIterator<Item = u32>) -> Prover {
        Prover { widths: Some(widths.into_iter().filter(|&width| width > 0).collect()), ..self }
    }

    /// The same, at every combination of a rule's types instead of a set that covers them.
    #[must_use]
    pub fn every_typing(self, every_typing: bool) -> Prover {
        Prover { every_typing, ..self }
    }

    /// The same, letting the solver do about `timeout`'s worth of work on one question.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Prover {
        Prover { timeout, ..self }
    }

    /// How many hard questions about products one typing of a rule, or one function, may ask.
    fn product_budget(&self) -> Cell<usize> {
        Cell::new((self.timeout.as_secs_f64() * PRODUCTS_PER_SECOND).ceil() as usize)
    }

    fn oracle<'a>(&'a self, products_left: &'a Cell<usize>) -> Option<Oracle<'a>> {
        Some(Oracle {
            solver: self.solver.as_ref()?,
            cache: &self.cache,
            seconds: self.timeout.as_secs_f64(),
            products_left,
        })
    }

    fn key(&self, rule: &Rule) -> Option<Key> {
        // The fingerprint is of the rule's own terms, in which an `Extern` record may hide a built-in function.
        let calls_target =
            typing::expressions(rule).any(|expr| expr.any(&mut |expr| matches!(expr, Expr::Extern(..))));
        let options = format!(
            "{:x} {calls_target} {} {:?} {} {:?}",
            rule.fingerprint, rule.wide_booleans, self.widths, self.every_typing, self.timeout
        );
        Some(Key::of(&[env!("GISEL_MEANING"), self.solver.as_ref()?.identity(), &options]))
    }

    /// What an earlier [`Self::check`] found, with this rule, semantics, solver and options. Refutations are
    /// not kept.
    pub fn cached(&self, rule: &Rule) -> Option<Report> {
        self.cache.get(self.key(rule)?)
    }

    /// Whether each case of `rule` refines what it matches.
    pub fn check(&self, rule: &Rule) -> Report {
        self.cached(rule).unwrap_or_else(|| {
            let mishaps = || self.solver.as_ref().map(Solver::mishaps);
            let (before, report) = (mishaps(), rules::check(self, rule));
            // A solver that was killed or starved may do better next time.
            if let Some(key) =
                self.key(rule).filter(|_| matches!(report.verdict, Verdict::Proved) || mishaps() == before)
            {
                self.cache.put(key, &report, true);
            }
            report
        })
    }
}
