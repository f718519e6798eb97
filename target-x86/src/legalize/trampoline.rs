//! Trampolines: code that a program writes as it runs, so that a plain pointer can stand for a nested
//! function and its enclosing frame. Flang passes internal procedures this way.

use gisel::mir::{Inst, Llt, MemAccess, MemFlags, Operand};
use gisel::pass::legalize::{Legalizer, Refusal};

/// `movabs r11`, ahead of its 8-byte operand. A call passes nothing in `r11`.
const MOVE_TO_SCRATCH: [u8; 2] = [0x49, 0xbb];
/// `movabs r10`, likewise. A `nest` argument goes in `r10`.
const MOVE_TO_CHAIN: [u8; 2] = [0x49, 0xba];
/// `jmp r11`.
const JUMP_TO_SCRATCH: [u8; 3] = [0x41, 0xff, 0xe3];

/// `llvm.init.trampoline`. It writes 23 bytes: the buffer's size is not known, and front ends allow for
/// what LLVM writes.
pub(super) fn init(this: &mut Legalizer<'_, '_>, inst: Inst) -> Result<(), Refusal> {
    let f = &*this.b.f;
    let (buffer, function, chain) = match (f.results(inst), f.args(inst)) {
        ([], &[_, Operand::Reg(buffer, _), Operand::Reg(function, _), Operand::Reg(chain, _)])
            if [buffer, function, chain].iter().all(|&arg| f.ty(arg) == Llt::P0) =>
        {
            (buffer, function, chain)
        }
        _ => return Err("it needs three pointers and no result".into()),
    };
    let b = &mut *this.b;
    let [rex, opcode, register] = JUMP_TO_SCRATCH;
    let [to_scratch, to_chain, jump] = [MOVE_TO_SCRATCH, MOVE_TO_CHAIN, [rex, opcode]]
        .map(|bytes| b.int(Llt::S16, i16::from_le_bytes(bytes).into()));
    let register = b.int(Llt::S8, register.cast_signed().into());
    let mut offset = 0;
    for piece in [to_scratch, function, to_chain, chain, jump, register] {
        let (ty, at) = (b.f.ty(piece), b.offset(buffer, offset));
        b.store(piece, at, MemAccess::new(MemFlags::STORE, ty, 1));
        offset += i64::from(ty.width() / 8);
    }
    this.finish(inst, &[])
}

/// `llvm.adjust.trampoline`. The code starts at the buffer's first byte.
pub(super) fn adjust(this: &mut Legalizer<'_, '_>, inst: Inst) -> Result<(), Refusal> {
    let f = &*this.b.f;
    match (f.results(inst), f.args(inst)) {
        (&[Operand::Reg(entry, _)], &[_, Operand::Reg(buffer, _)])
            if [entry, buffer].iter().all(|&reg| f.ty(reg) == Llt::P0) =>
        {
            this.finish(inst, &[buffer])
        }
        _ => Err("it needs a pointer, and one as its result".into()),
    }
}
