//! `Narrow`: computing a wide scalar in parts, lowest first.

use super::retype::Operands;
use super::widen::{Overflowing, is_bit_count};
use super::{Legalizer, Refusal};
use crate::build::Regs;
use crate::mir::{Flags, Inst, IntPredicate, Llt, Opcode, Reg, Slot};

impl Legalizer<'_, '_> {
    pub(super) fn narrow(&mut self, inst: Inst, index: u8, part: Llt) -> Result<(), Refusal> {
        use Opcode as O;
        if let Some(outcome) = self.resize_incidental(inst, index, part) {
            return outcome;
        }
        let (opcode, whole) = (self.b.f.opcode(inst), self.b.f.types(inst)[usize::from(index)]);
        match (opcode, index) {
            (O::G_LOAD | O::G_STORE | O::G_ZEXTLOAD | O::G_SEXTLOAD, 0) => return self.split_access(inst),
            _ if super::regroup::is_artifact(self.b.f, inst) => return self.defer(inst),
            _ if !whole.is_scalar() => return Err(format!("a {whole} can't be narrowed").into()),
            _ if !whole.width().is_multiple_of(part.width()) => {
                return self.widen(inst, index, Llt::scalar(whole.width().next_multiple_of(part.width())));
            }
            _ => {}
        }
        let count = (whole.width() / part.width()) as usize;
        let parts = match opcode {
            O::G_PHI => self.phi_in_parts(inst, part, count, |this, value| this.b.split(part, value)),
            O::G_AND | O::G_OR | O::G_XOR | O::G_SELECT | O::G_FREEZE | O::G_CONSTANT_FOLD_BARRIER => {
                self.part_by_part(inst, part, count)
            }
            O::G_BSWAP | O::G_BITREVERSE => self.part_by_part(inst, part, count).into_iter().rev().collect(),
            O::G_ADD | O::G_SUB => {
                let [a, b] = self.split_args(inst, part);
                self.carry_chain(Overflowing { adds: opcode == O::G_ADD, signed: false }, &a, &b, None).0
            }
            O::G_MUL => {
                self.burn(count * count)?;
                self.multiply_parts(inst, part)
            }
            O::G_SHL | O::G_LSHR | O::G_ASHR if part.width().is_power_of_two() => {
                self.shift_parts(inst, part)
            }
            O::G_FSHL | O::G_FSHR if whole.width().is_power_of_two() => self.funnel_parts(inst, part),
            O::G_SEXT_INREG => self.sign_extend_parts(inst, part),
            O::G_ICMP => return self.compare_parts(inst, part),
            _ if is_bit_count(opcode) => return self.count_parts(inst, part),
            _ if let Some(operation) = Overflowing::of(opcode) => {
                let [a, b] = self.split_args(inst, part);
                let carry = self.b.f.arg_regs(inst).nth(2);
                let carry = carry.map(|carry| self.resize(O::G_ANYEXT, 1, carry));
                let (parts, overflow) = self.carry_chain(operation, &a, &b, carry);
                let values =
                    [self.b.combine(whole, &parts), self.as_boolean(self.b.f.types(inst)[1], overflow)];
                return self.finish(inst, &values);
            }
            _ => return Err(format!("its type {index} can't be narrowed").into()),
        };
        let value = self.b.combine(whole, &parts);
        self.finish(inst, &[value])
    }

    /// The `s1` lanes of `flag` as a boolean of type `ty`.
    pub(super) fn as_boolean(&mut self, ty: Llt, flag: Reg) -> Reg {
        self.resize(self.boolean_extension(ty), ty.width(), flag)
    }

    fn split_args<const N: usize>(&mut self, inst: Inst, part: Llt) -> [Regs; N] {
        self.args(inst).map(|arg| self.b.split(part, arg))
    }

    fn part_by_part(&mut self, inst: Inst, part: Llt, count: usize) -> Regs {
        let opcode = self.b.f.opcode(inst);
        let args: Regs = self.b.f.arg_regs(inst).collect();
        let split = args.iter().enumerate().map(|(place, &arg)| match opcode.info().use_slot(place) {
            Slot::Reg(0) => self.b.split(part, arg),
            _ => Regs::from_elem(arg, count),
        });
        let split: Vec<Regs> = split.collect();
        let nth = |index| split.iter().map(|parts: &Regs| Reg::into(parts[index])).collect::<Operands>();
        (0..count).map(|index| self.b.value(opcode, part, &nth(index))).collect()
    }

    /// The parts of a sum or difference, and its overflow.
    fn carry_chain(
        &mut self,
        operation: Overflowing,
        a: &[Reg],
        b: &[Reg],
        mut carry: Option<Reg>,
    ) -> (Regs, Reg) {
        let mut parts = Regs::new();
        for (index, (&x, &y)) in a.iter().zip(b).enumerate() {
            let step = Overflowing { signed: operation.signed && index + 1 == a.len(), ..operation };
            let args: Operands = [x, y].into_iter().chain(carry).map(Reg::into).collect();
            let types = [self.ty(x), Llt::S1];
            let results = self.b.values(step.opcode(carry.is_some()), Flags::empty(), &types, &args);
            parts.push(results[0]);
            carry = Some(results[1]);
        }
        (parts, carry.expect("a value has parts"))
    }

    /// How many low bits of `value` its sign extends from, as far as its definition shows.
    fn signed_bits(&self, value: Reg) -> u32 {
        let f = &*self.b.f;
        if let Some(small) = f.literal(value).and_then(|literal| literal.to_i64()) {
            return 65 - (small ^ small >> 63).leading_zeros();
        }
        f.def_by(value, Opcode::G_SEXT).map_or(f.ty(value), |extend| f.ty(f.arg(extend, 0))).width()
    }

    /// How many low bits of `value` may be set, as far as its definition shows.
    fn unsigned_bits(&self, value: Reg) -> u32 {
        let f = &*self.b.f;
        if let Some(literal) = f.literal(value) {
            return literal.width() - f.bits(literal).leading_zeros();
        }
        f.def_by(value, Opcode::G_ZEXT).map_or(f.ty(value), |extend| f.ty(f.arg(extend, 0))).width()
    }

    /// Long multiplication: each part of `b` adds a row of low halves and a row of high halves.
    fn multiply_parts(&mut self, inst: Inst, part: Llt) -> Regs {
        let (args, [a, b]) = (self.args::<2>(inst), self.split_args(inst, part));
        let count = a.len();
        if count == 2 && args.iter().all(|&arg| self.signed_bits(arg) <= part.width()) {
            return [Opcode::G_MUL, Opcode::G_SMULH]
                .map(|half| self.b.binary(half, a[0], b[0]))
                .into_iter()
                .collect();
        }
        let [a_count, b_count] = args.map(|arg| self.unsigned_bits(arg).div_ceil(part.width()) as usize);
        let zero = self.b.int(part, 0);
        let mut total = Regs::from_elem(zero, count);
        for (place, &y) in b[..b_count].iter().enumerate() {
            for (opcode, start) in [(Opcode::G_MUL, place), (Opcode::G_UMULH, place + 1)] {
                let product = |index| if index < a_count { self.b.binary(opcode, a[index], y) } else { zero };
                let row: Regs = (0..count - start).map(product).collect();
                let sum = match (&total[start..], &row[..]) {
                    (so_far, _) if so_far.iter().all(|&part| part == zero) => row,
                    (&[x], &[y]) => Regs::from_elem(self.b.binary(Opcode::G_ADD, x, y), 1),
                    (so_far, row) => {
                        self.carry_chain(Overflowing { adds: true, signed: false }, so_far, row, None).0
                    }
                };
                total[start..].copy_from_slice(&sum);
            }
        }
        total
    }

    fn sign_extend_parts(&mut self, inst: Inst, part: Llt) -> Regs {
        let [mut parts] = self.split_args(inst, part);
        let bits = self.b.f.args(inst)[1].imm().map_or(1, |bits| bits as u32);
        let (top, kept) = (((bits - 1) / part.width()) as usize, bits % part.width());
        if kept != 0 {
            let args = [parts[top].into(), crate::mir::Operand::Imm(kept.into())];
            parts[top] = self.b.value(Opcode::G_SEXT_INREG, part, &args);
        }
        let sign = self.b.shift(Opcode::G_ASHR, parts[top], part.width() - 1);
        parts[top + 1..].fill(sign);
        parts
    }

    /// Shifts within the parts by the low bits of the amount, then moves whole parts by the others.
    fn shift_parts(&mut self, inst: Inst, part: Llt) -> Regs {
        let (opcode, [value, amount], width) = (self.b.f.opcode(inst), self.args(inst), part.width());
        let mut parts = self.b.split(part, value);
        let count = parts.len();
        let fill = match opcode {
            Opcode::G_ASHR => self.b.shift(opcode, parts[count - 1], width - 1),
            _ => self.b.int(part, 0),
        };
        // From here on bits move towards index 0.
        if opcode == Opcode::G_SHL {
            parts.reverse();
        }
        let constant = self.b.f.literal(amount).map(|literal| self.b.f.bits(literal).to_amount());
        let amount_type = self.b.machine.shift_amount_type(part);
        let amount_width = if self.ty(value).width() <= 256 { 8 } else { 32 };
        let amount = self.resize(Opcode::G_ZEXT, amount_width, amount);
        if constant.is_none_or(|constant| constant % width != 0) {
            let low = self.resize(Opcode::G_ZEXT, amount_type.width(), amount);
            let mask = self.b.int(amount_type, (width - 1).into());
            let low = self.b.binary(Opcode::G_AND, low, mask);
            for index in 0..count {
                parts[index] = match (parts[index], parts.get(index + 1), opcode) {
                    (this, None, _) => self.b.binary(opcode, this, low),
                    (this, Some(&next), Opcode::G_SHL) => {
                        self.b.value(Opcode::G_FSHL, part, &[this.into(), next.into(), low.into()])
                    }
                    (this, Some(&next), _) => {
                        self.b.value(Opcode::G_FSHR, part, &[next.into(), this.into(), low.into()])
                    }
                };
            }
        }
        if let Some(constant) = constant {
            let rest = parts.iter().skip((constant / width) as usize).copied();
            parts = rest.chain(std::iter::repeat(fill)).take(count).collect();
        } else {
            parts = self.move_parts(parts, amount, count, fill);
        }
        if opcode == Opcode::G_SHL {
            parts.reverse();
        }
        parts
    }

    /// Moves `parts` towards index 0 by the whole parts in `amount`, modulo the power of two that covers `span`.
    fn move_parts(&mut self, mut parts: Regs, amount: Reg, span: usize, fill: Reg) -> Regs {
        let (width, zero) = (i64::from(self.ty(fill).width()), self.b.int(self.ty(amount), 0));
        for distance in (0..span.next_power_of_two().ilog2()).map(|bit| 1usize << bit) {
            let bit = self.b.int(self.ty(amount), distance as i64 * width);
            let bit = self.b.binary(Opcode::G_AND, amount, bit);
            let moves = self.b.icmp(IntPredicate::Ne, bit, zero);
            let moved = |index: usize| parts.get(index + distance).copied().unwrap_or(fill);
            parts = (0..parts.len()).map(|index| self.b.select(moves, moved(index), parts[index])).collect();
        }
        parts
    }

    /// Moves whole parts of both operands together, then shifts each neighbouring pair.
    fn funnel_parts(&mut self, inst: Inst, part: Llt) -> Regs {
        let (opcode, [high, low, amount]) = (self.b.f.opcode(inst), self.args(inst));
        let mut parts: Regs = [low, high].into_iter().flat_map(|half| self.b.split(part, half)).collect();
        let (count, is_left) = (parts.len() / 2, opcode == Opcode::G_FSHL);
        if is_left {
            parts.reverse();
        }
        let amount = self.resize(Opcode::G_ZEXT, 32, amount);
        let (amount, unread) = (self.b.unary(Opcode::G_FREEZE, amount), self.b.undef(part));
        let parts = self.move_parts(parts, amount, count, unread);
        let pairs = parts.windows(2).take(count).map(|pair| {
            let [high, low] = if is_left { [pair[0], pair[1]] } else { [pair[1], pair[0]] };
            self.b.value(opcode, part, &[high.into(), low.into(), amount.into()])
        });
        let mut shifted: Regs = pairs.collect();
        if is_left {
            shifted.reverse();
        }
        shifted
    }

    fn compare_parts(&mut self, inst: Inst, part: Llt) -> Result<(), Refusal> {
        use IntPredicate::*;
        let (predicate, [a, b]) = (self.int_predicate(inst), self.split_args(inst, part));
        let bound = self.b.f.literal(self.b.f.arg(inst, 2)).and_then(|literal| literal.to_i64());
        let top = a.len() - 1;
        let holds = match (predicate, bound) {
            (Eq | Ne, _) => {
                let mut differences = self.b.binary(Opcode::G_XOR, a[0], b[0]);
                for (&x, &y) in a.iter().zip(&b).skip(1) {
                    let difference = self.b.binary(Opcode::G_XOR, x, y);
                    differences = self.b.binary(Opcode::G_OR, differences, difference);
                }
                let zero = self.b.int(part, 0);
                self.b.icmp(predicate, differences, zero)
            }
            (Slt | Sge, Some(0)) | (Sgt | Sle, Some(-1)) => self.b.icmp(predicate, a[top], b[top]),
            _ => {
                let (a, b) = if matches!(predicate, Ult | Uge | Slt | Sge) { (a, b) } else { (b, a) };
                let signed = predicate.is_signed();
                let (difference, mut less) =
                    self.carry_chain(Overflowing { adds: false, signed }, &a, &b, None);
                if signed {
                    let zero = self.b.int(part, 0);
                    let negative = self.b.icmp(Slt, difference[top], zero);
                    less = self.b.binary(Opcode::G_XOR, negative, less);
                }
                if matches!(predicate, Ult | Ugt | Slt | Sgt) { less } else { self.b.not(less) }
            }
        };
        let holds = self.as_boolean(self.result_type(inst), holds);
        self.finish(inst, &[holds])
    }

    fn count_parts(&mut self, inst: Inst, part: Llt) -> Result<(), Refusal> {
        let (opcode, [value]) = (self.b.f.opcode(inst), self.args(inst));
        let mut parts = self.b.split(part, value);
        // The part that is counted last comes first.
        let nonzero_count = match opcode {
            Opcode::G_CTPOP => opcode,
            Opcode::G_CTLZ | Opcode::G_CTLZ_ZERO_UNDEF => Opcode::G_CTLZ_ZERO_UNDEF,
            _ => {
                parts.reverse();
                Opcode::G_CTTZ_ZERO_UNDEF
            }
        };
        if self.ty(value).width().unbounded_shr(part.width()) != 0 {
            return Err(format!("a {part} can't hold its count").into());
        }
        let [zero, step] = [0, part.width().into()].map(|n| self.b.int(part, n));
        let mut total = self.b.unary(opcode, parts[0]);
        for &next in &parts[1..] {
            let count = self.b.unary(nonzero_count, next);
            total = if opcode == Opcode::G_CTPOP {
                self.b.binary(Opcode::G_ADD, total, count)
            } else {
                let (is_zero, further) =
                    (self.b.icmp(IntPredicate::Eq, next, zero), self.b.binary(Opcode::G_ADD, total, step));
                self.b.select(is_zero, further, count)
            };
        }
        let total = self.resize(Opcode::G_ZEXT, self.result_type(inst).width(), total);
        self.finish(inst, &[total])
    }
}
