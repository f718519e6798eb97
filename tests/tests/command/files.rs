//! The file tests, and the runner itself.

use gisel_tools::capture;
use pretty_assertions::assert_eq;

#[test]
fn every_file_test_passes() {
    let output = capture(["test", concat!(env!("CARGO_MANIFEST_DIR"), "/files")]);
    assert!(output.status == 0, "{}{}", output.stdout, output.stderr);
}

#[test]
fn a_wrong_expectation_fails_and_only_whole_output_can_be_blessed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("50%s.mir").display().to_string();
    for (directives, before, after) in [
        ("", 1, 0),
        ("# CHECK: COPY\n# CHECK-NOT: COPY\n# CHECK: RET 0\n", 0, 0),
        ("# CHECK: RET\n# CHECK: COPY\n", 1, 1),
        ("# CHECK-NOT: COPY\n", 1, 1),
        ("# STATUS: 2\n", 1, 1),
        ("# CHECK-NEXT: RET\n", 2, 2),
    ] {
        let text = format!("# RUN: gisel opt %s --passes none\n{directives}%0:_(s8) = COPY $al\nRET 0\n");
        std::fs::write(&path, text).unwrap();
        let statuses = [&["test", &path][..], &["test", "--bless", &path], &["test", &path]]
            .map(|args| capture(args).status);
        assert_eq!(statuses, [before, after, after], "{directives}");
    }
}

#[test]
fn an_expectation_holds_however_the_path_is_spelt_and_no_test_runs_tests() {
    let workspace = super::workspace::Workspace::new();
    workspace.write("rules/a.test", "# RUN: gisel rules list --only-rule trunc_of_ext\n");
    workspace
        .expect(0, "gisel test rules --bless && gisel test \"$PWD/rules\" && cd rules && gisel test a.test");
    workspace.write("again.test", "# RUN: gisel -j1 test %s\n");
    assert!(workspace.expect(2, "gisel test again.test").contains("other than `test`"));
}
