//! Values that are put together byte by byte, and are really one load or one byte swap.

use gisel::analysis::{Location, accesses_before};
use gisel::mir::{Endianness, Function, Inst, Llt, Opcode, Reg};
use gisel::rule::{Editor, Native};
use smallvec::SmallVec;

use super::Target;
use super::demand::constant_arg;
use super::loads::{byte_offset, scalar_access};
use super::stores::widened;

const THROUGH: &[Opcode] = &[
    Opcode::G_OR,
    Opcode::G_AND,
    Opcode::G_SHL,
    Opcode::G_LSHR,
    Opcode::G_ROTL,
    Opcode::G_ZEXT,
    Opcode::G_ANYEXT,
    Opcode::G_TRUNC,
    Opcode::G_BSWAP,
    Opcode::G_LOAD,
    Opcode::G_ZEXTLOAD,
];

pub(super) static COMBINES: &[Native] = &[
    native!(
        "bytes",
        "bytes_to_swap",
        "Shifts and masks that reverse the bytes of a value, or of its halves, are a byte swap.",
        [G_OR],
        to_swap
    ),
    native!(
        "bytes",
        "bytes_to_load",
        "Adjacent loads that are shifted into one value are one load, perhaps with a byte swap.",
        [G_OR],
        to_load
    ),
];

/// How many instructions deep a byte is followed.
const MAX_DEPTH: u32 = 10;

/// Where one byte of a value comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Byte {
    Zero,
    /// This byte of a register, counted from the least significant.
    Of(Reg, u8),
    Unknown,
}

/// The bytes of a scalar of at most 64 bits. Those past its width are zero.
type Bytes = [Byte; 8];

/// The bytes of `reg`, looking through the instructions that nothing else uses.
fn bytes_of(f: &Function, reg: Reg, depth: u32) -> Option<Bytes> {
    let ty = f.ty(reg);
    if !ty.is_scalar() || !ty.width().is_multiple_of(8) || ty.width() > 64 {
        return None;
    }
    let count = ty.width() as usize / 8;
    let each =
        |byte: &dyn Fn(usize) -> Byte| std::array::from_fn(|i| if i < count { byte(i) } else { Byte::Zero });
    let own = |i: usize| Byte::Of(reg, i as u8);
    let Some(def) = f.def(reg).filter(|_| depth == 0 || depth < MAX_DEPTH && f.has_one_use(reg)) else {
        return Some(each(&own));
    };
    let arg = |index| bytes_of(f, f.arg(def, index), depth + 1);
    let distance = || {
        constant_arg(f, def, 1)
            .map(|n| n.to_amount())
            .filter(|&n| n.is_multiple_of(8) && n < ty.width())
            .map(|n| n as usize / 8)
    };
    Some(match f.opcode(def) {
        Opcode::G_OR => {
            let (a, b) = (arg(0)?, arg(1)?);
            if (0..count).any(|i| a[i] != Byte::Zero && b[i] != Byte::Zero) {
                return None;
            }
            each(&|i| if a[i] == Byte::Zero { b[i] } else { a[i] })
        }
        opcode @ (Opcode::G_SHL | Opcode::G_LSHR | Opcode::G_ROTL) => {
            let (n, x) = (distance()?, arg(0)?);
            each(&|i| match opcode {
                Opcode::G_SHL => i.checked_sub(n).map_or(Byte::Zero, |from| x[from]),
                Opcode::G_LSHR => x.get(i + n).copied().unwrap_or(Byte::Zero),
                _ => x[(i + count - n) % count],
            })
        }
        Opcode::G_AND => {
            let mask = constant_arg(f, def, 1)?.to_u64()?.to_le_bytes();
            let x = mask.iter().all(|&byte| byte == 0 || byte == 0xff).then(|| arg(0))??;
            each(&|i| if mask[i] == 0 { Byte::Zero } else { x[i] })
        }
        Opcode::G_ZEXT | Opcode::G_TRUNC => arg(0).map(|x| each(&|i| x[i]))?,
        Opcode::G_ANYEXT => {
            let (x, defined) = (arg(0)?, f.ty(f.arg(def, 0)).width() as usize / 8);
            each(&|i| if i < defined { x[i] } else { Byte::Unknown })
        }
        Opcode::G_BSWAP => arg(0).map(|x| each(&|i| x[count - 1 - i]))?,
        Opcode::G_ZEXTLOAD => {
            let loaded = scalar_access(f, def)?.bytes() as usize;
            each(&|i| if i < loaded { own(i) } else { Byte::Zero })
        }
        _ => each(&own),
    })
}

/// The register and byte behind each byte of the result of `or`, up to its leading zeros.
fn sources(cx: &Editor, or: Inst) -> Option<SmallVec<[(Reg, u8); 8]>> {
    let f = &*cx.b.f;
    if cx.setting.legalized || f.literal(f.arg(or, 1)).is_some() {
        return None;
    }
    let bytes = bytes_of(f, f.result(or, 0), 0)?;
    let count = bytes.iter().rposition(|&byte| byte != Byte::Zero)? + 1;
    let source = |byte: &Byte| if let Byte::Of(reg, index) = *byte { Some((reg, index)) } else { None };
    bytes[..count].iter().map(source).collect::<Option<_>>().filter(|_| count > 1 && count.is_power_of_two())
}

fn to_swap(cx: &mut Editor, or: Inst) -> bool {
    let Some(sources) = sources(cx, or) else { return false };
    let (x, ty) = (sources[0].0, cx.b.f.ty(cx.b.f.result(or, 0)));
    let part = Llt::scalar(8 * sources.len() as u32);
    let follows =
        |flip: usize| sources.iter().enumerate().all(|(i, &source)| source == (x, (i ^ flip) as u8));
    let halves = sources.len() == 4 && follows(1);
    if !(halves || follows(sources.len() - 1)) || !cx.allows(Opcode::G_BSWAP, &[Llt::S32], None) {
        return false;
    }
    let low = cx.b.before(or).cast(Opcode::G_TRUNC, part, x);
    let swapped = cx.b.unary(Opcode::G_BSWAP, low);
    let swapped = cx.b.shift(Opcode::G_ROTL, swapped, if halves { 16 } else { 0 });
    let result = cx.b.cast(Opcode::G_ZEXT, ty, swapped);
    cx.b.replace(or, &[result]);
    true
}

fn to_load(cx: &mut Editor, or: Inst) -> bool {
    let Some(sources) = sources(cx, or) else { return false };
    let f = &*cx.b.f;
    // Each byte's load, and its distance from the first byte's load.
    let origin = f.def(sources[0].0).and_then(|load| Location::of(f, load));
    let place = |&(reg, index): &(Reg, u8)| {
        let load = f.def(reg).filter(|_| f.has_one_use(reg))?;
        let (bits, low) = (scalar_access(f, load)?.ty.width(), 8 * u32::from(index));
        let start = Location::of(f, load)?.address.distance_from(&origin?.address)?;
        let within = (low < bits).then(|| byte_offset(&cx.b.machine, bits, low, 8))?;
        Some((load, start.checked_add(within.into())?, within))
    };
    let Some(places) = sources.iter().map(place).collect::<Option<SmallVec<[_; 8]>>>() else { return false };
    let steps = |step: i64| places.windows(2).all(|pair| pair[0].1.checked_add(step) == Some(pair[1].1));
    let (ascends, (first, _, within)) =
        (steps(1), if steps(1) { places[0] } else { places[places.len() - 1] });
    let loads = || places.iter().map(|&(load, ..)| load);
    if !(ascends || steps(-1)) || within != 0 || loads().any(|load| f.block_of(load) != f.block_of(first)) {
        return false;
    }
    let last = loads().fold(first, |last, load| if f.precedes(last, load) { load } else { last });
    let undisturbed: SmallVec<[Inst; 12]> =
        accesses_before(f, last).take_while(|access| !access.is_store).map(|access| access.inst).collect();
    let (part, pointer) = (Llt::scalar(8 * places.len() as u32), f.arg(first, 0));
    let swaps = ascends != (cx.b.machine.endianness == Endianness::Little);
    if !loads().all(|load| load == last || undisturbed.contains(&load))
        || !cx.allows(Opcode::G_LOAD, &[part, f.ty(pointer)], Some(part))
        || swaps && !cx.allows(Opcode::G_BSWAP, &[Llt::S32], None)
    {
        return false;
    }
    let (ty, access) =
        (f.ty(f.result(or, 0)), widened(f.accesses(first)[0], part, loads().map(|load| f.accesses(load)[0])));
    let loaded = cx.b.before(last).load(Opcode::G_LOAD, part, pointer, access);
    let ordered = if swaps { cx.b.before(or).unary(Opcode::G_BSWAP, loaded) } else { loaded };
    let result = cx.b.before(or).cast(Opcode::G_ZEXT, ty, ordered);
    cx.b.replace(or, &[result]);
    true
}
