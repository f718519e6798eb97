//! The functions of `written.mir`, which reach the patterns that no drawn function can.

use gisel::diagnostic::Source;
use gisel::mir::Function;
use gisel::text::Module;
use gisel_tests::generate::Generator;
use xtask::corpus::CPUS;

use crate::compile::{Compiled, Compiler, Route, module_head};

fn read(document: &str) -> Function {
    let document = document.replace("name: meaning", "name: f");
    let text = format!("{}---\n{document}\n...\n", module_head(["f".to_owned()], CPUS[0]));
    let module = Module::new(Source::new("written.mir", text)).unwrap();
    module.documents().next().unwrap().read().unwrap_or_else(|error| panic!("{error}"))
}

/// Each function at each CPU level.
pub fn functions(compiler: &Compiler<'_>, round: u64) -> Vec<Result<Compiled, String>> {
    let mut documents = include_str!("written.mir").split("\n---\n").skip(1).peekable();
    let mut functions = Vec::new();
    while let Some(document) = documents.next() {
        let meaning = documents.next_if(|next| next.contains("name: meaning")).unwrap_or(document);
        functions.extend((0..CPUS.len()).map(|level| {
            let mut g = Generator::new(round << 32 | level as u64);
            g.reserve(64);
            let compiled = compiler.select(document.to_owned(), read(document), level, Route::Uncombined)?;
            let compiled = Compiled { meaning: read(meaning), ..compiled }.with_trials(&mut g);
            assert!(!compiled.trials.is_empty(), "no run is defined of\n{meaning}");
            Ok(compiled)
        }));
    }
    functions
}
