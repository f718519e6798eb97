//! A function's YAML fields. One that still says the truth is copied; the others are written anew.

use cranelift_entity::EntityRef;
use indexmap::IndexMap;

use super::Printer;
use crate::mir::{Constraint, Header, Inst, Origin, Properties, Reg, RegLabel, StackObject};
use crate::text::syntax::{self, FRAME_PROPERTIES, PROPERTIES};
use crate::text::yaml;

/// The fields that a pass can bring into being.
const ADDED: [&str; 12] = [
    "name",
    "exposesReturnsTwice",
    "legalized",
    "regBankSelected",
    "selected",
    "failedISel",
    "noPhis",
    "frameInfo",
    "fixedStack",
    "stack",
    "constants",
    "jumpTable",
];

/// The keys and values of a YAML map, as text.
type Entry<'a> = IndexMap<&'a str, String>;

/// The document that hands the function `name`, a YAML scalar, back to LLVM.
pub(in crate::text) fn failed(name: &str) -> String {
    format!("---\nname:            {name}\nfailedISel:      true\n...\n")
}

/// A map that the reader has accepted.
fn entry(text: &str) -> Entry<'_> {
    let pairs = yaml::map(text).unwrap_or_default();
    pairs.into_iter().map(|(key, value)| (key, yaml::written(value).to_owned())).collect()
}

impl<'a> Printer<'a> {
    pub(super) fn document(&mut self) {
        let header = &self.f.header;
        let (origin, nothing) = (header.origin.as_deref(), Header::default());
        let before = origin.map_or(&nothing, |origin| &origin.header);
        if header.properties.contains(Properties::FAILED_ISEL) {
            let written =
                origin.filter(|_| header.name == before.name).map(|o| &o.source.text()[o.name.range()]);
            self.out = failed(&written.map_or_else(|| yaml::quote(&header.name), Into::into));
            return;
        }
        self.put("---\n");
        let mut missing = ADDED.map(Some);
        for span in origin.iter().flat_map(|origin| &origin.fields) {
            let text = origin.map_or("", |origin| origin.source.text());
            let field = &text[span.range()];
            let Ok((key, value)) = yaml::pair(field) else { continue };
            missing.iter_mut().filter(|slot| **slot == Some(key)).for_each(|slot| *slot = None);
            if !self.field(key, value, before) {
                let indent =
                    text[..span.range().start].bytes().rev().take_while(|&byte| byte == b' ').count();
                self.copy(field, indent);
            }
        }
        for key in missing.into_iter().flatten() {
            self.field(key, "", before);
        }
        self.key("body").put(" |\n").body("  ");
        self.put("...\n");
    }

    /// Copies a field without its comment lines and the document's indentation.
    fn copy(&mut self, field: &str, indent: usize) {
        for line in yaml::lines(field).filter(|line| !yaml::is_blank(line)) {
            let depth = line.bytes().take(indent).take_while(|&byte| byte == b' ').count();
            self.put(line[depth..].trim_ascii_end()).put("\n");
        }
    }

    /// Writes `key:`, padded as LLVM does.
    fn key(&mut self, key: &str) -> &mut Self {
        self.put(key).put(":").put(&"               "[key.len().min(15)..])
    }

    /// Writes the field `key`, which was `value`, unless it is to be copied. Returns whether it did.
    fn field(&mut self, key: &str, value: &'a str, before: &Header) -> bool {
        let f = self.f;
        let header = &f.header;
        let changed = header.properties ^ before.properties;
        match key {
            "body" => {}
            "name" if header.name != before.name => {
                self.key(key).put(" ").put(&yaml::quote(&header.name)).put("\n");
            }
            "registers" => header.origin.iter().for_each(|origin| self.registers(origin, changed)),
            // Expanding a selected pseudo-instruction may add a phi after LLVM has found none.
            "noPhis" if changed.contains(Properties::SELECTED) => {
                self.key(key).put(" false\n");
            }
            // LLVM works these out when they are missing, and refuses them when they are wrong.
            "noPhis" | "noVRegs" if matches!(yaml::boolean(value), Ok(true)) && self.has_changed() => {}
            // These name instructions by their positions.
            "callSites" | "calledGlobals" if yaml::bare(value) != "[]" && self.has_changed() => {}
            "frameInfo" if FRAME_PROPERTIES.iter().any(|entry| changed.contains(entry.1)) => {
                let mut info = entry(value);
                for (key, property) in FRAME_PROPERTIES.into_iter().filter(|entry| changed.contains(entry.1))
                {
                    info.insert(key, header.properties.contains(property).to_string());
                }
                self.put("frameInfo:\n");
                for (key, value) in info.iter().filter(|entry| !yaml::is_list_item(entry.1)) {
                    self.put("  ").key(key).put(" ").put(value).put("\n");
                }
            }
            "stack" if header.frame.objects != before.frame.objects => {
                self.table(key, value, &header.frame.objects, &before.frame.objects, |object, entry| {
                    stack_object(object, entry, false);
                });
            }
            "fixedStack" if header.frame.fixed != before.frame.fixed => {
                self.table(key, value, &header.frame.fixed, &before.frame.fixed, |object, entry| {
                    stack_object(object, entry, true);
                });
            }
            "constants" if header.constants != before.constants => {
                self.table(key, value, &header.constants, &before.constants, |constant, entry| {
                    entry.insert("value", yaml::quote(&constant.value).into_owned());
                    entry.insert("alignment", constant.align.to_string());
                });
            }
            "jumpTable"
                if header.jump_tables != before.jump_tables
                    || header.jump_table_kind != before.jump_table_kind =>
            {
                self.jump_tables()
            }
            _ => match syntax::find(&PROPERTIES, key).filter(|&property| changed.contains(property)) {
                Some(property) => {
                    self.key(key).put(if header.properties.contains(property) {
                        " true\n"
                    } else {
                        " false\n"
                    });
                }
                None => return false,
            },
        }
        true
    }

    /// Whether an instruction was added or erased since the function was read.
    fn has_changed(&self) -> bool {
        let read = self.f.header.origin.as_ref().map_or(0, |origin| origin.insts.len());
        self.f.inst_capacity() != read || (0..read).any(|index| !self.f.is_live(Inst::new(index)))
    }

    /// The body gives every register its class, so this list only makes LLVM keep their numbers. Once
    /// we have selected the function it is left out, which halves the time that `llc` takes to read it.
    fn registers(&mut self, origin: &Origin, changed: Properties) {
        let f = self.f;
        let names_regs = |span: &crate::diagnostic::Span| {
            let field = &origin.source.text()[span.range()];
            field.starts_with("liveins") && field.contains('%')
        };
        if changed.contains(Properties::SELECTED)
            && origin.hints.is_empty()
            && !origin.fields.iter().any(names_regs)
        {
            return;
        }
        let is_listed = |&reg: &Reg| f.label(reg) != RegLabel::Fresh || f.def(reg).is_some();
        let mut hints = origin.hints.iter().peekable();
        let mut opening = "registers:\n";
        for reg in f.regs().filter(is_listed) {
            let Ok(number) = self.reg_number(reg) else { continue };
            let class = match f.constraint(reg) {
                Constraint::None => "_",
                Constraint::Bank(name) | Constraint::Class(name) => name.as_str(),
            };
            self.put(std::mem::take(&mut opening))
                .put("  - { id: ")
                .number(number)
                .put(", class: ")
                .put(class);
            while let Some((_, hint)) = hints.next_if(|hint| hint.0 == reg) {
                self.put(hint);
            }
            self.put(" }\n");
        }
    }

    /// Writes the list `key`, which was `value`. An entry keeps the keys that `update` doesn't set.
    fn table<T: PartialEq>(
        &mut self,
        key: &str,
        value: &str,
        now: &[T],
        before: &[T],
        update: impl Fn(&T, &mut Entry<'_>),
    ) {
        let old = yaml::list(value).unwrap_or_default().into_iter().map(entry);
        let mut old: IndexMap<usize, Entry<'_>> =
            old.filter_map(|entry| Some((yaml::number(entry.get("id")?).ok()?, entry))).collect();
        self.put(key).put(":\n");
        for (id, item) in now.iter().enumerate() {
            let mut entry = old.swap_remove(&id).unwrap_or_default();
            if before.get(id) != Some(item) {
                entry.insert("id", id.to_string());
                update(item, &mut entry);
            }
            if !entry.is_empty() {
                let pairs: Vec<String> = entry.iter().map(|(key, value)| format!("{key}: {value}")).collect();
                self.put("  - { ").put(&pairs.join(", ")).put(" }\n");
            }
        }
    }

    fn jump_tables(&mut self) {
        let kind = self.f.header.jump_table_kind.map_or("label-difference32", |kind| kind.as_str());
        self.put("jumpTable:\n  ").key("kind").put(" ").put(kind).put("\n  entries:\n");
        for (id, blocks) in self.f.header.jump_tables.iter().enumerate() {
            self.put("    - { id: ").number(id).put(", blocks: [");
            for (index, &block) in blocks.iter().enumerate() {
                self.put(if index == 0 { " '%" } else { ", '%" }).block_name(block).put("'");
            }
            self.put(" ] }\n");
        }
    }
}

fn stack_object(object: &StackObject, entry: &mut Entry<'_>, is_fixed: bool) {
    if is_fixed {
        entry.insert("offset", object.offset.to_string());
        entry.insert("isImmutable", object.immutable.to_string());
    }
    if is_fixed || object.size > 0 {
        entry.insert("size", object.size.to_string());
    } else {
        entry.insert("type", "variable-sized".to_owned());
    }
    entry.insert("alignment", object.align.max(1).to_string());
}
