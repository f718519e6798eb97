//! `Widen`: computing with wider scalars or lanes.

use super::{Legalizer, Refusal};
use crate::mir::{Bits, Flags, Inst, IntPredicate, Kind, Llt, Opcode, Reg};

/// How to extend the operands at type index `index` so that the low bits of the result stay the same.
fn extension(opcode: Opcode, index: u8) -> Option<Opcode> {
    use Opcode as O;
    Some(match (opcode, index) {
        (O::G_ADD | O::G_SUB | O::G_MUL | O::G_AND | O::G_OR | O::G_XOR | O::G_SHL | O::G_SEXT_INREG, 0)
        | (O::G_PHI | O::G_SELECT | O::G_FREEZE | O::G_CONSTANT_FOLD_BARRIER | O::G_ANYEXT, 0)
        | (O::G_ZEXT | O::G_SEXT | O::G_SCMP | O::G_UCMP | O::G_FPTOSI | O::G_FPTOUI, 0)
        | (O::G_LROUND | O::G_LLROUND | O::G_INTRINSIC_LRINT | O::G_INTRINSIC_LLRINT, 0) => O::G_ANYEXT,
        (O::G_LSHR | O::G_UDIV | O::G_UREM | O::G_UDIVREM | O::G_UMIN | O::G_UMAX | O::G_USUBSAT, 0)
        | (O::G_ABDU | O::G_UAVGFLOOR | O::G_UAVGCEIL, 0)
        | (O::G_UITOFP | O::G_UCMP | O::G_ZEXT, 1) => O::G_ZEXT,
        (O::G_ASHR | O::G_SDIV | O::G_SREM | O::G_SDIVREM | O::G_SMIN | O::G_SMAX | O::G_ABS, 0)
        | (O::G_ABDS | O::G_SAVGFLOOR | O::G_SAVGCEIL, 0)
        | (O::G_SITOFP | O::G_SCMP | O::G_SEXT, 1) => O::G_SEXT,
        _ => return None,
    })
}

pub(super) fn is_bit_count(opcode: Opcode) -> bool {
    use Opcode as O;
    matches!(opcode, O::G_CTLZ | O::G_CTTZ | O::G_CTLZ_ZERO_UNDEF | O::G_CTTZ_ZERO_UNDEF | O::G_CTPOP)
}

/// An addition or subtraction that reports its overflow.
#[derive(Clone, Copy)]
pub(super) struct Overflowing {
    pub adds: bool,
    pub signed: bool,
}

impl Overflowing {
    /// By whether it adds, is signed, and takes a carry.
    const OPCODES: [[[Opcode; 2]; 2]; 2] = [
        [[Opcode::G_USUBO, Opcode::G_USUBE], [Opcode::G_SSUBO, Opcode::G_SSUBE]],
        [[Opcode::G_UADDO, Opcode::G_UADDE], [Opcode::G_SADDO, Opcode::G_SADDE]],
    ];

    pub(super) fn of(opcode: Opcode) -> Option<Overflowing> {
        let place = Self::OPCODES.as_flattened().as_flattened().iter().position(|&known| known == opcode)?;
        Some(Overflowing { adds: place & 4 != 0, signed: place & 2 != 0 })
    }

    pub(super) fn opcode(self, carries_in: bool) -> Opcode {
        Self::OPCODES[usize::from(self.adds)][usize::from(self.signed)][usize::from(carries_in)]
    }
}

impl Legalizer<'_, '_> {
    pub(super) fn widen(&mut self, inst: Inst, index: u8, wide: Llt) -> Result<(), Refusal> {
        if let Some(outcome) = self.resize_incidental(inst, index, wide) {
            return outcome;
        }
        let (opcode, width) = (self.b.f.opcode(inst), wide.width());
        let added = width - self.b.f.types(inst)[usize::from(index)].width();
        let truncate = |this: &mut Self, ty, value| this.b.cast(Opcode::G_TRUNC, ty, value);
        let shift_down = |this: &mut Self, ty, value| {
            let value = this.b.shift(Opcode::G_LSHR, value, added);
            truncate(this, ty, value)
        };
        let extend_by = |extend| move |this: &mut Self, arg| this.resize(extend, width, arg);
        let shift_up = |this: &mut Self, arg| {
            let arg = this.resize(Opcode::G_ANYEXT, width, arg);
            this.b.shift(Opcode::G_SHL, arg, added)
        };
        let target = (index, wide);
        match opcode {
            // These touch only the top bit. Converting the float would lose a NaN's sign and payload.
            Opcode::G_FNEG | Opcode::G_FABS | Opcode::G_FCOPYSIGN => {
                self.b.f.set_flags(inst, Flags::empty());
                self.retype(inst, opcode, target, shift_up, shift_down)
            }
            _ if opcode.info().kinds[usize::from(index)] == Kind::Float => {
                self.widen_float(inst, index, wide)
            }
            _ if is_bit_count(opcode) => self.widen_bit_count(inst, width, added),
            _ if let Some(operation) = Overflowing::of(opcode) => self.widen_overflow(inst, operation, width),
            Opcode::G_ICMP => {
                let signed = self.int_predicate(inst).is_signed();
                let extend = if signed { Opcode::G_SEXT } else { Opcode::G_ZEXT };
                self.retype(inst, opcode, target, extend_by(extend), truncate)
            }
            Opcode::G_BSWAP | Opcode::G_BITREVERSE => {
                self.retype(inst, opcode, target, extend_by(Opcode::G_ANYEXT), shift_down)
            }
            // At the top of a register, a sum overflows exactly when the register does.
            Opcode::G_UADDSAT | Opcode::G_SADDSAT | Opcode::G_SSUBSAT => {
                self.retype(inst, opcode, target, shift_up, shift_down)
            }
            _ => {
                let extend =
                    extension(opcode, index).ok_or_else(|| format!("its type {index} can't be widened"))?;
                // With a bit to spare, the signed conversion covers the unsigned range.
                let opcode = match opcode {
                    Opcode::G_FPTOUI => Opcode::G_FPTOSI,
                    Opcode::G_UITOFP => Opcode::G_SITOFP,
                    _ => opcode,
                };
                self.retype(inst, opcode, target, extend_by(extend), truncate)
            }
        }
    }

    pub(super) fn int_predicate(&self, compare: Inst) -> IntPredicate {
        match self.b.f.args(compare)[0].predicate() {
            Some(crate::mir::Predicate::Int(predicate)) => predicate,
            _ => unreachable!("the verifier checked the predicate"),
        }
    }

    /// Computes in a wider format and rounds again. The table must choose one where that is exact.
    fn widen_float(&mut self, inst: Inst, index: u8, wide: Llt) -> Result<(), Refusal> {
        let opcode = self.b.f.opcode(inst);
        let is_exact = match opcode {
            Opcode::G_FPEXT => index == 1 && wide.width() < self.result_type(inst).width(),
            _ => !matches!(
                opcode,
                Opcode::G_FCONSTANT
                    | Opcode::G_FPTRUNC
                    | Opcode::G_INTRINSIC_FPTRUNC_ROUND
                    | Opcode::G_IS_FPCLASS
            ),
        };
        if !is_exact || !Kind::Float.accepts(wide) {
            return Err(format!("its type {index} can't be widened to {wide}").into());
        }
        let enter = |this: &mut Self, arg| this.b.cast(Opcode::G_FPEXT, wide, arg);
        let leave = |this: &mut Self, ty, value| this.b.cast(Opcode::G_FPTRUNC, ty, value);
        self.retype(inst, opcode, (index, wide), enter, leave)
    }

    fn widen_bit_count(&mut self, inst: Inst, width: u32, added: u32) -> Result<(), Refusal> {
        let (opcode, [value]) = (self.b.f.opcode(inst), self.args(inst));
        let extend = if opcode == Opcode::G_CTPOP { Opcode::G_ZEXT } else { Opcode::G_ANYEXT };
        let mut value = self.resize(extend, width, value);
        if matches!(opcode, Opcode::G_CTLZ | Opcode::G_CTLZ_ZERO_UNDEF) {
            value = self.b.shift(Opcode::G_SHL, value, added);
        }
        // A set bit just past the original ones stops the count there.
        let (opcode, stop) = match opcode {
            Opcode::G_CTLZ => (Opcode::G_CTLZ_ZERO_UNDEF, Some(added - 1)),
            Opcode::G_CTTZ => (Opcode::G_CTTZ_ZERO_UNDEF, Some(width - added)),
            _ => (opcode, None),
        };
        if let Some(bit) = stop {
            let stop = self.b.constant(self.ty(value), Bits::new(width, 1).shl(bit));
            value = self.b.binary(Opcode::G_OR, value, stop);
        }
        let count = self.b.unary(opcode, value);
        let count = self.resize(Opcode::G_ZEXT, self.result_type(inst).width(), count);
        self.finish(inst, &[count])
    }

    /// The exact result has overflowed if truncating it loses something.
    fn widen_overflow(&mut self, inst: Inst, operation: Overflowing, width: u32) -> Result<(), Refusal> {
        let [ty, flag, _] = self.b.f.types(inst);
        let extend = if operation.signed { Opcode::G_SEXT } else { Opcode::G_ZEXT };
        let opcode = if operation.adds { Opcode::G_ADD } else { Opcode::G_SUB };
        let [a, b] = self.args(inst).map(|arg| self.resize(extend, width, arg));
        let mut exact = self.b.binary(opcode, a, b);
        let carry: Option<Reg> = self.b.f.arg_regs(inst).nth(2);
        if let Some(carry) = carry {
            let carry = self.resize(Opcode::G_ANYEXT, 1, carry);
            let carry = self.resize(Opcode::G_ZEXT, width, carry);
            exact = self.b.binary(opcode, exact, carry);
        }
        let result = self.b.cast(Opcode::G_TRUNC, ty, exact);
        let kept = self.resize(extend, width, result);
        let args = [IntPredicate::Ne.into(), exact.into(), kept.into()];
        let overflow = self.b.values(Opcode::G_ICMP, Flags::empty(), &[flag], &args)[0];
        self.finish(inst, &[result, overflow])
    }
}
