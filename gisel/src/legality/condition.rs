//! The `when` of a row: what it asks of an instruction beyond its types.

use serde::{Deserialize, Serialize};

use crate::mir::{Function, Inst, Name, Opcode, Operand, Reg};

/// A number is an index among the arguments. `P` spells a predicate.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Condition<P = Name> {
    /// The argument is a constant, or a vector built from constants and undefined lanes.
    Constant(u8),
    /// The argument is a vector built from one scalar.
    Splat(u8),
    /// The compare has one of these predicates.
    Predicate(Vec<P>),
    /// The last immediate is one of these.
    Immediate(Vec<i64>),
    /// It calls one of these intrinsics.
    Intrinsic(Vec<Name>),
    /// The access is atomic.
    Atomic,
    /// Nothing uses the results.
    Unused,
}

impl Condition {
    pub(super) fn holds(&self, f: &Function, inst: Inst) -> bool {
        let args = f.args(inst);
        let arg = |index: u8| args.get(usize::from(index)).and_then(|arg| arg.reg());
        match self {
            Condition::Constant(index) => arg(*index).is_some_and(|reg| is_constant(f, reg)),
            Condition::Splat(index) => arg(*index).and_then(|reg| splat_source(f, reg)).is_some(),
            Condition::Predicate(keywords) => (args.first().and_then(|arg| arg.predicate()))
                .is_some_and(|found| keywords.iter().any(|keyword| keyword.as_str() == found.keyword())),
            Condition::Immediate(values) => {
                matches!(args.last(), Some(Operand::Imm(value)) if values.contains(value))
            }
            Condition::Intrinsic(names) => f.intrinsic(inst).is_some_and(|name| names.contains(&name)),
            Condition::Atomic => f.accesses(inst).iter().any(|access| access.ordering.is_some()),
            Condition::Unused => f.result_regs(inst).all(|reg| f.use_count(reg) == 0),
        }
    }
}

fn is_undefined(f: &Function, reg: Reg) -> bool {
    f.def_by(reg, Opcode::G_IMPLICIT_DEF).is_some()
}

fn is_constant(f: &Function, reg: Reg) -> bool {
    match f.def_by(reg, Opcode::G_BUILD_VECTOR) {
        Some(build) => f.arg_regs(build).all(|lane| f.literal(lane).is_some() || is_undefined(f, lane)),
        None => f.literal(reg).is_some(),
    }
}

/// The scalar in every defined lane of `vector`, if a `G_BUILD_VECTOR` makes it from just one. This is
/// what a table's `Splat` condition asks, and so what a selector must recognize.
pub fn splat_source(f: &Function, vector: Reg) -> Option<Reg> {
    let build = f.def_by(vector, Opcode::G_BUILD_VECTOR)?;
    let mut lanes = f.arg_regs(build).filter(|&lane| !is_undefined(f, lane));
    let first = lanes.next()?;
    let literal = f.literal(first);
    lanes.all(|lane| lane == first || literal.is_some() && f.literal(lane) == literal).then_some(first)
}
