//! Division by constants, which a solver finds hard: every case at small widths, and the dividends next
//! to multiples at large ones.

use gisel::mir::{Bits, Llt, Machine, ModuleInfo, Name, Opcode};
use gisel::pass::{Generic, Pipeline};
use gisel::semantics::interpret::{Datum, Program, Refinement, Setup};
use gisel::text::{parse_function, print_body};

const OPERATIONS: [&str; 6] = ["G_UDIV", "G_SDIV", "G_UREM", "G_SREM", "exact G_UDIV", "exact G_SDIV"];

/// Checks each operation by `divisor`, and whether each remainder is zero, on all of `dividends`.
fn check(pipeline: &Pipeline, divisor: &Bits, dividends: &[Bits]) {
    let ty = Llt::scalar(divisor.width());
    let mut body = format!("%x:_({ty}) = COPY $x\n%c:_({ty}) = G_CONSTANT i{} {divisor}\n", ty.width());
    body += &format!("%zero:_({ty}) = G_CONSTANT i{} 0\n", ty.width());
    let results = OPERATIONS.iter().map(|operation| format!("%r:_({ty}) = {operation} %x, %c"));
    let tests = ["G_UREM", "G_SREM"]
        .map(|rem| format!("%m:_({ty}) = {rem} %x, %c\n%r:_(s1) = G_ICMP intpred(eq), %m, %zero"));
    for result in results.chain(tests) {
        let before = parse_function(&format!("{body}{result}\n$result = COPY %r\n")).unwrap();
        let mut after = before.clone();
        pipeline.run(&mut after, &ModuleInfo::default()).unwrap();
        let divisions = [Opcode::G_UDIV, Opcode::G_SDIV, Opcode::G_UREM, Opcode::G_SREM];
        assert!(!after.insts().any(|inst| divisions.contains(&after.opcode(inst))), "{}", print_body(&after));
        for x in dividends {
            let setup = Setup::exact().register(Name::new("x"), Datum::of(ty, x));
            let refinement = Program::new(Machine::default()).compare(&before, &after, &setup);
            let overflows = divisor.is_ones() && *x == Bits::signed_min(ty.width());
            assert!(
                refinement == Refinement::Holds || overflows,
                "{result} for {x:?} and {divisor:?}: {refinement:?}"
            );
        }
    }
}

#[test]
fn division_by_any_constant_is_exact_and_needs_no_divider() {
    let target = Generic::new(Machine::default(), gisel_rules::built_in().clone());
    let pipeline = Pipeline::new(&target);
    for width in 3..=6 {
        let all: Vec<Bits> = (0..1 << width).map(|value| Bits::new(width, value)).collect();
        all[1..].iter().for_each(|divisor| check(&pipeline, divisor, &all));
    }
    let mut rng = fastrand::Rng::with_seed(7);
    for width in [8, 13, 32, 64, 65, 128] {
        let random: Vec<Bits> =
            (0..8).map(|_| Bits::from_u128(width, rng.u128(..)).ashr(rng.u32(..width))).collect();
        let small = [3, 7, 10, 14, 19, 100, -3, -7].map(|divisor| Bits::from_i64(width, divisor));
        for divisor in small.iter().chain(&random).filter(|divisor| !divisor.is_zero()) {
            // A multiplier that is too coarse fails first beside the greatest multiples.
            let ends = [Bits::ones(width), Bits::signed_max(width), Bits::signed_min(width)];
            let multiples = ends
                .iter()
                .flat_map(|end| [end.clone(), end.sub(&end.urem(divisor)), end.sub(&end.srem(divisor))]);
            let near = multiples.flat_map(|x| [-1, 0, 1].map(|step| x.add(&Bits::from_i64(width, step))));
            check(&pipeline, divisor, &near.collect::<Vec<_>>());
        }
    }
}
