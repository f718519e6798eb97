//! The floating-point environment, and other state of the processor.

use gisel::mir::{Inst, Llt, Opcode};
use gisel::pass::legalize::{Class, Legalizer, Refusal};

pub(super) const OPCODES: &[Opcode] = &[
    Opcode::G_GET_FPENV,
    Opcode::G_SET_FPENV,
    Opcode::G_RESET_FPENV,
    Opcode::G_GET_FPMODE,
    Opcode::G_SET_FPMODE,
    Opcode::G_RESET_FPMODE,
    Opcode::G_READSTEADYCOUNTER,
];

/// Room for C's `fenv_t`, and so for its `femode_t`.
const STATE: Llt = Llt::scalar(256);

pub(super) fn environment(this: &mut Legalizer<'_, '_>, inst: Inst) -> Result<(), Refusal> {
    let (opcode, ty) = (this.b.f.opcode(inst), this.b.f.types(inst)[0]);
    if ty.is_vector() || ty.size() > STATE.size() {
        return Err(format!("the environment is no {ty}").into());
    }
    let stem = if opcode.name().ends_with("ENV") { "env" } else { "mode" };
    let state = match opcode {
        // LLVM defines it as zero on a machine without such a counter.
        Opcode::G_READSTEADYCOUNTER => {
            let zero = this.b.int(ty, 0);
            return this.finish(inst, &[zero]);
        }
        Opcode::G_GET_FPENV | Opcode::G_GET_FPMODE => {
            let slot = this.temporary(STATE);
            this.call(inst, &format!("feget{stem}"), &[(slot.address, Class::Integer)], None)?;
            let state = slot.load(this.b, 0, ty);
            return this.finish(inst, &[state]);
        }
        Opcode::G_SET_FPENV | Opcode::G_SET_FPMODE => {
            let (slot, [state]) = (this.temporary(STATE), this.args(inst));
            // The fields that a short value lacks stay as they are.
            this.call(inst, &format!("feget{stem}"), &[(slot.address, Class::Integer)], None)?;
            slot.store(this.b, 0, state);
            slot.address
        }
        // `FE_DFL_ENV` and `FE_DFL_MODE` are the address -1.
        _ => this.b.int(Llt::S64, -1),
    };
    this.call(inst, &format!("feset{stem}"), &[(state, Class::Integer)], None)?;
    this.finish(inst, &[])
}
