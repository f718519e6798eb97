//! How values become bytes in memory and back, and what an atomic update stores.

use smallvec::smallvec;

use super::{Arg, Arithmetic, Domain, Execution, Lane, Operation, Unmodelled, Value, evaluate};
use crate::mir::{Endianness, Flags, Llt, Machine, Opcode as O};

/// The type in memory of a register of type `ty` whose memory operand says `stated`.
pub(crate) fn memory_type(opcode: O, ty: Llt, stated: Llt) -> Result<Llt, Unmodelled> {
    if ty.is_scalable() || stated.is_scalable() {
        return Err(Unmodelled::Scalable);
    }
    match stated.size() {
        0 => Ok(ty),
        size if size == ty.size() => Ok(ty),
        size if size < ty.size() && size.is_multiple_of(ty.lanes()) => Ok(ty.with_width(size / ty.lanes())),
        _ => Err(Unmodelled::Malformed(opcode)),
    }
}

/// The bytes that hold `value` truncated to `memory`, from the lowest address. Spare bits are zero.
pub(crate) fn to_bytes<D: Domain>(d: &D, value: &Value<D>, memory: Llt, order: Endianness) -> Vec<Lane<D>> {
    let narrow = |lane: &Lane<D>| Lane::new(d.zext_or_trunc(&lane.bits, memory.width()), lane.poison.clone());
    let lanes: Vec<_> = value.by_significance(order).iter().map(narrow).collect();
    let byte = |low: u32| {
        let part = Lane::slice(d, &lanes, low, (memory.size() - low).min(8));
        Lane::new(d.zext_or_trunc(&part.bits, 8), part.poison)
    };
    let mut bytes: Vec<_> = (0..memory.size()).step_by(8).map(byte).collect();
    if order == Endianness::Big {
        bytes.reverse();
    }
    bytes
}

/// What the load `opcode` of `memory` gives as a `ty`. It is poison if a spare bit is set, since no store
/// of that type leaves one.
pub(crate) fn from_bytes<D: Execution>(
    d: &D,
    opcode: O,
    mut bytes: Vec<Lane<D>>,
    memory: Llt,
    ty: Llt,
    order: Endianness,
) -> Value<D> {
    if order == Endianness::Big {
        bytes.reverse();
    }
    let stray = match memory.size() % 8 {
        0 => d.truth(false),
        used => d.is_nonzero(&d.extract(&bytes[bytes.len() - 1].bits, used, 8 - used)),
    };
    let widen = |lane: Lane<D>| {
        let bits = match opcode {
            O::G_SEXTLOAD | O::G_INDEXED_SEXTLOAD => d.sext_or_trunc(&lane.bits, ty.width()),
            O::G_ZEXTLOAD | O::G_INDEXED_ZEXTLOAD => d.zext_or_trunc(&lane.bits, ty.width()),
            _ => Lane::any_extend(d, &lane.bits, ty.width()),
        };
        Lane::new(bits, lane.poison).poison_if(d, &stray)
    };
    Value {
        ty,
        lanes: Value::slice(d, &bytes, 0, memory).by_significance(order).into_iter().map(widen).collect(),
    }
}

/// The atomic updates that store what another opcode computes from the old value and the operand.
const UPDATES: [(O, O); 16] = [
    (O::G_ATOMICRMW_ADD, O::G_ADD),
    (O::G_ATOMICRMW_SUB, O::G_SUB),
    (O::G_ATOMICRMW_AND, O::G_AND),
    (O::G_ATOMICRMW_OR, O::G_OR),
    (O::G_ATOMICRMW_XOR, O::G_XOR),
    (O::G_ATOMICRMW_MAX, O::G_SMAX),
    (O::G_ATOMICRMW_MIN, O::G_SMIN),
    (O::G_ATOMICRMW_UMAX, O::G_UMAX),
    (O::G_ATOMICRMW_UMIN, O::G_UMIN),
    (O::G_ATOMICRMW_USUB_SAT, O::G_USUBSAT),
    (O::G_ATOMICRMW_FADD, O::G_FADD),
    (O::G_ATOMICRMW_FSUB, O::G_FSUB),
    (O::G_ATOMICRMW_FMAX, O::G_FMAXNUM),
    (O::G_ATOMICRMW_FMIN, O::G_FMINNUM),
    (O::G_ATOMICRMW_FMAXIMUM, O::G_FMAXIMUM),
    (O::G_ATOMICRMW_FMINIMUM, O::G_FMINIMUM),
];

/// What the read-modify-write `opcode` stores in place of `old`.
pub(crate) fn update<D: Execution>(
    d: &D,
    machine: &Machine,
    opcode: O,
    old: &Value<D>,
    operand: &Value<D>,
) -> Result<Value<D>, Unmodelled> {
    if let Some(&(_, opcode)) = UPDATES.iter().find(|(update, _)| *update == opcode) {
        let operation = Operation { opcode, flags: Flags::empty(), results: &[old.ty], machine };
        return Ok(evaluate(d, operation, &[Arg::Value(old), Arg::Value(operand)])?.results.remove(0));
    }
    let (a, b) = (&old.lanes[0].bits, &operand.lanes[0].bits);
    let bits = match opcode {
        O::G_ATOMICRMW_XCHG => return Ok(operand.clone()),
        _ if old.ty.is_vector() => return Err(Unmodelled::Malformed(opcode)),
        O::G_ATOMICRMW_NAND => d.bit_not(&d.bit_and(a, b)),
        O::G_ATOMICRMW_UINC_WRAP => d.choose(&d.ult(a, b), &d.add(a, &d.like(a, 1)), &d.like(a, 0)),
        O::G_ATOMICRMW_UDEC_WRAP => d.choose(&d.or(&d.is_zero(a), &d.ult(b, a)), b, &d.sub(a, &d.like(a, 1))),
        O::G_ATOMICRMW_USUB_COND => d.choose(&d.ult(a, b), a, &d.sub(a, b)),
        _ => return Err(Unmodelled::Opcode(opcode)),
    };
    let poison = d.or(&old.lanes[0].poison, &operand.lanes[0].poison);
    Ok(Value { ty: old.ty, lanes: smallvec![Lane::new(bits, poison)] })
}
