//! What the Rust code that [`super::generate`] writes for a crate's built-in rules is made of.
//!
//! That code decides only what it can with machine words. Wide and vector constants, masks and expressions without
//! a value are left to the interpreter. For a combine it is a mere filter: the interpreter, whose evaluator the
//! prover shares, binds and checks each rule again before it fires.

pub use super::bind::{has_constant_lanes, immediate, is_simple, reads_as};
pub use super::eval::{BitsFact, Fact, Question};
pub use super::selection::Input;
pub use super::word::Word;
pub use super::{Query, Value};
pub use crate::mir::{
    Endianness, Flags, FloatPredicate, Function, Inst, IntPredicate, Llt, MemAccess, Opcode, Operand,
    Predicate, Reg,
};
pub use crate::name;

/// One way round that a rule can match. They are numbered in the order in which they win.
pub type Leaf = u32;

/// Adds the leaf of each combine that may fire at an instruction.
pub type Filter = fn(&Function, &mut Query<'_>, &mut Vec<Leaf>, Inst);

/// Offers a [`Taker`] each case that holds of a subject, best first, and says whether it took one.
pub type Search<S> = fn(&Function, &mut Query<'_>, &mut dyn Taker, S) -> bool;

/// The rules of one crate, as data and as code.
#[derive(Debug)]
pub struct Code {
    /// What [`super::RuleSet::precompile`] gave.
    pub rules: &'static [u8],
    /// The first leaf of each of those rules.
    pub leaves: &'static [Leaf],
    /// By the opcode of the root.
    pub combines: &'static [(Opcode, Filter)],
    /// By the opcode of the root.
    pub patterns: &'static [(Opcode, Search<Inst>)],
    /// By the name that the patterns define.
    pub matchers: &'static [(&'static str, Search<Reg>)],
}

/// Has the last word on each selection pattern that matches.
pub trait Taker {
    /// Whether it takes this case, whose `apply` reads `inputs`.
    fn take(&mut self, leaf: Leaf, case: usize, inputs: &[Input]) -> bool;

    /// Whether it takes some case of `leaf`, which the code couldn't decide.
    fn interpret(&mut self, query: &mut Query<'_>, leaf: Leaf) -> bool;
}

/// The instruction that defines `reg`, whose opcode has just been matched.
#[inline]
pub fn def(f: &Function, reg: Reg) -> Inst {
    f.def(reg).expect("a register with an opcode has a definition")
}

/// The bits of a scalar constant.
#[inline]
pub fn word(f: &Function, reg: Reg) -> Option<Word> {
    let literal = f.literal(reg)?;
    Word::new(literal.width(), literal.payload() as u64)
}

/// The memory operand of `inst`.
#[inline]
pub fn access(f: &Function, inst: Inst) -> Option<&MemAccess> {
    f.accesses(inst).first()
}

/// `number` as the width of a scalar.
#[inline]
pub fn width(number: i128) -> Option<u32> {
    u32::try_from(number).ok().filter(|width| (1..=2 * Llt::MAX_WIDTH).contains(width))
}

/// `number` times two to the `amount`.
#[inline]
pub fn shifted(number: i128, amount: i128) -> Option<i128> {
    let (number, amount) = (i64::try_from(number).ok()?, u8::try_from(amount).ok()?);
    (amount <= 64).then(|| i128::from(number) << amount)
}

/// The place of the highest set bit of `number`; -1 for zero.
#[inline]
pub fn log2(number: i128) -> Option<i128> {
    (number >= 0).then(|| 127 - i128::from(number.leading_zeros()))
}

/// Whether exactly one bit of `number` is set.
#[inline]
pub fn is_power_of_two(number: i128) -> bool {
    number > 0 && number & (number - 1) == 0
}

/// Whether the two have the same keyword.
#[inline]
pub fn is_spelt_alike(a: Predicate, b: Predicate) -> bool {
    a == b || matches!(a, Predicate::Int(_)) != matches!(b, Predicate::Int(_)) && a.keyword() == b.keyword()
}
