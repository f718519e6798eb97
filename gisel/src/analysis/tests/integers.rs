//! Known bits, sign bits, never-zero and never-poison.

use super::{Outcome, Sample, each_combination};
use crate::analysis::facts::{Facts, derive};
use crate::analysis::{Analyses, KnownBits};
use crate::mir::{
    Arity, Bits, BooleanContents, Flags, Inst, IntPredicate, Kind, Llt, MAX_TYPES, Opcode, Operand, Slot,
    Traits,
};
use crate::semantics::{Concrete, Lane, Value};

pub(super) fn holds(facts: &Facts, value: &Bits) -> bool {
    let magnitude = if value.is_negative() { value.not() } else { value.clone() };
    value.and(&facts.bits.zeros()).is_zero()
        && value.not().and(&facts.bits.ones()).is_zero()
        && magnitude.leading_zeros() >= facts.sign_bits
        && !(facts.never_zero && value.is_zero())
}

/// Every state of knowledge about `width` bits, with the values that it allows.
fn states(width: u32) -> Vec<(Facts, Vec<u64>)> {
    let values = || 0..1u64 << width;
    let mut states = Vec::new();
    for (zeros, ones) in
        values().flat_map(|zeros| values().map(move |ones| (zeros, ones))).filter(|(z, o)| z & o == 0)
    {
        let least = Facts::from(KnownBits::new(width, zeros.into(), ones.into()));
        for (sign_bits, never_zero) in
            (least.sign_bits..=width).flat_map(|n| [(n, least.never_zero), (n, true)])
        {
            let facts = Facts { sign_bits, never_zero, never_poison: true, ..least };
            let allowed: Vec<u64> =
                values().filter(|&value| holds(&facts, &Bits::new(width, value))).collect();
            // Where two states allow the same values, the one that says more is the harder test.
            states.retain(|(_, others)| *others != allowed);
            states.extend((!allowed.is_empty()).then_some((facts, allowed)));
        }
    }
    states
}

/// Checks what is derived for `inst` from every state of its arguments. Returns how often that was anything.
fn check(sample: &Sample, inst: Inst) -> usize {
    let f = &sample.f;
    let args: Vec<_> = f.arg_regs(inst).collect();
    let widths: Vec<u32> = args.iter().map(|&arg| f.ty(arg).width()).collect();
    let key =
        |values: &[u64]| values.iter().zip(&widths).rev().fold(0, |key, (&x, &w)| key << w | x as usize);
    let everything: Vec<Vec<u64>> = widths.iter().map(|width| (0..1 << width).collect()).collect();
    let mut outcomes = Vec::new();
    each_combination(&everything.iter().map(Vec::as_slice).collect::<Vec<_>>(), |values| {
        outcomes.push(sample.outcome(inst, values));
    });
    let states: Vec<_> = widths.iter().map(|&width| states(width)).collect();
    let states: Vec<Vec<_>> = states.iter().map(|states| states.iter().collect()).collect();
    let mut informative = 0;
    each_combination(&states.iter().map(Vec::as_slice).collect::<Vec<_>>(), |given| {
        let of = |reg| given[args.iter().position(|&arg| arg == reg).unwrap()].0;
        for (index, result) in f.result_regs(inst).enumerate() {
            let facts = derive(&sample.machine, f, inst, result, &of);
            if facts == Facts::unknown(facts.bits.width()) {
                continue;
            }
            informative += 1;
            each_combination(&given.iter().map(|(_, values)| &values[..]).collect::<Vec<_>>(), |values| {
                let outcome = &outcomes[key(values)];
                let is_right = match outcome {
                    Outcome::Undefined => true,
                    Outcome::Poison => !facts.never_poison,
                    Outcome::Values(results) => holds(&facts, &results[index]),
                };
                let (opcode, flags) = (f.opcode(inst), f.flags(inst));
                assert!(
                    is_right,
                    "{opcode} {flags:?} of {values:?} is {outcome:?}; from {given:?} came {facts:?}"
                );
            });
        }
    });
    informative
}

fn flag_sets(opcode: Opcode) -> &'static [Flags] {
    const NONE: Flags = Flags::empty();
    match opcode {
        Opcode::G_ADD | Opcode::G_SUB | Opcode::G_MUL | Opcode::G_SHL | Opcode::G_TRUNC => {
            &[NONE, Flags::NUW, Flags::NSW]
        }
        Opcode::G_LSHR | Opcode::G_ASHR | Opcode::G_UDIV | Opcode::G_SDIV => &[NONE, Flags::EXACT],
        Opcode::G_ZEXT => &[NONE, Flags::NNEG],
        Opcode::G_OR => &[NONE, Flags::DISJOINT],
        _ => &[NONE],
    }
}

#[test]
fn every_integer_opcode_is_sound_for_every_state_of_its_arguments() {
    let mut informative = 0;
    for opcode in Opcode::all().filter(|opcode| opcode.is_generic()) {
        let info = opcode.info();
        let is_integer = |kind: &Kind| matches!(kind, Kind::Any | Kind::Int | Kind::Bool | Kind::Amount);
        let registers = info.uses.iter().filter(|slot| matches!(slot, Slot::Reg(_))).count();
        let unmodelled =
            opcode.name().contains("REDUCE") || opcode.name().contains("FIX") || opcode == Opcode::G_BSWAP;
        if info.arity != Arity::Fixed
            || info.defs.is_empty()
            || registers == 0
            || unmodelled
            || info.uses.contains(&Slot::Mask)
            || !info.kinds.iter().all(is_integer)
            || info.traits.intersects(Traits::LOADS | Traits::STORES | Traits::SIDE_EFFECTS)
        {
            continue;
        }
        let widths: Vec<u32> = (1..=[5, 3, 2][registers - 1]).collect();
        each_combination(&vec![&widths[..]; info.kinds.len()], |widths| {
            let mut types = [Llt::UNTYPED; MAX_TYPES];
            types.iter_mut().zip(widths).for_each(|(ty, &width)| *ty = Llt::scalar(width));
            let immediates = match opcode {
                Opcode::G_SEXT_INREG | Opcode::G_ASSERT_ZEXT | Opcode::G_ASSERT_SEXT => 1..widths[0],
                Opcode::G_ASSERT_ALIGN => 1..3,
                Opcode::G_EXTRACT | Opcode::G_INSERT => 0..0,
                Opcode::G_SCMP | Opcode::G_UCMP if widths[0] == 1 => 0..0,
                _ => 0..u32::from(opcode.check_types(&types, 0).is_ok()),
            };
            for (immediate, &flags) in
                immediates.flat_map(|n| flag_sets(opcode).iter().map(move |flags| (n, flags)))
            {
                let mut sample = Sample::new();
                sample.machine.scalar_booleans =
                    [BooleanContents::ZeroOrOne, BooleanContents::ZeroOrAllOnes][widths[0] as usize % 2];
                let ty = |slot: &Slot| {
                    if let Slot::Reg(index) = slot { types[*index as usize] } else { Llt::UNTYPED }
                };
                let args = info.uses.iter().map(|slot| match slot {
                    Slot::Reg(_) => sample.argument(ty(slot)).into(),
                    Slot::IntPredicate => IntPredicate::Slt.into(),
                    _ => Operand::Imm(immediate.into()),
                });
                let args: Vec<Operand> = args.collect();
                let inst = sample.push(opcode, flags, &info.defs.iter().map(ty).collect::<Vec<_>>(), &args);
                informative += check(&sample, inst);
            }
        });
    }
    assert!(informative > 100_000, "only {informative} facts were checked");
}

#[test]
fn merges_and_unmerges_are_sound() {
    let mut sample = Sample::new();
    let (half, whole) = (Llt::scalar(2), Llt::scalar(4));
    let [low, high, both] = [half, half, whole].map(|ty| Operand::from(sample.argument(ty)));
    let merge = sample.push(Opcode::G_MERGE_VALUES, Flags::empty(), &[whole], &[low, high]);
    let unmerge = sample.push(Opcode::G_UNMERGE_VALUES, Flags::empty(), &[half, half], &[both]);
    assert!(check(&sample, merge) > 0 && check(&sample, unmerge) > 0);
}

#[test]
fn a_byte_swap_moves_what_is_known_with_its_bytes() {
    let mut rng = fastrand::Rng::with_seed(4);
    for width in (16..=KnownBits::MAX_WIDTH).step_by(16) {
        let (mut sample, ty) = (Sample::new(), Llt::scalar(width));
        let x = sample.argument(ty);
        let swap = sample.push(Opcode::G_BSWAP, Flags::empty(), &[ty], &[x.into()]);
        let swapped = |bits: Bits| {
            sample.run(swap, &[Value::splat(&Concrete, ty, &bits)]).results[0].lanes[0].bits.clone()
        };
        for round in 0..200 {
            let (value, known) = (rng.u128(..) * u128::from(round > 0), rng.u128(..));
            let given = KnownBits::new(width, !value & known, value & known);
            let facts = derive(&sample.machine, &sample.f, swap, sample.f.result(swap, 0), &|_| given.into());
            assert!(holds(&facts, &swapped(Bits::from_u128(width, value))), "{given:x?} gave {facts:x?}");
            assert_eq!([facts.bits.zeros(), facts.bits.ones()], [given.zeros(), given.ones()].map(swapped));
        }
    }
}

/// [`check`] for an instruction on vectors, of which a fact is about every lane.
fn check_lanes(sample: &Sample, inst: Inst) {
    let f = &sample.f;
    let args: Vec<_> = f.arg_regs(inst).collect();
    let possible = |&arg| {
        let mut states = states(f.ty(arg).width());
        if let Some(constant) = f.literal(arg).and_then(|literal| f.bits(literal).to_u64()) {
            states.retain(|(_, values)| *values == [constant]);
        }
        states
    };
    let states: Vec<_> = args.iter().map(possible).collect();
    each_combination(&states.iter().map(Vec::as_slice).collect::<Vec<_>>(), |given| {
        let of = |reg| given[args.iter().position(|&arg| arg == reg).unwrap()].0;
        let facts = derive(&sample.machine, f, inst, f.result(inst, 0), &of);
        let choices = (args.iter().zip(given))
            .flat_map(|(&arg, (_, values))| std::iter::repeat_n(&values[..], f.ty(arg).lanes() as usize));
        each_combination(&choices.collect::<Vec<_>>(), |lanes| {
            let mut rest = lanes;
            let value = |&arg| {
                let ty = f.ty(arg);
                let own = rest.split_off(..ty.lanes() as usize).unwrap();
                Value::from_fn(ty, |lane| Lane::defined(&Concrete, Bits::new(ty.width(), own[lane as usize])))
            };
            let values: Vec<_> = args.iter().map(value).collect();
            for lane in sample.run(inst, &values).results.remove(0).lanes {
                let is_right = if lane.poison { !facts.never_poison } else { holds(&facts, &lane.bits) };
                assert!(is_right, "{} of {lanes:?}; from {given:?} came {facts:?}", f.opcode(inst));
            }
        });
    });
}

#[test]
fn what_moves_lanes_is_sound_for_every_state_of_its_arguments() {
    let (mut sample, lane) = (Sample::new(), Llt::scalar(2));
    let (pair, quad) = (Llt::vector(2, lane), Llt::vector(4, lane));
    let [a, b, x, y, long, mask] =
        [pair, pair, lane, lane, quad, pair.with_width(1)].map(|ty| Operand::from(sample.argument(ty)));
    let mut movers = vec![
        (Opcode::G_BUILD_VECTOR, pair, vec![x, y]),
        (Opcode::G_SPLAT_VECTOR, pair, vec![x]),
        (Opcode::G_CONCAT_VECTORS, quad, vec![a, b]),
        (Opcode::G_SELECT, pair, vec![mask, a, b]),
        (Opcode::G_EXTRACT_SUBVECTOR, pair, vec![long, Operand::Imm(2)]),
        (Opcode::G_INSERT_SUBVECTOR, quad, vec![long, a, Operand::Imm(2)]),
    ];
    for index in [0, 1, 2].map(|index| Operand::from(sample.constant(lane, index))).into_iter().chain([y]) {
        movers.push((Opcode::G_EXTRACT_VECTOR_ELT, lane, vec![a, index]));
        movers.push((Opcode::G_INSERT_VECTOR_ELT, pair, vec![a, x, index]));
    }
    each_combination(&[&[None, Some(0), Some(1), Some(2), Some(3)][..]; 2], |lanes| {
        movers.push((Opcode::G_SHUFFLE_VECTOR, pair, vec![a, b, Operand::Mask(sample.f.intern_mask(lanes))]));
    });
    for (opcode, ty, args) in movers {
        let inst = sample.push(opcode, Flags::empty(), &[ty], &args);
        check_lanes(&sample, inst);
    }
}

#[test]
fn constants_stay_known_at_the_widest_widths() {
    let mut rng = fastrand::Rng::with_seed(3);
    let opcodes =
        [Opcode::G_ADD, Opcode::G_SUB, Opcode::G_MUL, Opcode::G_XOR, Opcode::G_ASHR, Opcode::G_ROTR];
    for (width, opcode) in
        [16, 64, 80, 128].into_iter().flat_map(|width| opcodes.map(|opcode| (width, opcode)))
    {
        let (mut sample, ty) = (Sample::new(), Llt::scalar(width));
        let [x, y] = [rng.u64(..), rng.u64(..16)].map(|value| sample.constant(ty, value));
        let swapped = sample.value(Opcode::G_BSWAP, ty, &[x.into()]);
        let result = sample.value(opcode, ty, &[swapped.into(), y.into()]);
        let value = |reg| Value::splat(&Concrete, ty, &sample.f.bits(sample.f.literal(reg).unwrap()));
        let run = |reg, args: &[_]| sample.run(sample.f.def(reg).unwrap(), args).results.remove(0);
        let expected = run(result, &[run(swapped, &[value(x)]), value(y)]).lanes[0].bits.clone();
        assert_eq!(
            Analyses::new(sample.machine).known_bits(&sample.f, result).constant(),
            Some(expected),
            "{opcode} {ty}"
        );
    }
}
