//! The value domain: the few operations in which every opcode's meaning, and every expression of a rule,
//! is written once. [`Concrete`] computes them; the prover builds formulas from them.

use crate::mir::{Bits, IntPredicate};

/// An operation on two bit patterns of one width. Each is total, as in SMT-LIB.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[allow(missing_docs, reason = "SMT-LIB's names")]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    UDiv,
    URem,
    SDiv,
    SRem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
}

/// A way of counting bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Count {
    /// The clear bits above the highest set bit.
    LeadingZeros,
    /// The clear bits below the lowest set bit.
    TrailingZeros,
    /// The set bits.
    Ones,
}

/// Bit patterns and truth values, known or symbolic.
pub trait Domain {
    /// A bit pattern of a fixed width.
    type Bits: Clone;
    /// A truth value.
    type Bool: Clone;

    /// A known bit pattern.
    fn constant(&self, bits: Bits) -> Self::Bits;
    /// A known truth value.
    fn truth(&self, value: bool) -> Self::Bool;
    /// The value of `bits`, if it is known.
    fn known_bits(&self, bits: &Self::Bits) -> Option<Bits>;
    /// The value of `value`, if it is known.
    fn known_truth(&self, value: &Self::Bool) -> Option<bool>;

    /// The number of bits in `bits`.
    fn width(&self, bits: &Self::Bits) -> u32;
    /// `a op b`.
    fn binary(&self, op: BinaryOp, a: &Self::Bits, b: &Self::Bits) -> Self::Bits;
    /// The count, at the width of `bits`.
    fn count(&self, count: Count, bits: &Self::Bits) -> Self::Bits;
    /// `a predicate b`.
    fn compare(&self, predicate: IntPredicate, a: &Self::Bits, b: &Self::Bits) -> Self::Bool;
    /// `bits` zero-extended or truncated to `width`.
    fn zext_or_trunc(&self, bits: &Self::Bits, width: u32) -> Self::Bits;
    /// `bits` sign-extended or truncated to `width`.
    fn sext_or_trunc(&self, bits: &Self::Bits, width: u32) -> Self::Bits;
    /// The `width` bits from bit `low` up.
    fn extract(&self, bits: &Self::Bits, low: u32, width: u32) -> Self::Bits;
    /// `high` above `low`.
    fn concat(&self, high: &Self::Bits, low: &Self::Bits) -> Self::Bits;
    /// `then` if `condition`, else `otherwise`.
    fn choose(&self, condition: &Self::Bool, then: &Self::Bits, otherwise: &Self::Bits) -> Self::Bits;

    /// Negation.
    fn not(&self, a: &Self::Bool) -> Self::Bool;
    /// Conjunction.
    fn and(&self, a: &Self::Bool, b: &Self::Bool) -> Self::Bool;
    /// Disjunction.
    fn or(&self, a: &Self::Bool, b: &Self::Bool) -> Self::Bool;

    /// `value`, truncated or sign-extended to `width`.
    #[inline]
    fn int(&self, width: u32, value: i64) -> Self::Bits {
        self.constant(Bits::from_i64(width, value))
    }
}

/// The domain in which every value is known.
#[derive(Clone, Copy, Debug, Default)]
pub struct Concrete;

impl Domain for Concrete {
    type Bits = Bits;
    type Bool = bool;

    #[inline]
    fn constant(&self, bits: Bits) -> Bits {
        bits
    }

    #[inline]
    fn truth(&self, value: bool) -> bool {
        value
    }

    #[inline]
    fn known_bits(&self, bits: &Bits) -> Option<Bits> {
        Some(bits.clone())
    }

    #[inline]
    fn known_truth(&self, value: &bool) -> Option<bool> {
        Some(*value)
    }

    #[inline]
    fn width(&self, bits: &Bits) -> u32 {
        bits.width()
    }

    #[inline]
    fn binary(&self, op: BinaryOp, a: &Bits, b: &Bits) -> Bits {
        match op {
            BinaryOp::Add => a.add(b),
            BinaryOp::Sub => a.sub(b),
            BinaryOp::Mul => a.mul(b),
            BinaryOp::UDiv => a.udiv(b),
            BinaryOp::URem => a.urem(b),
            BinaryOp::SDiv => a.sdiv(b),
            BinaryOp::SRem => a.srem(b),
            BinaryOp::And => a.and(b),
            BinaryOp::Or => a.or(b),
            BinaryOp::Xor => a.xor(b),
            BinaryOp::Shl => a.shl(b.to_amount()),
            BinaryOp::LShr => a.lshr(b.to_amount()),
            BinaryOp::AShr => a.ashr(b.to_amount()),
        }
    }

    #[inline]
    fn count(&self, count: Count, bits: &Bits) -> Bits {
        let count = match count {
            Count::LeadingZeros => bits.leading_zeros(),
            Count::TrailingZeros => bits.trailing_zeros(),
            Count::Ones => bits.count_ones(),
        };
        Bits::new(bits.width(), count.into())
    }

    #[inline]
    fn compare(&self, predicate: IntPredicate, a: &Bits, b: &Bits) -> bool {
        predicate
            .outcomes()
            .contains(if predicate.is_signed() { a.signed_order(b) } else { a.unsigned_order(b) }.into())
    }

    #[inline]
    fn zext_or_trunc(&self, bits: &Bits, width: u32) -> Bits {
        bits.zext_or_trunc(width)
    }

    #[inline]
    fn sext_or_trunc(&self, bits: &Bits, width: u32) -> Bits {
        bits.sext_or_trunc(width)
    }

    #[inline]
    fn extract(&self, bits: &Bits, low: u32, width: u32) -> Bits {
        bits.extract(low, width)
    }

    #[inline]
    fn concat(&self, high: &Bits, low: &Bits) -> Bits {
        high.concat(low)
    }

    #[inline]
    fn choose(&self, condition: &bool, then: &Bits, otherwise: &Bits) -> Bits {
        if *condition { then.clone() } else { otherwise.clone() }
    }

    #[inline]
    fn not(&self, a: &bool) -> bool {
        !a
    }

    #[inline]
    fn and(&self, a: &bool, b: &bool) -> bool {
        *a && *b
    }

    #[inline]
    fn or(&self, a: &bool, b: &bool) -> bool {
        *a || *b
    }
}
