//! `cargo xtask quality`.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use xtask::corpus::{self, Build, CPUS, PROGRAMS, Program};
use xtask::{limited, output};

/// Compare our code with that of LLVM's two selectors: size, executed instructions and run time
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Any of lua, zlib, sqlite, bzip2 and lz4 [default: all]
    #[arg(value_parser = Program::named)]
    programs: Vec<&'static Program>,
    /// The CPU level; repeatable
    #[arg(long, value_parser = CPUS, default_values = [CPUS[0], CPUS[2]])]
    cpu: Vec<String>,
    /// Run the builds in turn this many times, and compare their least CPU times; 0 times nothing
    #[arg(long, value_name = "RUNS", default_value_t = 15)]
    time: u32,
    /// Don't count executed instructions, which needs valgrind
    #[arg(long)]
    no_count: bool,
    /// List this many of the functions where we lose most bytes
    #[arg(long, value_name = "N", default_value_t = 5)]
    worst: usize,
    /// The gisel to use [default: a fresh release build]
    #[arg(long, value_name = "PATH")]
    gisel: Option<PathBuf>,
}

/// The most functions of one file that may make LLVM's GlobalISel loop.
const MAX_HANGS: usize = 16;

/// One measure of our build, SelectionDAG's and GlobalISel's.
type Measure = [f64; 3];

pub(super) fn run(args: Args) -> Result<()> {
    let gisel = args.gisel.clone().map_or_else(|| xtask::build_gisel("release"), Ok)?;
    let programs = if args.programs.is_empty() { PROGRAMS.iter().collect() } else { args.programs.clone() };
    println!(
        "Each cell is gisel, then LLVM's GlobalISel, as a ratio to SelectionDAG, whose own figure follows.\n"
    );
    println!(
        "| CPU | Program | `.text` (bytes) | Instructions (millions) | CPU time (ms) |\n|---|---|---|---|---|"
    );
    let mut losses = Vec::new();
    for cpu in &args.cpu {
        let mut rows = Vec::new();
        for &program in &programs {
            let ours = program.build(&gisel, cpu, &["--no-fallback"])?;
            let builds = [ours, program.reference(cpu)?, by_global_isel(program, &gisel, cpu)?];
            let row = measure(program, &builds, &args)?;
            let cells = row
                .map(|cell| cell.map_or("-".to_owned(), |m| format!("{} ({:.0})", ratios([m].iter()), m[1])));
            println!("| {cpu} | {} | {} |", program.name, cells.join(" | "));
            let place = format!("{} at {cpu}", program.name);
            losses.push((place, worst_functions(&builds[0], &builds[1], args.worst)?));
            rows.push(row);
        }
        let means = [0, 1, 2].map(|column| ratios(rows.iter().filter_map(|row| row[column].as_ref())));
        println!("| {cpu} | **geometric mean** | {} |", means.join(" | "));
    }
    for (place, functions) in losses.into_iter().filter(|(_, functions)| !functions.is_empty()) {
        println!("\nMost bytes lost in {place}:");
        for (name, ours, theirs) in functions {
            println!("  {:+6} {ours:7} / {theirs:<7} {name}", ours - theirs);
        }
    }
    Ok(())
}

/// The geometric means of our ratio and of GlobalISel's.
fn ratios<'a>(measures: impl Iterator<Item = &'a Measure> + Clone) -> String {
    let count = measures.clone().count() as f64;
    let mean = |side: usize| (measures.clone().map(|m| (m[side] / m[1]).ln()).sum::<f64>() / count).exp();
    if count == 0.0 { "-".to_owned() } else { format!("{:.3}, {:.3}", mean(0), mean(2)) }
}

fn measure(program: &Program, builds: &[Build; 3], args: &Args) -> Result<[Option<Measure>; 3]> {
    let expected = program.run(&builds[1], 1)?;
    for build in [&builds[0], &builds[2]] {
        let name = build.executable.display();
        ensure!(program.run(build, 1)? == expected, "{name} prints other results than clang's build");
    }
    let each = |measure: &dyn Fn(&Build) -> Result<f64>| -> Result<Measure> {
        Ok([measure(&builds[0])?, measure(&builds[1])?, measure(&builds[2])?])
    };
    let size = each(&|build| Ok(build.text_size()? as f64))?;
    let count =
        (!args.no_count).then(|| each(&|build| Ok(instructions(program, build)? / 1e6))).transpose()?;
    let mut time: Option<Measure> = None;
    for _ in 0..args.time {
        let run = each(&|build| cpu_milliseconds(program, build))?;
        time = Some(time.map_or(run, |least| [0, 1, 2].map(|side| least[side].min(run[side]))));
    }
    Ok([Some(size), count, time])
}

/// The count depends only on the executable and its script, so it is kept under a hash of those.
fn instructions(program: &Program, build: &Build) -> Result<f64> {
    let mut hasher = DefaultHasher::new();
    for file in [build.executable.as_os_str()]
        .into_iter()
        .chain(program.arguments(1).iter().skip(1).map(AsRef::as_ref))
    {
        fs::read(file)?.hash(&mut hasher);
    }
    let path = corpus::cache().join(format!("counts/{:016x}", hasher.finish()));
    let path = corpus::cached(path, |new| Ok(fs::write(new, count_instructions(program, build)?)?))?;
    Ok(fs::read_to_string(path)?.parse()?)
}

fn count_instructions(program: &Program, build: &Build) -> Result<String> {
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]);
    let report =
        String::from_utf8(output(valgrind.arg(&build.executable).args(program.arguments(1)))?.stderr)?;
    let (_, count) =
        report.lines().find_map(|line| line.split_once("refs:")).context("valgrind gave no count")?;
    Ok(count.trim().replace(',', ""))
}

fn cpu_milliseconds(program: &Program, build: &Build) -> Result<f64> {
    let mut shell = Command::new("bash");
    shell.env("LC_ALL", "C").args(["-c", r#"TIMEFORMAT='%3U %3S'; time "$@" >/dev/null"#, "bash"]);
    let report = String::from_utf8(output(shell.arg(&build.executable).args(program.arguments(1)))?.stderr)?;
    report.split_whitespace().rev().take(2).map(|seconds| Ok(1000.0 * seconds.parse::<f64>()?)).sum()
}

/// The build by LLVM's GlobalISel, which falls back to SelectionDAG wherever it gives up.
fn by_global_isel(program: &Program, gisel: &Path, cpu: &str) -> Result<Build> {
    let object = |ir: &PathBuf| {
        corpus::cached(ir.with_extension("global-isel.o"), |new| compile_around_hangs(ir, new))
    };
    let objects = program.ir(gisel, cpu)?.iter().map(object).collect::<Result<Vec<_>>>()?;
    let executable = corpus::cache().join(cpu).join(program.name).join("by-global-isel");
    Ok(Build { executable: program.link(&objects, &executable)?, objects, remarks: String::new() })
}

/// LLVM's x86 legalizer loops on some functions until it runs out of memory. Each of those is given an empty
/// piece of inline assembly, which makes GlobalISel leave it to SelectionDAG.
fn compile_around_hangs(ir: &Path, object: &Path) -> Result<()> {
    let (mut text, edited) = (fs::read_to_string(ir)?, object.with_extension("ll"));
    for _ in 0..MAX_HANGS {
        fs::write(&edited, &text)?;
        let mut llc = limited("sh", 1200);
        llc.args(["-c", r#"ulimit -v 2000000 && exec llc-22 "$@""#, "sh"]);
        llc.args(["-O2", "-relocation-model=pic", "-global-isel", "-global-isel-abort=0", "-filetype=obj"]);
        let run = llc.arg(&edited).arg("-o").arg(object).output()?;
        if run.status.success() {
            return Ok(());
        }
        let report = String::from_utf8_lossy(&run.stderr);
        let name = report.rsplit_once("on function '").and_then(|(_, rest)| rest.split('\'').next());
        let signature =
            format!("{}(", name.with_context(|| format!("llc failed on {}: {report}", ir.display()))?);
        let mut lines: Vec<_> = text.lines().collect();
        let start = lines.iter().position(|line| line.starts_with("define ") && line.contains(&signature));
        // The line after the definition is the entry block's label.
        lines.insert(
            start.context("llc named no function of the file")? + 2,
            r#"  call void asm sideeffect "", ""()"#,
        );
        text = lines.join("\n");
    }
    bail!("LLVM's GlobalISel fails on more than {MAX_HANGS} functions of {}", ir.display())
}

fn function_sizes(build: &Build) -> Result<BTreeMap<String, i64>> {
    let mut nm = Command::new("llvm-nm-22");
    let table =
        String::from_utf8(output(nm.args(["--print-size", "--radix=d"]).args(&build.objects))?.stdout)?;
    let mut sizes = BTreeMap::new();
    for line in table.lines() {
        if let [_, size, "t" | "T" | "W", name] = line.split_whitespace().collect::<Vec<_>>()[..] {
            *sizes.entry(name.to_owned()).or_default() += size.parse::<i64>()?;
        }
    }
    Ok(sizes)
}

/// The `count` functions that are larger by most in `ours`, with their sizes in both.
fn worst_functions(ours: &Build, theirs: &Build, count: usize) -> Result<Vec<(String, i64, i64)>> {
    let reference = function_sizes(theirs)?;
    let sizes = function_sizes(ours)?
        .into_iter()
        .filter_map(|(name, size)| Some((size, *reference.get(&name)?, name)));
    let mut larger: Vec<_> =
        sizes.filter(|(ours, theirs, _)| ours > theirs).map(|(a, b, name)| (name, a, b)).collect();
    larger.sort_by_key(|(_, ours, theirs)| theirs - ours);
    larger.truncate(count);
    Ok(larger)
}
