//! Phis and branches.

use gisel::mir::{Block, Function, Inst, InstSpec, Opcode, Operand, Position, Reg, Traits};
use gisel::rule::{Editor, Native};
use smallvec::SmallVec;

use super::Target;

const THROUGH: &[Opcode] = &[];

pub(super) static COMBINES: &[Native] = &[
    native!("control", "fold_phi", "A phi of one value is that value.", [G_PHI], fold_phi),
    native!("control", "extend_phi", "The extension of a phi moves to its incoming values, if each absorbs it.", [G_ZEXT G_SEXT G_ANYEXT], extend_phi).looking_through(&[Opcode::G_PHI]),
    native!(
        "control",
        "branch_on_not",
        "A branch on a not exchanges its destinations.",
        [G_BRCOND],
        branch_on_not
    ).looking_through(&[Opcode::G_XOR]),
    native!(
        "control",
        "branch_on_constant",
        "A branch on a constant loses one of its edges.",
        [G_BRCOND],
        branch_on_constant
    ),
];

/// The most arguments of a phi that is rebuilt. Rebuilding a wider one for each edge would be quadratic.
const MAX_PHI_ARGS: usize = 512;

fn fold_phi(cx: &mut Editor, phi: Inst) -> bool {
    let f = &*cx.b.f;
    let result = f.result(phi, 0);
    if f.args(phi).len() > MAX_PHI_ARGS {
        return false;
    }
    let incoming = || f.arg_regs(phi).filter(|&value| value != result);
    let Some(value) = incoming().next().filter(|&first| incoming().all(|value| value == first)) else {
        return false;
    };
    // In a loop that nothing enters, the value can depend on the phi. Then it comes no earlier.
    let place = |inst| f.block(f.block_of(inst)).number.unwrap_or(u32::MAX);
    let fires = f.def(value).is_some_and(|def| place(def) < place(phi));
    if fires {
        cx.b.before(phi).replace(phi, &[value]);
    }
    fires
}

fn extend_phi(cx: &mut Editor, ext: Inst) -> bool {
    let f = &*cx.b.f;
    let (opcode, narrow, ty) = (f.opcode(ext), f.arg(ext, 0), f.ty(f.result(ext, 0)));
    let Some(phi) = f.def_by(narrow, Opcode::G_PHI) else { return false };
    let extends_for_free = |value: Reg| match f.def_opcode(value) {
        Some(Opcode::G_CONSTANT | Opcode::G_IMPLICIT_DEF) => true,
        Some(Opcode::G_LOAD | Opcode::G_ZEXT) => f.has_one_use(value) && f.ty(value).width() >= 8,
        Some(inner) => inner == opcode && f.has_one_use(value),
        None => false,
    };
    if cx.setting.legalized
        || !f.has_one_use(narrow)
        || f.args(phi).len() > MAX_PHI_ARGS
        || !f.arg_regs(phi).all(extends_for_free)
        || !cx.allows(Opcode::G_PHI, &[ty], None)
    {
        return false;
    }
    let mut args: SmallVec<[Operand; 8]> = f.args(phi).into();
    for pair in args.chunks_mut(2) {
        if let Some(edge) = pair[1].block().map(|block| cx.b.f.before_branches(block)) {
            pair[0] = cx.b.at(edge).value(opcode, ty, &pair[..1]).into();
        }
    }
    let wide = cx.b.f.new_reg(ty);
    cx.b.before(phi).at(Position::Before(phi)).define(Opcode::G_PHI, &[wide], &args);
    cx.b.before(ext).replace(ext, &[wide]);
    true
}

/// The `G_BR` after a `G_BRCOND`, if there is one, and where control goes when the condition is false.
fn false_edge(f: &Function, branch: Inst) -> Option<(Option<Inst>, Block)> {
    let is_code = |&inst: &Inst| !f.opcode(inst).has(Traits::DEBUG);
    let previous =
        std::iter::successors(f.previous_inst(branch), |&inst| f.previous_inst(inst)).find(is_code);
    if previous.is_some_and(|previous| f.opcode(previous).has(Traits::TERMINATOR)) {
        return None;
    }
    match std::iter::successors(f.next_inst(branch), |&inst| f.next_inst(inst)).find(is_code) {
        Some(jump) if f.opcode(jump) == Opcode::G_BR => Some((Some(jump), f.args(jump)[0].block()?)),
        Some(_) => None,
        None => Some((None, f.next_block(f.block_of(branch))?)),
    }
}

/// Makes the block of `branch` go to `target` where it would have gone on past `branch`.
fn redirect(f: &mut Function, branch: Inst, jump: Option<Inst>, target: Block) {
    match jump {
        Some(jump) => f.set_arg(jump, 0, target),
        None => {
            let (end, location) = (Position::End(f.block_of(branch)), f.debug_location(branch));
            f.insert(end, InstSpec::new(Opcode::G_BR, &[], &[target.into()]).located(location));
        }
    }
}

fn branch_on_not(cx: &mut Editor, branch: Inst) -> bool {
    let f = &mut *cx.b.f;
    let Some(not) = f.def_by(f.arg(branch, 0), Opcode::G_XOR) else { return false };
    let inverts = f.literal(f.arg(not, 1)).is_some_and(|mask| mask.width() == 1 && mask.to_i64() != Some(0));
    let (true, Some((jump, otherwise)), Some(target)) =
        (inverts, false_edge(f, branch), f.args(branch)[1].block())
    else {
        return false;
    };
    f.set_arg(branch, 0, f.arg(not, 0));
    f.set_arg(branch, 1, otherwise);
    redirect(f, branch, jump, target);
    true
}

fn phis(f: &Function, block: Block) -> impl Iterator<Item = Inst> {
    f.block_insts(block).take_while(|&inst| f.opcode(inst).is_phi())
}

fn branch_on_constant(cx: &mut Editor, branch: Inst) -> bool {
    let f = &mut *cx.b.f;
    let Some(condition) = f.literal(f.arg(branch, 0)) else { return false };
    let (Some((jump, otherwise)), Some(target)) = (false_edge(f, branch), f.args(branch)[1].block()) else {
        return false;
    };
    let (taken, dropped) = if f.bits(condition).bit(0) { (target, otherwise) } else { (otherwise, target) };
    // A phi's last incoming value stays with its edge, so that no phi is ever empty.
    let can_lose_edge =
        |phi| (4..=MAX_PHI_ARGS).contains(&f.args(phi).len()) && f.opcode(phi) == Opcode::G_PHI;
    let block = f.block_of(branch);
    if taken != dropped {
        if !phis(f, dropped).all(can_lose_edge) {
            return false;
        }
        for phi in phis(f, dropped).collect::<Vec<_>>() {
            let kept = f.args(phi).chunks(2).filter(|pair| pair[1] != Operand::Block(block));
            let kept: Vec<Operand> = kept.flatten().copied().collect();
            f.set_operands(phi, &[f.results(phi)[0]], &kept);
        }
        let successors = &mut f.block_mut(block).successors;
        successors.retain(|successor| successor.block != dropped);
        successors.iter_mut().for_each(|successor| successor.probability = None);
    }
    redirect(f, branch, jump, taken);
    cx.b.erase(branch);
    true
}
