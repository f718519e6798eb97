//! What must hold for any input. Each function panics if it doesn't.

use std::sync::{Arc, LazyLock};

use gisel::coverage::Coverage;
use gisel::diagnostic::{Diagnostic, Source};
use gisel::legality::Table;
use gisel::lint::Checker;
use gisel::mir::{Attributes, Features, Function, Llt, Opcode, Operand, Properties};
use gisel::pass::{Failure, Observer, Pipeline, Target};
use gisel::rule::selection::InstructionSet;
use gisel::rule::{Records, RuleBook, RuleSet};
use gisel::semantics::interpret::Program;
use gisel::text::{self, Module};
use gisel::verify::verify;
use gisel_target_x86::X86;

/// The inputs on which the interpreter compares two versions of a function.
const TRIALS: u32 = 4;

/// The reader, the verifier and the printer: a function is refused, or prints as text that reads back.
pub fn mir(input: &str) {
    let Some(module) = reported(Module::new(Source::new("input", input))) else { return };
    // `gisel dot` prints without verifying.
    module.documents().flat_map(|document| document.read()).for_each(|f| drop(text::print_body(&f)));
    for f in functions(&module) {
        reread(&module, &f);
    }
}

/// The passes: a function that verifies is selected or refused. After every pass it verifies, and while it is
/// generic the interpreter finds that it does what it did.
pub fn pipeline(input: &str) {
    static PIPELINE: LazyLock<Pipeline<'static>> = LazyLock::new(|| Pipeline::new(&X86));
    static CPUS: LazyLock<Vec<Arc<Attributes>>> = LazyLock::new(|| {
        let attributes = |cpu: &str| [("target-cpu".to_owned(), cpu.to_owned())].into_iter().collect();
        X86::cpus().map(|cpu| Arc::new(attributes(cpu))).collect()
    });
    let Ok(module) = Module::new(Source::new("input", input)) else { return };
    for mut f in functions(&module) {
        let mut info = module.info().clone();
        info.function_mut(&f.header.name).attributes = Arc::clone(&CPUS[input.len() % CPUS.len()]);
        let mut judge = Judge { program: Program::new(X86.machine()), original: f.clone() };
        match PIPELINE.run_observed(&mut f, &info, &mut judge) {
            Ok(()) => reread(&module, &f),
            Err(failure @ (Failure::Unsupported(_) | Failure::Usage(_))) => drop(failure.to_string()),
            Err(failure) => panic!("{failure}"),
        }
    }
}

/// The readers of rules, tables and counts: a file is refused, or gives something that can be used.
pub fn rules(input: &str) {
    let sources = [Source::new("input", input)];
    let mut rules = RuleSet::with_externs_of(X86.rules());
    for error in rules.load_all(&sources, X86.instructions()).err().unwrap_or_default() {
        drop(error.to_string());
    }
    let (book, mut records) = (RuleBook::new([&rules]), Records::default());
    let checker = Checker::new(&X86, &book);
    // The instances of a record differ little, and each takes a while.
    for (id, _) in book.entries().take(2) {
        let examined = [checker.examine(id, &mut records)];
        checker.lint(&[id], &examined, &mut records);
    }
    if let Some(table) = reported(Table::parse(&sources)) {
        let legality = table.for_features(&Features::default());
        for opcode in Opcode::all().filter(|&opcode| !table.rows(opcode).is_empty()) {
            for ty in [Llt::S1, Llt::S32, Llt::S64] {
                legality.query(opcode, &[ty; 3], Some(ty));
            }
        }
    }
    reported(InstructionSet::load(&sources));
    if let Some(coverage) = reported(Coverage::from_json(&sources[0])) {
        coverage.clone().merge(coverage);
    }
}

struct Judge<'a> {
    program: Program<'a>,
    original: Function,
}

impl Observer for Judge<'_> {
    fn pass_finished(&mut self, pass: &str, f: &Function) -> Result<(), Diagnostic> {
        verify(f)?;
        // A power of a half is computed as a float, which LLVM allows and the interpreter doesn't.
        let is_half_power = |inst| {
            self.original.opcode(inst) == Opcode::G_FPOWI && self.original.types(inst)[0].width() == 16
        };
        if pass == "combine"
            && !self.original.insts().any(is_half_power)
            && !may_clobber(&self.original, f)
            && !f.header.properties.intersects(Properties::REG_BANK_SELECTED | Properties::SELECTED)
        {
            let changed = |mismatch| format!("the meaning changed: {mismatch}\n{}", text::print_body(f));
            self.program
                .test(&self.original, f, TRIALS)
                .map_err(|mismatch| Diagnostic::error(changed(mismatch)))?;
        }
        Ok(())
    }
}

/// Whether `new` has gained a call, which may clobber a register that `old` reads after other work. LLVM's translator
/// reads each at once.
fn may_clobber(old: &Function, new: &Function) -> bool {
    let is_call = |f: &Function, inst| f.opcode(inst).name().starts_with("CALL");
    let calls = |f: &Function| f.insts().filter(|&inst| is_call(f, inst)).count();
    let reads_physical =
        |inst| old.opcode(inst) == Opcode::COPY && matches!(old.args(inst), [Operand::Phys(..)]);
    let mut has_worked = false;
    let is_late = |inst| {
        has_worked = old.opcode(inst).is_generic() || has_worked && !is_call(old, inst);
        has_worked && reads_physical(inst)
    };
    calls(new) > calls(old) && old.insts().any(is_late)
}

/// The value, or nothing once the error has been rendered.
fn reported<T>(result: Result<T, Diagnostic>) -> Option<T> {
    result.map_err(|error| error.to_string()).ok()
}

/// The functions that read and verify.
fn functions(module: &Module) -> impl Iterator<Item = Function> {
    let documents = module.documents().filter(|document| !document.is_failed());
    documents.filter_map(|document| reported(document.read().and_then(|f| verify(&f).map(|()| f))))
}

fn reread(module: &Module, f: &Function) {
    let printed = Module::print_ir(module.ir()).concat() + &text::print_function(f);
    let read = Module::new(Source::new("printed", printed.as_str()))
        .and_then(|module| module.documents().try_for_each(|document| verify(&document.read()?)));
    read.unwrap_or_else(|error| panic!("the printed function doesn't read back: {error}\n{printed}"));
}
