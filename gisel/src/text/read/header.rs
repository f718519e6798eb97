//! A function's YAML fields.

use super::{Reader, Result};
use crate::diagnostic::{Diagnostic, Span};
use crate::mir::{Constraint, Name, PoolConstant, Properties, Referent, StackObject};
use crate::text::cursor::is_word;
use crate::text::syntax::{self, FRAME_PROPERTIES, PROPERTIES};
use crate::text::yaml::{self, Malformed};

type Yaml<'a, T> = std::result::Result<T, Malformed<'a>>;

/// The fields that we read. A near miss of one is a mistake; any other key is LLVM's business.
const KEYS: [&str; 12] = [
    "name",
    "body",
    "registers",
    "frameInfo",
    "stack",
    "fixedStack",
    "constants",
    "jumpTable",
    "legalized",
    "regBankSelected",
    "selected",
    "failedISel",
];

impl<'a> Reader<'a> {
    /// Reads the fields of the document `text`, and returns the place of the body if that is to be read.
    pub(super) fn header(&mut self, text: &str) -> Result<Option<Span>> {
        let source = self.source;
        let text = &source.text()[source.span_of(text).range()];
        let report = |Malformed { at, expected }| {
            Diagnostic::error(format!("expected {expected}"))
                .at(source, source.span_of(at.lines().next().unwrap_or(at)))
        };
        let (mut seen, mut body) = ([false; KEYS.len()], None);
        for field in yaml::fields(text) {
            let (key, value) = yaml::pair(field).map_err(report)?;
            let error = |message: String| Diagnostic::error(message).at(source, source.span_of(key));
            self.origin.fields.push(source.span_of(field));
            match KEYS.iter().position(|&known| known == key) {
                Some(index) if std::mem::replace(&mut seen[index], true) => {
                    return Err(error(format!("`{key}` is given twice")));
                }
                Some(_) if key == "body" => body = Some(value),
                Some(_) => self.field(key, value).map_err(report)?,
                None if !syntax::is_field(key, value) => {
                    return Err(
                        error("expected a field's name".to_owned()).help("the lines of a body are indented")
                    );
                }
                None if key == "exposesReturnsTwice" => self.field(key, value).map_err(report)?,
                None if KEYS.iter().any(|known| is_near(key, known)) => {
                    return Err(error(format!("a function has no field `{key}`")).suggest(key, KEYS));
                }
                None => {}
            }
        }
        if !seen[0] {
            return Err(Diagnostic::error("this function has no `name`").at(source, self.origin.name));
        }
        if self.f.header.properties.contains(Properties::FAILED_ISEL) {
            self.f.header.jump_tables.clear();
            self.awaited.clear();
            return Ok(None);
        }
        let Some(body) = body else { return Ok(None) };
        match body.trim_ascii_start().strip_prefix('|') {
            Some(block) => Ok(Some(source.span_of(&block[block.find('\n').unwrap_or(block.len())..]))),
            None if yaml::bare(body).is_empty() => Ok(None),
            None => Err(report(Malformed { at: body.trim_ascii_start(), expected: "`|` after `body:`" })),
        }
    }

    fn field(&mut self, key: &str, value: &'a str) -> Yaml<'a, ()> {
        match key {
            "name" => {
                self.f.header.name = yaml::string(value).into_owned();
                self.origin.name = self.source.span_of(yaml::written(value));
            }
            "registers" => {
                for entry in yaml::list(value)? {
                    self.declare_register(entry)?;
                }
            }
            "frameInfo" => {
                for (key, value) in yaml::map(value)? {
                    self.property(&FRAME_PROPERTIES, key, value)?;
                }
            }
            "stack" => {
                self.f.header.frame.objects = self.table(value, Referent::Stack, Self::stack_object)?
            }
            "fixedStack" => {
                self.f.header.frame.fixed = self.table(value, Referent::FixedStack, Self::stack_object)?
            }
            "constants" => {
                self.f.header.constants = self.table(value, Referent::ConstantPool, Self::constant)?
            }
            "jumpTable" => {
                let pairs = yaml::map(value)?;
                self.f.header.jump_table_kind =
                    syntax::find(&pairs, "kind").map(|kind| Name::new(yaml::bare(kind)));
                let entries = syntax::find(&pairs, "entries").unwrap_or_default();
                self.f.header.jump_tables = self.table(entries, Referent::JumpTable, Self::destinations)?;
            }
            _ => self.property(&PROPERTIES, key, value)?,
        }
        Ok(())
    }

    fn property(&mut self, table: &[(&str, Properties)], key: &str, value: &'a str) -> Yaml<'a, ()> {
        if let Some(property) = syntax::find(table, key) {
            self.f.header.properties.set(property, yaml::boolean(value)?);
        }
        Ok(())
    }

    #[inline]
    fn declare_register(&mut self, entry: &'a str) -> Yaml<'a, ()> {
        // A third of what `llc` prints is lines of just this form.
        let usual = entry.strip_prefix(" { id: ").and_then(|rest| {
            rest.trim_ascii_end()
                .strip_suffix(", class: _, preferred-register: '', flags: [  ] }")?
                .parse()
                .ok()
        });
        if let Some(number) = usual {
            self.numbered_reg(number);
            return Ok(());
        }
        let pairs = yaml::map(entry)?;
        let reg = self.numbered_reg(id(entry, &pairs)?);
        for (key, value) in pairs {
            match (key, yaml::bare(value)) {
                ("id", _) | ("class", "_") | (_, "") => {}
                ("class", at) if !is_word(at) => {
                    return Err(Malformed { at, expected: "a register class or bank" });
                }
                ("class", class) => self.f.set_constraint(reg, Constraint::Class(Name::new(class))),
                (_, list) if list.trim_matches(['[', ']', ' ']).is_empty() => {}
                _ => self.origin.hints.push((reg, format!(", {key}: {}", yaml::written(value)))),
            }
        }
        Ok(())
    }

    /// Reads a list of entries with ids into a vector that has each at its id.
    fn table<T: Default>(
        &mut self,
        list: &'a str,
        referent: fn(u32) -> Referent,
        read: fn(&mut Self, &mut T, &str, &'a str) -> Yaml<'a, ()>,
    ) -> Yaml<'a, Vec<T>> {
        let entries = yaml::list(list)?;
        let mut table = Vec::new();
        for entry in &entries {
            let pairs = yaml::map(entry)?;
            let id = id(entry, &pairs)?;
            let is_taken = (id as usize) < table.len() && !self.holes.remove(&referent(id));
            if is_taken || id as usize > entries.len() + (1 << 10) {
                return Err(Malformed {
                    at: entry.trim_ascii(),
                    expected: "a small id that no other entry has",
                });
            }
            self.holes.extend((table.len() as u32..id).map(referent));
            table.resize_with(table.len().max(id as usize + 1), T::default);
            for (key, value) in pairs {
                read(self, &mut table[id as usize], key, value)?;
            }
        }
        Ok(table)
    }

    fn stack_object(&mut self, object: &mut StackObject, key: &str, value: &'a str) -> Yaml<'a, ()> {
        object.align = object.align.max(1);
        match key {
            "name" => object.name = self.f.add_text(&yaml::string(value)),
            "size" => object.size = yaml::number(value)?,
            "offset" => object.offset = yaml::number(value)?,
            "alignment" => object.align = alignment(value)?,
            "isImmutable" => object.immutable = yaml::boolean(value)?,
            _ => {}
        }
        Ok(())
    }

    fn constant(&mut self, constant: &mut PoolConstant, key: &str, value: &'a str) -> Yaml<'a, ()> {
        constant.align = constant.align.max(1);
        match key {
            "value" => constant.value = yaml::string(value).into_owned(),
            "alignment" => constant.align = alignment(value)?,
            _ => {}
        }
        Ok(())
    }

    fn destinations(
        &mut self,
        blocks: &mut Vec<crate::mir::Block>,
        key: &str,
        value: &'a str,
    ) -> Yaml<'a, ()> {
        if key == "blocks" {
            for at in yaml::list(value)?.into_iter().map(yaml::bare) {
                let number = at.strip_prefix("%bb.").and_then(|rest| rest.split('.').next()?.parse().ok());
                let number = number.ok_or(Malformed { at, expected: "a block, such as `%bb.1`" })?;
                blocks.push(self.block(number, self.source.span_of(at)));
            }
        }
        Ok(())
    }
}

fn id<'a>(entry: &'a str, pairs: &[(&str, &'a str)]) -> Yaml<'a, u32> {
    let value = syntax::find(pairs, "id").ok_or(Malformed { at: entry.trim_ascii(), expected: "an `id`" })?;
    yaml::number(value)
}

fn alignment(value: &str) -> Yaml<'_, u64> {
    let align = yaml::number::<u64>(value)?.max(1);
    if align.is_power_of_two() {
        Ok(align)
    } else {
        Err(Malformed { at: yaml::bare(value), expected: "a power of two" })
    }
}

fn is_near(key: &str, known: &str) -> bool {
    key.len().abs_diff(known.len()) <= 1
        && key.as_bytes().first().is_some_and(|first| first.eq_ignore_ascii_case(&known.as_bytes()[0]))
        && (key.eq_ignore_ascii_case(known)
            || key.get(..2) == known.get(..2) && strsim::osa_distance(key, known) == 1)
}
