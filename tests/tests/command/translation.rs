//! What `gisel compile` does to spare `llc` time must not change the result.

use std::path::Path;
use std::process::Command;

use rayon::prelude::*;

use crate::{gisel, program, succeed};

fn generic_mir(source: &Path, parts: &str) -> Command {
    let mut command = gisel("compile", source);
    command.args(["-o", "-", "--emit", "generic-mir", "--parts", parts]);
    command
}

#[test]
fn parts_give_the_mir_of_the_whole() {
    let flags = |file: &Path| -> &[&[&str]] {
        match file.extension().and_then(|extension| extension.to_str()) {
            Some("c" | "cpp") => &[&["-g", "-fstack-protector-strong"], &["-O0"]],
            Some("ll") => &[&[]],
            _ => &[],
        }
    };
    let files: Vec<_> = std::fs::read_dir(program("")).unwrap().map(|entry| entry.unwrap().path()).collect();
    let cases: Vec<_> =
        files.iter().flat_map(|file| flags(file).iter().map(move |flags| (file, flags))).collect();
    assert!(cases.len() > 20);
    cases.into_par_iter().for_each(|(file, &flags)| {
        // Standard error would have a note if the parts were given up.
        let [whole, parts] = ["1", "3"].map(|parts| succeed(generic_mir(file, parts).arg("--").args(flags)));
        assert!(whole == parts, "{} with {flags:?}: {}", file.display(), parts[1]);
    });
}

#[test]
fn a_program_runs_with_each_function_in_a_part_of_its_own() {
    let summary = crate::programs::run(&program("entangled.c"), &["--parts", "1000", "--", "-g"], &[]);
    assert_eq!(summary.unwrap(), "");
}

#[test]
fn a_part_heeds_the_globals_that_its_functions_do_not_name() {
    let source = tempfile::NamedTempFile::with_suffix(".ll").unwrap();
    let mir = |ir: &str| {
        let rest =
            "define void @f() sspreq {\n br label %end\nend:\n ret void\n}\ndefine void @g() { ret void }";
        std::fs::write(&source, format!("target triple = \"x86_64-unknown-linux-gnu\"\n{ir}\n{rest}"))
            .unwrap();
        let [whole, parts] = ["1", "2"].map(|parts| succeed(&mut generic_mir(source.path(), parts)));
        pretty_assertions::assert_eq!(whole, parts);
        whole[0].clone()
    };
    assert!(mir("declare void @__stack_chk_fail() nonlazybind").contains("G_GLOBAL_VALUE @__stack_chk_fail"));
    assert!(mir("@table = constant ptr blockaddress(@f, %end)").contains("ir-block-address-taken"));
}

#[test]
fn a_part_sees_that_a_callee_always_returns_the_same_global() {
    // `wrapper` returns the global for `early`. For `late`, LLVM has changed it to return what `instance` gives.
    const SOURCE: &str = "struct S { int count; S(); };
        void use(S &);
        [[gnu::noinline]] S &instance() { static S only; return only; }
        [[gnu::noinline]] S &wrapper();
        void direct() { use(instance()); }
        void early() { use(wrapper()); }
        S &wrapper() { return instance(); }
        void late() { use(wrapper()); }";
    let source = tempfile::NamedTempFile::with_suffix(".cpp").unwrap();
    std::fs::write(&source, SOURCE).unwrap();
    for flag in ["-g0", "-g"] {
        let [whole, parts] =
            ["1", "1000"].map(|parts| succeed(generic_mir(source.path(), parts).args(["--", flag])));
        pretty_assertions::assert_eq!(whole, parts);
    }
}

#[test]
fn the_whole_is_translated_if_a_part_fails() {
    let folder = tempfile::tempdir().unwrap();
    let llc = r#"ir=$(cat); case "$ir" in *stub:*) exit 1;; esac; printf '%s\n' "$ir" | llc-22 "$@""#;
    crate::write_llc(folder.path(), llc);
    succeed(Command::new("sh").current_dir(&folder).args(["-c", r#"ln -s "$(command -v clang-22)" ."#]));
    let [[whole, _], [mir, note]] = ["1", "2"].map(|parts| {
        succeed(generic_mir(&program("entangled.c"), parts).arg("--llvm-dir").arg(folder.path()))
    });
    assert!(
        mir == whole && note.starts_with("note: the IR was translated in one piece, since llc-22 failed"),
        "{note}"
    );
}

#[test]
fn naming_constant_pointers_leaves_the_code_as_it_was() {
    let (source, folder) = (program("entangled.c"), tempfile::tempdir().unwrap());
    let emit =
        |input: &Path, kind| succeed(gisel("compile", input).args(["-o", "-", "--emit", kind]))[0].clone();
    let (plain, named) = (folder.path().join("a.mir"), emit(&source, "llc-mir"));
    std::fs::write(&plain, emit(&source, "generic-mir")).unwrap();
    assert!(emit(&plain, "llc-mir").contains("`ptr getelementptr"));
    assert!(named.contains("%ir.$p0") && !named.contains('`'));
    pretty_assertions::assert_eq!(emit(&source, "asm"), emit(&plain, "asm"));
}
