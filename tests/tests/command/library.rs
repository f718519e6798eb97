//! What the library refuses when no command stands in front of it.

use gisel::diagnostic::Source;
use gisel::mir::ModuleInfo;
use gisel::pass::{Failure, Pipeline, standard_pass};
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
