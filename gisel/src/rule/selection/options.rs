//! The forms that may stand at one site of a pattern, with all that is known before any match worked out.

use std::ops::Range;

use smallvec::SmallVec;

use super::program::{Argument, Key, Program, Site};
use super::table::{Form, InstructionSet, Kinds, Member, Place, TypeKey};
use crate::mir::{Llt, Name};

/// One more than the highest [`Llt::code`].
const CODES: usize = Llt::COMMON.len() + 1;

/// What one input must be for a form to take it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Limit {
    /// A constant that fits a signed number of this many bits.
    Immediate(u8),
    /// A load of this many bits that can be folded.
    Load(u32),
    /// An access with the form's alignment.
    Aligned,
}

/// One form, one way round.
#[derive(Clone, Debug)]
pub(crate) struct Candidate {
    pub(crate) key: TypeKey,
    pub(crate) bank: Option<Name>,
    pub(crate) needs: u64,
    /// What the site's arguments must be, as they stand.
    pub(crate) kinds: Kinds,
    pub(crate) form: u32,
    /// Whether the first two arguments change places.
    pub(crate) swapped: bool,
    /// Its part of [`Options::limits`].
    limits: Range<u32>,
}

/// The candidates for a site, best first.
#[derive(Clone, Debug)]
pub(crate) struct Options {
    /// In one run for each [`Llt::code`]: those that stand for each common type, and last those that may stand for
    /// another.
    candidates: Box<[Candidate]>,
    starts: [u32; CODES + 1],
    /// Each with the index of its input.
    limits: Box<[(u32, Limit)]>,
    /// The site's key, if some candidate asks for a type or a bank.
    pub(crate) key: Option<Key>,
    /// What the site's arguments are in any match.
    pub(crate) kinds: Kinds,
    /// The position and the input of each argument that some candidate takes as a constant or a load.
    pub(crate) foldable: SmallVec<[(u32, u32); 2]>,
}

impl Options {
    /// Those that may stand for a type with this [`Llt::code`]. For a common type, each does.
    #[inline]
    pub(crate) fn for_code(&self, code: usize) -> &[Candidate] {
        &self.candidates[self.starts[code % CODES] as usize..self.starts[code % CODES + 1] as usize]
    }

    /// Whether some candidate stands for `ty`.
    pub(crate) fn serves(&self, ty: Llt) -> bool {
        self.candidates.iter().any(|candidate| candidate.key.covers(ty.to_integer()))
    }

    /// The types that candidates name outright, rather than by size.
    pub(crate) fn named_types(&self) -> impl Iterator<Item = Llt> {
        let named =
            |candidate: &Candidate| if let TypeKey::Type(ty) = candidate.key { Some(ty) } else { None };
        self.for_code(CODES - 1).iter().filter_map(named)
    }

    /// What `candidate` asks of the inputs, each with its index.
    #[inline]
    pub(crate) fn limits(&self, candidate: &Candidate) -> impl Iterator<Item = (u32, Limit)> {
        candidate.limits.clone().map(|index| self.limits[index as usize])
    }
}

impl Site {
    /// Its options in `set`. It is one of the sites of `program`.
    pub(super) fn options(&self, program: &Program, set: &InstructionSet) -> Options {
        let values = self.args.iter().enumerate().filter_map(|(index, argument)| match *argument {
            Argument::Value(input) => Some((index, input as u32)),
            _ => None,
        });
        let possible = values
            .clone()
            .fold(self.kinds, |kinds, (index, _)| kinds.with(index, Kinds::IMMEDIATE | Kinds::LOAD));
        let (mut all, mut limits) = (Vec::new(), Vec::new());
        for &Member { key, bank, needs, kinds, commutes, form } in set.members(self.family) {
            for (kinds, swapped) in
                [(kinds, false), (kinds.swapped(), true)].into_iter().take(1 + usize::from(commutes))
            {
                if possible.includes(kinds)
                    && let Some(own) = self.limits(program, &set.forms[form as usize], swapped)
                {
                    let first = limits.len() as u32;
                    limits.extend_from_slice(&own);
                    all.push(Candidate {
                        key,
                        bank,
                        needs,
                        kinds,
                        form,
                        swapped,
                        limits: first..limits.len() as u32,
                    });
                }
            }
        }
        let (mut candidates, mut starts) = (Vec::new(), [0; CODES + 1]);
        for code in 0..CODES {
            let ty = Llt::COMMON.get(code).map(|ty| ty.to_integer());
            candidates.extend(all.iter().filter(|one| ty.is_none_or(|ty| one.key.covers(ty))).cloned());
            starts[code + 1] = candidates.len() as u32;
        }
        let foldable = values.filter(|value| limits.iter().any(|limit| limit.0 == value.1));
        Options {
            candidates: candidates.into(),
            starts,
            key: all.iter().any(|one| one.key != TypeKey::Any || one.bank.is_some()).then_some(self.key),
            kinds: self.kinds,
            foldable: foldable.map(|(index, input)| (index as u32, input)).collect(),
            limits: limits.into(),
        }
    }

    /// What `form` asks of the inputs, unless no match can give it.
    fn limits(&self, program: &Program, form: &Form, swapped: bool) -> Option<SmallVec<[(u32, Limit); 1]>> {
        let mut limits = SmallVec::new();
        for (index, &place) in form.operands.iter().filter(|place| place.kind().is_some()).enumerate() {
            let (input, limit) = match (place, self.args[index ^ usize::from(swapped && index < 2)]) {
                (Place::Immediate(bits), Argument::Number(value)) if !Limit::holds(bits, value) => {
                    return None;
                }
                (Place::Immediate(bits), Argument::Value(input) | Argument::Constant(input)) => {
                    (input, Limit::Immediate(bits))
                }
                (Place::Load(_), Argument::Value(input)) if program.shared.contains(&input) => return None,
                (Place::Load(bits), Argument::Value(input)) => (input, Limit::Load(bits)),
                (Place::Memory, Argument::Access(input)) if form.align > 1 => (input, Limit::Aligned),
                _ => continue,
            };
            limits.push((input as u32, limit));
        }
        Some(limits)
    }
}

impl Limit {
    /// Whether a signed number of `bits` holds `value`.
    #[inline]
    pub(crate) fn holds(bits: u8, value: i64) -> bool {
        matches!(value >> (bits - 1), 0 | -1)
    }
}
