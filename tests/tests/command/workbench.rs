//! The rule author's tools, and the pages that teach them.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use gisel_tools::capture;

use super::workspace::Workspace;

/// Follows a page of the manual. A block that starts with a comment naming a file is saved as that file. In a
/// `console` block each command is run, and must print the lines below it in order, where `…` is any text. It
/// must fail if one of them is an error, and succeed otherwise.
fn follow(page: &str) {
    let text = std::fs::read_to_string(xtask::root().join("docs").join(page)).unwrap();
    let (workspace, mut commands) = (Workspace::new(), 0);
    for block in text.split("\n```").skip(1).step_by(2) {
        let (language, body) = block.split_once('\n').unwrap();
        let name =
            body.lines().next().and_then(|first| first.strip_prefix("// ").or(first.strip_prefix("# ")));
        if let Some(name) = name.filter(|name| !name.contains(' ')) {
            workspace.write(name, &format!("{body}\n"));
        }
        for session in format!("\n{body}").split("\n$ ").skip(1).filter(|_| language == "console") {
            let (command, shown) = session.split_once('\n').unwrap_or((session, ""));
            let output =
                workspace.expect(shown.lines().any(|line| line.starts_with("error")).into(), command);
            let squeeze = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
            let mut rest = &*squeeze(&output);
            for part in shown.split(['\n', '…']).map(squeeze) {
                rest = rest
                    .split_once(&part)
                    .unwrap_or_else(|| panic!("{command}\nlacks `{part}`:\n{output}"))
                    .1;
            }
            commands += 1;
        }
    }
    assert!(commands > 0);
}

#[test]
fn the_tutorial_is_true() {
    follow("tutorial.md");
}

#[test]
fn the_workbench_page_is_true_and_its_recipe_finds_the_wrong_rewrite() {
    follow("workbench.md");
}

#[test]
fn the_ci_recipe_passes_only_when_every_rule_is_right_and_covered() {
    let page = std::fs::read_to_string(xtask::root().join("docs/coverage.md")).unwrap();
    let recipe = page.split("\n```").find_map(|block| block.strip_prefix("sh\n#!/bin/sh")).unwrap();
    let workspace = Workspace::new();
    let rule = |name: &str, rest: &str| {
        workspace.write(&format!("rules/{name}.ron"), &format!(r#"[Rule(name: "{name}", {rest})]"#));
    };
    rule("same", "match: G_AND(x, x), apply: x");
    let test = "# RUN: gisel opt %s --passes combine --rules rules\n# CHECK-NOT: G_AND\n\
                %0:_(s32) = COPY $edi\n%1:_(s32) = G_AND %0, %0\n$eax = COPY %1\n";
    workspace.write("tests/same.mir", test);
    workspace.expect(0, recipe);
    workspace.expect(0, "grep -q FNDA:1,same lcov.info && grep -q '<small>proved' coverage.html");
    rule("other", "match: G_XOR(x, x), apply: 0");
    assert!(workspace.expect(1, recipe).contains("1 of 2 cases are cold"));
    rule("other", "match: G_XOR(x, x), apply: 1, examples: [Rewrites(G_XOR(x, x))]");
    assert!(workspace.expect(1, recipe).contains("`other` is refuted"));
    // Only a solver finds the one value for which this is wrong.
    rule("other", "match: G_ICMP(eq, G_MUL(s32(_), 0x1234567), 0x7654321), apply: false");
    assert!(!workspace.expect(1, recipe).contains("cold"));
    workspace.expect(0, "grep -q refuted proofs.json");
}

#[test]
fn the_readme_rule_is_right() {
    let page = std::fs::read_to_string(xtask::root().join("README.md")).unwrap();
    let workspace = Workspace::new();
    workspace.write("mine.ron", page.split("\n```").find_map(|block| block.strip_prefix("ron")).unwrap());
    workspace
        .expect(0, "gisel rules check mine.ron --deny-warnings && gisel rules prove mine.ron --widths 8");
}

#[test]
fn the_built_in_rules_pass_their_own_checks() {
    let output = capture(["rules", "check", "--deny-warnings"]);
    assert!(output.status == 0, "{}{}", output.stdout, output.stderr);
}

#[test]
fn watching_checks_again_after_an_edit() {
    let workspace = Workspace::new();
    workspace.write("rules/a.ron", "[Rule(");
    let mut child = workspace
        .shell("exec timeout 60 gisel rules check rules --watch")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut hears = |wanted: &str| lines.any(|line| line.contains(wanted));
    let first = hears("1 error");
    workspace.write("rules/a.ron", r#"[Rule(name: "one", match: G_SUB(x, x), apply: 0)]"#);
    let second = hears("checked 1 rule and 0 examples: 0 errors");
    workspace.write("rules/b.ron", r#"[Rule(name: "two", match: G_XOR(x, x), apply: 0)]"#);
    let third = hears("checked 2 rules");
    workspace.expect(0, &format!("kill {}", child.id()));
    child.wait().unwrap();
    assert_eq!([first, second, third], [true; 3]);
}

#[test]
fn graphviz_draws_each_picture() {
    let workspace = Workspace::new();
    let body = "bb.0:\n successors: %bb.1\n %0:_(s8) = COPY $al\nbb.1:\n successors: %bb.1\n \
                %1:_(s8) = G_PHI %0, %bb.0, %2, %bb.1\n %2:_(s8) = G_ADD %1, %0\n CALL &\"a\\22 <b>\"\n G_BR %bb.1\n";
    workspace.write("loop.mir", body);
    for (command, nodes, edges) in [
        ("dot loop.mir", 2, 2),
        ("dot loop.mir --flow data", 5, 4),
        ("rules list --only-rule trunc_of_ext --format dot", 5, 5),
    ] {
        let layout = workspace.expect(0, &format!("gisel {command} | dot -Tplain"));
        let count = |word: &str| layout.lines().filter(|line| line.starts_with(word)).count();
        assert_eq!((count("node "), count("edge ")), (nodes, edges), "{layout}");
    }
}
