//! Turns one case of a rule, at one typing, into the claim that its replacement refines its match.

mod latent;
mod run;
mod unfold;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

pub(super) use self::latent::LATENT;
use super::claim::Claim;
use super::formula::{Term, Terms};
use super::matching::{Asked, Match};
use super::trace::{Handle, Side, Trace};
use super::{facts, typing};
use crate::mir::{Flags, Opcode};
use crate::rule::eval::{Environment, Evaluator, Fact};
use crate::rule::plan::Plan;
use crate::rule::{Case, NodeId, Origin, Rewrite, Var};
use crate::semantics::{Arithmetic, Domain, Lane, Unmodelled, Value};

/// Why there is no claim.
pub(super) enum Stop {
    /// The case can't fire on this path.
    Inapplicable,
    NotModelled(String),
    /// The path has no end that can be checked, so its premises had better be false.
    Stuck(&'static str, Vec<Term>),
}

impl From<Unmodelled> for Stop {
    fn from(why: Unmodelled) -> Stop {
        match why {
            Unmodelled::Malformed(_) => Stop::Inapplicable,
            _ => Stop::NotModelled(why.to_string()),
        }
    }
}

pub(super) struct Encoded {
    pub claim: Claim,
    /// What must hold for the case to fire.
    pub conditions: Vec<Term>,
    pub trace: Trace,
    /// The claim's faults, by kind: when the new code has undefined behaviour, and when it has made up a flag.
    pub undefined: Vec<Term>,
    pub invented_flags: Vec<(Flags, Term)>,
}

/// Something from outside the pattern.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Leaf {
    Register(Var),
    /// The bytes that a matched access finds.
    Memory(NodeId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Computation {
    Node(NodeId),
    Step(usize),
}

struct Encoder<'a, 'm> {
    t: &'a Terms,
    m: &'m mut Match<'a>,
    rewrite: &'m Rewrite,
    plan: &'m Plan<Terms>,
    trace: Trace,
    claim: Claim,
    /// The value of each leaf at each use by the new code.
    leaves: IndexMap<Leaf, Vec<Value<Terms>>>,
    /// How often the old code has used each.
    uses: FxHashMap<Leaf, usize>,
    /// The entries that have the same value at every use.
    settled: FxHashMap<Computation, usize>,
    /// The NaNs and permissions that each instruction has picked. It picks once, however often it is used.
    choices: FxHashMap<Option<Computation>, Vec<Term>>,
    /// Whether what is being computed may differ at its next use.
    varies: bool,
    /// Each value that each matched register has had.
    seen: Vec<(Var, Handle)>,
    /// What a root without results does: the bytes that it leaves, or whether it branches.
    effect: Option<Vec<Lane<Terms>>>,
}

/// The claim for `case` on the path that `m` takes.
pub(super) fn encode(m: &mut Match<'_>, case: &Case, rewrite: &Rewrite) -> Result<Encoded, Stop> {
    let (t, rule) = (m.t, m.rule);
    let stop = |m: &mut Match<'_>| {
        m.stuck.map_or(Stop::Inapplicable, |why| Stop::Stuck(why, std::mem::take(&mut m.premises)))
    };
    for condition in rule.when.iter().chain(&case.when) {
        match Evaluator::new(t, m, &rule.pattern).holds(condition) {
            Some(holds) if t.known_truth(&holds) != Some(false) => m.premises.push(holds),
            _ => return Err(stop(m)),
        }
    }
    let plan = Evaluator::new(t, m, &rule.pattern).plan(rewrite, rule.wide_booleans).map_err(|_| stop(m))?;
    m.premises.push(plan.fits);
    if t.known_truth(&t.propagate(t.all(m.premises.iter().copied()))) == Some(false) {
        return Err(Stop::Inapplicable);
    }
    facts::admit_flags(m);
    let (trace, claim, leaves, uses, settled, choices, seen) = Default::default();
    let mut encoder = Encoder {
        t,
        m,
        rewrite,
        plan: &plan,
        trace,
        claim,
        leaves,
        uses,
        settled,
        choices,
        varies: false,
        seen,
        effect: None,
    };
    encoder.both_sides()?;
    let Encoder { trace, mut claim, seen, .. } = encoder;
    let mut conditions = std::mem::take(&mut m.premises);
    facts::assume(m, &trace, &seen, &mut conditions, &mut claim.hints);
    claim.premises.extend(&conditions);
    claim.floats = typing::has_floats(rule);
    let (undefined, invented_flags) = (claim.faults.clone(), latent::invented_flags(m, &plan));
    claim.faults.extend(invented_flags.iter().map(|&(_, when)| when));
    Ok(Encoded { claim, conditions, trace, undefined, invented_flags })
}

impl Encoder<'_, '_> {
    /// One use of each value that the new code gives, with the result of the root that it replaces.
    fn new_results(&mut self) -> Result<Vec<(usize, Handle)>, Stop> {
        let (mut results, mut built) = (Vec::new(), FxHashMap::default());
        for (index, &origin) in self.rewrite.results.iter().enumerate() {
            let Some(origin) = origin else { continue };
            let handle = match origin {
                Origin::Built { step, result } if built.contains_key(&step) => {
                    Handle { entry: built[&step], result: result.into() }
                }
                _ => self.origin(origin)?,
            };
            if let Origin::Built { step, .. } = origin {
                built.insert(step, handle.entry);
            }
            results.push((index, handle));
        }
        Ok(results)
    }

    fn both_sides(&mut self) -> Result<(), Stop> {
        let (t, pattern) = (self.t, &self.m.rule.pattern);
        let root = pattern.node(NodeId::ROOT);
        let mut kept = self.new_results()?;
        // A freeze promises one value at every use, which it takes two uses to show that the new code breaks.
        let freezes = pattern.nodes.iter().any(|node| node.opcode == Opcode::G_FREEZE);
        if freezes {
            let mut again = self.new_results()?;
            again.retain(|result| !kept.contains(result));
            kept.extend(again);
        }
        self.trace.after.results = kept.iter().map(|&(_, handle)| handle).collect();
        for (index, _) in self.plan.steps.iter().enumerate().filter(|(_, step)| step.results.is_empty()) {
            let entry = self.compute(Computation::Step(index))?;
            self.trace.after.effects.push(entry);
        }
        let after = if root.results.is_empty() { self.take_effect()? } else { Vec::new() };
        // The other users of a matched freeze see one value, which the old code can't pick to suit itself.
        // So do the readers of what a root stores.
        for (node, id) in
            pattern.nodes.iter().zip(0..).skip(1).filter(|(node, _)| node.opcode == Opcode::G_FREEZE)
        {
            let asked = [Fact::OneUse, Fact::OneLocalUse]
                .map(|fact| self.m.answers.get(&Asked::Fact(fact, node.results[0])).copied());
            let alone = t.any(asked.into_iter().flatten());
            if root.results.is_empty()
                || !t.known_truth(&alone).or_else(|| self.m.decide(&alone)).unwrap_or(false)
            {
                self.compute(Computation::Node(NodeId(id)))?;
            }
        }
        t.in_source.set(true);
        let mut entry = self.compute(Computation::Node(NodeId::ROOT))?;
        self.trace.before = Side { results: Vec::new(), effects: vec![entry] };
        for &(result, _) in &kept {
            // Each result has its own uses, so two that come from an undef input need not agree.
            if !self.trace.before.results.is_empty()
                && (freezes || self.leaves.values().any(|values| values.len() > 1))
            {
                entry = self.compute(Computation::Node(NodeId::ROOT))?;
            }
            self.seen.push((root.results[result], Handle { entry, result }));
            self.trace.before.results.push(Handle { entry, result });
        }
        for (&old, &new) in self.trace.before.results.iter().zip(&self.trace.after.results) {
            let unused = self.m.answers.get(&Asked::Fact(Fact::Unused, root.results[old.result])).copied();
            let ignore = |lane: &Lane<Terms>| lane.clone().poison_if(t, &unused.unwrap_or(t.truth(false)));
            self.claim.results.extend(
                self.trace
                    .value(old)
                    .lanes
                    .iter()
                    .map(ignore)
                    .zip(self.trace.value(new).lanes.iter().cloned()),
            );
        }
        if root.results.is_empty() {
            let before = self.take_effect()?;
            self.claim.results.extend(before.into_iter().zip(after));
        }
        Ok(())
    }
}
