//! One lane of each integer and pointer opcode.

use super::evaluate::{Call, LaneResult};
use super::{Arithmetic, BinaryOp, Count, Domain, Execution, Lane, Unmodelled};
use crate::mir::{Bits, Flags, Opcode as O, Predicate};

/// The opcodes that read their operands as signed, among those that have an unsigned twin.
#[rustfmt::skip]
fn is_signed(opcode: O) -> bool {
    matches!(opcode,
        O::G_SMIN | O::G_SMAX | O::G_SMULH | O::G_SADDSAT | O::G_SSUBSAT | O::G_SSHLSAT | O::G_ABDS
        | O::G_SAVGFLOOR | O::G_SAVGCEIL | O::G_SDIV | O::G_SREM | O::G_SDIVREM | O::G_ASHR | O::G_SBFX
        | O::G_SADDO | O::G_SSUBO | O::G_SMULO | O::G_SADDE | O::G_SSUBE | O::G_SCMP | O::G_SMULFIX
        | O::G_SMULFIXSAT | O::G_SDIVFIX | O::G_SDIVFIXSAT | O::G_SEXT_INREG | O::G_ASSERT_SEXT)
}

pub(super) fn evaluate<D: Execution>(
    call: &Call<'_, D>,
    opcode: O,
    lanes: &[&Lane<D>],
) -> Result<LaneResult<D>, Unmodelled> {
    let lane = match lanes {
        [a] => unary(call, opcode, &a.bits)?,
        [a, b] => return binary(call, opcode, a, b),
        [a, b, c] => return ternary(call, opcode, &a.bits, &b.bits, c),
        _ => return Err(Unmodelled::Opcode(opcode)),
    };
    Ok(lane.into())
}

fn unary<D: Execution>(call: &Call<'_, D>, opcode: O, a: &D::Bits) -> Result<Lane<D>, Unmodelled> {
    let (d, width) = (call.d, call.width());
    let count = |count| d.zext_or_trunc(&d.count(count, a), width);
    let reversed = |unit: u32| {
        d.join(&(0..width / unit).rev().map(|i| d.extract(a, i * unit, unit)).collect::<Vec<_>>())
    };
    let bits = match opcode {
        O::G_ANYEXT => Lane::any_extend(d, a, width),
        O::G_SEXT => d.sext_or_trunc(a, width),
        O::G_ZEXT => return Ok(Lane::new(d.zext_or_trunc(a, width), call.breaks(Flags::NNEG, || d.sign(a)))),
        O::G_INTTOPTR | O::G_PTRTOINT => d.zext_or_trunc(a, width),
        O::G_TRUNC => {
            let wraps = wraps(call, |signed| d.not(&fits(d, a, width, signed)));
            return Ok(Lane::new(d.zext_or_trunc(a, width), wraps));
        }
        O::G_TRUNC_SSAT_S => saturate(d, a, width, true),
        O::G_TRUNC_USAT_U => saturate(d, a, width, false),
        O::G_TRUNC_SSAT_U => d.choose(&d.sign(a), &d.int(width, 0), &saturate(d, a, width, false)),
        O::G_SEXT_INREG | O::G_ASSERT_SEXT | O::G_ASSERT_ZEXT => {
            let kept = call.imm()?;
            let spare = d.sub(&d.int(width, width.into()), &d.zext_or_trunc(kept, width));
            let extended = shift_right(d, &d.shl(a, &spare), &spare, is_signed(opcode));
            let malformed = d.not(&d.below(&d.sub(kept, &d.like(kept, 1)), width));
            if opcode == O::G_SEXT_INREG {
                return Ok(Lane::new(extended, malformed));
            }
            return Ok(Lane::new(a.clone(), d.or(&malformed, &d.differ(a, &extended))));
        }
        O::G_ASSERT_ALIGN => {
            let low = d.sub(&d.zext_or_trunc(call.imm()?, width), &d.int(width, 1));
            return Ok(Lane::new(a.clone(), d.is_nonzero(&d.bit_and(a, &low))));
        }
        O::G_ABS => d.choose(&d.sign(a), &d.negate(a), a),
        O::G_BSWAP => call.require(width.is_multiple_of(8)).map(|()| reversed(8))?,
        O::G_BITREVERSE => reversed(1),
        O::G_CTLZ => count(Count::LeadingZeros),
        O::G_CTTZ => count(Count::TrailingZeros),
        O::G_CTPOP => count(Count::Ones),
        O::G_CTLZ_ZERO_UNDEF => return Ok(Lane::new(count(Count::LeadingZeros), d.is_zero(a))),
        O::G_CTTZ_ZERO_UNDEF => return Ok(Lane::new(count(Count::TrailingZeros), d.is_zero(a))),
        _ => return Err(Unmodelled::Opcode(opcode)),
    };
    Ok(Lane::defined(d, bits))
}

fn binary<D: Execution>(
    call: &Call<'_, D>,
    opcode: O,
    left: &Lane<D>,
    right: &Lane<D>,
) -> Result<LaneResult<D>, Unmodelled> {
    let (d, a, b, signed) = (call.d, &left.bits, &right.bits, is_signed(opcode));
    let width = d.width(a);
    let wide = |extra: u32| (d.resize(a, width + extra, signed), d.resize(b, width + extra, signed));
    let lane = |bits, poison| Ok(Lane::new(bits, poison).into());
    let arithmetic = match opcode {
        O::G_ADD | O::G_UADDO | O::G_SADDO | O::G_UADDSAT | O::G_SADDSAT => BinaryOp::Add,
        O::G_SUB | O::G_USUBO | O::G_SSUBO | O::G_USUBSAT | O::G_SSUBSAT => BinaryOp::Sub,
        _ => BinaryOp::Mul,
    };
    let bits = match opcode {
        O::G_ADD | O::G_SUB | O::G_MUL => {
            let wraps = wraps(call, |signed| overflows(d, arithmetic, a, b, signed));
            return lane(d.binary(arithmetic, a, b), wraps);
        }
        O::G_UADDO | O::G_SADDO | O::G_USUBO | O::G_SSUBO | O::G_UMULO | O::G_SMULO => {
            let second = Some(call.boolean(1, &overflows(d, arithmetic, a, b, signed)));
            return Ok(LaneResult { second, ..Lane::defined(d, d.binary(arithmetic, a, b)).into() });
        }
        O::G_UADDSAT | O::G_SADDSAT | O::G_USUBSAT | O::G_SSUBSAT => {
            let low = if signed { d.sign(a) } else { d.truth(arithmetic == BinaryOp::Sub) };
            let overflows = overflows(d, arithmetic, a, b, signed);
            d.choose(&overflows, &extreme(d, &low, width, signed), &d.binary(arithmetic, a, b))
        }
        O::G_AND => d.bit_and(a, b),
        O::G_XOR => d.bit_xor(a, b),
        O::G_OR => {
            return lane(d.bit_or(a, b), call.breaks(Flags::DISJOINT, || d.is_nonzero(&d.bit_and(a, b))));
        }
        O::G_SMIN | O::G_UMIN => d.choose(&d.less(a, b, signed), a, b),
        O::G_SMAX | O::G_UMAX => d.choose(&d.less(a, b, signed), b, a),
        O::G_ABDS | O::G_ABDU => d.choose(&d.less(a, b, signed), &d.sub(b, a), &d.sub(a, b)),
        O::G_UMULH | O::G_SMULH => {
            let (a, b) = wide(width);
            d.extract(&d.mul(&a, &b), width, width)
        }
        O::G_UAVGFLOOR | O::G_SAVGFLOOR | O::G_UAVGCEIL | O::G_SAVGCEIL => {
            let (a, b) = wide(1);
            let up = d.like(&a, matches!(opcode, O::G_UAVGCEIL | O::G_SAVGCEIL).into());
            d.extract(&d.add(&d.add(&a, &b), &up), 1, width)
        }
        O::G_UDIV | O::G_SDIV | O::G_UREM | O::G_SREM | O::G_UDIVREM | O::G_SDIVREM => {
            return Ok(divide(call, opcode, left, right));
        }
        O::G_SHL | O::G_LSHR | O::G_ASHR | O::G_USHLSAT | O::G_SSHLSAT => {
            return Ok(shift(call, opcode, a, b).into());
        }
        O::G_ROTL | O::G_ROTR => funnel(d, a, a, b, opcode == O::G_ROTL),
        O::G_ICMP => {
            let Some(Predicate::Int(predicate)) = call.predicate else { return Err(call.malformed()) };
            let mixed = call.breaks(Flags::SAMESIGN, || d.either(&d.sign(a), &d.sign(b)));
            return lane(call.boolean(0, &d.compare(predicate, a, b)), mixed);
        }
        O::G_SCMP | O::G_UCMP => {
            call.require(call.width() >= 2)?;
            let greater = d.indicator(&d.less(b, a, signed), call.width());
            d.choose(&d.less(a, b, signed), &d.like(&greater, -1), &greater)
        }
        O::G_PTRMASK => d.bit_and(a, &d.bit_not(&d.zext_or_trunc(&d.bit_not(b), width))),
        O::G_PTR_ADD => {
            let offset = d.sext_or_trunc(b, width);
            let sum = d.add(a, &offset);
            let poison = d.any([
                call.breaks(Flags::NUW, || d.ult(&sum, a)),
                call.breaks(Flags::NUSW | Flags::INBOUNDS, || d.either(&d.ult(&sum, a), &d.sign(&offset))),
                call.breaks(Flags::INBOUNDS, || d.not(&d.same_object(a, &sum))),
            ]);
            return lane(sum, poison);
        }
        O::G_SMULFIX | O::G_UMULFIX | O::G_SMULFIXSAT | O::G_UMULFIXSAT => {
            let (a, b) = wide(width);
            let scale = d.zext_or_trunc(call.imm()?, 2 * width);
            let exact = shift_right(d, &d.mul(&a, &b), &scale, signed);
            return Ok(fixed_point(d, opcode, &exact, width).into());
        }
        O::G_SDIVFIX | O::G_UDIVFIX | O::G_SDIVFIXSAT | O::G_UDIVFIXSAT => {
            let (a, b) = wide(width + u32::from(signed));
            let a = d.shl(&a, &d.zext_or_trunc(call.imm()?, d.width(&a)));
            let floor = if signed {
                let rest = d.binary(BinaryOp::SRem, &a, &b);
                let rounded_up = d.and(&d.is_nonzero(&rest), &d.either(&d.sign(&rest), &d.sign(&b)));
                d.sub(&d.binary(BinaryOp::SDiv, &a, &b), &d.indicator(&rounded_up, d.width(&a)))
            } else {
                d.binary(BinaryOp::UDiv, &a, &b)
            };
            let undefined = Some(d.or(&right.poison, &d.is_zero(&b)));
            return Ok(LaneResult { undefined, ..fixed_point(d, opcode, &floor, width).into() });
        }
        _ => return Err(Unmodelled::Opcode(opcode)),
    };
    lane(bits, d.truth(false))
}

fn ternary<D: Execution>(
    call: &Call<'_, D>,
    opcode: O,
    a: &D::Bits,
    b: &D::Bits,
    third: &Lane<D>,
) -> Result<LaneResult<D>, Unmodelled> {
    let (d, c, width, signed) = (call.d, &third.bits, call.width(), is_signed(opcode));
    match opcode {
        O::G_FSHL | O::G_FSHR => Ok(Lane::defined(d, funnel(d, a, b, c, opcode == O::G_FSHL)).into()),
        O::G_UBFX | O::G_SBFX => {
            let room = d.width(b).max(width.ilog2() + 1) + 1;
            let end = d.add(&d.zext_or_trunc(b, room), &d.zext_or_trunc(c, room));
            let outside = d.or(&d.is_zero(c), &d.not(&d.below(&end, width + 1)));
            let rest = |bits| d.sub(&d.int(width, width.into()), &d.zext_or_trunc(bits, width));
            Ok(Lane::new(shift_right(d, &d.shl(a, &rest(&end)), &rest(c), signed), outside).into())
        }
        O::G_UADDE | O::G_SADDE | O::G_USUBE | O::G_SSUBE => {
            let op = if matches!(opcode, O::G_UADDE | O::G_SADDE) { BinaryOp::Add } else { BinaryOp::Sub };
            let (carry, poison) = call.truth(2, third);
            let wide = |bits| d.resize(bits, width + 2, signed);
            let exact = d.binary(op, &d.binary(op, &wide(a), &wide(b)), &d.indicator(&carry, width + 2));
            let second = Some(call.boolean(1, &d.not(&fits(d, &exact, width, signed))));
            Ok(LaneResult { second, ..Lane::new(d.zext_or_trunc(&exact, width), poison).into() })
        }
        _ => Err(Unmodelled::Opcode(opcode)),
    }
}

/// Whether `nuw` or `nsw` is set and `overflows` by that sign.
#[inline]
fn wraps<D: Execution>(call: &Call<'_, D>, overflows: impl Fn(bool) -> D::Bool) -> D::Bool {
    call.d.or(&call.breaks(Flags::NUW, || overflows(false)), &call.breaks(Flags::NSW, || overflows(true)))
}

/// Whether the true sum, difference or product is out of range.
fn overflows<D: Domain>(d: &D, op: BinaryOp, a: &D::Bits, b: &D::Bits, signed: bool) -> D::Bool {
    let (width, result) = (d.width(a), d.binary(op, a, b));
    match (op, signed) {
        (BinaryOp::Add, false) => d.ult(&result, a),
        (BinaryOp::Sub, false) => d.ult(a, b),
        (BinaryOp::Add, true) => d.sign(&d.bit_and(&d.bit_xor(a, &result), &d.bit_xor(b, &result))),
        (BinaryOp::Sub, true) => d.sign(&d.bit_and(&d.bit_xor(a, &result), &d.bit_xor(a, b))),
        _ => {
            let exact = d.binary(op, &d.resize(a, 2 * width, signed), &d.resize(b, 2 * width, signed));
            d.not(&fits(d, &exact, width, signed))
        }
    }
}

/// Whether `wide` keeps its value at `width`.
fn fits<D: Domain>(d: &D, wide: &D::Bits, width: u32, signed: bool) -> D::Bool {
    d.equal(wide, &d.resize(&d.zext_or_trunc(wide, width), d.width(wide), signed))
}

/// The least value of `width` bits if `low`, else the greatest.
pub(super) fn extreme<D: Domain>(d: &D, low: &D::Bool, width: u32, signed: bool) -> D::Bits {
    let least = if signed { Bits::signed_min(width) } else { Bits::zero(width) };
    d.choose(low, &d.constant(least.clone()), &d.constant(least.not()))
}

/// The value of `width` bits that is nearest to `wide`.
fn saturate<D: Domain>(d: &D, wide: &D::Bits, width: u32, signed: bool) -> D::Bits {
    let low = if signed { d.sign(wide) } else { d.truth(false) };
    d.choose(&fits(d, wide, width, signed), &d.zext_or_trunc(wide, width), &extreme(d, &low, width, signed))
}

fn fixed_point<D: Domain>(d: &D, opcode: O, exact: &D::Bits, width: u32) -> Lane<D> {
    let signed = is_signed(opcode);
    if matches!(opcode, O::G_SMULFIXSAT | O::G_UMULFIXSAT | O::G_SDIVFIXSAT | O::G_UDIVFIXSAT) {
        return Lane::defined(d, saturate(d, exact, width, signed));
    }
    Lane::new(d.zext_or_trunc(exact, width), d.not(&fits(d, exact, width, signed)))
}

fn divide<D: Execution>(call: &Call<'_, D>, opcode: O, left: &Lane<D>, right: &Lane<D>) -> LaneResult<D> {
    let (d, a, b, signed) = (call.d, &left.bits, &right.bits, is_signed(opcode));
    let quotient = || d.binary(if signed { BinaryOp::SDiv } else { BinaryOp::UDiv }, a, b);
    let remainder = || d.binary(if signed { BinaryOp::SRem } else { BinaryOp::URem }, a, b);
    let mut undefined = d.or(&right.poison, &d.is_zero(b));
    if signed {
        let least = d.or(&left.poison, &d.equal(a, &d.constant(Bits::signed_min(d.width(a)))));
        undefined = d.or(&undefined, &d.and(&least, &d.equal(b, &d.like(b, -1))));
    }
    let (first, second) = match opcode {
        O::G_UREM | O::G_SREM => (Lane::defined(d, remainder()), None),
        O::G_UDIVREM | O::G_SDIVREM => (Lane::defined(d, quotient()), Some(remainder())),
        _ => (Lane::new(quotient(), call.breaks(Flags::EXACT, || d.is_nonzero(&remainder()))), None),
    };
    LaneResult { first, second, undefined: Some(undefined) }
}

fn shift_right<D: Domain>(d: &D, a: &D::Bits, amount: &D::Bits, signed: bool) -> D::Bits {
    if signed { d.ashr(a, amount) } else { d.lshr(a, amount) }
}

fn shift<D: Execution>(call: &Call<'_, D>, opcode: O, a: &D::Bits, amount: &D::Bits) -> Lane<D> {
    let (d, width, signed) = (call.d, call.width(), is_signed(opcode));
    let too_far = d.not(&d.below(amount, width));
    let amount = &d.zext_or_trunc(amount, width);
    let loses_bits = |signed| d.differ(a, &shift_right(d, &d.shl(a, amount), amount, signed));
    let lane = match opcode {
        O::G_SHL => Lane::new(d.shl(a, amount), wraps(call, loses_bits)),
        O::G_LSHR | O::G_ASHR => {
            let bits = shift_right(d, a, amount, signed);
            let inexact = call.breaks(Flags::EXACT, || d.differ(a, &d.shl(&bits, amount)));
            Lane::new(bits, inexact)
        }
        _ => {
            let limit = extreme(d, &if signed { d.sign(a) } else { d.truth(false) }, width, signed);
            Lane::defined(d, d.choose(&loses_bits(signed), &limit, &d.shl(a, amount)))
        }
    };
    lane.poison_if(d, &too_far)
}

/// `high` above `low`, shifted by `amount` modulo the width: the top half if `left`, else the bottom.
fn funnel<D: Domain>(d: &D, high: &D::Bits, low: &D::Bits, amount: &D::Bits, left: bool) -> D::Bits {
    let width = d.width(high);
    let room = d.width(amount).max(width.ilog2() + 1);
    let amount = d.binary(BinaryOp::URem, &d.zext_or_trunc(amount, room), &d.int(room, width.into()));
    let amount = d.zext_or_trunc(&amount, width);
    let rest = d.sub(&d.int(width, width.into()), &amount);
    let (up, down) = if left { (amount, rest) } else { (rest, amount) };
    d.bit_or(&d.shl(high, &up), &d.lshr(low, &down))
}
