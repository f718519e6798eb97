//! The floating-point environment, and other state of the processor.

use gisel::mir::{Inst, InstSpec, Llt, MemAccess, MemFlags, Opcode, Reg};
use gisel::pass::legalize::{Class, Legalizer, Refusal};

use super::emit::{address, reads, writes};

pub(super) const OPCODES: &[Opcode] = &[
    Opcode::G_GET_ROUNDING,
    Opcode::G_SET_ROUNDING,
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
/// Where the rounding mode is in the x87's control word, and in C's `FE_` constants.
const MODE_SHIFT: u32 = 10;
/// `FLT_ROUNDS` for each mode of the x87 (to nearest, down, up, toward zero), and the reverse.
const FROM_X87: [i64; 4] = [1, 3, 2, 0];
const TO_X87: [i64; 4] = [3, 0, 2, 1];

pub(super) fn environment(this: &mut Legalizer<'_, '_>, inst: Inst) -> Result<(), Refusal> {
    let (opcode, ty) = (this.b.f.opcode(inst), this.b.f.types(inst)[0]);
    if ty.is_vector() || ty.size() > STATE.size() {
        return Err(format!("the environment is no {ty}").into());
    }
    let stem = if opcode.name().ends_with("ENV") { "env" } else { "mode" };
    let (routine, argument) = match opcode {
        Opcode::G_GET_ROUNDING => return get_rounding(this, inst),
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
            (format!("feset{stem}"), slot.address)
        }
        Opcode::G_SET_ROUNDING => {
            let mode = look_up(this, TO_X87, this.b.f.arg(inst, 0));
            ("fesetround".to_owned(), this.b.shift(Opcode::G_SHL, mode, MODE_SHIFT))
        }
        // `FE_DFL_ENV` and `FE_DFL_MODE` are the address -1.
        _ => (format!("feset{stem}"), this.b.int(Llt::S64, -1)),
    };
    this.call(inst, &routine, &[(argument, Class::Integer)], None)?;
    this.finish(inst, &[])
}

/// The entry of `table` for the low two bits of `index`, as an `s32`.
fn look_up(this: &mut Legalizer<'_, '_>, table: [i64; 4], index: Reg) -> Reg {
    let index = this.resize(Opcode::G_ZEXT, 32, index);
    let b = &mut *this.b;
    let [packed, two_bits] =
        [table.iter().rfold(0, |rest, entry| rest << 2 | entry), 3].map(|n| b.int(Llt::S32, n));
    let index = b.binary(Opcode::G_AND, index, two_bits);
    let place = b.shift(Opcode::G_SHL, index, 1);
    let entry = b.binary(Opcode::G_LSHR, packed, place);
    b.binary(Opcode::G_AND, entry, two_bits)
}

fn get_rounding(this: &mut Legalizer<'_, '_>, inst: Inst) -> Result<(), Refusal> {
    let slot = this.temporary(Llt::S16);
    let b = &mut *this.b;
    let mut args = address(b, slot.address).to_vec();
    args.extend([writes("fpsw"), reads("fpcw")]);
    let access = [MemAccess::new(MemFlags::STORE, Llt::S16, 2)];
    b.insert(InstSpec::new(Opcode::named("FNSTCW16m"), &[], &args).accesses(&access));
    let word = slot.load(b, 0, Llt::S16);
    let mode = b.shift(Opcode::G_LSHR, word, MODE_SHIFT);
    let mode = look_up(this, FROM_X87, mode);
    let mode = this.resize(Opcode::G_ZEXT, this.result_type(inst).width(), mode);
    this.finish(inst, &[mode])
}
