//! The opcodes that move bits and lanes about, and the reductions.

use smallvec::{SmallVec, smallvec};

use super::evaluate::{Call, evaluate_lane};
use super::{Arithmetic, Execution, Lane, Unmodelled, Value, permission};
use crate::mir::{Bits, Llt, Opcode as O};

/// Each reduction, with the opcode that combines two lanes.
const REDUCTIONS: [(O, O); 17] = [
    (O::G_VECREDUCE_ADD, O::G_ADD),
    (O::G_VECREDUCE_MUL, O::G_MUL),
    (O::G_VECREDUCE_AND, O::G_AND),
    (O::G_VECREDUCE_OR, O::G_OR),
    (O::G_VECREDUCE_XOR, O::G_XOR),
    (O::G_VECREDUCE_SMAX, O::G_SMAX),
    (O::G_VECREDUCE_SMIN, O::G_SMIN),
    (O::G_VECREDUCE_UMAX, O::G_UMAX),
    (O::G_VECREDUCE_UMIN, O::G_UMIN),
    (O::G_VECREDUCE_FADD, O::G_FADD),
    (O::G_VECREDUCE_FMUL, O::G_FMUL),
    (O::G_VECREDUCE_FMAX, O::G_FMAXNUM),
    (O::G_VECREDUCE_FMIN, O::G_FMINNUM),
    (O::G_VECREDUCE_FMAXIMUM, O::G_FMAXIMUM),
    (O::G_VECREDUCE_FMINIMUM, O::G_FMINIMUM),
    (O::G_VECREDUCE_SEQ_FADD, O::G_FADD),
    (O::G_VECREDUCE_SEQ_FMUL, O::G_FMUL),
];

pub(super) fn evaluate<D: Execution>(call: &Call<'_, D>) -> Result<SmallVec<[Value<D>; 1]>, Unmodelled> {
    let (d, opcode, values, ty) = (call.d, call.op.opcode, &call.values, call.op.results[0]);
    let Some(&first) = values.first() else { return Err(Unmodelled::Opcode(opcode)) };
    let all_lanes = || values.iter().flat_map(|value| value.lanes.iter().cloned());
    let narrowed = |lane: &Lane<D>| Lane::new(d.zext_or_trunc(&lane.bits, ty.width()), lane.poison.clone());
    // Where `part` starts within `whole`, in units of `size`.
    let start = |size: fn(Llt) -> u32, part: Llt, whole: Llt| {
        let start = call.known_imm()?;
        call.require(start.saturating_add(size(part)) <= size(whole)).map(|()| start)
    };
    let result = match opcode {
        O::G_BITCAST => first.bitcast(d, ty, call.op.machine.endianness),
        O::G_MERGE_VALUES => Value::slice(d, &all_lanes().collect::<SmallVec<[_; 4]>>(), 0, ty),
        O::G_BUILD_VECTOR | O::G_CONCAT_VECTORS => Value { ty, lanes: all_lanes().collect() },
        O::G_BUILD_VECTOR_TRUNC => Value { ty, lanes: all_lanes().map(|lane| narrowed(&lane)).collect() },
        O::G_SPLAT_VECTOR => {
            call.require(!first.ty.is_vector() && first.ty.width() >= ty.width())?;
            Value::from_fn(ty, |_| narrowed(&first.lanes[0]))
        }
        O::G_UNMERGE_VALUES => {
            let piece = |index| Value::slice(d, &first.lanes, index * ty.size(), ty);
            return Ok((0..call.op.results.len() as u32).map(piece).collect());
        }
        O::G_EXTRACT => Value::slice(d, &first.lanes, start(Llt::size, ty, first.ty)?, ty),
        O::G_EXTRACT_SUBVECTOR => {
            Value::slice(d, &first.lanes, start(Llt::lanes, ty, first.ty)? * ty.width(), ty)
        }
        O::G_INSERT => insert(d, first, values[1], start(Llt::size, values[1].ty, ty)?),
        O::G_INSERT_SUBVECTOR => {
            insert(d, first, values[1], start(Llt::lanes, values[1].ty, ty)? * ty.width())
        }
        O::G_EXTRACT_VECTOR_ELT => {
            let index = &values[1].lanes[0];
            let chosen = first.lanes.iter().zip(0..).fold(Lane::poison(d, ty.width()), |rest, (lane, i)| {
                Lane::choose(d, &is_index(d, &index.bits, i), lane, &rest)
            });
            Value { ty, lanes: smallvec![chosen.poison_if(d, &index.poison)] }
        }
        O::G_INSERT_VECTOR_ELT => {
            let index = &values[2].lanes[0];
            let outside = d.or(&index.poison, &d.not(&d.below(&index.bits, ty.lanes())));
            Value::from_fn(ty, |i| {
                Lane::choose(d, &is_index(d, &index.bits, i), &values[1].lanes[0], &first.lanes[i as usize])
                    .poison_if(d, &outside)
            })
        }
        O::G_SHUFFLE_VECTOR => {
            let sources: Vec<_> = all_lanes().collect();
            let in_range = call.mask.iter().flatten().all(|&source| (source as usize) < sources.len());
            call.require(in_range && call.mask.len() == ty.lanes() as usize)?;
            Value::from_fn(ty, |i| match call.mask[i as usize] {
                Some(source) => sources[source as usize].clone(),
                None => Lane::poison(d, ty.width()),
            })
        }
        O::G_VECTOR_COMPRESS => compress(call)?,
        _ => {
            let reduction = REDUCTIONS.iter().find(|(reduction, _)| *reduction == opcode);
            let &(_, step) = reduction.ok_or(Unmodelled::Opcode(opcode))?;
            call.require(values.iter().all(|value| value.ty.element() == ty))?;
            let mut total = first.lanes[0].clone();
            for lane in all_lanes().skip(1) {
                total = evaluate_lane(call, step, &[&total, &lane])?.first;
            }
            if matches!(opcode, O::G_VECREDUCE_FADD | O::G_VECREDUCE_FMUL) && first.lanes.len() > 2 {
                total = Lane::choose(d, &permission::taken(d), &by_halves(call, step, &first.lanes)?, &total);
            }
            Value { ty, lanes: smallvec![total] }
        }
    };
    Ok(smallvec![result])
}

/// The other order that an unordered reduction may take here: halves are combined until one lane is left. Each set bit
/// of the lane count is a piece that joins the total when that has its length.
fn by_halves<D: Execution>(call: &Call<'_, D>, step: O, lanes: &[Lane<D>]) -> Result<Lane<D>, Unmodelled> {
    let combine = |a: &[Lane<D>], b: &[Lane<D>]| -> Result<Vec<Lane<D>>, Unmodelled> {
        a.iter().zip(b).map(|(a, b)| Ok(evaluate_lane(call, step, &[a, b])?.first)).collect()
    };
    let (head, mut rest) = lanes.split_at(1 << lanes.len().ilog2());
    let mut total = head.to_vec();
    while total.len() > 1 {
        let (low, high) = total.split_at(total.len() / 2);
        total = combine(low, high)?;
        if let Some(piece) = rest.split_off(..total.len()) {
            total = combine(&total, piece)?;
        }
    }
    Ok(total.remove(0))
}

fn is_index<D: Execution>(d: &D, index: &D::Bits, lane: u32) -> D::Bool {
    let width = d.width(index);
    d.and(
        &d.truth(lane.unbounded_shr(width) == 0),
        &d.equal(index, &d.constant(Bits::new(width, lane.into()))),
    )
}

/// `whole` with `part` in place of its bits from `start` up.
fn insert<D: Execution>(d: &D, whole: &Value<D>, part: &Value<D>, start: u32) -> Value<D> {
    let width = whole.ty.width();
    Value::from_fn(whole.ty, |i| {
        let (low, high) = (i * width, (i + 1) * width);
        let (from, to) = (start.clamp(low, high), (start + part.ty.size()).clamp(low, high));
        let pieces = [(whole, low, from, 0), (part, from, to, start), (whole, to, high, 0)];
        let pieces = pieces.into_iter().filter(|(_, from, to, _)| from < to);
        let (bits, poison): (Vec<_>, Vec<_>) = pieces
            .map(|(value, from, to, base)| Lane::slice(d, &value.lanes, from - base, to - from))
            .map(|lane| (lane.bits, lane.poison))
            .unzip();
        Lane::new(d.join(&bits), d.any(poison))
    })
}

/// The selected lanes packed at the front of the pass-through vector.
fn compress<D: Execution>(call: &Call<'_, D>) -> Result<Value<D>, Unmodelled> {
    let (d, values) = (call.d, &call.values);
    call.require(values[1].ty.same_lanes(values[0].ty))?;
    let mut result = values[2].clone();
    let (mut count, mut poison) = (d.int(32, 0), d.truth(false));
    for (lane, selector) in values[0].lanes.iter().zip(&values[1].lanes) {
        let (selected, is_poison) = call.truth(1, selector);
        poison = d.or(&poison, &is_poison);
        for (slot, i) in result.lanes.iter_mut().zip(0..) {
            let here = d.and(&selected, &is_index(d, &count, i));
            *slot = Lane::choose(d, &here, lane, slot).poison_if(d, &poison);
        }
        count = d.add(&count, &d.indicator(&selected, 32));
    }
    Ok(result)
}
