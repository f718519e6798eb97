//! The instructions on both sides of a rule, each with its value: what a claim is made of, and what a
//! counterexample shows.

use super::formula::{Term, Terms};
use crate::mir::{Flags, MemAccess, Opcode, Predicate};
use crate::semantics::Value;

/// One result of an [`Entry`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) struct Handle {
    pub entry: usize,
    pub result: usize,
}

#[derive(Clone, Debug)]
pub(super) enum Input {
    Reg(Handle),
    /// An immediate, in 64 bits.
    Imm(Term),
    Predicate(Predicate),
    Mask(Vec<Option<u32>>),
    /// The block that the matched branch leads to.
    Block,
}

#[derive(Clone)]
pub(super) struct Instruction {
    pub opcode: Opcode,
    pub args: Vec<Input>,
    pub flags: Flags,
    /// The flags that it has under a condition.
    pub optional_flags: Vec<(Flags, Term)>,
    pub access: Option<MemAccess>,
}

#[derive(Clone)]
pub(super) enum Kind {
    /// One use of a value from outside the pattern, by how many uses in the new code came before it.
    Argument(usize),
    Constant,
    Instruction(Instruction),
}

#[derive(Clone)]
pub(super) struct Entry {
    /// What the rule calls its first result.
    pub name: Option<String>,
    pub kind: Kind,
    pub values: Vec<Value<Terms>>,
}

/// One side of a rule.
#[derive(Default)]
pub(super) struct Side {
    pub results: Vec<Handle>,
    /// The entries that run whether or not a result needs them.
    pub effects: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Trace {
    pub entries: Vec<Entry>,
    pub before: Side,
    pub after: Side,
}

impl Trace {
    pub fn value(&self, handle: Handle) -> &Value<Terms> {
        &self.entries[handle.entry].values[handle.result]
    }

    /// Adds an entry, and gives its index.
    pub fn push(&mut self, name: Option<String>, kind: Kind, values: Vec<Value<Terms>>) -> usize {
        self.entries.push(Entry { name, kind, values });
        self.entries.len() - 1
    }

    /// The entries that `side` runs, in order.
    pub fn entries_of(&self, side: &Side) -> Vec<usize> {
        let mut needed = vec![false; self.entries.len()];
        side.results
            .iter()
            .map(|handle| handle.entry)
            .chain(side.effects.iter().copied())
            .for_each(|entry| needed[entry] = true);
        for (index, entry) in self.entries.iter().enumerate().rev() {
            if let (true, Kind::Instruction(instruction)) = (needed[index], &entry.kind) {
                for arg in &instruction.args {
                    if let Input::Reg(handle) = arg {
                        needed[handle.entry] = true;
                    }
                }
            }
        }
        (0..needed.len()).filter(|&index| needed[index]).collect()
    }
}
