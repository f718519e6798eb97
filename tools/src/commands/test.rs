//! `gisel test`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use gisel::coverage::Coverage;
use rayon::prelude::*;

use crate::console::Console;
use crate::file_test::{self, Verdict};
use crate::{Status, coverage, files};

const FORMAT: &str = "\
A test is an input file whose comments say what to run and what to expect:
  # RUN: gisel opt %s --passes combine     %s is this file, %S its folder, %t an empty folder
  # STATUS: 1                              the exit status, if it isn't 0
  # CHECK: G_SMIN                          text that the output has, after that of the last CHECK
  # CHECK-NOT: G_SELECT                    text that it doesn't have, between the CHECKs around it
A RUN without checks is compared with its whole output, which --bless writes at the end of the file.

Examples:
  gisel test tests/
  gisel test tests/new.mir --bless";

/// Run file tests
#[derive(clap::Args)]
#[command(after_help = FORMAT)]
pub(crate) struct Args {
    /// Test files, or folders in which to find the .mir, .ron, .ll, .c and .test files with a RUN line
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write each test's output into it, as what to expect from now on
    #[arg(long)]
    bless: bool,
    #[command(flatten)]
    coverage: coverage::Args,
}

pub(crate) fn run(args: Args, io: &mut Console) -> Result<Status> {
    let paths = files::expand(&args.paths, &["mir", "ron", "ll", "c", "test"])?;
    let bar = io.progress("tests", paths.len());
    let counts = args.coverage.is_on(io);
    let run = |path: &PathBuf| {
        let mut coverage = Coverage::default();
        let verdict = file_test::run(path, args.bless, counts.then_some(&mut coverage));
        bar.inc(1);
        (vec![verdict], coverage)
    };
    let (verdicts, coverage) =
        paths.par_iter().with_max_len(1).map(run).reduce(Default::default, |mut all, next| {
            all.0.extend(next.0);
            all.1.merge(next.1);
            all
        });
    drop(bar);
    if counts {
        args.coverage.save(coverage, io)?;
    }
    let (mut passed, mut blessed, mut failed) = (0, 0, 0);
    for (path, verdict) in paths.iter().zip(verdicts) {
        match verdict? {
            Verdict::Passed => passed += 1,
            Verdict::Blessed => blessed += 1,
            Verdict::Failed(why) => {
                failed += 1;
                writeln!(io.out, "FAILED {}\n{why}", path.display())?;
            }
            // In a folder, such a file is another test's input.
            Verdict::NoTest => ensure!(!args.paths.contains(path), "{} has no RUN line", path.display()),
        }
    }
    ensure!(passed + blessed + failed > 0, "found no file with a RUN line");
    let blessed = if args.bless { format!(", {blessed} blessed") } else { String::new() };
    writeln!(io.out, "{passed} passed{blessed}, {failed} failed")?;
    Ok(if failed == 0 { Status::Success } else { Status::Failed })
}
