//! The rule language's functions on constants of at most 64 bits, for [`super::compiled`] rules.
//!
//! Each gives what [`super::eval`] does, or none, which leaves the question to that evaluator.

use crate::mir::{Bits, Literal, Llt, Predicate};

/// [`Bits`] that fit a machine word.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Word {
    width: u32,
    value: u64,
}

macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident: $operation:expr;)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name(self, other: Word) -> Option<Word> {
            let operation: fn(Word, Word) -> Option<u64> = $operation;
            let value = operation(self, other).filter(|_| self.width == other.width)?;
            Some(self.with(value))
        }
    )*};
}

impl Word {
    /// `value`, cut to `width`.
    #[inline]
    pub fn new(width: u32, value: u64) -> Option<Word> {
        (1..=64).contains(&width).then(|| Word { width, value: 0 }.with(value))
    }

    #[inline]
    fn with(self, value: u64) -> Word {
        Word { value: value & u64::MAX >> self.spare(), ..self }
    }

    #[inline]
    fn spare(self) -> u32 {
        64 - self.width
    }

    /// The same bits.
    #[inline]
    pub fn of(bits: &Bits) -> Option<Word> {
        Word::new(bits.width(), bits.to_u64()?)
    }

    /// As an operand holds it.
    #[inline]
    pub fn literal(self) -> Literal {
        Literal::small(self.width, self.signed() as i64)
    }

    /// Read as unsigned.
    #[inline]
    pub fn unsigned(self) -> i128 {
        self.value.into()
    }

    /// Read as signed.
    #[inline]
    pub fn signed(self) -> i128 {
        ((self.value << self.spare()) as i64 >> self.spare()).into()
    }

    /// Whether it reads as `number`, signed or unsigned.
    #[inline]
    pub fn is(self, number: i128) -> bool {
        number == if number < 0 { self.signed() } else { self.unsigned() }
    }

    /// Whether both have the same bits.
    #[inline]
    pub fn equals(self, other: Word) -> Option<bool> {
        (self.width == other.width).then_some(self.value == other.value)
    }

    /// What `G_ICMP` would give.
    #[inline]
    pub fn compare(self, predicate: Predicate, other: Word) -> Option<bool> {
        let Predicate::Int(predicate) = predicate else { return None };
        let sign = u64::from(predicate.is_signed()) << (self.width - 1);
        let order = (self.value ^ sign).cmp(&(other.value ^ sign));
        (self.width == other.width).then(|| predicate.outcomes().contains(order.into()))
    }

    operations! {
        /// The wrapping sum.
        plus: |a, b| Some(a.value.wrapping_add(b.value));
        /// The wrapping difference.
        minus: |a, b| Some(a.value.wrapping_sub(b.value));
        /// The wrapping product.
        times: |a, b| Some(a.value.wrapping_mul(b.value));
        /// The unsigned quotient.
        udiv: |a, b| a.value.checked_div(b.value);
        /// The unsigned remainder.
        urem: |a, b| a.value.checked_rem(b.value);
        /// Bitwise and.
        and: |a, b| Some(a.value & b.value);
        /// Bitwise or.
        or: |a, b| Some(a.value | b.value);
        /// Bitwise exclusive or.
        xor: |a, b| Some(a.value ^ b.value);
    }

    /// The complement.
    #[inline]
    pub fn complement(self) -> Word {
        self.with(!self.value)
    }

    #[inline]
    fn amount(self, number: i128) -> u32 {
        u32::try_from(number).map_or(self.width, |amount| amount.min(self.width))
    }

    /// Shifted left.
    #[inline]
    pub fn lshl(self, amount: i128) -> Word {
        self.with(self.value.unbounded_shl(self.amount(amount)))
    }

    /// Shifted right, filling with zeros.
    #[inline]
    pub fn lshr(self, amount: i128) -> Word {
        self.with(self.value.unbounded_shr(self.amount(amount)))
    }

    /// Shifted right, filling with the sign.
    #[inline]
    pub fn ashr(self, amount: i128) -> Word {
        self.with((self.signed() as i64).unbounded_shr(self.amount(amount)) as u64)
    }

    /// `number`, modulo the size of a lane of `ty`.
    #[inline]
    pub fn wrap(number: i128, ty: Llt) -> Option<Word> {
        Word::new(ty.width(), number as u64)
    }

    /// The clear bits above the highest set bit.
    #[inline]
    pub fn leading_zeros(self) -> i128 {
        (self.value.leading_zeros() - self.spare()).into()
    }

    /// The clear bits below the lowest set bit.
    #[inline]
    pub fn trailing_zeros(self) -> i128 {
        self.value.trailing_zeros().min(self.width).into()
    }

    /// The set bits.
    #[inline]
    pub fn count_ones(self) -> i128 {
        self.value.count_ones().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mir::IntPredicate;
    use crate::rule::eval::Number;
    use crate::semantics::{BinaryOp, Concrete, Domain};

    #[test]
    fn words_agree_with_the_evaluator() {
        type Binary = fn(Word, Word) -> Option<Word>;
        let binaries: [(BinaryOp, Binary); 8] = [
            (BinaryOp::Add, Word::plus),
            (BinaryOp::Sub, Word::minus),
            (BinaryOp::Mul, Word::times),
            (BinaryOp::UDiv, Word::udiv),
            (BinaryOp::URem, Word::urem),
            (BinaryOp::And, Word::and),
            (BinaryOp::Or, Word::or),
            (BinaryOp::Xor, Word::xor),
        ];
        type Shift = fn(Word, i128) -> Word;
        let shifts: [(BinaryOp, Shift); 3] =
            [(BinaryOp::Shl, Word::lshl), (BinaryOp::LShr, Word::lshr), (BinaryOp::AShr, Word::ashr)];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let width = rng.u32(1..=64);
            let [a, b] =
                [(); 2].map(|()| Bits::from_i64(width, rng.i64(..) >> rng.u32(..64) << rng.u32(..4)));
            let [x, y] = [&a, &b].map(|bits| Word::of(bits).unwrap());
            for (op, operation) in binaries {
                let expected = Word::of(&Concrete.binary(op, &a, &b));
                let is_open = b.is_zero() && matches!(op, BinaryOp::UDiv | BinaryOp::URem);
                assert_eq!(operation(x, y), expected.filter(|_| !is_open), "{op:?} {a:?} {b:?}");
            }
            let amount = rng.i128(-2..70);
            for (op, shift) in shifts {
                let expected = Concrete.binary(op, &a, &Number::Known(amount).amount(&Concrete, width));
                assert_eq!(Some(shift(x, amount)), Word::of(&expected), "{op:?} {a:?} {amount}");
            }
            for predicate in IntPredicate::ALL {
                assert_eq!(
                    x.compare(Predicate::Int(predicate), y),
                    Some(Concrete.compare(predicate, &a, &b))
                );
            }
            for number in [x.signed(), x.unsigned(), x.signed() - (1 << width), y.signed(), amount] {
                assert_eq!(x.is(number), Number::Known(number).is_read_from(&Concrete, &a), "{a:?} {number}");
            }
            assert_eq!(
                [x.leading_zeros(), x.trailing_zeros(), x.count_ones()],
                [a.leading_zeros(), a.trailing_zeros(), a.count_ones()].map(i128::from)
            );
            assert_eq!((Some(x.complement()), x.literal().to_i64()), (Word::of(&a.not()), a.to_i64()));
        }
    }
}
