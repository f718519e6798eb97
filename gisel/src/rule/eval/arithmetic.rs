//! Expressions that give a number or bits.

use super::{BitsFact, Environment, Evaluator, Number, float_bits, var_of};
use crate::mir::FloatFormat;
use crate::rule::{Builtin, Expr, Value};
use crate::semantics::{BinaryOp, Count, Domain};

impl<D: Domain, E: Environment<D>> Evaluator<'_, D, E> {
    /// The value of an expression of sort number.
    #[inline]
    pub fn number(&mut self, expr: &Expr) -> Option<Number<D>> {
        match expr {
            Expr::Number(value) => Some(Number::Known(*value)),
            Expr::Call(function, args) => self.number_call(*function, args),
            _ => self.other_number(expr),
        }
    }

    #[inline(never)]
    fn other_number(&mut self, expr: &Expr) -> Option<Number<D>> {
        match expr {
            Expr::Var(var) => self.env.number(*var),
            Expr::If(parts) => self.choose(parts, Self::number, |d, condition, then, otherwise| {
                let width = then.width(d).max(otherwise.width(d));
                Some(Number::Wide(d.choose(condition, &then.wrap(d, width), &otherwise.wrap(d, width))))
            }),
            Expr::Extern(name, args) => match self.external(*name, args)? {
                Value::Number(value) => Some(Number::Known(value)),
                _ => None,
            },
            _ => None,
        }
    }

    #[inline(never)]
    fn number_call(&mut self, function: Builtin, args: &[Expr]) -> Option<Number<D>> {
        use Builtin as B;
        let d = self.d;
        let known = |value: u32| Number::Known(value.into());
        Some(match (function, args) {
            (B::Add, [a, b]) => self.exact(BinaryOp::Add, a, b)?,
            (B::Sub, [a, b]) => self.exact(BinaryOp::Sub, a, b)?,
            (B::Mul, [a, b]) => self.exact(BinaryOp::Mul, a, b)?,
            (B::Div, [a, b]) => self.exact(BinaryOp::SDiv, a, b)?,
            (B::Rem, [a, b]) => self.exact(BinaryOp::SRem, a, b)?,
            (B::Shl, [a, amount]) => self.number(a)?.shifted(d, self.known_number(amount)?)?,
            (B::Unsigned, [a]) => Number::unsigned(d, &self.bits(a)?),
            (B::Signed, [a]) => Number::signed(d, self.bits(a)?),
            (B::Ctlz, [a]) => self.bits(a).map(|bits| self.count(Count::LeadingZeros, &bits))?,
            (B::Cttz, [a]) => self.bits(a).map(|bits| self.count(Count::TrailingZeros, &bits))?,
            (B::Ctpop, [a]) => self.bits(a).map(|bits| self.count(Count::Ones, &bits))?,
            (B::Log2, [a]) => match self.number(a)? {
                Number::Known(value @ 0..) => Number::Known(value.checked_ilog2().map_or(-1, i128::from)),
                Number::Known(_) => return None,
                Number::Wide(bits) => known(d.width(&bits) - 1).arithmetic(
                    d,
                    BinaryOp::Sub,
                    &self.count(Count::LeadingZeros, &bits),
                )?,
            },

            (B::Width, [ty]) => known(self.ty(ty)?.width()),
            (B::LaneCount, [ty]) => known(self.ty(ty)?.lanes()),
            (B::Precision, [ty]) => known(FloatFormat::of_width(self.ty(ty)?.width())?.precision()),
            (B::Outcomes, [predicate]) => known(self.predicate(predicate)?.outcomes().bits().into()),
            (B::MaskLength, [Expr::Var(mask)]) => known(self.env.mask_length(*mask)?),
            (B::MaskLength, [mask]) => known(self.mask(mask)?.len() as u32),
            (B::MaskLane, [mask, lane]) => {
                Number::Known(self.mask(mask)?.get(self.known_number::<usize>(lane)?)?.map_or(-1, i128::from))
            }
            (B::SignBits, [x]) => self.env.sign_bits(var_of(x)?),
            (B::MemAlign, [x]) => Number::Known(self.access(x)?.align().into()),
            _ => return None,
        })
    }

    #[inline]
    fn exact(&mut self, op: BinaryOp, a: &Expr, b: &Expr) -> Option<Number<D>> {
        self.number(a)?.arithmetic(self.d, op, &self.number(b)?)
    }

    #[inline]
    fn count(&self, count: Count, bits: &D::Bits) -> Number<D> {
        Number::count(self.d, &self.d.count(count, bits), self.d.width(bits))
    }

    /// The value of an expression of sort bits.
    #[inline]
    pub fn bits(&mut self, expr: &Expr) -> Option<D::Bits> {
        match expr {
            Expr::Var(var) => self.env.bits(*var, self.lane),
            Expr::Call(function, args) => self.bits_call(*function, args),
            _ => self.other_bits(expr),
        }
    }

    #[inline(never)]
    fn other_bits(&mut self, expr: &Expr) -> Option<D::Bits> {
        match expr {
            Expr::Float(value, ty) => Some(self.d.constant(float_bits(*value, self.ty(ty)?.width())?)),
            Expr::If(parts) => self.choose(parts, Self::bits, |d, condition, then, otherwise| {
                (d.width(then) == d.width(otherwise)).then(|| d.choose(condition, then, otherwise))
            }),
            Expr::Extern(name, args) => match self.external(*name, args)? {
                Value::Bits(bits) => Some(self.d.constant(bits)),
                _ => None,
            },
            _ => None,
        }
    }

    #[inline(never)]
    fn bits_call(&mut self, function: Builtin, args: &[Expr]) -> Option<D::Bits> {
        use Builtin as B;
        let d = self.d;
        Some(match (function, args) {
            (B::AddBits, [a, b]) => self.wrapping(BinaryOp::Add, a, b)?,
            (B::SubBits, [a, b]) => self.wrapping(BinaryOp::Sub, a, b)?,
            (B::MulBits, [a, b]) => self.wrapping(BinaryOp::Mul, a, b)?,
            (B::DivBits, [a, b]) => self.wrapping(BinaryOp::UDiv, a, b)?,
            (B::RemBits, [a, b]) => self.wrapping(BinaryOp::URem, a, b)?,
            (B::SDiv, [a, b]) => self.wrapping(BinaryOp::SDiv, a, b)?,
            (B::SRem, [a, b]) => self.wrapping(BinaryOp::SRem, a, b)?,
            (B::AndBits, [a, b]) => self.wrapping(BinaryOp::And, a, b)?,
            (B::OrBits, [a, b]) => self.wrapping(BinaryOp::Or, a, b)?,
            (B::XorBits, [a, b]) => self.wrapping(BinaryOp::Xor, a, b)?,
            (B::NotBits, [a]) => {
                self.bits(a).map(|a| d.binary(BinaryOp::Xor, &a, &d.int(d.width(&a), -1)))?
            }
            (B::ShlBits, [a, amount]) => self.shift(BinaryOp::Shl, a, amount)?,
            (B::LShr, [a, amount]) => self.shift(BinaryOp::LShr, a, amount)?,
            (B::AShr, [a, amount]) => self.shift(BinaryOp::AShr, a, amount)?,
            (B::MulInverse, [a]) => inverse(d, &self.bits(a)?),
            (B::ZExt, [a, ty]) => d.zext_or_trunc(&self.bits(a)?, self.ty(ty)?.width()),
            (B::SExt, [a, ty]) => d.sext_or_trunc(&self.bits(a)?, self.ty(ty)?.width()),
            (B::Wrap, [a, ty]) => self.number(a)?.wrap(d, self.ty(ty)?.width()),

            (B::KnownZeros, [x]) => self.env.bits_fact(BitsFact::KnownZeros, var_of(x)?),
            (B::KnownOnes, [x]) => self.env.bits_fact(BitsFact::KnownOnes, var_of(x)?),
            (B::FpClasses, [x]) => self.env.bits_fact(BitsFact::FpClasses, var_of(x)?),
            _ => return None,
        })
    }

    /// Two expressions of sort bits, if they have the same width.
    #[inline]
    pub(super) fn pair(&mut self, a: &Expr, b: &Expr) -> Option<(D::Bits, D::Bits)> {
        Some((self.bits(a)?, self.bits(b)?)).filter(|(a, b)| self.d.width(a) == self.d.width(b))
    }

    #[inline]
    fn wrapping(&mut self, op: BinaryOp, a: &Expr, b: &Expr) -> Option<D::Bits> {
        self.pair(a, b).map(|(a, b)| self.d.binary(op, &a, &b))
    }

    #[inline]
    fn shift(&mut self, op: BinaryOp, a: &Expr, amount: &Expr) -> Option<D::Bits> {
        let a = self.bits(a)?;
        Some(self.d.binary(op, &a, &self.number(amount)?.amount(self.d, self.d.width(&a))))
    }
}

/// The inverse of `odd` modulo its size. It is its own in three bits, and each Newton step doubles those.
fn inverse<D: Domain>(d: &D, odd: &D::Bits) -> D::Bits {
    let width = d.width(odd);
    (0..width.div_ceil(3).next_power_of_two().ilog2()).fold(odd.clone(), |guess, _| {
        let correction = d.binary(BinaryOp::Sub, &d.int(width, 2), &d.binary(BinaryOp::Mul, odd, &guess));
        d.binary(BinaryOp::Mul, &guess, &correction)
    })
}
