//! Condition codes and shift counts.

use gisel::mir::{IntPredicate, Opcode, Operand, Predicate};
use gisel::name;
use gisel::pass::select::{Refusal, Selector};

use super::{number, register};

/// The most instructions that a shift count is followed through.
const MAX_STEPS: usize = 6;

/// The code that tests each predicate after `CMP`.
const CONDITIONS: [(IntPredicate, i64); 10] = {
    use IntPredicate::*;
    [(Ult, 2), (Uge, 3), (Eq, 4), (Ne, 5), (Ule, 6), (Ugt, 7), (Slt, 12), (Sge, 13), (Sle, 14), (Sgt, 15)]
};

pub(super) fn condition(cx: &mut Selector<'_>, args: &[Operand]) -> Result<(), Refusal> {
    let entry = CONDITIONS.iter().find(|entry| args[0].predicate() == Some(Predicate::Int(entry.0)));
    let &(_, code) = entry.ok_or_else(|| Refusal::new("`Cc` takes an integer predicate"))?;
    cx.give(&[Operand::Imm(code)]);
    Ok(())
}

pub(super) fn invert(cx: &mut Selector<'_>, args: &[Operand]) -> Result<(), Refusal> {
    number(cx, args[0]).map(|code| cx.give(&[Operand::Imm(code ^ 1)]))
}

/// Skips whatever leaves the low bits of a count as they are, at most 8 of them.
pub(super) fn count(cx: &mut Selector<'_>, args: &[Operand]) -> Result<(), Refusal> {
    let (f, mask) = (cx.function(), (1 << number(cx, args[1])?.clamp(0, 8)) - 1);
    let low_bits = |reg| f.literal(reg).and_then(|literal| literal.to_i64()).map(|value| value & mask);
    let (mut count, mut is_negated) = (register(args[0])?, false);
    for _ in 0..MAX_STEPS {
        let Some(def) = f.def(count) else { break };
        count = match f.opcode(def) {
            Opcode::G_TRUNC | Opcode::G_ZEXT | Opcode::G_SEXT | Opcode::G_ANYEXT
                if f.ty(f.arg(def, 0)).width() >= 8 =>
            {
                f.arg(def, 0)
            }
            Opcode::G_AND if low_bits(f.arg(def, 1)) == Some(mask) => f.arg(def, 0),
            Opcode::G_ADD | Opcode::G_OR if low_bits(f.arg(def, 1)) == Some(0) => f.arg(def, 0),
            Opcode::G_SUB if f.has_one_use(count) && low_bits(f.arg(def, 0)) == Some(0) => {
                is_negated = !is_negated;
                f.arg(def, 1)
            }
            _ => break,
        };
    }
    if is_negated {
        count = cx.emit(name!("NEG32r"), &[count.into()], None)?[0];
    }
    cx.give(&[count.into()]);
    Ok(())
}
