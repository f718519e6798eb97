//! One thread's work on a batch of functions: reading them, running the pipeline and printing them.

use gisel::diagnostic::Diagnostic;
use gisel::mir::{Function, ModuleInfo, Opcode};
use gisel::pass::Failure;
use gisel::text::{self, Document};
use gisel::verify::verify;

use super::watch::{Findings, Watch};
use super::{Args, Policy};

/// What became of one function.
pub(super) enum Outcome {
    Done,
    /// `--function` doesn't name it.
    Skipped,
    /// LLVM couldn't translate it, or can't carry it through MIR text.
    Untranslated,
    HandedBack(Diagnostic),
    Failed(Diagnostic),
    BadInput(Diagnostic),
}

/// What the threads share.
pub(super) struct Job<'a> {
    pub(super) args: &'a Args,
    pub(super) policy: Policy,
    pub(super) info: &'a ModuleInfo,
    pub(super) watch: Watch<'a>,
    pub(super) is_x86: bool,
    pub(super) selects: bool,
}

impl Job<'_> {
    /// What becomes of each function, with its new text and what was seen on the way.
    pub(super) fn batch(&self, documents: &[Document<'_>]) -> Vec<(Outcome, String, Findings)> {
        let mut results: Vec<_> =
            documents.iter().map(|&document| (self.read(document), Findings::default())).collect();
        let functions = results.iter_mut().filter_map(|(result, _)| result.as_mut().ok()).collect();
        let runs = self.watch.run(functions, self.info);
        for ((result, findings), (run, seen)) in
            results.iter_mut().filter(|(result, _)| result.is_ok()).zip(runs)
        {
            *findings = seen;
            if let Err(failure) = run {
                *result = Err(self.outcome_of(failure));
            }
        }
        let printed = documents.iter().zip(results).map(|(&document, (result, findings))| {
            let (outcome, text) = self.print(document, result);
            (outcome, text, findings)
        });
        printed.collect()
    }

    fn print(&self, document: Document<'_>, result: Result<Function, Outcome>) -> (Outcome, String) {
        match result {
            Ok(mut f) => {
                if self.args.renumber {
                    text::renumber(&mut f);
                }
                (Outcome::Done, text::print_function(&f))
            }
            Err(outcome @ (Outcome::Failed(_) | Outcome::BadInput(_))) => (outcome, String::new()),
            Err(outcome @ Outcome::Skipped) if !self.policy.is_for_llc => (outcome, document.print()),
            Err(outcome) if document.is_failed() && !self.policy.is_for_llc => (outcome, document.print()),
            Err(outcome) => (outcome, document.print_failed()),
        }
    }

    fn read(&self, document: Document<'_>) -> Result<Function, Outcome> {
        let Job { args, policy, .. } = *self;
        if !args.function.is_empty() && !args.function.iter().any(|name| *name == document.name()) {
            return Err(Outcome::Skipped);
        }
        let loses_meaning = |global: &gisel::mir::Global| {
            global.has_landing_pad || global.has_must_tail || global.has_float_va_arg
        };
        if document.is_failed() || self.selects && document.global().is_some_and(loses_meaning) {
            return Err(Outcome::Untranslated);
        }
        let read = document.read().and_then(|f| self.check(&f).map(|()| f));
        read.map_err(|why| if policy.is_from_llc { Outcome::Untranslated } else { Outcome::BadInput(why) })
    }

    fn outcome_of(&self, failure: Failure) -> Outcome {
        match failure {
            Failure::Unsupported(why) if self.policy.hands_back => Outcome::HandedBack(why),
            Failure::Usage(why) => Outcome::BadInput(why),
            other => Outcome::Failed(other.diagnostic().clone()),
        }
    }

    /// Verifies `f`. Other targets have `G_` opcodes of their own, but on x86 an unknown one is a misspelling.
    fn check(&self, f: &Function) -> Result<(), Diagnostic> {
        let is_unknown = |opcode: Opcode| {
            let is_ours = |name: &str| {
                name.contains(' ') || ["G_FILD", "G_FIST", "G_FNSTCW16", "G_FLDCW16"].contains(&name)
            };
            opcode.index().is_none() && opcode.name().starts_with("G_") && !is_ours(opcode.name())
        };
        match f.insts().take_while(|_| self.is_x86).find(|&inst| is_unknown(f.opcode(inst))) {
            Some(inst) => {
                let error = Diagnostic::error(format!("there is no generic opcode `{}`", f.opcode(inst)));
                let error = error.suggest(f.opcode(inst).name(), Opcode::all().map(Opcode::name));
                Err(text::locate(
                    f,
                    inst,
                    error.help("--target generic keeps another target's opcodes intact"),
                ))
            }
            None => verify(f),
        }
    }
}
