//! The legalizer against the interpreter: what it makes of a random function is legal, verifies, and stores
//! what the function stored. `GISEL_LEGALIZE_ROUNDS` multiplies the number of functions.

mod memory;
mod native;
mod scale;

use std::collections::HashMap;
use std::sync::LazyLock;

use gisel::diagnostic::Source;
use gisel::legality::{Action, Legality};
use gisel::mir::{Bits, Llt, ModuleInfo, Name, Opcode};
use gisel::pass::watch::Counter;
use gisel::pass::{Pipeline, Target, standard_pass};
use gisel::semantics::interpret::{Datum, End, Program, Refinement, Setup};
use gisel::text::{Module, parse_function, print_body};
use gisel::verify::verify;
use gisel_target_x86::X86;
use rayon::prelude::*;

use gisel_tests::generate::{Generator, pure_opcodes};

const BUFFERS: [(&str, u64); 2] = [("rdi", 0x10_0000), ("rsi", 0x20_0000)];
const TRIALS: u64 = 6;

static PIPELINE: LazyLock<Pipeline<'static>> =
    LazyLock::new(|| Pipeline::new(&X86).passes(standard_pass("legalize")));
static LEVELS: LazyLock<Vec<Level>> = LazyLock::new(|| X86::cpus().map(Level::new).collect());

/// One CPU level.
struct Level {
    /// A module whose function `f` is compiled for it.
    module: ModuleInfo,
    legality: Legality,
}

impl Level {
    fn new(cpu: &str) -> Level {
        let ir = format!(
            "define void @f() #0 {{\n    ret void\n  }}\n  attributes #0 = {{ \"target-cpu\"=\"{cpu}\" }}"
        );
        let module =
            Module::new(Source::new(cpu, format!("--- |\n  {ir}\n...\n---\nname: f\n...\n"))).unwrap();
        Level {
            module: module.info().clone(),
            legality: X86.legality().unwrap().for_features(&X86::cpu_features(cpu)),
        }
    }

    fn of(seed: u64) -> &'static Level {
        &LEVELS[seed as usize % LEVELS.len()]
    }
}

/// Runs `checks`, and records which rows and lowerings they reach.
fn counted<T>(checks: impl FnOnce(&Counter<'static>) -> T) -> T {
    let counter = Counter::new(&PIPELINE);
    let outcome = checks(&counter);
    gisel_tools::record_coverage(&counter.coverage()).unwrap();
    outcome
}

fn rounds() -> u64 {
    std::env::var("GISEL_LEGALIZE_ROUNDS").map_or(1, |rounds| rounds.parse().expect("a number of rounds"))
}

/// Whether the runs of `body` before and after legalization could be compared to their end.
fn check(
    generator: &mut Generator,
    body: &str,
    level: &Level,
    mut counter: &Counter<'static>,
) -> Result<bool, String> {
    let Level { module, legality } = level;
    let before = parse_function(body)
        .and_then(|f| verify(&f).map(|()| f))
        .map_err(|error| format!("bad test: {error}"))?;
    let mut after = before.clone();
    PIPELINE.run_observed(&mut after, module, &mut counter).map_err(|failure| failure.to_string())?;
    let shown = |problem: String| format!("{problem}\n{}", print_body(&after));
    verify(&after).map_err(|error| shown(error.to_string()))?;
    if let Some(inst) = after.insts().find(|&inst| legality.decide(&after, inst).action != Action::Legal) {
        return Err(shown(format!("an illegal {} is left", after.opcode(inst))));
    }
    let program = Program::new(*legality.machine());
    let mut compared = false;
    for trial in 0..TRIALS {
        let (buffers, mut setup) = (generator.buffers(trial == 0), Setup::exact().choices(trial));
        for ((register, address), bytes) in BUFFERS.into_iter().zip(&buffers) {
            let pointer = Datum::of(Llt::P0, &Bits::new(64, address));
            setup = setup.register(Name::new(register), pointer).buffer(address, bytes.clone());
        }
        // As in LLVM, a poison lane may spoil the neighbours with which it is stored as one integer.
        let expected = program.run(&before, &setup);
        let is_poison = |reg| {
            expected.value(reg).is_some_and(|value| {
                (0..before.ty(reg).lanes()).any(|lane| value.lane(lane as usize).is_none())
            })
        };
        if *expected.end() != End::Returned || before.regs().any(is_poison) {
            continue;
        }
        match program.compare(&before, &after, &setup) {
            Refinement::Broken(difference) => {
                return Err(shown(format!("{difference}, on {:02x?}", buffers[0])));
            }
            refinement => compared |= refinement == Refinement::Holds,
        }
    }
    Ok(compared)
}

/// Checks a function for each seed, and returns how many were compared.
fn check_all(
    seeds: Vec<u64>,
    counter: &Counter<'static>,
    make: impl Fn(&mut Generator, u64) -> String + Sync,
) -> Result<usize, String> {
    let outcomes = seeds.into_par_iter().map(|seed| {
        let mut generator = Generator::new(seed);
        let (body, level) = (make(&mut generator, seed), Level::of(seed));
        let outcome = check(&mut generator, &body, level, counter);
        outcome.map(usize::from).map_err(|problem| format!("seed {seed}:\n{body}\n{problem}"))
    });
    let (passed, failed): (Vec<_>, Vec<_>) = outcomes.partition(Result::is_ok);
    let count = failed.len();
    match failed.into_iter().filter_map(Result::err).min_by_key(String::len) {
        Some(shortest) => Err(format!("{count} functions failed. The shortest is {shortest}")),
        None => Ok(passed.into_iter().flatten().sum()),
    }
}

#[test]
fn the_table_names_only_lowerings_that_exist() {
    for name in PIPELINE.table().unwrap().entries().filter_map(|(_, entry)| entry.lowering()) {
        let is_native = gisel::pass::legalize::native_lowerings().any(|native| native == name.as_str());
        assert!(is_native != PIPELINE.book().has_lowering(name), "{name}");
    }
}

/// Seeds whose `opcode` takes each row that it can at each level, a few times.
fn seeds_for(opcode: Opcode) -> Vec<u64> {
    let first: u64 = opcode
        .name()
        .bytes()
        .fold(0, |hash: u32, byte| hash.wrapping_mul(31).wrapping_add(byte.into()))
        .into();
    let mut taken = HashMap::new();
    let is_wanted = |&seed: &u64| {
        let Some((types, ..)) = Generator::new(seed).choose(opcode) else { return false };
        let row = Level::of(seed).legality.query(opcode, &types, None).entry;
        let count = taken.entry((seed as usize % LEVELS.len(), row)).or_insert(0);
        *count += 1;
        *count <= 2 * rounds()
    };
    (first..first + 900 * rounds()).filter(is_wanted).collect()
}

#[test]
fn each_opcode_keeps_its_meaning_at_odd_types() {
    let problem = |opcode, counter: &Counter<'static>| {
        let outcome = check_all(seeds_for(opcode), counter, |generator, _| {
            generator.instruction(opcode);
            generator.finish(usize::MAX)
        });
        match outcome {
            Ok(0) => Some(format!("==== {opcode}: nothing was compared")),
            outcome => outcome.err().map(|problem| format!("==== {opcode}: {problem}")),
        }
    };
    let problems: Vec<String> =
        counted(|counter| pure_opcodes().into_iter().filter_map(|opcode| problem(opcode, counter)).collect());
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn artifacts_fold_in_any_order() {
    let moves_bits = |opcode: &Opcode| {
        let words = [
            "EXT", "TRUNC", "CAST", "MERGE", "VECTOR", "INSERT", "PTR", "SELECT", "CMP", "G_AND", "G_ADD",
            "FREEZE", "FNEG",
        ];
        words.iter().any(|word| opcode.name().contains(word))
    };
    let opcodes: Vec<Opcode> = pure_opcodes().into_iter().filter(moves_bits).collect();
    let count = 900 * rounds();
    let compared = counted(|counter| {
        check_all((0..count).collect(), counter, |generator, seed| {
            let mut rng = fastrand::Rng::with_seed(seed);
            for _ in 0..rng.u32(2..9) {
                generator.instruction(opcodes[rng.usize(..opcodes.len())]);
                if rng.u8(..8) == 0 {
                    generator.exchange_loop();
                }
            }
            generator.finish(4)
        })
    });
    let compared = compared.unwrap_or_else(|problem| panic!("{problem}"));
    assert!(compared as u64 > count / 2, "only {compared} of {count} functions were compared");
}
