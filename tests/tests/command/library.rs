//! What the library does when no command stands in front of it.

use gisel::diagnostic::Source;
use gisel::mir::{Function, ModuleInfo};
use gisel::pass::{Failure, Observer, Pipeline, standard_pass};
use gisel::rule::selection::InstructionSet;
use gisel::text;
use gisel_target_x86::X86;

#[test]
fn only_a_pipeline_that_selects_refuses_another_abi() {
    let mut f = text::parse_function("%0:_(s32) = COPY $edi\n$eax = COPY %0").unwrap();
    let mut module = ModuleInfo::default();
    module.triple = Some("x86_64-pc-windows-msvc".to_owned());
    let before = text::print_function(&f);
    let failure = Pipeline::new(&X86).run(&mut f, &module).unwrap_err();
    assert!(matches!(failure, Failure::Unsupported(_)));
    assert!(failure.to_string().contains("it needs the ABI of x86_64-pc-windows-msvc"), "{failure}");
    assert_eq!(text::print_function(&f), before);
    Pipeline::new(&X86).passes(standard_pass("combine")).run(&mut f, &module).unwrap();
}

#[test]
fn a_pipeline_refuses_what_only_the_ir_shows() {
    let cases = [
        ("%pad = landingpad { ptr, i32 } cleanup", "a landing pad"),
        ("%same = musttail call i32 @f(ptr %list)", "a call that must be a jump"),
        ("%next = va_arg ptr %list, double", "a `va_arg` of a float"),
    ];
    for (line, need) in cases {
        let ir = format!("--- |\n  define i32 @f(ptr %list) {{\n    {line}\n    ret i32 0\n  }}\n...\n");
        let module =
            text::Module::new(Source::new("f.mir", ir + "---\nname: f\nbody: |\n  bb.0:\n    RET 0\n...\n"))
                .unwrap();
        let mut f = module.documents().next().unwrap().read().unwrap();
        let failure = Pipeline::new(&X86).run(&mut f, module.info()).unwrap_err();
        assert!(failure.to_string().contains(&format!("it needs {need}")), "{failure}");
    }
}

/// The passes that have started.
#[derive(Default, PartialEq, Debug)]
struct Started(Vec<String>);

impl Observer for Started {
    fn pass_started(&mut self, pass: &str, _: &Function) {
        self.0.push(pass.to_owned());
    }
}

#[test]
fn a_function_ends_in_a_batch_as_it_does_alone() {
    let bodies = [
        "%0:_(s32) = COPY $edi\n%1:_(s32) = G_SUB %0, %0\n$eax = COPY %1",
        "%0:_(s64) = COPY $rdi\n$fp0 = COPY %0",
        "%0:_(s64) = G_VSCALE i64 1\n$rax = COPY %0",
        "%0:_(s64) = COPY $rdi\n%1:_(s64) = G_CONSTANT i64 7\n%2:_(s64) = G_UDIV %0, %1\n$rax = COPY %2",
    ];
    let parsed = bodies.map(|body| text::parse_function(body).unwrap());
    let mut functions = [&[Function::new("declared")], &parsed[..]].concat();
    let (pipeline, module) = (Pipeline::new(&X86), ModuleInfo::default());
    let describe = |f: &Function, outcome: Result<(), Failure>| {
        outcome.map(|()| text::print_function(f)).map_err(|failure| failure.to_string())
    };
    let alone = functions.clone().into_iter().map(|mut f| {
        let mut started = Started::default();
        let outcome = pipeline.run_observed(&mut f, &module, &mut started);
        (describe(&f, outcome), started)
    });
    let alone: Vec<_> = alone.collect();
    let progress: Vec<_> =
        alone.iter().map(|(outcome, started)| (outcome.is_ok(), started.0.len())).collect();
    assert_eq!(progress, [(true, 0), (true, 5), (false, 0), (false, 2), (true, 5)]);

    let mut observers: Vec<Started> = functions.iter().map(|_| Started::default()).collect();
    let batch = functions.iter_mut().zip(&mut observers).map(|(f, own)| (f, Some(own as &mut dyn Observer)));
    let outcomes = pipeline.run_batch(batch, &module);
    let together = functions.iter().zip(outcomes).map(|(f, outcome)| describe(f, outcome)).zip(observers);
    assert_eq!(together.collect::<Vec<_>>(), alone);
}

const REGISTERS: &str =
    "[Banks(integers: int), Class(name: word, bank: int, sizes: [32], registers: \"r0\")]";

fn instruction_table(text: &str) -> Result<InstructionSet, String> {
    // A file may name what a later one declares.
    let sources = [Source::new("a.ron", text), Source::new("b.ron", REGISTERS)];
    InstructionSet::load(&sources).map_err(|error| error.to_string())
}

#[test]
fn a_fault_in_an_instruction_table_has_its_position() {
    let faults = [
        ("Form(forms: [])", "1:2", "did you mean `Forms`"),
        ("Forms(family: A)", "1:2", "needs `forms`"),
        ("Forms(forms: [\"half = A\"])", "1:16", "no register class `half`"),
        ("Forms(forms: [\"A $r1\"])", "1:16", "no class lists the register"),
        ("Forms(forms: [\"imm = A\"])", "1:16", "must be a register class"),
        ("Forms(forms: [\"A mem\"])", "1:16", "no `Address` record"),
        ("Forms(forms: [\"A{n}\"])", "1:16", "gives no value"),
        ("Forms(type: big, forms: [])", "1:14", "neither a type nor a size"),
        ("Forms(for: {(a, b): [1]}, forms: [])", "1:23", "expected 2 values"),
        ("Forms(type: s32, bank: other, forms: [])", "1:2", "no class is in the bank"),
        ("Forms(twin: V, forms: [])", "1:14", "expected `twin: (PREFIX, feature)`"),
        ("Forms(flags: quick, forms: [])", "1:2", "instruction flags"),
        ("Forms(align: wide, forms: [])", "1:2", "a number of bytes"),
        ("Native(name: N, yields: [bits])", "1:27", "expected `reg`"),
        ("Native(name: N, takes: -1)", "1:25", "expected a count"),
        ("Constants(A: b)", "1:15", "a 64-bit number"),
        ("Class(name: part, within: whole)", "1:28", "no earlier record"),
    ];
    for (record, place, message) in faults {
        let error = instruction_table(&format!("[{record}]")).unwrap_err();
        assert!(error.contains(&format!("a.ron:{place}")) && error.contains(message), "{error}");
    }
}
