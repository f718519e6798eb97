//! The passes: a function that verifies is selected or refused, and verifies after every pass.

#![no_main]

use std::sync::LazyLock;

use gisel::diagnostic::{Diagnostic, Source};
use gisel::mir::Function;
use gisel::pass::{Failure, Observer, Pipeline};
use gisel::text::{self, Module};
use gisel::verify::verify;
use gisel_target_x86::X86;

static PIPELINE: LazyLock<Pipeline<'static>> = LazyLock::new(|| Pipeline::new(&X86));

struct VerifyEach;

impl Observer for VerifyEach {
    fn pass_finished(&mut self, _: &str, f: &Function) -> Result<(), Diagnostic> {
        verify(f)
    }
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Ok(module) = Module::new(Source::new("input", input)) else { return };
    for mut f in module.documents().filter_map(|document| document.read().ok()).filter(|f| verify(f).is_ok())
    {
        match PIPELINE.run_observed(&mut f, module.info(), &mut VerifyEach) {
            Ok(()) => drop(text::print_function(&f)),
            Err(Failure::Unsupported(_) | Failure::Usage(_)) => {}
            Err(failure) => panic!("{failure}"),
        }
    }
});
