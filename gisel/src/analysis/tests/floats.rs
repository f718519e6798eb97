//! Floating-point classes, on every half and on pairs of boundary values.

use super::{Outcome, Sample, each_combination};
use crate::analysis::facts::{Facts, derive};
use crate::analysis::{FpClasses, KnownBits};
use crate::mir::{Arity, Bits, Flags, Kind, Llt, Opcode, Operand, Slot, Traits};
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

/// Both ends and the middle of every class.
fn boundaries(width: u32) -> Vec<u64> {
    let encoding = Encoding::of_width(width).unwrap();
    let [infinity, quiet, one] = [encoding.infinity(), encoding.quiet_bit(), encoding.power_of_two(0)]
        .map(|bits| bits.to_u64().unwrap());
    let magnitudes = [
        0,
        1,
        2 * quiet - 1,
        2 * quiet,
        one - 1,
        one,
        infinity - 1,
        infinity,
        infinity + 1,
        infinity + quiet,
    ];
    magnitudes.into_iter().flat_map(|magnitude| [magnitude, magnitude | 1 << (width - 1)]).collect()
}

#[test]
fn every_float_opcode_is_sound_for_every_class_of_its_arguments() {
    let mut informative = 0;
    for opcode in Opcode::all() {
        let info = opcode.info();
        if info.arity != Arity::Fixed
            || info.kinds.is_empty()
            || info.kinds.iter().any(|&kind| kind != Kind::Float)
            || !matches!(info.uses, [Slot::Reg(_)] | [Slot::Reg(_), Slot::Reg(_)])
            || info.traits.contains(Traits::SIDE_EFFECTS)
            || opcode.name().contains("REDUCE")
        {
            continue;
        }
        let types = match opcode {
            Opcode::G_FPEXT => [Llt::S32, Llt::S16],
            Opcode::G_FPTRUNC => [Llt::S16, Llt::S32],
            _ => [Llt::S16; 2],
        };
        let ty = |slot: &Slot| types[usize::from(*slot == Slot::Reg(1))];
        for flags in [Flags::empty(), Flags::NNAN | Flags::NINF] {
            let mut sample = Sample::new();
            let regs: Vec<_> = info.uses.iter().map(|slot| sample.argument(ty(slot))).collect();
            let args: Vec<Operand> = regs.iter().map(|&reg| reg.into()).collect();
            let inst = sample.push(opcode, flags, &info.defs.iter().map(ty).collect::<Vec<_>>(), &args);
            let width = ty(&info.uses[0]).width();
            // Every transfer grows with its arguments' classes, so single classes are the hardest test.
            each_combination(&vec![&boundaries(width)[..]; regs.len()], |values| {
                let of = |reg| {
                    let value = values[regs.iter().position(|&arg| arg == reg).unwrap()];
                    Facts { classes: class_of(&Bits::new(width, value)), ..Facts::unknown(width) }
                };
                let classes = derive(&sample.machine, &sample.f, inst, sample.f.result(inst, 0), &of).classes;
                if let (false, Outcome::Values(results)) = (classes.is_all(), sample.outcome(inst, values)) {
                    informative += 1;
                    assert!(
                        classes.contains(class_of(&results[0])),
                        "{opcode} of {values:x?} is not in {classes:?}"
                    );
                }
            });
        }
    }
    assert!(informative > 4000, "only {informative} facts were checked");
}

#[test]
fn conversions_from_integers_are_sound() {
    for (opcode, width) in [Opcode::G_SITOFP, Opcode::G_UITOFP]
        .into_iter()
        .flat_map(|opcode| [1, 15, 16, 17].map(|w| (opcode, w)))
    {
        let mut sample = Sample::new();
        let x = sample.argument(Llt::scalar(width));
        let inst = sample.push(opcode, Flags::empty(), &[Llt::S16], &[x.into()]);
        for value in [0, 1, (1 << (width - 1)) - 1, 1 << (width - 1), u64::MAX] {
            let of = |_| KnownBits::exactly(width, value.into()).into();
            let classes = derive(&sample.machine, &sample.f, inst, sample.f.result(inst, 0), &of).classes;
            let Outcome::Values(results) = sample.outcome(inst, &[value]) else {
                panic!("a conversion has a value")
            };
            assert!(
                classes.contains(class_of(&results[0])) && !classes.intersects(FpClasses::NAN),
                "{opcode} s{width} {value}"
            );
        }
    }
}
