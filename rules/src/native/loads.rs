//! Loads that are forwarded, narrowed, extended, joined or indexed.

use gisel::analysis::{FlagPolicy, Location, accesses_before};
use gisel::mir::{Endianness, Function, Inst, Llt, Machine, MemAccess, Opcode, Operand, Reg};
use gisel::rule::{Editor, Native};
use smallvec::SmallVec;

use super::Target;
use super::demand::{constant_arg, replace_partly};
use super::stores::widened;

const THROUGH: &[Opcode] = &[Opcode::G_LOAD];

pub(super) static COMBINES: &[Native] = &[
    native!("memory", "forward_to_load", "A load takes its value from the store that wrote it, or from an equal load.", [G_LOAD G_ZEXTLOAD G_SEXTLOAD], forward),
    native!("memory", "slice_load", "A load whose users each take a part becomes loads of those parts.", [G_LOAD G_ZEXTLOAD G_SEXTLOAD], slice),
    native!("memory", "extend_shared_load", "A load with other users extends too, and they read its low part.", [G_ZEXT G_SEXT], extend_shared),
    native!("memory", "lanes_to_load", "A vector that is built from adjacent loads is one load.", [G_BUILD_VECTOR G_CONCAT_VECTORS], join_lanes),
    native!(
        "memory",
        "index_access",
        "An access also steps its pointer, where the target has pre- or post-indexed forms.",
        [G_PTR_ADD],
        index_access
    ),
];

/// The byte offset of the `bits` from bit `low` up, within a scalar of `whole` bits in memory.
pub(super) fn byte_offset(machine: &Machine, whole: u32, low: u32, bits: u32) -> u32 {
    (if machine.endianness == Endianness::Little { low } else { whole - low - bits }) / 8
}

/// The memory operand of `inst`, if it is simple and a whole number of bytes of a scalar.
pub(super) fn scalar_access(f: &Function, inst: Inst) -> Option<MemAccess> {
    let &[access] = f.accesses(inst) else { return None };
    (access.is_simple() && access.ty.is_scalar() && access.ty.width().is_multiple_of(8)).then_some(access)
}

/// The cast by which a load with `opcode` fills its register.
fn extension(opcode: Opcode) -> Opcode {
    match opcode {
        Opcode::G_ZEXTLOAD => Opcode::G_ZEXT,
        Opcode::G_SEXTLOAD => Opcode::G_SEXT,
        _ => Opcode::G_ANYEXT,
    }
}

fn forward(cx: &mut Editor, load: Inst) -> bool {
    let f = &*cx.b.f;
    let range_of = |load| f.text(f.accesses(load)[0].range);
    let mut earlier = accesses_before(f, load).peekable();
    let Some(wanted) = earlier.peek().and_then(|_| Location::of(f, load)) else { return false };
    let source = earlier.find(|access| match access.is_store {
        true => access.location(f).may_alias(&wanted),
        // A value outside the earlier load's range would be poison.
        false => {
            access.bytes == wanted.bytes
                && access.location(f).offset_of(&wanted).is_some()
                && ["", range_of(load)].contains(&range_of(access.inst))
        }
    });
    drop(earlier);
    let Some((source, offset)) =
        source.and_then(|source| Some((source, source.location(f).offset_of(&wanted)?)))
    else {
        return false;
    };
    let mut value = if source.is_store { f.arg(source.inst, 0) } else { f.result(source.inst, 0) };
    let (opcode, ty) = (f.opcode(load), f.ty(f.result(load, 0)));
    let (held, read) = (f.accesses(source.inst)[0].ty, f.accesses(load)[0].ty);
    let fills_alike = if source.is_store { read == ty } else { f.opcode(source.inst) == opcode };
    if held != read || f.ty(value) != ty || !fills_alike {
        let is_scalar = ty.is_scalar() && f.ty(value).is_scalar() && f.ty(value).width() >= held.width();
        if cx.setting.legalized
            || !is_scalar
            || scalar_access(f, load).and(scalar_access(f, source.inst)).is_none()
        {
            return false;
        }
        let low = 8 * byte_offset(&cx.b.machine, held.width(), 8 * offset, read.width());
        value = cx.b.before(load).shift(Opcode::G_LSHR, value, low);
        value = cx.b.cast(Opcode::G_TRUNC, read, value);
        value = cx.b.cast(extension(opcode), ty, value);
    }
    cx.b.before(load).replace(load, &[value]);
    true
}

/// The lowest bit and the width of the part of `whole` bits in memory that `user` takes from a load.
fn slice_of(cx: &mut Editor, user: Inst, loaded: Reg, whole: u32) -> Option<(u32, u32)> {
    let f = &*cx.b.f;
    let low = match f.opcode(user) {
        Opcode::G_TRUNC => 0,
        Opcode::G_LSHR if f.arg(user, 0) == loaded => constant_arg(f, user, 1)?.to_amount(),
        _ => return None,
    };
    let demanded = cx.analyses.demanded_bits_with(f, f.result(user, 0), FlagPolicy::Drop);
    let shifted_in = if f.opcode(user) == Opcode::G_LSHR { low } else { 0 };
    let bits = (demanded.width() - demanded.leading_zeros().max(shifted_in).min(demanded.width()))
        .next_power_of_two()
        .max(8);
    (low.is_multiple_of(8) && bits < whole && low.checked_add(bits)? <= whole && bits <= demanded.width())
        .then_some((low, bits))
}

fn slice(cx: &mut Editor, load: Inst) -> bool {
    let loaded = cx.b.f.result(load, 0);
    if cx.setting.legalized || cx.b.f.use_count(loaded) > 2 || !cx.b.f.ty(loaded).is_scalar() {
        return false;
    }
    let Some(access) = scalar_access(cx.b.f, load).filter(|access| access.ty.width() > 8) else {
        return false;
    };
    cx.analyses.watch_users(loaded);
    let (whole, pointer) = (access.ty.width(), cx.b.f.arg(load, 0));
    if !cx.b.f.users(loaded).all(|user| matches!(cx.b.f.opcode(user), Opcode::G_TRUNC | Opcode::G_LSHR)) {
        return false;
    }
    let users: SmallVec<[Inst; 2]> = cx.b.f.users(loaded).collect();
    let slices: Option<SmallVec<[_; 2]>> =
        users.iter().map(|&user| slice_of(cx, user, loaded, whole)).collect();
    let Some(slices) = slices.filter(|slices| match slices[..] {
        [(a, a_bits), (b, b_bits)] => a + a_bits <= b || b + b_bits <= a,
        _ => !slices.is_empty(),
    }) else {
        return false;
    };
    for (user, (low, bits)) in users.into_iter().zip(slices) {
        replace_partly(cx, user, |cx| {
            let (offset, part) = (byte_offset(&cx.b.machine, whole, low, bits).into(), Llt::scalar(bits));
            let address = cx.b.before(load).offset(pointer, offset);
            let value = cx.b.load(Opcode::G_LOAD, part, address, access.part(offset, part));
            cx.b.cast(Opcode::G_ZEXT, cx.b.f.ty(cx.b.f.result(user, 0)), value)
        });
    }
    true
}

fn join_lanes(cx: &mut Editor, build: Inst) -> bool {
    let f = &*cx.b.f;
    let ty = f.ty(f.result(build, 0));
    if cx.setting.legalized || !ty.width().is_multiple_of(8) {
        return false;
    }
    let source = |piece: Reg| {
        let load = f.def_by(piece, Opcode::G_LOAD).filter(|_| f.has_one_use(piece))?;
        Some((load, Location::of(f, load)?)).filter(|_| f.accesses(load)[0].ty == f.ty(piece))
    };
    let Some(sources) = f.arg_regs(build).map(source).collect::<Option<SmallVec<[_; 8]>>>() else {
        return false;
    };
    // With no store between any two neighbours, there is none between the earliest load and the latest.
    let sees = |later: Inst, earlier: Inst| {
        accesses_before(f, later).take_while(|access| !access.is_store).any(|access| access.inst == earlier)
    };
    let are_joined = |&[(a, low), (b, high)]: &[(Inst, Location); 2]| {
        high.address.distance_from(&low.address) == Some(low.bytes.into()) && (sees(b, a) || sees(a, b))
    };
    let (first, loads) = (sources[0].0, || sources.iter().map(|&(load, _)| load));
    let pointer = f.arg(first, 0);
    if !sources.array_windows().all(are_joined) || !cx.allows(Opcode::G_LOAD, &[ty, f.ty(pointer)], Some(ty))
    {
        return false;
    }
    let last = loads().fold(first, |last, load| if f.precedes(last, load) { load } else { last });
    let access = widened(f.accesses(first)[0], ty, loads().map(|load| f.accesses(load)[0]));
    let loaded = cx.b.before(last).load(Opcode::G_LOAD, ty, pointer, access);
    cx.b.replace(build, &[loaded]);
    true
}

fn extend_shared(cx: &mut Editor, ext: Inst) -> bool {
    let f = &*cx.b.f;
    let (narrow, ty) = (f.arg(ext, 0), f.ty(f.result(ext, 0)));
    let Some(load) = f.def_by(narrow, Opcode::G_LOAD).filter(|_| !f.has_one_use(narrow)) else {
        return false;
    };
    let Some(access) = scalar_access(f, load).filter(|access| access.ty == f.ty(narrow)) else {
        return false;
    };
    let opcode = if f.opcode(ext) == Opcode::G_ZEXT { Opcode::G_ZEXTLOAD } else { Opcode::G_SEXTLOAD };
    let pointer = f.arg(load, 0);
    // Past a register's width, the truncation is not free.
    if cx.setting.legalized
        || ty.width() > cx.b.machine.pointer_width
        || !cx.allows(opcode, &[ty, f.ty(pointer)], Some(access.ty))
    {
        return false;
    }
    let wide = cx.b.before(load).load(opcode, ty, pointer, access);
    let truncated = cx.b.cast(Opcode::G_TRUNC, access.ty, wide);
    cx.b.replace(load, &[truncated]);
    cx.b.before(ext).replace(ext, &[wide]);
    true
}

/// The most users of an address that are searched for an access to fold it into.
const MAX_USERS: u32 = 8;

/// Folds a `G_PTR_ADD` into an access of its result (pre-indexed) or of its base (post-indexed).
fn index_access(cx: &mut Editor, add: Inst) -> bool {
    const INDEXED: [Opcode; 4] = [
        Opcode::G_INDEXED_LOAD,
        Opcode::G_INDEXED_ZEXTLOAD,
        Opcode::G_INDEXED_SEXTLOAD,
        Opcode::G_INDEXED_STORE,
    ];
    INDEXED.iter().any(|&opcode| cx.setting.is_ever_legal(opcode)) && fold_into_access(cx, add)
}

#[inline(never)]
fn fold_into_access(cx: &mut Editor, add: Inst) -> bool {
    let f = &*cx.b.f;
    let (next, base, offset) = (f.result(add, 0), f.arg(add, 0), f.arg(add, 1));
    let is_near = |inst: Inst| f.block_of(inst) == f.block_of(add);
    // An address with no other user is better left to an addressing mode.
    let candidates = [(next, true), (base, false)].into_iter().filter(|&(pointer, is_pre)| {
        f.use_count(pointer) <= MAX_USERS
            && f.use_count(next) <= MAX_USERS
            && (!is_pre || !f.has_one_use(next))
    });
    let uses = |(pointer, is_pre)| f.uses(pointer).map(move |place| (place, is_pre));
    let found = candidates.flat_map(uses).find_map(|(place, is_pre)| {
        let (access, ty) = (place.inst, f.ty(base));
        let (opcode, types) = match (f.opcode(access), place.index) {
            (Opcode::G_STORE, 1) if f.arg(access, 0) != next => {
                (Opcode::G_INDEXED_STORE, [ty, f.ty(f.arg(access, 0))])
            }
            (Opcode::G_LOAD, 0) => (Opcode::G_INDEXED_LOAD, [f.ty(f.result(access, 0)), ty]),
            (Opcode::G_ZEXTLOAD, 0) => (Opcode::G_INDEXED_ZEXTLOAD, [f.ty(f.result(access, 0)), ty]),
            (Opcode::G_SEXTLOAD, 0) => (Opcode::G_INDEXED_SEXTLOAD, [f.ty(f.result(access, 0)), ty]),
            _ => return None,
        };
        let &[memory] = f.accesses(access) else { return None };
        let is_before = |inst: Inst| is_near(inst) && !f.opcode(inst).is_phi() && f.precedes(inst, access);
        (memory.is_simple()
            && is_near(access)
            && cx.is_legal(opcode, &[types[0], types[1], f.ty(offset)], Some(memory.ty))
            && f.def(offset).is_some_and(|def| !is_near(def) || f.precedes(def, access))
            && !f.users(next).any(is_before))
        .then_some((access, opcode, memory, is_pre))
    });
    let Some((access, opcode, memory, is_pre)) = found else { return false };
    let tail = [base.into(), offset.into(), Operand::Imm(is_pre.into())];
    let (types, args): (Vec<Llt>, Vec<Operand>) = match f.result_regs(access).next() {
        Some(loaded) => (vec![f.ty(loaded), f.ty(base)], tail.into()),
        None => (vec![f.ty(base)], [&f.args(access)[..1], &tail].concat()),
    };
    let results = cx.b.before(access).access(opcode, &types, &args, memory);
    let (loaded, updated) = results.split_at(results.len() - 1);
    cx.b.replace(access, loaded);
    cx.b.before(add).replace(add, updated);
    true
}
