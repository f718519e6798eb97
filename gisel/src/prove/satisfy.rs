//! Decides whether a formula can be true, trying the cheap ways first.
//!
//! Only "no" is taken on the solver's word. Values that it offers count once they evaluate to true here.

use std::time::{Duration, Instant};

use super::cache::{Cache, Key};
use super::diagram;
use super::formula::{Model, Node, Op, Role, Tape, Term, Terms};
use super::smt::{self, Theory};
use super::solver::{Answer, Effort, Solver};
use crate::mir::Bits;
use crate::semantics::{Arithmetic, BinaryOp, Domain};

/// Up to this many unknown bits, trying every value is the fastest way.
const ENUMERATED_BITS: u32 = 3;
/// The most cases that a formula is split into.
const MAX_CASES: usize = 260;
const GLANCE: Effort = Effort { seconds: 0.02, incremental: true };

pub(super) enum Satisfiable {
    No,
    Yes(Model),
    Unknown,
}

/// A solver, with how long it may take over one question.
#[derive(Clone, Copy)]
pub(super) struct Oracle<'a> {
    pub solver: &'a Solver,
    pub cache: &'a Cache,
    pub seconds: f64,
}

impl Satisfiable {
    fn or_else(self, next: impl FnOnce() -> Satisfiable) -> Satisfiable {
        if matches!(self, Satisfiable::Unknown) { next() } else { self }
    }
}

/// The answer, if there are no more than `bits` unknown bits.
pub(super) fn enumerate(t: &Terms, formula: Term, bits: u32) -> Satisfiable {
    let (unknowns, start) = (t.support(formula, |_| true), Model::default());
    let Some(mut models) = start.each(t, &unknowns, bits) else { return Satisfiable::Unknown };
    let tape = Tape::new(t, &[formula]);
    models.find(|model| tape.holds(model)).map_or(Satisfiable::No, Satisfiable::Yes)
}

impl Oracle<'_> {
    pub fn satisfy(&self, t: &Terms, formula: Term) -> Satisfiable {
        self.climb(t, formula, true)
    }

    fn effort(&self, share: f64) -> Effort {
        Effort { seconds: self.seconds * share, incremental: false }
    }

    fn climb(&self, t: &Terms, formula: Term, may_split: bool) -> Satisfiable {
        let formula = t.propagate(formula);
        let nodes: Vec<Node> = t.beneath(&[formula]).into_iter().map(|term| t.node(term)).collect();
        let (nonlinear, rounded) = (nodes.iter().any(Node::is_nonlinear), nodes.iter().any(Node::is_rounded));
        let shifts = nodes.iter().any(|node| shift_amount(node).is_some());
        let when = |applies: bool, attempt: &dyn Fn() -> Satisfiable| {
            if applies { attempt() } else { Satisfiable::Unknown }
        };
        let ask = |theory, forget: bool, effort| {
            let lowered = t.lower(formula, |node| forget && (node.is_nonlinear() || node.is_rounded()));
            self.ask(t, formula, &smt::query(t, lowered, theory, &[]), effort)
        };
        let draw = |forget: bool| {
            let lowered =
                t.lower(formula, |node| forget && node.is_nonlinear() || matches!(node.op, Op::Float(_)));
            match diagram::decide(t, lowered) {
                Satisfiable::Yes(model) if !model.value(t, formula).bit(0) => Satisfiable::Unknown,
                answer => answer,
            }
        };
        let is_narrow =
            || t.support(formula, |_| true).iter().map(|unknown| t.width(unknown)).sum::<u32>() <= 20;
        enumerate(t, formula, ENUMERATED_BITS)
            .or_else(|| draw(true))
            .or_else(|| when(nonlinear && is_narrow(), &|| draw(false)))
            .or_else(|| when(nonlinear, &|| ask(Theory::BitVectors, true, GLANCE)))
            .or_else(|| when(rounded, &|| ask(Theory::BitVectors, true, self.effort(0.2))))
            .or_else(|| when(!nonlinear && !rounded, &|| ask(Theory::BitVectors, false, GLANCE)))
            .or_else(|| when(may_split && (nonlinear || shifts), &|| self.split_constant(t, formula)))
            .or_else(|| when(nonlinear, &|| ask(Theory::Integers, false, self.effort(0.02))))
            .or_else(|| when(may_split && shifts, &|| self.split_amount(t, formula, &nodes)))
            .or_else(|| ask(Theory::BitVectors, false, self.effort(1.0)))
    }

    /// Whether some values make `formula` true for every value of `bound`.
    pub fn satisfy_for_all(&self, t: &Terms, formula: Term, bound: &[Term]) -> Satisfiable {
        if t.beneath(&[formula]).into_iter().any(|term| matches!(t.node(term).op, Op::Float(_))) {
            return Satisfiable::Unknown;
        }
        let query = smt::query(t, t.lower(formula, |_| false), Theory::BitVectors, bound);
        self.ask(t, formula, &query, self.effort(0.5))
    }

    /// Asks `query`, which `formula` implies.
    fn ask(&self, t: &Terms, formula: Term, query: &smt::Query, effort: Effort) -> Satisfiable {
        let key = Key::of(&[self.solver.identity(), query.logic, &query.text]);
        // What is remembered is `None` for "no", or else the effort that didn't settle it.
        match self.cache.get::<Option<f64>>(key) {
            Some(None) => return Satisfiable::No,
            Some(Some(tried)) if tried >= effort.seconds => return Satisfiable::Unknown,
            _ => {}
        }
        let start = Instant::now();
        let answer = self.solver.check(query, effort);
        let costly = start.elapsed() > Duration::from_millis(20);
        match answer {
            Answer::Unsatisfiable => {
                self.cache.put(key, &None::<f64>, costly);
                Satisfiable::No
            }
            Answer::Satisfiable(values) => {
                let mut model = Model::default();
                for ((unknown, _), value) in query.unknowns.iter().zip(values) {
                    model.set(t, *unknown, Bits::from_unsigned(t.width(unknown), value));
                }
                if model.value(t, formula).bit(0) { Satisfiable::Yes(model) } else { Satisfiable::Unknown }
            }
            Answer::Unknown => {
                self.cache.put(key, &effort.seconds, costly);
                Satisfiable::Unknown
            }
            Answer::Silent => Satisfiable::Unknown,
        }
    }

    /// Decides `formula` with `term` as each of `values`, and as none of them.
    fn split(&self, t: &Terms, formula: Term, term: Term, values: &[Bits]) -> Satisfiable {
        let values: Vec<Term> = values.iter().map(|value| t.constant(value.clone())).collect();
        let others = t.and(&formula, &t.all(values.iter().map(|value| t.differ(&term, value))));
        let case = |value: &Term| t.and(&t.substitute(formula, [(term, *value)]), &t.equal(&term, value));
        let patient = Oracle { seconds: self.seconds / 4.0, ..*self };
        let mut answers =
            std::iter::once(others).chain(values.iter().map(case)).map(|case| patient.climb(t, case, false));
        answers.find(|answer| !matches!(answer, Satisfiable::No)).unwrap_or(Satisfiable::No)
    }

    /// Splits on a matched constant that can only be a power of two, a mask or the negation of one.
    fn split_constant(&self, t: &Terms, formula: Term) -> Satisfiable {
        let easy =
            |&conjunct: &Term| !t.beneath(&[conjunct]).into_iter().any(|term| t.node(term).is_nonlinear());
        let conditions = t.all(
            t.conjuncts(formula)
                .into_iter()
                .filter(easy)
                .filter(|&conjunct| t.support(conjunct, |role| role != Role::Constant).is_empty()),
        );
        for constant in t.support(conditions, |_| true) {
            let width = t.width(&constant);
            let powers = (0..width).map(|shift| Bits::new(width, 1).shl(shift));
            let shapes: Vec<Bits> =
                powers.flat_map(|power| [power.neg(), power.neg().not(), power]).collect();
            let others = t.all(shapes.iter().map(|shape| t.differ(&constant, &t.constant(shape.clone()))));
            let escapes = t.and(&conditions, &others);
            let query = smt::query(t, t.lower(escapes, |_| false), Theory::BitVectors, &[]);
            if matches!(self.ask(t, escapes, &query, self.effort(0.1)), Satisfiable::No) {
                let is_possible = |shape: &Bits| {
                    t.known_truth(&t.substitute(conditions, [(constant, t.constant(shape.clone()))]))
                        != Some(false)
                };
                let values: Vec<Bits> = shapes.into_iter().filter(is_possible).take(MAX_CASES).collect();
                return self.split(t, formula, constant, &values);
            }
        }
        Satisfiable::Unknown
    }

    /// Splits on the one unknown that every shift amount comes from, by the bits of it that they read.
    fn split_amount(&self, t: &Terms, formula: Term, nodes: &[Node]) -> Satisfiable {
        let amounts: Vec<Term> = nodes.iter().filter_map(shift_amount).collect();
        let width = amounts.iter().map(|amount| t.width(amount)).max().unwrap_or(0);
        // The best term to fix is the last one that leaves the fewest amounts unknown.
        let unknown_after = |&term: &Term| {
            let fixed =
                |&amount: &Term| t.known_bits(&t.substitute(amount, [(term, t.like(&term, 1))])).is_some();
            (amounts.iter().filter(|amount| !fixed(amount)).count(), std::cmp::Reverse(term))
        };
        let open =
            t.beneath(&amounts).into_iter().filter(|term| t.known_bits(term).is_none() && t.width(term) > 1);
        let Some(term) = open.take(64).min_by_key(unknown_after) else { return Satisfiable::Unknown };
        let count = (width + 1).min(1 << t.width(&term).min(8));
        self.split(
            t,
            formula,
            term,
            &(0..count).map(|value| Bits::new(t.width(&term), value.into())).collect::<Vec<_>>(),
        )
    }
}

/// The amount of a wide shift. It is unknown, since other shifts have become extracts.
fn shift_amount(node: &Node) -> Option<Term> {
    let shifts = matches!(node.op, Op::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr));
    (shifts && node.width > 16).then(|| node.args[1])
}
