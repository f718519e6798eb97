//! Checks all that passes take for granted, so that none of them has to.
//!
//! In a verified function every generic instruction has the operands, types, immediates and memory
//! operands that its opcode calls for; each register has one definition, which comes before its uses,
//! even in blocks that can't be reached; and phis, branches and successor lists agree.

mod flow;
mod limits;
mod operands;

use crate::diagnostic::Diagnostic;
use crate::mir::{Function, Inst, Properties};
use crate::text;

/// What is wrong with an instruction.
type Check = Result<(), String>;

/// The first fault in `f`, placed at its line if it was read from text.
///
/// ```
/// let f = gisel::text::parse_function("%0:_(s8) = COPY $al \n %1:_(s8) = G_ZEXT %0")?;
/// assert!(gisel::verify::verify(&f).is_err());
/// # Ok::<(), gisel::diagnostic::Diagnostic>(())
/// ```
pub fn verify(f: &Function) -> Result<(), Diagnostic> {
    if f.header.properties.contains(Properties::FAILED_ISEL) {
        return Ok(());
    }
    for inst in f.insts() {
        operands::check(f, inst).map_err(|fault| report(f, inst, &fault))?;
    }
    flow::check(f)
}

#[cold]
fn report(f: &Function, inst: Inst, fault: &str) -> Diagnostic {
    let error = Diagnostic::error(format!("invalid {} in `{}`: {fault}", f.opcode(inst), f.header.name));
    let was_read =
        f.header.origin.as_ref().is_some_and(|origin| (inst.as_u32() as usize) < origin.insts.len());
    let error = if was_read { error } else { error.help(format!("it is `{}`", text::print_inst(f, inst))) };
    text::locate(f, inst, error)
}

#[inline]
fn require(holds: bool, requirement: &str) -> Check {
    if holds { Ok(()) } else { Err(requirement.to_owned()) }
}

#[cfg(test)]
mod tests;
