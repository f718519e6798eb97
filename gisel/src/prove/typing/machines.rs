//! The machines on which a rule is checked.

use super::{mentions, opcodes, rewrites};
use crate::mir::BooleanContents::{self, Undefined, ZeroOrAllOnes, ZeroOrOne};
use crate::mir::{Endianness, Machine, Opcode, Traits};
use crate::rule::{Builtin, ConstantValue, Product, Rule};

/// `plain`, and then each combination of the conventions that `rule` can tell from it.
pub(super) fn machines(rule: &Rule, plain: Machine) -> Vec<Machine> {
    let (booleans, mut machines) = (booleans(rule), Vec::new());
    for &scalar_booleans in booleans {
        for &vector_booleans in booleans {
            for &endianness in byte_orders(rule) {
                machines.extend(amount_widths(rule).iter().map(|&shift_amount_width| Machine {
                    endianness,
                    scalar_booleans,
                    vector_booleans,
                    shift_amount_width,
                    ..plain
                }));
            }
        }
    }
    machines
}

fn amount_widths(rule: &Rule) -> &'static [Option<u32>] {
    if mentions(rule, &[Builtin::AmountType]) { &[None, Some(8)] } else { &[None] }
}

fn byte_orders(rule: &Rule) -> &'static [Endianness] {
    let reads_bytes =
        |opcode: Opcode| opcode == Opcode::G_BITCAST || opcode.has(Traits::LOADS | Traits::STORES);
    if opcodes(rule).any(reads_bytes) || mentions(rule, &[Builtin::LittleEndian]) {
        &[Endianness::Little, Endianness::Big]
    } else {
        &[Endianness::Little]
    }
}

/// Any rule may build a `true` that is wider than `s1`, and that is 1 or -1.
fn booleans(rule: &Rule) -> &'static [BooleanContents] {
    let mut steps = rewrites(rule).flat_map(|rewrite| &rewrite.steps);
    if rule.wide_booleans {
        &[Undefined, ZeroOrOne, ZeroOrAllOnes]
    } else if steps
        .any(|step| matches!(step.product, Product::Constant { value: ConstantValue::Bool(_), .. }))
    {
        &[Undefined, ZeroOrAllOnes]
    } else {
        &[Undefined]
    }
}
