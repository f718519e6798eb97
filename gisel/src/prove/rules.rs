//! Checks one rule: each case, at each typing from the smallest, along each path of the evaluator.

use fastrand::Rng;
use indexmap::IndexMap;

use super::claim::{Claim, Outcome};
use super::counterexample::explain;
use super::encode::{Encoded, Stop, encode};
use super::formula::{Role, Tape, Term, Terms};
use super::matching::{Forks, Match};
use super::samples::Sampler;
use super::satisfy::{Oracle, Satisfiable, enumerate};
use super::typing::{Cover, Schedule, Typing, strata};
use super::{Prover, Report, Verdict};
use crate::mir::Machine;
use crate::rule::{Action, Case, Rewrite, Rule, RuleKind};
use crate::semantics::{Arithmetic, Domain};

/// The most paths that are followed at one typing.
const MAX_PATHS: usize = 17_000;
/// The same without a solver.
const MAX_TESTED_PATHS: usize = 300;
/// The paths in a sample, and in a hasty tester's.
const SAMPLED_PATHS: usize = 24;
const HASTY_PATHS: usize = 3;
/// The most paths in a row on which a case may fail to fire, before the other typings of that width are
/// passed over.
const MAX_MISSES: usize = 2000;
/// The typings in a sample of narrow ones and in any other, and the same for a hasty tester. Narrow ones are cheap,
/// and a fault may show at only one of them.
const SAMPLED_TYPINGS: (usize, usize) = (2000, 160);
const HASTY_TYPINGS: (usize, usize) = (12, 4);
/// How many may be drawn for each of those, since a case need not apply at them.
const TRIES_PER_TYPING: usize = 64;

/// How far a typing is checked.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effort {
    /// As far as the prover can.
    Full,
    /// On a sample of paths and values, without the solver. That can refute, but not prove.
    Spot,
}

/// What is known of one case so far.
struct Progress {
    cover: Cover,
    /// Whether values were seen on which it fires, and whether some path might have such values.
    fires: bool,
    may_fire: bool,
    /// The machines on which it has applied at a width that is not degenerate.
    machines: Vec<Machine>,
    /// The first width that was not settled, and why.
    undecided: Option<(u32, String)>,
}

impl Progress {
    fn new(rule: &Rule) -> Progress {
        let cover = Cover::new(rule);
        Progress { cover, fires: false, may_fire: false, machines: Vec::new(), undecided: None }
    }

    fn is_vacuous(&self) -> bool {
        !self.fires && !self.may_fire
    }

    fn give_up(&mut self, typing: &Typing, why: &str) {
        self.undecided.get_or_insert_with(|| (typing.width(), format!("{why} at {}", typing.describe())));
    }
}

struct Checker<'a> {
    prover: &'a Prover,
    rule: &'a Rule,
    /// Each typing at which some case applied, and whether all were settled.
    types: IndexMap<String, bool>,
}

pub(super) fn check(prover: &Prover, rule: &Rule) -> Report {
    let mut checker = Checker { prover, rule, types: IndexMap::new() };
    let (verdict, undecided_from) = checker.cases().unwrap_or_else(|verdict| (verdict, None));
    let types = checker.types.into_iter().filter_map(|(types, settled)| settled.then_some(types)).collect();
    Report { verdict, types, undecided_from }
}

impl Checker<'_> {
    fn cases(&mut self) -> Result<(Verdict, Option<u32>), Verdict> {
        let rule = self.rule;
        let selects = || Verdict::NotModelled("target instructions are checked by running them".to_owned());
        if rule.kind == RuleKind::Pattern {
            return Err(selects());
        }
        let schedule = Schedule::new(self.prover, rule);
        let (mut undecided, mut vacuous) = (Vec::new(), None);
        for (case, number) in rule.cases.iter().zip(1..) {
            let Action::Rewrite(rewrite) = &case.action else { return Err(selects()) };
            let mut progress = Progress::new(rule);
            let mut left_out = self.case(case, rewrite, &schedule.usual, Effort::Full, &mut progress)?;
            if progress.is_vacuous() {
                left_out.extend(self.case(case, rewrite, schedule.rare(), Effort::Full, &mut progress)?);
            }
            // If the case has fired nowhere yet, a sample at these types would pass for a proof.
            let effort = if progress.is_vacuous() { Effort::Full } else { Effort::Spot };
            left_out.extend(self.case(case, rewrite, &schedule.further, effort, &mut progress)?);
            for typings in &schedule.other_pointers {
                left_out.extend(self.case(case, rewrite, typings, Effort::Spot, &mut Progress::new(rule))?);
            }
            let (many, few) = if self.prover.is_hasty { HASTY_TYPINGS } else { SAMPLED_TYPINGS };
            let [narrow, common, odd] = strata(left_out);
            self.test_some(case, rewrite, narrow, many)?;
            for typings in [common, odd, schedule.any_widths.iter().collect()] {
                self.test_some(case, rewrite, typings, few)?;
            }
            if progress.is_vacuous() {
                let which = if rule.cases.len() > 1 { format!("case {number}") } else { "it".to_owned() };
                vacuous.get_or_insert(format!("{which} can't fire at any type that was tried"));
            }
            undecided.extend(progress.undecided);
        }
        Ok(match (vacuous, undecided.into_iter().min_by_key(|(width, _)| *width)) {
            (Some(why), _) => (Verdict::Vacuous(why), None),
            _ if self.prover.solver.is_none() => (Verdict::Tested, None),
            (_, Some((width, why))) => (Verdict::Undecided(why), Some(width)),
            _ => (Verdict::Proved, None),
        })
    }

    /// Checks a case at those of `typings` that cover them. The result is the others.
    fn case<'t>(
        &mut self,
        case: &Case,
        rewrite: &Rewrite,
        typings: &'t [Typing],
        effort: Effort,
        progress: &mut Progress,
    ) -> Result<Vec<&'t Typing>, Verdict> {
        let (is_spot, has_solver) = (effort == Effort::Spot, self.prover.solver.is_some());
        let (mut misses, mut left_out) = ((0, 0), Vec::new());
        for (typing, seed) in typings.iter().zip(0..) {
            if misses.0 != typing.width() {
                misses = (typing.width(), 0);
            }
            if (is_spot || !self.prover.every_typing)
                && (!progress.cover.lacks(typing) || misses.1 > MAX_MISSES)
            {
                left_out.push(typing);
                continue;
            }
            // Past the point where all could be checked, a sample of the paths is tested.
            let is_sampled = is_spot || progress.undecided.is_some() && (has_solver || typing.width() > 4);
            // A hasty tester takes every path only until the case has applied at a width that is not degenerate,
            // on each machine.
            let is_hurried = self.prover.is_hasty
                && (typing.is_degenerate() || progress.machines.contains(&typing.machine));
            let mut forks = match (is_sampled, is_hurried) {
                (_, true) => Forks::sampled(HASTY_PATHS, self.types.len() as u64),
                (true, _) => Forks::sampled(SAMPLED_PATHS, seed),
                _ => Forks::default(),
            };
            if self.typing(case, rewrite, typing, effort, &mut forks, progress)? {
                progress.cover.add(typing);
                if !typing.is_degenerate() && !progress.machines.contains(&typing.machine) {
                    progress.machines.push(typing.machine);
                }
                if !(is_spot && has_solver) {
                    let settled = progress.undecided.is_none() || !has_solver;
                    *self.types.entry(typing.describe()).or_insert(true) &= settled;
                }
                misses.1 = 0;
            } else {
                misses.1 += forks.count;
            }
        }
        Ok(left_out)
    }

    /// Tries to refute a case at `wanted` of the `typings` at which it applies.
    fn test_some(
        &self,
        case: &Case,
        rewrite: &Rewrite,
        mut typings: Vec<&Typing>,
        wanted: usize,
    ) -> Result<(), Verdict> {
        // That it fires in a test must not make a vacuous case look proved.
        let (progress, mut tested) = (&mut Progress::new(self.rule), 0);
        Rng::with_seed(0).shuffle(&mut typings);
        for (typing, seed) in typings.into_iter().zip(0..).take(wanted * TRIES_PER_TYPING) {
            let forks = &mut Forks::sampled(HASTY_PATHS, seed);
            tested += usize::from(self.typing(case, rewrite, typing, Effort::Spot, forks, progress)?);
            if tested == wanted {
                break;
            }
        }
        Ok(())
    }

    /// Follows the paths of `forks` at `typing`. The result is whether the case applies on any.
    fn typing(
        &self,
        case: &Case,
        rewrite: &Rewrite,
        typing: &Typing,
        effort: Effort,
        forks: &mut Forks,
        progress: &mut Progress,
    ) -> Result<bool, Verdict> {
        let (mut applies, budget) = (false, self.prover.product_budget());
        let is_spot = effort == Effort::Spot;
        for _ in 0..if self.prover.solver.is_some() { MAX_PATHS } else { MAX_TESTED_PATHS } {
            // Once the solver has given up, wider types would only cost more, so they are tested.
            let oracle = self.prover.oracle(&budget).filter(|_| !is_spot && progress.undecided.is_none());
            let t = &Terms::default();
            let mut m = Match::new(t, self.rule, typing, forks);
            match encode(&mut m, case, rewrite) {
                Err(Stop::Inapplicable) => forks.pass_over(),
                Err(_) if is_spot => {}
                Err(Stop::NotModelled(why)) => return Err(Verdict::NotModelled(why)),
                Err(Stop::Stuck(why, premises)) => {
                    if can_hold(t, &premises, &[], oracle) != Some(false) {
                        progress.may_fire = true;
                        progress.give_up(typing, why);
                    }
                }
                Ok(mut encoded) => {
                    if !applies {
                        let possible = can_hold(t, &encoded.conditions, &encoded.claim.hints, oracle);
                        progress.fires |= possible == Some(true);
                        progress.may_fire |= possible.is_none();
                        applies = possible != Some(false);
                    }
                    match if applies { settle(t, &mut encoded, oracle) } else { Outcome::Proved } {
                        Outcome::Proved => {}
                        Outcome::Open if oracle.is_none() => {}
                        Outcome::Open => progress.give_up(typing, "the solver gave up"),
                        Outcome::Refuted(model) => match explain(t, &encoded, typing, &model, case.span) {
                            Some(counterexample) => return Err(Verdict::Refuted(Box::new(counterexample))),
                            None => {
                                return Err(Verdict::Undecided(format!(
                                    "the interpreter denies a counterexample at {}",
                                    typing.describe()
                                )));
                            }
                        },
                    }
                }
            }
            if !forks.advance() {
                return Ok(applies);
            }
        }
        progress.may_fire = true;
        progress.give_up(typing, "there are too many immediates, predicates or masks to try");
        Ok(applies)
    }
}

/// Settles a claim. Where a rule is wrong without undef too, that is the counterexample to show.
fn settle(t: &Terms, encoded: &mut Encoded, oracle: Option<Oracle<'_>>) -> Outcome {
    let claim = &mut encoded.claim;
    let outcome = claim.settle(t, oracle);
    let is_input = |term: Term| t.as_unknown(term).is_some_and(|(_, role)| role == Role::Input);
    let repeats: Vec<_> = claim.hints.iter().filter(|(unknown, _)| is_input(*unknown)).collect();
    if matches!(outcome, Outcome::Refuted(_)) && !repeats.is_empty() {
        claim.premises.extend(repeats.iter().map(|(later, first)| t.equal(later, first)));
        if let plain @ Outcome::Refuted(_) = claim.settle(t, oracle) {
            return plain;
        }
    }
    outcome
}

/// Whether all of `conditions` can hold together, if that can be found out.
fn can_hold(
    t: &Terms,
    conditions: &[Term],
    hints: &[(Term, Term)],
    oracle: Option<Oracle<'_>>,
) -> Option<bool> {
    let all = t.all(conditions.iter().copied());
    if let Some(known) = t.known_truth(&all) {
        return Some(known);
    }
    let claim = Claim { premises: conditions.to_vec(), hints: hints.to_vec(), ..Claim::default() };
    let tape = Tape::new(t, &[all]);
    if Sampler::new(t, &claim, all).take(6).any(|model| tape.holds(&model)) {
        return Some(true);
    }
    match oracle.map_or_else(|| enumerate(t, all, 10), |oracle| oracle.satisfy(t, all)) {
        Satisfiable::No => Some(false),
        Satisfiable::Yes(_) => Some(true),
        Satisfiable::Unknown => None,
    }
}
