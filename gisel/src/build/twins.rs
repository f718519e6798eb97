//! Finding an instruction that computes the same values as another.
//!
//! Constants have twins anywhere in the function. Other instructions have them only in their own block,
//! so that merging never lengthens a live range across blocks or parts a compare from its branch.

use std::hash::BuildHasher;
use std::hint::select_unpredictable;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::mir::{Block, Function, Inst, Llt, Opcode, Operand, Predicate, Traits};

/// What an instruction computes, apart from its flags.
#[derive(Clone, Copy)]
pub(super) struct Computation<'a> {
    pub opcode: Opcode,
    pub block: Block,
    /// The type of the first result, and the number of results.
    pub results: (Llt, usize),
    pub args: &'a [Operand],
}

impl<'a> Computation<'a> {
    #[inline(always)]
    pub(super) fn of(f: &'a Function, inst: Inst) -> Computation<'a> {
        let first = f.operand(inst, 0).reg().expect("the result is a virtual register");
        let results = (f.ty(first), f.result_count(inst));
        Computation { opcode: f.opcode(inst), block: f.block_of(inst), results, args: f.args(inst) }
    }

    /// Whether two instructions with `opcode` and equal arguments give equal results.
    #[inline]
    pub(super) fn is_repeatable(opcode: Opcode) -> bool {
        opcode.is_generic()
            && !opcode.has(Traits::LOADS | Traits::STORES | Traits::SIDE_EFFECTS | Traits::TERMINATOR)
    }

    #[inline(always)]
    pub(super) fn key(&self) -> u64 {
        let traits = self.opcode.traits();
        let scope = if traits.contains(Traits::CONSTANT) { 0 } else { self.block.as_u32() };
        let mut key = mix(self.opcode.key() << 32 | u64::from(scope), self.results.0.key());
        let rest = match self.args {
            [a, b, rest @ ..] => {
                let (a, b) = (word(a), word(b));
                let (first, second) =
                    select_unpredictable(traits.contains(Traits::COMMUTATIVE) & (a > b), (b, a), (a, b));
                key = mix(key, first.rotate_left(32) ^ second);
                rest
            }
            rest => rest,
        };
        for operand in rest {
            key = mix(key, word(operand));
        }
        key
    }

    #[inline(always)]
    pub(super) fn equals(&self, other: &Computation<'_>) -> bool {
        let commuted = || match (self.args, other.args) {
            ([a, b, rest @ ..], [c, d, other_rest @ ..]) => (a, b, rest) == (d, c, other_rest),
            _ => false,
        };
        (self.opcode, self.results) == (other.opcode, other.results)
            && (self.block == other.block || self.opcode.has(Traits::CONSTANT))
            && (self.args == other.args || self.opcode.has(Traits::COMMUTATIVE) && commuted())
    }
}

#[inline(always)]
fn mix(key: u64, word: u64) -> u64 {
    (key.wrapping_mul(0xf135_7aea_2e62_a9c5).rotate_left(26)) ^ word
}

/// A number that equal operands share.
#[inline(always)]
fn word(operand: &Operand) -> u64 {
    match *operand {
        Operand::Reg(reg, _) => reg.as_u32().into(),
        Operand::Int(literal) => literal.payload() as u64,
        _ => rare_word(operand),
    }
}

/// Kept apart, since one `match` on every kind would be a jump that is hard to predict.
#[inline(never)]
fn rare_word(operand: &Operand) -> u64 {
    match *operand {
        Operand::Predicate(Predicate::Int(predicate)) => predicate as u64,
        Operand::Block(block) => block.as_u32().into(),
        _ => FxBuildHasher.hash_one(operand),
    }
}

/// The last instruction seen with each key. An entry goes stale when its instruction is erased or changed,
/// so each is checked when it is read, and no edit has to report here.
#[derive(Default)]
pub(super) struct Twins(FxHashMap<u64, Inst>);

impl Twins {
    pub(super) fn reserve(&mut self, count: usize) {
        self.0.reserve(count.saturating_sub(self.0.len()));
    }

    #[inline]
    pub(super) fn find(&self, f: &Function, key: u64, computation: &Computation<'_>) -> Option<Inst> {
        self.0.get(&key).copied().filter(|&inst| computes(f, inst, computation))
    }

    #[inline]
    pub(super) fn remember(&mut self, key: u64, inst: Inst) {
        self.0.insert(key, inst);
    }

    /// Another instruction that computes what `inst` does. Without one, `inst` is remembered.
    #[inline(never)]
    pub(super) fn find_or_remember(&mut self, f: &Function, inst: Inst) -> Option<Inst> {
        let computation = Computation::of(f, inst);
        let entry = self.0.entry(computation.key()).or_insert(inst);
        if *entry != inst && computes(f, *entry, &computation) {
            return Some(*entry);
        }
        *entry = inst;
        None
    }
}

fn computes(f: &Function, inst: Inst, computation: &Computation<'_>) -> bool {
    f.is_live(inst)
        && f.opcode(inst) == computation.opcode
        && f.def(f.result(inst, 0)) == Some(inst)
        && Computation::of(f, inst).equals(computation)
}
