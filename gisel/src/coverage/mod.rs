//! How often each case of each rule has fired, and each row of a legality table has decided.
//!
//! [`crate::pass::watch::Counter`] counts while a pipeline runs. A [`Coverage`] holds the result, with enough of
//! each rule's text to report on it, and to tell when the counts are for an older version.

mod format;
mod merge;

use std::path::Path;
use std::sync::Arc;

use cranelift_entity::EntityRef;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::diagnostic::{Source, Span};
use crate::legality::{EntryId, Table};
use crate::mir::Opcode;
use crate::rule::{Entry, RuleBook, RuleId, RuleKind};

pub use merge::Stale;

/// Hit counts for the rules of one or more runs, in the order of their files.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub struct Coverage {
    /// Every rule that was enabled, whether or not it fired.
    pub records: Vec<Record>,
}

/// What a [`Record`] counts.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// A `Rule`.
    Combine,
    /// A combine in Rust.
    Native,
    /// A `Lowering`.
    Lowering,
    /// A row of a legality table.
    Legality,
    /// A `Pattern`.
    Pattern,
}

impl Kind {
    /// Every kind's name, in the order of the variants.
    pub const NAMES: [&str; 5] = ["combine", "native", "lowering", "legality", "pattern"];

    /// The kind of `entry`.
    pub fn of(entry: &Entry) -> Kind {
        match entry {
            Entry::Native(_) => Kind::Native,
            Entry::Rule(rule) => match rule.kind {
                RuleKind::Combine => Kind::Combine,
                RuleKind::Lowering => Kind::Lowering,
                RuleKind::Pattern => Kind::Pattern,
            },
        }
    }

    /// What files and reports call it.
    pub fn name(self) -> &'static str {
        Kind::NAMES[self as usize]
    }
}

/// One rule as it is written, or one row of a legality table.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// What it is.
    pub kind: Kind,
    /// Its group.
    pub group: String,
    /// Its name. A row's is its first opcode and its text.
    pub name: String,
    /// What messages call its file; empty for a native combine.
    pub file: String,
    /// The line on which it starts, counted from 1.
    pub line: usize,
    /// One for each choice of its `for` values.
    pub instances: Vec<Instance>,
    /// Its text, with the blanks before it.
    pub text: String,
}

/// One instance of a rule.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Instance {
    /// Its `for` values.
    #[serde(rename = "for", default, skip_serializing_if = "String::is_empty")]
    pub values: String,
    /// A hash of what it matches, requires and builds.
    #[serde(with = "format::hexadecimal")]
    pub fingerprint: u64,
    /// Its cases, in order.
    pub cases: Vec<Case>,
}

/// The counts of one case of one instance.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Case {
    /// The line of its `apply`.
    pub line: usize,
    /// How often it fired on other input than its own examples.
    pub hits: u64,
    /// How often it fired on its own examples.
    #[serde(default)]
    pub example_hits: u64,
}

impl Case {
    /// How often it fired on any input.
    pub fn total(&self) -> u64 {
        self.hits.saturating_add(self.example_hits)
    }
}

impl Coverage {
    /// The rules of `book` and the rows of `table`. `fired` gives the hits of a rule's case on other input and
    /// on its own examples, and `decided` the hits of a row.
    pub fn new(
        book: &RuleBook,
        table: Option<&Table>,
        fired: impl Fn(RuleId, usize) -> [u64; 2],
        decided: impl Fn(EntryId) -> u64,
    ) -> Coverage {
        let mut entries: Vec<_> = book.entries().collect();
        entries.sort_by_key(|(_, entry)| if let Entry::Rule(rule) = entry { rule.instance_index } else { 0 });
        let mut records: IndexMap<(usize, Span), Record> = IndexMap::new();
        for (id, entry) in entries {
            let case = |(index, line)| {
                let [hits, example_hits] = fired(id, index);
                Case { line, hits, example_hits }
            };
            let kind = Kind::of(entry);
            match entry {
                Entry::Rule(rule) => {
                    let lines = rule.cases.iter().map(|case| rule.source.line_and_column(case.span).0);
                    let cases = lines.enumerate().map(case).collect();
                    records
                        .entry((Arc::as_ptr(&rule.source).addr(), rule.span))
                        .or_insert_with(|| Record::at(kind, entry.name().to_owned(), &rule.source, rule.span))
                        .instances
                        .push(Instance {
                            values: rule.instance.clone(),
                            fingerprint: rule.fingerprint,
                            cases,
                        });
                }
                Entry::Native(native) => {
                    let text = format!("// {}\n{}", native.summary, native.examples);
                    let (fingerprint, cases) = (xxh3_64(text.as_bytes()), vec![case((0, 0))]);
                    let instances = vec![Instance { values: String::new(), fingerprint, cases }];
                    let (group, name, file) = (native.group.into(), native.name.into(), String::new());
                    let key = (std::ptr::from_ref(*native).addr(), Span::default());
                    records.insert(key, Record { kind, group, name, file, line: 0, instances, text });
                }
            }
        }
        let rows = table.into_iter().flat_map(|table| rows(table, &decided));
        let mut coverage = Coverage { records: records.into_values().chain(rows).collect() };
        coverage.sort();
        coverage
    }

    fn sort(&mut self) {
        self.records.sort_by(|a, b| (a.kind, &a.file, a.line).cmp(&(b.kind, &b.file, b.line)));
    }
}

fn rows(table: &Table, decided: impl Fn(EntryId) -> u64) -> impl Iterator<Item = Record> {
    let mut opcodes = vec![Vec::new(); table.entries().len()];
    for opcode in Opcode::all() {
        table.rows(opcode).iter().for_each(|row| opcodes[row.index()].push(opcode.name()));
    }
    table.entries().zip(opcodes).map(move |((id, _), mut opcodes)| {
        opcodes.sort_unstable();
        let (source, span) = table.place(id);
        let words = opcodes.first().copied().into_iter().chain(table.text(id).split_whitespace());
        let mut record = Record::at(Kind::Legality, words.collect::<Vec<_>>().join(" "), source, span);
        let fingerprint = xxh3_64(format!("{} {}", opcodes.join(" "), record.name).as_bytes());
        let cases = vec![Case { line: record.line, hits: decided(id), example_hits: 0 }];
        record.instances.push(Instance { values: String::new(), fingerprint, cases });
        record
    })
}

impl Record {
    fn at(kind: Kind, name: String, source: &Source, span: Span) -> Record {
        let start = source.text()[..span.range().start].trim_end_matches([' ', '\t']).len();
        Record {
            kind,
            group: Path::new(source.name()).file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            name,
            file: source.name().to_owned(),
            line: source.line_and_column(span).0,
            instances: Vec::new(),
            text: source.text()[start..span.range().end].replace('\r', ""),
        }
    }

    /// The name of `instance` of this rule, as in `trunc_of_ext[G_ZEXT]`.
    pub fn title(&self, instance: &Instance) -> String {
        if instance.values.is_empty() {
            self.name.clone()
        } else {
            format!("{}[{}]", self.name, instance.values)
        }
    }

    /// The cases of all its instances.
    pub fn cases(&self) -> impl Iterator<Item = &Case> {
        self.instances.iter().flat_map(|instance| &instance.cases)
    }
}
