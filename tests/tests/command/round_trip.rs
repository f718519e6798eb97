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
