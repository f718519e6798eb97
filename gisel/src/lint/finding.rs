//! The lints by name, and the comments that allow them.

use crate::diagnostic::{Diagnostic, Span};
use crate::rule::Rule;

/// A kind of mistake in a rule that loads.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Lint {
    /// Two rules have one name.
    DuplicateName,
    /// A name is bound and never used.
    UnusedBinding,
    /// No instruction can satisfy it.
    NeverMatches,
    /// Wherever it could fire, an earlier rule does.
    Shadowed,
    /// It turns legal instructions into one that is never legal.
    NeverLegal,
    /// It takes part in rewriting that doesn't end.
    Cycle,
    /// A pattern reads the value that it is to compute, or a physical register that it hasn't set.
    ReadsUnset,
}

impl Lint {
    /// What reports and `allow` comments call it.
    pub fn name(self) -> &'static str {
        [
            "duplicate_name",
            "unused_binding",
            "never_matches",
            "shadowed",
            "never_legal",
            "cycle",
            "reads_unset",
        ][self as usize]
    }

    /// Whether a comment `// allow(name)` stands in `rule`, just above it, or at the top of its file.
    pub(super) fn is_allowed(self, rule: &Rule) -> bool {
        let (text, is_comment) = (rule.source.text(), |line: &&str| line.trim_start().starts_with("//"));
        let above = text[..rule.span.range().start]
            .trim_end_matches([' ', '\t'])
            .lines()
            .rev()
            .take_while(is_comment);
        let own = text[rule.span.range().start..].lines().take(rule.text(rule.span).lines().count());
        let top = text.lines().take_while(|line| is_comment(line) || line.trim().is_empty());
        let lists = above
            .chain(own)
            .chain(top)
            .filter_map(|line| line.split_once("//")?.1.split_once("allow(")?.1.split_once(')'));
        lists.flat_map(|(names, _)| names.split(',')).any(|name| name.trim() == self.name())
    }
}

/// One warning of a lint.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// Which lint.
    pub lint: Lint,
    /// The warning.
    pub report: Diagnostic,
}

impl Finding {
    pub(super) fn new(lint: Lint, message: String, rule: &Rule, span: Span) -> Finding {
        let report = Diagnostic::error(format!("{message} [{}]", lint.name()));
        Finding { lint, report: report.into_warning().at(&rule.source, span) }
    }

    pub(super) fn with(self, more: impl FnOnce(Diagnostic) -> Diagnostic) -> Finding {
        Finding { report: more(self.report), ..self }
    }
}
