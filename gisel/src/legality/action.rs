//! What a row of the table prescribes, and what that comes to at the types of one instruction.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::sets::{Scope, SetId};
use crate::mir::{Llt, Name};

/// One step towards legality. A number is a type index, and the type beside it is what that index becomes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Action {
    /// The selector takes the instruction as it is.
    Legal,
    /// Compute with wider scalars or lanes.
    Widen(u8, Llt),
    /// Compute in narrower scalars: in several, unless the operand is an amount, an index or a boolean.
    Narrow(u8, Llt),
    /// Compute in several shorter vectors.
    FewerElements(u8, Llt),
    /// Compute in a longer vector, and ignore the added lanes.
    MoreElements(u8, Llt),
    /// Compute each lane as a scalar.
    Unroll,
    /// Compute on the same bits under another type.
    Bitcast(u8, Llt),
    /// Apply the lowering of this name.
    Lower(Name),
    /// Call the C library or the compiler's runtime.
    Libcall,
    /// Run the target's code of this name.
    Custom(Name),
    /// Refuse, for this reason.
    Unsupported(Name),
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Action::Legal => f.write_str("legal"),
            Action::Widen(index, ty) => write!(f, "widen type {index} to {ty}"),
            Action::Narrow(index, ty) => write!(f, "narrow type {index} to {ty}"),
            Action::FewerElements(index, ty) => write!(f, "split type {index} into {ty}"),
            Action::MoreElements(index, ty) => write!(f, "pad type {index} to {ty}"),
            Action::Unroll => f.write_str("unroll"),
            Action::Bitcast(index, ty) => write!(f, "bitcast type {index} to {ty}"),
            Action::Lower(name) => write!(f, "lower by `{name}`"),
            Action::Libcall => f.write_str("libcall"),
            Action::Custom(name) => write!(f, "custom `{name}`"),
            Action::Unsupported(reason) => write!(f, "unsupported: {reason}"),
        }
    }
}

/// The `do` of a row. `S` is a set of types from which the new type is chosen.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Step<S = SetId> {
    Legal,
    Widen(u8, S),
    Narrow(u8, S),
    /// Widens or narrows the lanes of the first index to those of the second.
    Match(u8, u8),
    FewerElements(u8, S),
    MoreElements(u8, S),
    Unroll,
    Bitcast(u8, S),
    /// Bitcasts pointers to integers.
    Integers(u8),
    Lower(Name),
    Libcall,
    Custom(Name),
    Unsupported(Name),
}

impl<S> Step<S> {
    /// The same step with its set in another form.
    pub(super) fn try_map<T, E>(self, set: impl FnOnce(S) -> Result<T, E>) -> Result<Step<T>, E> {
        Ok(match self {
            Step::Legal => Step::Legal,
            Step::Widen(index, to) => Step::Widen(index, set(to)?),
            Step::Narrow(index, to) => Step::Narrow(index, set(to)?),
            Step::Match(index, other) => Step::Match(index, other),
            Step::FewerElements(index, to) => Step::FewerElements(index, set(to)?),
            Step::MoreElements(index, to) => Step::MoreElements(index, set(to)?),
            Step::Unroll => Step::Unroll,
            Step::Bitcast(index, to) => Step::Bitcast(index, set(to)?),
            Step::Integers(index) => Step::Integers(index),
            Step::Lower(name) => Step::Lower(name),
            Step::Libcall => Step::Libcall,
            Step::Custom(name) => Step::Custom(name),
            Step::Unsupported(reason) => Step::Unsupported(reason),
        })
    }

    /// The highest type index that it names.
    pub(super) fn highest_index(&self) -> Option<u8> {
        match *self {
            Step::Widen(index, _)
            | Step::Narrow(index, _)
            | Step::FewerElements(index, _)
            | Step::MoreElements(index, _)
            | Step::Bitcast(index, _)
            | Step::Integers(index) => Some(index),
            Step::Match(index, other) => Some(index.max(other)),
            _ => None,
        }
    }
}

impl Step {
    /// The action at the types in `scope`. There is none if the type is already in the step's set, or if
    /// the set has nothing in the step's direction; the next row then decides.
    pub(super) fn action(self, scope: &Scope<'_>) -> Option<Action> {
        let at = |index: u8| scope.types[usize::from(index)];
        let choices = |from: Llt, set: SetId| {
            let members = if scope.contains(set, from) { Vec::new() } else { scope.members(set) };
            members.into_iter()
        };
        let lengths = |from: Llt, set: SetId| {
            let resizable = from.is_vector() && !from.is_scalable();
            choices(from, set)
                .filter(move |to| resizable && !to.is_scalable() && to.element() == from.element())
        };
        Some(match self {
            Step::Legal => Action::Legal,
            Step::Widen(index, set) => {
                let from = Some(at(index)).filter(|from| !from.has_pointers())?;
                let wider = |to: &Llt| to.is_scalar() && to.width() > from.width();
                Action::Widen(index, from.with_element(choices(from.element(), set).filter(wider).min()?))
            }
            Step::Narrow(index, set) => {
                let from = Some(at(index)).filter(|from| from.is_scalar())?;
                Action::Narrow(index, choices(from, set).filter(|&to| to.is_scalar() && to < from).max()?)
            }
            Step::Match(index, other) => {
                let (from, width) = (at(index), at(other).width());
                match from.width().cmp(&width) {
                    std::cmp::Ordering::Less => Action::Widen(index, from.with_width(width)),
                    std::cmp::Ordering::Greater => Action::Narrow(index, from.with_width(width)),
                    std::cmp::Ordering::Equal => return None,
                }
            }
            Step::FewerElements(index, set) => {
                let shorter = lengths(at(index), set).filter(|to| to.lanes() < at(index).lanes());
                Action::FewerElements(index, shorter.max_by_key(|to| to.lanes())?)
            }
            Step::MoreElements(index, set) => {
                let longer = lengths(at(index), set).filter(|to| to.lanes() > at(index).lanes());
                Action::MoreElements(index, longer.min_by_key(|to| to.lanes())?)
            }
            Step::Unroll => {
                scope.types.iter().any(|ty| ty.is_vector() && !ty.is_scalable()).then_some(Action::Unroll)?
            }
            Step::Bitcast(index, set) => {
                Action::Bitcast(index, choices(at(index), set).find(|to| to.size() == at(index).size())?)
            }
            Step::Integers(index) => {
                at(index).has_pointers().then(|| Action::Bitcast(index, at(index).to_integer()))?
            }
            Step::Lower(name) => Action::Lower(name),
            Step::Libcall => Action::Libcall,
            Step::Custom(name) => Action::Custom(name),
            Step::Unsupported(reason) => Action::Unsupported(reason),
        })
    }
}
