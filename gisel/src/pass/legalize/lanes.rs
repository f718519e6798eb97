//! `FewerElements`, `MoreElements` and `Unroll`, and the lowerings that rearrange a vector's lanes.

use smallvec::SmallVec;

use super::retype::Operands;
use super::{Legalizer, Refusal};
use crate::build::{Numeric, Regs};
use crate::legality::splat_source;
use crate::mir::{Bits, Flags, Inst, IntPredicate, Kind, Llt, Opcode, Reg, Shape, Slot, Traits};

impl Legalizer<'_, '_> {
    /// `count` lanes of `vector` from `first` on; those past its end are undefined. A splat stays one.
    pub fn lanes(&mut self, vector: Reg, first: u32, count: u32) -> Reg {
        let (f, ty) = (&*self.b.f, self.ty(vector));
        // What follows reads every lane, which would make unrolling quadratic.
        if count == 1
            && let Some(build) = f.def_by(vector, Opcode::G_BUILD_VECTOR)
            && let Some(lane) = f.args(build).get(first as usize).and_then(|lane| lane.reg())
            && f.def_by(lane, Opcode::G_IMPLICIT_DEF).is_none()
        {
            return lane;
        }
        if let Some(scalar) = splat_source(self.b.f, vector) {
            return self.b.splat(ty.with_lanes(count), scalar);
        }
        if count == 1 {
            let index = self.b.int(self.b.machine.index_type(), first.into());
            return self.b.value(Opcode::G_EXTRACT_VECTOR_ELT, ty.element(), &[vector.into(), index.into()]);
        }
        let mask: SmallVec<[_; 16]> =
            (first..first + count).map(|lane| (lane < ty.lanes()).then_some(lane)).collect();
        self.b.shuffle(vector, vector, &mask)
    }

    /// `vector` in pieces of `count` lanes, of which the last may be padded.
    pub fn pieces(&mut self, vector: Reg, count: u32) -> Regs {
        let lanes = self.ty(vector).lanes();
        (0..lanes).step_by(count as usize).map(|first| self.lanes(vector, first, count)).collect()
    }

    /// The `ty` whose lanes are the first of those in `pieces`.
    pub fn join(&mut self, ty: Llt, pieces: &[Reg]) -> Reg {
        let all = self.b.combine(ty.with_lanes(self.ty(pieces[0]).lanes() * pieces.len() as u32), pieces);
        if self.ty(all) == ty { all } else { self.lanes(all, 0, ty.lanes()) }
    }

    /// Computes a lanewise instruction in pieces of `count` lanes.
    pub(super) fn relane(&mut self, inst: Inst, count: u32) -> Result<(), Refusal> {
        let (opcode, whole) = (self.b.f.opcode(inst), self.b.f.types(inst)[0]);
        let (info, piece_count) = (opcode.info(), whole.lanes().div_ceil(count) as usize);
        let pads = !whole.lanes().is_multiple_of(count);
        match (opcode, info.shape) {
            _ if super::regroup::is_artifact(self.b.f, inst) => return self.defer(inst),
            (Opcode::G_LOAD | Opcode::G_STORE | Opcode::G_ZEXTLOAD | Opcode::G_SEXTLOAD, _) => {
                return self.split_access(inst);
            }
            (Opcode::G_PHI, _) => {
                let split = |this: &mut Self, value| this.pieces(value, count);
                let pieces = self.phi_in_parts(inst, whole.with_lanes(count), piece_count, split);
                let value = self.join(whole, &pieces);
                return self.finish(inst, &[value]);
            }
            _ if pads && opcode.has(Traits::MAY_TRAP | Traits::SIDE_EFFECTS) => {
                return Err("it could trap in an added lane".into());
            }
            (Opcode::G_FPOWI, _)
            | (_, Shape::Lanewise | Shape::Widening | Shape::Narrowing | Shape::Select) => {}
            _ => return Err("it doesn't work lane by lane".into()),
        }
        // Scalars and vectors may fill a wide boolean differently, so an unrolled lane has an `s1`.
        let is_flag = |slot| {
            count == 1 && matches!(slot, Slot::Reg(index) if info.kinds[usize::from(index)] == Kind::Bool)
        };
        let mut args = vec![Operands::from(self.b.f.args(inst)); piece_count];
        for place in 0..args[0].len() {
            let Some(mut arg) = args[0][place].reg().filter(|&arg| self.ty(arg).is_vector()) else {
                continue;
            };
            if is_flag(info.use_slot(place)) {
                arg = self.resize(Opcode::G_ANYEXT, 1, arg);
            }
            args.iter_mut().zip(self.pieces(arg, count)).for_each(|(args, piece)| args[place] = piece.into());
        }
        let results: SmallVec<[Llt; 2]> = self.b.f.result_regs(inst).map(|reg| self.ty(reg)).collect();
        let piece_type = |(place, ty): (usize, &Llt)| {
            if is_flag(info.def_slot(place)) { Llt::S1 } else { ty.with_lanes(count) }
        };
        let types: SmallVec<[Llt; 2]> = results.iter().enumerate().map(piece_type).collect();
        let flags = self.b.f.flags(inst);
        let computed: Vec<Regs> =
            args.iter().map(|args| self.b.values(opcode, flags, &types, args)).collect();
        let mut values = Regs::new();
        for (place, &ty) in results.iter().enumerate() {
            let extend = self.boolean_extension(ty);
            let piece = |piece: &Regs| match is_flag(info.def_slot(place)) {
                true => self.resize(extend, ty.width(), piece[place]),
                false => piece[place],
            };
            let pieces: Regs = computed.iter().map(piece).collect();
            values.push(self.join(ty, &pieces));
        }
        self.finish(inst, &values)
    }

    /// The lane width in which the `s1` vector `mask` is computed, if a nearby compare shows it.
    fn natural_width(&self, mask: Reg, depth: u32) -> Option<u32> {
        let (f, ty) = (&*self.b.f, self.ty(mask));
        if ty.width() > 1 {
            return Some(ty.width().next_power_of_two().clamp(8, 64));
        }
        let def = f.def(mask).filter(|_| depth > 0)?;
        let mut vectors = f.arg_regs(def).take(3).filter(|&arg| f.ty(arg).is_vector());
        vectors.find_map(|arg| self.natural_width(arg, depth - 1))
    }

    /// The lane width, of 8 to 64 bits, in which the `s1` vector `mask` is cheapest to have.
    pub fn mask_width(&self, mask: Reg) -> u32 {
        self.natural_width(mask, 5).unwrap_or((128 / self.ty(mask).lanes().next_power_of_two()).clamp(8, 64))
    }

    /// Logic, selects and phis of `s1` vectors work on lanes of all ones or zero, as compares give them.
    pub(super) fn widen_mask(&mut self, inst: Inst) -> Result<(), Refusal> {
        let (opcode, result) = (self.b.f.opcode(inst), self.b.f.result_regs(inst).next());
        let mask = result.filter(|&mask| self.ty(mask).width() == 1).ok_or("it gives no `s1` lanes")?;
        let ty = self.ty(mask).with_width(self.mask_width(mask));
        let keeps_masks =
            matches!(opcode, Opcode::G_AND | Opcode::G_OR | Opcode::G_XOR | Opcode::G_SELECT | Opcode::G_PHI);
        if !keeps_masks {
            return self.widen(inst, 0, ty);
        }
        let enter = |this: &mut Self, arg| this.resize(Opcode::G_SEXT, ty.width(), arg);
        self.retype(inst, opcode, (0, ty), enter, Self::truncate_mask)
    }

    /// A bitcast from a scalar to an `s1` vector: each lane of a splat tests its own bit.
    pub(super) fn spread_mask(&mut self, inst: Inst) -> Result<(), Refusal> {
        self.require_little_endian()?;
        let [to, from, _] = self.b.f.types(inst);
        if self.b.f.opcode(inst) != Opcode::G_BITCAST || to.width() != 1 || !from.is_scalar() {
            return Err("it is no bitcast of a scalar to `s1` lanes".into());
        }
        let (ty, [bits]) = (self.result_type(inst), self.args(inst));
        let width = ty.lanes().next_power_of_two().max(8);
        let bits = self.resize(Opcode::G_ANYEXT, width, bits);
        let splat = self.b.splat(ty.with_width(width), bits);
        let places: Vec<_> = (0..ty.lanes()).map(|lane| Some(Bits::new(width, 1).shl(lane))).collect();
        let places = self.b.lanes(ty.with_width(width), Numeric::Int, &places);
        let own = self.b.binary(Opcode::G_AND, splat, places);
        let mask = self.b.icmp(IntPredicate::Eq, own, places);
        self.finish(inst, &[mask])
    }

    pub(super) fn bswap_by_shuffle(&mut self, inst: Inst) -> Result<(), Refusal> {
        if self.b.f.opcode(inst) != Opcode::G_BSWAP || !self.result_type(inst).is_vector() {
            return Err("it is no byte swap of a vector".into());
        }
        let (ty, [value]) = (self.result_type(inst), self.args(inst));
        let (count, per_lane) = (ty.size() / 8, ty.width() / 8);
        let bytes = self.reinterpret(Llt::vector(count, Llt::S8), value);
        let mask: Vec<_> = (0..count)
            .map(|byte| Some(byte / per_lane * per_lane + per_lane - 1 - byte % per_lane))
            .collect();
        let swapped = self.b.shuffle(bytes, bytes, &mask);
        let swapped = self.reinterpret(ty, swapped);
        self.finish(inst, &[swapped])
    }

    /// A reduction. An unordered one combines halves until one lane is left.
    pub(super) fn reduce(&mut self, inst: Inst) -> Result<(), Refusal> {
        let (opcode, flags) = (self.b.f.opcode(inst), self.b.f.flags(inst) & Flags::FAST_MATH);
        let (_, step) =
            REDUCTIONS.into_iter().find(|&(known, _)| known == opcode).ok_or("it is no reduction")?;
        let combine = |this: &mut Self, a: Reg, b: Reg| {
            this.b.values(step, flags, &[this.ty(a)], &[a.into(), b.into()])[0]
        };
        if matches!(opcode, Opcode::G_VECREDUCE_SEQ_FADD | Opcode::G_VECREDUCE_SEQ_FMUL) {
            let [start, vector] = self.args(inst);
            let lanes =
                if self.ty(vector).is_vector() { self.pieces(vector, 1) } else { Regs::from_elem(vector, 1) };
            let total = lanes.into_iter().fold(start, |total, lane| combine(self, total, lane));
            return self.finish(inst, &[total]);
        }
        let [vector] = self.args(inst);
        let ty = self.ty(vector);
        let total = if !ty.is_vector() {
            vector
        } else if ty.width() == 1 {
            self.reduce_mask(step, vector)
        } else {
            // Each set bit of the lane count is a piece that joins the total when that has its length.
            let mut count = 1 << ty.lanes().ilog2();
            let (mut total, mut next) = (self.lanes(vector, 0, count), count);
            while count > 1 {
                count /= 2;
                total = if count > 1 {
                    let [low, high] = [0, count].map(|first| self.lanes(total, first, count));
                    combine(self, low, high)
                } else {
                    let high = self.lanes(total, 1, 2);
                    let both = combine(self, total, high);
                    self.lanes(both, 0, 1)
                };
                if ty.lanes() & count != 0 {
                    let piece = self.lanes(vector, next, count);
                    (total, next) = (combine(self, total, piece), next + count);
                }
            }
            total
        };
        let total = self.resize(Opcode::G_ANYEXT, self.result_type(inst).width(), total);
        self.finish(inst, &[total])
    }

    fn reduce_mask(&mut self, step: Opcode, mask: Reg) -> Reg {
        let ty = Llt::scalar(self.ty(mask).lanes());
        let bits = self.reinterpret(ty, mask);
        let (predicate, bound) = match step {
            Opcode::G_OR | Opcode::G_UMAX | Opcode::G_SMIN => (IntPredicate::Ne, 0),
            Opcode::G_AND | Opcode::G_UMIN | Opcode::G_SMAX | Opcode::G_MUL => (IntPredicate::Eq, -1),
            _ => {
                let count = self.b.unary(Opcode::G_CTPOP, bits);
                return self.b.cast(Opcode::G_TRUNC, Llt::S1, count);
            }
        };
        let bound = self.b.int(ty, bound);
        self.b.icmp(predicate, bits, bound)
    }
}

/// Each reduction, with the operation that it repeats.
const REDUCTIONS: [(Opcode, Opcode); 17] = [
    (Opcode::G_VECREDUCE_ADD, Opcode::G_ADD),
    (Opcode::G_VECREDUCE_MUL, Opcode::G_MUL),
    (Opcode::G_VECREDUCE_AND, Opcode::G_AND),
    (Opcode::G_VECREDUCE_OR, Opcode::G_OR),
    (Opcode::G_VECREDUCE_XOR, Opcode::G_XOR),
    (Opcode::G_VECREDUCE_SMAX, Opcode::G_SMAX),
    (Opcode::G_VECREDUCE_SMIN, Opcode::G_SMIN),
    (Opcode::G_VECREDUCE_UMAX, Opcode::G_UMAX),
    (Opcode::G_VECREDUCE_UMIN, Opcode::G_UMIN),
    (Opcode::G_VECREDUCE_FADD, Opcode::G_FADD),
    (Opcode::G_VECREDUCE_FMUL, Opcode::G_FMUL),
    (Opcode::G_VECREDUCE_FMAX, Opcode::G_FMAXNUM),
    (Opcode::G_VECREDUCE_FMIN, Opcode::G_FMINNUM),
    (Opcode::G_VECREDUCE_FMAXIMUM, Opcode::G_FMAXIMUM),
    (Opcode::G_VECREDUCE_FMINIMUM, Opcode::G_FMINIMUM),
    (Opcode::G_VECREDUCE_SEQ_FADD, Opcode::G_FADD),
    (Opcode::G_VECREDUCE_SEQ_FMUL, Opcode::G_FMUL),
];
