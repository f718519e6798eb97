//! Generated input: Csmith's programs, programs of calls, and MIR of extreme shapes.

use std::process::Command;

use rayon::prelude::*;
use xtask::corpus::CPUS;
use xtask::csmith::Sample;
use xtask::execute::{self, Llc};
use xtask::shapes::SHAPES;

use crate::{GISEL, gisel, succeed};

/// Both forms of IR at each CPU level. Seed 11 has a loop whose exit the combiner cuts off.
#[test]
fn csmiths_programs_print_their_checksums() {
    (6..12).into_par_iter().for_each(|seed| {
        let sample = Sample { seed };
        let checksum = sample.checksum().unwrap().expect("these programs end");
        sample.check(GISEL.as_ref(), &checksum).unwrap_or_else(|error| panic!("{error:#}"));
    });
}

#[test]
fn arguments_that_are_computed_at_a_call_reach_the_callee() {
    let count =
        std::env::var("GISEL_CALL_PROGRAMS").map_or(6, |count| count.parse().expect("a number of programs"));
    (0..count).into_par_iter().for_each(|seed: usize| {
        let folder = tempfile::tempdir().unwrap();
        let (source, reference) = (folder.path().join("a.c"), folder.path().join("a"));
        std::fs::write(&source, gisel_tests::calls::program(seed as u64)).unwrap();
        succeed(Command::new("clang-22").arg(&source).args(["-w", "-fwrapv", "-lm", "-o"]).arg(&reference));
        let [expected, _] = succeed(&mut xtask::limited(reference, 60));
        let args = ["--cpu", CPUS[seed % CPUS.len()], "--", "-w", "-fwrapv", ["-O2", "-Os"][seed % 2]];
        let printed = execute::printed(GISEL.as_ref(), &source, &args, Llc::Eager);
        let printed = printed.unwrap_or_else(|error| panic!("seed {seed}: {error:#}"));
        assert!(!expected.is_empty());
        pretty_assertions::assert_eq!(printed, expected, "seed {seed}");
    });
}

#[test]
fn no_shape_overflows_the_stack_or_runs_out_of_fuel() {
    for (name, shape) in SHAPES {
        let file = tempfile::NamedTempFile::with_suffix(".mir").unwrap();
        std::fs::write(&file, shape(100_000)).unwrap();
        let [selected, _] = succeed(&mut gisel("opt", file.path()));
        assert!(selected.contains("RET 0") && !selected.contains(" G_"), "{name}");
    }
}
