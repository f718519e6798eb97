//! The values that a pattern's `apply` reads of its match.

use crate::mir::{Function, Inst, Literal, Llt, Operand, Reg};
use crate::rule::Value;

/// The value of one of a [`super::Program`]'s inputs.
#[derive(Clone, Copy, Debug)]
pub enum Input {
    /// A matched or computed operand.
    Operand(Operand),
    /// A root that has no result.
    Inst(Inst),
    /// A type.
    Type(Llt),
    /// Wide bits or a mask, which become an operand only if the pattern fires: their index among the selector's
    /// computed values.
    Computed(u32),
}

impl Input {
    /// `value`, unless the function would have to store it, or it is a number of more than 64 bits.
    #[inline]
    pub fn of(value: &Value) -> Option<Input> {
        Some(Input::Operand(match *value {
            Value::Inst(inst) => return Some(Input::Inst(inst)),
            Value::Type(ty) => return Some(Input::Type(ty)),
            Value::Number(number) => return Input::number(number),
            Value::Mask(_) => return None,
            Value::Reg(reg) => reg.into(),
            Value::Bool(value) => Operand::Imm(value.into()),
            Value::Bits(ref bits) => Operand::Int(Literal::small(bits.width(), bits.to_i64()?)),
            Value::Predicate(predicate) => Operand::Predicate(predicate),
            Value::Text(word) => Operand::Keyword(word),
            Value::Operand(operand) => operand,
        }))
    }

    /// `number`, if 64 bits hold it, signed or unsigned.
    #[inline]
    pub fn number(number: i128) -> Option<Input> {
        let word = i64::try_from(number).or(u64::try_from(number).map(u64::cast_signed));
        Some(Input::Operand(Operand::Imm(word.ok()?)))
    }

    #[inline]
    pub(crate) fn reg(&self) -> Option<Reg> {
        if let Input::Operand(Operand::Reg(reg, _)) = *self { Some(reg) } else { None }
    }

    /// The instruction that it is, or that defines it.
    #[inline]
    pub(crate) fn inst(&self, f: &Function) -> Option<Inst> {
        if let Input::Inst(inst) = *self { Some(inst) } else { f.def(self.reg()?) }
    }
}
