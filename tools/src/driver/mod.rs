//! Takes every function of a module through the pipeline, in parallel, and reports in the file's order.

mod args;
mod batches;
mod job;
mod trace;
mod validate;
mod watch;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use anyhow::Result;
use gisel::mir::ModuleInfo;
use gisel::semantics::interpret::Program;
use gisel::text::{Document, Module};
use gisel_target_x86::X86;
use rayon::prelude::*;

use crate::compile::{expressions, pointers};
use crate::console::Console;
use crate::{ir_text, program};
pub(crate) use args::Args;
use job::{Job, Outcome};
use watch::{Findings, Watch};

/// The most errors that one run shows.
const MAX_ERRORS: usize = 20;

/// What to do with a function that can't go through.
#[derive(Clone, Copy)]
pub(crate) struct Policy {
    /// Whether one that we can't select is left to LLVM.
    pub(crate) hands_back: bool,
    /// Whether LLVM's translator has just made the MIR, so that bad MIR is not the user's mistake.
    pub(crate) is_from_llc: bool,
    /// Whether `llc` reads the result next, and must find every function selected or handed back.
    pub(crate) is_for_llc: bool,
}

/// How many functions went which way.
#[derive(Clone, Copy, Default)]
struct Tally {
    selects: bool,
    done: usize,
    untranslated: usize,
    handed_back: usize,
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Tally { selects, done, untranslated, handed_back } = *self;
        let verb = if selects { "selected" } else { "processed" };
        write!(f, "{done} {verb}, {untranslated} untranslated by LLVM, {handed_back} handed back by gisel")
    }
}

/// A module's new text.
pub(crate) struct Transformed<'a> {
    ir: Cow<'a, str>,
    documents: Vec<String>,
}

impl Transformed<'_> {
    /// Rewrites its debug expressions as `llc` reads them fastest.
    pub(crate) fn number_expressions(&mut self) {
        let definitions = expressions::number(&self.ir, &mut self.documents);
        if !definitions.is_empty() {
            self.ir.to_mut().push_str(&definitions);
        }
    }

    /// The same for the constants in its memory operands. The input must have been as `llc` wrote it.
    pub(crate) fn name_pointers(&mut self) {
        self.ir = pointers::name(&self.ir, &mut self.documents).into();
    }

    pub(crate) fn parts(&self) -> Vec<&str> {
        Module::print_ir(&self.ir).into_iter().chain(self.documents.iter().map(String::as_str)).collect()
    }
}

/// The module after the passes, unless one failed, which has then been reported. The summary calls it `name`.
pub(crate) fn transform<'a>(
    module: &'a Module,
    name: &str,
    args: &Args,
    policy: Policy,
    io: &mut Console,
) -> Result<Option<Transformed<'a>>> {
    let documents: Vec<Document<'_>> = module.documents().collect();
    args.function.iter().try_for_each(|function| program::require_function(module, name, function))?;
    let info =
        args.cpu.as_ref().map_or(Cow::Borrowed(module.info()), |cpu| Cow::Owned(retarget(module, cpu)));
    let table = args.table()?;
    let target = args.target(&info, table.as_ref());
    let pipeline = &args.pipeline(&*target, table, io)?;
    let interpreter = args.watch.validate.then(|| Program::new(target.machine()).with_globals(module.ir()));
    let job = Job {
        args,
        policy,
        info: &info,
        watch: Watch::new(&args.watch, pipeline, interpreter, io)?,
        is_x86: args.is_x86(&info),
        selects: args.selects(&info),
    };
    let bar = io.progress("functions", documents.len());
    let work = |indices: &[usize]| {
        let results = job.batch(&indices.iter().map(|&index| documents[index]).collect::<Vec<_>>());
        bar.inc(indices.len() as u64);
        indices.iter().copied().zip(results).collect::<Vec<_>>()
    };
    let mut results: Vec<(usize, (Outcome, String, Findings))> = if args.watch.is_serial() {
        (0..documents.len()).flat_map(|index| work(&[index])).collect()
    } else {
        let sizes: Vec<usize> = documents.iter().map(|document| document.span().range().len()).collect();
        let batches = batches::of(&sizes, rayon::current_num_threads());
        batches.iter().par_bridge().flat_map_iter(|batch| work(batch)).collect()
    };
    drop(bar);
    results.sort_unstable_by_key(|result| result.0);

    let (mut tally, mut all) = (Tally { selects: job.selects, ..Tally::default() }, Findings::default());
    let (mut documents, mut failures, mut mistakes) = (Vec::new(), Vec::new(), Vec::new());
    for (_, (outcome, text, findings)) in results {
        io.err.write_all(findings.log.as_bytes())?;
        all.add(findings);
        documents.push(text);
        match outcome {
            Outcome::Done => tally.done += 1,
            Outcome::Skipped => {}
            Outcome::Untranslated => tally.untranslated += 1,
            Outcome::HandedBack(why) => {
                tally.handed_back += 1;
                io.report(&why.into_warning());
            }
            Outcome::Failed(why) => failures.push(why),
            Outcome::BadInput(why) => mistakes.push(why),
        }
    }
    job.watch.finish(all, io)?;
    let last_mistake = mistakes.pop();
    let errors = if last_mistake.is_some() { mistakes } else { failures };
    errors.iter().take(MAX_ERRORS).for_each(|error| io.report(error));
    if errors.len() > MAX_ERRORS {
        writeln!(io.err, "({} more errors are not shown)", errors.len() - MAX_ERRORS)?;
    }
    if last_mistake.is_some() || !errors.is_empty() {
        return last_mistake.map_or(Ok(None), |mistake| Err(mistake.into()));
    }
    if args.watch.stats || tally.handed_back > 0 || tally.selects && tally.untranslated > 0 {
        writeln!(io.err, "{name}: {tally}")?;
    }
    let ir = args.cpu.as_ref().map_or(module.ir().into(), |cpu| ir_text::retarget(module.ir(), cpu).into());
    Ok(Some(Transformed { ir, documents }))
}

/// What `module` would say if every function's attributes named `cpu`.
fn retarget(module: &Module, cpu: &str) -> ModuleInfo {
    let features: Vec<String> = X86::cpu_features(cpu).iter().map(|feature| format!("+{feature}")).collect();
    let mut info = module.info().clone();
    for document in module.documents() {
        let attributes = Arc::make_mut(&mut info.function_mut(&document.name()).attributes);
        attributes.insert("target-cpu".to_owned(), cpu.to_owned());
        attributes.insert("target-features".to_owned(), features.join(","));
    }
    info
}
