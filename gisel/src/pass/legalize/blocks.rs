//! Copying and filling blocks of memory: inline when they are small, else by the C library.

use super::{Class, Legalizer, Refusal};
use crate::build::Regs;
use crate::mir::{Bits, Inst, Llt, MemAccess, MemFlags, Opcode, Reg, Text};

/// The most stores that replace a call, normally and when optimizing for size. A copy's loads all come
/// first, so its limit is also a number of registers.
const COPY_STORES: [usize; 2] = [8, 4];
const FILL_STORES: [usize; 2] = [16, 8];
/// The most stores for a copy that must be inline.
const MAX_STORES: usize = 1 << 16;

impl Legalizer<'_, '_> {
    pub(super) fn block_operation(&mut self, inst: Inst) -> Result<(), Refusal> {
        let opcode = self.b.f.opcode(inst);
        let args: Regs = self.b.f.arg_regs(inst).collect();
        let for_size = usize::from(self.host.optimizes_size());
        let (name, limit, source) = match opcode {
            Opcode::G_MEMCPY => ("memcpy", COPY_STORES[for_size], args[1]),
            Opcode::G_MEMCPY_INLINE => ("memcpy", MAX_STORES, args[1]),
            Opcode::G_MEMMOVE => ("memmove", COPY_STORES[for_size], args[1]),
            Opcode::G_MEMSET if self.ty(args[1]).is_vector() => return Err("it fills with a vector".into()),
            Opcode::G_MEMSET => ("memset", FILL_STORES[for_size], self.resize(Opcode::G_ZEXT, 8, args[1])),
            Opcode::G_BZERO => ("memset", FILL_STORES[for_size], self.b.int(Llt::S8, 0)),
            _ => return Err("it neither copies nor fills memory".into()),
        };
        let (target, size) = (args[0], args[args.len() - 1]);
        let [load, store] = [MemFlags::LOAD, MemFlags::STORE].map(|flags| {
            let given = self.b.f.accesses(inst).iter().find(|access| access.flags.contains(flags));
            // The type-based tags describe the block, not a piece of it.
            MemAccess { aliasing: Text::EMPTY, ..given.copied().unwrap_or(MemAccess::new(flags, Llt::S8, 1)) }
        });
        let bytes = self.b.f.literal(size).and_then(|literal| self.b.f.bits(literal).to_u64());
        let may_overlap = load.is_simple() && store.is_simple();
        let Some(pieces) = bytes.and_then(|bytes| self.cover(self.ty(target), bytes, may_overlap, limit))
        else {
            if opcode == Opcode::G_MEMCPY_INLINE {
                return Err(
                    format!("an inline copy needs a constant size, of at most {MAX_STORES} stores").into()
                );
            }
            if args.iter().any(|&arg| self.ty(arg).address_space().is_some_and(|space| space != 0)) {
                return Err(format!("`{name}` reaches only address space 0").into());
            }
            let source =
                if self.ty(source).is_pointer() { source } else { self.resize(Opcode::G_ZEXT, 32, source) };
            let size = self.resize(Opcode::G_ZEXT, self.b.machine.pointer_width, size);
            self.call(inst, name, &[target, source, size].map(|arg| (arg, Class::Integer)), None)?;
            return self.finish(inst, &[]);
        };
        for batch in pieces.chunks(COPY_STORES[0]) {
            let read = |&(offset, ty): &(i64, Llt)| {
                if !self.ty(source).is_pointer() {
                    return self.repeat_byte(ty, source);
                }
                let address = self.b.offset(source, offset);
                self.b.load(Opcode::G_LOAD, ty, address, load.part(offset, ty))
            };
            let values: Regs = batch.iter().map(read).collect();
            for (&(offset, ty), value) in batch.iter().zip(values) {
                let address = self.b.offset(target, offset);
                self.b.store(value, address, store.part(offset, ty));
            }
        }
        self.finish(inst, &[])
    }

    /// The offsets and types of at most `limit` accesses that cover `bytes`.
    fn cover(&self, pointer: Llt, bytes: u64, may_overlap: bool, limit: usize) -> Option<Vec<(i64, Llt)>> {
        let longest = |bytes| self.access_type(Some(Llt::S8), pointer, bytes);
        let mut pieces = Vec::new();
        let mut done = 0;
        while done < bytes {
            if pieces.len() == limit {
                return None;
            }
            let left = bytes - done;
            // One access that reaches back is better than several short ones.
            let last = longest(left.min(1 << 16).next_power_of_two().min(bytes));
            let ty = if may_overlap && u64::from(last.size() / 8) >= left { last } else { longest(left) };
            let size = u64::from(ty.size() / 8);
            done = (done + size).min(bytes);
            pieces.push(((done - size) as i64, ty));
        }
        Some(pieces)
    }

    fn repeat_byte(&mut self, ty: Llt, byte: Reg) -> Reg {
        if ty.is_vector() || ty == Llt::S8 {
            return self.b.splat(ty, byte);
        }
        let byte = self.b.cast(Opcode::G_ZEXT, ty, byte);
        let ones = self.b.constant(ty, Bits::ones(ty.width()).udiv(&Bits::new(ty.width(), 0xff)));
        self.b.binary(Opcode::G_MUL, byte, ones)
    }
}
