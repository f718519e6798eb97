//! The bits of a float literal.

use rustc_apfloat::ieee::{Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};

use crate::mir::{Bits, FloatFormat};

/// `value` in the format of `width` bits, if there is one and it holds the value exactly.
pub fn float_bits(value: f64, width: u32) -> Option<Bits> {
    fn convert<F: Float>(value: f64) -> Option<u128>
    where
        Double: FloatConvert<F>,
    {
        let mut inexact = false;
        let converted: F = Double::from_bits(value.to_bits().into()).convert(&mut inexact).value;
        (!inexact).then(|| converted.to_bits())
    }
    let bits = match FloatFormat::of_width(width)? {
        FloatFormat::Half => convert::<Half>(value),
        FloatFormat::Single => convert::<Single>(value),
        FloatFormat::X87 => convert::<X87DoubleExtended>(value),
        FloatFormat::Quad => convert::<Quad>(value),
        _ => Some(value.to_bits().into()),
    };
    Some(Bits::from_u128(width, bits?))
}
