//! Decides a formula case by case, where shifts and products become simple once a few unknowns are fixed.

use indexmap::IndexSet;

use super::diagram;
use super::formula::{Node, Op, Role, Term, Terms};
use super::satisfy::{Oracle, Satisfiable, sketch};
use crate::mir::Bits;
use crate::semantics::{Arithmetic, Domain};

/// The most cases that may each need the solver.
const HARD_CASES: usize = 260;
/// The most cases that the simplifier and the diagrams must settle alone: two amounts at 128 bits.
const EASY_CASES: usize = 129 * 129;
/// The steps that the diagrams get for each of those.
const EASY_STEPS: usize = 30_000;

fn all_of(answers: impl IntoIterator<Item = Satisfiable>) -> Satisfiable {
    answers.into_iter().find(|answer| !matches!(answer, Satisfiable::No)).unwrap_or(Satisfiable::No)
}

impl Oracle<'_> {
    fn case(&self, t: &Terms, formula: Term) -> Satisfiable {
        Oracle { seconds: self.seconds / 4.0, ..*self }.climb(t, formula, false)
    }

    /// Splits on the unknowns that give the shift amounts and the constant factors, if the formula's own
    /// conditions leave them few values: on all of them, or else on one.
    pub(super) fn split_unknowns(&self, t: &Terms, formula: Term, nodes: &[Node]) -> Satisfiable {
        let amounts =
            nodes.iter().filter_map(Node::shift_amount).flat_map(|amount| t.support(amount, |_| true));
        let factors: Vec<Term> =
            nodes.iter().filter(|node| node.is_nonlinear()).flat_map(|node| node.args.clone()).collect();
        let constants = factors.iter().flat_map(|&factor| t.support(factor, |role| role == Role::Constant));
        let all: Vec<Term> = constants.chain(amounts).collect::<IndexSet<_>>().into_iter().collect();
        let limit = if factors.is_empty() { EASY_CASES } else { HARD_CASES };
        let alone = all.chunks(1).filter(|_| all.len() > 1).map(|one| (one, HARD_CASES));
        for (unknowns, limit) in [(&all[..], limit)].into_iter().chain(alone).filter(|_| !all.is_empty()) {
            let is_condition = |&conjunct: &Term| {
                t.beneath(&[conjunct]).into_iter().all(|term| match t.node(term) {
                    Node { op: Op::Unknown(_), .. } => unknowns.contains(&term),
                    node => !node.is_nonlinear() && !node.is_float(),
                })
            };
            let conditions = t.all(t.conjuncts(formula).into_iter().filter(is_condition));
            let Some(cases) = diagram::solutions(t, t.lower(conditions, |_| false), unknowns, limit) else {
                continue;
            };
            let decide = |values: &Vec<Bits>| {
                let fixed =
                    unknowns.iter().zip(values).map(|(&unknown, value)| (unknown, t.constant(value.clone())));
                let case = t.substitute(formula, fixed);
                let mut answer =
                    if cases.len() > HARD_CASES { sketch(t, case, EASY_STEPS) } else { self.case(t, case) };
                if let Satisfiable::Yes(model) = &mut answer {
                    unknowns
                        .iter()
                        .zip(values)
                        .for_each(|(&unknown, value)| model.set(t, unknown, value.clone()));
                }
                answer
            };
            match all_of(cases.iter().map(decide)) {
                Satisfiable::Unknown if cases.len() > HARD_CASES => {}
                answer => return answer,
            }
        }
        Satisfiable::Unknown
    }

    /// Splits on the one term that every shift amount comes from: as each amount, and as none of them.
    pub(super) fn split_amount(&self, t: &Terms, formula: Term, nodes: &[Node]) -> Satisfiable {
        let amounts: Vec<Term> = nodes.iter().filter_map(Node::shift_amount).collect();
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
        let values: Vec<Term> = (0..count).map(|value| t.like(&term, value.into())).collect();
        let others = t.and(&formula, &t.all(values.iter().map(|value| t.differ(&term, value))));
        let case = |value: &Term| t.and(&t.substitute(formula, [(term, *value)]), &t.equal(&term, value));
        all_of(std::iter::once(others).chain(values.iter().map(case)).map(|case| self.case(t, case)))
    }
}
