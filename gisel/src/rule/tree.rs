//! The decision tree: from an instruction to the few rules whose shape it has.
//!
//! Each way round that a pattern can match is a path of tests on opcodes, types, predicates, literals and
//! repeated operands, and paths share their prefixes. A walk takes every branch that passes, so no rule is
//! copied into another's subtree and the tree is no larger than its patterns. It only filters:
//! [`super::bind`] has the last word. [`super::forest`] packs the trees and walks them.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::{Builtin, Expr, Form, Rule, Var};
use crate::mir::Predicate;

/// An operand of the `slot`th instruction on the path. Results come first.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Place {
    pub slot: u8,
    pub index: u8,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Probe {
    /// The opcode of the operand's definition, which fills the next slot; or [`CONSTANT`].
    Definition,
    /// The low word of its constant, sign-extended.
    Literal,
    Type,
    Predicate,
    /// Whether it has one use, where the rule's `when` demands that.
    OneUse,
    /// Whether it equals an earlier operand.
    Same(Place),
}

/// The key of a definition that may be a constant.
pub(super) const CONSTANT: u64 = u64::MAX;

/// A decision tree while patterns are added to it, or one of its branches.
#[derive(Debug, Default)]
pub(super) struct Tree {
    pub leaves: Vec<u32>,
    pub switches: Vec<(Probe, Place, BTreeMap<u64, Tree>)>,
}

#[inline]
pub(super) fn predicate_key(predicate: Predicate) -> u64 {
    match predicate {
        Predicate::Int(predicate) => predicate as u64,
        Predicate::Float(predicate) => 16 + predicate as u64,
    }
}

impl Tree {
    /// Adds `leaf` for `rule`, with the nodes in the set `swaps` the other way round.
    pub(super) fn insert(&mut self, rule: &Rule, swaps: u16, leaf: u32) {
        let end = path(rule, swaps).into_iter().fold(self, |tree, (probe, place, key)| {
            let found = tree.switches.iter().position(|switch| (switch.0, switch.1) == (probe, place));
            let index = found.unwrap_or_else(|| {
                tree.switches.push((probe, place, BTreeMap::new()));
                tree.switches.len() - 1
            });
            tree.switches[index].2.entry(key).or_default()
        });
        end.leaves.push(leaf);
    }
}

/// The tests of `rule`, breadth first, in an order that depends only on its shape.
fn path(rule: &Rule, swaps: u16) -> Vec<(Probe, Place, u64)> {
    let pattern = &rule.pattern;
    let needs_one_use = |var| {
        let mut conditions = rule.when.iter().map(|condition| &condition.expr);
        conditions.any(|expr| matches!(expr, Expr::Call(Builtin::OneUse, args) if args[0] == Expr::Var(var)))
    };
    // The operands of each slot, and whether they are swapped.
    let operands_of = |node: usize| {
        let (node, swapped) = (&pattern.nodes[node], swaps >> node & 1 == 1);
        let mut vars: SmallVec<[Var; 4]> = node.results.iter().chain(&node.args).copied().collect();
        if let Some(at) = node.commutes_at().filter(|_| swapped) {
            vars.swap(node.results.len() + at, node.results.len() + at + 1);
        }
        (vars, node.results.len(), swapped)
    };
    let mut slots =
        vec![pattern.subject.map_or_else(|| operands_of(0), |subject| ([subject][..].into(), 0, false))];
    let mut seen: Vec<Option<Place>> = vec![None; pattern.variables.len()];
    let mut entered = u16::from(pattern.subject.is_none());
    let (mut tests, mut late, mut typed) = (Vec::new(), Vec::new(), 0u64);
    let mut slot = 0;
    while let Some((vars, results, swapped)) = slots.get(slot).cloned() {
        for (index, &var) in vars.iter().enumerate() {
            let (place, variable) = (Place { slot: slot as u8, index: index as u8 }, pattern.variable(var));
            let first = *seen[usize::from(var.0)].get_or_insert(place);
            if let Some(ty) = variable.ty.filter(|_| typed >> variable.class.0 & 1 == 0) {
                typed |= 1 << variable.class.0;
                tests.push((Probe::Type, place, ty.key()));
            }
            if first == place && needs_one_use(var) {
                late.push((Probe::OneUse, place, 0));
            }
            match variable.form {
                _ if index < results => {}
                Form::Predicate(Some(predicate)) => {
                    tests.push((
                        Probe::Predicate,
                        place,
                        predicate_key(if swapped { predicate.swapped() } else { predicate }),
                    ));
                }
                _ if first != place && variable.form.is_register() => {
                    late.push((Probe::Same(first), place, 0))
                }
                Form::Result(node, _) if entered >> node.0 & 1 == 0 => {
                    entered |= 1 << node.0;
                    tests.push((Probe::Definition, place, pattern.node(node).opcode.key()));
                    slots.push(operands_of(node.0.into()));
                }
                Form::Int(value) => tests
                    .extend([(Probe::Definition, place, CONSTANT), (Probe::Literal, place, value as u64)]),
                Form::Const | Form::Lanes | Form::Float(_) | Form::Splat(_) => {
                    tests.push((Probe::Definition, place, CONSTANT))
                }
                _ => {}
            }
        }
        tests.append(&mut late);
        slot += 1;
    }
    tests
}
