//! The machines on which a rule is checked.

use super::{mentions, opcodes, rewrites};
use crate::mir::BooleanContents::{self, Undefined, ZeroOrAllOnes, ZeroOrOne};
use crate::mir::{Endianness, Kind, Machine, Opcode, Traits};
use crate::rule::{Builtin, ConstantValue, Expr, Pattern, Product, Rewrite, Rule};

/// `plain`, and then each combination of the conventions that `rule` can tell from it.
pub(super) fn machines(rule: &Rule, plain: Machine) -> Vec<Machine> {
    let (booleans, orders, amounts) = (booleans(rule), byte_orders(rule), amount_widths(rule));
    let mut machines = Vec::new();
    for &scalar_booleans in booleans {
        for &vector_booleans in booleans {
            for &endianness in orders {
                machines.extend(amounts.iter().map(|&shift_amount_width| Machine {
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

fn booleans(rule: &Rule) -> &'static [BooleanContents] {
    if rule.wide_booleans {
        &[Undefined, ZeroOrOne, ZeroOrAllOnes]
    } else if rewrites(rule).any(|rewrite| may_build_wide_truth(&rule.pattern, rewrite)) {
        &[Undefined, ZeroOrAllOnes]
    } else {
        &[Undefined]
    }
}

/// Whether a rule without `wide_booleans` may still build a `true` that is wider than `s1`, and so is 1 or -1.
fn may_build_wide_truth(pattern: &Pattern, rewrite: &Rewrite) -> bool {
    let class = |var| pattern.variable(var).class;
    let is_boolean = |ty: &Expr| {
        let mut booleans = pattern.nodes.iter().filter_map(|node| node.operand_of(Kind::Bool));
        matches!(*ty, Expr::Var(var) if booleans.any(|boolean| class(boolean) == class(var)))
    };
    rewrite.steps.iter().any(|step| {
        matches!(step.product, Product::Constant { value: ConstantValue::Bool(_), .. })
            && !is_boolean(&rewrite.types[step.results[0].0 as usize])
    })
}
