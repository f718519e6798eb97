//! Reads the RON files of a table. Each term is first taken as raw text, whose place is its span.

use std::fmt;
use std::sync::Arc;

use cranelift_entity::EntityRef;
use indexmap::IndexMap;
use ron::extensions::Extensions;
use ron::value::RawValue;
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use wildmatch::WildMatch;

use super::action::Step;
use super::condition::Condition;
use super::sets::{self, Set, SetId};
use super::table::{Contents, Entry, EntryId};
use crate::diagnostic::{Diagnostic, Source};
use crate::mir::{FloatPredicate, IntPredicate, Llt, MAX_TYPES, Machine, Name, Opcode};

/// The version of the format that this reader knows.
const VERSION: u32 = 1;
/// The most terms in a set once its names are expanded. It bounds the time and stack of a query.
const MAX_TERMS: usize = 1000;

type Raw<'a> = &'a RawValue;

#[derive(Deserialize)]
#[serde(rename = "Table")]
struct Versioned<'a> {
    #[serde(borrow)]
    version: Raw<'a>,
}

#[derive(Deserialize)]
#[serde(rename = "Table", deny_unknown_fields)]
struct File<'a> {
    #[serde(rename = "version")]
    _version: IgnoredAny,
    #[serde(default, borrow)]
    order: Option<Raw<'a>>,
    #[serde(default, borrow)]
    machine: Option<Raw<'a>>,
    #[serde(default, borrow, deserialize_with = "pairs")]
    sets: Vec<(Raw<'a>, Raw<'a>)>,
    #[serde(default, borrow)]
    groups: Vec<Group<'a>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Group<'a> {
    #[serde(rename = "for", borrow)]
    opcodes: Vec<Raw<'a>>,
    #[serde(borrow)]
    rows: Vec<Raw<'a>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row<'a> {
    #[serde(default, borrow)]
    types: Vec<Raw<'a>>,
    #[serde(default, borrow)]
    memory: Option<Raw<'a>>,
    #[serde(default)]
    needs: Vec<Name>,
    #[serde(default, borrow)]
    when: Option<Condition<Raw<'a>>>,
    #[serde(rename = "do", borrow)]
    step: Step<Raw<'a>>,
}

/// A set that is neither a name nor a list.
#[derive(Deserialize)]
#[serde(rename = "Set")]
enum Compound<'a> {
    Width(u32, u32),
    Size(u32, u32),
    Vector(#[serde(borrow)] Raw<'a>),
    Type(u8),
    SizeOf(u8),
    Both(Raw<'a>, Raw<'a>),
    Not(Raw<'a>),
    With(Name, Raw<'a>),
}

/// The entries of a map, in order and with any repeated keys.
fn pairs<'de: 'a, 'a, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<(Raw<'a>, Raw<'a>)>, D::Error> {
    struct Pairs;
    impl<'de> Visitor<'de> for Pairs {
        type Value = Vec<(Raw<'de>, Raw<'de>)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a map from names to sets")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }
    deserializer.deserialize_map(Pairs)
}

/// A term without the space and comments around it.
fn text(raw: Raw<'_>) -> &str {
    raw.trim().get_ron()
}

struct Reader<'a> {
    source: &'a Arc<Source>,
    table: Contents,
    names: IndexMap<&'a str, SetId>,
    /// The expanded size of each set.
    terms: Vec<usize>,
    has_machine: bool,
}

pub(super) fn table(sources: &[Arc<Source>]) -> Result<Contents, Diagnostic> {
    let first = sources.first().ok_or_else(|| Diagnostic::error("a legality table needs a file"))?;
    let table = Contents { rows: vec![Vec::new(); Opcode::COUNT], ..Contents::default() };
    let mut reader =
        Reader { source: first, table, names: IndexMap::new(), terms: Vec::new(), has_machine: false };
    let any = reader.add(Set::Any);
    let classes = [
        ("any", Set::Any),
        ("scalar", Set::Width(1, u32::MAX)),
        ("pointer", Set::Pointer),
        ("vector", Set::Vector(any)),
        ("scalable", Set::Scalable),
    ];
    for (name, set) in classes {
        let id = reader.add(set);
        reader.names.insert(name, id);
    }
    let mut files = Vec::new();
    for source in sources {
        reader.source = source;
        let file = reader.open()?;
        let order: i32 = file.order.map_or(Ok(0), |order| reader.read(text(order)))?;
        files.push((order, source, file));
    }
    files.sort_by_key(|&(order, ..)| order);
    for (_, source, file) in files {
        reader.source = source;
        reader.file(file)?;
        reader.table.sources.push(Arc::clone(source));
    }
    // Any of the files may be the one that describes the machine.
    let mut table = reader.table;
    for set in &mut table.sets {
        if let Set::One(ty) = set {
            *ty = table.machine.resize_pointers(*ty);
        }
    }
    Ok(table)
}

impl<'a> Reader<'a> {
    fn error(&self, at: &str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.source, self.source.span_of(at))
    }

    fn read<T: Deserialize<'a>>(&self, text: &'a str) -> Result<T, Diagnostic> {
        let options = ron::Options::default().with_default_extension(Extensions::IMPLICIT_SOME);
        options.with_recursion_limit(64).from_str(text).map_err(|error| {
            let offset = |at: ron::error::Position| {
                let line: usize = text.split_inclusive('\n').take(at.line - 1).map(str::len).sum();
                line + text[line..].chars().take(at.col - 1).map(char::len_utf8).sum::<usize>()
            };
            let (start, end) = (offset(error.span.start), offset(error.span.end));
            self.error(&text[start.min(end)..end], error.code.to_string())
        })
    }

    fn open(&self) -> Result<File<'a>, Diagnostic> {
        let whole = self.source.text();
        if ron::Deserializer::from_str(whole).is_ok_and(|ron| ron.remainder().is_empty()) {
            let help = format!("`Table(version: {VERSION})` is a table without rows");
            return Err(self.error(whole, "this file is empty").help(help));
        }
        // Another version may have other fields, so the version is judged before they are.
        let version = text(self.read::<Versioned>(whole)?.version);
        if self.read::<u32>(version)? != VERSION {
            return Err(self.error(version, format!("this release reads only version {VERSION} tables")));
        }
        self.read(whole)
    }

    fn file(&mut self, file: File<'a>) -> Result<(), Diagnostic> {
        if let Some(machine) = file.machine {
            self.machine(text(machine))?;
        }
        for (name, set) in file.sets {
            let (name, set) = (text(name), self.set(set)?);
            if !name.starts_with(char::is_lowercase) || name.parse::<Llt>().is_ok() {
                return Err(self.error(name, "a set's name is a lower-case word that names no type"));
            }
            if self.names.insert(name, set).is_some() {
                return Err(self.error(name, format!("there is already a set `{name}`")));
            }
        }
        for group in file.groups {
            let mut opcodes = Vec::new();
            for pattern in group.opcodes {
                opcodes.extend(self.opcodes(text(pattern))?);
            }
            for row in group.rows {
                self.row(text(row), &opcodes)?;
            }
        }
        Ok(())
    }

    fn machine(&mut self, text: &'a str) -> Result<(), Diagnostic> {
        if std::mem::replace(&mut self.has_machine, true) {
            return Err(self.error(text, "an earlier file already describes the machine"));
        }
        let machine: Machine = self.read(text)?;
        let widths = [Some(machine.pointer_width), machine.shift_amount_width];
        if widths.into_iter().flatten().any(|width| !(1..=128).contains(&width)) {
            return Err(self.error(text, "pointers and shift amounts have 1 to 128 bits"));
        }
        self.table.machine = machine;
        Ok(())
    }

    /// The opcode that a word names, or those that a quoted glob matches.
    fn opcodes(&self, pattern: &'a str) -> Result<Vec<Opcode>, Diagnostic> {
        let generic = || Opcode::all().filter(|opcode| opcode.is_generic());
        let found: Vec<Opcode> = if pattern.starts_with('"') {
            let glob = WildMatch::new(&self.read::<String>(pattern)?);
            generic().filter(|opcode| glob.matches(opcode.name())).collect()
        } else {
            Opcode::lookup(pattern).filter(|opcode| opcode.is_generic()).into_iter().collect()
        };
        if found.is_empty() {
            let error = self.error(pattern, format!("there is no generic opcode `{pattern}`"));
            return Err(error.suggest(pattern, generic().map(Opcode::name)));
        }
        Ok(found)
    }

    fn row(&mut self, whole: &'a str, opcodes: &[Opcode]) -> Result<(), Diagnostic> {
        let row: Row = self.read(whole)?;
        let needed = row.types.len().max(row.step.highest_index().map_or(0, |index| usize::from(index) + 1));
        if let Some(opcode) = opcodes.iter().find(|opcode| opcode.info().kinds.len() < needed) {
            return Err(self.error(whole, format!("`{opcode}` has no type {}", needed - 1)));
        }
        let entry = Entry {
            source: self.table.sources.len() as u32,
            span: self.source.span_of(whole),
            types: row.types.into_iter().map(|set| self.set(set)).collect::<Result<_, _>>()?,
            memory: row.memory.map(|set| self.set(set)).transpose()?,
            needs: row.needs,
            when: row.when.map(|condition| self.condition(condition)).transpose()?,
            step: row.step.try_map(|set| self.choices(set))?,
        };
        let id = EntryId::new(self.table.entries.len());
        self.table.entries.push(entry);
        for index in opcodes.iter().filter_map(|opcode| opcode.index()) {
            self.table.rows[index].push(id);
        }
        Ok(())
    }

    fn condition(&self, condition: Condition<Raw<'a>>) -> Result<Condition, Diagnostic> {
        let predicate = |raw: Raw<'a>| {
            let word = text(raw);
            let known =
                IntPredicate::from_keyword(word).is_some() || FloatPredicate::from_keyword(word).is_some();
            known
                .then(|| Name::new(word))
                .ok_or_else(|| self.error(word, format!("`{word}` is no predicate")))
        };
        Ok(match condition {
            Condition::Constant(index) => Condition::Constant(index),
            Condition::Splat(index) => Condition::Splat(index),
            Condition::Predicate(words) => {
                Condition::Predicate(words.into_iter().map(predicate).collect::<Result<_, _>>()?)
            }
            Condition::Immediate(values) => Condition::Immediate(values),
            Condition::Intrinsic(names) => Condition::Intrinsic(names),
            Condition::Atomic => Condition::Atomic,
            Condition::Unused => Condition::Unused,
        })
    }

    fn set(&mut self, raw: Raw<'a>) -> Result<SetId, Diagnostic> {
        let term = text(raw);
        let set = if let Some(&named) = self.names.get(term) {
            return Ok(named);
        } else if term.starts_with('[') {
            let parts = self.read::<Vec<Raw>>(term)?.into_iter();
            Set::Union(parts.map(|part| self.set(part)).collect::<Result<_, _>>()?)
        } else if term.ends_with(')') {
            match self.read(term)? {
                Compound::Type(index) | Compound::SizeOf(index) if usize::from(index) >= MAX_TYPES => {
                    return Err(self.error(term, format!("no opcode has a type {index}")));
                }
                Compound::Width(low, high) => Set::Width(low, high),
                Compound::Size(low, high) => Set::Size(low, high),
                Compound::Vector(elements) => Set::Vector(self.set(elements)?),
                Compound::Type(index) => Set::Type(index),
                Compound::SizeOf(index) => Set::SizeOf(index),
                Compound::Both(first, second) => Set::Both(self.set(first)?, self.set(second)?),
                Compound::Not(other) => Set::Not(self.set(other)?),
                Compound::With(feature, inner) => Set::With(feature, self.set(inner)?),
            }
        } else {
            Set::One(self.ty(term)?)
        };
        let id = self.add(set);
        if self.terms[id.index()] > MAX_TERMS {
            return Err(self.error(term, format!("this set has more than {MAX_TERMS} terms")));
        }
        Ok(id)
    }

    /// The set from which an action takes its new type.
    fn choices(&mut self, raw: Raw<'a>) -> Result<SetId, Diagnostic> {
        let set = self.set(raw)?;
        if sets::spelt(&self.table.sets, set).next().is_none() {
            let error =
                self.error(text(raw), "this set spells out no type, so the action has none to move to");
            return Err(error.help("list the types, as in `[s32, s64]`"));
        }
        Ok(set)
    }

    fn ty(&self, word: &str) -> Result<Llt, Diagnostic> {
        word.parse().map_err(|_| {
            let error = self.error(word, format!("`{word}` is neither a type nor a set"));
            error.suggest(word, self.names.keys().copied())
        })
    }

    fn add(&mut self, set: Set) -> SetId {
        let terms = |set: &SetId| self.terms[set.index()];
        let inner = match &set {
            Set::Vector(inner) | Set::Not(inner) | Set::With(_, inner) => terms(inner),
            Set::Both(first, second) => terms(first) + terms(second),
            Set::Union(parts) => parts.iter().map(terms).sum(),
            _ => 0,
        };
        self.terms.push(inner + 1);
        self.table.sets.push(set);
        SetId::new(self.terms.len() - 1)
    }
}
