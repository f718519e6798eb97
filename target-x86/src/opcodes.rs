//! The instructions that LLVM lowers calls and returns to, before any of our passes.

use std::sync::LazyLock;

use gisel::mir::Opcode;

/// The opcodes of lowered calls and returns.
pub(crate) struct Opcodes {
    pub(crate) frame_setup: Opcode,
    pub(crate) frame_destroy: Opcode,
    /// It gives a variadic callee its count of vector registers.
    pub(crate) set_count: Opcode,
    pub(crate) call: Opcode,
    pub(crate) call_register: Opcode,
    pub(crate) call_memory: Opcode,
    /// It stands around a call that may unwind to a landing pad, and at the pad.
    pub(crate) unwind_label: Opcode,
    pub(crate) ret: Opcode,
    pub(crate) jump: Opcode,
    pub(crate) jump_register: Opcode,
    pub(crate) jump_memory: Opcode,
}

pub(crate) static OPCODES: LazyLock<Opcodes> = LazyLock::new(|| Opcodes {
    frame_setup: Opcode::named("ADJCALLSTACKDOWN64"),
    frame_destroy: Opcode::named("ADJCALLSTACKUP64"),
    set_count: Opcode::named("MOV8ri"),
    call: Opcode::named("CALL64pcrel32"),
    call_register: Opcode::named("CALL64r"),
    call_memory: Opcode::named("CALL64m"),
    unwind_label: Opcode::named("EH_LABEL"),
    ret: Opcode::named("RET"),
    jump: Opcode::named("TCRETURNdi64"),
    jump_register: Opcode::named("TCRETURNri64"),
    jump_memory: Opcode::named("TCRETURNmi64"),
});
