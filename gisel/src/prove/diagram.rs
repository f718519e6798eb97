//! Decides a formula with binary decision diagrams, where they stay small.
//!
//! With the bits of all unknowns interleaved, sums, comparisons and logic have diagrams of linear size. That
//! is most of a rule library, and on wide carry chains a SAT solver takes seconds.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::formula::{Model, Op, Term, Terms};
use super::satisfy::Satisfiable;
use crate::mir::{Bits, IntPredicate};
use crate::semantics::{BinaryOp as B, Domain};

/// The most steps for listing the solutions of some conditions.
const SOLVING_STEPS: usize = 1_000_000;
/// The most unknown bits, which bounds the depth of recursion.
const MAX_LEVELS: usize = 1500;

/// A boolean function, as an index into [`Diagrams::nodes`]. Equal functions have equal indices.
type Id = u32;
const FALSE: Id = 0;
const TRUE: Id = 1;

struct Diagrams {
    /// The level that each node tests, and the functions for a clear and for a set bit.
    nodes: Vec<[u32; 3]>,
    unique: FxHashMap<(u32, Id, Id), Id>,
    /// Recent arguments of [`Self::choose`] with their result, each at the place of its hash.
    computed: Vec<([Id; 3], Id)>,
    steps_left: usize,
    /// The unknown and the bit of it that each level tests.
    levels: Vec<(Term, u32)>,
    /// The bits of each unknown, and of each other term that has been drawn.
    inputs: FxHashMap<Term, Vec<Id>>,
    values: FxHashMap<Term, Vec<Id>>,
}

impl Diagrams {
    fn new(t: &Terms, unknowns: &[Term], steering: &[Term], steps: usize) -> Option<Diagrams> {
        let bits = |&term: &Term| (0..t.width(&term)).map(move |bit| (term, bit));
        let mut levels: Vec<(Term, u32)> = unknowns.iter().flat_map(bits).collect();
        if levels.len() > MAX_LEVELS {
            return None;
        }
        // What steers the rest comes first, and then the high bits, so that each carry shares the one below.
        levels.sort_by_cached_key(|&(term, bit)| {
            (t.width(&term) > 1 && !(bit < 7 && steering.contains(&term)), std::cmp::Reverse(bit))
        });
        let (unique, computed, inputs, values) = Default::default();
        let nodes = vec![[levels.len() as u32; 3]; 2];
        let mut this = Diagrams { nodes, unique, computed, steps_left: steps, levels, inputs, values };
        for level in 0..this.levels.len() {
            let ((unknown, bit), id) = (this.levels[level], this.node(level as u32, FALSE, TRUE));
            this.inputs.entry(unknown).or_insert_with(|| vec![FALSE; t.width(&unknown) as usize])
                [bit as usize] = id;
        }
        Some(this)
    }

    fn node(&mut self, level: u32, clear: Id, set: Id) -> Id {
        if clear == set {
            return clear;
        }
        *self.unique.entry((level, clear, set)).or_insert_with(|| {
            self.nodes.push([level, clear, set]);
            self.nodes.len() as Id - 1
        })
    }

    fn choose(&mut self, condition: Id, then: Id, otherwise: Id) -> Option<Id> {
        let key = [condition, then, otherwise];
        match key {
            [TRUE, result, _] | [FALSE, _, result] | [result, TRUE, FALSE] => return Some(result),
            _ if then == otherwise => return Some(then),
            _ => {}
        }
        if self.computed.len() < self.nodes.len() {
            self.computed = vec![([FALSE; 3], FALSE); 4 * self.nodes.len().next_power_of_two()];
        }
        let place = FxBuildHasher.hash_one((condition, then, otherwise)) as usize & (self.computed.len() - 1);
        if self.computed[place].0 == key {
            return Some(self.computed[place].1);
        }
        self.steps_left = self.steps_left.checked_sub(1)?;
        let nodes = key.map(|id| self.nodes[id as usize]);
        let level = nodes[0][0].min(nodes[1][0]).min(nodes[2][0]);
        let part = |index: usize, side: usize| {
            if nodes[index][0] == level { nodes[index][side] } else { key[index] }
        };
        let clear = self.choose(part(0, 1), part(1, 1), part(2, 1))?;
        let set = self.choose(part(0, 2), part(1, 2), part(2, 2))?;
        let result = self.node(level, clear, set);
        self.computed[place] = (key, result);
        Some(result)
    }

    fn xor(&mut self, a: Id, b: Id) -> Option<Id> {
        if a == b || a == FALSE {
            return Some(if a == b { FALSE } else { b });
        }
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
        amount.iter().zip(0..).filter(|(taken, _)| **taken != FALSE).try_fold(
            a.to_vec(),
            |bits, (&taken, stage)| {
                let distance = 1usize << u32::min(stage, 24);
                let source = |index: usize| {
                    if op == B::Shl { index.checked_sub(distance) } else { Some(index + distance) }
                };
                let moved: Vec<Id> = (0..bits.len())
                    .map(|index| *source(index).and_then(|at| bits.get(at)).unwrap_or(&fill))
                    .collect();
                self.select(taken, &moved, &bits)
            },
        )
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

    /// The function that the truth value `root` is.
    fn draw(&mut self, t: &Terms, root: Term) -> Option<Id> {
        let mut values = std::mem::take(&mut self.values);
        for term in t.beneath(&[root]) {
            if !values.contains_key(&term) {
                let node = t.node(term);
                let args: Vec<&[Id]> = node.args.iter().map(|arg| values[arg].as_slice()).collect();
                let bits = self
                    .inputs
                    .get(&term)
                    .cloned()
                    .or_else(|| self.apply(&node.op, &args, node.width as usize))?;
                values.insert(term, bits);
            }
        }
        self.values = values;
        Some(self.values[&root][0])
    }

    /// Makes a constant of each bit that has one value wherever `premise` holds.
    fn assume(&mut self, premise: Id) {
        // For each level, the values that some path gives it, and how far the paths that skip it first reach.
        let (mut possible, mut skips) = (vec![[false; 2]; self.levels.len()], vec![0; self.levels.len() + 1]);
        skips[0] = self.nodes[premise as usize][0];
        let (mut pending, mut seen) = (vec![premise], FxHashSet::default());
        while let Some(id) = pending.pop() {
            let [level, clear, set] = self.nodes[id as usize];
            if id > TRUE && seen.insert(id) {
                for (value, next) in [clear, set].into_iter().enumerate().filter(|&(_, next)| next != FALSE) {
                    possible[level as usize][value] = true;
                    skips[level as usize + 1] = self.nodes[next as usize][0].max(skips[level as usize + 1]);
                    pending.push(next);
                }
            }
        }
        let mut skipped_until = 0;
        for (level, (&(unknown, bit), [clear, set])) in self.levels.iter().zip(possible).enumerate() {
            skipped_until = skipped_until.max(skips[level] as usize);
            if let Some(input) = self.inputs.get_mut(&unknown).map(|bits| &mut bits[bit as usize])
                && level >= skipped_until
                && clear != set
                && *input > TRUE
            {
                *input = set.into();
                self.values.clear();
            }
        }
    }

    /// Calls `visit` with the levels that are set in each solution of `function`, while it returns something.
    /// `set` has those before `level`.
    fn each_solution(
        &self,
        function: Id,
        level: usize,
        set: &mut Vec<usize>,
        visit: &mut dyn FnMut(&[usize]) -> Option<()>,
    ) -> Option<()> {
        let [tested, if_clear, if_set] = self.nodes[function as usize];
        match function {
            FALSE => return Some(()),
            _ if level == self.levels.len() => return visit(set),
            _ => {}
        }
        let [if_clear, if_set] = if tested as usize == level { [if_clear, if_set] } else { [function; 2] };
        self.each_solution(if_clear, level + 1, set, visit)?;
        set.push(level);
        self.each_solution(if_set, level + 1, set, visit)?;
        set.pop().map(drop)
    }

    /// The values of `unknowns` in up to `count` solutions of `function`.
    fn solutions(&self, t: &Terms, function: Id, unknowns: &[Term], count: usize) -> Vec<Vec<Bits>> {
        let mut found = Vec::new();
        self.each_solution(function, 0, &mut Vec::new(), &mut |set| {
            let value = |unknown: &Term| {
                let own = set.iter().map(|&level| self.levels[level]).filter(|(term, _)| term == unknown);
                own.fold(Bits::zero(t.width(unknown)), |value, (_, bit)| {
                    value.or(&Bits::new(value.width(), 1).shl(bit))
                })
            };
            found.push(unknowns.iter().map(value).collect());
            (found.len() < count).then_some(())
        });
        found
    }
}

/// The terms that the shift amounts in `formula` come from.
pub(super) fn steering(t: &Terms, formula: Term) -> Vec<Term> {
    let nodes = t.beneath(&[formula]).into_iter().map(|term| t.node(term));
    let shifts = nodes.filter(|node| matches!(node.op, Op::Binary(B::Shl | B::LShr | B::AShr)));
    t.beneath(&shifts.map(|node| node.args[1]).collect::<Vec<_>>())
}

/// Whether the [lowered](Terms::lower) `formula` can be true, if that is found in so many `steps`.
pub(super) fn decide(t: &Terms, formula: Term, steering: &[Term], steps: usize) -> Satisfiable {
    let unknowns = t.support(formula, |_| true);
    let solve = || {
        let mut diagrams = Diagrams::new(t, &unknowns, steering, steps)?;
        // The small conjuncts are mostly premises, which may fix some bits before the large ones are drawn.
        let (mut conjuncts, mut whole) = (t.conjuncts(formula), TRUE);
        conjuncts.sort_by_cached_key(|&conjunct| t.beneath(&[conjunct]).len());
        for conjunct in conjuncts {
            let part = diagrams.draw(t, conjunct)?;
            whole = diagrams.choose(part, whole, FALSE)?;
            if whole == FALSE {
                break;
            }
            diagrams.assume(part);
        }
        Some(diagrams.solutions(t, whole, &unknowns, 1).pop())
    };
    match solve() {
        None => Satisfiable::Unknown,
        Some(None) => Satisfiable::No,
        Some(Some(values)) => Satisfiable::Yes(Model::of(t, &unknowns, values)),
    }
}

/// Each way for `unknowns` to make the lowered `formula` true, if it has no others and there are at most `limit`.
pub(super) fn solutions(t: &Terms, formula: Term, unknowns: &[Term], limit: usize) -> Option<Vec<Vec<Bits>>> {
    let mut diagrams = Diagrams::new(t, unknowns, &steering(t, formula), SOLVING_STEPS)?;
    let function = diagrams.draw(t, formula)?;
    Some(diagrams.solutions(t, function, unknowns, limit + 1)).filter(|found| found.len() <= limit)
}
