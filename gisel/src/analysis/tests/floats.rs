//! Floating-point classes, on every half. The prover's tests take every pair of halves.

use super::{Outcome, Sample};
use crate::analysis::facts::{Facts, derive};
use crate::analysis::{FpClasses, KnownBits};
use crate::mir::{Arity, Bits, Flags, Inst, Kind, Llt, Opcode, Operand, Slot};
use crate::semantics::{Concrete, Encoding};

fn class_of(value: &Bits) -> FpClasses {
    let encoding = Encoding::of_width(value.width()).unwrap();
    let is_in =
        |class: &FpClasses| encoding.is_in_class(&Concrete, value, &Bits::new(64, class.bits().into()));
    FpClasses::all().iter().find(is_in).unwrap()
}

#[test]
fn every_half_has_its_class_whichever_bits_are_known() {
    for value in 0..1 << 16 {
        let class = class_of(&Bits::new(16, value as u64));
        assert_eq!(FpClasses::of_bits(KnownBits::exactly(16, value)), class);
        for known in [0x8000, 0x0400, 0xfc00, 0x43ff] {
            assert!(FpClasses::of_bits(KnownBits::new(16, !value & known, value & known)).contains(class));
        }
    }
}

impl FpClasses {
    /// Each opcode on floats of which the analysis can say something, with the narrowest types of its result
    /// and its arguments.
    pub(crate) fn tracked_instructions() -> Vec<(Opcode, Llt, Vec<Llt>)> {
        let typed = |opcode: Opcode| {
            let info = opcode.info();
            let is_plain = info.arity == Arity::Fixed
                && matches!((info.defs, info.uses), ([_], [Slot::Reg(_)] | [Slot::Reg(_), Slot::Reg(_)]))
                && info.kinds.iter().all(|&kind| kind == Kind::Float);
            let result = if opcode == Opcode::G_FPEXT { Llt::S32 } else { Llt::S16 };
            let arg = if opcode == Opcode::G_FPTRUNC { Llt::S32 } else { Llt::S16 };
            is_plain.then(|| (opcode, result, vec![arg; info.uses.len()]))
        };
        let is_tracked = |(opcode, result, args): &(Opcode, Llt, Vec<Llt>)| {
            !FpClasses::transfer(*opcode, Flags::empty(), *result, args)([FpClasses::POSITIVE_NORMAL; 2])
                .is_all()
        };
        let tracked: Vec<_> = Opcode::all().filter_map(typed).filter(is_tracked).collect();
        assert!(tracked.len() >= 21, "only {tracked:?} are tracked");
        tracked
    }

    /// The classes that the analysis gives an instruction, from those of its arguments.
    pub(crate) fn transfer(
        opcode: Opcode,
        flags: Flags,
        result: Llt,
        args: &[Llt],
    ) -> impl Fn([FpClasses; 2]) -> FpClasses + use<> {
        let (sample, inst) = instruction(opcode, flags, result, args);
        move |classes| {
            let f = &sample.f;
            let of = |reg| Facts {
                classes: classes[usize::from(reg != f.arg(inst, 0))],
                ..Facts::unknown(f.ty(reg).width())
            };
            derive(&sample.machine, f, inst, f.result(inst, 0), &of).classes
        }
    }
}

fn instruction(opcode: Opcode, flags: Flags, result: Llt, args: &[Llt]) -> (Sample, Inst) {
    let mut sample = Sample::new();
    let args: Vec<Operand> = args.iter().map(|&ty| sample.argument(ty).into()).collect();
    let inst = sample.push(opcode, flags, &[result], &args);
    (sample, inst)
}

/// Checks the facts of a unary `opcode` on each value of `arg`, all of whose bits are known.
fn check_every_value(opcode: Opcode, result: Llt, arg: Llt) {
    let (sample, inst) = instruction(opcode, Flags::empty(), result, &[arg]);
    for value in 0..1 << arg.width() {
        let of = |_| KnownBits::exactly(arg.width(), value.into()).into();
        let facts = derive(&sample.machine, &sample.f, inst, sample.f.result(inst, 0), &of);
        let Outcome::Values(results) = sample.outcome(inst, &[value]) else { panic!("{opcode} has a value") };
        let bits = results[0].to_u128().unwrap();
        let has_bits = bits & facts.bits.zeros == 0 && !bits & facts.bits.ones == 0;
        assert!(has_bits && facts.classes.contains(class_of(&results[0])), "{opcode} of {arg} {value:#x}");
    }
}

#[test]
fn unary_opcodes_are_sound_on_every_half() {
    for (opcode, result, _) in
        FpClasses::tracked_instructions().into_iter().filter(|(.., args)| *args == [Llt::S16])
    {
        check_every_value(opcode, result, Llt::S16);
    }
}

/// So what is sound for single classes is sound for every set of them.
#[test]
fn more_classes_in_an_argument_never_give_fewer_in_the_result() {
    for (opcode, result, args) in FpClasses::tracked_instructions() {
        let (transfer, bits) = (FpClasses::transfer(opcode, Flags::empty(), result, &args), 10 * args.len());
        let sets = |both: usize| [both, both >> 10].map(|set| FpClasses::from_bits_truncate(set as u16));
        let results: Vec<FpClasses> = (0..1 << bits).map(|both| transfer(sets(both))).collect();
        for (both, fewer) in results.iter().enumerate() {
            assert!(
                (0..bits).all(|class| results[both | 1 << class].contains(*fewer)),
                "{opcode} {:?}",
                sets(both)
            );
        }
    }
}

#[test]
fn conversions_to_half_are_sound_on_every_integer() {
    for opcode in [Opcode::G_SITOFP, Opcode::G_UITOFP] {
        [1, 15, 16, 17].into_iter().for_each(|width| check_every_value(opcode, Llt::S16, Llt::scalar(width)));
    }
}
