//! The legalizer against the interpreter: what it makes of a random function is legal, verifies, and stores
//! what the function stored. `GISEL_LEGALIZE_ROUNDS` multiplies the number of functions.

mod generate;

use std::sync::LazyLock;

use gisel::diagnostic::Source;
use gisel::legality::{Action, Legality};
use gisel::mir::{Bits, Llt, ModuleInfo, Name, Opcode};
use gisel::pass::{Pipeline, Target, standard_pass};
use gisel::semantics::interpret::{Datum, End, Program, Refinement, Setup};
use gisel::text::{Module, parse_function, print_body};
use gisel::verify::verify;
use gisel_target_x86::X86;
use rayon::prelude::*;

use generate::{Generator, pure_opcodes};

const BUFFERS: [(&str, u64); 2] = [("rdi", 0x10_0000), ("rsi", 0x20_0000)];
const TRIALS: u64 = 6;

/// The legalizer for one CPU level.
struct Level {
    pipeline: Pipeline<'static>,
    module: ModuleInfo,
    legality: Legality,
}

impl Level {
    fn new(cpu: &str) -> Level {
        let ir = format!(
            "--- |\n  define void @f() #0 {{\n    ret void\n  }}\n  attributes #0 = {{ \"target-cpu\"=\"{cpu}\" }}\n...\n---\nname: f\n...\n"
        );
        Level {
            pipeline: Pipeline::new(&X86).passes(standard_pass("legalize")),
            module: Module::new(Source::new(cpu, ir)).unwrap().info().clone(),
            legality: X86.legality().unwrap().for_features(&X86::cpu_features(cpu)),
        }
    }
}

fn rounds() -> u64 {
    std::env::var("GISEL_LEGALIZE_ROUNDS").map_or(1, |rounds| rounds.parse().expect("a number of rounds"))
}

/// Whether the runs of `body` before and after legalization could be compared to their end.
fn check(generator: &mut Generator, body: &str, level: &Level) -> Result<bool, String> {
    let Level { pipeline, module, legality } = level;
    let before = parse_function(body)
        .and_then(|f| verify(&f).map(|()| f))
        .map_err(|error| format!("bad test: {error}"))?;
    let mut after = before.clone();
    pipeline.run(&mut after, module).map_err(|failure| failure.to_string())?;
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
    seeds: std::ops::Range<u64>,
    make: impl Fn(&mut Generator, u64) -> String + Sync,
) -> Result<usize, String> {
    static LEVELS: LazyLock<Vec<Level>> = LazyLock::new(|| X86::cpus().map(Level::new).collect());
    let outcomes = seeds.into_par_iter().map(|seed| {
        let mut generator = Generator::new(seed);
        let (body, level) = (make(&mut generator, seed), &LEVELS[seed as usize % LEVELS.len()]);
        let outcome = check(&mut generator, &body, level);
        outcome.map(usize::from).map_err(|problem| format!("seed {seed}:\n{body}\nPROBLEM {problem}"))
    });
    let (passed, failed): (Vec<_>, Vec<_>) = outcomes.partition(Result::is_ok);
    let count = failed.len();
    match failed.into_iter().filter_map(Result::err).min_by_key(String::len) {
        Some(shortest) => Err(format!("{count} functions failed. The shortest is {shortest}")),
        None => Ok(passed.into_iter().flatten().sum()),
    }
}

#[test]
fn each_opcode_keeps_its_meaning_at_odd_types() {
    let problems = pure_opcodes().into_iter().filter_map(|opcode| {
        let first = opcode
            .name()
            .bytes()
            .fold(0, |hash: u32, byte| hash.wrapping_mul(31).wrapping_add(byte.into()))
            .into();
        let outcome = check_all(first..first + 24 * rounds(), |generator, _| {
            assert!(generator.instruction(opcode), "no types suit {opcode}");
            generator.finish(usize::MAX)
        });
        match outcome {
            Ok(0) => Some(format!("==== {opcode}: nothing was compared")),
            outcome => outcome.err().map(|problem| format!("==== {opcode}: {problem}")),
        }
    });
    let problems: Vec<String> = problems.collect();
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
    let compared = check_all(0..count, |generator, seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        for _ in 0..rng.u32(2..9) {
            generator.instruction(opcodes[rng.usize(..opcodes.len())]);
            if rng.u8(..8) == 0 {
                generator.exchange_loop();
            }
        }
        generator.finish(4)
    });
    let compared = compared.unwrap_or_else(|problem| panic!("{problem}"));
    assert!(compared as u64 > count / 2, "only {compared} of {count} functions were compared");
}
