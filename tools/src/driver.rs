//! Takes every function of a module through the pipeline, in parallel.

use std::borrow::Cow;
use std::fmt;

use anyhow::Result;
use gisel::diagnostic::Diagnostic;
use gisel::text::{self, Document, Module};
use gisel::verify::verify;
use rayon::prelude::*;

use crate::console::Console;
use crate::ir_text;

/// The flags that `opt` and `compile` share.
#[derive(clap::Args)]
#[group(id = "pipeline")]
pub(crate) struct Args {
    /// The passes to run; `none` only reads, verifies and prints
    #[arg(long, value_parser = ["none"], default_value = "none")]
    passes: String,
    /// The CPU to compile for [default: each function's own attributes, else x86-64]
    #[arg(long, value_parser = ["x86-64", "x86-64-v2", "x86-64-v3"])]
    pub(crate) cpu: Option<String>,
    /// Number new registers in the order of their definitions
    #[arg(long)]
    renumber: bool,
}

impl Args {
    pub(crate) fn selects(&self) -> bool {
        self.passes.ends_with("select")
    }
}

/// What to do with a function that can't go through.
#[derive(Clone, Copy)]
pub(crate) struct Policy {
    /// Whether one that we can't select is left to LLVM.
    pub(crate) hands_back: bool,
    /// Whether LLVM's translator has just made the MIR, so that bad MIR is not the user's mistake.
    pub(crate) is_from_llc: bool,
}

/// How many functions went which way.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    done: usize,
    /// LLVM couldn't translate them, or can't carry them through MIR text.
    pub(crate) untranslated: usize,
    pub(crate) handed_back: usize,
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Tally { done, untranslated, handed_back } = self;
        write!(f, "{done} selected, {untranslated} untranslated by LLVM, {handed_back} handed back by gisel")
    }
}

/// A module's new text.
pub(crate) struct Transformed<'a> {
    ir: Cow<'a, str>,
    documents: Vec<String>,
    pub(crate) tally: Tally,
}

impl Transformed<'_> {
    pub(crate) fn parts(&self) -> Vec<&str> {
        Module::print_ir(&self.ir).into_iter().chain(self.documents.iter().map(String::as_str)).collect()
    }
}

/// The module after the passes, unless one failed, which has then been reported.
pub(crate) fn transform<'a>(
    module: &'a Module,
    args: &Args,
    policy: Policy,
    io: &mut Console,
) -> Result<Option<Transformed<'a>>> {
    let _ = (policy.hands_back, policy.is_from_llc, io);
    let documents: Vec<Document<'_>> = module.documents().collect();
    let one = |document: &Document<'_>| -> Result<String, Diagnostic> {
        if document.is_failed() {
            return Ok(document.print());
        }
        let mut f = document.read()?;
        verify(&f)?;
        if args.renumber {
            text::renumber(&mut f);
        }
        Ok(text::print_function(&f))
    };
    let documents =
        documents.par_iter().map(one).collect::<Vec<_>>().into_iter().collect::<Result<_, _>>()?;
    let ir = args.cpu.as_ref().map_or(module.ir().into(), |cpu| ir_text::retarget(module.ir(), cpu).into());
    Ok(Some(Transformed { ir, documents, tally: Tally::default() }))
}
