//! The contents of a register: lanes, each of which may be poison.

use std::sync::Arc;

use smallvec::SmallVec;

use super::permission::Origin;
use super::{Arithmetic, Domain, Execution, Freedom};
use crate::mir::{BooleanContents, Endianness, Llt};

/// One scalar, pointer or vector element.
pub struct Lane<D: Domain> {
    /// Its bits, which mean nothing if it is poison.
    pub bits: D::Bits,
    /// Whether it is poison.
    pub poison: D::Bool,
    /// The operation behind it, where fast-math flags let a user compute that again.
    pub(super) origin: Option<Arc<Origin<D>>>,
}

impl<D: Domain> Clone for Lane<D> {
    #[inline]
    fn clone(&self) -> Self {
        Lane { bits: self.bits.clone(), poison: self.poison.clone(), origin: self.origin.clone() }
    }
}

impl<D: Domain> Lane<D> {
    /// `bits`, or poison if `poison`.
    #[inline]
    pub fn new(bits: D::Bits, poison: D::Bool) -> Self {
        Lane { bits, poison, origin: None }
    }

    /// `bits`, and never poison.
    #[inline]
    pub fn defined(d: &D, bits: D::Bits) -> Self {
        Lane::new(bits, d.truth(false))
    }

    /// Poison of `width` bits.
    pub fn poison(d: &D, width: u32) -> Self {
        Lane::new(d.int(width, 0), d.truth(true))
    }

    /// The same, but also poison if `condition`.
    #[inline]
    #[must_use]
    pub fn poison_if(self, d: &D, condition: &D::Bool) -> Self {
        Lane { poison: d.or(&self.poison, condition), ..self }
    }

    /// `then` if `condition`, else `otherwise`.
    #[inline]
    pub fn choose(d: &D, condition: &D::Bool, then: &Self, otherwise: &Self) -> Self {
        Lane::new(
            d.choose(condition, &then.bits, &otherwise.bits),
            d.choose_truth(condition, &then.poison, &otherwise.poison),
        )
    }

    /// The truth that it holds as a boolean, and whether that is poison. Upper bits that break the
    /// machine's convention make it so.
    pub fn to_truth(&self, d: &D, contents: BooleanContents) -> (D::Bool, D::Bool) {
        let (width, low) = (d.width(&self.bits), d.extract(&self.bits, 0, 1));
        let malformed = match contents {
            _ if width == 1 => d.truth(false),
            BooleanContents::Undefined => d.truth(false),
            BooleanContents::ZeroOrOne => d.differ(&self.bits, &d.zext_or_trunc(&low, width)),
            BooleanContents::ZeroOrAllOnes => d.differ(&self.bits, &d.sext_or_trunc(&low, width)),
        };
        (d.bit(&low, 0), d.or(&self.poison, &malformed))
    }

    /// The `width` bits from bit `low` up of `lanes` laid side by side, the first lowest. They are poison
    /// if any lane that they touch is.
    pub fn slice(d: &D, lanes: &[Self], low: u32, width: u32) -> Self {
        let each = d.width(&lanes[0].bits);
        let touched = &lanes[(low / each) as usize..(low + width).div_ceil(each) as usize];
        let bits: SmallVec<[_; 4]> = touched.iter().map(|lane| lane.bits.clone()).collect();
        let poison = d.any(touched.iter().map(|lane| lane.poison.clone()));
        Lane::new(d.extract(&d.join(&bits), low % each, width), poison)
    }
}

impl<D: Execution> Lane<D> {
    /// `bits` below as many undefined bits as make up `width`.
    pub fn any_extend(d: &D, bits: &D::Bits, width: u32) -> D::Bits {
        match width.saturating_sub(d.width(bits)) {
            0 => d.zext_or_trunc(bits, width),
            extra => d.concat(&d.arbitrary(Freedom::Undef, extra), bits),
        }
    }

    /// `truth` as a boolean of `width` bits.
    pub fn boolean(d: &D, truth: &D::Bool, width: u32, contents: BooleanContents) -> D::Bits {
        let bit = d.indicator(truth, 1);
        match contents {
            BooleanContents::Undefined => Lane::any_extend(d, &bit, width),
            BooleanContents::ZeroOrOne => d.zext_or_trunc(&bit, width),
            BooleanContents::ZeroOrAllOnes => d.sext_or_trunc(&bit, width),
        }
    }
}

/// The contents of one register.
pub struct Value<D: Domain> {
    /// Its type.
    pub ty: Llt,
    /// One for each lane of the type.
    pub lanes: SmallVec<[Lane<D>; 1]>,
}

impl<D: Domain> Clone for Value<D> {
    #[inline]
    fn clone(&self) -> Self {
        Value { ty: self.ty, lanes: self.lanes.clone() }
    }
}

impl<D: Domain> Value<D> {
    /// The value of type `ty` whose lane `i` is `lane(i)`.
    #[inline]
    pub fn from_fn(ty: Llt, lane: impl FnMut(u32) -> Lane<D>) -> Self {
        Value { ty, lanes: (0..ty.lanes()).map(lane).collect() }
    }

    /// `bits` in every lane of `ty`.
    pub fn splat(d: &D, ty: Llt, bits: &D::Bits) -> Self {
        Value::from_fn(ty, |_| Lane::defined(d, bits.clone()))
    }

    /// The value of type `ty` that starts at bit `low` of `lanes`.
    pub fn slice(d: &D, lanes: &[Lane<D>], low: u32, ty: Llt) -> Self {
        Value::from_fn(ty, |i| Lane::slice(d, lanes, low + i * ty.width(), ty.width()))
    }

    /// Its lanes from the least significant, were it one integer.
    pub fn by_significance(&self, endianness: Endianness) -> SmallVec<[Lane<D>; 1]> {
        let mut lanes = self.lanes.clone();
        if endianness == Endianness::Big {
            lanes.reverse();
        }
        lanes
    }

    /// What storing it and loading a `ty` of the same size gives.
    pub fn bitcast(&self, d: &D, ty: Llt, endianness: Endianness) -> Self {
        let cast = Value::slice(d, &self.by_significance(endianness), 0, ty);
        Value { ty, lanes: cast.by_significance(endianness) }
    }
}
