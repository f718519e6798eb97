//! Which of a rule's typings are checked.
//!
//! A rule with several independent types has too many combinations for all to be proved. So by default
//! a [`Cover`] picks enough that each type takes each width, and each pair of types each order. A fault can need
//! three types at once, so the rest are tested, by a sample from each of their [`strata`].

use rustc_hash::FxHashSet;

use super::Typing;
use super::lanes::LaneSense;
use super::palette::MACHINE_WIDTHS;
use crate::mir::{BooleanContents, Endianness, Llt, Machine};
use crate::rule::Rule;

/// One thing that some checked typing should have.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Trait {
    /// A class at a type.
    Type(usize, Llt),
    /// A class as any vector.
    Vector(usize),
    /// Whether vectors and scalars meet.
    Mixed(bool),
    /// Two classes at two tiny widths.
    Pair([(usize, u32); 2]),
    /// The order of two classes' widths, at some scale.
    Order(usize, usize, std::cmp::Ordering, u32),
    /// A machine other than the plain one, at one of a few scales or at any other.
    Machine(usize, Option<u32>),
    /// Such a machine, with a class at a type.
    MachineType(usize, usize, Llt),
}

/// What the typings checked so far have covered.
pub(in crate::prove) struct Cover {
    /// Whether one vector is enough.
    is_blind: bool,
    seen: FxHashSet<Trait>,
}

impl Cover {
    pub fn new(rule: &Rule) -> Cover {
        Cover { is_blind: LaneSense::of(rule) == LaneSense::Blind, seen: FxHashSet::default() }
    }

    fn traits(&self, typing: &Typing) -> Vec<Trait> {
        let (classes, width) = (&typing.classes, typing.width());
        let scale = if typing.has_vectors() { 0 } else { width };
        if typing.machine_index > 0 {
            let Machine { scalar_booleans, vector_booleans, endianness, shift_amount_width, .. } =
                typing.machine;
            let has_contents = [scalar_booleans, vector_booleans] != [BooleanContents::Undefined; 2];
            let conventions = [has_contents, endianness == Endianness::Big, shift_amount_width.is_some()];
            // Conventions are proved one at a time.
            if conventions.into_iter().filter(|&differs| differs).count() > 1 {
                return Vec::new();
            }
            let scale = Some(scale).filter(|scale| matches!(scale, 0 | 3 | 8 | 16 | 64));
            let mut traits = vec![Trait::Machine(typing.machine_index, scale)];
            if !self.is_blind || has_contents {
                let wide = classes.iter().enumerate().filter(|(_, ty)| ty.is_vector() || ty.width() == 8);
                traits.extend(wide.map(|(class, ty)| Trait::MachineType(typing.machine_index, class, *ty)));
            }
            return traits;
        }
        let mixed = typing.has_vectors() && classes.iter().any(|ty| !ty.is_vector());
        let mut traits = vec![Trait::Mixed(mixed)];
        for (class, &ty) in classes.iter().enumerate() {
            if self.is_blind && typing.has_vectors() {
                traits.extend(ty.is_vector().then_some(Trait::Vector(class)));
                continue;
            }
            traits.push(Trait::Type(class, ty));
            for (other, earlier) in classes[..class].iter().enumerate() {
                if (1..=3).contains(&scale) {
                    traits.push(Trait::Pair([(other, earlier.width()), (class, ty.width())]));
                } else if matches!(scale, 0 | 8 | 64) {
                    traits.push(Trait::Order(other, class, earlier.width().cmp(&ty.width()), scale));
                }
            }
        }
        traits
    }

    /// Whether `typing` has something that no checked typing had.
    pub fn lacks(&self, typing: &Typing) -> bool {
        self.traits(typing).iter().any(|wanted| !self.seen.contains(wanted))
    }

    pub fn add(&mut self, typing: &Typing) {
        self.seen.extend(self.traits(typing));
    }
}

/// Divides `typings` into the narrow ones, where amounts and counts overflow; those that programs have; and the others.
pub(in crate::prove) fn strata(typings: Vec<&Typing>) -> [Vec<&Typing>; 3] {
    let is_common = |typing: &Typing| typing.classes.iter().all(|ty| MACHINE_WIDTHS.contains(&ty.width()));
    let (narrow, wide): (Vec<_>, Vec<_>) = typings.into_iter().partition(|typing| typing.width() <= 8);
    let (common, odd) = wide.into_iter().partition(|typing| is_common(typing));
    [narrow, common, odd]
}
