//! Restates a formula in what SMT-LIB has, or weakens it by forgetting what its hard operations compute.

use super::{Node, Op, Role, Term, Terms};
use crate::semantics::{Arithmetic, BinaryOp as B, Count, Domain, Encoding, FloatOp};

impl Node {
    /// Whether it is a multiplication or division, which takes a solver long bit by bit.
    pub fn is_nonlinear(&self) -> bool {
        matches!(self.op, Op::Binary(B::Mul | B::UDiv | B::URem | B::SDiv | B::SRem)) && self.width > 4
    }

    /// Whether it is floating-point arithmetic, which takes longer still.
    pub fn is_rounded(&self) -> bool {
        matches!(
            self.op,
            Op::Float(FloatOp::Add | FloatOp::Mul | FloatOp::Div | FloatOp::Fma | FloatOp::Sqrt)
        )
    }
}

impl Terms {
    pub(super) fn expand_nan(&self, result: Term, nan: Term) -> Term {
        let is_nan = Encoding::of_width(self.width(&result)).map(|encoding| encoding.is_nan(self, &result));
        is_nan.map_or(result, |is_nan| self.choose(&is_nan, &nan, &result))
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
                _ if matches!(node.op, Op::Float(_)) || forget(node) => {
                    calls.push((node.clone(), self.unknown(Role::Input, node.width)));
                    calls.last().map(|(_, result)| *result)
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
