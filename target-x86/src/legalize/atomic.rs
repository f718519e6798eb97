//! Atomic accesses of 16 bytes.

use gisel::mir::{AtomicOrdering, Inst, InstSpec, Llt, MemAccess, MemFlags, Opcode, Operand};
use gisel::name;
use gisel::pass::legalize::{Legalizer, Refusal};

use super::emit::{address, copy_from, copy_in, copy_to};
use crate::implicit::{reads, writes};

/// The operands of a `G_FENCE` that is sequentially consistent across the system.
const FULL_FENCE: [Operand; 2] = [Operand::Imm(7), Operand::Imm(1)];

/// A load or store: one vector access where AVX makes that atomic, else a compare-and-exchange.
pub(super) fn wide_atomic(this: &mut Legalizer<'_, '_>, inst: Inst) -> Result<(), Refusal> {
    let (access, loads) = (this.access(inst)?, this.b.f.opcode(inst) == Opcode::G_LOAD);
    let pointer = this.b.f.arg(inst, usize::from(!loads));
    let vector = Llt::vector(2, Llt::S64);
    if access.align() < 16 {
        return Err("it is atomic only when aligned to 16 bytes".into());
    }
    if this.legality.features().has(name!("avx")) {
        if loads {
            let lanes = this.b.load(Opcode::G_LOAD, vector, pointer, access.part(0, vector));
            let value = this.reinterpret(Llt::S128, lanes);
            return this.finish(inst, &[value]);
        }
        let lanes = this.reinterpret(vector, this.b.f.arg(inst, 0));
        let release = MemAccess { ordering: Some(AtomicOrdering::Release), ..access.part(0, vector) };
        this.b.store(lanes, pointer, release);
        if access.ordering == Some(AtomicOrdering::SeqCst) {
            this.b.insert(InstSpec::new(Opcode::G_FENCE, &[], &FULL_FENCE));
        }
        return this.finish(inst, &[]);
    }
    let flags = access.flags | MemFlags::LOAD | MemFlags::STORE;
    let update = MemAccess { flags, ordering: Some(AtomicOrdering::SeqCst), ..access };
    if loads {
        let args = [pointer, this.b.int(Llt::S128, 0), this.b.int(Llt::S128, 0)].map(Operand::from);
        let exchange = MemAccess { failure_ordering: update.ordering, ..update };
        let value = this.b.access(Opcode::G_ATOMIC_CMPXCHG, &[Llt::S128], &args, exchange);
        return this.finish(inst, &value);
    }
    let args = [pointer.into(), this.b.f.args(inst)[0]];
    this.b.access(Opcode::G_ATOMICRMW_XCHG, &[Llt::S128], &args, update);
    this.finish(inst, &[])
}

/// The pseudo-instruction fills `$rbx` itself, and saves it if the frame needs it.
pub(super) fn cmpxchg16b(this: &mut Legalizer<'_, '_>, inst: Inst) -> Result<(), Refusal> {
    this.leave_call_sequences(inst)?;
    let (access, [pointer, expected, new]) = (this.access(inst)?, this.args(inst));
    let b = &mut *this.b;
    let (expected, new) = (b.split(Llt::S64, expected), b.split(Llt::S64, new));
    let mut args = address(b, pointer).to_vec();
    args.push(copy_in(b, "gr64", new[0]));
    for (register, value) in [("rax", expected[0]), ("rdx", expected[1]), ("rcx", new[1])] {
        copy_to(b, register, value);
    }
    args.extend(["rax", "rdx", "eflags"].map(writes).into_iter().chain(["rax", "rcx", "rdx"].map(reads)));
    b.insert(InstSpec::new(Opcode::named("LCMPXCHG16B_NO_RBX"), &[], &args).accesses(&[access]));
    let old = ["rax", "rdx"].map(|register| copy_from(b, Llt::S64, register));
    let old = b.combine(Llt::S128, &old);
    this.finish(inst, &[old])
}
