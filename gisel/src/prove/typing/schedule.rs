//! The lists of typings that a prover takes for one rule.

use std::cell::OnceCell;

use super::palette::Palette;
use super::{Typing, mentions, typings};
use crate::prove::Prover;
use crate::rule::{Builtin, Rule};

const FLOAT_WIDTHS: [u32; 3] = [16, 32, 64];
/// A hasty tester's widths: some whose values can be exhausted, and some where boundary values are tried.
const HASTY_WIDTHS: [u32; 6] = [1, 2, 3, 8, 32, 64];
/// Integer widths that are only tested: whole bytes that are no power of two, and more bits than a byte can count.
const TESTED_WIDTHS: [u32; 3] = [24, 48, 256];
/// The bits in the largest vector that is tested, and in a hasty tester's.
const TESTED_VECTOR_SIZE: u32 = 256;
const HASTY_VECTOR_SIZE: u32 = 128;
const NARROW_POINTER_WIDTH: u32 = 32;

/// A rule's typings, by what is done at them. A prover that was given widths has only the usual ones.
pub(in crate::prove) struct Schedule<'r> {
    rule: &'r Rule,
    /// To prove.
    pub usual: Vec<Typing>,
    /// To prove, for a case that fires at none of those.
    rare: OnceCell<Vec<Typing>>,
    /// To test.
    pub further: Vec<Typing>,
    /// To test: on a machine with narrow pointers, and on one with pointers of two widths.
    pub other_pointers: [Vec<Typing>; 2],
    /// To draw a sample from. `Le(Mul(Width(x), 2), 53)` names no width near its bound, and 1000 is negative in `s10`.
    pub any_widths: Vec<Typing>,
}

impl<'r> Schedule<'r> {
    pub fn new(prover: &Prover, rule: &'r Rule) -> Schedule<'r> {
        let at = |palette: Palette| typings(rule, &palette);
        let only = |usual: Palette| Schedule {
            rule,
            usual: at(usual),
            rare: Vec::new().into(),
            further: Vec::new(),
            other_pointers: Default::default(),
            any_widths: Vec::new(),
        };
        let (usual, further) = match &prover.widths {
            Some(widths) => return only(Palette::usual(rule, widths, widths)),
            None if prover.is_hasty => (
                Palette::usual(rule, &HASTY_WIDTHS, &HASTY_WIDTHS),
                Palette::further(rule, &[], HASTY_VECTOR_SIZE),
            ),
            None => (
                Palette::usual(rule, &Prover::WIDTHS, &FLOAT_WIDTHS),
                Palette::further(rule, &TESTED_WIDTHS, TESTED_VECTOR_SIZE),
            ),
        };
        let mut narrow_pointers = at(Palette::with_pointers(rule, NARROW_POINTER_WIDTH));
        if !mentions(rule, &[Builtin::PointerType, Builtin::IndexType]) {
            narrow_pointers.retain(Typing::has_pointers);
        }
        let mut mixed_pointers = at(Palette::with_short_pointer(rule));
        mixed_pointers.retain(|typing| typing.has_short_pointer() && typing.has_whole_offsets(rule));
        let other_pointers = [narrow_pointers, mixed_pointers];
        let any_widths = if prover.is_hasty { Vec::new() } else { at(Palette::any_widths(rule)) };
        Schedule { rare: OnceCell::new(), further: at(further), other_pointers, any_widths, ..only(usual) }
    }

    pub fn rare(&self) -> &[Typing] {
        self.rare.get_or_init(|| typings(self.rule, &Palette::rare(self.rule)))
    }
}
