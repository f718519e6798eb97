//! What opcodes need of a domain beyond bit patterns: rounding arithmetic, and free choices.

use super::{Concrete, Domain, Encoding, ieee};
use crate::mir::{Bits, FloatFormat, Opcode};

/// A way of rounding to an integer.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[allow(missing_docs, reason = "IEEE 754's names")]
pub enum Rounding {
    TiesToEven,
    TiesToAway,
    TowardZero,
    TowardPositive,
    TowardNegative,
}

/// A floating-point primitive. Each is a function of its operands: it rounds to nearest even unless it
/// says otherwise, and a NaN result is [`Encoding::quiet_nan`] with either sign.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum FloatOp {
    /// `a + b`.
    Add,
    /// `a * b`.
    Mul,
    /// `a / b`.
    Div,
    /// `a * b + c`, rounded once.
    Fma,
    /// The square root.
    Sqrt,
    /// The nearest integral value.
    Integral(Rounding),
    /// The same value in the result's format.
    Convert(Rounding),
    /// The value of an integer, which is signed if this is `true`.
    FromInt(bool),
    /// The integer part, signed if this is `true`. It is meaningless unless it fits the result.
    ToInt(bool),
    /// A result, by its index, of an opcode that stands for a C library function.
    Library(Opcode, u8),
}

/// Why a value is left open.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Freedom {
    /// It is undefined, and may differ at each use.
    Undef,
    /// It is arbitrary, but the same at each use.
    Frozen,
    /// It is the sign and payload of a NaN.
    Nan,
    /// It picks one of the results that the opcode or a fast-math flag allows. Zero picks the usual one.
    Permission,
}

/// A domain in which instructions can run.
pub trait Execution: Domain {
    /// `op` of `args`, as `width` bits. The width of a float gives its format.
    fn float(&self, op: FloatOp, args: &[&Self::Bits], width: u32) -> Self::Bits;

    /// Any `width` bits.
    fn arbitrary(&self, why: Freedom, width: u32) -> Self::Bits;

    /// Whether two addresses may belong to one allocation. Without that knowledge, they may.
    fn same_object(&self, _a: &Self::Bits, _b: &Self::Bits) -> Self::Bool {
        self.truth(true)
    }

    /// The machine's `vscale` at `width`, where the domain can stand for it.
    fn vscale(&self, _width: u32) -> Option<Self::Bits> {
        None
    }

    /// `nan` if the float `result` is a NaN, else `result`.
    fn replace_nan(&self, result: &Self::Bits, nan: &Self::Bits) -> Self::Bits
    where
        Self: Sized,
    {
        match FloatFormat::of_width(self.width(result)) {
            Some(format) => self.choose(&Encoding::of(format).is_nan(self, result), nan, result),
            None => result.clone(),
        }
    }
}

/// Every free choice is zero, which is one of the behaviours that the instruction allows.
impl Execution for Concrete {
    fn float(&self, op: FloatOp, args: &[&Bits], width: u32) -> Bits {
        ieee::compute(op, args, width)
    }

    #[inline]
    fn arbitrary(&self, _: Freedom, width: u32) -> Bits {
        Bits::zero(width)
    }
}
