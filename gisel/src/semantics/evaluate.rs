//! The meaning of one instruction that computes values from values.

use smallvec::{SmallVec, smallvec};

use super::{Arithmetic, Domain, Execution, Freedom, Lane, Value, float, integer, structure};
use crate::mir::{Flags, Function, Llt, Machine, Opcode, Operand, Predicate, Shape, Traits};

/// An instruction without its arguments.
#[derive(Clone, Copy, Debug)]
pub struct Operation<'a> {
    /// What it does.
    pub opcode: Opcode,
    /// Its flags.
    pub flags: Flags,
    /// The types of its results.
    pub results: &'a [Llt],
    /// The machine that it runs on.
    pub machine: &'a Machine,
}

/// One argument of an instruction.
pub enum Arg<'a, D: Domain> {
    /// A register's contents.
    Value(&'a Value<D>),
    /// An immediate of 64 bits, or a constant's bits.
    Imm(D::Bits),
    /// A predicate.
    Predicate(Predicate),
    /// A shuffle mask.
    Mask(&'a [Option<u32>]),
    /// No operand, but flags that the instruction has under a condition.
    Flags(Flags, D::Bool),
}

impl<'a, D: Domain> Arg<'a, D> {
    /// The argument that `operand` of `f` spells, unless it is a register or has no value.
    pub fn of_constant(d: &D, f: &'a Function, operand: Operand) -> Option<Self> {
        Some(match operand {
            Operand::Imm(value) => Arg::Imm(d.int(64, value)),
            Operand::Int(literal) | Operand::Float(_, literal) => Arg::Imm(d.constant(f.bits(literal))),
            Operand::Predicate(predicate) => Arg::Predicate(predicate),
            Operand::Mask(mask) => Arg::Mask(f.mask(mask)),
            _ => return None,
        })
    }
}

/// What an instruction does.
pub struct Evaluation<D: Domain> {
    /// Its results.
    pub results: SmallVec<[Value<D>; 1]>,
    /// Whether it has undefined behaviour.
    pub undefined: D::Bool,
}

/// Why an instruction has no meaning here.
#[derive(Clone, Copy, PartialEq, Eq, Debug, thiserror::Error)]
pub enum Unmodelled {
    /// The opcode does more than compute values, or does so in a way that the target defines.
    #[error("{0} is not modelled")]
    Opcode(Opcode),
    /// No valid function holds such an instruction.
    #[error("the operands don't suit {0}")]
    Malformed(Opcode),
    /// Its size is not known.
    #[error("scalable vectors are not modelled")]
    Scalable,
}

/// An instruction with its arguments sorted by kind, as the definitions of opcodes read them.
pub(super) struct Call<'a, D: Domain> {
    pub d: &'a D,
    pub op: Operation<'a>,
    pub values: SmallVec<[&'a Value<D>; 3]>,
    imm: Option<&'a D::Bits>,
    pub predicate: Option<Predicate>,
    pub mask: &'a [Option<u32>],
    optional_flags: Vec<(Flags, &'a D::Bool)>,
}

impl<'a, D: Execution> Call<'a, D> {
    pub fn malformed(&self) -> Unmodelled {
        Unmodelled::Malformed(self.op.opcode)
    }

    pub fn require(&self, condition: bool) -> Result<(), Unmodelled> {
        if condition { Ok(()) } else { Err(self.malformed()) }
    }

    pub fn imm(&self) -> Result<&'a D::Bits, Unmodelled> {
        self.imm.ok_or(self.malformed())
    }

    /// The immediate, where it decides which bits or lanes are meant.
    pub fn known_imm(&self) -> Result<u32, Unmodelled> {
        Ok(self.d.known_bits(self.imm()?).ok_or(Unmodelled::Opcode(self.op.opcode))?.to_amount())
    }

    /// The lane width of the first result.
    pub fn width(&self) -> u32 {
        self.op.results[0].width()
    }

    /// Whether `flag` is set and `violated` says that its promise is broken.
    #[inline]
    pub fn breaks(&self, flag: Flags, violated: impl FnOnce() -> D::Bool) -> D::Bool {
        if self.may_have(flag) { self.d.and(&self.has(flag), &violated()) } else { self.d.truth(false) }
    }

    /// Whether the instruction can have one of `flags`.
    #[inline]
    pub fn may_have(&self, flags: Flags) -> bool {
        self.op.flags.intersects(flags) || self.optional_flags.iter().any(|(some, _)| some.intersects(flags))
    }

    /// Whether it has one of `flags`.
    pub fn has(&self, flags: Flags) -> D::Bool {
        let optional = self.optional_flags.iter().filter(|(some, _)| some.intersects(flags));
        optional.fold(self.d.truth(self.op.flags.intersects(flags)), |any, (_, has)| self.d.or(&any, has))
    }

    /// `truth` as a lane of result `index`.
    pub fn boolean(&self, index: usize, truth: &D::Bool) -> D::Bits {
        let ty = self.op.results[index];
        Lane::boolean(self.d, truth, ty.width(), self.op.machine.booleans(ty))
    }

    /// The truth in `lane` of register argument `index`, and whether it is poison.
    pub fn truth(&self, index: usize, lane: &Lane<D>) -> (D::Bool, D::Bool) {
        lane.to_truth(self.d, self.op.machine.booleans(self.values[index].ty))
    }
}

/// One lane of each result, before the poison of the operands is added.
pub(super) struct LaneResult<D: Domain> {
    pub first: Lane<D>,
    pub second: Option<D::Bits>,
    pub undefined: Option<D::Bool>,
}

impl<D: Domain> From<Lane<D>> for LaneResult<D> {
    #[inline]
    fn from(first: Lane<D>) -> Self {
        LaneResult { first, second: None, undefined: None }
    }
}

/// Runs `op` on `args`. The types must have passed [`Opcode::check_types`].
pub fn evaluate<D: Execution>(
    d: &D,
    op: Operation<'_>,
    args: &[Arg<'_, D>],
) -> Result<Evaluation<D>, Unmodelled> {
    let (opcode, info) = (op.opcode, op.opcode.info());
    if !opcode.is_generic() || op.results.is_empty() || opcode.has(Traits::LOADS | Traits::STORES) {
        return Err(Unmodelled::Opcode(opcode));
    }
    let (values, optional_flags) = Default::default();
    let mut call = Call { d, op, values, imm: None, predicate: None, mask: &[], optional_flags };
    for arg in args {
        match arg {
            Arg::Value(value) => call.values.push(value),
            Arg::Imm(bits) => call.imm = Some(bits),
            Arg::Predicate(predicate) => call.predicate = Some(*predicate),
            Arg::Mask(mask) => call.mask = mask,
            Arg::Flags(flags, condition) => call.optional_flags.push((*flags, condition)),
        }
    }
    call.require(info.accepts_counts(op.results.len(), args.len() - call.optional_flags.len()))?;
    if op.results[0].is_scalable() || call.values.iter().any(|value| value.ty.is_scalable()) {
        return Err(Unmodelled::Scalable);
    }
    let (ty, values) = (op.results[0], &call.values);
    let result = match opcode {
        Opcode::G_IMPLICIT_DEF => {
            Value::from_fn(ty, |_| Lane::defined(d, d.arbitrary(Freedom::Undef, ty.width())))
        }
        Opcode::G_CONSTANT | Opcode::G_FCONSTANT => {
            Value::splat(d, ty, &d.sext_or_trunc(call.imm()?, ty.width()))
        }
        Opcode::G_VSCALE => {
            let vscale = d.vscale(ty.width()).ok_or(Unmodelled::Scalable)?;
            Value::splat(d, ty, &d.mul(&vscale, &d.sext_or_trunc(call.imm()?, ty.width())))
        }
        Opcode::G_STEP_VECTOR => {
            let step = d.sext_or_trunc(call.imm()?, ty.width());
            Value::from_fn(ty, |i| Lane::defined(d, d.mul(&step, &d.like(&step, i.into()))))
        }
        Opcode::G_CONSTANT_FOLD_BARRIER => values[0].clone(),
        Opcode::G_FREEZE => Value::from_fn(ty, |i| {
            let lane = &values[0].lanes[i as usize];
            Lane::defined(d, d.choose(&lane.poison, &d.arbitrary(Freedom::Frozen, ty.width()), &lane.bits))
        }),
        Opcode::G_SELECT => Value::from_fn(ty, |i| {
            let (truth, poison) = call.truth(0, lane(values[0], i));
            let chosen = Lane::choose(d, &truth, lane(values[1], i), lane(values[2], i));
            float::apply_result_flags(&call, chosen).poison_if(d, &poison)
        }),
        Opcode::G_FPOWI => return lanewise(&call),
        _ if matches!(info.shape, Shape::Lanewise | Shape::Widening | Shape::Narrowing) => {
            return lanewise(&call);
        }
        _ => return Ok(Evaluation { results: structure::evaluate(&call)?, undefined: d.truth(false) }),
    };
    Ok(Evaluation { results: smallvec![result], undefined: d.truth(false) })
}

/// Lane `index` of `value`. A scalar stands for every lane.
#[inline]
fn lane<D: Domain>(value: &Value<D>, index: u32) -> &Lane<D> {
    value.lanes.get(index as usize).unwrap_or(&value.lanes[0])
}

/// An opcode whose result lanes are poison wherever an operand's lane is.
fn lanewise<D: Execution>(call: &Call<'_, D>) -> Result<Evaluation<D>, Unmodelled> {
    let d = call.d;
    let mut results: SmallVec<[Value<D>; 1]> =
        call.op.results.iter().map(|&ty| Value { ty, lanes: SmallVec::new() }).collect();
    let mut undefined = d.truth(false);
    for index in 0..call.op.results[0].lanes() {
        let lanes: SmallVec<[&Lane<D>; 3]> = call.values.iter().map(|value| lane(value, index)).collect();
        let result = evaluate_lane(call, call.op.opcode, &lanes)?;
        if let Some(second) = result.second {
            results[1].lanes.push(Lane::new(second, result.first.poison.clone()));
        }
        results[0].lanes.push(result.first);
        if let Some(here) = result.undefined {
            undefined = d.or(&undefined, &here);
        }
    }
    Ok(Evaluation { results, undefined })
}

/// One lane of the lanewise `opcode`, which a reduction names in place of its own.
pub(super) fn evaluate_lane<D: Execution>(
    call: &Call<'_, D>,
    opcode: Opcode,
    lanes: &[&Lane<D>],
) -> Result<LaneResult<D>, Unmodelled> {
    let mut result = if opcode.has_floats() {
        float::evaluate(call, opcode, lanes)?
    } else {
        integer::evaluate(call, opcode, lanes)?
    };
    result.first = result.first.poison_if(call.d, &call.d.any(lanes.iter().map(|lane| lane.poison.clone())));
    Ok(result)
}
