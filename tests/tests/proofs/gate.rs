//! No built-in combine or lowering is wrong, and all are proved but the few that `unproved.ron` lists.
//!
//! The test suite takes narrow types. With `GISEL_PROOFS=all`, which `cargo xtask prove` sets, this takes
//! every default type.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use gisel::pass::Target;
use gisel::prove::{Report, Verdict};
use gisel::rule::{Rule, RuleKind};
use gisel_target_x86::X86;
use pretty_assertions::assert_eq;
use rayon::prelude::*;

/// The widest types at which a rule must be proved.
const REQUIRED_WIDTH: u32 = 64;
const MAX_UNPROVED_PERCENT: usize = 5;

fn at_narrow_types(rules: &[&Rule], is_listed: impl Fn(&Rule) -> bool + Sync) -> Vec<Report> {
    let [narrow, wide] = [&[1, 2, 3, 4, 8, 16][..], &[16, 32, 64, 128]]
        .map(|widths| super::prover().widths(widths.iter().copied()));
    let hasty = super::prover().widths([1, 2, 3, 4, 8, 16]).timeout(Duration::from_millis(50));
    let check = |rule: &&Rule| match if is_listed(rule) { &hasty } else { &narrow }.check(rule) {
        report if matches!(report.verdict, Verdict::Vacuous(_)) => wide.check(rule),
        report => report,
    };
    rules.par_iter().with_max_len(1).map(check).collect()
}

fn at_every_type(rules: &[&Rule]) -> Vec<Report> {
    let cache = std::env::var_os("GISEL_PROOF_CACHE").map_or(xtask::target_dir().join("proofs"), Into::into);
    let prover = super::prover().cache(cache);
    rules.par_iter().with_max_len(1).map(|rule| prover.check(rule)).collect()
}

fn names<'a>(rules: impl IntoIterator<Item = &'a &'a Rule>) -> BTreeSet<&'a str> {
    rules.into_iter().map(|rule| rule.name.as_str()).collect()
}

#[test]
fn no_built_in_rule_is_wrong_and_few_are_unproved() {
    let listed: BTreeMap<&str, &str> = ron::from_str(include_str!("../../unproved.ron")).unwrap();
    let is_listed = |rule: &Rule| listed.contains_key(rule.name.as_str());
    let rules = X86.rules().rules().iter().map(|rule| &**rule);
    let rules: Vec<&Rule> = rules.filter(|rule| rule.kind != RuleKind::Pattern).collect();
    let is_full = std::env::var_os("GISEL_PROOFS").is_some_and(|which| which == "all");
    let reports = if is_full { at_every_type(&rules) } else { at_narrow_types(&rules, is_listed) };

    let (mut faults, mut unproved) = (String::new(), Vec::new());
    for (&rule, report) in rules.iter().zip(&reports) {
        match report.diagnostic(rule) {
            Some(diagnostic) if report.undecided_from.is_some() => println!("{}", diagnostic.message()),
            Some(diagnostic) => faults += &format!("{diagnostic}\n"),
            None => {}
        }
        unproved.extend((!report.is_proved_up_to(REQUIRED_WIDTH)).then_some(rule));
    }
    assert!(faults.is_empty(), "{faults}");
    // What is listed counts as unproved, even if it is proved at narrow types.
    unproved.extend(rules.iter().filter(|rule| !is_full && is_listed(rule)));
    unproved.sort_by_key(|rule| rule.title());
    unproved.dedup_by_key(|rule| rule.title());
    let shares = [
        ("instances", unproved.len(), rules.len()),
        ("records", names(&unproved).len(), names(&rules).len()),
    ];
    for (unit, open, all) in shares {
        println!(
            "{} of {all} {unit} are proved ({:.1}%)",
            all - open,
            100.0 * (all - open) as f64 / all as f64
        );
        assert!(open * 100 <= all * MAX_UNPROVED_PERCENT, "too many {unit} are unproved");
    }
    assert_eq!(names(&unproved), listed.into_keys().collect(), "tests/unproved.ron must list just these");
}

#[test]
fn a_cached_undecided_verdict_yields_to_a_longer_timeout() {
    let rule = X86.rules().rules().iter().find(|rule| rule.name.as_str() == "ctpop_by_fields").unwrap();
    let cache = tempfile::tempdir().unwrap();
    let prover =
        |millis| super::prover().cache(cache.path()).widths([64]).timeout(Duration::from_millis(millis));
    assert_eq!(prover(1).check(rule).verdict.keyword(), "undecided");
    assert_eq!(prover(1).cached(rule).map(|report| report.verdict.keyword()), Some("undecided"));
    assert_eq!(prover(2000).check(rule).verdict.keyword(), "proved");
}
