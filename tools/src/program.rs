//! A module as the interpreter and the prover take it.

use gisel::diagnostic::Diagnostic;
use gisel::mir::BooleanContents::{ZeroOrAllOnes, ZeroOrOne};
use gisel::mir::{BooleanContents, Function, Machine, Properties};
use gisel::pass::Target;
use gisel::text::{Document, Module};
use gisel::verify::verify;
use gisel_target_x86::X86;
use rayon::prelude::*;

/// What other targets' scalar and vector compares produce, by the start of their triples.
const BOOLEANS: [(&str, BooleanContents, BooleanContents); 3] = [
    ("aarch64", ZeroOrOne, ZeroOrAllOnes),
    ("arm", ZeroOrOne, ZeroOrAllOnes),
    ("riscv", ZeroOrOne, ZeroOrOne),
];

/// The machine that `module` is for. Without a triple it is x86-64.
pub(crate) fn machine(module: &Module) -> Machine {
    let info = module.info();
    let Some(triple) = info.triple.as_ref().filter(|triple| !triple.starts_with("x86_64")) else {
        return X86.machine();
    };
    let mut machine = Machine::default();
    (machine.pointer_width, machine.endianness) = (info.pointer_width(0), info.endianness);
    if let Some(&(_, scalar, vector)) = BOOLEANS.iter().find(|(arch, ..)| triple.starts_with(arch)) {
        (machine.scalar_booleans, machine.vector_booleans) = (scalar, vector);
    }
    machine
}

/// The verified functions of `module`. One that LLVM didn't translate has no body.
pub(crate) fn functions(module: &Module) -> Result<Vec<Function>, Diagnostic> {
    let read = |document: Document<'_>| {
        if document.is_failed() {
            let mut f = Function::new(document.name());
            f.header.properties |= Properties::FAILED_ISEL;
            return Ok(f);
        }
        document.read().and_then(|f| verify(&f).map(|()| f))
    };
    module.documents().collect::<Vec<_>>().into_par_iter().map(read).collect::<Vec<_>>().into_iter().collect()
}
