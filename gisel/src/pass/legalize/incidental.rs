//! `Widen` and `Narrow` of an operand whose width is no part of the operation.

use super::widen::is_bit_count;
use super::{Legalizer, Refusal};
use crate::mir::{
    Bits, Flags, FloatFormat, Function, Inst, Kind, Literal, Llt, Opcode, Operand, Referent, Slot, Symbol,
};

/// How many bits of the integer at type `index` can matter to `inst`.
fn needed_width(f: &Function, inst: Inst, index: u8) -> u32 {
    use Opcode as O;
    let (opcode, types) = (f.opcode(inst), f.types(inst));
    let holding = |number: u32| u32::BITS - number.leading_zeros();
    match (opcode, opcode.info().kinds[usize::from(index)]) {
        (_, Kind::Bool) => 1,
        // Enough for the distance from the least subnormal to infinity, and a sign.
        (O::G_FLDEXP | O::G_STRICT_FLDEXP | O::G_FFREXP, _) => FloatFormat::of_width(types[0].width())
            .map_or(u32::MAX, |format| format.width() - format.precision() + 2),
        (O::G_FPOWI, _) => u32::MAX,
        (O::G_PTRTOINT, _) => types[1].width(),
        (O::G_INSERT_VECTOR_ELT, _) => holding(types[0].lanes() - 1),
        (O::G_EXTRACT_VECTOR_ELT, _) => holding(types[1].lanes() - 1),
        (O::G_BRJT, _)
            if let Some(Symbol { referent: Referent::JumpTable(id), .. }) = f.symbol(f.args(inst)[1]) =>
        {
            holding(
                f.header.jump_tables.get(id as usize).map_or(0, |table| table.len().saturating_sub(1) as u32),
            )
        }
        (O::G_SBFX | O::G_UBFX, _) => holding(types[0].width()),
        (O::G_ROTL | O::G_ROTR | O::G_FSHL | O::G_FSHR, _) if !types[0].width().is_power_of_two() => u32::MAX,
        (_, Kind::Amount) => holding(types[0].width() - 1),
        _ if is_bit_count(opcode) => holding(types[1].width()),
        // What is left is an offset, a mask or a size for the pointer at type 0.
        _ => types[0].width(),
    }
}

/// Whether narrowing type `index` to `width` bits, which `extend` undoes, leaves the meaning of `inst` as it is.
fn fits(f: &Function, inst: Inst, index: u8, width: u32, extend: Opcode) -> bool {
    let info = f.opcode(inst).info();
    let is_small = |arg: &Operand| {
        let Some(bits) = arg.reg().and_then(|arg| f.literal(arg)).map(|literal| f.bits(literal)) else {
            return false;
        };
        let resize = if extend == Opcode::G_SEXT { Bits::sext_or_trunc } else { Bits::zext_or_trunc };
        resize(&resize(&bits, width), bits.width()) == bits
    };
    let mut args =
        f.args(inst).iter().enumerate().filter(|&(place, _)| info.use_slot(place) == Slot::Reg(index));
    let is_only_read = !info.defs.contains(&Slot::Reg(index)) && f.opcode(inst) != Opcode::G_PTRMASK;
    width >= needed_width(f, inst, index) || is_only_read && args.all(|(_, arg)| is_small(arg))
}

impl Legalizer<'_, '_> {
    /// Widens or narrows an operand whose width is no part of the operation: a boolean, an amount, an
    /// index or a count. There is no outcome for any other.
    pub(super) fn resize_incidental(
        &mut self,
        inst: Inst,
        index: u8,
        ty: Llt,
    ) -> Option<Result<(), Refusal>> {
        use Opcode as O;
        let (opcode, types) = (self.b.f.opcode(inst), self.b.f.types(inst));
        let (old, width) = (types[usize::from(index)], ty.width());
        let (narrows, kind) = (width < old.width(), opcode.info().kinds[usize::from(index)]);
        let extend = match (opcode, index, kind) {
            (O::G_FLDEXP | O::G_STRICT_FLDEXP | O::G_FPOWI | O::G_FFREXP, 1, _) | (O::G_PTR_ADD, 1, _) => {
                O::G_SEXT
            }
            (O::G_INTTOPTR | O::G_PTRMASK, 1, _)
            | (O::G_PTRTOINT, 0, _)
            | (_, _, Kind::Index | Kind::Amount) => O::G_ZEXT,
            (_, 0, _) if is_bit_count(opcode) => O::G_ZEXT,
            (_, _, Kind::Bool) => self.boolean_extension(ty),
            _ => return None,
        };
        if narrows && !fits(self.b.f, inst, index, width, extend) {
            let operand = if kind == Kind::Amount { "amount".to_owned() } else { format!("type {index}") };
            return Some(Err(format!("a {ty} can't hold its {operand}").into()));
        }
        if kind == Kind::Amount && self.retype_constant_amount(inst, types[0], ty) {
            return Some(Ok(()));
        }
        let enter = |this: &mut Self, arg| match opcode {
            O::G_FLDEXP | O::G_STRICT_FLDEXP if narrows => {
                this.b.value(O::G_TRUNC_SSAT_S, ty, &[Operand::from(arg)])
            }
            // The bits of a pointer that are above its mask stay as they are.
            O::G_PTRMASK if !narrows => {
                let above = this.b.constant(ty, Bits::low_mask(width, old.width()).not());
                let mask = this.resize(O::G_ZEXT, width, arg);
                this.b.binary(O::G_OR, mask, above)
            }
            _ => this.resize(extend, width, arg),
        };
        let is_mask = extend == O::G_SEXT && kind == Kind::Bool;
        let leave = |this: &mut Self, old: Llt, value| match is_mask && !narrows {
            true => this.truncate_mask(old, value),
            false => this.resize(extend, old.width(), value),
        };
        Some(self.retype(inst, opcode, (index, ty), enter, leave))
    }

    /// Gives a shift of a `shifted` a new constant of type `ty` for its amount, if that makes it legal. Most shifts
    /// need just that, and their readers are then left alone.
    fn retype_constant_amount(&mut self, inst: Inst, shifted: Llt, ty: Llt) -> bool {
        let (f, opcode) = (&*self.b.f, self.b.f.opcode(inst));
        let &[_, Operand::Reg(amount, _)] = f.args(inst) else { return false };
        let amount = f.literal(amount).and_then(Literal::to_i64);
        let Some(amount) = amount.filter(|amount| (0..shifted.width().into()).contains(amount)) else {
            return false;
        };
        if !self.is_legal(opcode, &[shifted, ty]) {
            return false;
        }
        let amount = self.b.int(ty, amount);
        self.b.f.set_arg(inst, 1, amount);
        self.b.f.set_flags(inst, self.b.f.flags(inst) - Flags::POISON);
        self.ask_again(inst);
        true
    }
}
