//! Files as people save, paste or type them.

use super::workspace::Workspace;

const RULES: &str = r#"[Rule(name: "a", match: G_SUB(x, x), apply: 0)]"#;
const TABLE: &str = "(version: 1, groups: [(for: [G_ADD], rows: [(do: Legal)])])";

#[track_caller]
fn run(status: i32, command: &str, text: &str) -> String {
    let workspace = Workspace::new();
    workspace.write("in", text);
    workspace.expect(status, &format!("gisel {command} in"))
}

#[test]
fn a_last_comment_needs_no_newline() {
    for (command, text, comment) in [
        ("rules list", RULES, "//"),
        ("legality G_ADD --legality", TABLE, "//"),
        ("opt", "RET 0", "#"),
        ("opt", "RET 0", ";"),
    ] {
        for gap in [" ", "\n", "\r\n"] {
            assert_eq!(run(0, command, &format!("{text}{gap}{comment} end")), run(0, command, text));
        }
    }
}

#[test]
fn a_refusal_names_its_cause() {
    for (command, text, cause) in [
        ("rules list", "// Nothing yet.\n", "this file is empty"),
        ("rules list", "Rule(name: \"a\"),\nRule(name: \"b\")", "several records go in a list"),
        ("rules list", &RULES.replace(' ', "\u{a0}"), "U+00A0"),
        ("rules list", &format!("\x1b[32m{RULES}"), "U+001B"),
        ("legality --legality", &format!("\x1b[32m{TABLE}"), "U+001B"),
        ("opt", "%0:_(s8)\u{a0}= COPY $al", "U+00A0"),
        ("opt", "name: f\nbody: |\nbb.0:\n  RET 0\n", "the lines of a body are indented"),
        ("opt", "body: |\nsuccessors: %bb.1\nname: f\n", "the lines of a body are indented"),
        ("opt", "# Machine code for function f:\nFunction Live Ins: $edi\nbb.1:\n", "debugging dump"),
    ] {
        let report = run(2, command, text);
        assert!(report.contains(cause), "{report}");
    }
}

#[test]
fn a_table_may_be_a_folder() {
    let workspace = Workspace::new();
    workspace.write("table/a.ron", TABLE);
    assert!(workspace.expect(0, "gisel legality G_ADD s7 --legality table").contains("table/a.ron:1:"));
}

#[test]
fn a_folder_of_rules_must_have_some() {
    let workspace = Workspace::new();
    workspace.write("mine/a.ron.txt", RULES);
    workspace.write("in.mir", "RET 0");
    for command in ["opt in.mir --rules", "rules check"] {
        assert!(workspace.expect(2, &format!("gisel {command} mine")).contains("no .ron file in mine"));
    }
}
