//! The bits that are known to be zero or one, and arithmetic on that knowledge.

use crate::mir::Bits;

/// The low `count` bits set.
#[inline]
pub(super) fn low_bits(count: u32) -> u128 {
    !u128::MAX.unbounded_shl(count)
}

/// What is known of each bit of a value, in all of its lanes. Nothing is known of a value wider than
/// [`KnownBits::MAX_WIDTH`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct KnownBits {
    pub(super) zeros: u128,
    pub(super) ones: u128,
    width: u32,
}

impl KnownBits {
    /// The widest value of which bits can be known.
    pub const MAX_WIDTH: u32 = 128;

    /// No knowledge of `width` bits.
    #[inline]
    pub fn unknown(width: u32) -> KnownBits {
        KnownBits { zeros: 0, ones: 0, width }
    }

    #[inline]
    pub(super) fn new(width: u32, zeros: u128, ones: u128) -> KnownBits {
        let mask = if width <= Self::MAX_WIDTH { low_bits(width) } else { 0 };
        KnownBits { zeros: zeros & mask, ones: ones & mask, width }
    }

    #[inline]
    pub(super) fn exactly(width: u32, value: u128) -> KnownBits {
        KnownBits::new(width, !value, value)
    }

    /// A value that is no more than `limit`.
    #[inline]
    pub(super) fn at_most(width: u32, limit: u128) -> KnownBits {
        KnownBits::new(width, !low_bits(128 - limit.leading_zeros()), 0)
    }

    /// The number of bits.
    #[inline]
    pub fn width(self) -> u32 {
        self.width
    }

    /// The bits that are zero.
    #[inline]
    pub fn zeros(self) -> Bits {
        Bits::from_u128(self.width, self.zeros)
    }

    /// The bits that are one, which is also the least unsigned value.
    #[inline]
    pub fn ones(self) -> Bits {
        Bits::from_u128(self.width, self.ones)
    }

    /// The low 64 of the bits that are zero, and of those that are one.
    #[inline]
    pub(crate) fn low_words(self) -> [u64; 2] {
        [self.zeros as u64, self.ones as u64]
    }

    /// The value, if every bit is known.
    #[inline]
    pub fn constant(self) -> Option<Bits> {
        self.value().map(|_| self.ones())
    }

    /// Whether the sign bit is zero.
    #[inline]
    pub fn is_non_negative(self) -> bool {
        self.zeros & self.sign() != 0
    }

    /// Whether the sign bit is one.
    #[inline]
    pub fn is_negative(self) -> bool {
        self.ones & self.sign() != 0
    }

    /// How many of the top bits are zero.
    #[inline]
    pub fn leading_zeros(self) -> u32 {
        self.leading(self.zeros)
    }

    /// How many of the bottom bits are zero.
    #[inline]
    pub fn trailing_zeros(self) -> u32 {
        self.zeros.trailing_ones()
    }

    #[inline]
    pub(super) fn leading_ones(self) -> u32 {
        self.leading(self.ones)
    }

    #[inline]
    fn leading(self, bits: u128) -> u32 {
        bits.unbounded_shl(Self::MAX_WIDTH.saturating_sub(self.width)).leading_ones()
    }

    #[inline]
    pub(super) fn value(self) -> Option<u128> {
        ((self.zeros | self.ones).trailing_ones() == self.width).then_some(self.ones)
    }

    /// The sign bit alone.
    #[inline]
    pub(super) fn sign(self) -> u128 {
        1u128.unbounded_shl(self.width.wrapping_sub(1))
    }

    #[inline]
    pub(super) fn max(self) -> u128 {
        !self.zeros & low_bits(self.width)
    }

    /// The least value, as a shift amount.
    #[inline]
    pub(super) fn min_amount(self) -> u32 {
        self.ones.try_into().unwrap_or(u32::MAX)
    }

    /// What holds of a value that is one or the other.
    #[inline]
    pub(super) fn either(self, other: KnownBits) -> KnownBits {
        KnownBits { zeros: self.zeros & other.zeros, ones: self.ones & other.ones, ..self }
    }

    /// What holds of a value that is both. They conflict only on poison, and then zero wins.
    #[inline]
    pub(super) fn both(self, other: KnownBits) -> KnownBits {
        let zeros = self.zeros | other.zeros;
        KnownBits { zeros, ones: (self.ones | other.ones) & !zeros, ..self }
    }

    #[inline]
    pub(super) fn with_leading_zeros(self, count: u32) -> KnownBits {
        self.both(KnownBits::new(self.width, !low_bits(self.width.saturating_sub(count)), 0))
    }

    #[inline]
    pub(super) fn not(self) -> KnownBits {
        KnownBits { zeros: self.ones, ones: self.zeros, ..self }
    }

    #[inline]
    pub(super) fn and(self, other: KnownBits) -> KnownBits {
        KnownBits { zeros: self.zeros | other.zeros, ones: self.ones & other.ones, ..self }
    }

    #[inline]
    pub(super) fn or(self, other: KnownBits) -> KnownBits {
        self.not().and(other.not()).not()
    }

    #[inline]
    pub(super) fn xor(self, other: KnownBits) -> KnownBits {
        self.and(other.not()).or(self.not().and(other))
    }

    /// A sum's bit is known where both operands' are, and the carry into it is the same for the least
    /// and the greatest operands.
    pub(super) fn add(self, other: KnownBits, carry: bool) -> KnownBits {
        let sum = |a: u128, b: u128| a.wrapping_add(b).wrapping_add(carry.into());
        let (least, greatest) = (sum(self.ones, other.ones), sum(self.max(), other.max()));
        let known = (self.zeros | self.ones) & (other.zeros | other.ones) & !(least ^ greatest);
        KnownBits::new(self.width, !least & known, least & known)
    }

    pub(super) fn sub(self, other: KnownBits) -> KnownBits {
        self.add(other.not(), true)
    }

    pub(super) fn mul(self, other: KnownBits) -> KnownBits {
        let known = |bits: KnownBits| (bits.zeros | bits.ones).trailing_ones();
        let exact =
            low_bits((known(self) + other.trailing_zeros()).min(known(other) + self.trailing_zeros()));
        let product = self.ones.wrapping_mul(other.ones);
        let limit = self.max().saturating_mul(other.max());
        KnownBits::new(self.width, !product & exact, product & exact)
            .both(KnownBits::at_most(self.width, limit))
    }

    #[inline]
    pub(super) fn shl(self, amount: u32) -> KnownBits {
        let zeros = self.zeros.unbounded_shl(amount) | low_bits(amount);
        KnownBits::new(self.width, zeros, self.ones.unbounded_shl(amount))
    }

    #[inline]
    pub(super) fn lshr(self, amount: u32) -> KnownBits {
        KnownBits::new(self.width, !self.max().unbounded_shr(amount), self.ones.unbounded_shr(amount))
    }

    #[inline]
    pub(super) fn ashr(self, amount: u32) -> KnownBits {
        self.lshr(amount).resize(self.width.saturating_sub(amount).max(1)).sext(self.width)
    }

    /// Truncated, or extended with unknown bits.
    #[inline]
    pub(super) fn resize(self, width: u32) -> KnownBits {
        KnownBits::new(width, self.zeros, self.ones)
    }

    /// Truncated or zero-extended.
    #[inline]
    pub(super) fn zext(self, width: u32) -> KnownBits {
        KnownBits::new(width, !self.max(), self.ones)
    }

    #[inline]
    pub(super) fn sext(self, width: u32) -> KnownBits {
        let extend = |bits: u128| if bits & self.sign() == 0 { bits } else { bits | !low_bits(self.width) };
        KnownBits::new(width, extend(self.zeros), extend(self.ones))
    }

    /// The same knowledge, moved as `permute` moves the bits of a 128-bit word.
    pub(super) fn reversed(self, permute: fn(u128) -> u128) -> KnownBits {
        let moved = |bits| permute(bits) >> (Self::MAX_WIDTH - self.width);
        KnownBits::new(self.width, moved(self.zeros), moved(self.ones))
    }
}
