//! The lowerings that need a loop: long division, and atomic updates by compare-and-exchange.

use super::{Legalizer, Refusal};
use crate::build::Regs;
use crate::mir::{
    AtomicOrdering, Flags, Inst, InstSpec, IntPredicate, Llt, MemAccess, MemFlags, Opcode, Position, Reg,
    Successor,
};

/// The updates that are one generic instruction on the old value and the operand.
const UPDATES: [(Opcode, Opcode); 16] = [
    (Opcode::G_ATOMICRMW_ADD, Opcode::G_ADD),
    (Opcode::G_ATOMICRMW_SUB, Opcode::G_SUB),
    (Opcode::G_ATOMICRMW_AND, Opcode::G_AND),
    (Opcode::G_ATOMICRMW_OR, Opcode::G_OR),
    (Opcode::G_ATOMICRMW_XOR, Opcode::G_XOR),
    (Opcode::G_ATOMICRMW_MAX, Opcode::G_SMAX),
    (Opcode::G_ATOMICRMW_MIN, Opcode::G_SMIN),
    (Opcode::G_ATOMICRMW_UMAX, Opcode::G_UMAX),
    (Opcode::G_ATOMICRMW_UMIN, Opcode::G_UMIN),
    (Opcode::G_ATOMICRMW_USUB_SAT, Opcode::G_USUBSAT),
    (Opcode::G_ATOMICRMW_FADD, Opcode::G_FADD),
    (Opcode::G_ATOMICRMW_FSUB, Opcode::G_FSUB),
    (Opcode::G_ATOMICRMW_FMAX, Opcode::G_FMAXNUM),
    (Opcode::G_ATOMICRMW_FMIN, Opcode::G_FMINNUM),
    (Opcode::G_ATOMICRMW_FMAXIMUM, Opcode::G_FMAXIMUM),
    (Opcode::G_ATOMICRMW_FMINIMUM, Opcode::G_FMINIMUM),
];

impl Legalizer<'_, '_> {
    pub(super) fn postpone_division(&mut self, inst: Inst) -> Result<(), Refusal> {
        self.loops.push((inst, |this, inst| this.long_division(inst)));
        Ok(())
    }

    pub(super) fn postpone_cmpxchg(&mut self, inst: Inst) -> Result<(), Refusal> {
        self.loops.push((inst, |this, inst| this.cmpxchg_loop(inst)));
        Ok(())
    }

    /// Builds a loop before `inst` whose variables start as `initial`. `body` gives their next values and
    /// whether to stop; the last values are returned.
    fn repeat<const N: usize>(
        &mut self,
        inst: Inst,
        initial: [Reg; N],
        body: impl FnOnce(&mut Self, [Reg; N]) -> Result<([Reg; N], Reg), Refusal>,
    ) -> Result<[Reg; N], Refusal> {
        self.leave_call_sequences(inst)?;
        let f = &mut *self.b.f;
        let (head, tail, inner) = (f.block_of(inst), f.split_block(inst), f.new_block());
        f.place_block(inner, Some(head));
        let edge = |block, share| Successor { block, probability: Some(share) };
        f.block_mut(head).successors = vec![edge(inner, 1 << 31)];
        f.block_mut(inner).successors = vec![edge(tail, 1 << 30), edge(inner, 1 << 30)];
        let current = initial.map(|start| f.new_reg(f.ty(start)));
        self.b.at(Position::End(inner));
        let phis: [Inst; N] = std::array::from_fn(|index| {
            let args = [initial[index].into(), head.into(), current[index].into(), inner.into()];
            self.b.define(Opcode::G_PHI, &[current[index]], &args)
        });
        let (next, is_done) = body(self, current)?;
        phis.into_iter().zip(next).for_each(|(phi, next)| self.b.f.set_arg(phi, 2, next));
        self.b.insert(InstSpec::new(Opcode::G_BRCOND, &[], &[is_done.into(), tail.into()]));
        self.b.insert(InstSpec::new(Opcode::G_BR, &[], &[inner.into()]));
        self.b.before(inst);
        Ok(next)
    }

    /// Division of the magnitudes, one bit at a time.
    fn long_division(&mut self, inst: Inst) -> Result<(), Refusal> {
        use Opcode as O;
        let (signed, results) = match self.b.f.opcode(inst) {
            opcode @ (O::G_SDIV | O::G_UDIV) => (opcode == O::G_SDIV, 0..1),
            opcode @ (O::G_SREM | O::G_UREM) => (opcode == O::G_SREM, 1..2),
            opcode @ (O::G_SDIVREM | O::G_UDIVREM) => (opcode == O::G_SDIVREM, 0..2),
            _ => return Err("it is no division".into()),
        };
        let ty = Some(self.result_type(inst))
            .filter(|ty| ty.is_scalar() && ty.width() > 1)
            .ok_or("it is no wide scalar")?;
        let args = self.args::<2>(inst).map(|arg| self.b.unary(O::G_FREEZE, arg));
        let [dividend, divisor] = args.map(|arg| if signed { self.b.unary(O::G_ABS, arg) } else { arg });
        let initial = [dividend, self.b.int(ty, 0), self.b.int(Llt::S32, ty.width().into())];
        // The quotient's bits enter one end of the dividend as its own leave the other.
        let [quotient, remainder, _] = self.repeat(inst, initial, |this, [bits, partial, left]| {
            let b = &mut *this.b;
            let types = [ty, Llt::S1];
            let bits = b.values(O::G_UADDO, Flags::empty(), &types, &[bits.into(), bits.into()]);
            // The partial remainder has no more bits than the steps so far, so this can't overflow.
            let partial = b.values(
                O::G_UADDE,
                Flags::empty(),
                &types,
                &[partial.into(), partial.into(), bits[1].into()],
            )[0];
            let reduced = b.values(O::G_USUBO, Flags::empty(), &types, &[partial.into(), divisor.into()]);
            let (partial, fits) = (b.select(reduced[1], partial, reduced[0]), b.not(reduced[1]));
            let digit = b.cast(O::G_ZEXT, ty, fits);
            let [zero, one] = [0, 1].map(|n| b.int(Llt::S32, n));
            let left = b.binary(O::G_SUB, left, one);
            Ok(([b.binary(O::G_OR, bits[0], digit), partial, left], b.icmp(IntPredicate::Eq, left, zero)))
        })?;
        let mut values = [quotient, remainder];
        if signed {
            let signs = [self.b.binary(O::G_XOR, args[0], args[1]), args[0]];
            for (value, sign) in values.iter_mut().zip(signs) {
                let sign = self.b.shift(O::G_ASHR, sign, ty.width() - 1);
                let flipped = self.b.binary(O::G_XOR, *value, sign);
                *value = self.b.binary(O::G_SUB, flipped, sign);
            }
        }
        self.finish(inst, &values[results])
    }

    fn updated(&mut self, opcode: Opcode, old: Reg, operand: Reg) -> Result<Reg, Refusal> {
        if let Some(&(_, step)) = UPDATES.iter().find(|update| update.0 == opcode) {
            return Ok(self.b.binary(step, old, operand));
        }
        let b = &mut *self.b;
        let [zero, one] = [0, 1].map(|n| b.int(b.f.ty(old), n));
        let (condition, then, otherwise) = match opcode {
            Opcode::G_ATOMICRMW_XCHG => return Ok(operand),
            Opcode::G_ATOMICRMW_NAND => {
                let both = b.binary(Opcode::G_AND, old, operand);
                return Ok(b.not(both));
            }
            Opcode::G_ATOMICRMW_UINC_WRAP => {
                (b.icmp(IntPredicate::Uge, old, operand), zero, b.binary(Opcode::G_ADD, old, one))
            }
            Opcode::G_ATOMICRMW_UDEC_WRAP => {
                let less = b.binary(Opcode::G_SUB, old, one);
                (b.icmp(IntPredicate::Uge, less, operand), operand, less)
            }
            Opcode::G_ATOMICRMW_USUB_COND => {
                (b.icmp(IntPredicate::Uge, old, operand), b.binary(Opcode::G_SUB, old, operand), old)
            }
            _ => return Err("it is no atomic update".into()),
        };
        Ok(b.select(condition, then, otherwise))
    }

    fn cmpxchg_loop(&mut self, inst: Inst) -> Result<(), Refusal> {
        let (opcode, access) = (self.b.f.opcode(inst), self.access(inst)?);
        let (&[pointer, operand], true) =
            (&self.b.f.arg_regs(inst).collect::<Regs>()[..], self.b.f.results(inst).len() == 1)
        else {
            return Err("it is no atomic update".into());
        };
        let (ty, bits) = (self.ty(operand), Llt::scalar(self.ty(operand).size()));
        let access = access.part(0, bits);
        // A torn or stale first guess only costs another turn.
        let plain = MemAccess { flags: access.flags - MemFlags::STORE, ordering: None, ..access };
        let guess = self.b.load(Opcode::G_LOAD, bits, pointer, plain);
        let guess = self.b.unary(Opcode::G_FREEZE, guess);
        let failure_ordering = access.ordering.map(|ordering| match ordering {
            AtomicOrdering::Release => AtomicOrdering::Monotonic,
            AtomicOrdering::AcqRel => AtomicOrdering::Acquire,
            other => other,
        });
        let [old] = self.repeat(inst, [guess], |this, [guess]| {
            let old = this.reinterpret(ty, guess);
            let new = this.updated(opcode, old, operand)?;
            let args = [pointer.into(), guess.into(), this.reinterpret(bits, new).into()];
            let exchange = Opcode::G_ATOMIC_CMPXCHG_WITH_SUCCESS;
            let results =
                this.b.access(exchange, &[bits, Llt::S1], &args, MemAccess { failure_ordering, ..access });
            Ok(([results[0]], results[1]))
        })?;
        let old = self.reinterpret(ty, old);
        self.finish(inst, &[old])
    }

    pub(super) fn cmpxchg_by_compare(&mut self, inst: Inst) -> Result<(), Refusal> {
        if self.b.f.opcode(inst) != Opcode::G_ATOMIC_CMPXCHG_WITH_SUCCESS {
            return Err("it is no compare-and-exchange with a flag".into());
        }
        let ([ty, flag, _], args) = (self.b.f.types(inst), self.args::<3>(inst));
        let old =
            self.rebuild(inst, Opcode::G_ATOMIC_CMPXCHG, Flags::empty(), &[ty], &args.map(Reg::into))[0];
        let success = self.b.icmp(IntPredicate::Eq, old, args[1]);
        let success = self.as_boolean(flag, success);
        self.finish(inst, &[old, success])
    }

    pub(super) fn atomic_sub_by_add(&mut self, inst: Inst) -> Result<(), Refusal> {
        if self.b.f.opcode(inst) != Opcode::G_ATOMICRMW_SUB {
            return Err("it is no atomic subtraction".into());
        }
        let [pointer, operand] = self.args(inst);
        let args = [pointer.into(), self.b.neg(operand).into()];
        let old = self.rebuild(inst, Opcode::G_ATOMICRMW_ADD, Flags::empty(), &[self.ty(operand)], &args);
        self.finish(inst, &old)
    }
}
