//! Giving an instruction's operands other types: the steps that the actions share, and `Bitcast`.

use smallvec::{SmallVec, smallvec};

use super::{Legalizer, Refusal};
use crate::build::Regs;
use crate::mir::{BooleanContents, Flags, Inst, InstSpec, Llt, Opcode, Operand, Position, Reg, Slot};

pub(super) type Operands = SmallVec<[Operand; 4]>;

impl Legalizer<'_, '_> {
    /// The bits of `value` as a `ty`, which has the same size.
    pub fn reinterpret(&mut self, ty: Llt, value: Reg) -> Reg {
        let from = self.ty(value);
        if from == ty {
            return value;
        }
        let integers = self.b.cast(Opcode::G_PTRTOINT, from.to_integer(), value);
        let integers = self.b.cast(Opcode::G_BITCAST, ty.to_integer(), integers);
        self.b.cast(Opcode::G_INTTOPTR, ty, integers)
    }

    /// `value` with each lane extended by `extend`, or truncated, to `width` bits. A splat stays one.
    pub fn resize(&mut self, extend: Opcode, width: u32, value: Reg) -> Reg {
        let ty = self.ty(value).with_width(width);
        if ty == self.ty(value) {
            return value;
        }
        match crate::legality::splat_source(self.b.f, value) {
            Some(scalar) => {
                let scalar = self.b.ext_or_trunc(extend, ty.element(), scalar);
                self.b.splat(ty, scalar)
            }
            None => self.b.ext_or_trunc(extend, ty, value),
        }
    }

    /// The extension that gives a wide boolean of type `ty` the target's contents.
    pub(super) fn boolean_extension(&self, ty: Llt) -> Opcode {
        match self.b.machine.booleans(ty) {
            BooleanContents::Undefined => Opcode::G_ANYEXT,
            BooleanContents::ZeroOrOne => Opcode::G_ZEXT,
            BooleanContents::ZeroOrAllOnes => Opcode::G_SEXT,
        }
    }

    /// `value`, all of whose lanes are 0 or -1, truncated to `ty`. The flag tells regrouping so.
    pub(super) fn truncate_mask(&mut self, ty: Llt, value: Reg) -> Reg {
        self.b.values(Opcode::G_TRUNC, Flags::NSW, &[ty], &[value.into()])[0]
    }

    /// Rebuilds `inst` as `opcode` with `ty` at type index `index`. `enter` converts each argument of that
    /// index to `ty`, and `leave` converts each such result back.
    pub(super) fn retype(
        &mut self,
        inst: Inst,
        opcode: Opcode,
        (index, ty): (u8, Llt),
        enter: impl Fn(&mut Self, Reg) -> Reg,
        leave: impl Fn(&mut Self, Llt, Reg) -> Reg,
    ) -> Result<(), Refusal> {
        let (info, old) = (self.b.f.opcode(inst).info(), self.b.f.types(inst)[usize::from(index)]);
        if opcode.is_phi() {
            let phi = self.phi_in_parts(inst, ty, 1, |this, value| smallvec![enter(this, value)])[0];
            let value = leave(self, old, phi);
            return self.finish(inst, &[value]);
        }
        let mut args: Operands = self.b.f.args(inst).into();
        for (place, arg) in args.iter_mut().enumerate() {
            if let (true, Some(reg)) = (info.use_slot(place) == Slot::Reg(index), arg.reg()) {
                *arg = enter(self, reg).into();
            }
        }
        let changes = |place| info.def_slot(place) == Slot::Reg(index);
        let results = self.b.f.result_regs(inst).enumerate();
        let types: SmallVec<[Llt; 2]> =
            results.map(|(place, reg)| if changes(place) { ty } else { self.ty(reg) }).collect();
        // The other flags speak of bits that are no longer the same.
        let flags = self.b.f.flags(inst) & !(Flags::POISON - Flags::FAST_MATH);
        let mut values = self.rebuild(inst, opcode, flags, &types, &args);
        for (_, value) in values.iter_mut().enumerate().filter(|&(place, _)| changes(place)) {
            *value = leave(self, old, *value);
        }
        self.finish(inst, &values)
    }

    /// `count` phis of type `part` that stand for `phi`. `split` takes an incoming value apart at the end
    /// of its block. The builder is left after the phis.
    pub(super) fn phi_in_parts(
        &mut self,
        phi: Inst,
        part: Llt,
        count: usize,
        split: impl Fn(&mut Self, Reg) -> Regs,
    ) -> Regs {
        let incoming = self.b.f.args(phi).to_vec();
        let mut args = vec![Vec::with_capacity(incoming.len()); count];
        for pair in incoming.chunks_exact(2) {
            let (Some(value), Some(block)) = (pair[0].reg(), pair[1].block()) else { continue };
            self.b.position = self.b.f.before_branches(block);
            for (args, part) in args.iter_mut().zip(split(self, value)) {
                args.extend([part.into(), pair[1]]);
            }
        }
        let phis = args.iter().map(|args| {
            let result = self.b.f.new_reg(part);
            self.b.at(Position::Before(phi)).insert(InstSpec::new(Opcode::G_PHI, &[result.into()], args));
            result
        });
        let phis = phis.collect();
        self.stand_before(phi);
        phis
    }

    pub(super) fn bitcast(&mut self, inst: Inst, index: u8, ty: Llt) -> Result<(), Refusal> {
        let types = self.b.f.types(inst);
        let keeps_lanes = types[usize::from(index)].same_lanes(ty);
        let opcode = match (self.b.f.opcode(inst), index) {
            (Opcode::G_PTR_ADD, 0) if types[1] == ty => Opcode::G_ADD,
            (Opcode::G_PTRMASK, 0) if types[1] == ty => Opcode::G_AND,
            (opcode @ (Opcode::G_ICMP | Opcode::G_SCMP | Opcode::G_UCMP), 1) if keeps_lanes => opcode,
            (Opcode::G_SELECT, 0) if keeps_lanes || !types[1].is_vector() => Opcode::G_SELECT,
            (
                opcode @ (Opcode::G_PHI
                | Opcode::G_FREEZE
                | Opcode::G_CONSTANT_FOLD_BARRIER
                | Opcode::G_AND
                | Opcode::G_OR
                | Opcode::G_XOR),
                0,
            ) => opcode,
            (Opcode::G_LOAD | Opcode::G_STORE, 0) => return self.access_as(inst, ty),
            _ => return Err(format!("its type {index} can't be bitcast to {ty}").into()),
        };
        self.retype(inst, opcode, (index, ty), |this, arg| this.reinterpret(ty, arg), Self::reinterpret)
    }
}
