//! Settles a claim of refinement: for all inputs, the old code has free choices that explain the new code.
//!
//! Solvers are poor at that alternation, so the choices are guessed instead. A *strategy* names a term for
//! each choice. Inputs that defeat the strategies so far suggest another, until none are left or some
//! defeat every choice. Any set of strategies is sound, so the guessing needs no trust.

use fastrand::Rng;

use super::formula::{Model, Role, Tape, Term, Terms};
use super::samples::Sampler;
use super::satisfy::{Oracle, Satisfiable, enumerate, sketch};
use crate::mir::Bits;
use crate::semantics::{Arithmetic, Domain, Freedom, Lane};

/// Up to this many unknown bits, testing tries every value.
const EXHAUSTIVE_BITS: u32 = 10;
/// The same for the old code's choices at one input, and the steps that the diagrams get for more.
const ESCAPE_BITS: u32 = 12;
const ESCAPE_STEPS: usize = 20_000;
const SAMPLES: usize = 48;
/// The samples where the old code has choices, and the few with which a proof begins there.
const GAME_SAMPLES: usize = 64;
const FEW_SAMPLES: usize = 24;
/// The steps that the diagrams get once the samples have passed.
const TESTING_STEPS: usize = 4000;
/// Up to this many results are all tested.
const FULLY_TESTED_RESULTS: usize = 64;
/// More are thinned out, until their tests look at about this many terms.
const TESTED_TERMS: usize = 1 << 16;
const ROUNDS: usize = 16;
/// The most permissions whose every combination is tried.
const MAX_SWITCHES: usize = 4;

/// That new code refines old code.
#[derive(Default)]
pub(super) struct Claim {
    /// What may be taken for granted, such as that the old code has no undefined behaviour.
    pub premises: Vec<Term>,
    /// What must be false, such as that the new code has some.
    pub faults: Vec<Term>,
    /// Each result of the old code, with the new code's.
    pub results: Vec<(Lane<Terms>, Lane<Terms>)>,
    /// Unknowns, each with a value that is likely to satisfy the premises.
    pub hints: Vec<(Term, Term)>,
    /// Whether the inputs are mostly floats.
    pub floats: bool,
}

pub(super) enum Outcome {
    Proved,
    /// Neither proved nor refuted.
    Open,
    Refuted(Model),
}

fn is_ally(role: Role) -> bool {
    matches!(role, Role::Ally(_))
}

impl Claim {
    /// Settles it with the solver if there is one, and otherwise by testing.
    pub fn settle(&self, t: &Terms, oracle: Option<Oracle<'_>>) -> Outcome {
        let differs = |(old, new): &(Lane<Terms>, Lane<Terms>)| {
            t.and(&t.not(&old.poison), &t.or(&new.poison, &t.differ(&old.bits, &new.bits)))
        };
        // Parts that share no choice are settled apart, each with the results that it is about.
        let parts = self.results.iter().map(|pair| (differs(pair), vec![pair]));
        let mut groups: Vec<(Term, Vec<_>, Vec<Term>)> = Vec::new();
        for (mut fault, mut results) in parts.chain([(t.any(self.faults.iter().copied()), Vec::new())]) {
            let mut choices = t.support(fault, is_ally);
            let mut index = 0;
            while let Some(group) = groups.get(index) {
                if group.2.iter().any(|choice| choices.contains(choice)) {
                    let group = groups.remove(index);
                    (fault, results) = (t.or(&group.0, &fault), [group.1, results].concat());
                    choices.extend(group.2);
                } else {
                    index += 1;
                }
            }
            groups.push((fault, results, choices));
        }
        let (premise, mut outcome) = (t.all(self.premises.iter().copied()), Outcome::Proved);
        // Each part bears all the premises. So once a proof is out of reach, only some lanes of a long vector are tested.
        let last = groups.len() - 1;
        let terms = || last * t.beneath(&[premise]).len().max(last);
        let stride = if last > FULLY_TESTED_RESULTS { terms().div_ceil(TESTED_TERMS) } else { 1 };
        for (index, (fault, results, _)) in groups.into_iter().enumerate() {
            if matches!(outcome, Outcome::Open) && index != last && index % stride != 0 {
                continue;
            }
            let oracle = oracle.filter(|_| matches!(outcome, Outcome::Proved));
            match self.settle_part(t, t.propagate(t.and(&premise, &fault)), &results, oracle) {
                Outcome::Proved => {}
                Outcome::Open => outcome = Outcome::Open,
                refuted => return refuted,
            }
        }
        outcome
    }

    /// Inputs to try: `count` of them, and the corners too if that is more than a few.
    fn samples(&self, t: &Terms, violation: Term, count: usize) -> Vec<Model> {
        let (unknowns, start) = (t.support(violation, |role| !is_ally(role)), Model::default());
        match start.each(t, &unknowns, count.ilog2()) {
            Some(every) => every.collect(),
            None => {
                let mut sampler = Sampler::new(t, self, violation);
                let corners = if count > FEW_SAMPLES { sampler.corners() } else { Vec::new() };
                sampler.take(count).chain(corners).collect()
            }
        }
    }

    fn settle_part(
        &self,
        t: &Terms,
        violation: Term,
        results: &[&(Lane<Terms>, Lane<Terms>)],
        oracle: Option<Oracle<'_>>,
    ) -> Outcome {
        let choices = t.support(violation, is_ally);
        if !choices.is_empty() {
            return Game::new(t, violation, choices, results, self).play(self, oracle);
        }
        match oracle
            .map_or_else(|| enumerate(t, violation, EXHAUSTIVE_BITS), |oracle| oracle.satisfy(t, violation))
        {
            Satisfiable::No => Outcome::Proved,
            Satisfiable::Yes(model) => Outcome::Refuted(model),
            Satisfiable::Unknown => {
                let tape = Tape::new(t, &[violation]);
                let failing = self.samples(t, violation, SAMPLES).into_iter().find(|model| tape.holds(model));
                // The diagrams can find the one input that chance doesn't. An oracle has asked them already.
                let drawn = || match oracle.is_none().then(|| sketch(t, violation, TESTING_STEPS))? {
                    Satisfiable::Yes(model) => Some(model),
                    _ => None,
                };
                failing.or_else(drawn).map_or(Outcome::Open, Outcome::Refuted)
            }
        }
    }
}

/// A term for each choice.
type Strategy = Vec<Term>;

fn changed(base: &Strategy, index: usize, option: Term) -> Strategy {
    let mut strategy = base.clone();
    strategy[index] = option;
    strategy
}

/// Whether some choices make `escape` true, as far as that is known without a solver.
fn escape_alone(t: &Terms, escape: Term) -> Satisfiable {
    let drawn =
        || if is_impossible(t, escape, MAX_SWITCHES) { Satisfiable::No } else { Satisfiable::Unknown };
    enumerate(t, escape, ESCAPE_BITS).or_else(drawn)
}

/// Whether the diagrams show that `formula` is false. They can take a NaN's payload, which has too many values
/// to try, but not float arithmetic. Setting up to `switches` permissions each way turns that into constants.
fn is_impossible(t: &Terms, formula: Term, switches: usize) -> bool {
    match sketch(t, formula, ESCAPE_STEPS) {
        Satisfiable::No => true,
        Satisfiable::Unknown if switches > 0 => {
            let switch = t.support(formula, |role| role == Role::Ally(Freedom::Permission)).first().copied();
            let given = |switch, truth| t.substitute(formula, [(switch, t.truth(truth))]);
            switch.is_some_and(|switch| {
                [false, true].iter().all(|&truth| is_impossible(t, given(switch, truth), switches - 1))
            })
        }
        _ => false,
    }
}

/// The search for strategies under which `violation` is never true.
struct Game<'a> {
    t: &'a Terms,
    violation: Term,
    tape: Tape,
    choices: Vec<Term>,
    /// The terms worth trying for each choice, the likeliest first.
    options: Vec<Vec<Term>>,
    /// All of those, sorted, and the tape that computes them.
    terms: (Vec<Term>, Tape),
    strategies: Vec<Strategy>,
}

/// Inputs, with the value of each of [`Game::terms`].
struct Position(Model, Vec<Bits>);

impl<'a> Game<'a> {
    fn new(
        t: &'a Terms,
        violation: Term,
        choices: Vec<Term>,
        results: &[&(Lane<Terms>, Lane<Terms>)],
        claim: &Claim,
    ) -> Self {
        let inputs = t.support(violation, |role| !is_ally(role) && role != Role::Poison);
        let allies = t.unknowns_from(0).into_iter().filter(|(_, role)| is_ally(*role));
        let zeros: Vec<(Term, Term)> = allies.map(|(ally, _)| (ally, t.like(&ally, 0))).collect();
        let wanted: Vec<Term> = claim.results.iter().map(|(_, new)| new.bits).collect();
        let options_for = |(index, &choice): (usize, &Term)| {
            let width = t.width(&choice);
            if t.as_unknown(choice).is_some_and(|(_, role)| role == Role::Ally(Freedom::Permission)) {
                return vec![t.truth(false), t.truth(true)];
            }
            let mut options = Vec::new();
            if let Some(whole) = (!wanted.is_empty()).then(|| t.join(&wanted)).filter(|_| choices.len() > 1) {
                options.extend(
                    results
                        .iter()
                        .all(|(_, new)| t.width(&new.bits) != width)
                        .then(|| t.extract(&whole, index as u32 * width, width)),
                );
            }
            for (old, new) in results.iter().take(4) {
                let (goal, size) = (new.bits, t.width(&new.bits));
                let given =
                    |value: Term| t.substitute(old.bits, zeros.iter().copied().chain([(choice, value)]));
                let (base, image) = (given(t.int(width, 0)), given(t.zext_or_trunc(&goal, width)));
                let inverses =
                    [goal, t.sub(&goal, &base), t.sub(&base, &goal), t.bit_xor(&goal, &base), image];
                options.extend(inverses.iter().map(|term| t.zext_or_trunc(term, width)));
                options.push(t.bit_xor(&t.zext_or_trunc(&goal, width), &t.constant(Bits::signed_min(width))));
                options.push(t.extract(&goal, size.saturating_sub(width), width));
            }
            let bounds = [
                Bits::zero(width),
                Bits::ones(width),
                Bits::new(width, 1),
                Bits::signed_min(width),
                Bits::signed_max(width),
            ];
            options.extend(bounds.into_iter().map(|bits| t.constant(bits)));
            options.extend(inputs.iter().take(12).map(|input| t.zext_or_trunc(input, width)));
            options.extend(wanted.iter().take(8).flat_map(|goal| {
                (0..t.width(goal) / width).take(8).map(|part| t.extract(goal, part * width, width))
            }));
            options.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect()
        };
        let options: Vec<Vec<Term>> = choices.iter().enumerate().map(options_for).collect();
        let mut terms = options.concat();
        terms.sort_unstable();
        terms.dedup();
        let (tape, option_tape) = (Tape::new(t, &[violation]), Tape::new(t, &terms));
        let strategies = vec![options.iter().map(|options| options[0]).collect()];
        Game { t, violation, tape, choices, options, terms: (terms, option_tape), strategies }
    }

    fn position(&self, model: Model) -> Position {
        let values = self.terms.1.run(&model);
        Position(model, values)
    }

    fn wins(&self, strategy: &Strategy, Position(model, values): &Position) -> bool {
        let mut model = model.clone();
        for (&choice, term) in self.choices.iter().zip(strategy) {
            let value = self.terms.0.binary_search(term).ok().map(|index| values[index].clone());
            model.set(self.t, choice, value.unwrap_or_else(|| model.value(self.t, *term)));
        }
        !self.tape.holds(&model)
    }

    /// What is left of the violation once the old code follows `strategy`.
    fn under(&self, strategy: &Strategy) -> Term {
        self.t.substitute(self.violation, self.choices.iter().copied().zip(strategy.iter().copied()))
    }

    /// The same once it may follow any of the strategies.
    fn residue(&self) -> Term {
        self.t.propagate(self.t.all(self.strategies.iter().map(|strategy| self.under(strategy))))
    }

    /// Of a few strategies that win at `position`, the one that wins most of `pool`.
    fn invent(&self, position: &Position, pool: &[Position]) -> Option<Strategy> {
        let near = self.strategies.iter().rev().take(3).flat_map(|base| {
            self.options.iter().enumerate().flat_map(move |(index, options)| {
                options.iter().map(move |&option| changed(base, index, option))
            })
        });
        let level = (1..24)
            .map(|rank| self.options.iter().map(|options| options[rank.min(options.len() - 1)]).collect());
        let mut rng = Rng::with_seed(self.strategies.len() as u64);
        let mut random = || self.options.iter().map(|options| options[rng.usize(..options.len())]).collect();
        let far = std::iter::repeat_with(&mut random).take(if self.choices.len() > 1 { 200 } else { 0 });
        let winners = near.chain(level).chain(far).filter(|strategy| self.wins(strategy, position)).take(8);
        winners.min_by_key(|strategy| pool.iter().filter(|position| !self.wins(strategy, position)).count())
    }

    /// Learns from `position`. The result is whether the old code has an answer there, if that is known.
    fn learn(&mut self, position: &Position, pool: &[Position], oracle: Option<Oracle<'_>>) -> Option<bool> {
        if self.strategies.iter().any(|strategy| self.wins(strategy, position)) {
            return Some(true);
        }
        let (t, model) = (self.t, &position.0);
        let strategy = match self.invent(position, pool) {
            Some(strategy) => strategy,
            None => {
                let inputs = t.support(self.violation, |role| !is_ally(role)).into_iter();
                let escape = t.not(&t.substitute(
                    self.violation,
                    inputs.map(|input| (input, t.constant(model.value(t, input)))),
                ));
                match oracle.map_or_else(|| escape_alone(t, escape), |oracle| oracle.satisfy(t, escape)) {
                    Satisfiable::No => return Some(false),
                    Satisfiable::Unknown => return None,
                    Satisfiable::Yes(found) => {
                        self.choices.iter().map(|&choice| t.constant(found.value(t, choice))).collect()
                    }
                }
            }
        };
        self.strategies.push(strategy);
        Some(true)
    }

    /// Adds the ways to use a few permissions. Samples seldom show that a zero's sign must flip, and a model
    /// in which float arithmetic is forgotten can't be learnt from.
    fn add_permissions(&mut self) {
        let t = self.t;
        let floats = |term| t.beneath(&[term]).into_iter().filter(|&term| t.node(term).is_float()).count();
        if floats(self.violation) == 0 {
            return;
        }
        let taking = |base: &Strategy, index: usize| changed(base, index, t.truth(true));
        let mut switches: Vec<usize> =
            (0..self.choices.len()).filter(|&index| t.width(&self.choices[index]) == 1).collect();
        let mut settings = vec![self.strategies[0].clone()];
        if switches.len() > MAX_SWITCHES {
            // Where both sides round alike they share their arithmetic, so there is the least of it.
            let singles = switches.iter().map(|&index| taking(&settings[0], index));
            let best =
                settings.iter().cloned().chain(singles).min_by_key(|setting| floats(self.under(setting)));
            settings = best.into_iter().collect();
            let plain = self.under(&settings[0]);
            switches.retain(|&index| {
                let other = self.under(&taking(&settings[0], index));
                other != plain && floats(other) == floats(plain)
            });
        }
        for &index in switches.iter().rev().take(MAX_SWITCHES) {
            settings.extend(settings.clone().iter().map(|setting| taking(setting, index)));
        }
        self.strategies.extend(settings);
    }

    fn play(mut self, claim: &Claim, oracle: Option<Oracle<'_>>) -> Outcome {
        let t = self.t;
        if t.known_truth(&self.residue()) == Some(false) {
            return Outcome::Proved;
        }
        let count = if oracle.is_some() { FEW_SAMPLES } else { GAME_SAMPLES };
        let pool: Vec<_> =
            claim.samples(t, self.violation, count).into_iter().map(|model| self.position(model)).collect();
        let mut failures = 0;
        for position in &pool {
            match self.learn(position, &pool[..pool.len().min(FEW_SAMPLES)], None) {
                Some(false) => return Outcome::Refuted(position.0.clone()),
                None => failures += 1,
                Some(true) => {}
            }
            if failures == 3 {
                break;
            }
        }
        let Some(oracle) = oracle else { return Outcome::Open };
        self.add_permissions();
        for _ in 0..ROUNDS {
            let position = match oracle.satisfy(t, self.residue()) {
                Satisfiable::No => return Outcome::Proved,
                Satisfiable::Unknown => return Outcome::Open,
                Satisfiable::Yes(model) => self.position(model),
            };
            match self.learn(&position, &pool, Some(oracle)) {
                Some(false) => return Outcome::Refuted(position.0),
                Some(true) => {}
                None => break,
            }
        }
        match oracle.satisfy_for_all(t, t.and(&self.violation, &self.residue()), &self.choices) {
            Satisfiable::No => Outcome::Proved,
            Satisfiable::Yes(model) => Outcome::Refuted(model),
            Satisfiable::Unknown => Outcome::Open,
        }
    }
}
