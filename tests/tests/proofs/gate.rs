//! No built-in combine or lowering is wrong, and nearly all are proved.
//!
//! This takes narrow types and a hasty solver. `gisel rules prove` takes them all.

use std::time::Duration;

use gisel::pass::Target;
use gisel::prove::Verdict;
use gisel::rule::{Rule, RuleKind};
use gisel_target_x86::X86;
use rayon::prelude::*;

#[test]
fn no_built_in_rule_is_wrong_and_few_are_unproved() {
    let [narrow, wide] = [&[1, 2, 3, 4, 8, 16][..], &[16, 32, 64, 128]]
        .map(|widths| super::prover().widths(widths.iter().copied()).timeout(Duration::from_millis(100)));
    let check = |rule: &Rule| match narrow.check(rule) {
        report if matches!(report.verdict, Verdict::Vacuous(_)) => wide.check(rule),
        report => report,
    };
    let rules: Vec<_> = X86.rules().rules().iter().filter(|rule| rule.kind != RuleKind::Pattern).collect();
    let reports: Vec<_> = rules.par_iter().with_max_len(1).map(|rule| check(rule)).collect();
    let (mut faults, mut undecided) = (String::new(), Vec::new());
    for (rule, report) in rules.iter().zip(&reports) {
        match report.diagnostic(rule) {
            Some(diagnostic) if report.undecided_from.is_some() => {
                undecided.push(diagnostic.message().to_owned())
            }
            Some(diagnostic) => faults += &format!("{diagnostic}\n"),
            None => {}
        }
    }
    println!("{} of {} instances are undecided:\n{}", undecided.len(), rules.len(), undecided.join("\n"));
    assert!(faults.is_empty(), "{faults}");
    assert!(undecided.len() * 100 <= rules.len() * 7);
}
