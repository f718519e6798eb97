//! `gisel rules`, and the choice of rules that its subcommands share.

mod check;
mod explain;
mod list;
mod prove;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use gisel::diagnostic::{Diagnostic, Source};
use gisel::pass::Target;
use gisel::rule::{Entry, Rule, RuleBook, RuleId, RuleKind, RuleSet};
use gisel_target_x86::X86;

use crate::console::Console;
use crate::{Status, files, naming, rule_files};

const EXAMPLES: &str = "\
Examples:
  gisel rules list --only-rule '*shift*'
  gisel rules check mine.ron
  gisel rules prove mine.ron
  gisel rules explain trunc_of_ext";

/// List, check, prove and explain rules
#[derive(clap::Subcommand)]
#[command(after_help = EXAMPLES)]
pub(crate) enum Command {
    List(list::Args),
    Check(check::Args),
    Prove(prove::Args),
    Explain(explain::Args),
}

pub(crate) fn run(command: Command, io: &mut Console) -> Result<Status> {
    match command {
        Command::List(args) => list::run(args, io),
        Command::Check(args) => check::run(args, io),
        Command::Prove(args) => prove::run(args, io),
        Command::Explain(args) => explain::run(args, io),
    }
}

/// The rule of `entry`, if it is a combine or a lowering, which the prover takes.
fn provable(entry: &Entry) -> Option<Arc<Rule>> {
    match entry {
        Entry::Rule(rule) if rule.kind != RuleKind::Pattern => Some(Arc::clone(rule)),
        _ => None,
    }
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

/// Which rules to work on.
#[derive(clap::Args)]
struct Choice {
    /// Rule files, or folders of them [default: the built-in rules]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The same as a PATH, as `gisel opt` spells it
    #[arg(long, value_name = "PATH", hide = true)]
    rules: Vec<PathBuf>,
    /// Only the rules whose name or group matches; repeatable
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    only_rule: Vec<String>,
}

/// The chosen rules, among all that a run with them would have.
struct Chosen {
    book: RuleBook,
    /// In the order of their files.
    ids: Vec<RuleId>,
    /// One for each record that can't be loaded.
    errors: Vec<Diagnostic>,
}

impl Choice {
    fn files(&self) -> Result<Vec<PathBuf>> {
        rule_files::find(&[&self.paths[..], &self.rules].concat())
    }

    /// The rules that load, with the errors of those that don't.
    fn load_leniently(&self) -> Result<Chosen> {
        let files = self.files()?;
        let sources = files.iter().map(|file| files::read_source(file)).collect::<Result<Vec<_>>>()?;
        let (sets, errors) = load_sets(&files, &sources);
        let book = RuleBook::new(&sets);
        let is_chosen = |entry: &Entry| {
            sources.is_empty()
                || matches!(entry, Entry::Rule(rule) if sources.iter().any(|source| Arc::ptr_eq(source, &rule.source)))
        };
        let mut entries: Vec<_> = book.entries().filter(|(_, entry)| is_chosen(entry)).collect();
        if !self.only_rule.is_empty() && errors.is_empty() {
            let globs = naming::compile(&self.only_rule, || entries.iter().map(|&(_, entry)| entry))?;
            entries.retain(|(_, entry)| naming::names(&globs, entry));
        }
        entries.sort_by_key(|&(_, entry)| match entry {
            Entry::Rule(rule) => (false, rule.source.name(), rule.span.range().start, rule.instance_index),
            Entry::Native(_) => (true, "", 0, 0),
        });
        let ids = entries.into_iter().map(|(id, _)| id).collect();
        Ok(Chosen { book, ids, errors })
    }

    /// The rules, if all of them load.
    fn load(&self, io: &mut Console) -> Result<Chosen> {
        let mut chosen = self.load_leniently()?;
        io.fail_on(std::mem::take(&mut chosen.errors))?;
        Ok(chosen)
    }
}

/// The user's rules and the built-in ones. The source file of some built-in rules takes their place, so that
/// an edit to it can be checked without a rebuild.
fn load_sets(files: &[PathBuf], sources: &[Arc<Source>]) -> ([RuleSet; 2], Vec<Diagnostic>) {
    let by_file = X86.rules().rules().chunk_by(|a, b| Arc::ptr_eq(&a.source, &b.source));
    let mut built_in: Vec<_> = by_file.map(|rules| (Arc::clone(&rules[0].source), Some(rules))).collect();
    let (mut added, mut errors) = (RuleSet::with_externs_of(X86.rules()), Vec::new());
    for (file, source) in files.iter().zip(sources) {
        let file = std::path::absolute(file).unwrap_or_default();
        match built_in.iter_mut().find(|(own, rules)| rules.is_some() && file.ends_with(own.name())) {
            Some(own) => *own = (Arc::clone(source), None),
            None => errors.extend(added.load(source, X86.instructions()).err()),
        }
    }
    let mut own = RuleSet::with_externs_of(X86.rules());
    X86.rules().natives().iter().for_each(|native| own.add_native(native));
    for (source, rules) in built_in {
        match rules {
            Some(rules) => own.add_rules(rules),
            None => errors.extend(own.load(&source, X86.instructions()).err()),
        }
    }
    ([added, own], errors.concat())
}

impl Chosen {
    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.ids.iter().map(|&id| self.book.entry(id))
    }

    /// The instances of each record.
    fn records(&self) -> impl Iterator<Item = &[RuleId]> {
        let is_later_instance =
            |id| matches!(self.book.entry(id), Entry::Rule(rule) if rule.instance_index > 0);
        self.ids.chunk_by(move |_, &next| is_later_instance(next))
    }
}
