//! The classes of floating-point values that a register may hold.

use super::facts::Facts;
use super::known_bits::{KnownBits, low_bits};
use crate::mir::{Flags, FloatFormat, Function, Inst, Opcode, Reg};

bitflags::bitflags! {
    /// A set of floating-point classes, numbered as in the mask of `G_IS_FPCLASS`.
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct FpClasses: u16 {
        /// A NaN whose quiet bit is clear.
        const SIGNALING_NAN = 1 << 0;
        /// A NaN whose quiet bit is set.
        const QUIET_NAN = 1 << 1;
        /// -∞.
        const NEGATIVE_INFINITY = 1 << 2;
        /// A normal number below zero.
        const NEGATIVE_NORMAL = 1 << 3;
        /// A subnormal number below zero.
        const NEGATIVE_SUBNORMAL = 1 << 4;
        /// -0.
        const NEGATIVE_ZERO = 1 << 5;
        /// +0.
        const POSITIVE_ZERO = 1 << 6;
        /// A subnormal number above zero.
        const POSITIVE_SUBNORMAL = 1 << 7;
        /// A normal number above zero.
        const POSITIVE_NORMAL = 1 << 8;
        /// +∞.
        const POSITIVE_INFINITY = 1 << 9;
    }
}

impl FpClasses {
    /// Either kind of NaN.
    pub const NAN: FpClasses = FpClasses::SIGNALING_NAN.union(FpClasses::QUIET_NAN);
    /// Either infinity.
    pub const INFINITY: FpClasses = FpClasses::NEGATIVE_INFINITY.union(FpClasses::POSITIVE_INFINITY);
    /// Either zero.
    pub const ZERO: FpClasses = FpClasses::NEGATIVE_ZERO.union(FpClasses::POSITIVE_ZERO);
    /// Every number with the sign bit set.
    pub const NEGATIVE: FpClasses = FpClasses::from_bits_retain(0b1111 << 2);
    /// Every number with the sign bit clear.
    pub const POSITIVE: FpClasses = FpClasses::from_bits_retain(0b1111 << 6);

    /// The classes that a value with these bits may be in.
    #[inline]
    pub(super) fn of_bits(bits: KnownBits) -> FpClasses {
        // The x87 format has encodings that are in no class of IEEE 754's.
        let format = FloatFormat::of_width(bits.width()).filter(|&format| format != FloatFormat::X87);
        let Some(format) = format else { return FpClasses::all() };
        let fraction = low_bits(format.precision() - 1);
        let (exponent, quiet) = (low_bits(bits.width() - 1) & !fraction, fraction ^ (fraction >> 1));
        let magnitude = match bits.value() {
            None if bits.zeros & exponent != 0 => FpClasses::POSITIVE - FpClasses::POSITIVE_INFINITY,
            None => FpClasses::POSITIVE | FpClasses::NAN,
            Some(value) => match (value & exponent, value & fraction) {
                (0, 0) => FpClasses::POSITIVE_ZERO,
                (0, _) => FpClasses::POSITIVE_SUBNORMAL,
                (scale, _) if scale != exponent => FpClasses::POSITIVE_NORMAL,
                (_, 0) => FpClasses::POSITIVE_INFINITY,
                (_, payload) if payload & quiet == 0 => FpClasses::SIGNALING_NAN,
                _ => FpClasses::QUIET_NAN,
            },
        };
        magnitude.only_if(!bits.is_negative()) | magnitude.negated().only_if(!bits.is_non_negative())
    }

    fn only_if(self, condition: bool) -> FpClasses {
        if condition { self } else { FpClasses::empty() }
    }

    fn negated(self) -> FpClasses {
        let numbers = (self - FpClasses::NAN).bits().reverse_bits() >> 4;
        FpClasses::from_bits_retain(numbers) | (self & FpClasses::NAN)
    }

    fn magnitudes(self) -> FpClasses {
        (self | self.negated()) - FpClasses::NEGATIVE
    }

    /// Every number with a sign that one of these has.
    fn same_signs(self) -> FpClasses {
        let side = |side: FpClasses| side.only_if(self.intersects(side));
        side(FpClasses::NEGATIVE) | side(FpClasses::POSITIVE)
    }

    fn nan_if(self, condition: bool) -> FpClasses {
        self | FpClasses::NAN.only_if(condition)
    }
}

/// The facts of `reg`, a result of the floating-point instruction `inst`.
pub(super) fn derive(f: &Function, inst: Inst, reg: Reg, of: &dyn Fn(Reg) -> Facts) -> Facts {
    use FpClasses as C;
    let (opcode, flags, width) = (f.opcode(inst), f.flags(inst), f.ty(reg).width());
    let unknown = Facts::unknown(width);
    let Some(format) = FloatFormat::of_width(width).filter(|_| f.result(inst, 0) == reg) else {
        return unknown;
    };
    let arg = |index: usize| f.args(inst).get(index).and_then(|arg| arg.reg()).map_or(unknown, of);
    let (x, y) = (arg(0), arg(1));
    let (a, b) = (x.classes & C::of_bits(x.bits), y.classes & C::of_bits(y.bits));
    let either = |classes: C| (a | b).intersects(classes);
    let both = |first: C, second: C| a.intersects(first) && b.intersects(second);
    let sign = KnownBits::exactly(width, unknown.bits.sign());
    let numbers = C::NEGATIVE | C::POSITIVE;
    let mut bits = unknown.bits;
    let mut classes = match opcode {
        Opcode::G_FNEG => {
            bits = x.bits.xor(sign);
            a.negated()
        }
        Opcode::G_FABS => {
            bits = x.bits.and(sign.not());
            a.magnitudes()
        }
        Opcode::G_FCOPYSIGN => a | a.negated(),
        Opcode::G_SITOFP | Opcode::G_UITOFP => {
            let max_exponent = (1 << (width - format.precision() - 1).min(14)) - 1;
            let mut magnitudes =
                C::POSITIVE_NORMAL | C::POSITIVE_INFINITY.only_if(x.bits.width() > max_exponent);
            if opcode == Opcode::G_SITOFP && !x.bits.is_non_negative() {
                magnitudes |= magnitudes.negated();
            }
            magnitudes | C::POSITIVE_ZERO.only_if(!x.never_zero)
        }
        // These allow other ways to the result, which may underflow or overflow elsewhere.
        Opcode::G_FADD | Opcode::G_FSUB if flags.intersects(Flags::CONTRACT | Flags::REASSOC) => C::all(),
        Opcode::G_FMUL if flags.contains(Flags::REASSOC) => C::all(),
        Opcode::G_FDIV if flags.contains(Flags::ARCP) => C::all(),
        Opcode::G_FADD | Opcode::G_FSUB => {
            let added = if opcode == Opcode::G_FADD { b } else { b.negated() };
            // Only a sum of two negative zeros is one.
            let negative_zero = (a & added).contains(C::NEGATIVE_ZERO);
            ((a | added).same_signs() - C::NEGATIVE_ZERO.only_if(!negative_zero))
                .nan_if(either(C::NAN) || both(C::INFINITY, C::INFINITY))
        }
        Opcode::G_FMUL | Opcode::G_FDIV => {
            let invalid = match opcode {
                Opcode::G_FMUL => both(C::ZERO, C::INFINITY) || both(C::INFINITY, C::ZERO),
                _ => both(C::ZERO, C::ZERO) || both(C::INFINITY, C::INFINITY),
            };
            (if either(C::NEGATIVE) { numbers } else { C::POSITIVE }).nan_if(either(C::NAN) || invalid)
        }
        Opcode::G_FSQRT => (C::POSITIVE | (a & C::NEGATIVE_ZERO))
            .nan_if(a.intersects((C::NAN | C::NEGATIVE) - C::NEGATIVE_ZERO)),
        Opcode::G_FPTRUNC => a.same_signs().nan_if(a.intersects(C::NAN)),
        Opcode::G_FPEXT => (a.same_signs() - ((C::INFINITY | C::ZERO) - a)).nan_if(a.intersects(C::NAN)),
        Opcode::G_FCEIL
        | Opcode::G_FFLOOR
        | Opcode::G_FRINT
        | Opcode::G_FNEARBYINT
        | Opcode::G_INTRINSIC_TRUNC
        | Opcode::G_INTRINSIC_ROUND
        | Opcode::G_INTRINSIC_ROUNDEVEN => (a.same_signs() - (C::INFINITY - a)).nan_if(a.intersects(C::NAN)),
        Opcode::G_FMINNUM | Opcode::G_FMAXNUM => {
            ((a | b) - C::NAN).nan_if(both(C::NAN, C::NAN) || either(C::SIGNALING_NAN))
        }
        Opcode::G_FMINIMUM | Opcode::G_FMAXIMUM => (a | b).nan_if(either(C::NAN)),
        _ => C::all(),
    };
    if flags.contains(Flags::NSZ) {
        // The sign of a zero argument or result may flip, and a quotient's sign with it.
        bits = unknown.bits;
        classes |= classes.negated() & if opcode == Opcode::G_FDIV { numbers } else { C::ZERO };
    }
    classes -= C::NAN.only_if(flags.contains(Flags::NNAN)) | C::INFINITY.only_if(flags.contains(Flags::NINF));
    Facts { classes, ..bits.into() }
}
