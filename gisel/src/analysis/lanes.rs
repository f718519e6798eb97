//! Where each lane of a vector comes from.

use super::{Analyses, KnownBits};
use crate::mir::{Bits, Function, Inst, Opcode, Operand, Reg};

/// How many instructions a lane is followed through.
const MAX_STEPS: usize = 64;

/// A set of lanes, with one bit for each.
pub type Lanes = Bits;

/// The origin of one lane.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum LaneSource {
    /// It is undef or poison.
    Undefined,
    /// It is this scalar.
    Scalar(Reg),
    /// It is this lane of a vector that could not be seen through.
    Lane(Reg, u32),
}

/// The constant lane index that is argument `index` of `inst`.
fn lane_index(f: &Function, inst: Inst, index: usize) -> Option<u32> {
    match f.args(inst)[index] {
        Operand::Imm(lane) => lane.try_into().ok(),
        operand => Some(f.bits(f.literal(operand.reg()?)?).to_amount()),
    }
}

/// Follows `lane` of `vector` back through the instructions that only move lanes.
pub fn lane_source(f: &Function, vector: Reg, lane: u32) -> LaneSource {
    let mut at = (vector, lane);
    for _ in 0..MAX_STEPS {
        let (reg, lane) = at;
        let (ty, Some(def)) = (f.ty(reg), f.def(reg)) else { break };
        if f.opcode(def) == Opcode::G_IMPLICIT_DEF || lane >= ty.lanes() && !ty.is_scalable() {
            return LaneSource::Undefined;
        }
        let arg = |index| f.arg(def, index);
        let part = |lanes: u32, lane: u32| (arg((lane / lanes) as usize), lane % lanes);
        at = match f.opcode(def) {
            Opcode::G_EXTRACT_VECTOR_ELT if !f.ty(arg(0)).is_scalable() => match lane_index(f, def, 1) {
                Some(index) => (arg(0), index),
                None => break,
            },
            Opcode::G_SPLAT_VECTOR if f.ty(arg(0)) == ty.element() => return LaneSource::Scalar(arg(0)),
            _ if ty.is_scalable() || !ty.is_vector() => break,
            Opcode::G_BUILD_VECTOR | Opcode::G_CONCAT_VECTORS => part(f.ty(arg(0)).lanes(), lane),
            Opcode::G_INSERT_VECTOR_ELT => match lane_index(f, def, 2) {
                Some(index) if index == lane => (arg(1), 0),
                Some(_) => (arg(0), lane),
                None => break,
            },
            Opcode::G_SHUFFLE_VECTOR => {
                let Operand::Mask(mask) = f.args(def)[2] else { break };
                let Some(source) = f.mask(mask)[lane as usize] else { return LaneSource::Undefined };
                part(f.ty(arg(0)).lanes(), source)
            }
            Opcode::G_EXTRACT_SUBVECTOR if !f.ty(arg(0)).is_scalable() => match lane_index(f, def, 1) {
                Some(first) => (arg(0), first + lane),
                None => break,
            },
            Opcode::G_INSERT_SUBVECTOR => match lane_index(f, def, 2).map(|first| lane.wrapping_sub(first)) {
                Some(inner) if inner < f.ty(arg(1)).lanes() => (arg(1), inner),
                Some(_) => (arg(0), lane),
                None => break,
            },
            _ => break,
        };
        // A scalar is as good a source as the lane that it was taken from, and needs no extraction.
        if !f.ty(at.0).is_vector() && f.def_by(at.0, Opcode::G_IMPLICIT_DEF).is_none() {
            break;
        }
    }
    if f.ty(at.0).is_vector() { LaneSource::Lane(at.0, at.1) } else { LaneSource::Scalar(at.0) }
}

/// The one source of all of `vector`'s lanes that are not undefined.
pub fn splat_source(f: &Function, vector: Reg) -> Option<LaneSource> {
    let ty = f.ty(vector);
    if ty.is_scalable() {
        return Some(lane_source(f, vector, 0)).filter(|source| matches!(source, LaneSource::Scalar(_)));
    }
    let sources = (0..ty.lanes()).map(|lane| lane_source(f, vector, lane));
    let mut defined = sources.filter(|&source| source != LaneSource::Undefined);
    let first = defined.next()?;
    defined.all(|source| source == first).then_some(first)
}

/// The lanes of argument `index`, a fixed vector, that the `demanded` lanes of `inst`'s result come from.
pub(super) fn lanes_of_arg(f: &Function, inst: Inst, index: usize, demanded: &Lanes) -> Lanes {
    let count = f.ty(f.arg(inst, index)).lanes();
    let only = |lane: u32| Lanes::new(count, 1).shl(lane);
    let lanes = match (f.opcode(inst), f.args(inst)) {
        _ if f.ty(f.result(inst, 0)).is_scalable() => None,
        (Opcode::G_EXTRACT_VECTOR_ELT, _) => lane_index(f, inst, 1).map(only),
        (Opcode::G_INSERT_VECTOR_ELT, _) => {
            Some(lane_index(f, inst, 2).map_or(demanded.clone(), |lane| demanded.and(&only(lane).not())))
        }
        (Opcode::G_CONCAT_VECTORS, _) => Some(demanded.extract(index as u32 * count, count)),
        (Opcode::G_EXTRACT_SUBVECTOR, _) => {
            lane_index(f, inst, 1).map(|first| demanded.zext_or_trunc(count).shl(first))
        }
        (Opcode::G_SHUFFLE_VECTOR, &[_, _, Operand::Mask(mask)]) => {
            let read =
                (0..).zip(f.mask(mask)).filter_map(|(lane, source)| source.filter(|_| demanded.bit(lane)));
            let own = read.filter(|source| source / count == index as u32);
            Some(own.fold(Lanes::zero(count), |lanes, source| lanes.or(&only(source % count))))
        }
        _ => None,
    };
    lanes.unwrap_or_else(|| Lanes::ones(count))
}

impl Analyses {
    /// The bits that are known in one lane of `vector`.
    pub fn known_bits_of_lane(&mut self, f: &Function, vector: Reg, lane: u32) -> KnownBits {
        match lane_source(f, vector, lane) {
            LaneSource::Undefined => KnownBits::unknown(f.ty(vector).width()),
            LaneSource::Scalar(source) | LaneSource::Lane(source, _) => self.known_bits(f, source),
        }
    }

    /// The lanes of a fixed `vector` that are zero.
    pub fn zero_lanes(&mut self, f: &Function, vector: Reg) -> Lanes {
        let count = f.ty(vector).lanes();
        let zero = (0..count).filter(|&lane| self.known_bits_of_lane(f, vector, lane).value() == Some(0));
        zero.fold(Lanes::zero(count), |lanes, lane| lanes.or(&Lanes::new(count, 1).shl(lane)))
    }
}
