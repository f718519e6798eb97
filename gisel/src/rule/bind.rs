//! Matching one pattern, one way round, against the instructions of a function.

use cranelift_entity::packed_option::ReservedValue;

use super::eval::{Number, float_bits};
use super::model::{MAX_NODES, MAX_VARIABLES};
use super::{Form, NodeId, Pattern, Rule, RuleKind, Var};
use crate::mir::{Function, Inst, Kind, Opcode, Operand, Reg, Traits};
use crate::semantics::Concrete;

/// What a match starts from.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Subject {
    /// An instruction.
    Inst(Inst),
    /// A value, for a selection pattern that defines a matcher.
    Value(Reg),
}

/// Where a pattern fails to match.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Mismatch {
    /// The operand is not of the variable's form.
    Form(Var, Operand),
    /// It is not of the variable's type.
    Type(Var, Reg),
    /// It differs from what the variable stands for elsewhere.
    Repeat(Var, Operand),
    /// The instruction has another opcode, or another number of operands.
    Opcode(NodeId, Inst),
    /// It lacks a flag.
    Flags(NodeId, Inst),
    /// It is a volatile or atomic access.
    NotSimple(NodeId, Inst),
    /// It has a boolean that is wider than `s1`.
    WideBoolean(NodeId, Inst),
}

/// What the variables and nodes of a pattern stand for in one match.
#[derive(Clone)]
pub struct Bindings {
    operands: [Operand; MAX_VARIABLES],
    insts: [Inst; MAX_NODES],
    /// The sets of variables and of nodes that are bound.
    bound_vars: u64,
    bound_nodes: u16,
}

impl Default for Bindings {
    fn default() -> Bindings {
        let (operands, insts) = ([Operand::Imm(0); MAX_VARIABLES], [Inst::reserved_value(); MAX_NODES]);
        Bindings { operands, insts, bound_vars: 0, bound_nodes: 0 }
    }
}

impl Bindings {
    /// The operand that `var` stands for. In a compare that matched swapped, the predicate is swapped too.
    #[inline]
    pub fn operand(&self, var: Var) -> Operand {
        self.operands[usize::from(var.0) % MAX_VARIABLES]
    }

    /// The instruction that `node` stands for.
    #[inline]
    pub fn inst(&self, node: NodeId) -> Inst {
        self.insts[usize::from(node.0) % MAX_NODES]
    }

    /// How many variables were bound: after a mismatch, how near the pattern came.
    pub fn progress(&self) -> u32 {
        self.bound_vars.count_ones()
    }

    /// Matches `rule` at `subject`, with the nodes in the set `swaps` the other way round.
    ///
    /// # Errors
    /// The first place that doesn't match.
    #[inline]
    pub fn bind(&mut self, f: &Function, rule: &Rule, swaps: u16, subject: Subject) -> Result<(), Mismatch> {
        (self.bound_vars, self.bound_nodes) = (0, 0);
        let mut binder = Binder { f, rule, pattern: &rule.pattern, swaps, bindings: self };
        match (rule.pattern.subject, subject) {
            (Some(var), Subject::Value(reg)) => binder.operand(var, reg.into()),
            (Some(var), Subject::Inst(inst)) => {
                binder.operand(var, f.results(inst).first().copied().unwrap_or(Operand::Imm(0)))
            }
            (None, Subject::Inst(inst)) => binder.node(NodeId::ROOT, inst),
            (None, Subject::Value(reg)) => Err(Mismatch::Form(Var(0), reg.into())),
        }
    }
}

struct Binder<'a> {
    f: &'a Function,
    rule: &'a Rule,
    pattern: &'a Pattern,
    swaps: u16,
    bindings: &'a mut Bindings,
}

impl Binder<'_> {
    fn node(&mut self, id: NodeId, inst: Inst) -> Result<(), Mismatch> {
        let (f, node) = (self.f, self.pattern.node(id));
        let (results, args, info) = (f.results(inst), f.args(inst), node.opcode.info());
        if f.opcode(inst) != node.opcode
            || results.len() != node.results.len()
            || args.len() != node.args.len()
        {
            return Err(Mismatch::Opcode(id, inst));
        }
        if !f.flags(inst).contains(node.flags) {
            return Err(Mismatch::Flags(id, inst));
        }
        let must_be_simple =
            self.rule.kind == RuleKind::Combine || self.rule.kind == RuleKind::Lowering && id != NodeId::ROOT;
        if info.traits.intersects(Traits::LOADS | Traits::STORES) && must_be_simple && !is_simple(f, inst) {
            return Err(Mismatch::NotSimple(id, inst));
        }
        if !self.rule.wide_booleans
            && let Some(index) = info.kinds.iter().position(|&kind| kind == Kind::Bool)
            && f.types(inst)[index].width() != 1
        {
            return Err(Mismatch::WideBoolean(id, inst));
        }
        self.bindings.insts[usize::from(id.0) % MAX_NODES] = inst;
        self.bindings.bound_nodes |= 1 << id.0;
        for (&var, &result) in node.results.iter().zip(results) {
            self.record(var, result)?;
        }
        let swapped = if self.swaps >> id.0 & 1 == 1 { node.commutes_at() } else { None };
        for (index, &var) in node.args.iter().enumerate() {
            let operand = match (swapped, args[index]) {
                (Some(at), _) if index == at => args[at + 1],
                (Some(at), _) if index == at + 1 => args[at],
                (Some(_), Operand::Predicate(predicate)) => Operand::Predicate(predicate.swapped()),
                (_, operand) => operand,
            };
            self.operand(var, operand)?;
        }
        Ok(())
    }

    #[inline]
    fn record(&mut self, var: Var, operand: Operand) -> Result<(), Mismatch> {
        if let (Some(ty), Some(reg)) = (self.pattern.variable(var).ty, operand.reg())
            && self.f.ty(reg) != ty
        {
            return Err(Mismatch::Type(var, reg));
        }
        self.bindings.operands[usize::from(var.0) % MAX_VARIABLES] = operand;
        self.bindings.bound_vars |= 1 << var.0;
        Ok(())
    }

    fn operand(&mut self, var: Var, operand: Operand) -> Result<(), Mismatch> {
        let f = self.f;
        if self.bindings.bound_vars >> var.0 & 1 == 1 {
            let earlier = self.bindings.operand(var);
            let is_same =
                if earlier.reg().is_some() { earlier.reg() == operand.reg() } else { earlier == operand };
            return if is_same { Ok(()) } else { Err(Mismatch::Repeat(var, operand)) };
        }
        let mismatch = Mismatch::Form(var, operand);
        let fits = match (&self.pattern.variable(var).form, operand) {
            (Form::Any, Operand::Reg(..)) | (Form::Opaque, _) => true,
            (&Form::Result(node, index), Operand::Reg(reg, _)) => {
                let def = f
                    .def(reg)
                    .filter(|&def| f.results(def).get(usize::from(index)).and_then(|r| r.reg()) == Some(reg));
                return self.node(node, def.ok_or(mismatch)?);
            }
            (Form::Const, Operand::Reg(reg, _)) => f.splat_literal(reg).is_some(),
            (&Form::Int(value), Operand::Reg(reg, _)) => f
                .splat_literal(reg)
                .is_some_and(|literal| Number::Known(value).is_read_from(&Concrete, &f.bits(literal))),
            (&Form::Float(value), Operand::Reg(reg, _)) => f
                .splat_literal(reg)
                .is_some_and(|literal| float_bits(value, literal.width()) == Some(f.bits(literal))),
            (Form::Lanes, Operand::Reg(reg, _)) => has_constant_lanes(f, reg),
            (&Form::Splat(scalar), Operand::Reg(reg, _)) => {
                self.operand(scalar, splat_source(f, reg).ok_or(mismatch)?.into())?;
                true
            }
            (Form::Imm(wanted), _) => {
                immediate(operand).is_some_and(|value| wanted.is_none_or(|wanted| wanted == value))
            }
            (Form::Predicate(wanted), Operand::Predicate(predicate)) => {
                wanted.is_none_or(|wanted| wanted == predicate)
            }
            (Form::Mask(wanted), Operand::Mask(mask)) => {
                wanted.as_ref().is_none_or(|wanted| wanted == f.mask(mask))
            }
            _ => false,
        };
        if fits { self.record(var, operand) } else { Err(mismatch) }
    }
}

fn is_simple(f: &Function, inst: Inst) -> bool {
    !f.accesses(inst).is_empty() && f.accesses(inst).iter().all(|access| access.is_simple())
}

/// The number in an immediate or a typed integer.
#[inline]
pub(super) fn immediate(operand: Operand) -> Option<i64> {
    if let Operand::Int(literal) = operand { literal.to_i64() } else { operand.imm() }
}

/// Whether `reg` is a constant, or a vector built from constants.
#[inline]
pub(super) fn has_constant_lanes(f: &Function, reg: Reg) -> bool {
    match f.def_by(reg, Opcode::G_BUILD_VECTOR) {
        Some(vector) => f.arg_regs(vector).all(|lane| f.literal(lane).is_some()),
        None => f.splat_literal(reg).is_some(),
    }
}

/// The register from which every lane of `vector` is built.
fn splat_source(f: &Function, vector: Reg) -> Option<Reg> {
    let def =
        f.def_by(vector, Opcode::G_BUILD_VECTOR).or_else(|| f.def_by(vector, Opcode::G_SPLAT_VECTOR))?;
    let first = f.arg(def, 0);
    (f.ty(first) == f.ty(vector).element() && f.arg_regs(def).all(|lane| lane == first)).then_some(first)
}
