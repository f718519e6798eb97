//! Unfolds both sides of a rule into one instruction for each use that may see another value.
//!
//! An input may be undef: a set of values, of which each use takes any one. The new code is run first, with
//! a fresh unknown for each use. The worst set is then the one that holds just those values, so each use in
//! the old code chooses among them. Whatever is computed from such a value is computed again at each use,
//! up to a freeze.

use super::{Computation, Encoder, Leaf, Stop};
use crate::mir::{Flags, IntPredicate, Llt, Opcode, Traits};
use crate::prove::facts;
use crate::prove::formula::{Role, Term, Terms};
use crate::prove::matching::Asked;
use crate::prove::trace::{Handle, Input, Instruction, Kind};
use crate::rule::eval::{Environment, Evaluator, Number};
use crate::rule::plan::{Item, PlannedArg};
use crate::rule::{Argument, Form, NodeId, Origin, Product, Var};
use crate::semantics::{Domain, Execution, Freedom, Lane, Value};

/// The most instructions that a rule may unfold into.
const MAX_ENTRIES: usize = 4000;

impl Encoder<'_, '_> {
    /// One more use of `leaf`, and which of the new code's uses it is or resembles.
    pub(super) fn leaf(&mut self, leaf: Leaf, ty: Llt) -> (Value<Terms>, usize) {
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
        self.run(name, build, &[ty], None)
    }

    pub(super) fn var(&mut self, var: Var) -> Result<Handle, Stop> {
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

    pub(super) fn origin(&mut self, origin: Origin) -> Result<Handle, Stop> {
        match origin {
            Origin::Matched(var) => self.var(var),
            Origin::Built { step, result } => {
                Ok(Handle { entry: self.compute(Computation::Step(step.into()))?, result: result.into() })
            }
        }
    }

    /// The entry for one more use of `what`.
    pub(super) fn compute(&mut self, what: Computation) -> Result<usize, Stop> {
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
        // A flag that nothing asks about only frees the old code, but it binds new code that uses it.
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
            Some(Computation::Node(id)),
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
        let (opcode, flags, access) = (planned.opcode, planned.flags, planned.access);
        self.run(
            None,
            Instruction { opcode, args, flags, optional_flags: planned.unknown_flags.clone(), access },
            &step.results,
            Some(Computation::Step(index)),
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
}
