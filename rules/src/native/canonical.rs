//! Copies, operand order, and the pairing of instructions that share their operands.

use gisel::mir::{Constraint, Flags, FloatFormat, Function, Inst, Opcode, Operand, Reg, RegMode, Traits};
use gisel::rule::{Editor, Native};
use gisel::semantics::Encoding;

use super::Target;

const THROUGH: &[Opcode] = &[];

pub(super) static COMBINES: &[Native] = &[
    native!(
        "canonical",
        "propagate_copy",
        "A copy between virtual registers of one type is its source.",
        [COPY],
        propagate_copy
    ),
    native!("canonical", "commute_constant", "A constant goes on the right.", [G_ADD G_MUL G_AND G_OR G_XOR G_SMIN G_SMAX G_UMIN G_UMAX G_UMULH G_SMULH G_UADDSAT
        G_SADDSAT G_UADDO G_SADDO G_UMULO G_SMULO G_UADDE G_SADDE G_FADD G_FMUL G_FMA G_FMINNUM G_FMAXNUM
        G_FMINIMUM G_FMAXIMUM G_ICMP G_FCMP], commute_constant),
    native!("canonical", "pair_division", "A quotient and a remainder of the same operands share one division.", [G_UDIV G_UREM G_SDIV G_SREM], pair_division),
    native!(
        "canonical",
        "share_reciprocal",
        "With `arcp`, a divisor that is constant or repeated is inverted once.",
        [G_FDIV],
        share_reciprocal
    ),
];

/// The most users of one value that are searched for a partner.
const MAX_USERS: u32 = 16;

fn propagate_copy(cx: &mut Editor, copy: Inst) -> bool {
    let f = &*cx.b.f;
    let &[Operand::Reg(to, RegMode { sub: None, .. }), Operand::Reg(from, RegMode { sub: None, .. })] =
        f.operands(copy)
    else {
        return false;
    };
    // A register with a class and no type belongs to selected code, where it may have several definitions.
    let is_free = f.constraint(to) == Constraint::None || f.constraint(to) == f.constraint(from);
    let fires = is_free && f.ty(to) == f.ty(from) && f.ty(to).size() > 0 && to != from;
    if fires {
        cx.b.replace(copy, &[from]);
    }
    fires
}

/// Whether `reg` is a constant, or a vector built from constants.
pub(super) fn is_constant(f: &Function, reg: Reg) -> bool {
    match f.def_opcode(reg) {
        Some(Opcode::G_CONSTANT | Opcode::G_FCONSTANT) => true,
        Some(Opcode::G_BUILD_VECTOR | Opcode::G_SPLAT_VECTOR) => {
            f.def(reg).is_some_and(|def| f.arg_regs(def).all(|lane| f.literal(lane).is_some()))
        }
        _ => false,
    }
}

fn commute_constant(cx: &mut Editor, inst: Inst) -> bool {
    let f = &mut *cx.b.f;
    let first = usize::from(!f.opcode(inst).has(Traits::COMMUTATIVE));
    let (left, right) = (f.arg(inst, first), f.arg(inst, first + 1));
    if !is_constant(f, left) || is_constant(f, right) {
        return false;
    }
    if let Some(predicate) = f.args(inst)[0].predicate() {
        // A target may have only one of the two predicates.
        if cx.setting.legalized {
            return false;
        }
        f.set_arg(inst, 0, Operand::Predicate(predicate.swapped()));
    }
    f.set_arg(inst, first, right);
    f.set_arg(inst, first + 1, left);
    true
}

/// The other instructions in the block of `inst` that have `opcode` and the same second argument.
fn partners(f: &Function, inst: Inst, opcode: Opcode) -> impl Iterator<Item = Inst> {
    let divisor = f.arg(inst, 1);
    let uses = (f.use_count(divisor) <= MAX_USERS).then(|| f.uses(divisor)).into_iter().flatten();
    uses.filter(|place| place.index == 1).map(|place| place.inst).filter(move |&other| {
        other != inst && f.opcode(other) == opcode && f.block_of(other) == f.block_of(inst)
    })
}

fn pair_division(cx: &mut Editor, inst: Inst) -> bool {
    let f = &*cx.b.f;
    let (div, rem, both) = match f.opcode(inst) {
        Opcode::G_UDIV | Opcode::G_UREM => (Opcode::G_UDIV, Opcode::G_UREM, Opcode::G_UDIVREM),
        _ => (Opcode::G_SDIV, Opcode::G_SREM, Opcode::G_SDIVREM),
    };
    let (x, y, is_div) = (f.arg(inst, 0), f.arg(inst, 1), f.opcode(inst) == div);
    let partner = partners(f, inst, if is_div { rem } else { div }).find(|&other| f.arg(other, 0) == x);
    // Division by a constant becomes multiplication, unless size comes first.
    let ty = f.ty(x);
    let Some(partner) =
        partner.filter(|_| (cx.is_min_size() || !is_constant(f, y)) && cx.allows(both, &[ty], None))
    else {
        return false;
    };
    let (first, halves) = (
        if f.precedes(inst, partner) { inst } else { partner },
        if is_div { [inst, partner] } else { [partner, inst] },
    );
    let results = cx.b.before(first).values(both, Flags::empty(), &[ty, ty], &[x.into(), y.into()]);
    halves.into_iter().zip(results).for_each(|(half, result)| cx.b.replace(half, &[result]));
    true
}

fn share_reciprocal(cx: &mut Editor, inst: Inst) -> bool {
    let f = &*cx.b.f;
    let (divisor, ty) = (f.arg(inst, 1), f.ty(f.result(inst, 0)));
    let Some(format) =
        FloatFormat::of_width(ty.width()).filter(|_| !cx.setting.legalized && !cx.is_min_size())
    else {
        return false;
    };
    let one = Encoding::of(format).power_of_two(0);
    let qualifies = |&division: &Inst| {
        f.flags(division).contains(Flags::ARCP)
            && f.splat_literal(f.arg(division, 0)).is_none_or(|x| f.bits(x) != one)
    };
    if !qualifies(&inst) {
        return false;
    }
    let mut divisions: Vec<Inst> = partners(f, inst, Opcode::G_FDIV).filter(qualifies).collect();
    if divisions.is_empty() && !is_constant(f, divisor) {
        return false;
    }
    divisions.push(inst);
    let first =
        divisions.iter().fold(inst, |first, &other| if f.precedes(other, first) { other } else { first });
    let one = cx.b.before(first).float(ty, one);
    let reciprocal = cx.b.binary(Opcode::G_FDIV, one, divisor);
    for division in divisions {
        // The reciprocal may overflow although the quotient doesn't, so `nnan` and `ninf` can't stay.
        let (flags, x) = (cx.b.f.flags(division) - Flags::POISON, cx.b.f.arg(division, 0));
        let product =
            cx.b.before(division).values(Opcode::G_FMUL, flags, &[ty], &[x.into(), reciprocal.into()]);
        cx.b.replace(division, &product);
    }
    true
}
