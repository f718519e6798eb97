//! `--validate`: interprets a function before and after each pass, and names the rewrite that changed it.

use gisel::diagnostic::Diagnostic;
use gisel::legality::Decision;
use gisel::mir::{Function, Inst, ModuleInfo, Properties};
use gisel::pass::{Cause, Observer, Pipeline};
use gisel::rule::Entry;
use gisel::semantics::interpret::{Program, Refinement, Setup};
use gisel::text;
use gisel::verify::verify;

/// The inputs on which each function is run.
const TRIALS: u32 = 64;

/// Watches one function.
pub(super) struct Validator<'a> {
    program: &'a Program<'a>,
    pipeline: &'a Pipeline<'a>,
    info: &'a ModuleInfo,
    /// The function as it was before each pass so far.
    history: Vec<Function>,
    /// The passes that were compared on some input, and those that couldn't be.
    pub(super) comparisons: [usize; 2],
}

impl<'a> Validator<'a> {
    pub(super) fn new(program: &'a Program<'a>, pipeline: &'a Pipeline<'a>, info: &'a ModuleInfo) -> Self {
        Validator { program, pipeline, info, history: Vec::new(), comparisons: [0; 2] }
    }
}

impl Observer for Validator<'_> {
    fn pass_started(&mut self, _: &str, f: &Function) {
        self.history.push(f.clone());
    }

    fn pass_finished(&mut self, pass: &str, f: &Function) -> Result<(), Diagnostic> {
        verify(f).map_err(|error| error.help(format!("`{pass}` left it so")))?;
        let is_generic =
            !f.header.properties.intersects(Properties::REG_BANK_SELECTED | Properties::SELECTED);
        let Some(before) = self.history.last().filter(|_| is_generic) else { return Ok(()) };
        let mismatch = match self.program.test(before, f, TRIALS) {
            Ok(comparison) => {
                let is_open = comparison.complete + comparison.partial == 0 || comparison.stalled > 0;
                self.comparisons[usize::from(is_open)] += 1;
                return Ok(());
            }
            Err(mismatch) => mismatch,
        };
        // Checking every rewrite costs a run each, so that is done only now, on the one input that fails.
        let (validator, setup) = (&*self, &mismatch.setup);
        let mut search =
            Search { validator, before, setup, passes: 0, rewrites: 0, suspect: None, culprit: None };
        let _ = self.pipeline.run_observed(&mut self.history[0].clone(), self.info, &mut search);
        let error = search.culprit.unwrap_or_else(|| {
            text::locate_function(
                f,
                Diagnostic::error(format!("`{pass}` changed what `{}` does", f.header.name)),
            )
        });
        Err(error.help(mismatch.to_string()))
    }
}

/// Watches a second run of the pipeline, for the first step of the failing pass that breaks refinement.
struct Search<'a> {
    validator: &'a Validator<'a>,
    before: &'a Function,
    setup: &'a Setup,
    passes: usize,
    rewrites: usize,
    /// What to report if the function is now wrong.
    suspect: Option<Diagnostic>,
    culprit: Option<Diagnostic>,
}

impl Search<'_> {
    fn is_searching(&self) -> bool {
        self.passes == self.validator.history.len() && self.culprit.is_none()
    }

    /// Blames the suspect if `f` is wrong. In the midst of legalizing, it may be in no state to run.
    fn check(&mut self, f: &Function) {
        if self.is_searching()
            && self.suspect.is_some()
            && verify(f).is_ok()
            && matches!(self.validator.program.compare(self.before, f, self.setup), Refinement::Broken(_))
        {
            self.culprit = self.suspect.take();
        }
    }

    fn accuse(&mut self, what: &str, inst: Inst, f: &Function) -> Diagnostic {
        self.rewrites += 1;
        let (name, at) = (&f.header.name, text::print_inst(f, inst));
        let message = format!(
            "{what} changed what `{name}` does, in step {} of its pass, at `{}`",
            self.rewrites,
            at.trim()
        );
        text::locate(f, inst, Diagnostic::error(message))
    }
}

impl Observer for Search<'_> {
    fn pass_started(&mut self, _: &str, _: &Function) {
        self.passes += 1;
    }

    fn pass_finished(&mut self, _: &str, f: &Function) -> Result<(), Diagnostic> {
        self.check(f);
        self.culprit.clone().map_or(Ok(()), Err)
    }

    fn rewrote(&mut self, cause: Cause, root: Inst, f: &Function) {
        if !self.is_searching() {
            return;
        }
        self.suspect = Some(match cause {
            Cause::Rule(id, _) => match self.validator.pipeline.book().entry(id) {
                Entry::Rule(rule) => self.accuse(&format!("`{}`", rule.title()), root, f).see(
                    &rule.source,
                    rule.span,
                    "the rule",
                ),
                native => self.accuse(&format!("`{}`", native.name()), root, f),
            },
            Cause::Fold => self.accuse("constant folding", root, f),
            _ => self.accuse("merging a duplicate", root, f),
        });
        self.check(f);
    }

    fn decided(&mut self, decision: Decision, inst: Inst, f: &Function) {
        if decision.action != gisel::legality::Action::Legal {
            self.check(f);
            if self.is_searching() {
                self.suspect = Some(self.accuse("legalizing", inst, f));
            }
        }
    }
}
