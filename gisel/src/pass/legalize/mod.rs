//! The legalizer: it rewrites a function until the target's table calls every instruction legal.
//!
//! `driver` asks the table and runs one action at a time. An action leaves artifacts, such as merges and
//! truncations, around what it changes, and `regroup` removes them once all else is legal. The target
//! supplies its calling convention and its own expansions as a [`Runtime`].

mod blocks;
mod driver;
mod float;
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
mod widen;

use std::borrow::Cow;

pub use driver::Legalizer;
pub use memory::Temporary;
pub use native::native_lowerings;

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

    /// The part that `inst` plays in a call sequence.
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

    /// Hears the table's decision on `inst`, before it is carried out.
    fn decided(&mut self, f: &Function, inst: Inst, decision: Decision);

    /// Whether the function prefers small code to fast code.
    fn optimizes_size(&self) -> bool;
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
    // Most copies have one of two types.
    let mut fitting = [Llt::UNTYPED; 2];
    for inst in f.insts().filter(|&inst| !f.opcode(inst).has(Traits::DEBUG)) {
        count += 1;
        if !f.opcode(inst).is_generic() {
            for ty in f.operands(inst).iter().filter_map(|operand| operand.reg()).map(|reg| f.ty(reg)) {
                if ty == fitting[0] || ty == fitting[1] || ty == Llt::UNTYPED {
                    continue;
                } else if !legality.is_register_type(ty) {
                    work.push(inst);
                    break;
                }
                fitting = [ty, fitting[0]];
            }
            continue;
        }
        let decision = legality.decide(f, inst);
        if decision.action == Action::Legal && !regroup::may_fold(f, inst) {
            host.decided(f, inst, decision);
        } else {
            work.push(inst);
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
