//! RON values as trees that keep their names and their places in the file.
//!
//! `ron::Value` drops the name in `G_ADD(x, y)`, so each value is taken as raw text and opened one level
//! at a time. The text's offset in the file is its span.

use std::fmt;
use std::sync::Arc;

use ron::value::RawValue;
use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::diagnostic::{Diagnostic, Source, Span};
use crate::mir::Name;

/// The deepest that terms may nest.
const MAX_DEPTH: usize = 48;

/// One RON value.
#[derive(Clone, Debug)]
pub struct Term {
    /// What it is.
    pub kind: TermKind,
    /// Where it is.
    pub span: Span,
}

/// The forms of a RON value.
#[derive(Clone, Debug)]
pub enum TermKind {
    /// `x`, and also `true` and `false`.
    Word(Name),
    /// `G_ADD(x, y)`.
    Call(Name, Vec<Term>),
    /// `Rule(name: "a")`, or the same without the name.
    Record(Option<Name>, Vec<(Term, Term)>),
    /// `(a, b)`.
    Tuple(Vec<Term>),
    /// `[a, b]`.
    List(Vec<Term>),
    /// `{a: b}`.
    Map(Vec<(Term, Term)>),
    /// `-7` or `0xff`.
    Int(i128),
    /// `1.5`, `inf` or `NaN`.
    Float(f64),
    /// `"text"`.
    Str(String),
}

/// A fault in a rule file, before it is tied to that file.
#[derive(Debug)]
pub struct Fault(Diagnostic, Span);

impl Fault {
    /// `message`, about `span`.
    pub fn new(span: Span, message: impl Into<String>) -> Fault {
        Fault(Diagnostic::error(message), span)
    }

    /// The same, with advice.
    #[must_use]
    pub fn help(self, help: impl Into<String>) -> Fault {
        Fault(self.0.help(help), self.1)
    }

    /// The same, naming the one of `candidates` that `word` may be a misspelling of.
    #[must_use]
    pub fn suggest<'a>(self, word: Name, candidates: impl IntoIterator<Item = &'a str>) -> Fault {
        Fault(self.0.suggest(word.as_str(), candidates), self.1)
    }

    /// The report on `source`.
    pub fn in_source(self, source: &Arc<Source>) -> Diagnostic {
        self.0.at(source, self.1)
    }
}

impl Term {
    /// Reads the RON value at `span` of `source`.
    pub fn parse(source: &Source, span: Span) -> Result<Term, Fault> {
        let reader = Reader { source };
        let text = &source.text()[span.range()];
        reader.open(reader.value(text)?, 0)
    }

    /// A fault at this term.
    pub fn fault(&self, message: impl Into<String>) -> Fault {
        Fault::new(self.span, message)
    }

    /// The word, if it is one.
    pub fn word(&self) -> Option<Name> {
        if let TermKind::Word(word) = self.kind { Some(word) } else { None }
    }

    /// The head and arguments of a call; a word has no arguments.
    pub fn call(&self) -> Option<(Name, &[Term])> {
        match &self.kind {
            TermKind::Word(head) => Some((*head, &[])),
            TermKind::Call(head, args) => Some((*head, args)),
            _ => None,
        }
    }

    /// The items of a list or tuple; any other term is its own only item.
    pub fn items(&self) -> &[Term] {
        match &self.kind {
            TermKind::List(items) | TermKind::Tuple(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// The text of a string or a word.
    pub fn text(&self) -> Result<&str, Fault> {
        match &self.kind {
            TermKind::Str(text) => Ok(text),
            TermKind::Word(word) => Ok(word.as_str()),
            _ => Err(self.fault("expected a string")),
        }
    }

    /// The arguments of a call that must have `N` of them, as `usage` shows.
    pub fn exactly<const N: usize>(&self, usage: &str) -> Result<&[Term; N], Fault> {
        let args = self.call().and_then(|(_, args)| args.try_into().ok());
        args.ok_or_else(|| self.fault(format!("expected `{usage}`")))
    }

    /// The value of each of `names` in a record that has no other field.
    pub fn fields<const N: usize>(&self, names: [&str; N]) -> Result<[Option<&Term>; N], Fault> {
        let TermKind::Record(_, fields) = &self.kind else {
            return Err(self.fault(format!("expected a record with fields such as `{}:`", names[0])));
        };
        let mut values = [None; N];
        for (key, value) in fields {
            let word = key.text()?;
            let Some(index) = names.iter().position(|&name| name == word) else {
                return Err(key.fault(format!("there is no field `{word}`")).suggest(Name::new(word), names));
            };
            if values[index].replace(value).is_some() {
                return Err(key.fault(format!("`{word}` is given twice")));
            }
        }
        Ok(values)
    }

    /// The terms directly inside this one, but for field names and keys.
    pub fn children(&self) -> impl Iterator<Item = &Term> {
        let (items, pairs): (&[Term], &[(Term, Term)]) = match &self.kind {
            TermKind::Call(_, items) | TermKind::Tuple(items) | TermKind::List(items) => (items, &[]),
            TermKind::Record(_, pairs) | TermKind::Map(pairs) => (&[], pairs),
            _ => (&[], &[]),
        };
        items.iter().chain(pairs.iter().map(|(_, value)| value))
    }

    /// This term with `change` applied to each of its [`Self::children`].
    pub(super) fn try_map<E>(&self, mut change: impl FnMut(&Term) -> Result<Term, E>) -> Result<Term, E> {
        let mut items = |items: &[Term]| items.iter().map(&mut change).collect::<Result<_, E>>();
        let kind = match &self.kind {
            TermKind::Call(head, args) => TermKind::Call(*head, items(args)?),
            TermKind::Tuple(terms) => TermKind::Tuple(items(terms)?),
            TermKind::List(terms) => TermKind::List(items(terms)?),
            TermKind::Record(_, pairs) | TermKind::Map(pairs) => {
                let pairs = pairs.iter().map(|(key, value)| Ok((key.clone(), change(value)?)));
                let pairs = pairs.collect::<Result<_, E>>()?;
                if let TermKind::Record(head, _) = self.kind {
                    TermKind::Record(head, pairs)
                } else {
                    TermKind::Map(pairs)
                }
            }
            literal => literal.clone(),
        };
        Ok(Term { kind, span: self.span })
    }
}

/// The term on one line, without comments: equal for terms that mean the same.
impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let items = |items: &[Term]| items.iter().map(Term::to_string).collect::<Vec<_>>().join(", ");
        let pairs = |pairs: &[(Term, Term)]| {
            pairs.iter().map(|(key, value)| format!("{key}: {value}")).collect::<Vec<_>>().join(", ")
        };
        match &self.kind {
            TermKind::Word(word) => write!(f, "{word}"),
            TermKind::Call(head, args) => write!(f, "{head}({})", items(args)),
            TermKind::Record(head, fields) => {
                write!(f, "{}({})", head.map_or("", Name::as_str), pairs(fields))
            }
            TermKind::Tuple(terms) => write!(f, "({})", items(terms)),
            TermKind::List(terms) => write!(f, "[{}]", items(terms)),
            TermKind::Map(entries) => write!(f, "{{{}}}", pairs(entries)),
            TermKind::Int(value) => write!(f, "{value}"),
            TermKind::Float(value) => write!(f, "{value:?}"),
            TermKind::Str(text) => write!(f, "{text:?}"),
        }
    }
}

/// One level of a value, with what is inside it still unread.
enum Level<'a> {
    Items(Vec<&'a RawValue>),
    Entries(Vec<(&'a RawValue, &'a RawValue)>),
    Fields(Vec<(&'a str, &'a RawValue)>),
    Word(&'a str),
}

/// Reads a [`Level`]. Field names and map keys reach a visitor in different ways.
struct LevelVisitor {
    keys_are_values: bool,
}

impl<'de> Visitor<'de> for LevelVisitor {
    type Value = Level<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a term")
    }

    fn visit_borrowed_str<E>(self, word: &'de str) -> Result<Level<'de>, E> {
        Ok(Level::Word(word))
    }

    fn visit_unit<E>(self) -> Result<Level<'de>, E> {
        Ok(Level::Items(Vec::new()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Level<'de>, A::Error> {
        std::iter::from_fn(|| seq.next_element().transpose()).collect::<Result<_, _>>().map(Level::Items)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Level<'de>, A::Error> {
        if self.keys_are_values {
            std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Level::Entries)
        } else {
            std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Level::Fields)
        }
    }
}

struct Reader<'a> {
    source: &'a Source,
}

impl Reader<'_> {
    /// The one value in `text`. A `RawValue` of it all would refuse a last comment that has no newline.
    fn value<'t>(&self, text: &'t str) -> Result<&'t str, Fault> {
        let options = ron::Options::default().with_recursion_limit(8 * MAX_DEPTH);
        let mut ron = ron::Deserializer::from_str_with_options(text, &options)
            .map_err(|error| self.syntax_error(text, &error))?;
        let start = text.len() - ron.remainder().len();
        if start == text.len() {
            return Err(
                Fault::new(self.source.span_of(text), "this file is empty").help("`[]` is an empty list")
            );
        }
        let end = ron.deserialize_ignored_any(IgnoredAny).map(|_| text.len() - ron.remainder().len());
        let end = end.and_then(|end| ron.end().map(|()| end));
        Ok(&text[start..end.map_err(|error| self.syntax_error(text, &ron.span_error(error)))?])
    }

    fn syntax_error(&self, text: &str, error: &ron::error::SpannedError) -> Fault {
        let ron::error::Position { line, col } = error.span.end;
        let line = text.split('\n').nth(line.saturating_sub(1)).unwrap_or(&text[text.len()..]);
        let column = line.char_indices().nth(col.saturating_sub(1)).map_or(line.len(), |(at, _)| at);
        let message = match error.code {
            ron::Error::ExceededRecursionLimit => format!("terms may nest at most {MAX_DEPTH} deep"),
            ron::Error::TrailingCharacters => {
                "a file is one value: several records go in a list, `[a, b]`".into()
            }
            ref code => format!("this is not valid RON: {code}"),
        };
        Fault::new(self.source.span_of(&line[column..column]), message)
    }

    fn open(&self, text: &str, depth: usize) -> Result<Term, Fault> {
        let span = self.source.span_of(text);
        if depth > MAX_DEPTH {
            return Err(Fault::new(span, format!("terms may nest at most {MAX_DEPTH} deep")));
        }
        let kind = self.kind(text, depth + 1).map_err(|error| match error {
            Failure::Inner(fault) => fault,
            Failure::Ron(error) => Fault::new(span, format!("this is not a term: {error}")),
        })?;
        Ok(Term { kind, span })
    }

    fn kind(&self, text: &str, depth: usize) -> Result<TermKind, Failure> {
        let is_float = |text: &str| !text.contains('x') && text.contains(['.', 'e', 'E', 'n', 'N']);
        let mut ron = ron::Deserializer::from_str(text).map_err(ron::Error::from)?;
        let visitor = || LevelVisitor { keys_are_values: text.starts_with('{') };
        let head = match text.as_bytes() {
            [b'"', ..] | [b'r', b'"', ..] | [b'r', b'#', b'"' | b'#', ..] => {
                return Ok(TermKind::Str(serde::Deserialize::deserialize(&mut ron)?));
            }
            [b'0'..=b'9' | b'-' | b'+' | b'.', ..] | b"NaN" if is_float(text) => {
                return Ok(TermKind::Float(serde::Deserialize::deserialize(&mut ron)?));
            }
            [b'0'..=b'9' | b'-' | b'+', ..] => {
                return Ok(TermKind::Int(serde::Deserialize::deserialize(&mut ron)?));
            }
            [b'(' | b'[' | b'{', ..] => None,
            _ => match ron.deserialize_identifier(visitor())? {
                Level::Word(word) if ron.end().is_ok() => {
                    return Ok(TermKind::Word(Name::new(word)));
                }
                Level::Word(word) => Some(Name::new(word)),
                _ => return Err(ron::Error::ExpectedIdentifier.into()),
            },
        };
        let mut rest = ron::Deserializer::from_str(ron.remainder()).map_err(ron::Error::from)?;
        let open = |raw: &RawValue| self.open(raw.trim().get_ron(), depth);
        Ok(match rest.deserialize_any(visitor())? {
            Level::Items(items) => {
                let items = items.into_iter().map(open).collect::<Result<_, _>>()?;
                match head {
                    Some(head) => TermKind::Call(head, items),
                    None if text.starts_with('[') => TermKind::List(items),
                    None => TermKind::Tuple(items),
                }
            }
            Level::Entries(entries) => TermKind::Map(
                entries
                    .into_iter()
                    .map(|(key, value)| Ok((open(key)?, open(value)?)))
                    .collect::<Result<_, Fault>>()?,
            ),
            Level::Fields(fields) => {
                let key = |key| Term { kind: TermKind::Word(Name::new(key)), span: self.source.span_of(key) };
                let fields = fields.into_iter().map(|(name, value)| Ok((key(name), open(value)?)));
                TermKind::Record(head, fields.collect::<Result<_, Fault>>()?)
            }
            Level::Word(_) => return Err(ron::Error::ExpectedStructLike.into()),
        })
    }
}

#[derive(Debug)]
enum Failure {
    Ron(ron::Error),
    Inner(Fault),
}

impl From<ron::Error> for Failure {
    fn from(error: ron::Error) -> Failure {
        Failure::Ron(error)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Failure {
        Failure::Inner(fault)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Term, String> {
        let source = Source::new("t.ron", text);
        Term::parse(&source, source.span_of(source.text()))
            .map_err(|fault| fault.in_source(&source).to_string())
    }

    #[test]
    fn every_form_keeps_its_name() {
        let clean = r#"[Rule(for: {(a, b): [(1, -2)]}, match: G(x, _, true, F(), [inf], (y), (), -0.0, 18446744073709551616, "s"))]"#;
        let typed = "\u{feff}// why\r\n[ Rule /* a */ (for:{(a,b):[(1,-0x2,)]},\r\n match : G (x,_, true, F( ), [inf], (y), (), \
                     -0.0, 18446744073709551616, r#\"s\"#), // b\r\n), ]\r\n";
        assert_eq!(parse(typed).unwrap().to_string(), clean);
    }

    #[test]
    fn faults_have_a_position() {
        assert!(parse("[\n  F(x y)]").unwrap_err().contains("t.ron:2:"));
        assert!(parse(&"[".repeat(100_000)).unwrap_err().contains("nest at most"));
    }
}
