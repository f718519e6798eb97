//! Exact integers over a domain: a machine number while one will do, else signed bits that grow as needed.

use crate::mir::{Bits, IntPredicate};
use crate::semantics::{BinaryOp, Domain};

/// An integer that never wraps.
pub enum Number<D: Domain> {
    /// One that is known and small.
    Known(i128),
    /// One that is symbolic or huge, as signed bits.
    Wide(D::Bits),
}

impl<D: Domain> Clone for Number<D> {
    fn clone(&self) -> Self {
        match self {
            Number::Known(value) => Number::Known(*value),
            Number::Wide(bits) => Number::Wide(bits.clone()),
        }
    }
}

/// `value`, truncated or sign-extended to `width`.
#[inline]
pub fn bits_of(width: u32, value: i128) -> Bits {
    match i64::try_from(value) {
        Ok(value) => Bits::from_i64(width, value),
        Err(_) if width <= 128 => Bits::from_u128(width, value as u128),
        Err(_) => Bits::from_u128(128, value as u128).sext_or_trunc(width),
    }
}

impl<D: Domain> Number<D> {
    /// `bits` read as unsigned.
    #[inline]
    pub fn unsigned(d: &D, bits: &D::Bits) -> Number<D> {
        match d.known_bits(bits).and_then(|known| known.to_u64()) {
            Some(value) => Number::Known(value.into()),
            None => Number::Wide(d.zext_or_trunc(bits, d.width(bits) + 1)),
        }
    }

    /// `bits` read as signed.
    #[inline]
    pub fn signed(d: &D, bits: D::Bits) -> Number<D> {
        match d.known_bits(&bits).and_then(|known| known.to_i64()) {
            Some(value) => Number::Known(value.into()),
            None => Number::Wide(bits),
        }
    }

    /// A count of the bits in a value of `width`, held in no more bits than it needs.
    #[inline]
    pub fn count(d: &D, count: &D::Bits, width: u32) -> Number<D> {
        Number::unsigned(d, &d.zext_or_trunc(count, width.ilog2() + 1))
    }

    /// Enough bits to hold it, with its sign.
    pub fn width(&self, d: &D) -> u32 {
        match self {
            Number::Known(value) => 129 - (value ^ (value >> 127)).leading_zeros(),
            Number::Wide(bits) => d.width(bits),
        }
    }

    /// It modulo `2^width`.
    #[inline]
    pub fn wrap(&self, d: &D, width: u32) -> D::Bits {
        match self {
            Number::Known(value) => d.constant(bits_of(width, *value)),
            Number::Wide(bits) => d.sext_or_trunc(bits, width),
        }
    }

    /// The sum, difference, product, signed quotient or signed remainder; none for a zero divisor.
    #[inline]
    pub fn arithmetic(&self, d: &D, op: BinaryOp, other: &Number<D>) -> Option<Number<D>> {
        if let (BinaryOp::SDiv | BinaryOp::SRem, Number::Known(0)) = (op, other) {
            return None;
        }
        if let (&Number::Known(a), &Number::Known(b)) = (self, other) {
            let exact = match op {
                BinaryOp::Add => a.checked_add(b),
                BinaryOp::Sub => a.checked_sub(b),
                BinaryOp::Mul => a.checked_mul(b),
                BinaryOp::SDiv => a.checked_div(b),
                _ => a.checked_rem(b),
            };
            if let Some(value) = exact {
                return Some(Number::Known(value));
            }
        }
        let (a, b) = (self.width(d), other.width(d));
        let width = if op == BinaryOp::Mul { a + b } else { a.max(b) + 1 };
        (width <= MAX_WIDTH)
            .then(|| Number::signed(d, d.binary(op, &self.wrap(d, width), &other.wrap(d, width))))
    }

    /// It times `2^amount`.
    pub fn shifted(&self, d: &D, amount: u32) -> Option<Number<D>> {
        let width = self.width(d).checked_add(amount).filter(|&width| width <= MAX_WIDTH)?;
        Some(match self {
            Number::Known(value) if width <= 128 => Number::Known(value << amount),
            _ => {
                Number::signed(d, d.binary(BinaryOp::Shl, &self.wrap(d, width), &d.int(width, amount.into())))
            }
        })
    }

    /// `self predicate other`, for an equality or a signed order.
    #[inline]
    pub fn compare(&self, d: &D, predicate: IntPredicate, other: &Number<D>) -> D::Bool {
        if let (Number::Known(a), Number::Known(b)) = (self, other) {
            return d.truth(predicate.outcomes().contains(a.cmp(b).into()));
        }
        let width = self.width(d).max(other.width(d));
        d.compare(predicate, &self.wrap(d, width), &other.wrap(d, width))
    }

    /// Whether `width` bits hold it, signed or unsigned.
    #[inline]
    pub fn fits(&self, d: &D, width: u32) -> D::Bool {
        match self {
            Number::Known(value) => {
                d.truth(width >= 128 || value >> width == 0 || value >> (width - 1) == -1)
            }
            Number::Wide(_) => self.is_read_from(d, &self.wrap(d, width)),
        }
    }

    /// Whether `bits` read as it, signed or unsigned.
    #[inline]
    pub fn is_read_from(&self, d: &D, bits: &D::Bits) -> D::Bool {
        if let Number::Known(_) = self {
            let width = d.width(bits);
            return d.and(&self.fits(d, width), &d.compare(IntPredicate::Eq, bits, &self.wrap(d, width)));
        }
        let equals = |reading: Number<D>| self.compare(d, IntPredicate::Eq, &reading);
        d.or(&equals(Number::unsigned(d, bits)), &equals(Number::signed(d, bits.clone())))
    }

    /// It as an amount by which to shift `width` bits: `width` itself if it is negative or larger.
    #[inline]
    pub fn amount(&self, d: &D, width: u32) -> D::Bits {
        match *self {
            Number::Known(value) => d.int(width, u32::try_from(value).map_or(width, |n| n.min(width)).into()),
            Number::Wide(_) => {
                let limit = Number::Known(width.into());
                let wide = self.width(d).max(limit.width(d));
                let small = d.compare(IntPredicate::Ult, &self.wrap(d, wide), &limit.wrap(d, wide));
                d.choose(&small, &self.wrap(d, width), &limit.wrap(d, width))
            }
        }
    }
}

/// A number that needs more bits than this has no value, so its rule doesn't fire.
const MAX_WIDTH: u32 = 1 << 18;
