//! System V's `va_list`: the offsets of the next saved integer and float, then the addresses of the next
//! argument on the stack and of the saved registers.

use gisel::mir::{Inst, InstSpec, IntPredicate, Llt, MemAccess, MemFlags, Opcode, Operand, Reg};
use gisel::pass::legalize::{Legalizer, Refusal};

const LIST_BYTES: i64 = 24;
const STACK_FIELD: i64 = 8;
const SAVED_FIELD: i64 = 16;

/// A group of saved registers.
struct Saved {
    /// The field that holds the offset of the next one.
    field: i64,
    /// The offset past the last one.
    end: i64,
    /// The bytes of each.
    step: i64,
}

const INTEGERS: Saved = Saved { field: 0, end: 48, step: 8 };
const VECTORS: Saved = Saved { field: 4, end: 176, step: 16 };

pub(super) fn va_arg(this: &mut Legalizer<'_, '_>, inst: Inst) -> Result<(), Refusal> {
    let (ty, [list]) = (this.result_type(inst), this.args(inst));
    let saved = match ty.size() {
        128 if ty.is_vector() => VECTORS,
        // The type can't tell a float from an integer, so a function whose IR reads one never gets here.
        ..=64 if !ty.is_vector() => INTEGERS,
        _ => return Err(format!("no single register passes a {ty}").into()),
    };
    let b = &mut *this.b;
    let fields = [(saved.field, Llt::S32), (STACK_FIELD, Llt::P0), (SAVED_FIELD, Llt::P0)];
    let fields = fields.map(|(offset, ty)| (b.offset(list, offset), ty));
    let [offset, stack, area] =
        fields.map(|(at, ty)| b.load(Opcode::G_LOAD, ty, at, MemAccess::new(MemFlags::LOAD, ty, 4)));
    let [end, step] = [saved.end, saved.step].map(|n| b.int(Llt::S32, n));
    let is_saved = b.icmp(IntPredicate::Ult, offset, end);

    let distance = b.cast(Opcode::G_ZEXT, Llt::S64, offset);
    let in_area = b.binary(Opcode::G_PTR_ADD, area, distance);
    let (past, alignment) = (b.offset(stack, saved.step - 1), b.int(Llt::S64, -saved.step));
    let on_stack = b.binary(Opcode::G_PTRMASK, past, alignment);
    let (next_offset, next_stack) = (b.binary(Opcode::G_ADD, offset, step), b.offset(on_stack, saved.step));
    let updated = [b.select(is_saved, next_offset, offset), b.select(is_saved, stack, next_stack)];
    for ((at, ty), value) in fields.into_iter().zip(updated) {
        b.store(value, at, MemAccess::new(MemFlags::STORE, ty, 4));
    }
    let address = b.select(is_saved, in_area, on_stack);
    let value = b.load(Opcode::G_LOAD, ty, address, MemAccess::new(MemFlags::LOAD, ty, 8));
    this.finish(inst, &[value])
}

pub(super) fn va_copy(this: &mut Legalizer<'_, '_>, inst: Inst) -> Result<(), Refusal> {
    let lists: Vec<Reg> = this.b.f.arg_regs(inst).filter(|&arg| this.ty(arg) == Llt::P0).collect();
    let (&[to, from], []) = (&lists[..], this.b.f.results(inst)) else {
        return Err("it needs two pointers".into());
    };
    let args = [to, from, this.b.int(Llt::S64, LIST_BYTES)].map(Operand::from);
    let accesses = [MemFlags::STORE, MemFlags::LOAD].map(|flags| MemAccess::new(flags, Llt::S8, 8));
    this.b.insert(InstSpec::new(Opcode::G_MEMCPY_INLINE, &[], &args).accesses(&accesses));
    this.finish(inst, &[])
}
