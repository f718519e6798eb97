//! Repeated compares. Each reader of a condition gets its own, next to it.
//!
//! llc would merge them too, but only after it has turned conditional moves into branches, one for each compare.

use std::iter::successors;

use gisel::mir::{Function, Inst, Operand, RegFlags, Traits};
use gisel::name;

fn writes_flags(operand: &Operand) -> bool {
    matches!(*operand, Operand::Phys(name, mode) if name == name!("eflags") && mode.flags.contains(RegFlags::DEF))
}

/// Whether `inst` does nothing but set the flags from two values that can't change.
#[inline]
pub(super) fn is_compare(f: &Function, inst: Inst) -> bool {
    match *f.operands(inst) {
        [Operand::Reg(..), Operand::Reg(..) | Operand::Imm(_), flags @ Operand::Phys(_, mode)] => {
            !mode.flags.contains(RegFlags::DEAD) && writes_flags(&flags) && f.results(inst).is_empty()
        }
        _ => false,
    }
}

/// Calls and inline assembly may change the flags without saying so.
fn keeps_flags(f: &Function, inst: Inst) -> bool {
    let is_harmless = |operand: &Operand| {
        !writes_flags(operand) && !matches!(operand, Operand::Keyword(_) | Operand::Opaque(_))
    };
    f.operands(inst).iter().all(is_harmless)
}

/// Erases each compare whose answer the flags still hold from one of `compares`.
pub(super) fn drop_repeats(f: &mut Function, mut compares: Vec<Inst>) {
    compares.retain_mut(|compare| {
        let mut later = successors(f.next_inst(*compare), |&inst| f.next_inst(inst));
        let next = later.find(|&inst| !f.opcode(inst).has(Traits::DEBUG) && !keeps_flags(f, inst));
        let is_same =
            |&next: &Inst| f.opcode(next) == f.opcode(*compare) && f.operands(next) == f.operands(*compare);
        next.filter(is_same).map(|repeat| *compare = repeat).is_some()
    });
    compares.into_iter().for_each(|repeat| f.erase(repeat));
}
