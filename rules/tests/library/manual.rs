//! The tables in `docs/combines.md` name rules and groups that exist.

use std::collections::BTreeSet;

use gisel::rule::RuleKind;

const MANUAL: &str = include_str!("../../../docs/combines.md");

/// The rows of the table under `header`, as cells.
fn table(header: &str) -> Vec<Vec<&'static str>> {
    let rows =
        MANUAL.lines().skip_while(|&line| line != header).skip(2).take_while(|line| line.starts_with('|'));
    rows.map(|row| row.trim_matches('|').split('|').map(str::trim).collect()).collect()
}

/// The names in backticks.
fn names(cell: &str) -> impl Iterator<Item = &str> {
    cell.split('`').skip(1).step_by(2).filter(|name| !name.contains('/'))
}

/// The name and group of each combine, and whether it is native.
fn combines() -> BTreeSet<(&'static str, &'static str, bool)> {
    let set = gisel_rules::built_in();
    let rules = set.rules().iter().filter(|rule| rule.kind == RuleKind::Combine);
    let rules = rules.map(|rule| (rule.name.as_str(), rule.group.as_str(), false));
    rules.chain(set.natives().iter().map(|native| (native.name, native.group, true))).collect()
}

#[test]
fn every_row_has_groups_and_every_group_a_row() {
    let rows = table("| Row | Behaviour | Groups |");
    assert_eq!(rows.len(), 9 + 8 + 5 + 4);
    let named: BTreeSet<&str> = rows.iter().flat_map(|row| names(row[2])).collect();
    assert_eq!(named, combines().iter().map(|&(_, group, _)| group).collect());
}

#[test]
fn each_of_llvms_combines_has_a_rule_or_a_reason() {
    let (rows, combines) = (table("| LLVM | Here |"), combines());
    assert_eq!(rows.iter().flat_map(|row| names(row[0])).collect::<BTreeSet<_>>().len(), 227);
    let mut without = 0;
    for row in rows {
        if row[1].starts_with("None: ") {
            without += names(row[0]).count();
        } else {
            assert!(row[1] == "Folding" || names(row[1]).count() > 0, "{row:?}");
            names(row[1]).for_each(|name| {
                assert!(combines.iter().any(|combine| combine.0 == name), "no rule `{name}`")
            });
        }
    }
    assert!(without <= 10, "{without} have no rule");
}

#[test]
fn at_least_85_percent_of_combines_are_patterns() {
    let combines = combines();
    let natives = combines.iter().filter(|combine| combine.2).count();
    assert!(natives * 100 <= combines.len() * 15, "{natives} of {} are native", combines.len());
}
