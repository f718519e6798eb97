//! Atomic updates of which only a flag is read.
//!
//! Before translation, llc turns a portable `atomicrmw` whose result is only tested into one of these intrinsics. The
//! release of a reference count is the usual one.

use gisel::build::Builder;
use gisel::mir::{Inst, InstSpec, Llt, MemAccess, Opcode, Operand, Reg};
use gisel::pass::legalize::{Legalizer, Refusal};

use super::emit::{address, classed, copy_in, copy_out};
use crate::implicit::{reads, writes};

/// The condition code that reads the carry flag, where a bit test leaves the old bit.
const CARRY: i64 = 2;

/// `llvm.x86.atomic.OP.cc` gives a condition on the new value. `OP.rm` gives the old value of a bit, and plain `OP`
/// gives that bit in its place.
pub(super) fn locked(this: &mut Legalizer<'_, '_>, inst: Inst) -> Result<(), Refusal> {
    let (access, f) = (this.access(inst)?, &*this.b.f);
    let misfit = || Refusal::from("its operands are not those of the intrinsic");
    let (&[Operand::Reg(result, _)], &[Operand::Intrinsic(name), Operand::Reg(pointer, _), ref rest @ ..]) =
        (f.results(inst), f.args(inst))
    else {
        return Err(misfit());
    };
    let (ty, width) = (f.ty(result), access.ty.size());
    let name = name.as_str().strip_prefix("llvm.x86.atomic.").ok_or_else(misfit)?.to_uppercase();
    let (operation, variant) = name.split_once('.').unwrap_or((&name, ""));
    if f.ty(pointer) != Llt::P0 || !matches!((width, variant), (16 | 32 | 64, _) | (8, "CC")) {
        return Err(misfit());
    }
    let fits = |value: Reg| f.ty(value) == Llt::scalar(width) && ty == Llt::S8;
    let (opcode, condition, place) = match (variant, rest) {
        ("CC", &[Operand::Reg(value, _), Operand::Imm(condition @ 0..16)]) if fits(value) => {
            (format!("LOCK_{operation}{width}mr"), condition, 0)
        }
        ("RM", &[Operand::Reg(bit, _)]) if fits(bit) => (format!("LOCK_{operation}_RM{width}rm"), CARRY, 0),
        ("", &[Operand::Imm(bit)]) if (0..width.into()).contains(&bit) && ty == Llt::scalar(width) => {
            (format!("LOCK_{operation}{width}m"), CARRY, bit as u32)
        }
        _ => return Err(misfit()),
    };
    let operand = rest[0];
    this.leave_call_sequences(inst)?;
    update(this.b, Opcode::named(&opcode), pointer, operand, access);
    let flag = read_flag(this.b, condition);
    let wide = this.b.cast(Opcode::G_ZEXT, ty, flag);
    let value = this.b.shift(Opcode::G_SHL, wide, place);
    this.finish(inst, &[value])
}

fn update(b: &mut Builder<'_>, opcode: Opcode, pointer: Reg, operand: Operand, access: MemAccess) {
    let mut args = address(b, pointer).to_vec();
    let class = format!("gr{}", access.ty.size());
    args.extend([operand.reg().map_or(operand, |value| copy_in(b, &class, value)), writes("eflags")]);
    b.insert(InstSpec::new(opcode, &[], &args).accesses(&[access]));
}

/// A byte that is 1 if `condition` holds, and else 0.
fn read_flag(b: &mut Builder<'_>, condition: i64) -> Reg {
    let flag = classed(b, "gr8");
    b.define(Opcode::named("SETCCr"), &[flag], &[Operand::Imm(condition), reads("eflags")]);
    let byte = copy_out(b, Llt::S8, flag.into());
    b.value(Opcode::G_ASSERT_ZEXT, Llt::S8, &[byte.into(), Operand::Imm(1)])
}
