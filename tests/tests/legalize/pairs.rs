//! Every pair of lane types, for the opcodes that have two. A row may test one type and name a lowering that depends on
//! the other, and random draws seldom meet the pair that shows it.

use gisel::mir::{Llt, Opcode, Shape, Types};
use gisel_tests::generate::{pure_opcodes, suits};

use crate::{check_all, check_each, rounds};

const WIDTHS: [u32; 9] = [1, 8, 13, 16, 32, 48, 64, 80, 128];
const LANES: [u32; 6] = [1, 2, 3, 4, 8, 16];

fn pairs(opcode: Opcode) -> Vec<Types> {
    let elements = || WIDTHS.map(Llt::scalar).into_iter().chain([Llt::P0]);
    let mut all = Vec::new();
    for lanes in LANES {
        for pair in elements().flat_map(|first| elements().map(move |second| [first, second])) {
            let mut types = Types::default();
            types[..2].copy_from_slice(&pair.map(|element| Llt::vector(lanes, element)));
            all.extend(suits(opcode, types, 0).then_some(types));
        }
    }
    all
}

#[test]
fn each_pair_of_lane_types_keeps_its_meaning() {
    let is_lanewise = |opcode: &Opcode| {
        let info = opcode.info();
        info.kinds.len() == 2
            && matches!(info.shape, Shape::Lanewise | Shape::Widening | Shape::Narrowing | Shape::Select)
    };
    check_each(pure_opcodes().into_iter().filter(is_lanewise), |opcode, subject| {
        let pairs = pairs(opcode);
        // Three rounds give each pair each CPU level.
        let seeds = (0..pairs.len() as u64 * rounds()).collect();
        check_all(seeds, subject, |generator, seed| {
            let choice = generator.complete(opcode, pairs[(seed / rounds()) as usize], 0);
            generator.add(opcode, choice.expect("the pair suits it"));
            generator.finish(usize::MAX)
        })
    });
}
