//! Test inputs for a claim: boundary values, nudged until the claim's premises hold.

use fastrand::Rng;

use super::claim::Claim;
use super::formula::{Model, Role, Tape, Term, Terms};
use crate::mir::Bits;
use crate::semantics::interpret::sample;
use crate::semantics::{Domain, Encoding};

/// How often one sample is nudged before it is given as it is.
const NUDGES: usize = 10;

/// An endless supply of models, the same in every run.
pub(super) struct Sampler<'a> {
    t: &'a Terms,
    claim: &'a Claim,
    unknowns: Vec<Term>,
    /// The premises, and the unknowns of each.
    premises: (Tape, Vec<Vec<Term>>),
    hints: Tape,
    /// The last model that satisfied the premises.
    last: Option<Model>,
    rng: Rng,
}

impl<'a> Sampler<'a> {
    /// Models of the unknowns in `formula`, but for the old code's choices.
    pub fn new(t: &'a Terms, claim: &'a Claim, formula: Term) -> Sampler<'a> {
        let support = |term| t.support(term, |role| !matches!(role, Role::Ally(_)));
        let premises: Vec<Term> = claim.premises.iter().flat_map(|&premise| t.conjuncts(premise)).collect();
        let hints: Vec<Term> = claim.hints.iter().map(|(_, value)| *value).collect();
        let (unknowns, supports) =
            (support(formula), premises.iter().map(|&premise| support(premise)).collect());
        let (premises, hints) = ((Tape::new(t, &premises), supports), Tape::new(t, &hints));
        Sampler { t, claim, unknowns, premises, hints, last: None, rng: Rng::with_seed(0) }
    }

    fn redraw(&mut self, model: &mut Model, unknown: Term) {
        let (t, rng) = (self.t, &mut self.rng);
        let width = t.width(&unknown);
        let other = rng.choice(&self.unknowns).filter(|other| t.width(other) > 1 && **other != unknown);
        let value = match (t.as_unknown(unknown).map(|(_, role)| role), Encoding::of_width(width), other) {
            (Some(Role::Poison), ..) => Bits::from_bool(rng.u32(..8) == 0),
            _ if width == 1 => Bits::from_bool(rng.bool()),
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
        for _ in 0..NUDGES {
            let Some(&premise) = self.rng.choice(&broken) else { break };
            let Some(&unknown) = self.rng.choice(&self.premises.1[premise]) else { break };
            let mut nudged = model.clone();
            self.redraw(&mut nudged, unknown);
            let now = self.broken(&mut nudged, hinted);
            if now.len() <= broken.len() {
                (model, broken) = (nudged, now);
            }
        }
        if broken.is_empty() {
            self.last = Some(model.clone());
        }
        Some(model)
    }
}
