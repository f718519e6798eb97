//! The interpreter's domain: known bits, each marked if another run could have had the opposite.
//!
//! The marks may err toward "unspecified", never the other way. So a run refines another if its bits agree
//! with the other's unmarked ones, and a disagreement there is a real one.

use std::cell::RefCell;
use std::fmt;

use crate::mir::{Bits, IntPredicate, Llt};
use crate::semantics::{BinaryOp, Concrete, Count, Domain, Execution, FloatOp, Freedom, Lane, Value};

/// A bit pattern of one run.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct PartialBits {
    /// What this run has.
    pub value: Bits,
    /// The bits that depend on free choices.
    pub unspecified: Bits,
}

/// A truth value of one run.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct PartialBool {
    /// What this run has.
    pub value: bool,
    /// Whether it depends on free choices.
    pub unspecified: bool,
}

impl PartialBool {
    /// Whether it is true in some run.
    pub fn is_possible(self) -> bool {
        self.value || self.unspecified
    }
}

/// The domain of [`PartialBits`].
#[derive(Debug, Default)]
pub struct Partial(Option<RefCell<fastrand::Rng>>);

impl Partial {
    /// The domain whose free choices are drawn from `seed`, or else are zero.
    pub fn new(seed: Option<u64>) -> Partial {
        Partial(seed.map(|seed| RefCell::new(fastrand::Rng::with_seed(seed))))
    }
}

impl PartialBits {
    fn all_or_nothing(value: Bits, unspecified: bool) -> PartialBits {
        PartialBits { unspecified: Bits::from_i64(value.width(), -i64::from(unspecified)), value }
    }

    fn is_exact(&self) -> bool {
        self.unspecified.is_zero()
    }

    fn map(&self, operation: impl Fn(&Bits) -> Bits) -> PartialBits {
        PartialBits { value: operation(&self.value), unspecified: operation(&self.unspecified) }
    }

    fn least(&self) -> Bits {
        self.value.and(&self.unspecified.not())
    }

    fn greatest(&self) -> Bits {
        self.value.or(&self.unspecified)
    }

    /// The least and the greatest value, by either order.
    fn range(&self, signed: bool) -> [Bits; 2] {
        let width = self.value.width();
        let sign = if signed { self.unspecified.and(&Bits::signed_min(width)) } else { Bits::zero(width) };
        [self.least().xor(&sign), self.greatest().xor(&sign)]
    }
}

impl Domain for Partial {
    type Bits = PartialBits;
    type Bool = PartialBool;

    fn constant(&self, bits: Bits) -> PartialBits {
        PartialBits::all_or_nothing(bits, false)
    }

    fn truth(&self, value: bool) -> PartialBool {
        PartialBool { value, unspecified: false }
    }

    fn known_bits(&self, bits: &PartialBits) -> Option<Bits> {
        bits.is_exact().then(|| bits.value.clone())
    }

    fn known_truth(&self, value: &PartialBool) -> Option<bool> {
        (!value.unspecified).then_some(value.value)
    }

    fn width(&self, bits: &PartialBits) -> u32 {
        bits.value.width()
    }

    fn binary(&self, op: BinaryOp, a: &PartialBits, b: &PartialBits) -> PartialBits {
        let value = Concrete.binary(op, &a.value, &b.value);
        if a.is_exact() && b.is_exact() {
            return self.constant(value);
        }
        let either = a.unspecified.or(&b.unspecified);
        let unspecified = match op {
            BinaryOp::Xor => either,
            BinaryOp::And => either.and(&a.greatest()).and(&b.greatest()),
            BinaryOp::Or => either.and(&a.least().or(&b.least()).not()),
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul => either.or(&either.neg()),
            BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr if b.is_exact() => {
                Concrete.binary(op, &a.unspecified, &b.value)
            }
            _ => Bits::ones(value.width()),
        };
        PartialBits { value, unspecified }
    }

    fn count(&self, count: Count, bits: &PartialBits) -> PartialBits {
        let settled = bits.is_exact()
            || Concrete.count(count, &bits.least()) == Concrete.count(count, &bits.greatest());
        PartialBits::all_or_nothing(Concrete.count(count, &bits.value), !settled)
    }

    fn compare(&self, predicate: IntPredicate, a: &PartialBits, b: &PartialBits) -> PartialBool {
        let value = Concrete.compare(predicate, &a.value, &b.value);
        let unspecified = if a.is_exact() && b.is_exact() {
            false
        } else if predicate.is_equality() {
            a.value.xor(&b.value).and(&a.unspecified.or(&b.unspecified).not()).is_zero()
        } else {
            let ([a_low, a_high], [b_low, b_high]) =
                (a.range(predicate.is_signed()), b.range(predicate.is_signed()));
            Concrete.compare(predicate, &a_low, &b_high) != Concrete.compare(predicate, &a_high, &b_low)
        };
        PartialBool { value, unspecified }
    }

    fn zext_or_trunc(&self, bits: &PartialBits, width: u32) -> PartialBits {
        bits.map(|bits| bits.zext_or_trunc(width))
    }

    fn sext_or_trunc(&self, bits: &PartialBits, width: u32) -> PartialBits {
        bits.map(|bits| bits.sext_or_trunc(width))
    }

    fn extract(&self, bits: &PartialBits, low: u32, width: u32) -> PartialBits {
        bits.map(|bits| bits.extract(low, width))
    }

    fn concat(&self, high: &PartialBits, low: &PartialBits) -> PartialBits {
        PartialBits {
            value: high.value.concat(&low.value),
            unspecified: high.unspecified.concat(&low.unspecified),
        }
    }

    fn choose(&self, condition: &PartialBool, then: &PartialBits, otherwise: &PartialBits) -> PartialBits {
        let mut chosen = if condition.value { then.clone() } else { otherwise.clone() };
        if condition.unspecified {
            chosen.unspecified =
                then.unspecified.or(&otherwise.unspecified).or(&then.value.xor(&otherwise.value));
        }
        chosen
    }

    fn not(&self, a: &PartialBool) -> PartialBool {
        PartialBool { value: !a.value, ..*a }
    }

    fn and(&self, a: &PartialBool, b: &PartialBool) -> PartialBool {
        let unspecified = (a.unspecified || b.unspecified) && a.is_possible() && b.is_possible();
        PartialBool { value: a.value && b.value, unspecified }
    }

    fn or(&self, a: &PartialBool, b: &PartialBool) -> PartialBool {
        self.not(&self.and(&self.not(a), &self.not(b)))
    }
}

impl Execution for Partial {
    fn float(&self, op: FloatOp, args: &[&PartialBits], width: u32) -> PartialBits {
        let values: Vec<_> = args.iter().map(|arg| &arg.value).collect();
        PartialBits::all_or_nothing(
            Concrete.float(op, &values, width),
            !args.iter().all(|arg| arg.is_exact()),
        )
    }

    fn arbitrary(&self, _: Freedom, width: u32) -> PartialBits {
        let drawn = self.0.as_ref().map(|rng| super::sample::uniform(&mut rng.borrow_mut(), width));
        PartialBits::all_or_nothing(drawn.unwrap_or_else(|| Bits::zero(width)), true)
    }
}

/// The contents of a register in one run.
pub type Datum = Value<Partial>;

impl Datum {
    /// `bits` as a `ty`, with the first lane lowest. They are zero-extended or truncated to its size.
    pub fn of(ty: Llt, bits: &Bits) -> Datum {
        Datum::from_lanes(ty, (0..ty.lanes()).map(|lane| Some(bits.extract(lane * ty.width(), ty.width()))))
    }

    /// The `ty` with these lanes. A lane without bits is poison, as are any that are missing.
    pub fn from_lanes(ty: Llt, lanes: impl IntoIterator<Item = Option<Bits>>) -> Datum {
        let (d, mut lanes) = (Partial::default(), lanes.into_iter());
        Value::from_fn(ty, |_| match lanes.next().flatten() {
            Some(bits) => Lane::defined(&d, d.constant(bits.zext_or_trunc(ty.width()))),
            None => Lane::poison(&d, ty.width()),
        })
    }

    /// The bits that lane `index` has in this run, unless it is poison.
    pub fn lane(&self, index: usize) -> Option<&Bits> {
        self.lanes.get(index).filter(|lane| !lane.poison.value).map(|lane| &lane.bits.value)
    }

    /// The bits that lane `index` could have had otherwise, by other choices of undefined bits.
    pub fn unspecified(&self, index: usize) -> Option<&Bits> {
        self.lanes.get(index).map(|lane| &lane.bits.unspecified)
    }

    /// Whether it allows no value but itself.
    pub(super) fn is_exact(&self) -> bool {
        self.lanes.iter().all(|lane| lane.bits.is_exact() && !lane.poison.is_possible())
    }

    /// All its bits in this run, with the first lane lowest, unless a lane is poison.
    pub fn to_bits(&self) -> Option<Bits> {
        let whole = Lane::slice(&Partial::default(), &self.lanes, 0, self.ty.size());
        (!whole.poison.value).then_some(whole.bits.value)
    }
}

/// Signed decimal lanes. A lane with unspecified bits is hexadecimal, with `?` for the digits that have any.
impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |lane: &Lane<Partial>| {
            let PartialBits { value, unspecified } = &lane.bits;
            let digit = |low| match unspecified.extract(low, 4).is_zero() {
                true => format!("{:x}", value.extract(low, 4)),
                false => "?".to_owned(),
            };
            match () {
                () if lane.poison.value => "poison".to_owned(),
                () if unspecified.is_ones() => "undef".to_owned(),
                () if !unspecified.is_zero() => {
                    format!("0x{}", (0..value.width()).step_by(4).rev().map(digit).collect::<String>())
                }
                () if value.width() == 1 => value.bit(0).to_string(),
                () if self.ty.has_pointers() => format!("{value:#x}"),
                () => value.to_string(),
            }
        };
        let lanes = self.lanes.iter().map(show).collect::<Vec<_>>().join(", ");
        if self.ty.is_vector() { write!(f, "<{lanes}>") } else { f.write_str(&lanes) }
    }
}

impl fmt::Debug for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {self}", self.ty)
    }
}
