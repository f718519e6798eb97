//! What can be settled only once a whole function is selected.

use std::sync::LazyLock;

use gisel::mir::{Function, Inst, Opcode, Operand, Properties};

use super::compares;
use crate::opcodes::OPCODES;

static MOVE: LazyLock<Opcode> = LazyLock::new(|| Opcode::named("MOV32rr"));
static CONDITIONAL_MOVE: LazyLock<Opcode> = LazyLock::new(|| Opcode::named("CMOV32rr"));

/// Drops repeated compares and the moves that only clear an upper half which is clear already, and records whether
/// `f` still calls.
pub(super) fn finish(f: &mut Function, first_emitted: usize) {
    let (frame_setup, clearing_move) = (OPCODES.frame_setup, *MOVE);
    let (mut redundant, mut compares) = (Vec::new(), Vec::with_capacity(f.block_capacity()));
    for inst in f.insts_since(first_emitted) {
        if f.opcode(inst) == clearing_move && is_redundant(f, inst) {
            redundant.push(inst);
        } else if compares::is_compare(f, inst) {
            compares.push(inst);
        }
    }
    for inst in redundant {
        f.replace_uses(f.result(inst, 0), f.arg(inst, 0));
        f.erase(inst);
    }
    compares::drop_repeats(f, compares);
    let calls = f.insts().any(|inst| f.opcode(inst) == frame_setup);
    if calls || f.header.properties.contains(Properties::HAS_TAIL_CALL) {
        f.header.properties.set(Properties::HAS_CALLS | Properties::ADJUSTS_STACK, calls);
    }
}

/// Every real instruction with a 32-bit result clears the upper half. A copy or a phi may vanish, and llc may
/// turn a conditional move into a phi unless it sees the widening next to it.
fn is_redundant(f: &Function, copy: Inst) -> bool {
    let ([result], [source]) = (f.results(copy), f.args(copy)) else { return false };
    let Some(def) = source
        .reg()
        .filter(|&reg| *source == reg.into() && result.reg().is_some())
        .and_then(|reg| f.def(reg))
    else {
        return false;
    };
    (f.opcode(def).index().is_none() || is_fixed_result(f, def))
        && f.results(def).first() == Some(source)
        && (f.opcode(def) != *CONDITIONAL_MOVE || f.block_of(def) == f.block_of(copy))
        && f.users(f.result(copy, 0)).all(|user| f.opcode(user) == Opcode::SUBREG_TO_REG)
}

/// Whether `copy` takes one of the two results of a 32-bit division or widening multiplication.
fn is_fixed_result(f: &Function, copy: Inst) -> bool {
    let earlier = std::iter::successors(Some(copy), |&inst| f.previous_inst(inst));
    let is_copy_out =
        |&inst: &Inst| f.opcode(inst) == Opcode::COPY && matches!(f.args(inst), [Operand::Phys(..)]);
    let is_wide = |inst| {
        matches!(f.opcode(inst).name(), "DIV32r" | "DIV32m" | "IDIV32r" | "IDIV32m" | "MUL32r" | "MUL32m")
    };
    is_copy_out(&copy) && earlier.take(3).find(|inst| !is_copy_out(inst)).is_some_and(is_wide)
}
