//! The flags that watch the pipeline work, and the runs of a pipeline under them.

mod audience;
mod findings;

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::Result;
use gisel::diagnostic::Diagnostic;
use gisel::mir::{Function, ModuleInfo};
use gisel::pass::watch::{Counter, Misses};
use gisel::pass::{Failure, Observer, Pipeline};
use gisel::rule::{Entry, RuleId};
use gisel::semantics::interpret::Program;
use indexmap::IndexSet;

use super::trace;
use crate::console::Console;
use audience::{Audience, Clock};
pub(super) use findings::Findings;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Changes {
    /// The whole function
    Whole,
    /// A unified diff
    Diff,
}

#[derive(clap::Args)]
#[group(id = "watch")]
#[command(next_help_heading = "Watching")]
pub(super) struct Args {
    /// Show each rewrite, with its rule and what it changed
    #[arg(long, value_name = "FORMAT", num_args = 0..=1, require_equals = true, default_missing_value = "text")]
    trace: Option<trace::Format>,
    /// Show where this rule came nearest to firing, and what stopped it; repeatable
    #[arg(long, value_name = "RULE")]
    why_not: Vec<String>,
    /// Stop combining after this many rewrites in the file, and name the last
    #[arg(long, value_name = "N")]
    rewrite_limit: Option<u64>,
    /// Verify each function after each pass
    #[arg(long)]
    verify_each: bool,
    /// Interpret each function before and after each pass on generic MIR, and compare the results
    #[arg(long)]
    pub(super) validate: bool,
    /// Print each function after each pass
    #[arg(long)]
    print_after_all: bool,
    /// Print each function after each pass that changed it
    #[arg(long, value_name = "HOW", num_args = 0..=1, require_equals = true, default_missing_value = "whole")]
    print_changed: Option<Changes>,
    /// Report the time in each pass
    #[arg(long)]
    time_passes: bool,
    /// Report what became of the functions, and how often each rule fired
    #[arg(long)]
    pub(super) stats: bool,
    #[command(flatten)]
    coverage: crate::coverage::Args,
}

impl Args {
    /// Whether the functions must go in the file's order, in which rewrites are numbered.
    pub(super) fn is_serial(&self) -> bool {
        self.rewrite_limit.is_some() || self.trace.is_some()
    }

    fn is_on(&self) -> bool {
        let prints = self.print_after_all || self.print_changed.is_some() || !self.why_not.is_empty();
        self.is_serial() || prints || self.verify_each || self.validate || self.time_passes || self.stats
    }
}

/// A pipeline under watch. The threads share it.
pub(super) struct Watch<'a> {
    args: &'a Args,
    pipeline: &'a Pipeline<'a>,
    interpreter: Option<Program<'a>>,
    counter: Option<Counter<'a>>,
    /// The instances that each `--why-not` names.
    asked: Vec<Vec<RuleId>>,
    /// The combiner's rewrites in the whole file, when they are numbered.
    combined: AtomicU64,
}

impl<'a> Watch<'a> {
    pub(super) fn new(
        args: &'a Args,
        pipeline: &'a Pipeline<'a>,
        interpreter: Option<Program<'a>>,
        io: &Console,
    ) -> Result<Watch<'a>, Diagnostic> {
        let entries = || pipeline.book().entries();
        let instances = |name: &String| {
            let named = entries().filter(|(_, entry)| entry.name() == name || entry.title() == *name);
            Some(named.map(|(id, _)| id).collect::<Vec<_>>()).filter(|ids| !ids.is_empty()).ok_or_else(|| {
                Diagnostic::error(format!("there is no rule `{name}`, or it is switched off"))
                    .suggest(name, entries().map(|(_, entry)| entry.name()))
            })
        };
        let asked = args.why_not.iter().map(instances).collect::<Result<_, _>>()?;
        let counter = args.coverage.is_on(io).then(|| Counter::new(pipeline));
        Ok(Watch { args, pipeline, interpreter, counter, asked, combined: AtomicU64::new(0) })
    }

    /// Runs the pipeline on each of `functions`.
    pub(super) fn run(
        &self,
        mut functions: Vec<&mut Function>,
        module: &ModuleInfo,
    ) -> Vec<(Result<(), Failure>, Findings)> {
        if !self.args.is_on() && self.counter.is_none() {
            let outcomes = self.pipeline.run_batch(functions.into_iter().map(|f| (f, None)), module);
            return outcomes.into_iter().map(|outcome| (outcome, Findings::default())).collect();
        }
        let (logs, clock) = (vec![RefCell::default(); functions.len()], Clock::new());
        let mut audiences: Vec<_> = functions
            .iter_mut()
            .zip(&logs)
            .map(|(f, log)| Audience::new(self, f, module, log, &clock))
            .collect();
        let mut observers: Vec<_> = audiences.iter_mut().map(Audience::observers).collect();
        let batch =
            functions.into_iter().zip(&mut observers).map(|(f, all)| (f, Some(all as &mut dyn Observer)));
        clock.lap();
        let outcomes = self.pipeline.run_batch(batch, module);
        let setup = clock.lap_setup();
        let mut findings: Vec<_> = audiences.into_iter().map(Audience::findings).collect();
        if let Some(first) = findings.first_mut() {
            first.setup = setup;
        }
        outcomes.into_iter().zip(findings).collect()
    }

    /// Reports on the whole file.
    pub(super) fn finish(&self, mut all: Findings, io: &mut Console) -> Result<()> {
        all.misses.resize_with(self.asked.len(), Misses::default);
        for ((name, ids), misses) in self.args.why_not.iter().zip(&self.asked).zip(&all.misses) {
            misses.nearest().for_each(|miss| io.report(miss));
            let outcome = match (misses.fired(), misses.nearest().len()) {
                (0, 0) => format!("never fired: {}", self.never_tried(ids)),
                (0, _) => "never fired; its nearest misses are above".to_owned(),
                (times, 0) => format!("fired {times} time(s), and never missed"),
                (times, _) => format!("fired {times} time(s); its nearest misses are above"),
            };
            writeln!(io.err, "`{name}` {outcome}")?;
        }
        let made = self.combined.load(Relaxed);
        if self.args.rewrite_limit.is_some_and(|limit| made < limit) {
            writeln!(io.err, "the limit was not reached: the combiner made {made} rewrite(s)")?;
        }
        io.err.write_all(all.summary(self.args).as_bytes())?;
        self.counter.iter().try_for_each(|counter| self.args.coverage.save(counter.coverage(), io))
    }

    fn never_tried(&self, ids: &[RuleId]) -> String {
        let entries = || ids.iter().map(|&id| self.pipeline.book().entry(id));
        let roots = entries().flat_map(|entry| match entry {
            Entry::Rule(rule) => rule.pattern.nodes.iter().take(1).map(|root| root.opcode).collect(),
            Entry::Native(native) => native.roots.to_vec(),
        });
        let roots: Vec<_> = roots.map(|root| root.name()).collect::<IndexSet<_>>().into_iter().collect();
        let place = entries()
            .find_map(crate::naming::position)
            .map_or(String::new(), |position| format!(" ({position})"));
        format!(
            "its pass met no {}{place}. Dead code is not offered to rules, nor is an instruction that an earlier \
             rewrite took; --trace shows those",
            if roots.is_empty() { "value to offer it".to_owned() } else { roots.join(" or ") }
        )
    }
}
