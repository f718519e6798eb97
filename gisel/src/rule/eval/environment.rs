//! What the evaluator asks of the match around it. The matcher answers from a function, and the prover
//! with unknowns that stand for every function.

use crate::mir::{Bits, Flags, Llt, Machine, MemAccess, Name, Opcode, Predicate, Types};
use crate::rule::{NodeId, Value, Var};
use crate::semantics::Domain;

use super::Number;

/// A yes-or-no fact about a matched register. "No" means only that it isn't known.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Fact {
    /// Each lane is poison or not zero.
    NeverZero,
    /// No lane is undef or poison.
    NeverPoison,
    /// It has exactly one use.
    OneUse,
    /// It has exactly one use, in the block that defines it.
    OneLocalUse,
    /// Its only use is an equality test against zero.
    TestedForZero,
    /// It has no use.
    Unused,
    /// It is a constant or a vector of constants.
    IsConst,
    /// It is spelt as a float constant.
    IsFloatConst,
    /// It is the same register as this one.
    Identical(Var),
}

/// A set of bits that an analysis gives for a matched register. Each lane is poison or obeys it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum BitsFact {
    /// These bits are clear.
    KnownZeros,
    /// These bits are set.
    KnownOnes,
    /// Its floating-point class is among these ten bits.
    FpClasses,
}

/// A question about the target or the function, on which no rule's correctness may depend.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Question {
    /// Is this legal, with this type in memory?
    Legal(Opcode, Types, Option<Llt>),
    /// Is there a legality table?
    HasLegality,
    /// Is the function legalized?
    Legalized,
    /// May it use this CPU feature?
    Feature(Name),
    /// Is it `optsize` or `minsize`?
    OptSize,
    /// Is it `minsize`?
    MinSize,
}

/// One match of a pattern. An answer of `None` keeps the rule from firing.
pub trait Environment<D: Domain> {
    /// The target's conventions.
    fn machine(&self) -> &Machine;
    /// The type of a register.
    fn ty(&self, var: Var) -> Llt;
    /// One lane of a constant. Only a `Lanes` constant has lanes that differ.
    fn bits(&mut self, var: Var, lane: u32) -> Option<D::Bits>;
    /// An immediate.
    fn immediate(&mut self, var: Var) -> Option<i64>;
    /// An immediate as a number. A prover leaves one that only scales a value unknown.
    #[inline]
    fn number(&mut self, var: Var) -> Option<Number<D>> {
        Some(Number::Known(self.immediate(var)?.into()))
    }
    /// A predicate.
    fn predicate(&mut self, var: Var) -> Option<Predicate>;
    /// A shuffle mask.
    fn mask(&mut self, var: Var) -> Option<Vec<Option<u32>>>;
    /// The lanes of a shuffle mask. A prover knows them without trying each mask.
    fn mask_length(&mut self, var: Var) -> Option<u32> {
        Some(self.mask(var)?.len() as u32)
    }
    /// A register, a root without a result, a block or a symbol, to hand to the target.
    fn operand(&mut self, var: Var) -> Option<Value>;
    /// Whether a matched instruction has all of `flags`.
    fn has_flags(&mut self, node: NodeId, flags: Flags) -> D::Bool;
    /// The memory operand of a matched instruction.
    fn access(&mut self, node: NodeId) -> Option<MemAccess>;
    /// Whether `fact` is known of a register.
    fn fact(&mut self, fact: Fact, var: Var) -> D::Bool;
    /// What is known of a register's bits.
    fn bits_fact(&mut self, fact: BitsFact, var: Var) -> D::Bits;
    /// How many of a register's top bits are known to equal its sign: from 1 to its width.
    fn sign_bits(&mut self, var: Var) -> Number<D>;
    /// The answer to `question`.
    fn ask(&mut self, question: Question) -> D::Bool;
    /// The target's answer to an `Extern` function.
    fn external(&mut self, name: Name, args: &[Value]) -> Option<Value>;
    /// The value of bits that aren't known, where a type or an immediate depends on them. A prover tries
    /// each value in turn.
    fn pin(&mut self, bits: &D::Bits) -> Option<Bits>;
    /// The same for a truth value.
    fn decide(&mut self, value: &D::Bool) -> Option<bool>;
}
