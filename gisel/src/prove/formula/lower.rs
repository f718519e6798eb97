//! Restates a formula in what SMT-LIB has, or weakens it by forgetting what its hard operations compute.

use super::{Node, Op, Role, Term, Terms};
use crate::semantics::{Arithmetic, BinaryOp as B, Count, Domain, Encoding, FloatOp};

impl Node {
    /// Whether it is a multiplication or division, which takes a solver long bit by bit.
    pub fn is_nonlinear(&self) -> bool {
        matches!(self.op, Op::Binary(B::Mul | B::UDiv | B::URem | B::SDiv | B::SRem)) && self.width > 4
    }

    /// The amount of a wide shift. It is unknown, since other shifts have become extracts.
    pub fn shift_amount(&self) -> Option<Term> {
        (matches!(self.op, Op::Binary(B::Shl | B::LShr | B::AShr)) && self.width > 16).then(|| self.args[1])
    }

    /// Whether it is floating-point arithmetic, which takes longer still.
    pub fn is_float(&self) -> bool {
        matches!(self.op, Op::Float(_))
    }
}

impl Terms {
    pub(super) fn expand_nan(&self, result: Term, nan: Term) -> Term {
        let is_nan = Encoding::of_width(self.width(&result)).map(|encoding| encoding.is_nan(self, &result));
        is_nan.map_or(result, |is_nan| self.choose(&is_nan, &nan, &result))
    }

    /// The result of the float primitive `node`, if it is the NaN where an operand is one, and else `unknown`.
    fn pass_nan_on(&self, node: &Node, unknown: Term) -> Option<Term> {
        use FloatOp::*;
        let Op::Float(op @ (Add | Mul | Div | Fma | Sqrt | Integral(_) | Convert(_))) = node.op else {
            return None;
        };
        let is_nan = |x: &Term| Some(Encoding::of_width(self.width(x))?.is_nan(self, x));
        let is_given = self.any(node.args.iter().map(is_nan).collect::<Option<Vec<_>>>()?);
        let number = match op {
            Integral(_) | Convert(_) => self.expand_nan(unknown, self.like(&unknown, 0)),
            _ => unknown,
        };
        Some(self.choose(&is_given, &self.constant(Encoding::of_width(node.width)?.quiet_nan()), &number))
    }

    /// `count` of `bits` by halves, in as few bits as hold it.
    fn expand_count(&self, count: Count, bits: Term) -> Term {
        let width = self.width(&bits);
        if width == 1 {
            return if count == Count::Ones { bits } else { self.not(&bits) };
        }
        let split = 1 << (width - 1).ilog2();
        let (low, high) = (self.extract(&bits, 0, split), self.extract(&bits, split, width - split));
        let (first, second) = if count == Count::LeadingZeros { (high, low) } else { (low, high) };
        let [near, far] = [first, second]
            .map(|half| self.zext_or_trunc(&self.expand_count(count, half), width.ilog2() + 1));
        if count == Count::Ones {
            return self.add(&near, &far);
        }
        self.choose(
            &self.is_zero(&first),
            &self.add(&far, &self.like(&far, self.width(&first).into())),
            &near,
        )
    }

    /// A formula that `root` implies. Each node that SMT-LIB lacks is spelt out, and each that it can't
    /// spell, or that passes `forget`, becomes an unknown function of its arguments.
    pub(in crate::prove) fn lower(&self, root: Term, forget: impl Fn(&Node) -> bool) -> Term {
        let mut calls: Vec<(Node, Term)> = Vec::new();
        // This lets a signed division and an unsigned one be the same function.
        let root = self.rewrite(root, |_, node| match node.op {
            Op::Binary(op @ (B::SDiv | B::SRem)) if forget(node) => {
                Some(self.by_magnitudes(op, node.args[0], node.args[1]))
            }
            _ => None,
        });
        let lowered = self.rewrite(root, |_, node| {
            let x87 = || node.width == 80 || node.args.iter().any(|arg| self.width(arg) == 80);
            match node.op {
                Op::Count(count) => {
                    Some(self.zext_or_trunc(&self.expand_count(count, node.args[0]), node.width))
                }
                Op::ReplaceNan => Some(self.expand_nan(node.args[0], node.args[1])),
                Op::Float(op) if !matches!(op, FloatOp::Library(..)) && !x87() && !forget(node) => {
                    Some(self.make(node.op.clone(), &node.args, node.width))
                }
                _ if node.is_float() || forget(node) => {
                    let result = self.unknown(Role::Input, node.width);
                    calls.push((node.clone(), result));
                    Some(self.pass_nan_on(node, result).unwrap_or(result))
                }
                _ => None,
            }
        });
        let mut constraints = vec![lowered];
        for (index, (node, result)) in calls.iter().enumerate() {
            let widths = |node: &Node| {
                node.args.iter().map(|arg| self.width(arg)).chain([node.width]).collect::<Vec<_>>()
            };
            let twins = calls[..index]
                .iter()
                .filter(|(other, _)| other.op == node.op && widths(other) == widths(node));
            for (other, other_result) in twins {
                let same =
                    |args: &[Term]| self.all(args.iter().zip(&other.args).map(|(a, b)| self.equal(a, b)));
                let mut alike = same(&node.args);
                if matches!(node.op, Op::Binary(B::Mul) | Op::Float(FloatOp::Add | FloatOp::Mul)) {
                    alike = self.or(&alike, &same(&[node.args[1], node.args[0]]));
                }
                constraints.push(self.implies(alike, self.equal(result, other_result)));
            }
        }
        self.all(constraints)
    }
}
