//! The concrete domain, the interpreter's, the symbolic one and the solver must all agree.

use fastrand::Rng;

use super::cache::Cache;
use super::claim::{Claim, Outcome};
use super::diagram;
use super::formula::{Model, Node, Role, Tape, Term, Terms};
use super::satisfy::{Oracle, Satisfiable, enumerate};
use super::smt::{Theory, query};
use super::solver::{Answer, Effort, Solver};
use crate::mir::{
    Arity, Bits, BooleanContents, Endianness, Flags, FloatFormat, FloatPredicate, IntPredicate, Llt, Machine,
    Opcode, Predicate, Slot, Traits, Types,
};
use crate::semantics::interpret::{Partial, sample};
use crate::semantics::{
    Arg, Arithmetic, BinaryOp, Concrete, Count, Domain, Encoding, Evaluation, Execution, FloatOp, Freedom,
    Lane, Operation, Rounding, Value, evaluate,
};

pub(super) fn solver() -> Solver {
    let command = std::env::var("GISEL_SOLVER").unwrap_or_else(|_| "z3".to_owned());
    Solver::new(vec![command]).expect("`cargo xtask test` installs z3")
}

/// One instruction with its arguments.
#[derive(Debug)]
struct Sample {
    opcode: Opcode,
    flags: Flags,
    machine: Machine,
    results: Vec<Llt>,
    /// Each register's type, and its lanes' bits and poison.
    registers: Vec<(Llt, Vec<(Bits, bool)>)>,
    slots: Vec<Slot>,
    immediate: i64,
    mask: Vec<Option<u32>>,
}

impl Sample {
    fn new(rng: &mut Rng, opcode: Opcode) -> Option<Sample> {
        let (info, lanes, pieces) = (opcode.info(), [1, 1, 2, 4][rng.usize(..4)], [2, 4][rng.usize(..2)]);
        let types: Types = std::array::from_fn(|_| {
            let element = Llt::scalar([1, 2, 3, 8, 13, 16, 16, 32, 32, 64, 64, 65, 80, 128][rng.usize(..14)]);
            Llt::vector(
                if rng.bool() { lanes } else { rng.u32(1..5) },
                if rng.u32(..8) == 0 { Llt::P0 } else { element },
            )
        });
        let immediate = [rng.i64(0..4), rng.i64(0..32), rng.i64(0..1024)][rng.usize(..3)];
        (opcode.check_types(&types, pieces).is_ok() && opcode.accepts_immediate(&types, immediate))
            .then_some(())?;
        let repeat = |slots: &[Slot], arity| slots.repeat(if info.arity == arity { pieces } else { 1 });
        let ty =
            |slot: &Slot| if let Slot::Reg(index) = slot { Some(types[usize::from(*index)]) } else { None };
        let slots = repeat(info.uses, Arity::RepeatUses);
        let register = |ty: Llt| {
            (ty, (0..ty.lanes()).map(|_| (sample::any(rng, ty.width()), rng.u32(..16) == 0)).collect())
        };
        let registers = slots.iter().filter_map(ty).map(register).collect();
        let booleans =
            [BooleanContents::Undefined, BooleanContents::ZeroOrOne, BooleanContents::ZeroOrAllOnes]
                [rng.usize(..3)];
        let endianness = if rng.bool() { Endianness::Little } else { Endianness::Big };
        Some(Sample {
            opcode,
            flags: Flags::from_bits_truncate(rng.u32(..) & rng.u32(..)) - Flags::INBOUNDS,
            machine: Machine {
                endianness,
                scalar_booleans: booleans,
                vector_booleans: booleans,
                ..Machine::default()
            },
            results: repeat(info.defs, Arity::RepeatDefs).iter().filter_map(ty).collect(),
            registers,
            slots,
            immediate,
            mask: (0..types[0].lanes()).map(|_| rng.u32(..=2 * types[1].lanes()).checked_sub(1)).collect(),
        })
    }

    fn run<D: Execution>(
        &self,
        d: &D,
        mut lane: impl FnMut(&Bits, bool) -> Lane<D>,
    ) -> Option<Evaluation<D>> {
        let value = |(ty, lanes): &(Llt, Vec<(Bits, bool)>)| Value {
            ty: *ty,
            lanes: lanes.iter().map(|(bits, poison)| lane(bits, *poison)).collect(),
        };
        let values: Vec<Value<D>> = self.registers.iter().map(value).collect();
        let (mut values, which) = (values.iter(), self.immediate as usize);
        let arg = |slot: &Slot| match slot {
            Slot::Reg(_) => values.next().map(Arg::Value),
            Slot::IntPredicate => Some(Arg::Predicate(Predicate::Int(IntPredicate::ALL[which % 10]))),
            Slot::FloatPredicate => Some(Arg::Predicate(Predicate::Float(FloatPredicate::ALL[which % 16]))),
            Slot::Mask => Some(Arg::Mask(&self.mask)),
            _ => Some(Arg::Imm(d.int(64, self.immediate))),
        };
        let operation = Operation {
            opcode: self.opcode,
            flags: self.flags,
            results: &self.results,
            machine: &self.machine,
        };
        evaluate(d, operation, &self.slots.iter().map(arg).collect::<Option<Vec<_>>>()?).ok()
    }
}

/// What an evaluation shows: nothing after undefined behaviour, and no bits of poison.
fn outcome<D: Domain>(
    evaluation: &Evaluation<D>,
    bits: impl Fn(&D::Bits) -> Bits,
    truth: impl Fn(&D::Bool) -> bool,
) -> Option<Vec<Option<Bits>>> {
    let lanes = evaluation.results.iter().flat_map(|value| &value.lanes);
    (!truth(&evaluation.undefined))
        .then(|| lanes.map(|lane| (!truth(&lane.poison)).then(|| bits(&lane.bits))).collect())
}

/// Checks that the solver finds `term` to be what `model` makes it, and nothing else unless it is told less.
fn check_with_solver(solver: &Solver, t: &Terms, model: &Model, term: Term, what: &dyn std::fmt::Debug) {
    let is_as_modelled = |term: Term| t.equal(&term, &t.constant(model.value(t, term)));
    let given = t.all(t.support(term, |_| true).into_iter().map(is_as_modelled));
    let ask = |formula, theory, forget: bool| {
        let lowered = t
            .lower(t.and(&given, &formula), |node: &Node| forget && (node.is_nonlinear() || node.is_float()));
        let exact = t.support(lowered, |_| true).len() <= t.support(given, |_| true).len();
        (solver.check(&query(t, lowered, theory, &[]), Effort { seconds: 5.0, incremental: true }), exact)
    };
    for (theory, forget) in
        [(Theory::BitVectors, false), (Theory::BitVectors, true), (Theory::Integers, false)]
    {
        assert!(
            matches!(ask(is_as_modelled(term), theory, forget).0, Answer::Satisfiable(_)),
            "{theory:?}: {what:?}"
        );
    }
    assert!(
        matches!(
            ask(t.not(&is_as_modelled(term)), Theory::BitVectors, false),
            (Answer::Unsatisfiable, _) | (_, false)
        ),
        "{what:?}"
    );
}

#[test]
fn every_opcode_means_the_same_in_every_domain() {
    let (mut rng, solver) = (Rng::with_seed(1), solver());
    let computes = |opcode: &Opcode| {
        opcode.is_generic()
            && !opcode.info().defs.is_empty()
            && !opcode.has(Traits::LOADS | Traits::STORES)
            && !opcode.is_phi()
    };
    let mut unmodelled = Vec::new();
    for opcode in Opcode::all().filter(computes) {
        let samples = (0..60_000).filter_map(|_| Sample::new(&mut rng, opcode));
        let evaluated = samples.take(400).filter_map(|sample| {
            Some((sample.run(&Concrete, |bits, poison| Lane::new(bits.clone(), poison))?, sample))
        });
        let mut count = 0;
        for (concrete, sample) in evaluated.take(60) {
            let expected = outcome(&concrete, Bits::clone, |truth| *truth);
            let d = Partial::default();
            let partial =
                sample.run(&d, |bits, poison| Lane::new(d.constant(bits.clone()), d.truth(poison))).unwrap();
            assert_eq!(
                outcome(&partial, |bits| bits.value.clone(), |truth| truth.value),
                expected,
                "{sample:?}"
            );

            let (t, mut model) = (&Terms::default(), Model::default());
            let mut unknown = |bits: Bits| {
                let term = t.unknown(Role::Input, bits.width());
                model.set(t, term, bits);
                term
            };
            let symbolic = sample
                .run(t, |bits, poison| Lane::new(unknown(bits.clone()), unknown(Bits::from_bool(poison))))
                .unwrap();
            assert_eq!(
                outcome(&symbolic, |&term| model.value(t, term), |&term| model.value(t, term).bit(0)),
                expected,
                "{sample:?}"
            );
            if count < 2 {
                let lane = &symbolic.results[0].lanes[0];
                check_with_solver(
                    &solver,
                    t,
                    &model,
                    t.choose(&lane.poison, &t.like(&lane.bits, 1), &lane.bits),
                    &sample,
                );
            }
            count += 1;
        }
        unmodelled.extend((count == 0).then_some(opcode.name()));
    }
    // These give an address or read the machine's state. The interpreter has its own code for those it knows.
    let expected = "G_FRAME_INDEX G_GLOBAL_VALUE G_CONSTANT_POOL G_BLOCK_ADDR G_JUMP_TABLE G_VSCALE G_PTRAUTH_GLOBAL_VALUE \
        G_ADDRSPACE_CAST G_DYN_STACKALLOC G_STACKSAVE G_GET_FPENV G_GET_FPMODE G_GET_ROUNDING G_READCYCLECOUNTER \
        G_READSTEADYCOUNTER G_READ_REGISTER";
    assert_eq!(unmodelled.join(" "), expected);
}

#[test]
fn floats_that_are_spelt_in_bits_round_as_the_concrete_ones() {
    use Rounding::*;
    let mut rng = Rng::with_seed(4);
    let formats = [16, 32, 64, 80, 128];
    let mut cases = Vec::new();
    for width in formats {
        cases.extend([FloatOp::Add, FloatOp::Mul, FloatOp::Div].map(|op| (op, vec![width; 2], width)));
        let modes = [TiesToEven, TiesToAway, TowardZero, TowardPositive, TowardNegative];
        cases.extend(modes.map(|mode| (FloatOp::Integral(mode), vec![width], width)));
        cases.extend(formats.map(|to| (FloatOp::Convert(TiesToEven), vec![width], to)));
        for (integer, signed) in [1, 13, 32, 64, 128].into_iter().flat_map(|n| [(n, false), (n, true)]) {
            cases.extend([
                (FloatOp::FromInt(signed), vec![integer], width),
                (FloatOp::ToInt(signed), vec![width], integer),
            ]);
        }
    }
    for (op, widths, width) in cases {
        let t = &Terms::default();
        let args: Vec<Term> = widths.iter().map(|&width| t.unknown(Role::Input, width)).collect();
        let primitive = t.float(op, &args.iter().collect::<Vec<_>>(), width);
        let spelt = t.spell_floats(primitive);
        assert!(!t.beneath(&[spelt]).into_iter().any(|term| t.node(term).is_float()), "{op:?} is not spelt");
        let tape = Tape::new(t, &[primitive, spelt]);
        for _ in 0..if args.len() == 2 { 3000 } else { 200 } {
            let (mut model, size) = (Model::default(), widths[0]);
            let near = sample::any(&mut rng, size);
            for &arg in &args {
                // Operands that share their top bits cancel, and ones near 1 have both whole and broken parts.
                let noise = sample::integer(&mut rng, size).lshr(rng.u32(..size));
                let one = FloatFormat::of_width(size)
                    .map(|format| Encoding::of(format).power_of_two(rng.u32(..70)));
                let base = [sample::any(&mut rng, size), near.clone(), one.unwrap_or(near.clone())];
                let sign = Bits::new(size, rng.u64(..2)).shl(size - 1);
                model.set(t, arg, base[rng.usize(..3)].xor(&sign).xor(&noise.shl(size * rng.u32(..2))));
            }
            let values = tape.run(&model);
            assert_eq!(values[1], values[0], "{op:?} to {width} bits of {model:x?}");
        }
    }
}

/// One random operation on `values`, the same in every domain for the same `seed`.
fn random_step<D: Domain>(d: &D, seed: u64, values: &[D::Bits]) -> D::Bits {
    use BinaryOp::*;
    let rng = &mut Rng::with_seed(seed);
    let a = &values[values.len() - 1 - rng.usize(..values.len().min(4))];
    let width = d.width(a);
    let mut other = || match rng.u32(..3) {
        0 => d.constant(sample::integer(rng, width)),
        _ => d.resize(&values[rng.usize(..values.len())], width, rng.bool()),
    };
    let (b, c, low) = (other(), other(), rng.u32(..width));
    match rng.u32(..12) {
        0 => d.extract(a, low, rng.u32(1..=width - low)),
        1 if width < 40 => d.concat(a, &b),
        2 => d.resize(a, rng.u32(1..20), rng.bool()),
        3 | 4 => d.choose(&d.compare(IntPredicate::ALL[rng.usize(..10)], a, &b), &c, &d.bit_not(&b)),
        5 => d.count([Count::LeadingZeros, Count::TrailingZeros, Count::Ones][rng.usize(..3)], a),
        6 => d.indicator(&d.and(&d.equal(a, &b), &d.or(&d.equal(a, &b), &d.ult(&c, a))), width),
        _ => d.binary(
            [Add, Add, Sub, Mul, UDiv, URem, SDiv, SRem, And, Or, Xor, Shl, LShr, AShr][rng.usize(..14)],
            a,
            &b,
        ),
    }
}

#[test]
fn simplifying_never_changes_a_value() {
    let (mut rng, solver) = (Rng::with_seed(2), solver());
    for round in 0..3000 {
        let (t, mut model, width) =
            (&Terms::default(), Model::default(), [1, 2, 3, 4, 8, 16][rng.usize(..6)]);
        let mut known: Vec<Bits> = (0..2).map(|_| sample::integer(&mut rng, width)).collect();
        let mut terms: Vec<Term> = known.iter().map(|_| t.unknown(Role::Input, width)).collect();
        terms.iter().zip(&known).for_each(|(&term, bits)| model.set(t, term, bits.clone()));
        for seed in std::iter::repeat_with(|| rng.u64(..)).take(10) {
            known.push(random_step(&Concrete, seed, &known));
            terms.push(random_step(t, seed, &terms));
        }
        assert_eq!(
            terms.iter().map(|&term| model.value(t, term)).collect::<Vec<_>>(),
            known,
            "round {round}"
        );
        let holds = |(term, bits): (&Term, &Bits)| t.equal(term, &t.constant(bits.clone()));
        let all = t.all(terms.iter().zip(&known).skip(2).map(holds));
        assert!(model.value(t, t.propagate(all)).bit(0), "round {round}");
        let last = holds((&terms[terms.len() - 1], &known[known.len() - 1]));
        for formula in
            [last, t.not(&last), all, t.and(&all, &t.not(&last))].into_iter().filter(|_| width <= 4)
        {
            let (lowered, steering) = (t.lower(formula, |_| false), diagram::steering(t, formula));
            if round % 8 == 0 {
                let (unknowns, tape) = (&terms[..2], Tape::new(t, &[formula]));
                let count = model.each(t, unknowns, 8).unwrap().filter(|model| tape.holds(model)).count();
                let listed = diagram::solutions(t, lowered, unknowns, 256).unwrap();
                assert_eq!(listed.iter().collect::<indexmap::IndexSet<_>>().len(), count, "round {round}");
                assert!(listed.into_iter().all(|values| tape.holds(&Model::of(t, unknowns, values))));
            }
            match (diagram::decide(t, lowered, &steering, 1 << 20), enumerate(t, formula, 8)) {
                (Satisfiable::Yes(found), _) => assert!(found.value(t, formula).bit(0), "round {round}"),
                (drawn, counted) => {
                    assert!(matches!((drawn, counted), (Satisfiable::No, Satisfiable::No)), "round {round}")
                }
            }
        }
        if round % 30 == 0 {
            check_with_solver(&solver, t, &model, terms[terms.len() - 1], &round);
        }
    }
}

/// One random operation on the halves in `values`, the same in every domain for the same `seed`.
fn random_float_step<D: Execution>(d: &D, seed: u64, values: &[Value<D>]) -> Value<D> {
    use Opcode as O;
    let mut rng = Rng::with_seed(seed);
    let opcodes =
        [O::G_FADD, O::G_FSUB, O::G_FMUL, O::G_FDIV, O::G_FNEG, O::G_FABS, O::G_FCOPYSIGN, O::G_FFLOOR];
    let opcode = opcodes[rng.usize(..opcodes.len())];
    let mut args = [&values[values.len() - 1], &values[rng.usize(..values.len())]].map(Arg::Value);
    let args = &mut args[..opcode.info().uses.len()];
    rng.shuffle(args);
    let operation =
        Operation { opcode, flags: Flags::empty(), results: &[Llt::S16], machine: &Machine::default() };
    evaluate(d, operation, args).unwrap().results.remove(0)
}

#[test]
fn signs_and_nans_survive_chains_of_float_operations() {
    let (mut rng, solver) = (Rng::with_seed(5), solver());
    for round in 0..1000 {
        let t = &Terms::default();
        let bits = [(); 2].map(|()| sample::float(&mut rng, Encoding::of(FloatFormat::Half)));
        let unknowns = [(); 2].map(|()| t.unknown(Role::Input, 16));
        let mut known = bits.each_ref().map(|bits| Value::splat(&Concrete, Llt::S16, bits)).to_vec();
        let mut terms = unknowns.map(|unknown| Value::splat(t, Llt::S16, &unknown)).to_vec();
        for seed in std::iter::repeat_with(|| rng.u64(..)).take(4) {
            known.push(random_float_step(&Concrete, seed, &known));
            terms.push(random_float_step(t, seed, &terms));
        }
        let (model, last) = (Model::of(t, &unknowns, bits.into()), terms[5].lanes[0].bits);
        for term in [last, t.spell_floats(last)] {
            assert_eq!(model.value(t, term), known[5].lanes[0].bits, "round {round}");
        }
        if round % 50 == 0 {
            check_with_solver(&solver, t, &model, last, &round);
        }
    }
}

/// A claim whose results each hold for some choice, though not always for the same one.
fn random_claim(rng: &mut Rng, t: &Terms, input: Term, choices: &[Term]) -> Claim {
    let width = t.width(&input);
    let formula = |rng: &mut Rng, mut terms: Vec<Term>| {
        (0..2).for_each(|_| terms.push(random_step(t, rng.u64(..), &terms)));
        t.zext_or_trunc(&terms[terms.len() - 1], width)
    };
    let chosen = |rng: &mut Rng| {
        let [first, second] = [(); 2].map(|()| choices[rng.usize(..choices.len())]);
        t.add(&first, &formula(rng, vec![input, second]))
    };
    let mut strategy: Vec<Term> = choices.iter().map(|_| formula(rng, vec![input])).collect();
    let mut under_strategy = |rng: &mut Rng, term| {
        strategy[rng.usize(..choices.len())] = formula(rng, vec![input]);
        t.substitute(term, choices.iter().copied().zip(strategy.iter().copied()))
    };
    let mut claim = Claim::default();
    for _ in 0..rng.usize(2..5) {
        let old = chosen(rng);
        claim.results.push((Lane::defined(t, old), Lane::defined(t, under_strategy(rng, old))));
    }
    claim.premises.extend(
        (rng.u32(..4) == 0)
            .then(|| t.differ(&chosen(rng), &input))
            .map(|apart| t.or(&apart, &t.is_zero(&input))),
    );
    claim.faults.extend((rng.u32(..4) == 0).then(|| t.equal(&chosen(rng), &input)));
    claim
}

#[test]
fn a_claim_is_settled_as_trying_every_choice_settles_it() {
    let (mut rng, solver, cache) = (Rng::with_seed(5), solver(), Cache::default());
    let oracle = Oracle { solver: &solver, cache: &cache, seconds: 2.0, products_left: &usize::MAX.into() };
    let mut settled = [0; 2];
    for round in 0..300 {
        let t = &Terms::default();
        let input = t.unknown(Role::Input, 2);
        let choices = [(); 4].map(|()| t.unknown(Role::Ally(Freedom::Frozen), 2));
        let claim = random_claim(&mut rng, t, input, &choices);
        let differences = claim.results.iter().map(|(old, new)| t.differ(&old.bits, &new.bits));
        let wrong = t.any(differences.chain(claim.faults.iter().copied()));
        let violation = Tape::new(t, &[t.and(&t.all(claim.premises.iter().copied()), &wrong)]);
        let has_answer =
            |inputs: &Model| inputs.each(t, &choices, 8).unwrap().any(|all| !violation.holds(&all));
        match claim.settle(t, Some(oracle)) {
            Outcome::Proved => {
                assert!(
                    Model::default().each(t, &[input], 2).unwrap().all(|inputs| has_answer(&inputs)),
                    "round {round}"
                );
                settled[0] += 1;
            }
            Outcome::Refuted(inputs) => {
                assert!(!has_answer(&inputs), "round {round}");
                settled[1] += 1;
            }
            Outcome::Open => {}
        }
    }
    assert!(settled.iter().all(|&count| count >= 50), "{settled:?} were proved and refuted");
}

#[test]
fn splitting_loses_no_case() {
    const WIDTH: u32 = 17;
    let (solver, cache) = (solver(), Cache::default());
    let oracle = Oracle { solver: &solver, cache: &cache, seconds: 2.0, products_left: &usize::MAX.into() };
    // Each formula has one solution: an amount within the width, at it, or beyond it.
    for amount in 0..WIDTH + 4 {
        let t = &Terms::default();
        let (x, n) = (t.unknown(Role::Input, WIDTH), t.unknown(Role::Constant, WIDTH));
        let formula = t.all([
            t.below(&n, WIDTH + 4),
            t.is_zero(&t.bit_not(&x)),
            t.equal(
                &t.add(&t.shl(&x, &n), &n),
                &t.constant(Bits::ones(WIDTH).shl(amount).add(&Bits::new(WIDTH, amount.into()))),
            ),
            t.equal(&t.bit_xor(&x, &n), &t.int(WIDTH, !i64::from(amount))),
        ]);
        let nodes: Vec<Node> = t.beneath(&[formula]).into_iter().map(|term| t.node(term)).collect();
        for answer in [oracle.split_unknowns(t, formula, &nodes), oracle.split_amount(t, formula, &nodes)] {
            assert!(matches!(answer, Satisfiable::Yes(found) if found.value(t, formula).bit(0)), "{amount}");
        }
    }
}

#[test]
fn bits_that_the_interpreter_calls_specified_are_the_same_in_every_run() {
    let mut rng = Rng::with_seed(3);
    for round in 0..3000 {
        let (width, steps) = (rng.u32(2..12), [(); 6].map(|()| rng.u64(..)));
        let (fixed, open) = (sample::integer(&mut rng, width), sample::integer(&mut rng, width));
        let [first, second] = [rng.u64(..), rng.u64(..)].map(|seed| {
            let d = Partial::new(Some(seed));
            let noise =
                d.bit_and(&d.arbitrary(crate::semantics::Freedom::Undef, width), &d.constant(open.clone()));
            let mut values = vec![d.constant(fixed.clone()), d.bit_xor(&noise, &d.constant(fixed.clone()))];
            steps.iter().for_each(|&seed| values.push(random_step(&d, seed, &values)));
            values
        });
        for (a, b) in first.iter().zip(&second) {
            assert!(a.value.xor(&b.value).and(&a.unspecified.not()).is_zero(), "round {round}");
        }
    }
}
