//! MIR that goes through us unchanged, and output that doesn't depend on threads or debug information.

use std::path::Path;
use std::process::Command;

use xtask::corpus::Program;

use crate::{GISEL, gisel, succeed};

#[test]
fn llc_reads_our_text_as_it_reads_its_own() {
    let zlib = Program::named("zlib").unwrap();
    let folder = tempfile::tempdir().unwrap();
    let debug = folder.path().join("debug.mir");
    let mut emit = gisel("compile", &zlib.folder().unwrap().join("trees.c"));
    succeed(emit.args(["--emit", "generic-mir", "-o"]).arg(&debug).args(["--", "-g"]));
    assert!(std::fs::read_to_string(&debug).unwrap().contains("DBG_VALUE"));
    for mir in zlib.generic_mir(GISEL.as_ref(), "x86-64").unwrap().iter().chain([&debug]) {
        xtask::corpus::round_trip(GISEL.as_ref(), mir).unwrap();
    }
}

#[test]
fn the_number_of_threads_changes_nothing() {
    for mir in Program::named("zlib").unwrap().generic_mir(GISEL.as_ref(), "x86-64").unwrap() {
        let [one, two] = ["-j1", "-j2"].map(|jobs| succeed(gisel("opt", &mir).args(["--fallback", jobs])));
        assert!(one == two && !one[0].is_empty(), "{}", mir.display());
    }
}

#[test]
fn batches_change_no_output_and_no_report() {
    for mir in Program::named("zlib").unwrap().generic_mir(GISEL.as_ref(), "x86-64").unwrap() {
        let run = |flags: &[&str]| {
            succeed(gisel("opt", &mir).args(["-j1", "--stats", "--print-changed"]).args(flags))
        };
        // Rewrites are numbered in the file's order, so a limit takes the functions one at a time.
        let ([together, report], [alone, limited]) = (run(&[]), run(&["--rewrite-limit", "1000000000"]));
        let lines = limited.lines().filter(|line| !line.starts_with("the limit was not reached"));
        assert!(together == alone && report.lines().eq(lines), "{}", mir.display());
    }
}

#[test]
fn the_times_of_the_passes_and_their_setup_make_the_total() {
    let files = Program::named("zlib").unwrap().generic_mir(GISEL.as_ref(), "x86-64").unwrap();
    let [_, report] = succeed(gisel("opt", &files[0]).arg("--time-passes"));
    let rows = report.lines().filter(|line| line.contains(" ms ")).map(|line| {
        let words: Vec<&str> = line.split_whitespace().collect();
        (words[0], words[1].parse::<f64>().unwrap())
    });
    let (names, times): (Vec<_>, Vec<_>) = rows.unzip();
    assert_eq!(names, ["setup", "combine", "legalize", "combine", "regbankselect", "select", "total"]);
    assert!((times[..6].iter().sum::<f64>() - times[6]).abs() < 0.01, "{report}");
}

#[test]
fn debug_information_changes_no_code() {
    let folder = tempfile::tempdir().unwrap();
    for file in ["trees.c", "inftrees.c", "adler32.c"] {
        let source = Program::named("zlib").unwrap().folder().unwrap().join(file);
        let [plain, debug] = ["-g0", "-g"].map(|flag| {
            let object = folder.path().join("a.o");
            succeed(gisel("compile", &source).args(["--no-fallback", "-o"]).arg(&object).args(["--", flag]));
            disassemble(&object)
        });
        pretty_assertions::assert_eq!(plain, debug, "{file}");
    }
}

fn disassemble(object: &Path) -> String {
    let [code, _] = succeed(
        Command::new("llvm-objdump-22").args(["-d", "--no-show-raw-insn", "--no-leading-addr"]).arg(object),
    );
    code
}
