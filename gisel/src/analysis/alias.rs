//! Addresses as a base and an offset, and whether two accesses can touch the same byte.

use crate::mir::{Function, Inst, Opcode, Operand, Referent, Reg};

/// How many additions an address is followed through.
const MAX_STEPS: usize = 6;

/// What an address starts from.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Base {
    /// A pointer of unknown origin.
    Pointer(Reg),
    /// A stack object, a global or the like.
    Object(Referent),
}

/// A pointer as `base + index + offset`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Address {
    /// What it starts from.
    pub base: Base,
    /// A variable number of bytes.
    pub index: Option<Reg>,
    /// A constant number of bytes.
    pub offset: i64,
    /// The pointer's bits, at which the sum wraps.
    width: u32,
}

impl Address {
    /// Takes `pointer` apart.
    #[inline]
    pub fn of(f: &Function, mut pointer: Reg) -> Address {
        let width = f.ty(pointer).width().min(64);
        let (mut index, mut offset) = (None, 0i64);
        for _ in 0..MAX_STEPS {
            match f.maker(pointer) {
                Opcode::G_PTR_ADD => {
                    let &[Operand::Reg(base, _), Operand::Reg(term, _)] = f.def_args(pointer) else { break };
                    match f.literal(term).and_then(|literal| literal.to_i64()) {
                        _ if f.ty(term).width() != width => break,
                        Some(bytes) => offset = offset.wrapping_add(bytes),
                        None if index.is_none() => index = Some(term),
                        None => break,
                    }
                    pointer = base;
                }
                Opcode::G_FRAME_INDEX | Opcode::G_GLOBAL_VALUE | Opcode::G_CONSTANT_POOL => {
                    let Some(symbol) = f.symbol(f.def_args(pointer)[0]).filter(|s| s.target_flags.is_none())
                    else {
                        break;
                    };
                    let offset = offset.wrapping_add(symbol.offset);
                    return Address { base: Base::Object(symbol.referent), index, offset, width };
                }
                _ => break,
            }
        }
        Address { base: Base::Pointer(pointer), index, offset, width }
    }

    /// How many bytes after `origin` this is, if that is a constant.
    #[inline]
    pub fn distance_from(&self, origin: &Address) -> Option<i64> {
        let spare = 64 - self.width;
        (self.base == origin.base && self.index == origin.index && self.width == origin.width)
            .then(|| self.offset.wrapping_sub(origin.offset) << spare >> spare)
    }
}

/// A run of bytes in memory.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Location {
    /// Its first byte.
    pub address: Address,
    /// Its length.
    pub bytes: u32,
}

/// A load or store that is neither volatile nor atomic.
#[derive(Clone, Copy)]
pub struct Access {
    /// The instruction.
    pub inst: Inst,
    /// The bytes that it touches.
    pub bytes: u32,
    /// Whether it writes them.
    pub is_store: bool,
    pointer: Reg,
}

impl Access {
    /// `inst`, if it is one, of known size.
    #[inline(always)]
    pub(super) fn of(f: &Function, inst: Inst) -> Option<Access> {
        let opcode @ (Opcode::G_LOAD | Opcode::G_ZEXTLOAD | Opcode::G_SEXTLOAD | Opcode::G_STORE) =
            f.opcode(inst)
        else {
            return None;
        };
        // A load's pointer is its second operand, after its result, and so is a store's, after its value.
        let pointer = f.operand(inst, 1).reg().filter(|&pointer| f.ty(pointer).is_pointer())?;
        Some(Access { inst, bytes: f.simple_bytes(inst)?, is_store: opcode == Opcode::G_STORE, pointer })
    }

    /// Where its bytes are.
    #[inline]
    pub fn location(&self, f: &Function) -> Location {
        Location { address: Address::of(f, self.pointer), bytes: self.bytes }
    }
}

impl Location {
    /// What `inst` touches, if it is a load or store of known size that is neither volatile nor atomic.
    #[inline]
    pub fn of(f: &Function, inst: Inst) -> Option<Location> {
        Access::of(f, inst).map(|access| access.location(f))
    }

    /// How far into this `part` starts, if all of it lies within.
    #[inline]
    pub fn offset_of(&self, part: &Location) -> Option<u32> {
        let offset = u32::try_from(part.address.distance_from(&self.address)?).ok()?;
        (offset.checked_add(part.bytes)? <= self.bytes).then_some(offset)
    }

    /// Whether the two can share a byte.
    #[inline]
    pub fn may_alias(&self, other: &Location) -> bool {
        if let Some(distance) = other.address.distance_from(&self.address) {
            return -i64::from(other.bytes) < distance && distance < self.bytes.into();
        }
        // Two globals may be names for one object, and fixed objects may overlap. A local is like no other.
        match [self.address, other.address].map(|address| (address.base, address.index)) {
            [(Base::Object(a), None), (Base::Object(b), None)] => {
                !matches!((a, b), (Referent::Stack(_), _) | (_, Referent::Stack(_)))
            }
            _ => true,
        }
    }
}
