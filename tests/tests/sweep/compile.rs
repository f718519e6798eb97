//! Generated text through our pipeline.

use std::collections::BTreeSet;

use gisel::diagnostic::Source;
use gisel::mir::{Function, Inst, ModuleInfo};
use gisel::pass::watch::Counter;
use gisel::pass::{Cause, Observer, Pipeline, Target, standard_pass, standard_pass_names};
use gisel::rule::{Entry, Rule, RuleBook, RuleKind};
use gisel::text::{Module, parse_function};
use gisel::verify::verify;
use gisel_target_x86::X86;
use gisel_tests::engines::Engines;
use gisel_tests::generate::Generator;
use xtask::corpus::CPUS;

use crate::trial::Trial;

/// How many inputs each function is given.
const TRIALS: usize = 12;

#[derive(Clone, Copy, Debug)]
pub enum Route {
    Whole,
    /// No combine runs, so the selector sees shapes that the combiner would change.
    Uncombined,
}

pub struct Compiled {
    pub body: String,
    /// An index into [`CPUS`].
    pub level: usize,
    pub route: Route,
    /// What the interpreter runs.
    pub meaning: Function,
    pub selected: Function,
    /// The rules that fired, by index, each with its case.
    pub fired: BTreeSet<(usize, usize)>,
    pub trials: Vec<Trial>,
}

impl Compiled {
    /// The same, with those of the generator's inputs on which it is defined.
    pub fn with_trials(mut self, generator: &mut Generator) -> Compiled {
        let inputs = (0..TRIALS).map(|trial| generator.buffers(trial < 2));
        self.trials = inputs.filter_map(|buffers| Trial::new(&self.meaning, buffers)).collect();
        self
    }
}

struct Fired(BTreeSet<(usize, usize)>);

impl Observer for Fired {
    fn rewrote(&mut self, cause: Cause, _: Inst, _: &Function) {
        if let Cause::Rule(id, case) = cause {
            self.0.insert((id.index(), case));
        }
    }
}

pub struct Compiler<'a> {
    /// By route.
    pipelines: &'a [Pipeline<'a>; 2],
    counters: [Counter<'a>; 2],
    engines: [Engines; 2],
    modules: [ModuleInfo; 3],
}

/// The start of a MIR file whose functions have these names and run on `cpu`.
pub fn module_head(names: impl IntoIterator<Item = String>, cpu: &str) -> String {
    let blocks = "    unreachable\n  one:\n    unreachable\n  two:\n    unreachable\n";
    let define = |name| format!("  define void @{name}(ptr %0, ptr %1) #0 {{\n{blocks}  }}\n");
    let functions: String = names.into_iter().map(define).collect();
    let triple = "target triple = \"x86_64-unknown-linux-gnu\"";
    let attributes = format!("attributes #0 = {{ nounwind \"target-cpu\"=\"{cpu}\" }}");
    format!("--- |\n  {triple}\n{}{functions}  {attributes}\n...\n", globals())
}

/// The IR of the variables that functions may read.
pub fn globals() -> String {
    let masks: Vec<String> = (0..64).map(|count| format!("i64 {}", (1u64 << count) - 1)).collect();
    let masks = format!("@masks64 = internal constant [64 x i64] [{}], align 8", masks.join(", "));
    format!("  {masks}\n  @exported = constant i64 1234567890123, align 8\n")
}

impl Compiler<'_> {
    /// Lends a compiler to `work`, and then records its coverage.
    pub fn with(work: impl FnOnce(&Compiler<'_>)) {
        let routes = ["", "combine"].map(|skipped| {
            standard_pass_names()
                .filter(|&name| name != skipped)
                .filter_map(standard_pass)
                .collect::<Vec<_>>()
        });
        let pipelines = routes.each_ref().map(|passes| Pipeline::new(&X86).passes(passes.clone()));
        let engines = routes.map(|passes| Engines::new(RuleBook::new([X86.rules()]), &passes));
        let module = |cpu| {
            let text = module_head(["f".to_owned()], cpu) + "---\nname: f\n...\n";
            Module::new(Source::new(cpu, text)).unwrap().info().clone()
        };
        let counters = pipelines.each_ref().map(Counter::new);
        let compiler = Compiler { pipelines: &pipelines, counters, engines, modules: CPUS.map(module) };
        work(&compiler);
        for counter in &compiler.counters {
            gisel_tools::record_coverage(&counter.coverage()).unwrap();
        }
    }

    /// The selection patterns, each with its index.
    pub fn patterns(&self) -> impl Iterator<Item = (usize, &Rule)> {
        self.pipelines[0].book().entries().filter_map(|(id, entry)| match entry {
            Entry::Rule(rule) if rule.kind == RuleKind::Pattern => Some((id.index(), &**rule)),
            _ => None,
        })
    }

    /// Checks that compiled rules do to `function` what interpreted ones do.
    pub fn compare_engines(&self, function: &Compiled) -> Result<usize, String> {
        let outcome =
            self.engines[function.route as usize].compare(&function.meaning, &self.modules[function.level]);
        outcome
            .map_err(|why| format!("{}{} {:?}: {why}", function.body, CPUS[function.level], function.route))
    }

    pub fn compile(&self, body: String, level: usize, route: Route) -> Result<Compiled, String> {
        let generic =
            parse_function(&body).map_err(|error| format!("{body}the generator is wrong: {error}"))?;
        self.select(body, generic, level, route)
    }

    /// Compiles `generic`, which was read from `body`.
    pub fn select(
        &self,
        body: String,
        generic: Function,
        level: usize,
        route: Route,
    ) -> Result<Compiled, String> {
        let failure = |why: String| format!("{body}{} {route:?}: {why}", CPUS[level]);
        verify(&generic).map_err(|error| failure(format!("the generator is wrong: {error}")))?;
        let (mut selected, mut fired, mut counter) =
            (generic.clone(), Fired(BTreeSet::new()), &self.counters[route as usize]);
        let mut observers: Vec<&mut dyn Observer> = vec![&mut fired, &mut counter];
        let outcome =
            self.pipelines[route as usize].run_observed(&mut selected, &self.modules[level], &mut observers);
        outcome.map_err(|error| failure(error.to_string()))?;
        Ok(Compiled { body, level, route, meaning: generic, selected, fired: fired.0, trials: Vec::new() })
    }
}
