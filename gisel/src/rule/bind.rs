//! Matching one pattern, one way round, against the instructions of a function.

use cranelift_entity::packed_option::ReservedValue;

use super::RuleKind;
use super::checks::{Checks, Entry, Shape, Take, Test};
use super::eval::{Number, float_bits};
use super::model::{MAX_NODES, MAX_VARIABLES};
use super::word::Word;
use super::{Form, NodeId, Rule, Var};
use crate::legality::splat_source;
use crate::mir::{Function, Inst, Literal, Llt, Opcode, Operand, Reg};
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
    /// How many operands have passed their checks.
    progress: u32,
}

impl Default for Bindings {
    fn default() -> Bindings {
        let (operands, insts) = ([Operand::Imm(0); MAX_VARIABLES], [Inst::reserved_value(); MAX_NODES]);
        Bindings { operands, insts, progress: 0 }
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

    /// How many operands matched: after a mismatch, how near the pattern came.
    pub fn progress(&self) -> u32 {
        self.progress
    }

    /// Matches `rule` at `subject`, with the nodes in the set `swaps` the other way round.
    ///
    /// # Errors
    /// The first place that doesn't match.
    pub fn bind(&mut self, f: &Function, rule: &Rule, swaps: u16, subject: Subject) -> Result<(), Mismatch> {
        let checks = rule.checks.get_or_init(|| Checks::of(rule));
        self.progress = 0;
        let root = match (&checks.subject, subject) {
            (None, Subject::Inst(inst)) => inst,
            (None, Subject::Value(reg)) => return Err(Mismatch::Form(Var(0), reg.into())),
            (Some(take), _) => {
                let value = match subject {
                    Subject::Value(reg) => reg.into(),
                    Subject::Inst(inst) => f.results(inst).first().copied().unwrap_or(Operand::Imm(0)),
                };
                self.take(f, rule, take, &value, false)?;
                Inst::reserved_value()
            }
        };
        for stage in &checks.stages {
            let operands = match stage.entry {
                Entry::Node(via, ref shape) => self.enter(f, root, via, shape)?,
                Entry::Splat(var) => {
                    let vector = self.operand(var);
                    vector
                        .reg()
                        .and_then(|reg| repeated_lane(f, reg, rule.kind))
                        .ok_or(Mismatch::Form(var, vector))?
                }
            };
            for take in &stage.takes {
                let is_swapped = swaps & take.swap != 0;
                self.take(
                    f,
                    rule,
                    take,
                    &operands[take.index[usize::from(is_swapped)] as usize],
                    is_swapped,
                )?;
            }
        }
        Ok(())
    }

    /// Checks `root`, or else the instruction that gives `via`, and returns its operands.
    #[inline(always)]
    fn enter<'f>(
        &mut self,
        f: &'f Function,
        root: Inst,
        via: Option<(Var, u8)>,
        shape: &Shape,
    ) -> Result<&'f [Operand], Mismatch> {
        let inst = match via {
            None => root,
            Some((var, index)) => {
                let reg = self.operand(var).reg();
                let gives = |&def: &Inst| f.results(def).get(usize::from(index)).and_then(|r| r.reg()) == reg;
                let def = reg.and_then(|reg| f.def(reg)).filter(gives);
                def.ok_or_else(|| Mismatch::Form(var, self.operand(var)))?
            }
        };
        let (id, operands) = (shape.id, f.operands(inst));
        if f.opcode(inst) != shape.opcode
            || operands.len() != shape.operands
            || f.results(inst).len() != shape.results
        {
            return Err(Mismatch::Opcode(id, inst));
        }
        if !f.flags(inst).contains(shape.flags) {
            return Err(Mismatch::Flags(id, inst));
        }
        if shape.is_simple && !is_simple(f, inst) {
            return Err(Mismatch::NotSimple(id, inst));
        }
        if let Some(index) = shape.boolean
            && operands[usize::from(index)].reg().is_none_or(|reg| f.ty(reg).width() != 1)
        {
            return Err(Mismatch::WideBoolean(id, inst));
        }
        self.insts[usize::from(id.0) % MAX_NODES] = inst;
        Ok(operands)
    }

    #[inline(always)]
    fn take(
        &mut self,
        f: &Function,
        rule: &Rule,
        take: &Take,
        operand: &Operand,
        is_swapped: bool,
    ) -> Result<(), Mismatch> {
        if let &Operand::Reg(reg, _) = operand
            && (take.test == Test::Register
                || take.test == Test::Constant
                    && f.maker(reg) == Opcode::G_CONSTANT
                    && !f.ty(reg).is_vector())
        {
            if take.ty != Llt::UNTYPED && f.ty(reg) != take.ty {
                return Err(Mismatch::Type(take.var, reg));
            }
            self.operands[usize::from(take.var.0) % MAX_VARIABLES] = *operand;
        } else {
            self.take_special(f, rule, take, operand, is_swapped)?;
        }
        self.progress += 1;
        Ok(())
    }

    #[inline(never)]
    fn take_special(
        &mut self,
        f: &Function,
        rule: &Rule,
        take: &Take,
        operand: &Operand,
        is_swapped: bool,
    ) -> Result<(), Mismatch> {
        let (var, operand) = match *operand {
            Operand::Predicate(predicate) if is_swapped => {
                (take.var, Operand::Predicate(predicate.swapped()))
            }
            operand => (take.var, operand),
        };
        if take.test == Test::Repeat {
            let earlier = self.operand(var);
            let is_same =
                if earlier.reg().is_some() { earlier.reg() == operand.reg() } else { earlier == operand };
            return if is_same { Ok(()) } else { Err(Mismatch::Repeat(var, operand)) };
        }
        if !has_form(f, &rule.pattern.variable(var).form, operand) {
            return Err(Mismatch::Form(var, operand));
        }
        if let Some(reg) = operand.reg().filter(|&reg| take.ty != Llt::UNTYPED && f.ty(reg) != take.ty) {
            return Err(Mismatch::Type(var, reg));
        }
        self.operands[usize::from(var.0) % MAX_VARIABLES] = operand;
        Ok(())
    }
}

/// Whether `operand` has `form`, which is one with no variable beneath it.
#[inline]
fn has_form(f: &Function, form: &Form, operand: Operand) -> bool {
    match (form, operand) {
        (Form::Opaque, _) => true,
        (Form::Const, Operand::Reg(reg, _)) => f.splat_literal(reg).is_some(),
        (&Form::Int(value), Operand::Reg(reg, _)) => {
            f.splat_literal(reg).is_some_and(|literal| reads_as(f, literal, value))
        }
        (&Form::Float(value), Operand::Reg(reg, _)) => f
            .splat_literal(reg)
            .is_some_and(|literal| float_bits(value, literal.width()) == Some(f.bits(literal))),
        (Form::Lanes, Operand::Reg(reg, _)) => has_constant_lanes(f, reg),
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
    }
}

/// Whether `literal` reads as `number`, signed or unsigned.
#[inline(always)]
pub fn reads_as(f: &Function, literal: Literal, number: i128) -> bool {
    match literal.to_i64() {
        Some(value) if value >= 0 || number <= 0 => i128::from(value) == number,
        _ => is_read_from(f, literal, number),
    }
}

#[inline(never)]
fn is_read_from(f: &Function, literal: Literal, number: i128) -> bool {
    match Word::new(literal.width(), literal.payload() as u64) {
        Some(word) => word.is(number),
        None => Number::Known(number).is_read_from(&Concrete, &f.bits(literal)),
    }
}

/// Whether `inst` has memory operands, and none is volatile or atomic.
pub fn is_simple(f: &Function, inst: Inst) -> bool {
    !f.accesses(inst).is_empty() && f.accesses(inst).iter().all(|access| access.is_simple())
}

/// The number in an immediate or a typed integer.
#[inline]
pub fn immediate(operand: Operand) -> Option<i64> {
    if let Operand::Int(literal) = operand { literal.to_i64() } else { operand.imm() }
}

/// Whether `reg` is a constant, or a vector built from constants.
#[inline]
pub fn has_constant_lanes(f: &Function, reg: Reg) -> bool {
    if f.ty(reg).is_vector() { is_constant_vector(f, reg) } else { f.literal(reg).is_some() }
}

#[inline(never)]
fn is_constant_vector(f: &Function, reg: Reg) -> bool {
    match f.def_by(reg, Opcode::G_BUILD_VECTOR) {
        Some(vector) => f.arg_regs(vector).all(|lane| f.literal(lane).is_some()),
        None => f.splat_literal(reg).is_some(),
    }
}

/// The operand that is every lane of `vector`. A selection pattern must take whatever a table calls a splat, so it
/// also fills undefined lanes. A combine may not, as the operand may be poison.
fn repeated_lane(f: &Function, vector: Reg, kind: RuleKind) -> Option<&[Operand]> {
    let def =
        f.def_by(vector, Opcode::G_BUILD_VECTOR).or_else(|| f.def_by(vector, Opcode::G_SPLAT_VECTOR))?;
    let first = f.arg(def, 0);
    let source = match f.arg_regs(def).all(|lane| lane == first) {
        true => first,
        false if kind == RuleKind::Pattern => splat_source(f, vector)?,
        false => return None,
    };
    let place = f.arg_regs(def).position(|lane| lane == source)?;
    (f.ty(source) == f.ty(vector).element()).then(|| &f.args(def)[place..=place])
}
