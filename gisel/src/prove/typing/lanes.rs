//! How much a rule can tell of a vector, which decides how many vector types it needs.

use super::{literal_types, mentions, opcodes, rewrites};
use crate::mir::{Opcode, Shape, Traits};
use crate::rule::{Builtin, Form, Product, Rule};

const COUNT_FUNCTIONS: [Builtin; 2] = [Builtin::LaneCount, Builtin::WithLanes];
const SHAPE_FUNCTIONS: [Builtin; 5] =
    [Builtin::IsVector, Builtin::Element, Builtin::Scalar, Builtin::MemType, Builtin::EqTypes];

/// What a rule's behaviour on a vector may depend on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LaneSense {
    /// Nothing: it does to each lane what it does to a scalar. So scalars stand for every width of lane.
    Blind,
    /// That it is a vector. Two lanes stand for any number, but each width of lane needs its own check.
    Shape,
    /// The number of lanes too.
    Count,
}

impl LaneSense {
    pub fn of(rule: &Rule) -> LaneSense {
        if !opcodes(rule).all(works_by_lane) || mentions(rule, &COUNT_FUNCTIONS) {
            LaneSense::Count
        } else if has_splat(rule) || literal_types(rule).next().is_some() || mentions(rule, &SHAPE_FUNCTIONS)
        {
            LaneSense::Shape
        } else {
            LaneSense::Blind
        }
    }
}

fn works_by_lane(opcode: Opcode) -> bool {
    matches!(opcode.info().shape, Shape::Lanewise | Shape::Widening | Shape::Narrowing | Shape::Select)
        || opcode.has(Traits::CONSTANT | Traits::LOADS | Traits::STORES | Traits::TERMINATOR)
}

fn has_splat(rule: &Rule) -> bool {
    let mut steps = rewrites(rule).flat_map(|rewrite| &rewrite.steps);
    rule.pattern.variables.iter().any(|variable| matches!(variable.form, Form::Splat(_)))
        || steps.any(|step| matches!(step.product, Product::Splat(_)))
}
