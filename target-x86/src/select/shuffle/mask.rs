//! What a shuffle must give, byte by byte.

use smallvec::SmallVec;

/// The bytes of an XMM register. Most instructions treat the two halves of a YMM register alike and apart.
pub(super) const HALF: usize = 16;

/// What one byte of a result must be.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) enum Byte {
    Undefined,
    Constant(u8),
    /// A byte of a source, by the number of each.
    Of(u8, u8),
    /// Eight copies of the top bit of that byte.
    SignOf(u8, u8),
}

impl Byte {
    pub(super) const ZERO: Byte = Byte::Constant(0);

    /// The source and the byte of it that it reads.
    pub(super) fn origin(self) -> Option<(u8, usize)> {
        match self {
            Byte::Of(source, index) | Byte::SignOf(source, index) => Some((source, index.into())),
            _ => None,
        }
    }

    /// The half of a source that it needs. All constants but zero count as one more source.
    pub(super) fn part(self) -> Option<(u8, bool)> {
        match self {
            Byte::Constant(1..) => Some((u8::MAX, false)),
            _ => self.origin().map(|(source, index)| (source, index >= HALF)),
        }
    }

    pub(super) fn sign(self, sources: &[Source]) -> Byte {
        match self {
            Byte::Constant(value) => Byte::Constant((value.cast_signed() >> 7).cast_unsigned()),
            Byte::Of(source, index) if sources[usize::from(source)].field == 0 => Byte::SignOf(source, index),
            _ => self,
        }
    }
}

/// What is known of a value that a shuffle reads.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default, Debug)]
pub(super) struct Source {
    /// Its size in bytes, if it is a scalar that is not yet in an XMM register.
    pub scalar: Option<usize>,
    /// Unless this is zero, each aligned field of this many bytes is all ones or all zeros.
    pub field: usize,
    /// A bit for each byte that is zero.
    pub zeros: u32,
}

impl Source {
    /// The first of the bytes that are known to equal byte `index`. A mask names only those.
    pub(super) fn canonical(&self, index: usize) -> u8 {
        (index & !(self.field.max(1) - 1)) as u8
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) struct Mask(pub [Byte; 2 * HALF]);

impl Mask {
    pub(super) const UNDEFINED: Mask = Mask([Byte::Undefined; 2 * HALF]);

    /// The bytes of the narrowest register that holds it.
    pub(super) fn size(&self) -> usize {
        if self.0[HALF..].iter().all(|&byte| byte == Byte::Undefined) { HALF } else { 2 * HALF }
    }

    /// The bytes that matter, with their places.
    pub(super) fn defined(&self) -> impl DoubleEndedIterator<Item = (usize, Byte)> + Clone {
        self.0.iter().copied().enumerate().filter(|&(_, byte)| byte != Byte::Undefined)
    }

    /// The place of each byte that reads a source, and that byte's index there.
    pub(super) fn reads(&self) -> impl Iterator<Item = (usize, usize)> {
        self.0.iter().enumerate().filter_map(|(place, byte)| Some((place, byte.origin()?.1)))
    }

    /// A bit for each byte that matters and passes `test`.
    pub(super) fn places(&self, test: impl Fn(usize, Byte) -> bool) -> u32 {
        self.defined().map(|(place, byte)| u32::from(test(place, byte)) << place).sum()
    }

    /// How many [parts](Byte::part) each half needs.
    pub(super) fn parts(&self) -> [usize; 2] {
        [0, HALF].map(|start| {
            let mut seen = SmallVec::<[_; HALF]>::new();
            for part in self.0[start..start + HALF].iter().filter_map(|byte| byte.part()) {
                if !seen.contains(&part) {
                    seen.push(part);
                }
            }
            seen.len()
        })
    }

    /// The bytes that come from the other half of their source.
    pub(super) fn crossing(&self) -> u32 {
        self.places(|place, byte| byte.origin().is_some_and(|(_, index)| index / HALF != place / HALF))
    }

    pub(super) fn signs(&self) -> u32 {
        self.places(|_, byte| matches!(byte, Byte::SignOf(..)))
    }

    /// Asks for `byte` at `place` too, unless another is wanted there.
    pub(super) fn require(&mut self, place: usize, byte: Byte) -> Option<()> {
        let old = std::mem::replace(&mut self.0[place], byte);
        (old == Byte::Undefined || old == byte).then_some(())
    }

    /// The mask that satisfies both.
    pub(super) fn merge(mut self, other: &Mask) -> Option<Mask> {
        other.defined().try_for_each(|(place, byte)| self.require(place, byte))?;
        Some(self)
    }
}
