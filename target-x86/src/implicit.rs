//! The physical registers that an instruction reads and writes beside its own operands.

use gisel::mir::{Name, Operand, RegFlags, RegMode};

pub(crate) fn reads(register: &str) -> Operand {
    Operand::Phys(Name::new(register), RegMode::with(RegFlags::IMPLICIT))
}

pub(crate) fn writes(register: &str) -> Operand {
    Operand::Phys(Name::new(register), RegMode::with(RegFlags::IMPLICIT | RegFlags::DEF))
}

/// Whether `operand` is a physical register that its instruction writes.
pub(crate) fn is_written(operand: &Operand) -> bool {
    matches!(operand, Operand::Phys(_, mode) if mode.flags.contains(RegFlags::DEF))
}
