//! The bounded walks over memory accesses that the memory combines share.

use std::iter::successors;

use super::Location;
use crate::mir::{Function, Inst, Opcode, Traits};

/// The most memory accesses, and the most instructions of any kind, that a walk passes.
const MAX_ACCESSES: usize = 12;
const MAX_INSTRUCTIONS: usize = 96;

/// A load or store that is neither volatile nor atomic.
#[derive(Clone, Copy)]
pub struct Access {
    /// The instruction.
    pub inst: Inst,
    /// The bytes that it touches.
    pub bytes: u32,
    /// Whether it writes them.
    pub is_store: bool,
}

impl Access {
    /// Where they are.
    #[inline]
    pub fn location(&self, f: &Function) -> Location {
        Location::of_access(f, self.inst, self.bytes)
    }
}

/// The accesses before `inst` in its block, nearest first. The walk ends at anything else that touches
/// memory or has an effect: a call, a fence, a volatile or atomic access.
#[inline]
pub fn accesses_before(f: &Function, inst: Inst) -> impl Iterator<Item = Access> {
    Earlier { f, at: inst, instructions: MAX_INSTRUCTIONS, accesses: MAX_ACCESSES }
}

struct Earlier<'f> {
    f: &'f Function,
    at: Inst,
    /// How many more it may pass.
    instructions: usize,
    accesses: usize,
}

impl Iterator for Earlier<'_> {
    type Item = Access;

    #[inline(always)]
    fn next(&mut self) -> Option<Access> {
        let f = self.f;
        self.accesses = self.accesses.checked_sub(1)?;
        loop {
            self.at = f.previous_inst(self.at)?;
            let opcode = f.opcode(self.at);
            if opcode.has(Traits::DEBUG) {
                continue;
            }
            self.instructions = self.instructions.checked_sub(1)?;
            if opcode.has(Traits::LOADS | Traits::STORES | Traits::SIDE_EFFECTS) {
                let bytes = Location::simple_bytes(f, self.at)?;
                return Some(Access { inst: self.at, bytes, is_store: opcode == Opcode::G_STORE });
            }
        }
    }
}

/// Every access that a store at `place` may have kept from combining, though no use list leads to it. The walk
/// is a little longer than [`accesses_before`], since a rewrite puts a few instructions where the store was.
pub(crate) fn accesses_around(f: &Function, place: Inst) -> impl Iterator<Item = Inst> {
    [Function::previous_inst, Function::next_inst].into_iter().flat_map(move |step| {
        successors(Some(place), move |&inst| step(f, inst))
            .filter(|&inst| !f.opcode(inst).has(Traits::DEBUG))
            .take(MAX_INSTRUCTIONS * 4 / 3)
            .filter(|&inst| f.opcode(inst).has(Traits::LOADS | Traits::STORES))
            .take(MAX_ACCESSES * 4 / 3)
    })
}
