//! Hints in the input that promise more than the input does.
//!
//! LLVM's x86 translator reads a `signext` or `zeroext` argument from the stack with a `G_LOAD` that leaves the upper
//! bits unspecified, and then asserts that they are extended. Trusting that would turn a negative `short` positive.

use crate::mir::{Function, Inst, Opcode};

fn is_unfounded(f: &Function, hint: Inst) -> bool {
    let is_partial =
        |load| f.accesses(load).iter().any(|access| access.ty.size() < f.ty(f.arg(hint, 0)).size());
    matches!(f.opcode(hint), Opcode::G_ASSERT_SEXT | Opcode::G_ASSERT_ZEXT)
        && f.def_by(f.arg(hint, 0), Opcode::G_LOAD).is_some_and(is_partial)
}

/// Makes a copy of each such hint. It is no rule, since it must come before any that can be switched on or off.
pub(super) fn drop_unfounded(f: &mut Function) {
    let Some(entry) = f.entry().filter(|_| !f.header.frame.fixed.is_empty()) else { return };
    for hint in f.block_insts(entry).filter(|&inst| is_unfounded(f, inst)).collect::<Vec<_>>() {
        let (result, value) = (f.results(hint)[0], f.args(hint)[0]);
        f.set_opcode(hint, Opcode::COPY);
        f.set_operands(hint, &[result], &[value]);
    }
}
