//! Floating-point constants in LLVM's syntax.

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::ppc::DoubleDouble;
use rustc_apfloat::{Float, FloatConvert};

use crate::mir::FloatFormat;

/// In the order of the variants.
pub(super) const FORMATS: [(&str, FloatFormat); 7] = [
    ("half", FloatFormat::Half),
    ("bfloat", FloatFormat::BFloat),
    ("float", FloatFormat::Single),
    ("double", FloatFormat::Double),
    ("x86_fp80", FloatFormat::X87),
    ("fp128", FloatFormat::Quad),
    ("ppc_fp128", FloatFormat::DoubleDouble),
];

/// The letter after `0x` that marks a format's own bits, and the rotation that LLVM writes them with.
/// Bits without a letter are those of a double.
fn own_hex(format: FloatFormat) -> Option<(char, u32)> {
    [Some(('H', 0)), Some(('R', 0)), None, None, Some(('K', 0)), Some(('L', 64)), Some(('M', 64))]
        [format as usize]
}

/// The bits of `text` as a `format`, rounded to nearest.
pub(super) fn parse(format: FloatFormat, text: &str) -> Option<u128> {
    let own = |hex| u128::from_str_radix(hex, 16).ok().filter(|bits| bits.unbounded_shr(format.width()) == 0);
    if let Some(hex) = text.strip_prefix("f0x") {
        return own(hex);
    }
    if let Some(hex) = text.strip_prefix("0x") {
        return match own_hex(format) {
            Some((letter, rotation)) if hex.starts_with(letter) => {
                Some(own(&hex[1..])?.rotate_left(rotation))
            }
            _ => from_double(format, u64::from_str_radix(hex, 16).ok()?),
        };
    }
    let text = match text.trim_start_matches('+') {
        "qnan" => "nan",
        "-qnan" => "-nan",
        text if text.len() > 20_000 => return None,
        text => text,
    };
    fn decimal<F: Float>(text: &str) -> Option<u128> {
        text.parse::<F>().ok().map(F::to_bits)
    }
    // The standard parser is the faster, and vets the syntax for the others.
    let double = text.parse::<f64>().ok()?;
    match format {
        _ if !text.contains(|c: char| c.is_ascii_digit()) => from_double(format, double.to_bits()),
        FloatFormat::Half => decimal::<Half>(text),
        FloatFormat::BFloat => decimal::<BFloat>(text),
        FloatFormat::Single => text.parse::<f32>().ok().map(|value| value.to_bits().into()),
        FloatFormat::Double => Some(double.to_bits().into()),
        FloatFormat::X87 => decimal::<X87DoubleExtended>(text),
        FloatFormat::Quad => decimal::<Quad>(text),
        FloatFormat::DoubleDouble => decimal::<DoubleDouble>(text),
    }
}

fn from_double(format: FloatFormat, bits: u64) -> Option<u128> {
    fn convert<F: Float>(bits: u64) -> u128
    where
        Double: FloatConvert<F>,
    {
        Double::from_bits(bits.into()).convert(&mut false).value.to_bits()
    }
    Some(match format {
        // A conversion would quiet a signalling NaN.
        FloatFormat::Single if f64::from_bits(bits).is_nan() && bits >> 29 & 0x7f_ffff != 0 => {
            (bits >> 63 << 31 | 0x7f80_0000 | bits >> 29 & 0x7f_ffff).into()
        }
        FloatFormat::Single => convert::<Single>(bits),
        FloatFormat::Half => convert::<Half>(bits),
        FloatFormat::BFloat => convert::<BFloat>(bits),
        FloatFormat::Double | FloatFormat::DoubleDouble => bits.into(),
        FloatFormat::X87 => convert::<X87DoubleExtended>(bits),
        FloatFormat::Quad => convert::<Quad>(bits),
    })
}

/// The constant with its type, as in `double 1.500000e+00`.
pub(super) fn print(format: FloatFormat, bits: u128) -> String {
    let name = FORMATS[format as usize].0;
    if let Some((letter, rotation)) = own_hex(format) {
        return format!("{name} 0x{letter}{:01$X}", bits.rotate_left(rotation), format.width() as usize / 4);
    }
    let (word, single) = (bits as u64, f32::from_bits(bits as u32));
    let double = match format {
        FloatFormat::Single if single.is_nan() => word >> 31 << 63 | 0x7ff << 52 | (word & 0x7f_ffff) << 29,
        FloatFormat::Single => f64::from(single).to_bits(),
        _ => word,
    };
    let short = format!("{:.5e}", f64::from_bits(double));
    let exact = short.parse().map(f64::to_bits) == Ok(double);
    match short.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if exact => format!("{name} {digits}0e{exponent:+03}"),
        _ => format!("{name} 0x{double:X}"),
    }
}
