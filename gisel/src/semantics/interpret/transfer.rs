//! The instructions that read and write memory, and those that move the stack pointer.

use super::memory::{Byte, Contents, Region};
use super::step::Interpreter;
use super::{Datum, End};
use crate::mir::{Inst, Llt, MemAccess, MemFlags, Opcode as O, Traits};
use crate::semantics::{Arithmetic, Domain, Lane, Unmodelled, Value, access, linkage};

impl Interpreter<'_> {
    pub(super) fn read_bytes(&mut self, address: u64, size: u64) -> Result<Vec<Byte>, End> {
        self.memory.check(address, size, 1, false)?;
        self.spend(size / 16)?;
        Ok(self.memory.read(address, size, false))
    }

    pub(super) fn copy_bytes(&mut self, to: u64, from: u64, size: u64, may_overlap: bool) -> Result<(), End> {
        if !may_overlap && to != from && to.abs_diff(from) < size {
            return Err(End::Undefined("the source and destination of a copy overlap".into()));
        }
        self.memory.check(to, size, 1, true)?;
        let bytes = self.read_bytes(from, size)?;
        self.memory.write(to, bytes);
        Ok(())
    }

    pub(super) fn fill_bytes(&mut self, to: u64, value: &Datum, size: u64) -> Result<(), End> {
        self.memory.check(to, size, 1, true)?;
        self.spend(size / 16)?;
        let byte = Byte::from_lane(&linkage::copy(&self.d, value, Llt::S8).lanes[0]);
        self.memory.write(to, std::iter::repeat_n(byte, size as usize));
        Ok(())
    }

    pub(super) fn load(&self, opcode: O, address: u64, ty: Llt, access: &MemAccess) -> Result<Datum, End> {
        let memory = access::memory_type(opcode, ty, access.ty)?;
        let size = memory.size().div_ceil(8).into();
        self.memory.check(address, size, access.align(), false)?;
        let bytes = self.memory.read(address, size, access.flags.contains(MemFlags::INVARIANT));
        let bytes = bytes.into_iter().map(Byte::to_lane).collect();
        Ok(access::from_bytes(&self.d, opcode, bytes, memory, ty, self.program.machine.endianness))
    }

    pub(super) fn store(&mut self, address: u64, value: &Datum, stated: Llt, align: u64) -> Result<(), End> {
        let memory = access::memory_type(O::G_STORE, value.ty, stated)?;
        let bytes = access::to_bytes(&self.d, value, memory, self.program.machine.endianness);
        self.memory.check(address, bytes.len() as u64, align, true)?;
        self.memory.write(address, bytes.iter().map(Byte::from_lane));
        Ok(())
    }

    /// Runs an instruction that touches memory. Its first result, if any, has type `ty`.
    pub(super) fn transfer(&mut self, inst: Inst, ty: Llt) -> Result<(), End> {
        let f = self.frame.f;
        let opcode = f.opcode(inst);
        let plain = MemAccess::new(MemFlags::empty(), Llt::UNTYPED, 1);
        let access = f.accesses(inst).first().unwrap_or(&plain);
        let is_store = matches!(opcode, O::G_STORE | O::G_INDEXED_STORE);
        let block_size = match opcode {
            O::G_MEMCPY | O::G_MEMCPY_INLINE | O::G_MEMMOVE | O::G_MEMSET => {
                Some(self.number_arg(inst, 2, "the size")?)
            }
            O::G_BZERO => Some(self.number_arg(inst, 1, "the size")?),
            _ => None,
        };
        let size = block_size.unwrap_or(access.bytes().max(1).into());
        if size == 0 {
            return Ok(());
        }
        let mut address = self.number_arg(inst, is_store.into(), "the address")?;
        let is_volatile = f.accesses(inst).iter().any(|access| access.flags.contains(MemFlags::VOLATILE));
        if is_volatile && block_size.is_some() {
            self.ordered.loosen(address, size);
        }
        if let O::G_INDEXED_LOAD | O::G_INDEXED_SEXTLOAD | O::G_INDEXED_ZEXTLOAD | O::G_INDEXED_STORE = opcode
        {
            let at = usize::from(is_store);
            let (base, offset) = (self.arg(inst, at)?, &self.arg(inst, at + 1)?.lanes[0]);
            let sum = self.d.add(&base.lanes[0].bits, &self.d.sext_or_trunc(&offset.bits, base.ty.width()));
            let moved = Value::from_fn(base.ty, |_| Lane::new(sum.clone(), offset.poison));
            if f.args(inst)[at + 2].imm() != Some(0) {
                address = self.number(&moved, "the address")?;
            }
            self.set(inst, 1 - at, moved);
        }
        match opcode {
            O::G_STORE | O::G_INDEXED_STORE => {
                self.store(address, &self.arg(inst, 0)?.clone(), access.ty, access.align())?;
            }
            O::G_LOAD
            | O::G_SEXTLOAD
            | O::G_ZEXTLOAD
            | O::G_INDEXED_LOAD
            | O::G_INDEXED_SEXTLOAD
            | O::G_INDEXED_ZEXTLOAD => {
                self.set(inst, 0, self.load(opcode, address, ty, access)?);
            }
            O::G_MEMCPY | O::G_MEMCPY_INLINE | O::G_MEMMOVE => {
                let from = self.number_arg(inst, 1, "the address")?;
                if is_volatile {
                    self.ordered.loosen(from, size);
                }
                return self.copy_bytes(address, from, size, opcode == O::G_MEMMOVE);
            }
            O::G_MEMSET => return self.fill_bytes(address, &self.arg(inst, 1)?.clone(), size),
            O::G_BZERO => return self.fill_bytes(address, &self.datum(Llt::S8, 0), size),
            O::G_VAARG => {
                let pointer = self.arg(inst, 0)?.ty;
                let next = self.number(&self.load(O::G_LOAD, address, pointer, &plain)?, "the list")?;
                let align = f.args(inst)[1].imm().unwrap_or(1).max(1) as u64;
                let slot = next.checked_next_multiple_of(align).unwrap_or(0);
                self.set(inst, 0, self.load(O::G_LOAD, slot, ty, &plain)?);
                self.store(
                    address,
                    &self.datum(pointer, slot + u64::from(ty.size().div_ceil(8))),
                    pointer,
                    1,
                )?;
            }
            _ => self.update(inst, address, ty, access)?,
        }
        if !access.is_simple() {
            let stored =
                if opcode.has(Traits::STORES) { self.memory.read(address, size, false) } else { vec![] };
            self.ordered.access(access, address, size, &stored);
        }
        Ok(())
    }

    /// An atomic exchange or update. It works on the bits in memory, however wide the register is.
    fn update(&mut self, inst: Inst, address: u64, ty: Llt, access: &MemAccess) -> Result<(), End> {
        let (f, machine) = (self.frame.f, &self.program.machine);
        let opcode = f.opcode(inst);
        let memory = access::memory_type(opcode, ty, access.ty)?;
        let old = self.load(O::G_LOAD, address, memory, access)?;
        let operand = |index| self.arg(inst, index).map(|value| linkage::copy(&self.d, value, memory));
        let new = if matches!(opcode, O::G_ATOMIC_CMPXCHG | O::G_ATOMIC_CMPXCHG_WITH_SUCCESS) {
            if ty.is_vector() {
                return Err(Unmodelled::Malformed(opcode).into());
            }
            let (found, expected, new) = (&old.lanes[0], operand(1)?.lanes.remove(0), operand(2)?);
            let equal = self.d.equal(&found.bits, &expected.bits);
            let poison = self.d.or(&found.poison, &expected.poison);
            if let Some(success) = f.result_regs(inst).nth(1).map(|reg| f.ty(reg)) {
                let bits = Lane::boolean(&self.d, &equal, success.width(), machine.booleans(success));
                self.set(inst, 1, Value::from_fn(success, |_| Lane::new(bits.clone(), poison)));
            }
            Value::from_fn(memory, |_| {
                Lane::choose(&self.d, &equal, &new.lanes[0], found).poison_if(&self.d, &poison)
            })
        } else {
            access::update(&self.d, machine, opcode, &old, &operand(1)?)?
        };
        self.store(address, &new, memory, access.align())?;
        self.set(inst, 0, linkage::copy(&self.d, &old, ty));
        Ok(())
    }

    pub(super) fn adjust_stack(&mut self, inst: Inst, ty: Llt) -> Result<(), End> {
        let f = self.frame.f;
        if f.opcode(inst) == O::G_STACKRESTORE {
            let saved = self.number_arg(inst, 0, "the saved stack pointer")?;
            while let Some(address) = self.frame.dynamic.pop_if(|address| *address > saved) {
                self.memory.free(address);
            }
            return Ok(());
        }
        let (size, align) = match f.args(inst) {
            [_, align] => (self.number_arg(inst, 0, "the size")?, align.imm().unwrap_or(0).max(16) as u64),
            _ => (0, 16),
        };
        let address = self.memory.allocate(Region::Dynamic, size, align, Contents::Undefined)?;
        self.frame.dynamic.push(address);
        self.set(inst, 0, self.datum(ty, address));
        Ok(())
    }
}
