//! Constants in memory.

use gisel::mir::{Bits, Function, Llt, MemAccess, MemFlags, Operand};
use gisel::name;
use gisel::pass::select::{Refusal, Selector};

use super::address::based;

/// Yields the address of a constant with `lanes`, which have one width of at most 128 bits.
pub(super) fn give_lanes(cx: &mut Selector<'_>, lanes: &[Bits]) -> Result<(), Refusal> {
    let typed = |lane: &Bits| Some(format!("i{} {}", lane.width(), lane.to_u128()?));
    let items: Vec<_> = lanes.iter().map(typed).collect::<Option<_>>().ok_or_else(not_constant)?;
    let width = lanes.first().ok_or_else(not_constant)?.width();
    let value = match &items[..] {
        [scalar] => scalar.clone(),
        _ => format!("<{} x i{width}> <{}>", items.len(), items.join(", ")),
    };
    let ty = Llt::scalar(width * lanes.len() as u32);
    let align = u64::from(ty.size().div_ceil(8)).next_power_of_two();
    let entry = cx.pool_entry(value, align);
    let f = cx.function_mut();
    let (symbol, base) = (f.intern_symbol(entry), f.add_text("constant-pool"));
    cx.give(&based(Operand::phys(name!("rip")), symbol));
    cx.describe(MemAccess { base, ..MemAccess::new(MemFlags::LOAD, ty, align) });
    Ok(())
}

/// The lanes of a constant operand. One that is undefined is zero.
fn lanes(f: &Function, constant: Operand) -> Result<Vec<Bits>, Refusal> {
    let bits = |reg| f.literal(reg).map(|literal| f.bits(literal));
    match constant {
        Operand::Int(literal) => Ok(vec![f.bits(literal)]),
        Operand::Reg(reg, _) if let Some(scalar) = bits(reg) => Ok(vec![scalar]),
        Operand::Reg(reg, _) if let Some(vector) = f.def_by(reg, gisel::mir::Opcode::G_BUILD_VECTOR) => {
            let undefined = |lane| {
                f.def_by(lane, gisel::mir::Opcode::G_IMPLICIT_DEF).map(|_| Bits::zero(f.ty(lane).width()))
            };
            f.arg_regs(vector)
                .map(|lane| bits(lane).or_else(|| undefined(lane)).ok_or_else(not_constant))
                .collect()
        }
        _ => Err(not_constant()),
    }
}

fn not_constant() -> Refusal {
    Refusal::new("the constant pool was given something that it can't hold")
}

pub(super) fn pool(cx: &mut Selector<'_>, args: &[Operand]) -> Result<(), Refusal> {
    give_lanes(cx, &lanes(cx.function(), args[0])?)
}

pub(super) fn pool_splat(cx: &mut Selector<'_>, args: &[Operand]) -> Result<(), Refusal> {
    let lane = lanes(cx.function(), args[0])?.swap_remove(0);
    give_lanes(cx, &vec![lane.clone(); (128 / lane.width()) as usize])
}
