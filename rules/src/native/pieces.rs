//! Merges and unmerges with any number of pieces.

use gisel::build::Regs;
use gisel::mir::{Inst, Opcode};
use gisel::rule::{Editor, Native};

use super::Target;

const THROUGH: &[Opcode] = &[
    Opcode::G_MERGE_VALUES,
    Opcode::G_UNMERGE_VALUES,
    Opcode::G_BUILD_VECTOR,
    Opcode::G_CONCAT_VECTORS,
    Opcode::G_TRUNC,
    Opcode::G_ANYEXT,
    Opcode::G_ZEXT,
];

pub(super) static COMBINES: &[Native] = &[
    native!(
        "pieces",
        "unmerge_of_merge",
        "Taking apart what was just put together regroups its pieces.",
        [G_UNMERGE_VALUES],
        unmerge_of_merge
    ),
    native!("pieces", "merge_of_unmerge", "Putting the pieces back in order gives the whole.", [G_MERGE_VALUES G_BUILD_VECTOR G_CONCAT_VECTORS], merge_of_unmerge),
    native!(
        "pieces",
        "unmerge_of_low_part",
        "Only the lowest piece is extended into the others, or is used.",
        [G_UNMERGE_VALUES],
        unmerge_of_low_part
    ),
    native!("pieces", "cast_of_build", "A cast that is free on scalars moves onto the lanes of a build.", [G_TRUNC G_ANYEXT], cast_of_build),
    native!(
        "pieces",
        "build_of_truncs",
        "A build of each lane of one vector, truncated, is that vector truncated.",
        [G_BUILD_VECTOR],
        build_of_truncs
    ),
];

fn is_merge(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::G_MERGE_VALUES | Opcode::G_BUILD_VECTOR | Opcode::G_CONCAT_VECTORS)
}

fn unmerge_of_merge(cx: &mut Editor, unmerge: Inst) -> bool {
    let f = &*cx.b.f;
    let Some(merge) = f.def(f.arg(unmerge, 0)).filter(|&def| is_merge(f.opcode(def))) else { return false };
    let parts: Regs = f.arg_regs(merge).collect();
    let (whole, have, want) = (f.ty(f.arg(unmerge, 0)), f.ty(parts[0]), f.ty(f.result(unmerge, 0)));
    // Regrouping keeps lanes as lanes, and bits as bits.
    let alike = if whole.is_vector() {
        have.element() == want.element()
    } else {
        have.is_scalar() && want.is_scalar()
    };
    if have != want && (cx.setting.legalized || !alike || whole.is_scalable()) {
        return false;
    }
    cx.b.before(unmerge);
    let values: Regs = if want.size().is_multiple_of(have.size()) {
        parts.chunks((want.size() / have.size()) as usize).map(|group| cx.b.combine(want, group)).collect()
    } else if have.size().is_multiple_of(want.size()) {
        parts.iter().flat_map(|&part| cx.b.split(want, part)).collect()
    } else {
        return false;
    };
    cx.b.replace(unmerge, &values);
    true
}

fn merge_of_unmerge(cx: &mut Editor, merge: Inst) -> bool {
    let f = &*cx.b.f;
    let Some(unmerge) = f.def_by(f.arg(merge, 0), Opcode::G_UNMERGE_VALUES) else { return false };
    let whole = f.arg(unmerge, 0);
    let fires = f.ty(whole) == f.ty(f.result(merge, 0)) && f.arg_regs(merge).eq(f.result_regs(unmerge));
    if fires {
        cx.b.before(merge).replace(merge, &[whole]);
    }
    fires
}

fn unmerge_of_low_part(cx: &mut Editor, unmerge: Inst) -> bool {
    let f = &*cx.b.f;
    let (whole, ty, count) = (f.arg(unmerge, 0), f.ty(f.result(unmerge, 0)), f.results(unmerge).len());
    let Some(def) =
        f.def(whole).filter(|_| !cx.setting.legalized && ty.is_scalar() && f.ty(whole).is_scalar())
    else {
        return false;
    };
    let (low, high) = match f.opcode(def) {
        ext @ (Opcode::G_ZEXT | Opcode::G_ANYEXT) if f.ty(f.arg(def, 0)).width() <= ty.width() => {
            let narrow = f.arg(def, 0);
            let low = cx.b.before(unmerge).cast(ext, ty, narrow);
            (low, if ext == Opcode::G_ZEXT { cx.b.int(ty, 0) } else { cx.b.undef(ty) })
        }
        _ if f.result_regs(unmerge).skip(1).all(|high| f.use_count(high) == 0) => {
            let low = cx.b.before(unmerge).cast(Opcode::G_TRUNC, ty, whole);
            cx.b.replace(unmerge, &[low]);
            return true;
        }
        _ => return false,
    };
    let values: Regs = (0..count).map(|index| if index == 0 { low } else { high }).collect();
    cx.b.replace(unmerge, &values);
    true
}

/// Dropping bits of a scalar, or leaving them unspecified, takes no instruction. So such a cast of a
/// `G_BUILD_VECTOR` moves onto its lanes, if the vector gets smaller or is only taken apart again.
fn cast_of_build(cx: &mut Editor, cast: Inst) -> bool {
    let f = &*cx.b.f;
    let (opcode, source, result) = (f.opcode(cast), f.arg(cast, 0), f.result(cast, 0));
    let Some(build) =
        f.def_by(source, Opcode::G_BUILD_VECTOR).filter(|_| f.has_one_use(source) && !cx.setting.legalized)
    else {
        return false;
    };
    let (ty, lanes): (_, Regs) = (f.ty(result), f.arg_regs(build).collect());
    let is_unmerged = f.users(result).all(|user| f.opcode(user) == Opcode::G_UNMERGE_VALUES);
    if opcode == Opcode::G_ANYEXT && !is_unmerged
        || !cx.allows(Opcode::G_BUILD_VECTOR, &[ty, ty.element()], None)
    {
        return false;
    }
    cx.b.before(cast);
    let lanes: Regs = lanes.into_iter().map(|lane| cx.b.cast(opcode, ty.element(), lane)).collect();
    let vector = cx.b.combine(ty, &lanes);
    cx.b.replace(cast, &[vector]);
    true
}

fn build_of_truncs(cx: &mut Editor, build: Inst) -> bool {
    let f = &*cx.b.f;
    let wide = |lane| f.def_by(lane, Opcode::G_TRUNC).map(|trunc| f.arg(trunc, 0));
    let Some(unmerge) = wide(f.arg(build, 0)).and_then(|lane| f.def_by(lane, Opcode::G_UNMERGE_VALUES))
    else {
        return false;
    };
    let (whole, ty) = (f.arg(unmerge, 0), f.ty(f.result(build, 0)));
    let fires = !cx.setting.legalized
        && f.ty(whole).same_lanes(ty)
        && f.arg_regs(build).map(wide).eq(f.result_regs(unmerge).map(Some))
        && cx.allows(Opcode::G_TRUNC, &[ty, f.ty(whole)], None);
    if fires {
        let vector = cx.b.before(build).cast(Opcode::G_TRUNC, ty, whole);
        cx.b.replace(build, &[vector]);
    }
    fires
}
