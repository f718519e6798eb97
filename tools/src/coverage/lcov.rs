//! The report as an LCOV tracefile against the `.ron` files: a rule is a function, the line of each `apply`
//! is a line, and each case of each instance is a branch there.

use std::collections::BTreeMap;
use std::fmt::Write;

use indexmap::{IndexMap, IndexSet};

use super::report::{Report, State};

/// The counts of one source file.
#[derive(Default)]
struct Section {
    names: IndexSet<String>,
    /// The line and hits of each of `names`.
    functions: Vec<(usize, u64)>,
    lines: BTreeMap<usize, u64>,
    branches: BTreeMap<usize, Vec<u64>>,
}

/// Exempt cases are left out, as are native combines, which have no file.
pub(crate) fn render(report: &Report<'_>) -> String {
    let mut sections: IndexMap<&str, Section> = IndexMap::new();
    for (record, units) in report.rules.iter().filter(|(record, _)| !record.file.is_empty()) {
        let cases =
            || units.iter().filter(|unit| !matches!(unit.state, State::Exempt(_))).map(|unit| unit.case);
        let Some(total) = cases().map(|case| case.total()).reduce(u64::saturating_add) else { continue };
        let section = sections.entry(&record.file).or_default();
        // A comma would start another field, and two functions of one name would be taken for one.
        let name = one_line(&record.name).replace(',', ";");
        let repeats = (2..).map(|count| format!("{name} #{count}"));
        let name = std::iter::once(name.clone()).chain(repeats).find(|name| !section.names.contains(name));
        section.names.extend(name);
        section.functions.push((record.line, total));
        let own = cases().filter(|case| case.line != record.line).map(|case| (case.line, case.total()));
        for (line, hits) in own.chain([(record.line, total)]) {
            let count = section.lines.entry(line).or_default();
            *count = count.saturating_add(hits);
        }
        cases().for_each(|case| section.branches.entry(case.line).or_default().push(case.total()));
    }
    let mut text = String::new();
    for (file, section) in sections {
        let _ = section.write(file, &mut text);
    }
    text
}

fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

impl Section {
    fn write(&self, file: &str, out: &mut String) -> std::fmt::Result {
        let summary = |out: &mut String, tag: &str, counts: Vec<u64>| {
            writeln!(
                out,
                "{tag}F:{}\n{tag}H:{}",
                counts.len(),
                counts.iter().filter(|&&count| count > 0).count()
            )
        };
        writeln!(out, "TN:\nSF:{}", one_line(file))?;
        let functions = || self.names.iter().zip(&self.functions);
        functions().try_for_each(|(name, (line, _))| writeln!(out, "FN:{line},{name}"))?;
        functions().try_for_each(|(name, (_, hits))| writeln!(out, "FNDA:{hits},{name}"))?;
        summary(out, "FN", self.functions.iter().map(|&(_, hits)| hits).collect())?;
        for (line, branches) in &self.branches {
            for (index, hits) in branches.iter().enumerate() {
                let taken = if self.lines[line] == 0 { "-".to_owned() } else { hits.to_string() };
                writeln!(out, "BRDA:{line},0,{index},{taken}")?;
            }
        }
        summary(out, "BR", self.branches.values().flatten().copied().collect())?;
        self.lines.iter().try_for_each(|(line, hits)| writeln!(out, "DA:{line},{hits}"))?;
        summary(out, "L", self.lines.values().copied().collect())?;
        writeln!(out, "end_of_record")
    }
}
