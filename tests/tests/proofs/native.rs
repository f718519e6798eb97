//! The interpreter against native code from LLVM at `-O0`.

use std::path::Path;
use std::process::Command;

use pretty_assertions::assert_eq;
use rayon::prelude::*;

const FLAGS: [&str; 4] = ["-w", "-ffp-contract=off", "-fno-math-errno", "-fexcess-precision=16"];

/// What `source` prints and returns when it is compiled, and when its optimized generic MIR is interpreted.
fn both_ways(source: &Path) -> [(String, String); 2] {
    let folder = tempfile::tempdir().unwrap();
    let (program, mir) = (folder.path().join("program"), folder.path().join("generic.mir"));
    xtask::output(
        Command::new("clang-22").arg("-O0").args(FLAGS).arg(source).arg("-lm").arg("-o").arg(&program),
    )
    .unwrap();
    let native = Command::new(&program).output().unwrap();
    let [source, mir] = [source, &mir].map(|path| path.to_str().unwrap());
    let flags = if source.ends_with(".c") { &FLAGS[..] } else { &[] };
    let translated = gisel_tools::capture(
        [&["compile", source, "--emit", "generic-mir", "-o", mir, "--"], flags].concat(),
    );
    assert_eq!(translated.status, 0, "{}", translated.stderr);
    let run = gisel_tools::capture(["run", mir, "--function", "main"]);
    assert_eq!(run.status, 0, "{source}: {}", run.stderr);
    let (printed, status) = run.stdout.rsplit_once("$eax = ").unwrap();
    [
        (String::from_utf8(native.stdout).unwrap(), native.status.code().unwrap().to_string()),
        (printed.to_owned(), status.trim().to_owned()),
    ]
}

#[test]
fn each_operation_gives_what_the_hardware_does() {
    let [native, interpreted] = both_ways(&xtask::root().join("tests/tests/proofs/operations.c"));
    assert!(native.0.lines().count() > 180);
    assert_eq!(native, interpreted);
}

#[test]
fn printf_prints_what_the_c_library_does() {
    let [native, interpreted] = both_ways(&xtask::root().join("tests/tests/proofs/printing.c"));
    assert_eq!(native.0.lines().count(), 6);
    assert_eq!(native, interpreted);
}

#[test]
fn the_hazard_programs_run_as_they_do_natively() {
    let folder = xtask::root().join("tests/programs/hazards");
    let programs: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(programs.len() > 20);
    programs.par_iter().for_each(|program| {
        let [native, interpreted] = both_ways(program);
        assert_eq!(native, interpreted, "{}", program.display());
    });
}
