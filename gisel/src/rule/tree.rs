//! The decision tree: from an instruction to the few rules whose shape it has.
//!
//! Each way round that a pattern can match is a path of tests on opcodes, types, predicates, literals and
//! repeated operands, and paths share their prefixes. A walk takes every branch that passes, so no rule is
//! copied into another's subtree and the tree is no larger than its patterns. It only filters:
//! [`super::bind`] has the last word.

use std::collections::BTreeMap;
use std::ops::Range;

use smallvec::SmallVec;

use super::model::MAX_NODES;
use super::{Builtin, Expr, Form, Rule, Var};
use crate::mir::{Function, Opcode, Operand, Predicate};

/// An operand of the `slot`th instruction on the path. Results come first.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
struct Place {
    slot: u8,
    index: u8,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Probe {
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
const CONSTANT: u64 = u64::MAX;

/// A decision tree while patterns are added to it, or one of its branches.
#[derive(Debug, Default)]
pub(super) struct Tree {
    leaves: Vec<u32>,
    switches: Vec<(Probe, Place, BTreeMap<u64, Tree>)>,
}

/// Finished trees, packed into three arrays: a walk waits mostly for the cache.
#[derive(Debug, Default)]
pub(super) struct Forest {
    leaves: Vec<u32>,
    switches: Vec<Switch>,
    /// Each switch's keys are in order.
    edges: Vec<(u64, Branch)>,
}

/// A tree or branch in a [`Forest`].
#[derive(Clone, Debug, Default)]
pub(super) struct Branch {
    leaves: Range<u32>,
    switches: Range<u32>,
}

#[derive(Debug)]
struct Switch {
    probe: Probe,
    place: Place,
    /// One bit for each key, hashed: most misses end here.
    filter: u64,
    edges: Range<u32>,
}

/// The operands of the instructions on a path. A value's pattern starts with one more, that holds the value.
pub(super) type Slots<'f> = [&'f [Operand]; MAX_NODES + 1];

#[inline]
fn filter_bit(key: u64) -> u64 {
    1 << (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58)
}

#[inline]
fn predicate_key(predicate: Predicate) -> u64 {
    match predicate {
        Predicate::Int(predicate) => predicate as u64,
        Predicate::Float(predicate) => 16 + predicate as u64,
    }
}

#[inline]
fn part<'a, T>(items: &'a [T], range: &Range<u32>) -> &'a [T] {
    &items[range.start as usize..range.end as usize]
}

fn append<T>(items: &mut Vec<T>, more: Vec<T>) -> Range<u32> {
    let start = items.len() as u32;
    items.extend(more);
    start..items.len() as u32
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

impl Branch {
    /// Whether no pattern is in it.
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.leaves.is_empty() && self.switches.is_empty()
    }
}

impl Forest {
    /// Takes in a finished `tree`.
    pub(super) fn plant(&mut self, tree: Tree) -> Branch {
        let switches = tree.switches.into_iter().map(|(probe, place, children)| {
            let filter = children.keys().fold(0, |filter, &key| filter | filter_bit(key));
            let edges = children.into_iter().map(|(key, child)| (key, self.plant(child))).collect();
            Switch { probe, place, filter, edges: append(&mut self.edges, edges) }
        });
        let switches = switches.collect();
        Branch {
            leaves: append(&mut self.leaves, tree.leaves),
            switches: append(&mut self.switches, switches),
        }
    }

    #[inline]
    fn child(&self, switch: &Switch, key: u64) -> Option<&Branch> {
        if switch.filter & filter_bit(key) == 0 {
            return None;
        }
        let edges = part(&self.edges, &switch.edges);
        edges.binary_search_by_key(&key, |edge| edge.0).ok().map(|index| &edges[index].1)
    }

    /// Adds to `leaves` those of every path from `branch` that passes. The first `filled` of `slots` are in use.
    #[inline]
    pub(super) fn walk<'f>(
        &self,
        branch: &Branch,
        f: &'f Function,
        slots: &mut Slots<'f>,
        filled: usize,
        leaves: &mut Vec<u32>,
    ) {
        // There are seldom more than two, for which a call of `memcpy` costs more than the copy.
        part(&self.leaves, &branch.leaves).iter().for_each(|&leaf| leaves.push(leaf));
        if !branch.switches.is_empty() {
            self.probe(branch, f, slots, filled, leaves);
        }
    }

    fn probe<'f>(
        &self,
        branch: &Branch,
        f: &'f Function,
        slots: &mut Slots<'f>,
        filled: usize,
        leaves: &mut Vec<u32>,
    ) {
        for switch in part(&self.switches, &branch.switches) {
            let at = |place: Place| slots[usize::from(place.slot)].get(usize::from(place.index));
            let Some(operand) = at(switch.place) else { continue };
            let key = match (switch.probe, *operand) {
                (Probe::Definition, Operand::Reg(reg, _)) => {
                    let Some(def) = f.def(reg) else { continue };
                    let opcode = f.opcode(def);
                    if let Some(child) = self.child(switch, opcode.key()) {
                        slots[filled] = f.operands(def);
                        self.walk(child, f, slots, filled + 1, leaves);
                    }
                    match opcode {
                        Opcode::G_CONSTANT
                        | Opcode::G_FCONSTANT
                        | Opcode::G_BUILD_VECTOR
                        | Opcode::G_SPLAT_VECTOR => CONSTANT,
                        _ => continue,
                    }
                }
                (Probe::Literal, Operand::Reg(reg, _)) => {
                    let Some(literal) = f.splat_literal(reg) else { continue };
                    let low =
                        literal.to_i64().or_else(|| f.bits(literal).zext_or_trunc(64).to_i64()).unwrap_or(0)
                            as u64;
                    let unsigned = low & u64::MAX >> 64u32.saturating_sub(literal.width());
                    if let Some(child) = self.child(switch, unsigned).filter(|_| unsigned != low) {
                        self.walk(child, f, slots, filled, leaves);
                    }
                    low
                }
                (Probe::OneUse, Operand::Reg(reg, _)) if f.has_one_use(reg) => 0,
                (Probe::Type, Operand::Reg(reg, _)) => f.ty(reg).key(),
                (Probe::Predicate, Operand::Predicate(predicate)) => predicate_key(predicate),
                (Probe::Same(other), Operand::Reg(reg, _))
                    if at(other).and_then(|other| other.reg()) == Some(reg) =>
                {
                    0
                }
                _ => continue,
            };
            if let Some(child) = self.child(switch, key) {
                self.walk(child, f, slots, filled, leaves);
            }
        }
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
