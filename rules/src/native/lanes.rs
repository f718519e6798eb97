//! Vectors that only rearrange lanes. Each combine finds where the lanes come from, and builds that
//! directly.

use gisel::analysis::{LaneSource, lane_source};
use gisel::build::Regs;
use gisel::mir::{Bits, Function, Inst, Llt, Opcode, Operand, Reg};
use gisel::rule::{Editor, Native};
use smallvec::SmallVec;

use super::Target;
use super::canonical::is_constant;
use super::demand::constant_arg;

const THROUGH: &[Opcode] = &[
    Opcode::G_BUILD_VECTOR,
    Opcode::G_BUILD_VECTOR_TRUNC,
    Opcode::G_CONCAT_VECTORS,
    Opcode::G_EXTRACT_SUBVECTOR,
    Opcode::G_INSERT_SUBVECTOR,
    Opcode::G_EXTRACT_VECTOR_ELT,
    Opcode::G_INSERT_VECTOR_ELT,
    Opcode::G_SHUFFLE_VECTOR,
    Opcode::G_TRUNC,
];

pub(super) static COMBINES: &[Native] = &[
    native!("lanes", "extract_from_source", "A lane is taken from where it first was.", [G_EXTRACT_VECTOR_ELT G_SHUFFLE_VECTOR], extract),
    native!("lanes", "lanes_to_build", "A vector whose lanes are all known scalars is built from them.", [G_INSERT_VECTOR_ELT G_SHUFFLE_VECTOR G_CONCAT_VECTORS G_EXTRACT_SUBVECTOR G_INSERT_SUBVECTOR], to_build),
    native!("lanes", "lanes_to_concat", "A vector that is made of whole vectors joins them.", [G_SHUFFLE_VECTOR G_CONCAT_VECTORS G_EXTRACT_SUBVECTOR G_INSERT_SUBVECTOR], to_concat),
    native!(
        "lanes",
        "simplify_shuffle",
        "A shuffle absorbs the shuffles that feed only it, and takes its canonical form.",
        [G_SHUFFLE_VECTOR],
        simplify_shuffle
    ),
    native!(
        "lanes",
        "build_to_shuffle",
        "A build from the lanes of at most two vectors is a shuffle.",
        [G_BUILD_VECTOR],
        build_to_shuffle
    ),
    native!("lanes", "mask_to_shuffle", "A select by a constant, or a mask of whole lanes, is a shuffle.", [G_SELECT G_AND], mask_to_shuffle),
];

/// The most lanes of a vector that is rebuilt.
const MAX_LANES: u32 = 256;

type Mask = SmallVec<[Option<u32>; 16]>;

/// The result of `inst` and its type, if it is a fixed vector that may still take any form.
fn open_vector(cx: &Editor, inst: Inst) -> Option<(Reg, Llt)> {
    let vector = cx.b.f.result(inst, 0);
    let ty = cx.b.f.ty(vector);
    (!cx.setting.legalized && ty.is_vector() && !ty.is_scalable() && ty.lanes() <= MAX_LANES)
        .then_some((vector, ty))
}

fn is_undef(f: &Function, reg: Reg) -> bool {
    f.def_by(reg, Opcode::G_IMPLICIT_DEF).is_some()
}

fn extract(cx: &mut Editor, inst: Inst) -> bool {
    let f = &*cx.b.f;
    let (vector, ty) = (f.arg(inst, 0), f.ty(f.result(inst, 0)));
    // A shuffle that gives one lane is an extract too.
    let (vector, lane) = match f.args(inst) {
        &[_, _, Operand::Mask(mask)] => match (f.mask(mask), f.ty(vector).lanes()) {
            (&[Some(lane)], count) => (f.arg(inst, (lane / count) as usize), lane % count),
            _ => return false,
        },
        _ => match constant_arg(f, inst, 1) {
            Some(lane) => (vector, lane.to_amount()),
            None => return false,
        },
    };
    let truncating = f
        .def_by(vector, Opcode::G_BUILD_VECTOR_TRUNC)
        .and_then(|build| f.args(build).get(lane as usize)?.reg());
    let source =
        if f.ty(vector).is_vector() { lane_source(f, vector, lane) } else { LaneSource::Scalar(vector) };
    let is_shuffle = f.opcode(inst) == Opcode::G_SHUFFLE_VECTOR;
    let value = match (source, truncating) {
        (LaneSource::Scalar(scalar), _) => scalar,
        _ if cx.setting.legalized => return false,
        (_, Some(wide)) => cx.b.before(inst).cast(Opcode::G_TRUNC, ty, wide),
        (LaneSource::Undefined, _) => cx.b.before(inst).undef(ty),
        (LaneSource::Lane(origin, _), _) if origin == vector && !is_shuffle => return false,
        (LaneSource::Lane(origin, lane), _) => {
            let index_type = cx.b.machine.index_type();
            let index = cx.b.before(inst).int(index_type, lane.into());
            cx.b.value(Opcode::G_EXTRACT_VECTOR_ELT, ty, &[origin.into(), index.into()])
        }
    };
    cx.b.before(inst).replace(inst, &[value]);
    true
}

fn to_build(cx: &mut Editor, inst: Inst) -> bool {
    let Some((vector, ty)) = open_vector(cx, inst) else { return false };
    let f = &*cx.b.f;
    // A chain of inserts is rebuilt once, at its end.
    let continues =
        |user| f.opcode(user) == Opcode::G_INSERT_VECTOR_ELT && constant_arg(f, user, 2).is_some();
    if f.has_one_use(vector) && f.users(vector).all(continues) {
        cx.analyses.watch_users(vector);
        return false;
    }
    let scalar = |lane| match lane_source(f, vector, lane) {
        LaneSource::Undefined => Some(None),
        LaneSource::Scalar(scalar) => Some(Some(scalar)),
        LaneSource::Lane(..) => None,
    };
    let Some(lanes) = (0..ty.lanes()).map(scalar).collect::<Option<SmallVec<[_; 16]>>>() else {
        return false;
    };
    // Building a vector again beside one that stays is worth it only for a splat.
    let stays =
        |arg: Reg| f.ty(arg).is_vector() && !f.has_one_use(arg) && !is_constant(f, arg) && !is_undef(f, arg);
    let first = lanes.iter().flatten().next().copied();
    if f.arg_regs(inst).any(stays) && lanes.iter().flatten().any(|&lane| Some(lane) != first) {
        return false;
    }
    cx.b.before(inst);
    let built = if first.is_some() {
        let lanes: Regs = lanes.iter().map(|lane| lane.unwrap_or_else(|| cx.b.undef(ty.element()))).collect();
        cx.b.combine(ty, &lanes)
    } else {
        cx.b.undef(ty)
    };
    cx.b.replace(inst, &[built]);
    true
}

/// The lanes as a shuffle of at most two vectors of type `ty`, in the order that it first reads them.
fn as_shuffle(
    f: &Function,
    ty: Llt,
    lanes: impl Iterator<Item = Option<(Reg, u32)>>,
) -> Option<(Regs, Mask)> {
    let mut sources = Regs::new();
    let mut mask = Mask::new();
    for lane in lanes {
        let Some((source, lane)) = lane.filter(|&(source, _)| !is_undef(f, source)) else {
            mask.push(None);
            continue;
        };
        if !sources.contains(&source) {
            sources.push(source);
        }
        let place = sources
            .iter()
            .position(|&known| known == source)
            .filter(|&place| place < 2 && f.ty(source) == ty)?;
        mask.push(Some(place as u32 * ty.lanes() + lane));
    }
    (!sources.is_empty()).then_some((sources, mask))
}

fn replace_by_shuffle(cx: &mut Editor, inst: Inst, sources: &[Reg], mask: &[Option<u32>]) -> bool {
    let shuffle = cx.b.before(inst).shuffle(sources[0], sources[sources.len() - 1], mask);
    cx.b.replace(inst, &[shuffle]);
    true
}

fn build_to_shuffle(cx: &mut Editor, build: Inst) -> bool {
    let Some((_, ty)) = open_vector(cx, build) else { return false };
    let f = &*cx.b.f;
    let extracted = |scalar: Reg| {
        let def = f.def(scalar)?;
        match f.opcode(def) {
            Opcode::G_IMPLICIT_DEF => Some(None),
            Opcode::G_EXTRACT_VECTOR_ELT => {
                let lane = constant_arg(f, def, 1)?.to_amount();
                (lane < ty.lanes()).then_some(Some((f.arg(def, 0), lane)))
            }
            _ => None,
        }
    };
    let lanes: Option<SmallVec<[_; 16]>> = f.arg_regs(build).map(extracted).collect();
    let Some((sources, mask)) = lanes.and_then(|lanes| as_shuffle(f, ty, lanes.into_iter())) else {
        return false;
    };
    replace_by_shuffle(cx, build, &sources, &mask)
}

/// The vector and lane that `shuffle` reads for `lane`.
fn read(f: &Function, shuffle: Inst, lane: u32) -> Option<(Reg, u32)> {
    let Operand::Mask(mask) = f.args(shuffle)[2] else { return None };
    let (source, count) = (f.mask(mask)[lane as usize]?, f.ty(f.arg(shuffle, 0)).lanes());
    Some((f.arg(shuffle, (source / count) as usize), source % count))
}

fn simplify_shuffle(cx: &mut Editor, shuffle: Inst) -> bool {
    let Some((_, ty)) = open_vector(cx, shuffle) else { return false };
    let f = &*cx.b.f;
    let (operands, source_type) = ([0, 1].map(|index| f.arg(shuffle, index)), f.ty(f.arg(shuffle, 0)));
    let direct = || (0..ty.lanes()).map(|lane| read(f, shuffle, lane));
    let through = |(source, lane): (Reg, u32)| match f.def_by(source, Opcode::G_SHUFFLE_VECTOR) {
        Some(inner) if f.users(source).take(3).all(|user| user == shuffle) => read(f, inner, lane),
        _ => Some((source, lane)),
    };
    let merged = as_shuffle(f, source_type, direct().map(|lane| lane.and_then(through)));
    let Some((sources, mask)) = merged.or_else(|| as_shuffle(f, source_type, direct())) else { return false };
    let is_identity =
        ty == source_type && (0..).zip(&mask).all(|(place, lane)| lane.is_none_or(|lane| lane == place));
    let is_canonical = matches!(f.args(shuffle)[2], Operand::Mask(old) if f.mask(old) == &mask[..])
        && operands.starts_with(&sources)
        && (sources.len() == 2 || is_undef(f, operands[1]));
    (is_identity || !is_canonical) && replace_by_shuffle(cx, shuffle, &sources, &mask)
}

fn to_concat(cx: &mut Editor, inst: Inst) -> bool {
    let Some((vector, ty)) = open_vector(cx, inst) else { return false };
    let f = &*cx.b.f;
    let sources: SmallVec<[LaneSource; 16]> =
        (0..ty.lanes()).map(|lane| lane_source(f, vector, lane)).collect();
    let Some(&LaneSource::Lane(first, _)) = sources.iter().find(|&&source| source != LaneSource::Undefined)
    else {
        return false;
    };
    let part = f.ty(first);
    if first == vector || part.is_scalable() || !ty.lanes().is_multiple_of(part.lanes()) {
        return false;
    }
    let whole_part = |chunk: &[LaneSource]| {
        (0..).zip(chunk).try_fold(None, |found, (place, &source)| match source {
            LaneSource::Undefined => Some(found),
            LaneSource::Lane(origin, lane)
                if lane == place && f.ty(origin) == part && found.is_none_or(|found| found == origin) =>
            {
                Some(Some(origin))
            }
            _ => None,
        })
    };
    let Some(parts) =
        sources.chunks(part.lanes() as usize).map(whole_part).collect::<Option<SmallVec<[_; 4]>>>()
    else {
        return false;
    };
    if f.opcode(inst) == Opcode::G_CONCAT_VECTORS && parts.len() == f.args(inst).len() {
        return false;
    }
    cx.b.before(inst);
    let parts: Regs = parts.into_iter().map(|found| found.unwrap_or_else(|| cx.b.undef(part))).collect();
    let joined = cx.b.combine(ty, &parts);
    cx.b.replace(inst, &[joined]);
    true
}

/// A select with a constant condition, or an `and` with a mask of whole lanes, as a shuffle.
fn mask_to_shuffle(cx: &mut Editor, inst: Inst) -> bool {
    let Some((_, ty)) = open_vector(cx, inst) else { return false };
    let f = &*cx.b.f;
    let is_select = f.opcode(inst) == Opcode::G_SELECT;
    let (chooser, chosen) =
        if is_select { (f.arg(inst, 0), f.arg(inst, 1)) } else { (f.arg(inst, 1), f.arg(inst, 0)) };
    let Some(build) = f.def_by(chooser, Opcode::G_BUILD_VECTOR) else { return false };
    let source = |(lane, scalar): (u32, Reg)| {
        let bits: Bits = f.bits(f.literal(scalar)?);
        (bits.is_zero() || bits.is_ones())
            .then(|| Some(if bits.is_zero() { lane + ty.lanes() } else { lane }))
    };
    let Some(mask) = (0..).zip(f.arg_regs(build)).map(source).collect::<Option<Mask>>() else { return false };
    // A mask is one instruction anywhere, so it gives way only to a shuffle that is one too.
    let gains = if is_select {
        f.ty(chooser).width() == 1
    } else {
        cx.allows(Opcode::G_SHUFFLE_VECTOR, &[ty, ty], None)
    };
    if !gains {
        return false;
    }
    let other = if is_select { f.arg(inst, 2) } else { cx.b.before(inst).int(ty, 0) };
    replace_by_shuffle(cx, inst, &[chosen, other], &mask)
}
