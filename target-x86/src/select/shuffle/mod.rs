//! Everything that only moves a vector's bytes: shuffles, inserts, builds, broadcasts, concatenations, and the
//! extensions and truncations that the legalizer has turned into those.
//!
//! `gather` reads a whole tree of them as one [`mask::Mask`], `plan` finds instructions for it among the
//! guesses that `guess` makes and `step` describes, and `emit` spells them.

mod emit;
mod gather;
mod guess;
mod mask;
mod plan;
mod step;
#[cfg(test)]
mod tests;

use gisel::mir::{Inst, Opcode, Operand};
use gisel::name;
use gisel::pass::select::{Refusal, Selector};
use smallvec::SmallVec;

use super::register;
use gather::Gathered;
use guess::Level;
use plan::Plan;

fn level(cx: &Selector<'_>) -> Level {
    let levels =
        [(name!("avx2"), Level::Avx2), (name!("sse4.1"), Level::Sse41), (name!("ssse3"), Level::Ssse3)];
    levels
        .into_iter()
        .find(|&(feature, _)| cx.features().has(feature))
        .map_or(Level::Sse2, |(_, level)| level)
}

fn planned(cx: &Selector<'_>, root: Inst, absorbs: bool) -> Result<(Gathered, Plan), Refusal> {
    let gathered =
        Gathered::new(cx, root, absorbs).ok_or_else(|| Refusal::new("it does more than move bytes"))?;
    let plan = plan::remembered(level(cx), &gathered.sources, &gathered.mask);
    Ok((gathered, plan))
}

/// Yields the matched value `args[0]`, whose instruction only moves bytes.
pub(super) fn shuffle(cx: &mut Selector<'_>, args: &[Operand]) -> Result<(), Refusal> {
    let f = cx.function();
    let root = f.def(register(args[0])?).ok_or_else(|| Refusal::new("its operand has no definition"))?;
    let (mut gathered, mut plan) = planned(cx, root, true)?;
    // Shuffles that were written one after another may be cheaper that way than any plan for their product.
    let has_shuffle = gathered.absorbed.iter().any(|&inst| f.opcode(inst) == Opcode::G_SHUFFLE_VECTOR);
    if has_shuffle && plan.cost as usize > 2 * (gathered.absorbed.len() + 1) {
        let alone = planned(cx, root, false)?;
        let others = gathered.absorbed.iter().map(|&inst| Ok(planned(cx, inst, false)?.1.cost));
        if alone.1.cost + others.sum::<Result<u32, Refusal>>()? < plan.cost {
            (gathered, plan) = alone;
        }
    }
    let result = emit::Emitter::run(cx, level(cx), &gathered, &plan)?;
    cx.give(&[result.into()]);
    Ok(())
}

/// Yields a register of the root's size that is filled with the bits `args[0]`.
pub(super) fn fill(cx: &mut Selector<'_>, args: &[Operand]) -> Result<(), Refusal> {
    let (f, misfit) = (cx.function(), || {
        Refusal::new("`Fill` takes 8, 16, 32 or 64 bits, under a root that is a vector of 128 or 256")
    });
    let literal = match args[0] {
        Operand::Int(literal) if matches!(literal.width(), 8 | 16 | 32 | 64) => literal,
        _ => return Err(misfit()),
    };
    let (lane, unit) =
        (f.bits(literal).to_u64().ok_or_else(misfit)?.to_le_bytes(), literal.width() as usize / 8);
    let ty = f
        .result_regs(cx.root())
        .map(|result| f.ty(result))
        .find(|ty| ty.is_vector() && matches!(ty.size(), 128 | 256))
        .ok_or_else(misfit)?;
    let bytes: SmallVec<[u8; 32]> =
        lane.into_iter().take(unit).cycle().take(ty.size() as usize / 8).collect();
    let result = emit::constant(cx, &bytes)?;
    cx.give(&[result.into()]);
    Ok(())
}
