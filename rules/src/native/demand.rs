//! Simplifications from the bits and lanes that users need.

use gisel::analysis::{FlagPolicy, demanded_of_arg, splat_source};
use gisel::mir::{Bits, Flags, Function, Inst, Llt, Opcode, Operand, Reg};
use gisel::rule::{Editor, Native};

use super::Target;
use super::canonical::is_constant;

const THROUGH: &[Opcode] = &[Opcode::G_AND, Opcode::G_OR, Opcode::G_XOR, Opcode::G_SEXT_INREG];

pub(super) static COMBINES: &[Native] = &[
    native!("demand", "simplify_demanded_logic", "Logic with a constant goes, or takes a cheaper constant, where users need only some bits.", [G_AND G_OR G_XOR], simplify_logic),
    native!("demand", "weaken_demanded_extension", "An extension, or an arithmetic shift, need not fill bits that no user reads.", [G_ZEXT G_SEXT G_SEXT_INREG G_ASHR], weaken_extension),
    native!("demand", "shrink_demanded_operation", "Arithmetic wider than a register shrinks, if users need only its low word.", [G_ADD G_SUB G_MUL], shrink_operation),
    native!("demand", "bypass_undemanded_operand", "One user reads past an operation that changes none of the bits it needs.", [G_TRUNC G_AND G_SHL G_LSHR G_SEXT_INREG], bypass_operand),
    native!("demand", "drop_undemanded_lanes", "A lane that no user reads is not inserted, built or shuffled.", [G_INSERT_VECTOR_ELT G_BUILD_VECTOR G_SHUFFLE_VECTOR], drop_lanes),
];

/// The constant in every lane of argument `index`.
pub(super) fn constant_arg(f: &Function, inst: Inst, index: usize) -> Option<Bits> {
    Some(f.bits(f.splat_literal(f.args(inst).get(index)?.reg()?)?))
}

/// The bits of the result of `inst` that are needed, unless that is all of them.
fn partial_demand(cx: &mut Editor, inst: Inst) -> Option<Bits> {
    let demanded = cx.analyses.demanded_bits_with(cx.b.f, cx.b.f.result(inst, 0), FlagPolicy::Drop);
    (!demanded.is_ones()).then_some(demanded)
}

/// Replaces `inst` by a value that differs only in bits that are not demanded. The flags that may have
/// relied on those bits are dropped.
pub(super) fn replace_partly(cx: &mut Editor, inst: Inst, build: impl FnOnce(&mut Editor) -> Reg) -> bool {
    let mut users = Vec::new();
    cx.analyses.partial_users(cx.b.f, cx.b.f.result(inst, 0), &mut users);
    for user in users {
        cx.b.f.set_flags(user, cx.b.f.flags(user) - Flags::POISON);
    }
    cx.b.before(inst);
    let value = build(cx);
    cx.b.replace(inst, &[value]);
    true
}

/// Whether the `demanded` bits of the result of `inst` are those of its first argument.
fn passes_through(f: &Function, inst: Inst, demanded: &Bits) -> bool {
    match f.opcode(inst) {
        Opcode::G_AND => constant_arg(f, inst, 1).is_some_and(|mask| demanded.and(&mask.not()).is_zero()),
        Opcode::G_OR | Opcode::G_XOR => constant_arg(f, inst, 1).is_some_and(|c| demanded.and(&c).is_zero()),
        Opcode::G_SEXT_INREG => {
            f.args(inst)[1].imm().is_some_and(|bits| demanded.lshr(bits as u32).is_zero())
        }
        _ => false,
    }
}

/// How many bytes an immediate for `constant` takes, on a machine that sign-extends them.
fn immediate_bytes(constant: &Bits) -> u32 {
    let magnitude = if constant.is_negative() { constant.not() } else { constant.clone() };
    let is_zero_extension = constant.count_ones() == constant.not().trailing_zeros()
        && [8, 16, 32].contains(&constant.count_ones());
    match constant.width() - magnitude.leading_zeros() {
        _ if is_zero_extension => 0,
        0..8 => 1,
        8..32 => 4,
        _ => 8,
    }
}

fn simplify_logic(cx: &mut Editor, inst: Inst) -> bool {
    let (opcode, x) = (cx.b.f.opcode(inst), cx.b.f.arg(inst, 0));
    let Some(constant) = constant_arg(cx.b.f, inst, 1) else { return false };
    let Some(demanded) = partial_demand(cx, inst) else { return false };
    let (ty, known) = (cx.b.f.ty(x), cx.analyses.known_bits(cx.b.f, x));
    let changed = match opcode {
        Opcode::G_AND => constant.not().and(&known.zeros().not()),
        Opcode::G_OR => constant.and(&known.ones().not()),
        _ => constant.clone(),
    };
    if demanded.and(&changed).is_zero() {
        return replace_partly(cx, inst, |_| x);
    }
    if !ty.is_scalar() {
        return false;
    }
    let result = cx.analyses.known_bits(cx.b.f, cx.b.f.result(inst, 0));
    if demanded.and(&result.zeros().or(&result.ones()).not()).is_zero() {
        return replace_partly(cx, inst, |cx| cx.b.constant(ty, result.ones()));
    }
    let candidates = [constant.or(&demanded.not()), constant.and(&demanded)];
    let cost = |constant: &Bits| if constant.is_ones() { 0 } else { immediate_bytes(constant) + 1 };
    match candidates.into_iter().min_by_key(cost).filter(|cheaper| cost(cheaper) < cost(&constant)) {
        Some(cheaper) => replace_partly(cx, inst, |cx| {
            let cheaper = cx.b.constant(ty, cheaper);
            cx.b.binary(opcode, x, cheaper)
        }),
        None => false,
    }
}

fn weaken_extension(cx: &mut Editor, inst: Inst) -> bool {
    let Some(demanded) = partial_demand(cx, inst) else { return false };
    let f = &*cx.b.f;
    let (opcode, x, ty) = (f.opcode(inst), f.arg(inst, 0), f.ty(f.result(inst, 0)));
    let needs_none_above = |bits: u32| demanded.lshr(bits).is_zero();
    match opcode {
        Opcode::G_SEXT_INREG => passes_through(f, inst, &demanded) && replace_partly(cx, inst, |_| x),
        Opcode::G_ASHR => {
            let amount = f.arg(inst, 1);
            constant_arg(f, inst, 1)
                .is_some_and(|n| needs_none_above(ty.width().saturating_sub(n.to_amount())))
                && cx.may_build(Opcode::G_LSHR, &[ty, f.ty(amount)])
                && replace_partly(cx, inst, |cx| cx.b.binary(Opcode::G_LSHR, x, amount))
        }
        _ => {
            needs_none_above(f.ty(x).width())
                && cx.may_build(Opcode::G_ANYEXT, &[ty, f.ty(x)])
                && replace_partly(cx, inst, |cx| cx.b.cast(Opcode::G_ANYEXT, ty, x))
        }
    }
}

fn shrink_operation(cx: &mut Editor, inst: Inst) -> bool {
    let (opcode, ty) = (cx.b.f.opcode(inst), cx.b.f.ty(cx.b.f.result(inst, 0)));
    let word = Llt::scalar(cx.b.machine.pointer_width);
    if ty.width() <= word.width() || !ty.is_scalar() || cx.setting.legalized {
        return false;
    }
    partial_demand(cx, inst).is_some_and(|demanded| demanded.lshr(word.width()).is_zero())
        && replace_partly(cx, inst, |cx| {
            let [x, y] = [0, 1].map(|index| cx.b.cast(Opcode::G_TRUNC, word, cx.b.f.arg(inst, index)));
            let narrow = cx.b.binary(opcode, x, y);
            cx.b.cast(Opcode::G_ANYEXT, ty, narrow)
        })
}

fn bypass_operand(cx: &mut Editor, inst: Inst) -> bool {
    let f = &mut *cx.b.f;
    let skippable = |&def: &Inst| {
        matches!(f.opcode(def), Opcode::G_AND | Opcode::G_OR | Opcode::G_XOR | Opcode::G_SEXT_INREG)
    };
    // In another block, the bypass would keep a second value alive.
    let Some(operand) =
        f.def(f.arg(inst, 0)).filter(skippable).filter(|&def| f.block_of(def) == f.block_of(inst))
    else {
        return false;
    };
    let everything = Bits::ones(f.ty(f.result(inst, 0)).width());
    let fires = passes_through(f, operand, &demanded_of_arg(f, inst, 0, &everything));
    if fires {
        f.set_arg(inst, 0, f.arg(operand, 0));
        f.set_flags(inst, f.flags(inst) - Flags::POISON);
    }
    fires
}

fn drop_lanes(cx: &mut Editor, inst: Inst) -> bool {
    let (vector, opcode) = (cx.b.f.result(inst, 0), cx.b.f.opcode(inst));
    let demanded = cx.analyses.demanded_lanes(cx.b.f, vector);
    if demanded.is_ones() {
        return false;
    }
    let f = &*cx.b.f;
    let mut args = f.args(inst).to_vec();
    match (opcode, args.last_mut()) {
        (Opcode::G_INSERT_VECTOR_ELT, _) => {
            let lane = constant_arg(f, inst, 2).map(|lane| lane.to_amount());
            let fires = lane.is_some_and(|lane| !demanded.bit(lane));
            if fires {
                cx.b.replace(inst, &[cx.b.f.arg(inst, 0)]);
            }
            return fires;
        }
        // A splat or a constant is cheapest whole, and a legal shuffle may be legal only as it is.
        _ if cx.setting.legalized || is_constant(f, vector) || splat_source(f, vector).is_some() => {
            return false;
        }
        (_, Some(Operand::Mask(mask))) => {
            let lanes = (0..).zip(f.mask(*mask)).map(|(lane, source)| source.filter(|_| demanded.bit(lane)));
            *mask = cx.b.f.intern_mask(&lanes.collect::<Vec<_>>());
        }
        _ => {
            for (lane, arg) in (0..).zip(&mut args) {
                let f = &*cx.b.f;
                let is_wasted =
                    |&scalar: &Reg| !demanded.bit(lane) && f.def_by(scalar, Opcode::G_IMPLICIT_DEF).is_none();
                if let Some(ty) = arg.reg().filter(is_wasted).map(|scalar| f.ty(scalar)) {
                    *arg = cx.b.before(inst).undef(ty).into();
                }
            }
        }
    }
    let fires = args != cx.b.f.args(inst);
    if fires {
        cx.b.f.set_operands(inst, &[vector.into()], &args);
    }
    fires
}
