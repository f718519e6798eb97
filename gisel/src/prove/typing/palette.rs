//! The types that a rule's typings are drawn from.

use std::collections::BTreeSet;

use super::bounds::{lanes_at_bounds, widths_at_bounds};
use super::lanes::LaneSense;
use super::{SHORT_POINTER, has_floats, literal_types, mentions};
use crate::mir::{Llt, Machine};
use crate::rule::{Builtin, Form, Rule};

/// The widths of the scalars and lanes that machines have.
pub(super) const MACHINE_WIDTHS: [u32; 5] = [1, 8, 16, 32, 64];
pub(super) const FLOAT_FORMATS: [u32; 5] = [16, 32, 64, 80, 128];
const RARE_WIDTHS: [u32; 13] = [8, 9, 12, 16, 24, 32, 48, 64, 80, 96, 128, 256, 512];
const MEMORY_WIDTHS: [u32; 8] = [1, 8, 13, 16, 24, 32, 64, 96];
/// The bits in the largest type that is tried, unless the `match` demands a larger one.
pub(super) const MAX_SIZE: u32 = 512;

/// The types to try in one rule. Each palette has `s1`, `p0` and whatever the rule names.
pub(super) struct Palette {
    pub(super) types: Vec<Llt>,
    /// The widths that a float may have.
    pub(super) float_widths: Vec<u32>,
    /// Whether wide booleans and lane indices take only a few of the widths.
    pub(super) is_restricted: bool,
    /// The machine that these pointers and offsets are for.
    pub(super) machine: Machine,
}

impl Palette {
    /// These widths, and vectors that are small enough for a proof.
    pub fn usual(rule: &Rule, widths: &[u32], float_widths: &[u32]) -> Palette {
        Palette::new(rule, widths, float_widths, small_vectors(rule))
    }

    /// Where to look for a case that fires at none of the usual types.
    pub fn rare(rule: &Rule) -> Palette {
        let vectors = small_vectors(rule).chain(register_vectors(MAX_SIZE));
        Palette::new(rule, &RARE_WIDTHS, &RARE_WIDTHS, vectors)
    }

    /// What programs have that a proof leaves out: integers of `widths`, every float, vectors of up to `size` bits,
    /// and the types at the rule's own bounds. The widths of machines come along, for the other types of a typing.
    pub fn further(rule: &Rule, widths: &[u32], size: u32) -> Palette {
        let floats = if has_floats(rule) { &FLOAT_FORMATS[..] } else { &[] };
        let counts_lanes = LaneSense::of(rule) == LaneSense::Count;
        let at_bounds =
            lanes_at_bounds(rule).flat_map(|lanes| [Llt::S1, Llt::S8].map(|ty| Llt::vector(lanes, ty)));
        let vectors = register_vectors(size).chain(odd_vectors()).filter(|_| counts_lanes).chain(at_bounds);
        let widths = [&MACHINE_WIDTHS, widths, floats, &widths_at_bounds(rule)].concat();
        Palette::new(rule, &widths, floats, vectors).unrestricted()
    }

    /// The types of a machine whose pointers have `pointer_width` bits.
    pub fn with_pointers(rule: &Rule, pointer_width: u32) -> Palette {
        let machine = Machine { pointer_width, ..Machine::default() };
        let mut palette = Palette::usual(rule, &MACHINE_WIDTHS, &MACHINE_WIDTHS);
        palette.types.iter_mut().for_each(|ty| *ty = machine.resize_pointers(*ty));
        Palette { machine, ..palette }
    }

    /// The types of a machine that has short pointers beside its usual ones.
    pub fn with_short_pointer(rule: &Rule) -> Palette {
        let mut palette = Palette::new(rule, &MACHINE_WIDTHS, &MACHINE_WIDTHS, std::iter::empty());
        palette.types.push(SHORT_POINTER);
        palette
    }

    /// Integers of each width up to a little past a machine's word and every float, alone and in two lanes.
    pub fn any_widths(rule: &Rule) -> Palette {
        let widths: Vec<u32> = (1..=66).chain(FLOAT_FORMATS).collect();
        let sees_vectors = LaneSense::of(rule) != LaneSense::Blind;
        let vectors = widths.iter().filter(|_| sees_vectors).map(|&width| Llt::vector(2, Llt::scalar(width)));
        Palette::new(rule, &widths, &FLOAT_FORMATS, vectors).unrestricted()
    }

    fn new(rule: &Rule, widths: &[u32], float_widths: &[u32], vectors: impl Iterator<Item = Llt>) -> Palette {
        let scalars = widths.iter().map(|&width| Llt::scalar(width)).chain([Llt::S1, Llt::P0]);
        let mut types: Vec<Llt> = scalars.chain(vectors).collect();
        let is_demanded = |ty: Llt| rule.pattern.variables.iter().any(|variable| variable.ty == Some(ty));
        for ty in
            literal_types(rule).filter(|&ty| ty.size() <= MAX_SIZE && !ty.is_scalable() || is_demanded(ty))
        {
            types.extend([ty, ty.element()]);
            if ty.is_vector() {
                types.extend(MACHINE_WIDTHS.map(|width| Llt::vector(ty.lanes(), Llt::scalar(width))));
            }
        }
        types.sort_unstable();
        types.dedup();
        Palette {
            types,
            float_widths: float_widths.to_vec(),
            is_restricted: true,
            machine: Machine::default(),
        }
    }

    fn unrestricted(self) -> Palette {
        Palette { is_restricted: false, ..self }
    }
}

/// The widths that a narrowed load or store may have in memory.
pub(in crate::prove) fn memory_widths(rule: &Rule) -> BTreeSet<u32> {
    let at_bounds = if mentions(rule, &[Builtin::MemType]) { widths_at_bounds(rule) } else { Vec::new() };
    MEMORY_WIDTHS.into_iter().chain(at_bounds).collect()
}

fn small_vectors(rule: &Rule) -> impl Iterator<Item = Llt> {
    let open = |form: Form| rule.pattern.variables.iter().filter(|variable| variable.form == form).count();
    // Every mask and immediate is tried, and larger vectors have too many.
    let shapes: &[(u32, &[u32])] = if open(Form::Mask(None)) > 0 {
        &[(2, &[8, 16, 32, 64]), (3, &[8])]
    } else if open(Form::Imm(None)) > 1 {
        &[(2, &[4]), (4, &[2])]
    } else if LaneSense::of(rule) == LaneSense::Count {
        &[(2, &[1, 4, 8, 16, 32, 64]), (3, &[8]), (4, &[1, 4, 8, 16]), (8, &[1, 8])]
    } else {
        &[(2, &[1, 4, 8, 16, 32, 64])]
    };
    let integers = shapes
        .iter()
        .flat_map(|&(lanes, widths)| widths.iter().map(move |&width| Llt::vector(lanes, Llt::scalar(width))));
    integers.chain([Llt::vector(2, Llt::P0)])
}

/// Vectors whose lanes are no power of two in number.
fn odd_vectors() -> impl Iterator<Item = Llt> {
    [(3, 32), (5, 8), (6, 8), (6, 16)]
        .into_iter()
        .map(|(lanes, width)| Llt::vector(lanes, Llt::scalar(width)))
}

/// The vectors that fit in `size` bits, and the masks that compare them.
fn register_vectors(size: u32) -> impl Iterator<Item = Llt> {
    let elements = MACHINE_WIDTHS.map(Llt::scalar).into_iter().chain([Llt::P0]);
    let vectors = elements.flat_map(|element| [2, 4, 8, 16, 32, 64].map(|lanes| Llt::vector(lanes, element)));
    vectors.filter(move |ty| ty.lanes() * ty.width().max(8) <= size)
}
