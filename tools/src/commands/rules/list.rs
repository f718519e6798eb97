//! `gisel rules list`.

use anyhow::Result;
use gisel::coverage::Kind;
use gisel::lint::Feeds;
use serde_json::{Value, json};

use super::Choice;
use crate::console::Console;
use crate::{Status, dot, naming};

const EXAMPLES: &str = "\
Examples:
  gisel rules list --only-rule '*shift*'
  gisel rules list mine.ron --format dot | dot -Tsvg > rules.svg";

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A line for each rule
    Text,
    /// An object for each rule
    Json,
    /// Which rule feeds which, for Graphviz
    Dot,
}

/// List rules with their kind, group, instances and position
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    choice: Choice,
    /// What to write
    #[arg(long, default_value = "text")]
    format: Format,
}

pub(super) fn run(args: Args, io: &mut Console) -> Result<Status> {
    let chosen = args.choice.load(io)?;
    let records = chosen.records().map(|ids| (chosen.book.entry(ids[0]), ids));
    let mut text = String::new();
    match args.format {
        Format::Text => {
            let width =
                |part: fn(_) -> &'static str| chosen.entries().map(|entry| part(entry).chars().count()).max();
            let [names, groups] =
                [width(gisel::rule::Entry::name), width(naming::group)].map(Option::unwrap_or_default);
            text.extend(records.map(|(entry, ids)| {
                let (name, kind, group) = (entry.name(), Kind::of(entry).name(), naming::group(entry));
                let (count, position) = (ids.len(), naming::position(entry).unwrap_or_default());
                format!("{name:names$}  {kind:8}  {group:groups$}  {count:3}×  {position}")
                    .trim_end()
                    .to_owned()
                    + "\n"
            }));
        }
        Format::Json => {
            let rules = records.map(|(entry, ids)| {
                let instances: Value = ids.iter().map(|&id| chosen.book.entry(id).title()).collect();
                json!({
                    "name": entry.name(), "kind": Kind::of(entry), "group": naming::group(entry),
                    "position": naming::position(entry), "instances": instances,
                })
            });
            text = format!("{:#}\n", json!({"rules": rules.collect::<Value>()}));
        }
        Format::Dot => dot::rule_graph(&Feeds::new(chosen.entries()), &mut text)?,
    }
    io.out.write_all(text.as_bytes())?;
    Ok(Status::Success)
}
