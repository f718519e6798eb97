//! The bounded backward walk that the memory combines share.

use gisel::analysis::Location;
use gisel::mir::{Function, Inst, Opcode, Traits};

/// The most memory accesses, and the most instructions of any kind, that a walk passes.
const MAX_ACCESSES: usize = 12;
const MAX_INSTRUCTIONS: usize = 96;

/// A load or store that is neither volatile nor atomic.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub inst: Inst,
    pub location: Location,
    pub is_store: bool,
}

/// The accesses before `inst` in its block, nearest first. The walk ends at anything else that touches
/// memory or has an effect: a call, a fence, a volatile or atomic access.
pub(super) fn accesses_before(f: &Function, inst: Inst) -> impl Iterator<Item = Access> {
    std::iter::successors(f.previous_inst(inst), |&inst| f.previous_inst(inst))
        .filter(|&inst| !f.opcode(inst).has(Traits::DEBUG))
        .take(MAX_INSTRUCTIONS)
        .filter(|&inst| f.opcode(inst).has(Traits::LOADS | Traits::STORES | Traits::SIDE_EFFECTS))
        .take(MAX_ACCESSES)
        .map_while(|inst| {
            Some(Access {
                inst,
                location: Location::of(f, inst)?,
                is_store: f.opcode(inst) == Opcode::G_STORE,
            })
        })
}
