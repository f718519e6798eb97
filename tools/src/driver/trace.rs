//! `--trace`: the steps of one function, as text or as lines of JSON.

use std::fmt::Write;

use gisel::pass::watch::{Reason, Step, is_combine};
use gisel::pass::{Cause, Pipeline};
use gisel::rule::Entry;
use serde_json::json;

/// The most lines on each side of one diff in the text form.
const MAX_LINES: usize = 12;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
}

/// Writes the steps of one function.
pub(super) struct Writer<'a> {
    pub(super) format: Format,
    pub(super) pipeline: &'a Pipeline<'a>,
    pub(super) function: String,
    /// The combiner's rewrites in the file so far: what `--rewrite-limit` counts.
    pub(super) combined: u64,
}

impl Writer<'_> {
    pub(super) fn write(&mut self, step: &Step, out: &mut String) {
        let book = self.pipeline.book();
        let is_counted = matches!(step.reason, Reason::Rewrite(cause) if is_combine(book, cause));
        self.combined += u64::from(is_counted);
        let number = is_counted.then_some(self.combined);
        let (mut rule, mut case) = (None, None);
        let (action, place) = match step.reason {
            Reason::Rewrite(Cause::Rule(id, index)) => {
                let entry = book.entry(id);
                (rule, case) = (Some(entry.name()), Some(index + 1));
                match entry {
                    Entry::Rule(rule) if rule.cases.len() > 1 => (
                        format!("{} case {}", entry.title(), index + 1),
                        Some((&rule.source, rule.cases[index].span)),
                    ),
                    Entry::Rule(rule) => (entry.title(), Some((&rule.source, rule.span))),
                    Entry::Native(_) => (entry.title(), None),
                }
            }
            Reason::Rewrite(Cause::Fold) => ("constant folding".to_owned(), None),
            Reason::Rewrite(_) => ("merging a duplicate".to_owned(), None),
            Reason::Legality(decision) => {
                let row = self.pipeline.table().zip(decision.entry);
                (decision.action.to_string(), row.map(|(table, row)| table.place(row)))
            }
            Reason::DeadCode => ("dead code".to_owned(), None),
            _ => ("without a rule".to_owned(), None),
        };
        let position = place.map(|(source, span)| source.position(span));
        let (function, Step { pass, removed, added, .. }) = (&self.function, step);
        if let Format::Json = self.format {
            let step = json!({
                "function": function, "pass": pass, "rewrite": number, "action": action, "rule": rule, "case": case,
                "position": position, "removed": removed, "added": added,
            });
            let _ = writeln!(out, "{step}");
            return;
        }
        let number = number.map_or(String::new(), |number| format!(" #{number}"));
        let position = position.map_or(String::new(), |position| format!(" ({position})"));
        let _ = writeln!(out, "{function}: {pass}{number}: {action}{position}");
        for (mark, lines) in [('-', removed), ('+', added)] {
            out.extend(lines.iter().take(MAX_LINES).map(|line| format!("  {mark} {line}\n")));
            if lines.len() > MAX_LINES {
                let _ = writeln!(out, "  {mark} ({} more)", lines.len() - MAX_LINES);
            }
        }
    }
}
