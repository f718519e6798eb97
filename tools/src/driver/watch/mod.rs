//! The flags that watch the pipeline work, and the observers that they ask for.

use std::cell::{Cell, RefCell};
use std::fmt::Write;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Result;
use gisel::diagnostic::Diagnostic;
use gisel::mir::{Function, Inst, ModuleInfo, Traits};
use gisel::pass::watch::{Counter, Misses, Tracer, WhyNot, is_combine};
use gisel::pass::{Cause, Failure, Observer, Pipeline};
use gisel::rule::{Entry, RuleId};
use gisel::semantics::interpret::Program;
use gisel::text;
use indexmap::{IndexMap, IndexSet};

use super::trace;
use super::validate::Validator;
use crate::console::Console;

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

/// What was seen of one function, or of all.
#[derive(Default)]
pub(super) struct Findings {
    /// Text for standard error.
    pub(super) log: String,
    /// By the pass's place in the pipeline and its name.
    times: IndexMap<(usize, String), Duration>,
    instructions: usize,
    rewrites: IndexMap<&'static str, u64>,
    /// The passes that `--validate` compared on some input, and those that it couldn't.
    validated: [usize; 2],
    /// For each `--why-not`.
    misses: Vec<Misses>,
}

impl Findings {
    /// Adds what was seen of a later function, but for its log.
    pub(super) fn add(&mut self, other: Findings) {
        other.times.into_iter().for_each(|(pass, time)| *self.times.entry(pass).or_default() += time);
        other.rewrites.into_iter().for_each(|(rule, count)| *self.rewrites.entry(rule).or_default() += count);
        self.instructions += other.instructions;
        self.validated = [0, 1].map(|index| self.validated[index] + other.validated[index]);
        self.misses.resize_with(self.misses.len().max(other.misses.len()), Misses::default);
        self.misses.iter_mut().zip(other.misses).for_each(|(all, later)| all.add(later));
    }

    fn summary(mut self, args: &Args) -> String {
        let mut text = String::new();
        if args.time_passes {
            let total = ((0, "total".to_owned()), self.times.values().sum());
            for ((_, pass), time) in self.times.into_iter().chain([total]) {
                let each = time.as_nanos() as f64 / self.instructions.max(1) as f64;
                let _ = writeln!(
                    text,
                    "{pass:14} {:10.3} ms {each:8.1} ns per instruction",
                    time.as_secs_f64() * 1e3
                );
            }
        }
        if args.time_passes || args.stats {
            let _ = writeln!(text, "{} instructions in the input", self.instructions);
        }
        self.rewrites.sort_by(|a, m, b, n| n.cmp(m).then(a.cmp(b)));
        text.extend(self.rewrites.iter().map(|(rule, count)| format!("{count:9} {rule}\n")));
        if let [compared, skipped @ (1..)] = self.validated {
            let _ = writeln!(text, "--validate could make {compared} of {} comparisons", compared + skipped);
        }
        text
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
        functions: &mut [Function],
        module: &ModuleInfo,
    ) -> Vec<(Result<(), Failure>, Findings)> {
        if !self.args.is_on() && self.counter.is_none() {
            let outcomes = self.pipeline.run_batch(functions.iter_mut().map(|f| (f, None)), module);
            return outcomes.into_iter().map(|outcome| (outcome, Findings::default())).collect();
        }
        let (logs, clock) = (vec![RefCell::default(); functions.len()], Clock::new());
        let mut audiences: Vec<_> =
            functions.iter_mut().zip(&logs).map(|(f, log)| self.audience(f, module, log, &clock)).collect();
        let mut observers: Vec<_> = audiences.iter_mut().map(Audience::observers).collect();
        let batch =
            functions.iter_mut().zip(&mut observers).map(|(f, all)| (f, Some(all as &mut dyn Observer)));
        clock.lap();
        let outcomes = self.pipeline.run_batch(batch, module);
        if let Some(last) = audiences.last_mut() {
            last.watcher.charge(SETUP);
        }
        outcomes.into_iter().zip(audiences.into_iter().map(Audience::findings)).collect()
    }

    fn audience<'w>(
        &'w self,
        f: &mut Function,
        module: &'w ModuleInfo,
        log: &'w RefCell<String>,
        clock: &'w Clock,
    ) -> Audience<'w> {
        let pipeline = self.pipeline;
        let tracer = self.args.trace.map(|format| {
            let (function, combined) = (f.header.name.clone(), self.combined.load(Relaxed));
            let mut writer = trace::Writer { format, pipeline, function, combined };
            Box::new(Tracer::new(f, move |step| writer.write(&step, &mut log.borrow_mut())))
                as Box<dyn Observer>
        });
        let instructions = f.insts().filter(|&inst| !f.opcode(inst).has(Traits::DEBUG)).count();
        Audience {
            validator: self.interpreter.as_ref().map(|program| Validator::new(program, pipeline, module)),
            watcher: Watcher {
                watch: self,
                log,
                clock,
                text: String::new(),
                passes: 0,
                instructions,
                findings: Findings::default(),
            },
            counter: self.counter.as_ref(),
            askers: self.asked.iter().map(|ids| WhyNot::new(pipeline, ids)).collect(),
            tracer,
        }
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

/// The observers of one function.
struct Audience<'a> {
    validator: Option<Validator<'a>>,
    watcher: Watcher<'a>,
    counter: Option<&'a Counter<'a>>,
    askers: Vec<WhyNot<'a>>,
    tracer: Option<Box<dyn Observer + 'a>>,
}

impl Audience<'_> {
    fn observers(&mut self) -> Vec<&mut dyn Observer> {
        let mut observers: Vec<&mut dyn Observer> = Vec::new();
        observers.extend(self.validator.iter_mut().map(|validator| validator as &mut dyn Observer));
        observers.push(&mut self.watcher);
        observers.extend(self.counter.iter_mut().map(|counter| counter as &mut dyn Observer));
        observers.extend(self.askers.iter_mut().map(|asker| asker as &mut dyn Observer));
        observers.extend(self.tracer.iter_mut().map(|tracer| &mut **tracer as &mut dyn Observer));
        observers
    }

    fn findings(self) -> Findings {
        Findings {
            log: self.watcher.log.take(),
            misses: self.askers.into_iter().map(WhyNot::finish).collect(),
            validated: self.validator.map_or([0; 2], |validator| validator.comparisons),
            ..self.watcher.findings
        }
    }
}

/// The place and name of the time that the pipeline spends outside its passes.
const SETUP: (usize, &str) = (0, "setup");

/// Divides the time of one batch among its functions and passes.
struct Clock(Cell<Instant>);

impl Clock {
    fn new() -> Clock {
        Clock(Cell::new(Instant::now()))
    }

    /// The time since the last call.
    fn lap(&self) -> Duration {
        let now = Instant::now();
        now - self.0.replace(now)
    }
}

/// Watches the passes of one function.
struct Watcher<'a> {
    watch: &'a Watch<'a>,
    log: &'a RefCell<String>,
    clock: &'a Clock,
    /// The function before this pass, for `--print-changed`.
    text: String,
    passes: usize,
    /// How many it starts with.
    instructions: usize,
    findings: Findings,
}

impl Watcher<'_> {
    /// Counts the clock's lap towards the pass with this place and name.
    fn charge(&mut self, (place, pass): (usize, &str)) {
        if self.watch.args.time_passes {
            let time = self.clock.lap();
            *self.findings.times.entry((place, pass.to_owned())).or_default() += time;
        }
    }

    fn print(&self, pass: &str, f: &Function) {
        let Args { print_after_all, print_changed, .. } = *self.watch.args;
        if !print_after_all && print_changed.is_none() {
            return;
        }
        let mut text = text::print_body(f);
        match print_changed {
            Some(_) if text == self.text && !print_after_all => return,
            Some(Changes::Diff) => {
                let diff = similar::TextDiff::configure()
                    .algorithm(similar::Algorithm::Patience)
                    .diff_lines(&self.text, &text);
                text = diff.unified_diff().context_radius(2).to_string();
            }
            _ => {}
        }
        let _ = writeln!(self.log.borrow_mut(), "# {} after {pass}\n{text}", f.header.name);
    }
}

impl Observer for Watcher<'_> {
    fn pass_started(&mut self, _: &str, f: &Function) {
        self.charge(SETUP);
        self.text = self.watch.args.print_changed.map(|_| text::print_body(f)).unwrap_or_default();
        (self.passes, self.findings.instructions) = (self.passes + 1, self.instructions);
        self.clock.lap();
    }

    fn pass_finished(&mut self, pass: &str, f: &Function) -> Result<(), Diagnostic> {
        let args = self.watch.args;
        self.charge((self.passes, pass));
        self.print(pass, f);
        if args.verify_each {
            gisel::verify::verify(f).map_err(|error| error.help(format!("`{pass}` left it so")))?;
        }
        self.clock.lap();
        Ok(())
    }

    fn is_detailed(&self) -> bool {
        self.watch.args.stats || self.watch.args.is_serial()
    }

    fn may_rewrite(&mut self) -> bool {
        self.watch.args.rewrite_limit.is_none_or(|limit| self.watch.combined.load(Relaxed) < limit)
    }

    fn rewrote(&mut self, cause: Cause, _: Inst, f: &Function) {
        let (Watch { args, combined, .. }, book) = (self.watch, self.watch.pipeline.book());
        let name = || match cause {
            Cause::Rule(id, _) => book.entry(id).name(),
            Cause::Fold => "(constant folding)",
            _ => "(merging a duplicate)",
        };
        if args.stats {
            *self.findings.rewrites.entry(name()).or_default() += 1;
        }
        if args.is_serial() && is_combine(book, cause) {
            let number = combined.fetch_add(1, Relaxed) + 1;
            if args.rewrite_limit == Some(number) {
                let _ =
                    writeln!(self.log.borrow_mut(), "rewrite {number} is {} in `{}`", name(), f.header.name);
            }
        }
    }
}
