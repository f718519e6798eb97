//! Decides a formula with binary decision diagrams, where they stay small.
//!
//! With the bits of all unknowns interleaved, sums, comparisons and logic have diagrams of linear size. That
//! is most of a rule library, and on wide carry chains a SAT solver takes seconds.

use rustc_hash::FxHashMap;

use super::formula::{Model, Op, Term, Terms};
use super::satisfy::Satisfiable;
use crate::mir::{Bits, IntPredicate};
use crate::semantics::{BinaryOp as B, Domain};

/// The most steps before the solver is asked instead.
const BUDGET: usize = 120_000;
/// The most unknown bits, which bounds the depth of recursion.
const MAX_LEVELS: usize = 1500;

/// A boolean function, as an index into [`Diagrams::nodes`]. Equal functions have equal indices.
type Id = u32;
const FALSE: Id = 0;
const TRUE: Id = 1;

#[derive(Default)]
struct Diagrams {
    /// The level that each node tests, and the functions for a clear and for a set bit.
    nodes: Vec<[u32; 3]>,
    unique: FxHashMap<[u32; 3], Id>,
    computed: FxHashMap<[Id; 3], Id>,
}

impl Diagrams {
    fn node(&mut self, level: u32, clear: Id, set: Id) -> Id {
        if clear == set {
            return clear;
        }
        *self.unique.entry([level, clear, set]).or_insert_with(|| {
            self.nodes.push([level, clear, set]);
            self.nodes.len() as Id - 1
        })
    }

    fn choose(&mut self, condition: Id, then: Id, otherwise: Id) -> Option<Id> {
        let key = [condition, then, otherwise];
        match key {
            [TRUE, result, _] | [FALSE, _, result] | [result, TRUE, FALSE] => return Some(result),
            _ if then == otherwise => return Some(then),
            _ if self.computed.len() > BUDGET => return None,
            _ => {}
        }
        if let Some(&known) = self.computed.get(&key) {
            return Some(known);
        }
        let nodes = key.map(|id| self.nodes[id as usize]);
        let level = nodes[0][0].min(nodes[1][0]).min(nodes[2][0]);
        let part = |index: usize, side: usize| {
            if nodes[index][0] == level { nodes[index][side] } else { key[index] }
        };
        let clear = self.choose(part(0, 1), part(1, 1), part(2, 1))?;
        let set = self.choose(part(0, 2), part(1, 2), part(2, 2))?;
        let result = self.node(level, clear, set);
        self.computed.insert(key, result);
        Some(result)
    }

    fn xor(&mut self, a: Id, b: Id) -> Option<Id> {
        let opposite = self.choose(b, FALSE, TRUE)?;
        self.choose(a, opposite, b)
    }

    fn select(&mut self, condition: Id, then: &[Id], otherwise: &[Id]) -> Option<Vec<Id>> {
        then.iter().zip(otherwise).map(|(&a, &b)| self.choose(condition, a, b)).collect()
    }

    /// The sum or the difference, and the carry or the borrow.
    fn add(&mut self, a: &[Id], b: &[Id], subtract: bool) -> Option<(Vec<Id>, Id)> {
        let (mut bits, mut carry) = (Vec::with_capacity(a.len()), FALSE);
        for (&a, &b) in a.iter().zip(b) {
            let differ = self.xor(a, b)?;
            bits.push(self.xor(differ, carry)?);
            carry = if subtract { self.choose(differ, b, carry)? } else { self.choose(differ, carry, b)? };
        }
        Some((bits, carry))
    }

    fn compare(&mut self, predicate: IntPredicate, a: &[Id], b: &[Id]) -> Option<Id> {
        let mut holds = Id::from(predicate == IntPredicate::Eq);
        for (index, (&x, &y)) in a.iter().zip(b).enumerate() {
            let if_different = match predicate {
                IntPredicate::Eq => FALSE,
                IntPredicate::Slt if index + 1 == a.len() => x,
                _ => y,
            };
            let differ = self.xor(x, y)?;
            holds = self.choose(differ, if_different, holds)?;
        }
        Some(holds)
    }

    fn shift(&mut self, op: B, a: &[Id], amount: &[Id]) -> Option<Vec<Id>> {
        let fill = if op == B::AShr { a[a.len() - 1] } else { FALSE };
        amount.iter().zip(0..).try_fold(a.to_vec(), |bits, (&taken, stage)| {
            let distance = 1usize << u32::min(stage, 24);
            let source = |index: usize| {
                if op == B::Shl { index.checked_sub(distance) } else { Some(index + distance) }
            };
            let moved: Vec<Id> = (0..bits.len())
                .map(|index| *source(index).and_then(|at| bits.get(at)).unwrap_or(&fill))
                .collect();
            self.select(taken, &moved, &bits)
        })
    }

    fn multiply(&mut self, a: &[Id], b: &[Id]) -> Option<Vec<Id>> {
        b.iter().enumerate().try_fold(vec![FALSE; a.len()], |total, (place, &taken)| {
            let moved: Vec<Id> =
                std::iter::repeat_n(FALSE, place).chain(a.iter().copied()).take(a.len()).collect();
            let addend = self.select(taken, &moved, &vec![FALSE; a.len()])?;
            Some(self.add(&total, &addend, false)?.0)
        })
    }

    fn negate_if(&mut self, condition: Id, a: &[Id]) -> Option<Vec<Id>> {
        let negated = self.add(&vec![FALSE; a.len()], a, true)?.0;
        self.select(condition, &negated, a)
    }

    fn divide(&mut self, op: B, a: &[Id], b: &[Id]) -> Option<Vec<Id>> {
        let sign = |bits: &[Id]| if matches!(op, B::SDiv | B::SRem) { bits[bits.len() - 1] } else { FALSE };
        let (dividend, mut divisor) = (self.negate_if(sign(a), a)?, self.negate_if(sign(b), b)?);
        divisor.push(FALSE);
        let (mut quotient, mut rest) = (Vec::new(), vec![FALSE; a.len()]);
        for &bit in dividend.iter().rev() {
            rest.insert(0, bit);
            let (reduced, borrow) = self.add(&rest, &divisor, true)?;
            rest = self.select(borrow, &rest[..a.len()], &reduced)?;
            quotient.insert(0, self.xor(borrow, TRUE)?);
        }
        let negative = self.xor(sign(a), sign(b))?;
        if matches!(op, B::UDiv | B::SDiv) {
            self.negate_if(negative, &quotient)
        } else {
            self.negate_if(sign(a), &rest)
        }
    }

    /// The bits of `op`, from the lowest.
    fn apply(&mut self, op: &Op, args: &[&[Id]], width: usize) -> Option<Vec<Id>> {
        match (op, args) {
            (Op::Constant(bits), _) => Some((0..bits.width()).map(|index| bits.bit(index).into()).collect()),
            (Op::Extract(low), [a]) => Some(a[*low as usize..][..width].to_vec()),
            (Op::Concat, [high, low]) => Some([*low, *high].concat()),
            (Op::SignExtend, [a]) => Some((0..width).map(|index| a[index.min(a.len() - 1)]).collect()),
            (Op::Choose, [condition, then, otherwise]) => self.select(condition[0], then, otherwise),
            (Op::Compare(predicate), [a, b]) => Some(vec![self.compare(*predicate, a, b)?]),
            (&Op::Binary(op), [a, b]) => match op {
                B::And => a.iter().zip(*b).map(|(&a, &b)| self.choose(a, b, FALSE)).collect(),
                B::Or => a.iter().zip(*b).map(|(&a, &b)| self.choose(a, TRUE, b)).collect(),
                B::Xor => a.iter().zip(*b).map(|(&a, &b)| self.xor(a, b)).collect(),
                B::Add | B::Sub => Some(self.add(a, b, op == B::Sub)?.0),
                B::Shl | B::LShr | B::AShr => self.shift(op, a, b),
                B::Mul => self.multiply(a, b),
                B::UDiv | B::URem | B::SDiv | B::SRem => self.divide(op, a, b),
            },
            _ => None,
        }
    }
}

/// Whether the [lowered](Terms::lower) `formula` can be true, if that is found within the budget.
pub(super) fn decide(t: &Terms, formula: Term) -> Satisfiable {
    let order: Vec<_> = t.beneath(&[formula]).into_iter().map(|term| (term, t.node(term))).collect();
    let shifts = order.iter().filter(|(_, node)| matches!(node.op, Op::Binary(B::Shl | B::LShr | B::AShr)));
    let steering = t.beneath(&shifts.map(|(_, node)| node.args[1]).collect::<Vec<_>>());
    let unknowns = order.iter().filter(|(_, node)| matches!(node.op, Op::Unknown(_)));
    let mut levels: Vec<(Term, u32)> =
        unknowns.flat_map(|(term, node)| (0..node.width).map(move |bit| (*term, bit))).collect();
    if levels.len() > MAX_LEVELS || order.iter().any(|(_, node)| matches!(node.op, Op::Float(_))) {
        return Satisfiable::Unknown;
    }
    // What steers the rest comes first, and then the high bits, so that each carry shares the one below.
    levels.sort_by_cached_key(|&(term, bit)| {
        (t.width(&term) > 1 && !(bit < 7 && steering.contains(&term)), std::cmp::Reverse(bit))
    });
    let level_of: FxHashMap<(Term, u32), u32> = levels.iter().copied().zip(0..).collect();
    let mut diagrams = Diagrams { nodes: vec![[u32::MAX; 3]; 2], ..Diagrams::default() };
    let mut values = FxHashMap::<Term, Vec<Id>>::default();
    for (term, node) in &order {
        let args: Vec<&[Id]> = node.args.iter().map(|arg| values[arg].as_slice()).collect();
        let bits = match node.op {
            Op::Unknown(_) => {
                Some((0..node.width).map(|bit| diagrams.node(level_of[&(*term, bit)], FALSE, TRUE)).collect())
            }
            _ => diagrams.apply(&node.op, &args, node.width as usize),
        };
        let Some(bits) = bits else { return Satisfiable::Unknown };
        values.insert(*term, bits);
    }
    let (mut at, mut model) = (values[&formula][0], Model::default());
    while at > TRUE {
        let [level, clear, set] = diagrams.nodes[at as usize];
        at = if clear == FALSE { set } else { clear };
        let (unknown, bit) = levels[level as usize];
        let value =
            model.value(t, unknown).or(&Bits::new(t.width(&unknown), (clear == FALSE).into()).shl(bit));
        model.set(t, unknown, value);
    }
    if at == TRUE { Satisfiable::Yes(model) } else { Satisfiable::No }
}
