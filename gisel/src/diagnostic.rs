//! Source files, places in them, and errors that point at those places.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::{Deserialize, Serialize};

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default, Serialize, Deserialize)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// The bytes that it covers.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Span {
        Span { start: range.start as u32, end: range.end as u32 }
    }
}

/// The text of a file, with the name by which messages call it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Source {
    name: String,
    text: String,
    #[serde(skip)]
    newlines: OnceLock<Vec<usize>>,
}

impl Source {
    /// A source called `name`. A byte-order mark is dropped.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Source> {
        let mut text = text.into();
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        Arc::new(Source { name: name.into(), text, newlines: OnceLock::new() })
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its contents.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The span of `part`, which is a slice of [`Self::text`].
    pub fn span_of(&self, part: &str) -> Span {
        let start = (part.as_ptr() as usize).saturating_sub(self.text.as_ptr() as usize).min(self.text.len());
        (start..(start + part.len()).min(self.text.len())).into()
    }

    /// The line that `span` starts on, counted from 1, and its bytes without the newline.
    fn line(&self, span: Span) -> (usize, Range<usize>) {
        let newlines =
            self.newlines.get_or_init(|| memchr::memchr_iter(b'\n', self.text.as_bytes()).collect());
        let before = newlines.partition_point(|&newline| newline < span.start as usize);
        let start = before.checked_sub(1).map_or(0, |last| newlines[last] + 1);
        (before + 1, start..newlines.get(before).copied().unwrap_or(self.text.len()))
    }

    /// The line and column at which `span` starts, both counted from 1.
    pub fn line_and_column(&self, span: Span) -> (usize, usize) {
        let (number, line) = self.line(span);
        (
            number,
            self.text[line.start..self.text.floor_char_boundary(span.start as usize)].chars().count() + 1,
        )
    }

    /// The character that `span` starts with, if it can't be seen and is no ordinary blank. Text that was pasted
    /// from a web page or a terminal has them.
    fn invisible_at(&self, span: Span) -> Option<char> {
        let first = self.text[self.text.floor_char_boundary(span.start as usize)..].chars().next()?;
        let is_invisible =
            first.is_control() || first.is_whitespace() || matches!(first, '\u{200b}' | '\u{feff}');
        (is_invisible && !first.is_ascii_whitespace()).then_some(first)
    }

    /// `file:line:column` of `span`.
    pub fn position(&self, span: Span) -> String {
        let (line, column) = self.line_and_column(span);
        format!("{}:{line}:{column}", self.name)
    }
}

/// Whether a [`Diagnostic`] stops the work.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Severity {
    /// It does.
    Error,
    /// It doesn't.
    Warning,
}

#[derive(Clone, Debug)]
struct Details {
    severity: Severity,
    message: String,
    /// The main place comes first. The others have a label.
    places: Vec<(Arc<Source>, Span, String)>,
    help: Vec<String>,
}

/// An error or warning for a person, shown with `file:line:column` and the source line.
#[derive(Clone, Debug)]
pub struct Diagnostic(Box<Details>);

impl Diagnostic {
    /// An error with no place yet.
    pub fn error(message: impl Into<String>) -> Diagnostic {
        let message = message.into();
        Diagnostic(Box::new(Details {
            severity: Severity::Error,
            message,
            places: Vec::new(),
            help: Vec::new(),
        }))
    }

    /// The same as a warning.
    #[must_use]
    pub fn into_warning(mut self) -> Diagnostic {
        self.0.severity = Severity::Warning;
        self
    }

    /// The same, about `span` of `source`.
    #[must_use]
    pub fn at(mut self, source: &Arc<Source>, span: Span) -> Diagnostic {
        self.0.places.insert(0, (Arc::clone(source), span, String::new()));
        self
    }

    /// The same, also showing another place with a `label`.
    #[must_use]
    pub fn see(mut self, source: &Arc<Source>, span: Span, label: impl Into<String>) -> Diagnostic {
        self.0.places.push((Arc::clone(source), span, label.into()));
        self
    }

    /// The same, with advice.
    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Diagnostic {
        self.0.help.push(help.into());
        self
    }

    /// The same, naming the one of `candidates` that `word` may be a misspelling of.
    #[must_use]
    pub fn suggest<'a>(self, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Diagnostic {
        let word = word.to_lowercase();
        let nearest = candidates
            .into_iter()
            .filter(|candidate| candidate.len().abs_diff(word.len()) <= 3)
            .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
            .min();
        match nearest {
            Some((distance, candidate)) if distance <= word.len().div_ceil(3) && distance < word.len() => {
                self.help(format!("did you mean `{candidate}`?"))
            }
            _ => self,
        }
    }

    /// Whether it is an error or a warning.
    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    /// Its first line, without a place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Its main place.
    pub fn place(&self) -> Option<(&Arc<Source>, Span)> {
        self.0.places.first().map(|(source, span, _)| (source, *span))
    }

    /// The whole report, with terminal colours if `colour`.
    pub fn render(&self, colour: bool) -> String {
        let level = if self.0.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let snippets = self.0.places.iter().map(|(source, span, label)| {
            let (number, line) = source.line(*span);
            let text = source.text[line.clone()].trim_end_matches('\r');
            let within = |offset: u32| text.floor_char_boundary((offset as usize).saturating_sub(line.start));
            let kind = if label.is_empty() { AnnotationKind::Primary } else { AnnotationKind::Context };
            let annotation = kind.span(within(span.start)..within(span.end.max(span.start)));
            let annotation = annotation.label((!label.is_empty()).then_some(label));
            Snippet::source(text).line_start(number).path(source.name()).annotation(annotation)
        });
        let unseen = self.place().and_then(|(source, span)| source.invisible_at(span));
        let unseen = unseen.map(|c| format!("there is an invisible character here, U+{:04X}", u32::from(c)));
        let help = self.0.help.iter().chain(&unseen).map(|help| Level::HELP.message(help));
        let report = level.primary_title(self.message()).elements(snippets).elements(help);
        if colour { Renderer::styled() } else { Renderer::plain() }.render(&[report])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Diagnostic {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_has_the_position_the_line_and_a_suggestion() {
        let source = Source::new("a.ron", "\u{feff}one\r\né G_ADDD\r\n");
        let span = source.span_of(&source.text()[8..14]);
        let report =
            Diagnostic::error("no such opcode").at(&source, span).suggest("G_ADDD", ["G_OR", "G_ADD"]);
        let report = report.to_string();
        for part in ["a.ron:2:3", "é G_ADDD", "did you mean `G_ADD`?"] {
            assert!(report.contains(part), "{report}");
        }
    }
}
