//! The keywords that the reader and the printer share.

use crate::mir::{AtomicOrdering, Block, Function, MemFlags, Properties, RegFlags, Traits};

/// The boolean fields at the top of a header.
pub(super) const PROPERTIES: [(&str, Properties); 5] = [
    ("exposesReturnsTwice", Properties::EXPOSES_RETURNS_TWICE),
    ("legalized", Properties::LEGALIZED),
    ("regBankSelected", Properties::REG_BANK_SELECTED),
    ("selected", Properties::SELECTED),
    ("failedISel", Properties::FAILED_ISEL),
];

/// The boolean fields of `frameInfo`.
pub(super) const FRAME_PROPERTIES: [(&str, Properties); 5] = [
    ("isFrameAddressTaken", Properties::FRAME_ADDRESS_TAKEN),
    ("isReturnAddressTaken", Properties::RETURN_ADDRESS_TAKEN),
    ("adjustsStack", Properties::ADJUSTS_STACK),
    ("hasCalls", Properties::HAS_CALLS),
    ("hasTailCall", Properties::HAS_TAIL_CALL),
];

/// The keywords before a register, in the order that LLVM prints.
pub(super) const REG_FLAGS: [(&str, RegFlags); 10] = [
    ("implicit-def", RegFlags::IMPLICIT.union(RegFlags::DEF)),
    ("implicit", RegFlags::IMPLICIT),
    ("def", RegFlags::DEF),
    ("internal", RegFlags::INTERNAL),
    ("dead", RegFlags::DEAD),
    ("killed", RegFlags::KILLED),
    ("undef", RegFlags::UNDEF),
    ("early-clobber", RegFlags::EARLY_CLOBBER),
    ("renamable", RegFlags::RENAMABLE),
    ("debug-use", RegFlags::DEBUG_USE),
];

/// The keywords that open a memory operand, before the target's own.
pub(super) const ACCESS_FLAGS: [(&str, MemFlags); 4] = [
    ("volatile", MemFlags::VOLATILE),
    ("non-temporal", MemFlags::NON_TEMPORAL),
    ("dereferenceable", MemFlags::DEREFERENCEABLE),
    ("invariant", MemFlags::INVARIANT),
];

/// In the order of the variants.
pub(super) const ORDERINGS: [(&str, AtomicOrdering); 6] = [
    ("unordered", AtomicOrdering::Unordered),
    ("monotonic", AtomicOrdering::Monotonic),
    ("acquire", AtomicOrdering::Acquire),
    ("release", AtomicOrdering::Release),
    ("acq_rel", AtomicOrdering::AcqRel),
    ("seq_cst", AtomicOrdering::SeqCst),
];

/// Follows the name of a generic opcode that works on `bf16` or `ppcf128`. The opcode table reads a
/// float by its width, so under its own name the instruction would be taken for half or quad.
pub(super) const OTHER_FORMAT: &str = " on a non-IEEE float";

/// Whether `key: value` can be a field of a header. A line of a body can look like one.
pub(super) fn is_field(key: &str, value: &str) -> bool {
    match key {
        "successors" => false,
        "liveins" => !value.trim_start().starts_with('$'),
        _ => {
            key.starts_with(|c: char| c.is_ascii_alphabetic())
                && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        }
    }
}

/// What `table` has for `word`.
#[inline]
pub(super) fn find<T: Copy>(table: &[(&str, T)], word: &str) -> Option<T> {
    table.iter().find(|entry| entry.0 == word).map(|entry| entry.1)
}

/// The block that LLVM adds to the successors of `block` when the text lists none. Targets' returns
/// and jumps are not in the opcode table, so they are known by their names.
pub(super) fn implied_fallthrough(f: &Function, block: Block) -> Option<Block> {
    let last = std::iter::successors(f.last_inst(block), |&inst| f.previous_inst(inst))
        .map(|inst| f.opcode(inst))
        .find(|opcode| !opcode.has(Traits::DEBUG));
    let leaves = |name: &str| {
        ["RET", "Ret", "ENDPGM", "JMP"].iter().any(|part| name.contains(part))
            || ["B", "BR", "BLR8", "S_BRANCH", "PseudoBR", "PseudoTAIL"].contains(&name)
    };
    let stops = last.is_some_and(|op| op.has(Traits::BARRIER) || op.index().is_none() && leaves(op.name()));
    f.next_block(block).filter(|_| !stops)
}
