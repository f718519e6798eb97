//! What the interpreter can't run: call sequences and x86's own expansions, on the machine.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use pretty_assertions::assert_eq;
use rayon::prelude::*;
use xtask::corpus::CPUS;

fn compile(args: Vec<OsString>) {
    let output = gisel_tools::capture(&args);
    assert_eq!(output.status, 0, "{args:?}: {}", output.stderr);
}

/// What the program that clang links from `input` prints.
fn printed(input: &Path, folder: &Path) -> String {
    let executable = folder.join("program");
    let flags = ["-O0", "-w", "-mcx16", "-lm", "-o"];
    xtask::output(Command::new("clang-22").arg(input).args(flags).arg(&executable)).unwrap();
    String::from_utf8(xtask::output(&mut xtask::limited(executable, 60)).unwrap().stdout).unwrap()
}

fn agrees_with_clang(name: &str, clang_args: &[&str]) {
    let (source, folder) = (xtask::root().join("tests/programs").join(name), tempfile::tempdir().unwrap());
    let (expected, object) = (printed(&source, folder.path()), folder.path().join("program.o"));
    assert!(expected.lines().count() >= 5, "{expected}");
    for cpu in CPUS {
        let mut args = vec!["compile".into(), source.clone().into(), "-o".into(), object.clone().into()];
        let flags = ["--cpu", cpu, "--no-fallback", "--verify-each", "--verify-machineinstrs", "--"];
        args.extend(flags.iter().chain(clang_args).map(OsString::from));
        compile(args);
        assert_eq!(printed(&object, folder.path()), expected, "at {cpu}");
    }
}

#[test]
fn libcalls_atomics_and_masks_agree_with_clang() {
    // Without `errno` to set, clang makes the maths functions instructions.
    agrees_with_clang("runtime.c", &["-fno-math-errno", "-mcx16"]);
}

#[test]
fn va_arg_agrees_with_clang() {
    agrees_with_clang("va-arg.ll", &[]);
}

#[test]
fn narrow_and_variadic_arguments_agree_with_clang() {
    agrees_with_clang("arguments.c", &["-w"]);
}

#[test]
fn each_type_passes_to_and_from_clangs_code() {
    let (source, folder) = (xtask::root().join("tests/programs/signatures.c"), tempfile::tempdir().unwrap());
    let [ours, theirs, both] = ["ours.o", "theirs.o", "both.o"].map(|name| folder.path().join(name));
    let expected = printed(&source, folder.path());
    assert!(expected.lines().count() >= 20, "{expected}");
    for cpu in CPUS {
        for [our_half, their_half] in
            [["-DONLY_CALLERS", "-DONLY_CALLEES"], ["-DONLY_CALLEES", "-DONLY_CALLERS"]]
        {
            let march = format!("-march={cpu}");
            let mut args = vec!["compile".into(), source.clone().into(), "-o".into(), ours.clone().into()];
            args.extend(["--verify-machineinstrs", "--", "-w", &march, our_half].map(OsString::from));
            compile(args);
            let flags = ["-O2", "-fPIC", "-w", "-c", &march, their_half, "-o"];
            xtask::output(Command::new("clang-22").arg(&source).args(flags).arg(&theirs)).unwrap();
            xtask::output(Command::new("ld").arg("-r").args([&ours, &theirs]).arg("-o").arg(&both)).unwrap();
            assert_eq!(printed(&both, folder.path()), expected, "at {cpu} with {our_half}");
        }
    }
}

#[test]
fn generic_intrinsics_agree_with_clang() {
    agrees_with_clang("intrinsics.ll", &[]);
}

#[test]
fn random_modules_are_selected_and_verify() {
    let folder = tempfile::tempdir().unwrap();
    (0..12).into_par_iter().for_each(|seed| compile(xtask::stress::prepare(seed, folder.path()).unwrap()));
}

#[test]
fn vectorized_loops_agree_with_clang() {
    agrees_with_clang("vector-loops.c", &[]);
}
