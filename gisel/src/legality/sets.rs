//! Sets of types, as the rows of a table describe them.

use cranelift_entity::{EntityRef, entity_impl};
use serde::{Deserialize, Serialize};

use crate::mir::{Features, Llt, Name, Types};

/// A set of one table. A set refers only to those before it.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct SetId(u32);
entity_impl!(SetId, "set");

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Set {
    Any,
    Pointer,
    Scalable,
    One(Llt),
    /// Scalars whose width is in this inclusive range.
    Width(u32, u32),
    /// Types whose size in bits is in this inclusive range.
    Size(u32, u32),
    /// Fixed vectors of these elements.
    Vector(SetId),
    /// The type at this index of the instruction.
    Type(u8),
    /// Types with the size of the one at this index.
    SizeOf(u8),
    Union(Vec<SetId>),
    Both(SetId, SetId),
    Not(SetId),
    /// Empty unless the CPU has the feature.
    With(Name, SetId),
}

/// All that the members of a set may depend on.
pub(super) struct Scope<'a> {
    pub sets: &'a [Set],
    pub features: &'a Features,
    pub types: &'a Types,
}

impl Scope<'_> {
    pub(super) fn contains(&self, set: SetId, ty: Llt) -> bool {
        match self.sets[set.index()] {
            Set::Any => true,
            Set::Pointer => ty.is_pointer(),
            Set::Scalable => ty.is_scalable(),
            Set::One(member) => ty == member,
            Set::Width(low, high) => ty.is_scalar() && (low..=high).contains(&ty.width()),
            Set::Size(low, high) => !ty.is_scalable() && (low..=high).contains(&ty.size()),
            Set::Vector(elements) => {
                ty.is_vector() && !ty.is_scalable() && self.contains(elements, ty.element())
            }
            Set::Type(index) => ty == self.types[usize::from(index)],
            Set::SizeOf(index) => ty.size() == self.types[usize::from(index)].size(),
            Set::Union(ref parts) => parts.iter().any(|&part| self.contains(part, ty)),
            Set::Both(first, second) => self.contains(first, ty) && self.contains(second, ty),
            Set::Not(other) => !self.contains(other, ty),
            Set::With(feature, inner) => self.features.has(feature) && self.contains(inner, ty),
        }
    }

    /// The members that the set spells out, in its order.
    pub(super) fn members(&self, set: SetId) -> Vec<Llt> {
        let types = spelt(self.sets, set).filter_map(|term| match *term {
            Set::One(ty) => Some(ty),
            Set::Type(index) => Some(self.types[usize::from(index)]),
            _ => None,
        });
        types.filter(|&ty| self.contains(set, ty)).collect()
    }
}

/// The terms of `set` that each name one type which may be in it, in its order.
pub(super) fn spelt(sets: &[Set], set: SetId) -> impl Iterator<Item = &Set> {
    let mut pending = vec![set];
    std::iter::from_fn(move || {
        loop {
            let term = &sets[pending.pop()?.index()];
            match *term {
                Set::One(_) | Set::Type(_) => return Some(term),
                Set::Union(ref parts) => pending.extend(parts.iter().rev()),
                Set::Both(first, second) => pending.extend([second, first]),
                Set::With(_, inner) => pending.push(inner),
                _ => {}
            }
        }
    })
}
