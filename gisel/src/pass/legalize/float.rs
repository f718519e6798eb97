//! The lowerings that read or write the fields of a float.

use super::{Legalizer, Refusal};
use crate::mir::{Bits, FloatFormat, FloatPredicate, Inst, IntPredicate, Llt, Opcode, Reg};

/// The bit patterns of one format.
struct Layout {
    width: u32,
    precision: u32,
    /// The bits below the exponent. The x87 stores the leading one among them.
    fraction: u32,
}

impl Layout {
    fn of(ty: Llt) -> Result<Layout, Refusal> {
        let format = FloatFormat::of_width(ty.width()).ok_or("it has no float")?;
        let precision = format.precision();
        Ok(Layout {
            width: ty.width(),
            precision,
            fraction: precision - u32::from(format != FloatFormat::X87),
        })
    }

    fn bias(&self) -> u32 {
        (1 << (self.width - self.fraction - 2)) - 1
    }

    /// The power of two whose exponent field is `biased`.
    fn power(&self, biased: u32) -> u128 {
        u128::from(biased) << self.fraction
            | u128::from(self.fraction == self.precision) << (self.precision - 1)
    }

    /// The lowest magnitude of zero, subnormals, normals, infinity, signalling and quiet NaNs, then the end.
    fn classes(&self) -> [u128; 7] {
        let infinity = self.power(2 * self.bias() + 1);
        [
            0,
            1,
            self.power(1),
            infinity,
            infinity + 1,
            infinity | 1 << (self.precision - 2),
            1 << (self.width - 1),
        ]
    }
}

/// The bit of a `G_IS_FPCLASS` mask for each of [`Layout::classes`], when positive and when negative.
const CLASS_BITS: [[u32; 2]; 6] = [[6, 5], [7, 4], [8, 3], [9, 2], [0, 0], [1, 1]];

impl Legalizer<'_, '_> {
    fn pattern(&mut self, ty: Llt, bits: u128) -> Reg {
        self.b.constant(ty, Bits::from_u128(ty.width(), bits))
    }

    /// Each class is a range of bit patterns, and neighbouring classes make one range.
    pub(super) fn classify_bits(&mut self, inst: Inst) -> Result<(), Refusal> {
        let (Opcode::G_IS_FPCLASS, Some(mask)) =
            (self.b.f.opcode(inst), self.b.f.args(inst).last().and_then(|arg| arg.imm()))
        else {
            return Err("it tests no class".into());
        };
        let [value] = self.args(inst);
        let (ty, flag) = (self.ty(value), self.result_type(inst));
        let compare = match mask & 0x3ff {
            // Comparing a signalling NaN raises an exception.
            _ if self.host.is_strict(self.b.f) => None,
            0x003 => Some(FloatPredicate::Uno),
            0x3fc => Some(FloatPredicate::Ord),
            _ => None,
        };
        if let Some(predicate) = compare.filter(|_| self.is_legal(Opcode::G_FCMP, &[flag, ty])) {
            let holds = self.b.value(Opcode::G_FCMP, flag, &[predicate.into(), value.into(), value.into()]);
            return self.finish(inst, &[holds]);
        }
        let bounds = Layout::of(ty)?.classes();
        let sign = bounds[6];
        let magnitude = self.pattern(ty, sign - 1);
        let magnitude = self.b.binary(Opcode::G_AND, value, magnitude);
        let signs = CLASS_BITS.map(|bits| bits.map(|bit| mask >> bit & 1 != 0));
        let (mut holds, mut first) = (None, 0);
        for group in signs.chunk_by(|a, b| a == b) {
            let (low, high) = (bounds[first], bounds[first + group.len()] - 1);
            first += group.len();
            let (tested, base) = match group[0] {
                [false, false] => continue,
                [true, true] => (magnitude, 0),
                [positive, _] => (value, if positive { 0 } else { sign }),
            };
            let [start, span] = [base + low, high - low].map(|bits| self.pattern(ty, bits));
            let within = if low == high {
                self.b.icmp(IntPredicate::Eq, tested, start)
            } else if base + low == 0 {
                self.b.icmp(IntPredicate::Ule, tested, span)
            } else if tested == magnitude && high == sign - 1 {
                self.b.icmp(IntPredicate::Uge, tested, start)
            } else {
                let distance = self.b.binary(Opcode::G_SUB, tested, start);
                self.b.icmp(IntPredicate::Ule, distance, span)
            };
            holds = Some(holds.map_or(within, |holds| self.b.binary(Opcode::G_OR, holds, within)));
        }
        let holds = holds.unwrap_or_else(|| self.b.int(ty.with_width(1), 0));
        let holds = self.as_boolean(flag, holds);
        self.finish(inst, &[holds])
    }

    /// A conversion to an integer that is wider than the float: the significand, shifted by the exponent.
    pub(super) fn fptoi_by_fields(&mut self, inst: Inst) -> Result<(), Refusal> {
        let [ty, from, _] = self.b.f.types(inst);
        if !matches!(self.b.f.opcode(inst), Opcode::G_FPTOSI | Opcode::G_FPTOUI)
            || !ty.is_scalar()
            || ty < from
        {
            return Err("it is no conversion to a wider scalar integer".into());
        }
        let (layout, [value]) = (Layout::of(from)?, self.args(inst));
        let value = self.b.unary(Opcode::G_FREEZE, value);
        let point = layout.precision - 1;
        let [fraction, one] = [(1 << point) - 1, 1 << point].map(|bits| self.pattern(from, bits));
        let significand = self.b.binary(Opcode::G_AND, value, fraction);
        let significand = self.b.binary(Opcode::G_OR, significand, one);
        let significand = self.resize(Opcode::G_ZEXT, ty.width(), significand);
        let exponent = self.b.shift(Opcode::G_LSHR, value, layout.fraction);
        let exponent = self.resize(Opcode::G_ZEXT, 32, exponent);
        let b = &mut *self.b;
        let [field, unit, last] = [2 * layout.bias() + 1, layout.bias() + point, layout.precision]
            .map(|n| b.int(Llt::S32, n.into()));
        let exponent = b.binary(Opcode::G_AND, exponent, field);
        let (up, down) =
            (b.binary(Opcode::G_USUBSAT, exponent, unit), b.binary(Opcode::G_USUBSAT, unit, exponent));
        let down = b.binary(Opcode::G_UMIN, down, last);
        let magnitude = b.binary(Opcode::G_LSHR, significand, down);
        let magnitude = b.binary(Opcode::G_SHL, magnitude, up);
        let (zero, negated) = (b.int(from, 0), b.neg(magnitude));
        let is_negative = b.icmp(IntPredicate::Slt, value, zero);
        let result = b.select(is_negative, negated, magnitude);
        self.finish(inst, &[result])
    }

    /// A conversion from an integer of more than 128 bits. Its top 128 significant bits, with a sticky bit
    /// for the rest, round as the whole does, and scaling the result is exact.
    pub(super) fn itofp_by_scaling(&mut self, inst: Inst) -> Result<(), Refusal> {
        let (opcode, [ty, from, _]) = (self.b.f.opcode(inst), self.b.f.types(inst));
        if !matches!(opcode, Opcode::G_SITOFP | Opcode::G_UITOFP) || !from.is_scalar() || from <= Llt::S128 {
            return Err("it is no conversion from a scalar of more than 128 bits".into());
        }
        let (layout, [value]) = (Layout::of(ty)?, self.args(inst));
        let b = &mut *self.b;
        let value = b.unary(Opcode::G_FREEZE, value);
        let magnitude = if opcode == Opcode::G_SITOFP { b.unary(Opcode::G_ABS, value) } else { value };
        let [excess, bias] = [from.width() - 128, layout.bias()].map(|n| b.int(Llt::S32, n.into()));
        let zeros = b.value(Opcode::G_CTLZ, Llt::S32, &[magnitude.into()]);
        let dropped = b.binary(Opcode::G_USUBSAT, excess, zeros);
        let top = b.binary(Opcode::G_LSHR, magnitude, dropped);
        let kept = b.binary(Opcode::G_SHL, top, dropped);
        let sticky = b.icmp(IntPredicate::Ne, kept, magnitude);
        let (top, sticky) =
            (b.cast(Opcode::G_TRUNC, Llt::S128, top), b.cast(Opcode::G_ZEXT, Llt::S128, sticky));
        let top = b.binary(Opcode::G_OR, top, sticky);
        let rounded = b.value(Opcode::G_UITOFP, ty, &[top.into()]);
        // The largest power of two already overflows a value of 128 bits.
        let exponent = b.binary(Opcode::G_UMIN, dropped, bias);
        let exponent = b.binary(Opcode::G_ADD, exponent, bias);
        let exponent = b.ext_or_trunc(Opcode::G_ZEXT, ty, exponent);
        let (exponent, leading) =
            (b.shift(Opcode::G_SHL, exponent, layout.fraction), self.pattern(ty, layout.power(0)));
        let scale = self.b.binary(Opcode::G_OR, exponent, leading);
        let mut result = self.b.binary(Opcode::G_FMUL, rounded, scale);
        if opcode == Opcode::G_SITOFP {
            let (zero, negated) = (self.b.int(from, 0), self.b.unary(Opcode::G_FNEG, result));
            let is_negative = self.b.icmp(IntPredicate::Slt, value, zero);
            result = self.b.select(is_negative, negated, result);
        }
        self.finish(inst, &[result])
    }

    /// A plain conversion, replaced by a limit wherever the value is not strictly between the limits.
    pub(super) fn fptoi_saturating(&mut self, inst: Inst) -> Result<(), Refusal> {
        let (signed, convert) = match self.b.f.opcode(inst) {
            Opcode::G_FPTOSI_SAT => (true, Opcode::G_FPTOSI),
            Opcode::G_FPTOUI_SAT => (false, Opcode::G_FPTOUI),
            _ => return Err("it is no saturating conversion".into()),
        };
        let ([ty, from, _], [value]) = (self.b.f.types(inst), self.args(inst));
        let (layout, width) = (Layout::of(from)?, ty.width());
        // The power of two just past the integer's range, or infinity.
        let limit = layout.power((layout.bias() + width - u32::from(signed)).min(2 * layout.bias() + 1));
        let negative_limit = if signed { limit | 1 << (from.width() - 1) } else { 0 };
        let (least, most) = match signed {
            true => (Bits::signed_min(width), Bits::signed_max(width)),
            false => (Bits::zero(width), Bits::ones(width)),
        };
        let b = &mut *self.b;
        let value = b.unary(Opcode::G_FREEZE, value);
        let mut result = b.value(convert, ty, &[value.into()]);
        let cases = [
            (FloatPredicate::Ule, negative_limit, least),
            (FloatPredicate::Oge, limit, most),
            (FloatPredicate::Uno, 0, Bits::zero(width)),
        ];
        for (predicate, bound, replacement) in cases.into_iter().take(if signed { 3 } else { 2 }) {
            let (bound, replacement) =
                (b.float(from, Bits::from_u128(from.width(), bound)), b.constant(ty, replacement));
            let applies =
                b.value(Opcode::G_FCMP, ty.with_width(1), &[predicate.into(), value.into(), bound.into()]);
            result = b.select(applies, replacement, result);
        }
        self.finish(inst, &[result])
    }
}
