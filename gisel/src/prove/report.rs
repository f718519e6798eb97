//! What checking a rule found.

use serde::{Deserialize, Serialize};

use super::Counterexample;
use crate::diagnostic::Diagnostic;
use crate::rule::Rule;

/// Whether a rule is right.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Verdict {
    /// It is, at each of the report's types.
    Proved,
    /// Testing found nothing wrong.
    Tested,
    /// It is wrong.
    #[serde(skip)]
    Refuted(Box<Counterexample>),
    /// At some types it could only be tested, for this reason.
    Undecided(String),
    /// It uses something that has no semantics here.
    NotModelled(String),
    /// It has a case that can never fire, so there is nothing to prove of that.
    Vacuous(String),
}

impl Verdict {
    /// Its name in reports.
    pub fn keyword(&self) -> &'static str {
        match self {
            Verdict::Proved => "proved",
            Verdict::Tested => "tested",
            Verdict::Refuted(_) => "refuted",
            Verdict::Undecided(_) => "undecided",
            Verdict::NotModelled(_) => "not modelled",
            Verdict::Vacuous(_) => "vacuous",
        }
    }

    /// Why it is neither proved nor tested.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Verdict::Proved | Verdict::Tested => None,
            Verdict::Refuted(counterexample) => Some(&counterexample.fault),
            Verdict::Undecided(why) | Verdict::NotModelled(why) | Verdict::Vacuous(why) => Some(why),
        }
    }
}

/// The result for one instance of a rule.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// Whether it is right.
    pub verdict: Verdict,
    /// The typings at which every case that can fire was proved, or without a solver tested. Each lists
    /// the pattern's independent types, the root's first.
    pub types: Vec<String>,
    /// The narrowest width at which it is undecided.
    pub undecided_from: Option<u32>,
}

impl Report {
    /// Whether it is proved at every type that was tried, up to `width` bits.
    pub fn is_proved_up_to(&self, width: u32) -> bool {
        match self.verdict {
            Verdict::Proved => true,
            Verdict::Undecided(_) => {
                !self.types.is_empty() && self.undecided_from.is_some_and(|from| from > width)
            }
            _ => false,
        }
    }

    /// What to tell the author of `rule`: an error if it is wrong, and a warning if that is not known.
    pub fn diagnostic(&self, rule: &Rule) -> Option<Diagnostic> {
        let title = rule.title();
        if let Verdict::Refuted(counterexample) = &self.verdict {
            let error = Diagnostic::error(format!("`{title}` is refuted at {}", counterexample.types));
            return Some(error.at(&rule.source, counterexample.span).help(counterexample.to_string()));
        }
        let message = format!("`{title}` is {}: {}", self.verdict.keyword(), self.verdict.reason()?);
        Some(
            Diagnostic::error(message)
                .into_warning()
                .at(&rule.source, rule.pattern.nodes.first().map_or(rule.span, |root| root.span)),
        )
    }
}
