//! Work that one instruction can share between generic ones which don't feed each other, so that no `match`
//! reaches them all.

use std::iter::successors;

use gisel::mir::{Function, Inst, Opcode, Operand, Reg, Traits};
use gisel::pass::select::{Refusal, Selector};

use super::{address, register};

/// The most instructions, and the most readers of one value, that a search looks at.
const WINDOW: usize = 32;

/// The one reader of `condition`, if that is in the block of `def`.
fn local_reader(f: &Function, condition: Reg, def: Inst) -> Option<Inst> {
    f.users(condition).next().filter(|&user| f.has_one_use(condition) && f.block_of(user) == f.block_of(def))
}

/// Whether `value` can be computed at the one reader of `condition` instead, which tests it.
pub(super) fn can_sink(f: &Function, value: Reg, condition: Reg) -> bool {
    let Some((def, reader)) = f.def(value).and_then(|def| Some((def, local_reader(f, condition, def)?)))
    else {
        return false;
    };
    let is_later = |user: Inst| {
        Some(user) == f.def(condition)
            || f.block_of(user) != f.block_of(def)
            || f.opcode(user).is_phi()
            || !f.precedes(user, reader)
    };
    matches!(f.opcode(reader), Opcode::G_BRCOND | Opcode::G_SELECT)
        && f.use_count(value) as usize <= WINDOW
        && f.users(value).all(is_later)
}

fn store_of(f: &Function, value: Reg) -> Option<Inst> {
    f.users(value).take(2).find(|&user| f.opcode(user) == Opcode::G_STORE)
}

/// Whether `value` is only stored where `loaded` came from and tested by `condition`, and that load and store can
/// both wait for the branch on `condition`.
pub(super) fn is_updated_in_place(f: &Function, value: Reg, loaded: Reg, condition: Reg) -> Option<bool> {
    let (load, store) = (f.def_by(loaded, Opcode::G_LOAD)?, store_of(f, value)?);
    let branch = local_reader(f, condition, load).filter(|&user| f.opcode(user) == Opcode::G_BRCOND)?;
    let is_plain = |inst| matches!(f.accesses(inst), [access] if access.is_simple() && access.ty.size() == f.ty(value).size());
    // The constants for the successors' phis are selected already.
    let is_constant = |inst| {
        f.opcode(inst).index().is_none() && f.result_regs(inst).count() == 1 && f.arg_regs(inst).count() == 0
    };
    let between = successors(f.next_inst(load), |&inst| f.next_inst(inst));
    let mut between =
        between.filter(|&inst| !f.opcode(inst).has(Traits::DEBUG) && !is_constant(inst)).take(WINDOW);
    Some(
        f.has_one_use(loaded)
            && f.users(value).all(|user| user == store || Some(user) == f.def(condition))
            && f.args(store) == [value.into(), f.args(load)[0]]
            && is_plain(load)
            && is_plain(store)
            && between.find(|&inst| f.has_effects(inst)) == Some(store)
            && between
                .find(|&inst| inst == branch || f.has_effects(inst) || f.opcode(inst).has(Traits::LOADS))
                == Some(branch),
    )
}

/// `Updated(value, loaded)`: yields the address of both, and takes over the store of `value`.
pub(super) fn updated(cx: &mut Selector<'_>, args: &[Operand]) -> Result<(), Refusal> {
    let f = cx.function();
    let pair = store_of(f, register(args[0])?).zip(f.def_by(register(args[1])?, Opcode::G_LOAD));
    let (store, load) =
        pair.ok_or_else(|| Refusal::new("`Updated` takes a stored value and a loaded one"))?;
    let accesses = [f.accesses(store), f.accesses(load)].concat();
    let address = address::operands(cx, f.arg(load, 0), false)?;
    cx.give(&address);
    accesses.into_iter().for_each(|access| cx.describe(access));
    cx.function_mut().erase(store);
    Ok(())
}

/// The result of an earlier `opcode` on the same two arguments as `value`, if nothing reads it before `value` is made.
pub(super) fn sibling(f: &Function, value: Reg, opcode: Opcode) -> Option<Reg> {
    let def = f.def(value)?;
    let &[Operand::Reg(a, _), Operand::Reg(b, _)] = f.args(def) else { return None };
    let is_before =
        |inst: Inst| f.block_of(inst) == f.block_of(def) && !f.opcode(inst).is_phi() && f.precedes(inst, def);
    let has_same_args = |inst| f.args(inst) == [a.into(), b.into()] || f.args(inst) == [b.into(), a.into()];
    let twin = f
        .users(a)
        .take(WINDOW)
        .find(|&user| f.opcode(user) == opcode && is_before(user) && has_same_args(user))?;
    f.result_regs(twin)
        .next()
        .filter(|&result| f.use_count(result) as usize <= WINDOW && !f.users(result).any(is_before))
}
