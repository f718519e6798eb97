//! The report as one HTML page that needs no other file. Every text from a rule passes through [`Text`], and
//! the page's script only hides and shows what is there.

use std::collections::HashMap;
use std::fmt::{self, Write};

use gisel::coverage::{Kind, Record};
use indexmap::IndexSet;

use super::report::{Report, State, Totals, Unit};

/// The verdict on each instance that has one, by its fingerprint.
pub(crate) type Verdicts = HashMap<u64, String>;

/// Text that stays text in an element or a quoted attribute.
struct Text<'a>(&'a str);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '<' | '>' | '&' | '"' | '\'' => write!(f, "&#{};", u32::from(c)),
            _ => f.write_char(c),
        })
    }
}

pub(crate) fn render(report: &Report<'_>, verdicts: &Verdicts) -> String {
    let (head, tail) =
        include_str!("page.html").split_once("<!-- report -->").expect("the page has the mark");
    let mut page = Page { report, verdicts, out: head.to_owned() };
    let _ = page.body();
    page.out + tail
}

struct Page<'a> {
    report: &'a Report<'a>,
    verdicts: &'a Verdicts,
    out: String,
}

/// The class that colours a set of cases: that of the worst.
fn class(totals: Totals) -> &'static str {
    let states = [(totals.cold, "cold"), (totals.exempt, "exempt"), (totals.example, "example")];
    states.into_iter().find(|&(count, _)| count > 0).map_or("hit", |(_, class)| class)
}

fn bar(Totals { hit, example, exempt, cold }: Totals) -> String {
    let parts = [("hit", hit), ("example", example), ("exempt", exempt), ("cold", cold)];
    let parts = parts.map(|(class, count)| format!("<i class={class} style=flex:{count}></i>"));
    format!("<span class=bar>{}</span>", parts.concat())
}

impl Page<'_> {
    fn body(&mut self) -> fmt::Result {
        let totals = self.report.totals();
        let Totals { hit, example, exempt, cold } = totals;
        write!(
            self.out,
            "<p class=total><b>{totals}</b> {} of {} cases {}",
            totals.covered(),
            totals.required(),
            bar(totals)
        )?;
        let states = [
            ("hit", hit, "hit by input"),
            ("example", example, "only by examples"),
            ("exempt", exempt, "exempt"),
            ("cold", cold, "cold"),
        ];
        writeln!(
            self.out,
            "<p id=controls><input id=filter type=search placeholder='Filter by name, file or text' aria-label=Filter>"
        )?;
        for (class, count, label) in states {
            writeln!(
                self.out,
                "<label class={class}><input type=checkbox value={class} checked> {count} {label}</label>"
            )?;
        }
        writeln!(self.out, "<p id=none hidden>No rule matches.</p>")?;
        for ((kind, group), totals) in self.report.groups() {
            let (name, covered, required) = (Text(group), totals.covered(), totals.required());
            let open = if totals.cold > 0 { " open" } else { "" };
            write!(
                self.out,
                "<details class=group{open}><summary><span class=name>{name} <small>{}</small></span>",
                kind.name()
            )?;
            writeln!(
                self.out,
                "{}<span class=count>{covered}/{required}</span><span class=count>{totals}</span></summary>",
                bar(totals)
            )?;
            for (record, units) in &self.report.rules {
                if record.kind == kind && record.group == group {
                    self.rule(record, units)?;
                }
            }
            writeln!(self.out, "</details>")?;
        }
        Ok(())
    }

    fn verdict(&self, record: &Record, unit: &Unit<'_>) -> &str {
        match record.kind {
            Kind::Combine | Kind::Lowering => {
                self.verdicts.get(&unit.instance.fingerprint).map_or("proof not run", String::as_str)
            }
            _ => "not for the prover",
        }
    }

    fn rule(&mut self, record: &Record, units: &[Unit<'_>]) -> fmt::Result {
        let totals = units.iter().fold(Totals::default(), Totals::add);
        let hits = record.cases().map(|case| case.total()).fold(0, u64::saturating_add);
        let verdicts: IndexSet<_> = units.iter().map(|unit| self.verdict(record, unit)).collect();
        let verdicts = verdicts.into_iter().collect::<Vec<_>>().join(", ");
        write!(
            self.out,
            "<details class='rule {}'><summary><code class=name>{}</code>",
            class(totals),
            Text(&record.name)
        )?;
        write!(
            self.out,
            "<small>{}</small><span class=count>{}/{}</span>",
            Text(&verdicts),
            totals.covered(),
            units.len()
        )?;
        writeln!(self.out, "<span class=count>{hits} ×</span></summary>")?;
        if !record.file.is_empty() {
            writeln!(self.out, "<p><small>{}:{}</small></p>", Text(&record.file), record.line)?;
        }
        write!(self.out, "<pre>")?;
        for (offset, line) in record.text.lines().enumerate() {
            let number = record.line.saturating_add(offset);
            let here = || units.iter().filter(|unit| unit.case.line == number);
            let hits = here().map(|unit| unit.case.total()).reduce(u64::saturating_add);
            let class = hits.map_or("plain", |_| class(here().fold(Totals::default(), Totals::add)));
            let hits = hits.map_or(String::new(), |hits| hits.to_string());
            write!(
                self.out,
                "<span class={class} data-line={number} data-hits='{hits}'>{}\n</span>",
                Text(line)
            )?;
        }
        writeln!(self.out, "</pre><table><tr><th>Case<th>By input<th>By examples<th>Status")?;
        for unit in units {
            let (class, hits, examples) =
                (class(Totals::default().add(unit)), unit.case.hits, unit.case.example_hits);
            let mut status = self.verdict(record, unit).to_owned();
            if let State::Exempt(index) = unit.state {
                status += &format!("; exempt: {}", self.report.exemptions[index].reason);
            }
            let (title, status) = (Text(&unit.title), Text(&status));
            writeln!(
                self.out,
                "<tr class={class}><td><code>{title}</code><td>{hits}<td>{examples}<td>{status}"
            )?;
        }
        writeln!(self.out, "</table></details>")
    }
}
