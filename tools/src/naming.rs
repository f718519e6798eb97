//! Naming rules on the command line and in reports.

use gisel::diagnostic::Diagnostic;
use gisel::rule::Entry;
use wildmatch::WildMatch;

/// `globs`, each of which must name one of `entries`.
pub(crate) fn compile<'a, I: Iterator<Item = &'a Entry>>(
    globs: &[String],
    entries: impl Fn() -> I,
) -> Result<Vec<WildMatch>, Diagnostic> {
    let check = |glob: &String| match [WildMatch::new(glob)] {
        one if entries().any(|entry| names(&one, entry)) => Ok(one),
        _ => Err(Diagnostic::error(format!("no rule or group matches `{glob}`"))
            .suggest(glob, entries().flat_map(|entry| [entry.name(), group(entry)]))),
    };
    Ok(globs.iter().map(check).collect::<Result<Vec<_>, _>>()?.concat())
}

/// Whether one of `globs` matches the name or the group of `entry`.
pub(crate) fn names(globs: &[WildMatch], entry: &Entry) -> bool {
    globs.iter().any(|glob| glob.matches(entry.name()) || glob.matches(group(entry)))
}

pub(crate) fn group(entry: &Entry) -> &'static str {
    match entry {
        Entry::Rule(rule) => rule.group.as_str(),
        Entry::Native(native) => native.group,
    }
}

/// `file:line:column` of a rule that has a file.
pub(crate) fn position(entry: &Entry) -> Option<String> {
    if let Entry::Rule(rule) = entry { Some(rule.source.position(rule.span)) } else { None }
}
