//! The list of rules that need not be covered, each with its reason.

use std::sync::Arc;

use gisel::diagnostic::{Diagnostic, Source, Span};
use gisel::rule::{Fault, Term};
use wildmatch::WildMatch;

/// One glob of an exemption list.
pub(crate) struct Exemption {
    glob: WildMatch,
    pub(crate) reason: String,
    source: Arc<Source>,
    span: Span,
}

impl Exemption {
    /// Reads `[(rule: "glob", reason: "..."), ...]`, in which `rule` may also be a list.
    pub(crate) fn parse(source: &Arc<Source>) -> Result<Vec<Exemption>, Diagnostic> {
        let read = || -> Result<Vec<Exemption>, Fault> {
            let mut all = Vec::new();
            for record in Term::parse(source, source.span_of(source.text()))?.items() {
                let [Some(rules), Some(reason)] = record.fields(["rule", "reason"])? else {
                    return Err(record.fault("an exemption needs a `rule` and a `reason`"));
                };
                let words: Vec<_> = reason.text()?.split_whitespace().collect();
                if words.is_empty() {
                    return Err(reason.fault("an exemption needs a reason"));
                }
                for rule in rules.items() {
                    let (glob, source) = (WildMatch::new(rule.text()?), Arc::clone(source));
                    all.push(Exemption { glob, reason: words.join(" "), source, span: rule.span });
                }
            }
            Ok(all)
        };
        read().map_err(|fault| fault.in_source(source))
    }

    /// Whether it names a case that goes by one of `names`.
    pub(crate) fn covers(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.glob.matches(name))
    }

    pub(crate) fn needless(&self) -> Diagnostic {
        Diagnostic::error("this exemption names no cold rule").into_warning().at(&self.source, self.span)
    }
}
