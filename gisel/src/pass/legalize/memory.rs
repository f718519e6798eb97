//! Loads and stores that no one instruction can do, and values that pass through the stack.

use super::{Legalizer, Refusal};
use crate::build::{Builder, Regs};
use crate::mir::{Inst, Llt, MemAccess, MemFlags, Opcode, Operand, Referent, Reg, StackObject};

/// A stack object that the legalizer has made.
#[derive(Clone, Copy, Debug)]
pub struct Temporary {
    /// Its address.
    pub address: Reg,
    align: u64,
}

impl Temporary {
    pub(super) fn access(self, flags: MemFlags, offset: u32, ty: Llt) -> MemAccess {
        MemAccess::new(flags, ty, 1 << (self.align | u64::from(offset)).trailing_zeros())
    }

    /// Stores `value`, `offset` bytes in.
    pub fn store(self, b: &mut Builder<'_>, offset: u32, value: Reg) {
        let address = b.offset(self.address, offset.into());
        b.store(value, address, self.access(MemFlags::STORE, offset, b.f.ty(value)));
    }

    /// Loads the `ty` that is `offset` bytes in.
    pub fn load(self, b: &mut Builder<'_>, offset: u32, ty: Llt) -> Reg {
        let address = b.offset(self.address, offset.into());
        b.load(Opcode::G_LOAD, ty, address, self.access(MemFlags::LOAD, offset, ty))
    }
}

impl Legalizer<'_, '_> {
    /// A new stack object that holds a `ty`.
    pub fn temporary(&mut self, ty: Llt) -> Temporary {
        let bytes = u64::from(ty.size().div_ceil(8));
        // More than this would make the function realign its stack.
        let align = bytes.next_power_of_two().min(16);
        let objects = &mut self.b.f.header.frame.objects;
        objects.push(StackObject { size: bytes.next_multiple_of(align), align, ..StackObject::default() });
        let object = Referent::Stack(objects.len() as u32 - 1);
        let symbol = self.b.f.intern_symbol(object);
        let pointer = Llt::pointer(0, self.b.machine.pointer_width);
        Temporary { address: self.b.value(Opcode::G_FRAME_INDEX, pointer, &[symbol]), align }
    }

    /// The one memory operand of `inst`.
    ///
    /// # Errors
    /// If it has none, several, or one of unknown size.
    pub fn access(&self, inst: Inst) -> Result<MemAccess, Refusal> {
        match *self.b.f.accesses(inst) {
            [access] if access.ty != Llt::UNTYPED => Ok(access),
            _ => Err("it needs one memory operand of known size".into()),
        }
    }

    /// Loads or stores the same bits as a `ty`.
    pub(super) fn access_as(&mut self, inst: Inst, ty: Llt) -> Result<(), Refusal> {
        let access = self.access(inst)?;
        if access.ty.size() != ty.size() {
            return self.split_access(inst);
        }
        self.b.f.set_accesses(inst, &[access.part(0, ty)]);
        let enter = |this: &mut Self, value| this.reinterpret(ty, value);
        self.retype(inst, self.b.f.opcode(inst), (0, ty), enter, Self::reinterpret)
    }

    /// The longest type of at most `bytes` that one instruction can access: a vector of `element` if there
    /// is one, else an integer.
    pub(super) fn access_type(&self, element: Option<Llt>, pointer: Llt, bytes: u64) -> Llt {
        let sizes = (0..=bytes.min(64).ilog2()).rev().map(|log| 8 << log);
        let vector = |size: u32| {
            element.filter(|lane| size > lane.width()).map(|lane| Llt::vector(size / lane.width(), lane))
        };
        let integer = |size| (size <= self.b.machine.pointer_width).then(|| Llt::scalar(size));
        let mut types = sizes.flat_map(|size| [vector(size), integer(size)]).flatten();
        types.find(|&ty| self.is_legal(Opcode::G_LOAD, &[ty, pointer])).unwrap_or(Llt::S8)
    }

    /// Separates an access from any extension or truncation, and then takes it in legal pieces.
    pub(super) fn split_access(&mut self, inst: Inst) -> Result<(), Refusal> {
        let (opcode, [ty, pointer_type, _]) = (self.b.f.opcode(inst), self.b.f.types(inst));
        let extend = match opcode {
            Opcode::G_LOAD | Opcode::G_STORE => Opcode::G_ANYEXT,
            Opcode::G_ZEXTLOAD => Opcode::G_ZEXT,
            Opcode::G_SEXTLOAD => Opcode::G_SEXT,
            _ => return Err("it is no plain load or store".into()),
        };
        let access = self.access(inst)?;
        let pointer = self.b.f.arg(inst, usize::from(opcode == Opcode::G_STORE));
        // An `s1` may be described as the byte that holds it.
        let stored = match access.ty.size() {
            size if size >= ty.size() => ty.to_integer(),
            size if !ty.is_vector() => Llt::scalar(size),
            _ if access.ty.same_lanes(ty) => access.ty.to_integer(),
            _ => return Err("its memory type has other lanes than its value".into()),
        };
        let has_whole_lanes = stored.is_vector() && stored.width() >= 8 && stored.width().is_power_of_two();
        let bytes = stored.size().div_ceil(8);
        if !has_whole_lanes && bytes * 8 > Llt::MAX_WIDTH {
            return Err(format!("its packed lanes have more than {} bits", Llt::MAX_WIDTH).into());
        }
        let whole = if has_whole_lanes { stored } else { Llt::scalar(bytes * 8) };
        let mut pieces: Vec<(u32, Llt)> = Vec::new();
        let mut offset = 0;
        while offset < bytes {
            let piece = self.access_type(
                has_whole_lanes.then(|| whole.element()),
                pointer_type,
                (bytes - offset).into(),
            );
            pieces.push((offset, piece));
            offset += piece.size() / 8;
        }
        if pieces.len() > 1 {
            self.require_little_endian()?;
            if access.ordering.is_some() {
                return Err("no instruction accesses that many bytes atomically".into());
            }
        }
        let packed = Llt::scalar(stored.size().min(Llt::MAX_WIDTH));
        if opcode == Opcode::G_STORE {
            let mut value = self.reinterpret(ty.to_integer(), self.b.f.arg(inst, 0));
            value = self.b.cast(Opcode::G_TRUNC, stored, value);
            // Poison spreads through an integer, but in memory only through a byte.
            let joins_lanes = |&(_, piece): &(u32, Llt)| piece.width() > stored.width();
            if stored.is_vector() && bytes > 1 && (!has_whole_lanes || pieces.iter().any(joins_lanes)) {
                value = self.freeze_lanes(value);
            }
            if !has_whole_lanes {
                value = self.reinterpret(packed, value);
                value = self.b.cast(Opcode::G_ZEXT, whole, value);
            }
            for (offset, piece) in pieces {
                let (part, address) =
                    (self.extract(piece, value, offset * 8), self.b.offset(pointer, offset.into()));
                self.b.store(part, address, access.part(offset.into(), piece));
            }
            return self.finish(inst, &[]);
        }
        let load = |&(offset, piece): &(u32, Llt)| {
            let address = self.b.offset(pointer, offset.into());
            self.b.load(Opcode::G_LOAD, piece, address, access.part(offset.into(), piece))
        };
        let parts: Regs = pieces.iter().map(load).collect();
        let mut value = self.concatenate(whole, &parts);
        if !has_whole_lanes {
            value = self.b.cast(Opcode::G_TRUNC, packed, value);
            value = self.reinterpret(stored, value);
        }
        value = self.b.cast(extend, ty.to_integer(), value);
        value = self.reinterpret(ty, value);
        self.finish(inst, &[value])
    }

    /// `vector`, such that no lane is poison unless all are. What only moves bits can still be seen through.
    fn freeze_lanes(&mut self, vector: Reg) -> Reg {
        let f = &*self.b.f;
        if f.def_by(vector, Opcode::G_BITCAST).is_some_and(|cast| !f.ty(f.arg(cast, 0)).is_vector()) {
            return vector;
        }
        let Some(build) = f.def_by(vector, Opcode::G_BUILD_VECTOR) else {
            return self.b.unary(Opcode::G_FREEZE, vector);
        };
        let mut lanes: Regs = f.arg_regs(build).collect();
        for lane in &mut lanes {
            if self.b.f.literal(*lane).is_none() {
                *lane = self.b.unary(Opcode::G_FREEZE, *lane);
            }
        }
        self.b.combine(self.ty(vector), &lanes)
    }

    fn extract(&mut self, ty: Llt, whole: Reg, offset: u32) -> Reg {
        let from = self.ty(whole);
        if from.size() == ty.size() {
            self.reinterpret(ty, whole)
        } else if from.is_vector() && ty.size().is_multiple_of(from.width()) {
            let lanes = self.lanes(whole, offset / from.width(), ty.size() / from.width());
            self.reinterpret(ty, lanes)
        } else if from.is_vector() && from.width().is_multiple_of(ty.size()) {
            let lane = self.lanes(whole, offset / from.width(), 1);
            self.extract(ty, lane, offset % from.width())
        } else {
            self.b.value(Opcode::G_EXTRACT, ty, &[whole.into(), Operand::Imm(offset.into())])
        }
    }

    /// The `ty` that `parts` make, which come longest first.
    fn concatenate(&mut self, ty: Llt, parts: &[Reg]) -> Reg {
        let first = self.ty(parts[0]);
        // Lane by lane, since no scalar may be wide enough for the whole.
        if ty.is_vector() && !first.is_vector() && first.width() <= ty.width() {
            let lanes = parts.chunks((ty.width() / first.width()) as usize);
            let lanes: Regs = lanes.map(|lane| self.b.combine(ty.element(), lane)).collect();
            return self.b.combine(ty, &lanes);
        }
        let (equal, rest) = parts.split_at(parts.partition_point(|&part| self.ty(part) == first));
        let count = equal.len() as u32;
        let joined = if first.is_vector() {
            first.with_lanes(first.lanes() * count)
        } else {
            Llt::scalar(first.width() * count)
        };
        let joined = self.b.combine(joined, equal);
        if rest.is_empty() {
            return self.reinterpret(ty, joined);
        }
        let (mut whole, mut offset) = (self.b.undef(ty), 0);
        for &part in [joined].iter().chain(rest) {
            whole = self.b.value(Opcode::G_INSERT, ty, &[whole.into(), part.into(), Operand::Imm(offset)]);
            offset += i64::from(self.ty(part).size());
        }
        whole
    }

    /// `value` in integer lanes of `width` bits, so that each has an address of its own in memory.
    pub(super) fn in_whole_bytes(&mut self, width: u32, value: Reg) -> Reg {
        let integers = self.reinterpret(self.ty(value).to_integer(), value);
        self.resize(Opcode::G_ANYEXT, width, integers)
    }

    /// Inserts or extracts a lane that is chosen at run time, in a copy on the stack.
    pub(super) fn index_on_stack(&mut self, inst: Inst) -> Result<(), Refusal> {
        let (vector, index, lane) = match self.b.f.opcode(inst) {
            Opcode::G_EXTRACT_VECTOR_ELT => (self.b.f.arg(inst, 0), self.b.f.arg(inst, 1), None),
            Opcode::G_INSERT_VECTOR_ELT => {
                (self.b.f.arg(inst, 0), self.b.f.arg(inst, 2), Some(self.b.f.arg(inst, 1)))
            }
            _ => return Err("it has no lane index".into()),
        };
        let (ty, index_type) = (self.ty(vector), self.b.machine.index_type());
        let width = ty.width().next_power_of_two().max(8);
        let (stored, element) = (ty.with_width(width), Llt::scalar(width));
        let slot = self.temporary(stored.with_lanes(ty.lanes().next_power_of_two()));
        let vector = self.in_whole_bytes(width, vector);
        slot.store(self.b, 0, vector);

        // An index out of range gives poison, but must not reach other memory.
        let index = self.resize(Opcode::G_ZEXT, index_type.width(), index);
        let index = self.b.unary(Opcode::G_FREEZE, index);
        let mask = self.b.int(index_type, (ty.lanes().next_power_of_two() - 1).into());
        let index = self.b.binary(Opcode::G_AND, index, mask);
        let offset = self.b.shift(Opcode::G_SHL, index, (width / 8).ilog2());
        let address = self.b.binary(Opcode::G_PTR_ADD, slot.address, offset);
        let value = match lane {
            Some(lane) => {
                let lane = self.in_whole_bytes(width, lane);
                self.b.store(lane, address, slot.access(MemFlags::STORE, width / 8, element));
                slot.load(self.b, 0, stored)
            }
            None => {
                self.b.load(Opcode::G_LOAD, element, address, slot.access(MemFlags::LOAD, width / 8, element))
            }
        };
        let value = self.resize(Opcode::G_ANYEXT, ty.width(), value);
        let value = self.reinterpret(self.result_type(inst), value);
        self.finish(inst, &[value])
    }

    /// A pre- or post-indexed access as a plain one and an addition.
    pub(super) fn unindex(&mut self, inst: Inst) -> Result<(), Refusal> {
        let plain = match self.b.f.opcode(inst) {
            Opcode::G_INDEXED_LOAD => Opcode::G_LOAD,
            Opcode::G_INDEXED_SEXTLOAD => Opcode::G_SEXTLOAD,
            Opcode::G_INDEXED_ZEXTLOAD => Opcode::G_ZEXTLOAD,
            Opcode::G_INDEXED_STORE => Opcode::G_STORE,
            _ => return Err("it is no indexed access".into()),
        };
        let (access, first) = (self.access(inst)?, usize::from(plain == Opcode::G_STORE));
        let base = self.b.f.arg(inst, first);
        let moved = self.b.binary(Opcode::G_PTR_ADD, base, self.b.f.arg(inst, first + 1));
        let address = if self.b.f.args(inst)[first + 2] == Operand::Imm(0) { base } else { moved };
        if plain == Opcode::G_STORE {
            self.b.store(self.b.f.arg(inst, 0), address, access);
            return self.finish(inst, &[moved]);
        }
        let value = self.b.load(plain, self.result_type(inst), address, access);
        self.finish(inst, &[value, moved])
    }
}
