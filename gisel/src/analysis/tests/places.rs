//! Lanes and addresses.

use super::{Sample, each_combination};
use crate::analysis::{Address, Analyses, LaneSource, Location, lane_source, splat_source};
use crate::mir::{Bits, Llt, Opcode, Operand, Reg};
use crate::semantics::{Concrete, Lane, Value};

const PAIR: Llt = Llt::vector(2, Llt::S8);
const QUAD: Llt = Llt::vector(4, Llt::S8);

/// Every instruction that moves the lanes of two pairs, a quad and a scalar.
fn lane_movers(sample: &mut Sample) -> Vec<(Opcode, Llt, Vec<Operand>)> {
    let [a, b, quad, x] = [PAIR, PAIR, QUAD, Llt::S8].map(|ty| Operand::from(sample.argument(ty)));
    let mut movers =
        vec![(Opcode::G_CONCAT_VECTORS, QUAD, vec![a, b]), (Opcode::G_BUILD_VECTOR, PAIR, vec![x, x])];
    for lane in 0..4 {
        let index = sample.constant(Llt::S64, lane).into();
        movers.push((Opcode::G_INSERT_VECTOR_ELT, QUAD, vec![quad, x, index]));
        movers.push((Opcode::G_EXTRACT_VECTOR_ELT, Llt::S8, vec![quad, index]));
    }
    for first in [0, 2].map(Operand::Imm) {
        movers.push((Opcode::G_EXTRACT_SUBVECTOR, PAIR, vec![quad, first]));
        movers.push((Opcode::G_INSERT_SUBVECTOR, QUAD, vec![quad, a, first]));
    }
    each_combination(&[&[None, Some(0), Some(1), Some(2), Some(3)][..]; 2], |mask| {
        movers.push((Opcode::G_SHUFFLE_VECTOR, PAIR, vec![a, b, Operand::Mask(sample.f.intern_mask(mask))]));
    });
    movers
}

#[test]
fn lanes_come_from_where_the_analyses_say() {
    for number in 0..lane_movers(&mut Sample::new()).len() {
        let mut sample = Sample::new();
        let (opcode, ty, args) = lane_movers(&mut sample).swap_remove(number);
        let result = sample.value(opcode, ty, &args);
        let (f, inst) = (&sample.f, sample.f.def(result).unwrap());
        // Each lane of each argument holds a number of its own.
        let tag = |reg: Reg, lane: u32| {
            f.literal(reg).map_or(Bits::new(8, (reg.as_u32() * 4 + lane).into()), |index| f.bits(index))
        };
        let values: Vec<_> = f
            .arg_regs(inst)
            .map(|reg| Value::from_fn(f.ty(reg), |lane| Lane::defined(&Concrete, tag(reg, lane))))
            .collect();
        let lanes = sample.run(inst, &values).results.remove(0).lanes;
        for (lane, found) in (0..).zip(&lanes) {
            let expected = match lane_source(f, result, lane) {
                LaneSource::Undefined => None,
                LaneSource::Scalar(source) => Some(tag(source, 0)),
                LaneSource::Lane(source, lane) => Some(tag(source, lane)),
            };
            assert_eq!((!found.poison).then(|| found.bits.clone()), expected, "{opcode} {args:?}");
        }
        for source in f.arg_regs(inst).filter(|&source| f.ty(source).is_vector()) {
            let demanded = Analyses::new(sample.machine).demanded_lanes(f, source);
            for lane in 0..f.ty(source).lanes() {
                let is_read = lanes.iter().any(|found| !found.poison && found.bits == tag(source, lane));
                assert!(
                    demanded.bit(lane) == is_read
                        || opcode == Opcode::G_INSERT_SUBVECTOR && demanded.bit(lane),
                    "{opcode} {args:?}"
                );
            }
        }
    }
}

#[test]
fn splats_and_zero_lanes_are_seen_through_shuffles() {
    let mut sample = Sample::new();
    let (x, zero) = (sample.argument(Llt::S8), sample.constant(Llt::S8, 0));
    let pair = sample.value(Opcode::G_BUILD_VECTOR, PAIR, &[x.into(), zero.into()]);
    let [splat, mixed] = [[Some(0), None, Some(2), Some(0)], [Some(1), Some(0), Some(3), None]].map(|mask| {
        let mask = Operand::Mask(sample.f.intern_mask(&mask));
        sample.value(Opcode::G_SHUFFLE_VECTOR, QUAD, &[pair.into(), pair.into(), mask])
    });
    assert_eq!(
        [splat, mixed].map(|vector| splat_source(&sample.f, vector)),
        [Some(LaneSource::Scalar(x)), None]
    );
    assert_eq!(Analyses::new(sample.machine).zero_lanes(&sample.f, mixed), Bits::new(4, 0b0101));
}

#[test]
fn accesses_alias_exactly_when_they_share_a_byte() {
    let (mut sample, pointer) = (Sample::new(), Llt::pointer(0, 4));
    let base = sample.argument(pointer);
    let mut places = Vec::new();
    for (first, second) in (0..16).flat_map(|first| [(first, 0), (first, 7)]) {
        let mut address = base;
        for offset in [first, second] {
            let offset = sample.constant(Llt::scalar(4), offset);
            address = sample.value(Opcode::G_PTR_ADD, pointer, &[address.into(), offset.into()]);
        }
        for bytes in 1..=4 {
            let touched: Vec<u64> = (0..bytes).map(|byte| (first + second + byte) % 16).collect();
            places
                .push((Location { address: Address::of(&sample.f, address), bytes: bytes as u32 }, touched));
        }
    }
    for ((a, in_a), (b, in_b)) in places.iter().flat_map(|a| places.iter().map(move |b| (a, b))) {
        assert_eq!(a.may_alias(b), in_a.iter().any(|byte| in_b.contains(byte)), "{a:?} {b:?}");
        assert_eq!(a.offset_of(b).is_some(), in_b.iter().all(|byte| in_a.contains(byte)), "{a:?} {b:?}");
    }
    let stranger = sample.argument(pointer);
    assert!(places[0].0.may_alias(&Location { address: Address::of(&sample.f, stranger), bytes: 1 }));
}
