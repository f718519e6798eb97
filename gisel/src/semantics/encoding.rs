//! How floats are laid out in bits: what can be said of them without rounding.

use super::{Arithmetic, Domain};
use crate::mir::{Bits, FloatFormat, Outcomes};

/// The fields of one floating-point format.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Encoding {
    width: u32,
    /// The bits after the binary point.
    fraction: u32,
    /// The lowest bit of the exponent. The x87 stores its leading one between the two.
    exponent_start: u32,
}

impl Encoding {
    /// The layout of `format`.
    pub fn of(format: FloatFormat) -> Encoding {
        let fraction = format.precision() - 1;
        let exponent_start = fraction + u32::from(format == FloatFormat::X87);
        Encoding { width: format.width(), fraction, exponent_start }
    }

    /// The layout of a float of `width` bits.
    pub fn of_width(width: u32) -> Option<Encoding> {
        FloatFormat::of_width(width).map(Encoding::of)
    }

    /// The bits in the exponent.
    pub fn exponent_width(self) -> u32 {
        self.width - 1 - self.exponent_start
    }

    /// Positive infinity.
    pub fn infinity(self) -> Bits {
        Bits::signed_max(self.width).and(&Bits::low_mask(self.width, self.fraction).not())
    }

    /// The bit that makes a NaN quiet.
    pub fn quiet_bit(self) -> Bits {
        Bits::new(self.width, 1).shl(self.fraction - 1)
    }

    /// The positive quiet NaN without a payload.
    pub fn quiet_nan(self) -> Bits {
        self.infinity().or(&self.quiet_bit())
    }

    /// Two to the power `exponent`, or infinity if that is too large.
    pub fn power_of_two(self, exponent: u32) -> Bits {
        let bias = (1u32 << (self.exponent_width() - 1)) - 1;
        if exponent > bias {
            return self.infinity();
        }
        let leading_one = Bits::new(self.width, (self.exponent_start - self.fraction).into());
        Bits::new(self.width, (bias + exponent).into())
            .shl(self.exponent_start)
            .or(&leading_one.shl(self.fraction))
    }

    /// The biased exponent of `x`.
    pub(crate) fn exponent<D: Domain>(self, d: &D, x: &D::Bits) -> D::Bits {
        d.extract(x, self.exponent_start, self.exponent_width())
    }

    /// Whether some bit after the binary point is set.
    pub fn has_fraction<D: Domain>(self, d: &D, x: &D::Bits) -> D::Bool {
        d.is_nonzero(&d.extract(x, 0, self.fraction))
    }

    fn magnitude<D: Domain>(self, d: &D, x: &D::Bits) -> D::Bits {
        d.extract(x, 0, self.width - 1)
    }

    /// `x` with the other sign.
    pub fn negate<D: Domain>(self, d: &D, x: &D::Bits) -> D::Bits {
        self.with_sign(d, x, &d.bit_not(&d.extract(x, self.width - 1, 1)))
    }

    /// `x` with the one bit `sign` for its sign.
    pub fn with_sign<D: Domain>(self, d: &D, x: &D::Bits, sign: &D::Bits) -> D::Bits {
        d.concat(sign, &self.magnitude(d, x))
    }

    /// Whether `x` is a NaN. The x87 treats a number that lacks its leading one as one.
    pub fn is_nan<D: Domain>(self, d: &D, x: &D::Bits) -> D::Bool {
        let exponent = self.exponent(d, x);
        let nan = d.and(&d.equal(&exponent, &d.like(&exponent, -1)), &self.has_fraction(d, x));
        if self.exponent_start == self.fraction {
            return nan;
        }
        d.or(&nan, &d.and(&d.is_nonzero(&exponent), &d.not(&d.bit(x, self.fraction))))
    }

    /// Whether the integer bit of `x` is not the one that its exponent calls for. Only x87 spells that bit.
    pub(crate) fn is_noncanonical<D: Domain>(self, d: &D, x: &D::Bits) -> D::Bool {
        if self.exponent_start == self.fraction {
            return d.truth(false);
        }
        d.either(&d.is_nonzero(&self.exponent(d, x)), &d.bit(x, self.fraction))
    }

    /// Whether `x` is a signalling NaN.
    pub fn is_signalling<D: Domain>(self, d: &D, x: &D::Bits) -> D::Bool {
        d.and(&self.is_nan(d, x), &d.not(&d.bit(x, self.fraction - 1)))
    }

    /// Whether `x` is an infinity.
    pub fn is_infinite<D: Domain>(self, d: &D, x: &D::Bits) -> D::Bool {
        d.equal(&self.magnitude(d, x), &d.constant(self.infinity().zext_or_trunc(self.width - 1)))
    }

    /// Whether `x` is a zero.
    pub fn is_zero<D: Domain>(self, d: &D, x: &D::Bits) -> D::Bool {
        d.is_zero(&self.magnitude(d, x))
    }

    /// Whether `a` is below `b`, where neither is a NaN and -0 is below +0.
    pub fn precedes<D: Domain>(self, d: &D, a: &D::Bits, b: &D::Bits) -> D::Bool {
        d.choose_truth(&d.and(&d.sign(a), &d.sign(b)), &d.slt(b, a), &d.slt(a, b))
    }

    /// Whether `a` and `b` compare in one of the ways in `outcomes`.
    pub fn compare<D: Domain>(self, d: &D, outcomes: Outcomes, a: &D::Bits, b: &D::Bits) -> D::Bool {
        let unordered = d.or(&self.is_nan(d, a), &self.is_nan(d, b));
        let equal = d.or(&d.equal(a, b), &d.and(&self.is_zero(d, a), &self.is_zero(d, b)));
        let accepts = |outcome| d.truth(outcomes.contains(outcome));
        let unequal =
            d.choose_truth(&self.precedes(d, a, b), &accepts(Outcomes::LESS), &accepts(Outcomes::GREATER));
        let ordered = d.choose_truth(&equal, &accepts(Outcomes::EQUAL), &unequal);
        d.choose_truth(&unordered, &accepts(Outcomes::UNORDERED), &ordered)
    }

    /// Whether `x` is in one of the classes of `mask`, which has the bits of `G_IS_FPCLASS`.
    pub fn is_in_class<D: Domain>(self, d: &D, x: &D::Bits, mask: &D::Bits) -> D::Bool {
        let signed =
            |negative, positive| d.choose_truth(&d.sign(x), &d.bit(mask, negative), &d.bit(mask, positive));
        let tests = [
            (d.is_zero(&self.exponent(d, x)), signed(4, 7)),
            (self.is_zero(d, x), signed(5, 6)),
            (self.is_infinite(d, x), signed(2, 9)),
            (self.is_nan(d, x), d.bit(mask, 1)),
            (self.is_signalling(d, x), d.bit(mask, 0)),
        ];
        tests.iter().fold(signed(3, 8), |rest, (test, wanted)| d.choose_truth(test, wanted, &rest))
    }
}
