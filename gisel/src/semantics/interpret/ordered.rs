//! The volatile accesses, atomic accesses and fences of a run, which another run must repeat in the same order.

use std::fmt;
use std::ops::Range;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::memory::Byte;
use crate::mir::AtomicOrdering::{self, AcqRel, Acquire, Monotonic, Release, SeqCst, Unordered};
use crate::mir::{MemAccess, MemFlags};

/// What a run did between two observations.
#[derive(Clone, Debug, Default)]
pub(super) struct Sequence {
    accesses: Vec<Ordered>,
    /// The bytes on which volatile accesses are not compared. A volatile block operation promises no particular ones,
    /// and a volatile atomic update may become a loop that loads its first guess.
    loose: FxHashSet<Range<u64>>,
}

impl Sequence {
    /// Records `access`, unless it may be moved or dropped.
    pub fn access(&mut self, access: &MemAccess, address: u64, size: u64, stored: &[Byte]) {
        let is_volatile = access.flags.contains(MemFlags::VOLATILE);
        let ordering = access.ordering.filter(|&ordering| is_volatile || ordering != Unordered);
        if is_volatile && ordering.is_some() && access.flags.contains(MemFlags::LOAD | MemFlags::STORE) {
            self.loosen(address, size);
        }
        if is_volatile || ordering.is_some() {
            self.accesses.push(Ordered { address, size, stored: stored.into(), ordering });
        }
    }

    /// Records a `G_FENCE`, by LLVM's number for its ordering.
    pub fn fence(&mut self, number: i64) {
        let ordering = (4..).zip([Acquire, Release, AcqRel, SeqCst]).find(|&(known, _)| known == number);
        let fence = |(_, ordering)| Ordered {
            address: 0,
            size: 0,
            stored: SmallVec::new(),
            ordering: Some(ordering),
        };
        self.accesses.extend(ordering.map(fence));
    }

    /// Leaves the volatile accesses of these bytes open.
    pub fn loosen(&mut self, address: u64, size: u64) {
        self.loose.insert(address..address.saturating_add(size));
    }

    /// How `after` fails to repeat this. It may have more atomic accesses and fences, or stronger ones.
    pub fn difference(&self, after: &Sequence) -> Option<String> {
        let is_loose = |access: &Ordered| {
            access.is_volatile_only() && self.loose.iter().any(|bytes| bytes.contains(&access.address))
        };
        let [old, new] = [self, after]
            .map(|run| run.accesses.iter().filter(|access| !is_loose(access)).collect::<Vec<_>>());
        let mut rest = &new[..];
        for expected in old {
            let (kind, taken) = match expected.is_volatile_only() {
                true => ("volatile", expected.take_volatile(&mut rest)),
                false => ("atomic", expected.take_atomic(&mut rest)),
            };
            if taken.is_none() {
                return Some(format!(
                    "other {kind} accesses: the old code's {expected} is changed, moved or gone"
                ));
            }
        }
        let extra = rest.iter().find(|new| new.is_volatile_only())?;
        Some(format!("other volatile accesses: the {extra} is new"))
    }
}

/// One volatile or atomic access, or a fence, which has no bytes.
#[derive(Clone, Debug)]
struct Ordered {
    address: u64,
    size: u64,
    /// What it wrote. This is empty for a load.
    stored: SmallVec<[Byte; 8]>,
    /// Without one, it is only volatile, and may be made in pieces.
    ordering: Option<AtomicOrdering>,
}

impl Ordered {
    fn is_volatile_only(&self) -> bool {
        self.ordering.is_none()
    }

    fn is_full_fence(&self) -> bool {
        self.size == 0 && self.ordering == Some(SeqCst)
    }

    /// Each byte's address, with what is written there.
    fn bytes(&self) -> impl Iterator<Item = (u64, Option<Byte>)> {
        (0..self.size).map(|offset| (self.address + offset, self.stored.get(offset as usize).copied()))
    }

    /// Whether the atomic `new` does at least what this one does. A full fence after it makes up for `seq_cst`.
    fn is_met_by(&self, new: &Ordered, next: Option<&Ordered>) -> bool {
        let is_as_strong = match (self.ordering, new.ordering) {
            (Some(Unordered), _) | (_, Some(SeqCst)) | (Some(Acquire | Release), Some(AcqRel)) => true,
            (Some(Monotonic), new) => new != Some(Unordered),
            (Some(SeqCst), Some(Release)) => {
                !new.stored.is_empty() && next.is_some_and(Ordered::is_full_fence)
            }
            (old, new) => old == new,
        };
        let writes_alike =
            |(offset, old): (usize, &Byte)| new.stored.get(offset).is_some_and(|new| old.allows(*new));
        is_as_strong
            && (self.address, self.size) == (new.address, new.size)
            && self.stored.iter().enumerate().all(writes_alike)
    }

    /// Takes this atomic access or fence off `rest`, with any others before it.
    fn take_atomic(&self, rest: &mut &[&Ordered]) -> Option<()> {
        let mut atomics = rest.iter().take_while(|new| !new.is_volatile_only()).enumerate();
        let (index, _) = atomics.find(|&(index, new)| self.is_met_by(new, rest.get(index + 1).copied()))?;
        // One fence may stand for several in a row.
        *rest = &rest[index + usize::from(self.size > 0)..];
        Some(())
    }

    /// Takes the pieces of this volatile access off `rest`, in whatever order they come.
    fn take_volatile(&self, rest: &mut &[&Ordered]) -> Option<()> {
        let mut found = Vec::new();
        while (found.len() as u64) < self.size {
            let piece = rest.split_off_first()?;
            if piece.is_volatile_only() {
                found.extend(piece.bytes());
            }
        }
        found.sort_by_key(|&(address, _)| address);
        let agree = self.bytes().zip(&found).all(|(old, new)| match (old.1, new.1) {
            _ if old.0 != new.0 => false,
            (Some(old), Some(new)) => old.allows(new),
            (old, new) => old == new,
        });
        (agree && found.len() as u64 == self.size).then_some(())
    }
}

impl fmt::Display for Ordered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.stored.is_empty() { "load" } else { "store" };
        match self.size {
            0 => f.write_str("fence"),
            size => write!(f, "{size}-byte {kind} at {:#x}", self.address),
        }
    }
}
