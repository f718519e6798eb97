//! Floating-point primitives spelt out in bit operations. A solver's own spelling is hidden from the
//! simplifier and the diagrams, which make short work of a constant operand, or of a single unknown one.

use super::{Op, Term, Terms};
use crate::mir::{Bits, FloatFormat};
use crate::semantics::{Arithmetic, BinaryOp, Count, Domain, Encoding, FloatOp, Rounding};

/// Enough bits for the signed exponent of any product or quotient.
const EXPONENT_WIDTH: u32 = 18;

/// `significand * 2^exponent`, with a sign.
#[derive(Clone, Copy)]
struct Exact {
    sign: Term,
    significand: Term,
    exponent: Term,
}

/// An operand. Its value means nothing if it is a NaN or an infinity.
#[derive(Clone, Copy)]
struct Unpacked {
    value: Exact,
    is_nan: Term,
    is_infinite: Term,
    is_zero: Term,
}

fn bias(encoding: Encoding) -> i64 {
    (1 << (encoding.exponent_width() - 1)) - 1
}

impl Terms {
    /// `root`, with the bit operations in place of each float primitive that has them.
    pub(in crate::prove) fn spell_floats(&self, root: Term) -> Term {
        self.rewrite(root, |_, node| match node.op {
            Op::Float(op) => self.spell_float(op, &node.args, node.width),
            _ => None,
        })
    }

    fn spell_float(&self, op: FloatOp, args: &[Term], width: u32) -> Option<Term> {
        let (no, format) = (self.truth(false), FloatFormat::of_width(width));
        if let FloatOp::FromInt(signed) = op {
            let sign = if signed { self.sign(&args[0]) } else { no };
            let significand = self.negate_if(sign, args[0]);
            return Some(self.round(Exact { sign, significand, exponent: self.exponent(0) }, format?));
        }
        let (a, b) = (self.unpack(args[0])?, self.unpack(args[args.len() - 1])?);
        let (x, y, signs) = (a.value, b.value, self.bit_xor(&a.value.sign, &b.value.sign));
        let both = |first: Term, second: Term| self.and(&first, &second);
        let (finite, is_invalid, is_infinite, sign) = match op {
            FloatOp::ToInt(_) => {
                let is_special = self.or(&a.is_nan, &a.is_infinite);
                return Some(self.choose(&is_special, &self.int(width, 0), &self.integer_part(x, width)));
            }
            FloatOp::Convert(Rounding::TiesToEven) => (self.round(x, format?), no, a.is_infinite, x.sign),
            FloatOp::Integral(mode) => {
                let rounded = self.round(self.integral(x, mode), format?);
                (self.choose(&self.sign(&x.exponent), &rounded, &args[0]), no, a.is_infinite, x.sign)
            }
            FloatOp::Add => (
                self.round(self.sum(x, y), format?),
                self.all([a.is_infinite, b.is_infinite, signs]),
                self.or(&a.is_infinite, &b.is_infinite),
                self.choose(&a.is_infinite, &x.sign, &y.sign),
            ),
            FloatOp::Mul => (
                self.round(self.product(x, y), format?),
                self.or(&both(a.is_zero, b.is_infinite), &both(a.is_infinite, b.is_zero)),
                self.or(&a.is_infinite, &b.is_infinite),
                signs,
            ),
            FloatOp::Div => {
                let zero = self.concat(&signs, &self.int(width - 1, 0));
                (
                    self.choose(&b.is_infinite, &zero, &self.round(self.quotient(x, y), format?)),
                    self.or(&both(a.is_zero, b.is_zero), &both(a.is_infinite, b.is_infinite)),
                    self.or(&a.is_infinite, &b.is_zero),
                    signs,
                )
            }
            _ => return None,
        };
        let encoding = Encoding::of(format?);
        let infinity = encoding.with_sign(self, &self.constant(encoding.infinity()), &sign);
        let number = self.choose(&is_infinite, &infinity, &finite);
        Some(self.choose(
            &self.any([a.is_nan, b.is_nan, is_invalid]),
            &self.constant(encoding.quiet_nan()),
            &number,
        ))
    }

    fn exponent(&self, value: i64) -> Term {
        self.int(EXPONENT_WIDTH, value)
    }

    fn unpack(&self, x: Term) -> Option<Unpacked> {
        let format = FloatFormat::of_width(self.width(&x))?;
        let (encoding, precision) = (Encoding::of(format), format.precision());
        let field = self.zext_or_trunc(&encoding.exponent(self, &x), EXPONENT_WIDTH);
        let is_normal = self.is_nonzero(&field);
        let significand = match format {
            FloatFormat::X87 => self.extract(&x, 0, precision),
            _ => self.concat(&is_normal, &self.extract(&x, 0, precision - 1)),
        };
        let scale = self.choose(&is_normal, &field, &self.exponent(1));
        let exponent = self.sub(&scale, &self.exponent(bias(encoding) + i64::from(precision) - 1));
        Some(Unpacked {
            value: Exact { sign: self.sign(&x), significand, exponent },
            is_nan: encoding.is_nan(self, &x),
            is_infinite: encoding.is_infinite(self, &x),
            is_zero: encoding.is_zero(self, &x),
        })
    }

    /// The same value, with `count` more zeros at the end of its significand.
    fn padded(&self, x: Exact, count: u32) -> Exact {
        let significand = self.concat(&x.significand, &self.int(count, 0));
        Exact { significand, exponent: self.sub(&x.exponent, &self.exponent(count.into())), ..x }
    }

    /// The same value, with the top bit of its significand set unless all are clear.
    fn normalized(&self, x: Exact) -> Exact {
        let zeros = self.count(Count::LeadingZeros, &x.significand);
        let exponent = self.sub(&x.exponent, &self.zext_or_trunc(&zeros, EXPONENT_WIDTH));
        Exact { significand: self.shl(&x.significand, &zeros), exponent, ..x }
    }

    /// The unsigned exponent `distance` as an amount by which to shift `bits`.
    fn amount(&self, distance: Term, bits: Term) -> Term {
        let width = self.width(&bits);
        let near = self.zext_or_trunc(&self.extract(&distance, 0, width.ilog2() + 1), width);
        self.choose(&self.below(&distance, width), &near, &self.int(width, width.into()))
    }

    /// `bits` shifted right, with the last bit set if any that is lost was.
    fn shift_sticky(&self, bits: Term, distance: Term) -> Term {
        let amount = self.amount(distance, bits);
        let lost = self.bit_and(&bits, &self.bit_not(&self.shl(&self.like(&bits, -1), &amount)));
        self.bit_or(&self.lshr(&bits, &amount), &self.indicator(&self.is_nonzero(&lost), self.width(&bits)))
    }

    /// Whether a magnitude rounds up. `bits` ends in a bit for one half, and one for anything less.
    fn rounds_up(&self, bits: Term, sign: Term, mode: Rounding) -> Term {
        let [rest, half, odd] = [0, 1, 2].map(|place| self.bit(&bits, place));
        match mode {
            Rounding::TiesToEven => self.and(&half, &self.or(&rest, &odd)),
            Rounding::TiesToAway => half,
            Rounding::TowardZero => self.truth(false),
            Rounding::TowardPositive => self.and(&self.not(&sign), &self.or(&half, &rest)),
            Rounding::TowardNegative => self.and(&sign, &self.or(&half, &rest)),
        }
    }

    /// The float nearest to `x`.
    fn round(&self, x: Exact, format: FloatFormat) -> Term {
        let (encoding, precision) = (Encoding::of(format), format.precision());
        let (field_width, given) = (encoding.exponent_width(), self.width(&x.significand));
        let long = if given < precision + 2 { self.padded(x, precision + 2 - given) } else { x };
        let (Exact { significand, exponent, .. }, size) = (self.normalized(long), given.max(precision + 2));
        let rest = self.is_nonzero(&self.extract(&significand, 0, size - precision - 1));
        let bits = self.concat(&self.extract(&significand, size - precision - 1, precision + 1), &rest);
        // This is one less than the field, because the leading one is added to it.
        let field = self.add(&exponent, &self.exponent(bias(encoding) + i64::from(size) - 2));
        let (is_subnormal, zero) = (self.sign(&field), self.exponent(0));
        let bits = self.shift_sticky(bits, self.choose(&is_subnormal, &self.negate(&field), &zero));
        let field = self.choose(&is_subnormal, &zero, &field);
        let top = self.add(&field, &self.indicator(&self.sign(&bits), EXPONENT_WIDTH));
        let cut = self.concat(&self.extract(&top, 0, field_width), &self.extract(&bits, 2, precision - 1));
        let up = self.indicator(&self.rounds_up(bits, x.sign, Rounding::TiesToEven), self.width(&cut));
        let mut magnitude = self.add(&cut, &up);
        if format == FloatFormat::X87 {
            let field = self.extract(&magnitude, precision - 1, field_width);
            magnitude =
                self.join(&[self.extract(&magnitude, 0, precision - 1), self.is_nonzero(&field), field]);
        }
        let [none, infinity] = [Bits::zero(format.width()), encoding.infinity()]
            .map(|bits| self.constant(bits.zext_or_trunc(format.width() - 1)));
        let magnitude = self.choose(&self.below(&top, (1 << field_width) - 1), &magnitude, &infinity);
        self.concat(&x.sign, &self.choose(&self.is_zero(&x.significand), &none, &magnitude))
    }

    /// What rounds as `x + y` does. Three more bits of the lesser operand are enough for that.
    fn sum(&self, x: Exact, y: Exact) -> Exact {
        let [x, y] = [x, y].map(|operand| self.padded(operand, 3));
        let exponent = self.choose(&self.slt(&x.exponent, &y.exponent), &y.exponent, &x.exponent);
        let [a, b] = [x, y].map(|operand| {
            let aligned = self.shift_sticky(operand.significand, self.sub(&exponent, &operand.exponent));
            self.zext_or_trunc(&aligned, self.width(&aligned) + 1)
        });
        let (is_less, opposed) = (self.ult(&a, &b), self.bit_xor(&x.sign, &y.sign));
        let difference = self.choose(&is_less, &self.sub(&b, &a), &self.sub(&a, &b));
        let sign = self.choose(
            &self.equal(&a, &b),
            &self.and(&x.sign, &y.sign),
            &self.choose(&is_less, &y.sign, &x.sign),
        );
        Exact { sign, significand: self.choose(&opposed, &difference, &self.add(&a, &b)), exponent }
    }

    fn product(&self, x: Exact, y: Exact) -> Exact {
        let [a, b] = [x, y].map(|x| self.zext_or_trunc(&x.significand, 2 * self.width(&x.significand)));
        let (sign, exponent) = (self.bit_xor(&x.sign, &y.sign), self.add(&x.exponent, &y.exponent));
        Exact { sign, significand: self.mul(&a, &b), exponent }
    }

    /// What rounds as `x / y` does: more bits than any result has, and a last one for the remainder.
    fn quotient(&self, x: Exact, y: Exact) -> Exact {
        let precision = self.width(&x.significand);
        let (x, y) = (self.padded(self.normalized(x), precision + 2), self.normalized(y));
        let divisor = self.zext_or_trunc(&y.significand, self.width(&x.significand));
        let [whole, rest] =
            [BinaryOp::UDiv, BinaryOp::URem].map(|op| self.binary(op, &x.significand, &divisor));
        Exact {
            sign: self.bit_xor(&x.sign, &y.sign),
            significand: self.concat(&self.extract(&whole, 0, precision + 3), &self.is_nonzero(&rest)),
            exponent: self.sub(&self.sub(&x.exponent, &y.exponent), &self.exponent(1)),
        }
    }

    /// The integer that `x` rounds to, if its exponent is negative.
    fn integral(&self, x: Exact, mode: Rounding) -> Exact {
        let precision = self.width(&x.significand);
        let bits = self.shift_sticky(self.padded(x, 2).significand, self.negate(&x.exponent));
        let up = self.indicator(&self.rounds_up(bits, x.sign, mode), precision);
        Exact {
            significand: self.add(&self.extract(&bits, 2, precision), &up),
            exponent: self.exponent(0),
            ..x
        }
    }

    /// The integer part of `x`, modulo `2^width`.
    fn integer_part(&self, x: Exact, width: u32) -> Term {
        let bits = self.zext_or_trunc(&x.significand, width.max(self.width(&x.significand)));
        let down = self.lshr(&bits, &self.amount(self.negate(&x.exponent), bits));
        let whole =
            self.choose(&self.sign(&x.exponent), &down, &self.shl(&bits, &self.amount(x.exponent, bits)));
        self.negate_if(x.sign, self.zext_or_trunc(&whole, width))
    }
}
