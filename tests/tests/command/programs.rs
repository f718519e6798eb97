//! Whole programs, compiled through us and run.

use std::path::Path;
use std::process::Command;

use rayon::prelude::*;
use xtask::corpus::{CPUS, Program};

use crate::{GISEL, gisel, program, succeed};

/// Compiles `source` with no fallback, links it with `link_args` and runs it. Returns our summary.
pub(crate) fn run(source: &Path, args: &[&str], link_args: &[&str]) -> anyhow::Result<String> {
    let folder = tempfile::tempdir()?;
    let (object, executable) = (folder.path().join("a.o"), folder.path().join("a"));
    let mut compile = gisel("compile", source);
    let output = xtask::output(
        compile.args(["--no-fallback", "--verify-machineinstrs", "-o"]).arg(&object).args(args),
    )?;
    xtask::output(
        Command::new("clang-22").arg(&object).args(link_args).args(["-lm", "-o"]).arg(&executable),
    )?;
    xtask::output(&mut xtask::limited(executable, 60))?;
    Ok(String::from_utf8(output.stderr)?)
}

#[test]
fn every_hazard_exits_0_at_every_cpu_level() {
    let hazards: Vec<_> =
        std::fs::read_dir(program("hazards")).unwrap().map(|entry| entry.unwrap().path()).collect();
    let cases: Vec<_> = hazards.iter().flat_map(|hazard| CPUS.map(|cpu| (hazard, cpu))).collect();
    let failure = |&(hazard, cpu): &(&std::path::PathBuf, &str)| match run(hazard, &["--cpu", cpu], &[]) {
        Ok(summary) => (!summary.is_empty()).then_some(summary),
        Err(error) => Some(format!("{} at {cpu}: {error:#}", hazard.display())),
    };
    let failures: Vec<String> = cases.par_iter().filter_map(failure).collect();
    assert!(!cases.is_empty() && failures.is_empty(), "{}", failures.join("\n"));
}

fn gives_the_results_of_clangs_build(name: &str) {
    let program = Program::named(name).unwrap();
    let builds = [program.build(GISEL.as_ref(), CPUS[0], &["--no-fallback"]), program.reference(CPUS[0])];
    let [ours, theirs] = builds.map(|build| {
        build.and_then(|build| program.run(&build, 1)).unwrap_or_else(|error| panic!("{error:#}"))
    });
    assert!(!theirs.is_empty());
    pretty_assertions::assert_eq!(String::from_utf8_lossy(&ours), String::from_utf8_lossy(&theirs));
}

#[test]
fn lua_gives_the_results_of_clangs_build() {
    gives_the_results_of_clangs_build("lua");
}

#[test]
fn zlib_gives_the_results_of_clangs_build() {
    gives_the_results_of_clangs_build("zlib");
}

#[test]
fn an_exception_is_caught() {
    let summary = run(&program("exceptions.cpp"), &[], &["-lstdc++"]).unwrap();
    assert!(summary.contains("2 untranslated by LLVM, 0 handed back"), "{summary}");
}

#[test]
fn a_deep_musttail_recursion_ends() {
    run(&program("musttail.c"), &[], &[]).unwrap();
}

#[test]
fn a_trampoline_calls_its_function_with_its_frame() {
    assert_eq!(run(&program("trampoline.ll"), &[], &[]).unwrap(), "");
}

#[test]
fn strict_floating_point_raises_just_the_right_exceptions() {
    for cpu in CPUS {
        assert_eq!(run(&program("float-flags.c"), &["--cpu", cpu], &[]).unwrap(), "", "{cpu}");
    }
}

#[test]
fn the_stack_protector_stops_an_overflow() {
    run(&program("protected.c"), &["--", "-fstack-protector-strong"], &[]).unwrap();
}

#[test]
fn a_rust_program_runs() {
    let folder = tempfile::tempdir().unwrap();
    let ir = folder.path().join("a.ll");
    let flags = ["--edition=2024", "-O", "-Cprefer-dynamic", "-Ccodegen-units=1", "--emit=llvm-ir", "-o"];
    succeed(Command::new("rustc").args(flags).arg(&ir).arg(program("collections.rs")));
    let [libraries, _] = succeed(Command::new("rustc").arg("--print=target-libdir"));
    let files =
        std::fs::read_dir(libraries.trim()).unwrap().map(|entry| entry.unwrap().path().display().to_string());
    let std: Vec<String> = files.filter(|file| file.contains("/libstd-") && file.ends_with(".so")).collect();
    run(&ir, &[], &[&std[0], "-rpath", libraries.trim()]).unwrap();
}
