//! Two's-complement integers of any fixed width.

use std::cmp::Ordering;
use std::fmt;

use num_bigint::{BigInt, BigUint};
use serde::{Deserialize, Serialize};

/// A bit pattern with a width. Arithmetic wraps, and both operands must have the same width.
///
/// Every operation is total, with SMT-LIB's answers for division by zero and for long shifts, so that
/// the concrete and symbolic domains agree. Up to 64 bits, nothing allocates.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Bits(Repr);

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Repr {
    Word(u32, u64),
    Wide(u32, Box<BigUint>),
}

#[inline]
const fn word_mask(width: u32) -> u64 {
    if width >= 64 { u64::MAX } else { (1 << width) - 1 }
}

fn power_of_two(exponent: u32) -> BigUint {
    BigUint::from(1u8) << exponent
}

macro_rules! binary_operations {
    ($($(#[$doc:meta])* $name:ident: $word:expr, $wide:expr;)*) => {$(
        $(#[$doc])*
        #[inline]
        #[must_use]
        pub fn $name(&self, other: &Bits) -> Bits {
            debug_assert_eq!(self.width(), other.width());
            match (&self.0, &other.0) {
                (&Repr::Word(width, a), &Repr::Word(_, b)) => Bits::new(width, $word(a, b)),
                _ => self.wide_operation(other, $wide),
            }
        }
    )*};
}

impl Bits {
    /// `value`, truncated or zero-extended to `width`.
    #[inline]
    pub fn new(width: u32, value: u64) -> Bits {
        if width <= 64 {
            Bits(Repr::Word(width, value & word_mask(width)))
        } else {
            Bits::from_unsigned(width, value.into())
        }
    }

    /// `value`, truncated or sign-extended to `width`.
    #[inline]
    pub fn from_i64(width: u32, value: i64) -> Bits {
        if width <= 64 { Bits::new(width, value as u64) } else { Bits::from_signed(width, &value.into()) }
    }

    /// `value`, truncated or zero-extended to `width`.
    #[inline]
    pub fn from_u128(width: u32, value: u128) -> Bits {
        if width <= 64 { Bits::new(width, value as u64) } else { Bits::from_unsigned(width, value.into()) }
    }

    /// `value` modulo `2^width`.
    pub(crate) fn from_unsigned(width: u32, mut value: BigUint) -> Bits {
        if width <= 64 {
            return Bits::new(width, value.iter_u64_digits().next().unwrap_or(0));
        }
        if value.bits() > u64::from(width) {
            value &= power_of_two(width) - 1u8;
        }
        Bits(Repr::Wide(width, Box::new(value)))
    }

    /// `value` modulo `2^width`.
    pub(crate) fn from_signed(width: u32, value: &BigInt) -> Bits {
        let mask = BigInt::from(power_of_two(width) - 1u8);
        Bits::from_unsigned(width, (value & mask).into_parts().1)
    }

    /// One bit.
    #[inline]
    pub fn from_bool(value: bool) -> Bits {
        Bits::new(1, value.into())
    }

    /// No bit set.
    #[inline]
    pub fn zero(width: u32) -> Bits {
        Bits::new(width, 0)
    }

    /// Every bit set.
    #[inline]
    pub fn ones(width: u32) -> Bits {
        Bits::from_i64(width, -1)
    }

    /// The low `count` bits set.
    #[inline]
    pub fn low_mask(width: u32, count: u32) -> Bits {
        Bits::ones(width).shl(count).not()
    }

    /// Only the sign bit set.
    pub fn signed_min(width: u32) -> Bits {
        Bits::new(width, 1).shl(width - 1)
    }

    /// All but the sign bit set.
    pub fn signed_max(width: u32) -> Bits {
        Bits::low_mask(width, width - 1)
    }

    /// The number of bits.
    #[inline]
    pub fn width(&self) -> u32 {
        let (Repr::Word(width, _) | Repr::Wide(width, _)) = self.0;
        width
    }

    /// The unsigned value.
    pub(crate) fn to_unsigned(&self) -> BigUint {
        match &self.0 {
            Repr::Word(_, value) => (*value).into(),
            Repr::Wide(_, value) => (**value).clone(),
        }
    }

    /// The signed value.
    pub(crate) fn to_signed(&self) -> BigInt {
        let unsigned = BigInt::from(self.to_unsigned());
        if self.is_negative() { unsigned - BigInt::from(power_of_two(self.width())) } else { unsigned }
    }

    /// The unsigned value, if it fits.
    #[inline]
    pub fn to_u64(&self) -> Option<u64> {
        match &self.0 {
            Repr::Word(_, value) => Some(*value),
            Repr::Wide(_, value) => u64::try_from(&**value).ok(),
        }
    }

    /// The unsigned value, if it fits.
    #[inline]
    pub fn to_u128(&self) -> Option<u128> {
        match &self.0 {
            Repr::Word(_, value) => Some((*value).into()),
            Repr::Wide(_, value) => u128::try_from(&**value).ok(),
        }
    }

    /// The signed value, if it fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        match self.0 {
            Repr::Word(width, value) => Some((value as i64) << (64 - width) >> (64 - width)),
            Repr::Wide(..) => i64::try_from(self.to_signed()).ok(),
        }
    }

    /// The unsigned value, or `u32::MAX` if it is larger: a shift amount or an index.
    #[inline]
    pub fn to_amount(&self) -> u32 {
        self.to_u64().and_then(|value| value.try_into().ok()).unwrap_or(u32::MAX)
    }

    /// Bit `index`, counted from the least significant.
    #[inline]
    pub fn bit(&self, index: u32) -> bool {
        match &self.0 {
            Repr::Word(_, value) => value.unbounded_shr(index) & 1 == 1,
            Repr::Wide(_, value) => value.bit(index.into()),
        }
    }

    /// Whether no bit is set.
    #[inline]
    pub fn is_zero(&self) -> bool {
        self.to_u64() == Some(0)
    }

    /// Whether every bit is set.
    #[inline]
    pub fn is_ones(&self) -> bool {
        self.to_i64() == Some(-1)
    }

    /// Whether the sign bit is set.
    #[inline]
    pub fn is_negative(&self) -> bool {
        self.bit(self.width() - 1)
    }

    /// Whether exactly one bit is set.
    #[inline]
    pub fn is_power_of_two(&self) -> bool {
        self.count_ones() == 1
    }

    /// The number of set bits.
    #[inline]
    pub fn count_ones(&self) -> u32 {
        match &self.0 {
            Repr::Word(_, value) => value.count_ones(),
            Repr::Wide(_, value) => value.count_ones() as u32,
        }
    }

    /// The clear bits above the highest set bit.
    #[inline]
    pub fn leading_zeros(&self) -> u32 {
        match &self.0 {
            Repr::Word(width, value) => value.leading_zeros() - (64 - width),
            Repr::Wide(width, value) => width - value.bits() as u32,
        }
    }

    /// The clear bits below the lowest set bit.
    #[inline]
    pub fn trailing_zeros(&self) -> u32 {
        match &self.0 {
            Repr::Word(width, value) => value.trailing_zeros().min(*width),
            Repr::Wide(width, value) => value.trailing_zeros().map_or(*width, |count| count as u32),
        }
    }

    #[cold]
    fn wide_operation(&self, other: &Bits, operation: fn(BigInt, BigInt) -> BigInt) -> Bits {
        Bits::from_signed(self.width(), &operation(self.to_unsigned().into(), other.to_unsigned().into()))
    }

    binary_operations! {
        /// The wrapping sum.
        add: u64::wrapping_add, |a, b| a + b;
        /// The wrapping difference.
        sub: u64::wrapping_sub, |a, b| a - b;
        /// The wrapping product.
        mul: u64::wrapping_mul, |a, b| a * b;
        /// Bitwise and.
        and: |a, b| a & b, |a, b| a & b;
        /// Bitwise or.
        or: |a, b| a | b, |a, b| a | b;
        /// Bitwise exclusive or.
        xor: |a, b| a ^ b, |a, b| a ^ b;
        /// The unsigned quotient; all ones for a zero divisor.
        udiv: |a: u64, b| a.checked_div(b).unwrap_or(u64::MAX), |a, b| a.checked_div(&b).unwrap_or((-1).into());
        /// The unsigned remainder; the dividend for a zero divisor.
        urem: |a: u64, b| a.checked_rem(b).unwrap_or(a), |a, b| if b == BigInt::ZERO { a } else { a % b };
    }

    /// The signed quotient, rounded toward zero.
    #[must_use]
    pub fn sdiv(&self, other: &Bits) -> Bits {
        let quotient = self.abs().udiv(&other.abs());
        if self.is_negative() == other.is_negative() { quotient } else { quotient.neg() }
    }

    /// The signed remainder, with the dividend's sign.
    #[must_use]
    pub fn srem(&self, other: &Bits) -> Bits {
        let remainder = self.abs().urem(&other.abs());
        if self.is_negative() { remainder.neg() } else { remainder }
    }

    /// The bitwise complement.
    #[inline]
    #[must_use]
    pub fn not(&self) -> Bits {
        self.xor(&Bits::ones(self.width()))
    }

    /// The wrapping negation.
    #[inline]
    #[must_use]
    pub fn neg(&self) -> Bits {
        Bits::zero(self.width()).sub(self)
    }

    /// The wrapping absolute value.
    #[must_use]
    pub fn abs(&self) -> Bits {
        if self.is_negative() { self.neg() } else { self.clone() }
    }

    /// Shifted left.
    #[inline]
    #[must_use]
    pub fn shl(&self, amount: u32) -> Bits {
        match &self.0 {
            Repr::Word(width, value) => Bits::new(*width, value.unbounded_shl(amount)),
            Repr::Wide(width, value) => Bits::from_unsigned(*width, &**value << amount.min(*width)),
        }
    }

    /// Shifted right, filling with zeros.
    #[inline]
    #[must_use]
    pub fn lshr(&self, amount: u32) -> Bits {
        match &self.0 {
            Repr::Word(width, value) => Bits::new(*width, value.unbounded_shr(amount)),
            Repr::Wide(width, value) => Bits::from_unsigned(*width, &**value >> amount),
        }
    }

    /// Shifted right, filling with the sign.
    #[inline]
    #[must_use]
    pub fn ashr(&self, amount: u32) -> Bits {
        if self.is_negative() { self.not().lshr(amount).not() } else { self.lshr(amount) }
    }

    /// Zero-extended or truncated to `width`.
    #[inline]
    #[must_use]
    pub fn zext_or_trunc(&self, width: u32) -> Bits {
        match &self.0 {
            Repr::Word(_, value) => Bits::new(width, *value),
            Repr::Wide(..) => Bits::from_unsigned(width, self.to_unsigned()),
        }
    }

    /// Sign-extended or truncated to `width`.
    #[inline]
    #[must_use]
    pub fn sext_or_trunc(&self, width: u32) -> Bits {
        match self.to_i64() {
            Some(value) => Bits::from_i64(width, value),
            None => Bits::from_signed(width, &self.to_signed()),
        }
    }

    /// The `width` bits from bit `low` up.
    #[inline]
    #[must_use]
    pub fn extract(&self, low: u32, width: u32) -> Bits {
        self.lshr(low).zext_or_trunc(width)
    }

    /// These bits above those of `low`.
    #[must_use]
    pub fn concat(&self, low: &Bits) -> Bits {
        let width = self.width() + low.width();
        self.zext_or_trunc(width).shl(low.width()).or(&low.zext_or_trunc(width))
    }

    /// The order of the unsigned values. The widths may differ.
    #[inline]
    pub fn unsigned_order(&self, other: &Bits) -> Ordering {
        match (&self.0, &other.0) {
            (Repr::Word(_, a), Repr::Word(_, b)) => a.cmp(b),
            _ => self.to_unsigned().cmp(&other.to_unsigned()),
        }
    }

    /// The order of the signed values. The widths may differ.
    #[inline]
    pub fn signed_order(&self, other: &Bits) -> Ordering {
        match (self.to_i64(), other.to_i64()) {
            (Some(a), Some(b)) => a.cmp(&b),
            _ => self.to_signed().cmp(&other.to_signed()),
        }
    }
}

/// The signed decimal value.
impl fmt::Display for Bits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to_i64() {
            Some(value) => fmt::Display::fmt(&value, f),
            None => fmt::Display::fmt(&self.to_signed(), f),
        }
    }
}

impl fmt::LowerHex for Bits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::LowerHex::fmt(&self.to_unsigned(), f)
    }
}

impl fmt::Debug for Bits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "i{} {self}", self.width())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_arithmetic_matches_i128() {
        let mut rng = fastrand::Rng::with_seed(1);
        let wide = |value: i128| Bits::from_u128(128, value as u128);
        for _ in 0..500 {
            let (a, b, n) = (rng.i128(..), (rng.i128(..) >> rng.u32(..128)) | 1, rng.u32(..128));
            let (x, y) = (wide(a), wide(b));
            assert_eq!(x.sub(&y), wide(a.wrapping_sub(b)));
            assert_eq!(x.mul(&y), wide(a.wrapping_mul(b)));
            assert_eq!(x.sdiv(&y), wide(a.wrapping_div(b)));
            assert_eq!(x.srem(&y), wide(a.wrapping_rem(b)));
            assert_eq!(x.ashr(n), wide(a >> n));
            assert_eq!(x.shl(n), wide(a << n));
            assert_eq!(y.leading_zeros(), b.leading_zeros());
            assert_eq!(x.signed_order(&y), a.cmp(&b));
            assert_eq!(x.extract(64, 64).concat(&x.extract(0, 64)), x);
        }
    }

    #[test]
    fn odd_widths_wrap_and_extend() {
        let five = Bits::new(3, 5);
        assert_eq!(five.to_i64(), Some(-3));
        assert_eq!(five.add(&five), Bits::new(3, 2));
        assert_eq!(five.sext_or_trunc(65), Bits::from_i64(65, -3));
        assert_eq!(five.udiv(&Bits::zero(3)), Bits::ones(3));
        assert_eq!(five.ashr(200), Bits::ones(3));
    }
}
