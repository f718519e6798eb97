//! Test inputs for a claim: boundary values, nudged until the claim's premises hold.

use fastrand::Rng;

use super::claim::Claim;
use super::formula::{Model, Role, Tape, Term, Terms};
use super::satisfy::{Satisfiable, sketch};
use crate::mir::Bits;
use crate::semantics::interpret::sample;
use crate::semantics::{Arithmetic, Domain, Encoding};

/// How often one sample is nudged before it is given as it is.
const NUDGES: usize = 10;
/// With more premises than this, as the lanes of a long vector have, a nudge is aimed at every broken one.
const FEW_PREMISES: usize = 32;
/// If this many samples have broken the premises, the diagrams get some steps to satisfy them.
const UNAIDED_SAMPLES: usize = 8;
const DIAGRAM_STEPS: usize = 20_000;
/// How many inputs take every combination of their extreme values.
const CORNERED_INPUTS: usize = 2;

/// An endless supply of models, the same in every run.
pub(super) struct Sampler<'a> {
    t: &'a Terms,
    claim: &'a Claim,
    unknowns: Vec<Term>,
    /// The constants in the formula, which an unknown may have to equal.
    constants: Vec<Bits>,
    /// The premises, and the unknowns of each.
    premises: (Tape, Vec<Vec<Term>>),
    hints: Tape,
    /// The last model that satisfied the premises.
    last: Option<Model>,
    /// How many models it has given.
    count: usize,
    rng: Rng,
}

impl<'a> Sampler<'a> {
    /// Models of the unknowns in `formula`, but for the old code's choices.
    pub fn new(t: &'a Terms, claim: &'a Claim, formula: Term) -> Sampler<'a> {
        let support = |term| t.support(term, |role| !matches!(role, Role::Ally(_)));
        let premises = claim.premises.iter().flat_map(|&premise| t.conjuncts(premise));
        let premises: Vec<Term> = premises.filter(|premise| t.known_truth(premise) != Some(true)).collect();
        let hints: Vec<Term> = claim.hints.iter().map(|(_, value)| *value).collect();
        let (unknowns, supports) =
            (support(formula), premises.iter().map(|&premise| support(premise)).collect());
        let (premises, hints) = ((Tape::new(t, &premises), supports), Tape::new(t, &hints));
        let constants = t.beneath(&[formula]).iter().filter_map(|term| t.known_bits(term)).collect();
        Sampler {
            t,
            claim,
            unknowns,
            constants,
            premises,
            hints,
            last: None,
            count: 0,
            rng: Rng::with_seed(0),
        }
    }

    /// Models without poison, in which the first inputs take every combination of extreme values. Chance would
    /// miss some.
    pub fn corners(&mut self) -> Vec<Model> {
        let t = self.t;
        let role = |unknown: &Term| t.as_unknown(*unknown).map(|(_, role)| role);
        let is_hinted = |unknown: &Term| self.claim.hints.iter().any(|(hinted, _)| hinted == unknown);
        let is_free = |unknown: &&Term| {
            role(unknown) == Some(Role::Input) && t.width(unknown) > 1 && !is_hinted(unknown)
        };
        let inputs: Vec<Term> = self.unknowns.iter().filter(is_free).take(CORNERED_INPUTS).copied().collect();
        let mut models = vec![Model::default()];
        for &input in &inputs {
            let values = extremes(t.width(&input), self.claim.floats);
            let with = |mut model: Model, value: &Bits| {
                model.set(t, input, value.clone());
                model
            };
            models = models
                .iter()
                .flat_map(|model| values.iter().map(|value| with(model.clone(), value)))
                .collect();
        }
        let others: Vec<Term> = self
            .unknowns
            .iter()
            .filter(|other| role(other) != Some(Role::Poison) && !inputs.contains(other))
            .copied()
            .collect();
        models.retain_mut(|model| {
            others.iter().for_each(|&other| self.redraw(model, other));
            self.broken(model, true).is_empty()
        });
        models
    }

    /// `model` with values from the diagrams for the unknowns of the premises, such as the one mask that suits them.
    fn solve(&self, mut model: Model) -> Option<Model> {
        let t = self.t;
        let Satisfiable::Yes(found) = sketch(t, t.all(self.claim.premises.iter().copied()), DIAGRAM_STEPS)
        else {
            return None;
        };
        for &unknown in self.premises.1.iter().flatten() {
            model.set(t, unknown, found.value(t, unknown));
        }
        Some(model)
    }

    fn redraw(&mut self, model: &mut Model, unknown: Term) {
        let (t, rng) = (self.t, &mut self.rng);
        let width = t.width(&unknown);
        let other = rng.choice(&self.unknowns).filter(|other| t.width(other) > 1 && **other != unknown);
        let constant = rng.choice(&self.constants).filter(|constant| constant.width() == width);
        let value = match (t.as_unknown(unknown).map(|(_, role)| role), Encoding::of_width(width), other) {
            (Some(Role::Poison), ..) => Bits::from_bool(rng.u32(..8) == 0),
            _ if width == 1 => Bits::from_bool(rng.bool()),
            _ if let Some(constant) = constant.filter(|_| rng.u32(..3) == 0) => constant.clone(),
            (_, _, Some(&other)) if rng.u32(..5) == 0 => {
                let other = model.value(t, other).sext_or_trunc(width);
                let whole = Bits::new(width, width.into());
                [other.not(), other.neg(), whole.sub(&other), other.clone(), other][rng.usize(..5)].clone()
            }
            (_, Some(encoding), _) if self.claim.floats && rng.u32(..4) != 0 => sample::float(rng, encoding),
            _ => sample::integer(rng, width),
        };
        model.set(t, unknown, value);
    }

    /// Changes `model` so that one of the `broken` premises may hold.
    fn nudge_one(&mut self, model: &mut Model, broken: &[usize]) {
        let unknowns = self.rng.choice(broken).map(|&premise| &self.premises.1[premise]);
        if let Some(&unknown) = unknowns.and_then(|unknowns| self.rng.choice(unknowns)) {
            self.redraw(model, unknown);
        }
    }

    /// Changes `model` so that each of the `broken` premises may hold: as it last did, if it has.
    fn nudge_all(&mut self, model: &mut Model, broken: &[usize]) {
        for &premise in broken {
            match &self.last {
                Some(last) => {
                    for &unknown in &self.premises.1[premise] {
                        model.set(self.t, unknown, last.value(self.t, unknown));
                    }
                }
                None => self.nudge_one(model, &[premise]),
            }
        }
    }

    /// The premises that `model` breaks, once it has taken the hints if `hinted`.
    fn broken(&self, model: &mut Model, hinted: bool) -> Vec<usize> {
        if hinted {
            for ((unknown, _), value) in self.claim.hints.iter().zip(self.hints.run(model)) {
                model.set(self.t, *unknown, value);
            }
        }
        self.premises
            .0
            .run(model)
            .iter()
            .enumerate()
            .filter(|(_, holds)| holds.is_zero())
            .map(|(index, _)| index)
            .collect()
    }
}

/// The values at which a wrong rule most often shows, such as a negative zero.
fn extremes(width: u32, floats: bool) -> Vec<Bits> {
    match Encoding::of_width(width).filter(|_| floats) {
        Some(encoding) => [Bits::zero(width), encoding.power_of_two(0), encoding.infinity()]
            .into_iter()
            .flat_map(|value| [value.or(&Bits::signed_min(width)), value])
            .chain([encoding.quiet_nan()])
            .collect(),
        None => vec![
            Bits::zero(width),
            Bits::new(width, 1),
            Bits::ones(width),
            Bits::signed_min(width),
            Bits::signed_max(width),
        ],
    }
}

impl Iterator for Sampler<'_> {
    type Item = Model;

    fn next(&mut self) -> Option<Model> {
        let start = self.last.clone().filter(|_| self.rng.bool());
        let (fresh, mut model) = (start.is_none(), start.unwrap_or_default());
        for unknown in self.unknowns.clone() {
            if fresh || self.rng.bool() {
                self.redraw(&mut model, unknown);
            }
        }
        let hinted = self.rng.u32(..4) != 0;
        let mut broken = self.broken(&mut model, hinted);
        let (are_many, mut nudges) = (self.premises.1.len() > FEW_PREMISES, 0);
        while nudges < NUDGES && !broken.is_empty() {
            let mut nudged = model.clone();
            if are_many {
                self.nudge_all(&mut nudged, &broken);
            } else {
                self.nudge_one(&mut nudged, &broken);
            }
            let now = self.broken(&mut nudged, hinted);
            nudges = if are_many && now.len() < broken.len() { 0 } else { nudges + 1 };
            if now.len() <= broken.len() {
                (model, broken) = (nudged, now);
            }
        }
        self.count += 1;
        if broken.is_empty() {
            self.last = Some(model.clone());
        } else if self.last.is_none() && self.count == UNAIDED_SAMPLES {
            self.last = self.solve(model.clone());
        }
        Some(model)
    }
}
