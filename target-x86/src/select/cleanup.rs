//! What can be settled only once a whole function is selected.

use std::sync::LazyLock;

use gisel::mir::{Function, Inst, Opcode, Properties};

use super::calls::OPCODES;

static MOVE: LazyLock<Opcode> = LazyLock::new(|| Opcode::named("MOV32rr"));
static CONDITIONAL_MOVE: LazyLock<Opcode> = LazyLock::new(|| Opcode::named("CMOV32rr"));

/// Drops the moves that only clear an upper half which is clear already, and records whether `f` still calls.
pub(super) fn finish(f: &mut Function) {
    let (frame_setup, clearing_move) = (OPCODES.frame_setup, *MOVE);
    let (mut calls, mut redundant) = (false, Vec::new());
    for inst in f.insts() {
        calls |= f.opcode(inst) == frame_setup;
        if f.opcode(inst) == clearing_move && is_redundant(f, inst) {
            redundant.push(inst);
        }
    }
    for inst in redundant {
        f.replace_uses(f.result(inst, 0), f.arg(inst, 0));
        f.erase(inst);
    }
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
    f.opcode(def).index().is_none()
        && f.results(def).first() == Some(source)
        && (f.opcode(def) != *CONDITIONAL_MOVE || f.block_of(def) == f.block_of(copy))
        && f.users(f.result(copy, 0)).all(|user| f.opcode(user) == Opcode::SUBREG_TO_REG)
}
