//! A loaded table, for every CPU of its target.

use std::sync::Arc;

use cranelift_entity::{EntityRef, entity_impl};
use serde::{Deserialize, Serialize};

use super::action::Step;
use super::condition::Condition;
use super::sets::{Set, SetId};
use super::{Legality, parse};
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::mir::{Features, Machine, Name, Opcode};

/// A row of one table. The indices count from zero in the order of the files.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EntryId(u32);
entity_impl!(EntryId, "entry");

/// One row of a table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub(super) source: u32,
    pub(super) span: Span,
    pub(super) types: Vec<SetId>,
    pub(super) memory: Option<SetId>,
    pub(super) needs: Vec<Name>,
    pub(super) when: Option<Condition>,
    pub(super) step: Step,
}

impl Entry {
    /// The lowering that it names.
    pub fn lowering(&self) -> Option<Name> {
        if let Step::Lower(name) = self.step { Some(name) } else { None }
    }

    /// The target's code that it names.
    pub fn custom(&self) -> Option<Name> {
        if let Step::Custom(name) = self.step { Some(name) } else { None }
    }

    /// Whether it looks at operands as well as types.
    pub(crate) fn is_conditional(&self) -> bool {
        self.when.is_some()
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Contents {
    pub machine: Machine,
    pub sources: Vec<Arc<Source>>,
    pub sets: Vec<Set>,
    pub entries: Vec<Entry>,
    /// The rows of each opcode in the opcode table, in the order in which they are tried.
    pub rows: Vec<Vec<EntryId>>,
}

/// A target's legality table. A clone shares the contents.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table(pub(super) Arc<Contents>);

impl Table {
    /// Reads a table from its files, by their `order` fields and then as they are given. Earlier files' rows are
    /// tried first, and later files may use their sets.
    ///
    /// # Errors
    /// The first fault in a file, with its position.
    pub fn parse(sources: &[Arc<Source>]) -> Result<Table, Diagnostic> {
        parse::table(sources).map(|contents| Table(Arc::new(contents)))
    }

    /// The table as it applies to one CPU. Keep the result: it remembers its answers.
    pub fn for_features(&self, features: &Features) -> Legality {
        Legality::new(self.clone(), features.clone())
    }

    /// The target's conventions.
    pub fn machine(&self) -> &Machine {
        &self.0.machine
    }

    /// The files that it was read from.
    pub fn sources(&self) -> &[Arc<Source>] {
        &self.0.sources
    }

    /// Every row.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (EntryId, &Entry)> {
        self.0.entries.iter().enumerate().map(|(index, entry)| (EntryId::new(index), entry))
    }

    /// One row.
    pub fn entry(&self, id: EntryId) -> &Entry {
        &self.0.entries[id.index()]
    }

    /// The rows for `opcode`, in the order in which they are tried.
    pub fn rows(&self, opcode: Opcode) -> &[EntryId] {
        opcode.index().and_then(|index| self.0.rows.get(index)).map_or(&[], Vec::as_slice)
    }

    /// Where a row is written.
    pub fn place(&self, id: EntryId) -> (&Arc<Source>, Span) {
        let entry = self.entry(id);
        (&self.0.sources[entry.source as usize], entry.span)
    }

    /// A row as it is written.
    pub fn text(&self, id: EntryId) -> &str {
        let (source, span) = self.place(id);
        &source.text()[span.range()]
    }
}
