//! The legalizer: it rewrites a function until the target's table calls every instruction legal.
//!
//! `driver` asks the table and runs one action at a time. An action leaves artifacts, such as merges and
//! truncations, around what it changes, and `regroup` removes them once all else is legal. The target
//! supplies its calling convention and its own expansions as a [`Runtime`].

mod blocks;
mod driver;
mod float;
mod incidental;
mod intrinsic;
mod lanes;
mod libcall;
mod loops;
mod masked;
mod memory;
mod narrow;
mod native;
mod regroup;
mod retype;
mod sequences;
mod widen;

use std::borrow::Cow;

pub use driver::Legalizer;
pub use memory::Temporary;
pub use native::native_lowerings;

use super::physical::Physical;
use crate::build::Builder;
use crate::legality::{Action, Decision, Legality};
use crate::mir::{Function, Inst, Llt, Name, Properties, Reg, Traits};

/// Why an instruction can't be made legal, as a clause: "no register holds a s512".
pub type Refusal = Cow<'static, str>;

/// An instruction that can't be made legal. The function is then half rewritten.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
#[error("{reason}")]
pub(super) struct Failure {
    /// The instruction of the input. It may have been erased, but can still be read.
    pub inst: Inst,
    /// Why, naming the instruction that it had become by then.
    pub reason: String,
}

/// How a library routine takes or returns a value.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Class {
    /// As an integer or a pointer.
    Integer,
    /// As a float.
    Float,
}

/// A call of a library routine.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Call<'a> {
    /// The routine's symbol.
    pub name: Name,
    /// Its arguments.
    pub args: &'a [(Reg, Class)],
    /// What it returns.
    pub result: Option<(Llt, Class)>,
}

/// The part that an instruction plays in a call sequence.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Role {
    /// It reserves a call's frame.
    OpensFrame,
    /// It releases one.
    ClosesFrame,
    /// It copies the stack pointer.
    ReadsStackPointer,
    /// None of those.
    Other,
}

/// What the legalizer needs from a target, beside its table.
pub trait Runtime: Sync {
    /// Builds a whole call sequence, and returns the routine's result.
    ///
    /// # Errors
    /// If the calling convention has no place for a value.
    fn call(&self, b: &mut Builder<'_>, call: &Call<'_>) -> Result<Option<Reg>, Refusal>;

    /// The part that `inst`, a copy or a target instruction, plays in a call sequence.
    fn role(&self, f: &Function, inst: Inst) -> Role;

    /// Replaces `inst`, for a `Custom(name)` row of the table.
    ///
    /// # Errors
    /// If the target has no such expansion, or it doesn't fit `inst`.
    fn custom(&self, legalizer: &mut Legalizer<'_, '_>, name: Name, inst: Inst) -> Result<(), Refusal>;
}

/// What the legalizer needs from the pipeline that runs it.
pub(super) trait Host {
    /// Replaces `inst` by the lowering rule `name`, if that fits it.
    ///
    /// # Errors
    /// If there is no such rule.
    fn lower(&mut self, b: &mut Builder<'_>, name: Name, inst: Inst) -> Result<(), Refusal>;

    /// Whether it wants to hear of every decision, and not only of those that change something.
    fn is_watched(&self) -> bool;

    /// Hears the table's decision on `inst`, before it is carried out.
    fn decided(&mut self, f: &Function, inst: Inst, decision: Decision);

    /// The target's physical registers.
    fn physical(&self) -> Physical<'_>;

    /// Whether the function prefers small code to fast code.
    fn optimizes_size(&self) -> bool;

    /// Whether `f` may read the floating-point exception flags.
    fn is_strict(&self, f: &Function) -> bool;
}

/// Legalizes the builder's function, and returns the instructions that are new or changed.
///
/// # Errors
/// The first instruction that can't be made legal.
pub(super) fn legalize(
    b: &mut Builder<'_>,
    legality: &Legality,
    runtime: &dyn Runtime,
    host: &mut impl Host,
) -> Result<Vec<Inst>, Failure> {
    let f = &*b.f;
    let (mut work, mut count) = (Vec::new(), 0);
    let (has_misfits, is_watched) =
        (f.types_in_use().any(|ty| ty != Llt::UNTYPED && !legality.is_register_type(ty)), host.is_watched());
    for inst in f.insts() {
        let opcode = f.opcode(inst);
        count += usize::from(!opcode.has(Traits::DEBUG));
        if legality.is_plain(f, inst) & !is_watched & (opcode.is_generic() | !has_misfits) {
            continue;
        }
        if !opcode.is_generic() {
            let is_unfit = !opcode.has(Traits::DEBUG) && driver::unfit_register(f, legality, inst).is_some();
            work.extend(is_unfit.then_some(inst));
            continue;
        }
        let decision = legality.decide(f, inst);
        if decision.action != Action::Legal || regroup::may_fold(f, inst) {
            work.push(inst);
            continue;
        }
        host.decided(f, inst, decision);
        if !regroup::may_ever_fold(opcode) {
            legality.note_plain(f, inst);
        }
    }
    let mut changed = Vec::new();
    if !work.is_empty() {
        b.f.keep_journal(true);
        let outcome = Legalizer::new(b, legality, runtime, host, count).run(work);
        b.f.keep_journal(false);
        changed = outcome?;
    }
    b.f.header.properties |= Properties::LEGALIZED;
    Ok(changed)
}
