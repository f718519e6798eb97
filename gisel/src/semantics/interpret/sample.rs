//! Made-up values that favour the boundaries at which code goes wrong.

use fastrand::Rng;

use crate::mir::Bits;
use crate::semantics::{Arithmetic, Concrete, Encoding};

/// Where made-up pointers lead. It is small, so that they often alias.
pub(super) const ARENA: u64 = 0x10_0000;

/// A generator that depends on `seed` and on each of `keys`.
pub(crate) fn keyed(seed: u64, keys: &[u64]) -> Rng {
    Rng::with_seed(
        keys.iter().fold(seed, |seed, key| xxhash_rust::xxh3::xxh3_64_with_seed(&key.to_le_bytes(), seed)),
    )
}

/// Bits of which each is as likely set as clear.
pub(crate) fn uniform(rng: &mut Rng, width: u32) -> Bits {
    if width <= 64 {
        return Bits::new(width, rng.u64(..));
    }
    let words: Vec<_> = (0..width.div_ceil(64)).map(|_| Bits::new(64, rng.u64(..))).collect();
    Concrete.join(&words).zext_or_trunc(width)
}

/// An integer, mostly at or near a boundary.
pub(crate) fn integer(rng: &mut Rng, width: u32) -> Bits {
    let near = Bits::from_i64(width, [0, 0, 1, -1][rng.usize(..4)]);
    let power = Bits::new(width, 1).shl(rng.u32(..width));
    match rng.u32(..12) {
        0 | 1 => near,
        2 => Bits::from_i64(width, rng.i64(-8..=16)),
        3 => Bits::new(width, rng.u64(..=u64::from(width))),
        4 => Bits::new(width, width.into()).add(&near),
        5 => Bits::signed_min(width).add(&near),
        6 | 7 => power.add(&near),
        8 => power.neg().add(&near),
        9 => uniform(rng, width).ashr(rng.u32(..width)),
        _ => uniform(rng, width),
    }
}

/// A float of either sign: a special value, or a number near a power of two or with few digits.
pub(crate) fn float(rng: &mut Rng, encoding: Encoding) -> Bits {
    let width = encoding.infinity().width();
    let fraction = encoding.quiet_bit().trailing_zeros() + 1;
    let (power, one) = (encoding.power_of_two(rng.u32(..66)), Bits::new(width, 1));
    let digits = uniform(rng, fraction).zext_or_trunc(width);
    let small = encoding.power_of_two(rng.u32(..4));
    let half = encoding.power_of_two(0).sub(&encoding.power_of_two(1).sub(&encoding.power_of_two(0)));
    let magnitude = match rng.u32(..14) {
        0 | 1 => Bits::zero(width),
        2 => encoding.infinity(),
        3 => encoding.quiet_nan(),
        4 => encoding.infinity().or(&one),
        5 => digits.lshr(rng.u32(..fraction)),
        6 => power,
        7 => power.or(&Bits::low_mask(width, fraction)),
        8 => small,
        9 => half.or(&Bits::low_mask(width, fraction * rng.u32(..2))),
        10 => small.or(&digits.lshr(fraction - 3).shl(fraction - 3)),
        11 => small.or(&digits),
        _ => power.or(&digits),
    };
    if rng.bool() { magnitude.or(&Bits::signed_min(width)) } else { magnitude }
}

/// A pointer into the arena.
pub(super) fn pointer(rng: &mut Rng, width: u32) -> Bits {
    Bits::new(width, ARENA + 16 * rng.u64(..8) * rng.u64(..8))
}

/// Bits whose use is unknown: an integer, a float, a pointer, or narrower ones side by side.
pub(crate) fn any(rng: &mut Rng, width: u32) -> Bits {
    match (rng.u32(..8), Encoding::of_width(width)) {
        (0 | 1, Some(encoding)) => float(rng, encoding),
        (2..=4, _) if width >= 128 && width.is_multiple_of(2) => {
            any(rng, width / 2).concat(&any(rng, width / 2))
        }
        (2, _) if width >= 16 && width.is_multiple_of(2) => any(rng, width / 2).concat(&any(rng, width / 2)),
        _ => integer(rng, width),
    }
}

/// A word of memory or a call's result, in programs that chase pointers and count.
pub(super) fn word(rng: &mut Rng) -> Bits {
    match rng.u32(..8) {
        0..=2 => pointer(rng, 64),
        3 => Bits::zero(64),
        4 => Bits::new(64, rng.u64(..4) << 32 | rng.u64(..8)),
        _ => any(rng, 64),
    }
}
