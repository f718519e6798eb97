//! The planner against its own model of the instructions. The sweep checks that model against the processor.

use super::guess::{Guess, Level};
use super::mask::{Byte, HALF, Mask, Source};
use super::plan::{Node, Plan, Planner};
use super::step::{Step, Wire};

/// The byte that a mask has at each place.
type Wanted<'a> = &'a dyn Fn(usize) -> Byte;
type Register = [u8; 2 * HALF];

fn sign(byte: u8) -> u8 {
    (byte.cast_signed() >> 7).cast_unsigned()
}

/// What `plan` gives. A byte that nothing defines is 0x5a.
fn run(plan: &Plan, values: &[Register]) -> Register {
    let (step, size, operands) = match &plan.node {
        Node::Source(source) => return values[usize::from(*source)],
        Node::Constant(mask) => {
            return mask.0.map(|byte| if let Byte::Constant(value) = byte { value } else { 0x5a });
        }
        Node::Step(step, size, operands) => (*step, *size, operands),
    };
    let inputs = [run(&operands[0], values), run(&operands[operands.len() - 1], values)];
    std::array::from_fn(|place| match (step, (place < size).then(|| step.wire(place))) {
        (_, None) => 0x5a,
        (Step::Or { .. }, _) => inputs[0][place] | inputs[1][place],
        (Step::Pack { unit, signed }, Some(Wire::Operand(operand, index))) => {
            let lane = &inputs[operand][index - index % unit..][..2 * unit];
            let value = lane
                .iter()
                .rev()
                .fold(i64::from(sign(lane[2 * unit - 1]).cast_signed()), |v, &b| v << 8 | i64::from(b));
            let low = if signed { -1 << (8 * unit - 1) } else { 0 };
            value.clamp(low, low + (1 << (8 * unit)) - 1).to_le_bytes()[index % unit]
        }
        (_, Some(Wire::Operand(operand, index))) => inputs[operand][index],
        (_, Some(Wire::Sign(index))) => sign(inputs[0][index]),
        (_, Some(Wire::Fixed(byte))) => expected(byte, values),
    })
}

fn expected(byte: Byte, values: &[Register]) -> u8 {
    match byte {
        Byte::Of(source, index) => values[usize::from(source)][usize::from(index)],
        Byte::SignOf(source, index) => sign(expected(Byte::Of(source, index), values)),
        Byte::Constant(value) => value,
        Byte::Undefined => 0x5a,
    }
}

/// A random mask, with its sources and their values.
fn request(random: &mut fastrand::Rng, round: usize) -> (Level, Vec<Source>, Vec<Register>, Mask) {
    let level = [Level::Sse2, Level::Ssse3, Level::Sse41, Level::Avx2][round % 4];
    let mut size = || if level == Level::Avx2 && random.bool() { 2 * HALF } else { HALF };
    let (source_size, size) = (size(), size());
    let (mut sources, mut values) = (Vec::new(), Vec::new());
    for _ in 0..[1, 1, 2, 2, 3, 6][random.usize(..6)] {
        let (kind, unit) = (random.u8(..6), 1 << random.usize(..4));
        let source = match kind {
            0 => Source { field: unit, ..Source::default() },
            1 => Source { scalar: Some(unit), field: 0, zeros: 0xffff >> unit.max(4) << unit.max(4) },
            _ => Source::default(),
        };
        let bytes: Register = std::array::from_fn(|index| random.u8(..) * (!source.zeros >> index & 1) as u8);
        let fields = std::array::from_fn(|index| sign(bytes[usize::from(source.canonical(index))]));
        values.push(if source.field == 0 { bytes } else { fields });
        sources.push(source);
    }
    let (mut mask, unit, odd) = (Mask::UNDEFINED, 1 << random.usize(..4), [0, 1, 4][random.usize(..3)]);
    for lane in mask.0[..size].chunks_mut(unit) {
        let (number, kind) = (random.usize(..sources.len()), random.u8(..20) / odd.max(1));
        let (source, start) = (&sources[number], random.usize(..source_size / unit) * unit);
        for (offset, byte) in lane.iter_mut().enumerate() {
            let own =
                Byte::Of(number as u8, source.canonical((start + offset) % source.scalar.unwrap_or(32)));
            let rare = [Byte::Undefined, Byte::ZERO, Byte::Constant(random.u8(..)), own.sign(&sources)];
            *byte = rare.get(usize::from(kind)).copied().filter(|_| odd > 0).unwrap_or(own);
        }
    }
    (level, sources, values, mask)
}

#[test]
fn every_mask_has_a_plan_that_gives_it() {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..1200 {
        let (level, sources, values, mask) = request(&mut random, round);
        let plan = Planner::new(level, &sources).plan(&mask);
        let result = run(&plan, &values);
        let is_right = mask.defined().all(|(place, byte)| result[place] == expected(byte, &values));
        assert!(is_right, "{level:?} {sources:?} {mask:?}\n{plan:?}");
    }
}

#[test]
fn the_quick_test_passes_each_step_that_reads_only_sources() {
    let (mut random, mut checked) = (fastrand::Rng::with_seed(2), 0);
    for round in 0..4000 {
        let (level, sources, _, mask) = request(&mut random, round);
        let planner = Planner::new(level, &sources);
        for step in (Guess { mask: &mask, level, sources: &sources }).all() {
            let Some(operands) = step.pull_back(&mask, &sources) else { continue };
            if operands.iter().all(|operand| planner.at_hand(operand).is_some()) {
                assert!(step.may_suffice(&mask, &sources), "{step:?} {sources:?} {mask:?}");
                checked += 1;
            }
        }
    }
    assert!(checked > 100, "{checked}");
}

#[test]
fn common_shuffles_take_few_instructions() {
    fn count(plan: &Plan) -> usize {
        let Node::Step(step, _, operands) = &plan.node else { return 0 };
        let own = if let Step::Words(_) = step { step.cost(HALF) as usize / 2 } else { 1 };
        own + operands.iter().map(count).sum::<usize>()
    }
    let of = |source: usize, index: usize| Byte::Of(source as u8, index as u8);
    let splat = |_| of(0, 0);
    let zext = |place| if place % 4 == 0 { of(0, place / 4) } else { Byte::ZERO };
    let sext = |place| if place % 4 == 0 { of(0, place / 4) } else { Byte::SignOf(0, (place / 4) as u8) };
    let trunc = |place| of(place / 8, place % 8 / 2 * 4 + place % 2);
    let wide_trunc = |place| of(place / 16, place % 16 * 2);
    let cases: [(Wanted<'_>, Level, usize, usize); 9] = [
        (&splat, Level::Sse2, 16, 3),
        (&splat, Level::Avx2, 32, 1),
        (&zext, Level::Sse2, 16, 2),
        (&zext, Level::Sse41, 16, 1),
        (&sext, Level::Sse2, 16, 3),
        (&sext, Level::Avx2, 32, 1),
        (&trunc, Level::Sse2, 16, 5),
        (&trunc, Level::Sse41, 16, 3),
        (&wide_trunc, Level::Avx2, 32, 4),
    ];
    for (byte, level, size, expected) in cases {
        let mask =
            Mask(std::array::from_fn(|place| if place < size { byte(place) } else { Byte::Undefined }));
        let plan = Planner::new(level, &[Source::default(); 2]).plan(&mask);
        assert_eq!(count(&plan), expected, "{level:?} {plan:?}");
    }
}
