//! The flags that watch the pipeline work, and what they find.

use std::fmt::Write;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use gisel::diagnostic::Diagnostic;
use gisel::mir::{Function, Inst, Properties};
use gisel::pass::{Cause, Observer};
use gisel::rule::RuleBook;
use gisel::semantics::interpret::Program;
use gisel::text;
use indexmap::IndexMap;

/// The inputs on which `--validate` runs each function.
const TRIALS: u32 = 64;

#[derive(clap::Args)]
#[group(id = "watch")]
#[command(next_help_heading = "Watching")]
pub(super) struct Args {
    /// Stop combining after this many rewrites in the file, and name the last
    #[arg(long, value_name = "N")]
    pub(super) rewrite_limit: Option<u64>,
    /// Verify each function after each pass
    #[arg(long)]
    verify_each: bool,
    /// Interpret each function before and after each pass on generic MIR, and compare the results
    #[arg(long)]
    pub(super) validate: bool,
    /// Print each function after each pass
    #[arg(long)]
    print_after_all: bool,
    /// Report the time in each pass
    #[arg(long)]
    time_passes: bool,
    /// Report what became of the functions, and how often each rule fired
    #[arg(long)]
    pub(super) stats: bool,
    #[command(flatten)]
    pub(super) coverage: crate::coverage::Args,
}

impl Args {
    pub(super) fn is_on(&self) -> bool {
        self.rewrite_limit.is_some()
            || self.verify_each
            || self.validate
            || self.print_after_all
            || self.time_passes
            || self.stats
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
    /// The passes that `--validate` compared on some input to the end, and those that it couldn't.
    validated: [usize; 2],
}

impl Findings {
    /// Adds the counts of `other`.
    pub(super) fn add(&mut self, other: Findings) {
        other.times.into_iter().for_each(|(pass, time)| *self.times.entry(pass).or_default() += time);
        other.rewrites.into_iter().for_each(|(rule, count)| *self.rewrites.entry(rule).or_default() += count);
        self.instructions += other.instructions;
        self.validated = [0, 1].map(|index| self.validated[index] + other.validated[index]);
    }

    pub(super) fn summary(mut self, args: &Args) -> String {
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
            let _ = writeln!(
                text,
                "--validate ran {compared} of {} comparisons to the function's end",
                compared + skipped
            );
        }
        text
    }
}

/// Watches one function.
pub(super) struct Watcher<'a> {
    args: &'a Args,
    book: &'a RuleBook,
    interpreter: Option<&'a Program<'a>>,
    /// The combiner's rewrites in the whole file.
    combined: &'a AtomicU64,
    is_combining: bool,
    before: Option<Function>,
    start: Instant,
    passes: usize,
    pub(super) findings: Findings,
}

impl<'a> Watcher<'a> {
    pub(super) fn new(
        args: &'a Args,
        book: &'a RuleBook,
        interpreter: Option<&'a Program<'a>>,
        combined: &'a AtomicU64,
    ) -> Watcher<'a> {
        let findings = Findings::default();
        Watcher {
            args,
            book,
            interpreter,
            combined,
            is_combining: false,
            before: None,
            start: Instant::now(),
            passes: 0,
            findings,
        }
    }

    fn validate(&mut self, pass: &str, f: &Function) -> Result<(), Diagnostic> {
        let is_generic =
            !f.header.properties.intersects(Properties::REG_BANK_SELECTED | Properties::SELECTED);
        let Some((interpreter, before)) = self.interpreter.zip(self.before.take()).filter(|_| is_generic)
        else {
            return Ok(());
        };
        let comparison = interpreter.test(&before, f, TRIALS).map_err(|mismatch| {
            let error =
                Diagnostic::error(format!("`{pass}` changed what `{}` does: {mismatch}", f.header.name));
            text::locate_function(f, error)
        })?;
        self.findings.validated[usize::from(comparison.complete == 0)] += 1;
        Ok(())
    }
}

impl Observer for Watcher<'_> {
    fn pass_started(&mut self, pass: &str, f: &Function) {
        if self.passes == 0 {
            self.findings.instructions =
                f.insts().filter(|&inst| !f.opcode(inst).has(gisel::mir::Traits::DEBUG)).count();
        }
        self.before = self.interpreter.map(|_| f.clone());
        (self.is_combining, self.passes, self.start) = (pass == "combine", self.passes + 1, Instant::now());
    }

    fn pass_finished(&mut self, pass: &str, f: &Function) -> Result<(), Diagnostic> {
        if self.args.time_passes {
            let time = self.start.elapsed();
            self.findings.times.insert((self.passes, pass.to_owned()), time);
        }
        if self.args.print_after_all {
            let _ = writeln!(self.findings.log, "# {} after {pass}\n{}", f.header.name, text::print_body(f));
        }
        if self.args.verify_each || self.args.validate {
            gisel::verify::verify(f).map_err(|error| error.help(format!("`{pass}` left it so")))?;
        }
        self.validate(pass, f)
    }

    fn may_rewrite(&mut self) -> bool {
        self.args.rewrite_limit.is_none_or(|limit| self.combined.load(Relaxed) < limit)
    }

    fn rewrote(&mut self, cause: Cause, _: Inst, f: &Function) {
        let name = || match cause {
            Cause::Rule(id, _) => self.book.entry(id).name(),
            Cause::Fold => "(constant folding)",
            _ => "(merging a duplicate)",
        };
        if self.args.stats {
            *self.findings.rewrites.entry(name()).or_default() += 1;
        }
        if let Some(limit) = self.args.rewrite_limit.filter(|_| self.is_combining)
            && self.combined.fetch_add(1, Relaxed) + 1 == limit
        {
            let _ = writeln!(self.findings.log, "rewrite {limit} is {} in `{}`", name(), f.header.name);
        }
    }
}
