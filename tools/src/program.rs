//! What a module says of its machine, and its functions as the interpreter and the prover take them.

use gisel::diagnostic::Diagnostic;
use gisel::legality::Table;
use gisel::mir::BooleanContents::{ZeroOrAllOnes, ZeroOrOne};
use gisel::mir::{BooleanContents, Function, Machine, ModuleInfo, Properties};
use gisel::pass::{Target, mend_meaning};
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

/// Whether `module` is for x86-64, as one without a triple is.
pub(crate) fn is_x86(module: &ModuleInfo) -> bool {
    module
        .triple
        .as_ref()
        .is_none_or(|triple| ["x86_64", "amd64"].iter().any(|arch| triple.starts_with(arch)))
}

/// The machine of `table`, but for what the data layout of `module` says of it. A module without a layout reads as
/// the default machine, and so says nothing.
pub(crate) fn conventions(module: &ModuleInfo, table: Option<&Table>) -> Machine {
    let usual = Machine::default();
    let mut machine = table.map_or(usual, |table| *table.machine());
    if module.pointer_width(0) != usual.pointer_width {
        machine.pointer_width = module.pointer_width(0);
    }
    if module.endianness != usual.endianness {
        machine.endianness = module.endianness;
    }
    machine
}

/// The machine that `module` is for.
pub(crate) fn machine(module: &Module) -> Machine {
    let info = module.info();
    let Some(triple) = info.triple.as_ref().filter(|_| !is_x86(info)) else { return X86.machine() };
    let mut machine = conventions(info, None);
    if let Some(&(_, scalar, vector)) = BOOLEANS.iter().find(|(arch, ..)| triple.starts_with(arch)) {
        (machine.scalar_booleans, machine.vector_booleans) = (scalar, vector);
    }
    machine
}

/// The verified and mended functions of `module`. One that LLVM didn't translate has no body.
pub(crate) fn functions(module: &Module) -> Result<Vec<Function>, Diagnostic> {
    let read = |document: Document<'_>| {
        if document.is_failed() {
            let mut f = Function::new(document.name());
            f.header.properties |= Properties::FAILED_ISEL;
            return Ok(f);
        }
        let mut f = document.read()?;
        verify(&f)?;
        mend_meaning(&mut f, module.info());
        Ok(f)
    };
    module.documents().collect::<Vec<_>>().into_par_iter().map(read).collect::<Vec<_>>().into_iter().collect()
}

/// Checks that `module`, which messages call `file`, has the function `name`.
pub(crate) fn require_function(module: &Module, file: &str, name: &str) -> Result<(), Diagnostic> {
    let names: Vec<_> = module.documents().map(Document::name).collect();
    if names.iter().any(|known| known == name) {
        return Ok(());
    }
    let error = Diagnostic::error(format!("{file} has no function `{name}`"));
    Err(error.suggest(name, names.iter().map(AsRef::as_ref)))
}
