//! Finished decision trees, packed into one list of tests, and the walk over them.
//!
//! Where a walk goes after a branch doesn't depend on the instruction, so each test names its successors
//! and the walk needs no stack.

use super::model::MAX_NODES;
use super::tree::{CONSTANT, Place, Probe, Tree, predicate_key};
use crate::mir::{Function, Opcode, Operand};

/// The instructions whose result a pattern may take for a constant.
pub(super) const CONSTANT_MAKERS: [Opcode; 4] =
    [Opcode::G_CONSTANT, Opcode::G_FCONSTANT, Opcode::G_BUILD_VECTOR, Opcode::G_SPLAT_VECTOR];

/// A place in a [`Forest`], such as the root of a tree.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Fork(u32);

impl Fork {
    /// Where a walk ends, and so an empty tree.
    pub(super) const END: Fork = Fork(u32::MAX);
}

impl Default for Fork {
    fn default() -> Fork {
        Fork::END
    }
}

#[derive(Debug, Default)]
pub(super) struct Forest {
    tests: Vec<Test>,
    /// A hash table for each test, with linear probing. An edge to [`VACANT`] ends a run.
    edges: Vec<Edge>,
}

#[derive(Clone, Copy, Debug)]
struct Test {
    /// None for a leaf, whose number is then in `edges`.
    probe: Option<Probe>,
    place: Place,
    /// The slot that a definition's operands go to.
    fills: u8,
    /// How far to shift a hash to get an index into the table.
    shift: u8,
    /// Where to go on a miss. Every branch ends there too.
    next: Fork,
    /// Where its table starts.
    edges: u32,
    /// One bit for each key, hashed: most misses end here.
    filter: u64,
}

#[derive(Clone, Copy, Debug)]
struct Edge {
    key: u64,
    to: Fork,
    /// Whether the branch reads the definition's operands.
    enters: bool,
}

const VACANT: Fork = Fork(u32::MAX - 1);

/// The operands of the instructions on a path. A value's pattern starts with one more, that holds the value.
type Slots<'f> = [&'f [Operand]; MAX_NODES + 1];

#[inline]
fn hash(key: u64) -> u64 {
    key.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

#[inline]
fn filter_bit(hash: u64) -> u64 {
    1 << (hash >> 58)
}

impl Forest {
    /// Takes in a finished `tree`.
    pub(super) fn plant(&mut self, tree: Tree) -> Fork {
        self.graft(tree, 1, Fork::END)
    }

    /// Takes in `branch`, which starts with `filled` slots in use and goes on to `next`.
    fn graft(&mut self, branch: Tree, filled: u8, mut next: Fork) -> Fork {
        for (probe, place, mut children) in branch.switches {
            let is_definition = probe == Probe::Definition;
            let constant = if is_definition { children.remove(&CONSTANT) } else { None };
            let constant = constant.map(|child| self.graft(child, filled, next));
            let mut edges = Vec::with_capacity(children.len() + CONSTANT_MAKERS.len());
            if let Some(to) = constant {
                for key in CONSTANT_MAKERS.map(Opcode::key) {
                    edges.push(match children.remove(&key) {
                        Some(child) => Edge { key, to: self.graft(child, filled + 1, to), enters: true },
                        None => Edge { key, to, enters: false },
                    });
                }
            }
            for (key, child) in children {
                let to = self.graft(child, filled + u8::from(is_definition), next);
                edges.push(Edge { key, to, enters: is_definition });
            }
            let filter = edges.iter().fold(0, |filter, edge| filter | filter_bit(hash(edge.key)));
            let (edges, shift) = self.tabulate(&edges);
            next = self.add(Test { probe: Some(probe), place, fills: filled, shift, next, edges, filter });
        }
        let place = Place { slot: 0, index: 0 };
        branch.leaves.into_iter().rev().fold(next, |next, leaf| {
            self.add(Test { probe: None, place, fills: 0, shift: 0, next, edges: leaf, filter: 0 })
        })
    }

    fn add(&mut self, test: Test) -> Fork {
        self.tests.push(test);
        Fork(self.tests.len() as u32 - 1)
    }

    /// Makes a hash table of `edges`, and gives its start and its shift.
    fn tabulate(&mut self, edges: &[Edge]) -> (u32, u8) {
        let (start, size) = (self.edges.len(), (2 * edges.len()).next_power_of_two());
        let (shift, vacant) = (64 - size.ilog2() as u8, Edge { key: 0, to: VACANT, enters: false });
        self.edges.resize(start + size + 1, vacant);
        for &edge in edges {
            let mut index = start + (hash(edge.key) >> shift) as usize;
            while self.edges[index].to != VACANT {
                index += 1;
            }
            self.edges[index] = edge;
            if index + 1 == self.edges.len() {
                self.edges.push(vacant);
            }
        }
        (start as u32, shift)
    }

    #[inline(always)]
    fn edge(&self, test: &Test, key: u64) -> Option<&Edge> {
        let hash = hash(key);
        if test.filter & filter_bit(hash) == 0 {
            return None;
        }
        let mut index = test.edges as usize + (hash >> test.shift) as usize;
        loop {
            let edge = self.edges.get(index).filter(|edge| edge.to != VACANT)?;
            if edge.key == key {
                return Some(edge);
            }
            index += 1;
        }
    }

    /// Adds to `leaves` those of every path from `root` that `operands` pass.
    pub(super) fn walk(&self, root: Fork, f: &Function, operands: &[Operand], leaves: &mut Vec<u32>) {
        self.run(root, Fork::END, f, &mut [operands; MAX_NODES + 1], leaves);
    }

    #[inline(always)]
    fn run<'f>(
        &self,
        mut at: Fork,
        stop: Fork,
        f: &'f Function,
        slots: &mut Slots<'f>,
        leaves: &mut Vec<u32>,
    ) {
        while at != stop {
            let test = &self.tests[at.0 as usize];
            at = test.next;
            let operand_at = |place: Place| slots[usize::from(place.slot)].get(usize::from(place.index));
            // Most tests are of this kind, and a plain branch is predicted better than a jump table.
            if matches!(test.probe, Some(Probe::Definition)) {
                if let Some(&Operand::Reg(reg, _)) = operand_at(test.place)
                    && let Some(edge) = self.edge(test, f.maker(reg).key())
                {
                    at = edge.to;
                    if edge.enters
                        && let Some(def) = f.def(reg)
                    {
                        slots[usize::from(test.fills)] = f.operands(def);
                    }
                }
                continue;
            }
            let Some(probe) = test.probe else {
                leaves.push(test.edges);
                continue;
            };
            let key = match (probe, operand_at(test.place)) {
                (Probe::Literal, Some(&Operand::Reg(reg, _))) => {
                    let Some(literal) = f.splat_literal(reg) else { continue };
                    let low = literal.to_i64().or_else(|| f.bits(literal).zext_or_trunc(64).to_i64());
                    let low = low.unwrap_or(0) as u64;
                    let unsigned = low & u64::MAX >> 64u32.saturating_sub(literal.width());
                    if unsigned != low
                        && let Some(edge) = self.edge(test, unsigned)
                    {
                        self.detour(edge.to, test.next, f, slots, leaves);
                    }
                    low
                }
                (Probe::OneUse, Some(&Operand::Reg(reg, _))) if f.has_one_use(reg) => 0,
                (Probe::Type, Some(&Operand::Reg(reg, _))) => f.ty(reg).key(),
                (Probe::Predicate, Some(&Operand::Predicate(predicate))) => predicate_key(predicate),
                (Probe::Same(other), Some(&Operand::Reg(reg, _)))
                    if operand_at(other).and_then(|other| other.reg()) == Some(reg) =>
                {
                    0
                }
                _ => continue,
            };
            if let Some(edge) = self.edge(test, key) {
                at = edge.to;
            }
        }
    }

    /// Walks the second branch of a test that two keys pass: a constant reads as signed and as unsigned.
    #[inline(never)]
    fn detour<'f>(
        &self,
        from: Fork,
        to: Fork,
        f: &'f Function,
        slots: &mut Slots<'f>,
        leaves: &mut Vec<u32>,
    ) {
        self.run(from, to, f, slots, leaves);
    }
}
