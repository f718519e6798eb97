//! The bounded walks over memory accesses that the memory combines share.

use std::iter::successors;

use super::Access;
use crate::mir::{Function, Inst, Traits};

/// The most memory accesses, and the most instructions of any kind, that a walk passes.
const MAX_ACCESSES: usize = 12;
const MAX_INSTRUCTIONS: usize = 96;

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
            let traits = f.opcode(self.at).traits();
            self.instructions =
                self.instructions.checked_sub(usize::from(!traits.contains(Traits::DEBUG)))?;
            if traits.intersects(Traits::LOADS | Traits::STORES | Traits::SIDE_EFFECTS) {
                return Access::of(f, self.at);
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
