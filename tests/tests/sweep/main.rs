//! The sweep: generated functions go through our pipeline and llc, run on the processor, and must leave in
//! memory what the interpreter leaves. `GISEL_SWEEP_ROUNDS=3..9` runs other rounds than the first.

mod compile;
mod extensions;
mod forms;
mod native;
mod patterns;
mod trial;
mod undefined;
mod vectors;
mod written;

use std::collections::BTreeSet;
use std::ops::Range;

use gisel::mir::{Llt, Opcode};
use gisel_tests::generate::{Content, Generator, pure_opcodes};
use rayon::prelude::*;

use compile::{Compiled, Compiler, Route};

/// How many functions llc compiles at once. It reads MIR in superlinear time.
const BATCH: usize = 250;
/// How many cases and instances of patterns one round may miss. Some need a rare draw.
const MAX_COLD: usize = 25;

fn rounds() -> Range<u64> {
    let parse = |text: String| {
        let (first, end) = text.split_once("..")?;
        Some(first.parse().ok()?..end.parse().ok()?)
    };
    std::env::var("GISEL_SWEEP_ROUNDS").map_or(0..1, |text| parse(text).expect("a range such as 0..20"))
}

/// Runs the functions that `make` gives for each round, and fails if any does. Returns the rules that
/// ran, by index, each with its case.
fn sweep(
    what: &str,
    make: impl Fn(&Compiler<'_>, u64) -> Vec<Result<Compiled, String>>,
) -> BTreeSet<(usize, usize)> {
    let mut fired = BTreeSet::new();
    let (mut problems, mut functions, mut runs) = (Vec::new(), 0, 0);
    Compiler::with(|compiler| {
        for round in rounds() {
            let made = make(compiler, round).into_iter();
            let mut compiled: Vec<_> =
                made.filter_map(|one| one.map_err(|why| problems.push(why)).ok()).collect();
            compiled.sort_by_key(|function| function.level);
            let levels = compiled.chunk_by(|a, b| a.level == b.level);
            let batches: Vec<_> = levels.flat_map(|level| level.chunks(BATCH)).collect();
            problems.par_extend(batches.into_par_iter().flat_map(native::check));
            problems.par_extend(compiled.par_iter().filter_map(|one| compiler.compare_engines(one).err()));
            let defined = compiled.iter().filter(|function| !function.trials.is_empty()).count();
            assert!(4 * defined > 3 * compiled.len(), "too many functions had no defined run");
            functions += defined;
            fired.extend(
                compiled
                    .iter()
                    .filter(|function| !function.trials.is_empty())
                    .flat_map(|function| function.fired.clone()),
            );
            runs += compiled.iter().map(|function| function.trials.len()).sum::<usize>();
        }
    });
    println!("{what}: {functions} functions, {runs} runs, {} failed", problems.len());
    problems.sort_by_key(String::len);
    let shortest = problems[..problems.len().min(100)].join("\n====\n");
    assert!(problems.is_empty(), "the shortest of {} failures:\n{shortest}", problems.len());
    fired
}

/// `count` functions that `write` makes, spread over the CPU levels and both routes.
fn generated(
    compiler: &Compiler<'_>,
    (round, count): (u64, usize),
    write: impl Fn(&mut Generator, usize) + Sync,
) -> Vec<Result<Compiled, String>> {
    let one = |index: usize| {
        let mut generator = Generator::new(round << 32 | index as u64);
        write(&mut generator, index / 3);
        let route = generator.pick(&[Route::Whole, Route::Whole, Route::Uncombined]);
        let body = forms::finish(&mut generator);
        Ok(compiler.compile(body, index % 3, route)?.with_trials(&mut generator))
    };
    (0..count).into_par_iter().map(one).collect()
}

#[test]
fn every_opcode_computes_what_the_interpreter_does() {
    let opcodes: Vec<Opcode> = pure_opcodes();
    let write = |generator: &mut Generator, index: usize| {
        let opcode = opcodes[index % opcodes.len()];
        // Two functions in three start from a type that is common in real programs.
        if !(index / opcodes.len()).is_multiple_of(3) {
            let is_float = opcode.info().kinds.contains(&gisel::mir::Kind::Float);
            let width = if is_float { generator.pick(&[32, 64]) } else { generator.pick(&[8, 16, 32, 64]) };
            let ty = Llt::vector(generator.pick(&[width, 64, 128, 128, 256]) / width, Llt::scalar(width));
            let seed =
                forms::operand(generator, ty, if is_float { Content::Float } else { Content::Integer });
            generator.values.push((seed, ty));
            let has_added = generator.instruction(opcode);
            generator.values.remove(0);
            if has_added {
                return;
            }
        }
        assert!(generator.instruction(opcode), "no types suit {opcode}");
    };
    sweep("opcodes", |compiler, round| generated(compiler, (round, 9 * opcodes.len()), write));
}

#[test]
fn an_undefined_operand_harms_no_other_value() {
    let opcodes: Vec<Opcode> = pure_opcodes();
    let write =
        |generator: &mut Generator, index: usize| undefined::write(generator, opcodes[index % opcodes.len()]);
    sweep("undefined", |compiler, round| generated(compiler, (round, 6 * opcodes.len()), write));
}

#[test]
fn vectors_move_their_lanes_as_the_interpreter_does() {
    let write = |generator: &mut Generator, _| vectors::write(generator);
    sweep("shuffles", |compiler, round| generated(compiler, (round, 600), write));
}

#[test]
fn selection_patterns_fire_and_compute_what_the_interpreter_does() {
    let fired = sweep("patterns", |compiler, round| {
        written::functions(compiler, round).into_iter().chain(patterns::witnesses(compiler, round)).collect()
    });
    Compiler::with(|compiler| {
        let cold = patterns::cold(compiler, &fired);
        println!("of {} instances of patterns, these never ran: {cold:#?}", compiler.patterns().count());
        assert_eq!(patterns::unfired(compiler, &fired), [""; 0], "these patterns never ran at all");
        assert!(cold.len() <= MAX_COLD, "the sweep must learn to reach more of them");
    });
}
