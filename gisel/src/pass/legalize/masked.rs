//! Vector operations under a mask, one lane at a time and without branches: a lane that is off goes to a
//! scratch slot on the stack.

use super::{Legalizer, Refusal};
use crate::build::Regs;
use crate::mir::{Inst, Llt, MemAccess, MemFlags, Opcode, Reg};

impl Legalizer<'_, '_> {
    fn scalars(&mut self, vector: Reg) -> Regs {
        if self.ty(vector).is_vector() { self.pieces(vector, 1) } else { Regs::from_elem(vector, 1) }
    }

    /// `llvm.masked.load`, `store`, `gather` or `scatter`.
    ///
    /// # Errors
    /// If `inst` doesn't have the operands of one of those.
    pub fn masked_by_lanes(&mut self, inst: Inst) -> Result<(), Refusal> {
        let (args, loads): (Regs, _) =
            (self.b.f.arg_regs(inst).collect(), !self.b.f.results(inst).is_empty());
        let (pointers, mask, data) = match (&args[..], loads) {
            (&[pointers, mask, data], true) | (&[data, pointers, mask], false) => (pointers, mask, data),
            _ => return Err("it needs an address, a mask and a value".into()),
        };
        if self.b.f.intrinsic(inst).is_none() {
            return Err("it is no masked access".into());
        }
        let (ty, pointer) = (self.ty(data), self.ty(pointers));
        let is_well_typed = self.ty(mask) == ty.with_width(1)
            && !ty.is_scalable()
            && (!pointer.is_vector() || pointer.same_lanes(ty))
            && self.b.f.result_regs(inst).all(|result| self.ty(result) == ty);
        if !is_well_typed || pointer.address_space() != Some(0) || !ty.width().is_multiple_of(8) {
            return Err("it needs lanes of whole bytes in address space 0, and a mask bit for each".into());
        }
        let (scratch, bytes) = (self.temporary(ty.element()).address, i64::from(ty.width() / 8));
        let addresses = match pointer.is_vector() {
            true => self.scalars(pointers),
            false => (0..ty.lanes()).map(|lane| self.b.offset(pointers, i64::from(lane) * bytes)).collect(),
        };
        let mask = self.b.unary(Opcode::G_FREEZE, mask);
        let mut lanes = Regs::new();
        for ((address, is_on), lane) in addresses.into_iter().zip(self.scalars(mask)).zip(self.scalars(data))
        {
            let address = self.b.select(is_on, address, scratch);
            if loads {
                let access = MemAccess::new(MemFlags::LOAD, ty.element(), 1);
                let loaded = self.b.load(Opcode::G_LOAD, ty.element(), address, access);
                lanes.push(self.b.select(is_on, loaded, lane));
            } else {
                self.b.store(lane, address, MemAccess::new(MemFlags::STORE, ty.element(), 1));
            }
        }
        let values: Regs = loads.then(|| self.b.combine(ty, &lanes)).into_iter().collect();
        self.finish(inst, &values)
    }

    /// `G_VECTOR_COMPRESS`: the chosen lanes overwrite the start of a copy of the third operand.
    pub(super) fn compress_on_stack(&mut self, inst: Inst) -> Result<(), Refusal> {
        if self.b.f.opcode(inst) != Opcode::G_VECTOR_COMPRESS || self.result_type(inst).is_scalable() {
            return Err("it compresses no fixed vector".into());
        }
        let (ty, [vector, mask, rest]) = (self.result_type(inst), self.args(inst));
        let width = ty.width().next_power_of_two().max(8);
        let [vector, rest] = [vector, rest].map(|value| self.in_whole_bytes(width, value));
        let (slot, scratch) = (self.temporary(ty.with_width(width)), self.temporary(Llt::scalar(width)));
        slot.store(self.b, 0, rest);
        let mask = self.resize(Opcode::G_ANYEXT, 1, mask);
        let mask = self.b.unary(Opcode::G_FREEZE, mask);
        let mut next = slot.address;
        for (lane, is_on) in self.scalars(vector).into_iter().zip(self.scalars(mask)) {
            let (address, after) =
                (self.b.select(is_on, next, scratch.address), self.b.offset(next, (width / 8).into()));
            self.b.store(lane, address, slot.access(MemFlags::STORE, width / 8, Llt::scalar(width)));
            next = self.b.select(is_on, after, next);
        }
        let value = slot.load(self.b, 0, ty.with_width(width));
        let value = self.resize(Opcode::G_ANYEXT, ty.width(), value);
        let value = self.reinterpret(ty, value);
        self.finish(inst, &[value])
    }
}
