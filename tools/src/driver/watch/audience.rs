//! The observers that the flags ask for, on one function.

use std::cell::{Cell, RefCell};
use std::fmt::Write;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use gisel::diagnostic::Diagnostic;
use gisel::mir::{Function, Inst, ModuleInfo, Traits};
use gisel::pass::watch::{Counter, Tracer, WhyNot, is_combine};
use gisel::pass::{Cause, Observer};
use gisel::text;

use super::{Args, Changes, Findings, Watch};
use crate::driver::trace;
use crate::driver::validate::Validator;

/// The observers of one function.
pub(super) struct Audience<'a> {
    clock: &'a Clock,
    validator: Option<Validator<'a>>,
    watcher: Watcher<'a>,
    counter: Option<&'a Counter<'a>>,
    askers: Vec<WhyNot<'a>>,
    tracer: Option<Box<dyn Observer + 'a>>,
}

impl<'a> Audience<'a> {
    pub(super) fn new(
        watch: &'a Watch<'a>,
        f: &mut Function,
        module: &'a ModuleInfo,
        log: &'a RefCell<String>,
        clock: &'a Clock,
    ) -> Audience<'a> {
        let pipeline = watch.pipeline;
        let tracer = watch.args.trace.map(|format| {
            let (function, combined) = (f.header.name.clone(), watch.combined.load(Relaxed));
            let mut writer = trace::Writer { format, pipeline, function, combined };
            Box::new(Tracer::new(f, move |step| writer.write(&step, &mut log.borrow_mut())))
                as Box<dyn Observer>
        });
        let instructions = f.insts().filter(|&inst| !f.opcode(inst).has(Traits::DEBUG)).count();
        Audience {
            clock,
            validator: watch.interpreter.as_ref().map(|program| Validator::new(program, pipeline, module)),
            watcher: Watcher {
                watch,
                log,
                clock,
                text: String::new(),
                passes: 0,
                instructions,
                findings: Findings::default(),
            },
            counter: watch.counter.as_ref(),
            askers: watch.asked.iter().map(|ids| WhyNot::new(pipeline, ids)).collect(),
            tracer,
        }
    }

    pub(super) fn observers(&mut self) -> Vec<&mut dyn Observer> {
        let mut observers: Vec<&mut dyn Observer> = vec![&mut self.clock];
        observers.extend(self.validator.iter_mut().map(|validator| validator as &mut dyn Observer));
        observers.push(&mut self.watcher);
        observers.extend(self.counter.iter_mut().map(|counter| counter as &mut dyn Observer));
        observers.extend(self.askers.iter_mut().map(|asker| asker as &mut dyn Observer));
        observers.extend(self.tracer.iter_mut().map(|tracer| &mut **tracer as &mut dyn Observer));
        observers
    }

    pub(super) fn findings(self) -> Findings {
        Findings {
            log: self.watcher.log.take(),
            misses: self.askers.into_iter().map(WhyNot::finish).collect(),
            validated: self.validator.map_or([0; 2], |validator| validator.comparisons),
            ..self.watcher.findings
        }
    }
}

/// Divides the time of one batch between its passes and their setup.
pub(super) struct Clock {
    last: Cell<Instant>,
    setup: Cell<Duration>,
}

impl Clock {
    pub(super) fn new() -> Clock {
        Clock { last: Cell::new(Instant::now()), setup: Cell::default() }
    }

    /// The time since the last call.
    pub(super) fn lap(&self) -> Duration {
        let now = Instant::now();
        now - self.last.replace(now)
    }

    /// Counts a lap as setup, and gives all the setup so far.
    pub(super) fn lap_setup(&self) -> Duration {
        self.setup.set(self.setup.get() + self.lap());
        self.setup.get()
    }
}

/// As the first observer, it keeps the others' work between passes, such as validation, out of the setup.
impl Observer for &Clock {
    fn pass_started(&mut self, _: &str, _: &Function) {
        self.lap_setup();
    }

    fn pass_finished(&mut self, _: &str, _: &Function) -> Result<(), Diagnostic> {
        self.lap();
        Ok(())
    }

    fn is_detailed(&self) -> bool {
        false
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
        self.text = self.watch.args.print_changed.map(|_| text::print_body(f)).unwrap_or_default();
        (self.passes, self.findings.instructions) = (self.passes + 1, self.instructions);
        self.clock.lap();
    }

    fn pass_finished(&mut self, pass: &str, f: &Function) -> Result<(), Diagnostic> {
        let args = self.watch.args;
        if args.time_passes {
            let time = self.clock.lap();
            self.findings.times.insert((self.passes, pass.to_owned()), time);
        }
        self.print(pass, f);
        if args.verify_each {
            gisel::verify::verify(f).map_err(|error| error.help(format!("`{pass}` left it so")))?;
        }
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
