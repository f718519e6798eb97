//! Shorthand over [`Domain`], so that definitions read as formulas.

use super::{BinaryOp, Domain};
use crate::mir::{Bits, IntPredicate};

macro_rules! binary {
    ($($name:ident $op:ident)*) => {$(
        #[doc = concat!("[`BinaryOp::", stringify!($op), "`].")]
        #[inline]
        fn $name(&self, a: &Self::Bits, b: &Self::Bits) -> Self::Bits {
            self.binary(BinaryOp::$op, a, b)
        }
    )*};
}

macro_rules! compare {
    ($($name:ident $predicate:ident)*) => {$(
        #[doc = concat!("[`IntPredicate::", stringify!($predicate), "`].")]
        #[inline]
        fn $name(&self, a: &Self::Bits, b: &Self::Bits) -> Self::Bool {
            self.compare(IntPredicate::$predicate, a, b)
        }
    )*};
}

/// Operations that every domain has by composition.
pub trait Arithmetic: Domain {
    binary!(add Add sub Sub mul Mul bit_and And bit_or Or bit_xor Xor shl Shl lshr LShr ashr AShr);
    compare!(equal Eq differ Ne ult Ult slt Slt);

    /// `value` at the width of `like`.
    #[inline]
    fn like(&self, like: &Self::Bits, value: i64) -> Self::Bits {
        self.int(self.width(like), value)
    }

    /// The bitwise complement.
    #[inline]
    fn bit_not(&self, a: &Self::Bits) -> Self::Bits {
        self.bit_xor(a, &self.like(a, -1))
    }

    /// The wrapping negation.
    #[inline]
    fn negate(&self, a: &Self::Bits) -> Self::Bits {
        self.sub(&self.like(a, 0), a)
    }

    /// Whether no bit is set.
    #[inline]
    fn is_zero(&self, a: &Self::Bits) -> Self::Bool {
        self.equal(a, &self.like(a, 0))
    }

    /// Whether some bit is set.
    #[inline]
    fn is_nonzero(&self, a: &Self::Bits) -> Self::Bool {
        self.not(&self.is_zero(a))
    }

    /// Whether bit `index` is set.
    #[inline]
    fn bit(&self, a: &Self::Bits, index: u32) -> Self::Bool {
        self.equal(&self.extract(a, index, 1), &self.int(1, 1))
    }

    /// Whether the top bit is set.
    #[inline]
    fn sign(&self, a: &Self::Bits) -> Self::Bool {
        self.bit(a, self.width(a) - 1)
    }

    /// Whether the unsigned value is less than `bound`, which need not fit its width.
    #[inline]
    fn below(&self, a: &Self::Bits, bound: u32) -> Self::Bool {
        if bound.unbounded_shr(self.width(a)) != 0 {
            return self.truth(true);
        }
        self.ult(a, &self.constant(Bits::new(self.width(a), bound.into())))
    }

    /// One or zero, at `width`.
    #[inline]
    fn indicator(&self, condition: &Self::Bool, width: u32) -> Self::Bits {
        self.choose(condition, &self.int(width, 1), &self.int(width, 0))
    }

    /// `a` at `width`, extended by its sign if `signed`.
    #[inline]
    fn resize(&self, a: &Self::Bits, width: u32, signed: bool) -> Self::Bits {
        if signed { self.sext_or_trunc(a, width) } else { self.zext_or_trunc(a, width) }
    }

    /// `a < b`, by either order.
    #[inline]
    fn less(&self, a: &Self::Bits, b: &Self::Bits, signed: bool) -> Self::Bool {
        if signed { self.slt(a, b) } else { self.ult(a, b) }
    }

    /// `then` if `condition`, else `otherwise`.
    #[inline]
    fn choose_truth(&self, condition: &Self::Bool, then: &Self::Bool, otherwise: &Self::Bool) -> Self::Bool {
        self.or(&self.and(condition, then), &self.and(&self.not(condition), otherwise))
    }

    /// Whether exactly one holds.
    #[inline]
    fn either(&self, a: &Self::Bool, b: &Self::Bool) -> Self::Bool {
        self.choose_truth(a, &self.not(b), b)
    }

    /// Whether at least one holds.
    #[inline]
    fn any(&self, terms: impl IntoIterator<Item = Self::Bool>) -> Self::Bool {
        terms.into_iter().fold(self.truth(false), |any, term| self.or(&any, &term))
    }

    /// Whether each holds.
    #[inline]
    fn all(&self, terms: impl IntoIterator<Item = Self::Bool>) -> Self::Bool {
        terms.into_iter().fold(self.truth(true), |all, term| self.and(&all, &term))
    }

    /// `parts` side by side, the first lowest. There is at least one.
    fn join(&self, parts: &[Self::Bits]) -> Self::Bits {
        match parts {
            [only] => only.clone(),
            _ => {
                let (low, high) = parts.split_at(parts.len() / 2);
                self.concat(&self.join(high), &self.join(low))
            }
        }
    }
}

impl<D: Domain + ?Sized> Arithmetic for D {}
