//! One lane of each floating-point opcode, in the default environment.
//!
//! Arithmetic that gives a NaN may give any quiet NaN, and any NaN at all if an operand was signalling.

use smallvec::SmallVec;

use super::evaluate::{Call, LaneResult};
use super::permission::Permissions;
use super::{
    Arg, Arithmetic, Domain, Encoding, Execution, FloatOp, Freedom, Lane, Rounding, Unmodelled, integer,
    permission,
};
use crate::mir::{Bits, Flags, Kind, Opcode as O, Outcomes, Predicate, Slot};

/// The opcodes that round to an integral value, and how.
fn rounding(opcode: O) -> Option<Rounding> {
    Some(match opcode {
        O::G_FCEIL => Rounding::TowardPositive,
        O::G_FFLOOR => Rounding::TowardNegative,
        O::G_INTRINSIC_TRUNC | O::G_FPTOSI | O::G_FPTOUI | O::G_FPTOSI_SAT | O::G_FPTOUI_SAT => {
            Rounding::TowardZero
        }
        O::G_INTRINSIC_ROUND | O::G_LROUND | O::G_LLROUND => Rounding::TiesToAway,
        O::G_FRINT | O::G_FNEARBYINT | O::G_INTRINSIC_ROUNDEVEN => Rounding::TiesToEven,
        O::G_INTRINSIC_LRINT | O::G_INTRINSIC_LLRINT => Rounding::TiesToEven,
        _ => return None,
    })
}

/// The opcode that a strict one computes in the default environment.
fn relaxed(opcode: O) -> O {
    match opcode {
        O::G_STRICT_FADD => O::G_FADD,
        O::G_STRICT_FSUB => O::G_FSUB,
        O::G_STRICT_FMUL => O::G_FMUL,
        O::G_STRICT_FDIV => O::G_FDIV,
        O::G_STRICT_FREM => O::G_FREM,
        O::G_STRICT_FMA => O::G_FMA,
        O::G_STRICT_FSQRT => O::G_FSQRT,
        O::G_STRICT_FLDEXP => O::G_FLDEXP,
        _ => opcode,
    }
}

/// Whether C libraries may round `opcode` differently.
#[rustfmt::skip]
pub(super) fn is_approximate(opcode: O) -> bool {
    matches!(opcode,
        O::G_FPOW | O::G_FPOWI | O::G_FEXP | O::G_FEXP2 | O::G_FEXP10 | O::G_FLOG | O::G_FLOG2 | O::G_FLOG10
        | O::G_FCOS | O::G_FSIN | O::G_FTAN | O::G_FSINCOS | O::G_FACOS | O::G_FASIN | O::G_FATAN
        | O::G_FATAN2 | O::G_FCOSH | O::G_FSINH | O::G_FTANH)
}

/// Whether `opcode` computes a float from an x87 encoding whose integer bit is wrong. The hardware changes such a
/// value and an identity leaves it be, so nothing is claimed of code that does this.
pub(crate) fn reads_noncanonical<D: Domain>(d: &D, opcode: O, args: &[Arg<'_, D>]) -> D::Bool {
    let info = opcode.info();
    let is_float = |slot| holds_float(opcode, slot);
    let only_signs = matches!(opcode, O::G_FNEG | O::G_FABS | O::G_FCOPYSIGN);
    if only_signs || !info.defs.first().copied().is_some_and(is_float) {
        return d.truth(false);
    }
    let floats = args.iter().enumerate().filter_map(|(index, arg)| match arg {
        Arg::Value(value) if is_float(info.use_slot(index)) => {
            Encoding::of_width(value.ty.width()).zip(Some(value))
        }
        _ => None,
    });
    d.any(floats.flat_map(|(encoding, value)| {
        value.lanes.iter().map(move |lane| encoding.is_noncanonical(d, &lane.bits))
    }))
}

fn holds_float(opcode: O, slot: Slot) -> bool {
    matches!(slot, Slot::Reg(index) if opcode.info().kinds[usize::from(index)] == Kind::Float)
}

pub(super) fn evaluate<D: Execution>(
    call: &Call<'_, D>,
    opcode: O,
    lanes: &[&Lane<D>],
) -> Result<LaneResult<D>, Unmodelled> {
    let (d, info) = (call.d, opcode.info());
    let is_float = |slot| holds_float(opcode, slot);
    let slots = info.uses.iter().filter(|slot| matches!(slot, Slot::Reg(_)));
    let mut operands: SmallVec<[Lane<D>; 3]> = SmallVec::new();
    let (mut poison, mut signalling) = (d.truth(false), d.truth(false));
    for (&lane, &slot) in lanes.iter().zip(slots) {
        let mut lane = lane.clone();
        if is_float(slot) {
            let encoding = Encoding::of_width(d.width(&lane.bits)).ok_or(call.malformed())?;
            poison = d.or(&poison, &breaks_flags(call, encoding, &lane.bits));
            signalling = d.or(&signalling, &encoding.is_signalling(d, &lane.bits));
            // Elsewhere the sign of a zero operand reaches only a zero result, which is blurred anyway.
            if matches!(relaxed(opcode), O::G_FDIV | O::G_FCOPYSIGN | O::G_FPOW | O::G_FPOWI | O::G_FATAN2) {
                lane.bits = blur_zero(call, encoding, &lane.bits);
            }
        }
        operands.push(lane);
    }
    let mut result = if is_float(info.defs[0]) {
        let mut result = compute(call, relaxed(opcode), &operands, &signalling)?;
        result.first = apply_result_flags(call, result.first);
        result
    } else {
        inspect(call, opcode, &operands)?.into()
    };
    result.first = result.first.poison_if(d, &poison);
    Ok(result)
}

fn breaks_flags<D: Execution>(call: &Call<'_, D>, encoding: Encoding, x: &D::Bits) -> D::Bool {
    let d = call.d;
    d.or(
        &call.breaks(Flags::NNAN, || encoding.is_nan(d, x)),
        &call.breaks(Flags::NINF, || encoding.is_infinite(d, x)),
    )
}

/// `x`, or under `nsz` either zero in place of a zero.
fn blur_zero<D: Execution>(call: &Call<'_, D>, encoding: Encoding, x: &D::Bits) -> D::Bits {
    let d = call.d;
    if !call.may_have(Flags::NSZ) {
        return x.clone();
    }
    let flip = d.indicator(&d.all([call.has(Flags::NSZ), encoding.is_zero(d, x), permission::taken(d)]), 1);
    encoding.with_sign(d, x, &d.bit_xor(&d.extract(x, d.width(x) - 1, 1), &flip))
}

/// `lane` under the instruction's `nnan`, `ninf` and `nsz`.
pub(super) fn apply_result_flags<D: Execution>(call: &Call<'_, D>, mut lane: Lane<D>) -> Lane<D> {
    if call.may_have(Flags::NNAN | Flags::NINF | Flags::NSZ)
        && let Some(encoding) = Encoding::of_width(call.width())
    {
        let broken = breaks_flags(call, encoding, &lane.bits);
        lane.bits = blur_zero(call, encoding, &lane.bits);
        return lane.poison_if(call.d, &broken);
    }
    lane
}

/// `result`, with any NaN that the hardware may give in place of a NaN.
fn any_nan<D: Execution>(d: &D, encoding: Encoding, result: &D::Bits, signalling: &D::Bool) -> D::Bits {
    if d.known_truth(&encoding.is_nan(d, result)) == Some(false) {
        return result.clone();
    }
    let chosen = d.bit_or(&d.arbitrary(Freedom::Nan, d.width(result)), &d.constant(encoding.infinity()));
    let quiet = d.bit_or(&chosen, &d.constant(encoding.quiet_bit()));
    d.replace_nan(result, &d.choose(&d.and(signalling, &encoding.has_fraction(d, &chosen)), &chosen, &quiet))
}

/// An opcode whose first result is a float.
fn compute<D: Execution>(
    call: &Call<'_, D>,
    opcode: O,
    lanes: &[Lane<D>],
    signalling: &D::Bool,
) -> Result<LaneResult<D>, Unmodelled> {
    let (d, width, flags) = (call.d, call.width(), &Permissions::of(call));
    let encoding = Encoding::of_width(width).ok_or(call.malformed())?;
    let args: SmallVec<[&D::Bits; 3]> = lanes.iter().map(|lane| &lane.bits).collect();
    let a = args[0];
    let primitive = |op| Lane::defined(d, d.float(op, &args, width));
    let library = |opcode, index, width| d.float(FloatOp::Library(opcode, index), &args, width);
    let sign = |x: &D::Bits| d.extract(x, d.width(x) - 1, 1);
    let settle = |bits: &D::Bits| any_nan(d, encoding, bits, signalling);
    if is_approximate(opcode) && width > 64 {
        return Err(Unmodelled::Opcode(opcode));
    }
    let mut second = None;
    let mut lane = match opcode {
        O::G_FNEG => return Ok(permission::negate(d, encoding, &lanes[0]).into()),
        O::G_FABS => return Ok(Lane::defined(d, encoding.with_sign(d, a, &d.int(1, 0))).into()),
        O::G_FCOPYSIGN => return Ok(Lane::defined(d, encoding.with_sign(d, a, &sign(args[1]))).into()),
        O::G_FCANONICALIZE => return Ok(Lane::defined(d, any_nan(d, encoding, a, &d.truth(false))).into()),
        O::G_SITOFP => return Ok(primitive(FloatOp::FromInt(true)).into()),
        O::G_UITOFP => {
            let negative = call.breaks(Flags::NNEG, || d.sign(a));
            return Ok(primitive(FloatOp::FromInt(false)).poison_if(d, &negative).into());
        }
        O::G_FMINNUM_IEEE | O::G_FMAXNUM_IEEE => {
            let nan = d.constant(encoding.quiet_nan());
            let result = d.choose(signalling, &nan, &min_max(d, encoding, opcode, a, args[1]));
            return Ok(Lane::defined(d, any_nan(d, encoding, &result, &d.truth(false))).into());
        }
        O::G_FMINNUM | O::G_FMAXNUM | O::G_FMINIMUM | O::G_FMAXIMUM | O::G_FMINIMUMNUM | O::G_FMAXIMUMNUM => {
            Lane::defined(d, min_max(d, encoding, opcode, a, args[1]))
        }
        O::G_FADD => permission::add(d, flags, &lanes[0], &lanes[1]),
        O::G_FSUB => permission::add(d, flags, &lanes[0], &permission::negate(d, encoding, &lanes[1])),
        O::G_FMUL => permission::multiply(d, flags, &lanes[0], &lanes[1]),
        O::G_FDIV => permission::divide(call, encoding, a, args[1]),
        O::G_FMA | O::G_FMAD => permission::multiply_add(d, flags, opcode == O::G_FMA, lanes),
        O::G_FPOWI
            if let Some(exponent @ -64..=64) = d.known_bits(args[1]).and_then(|bits| bits.to_i64()) =>
        {
            Lane::defined(d, small_power(d, encoding, a, exponent))
        }
        // `pow(1, NaN)` and `pow(NaN, 0)` are 1, but C libraries differ on a NaN that signals.
        O::G_FPOW => {
            let [nan, power] =
                [d.constant(encoding.quiet_nan()), library(opcode, 0, width)].map(|x| settle(&x));
            return Ok(
                Lane::defined(d, d.choose(&d.and(signalling, &permission::taken(d)), &nan, &power)).into()
            );
        }
        O::G_FSQRT => primitive(FloatOp::Sqrt),
        O::G_FPEXT => permission::extend(d, &lanes[0], width),
        O::G_FPTRUNC => primitive(FloatOp::Convert(Rounding::TiesToEven)),
        O::G_INTRINSIC_FPTRUNC_ROUND => {
            use Rounding::*;
            let modes = [TowardZero, TiesToEven, TowardPositive, TowardNegative, TiesToAway];
            let mode = modes.get(call.known_imm()? as usize).ok_or(Unmodelled::Opcode(opcode))?;
            primitive(FloatOp::Convert(*mode))
        }
        O::G_FMODF => {
            let whole = d.float(FloatOp::Integral(Rounding::TowardZero), &args, width);
            let rest = d.float(FloatOp::Add, &[a, &encoding.negate(d, &whole)], width);
            let rest = d.choose(&encoding.is_infinite(d, a), &d.int(width, 0), &rest);
            second = Some(settle(&whole));
            Lane::defined(d, encoding.with_sign(d, &rest, &sign(a)))
        }
        O::G_FSINCOS => {
            second = Some(settle(&library(O::G_FCOS, 0, width)));
            Lane::defined(d, library(O::G_FSIN, 0, width))
        }
        O::G_FFREXP => {
            let exponent_width = call.op.results[1].width();
            let special = d.or(&encoding.is_nan(d, a), &encoding.is_infinite(d, a));
            let open = d.arbitrary(Freedom::Frozen, exponent_width);
            second = Some(d.choose(&special, &open, &library(opcode, 1, exponent_width)));
            Lane::defined(d, library(opcode, 0, width))
        }
        _ => primitive(rounding(opcode).map_or(FloatOp::Library(opcode, 0), FloatOp::Integral)),
    };
    lane.bits = settle(&lane.bits);
    Ok(LaneResult { first: lane, second, undefined: None })
}

/// `base` to a known power, by the same squarings as for any other, so that a solver can follow them.
fn small_power<D: Execution>(d: &D, encoding: Encoding, base: &D::Bits, exponent: i64) -> D::Bits {
    let apply = |op, a: &D::Bits, b: &D::Bits| d.float(op, &[a, b], d.width(a));
    let one = d.constant(encoding.power_of_two(0));
    let squares =
        std::iter::successors(Some(base.clone()), |square| Some(apply(FloatOp::Mul, square, square)));
    let factors =
        (0..7).zip(squares).filter(|(bit, _)| exponent.abs() >> bit & 1 == 1).map(|(_, square)| square);
    let power =
        factors.reduce(|product, square| apply(FloatOp::Mul, &product, &square)).unwrap_or(one.clone());
    if exponent < 0 { apply(FloatOp::Div, &one, &power) } else { power }
}

fn min_max<D: Execution>(d: &D, encoding: Encoding, opcode: O, a: &D::Bits, b: &D::Bits) -> D::Bits {
    let is_min = matches!(opcode, O::G_FMINNUM | O::G_FMINNUM_IEEE | O::G_FMINIMUM | O::G_FMINIMUMNUM);
    let mut first = if is_min { encoding.precedes(d, a, b) } else { encoding.precedes(d, b, a) };
    if matches!(opcode, O::G_FMINNUM | O::G_FMAXNUM) {
        let zeros = d.and(&encoding.is_zero(d, a), &encoding.is_zero(d, b));
        first = d.either(&first, &d.and(&zeros, &permission::taken(d)));
    }
    let ordered = d.choose(&first, a, b);
    let (if_a, if_b) = if matches!(opcode, O::G_FMINIMUM | O::G_FMAXIMUM) { (a, b) } else { (b, a) };
    d.choose(&encoding.is_nan(d, a), if_a, &d.choose(&encoding.is_nan(d, b), if_b, &ordered))
}

/// An opcode that reads floats and gives an integer or a boolean.
fn inspect<D: Execution>(call: &Call<'_, D>, opcode: O, lanes: &[Lane<D>]) -> Result<Lane<D>, Unmodelled> {
    let (d, a, width) = (call.d, &lanes[0].bits, call.width());
    let encoding = Encoding::of_width(d.width(a)).ok_or(call.malformed())?;
    let Some(mode) = rounding(opcode) else {
        let truth = match (opcode, call.predicate) {
            (O::G_FCMP, Some(Predicate::Float(p))) => encoding.compare(d, p.outcomes(), a, &lanes[1].bits),
            (O::G_IS_FPCLASS, _) => encoding.is_in_class(d, a, call.imm()?),
            _ => return Err(call.malformed()),
        };
        return Ok(Lane::defined(d, call.boolean(0, &truth)));
    };
    let signed = !matches!(opcode, O::G_FPTOUI | O::G_FPTOUI_SAT);
    let whole = d.float(FloatOp::Integral(mode), &[a], d.width(a));
    let limit = encoding.power_of_two(width - u32::from(signed));
    let least = if signed { limit.or(&Bits::signed_min(limit.width())) } else { Bits::zero(limit.width()) };
    let fits = d.all([
        d.not(&encoding.is_infinite(d, a)),
        encoding.compare(d, Outcomes::GREATER | Outcomes::EQUAL, &whole, &d.constant(least)),
        encoding.compare(d, Outcomes::LESS, &whole, &d.constant(limit)),
    ]);
    let bits =
        d.float(FloatOp::ToInt(signed), &[if mode == Rounding::TowardZero { a } else { &whole }], width);
    let otherwise = match opcode {
        O::G_FPTOSI | O::G_FPTOUI => return Ok(Lane::new(bits, d.not(&fits))),
        O::G_FPTOSI_SAT | O::G_FPTOUI_SAT => d.choose(
            &encoding.is_nan(d, a),
            &d.int(width, 0),
            &integer::extreme(d, &d.sign(a), width, signed),
        ),
        _ => d.arbitrary(Freedom::Frozen, width),
    };
    Ok(Lane::defined(d, d.choose(&fits, &bits, &otherwise)))
}
