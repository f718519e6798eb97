//! Generated input: Csmith's programs, and MIR of extreme shapes.

use rayon::prelude::*;
use xtask::csmith::Sample;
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
fn no_shape_overflows_the_stack_or_runs_out_of_fuel() {
    for (name, shape) in SHAPES {
        let file = tempfile::NamedTempFile::with_suffix(".mir").unwrap();
        std::fs::write(&file, shape(100_000)).unwrap();
        let [selected, _] = succeed(&mut gisel("opt", file.path()));
        assert!(selected.contains("RET 0") && !selected.contains(" G_"), "{name}");
    }
}
