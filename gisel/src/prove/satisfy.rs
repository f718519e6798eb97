//! Decides whether a formula can be true, trying the cheap ways first.
//!
//! Only "no" is taken on the solver's word. Values that it offers count once they evaluate to true here.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::cache::{Cache, Key};
use super::diagram;
use super::formula::{Model, Node, Role, Tape, Term, Terms};
use super::smt::{self, Theory};
use super::solver::{Answer, Effort, Solver};
use crate::mir::Bits;
use crate::semantics::Domain;

/// Up to this many unknown bits, trying every value is the fastest way.
const ENUMERATED_BITS: u32 = 3;
/// The steps that the diagrams get before the solver is asked, and about how many they take in a second.
const QUICK_STEPS: usize = 120_000;
const STEPS_PER_SECOND: f64 = 1.5e6;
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
    /// How many more hard questions about products it takes on. Splitting can make very many of one.
    pub products_left: &'a Cell<usize>,
}

impl Satisfiable {
    pub fn or_else(self, next: impl FnOnce() -> Satisfiable) -> Satisfiable {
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

/// The answer of the diagrams for `weaker`, which `formula` implies.
fn draw(t: &Terms, formula: Term, weaker: Term, steps: usize) -> Satisfiable {
    match diagram::decide(t, weaker, &diagram::steering(t, formula), steps) {
        Satisfiable::Yes(model) if !model.value(t, formula).bit(0) => Satisfiable::Unknown,
        answer => answer,
    }
}

/// The answer, if it needs neither the solver nor what products and floats compute.
pub(super) fn sketch(t: &Terms, formula: Term, steps: usize) -> Satisfiable {
    let lowered = || t.lower(formula, |node| node.is_nonlinear() || node.is_float());
    enumerate(t, formula, ENUMERATED_BITS).or_else(|| draw(t, formula, lowered(), steps))
}

impl Oracle<'_> {
    pub fn satisfy(&self, t: &Terms, formula: Term) -> Satisfiable {
        self.climb(t, formula, true)
    }

    fn effort(&self, share: f64) -> Effort {
        Effort { seconds: self.seconds * share, incremental: false }
    }

    fn takes_product(&self) -> bool {
        self.products_left.get().checked_sub(1).map(|left| self.products_left.set(left)).is_some()
    }

    pub(super) fn climb(&self, t: &Terms, formula: Term, may_split: bool) -> Satisfiable {
        let formula = t.propagate(formula);
        let nodes: Vec<Node> = t.beneath(&[formula]).into_iter().map(|term| t.node(term)).collect();
        let (nonlinear, floats) = (nodes.iter().any(Node::is_nonlinear), nodes.iter().any(Node::is_float));
        let shifts = nodes.iter().any(|node| node.shift_amount().is_some());
        let when = |applies: bool, attempt: &dyn Fn() -> Satisfiable| {
            if applies { attempt() } else { Satisfiable::Unknown }
        };
        let ask = |theory, forget: fn(&Node) -> bool, effort| {
            self.ask(t, formula, &smt::query(t, t.lower(formula, forget), theory, &[]), effort)
        };
        let exactly = |effort| ask(Theory::BitVectors, |_| false, effort);
        let draw_exactly = |steps| draw(t, formula, t.lower(t.spell_floats(formula), Node::is_float), steps);
        let patient_steps = (self.seconds * STEPS_PER_SECOND) as usize;
        let is_narrow =
            || t.support(formula, |_| true).iter().map(|unknown| t.width(unknown)).sum::<u32>() <= 20;
        // No diagram of arithmetic on two unknown floats is small.
        let is_tangled = || {
            let inputs = |node: &Node| {
                let roles = t.beneath(&node.args).into_iter().filter_map(|term| t.as_unknown(term));
                roles.filter(|(_, role)| *role == Role::Input).count()
            };
            nodes.iter().any(|node| node.is_float() && inputs(node) > 1)
        };
        let is_hard = |node: &Node| node.is_nonlinear() || node.is_float() || node.shift_amount().is_some();
        match sketch(t, formula, QUICK_STEPS) {
            Satisfiable::Unknown if !nonlinear || self.takes_product() => {}
            answer => return answer,
        }
        when(nonlinear && is_narrow(), &|| draw_exactly(QUICK_STEPS))
            .or_else(|| when(!floats && (nonlinear || shifts), &|| ask(Theory::BitVectors, is_hard, GLANCE)))
            .or_else(|| when(floats, &|| ask(Theory::BitVectors, is_hard, self.effort(0.2))))
            .or_else(|| when(!nonlinear && !floats, &|| exactly(GLANCE)))
            .or_else(|| when(may_split, &|| self.split_unknowns(t, formula, &nodes)))
            .or_else(|| when(nonlinear, &|| ask(Theory::Integers, |_| false, self.effort(0.02))))
            .or_else(|| when(may_split && shifts, &|| self.split_amount(t, formula, &nodes)))
            .or_else(|| when(!floats || is_tangled(), &|| exactly(self.effort(0.1))))
            .or_else(|| when(!is_tangled(), &|| draw_exactly(patient_steps)))
            .or_else(|| exactly(self.effort(1.0)))
    }

    /// Whether some values make `formula` true for every value of `bound`.
    pub fn satisfy_for_all(&self, t: &Terms, formula: Term, bound: &[Term]) -> Satisfiable {
        if t.beneath(&[formula]).into_iter().any(|term| t.node(term).is_float()) {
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
}
