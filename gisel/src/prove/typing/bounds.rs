//! The widths and lane counts at which a rule's own bounds lie.
//!
//! `Le(Width(x), 26)` may be wrong at 26 bits alone, and no fixed list of widths has every such number.

use std::collections::BTreeSet;

use super::palette::{FLOAT_FORMATS, MAX_SIZE};
use super::{calls, expressions, mentions};
use crate::mir::FloatFormat;
use crate::rule::{Builtin, Expr, Rule};

/// A smaller number is most often an offset, as in `Sub(Width(x), 1)`, and the widths near it are tried anyway.
const MIN_BOUND: u32 = 4;
const MAX_LANES: u32 = 64;
/// How far past a float's precision a bound may lie: a sign and a rounding bit, and one for the mistake.
const PAST_PRECISION: u32 = 3;

/// The numbers in those expressions of `rule` that call `measure`, and the numbers next to them.
fn near_numbers(rule: &Rule, measure: Builtin) -> BTreeSet<u32> {
    let mut numbers = BTreeSet::new();
    for expr in expressions(rule).filter(|expr| calls(expr, &[measure])) {
        expr.any(&mut |expr| {
            if let Expr::Number(number) = expr
                && let Ok(number @ MIN_BOUND..=MAX_SIZE) = u32::try_from(*number)
            {
                numbers.extend(number - 1..=number + 1);
            }
            false
        });
    }
    numbers
}

/// The widths beside each number, and each float's precision, that `rule` may hold a width to.
pub(super) fn widths_at_bounds(rule: &Rule) -> Vec<u32> {
    let mut widths = near_numbers(rule, Builtin::Width);
    if mentions(rule, &[Builtin::Precision]) {
        let precisions =
            FLOAT_FORMATS.into_iter().filter_map(FloatFormat::of_width).map(FloatFormat::precision);
        widths.extend(precisions.flat_map(|precision| precision - 1..=precision + PAST_PRECISION));
    }
    widths.into_iter().collect()
}

/// The lane counts beside each number that `rule` may hold one to.
pub(super) fn lanes_at_bounds(rule: &Rule) -> impl Iterator<Item = u32> {
    near_numbers(rule, Builtin::LaneCount).into_iter().filter(|&lanes| lanes <= MAX_LANES + 1)
}
