//! Low-level types: scalars, pointers and vectors of either.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const WIDTH_MASK: u64 = (1 << 20) - 1;
const LANES_SHIFT: u32 = 20;
const LANES_MASK: u64 = ((1 << 17) - 1) << LANES_SHIFT;
const SCALABLE: u64 = 1 << 37;
const POINTER: u64 = 1 << 38;
const SPACE_SHIFT: u32 = 40;

/// The type of a generic virtual register. A scalar is a number of bits: whether it holds an integer or
/// a float is up to the instruction that reads it.
///
/// ```
/// use gisel::mir::Llt;
/// let ty = Llt::vector(4, Llt::S32);
/// assert_eq!((ty.to_string().as_str(), ty.size()), ("<4 x s32>", 128));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Default, Serialize, Deserialize)]
pub struct Llt(u64);

impl Llt {
    /// The widest scalar that input may have.
    pub const MAX_WIDTH: u32 = 1 << 15;
    /// The most lanes that a vector in input may have.
    pub const MAX_LANES: u32 = 1 << 14;
    /// The highest address space.
    pub const MAX_ADDRESS_SPACE: u32 = (1 << 24) - 1;

    /// What a register that has only a register class has for a type. Its size is zero.
    pub const UNTYPED: Llt = Llt(0);
    /// A boolean.
    pub const S1: Llt = Llt::scalar(1);
    /// `s8`.
    pub const S8: Llt = Llt::scalar(8);
    /// `s16`.
    pub const S16: Llt = Llt::scalar(16);
    /// `s32`.
    pub const S32: Llt = Llt::scalar(32);
    /// `s64`.
    pub const S64: Llt = Llt::scalar(64);
    /// `s128`.
    pub const S128: Llt = Llt::scalar(128);
    /// A 64-bit pointer in the default address space.
    pub const P0: Llt = Llt::pointer(0, 64);

    /// A scalar of `width` bits.
    #[inline]
    pub const fn scalar(width: u32) -> Llt {
        debug_assert!(width > 0 && width as u64 <= WIDTH_MASK);
        Llt(width as u64)
    }

    /// A pointer of `width` bits.
    #[inline]
    pub const fn pointer(address_space: u32, width: u32) -> Llt {
        Llt(Llt::scalar(width).0 | POINTER | (address_space as u64) << SPACE_SHIFT)
    }

    /// `lanes` of `element`. As in LLVM, one lane is the element itself.
    #[inline]
    pub const fn vector(lanes: u32, element: Llt) -> Llt {
        debug_assert!(lanes > 0 && lanes as u64 <= LANES_MASK >> LANES_SHIFT);
        if lanes == 1 { element.element() } else { Llt(element.element().0 | (lanes as u64) << LANES_SHIFT) }
    }

    /// `<vscale x lanes x element>`.
    pub const fn scalable_vector(lanes: u32, element: Llt) -> Llt {
        Llt(element.element().0 | (lanes as u64) << LANES_SHIFT | SCALABLE)
    }

    /// Whether this is neither a pointer nor a vector.
    #[inline]
    pub const fn is_scalar(self) -> bool {
        self.0 != 0 && self.0 <= WIDTH_MASK
    }

    /// Whether this is one pointer.
    #[inline]
    pub const fn is_pointer(self) -> bool {
        self.has_pointers() && !self.is_vector()
    }

    /// Whether this is a pointer or a vector of them.
    #[inline]
    pub const fn has_pointers(self) -> bool {
        self.0 & POINTER != 0
    }

    /// Whether this is a fixed or scalable vector.
    #[inline]
    pub const fn is_vector(self) -> bool {
        self.0 & LANES_MASK != 0
    }

    /// Whether the lane count is a multiple of `vscale`.
    #[inline]
    pub const fn is_scalable(self) -> bool {
        self.0 & SCALABLE != 0
    }

    /// The bits in one lane.
    #[inline]
    pub const fn width(self) -> u32 {
        (self.0 & WIDTH_MASK) as u32
    }

    /// The lane count: 1 for a scalar or pointer, and the minimum for a scalable vector.
    #[inline]
    pub const fn lanes(self) -> u32 {
        if self.is_vector() { ((self.0 & LANES_MASK) >> LANES_SHIFT) as u32 } else { 1 }
    }

    /// The bits in all lanes.
    #[inline]
    pub const fn size(self) -> u32 {
        self.width().saturating_mul(self.lanes())
    }

    /// The address space of a pointer or of a vector's pointers.
    pub const fn address_space(self) -> Option<u32> {
        if self.has_pointers() { Some((self.0 >> SPACE_SHIFT) as u32) } else { None }
    }

    /// The type of one lane.
    #[inline]
    pub const fn element(self) -> Llt {
        Llt(self.0 & !(LANES_MASK | SCALABLE))
    }

    /// The same lanes, each an `element`.
    #[inline]
    pub const fn with_element(self, element: Llt) -> Llt {
        Llt(self.0 & (LANES_MASK | SCALABLE) | element.element().0)
    }

    /// The same lanes, each a scalar of `width` bits.
    #[inline]
    pub const fn with_width(self, width: u32) -> Llt {
        self.with_element(Llt::scalar(width))
    }

    /// The same element in a fixed number of lanes.
    #[inline]
    pub const fn with_lanes(self, lanes: u32) -> Llt {
        Llt::vector(lanes, self)
    }

    /// The same shape, with integers in place of pointers.
    #[inline]
    pub const fn to_integer(self) -> Llt {
        Llt(self.0 & (LANES_MASK | SCALABLE | WIDTH_MASK))
    }

    /// Whether both have the same lanes, whatever is in them.
    #[inline]
    pub const fn same_lanes(self, other: Llt) -> bool {
        (self.0 ^ other.0) & (LANES_MASK | SCALABLE) == 0
    }

    /// A word that is equal for equal types.
    #[inline]
    pub(crate) const fn key(self) -> u64 {
        self.0
    }

    /// The type whose [`Self::key`] is `key`.
    #[doc(hidden)]
    #[inline]
    pub const fn from_key(key: u64) -> Llt {
        Llt(key)
    }

    /// Its place in [`Self::COMMON`], or else the length of that.
    #[inline]
    pub(crate) fn code(self) -> u8 {
        const CODES: [u8; 32] = {
            let (mut codes, mut code) = ([0; 32], 0);
            while code < Llt::COMMON.len() {
                codes[Llt::COMMON[code].bucket()] = code as u8;
                code += 1;
            }
            codes
        };
        let code = CODES[self.bucket()];
        if Llt::COMMON.get(usize::from(code)) == Some(&self) { code } else { Llt::COMMON.len() as u8 }
    }

    /// A number below 32 that no two of [`Self::COMMON`] share.
    #[inline]
    const fn bucket(self) -> usize {
        ((self.0 >> 3 | self.0 << 4 | self.0 >> 38) % 32) as usize
    }

    /// The types of nearly all registers.
    pub(crate) const COMMON: [Llt; 7] =
        [Llt::UNTYPED, Llt::S1, Llt::S8, Llt::S16, Llt::S32, Llt::S64, Llt::P0];
}

impl fmt::Display for Llt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_vector() {
            let vscale = if self.is_scalable() { "vscale x " } else { "" };
            return write!(f, "<{vscale}{} x {}>", self.lanes(), self.element());
        }
        match self.address_space() {
            Some(space) => write!(f, "p{space}"),
            None if *self == Llt::UNTYPED => f.write_str("untyped"),
            None => write!(f, "s{}", self.width()),
        }
    }
}

impl fmt::Debug for Llt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Text that names no type.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a type; write it as in `s32`, `p0`, `v4s32` or `<4 x s32>`")]
pub struct ParseLltError(String);

impl FromStr for Llt {
    type Err = ParseLltError;

    /// Reads a type as rules, tables and command lines spell it: `s32`, `p0`, `v4s32`, `nxv4s32`, or as
    /// MIR does. Pointers have 64 bits.
    fn from_str(text: &str) -> Result<Llt, ParseLltError> {
        fn number(digits: &str, range: std::ops::RangeInclusive<u32>) -> Option<u32> {
            digits.parse().ok().filter(|n| range.contains(n))
        }
        fn element(text: &str) -> Option<Llt> {
            match text.split_at_checked(1)? {
                ("s", width) => number(width, 1..=Llt::MAX_WIDTH).map(Llt::scalar),
                ("p", space) => Some(Llt::pointer(number(space, 0..=Llt::MAX_ADDRESS_SPACE)?, 64)),
                _ => None,
            }
        }
        fn vector(text: &str, make: fn(u32, Llt) -> Llt) -> Option<Llt> {
            let (lanes, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
            Some(make(number(lanes, 1..=Llt::MAX_LANES)?, element(rest.strip_prefix('x').unwrap_or(rest))?))
        }
        let tight: String = text.split_whitespace().collect();
        let bracketed = tight.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
        let scalable = bracketed.map_or(tight.strip_prefix("nxv"), |inner| inner.strip_prefix("vscalex"));
        let parsed = match (scalable, bracketed.or(tight.strip_prefix('v'))) {
            (Some(rest), _) => vector(rest, Llt::scalable_vector),
            (None, Some(rest)) => vector(rest, Llt::vector),
            (None, None) => element(&tight),
        };
        parsed.ok_or_else(|| ParseLltError(text.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_spellings_name_the_same_type() {
        for (short, long) in [("v4s32", "<4 x s32>"), ("nxv1p3", "<vscale x 1 x p3>"), ("s13", "s13")] {
            let ty: Llt = short.parse().unwrap();
            assert_eq!(long.parse(), Ok(ty));
            assert_eq!(ty.to_string(), long);
        }
    }

    #[test]
    fn each_common_type_has_its_own_code() {
        assert_eq!(Llt::COMMON.map(Llt::code), [0, 1, 2, 3, 4, 5, 6]);
        assert_eq!([Llt::S128, Llt::pointer(1, 64), Llt::vector(2, Llt::S32)].map(Llt::code), [7; 3]);
    }

    #[test]
    fn only_pointers_change_on_the_way_to_integers() {
        let types = [Llt::UNTYPED, Llt::S1, Llt::pointer(3, 32), Llt::vector(2, Llt::P0)];
        assert_eq!(types.map(Llt::to_integer), [Llt::UNTYPED, Llt::S1, Llt::S32, Llt::vector(2, Llt::S64)]);
    }

    #[test]
    fn malformed_types_are_refused() {
        for text in ["", "s0", "s", "v0s8", "v4", "<4 x s32", "s99999999", "é", "value"] {
            assert!(text.parse::<Llt>().is_err(), "{text}");
        }
    }
}
