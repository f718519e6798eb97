//! The cache: whatever was asked and edited before, it answers as a fresh one would.

use super::Sample;
use crate::analysis::Analyses;
use crate::mir::{Change, Flags, Llt, Opcode, Operand, Reg};

fn answers(analyses: &mut Analyses, sample: &Sample, reg: Reg) -> impl PartialEq + std::fmt::Debug + use<> {
    let f = &sample.f;
    (
        analyses.known_bits(f, reg),
        analyses.sign_bits(f, reg),
        analyses.never_zero(f, reg),
        analyses.never_poison(f, reg),
    )
}

#[test]
fn edits_leave_no_stale_fact_and_revisit_what_changed() {
    use Opcode as O;
    for seed in 0..200 {
        let (mut rng, mut sample) = (fastrand::Rng::with_seed(seed), Sample::new());
        let block = Operand::Block(sample.f.entry().unwrap());
        let mut regs = vec![sample.argument(Llt::S8)];
        regs.extend([1, 2, 15, 0x70].map(|value| sample.constant(Llt::S8, value)));
        let leaves = regs.len();
        for _ in 0..20 {
            let [a, b] = [(); 2].map(|()| Operand::from(regs[rng.usize(..regs.len())]));
            regs.push(match rng.choice([O::G_AND, O::G_OR, O::G_ADD, O::G_LSHR, O::G_PHI]).unwrap() {
                O::G_PHI => sample.value(O::G_PHI, Llt::S8, &[a, block, b, block]),
                opcode => sample.value(opcode, Llt::S8, &[a, b]),
            });
        }
        let (mut analyses, mut changes) = (Analyses::new(sample.machine), Vec::new());
        sample.f.keep_journal(true);
        for _ in 0..20 {
            rng.shuffle(&mut regs[..leaves]);
            let before: Vec<_> =
                regs.iter().rev().map(|&reg| (reg, answers(&mut analyses, &sample, reg))).collect();
            let place = rng.usize(leaves..regs.len());
            let inst = sample.f.def(regs[place]).unwrap();
            // Only a phi may read a later value.
            let limit = if sample.f.opcode(inst) == O::G_PHI { regs.len() } else { place };
            sample.f.set_arg(inst, 0, regs[rng.usize(..limit)]);
            if sample.f.opcode(inst) == O::G_ADD {
                sample.f.set_flags(inst, if rng.bool() { Flags::NUW } else { Flags::empty() });
            }
            sample.f.take_journal(&mut changes);
            let mut revisited = Vec::new();
            changes
                .iter()
                .for_each(|&change| analyses.observe(&sample.f, change, &mut |inst| revisited.push(inst)));
            for (reg, old) in before {
                let new = answers(&mut Analyses::new(sample.machine), &sample, reg);
                assert_eq!(answers(&mut analyses, &sample, reg), new, "seed {seed}");
                assert!(
                    new == old || sample.f.users(reg).all(|user| revisited.contains(&user)),
                    "seed {seed}"
                );
            }
        }
    }
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let mut sample = Sample::new();
    let (x, two) = (sample.argument(Llt::S32), sample.constant(Llt::S32, 2));
    let first = sample.value(Opcode::G_MUL, Llt::S32, &[x.into(), two.into()]);
    let last =
        (0..100_000).fold(first, |sum, _| sample.value(Opcode::G_ADD, Llt::S32, &[sum.into(), two.into()]));
    let mut analyses = Analyses::new(sample.machine);
    assert_eq!(analyses.known_bits(&sample.f, last).trailing_zeros(), 1);
    let product = sample.f.def(first).unwrap();
    sample.f.set_arg(product, 1, x);
    analyses.observe(&sample.f, Change::Modified(product), &mut |_| {});
    assert_eq!(analyses.known_bits(&sample.f, last).trailing_zeros(), 0);
}

#[test]
fn a_cycle_in_unreachable_code_ends() {
    let mut sample = Sample::new();
    let one = sample.constant(Llt::S8, 1);
    let x = sample.value(Opcode::G_XOR, Llt::S8, &[one.into(), one.into()]);
    let mut analyses = Analyses::new(sample.machine);
    assert!(analyses.known_bits(&sample.f, x).constant().is_some());
    let def = sample.f.def(x).unwrap();
    sample.f.set_arg(def, 0, x);
    analyses.observe(&sample.f, Change::Modified(def), &mut |_| {});
    assert_eq!(analyses.known_bits(&sample.f, x).constant(), None);
}

#[test]
fn facts_cross_a_freeze_only_without_poison() {
    let mut sample = Sample::new();
    let (x, mask) = (sample.argument(Llt::S8), sample.constant(Llt::S8, 15));
    let frozen = sample.value(Opcode::G_FREEZE, Llt::S8, &[x.into()]);
    let known = [x, frozen].map(|source| {
        let masked = sample.value(Opcode::G_AND, Llt::S8, &[source.into(), mask.into()]);
        let result = sample.value(Opcode::G_FREEZE, Llt::S8, &[masked.into()]);
        Analyses::new(sample.machine).known_bits(&sample.f, result).leading_zeros()
    });
    assert_eq!(known, [0, 4]);
}
