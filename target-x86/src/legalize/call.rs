//! Calls of library routines under the System V ABI, spelt as LLVM's translator spells calls.

use gisel::build::Builder;
use gisel::mir::{Function, Inst, InstSpec, Llt, MemAccess, MemFlags, Opcode, Operand, Referent, Reg};
use gisel::name;
use gisel::pass::legalize::{Call, Class, Refusal, Role};

use super::emit::{copy_from, copy_to};
use crate::implicit::{reads, writes};
use crate::opcodes::OPCODES;

/// The integer argument registers, for 32 and for 64 bits.
const INTEGERS: [[&str; 2]; 6] =
    [["edi", "rdi"], ["esi", "rsi"], ["edx", "rdx"], ["ecx", "rcx"], ["r8d", "r8"], ["r9d", "r9"]];
const FLOATS: [&str; 8] = ["xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7"];
/// A `long double` takes this many bytes of the stack.
const X87_SLOT: i64 = 16;

pub(super) fn role(f: &Function, inst: Inst) -> Role {
    let opcode = f.opcode(inst);
    match f.args(inst) {
        _ if opcode.is_generic() => Role::Other,
        [Operand::Phys(source, _)] if opcode == Opcode::COPY && *source == name!("rsp") => {
            Role::ReadsStackPointer
        }
        _ if opcode == OPCODES.frame_setup => Role::OpensFrame,
        _ if opcode == OPCODES.frame_destroy => Role::ClosesFrame,
        _ => Role::Other,
    }
}

fn adjust_stack(b: &mut Builder<'_>, opcode: &str, amounts: &[i64]) {
    let implicit = [writes("rsp"), writes("eflags"), writes("ssp"), reads("rsp"), reads("ssp")];
    let args: Vec<Operand> = amounts.iter().map(|&amount| Operand::Imm(amount)).chain(implicit).collect();
    b.insert(InstSpec::new(Opcode::named(opcode), &[], &args));
}

pub(super) fn call(b: &mut Builder<'_>, call: &Call<'_>) -> Result<Option<Reg>, Refusal> {
    let unplaced = |ty| Refusal::from(format!("the call of `{}` has no place for a {ty}", call.name));
    let (mut integers, mut floats) = (INTEGERS.iter(), FLOATS.iter());
    let (mut in_registers, mut on_stack) = (Vec::new(), Vec::new());
    for &(arg, class) in call.args {
        let ty = b.f.ty(arg);
        match (class, ty.size()) {
            (Class::Float, 80) => on_stack.push(arg),
            (Class::Float, _) => in_registers.push((*floats.next().ok_or_else(|| unplaced(ty))?, arg)),
            (Class::Integer, size @ (32 | 64 | 128)) => {
                for word in b.split(if size == 128 { Llt::S64 } else { ty }, arg) {
                    in_registers
                        .push((integers.next().ok_or_else(|| unplaced(ty))?[usize::from(size > 32)], word));
                }
            }
            (Class::Integer, _) => return Err(unplaced(ty)),
        }
    }
    let returned: &[&str] = match call.result.map(|(ty, class)| (class, ty.size(), ty)) {
        None => &[],
        Some((Class::Float, 80, _)) => &["fp0"],
        Some((Class::Float, ..)) => &["xmm0"],
        Some((Class::Integer, 32, _)) => &["eax"],
        Some((Class::Integer, 64, _)) => &["rax"],
        Some((Class::Integer, 128, _)) => &["rax", "rdx"],
        Some((Class::Integer, _, ty)) => return Err(unplaced(ty)),
    };

    let frame = X87_SLOT * on_stack.len() as i64;
    adjust_stack(b, "ADJCALLSTACKDOWN64", &[frame, 0, 0]);
    for (value, slot) in on_stack.into_iter().zip(0..) {
        let stack = copy_from(b, Llt::P0, "rsp");
        let address = b.offset(stack, slot * X87_SLOT);
        b.store(value, address, MemAccess::new(MemFlags::STORE, b.f.ty(value), 16));
    }
    in_registers.iter().for_each(|&(register, value)| copy_to(b, register, value));
    let callee = b.f.intern_symbol(Referent::External(call.name));
    let mut args = vec![callee, Operand::Keyword(name!("csr_64")), reads("rsp"), reads("ssp")];
    args.extend(in_registers.iter().map(|&(register, _)| reads(register)));
    args.extend(returned.iter().map(|register| writes(register)));
    b.insert(InstSpec::new(Opcode::named("CALL64pcrel32"), &[], &args));
    let part = call.result.map(|(ty, _)| if returned.len() == 2 { Llt::S64 } else { ty }).unwrap_or_default();
    let parts: Vec<Reg> = returned.iter().map(|register| copy_from(b, part, register)).collect();
    adjust_stack(b, "ADJCALLSTACKUP64", &[frame, 0]);
    Ok(call.result.map(|(ty, _)| b.combine(ty, &parts)))
}
