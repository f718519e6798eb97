//! Short ways to build the common instructions.

use std::cmp::Ordering;

use smallvec::{SmallVec, smallvec};

use super::{Builder, Numeric, Regs};
use crate::mir::{Bits, Flags, IntPredicate, Llt, MemAccess, Opcode, Operand, Reg};

impl Builder<'_> {
    /// The integer or pointer `bits` in every lane of `ty`.
    pub fn constant(&mut self, ty: Llt, bits: Bits) -> Reg {
        self.repeated(ty, Numeric::Int, &bits)
    }

    /// The float `bits` in every lane of `ty`.
    pub fn float(&mut self, ty: Llt, bits: Bits) -> Reg {
        self.repeated(ty, Numeric::Float, &bits)
    }

    /// `value`, truncated or sign-extended, in every lane of `ty`.
    pub fn int(&mut self, ty: Llt, value: i64) -> Reg {
        self.constant(ty, Bits::from_i64(ty.width(), value))
    }

    /// An undefined value.
    pub fn undef(&mut self, ty: Llt) -> Reg {
        self.merged(Opcode::G_IMPLICIT_DEF, Flags::empty(), &[ty], &[])[0]
    }

    /// `opcode x`, at the type of `x`.
    pub fn unary(&mut self, opcode: Opcode, x: Reg) -> Reg {
        self.value(opcode, self.f.ty(x), &[x.into()])
    }

    /// `opcode a, b`, at the type of `a`.
    pub fn binary(&mut self, opcode: Opcode, a: Reg, b: Reg) -> Reg {
        self.value(opcode, self.f.ty(a), &[a.into(), b.into()])
    }

    /// `x` with every bit inverted.
    pub fn not(&mut self, x: Reg) -> Reg {
        let ones = self.int(self.f.ty(x), -1);
        self.binary(Opcode::G_XOR, x, ones)
    }

    /// `0 - x`.
    pub fn neg(&mut self, x: Reg) -> Reg {
        let zero = self.int(self.f.ty(x), 0);
        self.binary(Opcode::G_SUB, zero, x)
    }

    /// `x` shifted or rotated by a constant.
    pub fn shift(&mut self, opcode: Opcode, x: Reg, amount: u32) -> Reg {
        if amount == 0 {
            return x;
        }
        let amount = self.int(self.machine.shift_amount_type(self.f.ty(x)), amount.into());
        self.binary(opcode, x, amount)
    }

    /// `x` cast by `opcode` to `ty`, unless it has that type.
    pub fn cast(&mut self, opcode: Opcode, ty: Llt, x: Reg) -> Reg {
        if self.f.ty(x) == ty { x } else { self.value(opcode, ty, &[x.into()]) }
    }

    /// `x` extended by `extend`, or truncated, to `ty`.
    pub fn ext_or_trunc(&mut self, extend: Opcode, ty: Llt, x: Reg) -> Reg {
        match self.f.ty(x).width().cmp(&ty.width()) {
            Ordering::Less => self.value(extend, ty, &[x.into()]),
            Ordering::Equal => x,
            Ordering::Greater => self.value(Opcode::G_TRUNC, ty, &[x.into()]),
        }
    }

    /// `a predicate b`, with `s1` lanes.
    pub fn icmp(&mut self, predicate: IntPredicate, a: Reg, b: Reg) -> Reg {
        self.value(Opcode::G_ICMP, self.f.ty(a).with_width(1), &[predicate.into(), a.into(), b.into()])
    }

    /// `then` where `condition` holds, else `otherwise`.
    pub fn select(&mut self, condition: Reg, then: Reg, otherwise: Reg) -> Reg {
        self.value(Opcode::G_SELECT, self.f.ty(then), &[condition.into(), then.into(), otherwise.into()])
    }

    /// The address `bytes` past `pointer`.
    pub fn offset(&mut self, pointer: Reg, bytes: i64) -> Reg {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.int(self.f.ty(pointer).to_integer(), bytes);
        self.binary(Opcode::G_PTR_ADD, pointer, bytes)
    }

    /// A load by `opcode` of a `ty`.
    pub fn load(&mut self, opcode: Opcode, ty: Llt, pointer: Reg, access: MemAccess) -> Reg {
        self.access(opcode, &[ty], &[pointer.into()], access)[0]
    }

    /// A store of `value`.
    pub fn store(&mut self, value: Reg, pointer: Reg, access: MemAccess) {
        self.access(Opcode::G_STORE, &[], &[value.into(), pointer.into()], access);
    }

    /// The `ty` that `parts` make, lowest first: a merge, a build or a concatenation.
    pub fn combine(&mut self, ty: Llt, parts: &[Reg]) -> Reg {
        let opcode = match parts {
            &[only] => return only,
            _ if !ty.is_vector() => Opcode::G_MERGE_VALUES,
            _ if self.f.ty(parts[0]).is_vector() => Opcode::G_CONCAT_VECTORS,
            _ => Opcode::G_BUILD_VECTOR,
        };
        let args: SmallVec<[Operand; 8]> = parts.iter().map(|&part| part.into()).collect();
        self.value(opcode, ty, &args)
    }

    /// `whole` in pieces of type `part`, lowest first.
    pub fn split(&mut self, part: Llt, whole: Reg) -> Regs {
        match self.f.ty(whole).size() / part.size() {
            1 => smallvec![whole],
            count => {
                let types: SmallVec<[Llt; 8]> = smallvec![part; count as usize];
                self.values(Opcode::G_UNMERGE_VALUES, Flags::empty(), &types, &[whole.into()])
            }
        }
    }

    /// The shuffle of `a` and `b` by `mask`, in canonical form: its first defined lane comes from the first
    /// operand, an operand that no lane reads is undef, and an identity is no instruction.
    pub fn shuffle(&mut self, mut a: Reg, mut b: Reg, mask: &[Option<u32>]) -> Reg {
        let source = self.f.ty(a);
        let (count, ty) = (source.lanes(), source.with_lanes(mask.len() as u32));
        let is_undef = |reg| self.f.def_by(reg, Opcode::G_IMPLICIT_DEF).is_some();
        let defined = |lane: &u32| !is_undef(if *lane < count { a } else { b });
        let first_of_equals = |lane: u32| if a == b { lane % count } else { lane };
        let mut mask: SmallVec<[Option<u32>; 16]> =
            mask.iter().map(|lane| lane.filter(defined).map(first_of_equals)).collect();
        let Some(&first) = mask.iter().flatten().next() else { return self.undef(ty) };
        if first >= count {
            (a, b) = (b, a);
            mask.iter_mut().flatten().for_each(|lane| *lane = (*lane + count) % (2 * count));
        }
        if ty == source && mask.iter().zip(0..).all(|(lane, place)| lane.is_none_or(|lane| lane == place)) {
            return a;
        }
        if mask.iter().flatten().all(|&lane| lane < count) {
            b = self.undef(source);
        }
        let mask = Operand::Mask(self.f.intern_mask(&mask));
        self.value(Opcode::G_SHUFFLE_VECTOR, ty, &[a.into(), b.into(), mask])
    }
}
