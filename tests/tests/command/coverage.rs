//! Counting hits, and what `gisel coverage` makes of the counts.

use std::fs;
use std::process::Command;

use pretty_assertions::assert_eq;

use super::succeed;
use super::workspace::Workspace;

const RULES: &str = r#"[
    Rule(name: "same", for: {op: [G_AND, G_OR]}, match: op(x, x), apply: x, examples: [Only(G_OR, Rewrites(op(x, x)))]),
    Rule(name: "zero", match: G_SUB(x, x), cases: [
        (when: [Eq(Width(x), 8)], apply: 0),
        (apply: 0),
    ]),
]"#;

/// A workspace with `mine.ron`, and a function that has one `opcode` of two equal operands for each of `opcodes`.
fn workspace(opcodes: &[&str]) -> Workspace {
    let workspace = Workspace::new();
    workspace.write("mine.ron", RULES);
    for opcode in opcodes {
        let body =
            format!("%0:_(s32) = COPY $edi\n%1:_(s32) = {opcode} %0, %0\n$eax = COPY %1\nRET 0, $eax\n");
        workspace.write(&format!("{opcode}.mir"), &body);
        workspace.expect(0, &format!("gisel opt {opcode}.mir --rules mine.ron --coverage {opcode}.json"));
    }
    workspace
}

/// The row of the totals: cases, by input, only by examples, cold, exempt, and the percentage.
fn totals(report: &str) -> String {
    let row = report.lines().find_map(|line| line.strip_prefix("total")).expect(report);
    row.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn counts_merge_by_case_and_instance_and_examples_are_told_apart() {
    let w = workspace(&["G_AND", "G_SUB"]);
    w.expect(0, "gisel rules check mine.ron --coverage examples.json");
    let report = w.expect(0, "gisel coverage *.json --rules mine.ron --fail-under 75");
    assert_eq!(totals(&report), "4 2 1 1 0 75.0%");
    assert!(report.starts_with("cold  mine.ron:4: zero case 1\n"), "{report}");
    w.expect(1, "gisel coverage *.json --rules mine.ron --fail-under 75.1");
    assert!(w.expect(2, "gisel coverage *.json --rules mine.ron --rules mien.ron").contains("no mien.ron"));
    assert_eq!(
        totals(&w.expect(0, "gisel coverage *.json --rules mine.ron --ignore-examples")),
        "4 2 0 2 0 50.0%"
    );
    // The report in JSON is a coverage file again, and a file that is given twice counts twice.
    let twice = w.expect(0, "gisel coverage G_AND.json G_AND.json --rules mine.ron --format json | gisel coverage - --format json");
    assert!(twice.contains(r#""cases":[{"line":2,"hits":2,"example_hits":0}]"#), "{twice}");
}

#[test]
fn every_kind_of_rule_is_listed_and_every_command_counts() {
    let w = workspace(&[]);
    w.write("a.c", "int f(int x) { return x << 27 >> 27; }");
    w.write("t/a.mir", "# RUN: gisel opt %s\n# CHECK: COPY\n%0:_(s32) = COPY $edi\n%1:_(s32) = G_SEXT_INREG %0, 5\n$eax = COPY %1\n");
    w.expect(0, "GISEL_COVERAGE_DIR=counts gisel compile a.c -o a.o && gisel test t --coverage test.json");
    for counts in ["counts", "test.json"] {
        for kind in ["legality", "pattern"] {
            w.expect(0, &format!("gisel coverage {counts} --kind {kind} --fail-under 0.01"));
        }
        for kind in ["combine", "native", "lowering", "legality", "pattern"] {
            w.expect(1, &format!("gisel coverage {counts} --kind {kind} --fail-under 50"));
        }
    }
    w.expect(0, "gisel coverage test.json --only-rule sext_inreg_by_shifts --fail-under 100");
    w.expect(0, "gisel opt t/a.mir --disable-rule trunc_of_ext --coverage off.json");
    w.expect(2, "gisel coverage off.json --only-rule trunc_of_ext");
}

#[test]
fn counts_go_stale_when_a_rule_changes_but_not_when_its_layout_does() {
    let w = workspace(&["G_AND", "G_SUB"]);
    w.write("mine.ron", &format!("// A comment.\r\n{}", RULES.replace(", ", " ,  ").replace('\n', "\r\n")));
    let report = w.expect(0, "gisel coverage *.json --rules mine.ron");
    assert!(
        totals(&report) == "4 2 0 2 0 50.0%" && report.contains("mine.ron:5:") && !report.contains("stale"),
        "{report}"
    );

    w.write("mine.ron", &RULES.replace("Width(x), 8", "Width(x), 16"));
    let report = w.expect(0, "gisel coverage *.json --rules mine.ron");
    assert!(
        totals(&report) == "4 1 0 3 0 25.0%" && report.contains("stale") && report.contains("`zero`"),
        "{report}"
    );

    // Without the rule file, the later counts are taken to be for the right text.
    w.expect(0, "gisel opt G_AND.mir --rules mine.ron --coverage later.json && rm mine.ron");
    let report = w.expect(0, "gisel coverage G_SUB.json later.json --only-rule mine");
    assert!(totals(&report) == "4 1 0 3 0 25.0%" && report.contains("stale"), "{report}");
}

#[test]
fn a_gate_on_a_folder_sees_all_its_rules_wherever_the_runs_were() {
    let w = workspace(&["G_AND"]);
    w.write("rules/own.ron", r#"[Rule(name: "own", match: G_AND(x, x), apply: x)]"#);
    w.write("rules/notes.ron", r#"[(rule: "none", reason: "It is no rule file.")]"#);
    w.expect(
        0,
        "mkdir build && cd build && gisel opt ../G_AND.mir --rules ../rules/own.ron --coverage ../a.json",
    );
    let gate = "gisel coverage a.json --rules rules --fail-under 100";
    assert_eq!(totals(&w.expect(0, gate)), "1 1 0 0 0 100.0%");
    let tracefile = w.expect(0, "gisel coverage a.json --rules rules --format lcov");
    assert!(tracefile.contains("SF:rules/own.ron"), "{tracefile}");

    // Emptied, the notes get no warning ahead of the report.
    w.write("rules/notes.ron", "[]");
    w.write("rules/unused.ron", r#"[Rule(name: "fresh", match: G_XOR(x, x), apply: 0)]"#);
    let report = w.expect(1, gate);
    assert!(report.starts_with("cold  rules/unused.ron:1: fresh\n"), "{report}");
    w.expect(0, &format!("{gate} --only-rule own"));

    w.write("rules/unused.ron", r#"[Rule(name: "fresh", match: G_XOR(x, x), apply: y)]"#);
    let report = w.expect(0, gate);
    assert!(
        report.contains("--> rules/unused.ron:1:49") && report.contains("doesn't load as rules"),
        "{report}"
    );
}

#[test]
fn a_baseline_fails_only_on_what_is_newly_cold() {
    let w = workspace(&["G_AND", "G_SUB"]);
    w.expect(0, "gisel coverage G_AND.json G_SUB.json --baseline G_AND.json");
    let report = w.expect(1, "gisel coverage G_SUB.json --rules mine.ron --baseline G_AND.json -o report");
    assert!(report.contains("1 case(s) are newly uncovered") && report.contains("same[G_AND]"), "{report}");
    w.write("more.ron", r#"[Rule(name: "fresh", match: G_XOR(x, x), apply: 0)]"#);
    w.expect(0, "gisel opt G_AND.mir --rules mine.ron --rules more.ron --coverage more.json");
    assert!(
        w.expect(1, "gisel coverage more.json --baseline G_AND.json -o report").contains("more.ron:1: fresh")
    );
}

#[test]
fn an_exemption_needs_a_reason_and_a_cold_rule() {
    let w = workspace(&["G_AND"]);
    let gate = "gisel coverage G_AND.json --rules mine.ron --fail-under 100 --exempt exempt.ron";
    w.write(
        "exempt.ron",
        r#"[(rule: ["same[G_OR]", "zero case ?"], reason: "Rare."), (rule: "gone", reason: "Old.")]"#,
    );
    let report = w.expect(0, gate);
    assert_eq!(
        (totals(&report).as_str(), report.matches("names no cold rule").count()),
        ("4 1 0 0 3 100.0%", 1)
    );
    w.write("exempt.ron", r#"[(rule: "zero", reason: "Rare.")]"#);
    w.expect(1, gate);
    for bad in [r#"[(rule: "*")]"#, r#"[(rule: "*", reason: " ")]"#] {
        w.write("exempt.ron", bad);
        assert!(w.expect(2, gate).contains("exempt.ron:1:"));
    }
}

#[test]
fn genhtml_accepts_the_tracefile() {
    let w = workspace(&["G_SUB"]);
    let own = w.expect(0, "gisel coverage G_SUB.json --rules mine.ron --format lcov");
    let lines: Vec<_> =
        own.lines().filter(|line| line.starts_with("DA:") || line.starts_with("FNDA:")).collect();
    assert_eq!(lines, ["FNDA:0,same", "FNDA:1,zero", "DA:2,0", "DA:3,1", "DA:4,0", "DA:5,1"]);
    // The built-in rules' paths are those in a checkout.
    w.expect(0, "gisel coverage G_SUB.json --built-in --format lcov -o all.info");
    let mut genhtml = Command::new("genhtml");
    succeed(
        genhtml
            .current_dir(xtask::root())
            .arg("--branch-coverage")
            .arg(w.path("all.info"))
            .arg("-o")
            .arg(w.path("html")),
    );
    assert!(w.path("html/index.html").exists());
}

#[test]
fn markup_in_a_name_or_a_path_stays_text() {
    let w = workspace(&["G_AND"]);
    let rule = r#"[Rule(name: "<script>x</script>\" -> &amp; '\\", match: G_AND(x, x), /* </pre><img src=x> */ apply: x)]"#;
    w.write("odd/<img src=y>.ron", rule);
    w.write("exempt.ron", r#"(rule: "zero", reason: "<img src=z>")"#);
    w.expect(0, "gisel opt G_AND.mir --rules odd --coverage odd.json");
    let page = w.expect(0, "gisel coverage odd.json G_AND.json --exempt exempt.ron --format html");
    assert_eq!([page.matches("<script").count(), page.matches("<img").count()], [1, 0]);
    assert!(['x', 'y', 'z'].iter().all(|place| page.contains(&format!("&#60;img src={place}&#62;"))));
    assert!(!page.contains("http"), "the page needs no other file");
    let picture = w.expect(0, "gisel rules list odd --format dot | dot -Tsvg");
    assert!(
        picture.contains("&lt;script&gt;x&lt;/script&gt;&quot; &#45;&gt; &amp;amp; &#39;\\<"),
        "{picture}"
    );
}

#[test]
fn a_version_1_file_is_still_read_and_other_files_are_refused() {
    let w = Workspace::new();
    let first = fs::read_to_string(xtask::root().join("tests/fixtures/coverage-v1.json")).unwrap();
    w.write("first.json", &format!("\u{feff}{}", first.replace('\n', "\r\n")));
    assert_eq!(totals(&w.expect(0, "gisel coverage first.json")), "5 2 1 2 0 60.0%");
    for (text, complaint) in [
        (first.replace("\"version\":1", "\"version\":2").replace("\"cases\"", "\"arms\""), "has version 2"),
        (first[..first.len() / 2].to_owned(), "bad.json:"),
        (first.replace("\"hits\":0", "\"hits\":-1"), "bad.json:"),
        ("{}".to_owned(), "is not a coverage file"),
        (String::new(), "is not a coverage file"),
    ] {
        w.write("bad.json", &text);
        let report = w.expect(2, "gisel coverage first.json bad.json");
        assert!(report.contains(complaint), "{report}");
    }
}
