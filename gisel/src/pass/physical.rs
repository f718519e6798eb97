//! Which physical registers hold a value that is still needed. Arguments and results wait in them, and generic
//! instructions may stand in between, so a pass must ask before it builds something that writes one.
//!
//! Liveness ends with each block. While a function is in SSA form, LLVM's verifier lets an allocatable register live
//! into no block but the entry and the landing pads.

use crate::mir::{Function, Inst, Name, Operand, RegFlags, Traits};
use crate::rule::selection::{InstructionSet, Units};

/// What an instruction's operands say that it does to physical registers. A call's register mask doesn't count.
#[derive(Clone, Copy, Default)]
pub(super) struct Effects {
    pub(super) reads: Units,
    pub(super) writes: Units,
}

impl Effects {
    /// What is live before the instruction, if `live` is after it.
    #[inline]
    pub(super) fn before(self, live: Units) -> Units {
        (live - self.writes) | self.reads
    }
}

/// The physical registers of a target. It knows only those that the instruction table puts in a unit.
#[derive(Clone, Copy, Default)]
pub(super) struct Physical<'a>(&'a [Units]);

impl<'a> Physical<'a> {
    pub(super) fn of(set: &'a InstructionSet) -> Physical<'a> {
        Physical(set.units_by_name())
    }

    #[inline(always)]
    pub(super) fn units(self, register: Name) -> Units {
        self.0.get(register.number() as usize).copied().unwrap_or_default()
    }

    #[inline]
    pub(super) fn effects(self, f: &Function, inst: Inst) -> Effects {
        let mut effects = Effects::default();
        each_register(f, inst, |register, is_written| {
            *if is_written { &mut effects.writes } else { &mut effects.reads } |= self.units(register);
        });
        effects
    }

    /// The registers by which `wanted`, as it is before `first`, is read in the rest of the block.
    pub(super) fn readers(self, f: &Function, first: Option<Inst>, mut wanted: Units) -> Vec<Name> {
        let (mut found, mut next) = (Vec::new(), first);
        while let Some(inst) = next.filter(|_| !wanted.is_empty()) {
            each_register(f, inst, |register, is_written| {
                found.extend((!is_written && self.units(register).intersects(wanted)).then_some(register));
            });
            wanted -= self.effects(f, inst).writes;
            next = f.next_inst(inst);
        }
        found
    }
}

/// Visits each physical register that `inst` writes or whose value it needs, with whether it writes it.
#[inline(always)]
fn each_register(f: &Function, inst: Inst, mut visit: impl FnMut(Name, bool)) {
    if f.opcode(inst).has(Traits::DEBUG) || f.opcode(inst).is_phi() {
        return;
    }
    let results = f.result_count(inst);
    for (index, operand) in f.operands(inst).iter().enumerate() {
        let Operand::Phys(register, mode) = *operand else { continue };
        if index < results || mode.flags.contains(RegFlags::DEF) {
            visit(register, true);
        } else if !mode.flags.contains(RegFlags::UNDEF) {
            visit(register, false);
        }
    }
}
