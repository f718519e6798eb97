//! Sums and products as polynomials modulo a power of two. A solver that works bit by bit can't see that
//! wide multiplication is associative; here it is plain.

use std::collections::BTreeMap;

use smallvec::{SmallVec, smallvec};

use super::{Op, Term, Terms};
use crate::mir::Bits;
use crate::semantics::{Arithmetic, BinaryOp, Domain};

/// The coefficient of each product of terms. None is zero, and factors are sorted.
type Polynomial = BTreeMap<SmallVec<[Term; 2]>, Bits>;

/// The most operations that are looked through, and the most products that are multiplied out.
const BUDGET: usize = 48;

fn sum(mut a: Polynomial, b: Polynomial) -> Polynomial {
    for (factors, coefficient) in b {
        let total = a.remove(&factors).map_or(coefficient.clone(), |old| old.add(&coefficient));
        if !total.is_zero() {
            a.insert(factors, total);
        }
    }
    a
}

fn constant(value: Bits) -> Polynomial {
    sum(Polynomial::new(), [(smallvec![], value)].into())
}

fn product(a: &Polynomial, b: &Polynomial) -> Option<Polynomial> {
    let pairs = a.iter().flat_map(|left| b.iter().map(move |right| (left, right)));
    (a.len() * b.len() <= BUDGET).then(|| {
        pairs.fold(Polynomial::new(), |total, ((x, m), (y, n))| {
            let mut factors: SmallVec<_> = x.iter().chain(y).copied().collect();
            factors.sort_unstable();
            sum(total, [(factors, m.mul(n))].into())
        })
    })
}

impl Terms {
    /// `a - b`, if that is the same for all values of the unknowns.
    pub(super) fn constant_difference(&self, a: Term, b: Term) -> Option<Bits> {
        let width = self.width(&a);
        if a == b {
            return Some(Bits::zero(width));
        }
        let expand = |term| self.polynomial(term, width, &mut BUDGET.clone());
        let mut difference = sum(expand(a)?, product(&expand(b)?, &constant(Bits::ones(width)))?);
        let value = difference.remove([].as_slice()).unwrap_or_else(|| Bits::zero(width));
        difference.is_empty().then_some(value)
    }

    /// The low `width` bits of `term`, which has at least that many.
    fn polynomial(&self, term: Term, width: u32, budget: &mut usize) -> Option<Polynomial> {
        *budget = budget.checked_sub(1)?;
        let node = self.node(term);
        let mut arg = |term: Term| self.polynomial(term, width, budget);
        let negated = |polynomial| product(&polynomial, &constant(Bits::ones(width)));
        match (&node.op, node.args.as_slice()) {
            (Op::Constant(bits), _) => Some(constant(bits.zext_or_trunc(width))),
            (Op::Binary(BinaryOp::Add), &[a, b]) => Some(sum(arg(a)?, arg(b)?)),
            (Op::Binary(BinaryOp::Sub), &[a, b]) => Some(sum(arg(a)?, negated(arg(b)?)?)),
            (Op::Binary(BinaryOp::Mul), &[a, b]) => product(&arg(a)?, &arg(b)?),
            (&Op::Binary(op @ (BinaryOp::URem | BinaryOp::SRem)), &[a, b]) => {
                let quotient =
                    self.binary(if op == BinaryOp::URem { BinaryOp::UDiv } else { BinaryOp::SDiv }, &a, &b);
                Some(sum(arg(a)?, negated(product(&arg(quotient)?, &arg(b)?)?)?))
            }
            (Op::Binary(BinaryOp::Xor), &[a, _]) if self.complemented(term).is_some() => {
                Some(sum(negated(arg(a)?)?, constant(Bits::ones(width))))
            }
            (Op::Binary(BinaryOp::Shl), &[a, amount]) if a != self.like(&a, 1) => {
                product(&arg(a)?, &arg(self.shl(&self.like(&a, 1), &amount))?)
            }
            (Op::Extract(0), &[a]) => arg(a),
            (Op::Concat | Op::SignExtend, &[.., low]) if self.width(&low) >= width => arg(low),
            (Op::Concat, &[high, low]) if low == self.like(&low, 0) => {
                let whole = self.args_of(high, &Op::Extract(0)).map_or(high, |args| args[0]);
                let whole =
                    if self.width(&whole) < width { self.zext_or_trunc(&whole, width) } else { whole };
                product(&arg(whole)?, &constant(Bits::new(width, 1).shl(self.width(&low))))
            }
            _ => Some([(smallvec![self.extract(&term, 0, width)], Bits::new(width, 1))].into()),
        }
    }
}
