//! The floating-point primitives on known bits. They never depend on the host's arithmetic.

use num_bigint::BigUint;
use rustc_apfloat::ieee::{Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::{Concrete, Encoding, FloatOp, Rounding};
use crate::mir::{Bits, FloatFormat, Opcode as O};

/// Evaluates `$body` with `$F` naming the float type of `$width` bits.
macro_rules! with_format {
    ($width:expr, $F:ident => $body:expr) => {
        with_format!($width, $F, $body, 16 Half 32 Single 64 Double 80 X87DoubleExtended)
    };
    ($width:expr, $F:ident, $body:expr, $($bits:literal $ty:ident)*) => {
        match $width {
            $($bits => { type $F = $ty; $body })*
            _ => { type $F = Quad; $body }
        }
    };
}

pub(super) fn compute(op: FloatOp, args: &[&Bits], width: u32) -> Bits {
    let source = args[0].width();
    match op {
        FloatOp::FromInt(signed) => with_format!(width, F => encode(from_int::<F>(args[0], signed))),
        FloatOp::ToInt(_) => with_format!(source, F => to_int(decode::<F>(args[0]), width)),
        FloatOp::Convert(mode) => convert(args[0], width, mode),
        FloatOp::Library(O::G_FFREXP, 1) => with_format!(source, F => {
            let mut exponent = 0;
            let _ = decode::<F>(args[0]).frexp(&mut exponent);
            Bits::from_i64(width, exponent.into())
        }),
        _ => with_format!(width, F => encode(arithmetic::<F>(op, args))),
    }
}

fn decode<F: Float>(bits: &Bits) -> F {
    let is_nan = Encoding::of_width(bits.width()).is_some_and(|encoding| encoding.is_nan(&Concrete, bits));
    if is_nan { F::NAN } else { F::from_bits(bits.to_u128().unwrap_or_default()) }
}

fn encode<F: Float>(value: F) -> Bits {
    Bits::from_u128(F::BITS as u32, if value.is_nan() { F::NAN } else { value }.to_bits())
}

fn round(mode: Rounding) -> Round {
    match mode {
        Rounding::TiesToEven => Round::NearestTiesToEven,
        Rounding::TiesToAway => Round::NearestTiesToAway,
        Rounding::TowardZero => Round::TowardZero,
        Rounding::TowardPositive => Round::TowardPositive,
        Rounding::TowardNegative => Round::TowardNegative,
    }
}

/// Every format fits a quad, so going through one rounds only once.
fn convert(bits: &Bits, width: u32, mode: Rounding) -> Bits {
    let quad: Quad = with_format!(bits.width(), F => decode::<F>(bits).convert(&mut false).value);
    with_format!(width, F => encode::<F>(quad.convert_r(round(mode), &mut false).value))
}

fn arithmetic<F: Float>(op: FloatOp, args: &[&Bits]) -> F {
    let arg = |index: usize| decode::<F>(args[index]);
    match op {
        FloatOp::Add => (arg(0) + arg(1)).value,
        FloatOp::Mul => (arg(0) * arg(1)).value,
        FloatOp::Div => (arg(0) / arg(1)).value,
        FloatOp::Fma => arg(0).mul_add(arg(1), arg(2)).value,
        FloatOp::Sqrt => square_root(arg(0)),
        FloatOp::Integral(mode) => arg(0).round_to_integral(round(mode)).value,
        FloatOp::Library(O::G_FREM, _) => arg(0).c_fmod(arg(1)).value,
        FloatOp::Library(O::G_FFREXP, _) => arg(0).frexp(&mut 0),
        FloatOp::Library(O::G_FLDEXP, _) => arg(0).scalbn(clamp(args[1], 1 << 20)),
        FloatOp::Library(O::G_FPOWI, _) => integer_power(arg(0), clamp(args[1], i32::MAX)),
        FloatOp::Library(opcode, _) => decode(&approximate(opcode, args)),
        FloatOp::Convert(_) | FloatOp::FromInt(_) | FloatOp::ToInt(_) => {
            unreachable!("conversions have two formats")
        }
    }
}

fn clamp(bits: &Bits, limit: i32) -> i32 {
    let limit = i64::from(limit);
    bits.to_i64().unwrap_or(if bits.is_negative() { -limit } else { limit }).clamp(-limit - 1, limit) as i32
}

/// By repeated squaring, as compilers' run-time libraries do it.
fn integer_power<F: Float>(mut base: F, exponent: i32) -> F {
    let one = F::from_u128(1).value;
    let (mut result, mut rest) = (one, exponent.unsigned_abs());
    while rest != 0 {
        if rest & 1 == 1 {
            result = (result * base).value;
        }
        (base, rest) = ((base * base).value, rest >> 1);
    }
    if exponent < 0 { (one / result).value } else { result }
}

/// The double nearest to the float `bits`.
pub(crate) fn to_double(bits: &Bits) -> f64 {
    f64::from_bits(convert(bits, 64, Rounding::TiesToEven).to_u64().unwrap_or_default())
}

fn approximate(opcode: O, args: &[&Bits]) -> Bits {
    let width = FloatFormat::Double.width();
    let arg = |index: usize| to_double(args[index]);
    let x = arg(0);
    let result = match opcode {
        O::G_FPOW => libm::pow(x, arg(1)),
        O::G_FATAN2 => libm::atan2(x, arg(1)),
        O::G_FEXP => libm::exp(x),
        O::G_FEXP2 => libm::exp2(x),
        O::G_FEXP10 => libm::exp10(x),
        O::G_FLOG => libm::log(x),
        O::G_FLOG2 => libm::log2(x),
        O::G_FLOG10 => libm::log10(x),
        O::G_FCOS => libm::cos(x),
        O::G_FSIN => libm::sin(x),
        O::G_FTAN => libm::tan(x),
        O::G_FACOS => libm::acos(x),
        O::G_FASIN => libm::asin(x),
        O::G_FATAN => libm::atan(x),
        O::G_FCOSH => libm::cosh(x),
        O::G_FSINH => libm::sinh(x),
        O::G_FTANH => libm::tanh(x),
        _ => unreachable!("{opcode} is no library function"),
    };
    convert(&Bits::new(width, result.to_bits()), args[0].width(), Rounding::TiesToEven)
}

/// The float nearest to `magnitude * 2^exponent`, or to a little more than that if `inexact`.
fn nearest<F: Float>(magnitude: &BigUint, exponent: i32, inexact: bool) -> F {
    // What doesn't fit is only needed as a sticky bit. Few bits are kept, so that no format overflows early.
    let dropped = magnitude.bits().saturating_sub(F::PRECISION as u64 + 3);
    let sticky = inexact || magnitude.trailing_zeros().is_some_and(|zeros| zeros < dropped);
    let kept = u128::try_from(magnitude >> dropped).unwrap_or_default() | u128::from(sticky);
    F::from_u128(kept).value.scalbn(exponent + dropped as i32)
}

/// The magnitude of a finite `value` as `significand * 2^exponent`.
fn split<F: Float>(value: F) -> (BigUint, i32) {
    let exponent = if value.is_zero() { 0 } else { value.ilogb() - (F::PRECISION as i32 - 1) };
    (value.abs().scalbn(-exponent).to_u128(128).value.into(), exponent)
}

fn from_int<F: Float>(bits: &Bits, signed: bool) -> F {
    if signed && bits.is_negative() {
        return -nearest::<F>(&bits.neg().to_unsigned(), 0, false);
    }
    nearest(&bits.to_unsigned(), 0, false)
}

fn to_int<F: Float>(value: F, width: u32) -> Bits {
    if !value.is_finite() {
        return Bits::zero(width);
    }
    let (significand, exponent) = split(value);
    let whole = if exponent < 0 { significand >> -exponent } else { significand << exponent };
    let magnitude = Bits::from_unsigned(width, whole);
    if value.is_negative() { magnitude.neg() } else { magnitude }
}

fn square_root<F: Float>(value: F) -> F {
    if value.is_negative() && !value.is_zero() {
        return F::NAN;
    }
    if !value.is_finite_non_zero() {
        return value;
    }
    let (significand, exponent) = split(value);
    let scale = 2 * (F::PRECISION as i32 + 3) + (exponent & 1);
    let square = significand << scale;
    let root = square.sqrt();
    nearest(&root, (exponent - scale) / 2, &root * &root != square)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn roots_and_conversions_match_the_host() {
        let mut rng = fastrand::Rng::with_seed(2);
        let double = |value: f64| Bits::new(64, value.to_bits());
        for _ in 0..2000 {
            let x = f64::from_bits(rng.u64(..0x7ff0 << 48) >> (rng.u32(..8) / 7 * rng.u32(..64)));
            assert_eq!(compute(FloatOp::Sqrt, &[&double(x)], 64), double(x.sqrt()));
            let n = rng.i128(..) >> rng.u32(..128);
            let wide = Bits::from_u128(128, n as u128);
            assert_eq!(compute(FloatOp::FromInt(true), &[&wide], 64), double(n as f64));
            let single = Bits::new(32, (n as u128 as f32).to_bits().into());
            assert_eq!(compute(FloatOp::FromInt(false), &[&wide], 32), single);
            let half = n as f64 / 2.0;
            assert_eq!(
                compute(FloatOp::ToInt(true), &[&double(half)], 128).to_u128(),
                Some(half as i128 as u128)
            );
        }
    }
}
