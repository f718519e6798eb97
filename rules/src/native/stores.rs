//! Stores that are dropped, narrowed or merged.

use gisel::analysis::{Access, Location, accesses_before};
use gisel::mir::{Bits, Endianness, Function, Inst, Llt, MemAccess, Opcode, Reg, Text};
use gisel::rule::{Editor, Native};

use super::Target;
use super::demand::constant_arg;
use super::loads::{byte_offset, scalar_access};

const THROUGH: &[Opcode] = &[
    Opcode::G_LOAD,
    Opcode::G_ZEXTLOAD,
    Opcode::G_SEXTLOAD,
    Opcode::G_AND,
    Opcode::G_OR,
    Opcode::G_XOR,
    Opcode::G_BSWAP,
    Opcode::G_TRUNC,
    Opcode::G_LSHR,
    Opcode::G_ASHR,
];

pub(super) static COMBINES: &[Native] = &[
    native!(
        "memory",
        "drop_useless_store",
        "A store of undef, or of what the memory holds, goes.",
        [G_STORE],
        drop_useless
    ),
    native!(
        "memory",
        "drop_overwritten_store",
        "A store goes if another covers it before anything can read it.",
        [G_STORE],
        drop_overwritten
    ),
    native!(
        "memory",
        "narrow_update",
        "Logic that changes one byte of a word in memory loads and stores only that byte.",
        [G_STORE],
        narrow_update
    ),
    native!(
        "memory",
        "merge_stores",
        "Adjacent stores of constants, or of the parts of one value, become one.",
        [G_STORE],
        merge
    ),
    native!(
        "memory",
        "store_field",
        "Replacing whole bytes of a word in memory stores only those bytes.",
        [G_STORE],
        store_field
    ),
];

/// Whether `location` still holds at `store` what `load` read from it.
fn is_unchanged_since(f: &Function, load: Inst, store: Inst, location: &Location) -> bool {
    let ends =
        |access: &Access| access.inst == load || access.is_store && access.location(f).may_alias(location);
    Location::of(f, load)
        .is_some_and(|read| read.bytes == location.bytes && read.offset_of(location).is_some())
        && accesses_before(f, store).find(ends).is_some_and(|access| access.inst == load)
}

fn drop_useless(cx: &mut Editor, store: Inst) -> bool {
    let f = &*cx.b.f;
    let Some(source) = f.def(f.arg(store, 0)) else { return false };
    // A store of part of a byte also clears the rest of it.
    if !f.accesses(store).iter().all(|access| access.ty.size().is_multiple_of(8)) {
        return false;
    }
    let is_useless = match f.opcode(source) {
        Opcode::G_IMPLICIT_DEF => Location::of(f, store).is_some(),
        Opcode::G_LOAD | Opcode::G_ZEXTLOAD | Opcode::G_SEXTLOAD => {
            Location::of(f, store).is_some_and(|location| {
                is_unchanged_since(f, source, store, &location)
                    && f.accesses(source)[0].ty == f.accesses(store)[0].ty
            })
        }
        _ => false,
    };
    if is_useless {
        cx.b.erase(store);
    }
    is_useless
}

fn drop_overwritten(cx: &mut Editor, store: Inst) -> bool {
    let f = &*cx.b.f;
    if !accesses_before(f, store).any(|access| access.is_store) {
        return false;
    }
    let Some(written) = Location::of(f, store) else { return false };
    let dead = accesses_before(f, store)
        .take_while(|access| access.is_store || !access.location(f).may_alias(&written))
        .find(|access| {
            access.is_store
                && access.bytes <= written.bytes
                && written.offset_of(&access.location(f)).is_some()
        });
    dead.map(|dead| cx.b.erase(dead.inst)).is_some()
}

fn narrow_update(cx: &mut Editor, store: Inst) -> bool {
    let f = &*cx.b.f;
    let (value, pointer) = (f.arg(store, 0), f.arg(store, 1));
    let is_logic = |&def: &Inst| matches!(f.opcode(def), Opcode::G_AND | Opcode::G_OR | Opcode::G_XOR);
    let parts = f.def(value).filter(is_logic).and_then(|update| {
        let load = f.def_by(f.arg(update, 0), Opcode::G_LOAD)?;
        Some((update, load, constant_arg(f, update, 1)?, scalar_access(f, load)?, scalar_access(f, store)?))
    });
    let Some((update, load, constant, read, written)) = parts else { return false };
    let (opcode, whole) = (f.opcode(update), constant.width());
    let changed = if opcode == Opcode::G_AND { constant.not() } else { constant.clone() };
    // Only a byte is worth it: a 16-bit update is no shorter than a wide one.
    let low = changed.trailing_zeros() / 8 * 8;
    if cx.setting.legalized
        || [read.ty, written.ty] != [f.ty(value); 2]
        || whole == 8
        || low == whole
        || !changed.lshr(low + 8).is_zero()
        || !f.has_one_use(value)
        || !f.has_one_use(f.result(load, 0))
        || !Location::of(f, store).is_some_and(|location| is_unchanged_since(f, load, store, &location))
        || !cx.allows(opcode, &[Llt::S8], None)
    {
        return false;
    }
    let offset = byte_offset(&cx.b.machine, whole, low, 8).into();
    let address = cx.b.before(store).offset(pointer, offset);
    let old = cx.b.load(Opcode::G_LOAD, Llt::S8, address, read.part(offset, Llt::S8));
    let constant = cx.b.constant(Llt::S8, constant.extract(low, 8));
    let new = cx.b.binary(opcode, old, constant);
    cx.b.store(new, address, written.part(offset, Llt::S8));
    cx.b.erase(store);
    true
}

fn store_field(cx: &mut Editor, store: Inst) -> bool {
    let f = &*cx.b.f;
    let (value, pointer) = (f.arg(store, 0), f.arg(store, 1));
    let Some(or) = f.def_by(value, Opcode::G_OR).filter(|_| !cx.setting.legalized) else { return false };
    let parts = [0, 1].into_iter().find_map(|side| {
        let and = f.def_by(f.arg(or, side), Opcode::G_AND)?;
        let load = f.def_by(f.arg(and, 0), Opcode::G_LOAD)?;
        let cleared = constant_arg(f, and, 1)?.not();
        let (low, bits) = (cleared.trailing_zeros(), cleared.count_ones());
        let is_field =
            low.is_multiple_of(8) && [8, 16, 32].contains(&bits) && cleared.lshr(low + bits).is_zero();
        let is_same_place =
            || Location::of(f, store).is_some_and(|here| is_unchanged_since(f, load, store, &here));
        (is_field && is_same_place()).then_some((f.arg(or, 1 - side), cleared, low, bits))
    });
    let (Some((field, cleared, low, bits)), Some(access)) = (parts, scalar_access(f, store)) else {
        return false;
    };
    if access.ty != f.ty(value)
        || bits == access.ty.width()
        || !f.has_one_use(value)
        || !cx.analyses.known_bits(f, field).zeros().or(&cleared).is_ones()
    {
        return false;
    }
    let (offset, part) = (byte_offset(&cx.b.machine, access.ty.width(), low, bits).into(), Llt::scalar(bits));
    let shifted = cx.b.before(store).shift(Opcode::G_LSHR, field, low);
    let (narrow, address) = (cx.b.cast(Opcode::G_TRUNC, part, shifted), cx.b.offset(pointer, offset));
    cx.b.store(narrow, address, access.part(offset, part));
    cx.b.erase(store);
    true
}

/// What a store writes, in a form that can be joined to its neighbour's.
enum Piece {
    Constant(Bits),
    /// The bits of a value from this one up, with their bytes in order or reversed.
    Field {
        source: Reg,
        low: u32,
        reversed: bool,
    },
}

impl Piece {
    fn of(f: &Function, store: Inst, bits: u32) -> Piece {
        let mut source = f.arg(store, 0);
        if let Some(literal) = f.literal(source) {
            return Piece::Constant(f.bits(literal).zext_or_trunc(bits));
        }
        // A truncating store of a swapped value takes other bytes of its source.
        let swap = f.def_by(source, Opcode::G_BSWAP).filter(|_| f.ty(source).width() == bits);
        source = swap.map_or(source, |swap| f.arg(swap, 0));
        source = f.def_by(source, Opcode::G_TRUNC).map_or(source, |trunc| f.arg(trunc, 0));
        let shift = f.def(source).filter(|&def| matches!(f.opcode(def), Opcode::G_LSHR | Opcode::G_ASHR));
        let shift = shift.and_then(|shift| Some((f.arg(shift, 0), constant_arg(f, shift, 1)?.to_amount())));
        let (source, low) =
            shift.filter(|&(_, low)| low.saturating_add(bits) <= f.ty(source).width()).unwrap_or((source, 0));
        Piece::Field { source, low, reversed: swap.is_some() }
    }

    /// `high` above `self`, each of `bits`.
    fn join(&self, high: &Piece, bits: u32) -> Option<Piece> {
        match (self, high) {
            (Piece::Constant(low), Piece::Constant(high)) => Some(Piece::Constant(high.concat(low))),
            (
                &Piece::Field { source, low: a, reversed },
                &Piece::Field { source: other, low: b, reversed: too },
            ) => {
                let backward = a > b;
                (source == other && a.abs_diff(b) == bits && (bits == 8 || [reversed, too] == [backward; 2]))
                    .then_some(Piece::Field { source, low: a.min(b), reversed: backward })
            }
            _ => None,
        }
    }
}

/// The memory operand of an access that covers `first` and the bytes after it.
pub(super) fn widened(first: MemAccess, ty: Llt, others: impl IntoIterator<Item = MemAccess>) -> MemAccess {
    let flags = others.into_iter().fold(first.flags, |flags, other| flags & other.flags);
    MemAccess { flags, aliasing: Text::EMPTY, ..first.part(0, ty) }
}

fn merge(cx: &mut Editor, store: Inst) -> bool {
    let f = &*cx.b.f;
    let word = cx.b.machine.pointer_width;
    // Two words make a vector, which is cheap to come by only if it is zero.
    let width_of = |store| {
        let (value, memory) = (f.arg(store, 0), f.accesses(store).first()?.ty);
        if memory.size() == word {
            f.literal(value).filter(|literal| literal.to_i64() == Some(0)).map(|_| word)
        } else {
            scalar_access(f, store).filter(|_| f.ty(value).is_scalar()).map(|_| memory.width())
        }
    };
    let fits = |&bits: &u32| bits.is_power_of_two() && bits <= word && !cx.setting.legalized;
    let Some(bits) = width_of(store).filter(fits) else { return false };
    let is_constant = match Piece::of(f, store, bits) {
        Piece::Field { source, .. } if f.ty(source).width() < 2 * bits => return false,
        piece => matches!(piece, Piece::Constant(_)),
    };
    let Some(here) = Location::of(f, store) else { return false };
    let is_alike = |other: &Access| {
        other.is_store
            && other.bytes == here.bytes
            && f.literal(f.arg(other.inst, 0)).is_some() == is_constant
    };
    let found = accesses_before(f, store).filter(is_alike).find_map(|other| {
        let there = other.location(f);
        let distance = there.address.distance_from(&here.address);
        // The earlier store moves down to this one, so nothing between may touch its bytes.
        let can_move = distance.is_some_and(|bytes| bytes.unsigned_abs() == u64::from(here.bytes))
            && width_of(other.inst) == Some(bits)
            && !(accesses_before(f, store).take_while(|between| between.inst != other.inst))
                .any(|between| between.location(f).may_alias(&there));
        let pair =
            can_move.then(|| if distance < Some(0) { [other.inst, store] } else { [store, other.inst] })?;
        let [first, second] = pair.map(|store| Piece::of(f, store, bits));
        let joined = if cx.b.machine.endianness == Endianness::Little {
            first.join(&second, bits)
        } else {
            second.join(&first, bits)
        };
        Some((pair, joined?))
    });
    let Some(([first, second], piece)) = found else { return false };
    let ty = if bits == word { Llt::vector(2, Llt::scalar(word)) } else { Llt::scalar(2 * bits) };
    let pointer = f.arg(first, 1);
    if !cx.allows(Opcode::G_STORE, &[ty, f.ty(pointer)], Some(ty))
        || ty.is_vector() && !cx.setting.has_legality()
    {
        return false;
    }
    let access = widened(f.accesses(first)[0], ty, [f.accesses(second)[0]]);
    cx.b.before(store);
    let value = match piece {
        Piece::Constant(bits) => cx.b.constant(ty, bits.zext_or_trunc(ty.width())),
        Piece::Field { source, low, reversed } => {
            let shifted = cx.b.shift(Opcode::G_LSHR, source, low);
            let field = cx.b.cast(Opcode::G_TRUNC, ty, shifted);
            if reversed { cx.b.unary(Opcode::G_BSWAP, field) } else { field }
        }
    };
    cx.b.store(value, pointer, access);
    [first, second].into_iter().for_each(|old| cx.b.erase(old));
    true
}
