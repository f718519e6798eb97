//! Which cases are covered, exempt or cold, with the totals, as text and as JSON.

use std::fmt::{self, Write};

use gisel::coverage::{Case, Coverage, Instance, Kind, Record};
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::exempt::Exemption;

/// What a report says of one case.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    /// It fired on other input than its examples.
    Hit,
    /// Only its own examples made it fire.
    Example,
    /// It never fired, and the exemption with this index says why.
    Exempt(usize),
    Cold,
}

/// One case of one instance: the unit in which coverage is measured.
pub(crate) struct Unit<'a> {
    pub(crate) instance: &'a Instance,
    pub(crate) index: usize,
    pub(crate) case: &'a Case,
    /// As in `trunc_of_ext[G_ZEXT] case 2`.
    pub(crate) title: String,
    pub(crate) state: State,
}

/// How many cases are in each state.
#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    pub(crate) hit: usize,
    pub(crate) example: usize,
    pub(crate) exempt: usize,
    pub(crate) cold: usize,
}

impl Totals {
    pub(crate) fn add(mut self, unit: &Unit<'_>) -> Totals {
        *match unit.state {
            State::Hit => &mut self.hit,
            State::Example => &mut self.example,
            State::Exempt(_) => &mut self.exempt,
            State::Cold => &mut self.cold,
        } += 1;
        self
    }

    pub(crate) fn covered(self) -> usize {
        self.hit + self.example
    }

    /// The cases that are not exempt.
    pub(crate) fn required(self) -> usize {
        self.covered() + self.cold
    }

    pub(crate) fn percent(self) -> f64 {
        if self.cold == 0 { 100.0 } else { 100.0 * self.covered() as f64 / self.required() as f64 }
    }

    fn json(self) -> Value {
        json!({
            "cases": self.required(), "covered": self.covered(), "only_by_examples": self.example,
            "cold": self.cold, "exempt": self.exempt, "percent": self.percent(),
        })
    }
}

/// The percentage, rounded down so that only full coverage reads 100.
impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{:.1}%", (self.percent() * 10.0).floor() / 10.0))
    }
}

pub(crate) struct Report<'a> {
    pub(crate) coverage: &'a Coverage,
    pub(crate) exemptions: &'a [Exemption],
    /// Each record with its cases.
    pub(crate) rules: Vec<(&'a Record, Vec<Unit<'a>>)>,
}

impl<'a> Report<'a> {
    pub(crate) fn new(coverage: &'a Coverage, exemptions: &'a [Exemption]) -> Report<'a> {
        let units = |record: &'a Record| {
            let mut units = Vec::new();
            for instance in &record.instances {
                let name = record.title(instance);
                units.extend(instance.cases.iter().enumerate().map(|(index, case)| {
                    let title = if instance.cases.len() > 1 {
                        format!("{name} case {}", index + 1)
                    } else {
                        name.clone()
                    };
                    let state = match (case.hits, case.example_hits) {
                        (1.., _) => State::Hit,
                        (0, 1..) => State::Example,
                        (0, 0) => exemptions
                            .iter()
                            .position(|exemption| exemption.covers(&[&record.name, &name, &title]))
                            .map_or(State::Cold, State::Exempt),
                    };
                    Unit { instance, index, case, title, state }
                }));
            }
            (record, units)
        };
        Report { coverage, exemptions, rules: coverage.records.iter().map(units).collect() }
    }

    pub(crate) fn units(&self) -> impl Iterator<Item = (&'a Record, &Unit<'a>)> {
        self.rules.iter().flat_map(|(record, units)| units.iter().map(|unit| (*record, unit)))
    }

    pub(crate) fn totals(&self) -> Totals {
        self.units().fold(Totals::default(), |totals, (_, unit)| totals.add(unit))
    }

    pub(crate) fn groups(&self) -> IndexMap<(Kind, &'a str), Totals> {
        let mut groups: IndexMap<_, Totals> = IndexMap::new();
        for (record, unit) in self.units() {
            let totals = groups.entry((record.kind, record.group.as_str())).or_default();
            *totals = totals.add(unit);
        }
        groups
    }

    /// The exemptions that excuse no case.
    pub(crate) fn needless(&self) -> impl Iterator<Item = &'a Exemption> {
        let is_needed = |index| self.units().any(|(_, unit)| unit.state == State::Exempt(index));
        self.exemptions
            .iter()
            .enumerate()
            .filter(move |&(index, _)| !is_needed(index))
            .map(|(_, unused)| unused)
    }

    /// The cold cases that `baseline` doesn't have as cold: it covers them, or lacks them.
    pub(crate) fn newly_cold(&self, baseline: &Coverage) -> Vec<String> {
        let mut found = Vec::new();
        for (partner, (record, units)) in baseline.partners(self.coverage).into_iter().zip(&self.rules) {
            let was_cold = |unit: &Unit<'_>| {
                let mut earlier = partner.into_iter().flat_map(|index| &baseline.records[index].instances);
                let same = earlier.find(|instance| instance.values == unit.instance.values);
                same.and_then(|same| same.cases.get(unit.index)).is_some_and(|case| case.total() == 0)
            };
            let units = units.iter().filter(|unit| unit.state == State::Cold && !was_cold(unit));
            found.extend(units.map(|unit| format!("{}{}", place(record, unit.case.line), unit.title)));
        }
        found
    }

    pub(crate) fn text(&self) -> String {
        let mut text = String::new();
        for (record, units) in &self.rules {
            let cold: Vec<_> = units.iter().filter(|unit| unit.state == State::Cold).collect();
            if cold.len() == units.len() && units.len() > 1 {
                let (place, name) = (place(record, record.line), &record.name);
                let _ = writeln!(text, "cold  {place}{name} (all {} cases)", units.len());
            } else {
                let line =
                    |unit: &Unit<'_>| format!("cold  {}{}\n", place(record, unit.case.line), unit.title);
                text.extend(cold.into_iter().map(line));
            }
        }
        text.extend((!text.is_empty()).then_some('\n'));
        let groups = self.groups();
        let width = groups.keys().map(|(_, group)| group.chars().count()).fold("group".len(), usize::max);
        let _ = writeln!(
            text,
            "kind      {:width$}  cases  by input  only by examples  cold  exempt  covered",
            "group"
        );
        let rows = groups.iter().map(|(&(kind, group), &totals)| (kind.name(), group, totals));
        for (kind, group, totals) in rows.chain([("total", "", self.totals())]) {
            let (Totals { hit, example, exempt, cold }, all) = (totals, totals.required() + totals.exempt);
            let _ = writeln!(
                text,
                "{kind:9} {group:width$} {all:6} {hit:9} {example:17} {cold:5} {exempt:7} {totals:>8}"
            );
        }
        text
    }

    /// A coverage file, with the totals and the names of the cases that never fired.
    pub(crate) fn json(&self) -> String {
        let groups = self
            .groups()
            .into_iter()
            .map(|((kind, group), totals)| json!({"kind": kind, "group": group, "totals": totals.json()}));
        let (mut cold, mut exempt) = (Vec::new(), Vec::new());
        for (record, unit) in self.units() {
            match unit.state {
                State::Cold => {
                    cold.push(json!({"case": unit.title, "file": record.file, "line": unit.case.line}))
                }
                State::Exempt(index) => {
                    exempt.push(json!({"case": unit.title, "reason": self.exemptions[index].reason}))
                }
                State::Hit | State::Example => {}
            }
        }
        let lists = [("groups", groups.collect()), ("cold", cold.into()), ("exempt", exempt.into())];
        self.coverage.to_json(&[&[("totals", self.totals().json())][..], &lists].concat())
    }
}

/// `file:line: `, or nothing for a native combine.
fn place(record: &Record, line: usize) -> String {
    if record.file.is_empty() { String::new() } else { format!("{}:{line}: ", record.file) }
}
