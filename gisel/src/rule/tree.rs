//! The decision tree: from an instruction to the few rules whose shape it has.
//!
//! Each way round that a pattern can match is a path of tests on opcodes, types, predicates, literals and
//! repeated operands, and paths share their prefixes. A walk takes every branch that passes, so no rule is
//! copied into another's subtree and the tree is no larger than its patterns. It only filters:
//! [`super::bind`] has the last word.

use smallvec::SmallVec;

use super::model::MAX_NODES;
use super::{Form, Pattern, Var};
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
    /// Whether it equals an earlier operand.
    Same(Place),
}

/// The key of a definition that may be a constant.
const CONSTANT: u64 = u64::MAX;

#[derive(Debug)]
struct Switch {
    probe: Probe,
    place: Place,
    /// One bit for each key, hashed: most misses end here.
    filter: u64,
    /// Sorted.
    keys: Vec<u64>,
    children: Vec<Tree>,
}

/// A decision tree, or one of its branches.
#[derive(Debug, Default)]
pub(super) struct Tree {
    leaves: Vec<u32>,
    switches: Vec<Switch>,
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

impl Switch {
    #[inline]
    fn child(&self, key: u64) -> Option<&Tree> {
        if self.filter & filter_bit(key) == 0 {
            return None;
        }
        self.keys.binary_search(&key).ok().map(|index| &self.children[index])
    }
}

impl Tree {
    /// Whether no pattern is in it.
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.leaves.is_empty() && self.switches.is_empty()
    }

    /// Adds `leaf` for `pattern`, with the nodes in the set `swaps` the other way round.
    pub(super) fn insert(&mut self, pattern: &Pattern, swaps: u16, leaf: u32) {
        let end = path(pattern, swaps).into_iter().fold(self, |tree, (probe, place, key)| {
            let found =
                tree.switches.iter().position(|switch| (switch.probe, switch.place) == (probe, place));
            let index = found.unwrap_or_else(|| {
                tree.switches.push(Switch {
                    probe,
                    place,
                    filter: 0,
                    keys: Vec::new(),
                    children: Vec::new(),
                });
                tree.switches.len() - 1
            });
            let switch = &mut tree.switches[index];
            let index = switch.keys.binary_search(&key).unwrap_or_else(|index| {
                switch.filter |= filter_bit(key);
                switch.keys.insert(index, key);
                switch.children.insert(index, Tree::default());
                index
            });
            &mut switch.children[index]
        });
        end.leaves.push(leaf);
    }

    /// Adds to `leaves` those of every path that passes. The first `filled` of `slots` are in use.
    pub(super) fn walk<'f>(
        &self,
        f: &'f Function,
        slots: &mut Slots<'f>,
        filled: usize,
        leaves: &mut Vec<u32>,
    ) {
        leaves.extend_from_slice(&self.leaves);
        for switch in &self.switches {
            let at = |place: Place| slots[usize::from(place.slot)].get(usize::from(place.index));
            let Some(operand) = at(switch.place) else { continue };
            let key = match (switch.probe, *operand) {
                (Probe::Definition, Operand::Reg(reg, _)) => {
                    let Some(def) = f.def(reg) else { continue };
                    let opcode = f.opcode(def);
                    if let Some(child) = switch.child(opcode.key()) {
                        slots[filled] = f.operands(def);
                        child.walk(f, slots, filled + 1, leaves);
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
                    if let Some(child) = switch.child(unsigned).filter(|_| unsigned != low) {
                        child.walk(f, slots, filled, leaves);
                    }
                    low
                }
                (Probe::Type, Operand::Reg(reg, _)) => f.ty(reg).key(),
                (Probe::Predicate, Operand::Predicate(predicate)) => predicate_key(predicate),
                (Probe::Same(other), Operand::Reg(reg, _))
                    if at(other).and_then(|other| other.reg()) == Some(reg) =>
                {
                    0
                }
                _ => continue,
            };
            if let Some(child) = switch.child(key) {
                child.walk(f, slots, filled, leaves);
            }
        }
    }
}

/// The tests of `pattern`, breadth first, in an order that depends only on its shape.
fn path(pattern: &Pattern, swaps: u16) -> Vec<(Probe, Place, u64)> {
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
