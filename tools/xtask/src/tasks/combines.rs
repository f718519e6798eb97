//! `cargo xtask combines`: our combiner beside LLVM's generic combines, which only AArch64 runs.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use xtask::corpus::{Program, cache, cached};
use xtask::llvm::{llc, retarget_to_aarch64};
use xtask::{build_gisel, output};

/// Count the generic instructions that we and LLVM's AArch64 combiner leave, and check that combining
/// twice changes nothing
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The programs of the corpus
    #[arg(default_values = ["lua", "zlib", "sqlite", "bzip2", "lz4"])]
    programs: Vec<String>,
    /// Also list the opcodes whose counts differ
    #[arg(long)]
    opcodes: bool,
    /// The gisel to use [default: a fresh release build]
    #[arg(long, value_name = "PATH")]
    gisel: Option<PathBuf>,
}

/// How much LLVM has optimized the IR: the name, and the passes of `opt`.
const FORMS: [(&str, &str); 2] = [("O2", "default<O2>"), ("sroa", "sroa")];

/// The opcodes that either combiner may expand into many instructions.
const EXPANDED: [&str; 8] =
    ["G_UDIV", "G_SDIV", "G_UREM", "G_SREM", "G_MEMCPY", "G_MEMCPY_INLINE", "G_MEMMOVE", "G_MEMSET"];

/// The number of instructions with each generic opcode: in the input, after LLVM, and after us.
type Counts = BTreeMap<String, [usize; 3]>;

fn run_llc(pass: &str, input: &Path, result: &Path) -> Result<()> {
    output(llc().args(["-global-isel-abort=0", pass]).arg(input).arg("-o").arg(result)).map(drop)
}

/// The generic MIR of `source` for AArch64, before and after LLVM's combiner.
fn llvm_mir(program: &Program, source: &Path, (form, passes): (&str, &str)) -> Result<[PathBuf; 2]> {
    let stem = cache()
        .join(format!("aarch64-{form}"))
        .join(program.name)
        .join(source.file_name().unwrap_or_default());
    let input = cached(stem.with_extension("mir"), |mir| {
        let (raw, ir) = (mir.with_extension("raw.ll"), mir.with_extension("ll"));
        let mut clang = Command::new("clang-22");
        clang.args([
            "-O2",
            "-fPIC",
            "-fno-discard-value-names",
            "-Xclang",
            "-disable-llvm-passes",
            "-S",
            "-emit-llvm",
        ]);
        output(clang.args(program.flags()).arg(source).arg("-o").arg(&raw))?;
        let optimized = output(Command::new("opt-22").args(["-S", "-passes", passes]).arg(&raw))?;
        fs::write(&ir, retarget_to_aarch64(&String::from_utf8(optimized.stdout)?))?;
        run_llc("-stop-after=irtranslator", &ir, mir)
    })?;
    let combined = cached(stem.with_extension("llvm.mir"), |mir| {
        run_llc("-run-pass=aarch64-prelegalizer-combiner", &input, mir)
    })?;
    Ok([input, combined])
}

/// The generic opcodes of each function in `mir`; none for a function that the translator gave up on.
fn opcodes(mir: &str) -> impl Iterator<Item = Vec<&str>> {
    mir.split("\n---\n").skip(1).map(|function| {
        let is_failed =
            function.lines().any(|line| line.starts_with("failedISel:") && line.ends_with("true"));
        let body = function.split_once("\nbody:").filter(|_| !is_failed).map_or("", |(_, body)| body);
        body.lines().filter_map(|line| line.split(' ').find(|word| word.starts_with("G_"))).collect()
    })
}

/// The counts of the functions that have nothing to expand, and of all.
fn measure(gisel: &Path, [input, by_llvm]: [PathBuf; 2]) -> Result<[Counts; 2]> {
    let combine = |mir: &Path, extension| -> Result<PathBuf> {
        let result = input.with_extension(extension);
        let mut command = Command::new(gisel);
        output(
            command.args(["opt", "--passes", "combine", "--verify-each"]).arg(mir).arg("-o").arg(&result),
        )?;
        Ok(result)
    };
    let once = combine(&input, "once.mir")?;
    let twice = combine(&once, "twice.mir")?;
    let texts = [fs::read_to_string(&input)?, fs::read_to_string(by_llvm)?, fs::read_to_string(&once)?];
    ensure!(texts[2] == fs::read_to_string(&twice)?, "combining {} again changed it", once.display());

    let [mut plain, mut all] = [Counts::new(), Counts::new()];
    let functions = texts.each_ref().map(|text| opcodes(text).collect::<Vec<_>>());
    ensure!(
        functions.iter().all(|side| side.len() == functions[0].len()),
        "{} lost a function",
        input.display()
    );
    for (index, before) in functions[0].iter().enumerate() {
        let expands = before.iter().any(|opcode| EXPANDED.contains(opcode));
        for (side, opcode) in
            (0..3).flat_map(|side| functions[side][index].iter().map(move |&opcode| (side, opcode)))
        {
            all.entry(opcode.to_owned()).or_default()[side] += 1;
            plain.entry(opcode.to_owned()).or_default()[side] += usize::from(!expands);
        }
    }
    Ok([plain, all])
}

fn sum<'a>(counts: impl IntoIterator<Item = &'a [usize; 3]>) -> [usize; 3] {
    counts.into_iter().fold([0; 3], |sum, count| [0, 1, 2].map(|side| sum[side] + count[side]))
}

pub(crate) fn run(args: Args) -> Result<()> {
    let gisel = args.gisel.clone().map_or_else(|| build_gisel("release"), Ok)?;
    let mut losses = Vec::new();
    println!(
        "| Program | IR | Input | LLVM | gisel | Input, all | LLVM, all | gisel, all |\n|---|---|--:|--:|--:|--:|--:|--:|"
    );
    for (name, form) in args.programs.iter().flat_map(|name| FORMS.map(|form| (name, form))) {
        let program = Program::named(name)?;
        let measured = |source: &PathBuf| measure(&gisel, llvm_mir(program, source, form)?);
        let files =
            program.sources()?.par_iter().with_max_len(1).map(measured).collect::<Result<Vec<_>>>()?;
        let [plain, all] = [0, 1].map(|part| sum(files.iter().flat_map(|counts| counts[part].values())));
        let columns: Vec<String> = plain.iter().chain(&all).map(usize::to_string).collect();
        println!("| {name} | {} | {} |", form.0, columns.join(" | "));
        if args.opcodes {
            let names: std::collections::BTreeSet<&String> =
                files.iter().flat_map(|counts| counts[0].keys()).collect();
            for opcode in names {
                let [before, llvm, ours] = sum(files.iter().filter_map(|counts| counts[0].get(opcode)));
                if llvm != ours {
                    println!("| | {opcode} | {before} | {llvm} | {ours} | | | |");
                }
            }
        }
        losses.extend((plain[2] >= plain[1]).then(|| format!("{name} at {}", form.0)));
    }
    ensure!(losses.is_empty(), "we don't leave fewer instructions than LLVM in {}", losses.join(", "));
    Ok(())
}
