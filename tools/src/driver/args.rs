//! The flags that `opt` and `compile` share, and the pipeline that they describe.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use gisel::diagnostic::Diagnostic;
use gisel::legality::Table;
use gisel::mir::{Machine, ModuleInfo};
use gisel::pass::{Generic, Pipeline, Target, standard_pass, standard_pass_names};
use gisel::rule::{Entry, RuleBook, RuleKind, RuleSet};
use gisel_target_x86::X86;
use indexmap::IndexSet;

use super::watch;
use crate::console::Console;
use crate::{files, naming, program, rule_files};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum TargetName {
    /// System V, position-independent
    #[value(name = "x86-64", alias = "x86_64")]
    X86,
    /// Any machine's generic MIR, which is only combined
    Generic,
}

#[derive(clap::Args)]
#[group(id = "pipeline")]
#[command(next_help_heading = "Pipeline")]
pub(crate) struct Args {
    /// The passes to run [default: the whole pipeline]; `none` only reads, verifies and prints
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(standard_pass_names().chain(["none"]).collect::<IndexSet<_>>()))]
    passes: Vec<String>,
    /// The machine [default: from the file's triple, x86-64 without one]
    #[arg(long)]
    target: Option<TargetName>,
    /// The CPU level [default: each function's own attributes, else x86-64]
    #[arg(long, value_parser = PossibleValuesParser::new(X86::cpus()))]
    pub(crate) cpu: Option<String>,
    /// Use this legality table: a file, or a folder of them
    #[arg(long, value_name = "FILE")]
    legality: Option<PathBuf>,
    /// Add a rule file or folder, ahead of the built-in rules; repeatable
    #[arg(long, value_name = "PATH")]
    rules: Vec<PathBuf>,
    /// Switch off the rules whose name or group matches; repeatable
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    disable_rule: Vec<String>,
    /// Switch off the combines whose name and group don't match; repeatable
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    only_rule: Vec<String>,
    /// Work on this function alone; repeatable
    #[arg(long, value_name = "NAME")]
    pub(super) function: Vec<String>,
    /// Number new registers in the order of their definitions
    #[arg(long)]
    pub(super) renumber: bool,
    #[command(flatten)]
    pub(super) watch: watch::Args,
}

impl Args {
    /// Whether the functions of `module` are x86-64's.
    pub(crate) fn is_x86(&self, module: &ModuleInfo) -> bool {
        self.target.map_or(program::is_x86(module), |target| target == TargetName::X86)
    }

    /// Whether the pipeline ends in machine instructions.
    pub(crate) fn selects(&self, module: &ModuleInfo) -> bool {
        self.is_x86(module) && (self.passes.is_empty() || self.passes.iter().any(|pass| pass == "select"))
    }

    /// Whether there is nothing to run or to check, so that no rule need be loaded.
    pub(crate) fn is_idle(&self) -> bool {
        self.passes == ["none"] && self.rules.is_empty() && self.legality.is_none()
    }

    pub(super) fn table(&self) -> Result<Option<Table>> {
        self.legality.as_deref().map(files::read_table).transpose()
    }

    pub(super) fn target(&self, module: &ModuleInfo, table: Option<&Table>) -> Box<dyn Target> {
        if self.is_x86(module) && !self.is_idle() {
            return Box::new(X86);
        }
        let rules = if self.is_idle() { RuleSet::default() } else { gisel_rules::built_in().clone() };
        Box::new(Generic::new(program::conventions(module, table), rules))
    }

    pub(super) fn pipeline<'a>(
        &self,
        target: &'a dyn Target,
        table: Option<Table>,
        io: &mut Console,
    ) -> Result<Pipeline<'a>> {
        let is_foreign = |table: &Table| ![target.machine(), Machine::default()].contains(table.machine());
        if target.instructions().is_some() && table.as_ref().is_some_and(is_foreign) {
            let warning =
                Diagnostic::error("the table's `machine` is not x86-64's, and is ignored").into_warning();
            io.report(&warning.help("`--target generic` follows it"));
        }
        let mut pipeline = Pipeline::with_rules(target, self.book(target, io)?);
        if !self.passes.is_empty() {
            pipeline = pipeline.passes(self.passes.iter().filter_map(|name| standard_pass(name)));
        }
        Ok(table.into_iter().fold(pipeline, Pipeline::legality))
    }

    fn book(&self, target: &dyn Target, io: &mut Console) -> Result<RuleBook> {
        let mut added = RuleSet::with_externs_of(target.rules());
        let files = rule_files::find(&self.rules)?;
        let sources = files.iter().map(|file| files::read_source(file)).collect::<Result<Vec<_>>>()?;
        io.fail_on(added.load_all(&sources, target.instructions()).err().unwrap_or_default())?;
        let book = RuleBook::new([&added, target.rules()]);
        if self.is_idle() || self.disable_rule.is_empty() && self.only_rule.is_empty() {
            return Ok(book);
        }
        let entries = || book.entries().map(|(_, entry)| entry);
        let (disabled, only) =
            (naming::compile(&self.disable_rule, entries)?, naming::compile(&self.only_rule, entries)?);
        let is_on = |entry: &&Entry| {
            // Without its lowerings and patterns, a target compiles nothing.
            let is_needed = matches!(entry, Entry::Rule(rule) if rule.kind != RuleKind::Combine);
            !naming::names(&disabled, entry) && (only.is_empty() || is_needed || naming::names(&only, entry))
        };
        Ok(RuleBook::in_order(entries().filter(is_on).cloned()))
    }
}
