//! The instructions that are worth trying as the last of a shuffle.
//!
//! An immediate is guessed so that the bytes before the instruction stand where their sources have them. A
//! wrong guess does no harm, since pulling the mask back through it then fails.

use smallvec::SmallVec;

use super::mask::{Byte, HALF, Mask, Source};
use super::step::{IDENTITY, Step};

/// The newest extension whose shuffles may be used.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(super) enum Level {
    Sse2,
    Ssse3,
    Sse41,
    Avx2,
}

pub(super) type Steps = SmallVec<[Step; 32]>;

/// The guesses for one mask.
pub(super) struct Guess<'a> {
    pub mask: &'a Mask,
    pub level: Level,
    pub sources: &'a [Source],
}

/// An immediate of four two-bit fields.
fn immediate(fields: &[u8]) -> u8 {
    fields.iter().rev().fold(0, |bits, field| bits << 2 | field)
}

impl Guess<'_> {
    /// Every guess. Of two that do the same, the better comes first.
    pub(super) fn all(&self) -> Steps {
        let (mask, level, is_wide) = (self.mask, self.level, self.mask.size() > HALF);
        let (mut steps, dwords) = (Steps::new(), immediate(&self.homes::<4>(4)));
        let Some((place, index)) = mask.reads().next() else { return steps };
        let zeros = mask.places(|_, byte| byte == Byte::ZERO);
        if level >= Level::Avx2 {
            let units = [HALF, 8, 4, 2, 1].into_iter();
            steps.extend(units.filter(|&unit| is_wide || unit < HALF).map(Step::Broadcast));
        }
        steps.extend(self.sign_shifts());
        steps.extend(self.blend());
        steps.extend((dwords != IDENTITY).then_some(Step::Dwords(dwords)));
        steps.extend(self.words());
        steps.extend(self.extensions());
        steps.extend(self.unpacks());
        for unit in [2, 4, 8, HALF] {
            match (place % unit, index % unit) {
                (to, from) if to > from => steps.push(Step::ShiftLeft { unit, by: to - from }),
                (to, from) if to < from => steps.push(Step::ShiftRight { unit, by: from - to }),
                _ => {}
            }
        }
        steps.push(Step::Shufps(dwords));
        if level >= Level::Ssse3 && place % HALF != index % HALF {
            steps.push(Step::Align((index + 2 * HALF - place) % HALF));
        }
        if !is_wide {
            if level < Level::Sse41 {
                steps.extend([Step::MoveLow(8), Step::MoveLow(4)]);
            } else {
                let moved =
                    self.homes::<4>(4).into_iter().map(usize::from).zip(0..).find(|(from, to)| from != to);
                steps.extend(moved.map(|(from, to)| Step::Insertps { from, to }));
            }
            steps.extend(self.insert());
            steps.extend((zeros >> 8 != 0).then_some(Step::KeepLowQword));
        }
        steps.extend(self.packs());
        steps.extend((zeros != 0).then_some(Step::And { keep: !zeros }));
        steps.extend(self.sides().map(|second| Step::Or { second }));
        steps.extend((level >= Level::Ssse3).then(|| self.bytes()));
        if is_wide {
            steps.push(Step::Concat);
        }
        if level >= Level::Avx2 && mask.crossing() != 0 {
            steps.push(Step::Qwords(immediate(&self.homes::<4>(8))));
            steps.extend([self.halves(), Step::AnyDwords(self.homes::<8>(4))]);
        }
        steps
    }

    /// For each of `N` lanes of `unit` bytes, which repeat if they fill only a half, the lane that it reads first.
    fn homes<const N: usize>(&self, unit: usize) -> [u8; N] {
        let mut homes = [None; N];
        for (place, index) in self.mask.reads() {
            homes[(place >> unit.trailing_zeros()) % N].get_or_insert((index >> unit.trailing_zeros()) % N);
        }
        std::array::from_fn(|lane| homes[lane].unwrap_or(lane) as u8)
    }

    /// A shuffle of words, if each quarter of the result reads at most two dwords.
    pub(super) fn words(&self) -> Option<Step> {
        let mut fields = [[None; 4]; 2];
        let mut dwords = [[None; 2]; 2];
        for (place, index) in self.mask.reads() {
            let (quarter, dword) = (place / 8 % 2, Some(index % HALF / 4));
            if fields[quarter][place % 8 / 2].is_none() {
                let (held, own) = (&mut dwords[quarter], index / 4 % 2);
                let slot =
                    [own, 1 - own].into_iter().find(|&slot| held[slot].is_none() || held[slot] == dword)?;
                held[slot] = dword;
                fields[quarter][place % 8 / 2] = Some(2 * slot + index / 2 % 2);
            }
        }
        let halves =
            fields.map(|fields| immediate(&[0, 1, 2, 3].map(|word| fields[word].unwrap_or(word) as u8)));
        (halves != [IDENTITY; 2]).then_some(Step::Words(halves))
    }

    pub(super) fn bytes(&self) -> Step {
        Step::Bytes(self.mask.0.map(|byte| byte.origin().map_or(0x80, |(_, index)| (index % HALF) as u8)))
    }

    fn halves(&self) -> Step {
        let choice = |operand: usize| {
            let origin = self.mask.0[operand * HALF..][..HALF].iter().find_map(|byte| byte.origin());
            origin.map_or(8, |(_, index)| (2 * operand + index / HALF) as u8)
        };
        Step::Halves(choice(0) | choice(1) << 4)
    }

    /// The widest first.
    pub(super) fn unpacks(&self) -> [Step; 4] {
        let high = self.mask.reads().next().is_some_and(|(_, index)| index % HALF >= 8);
        [8, 4, 2, 1].map(|unit| Step::Unpack { unit, high })
    }

    /// The packs, if neighbouring bytes come from far enough apart for one to help.
    pub(super) fn packs(&self) -> impl Iterator<Item = Step> {
        let has_all = self.level >= Level::Sse41;
        let spreads = self.mask.reads().any(|(place, index)| index % HALF > place % 8);
        let all = [(1, true), (1, false), (2, false), (2, true)].into_iter();
        all.filter(move |&pack| spreads && (has_all || pack != (2, false)))
            .map(|(unit, signed)| Step::Pack { unit, signed })
    }

    pub(super) fn extensions(&self) -> impl Iterator<Item = Step> {
        let signed = !self.mask.0.contains(&Byte::ZERO);
        let all = [(1, 8), (1, 4), (2, 8), (1, 2), (2, 4), (4, 8)].into_iter();
        all.filter(|_| self.level >= Level::Sse41).map(move |(from, to)| Step::Extend { from, to, signed })
    }

    /// The instructions that spread the first sign that is wanted.
    pub(super) fn sign_shifts(&self) -> impl Iterator<Item = Step> {
        let first =
            Some(self.mask.signs()).filter(|&signs| signs != 0).map(|signs| signs.trailing_zeros() as usize);
        first.into_iter().flat_map(|first| {
            let [dwords, words] = [4, 2].map(|unit| Step::ShiftSigned { unit, by: unit - first % unit });
            [dwords, words, Step::Signs]
        })
    }

    /// The insert of the last scalar.
    pub(super) fn insert(&self) -> Option<Step> {
        self.mask.defined().rev().find_map(|(place, byte)| {
            let Byte::Of(source, _) = byte else { return None };
            let unit = self.sources[usize::from(source)].scalar?;
            (place < HALF && (unit == 2 || self.level >= Level::Sse41)).then_some(Step::Insert {
                unit,
                lane: place / unit,
                source,
            })
        })
    }

    /// The bytes to take from a second operand so that both operands are simpler: those of other sources than
    /// the first, or else of its other half, or else its signs.
    pub(super) fn sides(&self) -> Option<u32> {
        let mask = self.mask;
        let (first, _) = mask.0.iter().find_map(|byte| byte.part())?;
        let all = mask.places(|_, byte| byte.part().is_some());
        let others = mask.places(|_, byte| byte.part().is_some_and(|(source, _)| source != first));
        let crossing = if mask.parts().contains(&2) { mask.crossing() } else { 0 };
        [others, crossing, mask.signs()].into_iter().find(|&second| second != 0 && second != all)
    }

    /// The blend, in the widest lanes, that joins the two [sides](Self::sides).
    pub(super) fn blend(&self) -> Option<Step> {
        let wanted = self.sides().filter(|_| self.level >= Level::Sse41)?;
        let first = self.mask.places(|_, byte| byte.part().is_some()) & !wanted;
        [4, 2, 1].into_iter().filter(|&unit| unit > 1 || self.level >= Level::Avx2).find_map(|unit| {
            // One immediate serves both halves of a blend of words.
            let wanted = if unit == 2 { wanted | wanted.rotate_left(16) } else { wanted };
            let lanes = (0..32).step_by(unit).map(|start| ((1u32 << unit) - 1) << start);
            let second: u32 = lanes.filter(|lane| lane & wanted != 0).sum();
            (second & first == 0).then_some(Step::Blend { unit, second })
        })
    }
}
