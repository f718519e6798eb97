//! Demanded bits: changing any other bit of an argument changes no demanded bit of the result.

use super::{Outcome, Sample};
use crate::analysis::{Analyses, FlagPolicy, demanded_of_arg};
use crate::mir::{Bits, Flags, Inst, Llt, Opcode, Operand};

const S4: Llt = Llt::scalar(4);

/// Checks argument `index` of `inst`, whose other register arguments are `others`.
fn check(sample: &Sample, inst: Inst, index: usize, others: &[u64]) {
    let outcome = |value| {
        let mut values = others.to_vec();
        values.insert(index, value);
        sample.outcome(inst, &values)
    };
    let outcomes: Vec<Outcome> = (0..16).map(outcome).collect();
    let width = sample.f.ty(sample.f.result(inst, 0)).width();
    for demanded in (0..1 << width).map(|mask| Bits::new(width, mask)) {
        let needed = demanded_of_arg(&sample.f, inst, index, &demanded).to_u64().unwrap() as usize;
        let seen = |value: usize| match &outcomes[value] {
            Outcome::Values(results) => Some(results[0].and(&demanded)),
            _ => None,
        };
        for value in 0..16 {
            assert_eq!(
                seen(value),
                seen(value & needed),
                "{} of {value}, {others:?}: {demanded:?}",
                sample.f.opcode(inst)
            );
        }
    }
}

#[test]
fn binary_operations_need_only_the_demanded_bits() {
    use Opcode as O;
    for opcode in [O::G_AND, O::G_OR, O::G_XOR, O::G_ADD, O::G_SUB, O::G_MUL, O::G_SHL, O::G_LSHR, O::G_ASHR]
    {
        for (other, is_constant, index) in (0..64).map(|n| (n % 16, n & 16 != 0, usize::from(n >= 32))) {
            let mut sample = Sample::new();
            let mut args = [
                sample.argument(S4),
                if is_constant { sample.constant(S4, other) } else { sample.argument(S4) },
            ];
            args.swap(0, index);
            let inst = sample.push(opcode, Flags::empty(), &[S4], &args.map(Operand::from));
            check(&sample, inst, index, &[other]);
        }
    }
}

#[test]
fn a_select_needs_only_the_demanded_bits_of_its_arms() {
    let mut sample = Sample::new();
    let args = [Llt::S1, S4, S4].map(|ty| Operand::from(sample.argument(ty)));
    let inst = sample.push(Opcode::G_SELECT, Flags::empty(), &[S4], &args);
    for (index, condition, other) in (0..64).map(|n| (1 + usize::from(n >= 32), n / 16 % 2, n % 16)) {
        check(&sample, inst, index, &[condition, other]);
    }
}

#[test]
fn casts_need_only_the_demanded_bits() {
    let casts = [(Opcode::G_TRUNC, 2), (Opcode::G_ZEXT, 6), (Opcode::G_SEXT, 6), (Opcode::G_ANYEXT, 6)];
    let mut sample = Sample::new();
    let x = Operand::from(sample.argument(S4));
    for (opcode, width) in casts {
        let inst = sample.push(opcode, Flags::empty(), &[Llt::scalar(width)], &[x]);
        check(&sample, inst, 0, &[]);
    }
    for bits in 1..4 {
        let inst = sample.push(Opcode::G_SEXT_INREG, Flags::empty(), &[S4], &[x, Operand::Imm(bits)]);
        check(&sample, inst, 0, &[]);
    }
}

#[test]
fn demand_is_the_union_over_users_and_a_flag_demands_everything() {
    let mut sample = Sample::new();
    let (x, three) = (sample.argument(Llt::S8), sample.constant(Llt::S8, 3));
    sample.value(Opcode::G_AND, Llt::S8, &[x.into(), three.into()]);
    let shift = sample.push(Opcode::G_LSHR, Flags::EXACT, &[Llt::S8], &[x.into(), three.into()]);
    sample.value(Opcode::G_TRUNC, Llt::S1, &[sample.f.result(shift, 0).into()]);
    let mut analyses = Analyses::new(sample.machine);
    assert_eq!(analyses.demanded_bits(&sample.f, x), Bits::ones(8));
    assert_eq!(analyses.demanded_bits_with(&sample.f, x, FlagPolicy::Drop), Bits::new(8, 0b1011));
    let mut users = Vec::new();
    analyses.partial_users(&sample.f, x, &mut users);
    assert!(users.contains(&shift));
}
