//! `cargo xtask fuzz`. It gives rustc the flags that `cargo fuzz` would, so it needs no other tool.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use xtask::{cargo, output, root, show, target_dir};

const TARGETS: [&str; 3] = ["mir", "rules", "pipeline"];
const TRIPLE: &str = "x86_64-unknown-linux-gnu";
const RUSTFLAGS: &str = "--cfg fuzzing -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=3 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";

/// Fuzz the MIR reader, the rule loader or the pipeline with libFuzzer, starting from our own tests
#[derive(clap::Args)]
#[command(
    after_help = "What it learns is kept in tests/fuzz/corpus, and what fails in tests/fuzz/artifacts."
)]
pub(crate) struct Args {
    #[arg(value_parser = TARGETS, default_values = TARGETS)]
    targets: Vec<String>,
    /// How long to run each target
    #[arg(long, default_value_t = 600)]
    seconds: u32,
    /// More arguments for libFuzzer
    #[arg(last = true)]
    args: Vec<String>,
}

pub(super) fn run(args: Args) -> Result<()> {
    let (folder, built) = (root().join("tests/fuzz"), target_dir().join("fuzz"));
    let mut build = cargo();
    build.current_dir(&folder).env("RUSTFLAGS", RUSTFLAGS).args([
        "build",
        "--target",
        TRIPLE,
        "--target-dir",
    ]);
    show(build.arg(&built))?;
    for target in &args.targets {
        let [corpus, artifacts] = ["corpus", "artifacts"].map(|kind| folder.join(kind).join(target));
        fs::create_dir_all(&artifacts)?;
        seed(target, &corpus)?;
        let mut fuzzer = Command::new(built.join(TRIPLE).join("debug").join(target));
        fuzzer.current_dir(artifacts).env("RAYON_NUM_THREADS", "1").arg(corpus);
        show(
            fuzzer
                .args([&format!("-max_total_time={}", args.seconds), "-timeout=20", "-max_len=4096"])
                .args(&args.args),
        )?;
    }
    Ok(())
}

/// Fills `corpus` with each record of each rule file, or with each function and rule example in the checkout.
fn seed(target: &str, corpus: &Path) -> Result<()> {
    fs::create_dir_all(corpus)?;
    let listing =
        output(Command::new("git").current_dir(root()).args(["ls-files", "*.mir", "*.ron"]))?.stdout;
    let mut seeds = Vec::new();
    for name in String::from_utf8(listing)?.lines() {
        let text = fs::read_to_string(root().join(name))?;
        match (target, name.ends_with(".ron")) {
            ("rules", true) => {
                let records = text
                    .split_inclusive("\n    ),")
                    .map(|record| record.rsplit("\n[").next().unwrap_or(record));
                seeds.extend(records.map(|record| format!("[{record}]")));
            }
            ("rules", false) => {}
            (_, true) => {
                seeds.extend(text.split('"').filter(|part| part.contains(" = G_")).map(str::to_owned))
            }
            (_, false) => seeds.extend(text.split("\n...\n").map(|document| {
                document.lines().filter(|line| !line.starts_with('#')).flat_map(|line| [line, "\n"]).collect()
            })),
        }
    }
    Ok(seeds
        .iter()
        .enumerate()
        .try_for_each(|(index, seed)| fs::write(corpus.join(format!("seed-{index}")), seed))?)
}
