//! `cargo xtask fuzz`. It gives rustc the flags that `cargo fuzz` would, so it needs no other tool.

use std::fs;
use std::process::Command;

use anyhow::Result;
use serde_json::Value;
use xtask::{build_gisel, cargo, output, root, show, target_dir};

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
    // The fuzzers get the same versions of the dependencies as the product.
    if !folder.join("Cargo.lock").exists() {
        fs::copy(root().join("Cargo.lock"), folder.join("Cargo.lock"))?;
    }
    let mut build = cargo();
    build.current_dir(&folder).env("RUSTFLAGS", RUSTFLAGS);
    show(build.args(["build", "--target", TRIPLE, "--target-dir"]).arg(&built))?;
    for target in &args.targets {
        let [corpus, artifacts] = ["corpus", "artifacts"].map(|kind| folder.join(kind).join(target));
        fs::create_dir_all(&artifacts)?;
        fs::create_dir_all(&corpus)?;
        let seeds = if target == "rules" { rule_seeds()? } else { mir_seeds()? };
        for (index, seed) in seeds.iter().enumerate() {
            fs::write(corpus.join(format!("seed-{index}")), seed)?;
        }
        let mut fuzzer = Command::new(built.join(TRIPLE).join("debug").join(target));
        fuzzer.current_dir(artifacts).env("RAYON_NUM_THREADS", "1").arg(corpus);
        fuzzer.args([&format!("-max_total_time={}", args.seconds), "-timeout=30", "-max_len=4096"]);
        show(fuzzer.args(&args.args))?;
    }
    Ok(())
}

/// The text of each file in the checkout that one of `globs` matches.
fn files(globs: &[&str]) -> Result<Vec<String>> {
    let listing = output(Command::new("git").current_dir(root()).arg("ls-files").args(globs))?.stdout;
    String::from_utf8(listing)?.lines().map(|name| Ok(fs::read_to_string(root().join(name))?)).collect()
}

/// Each file of rules, tables or counts, and each record alone.
fn rule_seeds() -> Result<Vec<String>> {
    let mut seeds = files(&["*.ron", "*.json"])?;
    for text in seeds.clone().iter().filter_map(|text| text.trim_end().strip_suffix(']')) {
        let opens = |at: usize| text[at + 5..].starts_with(char::is_uppercase);
        let starts = text.match_indices("\n    ").map(|found| found.0).filter(|&at| opens(at));
        let bounds: Vec<usize> = starts.chain([text.len()]).collect();
        seeds.extend(bounds.windows(2).map(|record| format!("[{}\n]", &text[record[0]..record[1]])));
    }
    Ok(seeds)
}

/// Each MIR file without its comments, and each example of a built-in rule.
fn mir_seeds() -> Result<Vec<String>> {
    let uncommented =
        |text: String| text.split_inclusive('\n').filter(|line| !line.starts_with('#')).collect();
    let mut seeds: Vec<String> = files(&["*.mir"])?.into_iter().map(uncommented).collect();
    let mut explain = Command::new(build_gisel("checked")?);
    let rules: Value =
        serde_json::from_slice(&output(explain.args(["rules", "explain", "*", "--format", "json"]))?.stdout)?;
    let instances = items(&rules["rules"]).flat_map(|rule| items(&rule["instances"]));
    let examples = instances.flat_map(|instance| items(&instance["examples"]));
    seeds.extend(examples.filter_map(|example| example["before"].as_str()).map(str::to_owned));
    Ok(seeds)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
