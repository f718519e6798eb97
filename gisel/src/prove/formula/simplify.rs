//! The identities that are applied as terms are made. They settle most claims without a solver, and make
//! equal operations look equal. Proofs trust them; the tests check them against plain evaluation.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Op, Term, Terms};
use crate::mir::{Bits, IntPredicate};
use crate::semantics::{Arithmetic, BinaryOp as B, Domain, FloatOp, Rounding};

/// How far below an operation an extract is pushed. The bound keeps shared terms from being walked often.
const EXTRACT_DEPTH: u32 = 3;

impl Terms {
    /// The arguments of `term`, if it is an `op`.
    pub(super) fn args_of(&self, term: Term, op: &Op) -> Option<SmallVec<[Term; 3]>> {
        let node = &self.nodes.borrow()[term.0 as usize];
        (node.op == *op).then(|| node.args.clone())
    }

    /// What `term` is the complement of.
    pub(in crate::prove) fn complemented(&self, term: Term) -> Option<Term> {
        let args = self.args_of(term, &Op::Binary(B::Xor))?;
        self.known_bits(&args[1])?.is_ones().then_some(args[0])
    }

    /// The operands of a commutative operation in order, with a constant last.
    fn ordered(&self, a: Term, b: Term) -> (Term, Term) {
        let key = |term: Term| (self.known_bits(&term).is_some(), term);
        if key(a) <= key(b) { (a, b) } else { (b, a) }
    }

    pub(super) fn simple_binary(&self, op: B, a: Term, b: Term) -> Term {
        let width = self.width(&a);
        let commutes = matches!(op, B::Add | B::Mul | B::And | B::Or | B::Xor);
        let (a, b) = if commutes { self.ordered(a, b) } else { (a, b) };
        let opposite = || self.complemented(b) == Some(a) || self.complemented(a) == Some(b);
        let simpler = match (op, self.known_bits(&a), self.known_bits(&b)) {
            (_, Some(_), Some(_)) => None,
            (B::Add | B::Sub, ..) if width == 1 => Some(self.bit_xor(&a, &b)),
            (B::Mul, ..) if width == 1 => Some(self.bit_and(&a, &b)),
            (_, None, Some(constant)) => self.with_constant(op, a, &constant),
            (B::Shl | B::LShr | B::AShr, Some(zero), _) if zero.is_zero() => Some(a),
            (B::And | B::Or, ..) if a == b => Some(a),
            (B::Xor | B::Sub | B::URem | B::SRem, ..) if a == b => Some(self.int(width, 0)),
            (B::And, ..) if opposite() => Some(self.int(width, 0)),
            (B::Or | B::Xor, ..) if opposite() => Some(self.int(width, -1)),
            (B::Xor, ..) => match (self.complemented(a), self.complemented(b)) {
                (Some(a), _) => Some(self.bit_not(&self.bit_xor(&a, &b))),
                (_, Some(b)) => Some(self.bit_not(&self.bit_xor(&a, &b))),
                _ => None,
            },
            _ => None,
        };
        simpler.unwrap_or_else(|| self.make(Op::Binary(op), &[a, b], width))
    }

    fn with_constant(&self, op: B, a: Term, c: &Bits) -> Option<Term> {
        let width = c.width();
        let (amount, log) = (c.to_amount(), c.trailing_zeros());
        Some(match op {
            B::Add | B::Or | B::Xor | B::Shl | B::LShr | B::AShr if c.is_zero() => a,
            B::Mul | B::And if c.is_zero() => self.int(width, 0),
            B::And if c.is_ones() => a,
            B::Or if c.is_ones() => self.int(width, -1),
            B::Sub => self.add(&a, &self.constant(c.neg())),
            B::Shl if amount >= width => self.int(width, 0),
            B::Shl => self.concat(&self.extract(&a, 0, width - amount), &self.int(amount, 0)),
            B::LShr => self.extract(&a, amount, width),
            B::AShr => {
                let amount = amount.min(width - 1);
                self.sext_or_trunc(&self.extract(&a, amount, width - amount), width)
            }
            B::Mul if c.is_power_of_two() => self.shl(&a, &self.int(width, log.into())),
            B::UDiv if c.is_power_of_two() => self.extract(&a, log, width),
            B::SDiv | B::SRem if c.abs().is_power_of_two() => {
                self.by_magnitudes(op, a, self.constant(c.clone()))
            }
            B::URem if c.is_power_of_two() => self.bit_and(&a, &self.constant(Bits::low_mask(width, log))),
            B::And if c.add(&Bits::new(width, 1)).is_power_of_two() => {
                self.zext_or_trunc(&self.extract(&a, 0, c.count_ones()), width)
            }
            B::Add | B::Mul | B::And | B::Or | B::Xor => {
                let inner = self.args_of(a, &Op::Binary(op))?;
                self.known_bits(&inner[1])?;
                self.binary(op, &inner[0], &self.binary(op, &inner[1], &self.constant(c.clone())))
            }
            _ => return None,
        })
    }

    /// A signed quotient or remainder by the unsigned one, as SMT-LIB defines it.
    pub(super) fn by_magnitudes(&self, op: B, a: Term, b: Term) -> Term {
        let (unsigned, sign) = match op {
            B::SDiv => (B::UDiv, self.bit_xor(&self.sign(&a), &self.sign(&b))),
            _ => (B::URem, self.sign(&a)),
        };
        let [a, b] = [a, b].map(|x| self.negate_if(self.sign(&x), x));
        self.negate_if(sign, self.binary(unsigned, &a, &b))
    }

    pub(super) fn simple_equal(&self, a: Term, b: Term) -> Term {
        let (a, b) = self.ordered(a, b);
        if self.width(&a) == 1 {
            return self.not(&self.bit_xor(&a, &b));
        }
        if let Some(difference) = self.constant_difference(a, b) {
            return self.truth(difference.is_zero());
        }
        let (left, right) = (self.node(a), self.node(b));
        let is_constant = |term: &Term| self.known_bits(term).is_some();
        match (&left.op, &right.op) {
            (Op::Concat, Op::Concat | Op::Constant(_)) => {
                let split = self.width(&left.args[1]);
                let high = self.equal(&left.args[0], &self.extract(&b, split, left.width - split));
                self.and(&high, &self.equal(&left.args[1], &self.extract(&b, 0, split)))
            }
            (Op::Choose, Op::Constant(_)) if left.args[1..].iter().all(is_constant) => {
                self.choose(&left.args[0], &self.equal(&left.args[1], &b), &self.equal(&left.args[2], &b))
            }
            _ => self.make(Op::Compare(IntPredicate::Eq), &[a, b], 1),
        }
    }

    /// The top bits of `term` that are plainly zero.
    pub(in crate::prove) fn leading_zeros(&self, term: Term) -> u32 {
        let high = self.args_of(term, &Op::Concat).map_or(term, |parts| parts[0]);
        self.known_bits(&high).map_or(0, |bits| bits.leading_zeros())
    }

    pub(super) fn simple_less(&self, predicate: IntPredicate, a: Term, b: Term) -> Term {
        let (width, signed) = (self.width(&a), predicate.is_signed());
        let least = self.constant(if signed { Bits::signed_min(width) } else { Bits::zero(width) });
        if a == b || b == least || a == self.bit_not(&least) {
            return self.truth(false);
        }
        match self.leading_zeros(a).min(self.leading_zeros(b)) {
            0 if signed && b == self.int(width, 0) => self.sign(&a),
            0 => self.make(Op::Compare(predicate), &[a, b], 1),
            zeros => self.ult(&self.extract(&a, 0, width - zeros), &self.extract(&b, 0, width - zeros)),
        }
    }

    pub(super) fn simple_extract(&self, term: Term, low: u32, width: u32) -> Term {
        self.extract_within(term, low, width, EXTRACT_DEPTH)
    }

    fn extract_within(&self, term: Term, low: u32, width: u32, depth: u32) -> Term {
        let node = self.node(term);
        let args = &node.args;
        let part = |index: usize| self.extract_within(args[index], low, width, depth - 1);
        match node.op {
            _ if width == node.width => term,
            Op::Extract(inner) => self.extract_within(args[0], inner + low, width, depth),
            Op::Concat => {
                let split = self.width(&args[1]);
                if low >= split {
                    return self.extract_within(args[0], low - split, width, depth);
                }
                let below = self.extract_within(args[1], low, width.min(split - low), depth);
                match (low + width).saturating_sub(split) {
                    0 => below,
                    above => self.concat(&self.extract_within(args[0], 0, above, depth), &below),
                }
            }
            Op::SignExtend => {
                let from = self.width(&args[0]);
                let low = low.min(from - 1);
                self.sext_or_trunc(&self.extract_within(args[0], low, width.min(from - low), depth), width)
            }
            Op::Binary(op @ (B::And | B::Or | B::Xor)) if depth > 0 => self.binary(op, &part(0), &part(1)),
            Op::Choose if depth > 0 && args[1..].iter().any(|arm| self.known_bits(arm).is_some()) => {
                self.choose(&args[0], &part(1), &part(2))
            }
            _ => self.make(Op::Extract(low), &[term], width),
        }
    }

    /// The term that `term` is a part of, and where that part starts.
    fn as_part(&self, term: Term) -> (Term, u32) {
        let node = self.node(term);
        if let Op::Extract(low) = node.op { (node.args[0], low) } else { (term, 0) }
    }

    /// Concatenations lean right, with neighbouring constants and neighbouring parts of one term merged.
    pub(super) fn simple_concat(&self, high: Term, low: Term) -> Term {
        if let Some(parts) = self.args_of(high, &Op::Concat) {
            return self.concat(&parts[0], &self.concat(&parts[1], &low));
        }
        let parts = self.args_of(low, &Op::Concat);
        let next = parts.as_ref().map_or(low, |parts| parts[0]);
        let ((whole, start), size) = (self.as_part(next), self.width(&high) + self.width(&next));
        let merged = if self.known_bits(&high).is_some() && self.known_bits(&next).is_some() {
            self.make(Op::Concat, &[high, next], size)
        } else if self.as_part(high) == (whole, start + self.width(&next)) {
            self.extract_within(whole, start, size, 0)
        } else {
            return self.make(Op::Concat, &[high, low], self.width(&high) + self.width(&low));
        };
        parts.map_or(merged, |parts| self.concat(&merged, &parts[1]))
    }

    pub(super) fn simple_choose(&self, condition: Term, then: Term, otherwise: Term) -> Term {
        if let Some(known) = self.known_truth(&condition) {
            return if known { then } else { otherwise };
        }
        if let Some(opposite) = self.complemented(condition) {
            return self.simple_choose(opposite, otherwise, then);
        }
        let arm = |term, index: usize| {
            self.args_of(term, &Op::Choose)
                .filter(|args| args[0] == condition)
                .map_or(term, |args| args[index])
        };
        let (then, otherwise, width) = (arm(then, 1), arm(otherwise, 2), self.width(&then));
        match (self.known_bits(&then), self.known_bits(&otherwise)) {
            _ if then == otherwise => then,
            (Some(_), _) | (_, Some(_)) if width == 1 => self.choose_truth(&condition, &then, &otherwise),
            _ => self.make(Op::Choose, &[condition, then, otherwise], width),
        }
    }

    /// The sign and the magnitude of a float, or of another NaN if it is one.
    fn float_parts(&self, x: Term) -> (Term, Term) {
        let top = self.width(&x) - 1;
        let (sign, magnitude) = (self.extract(&x, top, 1), self.extract(&x, 0, top));
        let (whole, start) = self.as_part(magnitude);
        match self.args_of(whole, &Op::ReplaceNan).filter(|_| start == 0 && self.width(&whole) == top + 1) {
            Some(args) => {
                let (own, magnitude) = self.float_parts(args[0]);
                (self.substitute(sign, [(self.extract(&whole, top, 1), own)]), magnitude)
            }
            None => (sign, magnitude),
        }
    }

    /// Signs are taken out of the operations that only pass them on, so that moving a negation about
    /// leaves the hard part of a term as it was.
    pub(super) fn simple_float(&self, op: FloatOp, args: &[&Term], width: u32) -> Term {
        if matches!(op, FloatOp::FromInt(_) | FloatOp::Library(..)) {
            return self.make(Op::Float(op), &args.iter().map(|arg| **arg).collect::<Vec<_>>(), width);
        }
        let parts: Vec<_> = args.iter().map(|arg| self.float_parts(**arg)).collect();
        let whole = |index: usize| self.concat(&parts[index].0, &parts[index].1);
        let size = |index: usize| self.concat(&self.int(1, 0), &parts[index].1);
        let make = |args: &[Term]| self.make(Op::Float(op), args, width);
        let signed = |sign: Term, size: Term| self.concat(&sign, &self.extract(&size, 0, width - 1));
        let product_sign = || self.bit_xor(&parts[0].0, &parts[1].0);
        match op {
            FloatOp::Add => make(&<[Term; 2]>::from(self.ordered(whole(0), whole(1)))),
            FloatOp::Mul => signed(product_sign(), make(&<[Term; 2]>::from(self.ordered(size(0), size(1))))),
            FloatOp::Div => signed(product_sign(), make(&[size(0), size(1)])),
            FloatOp::Fma => {
                let (a, b) = self.ordered(size(0), size(1));
                make(&[signed(product_sign(), a), b, whole(2)])
            }
            FloatOp::Convert(Rounding::TiesToEven) => signed(parts[0].0, make(&[size(0)])),
            _ => make(&[whole(0)]),
        }
    }

    /// The terms that must all be true for `root` to be.
    pub(in crate::prove) fn conjuncts(&self, root: Term) -> Vec<Term> {
        let (mut pending, mut seen, mut conjuncts) =
            (vec![root], rustc_hash::FxHashSet::default(), Vec::new());
        while let Some(term) = pending.pop() {
            if !seen.insert(term) {
                continue;
            }
            if let Some(both) = self.args_of(term, &Op::Binary(B::And)) {
                pending.extend(both);
            } else if let Some(either) =
                self.complemented(term).and_then(|t| self.args_of(t, &Op::Binary(B::Or)))
            {
                pending.extend(either.iter().map(|term| self.not(term)));
            } else {
                conjuncts.push(term);
            }
        }
        conjuncts
    }

    /// A formula equivalent to `root`, in which an unknown that must equal a constant is that constant.
    fn fix_unknowns(&self, root: Term) -> Term {
        let equation = |&conjunct: &Term| {
            let sides = self.args_of(conjunct, &Op::Compare(IntPredicate::Eq))?;
            self.as_unknown(sides[0])
                .and(self.known_bits(&sides[1]))
                .map(|_| (conjunct, (sides[0], sides[1])))
        };
        let (equations, values): (Vec<_>, Vec<_>) = self.conjuncts(root).iter().filter_map(equation).unzip();
        if values.is_empty() {
            root
        } else {
            self.all(equations.into_iter().chain([self.substitute(root, values)]))
        }
    }

    /// A formula equivalent to `root`, in which each conjunct takes the others for granted.
    pub(in crate::prove) fn propagate(&self, root: Term) -> Term {
        let mut root = self.fix_unknowns(root);
        for _ in 0..4 {
            let conjuncts = self.conjuncts(root);
            let mut known = FxHashMap::default();
            for &conjunct in &conjuncts {
                let (atom, value) =
                    self.complemented(conjunct).map_or((conjunct, true), |atom| (atom, false));
                if known.insert(atom, self.truth(value)).is_some() {
                    return self.truth(false);
                }
            }
            // Only what lies strictly beneath a conjunct is replaced, so no two can vouch for each other.
            let mut new = FxHashMap::<Term, Term>::default();
            for term in self.beneath(&conjuncts) {
                let node = self.node(term);
                let args: SmallVec<[&Term; 3]> =
                    node.args.iter().map(|arg| known.get(arg).unwrap_or(&new[arg])).collect();
                let changed = args.iter().zip(&node.args).any(|(new, old)| *new != old);
                let remade = changed.then(|| node.op.apply(self, &args, node.width)).flatten();
                drop(args);
                new.insert(term, remade.unwrap_or(term));
            }
            if known.keys().all(|atom| new[atom] == *atom) {
                break;
            }
            let restated = |conjunct: &Term| {
                self.complemented(*conjunct).map_or(new[conjunct], |atom| self.not(&new[&atom]))
            };
            root = self.all(conjuncts.iter().map(restated));
        }
        root
    }
}
