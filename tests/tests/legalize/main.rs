//! The legalizer against the interpreter: what it makes of a random function is legal, verifies, and stores
//! what the function stored. `GISEL_LEGALIZE_ROUNDS` multiplies the number of functions.

mod memory;
mod native;
mod pairs;
mod scale;
mod tables;

use std::collections::HashMap;
use std::sync::LazyLock;

use gisel::diagnostic::Source;
use gisel::legality::{Action, Legality};
use gisel::mir::{Bits, Function, Llt, Machine, ModuleInfo, Name, Opcode};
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
static COMBINED: LazyLock<Pipeline<'static>> = LazyLock::new(|| {
    Pipeline::new(&X86).passes(["combine", "legalize", "combine"].into_iter().filter_map(standard_pass))
});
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

/// The passes under test, and what they have reached.
struct Subject {
    pipeline: &'static Pipeline<'static>,
    counter: Counter<'static>,
}

/// Runs `checks` of `pipeline`, and records which rows and lowerings they reach.
fn counted<T>(pipeline: &'static Pipeline<'static>, checks: impl FnOnce(&Subject) -> T) -> T {
    let subject = Subject { pipeline, counter: Counter::new(pipeline) };
    let outcome = checks(&subject);
    gisel_tools::record_coverage(&subject.counter.coverage()).unwrap();
    outcome
}

fn rounds() -> u64 {
    std::env::var("GISEL_LEGALIZE_ROUNDS").map_or(1, |rounds| rounds.parse().expect("a number of rounds"))
}

/// Whether the runs of `body` before and after legalization could be compared to their end.
fn check(generator: &mut Generator, body: &str, level: &Level, subject: &Subject) -> Result<bool, String> {
    let Level { module, legality } = level;
    let before = parse_function(body)
        .and_then(|f| verify(&f).map(|()| f))
        .map_err(|error| format!("bad test: {error}"))?;
    let mut after = before.clone();
    subject
        .pipeline
        .run_observed(&mut after, module, &mut &subject.counter)
        .map_err(|failure| failure.to_string())?;
    let shown = |problem: String| format!("{problem}\n{}", print_body(&after));
    verify(&after).map_err(|error| shown(error.to_string()))?;
    if let Some(inst) = after.insts().find(|&inst| legality.decide(&after, inst).action != Action::Legal) {
        return Err(shown(format!("an illegal {} is left", after.opcode(inst))));
    }
    compare(generator, *legality.machine(), &before, &after).map_err(shown)
}

/// Whether some runs of `before` and `after` could be compared to their end, or else how they differ.
fn compare(
    generator: &mut Generator,
    machine: Machine,
    before: &Function,
    after: &Function,
) -> Result<bool, String> {
    let program = Program::new(machine);
    let mut compared = false;
    for trial in 0..TRIALS {
        let (buffers, mut setup) = (generator.buffers(trial == 0), Setup::exact().choices(trial));
        for ((register, address), bytes) in BUFFERS.into_iter().zip(&buffers) {
            let pointer = Datum::of(Llt::P0, &Bits::new(64, address));
            setup = setup.register(Name::new(register), pointer).buffer(address, bytes.clone());
        }
        if *program.run(before, &setup).end() != End::Returned {
            continue;
        }
        match program.compare(before, after, &setup) {
            Refinement::Broken(difference) => return Err(format!("{difference}, on {:02x?}", buffers[0])),
            refinement => compared |= refinement == Refinement::Holds,
        }
    }
    Ok(compared)
}

/// Checks a function for each seed, and returns how many were compared.
fn check_all(
    seeds: Vec<u64>,
    subject: &Subject,
    make: impl Fn(&mut Generator, u64) -> String + Sync,
) -> Result<usize, String> {
    let outcomes = seeds.into_par_iter().map(|seed| {
        let mut generator = Generator::new(seed);
        let (body, level) = (make(&mut generator, seed), Level::of(seed));
        let outcome = check(&mut generator, &body, level, subject);
        outcome.map(usize::from).map_err(|problem| format!("seed {seed}:\n{body}\n{problem}"))
    });
    let (passed, failed): (Vec<_>, Vec<_>) = outcomes.partition(Result::is_ok);
    let count = failed.len();
    match failed.into_iter().filter_map(Result::err).min_by_key(String::len) {
        Some(shortest) => Err(format!("{count} functions failed. The shortest is {shortest}")),
        None => Ok(passed.into_iter().flatten().sum()),
    }
}

/// Fails unless `check` passes for each of `opcodes`, and compares some function of each.
fn check_each(
    opcodes: impl IntoIterator<Item = Opcode>,
    check: impl Fn(Opcode, &Subject) -> Result<usize, String>,
) {
    let problems: Vec<String> = counted(&PIPELINE, |subject| {
        let problem = |opcode| match check(opcode, subject) {
            Ok(0) => Some(format!("==== {opcode}: nothing was compared")),
            outcome => outcome.err().map(|problem| format!("==== {opcode}: {problem}")),
        };
        opcodes.into_iter().filter_map(problem).collect()
    });
    assert!(problems.is_empty(), "{}", problems.join("\n"));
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
    check_each(pure_opcodes(), |opcode, subject| {
        check_all(seeds_for(opcode), subject, |generator, _| {
            generator.instruction(opcode);
            generator.finish(usize::MAX)
        })
    });
}

/// A function of several of `opcodes`, which feed one another.
fn chain(generator: &mut Generator, opcodes: &[Opcode], seed: u64) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    for _ in 0..rng.u32(2..9) {
        generator.instruction(opcodes[rng.usize(..opcodes.len())]);
        if rng.u8(..8) == 0 {
            generator.exchange_loop();
        }
    }
    generator.finish(4)
}

/// Checks `pipeline` on `count` functions that each chain some of `opcodes`.
fn check_chains(pipeline: &'static Pipeline<'static>, opcodes: &[Opcode], count: u64) {
    let compared = counted(pipeline, |subject| {
        check_all((0..count).collect(), subject, |generator, seed| chain(generator, opcodes, seed))
    });
    let compared = compared.unwrap_or_else(|problem| panic!("{problem}"));
    assert!(compared as u64 > count / 2, "only {compared} of {count} functions were compared");
}

/// The artifacts, and a few opcodes for them to stand between.
fn bit_movers() -> Vec<Opcode> {
    let words = [
        "EXT", "TRUNC", "CAST", "MERGE", "VECTOR", "INSERT", "PTR", "SELECT", "CMP", "G_AND", "G_ADD",
        "FREEZE", "FNEG",
    ];
    let moves_bits = |opcode: &Opcode| words.iter().any(|word| opcode.name().contains(word));
    pure_opcodes().into_iter().filter(moves_bits).collect()
}

#[test]
fn artifacts_fold_in_any_order() {
    check_chains(&PIPELINE, &bit_movers(), 900 * rounds());
}

#[test]
fn combining_before_and_after_keeps_the_meaning() {
    check_chains(&COMBINED, &[bit_movers(), pure_opcodes()].concat(), 600 * rounds());
}
