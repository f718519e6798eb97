//! Operands and copies for the x86 instructions that legalization builds itself.

use gisel::build::Builder;
use gisel::mir::{Constraint, InstSpec, Llt, Name, Opcode, Operand, Reg};

pub(super) fn copy_to(b: &mut Builder<'_>, register: &str, value: Reg) {
    b.insert(InstSpec::new(Opcode::COPY, &[Operand::phys(Name::new(register))], &[value.into()]));
}

/// `source` in a generic register of type `ty`.
pub(super) fn copy_out(b: &mut Builder<'_>, ty: Llt, source: Operand) -> Reg {
    let value = b.f.new_reg(ty);
    b.define(Opcode::COPY, &[value], &[source]);
    value
}

pub(super) fn copy_from(b: &mut Builder<'_>, ty: Llt, register: &str) -> Reg {
    copy_out(b, ty, Operand::phys(Name::new(register)))
}

/// A new register that has a class and no type, as a target instruction's operands do.
pub(super) fn classed(b: &mut Builder<'_>, class: &str) -> Reg {
    let reg = b.f.new_reg(Llt::UNTYPED);
    b.f.set_constraint(reg, Constraint::Class(Name::new(class)));
    reg
}

/// `value` in a register of `class`.
pub(super) fn copy_in(b: &mut Builder<'_>, class: &str, value: Reg) -> Operand {
    let reg = classed(b, class);
    b.define(Opcode::COPY, &[reg], &[value.into()]);
    reg.into()
}

/// The five operands that address the byte at `pointer`.
pub(super) fn address(b: &mut Builder<'_>, pointer: Reg) -> [Operand; 5] {
    [copy_in(b, "gr64", pointer), Operand::Imm(1), Operand::no_reg(), Operand::Imm(0), Operand::no_reg()]
}
