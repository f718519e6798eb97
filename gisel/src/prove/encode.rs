//! Turns one case of a rule, at one typing, into the claim that its replacement refines its match.
//!
//! An input may be undef: a set of values, of which each use takes any one. The new code is run first, with
//! a fresh unknown for each use. The worst set is then the one that holds just those values, so each use in
//! the old code chooses among them. Whatever is computed from such a value is computed again at each use,
//! up to a freeze.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::claim::Claim;
use super::formula::{Role, Term, Terms};
use super::matching::{Asked, Match};
use super::trace::{Handle, Input, Instruction, Kind, Side, Trace};
use super::{facts, typing};
use crate::mir::{self, Flags, IntPredicate, Llt, MemAccess, Opcode, Traits};
use crate::rule::eval::{Environment, Evaluator, Fact, Number};
use crate::rule::plan::{Item, Plan, PlannedArg};
use crate::rule::{Access, Argument, Case, Form, NodeId, Origin, Product, Rewrite, Var};
use crate::semantics::{
    Arg, Arithmetic, Domain, Execution, Freedom, Lane, Operation, Unmodelled, Value, access, evaluate,
};

/// The most instructions that a rule may unfold into.
const MAX_ENTRIES: usize = 4000;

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
    let (trace, claim, leaves, uses, settled, seen) = Default::default();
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
        varies: false,
        seen,
        effect: None,
    };
    encoder.both_sides()?;
    let Encoder { trace, mut claim, seen, .. } = encoder;
    let mut conditions = std::mem::take(&mut m.premises);
    facts::assume(m, &trace, &seen, &mut conditions, &mut claim.hints);
    claim.premises.extend(&conditions);
    claim.floats = typing::opcodes(rule).any(|opcode| opcode.info().kinds.contains(&mir::Kind::Float));
    Ok(Encoded { claim, conditions, trace })
}

impl Encoder<'_, '_> {
    fn both_sides(&mut self) -> Result<(), Stop> {
        let (t, pattern) = (self.t, &self.m.rule.pattern);
        let root = pattern.node(NodeId::ROOT);
        let kept: Vec<(usize, Origin)> = self
            .rewrite
            .results
            .iter()
            .enumerate()
            .filter_map(|(index, result)| Some((index, (*result)?)))
            .collect();
        let mut built = FxHashMap::default();
        for &(_, origin) in &kept {
            let handle = match origin {
                Origin::Built { step, result } if built.contains_key(&step) => {
                    Handle { entry: built[&step], result: result.into() }
                }
                _ => self.origin(origin)?,
            };
            if let Origin::Built { step, .. } = origin {
                built.insert(step, handle.entry);
            }
            self.trace.after.results.push(handle);
        }
        for (index, _) in self.plan.steps.iter().enumerate().filter(|(_, step)| step.results.is_empty()) {
            let entry = self.compute(Computation::Step(index))?;
            self.trace.after.effects.push(entry);
        }
        let after = if root.results.is_empty() { self.take_effect()? } else { Vec::new() };
        // The other users of a matched freeze see one value, which the old code can't pick to suit itself.
        for (node, id) in
            pattern.nodes.iter().zip(0..).skip(1).filter(|(node, _)| node.opcode == Opcode::G_FREEZE)
        {
            let asked = [Fact::OneUse, Fact::OneLocalUse]
                .map(|fact| self.m.answers.get(&Asked::Fact(fact, node.results[0])).copied());
            let alone = t.any(asked.into_iter().flatten());
            if !t.known_truth(&alone).or_else(|| self.m.decide(&alone)).unwrap_or(false) {
                self.compute(Computation::Node(NodeId(id)))?;
            }
        }
        t.in_source.set(true);
        let mut entry = self.compute(Computation::Node(NodeId::ROOT))?;
        self.trace.before = Side { results: Vec::new(), effects: vec![entry] };
        for &(result, _) in &kept {
            // Each result has its own uses, so two that come from an undef input need not agree.
            if !self.trace.before.results.is_empty() && self.leaves.values().any(|values| values.len() > 1) {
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

    /// The effect so far. Before any instruction, memory is as it was and no branch is taken.
    fn take_effect(&mut self) -> Result<Vec<Lane<Terms>>, Stop> {
        match (self.effect.take(), self.m.rule.pattern.node(NodeId::ROOT).opcode) {
            (Some(effect), _) => Ok(effect),
            (_, Opcode::G_STORE) => self.bytes(NodeId::ROOT),
            (_, Opcode::G_BRCOND) => Ok(vec![Lane::defined(self.t, self.t.truth(false))]),
            (_, opcode) => Err(Unmodelled::Opcode(opcode).into()),
        }
    }

    /// One more use of `leaf`, and which of the new code's uses it is or resembles.
    fn leaf(&mut self, leaf: Leaf, ty: Llt) -> (Value<Terms>, usize) {
        let (t, values) = (self.t, self.leaves.entry(leaf).or_default());
        self.varies = true;
        if !t.in_source.get() || values.is_empty() {
            let poison = |lane: u32| {
                values
                    .first()
                    .map_or_else(|| t.unknown(Role::Poison, 1), |first| first.lanes[lane as usize].poison)
            };
            let value =
                Value::from_fn(ty, |lane| Lane::new(t.unknown(Role::Input, ty.width()), poison(lane)));
            if let Some(first) = values.first() {
                self.claim.hints.extend(
                    value.lanes.iter().zip(&first.lanes).map(|(lane, first)| (lane.bits, first.bits)),
                );
            }
            values.push(value.clone());
            return (value, values.len() - 1);
        }
        let usual = *self.uses.entry(leaf).and_modify(|uses| *uses += 1).or_default() % values.len();
        let choose = |lane: u32| {
            let lane = |index: usize| &values[index % values.len()].lanes[lane as usize];
            let pick = |rest, other| {
                t.choose(&t.arbitrary(Freedom::Permission, 1), &lane(usual + other).bits, &rest)
            };
            Lane::new((1..values.len()).fold(lane(usual).bits, pick), lane(0).poison)
        };
        (Value::from_fn(ty, choose), usual)
    }

    fn bytes(&mut self, node: NodeId) -> Result<Vec<Lane<Terms>>, Stop> {
        let access = self.m.access(node).ok_or(Stop::Inapplicable)?;
        Ok(self.leaf(Leaf::Memory(node), Llt::vector(access.bytes(), Llt::S8)).0.lanes.into_vec())
    }

    fn add(&mut self, name: Option<String>, kind: Kind, value: Value<Terms>) -> Handle {
        Handle { entry: self.trace.push(name, kind, vec![value]), result: 0 }
    }

    fn splat(&mut self, name: Option<String>, ty: Llt, scalar: Handle) -> Result<usize, Stop> {
        let args = vec![Input::Reg(scalar); ty.lanes() as usize];
        let build = Instruction {
            opcode: Opcode::G_BUILD_VECTOR,
            args,
            flags: Flags::empty(),
            optional_flags: Vec::new(),
            access: None,
        };
        self.run(name, build, &[ty], NodeId::ROOT)
    }

    fn var(&mut self, var: Var) -> Result<Handle, Stop> {
        let (variable, ty) = (self.m.rule.pattern.variable(var), self.m.ty(var));
        let name = variable.name.map(|name| name.to_string());
        let handle = match variable.form {
            Form::Result(node, result) => {
                Handle { entry: self.compute(Computation::Node(node))?, result: result.into() }
            }
            Form::Splat(scalar) => {
                let scalar = self.var(scalar)?;
                Handle { entry: self.splat(name, ty, scalar)?, result: 0 }
            }
            Form::Any => {
                let var = self.m.representative(var);
                let name = self.m.rule.pattern.variable(var).name.map(|name| name.to_string());
                let (value, index) = self.leaf(Leaf::Register(var), ty);
                self.add(name.or(Some(format!("any{}", var.0))), Kind::Argument(index), value)
            }
            _ => {
                let lanes = (0..ty.lanes()).map(|lane| Some(Lane::defined(self.t, self.m.bits(var, lane)?)));
                let value = Value { ty, lanes: lanes.collect::<Option<_>>().ok_or(Stop::Inapplicable)? };
                self.add(name, Kind::Constant, value)
            }
        };
        self.seen.push((var, handle));
        Ok(handle)
    }

    fn origin(&mut self, origin: Origin) -> Result<Handle, Stop> {
        match origin {
            Origin::Matched(var) => self.var(var),
            Origin::Built { step, result } => {
                Ok(Handle { entry: self.compute(Computation::Step(step.into()))?, result: result.into() })
            }
        }
    }

    /// The entry for one more use of `what`.
    fn compute(&mut self, what: Computation) -> Result<usize, Stop> {
        if let Some(&entry) = self.settled.get(&what) {
            return Ok(entry);
        }
        if self.trace.entries.len() > MAX_ENTRIES {
            return Err(Stop::Stuck(
                "it uses a value that may be undef too many times",
                self.m.premises.clone(),
            ));
        }
        let outer = std::mem::take(&mut self.varies);
        let entry = match what {
            Computation::Node(node) => self.node(node)?,
            Computation::Step(step) => self.step(step)?,
        };
        if !self.varies {
            self.settled.insert(what, entry);
        }
        self.varies |= outer;
        Ok(entry)
    }

    fn node(&mut self, id: NodeId) -> Result<usize, Stop> {
        let pattern = &self.m.rule.pattern;
        let node = pattern.node(id);
        let mut args = Vec::new();
        for &var in &node.args {
            let arg = match pattern.variable(var).form {
                Form::Imm(_) => self.m.number(var).map(|value| Input::Imm(value.wrap(self.t, 64))),
                Form::Predicate(_) => self.m.predicate(var).map(Input::Predicate),
                Form::Mask(_) => self.m.mask(var).map(Input::Mask),
                Form::Opaque => Some(Input::Block),
                _ => Some(Input::Reg(self.var(var)?)),
            };
            args.push(arg.ok_or(Stop::Inapplicable)?);
        }
        // A flag that the rule doesn't ask about only frees the old code, but it binds new code that uses it.
        if !self.t.in_source.get() {
            self.m.has_flags(id, facts::meaningful_flags(node.opcode));
        }
        let asked = self.m.answers.iter().filter_map(|(asked, &has)| match *asked {
            Asked::Flag(node, flag) if node == id => Some((flag, has)),
            _ => None,
        });
        let optional_flags = asked.collect();
        let accesses = node.opcode.has(Traits::LOADS | Traits::STORES);
        let access = if accesses { Some(self.m.access(id).ok_or(Stop::Inapplicable)?) } else { None };
        let types: Vec<Llt> = node.results.iter().map(|&var| self.m.ty(var)).collect();
        let name =
            node.results.first().and_then(|&var| pattern.variable(var).name).map(|name| name.to_string());
        self.run(
            name,
            Instruction { opcode: node.opcode, args, flags: node.flags, optional_flags, access },
            &types,
            id,
        )
    }

    fn step(&mut self, index: usize) -> Result<usize, Stop> {
        let step = &self.plan.steps[index];
        let planned = match &step.item {
            Item::Constant(_, lanes) => {
                let value = Value::from_fn(step.results[0], |lane| {
                    Lane::defined(self.t, lanes[lane as usize % lanes.len()])
                });
                return Ok(self.add(None, Kind::Constant, value).entry);
            }
            Item::Splat(scalar) if step.results[0].is_vector() => {
                return self.origin(*scalar).and_then(|scalar| self.splat(None, step.results[0], scalar));
            }
            Item::Instruction(planned) => planned,
            Item::Splat(_) | Item::Input(_) => return Err(Stop::Inapplicable),
        };
        let mut args = Vec::new();
        for (place, arg) in planned.args.iter().enumerate() {
            args.push(match arg {
                PlannedArg::Reg(origin) => Input::Reg(self.origin(*origin)?),
                PlannedArg::Imm(value) => Input::Imm(self.t.int(64, *value)),
                PlannedArg::Unknown => Input::Imm(self.factor(index, place).ok_or(Stop::Inapplicable)?),
                PlannedArg::Predicate(predicate) => Input::Predicate(*predicate),
                PlannedArg::Mask(mask) => Input::Mask(mask.clone()),
                PlannedArg::Opaque(_) => Input::Block,
            });
        }
        let place = match &self.rewrite.steps[index].product {
            Product::Instruction { access: Some(Access::Like(node) | Access::Part(node, ..)), .. } => *node,
            _ => NodeId::ROOT,
        };
        let (opcode, flags, access) = (planned.opcode, planned.flags, planned.access);
        self.run(
            None,
            Instruction { opcode, args, flags, optional_flags: planned.unknown_flags.clone(), access },
            &step.results,
            place,
        )
    }

    /// The immediate that the plan left unknown in an argument of a step. The case fires only if it fits.
    fn factor(&mut self, step: usize, place: usize) -> Option<Term> {
        let (t, pattern) = (self.t, &self.m.rule.pattern);
        let Product::Instruction { args, .. } = &self.rewrite.steps[step].product else { return None };
        let Argument::Imm(expr) = &args[place] else { return None };
        let exact = Evaluator::new(t, self.m, pattern).number(expr)?;
        let bits = exact.wrap(t, 64);
        self.m.premises.push(exact.compare(t, IntPredicate::Eq, &Number::Wide(bits)));
        Some(bits)
    }

    fn undefined_if(&mut self, condition: Term) {
        if self.t.in_source.get() {
            self.claim.premises.push(self.t.not(&condition))
        } else {
            self.claim.faults.push(condition)
        }
    }

    /// Runs `instruction`. If it touches memory, that is what the matched access `place` touches.
    fn run(
        &mut self,
        name: Option<String>,
        instruction: Instruction,
        types: &[Llt],
        place: NodeId,
    ) -> Result<usize, Stop> {
        let (t, opcode, machine) = (self.t, instruction.opcode, &self.m.typing.machine);
        let unknowns = t.unknown_count();
        let values = match (opcode, instruction.args.as_slice(), instruction.access) {
            (
                Opcode::G_LOAD | Opcode::G_SEXTLOAD | Opcode::G_ZEXTLOAD,
                &[Input::Reg(pointer)],
                Some(access),
            ) => {
                let range = self.address(pointer, &access, place)?;
                let (bytes, memory) = (self.bytes(place)?, access::memory_type(opcode, types[0], access.ty)?);
                vec![access::from_bytes(
                    t,
                    opcode,
                    bytes[range].to_vec(),
                    memory,
                    types[0],
                    machine.endianness,
                )]
            }
            (Opcode::G_STORE, &[Input::Reg(value), Input::Reg(pointer)], Some(access))
                if place == NodeId::ROOT =>
            {
                let (range, mut bytes) = (self.address(pointer, &access, place)?, self.take_effect()?);
                let value = self.trace.value(value);
                bytes.splice(
                    range,
                    access::to_bytes(
                        t,
                        value,
                        access::memory_type(opcode, value.ty, access.ty)?,
                        machine.endianness,
                    ),
                );
                self.effect = Some(bytes);
                Vec::new()
            }
            (Opcode::G_BR | Opcode::G_BRCOND, args, _) => {
                let (mut taken, earlier) = (t.truth(true), self.take_effect()?[0].bits);
                if let Input::Reg(condition) = args[0] {
                    let condition = self.trace.value(condition);
                    let (truth, poison) = condition.lanes[0].to_truth(t, machine.booleans(condition.ty));
                    taken = truth;
                    self.undefined_if(poison);
                }
                self.effect = Some(vec![Lane::defined(t, t.or(&earlier, &taken))]);
                Vec::new()
            }
            (_, args, _) => {
                let args = args.iter().map(|arg| match arg {
                    Input::Reg(handle) => Ok(Arg::Value(self.trace.value(*handle))),
                    Input::Imm(value) => Ok(Arg::Imm(*value)),
                    Input::Predicate(predicate) => Ok(Arg::Predicate(*predicate)),
                    Input::Mask(mask) => Ok(Arg::Mask(mask)),
                    Input::Block => Err(Unmodelled::Opcode(opcode)),
                });
                let flags = instruction.optional_flags.iter().map(|&(flags, has)| Ok(Arg::Flags(flags, has)));
                let args: Vec<_> = args.chain(flags).collect::<Result<_, _>>()?;
                let evaluation = evaluate(
                    t,
                    Operation { opcode, flags: instruction.flags, results: types, machine },
                    &args,
                )?;
                self.undefined_if(evaluation.undefined);
                evaluation.results.into_vec()
            }
        };
        let is_undef = |(_, role): &(Term, Role)| {
            matches!(role, Role::Ally(Freedom::Undef) | Role::Adversary(Freedom::Undef))
        };
        self.varies =
            opcode != Opcode::G_FREEZE && (self.varies || t.unknowns_from(unknowns).iter().any(is_undef));
        Ok(self.trace.push(name, Kind::Instruction(instruction), values))
    }

    /// Which bytes of the matched access `place` an `access` through `pointer` touches. New code must use
    /// the address that its memory operand states.
    fn address(
        &mut self,
        pointer: Handle,
        access: &MemAccess,
        place: NodeId,
    ) -> Result<std::ops::Range<usize>, Stop> {
        let (t, Lane { bits, poison, .. }) = (self.t, self.trace.value(pointer).lanes[0].clone());
        let matched = *self.m.rule.pattern.node(place).args.last().ok_or(Stop::Inapplicable)?;
        self.undefined_if(poison);
        if !t.in_source.get() {
            // An address that is undef is undefined behaviour, so its first value stands for all.
            let base = self.seen.iter().find(|(var, _)| *var == matched).map(|(_, handle)| *handle);
            let base = base.map_or_else(|| self.var(matched), Ok)?;
            let base = &self.trace.value(base).lanes[0].bits;
            self.claim.faults.push(t.differ(&bits, &t.add(base, &t.like(base, access.offset))));
        } else {
            let values = self
                .seen
                .iter()
                .filter(|(var, _)| *var == matched)
                .map(|(_, handle)| self.trace.value(*handle).lanes[0].bits);
            let end = t.add(&bits, &t.like(&bits, access.bytes().into()));
            self.claim
                .premises
                .extend(values.map(|value| t.equal(&value, &bits)).chain([t.ult(&bits, &end)]));
        }
        Ok(access.offset as usize..access.offset as usize + access.bytes() as usize)
    }
}
