//! The types that a rule's typings are drawn from.

use super::lanes::LaneSense;
use super::{has_floats, literal_types};
use crate::mir::Llt;
use crate::rule::{Form, Rule};

/// The widths of the scalars and lanes that machines have.
const MACHINE_WIDTHS: [u32; 5] = [1, 8, 16, 32, 64];
const FLOAT_FORMATS: [u32; 5] = [16, 32, 64, 80, 128];
const RARE_WIDTHS: [u32; 13] = [8, 9, 12, 16, 24, 32, 48, 64, 80, 96, 128, 256, 512];
/// The bits in the largest type that is tried, unless the `match` demands a larger one.
const MAX_SIZE: u32 = 512;

/// The types to try in one rule. Each palette has `s1`, `p0` and whatever the rule names.
pub(in crate::prove) struct Palette {
    pub(super) types: Vec<Llt>,
    /// The widths that a float may have.
    pub(super) float_widths: Vec<u32>,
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

    /// What programs have that a proof leaves out: integers of `widths`, every float, and vectors of up to `size`
    /// bits. The widths of machines come along, for the other types of a typing.
    pub fn further(rule: &Rule, widths: &[u32], size: u32) -> Palette {
        let floats = if has_floats(rule) { &FLOAT_FORMATS[..] } else { &[] };
        let counts_lanes = LaneSense::of(rule) == LaneSense::Count;
        let vectors = register_vectors(size).filter(|_| counts_lanes);
        Palette::new(rule, &[&MACHINE_WIDTHS, widths, floats].concat(), floats, vectors)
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
        Palette { types, float_widths: float_widths.to_vec() }
    }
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

/// The vectors that fit in `size` bits, and the masks that compare them.
fn register_vectors(size: u32) -> impl Iterator<Item = Llt> {
    let elements = MACHINE_WIDTHS.map(Llt::scalar).into_iter().chain([Llt::P0]);
    let vectors = elements.flat_map(|element| [2, 4, 8, 16, 32, 64].map(|lanes| Llt::vector(lanes, element)));
    vectors.filter(move |ty| ty.lanes() * ty.width().max(8) <= size)
}
