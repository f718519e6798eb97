//! The limits that the manual states: input at one is taken, and input past it is refused by name.

use super::workspace::Workspace;

/// Runs `command` on the file `in`, with the text for `limit` and then for one more.
#[track_caller]
fn bounds(command: &str, limit: usize, complaint: &str, text: impl Fn(usize) -> String) {
    let workspace = Workspace::new();
    workspace.write("in", &text(limit));
    workspace.expect(0, &format!("gisel {command} in"));
    workspace.write("in", &text(limit + 1));
    let report = workspace.expect(2, &format!("gisel {command} in"));
    assert!(report.contains(complaint) && report.contains("--> in:"), "{report}");
}

fn nest(open: &str, inner: &str, depth: usize) -> String {
    open.repeat(depth) + inner + &")".repeat(depth)
}

fn numbers(count: usize) -> String {
    format!("{:?}", Vec::from_iter(0..count))
}

fn rule(fields: &str) -> String {
    format!("Rule(name: \"r\", {fields}),")
}

#[test]
fn mir_has_limits() {
    let undef = |ty: String| format!("%0:_({ty}) = G_IMPLICIT_DEF\nRET 0, implicit %0\n");
    bounds("opt --passes combine", 32_768, "width must be", |n| undef(format!("s{n}")));
    bounds("opt --passes combine", 16_384, "lanes must be", |n| undef(format!("<{n} x s8>")));
    let workspace = Workspace::new();
    assert!(workspace.expect(2, "truncate -s 3G huge.mir && gisel opt huge.mir").contains("limit of 2 GiB"));
}

#[test]
fn rules_have_limits() {
    let bounds = |limit, complaint, fields: &dyn Fn(usize) -> String| {
        bounds("rules list", limit, complaint, |n| format!("[{}]", rule(&fields(n))));
    };
    bounds(16, "at most 16 instructions", &|n| format!("match: {}, apply: x", nest("G_FNEG(", "x", n)));
    bounds(8, "may commute", &|n| format!("match: {}, apply: x", nest("G_ADD(_, ", "x", n)));
    bounds(64, "at most 64 operands", &|n| {
        format!("match: G_BUILD_VECTOR({}), apply: Undef", "_, ".repeat(n - 1))
    });
    bounds(48, "nest at most 48", &|n| format!("match: G_FNEG(x), apply: {}", nest("G_FABS(", "x", n - 2)));
    bounds(1024, "1024 instances", &|n| format!("for: {{c: {}}}, match: G_ADD(x, c), apply: x", numbers(n)));
    bounds(16 << 20, "16 MiB", &|n| {
        let fields = "match: G_FNEG(x), apply: x";
        fields.to_owned() + &" ".repeat(n - rule(fields).len() - 2)
    });
}

#[test]
fn a_short_file_cannot_expand_without_bound() {
    let doubled = |times| nest("Twice(", "Width(x)", times);
    let record = |times| {
        rule(&format!(
            "for: {{c: {}}}, match: G_ADD(x, c), when: [Eq({}, 0)], apply: x",
            numbers(1024),
            doubled(times)
        ))
    };
    let workspace = Workspace::new();
    for (records, complaint) in [(record(30), "20000 terms"), (record(10).repeat(90), "10000000 terms")] {
        workspace.write("in.ron", &format!("[Define(Twice(n), Add(n, n)), {records}]"));
        let report = workspace.expect(2, "gisel rules list in.ron");
        assert_eq!(report.matches(complaint).count(), 1, "{report}");
    }
}
