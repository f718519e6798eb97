//! The instruction table against LLVM's own, and the patterns against their examples.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Command, Stdio};

use gisel::diagnostic::Source;
use gisel::mir::ModuleInfo;
use gisel::pass::select::run_pattern_example;
use gisel::pass::{Pipeline, Target, standard_pass};
use gisel::rule::selection::InstructionSet;
use gisel::rule::{Entry, Example, Records, RuleKind, RuleSet};
use gisel::text;
use gisel_target_x86::X86;

/// What LLVM's parser and verifier say of functions that each hold one of `lines`.
fn complaints(lines: &[String]) -> String {
    let function = |(index, line): (usize, &String)| {
        // A frame must be set up and destroyed, and a branch must lead to a successor.
        let frame = |direction: &str, sizes: &str| match line.starts_with("ADJCALLSTACK")
            && !line.contains(direction)
        {
            true => format!(
                "ADJCALLSTACK{direction}64 {sizes}, implicit-def $rsp, implicit-def $eflags, implicit-def $ssp, implicit $rsp, implicit $ssp"
            ),
            false => String::new(),
        };
        let (setup, destroy) = (frame("DOWN", "0, 0, 0"), frame("UP", "0, 0"));
        let successors = if line.starts_with("JCC") {
            "%bb.1, %bb.2"
        } else if line.starts_with("JMP") {
            "%bb.2"
        } else {
            "%bb.1"
        };
        format!(
            "---\nname: f{index}\nframeInfo: {{ adjustsStack: true }}\nbody: |\n  bb.0:\n    successors: {successors}\n    \
             {setup}\n    {line}\n    {destroy}\n  bb.1:\n    TRAP\n  bb.2:\n    TRAP\n...\n"
        )
    };
    let mut llc = Command::new("llc-22");
    llc.args(["-mtriple=x86_64-linux", "-mcpu=x86-64-v3", "-x=mir", "-run-pass=machineverifier", "-o", "-"]);
    let mut llc =
        llc.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().expect("llc-22 runs");
    let mir: String = lines.iter().enumerate().map(function).collect();
    llc.stdin.take().unwrap().write_all(mir.as_bytes()).unwrap();
    String::from_utf8(llc.wait_with_output().unwrap().stderr).unwrap()
}

#[test]
fn llvm_accepts_every_form() {
    let specimens = X86.instructions().unwrap().specimens("$rsp, 1, $noreg, 0, $noreg", "%bb.2");
    assert!(specimens.len() > 500);
    let complaints = complaints(&specimens);
    assert!(complaints.is_empty(), "{complaints}");
}

#[test]
fn llvm_refuses_a_wrong_form() {
    let no_flags = "%0:gr32 = ADD32rr undef %1:gr32, undef %2:gr32";
    let wrong_class = "%0:gr32 = NOT32r undef %1:gr64";
    assert!(complaints(&[no_flags.into()]).contains("missing implicit register"));
    assert!(complaints(&[wrong_class.into()]).contains("Illegal virtual register"));
}

/// Whether the passes know to keep a libcall away from a value in `register`.
fn is_in_a_unit(register: &str) -> bool {
    let body = format!(
        "%x:_(s64) = G_IMPLICIT_DEF\nNOOP implicit-def {register}\n%y:_(s64) = G_FREM %x, %x\nNOOP implicit {register}, implicit %y"
    );
    let pipeline = Pipeline::new(&X86).passes(standard_pass("legalize"));
    let outcome = pipeline.run(&mut text::parse_function(&body).unwrap(), &ModuleInfo::default());
    outcome.is_err_and(|failure| failure.to_string().contains(&format!("overwrite `{register}`")))
}

#[test]
fn every_register_that_a_form_writes_is_in_a_unit_or_holds_no_value() {
    let specimens = X86.instructions().unwrap().specimens("", "").join(",");
    let written = specimens.split("implicit-def ").skip(1).filter_map(|rest| rest.split(',').next());
    let mut others: BTreeSet<&str> = written.collect();
    // The x87's stack is named `$fp0` and so on until registers are allocated, and we select nothing for MMX.
    others.retain(|register| {
        !register.starts_with("$st") && !register.starts_with("$mm") && !is_in_a_unit(register)
    });
    assert_eq!(Vec::from_iter(others), ["$df", "$fpcw", "$fpsw", "$mxcsr", "$rsp", "$ssp"]);
}

fn load_table(text: String) -> Result<(), String> {
    InstructionSet::load(&[Source::new("table.ron", text)]).map(drop).map_err(|error| error.to_string())
}

#[test]
fn a_table_has_at_most_64_units() {
    let load = |more: &str| {
        let eight = "[0, 1, 2, 3, 4, 5, 6, 7]";
        let text = format!(
            r#"[Banks(integers: b), Unit(for: {{i: {eight}, j: {eight}}}, registers: "r{{i}}{{j}}"),{more}]"#
        );
        load_table(text)
    };
    assert_eq!(load(""), Ok(()));
    assert!(
        load("\nUnit(registers: flags)")
            .is_err_and(|error| error.contains("at most 64 units") && error.contains("table.ron:2:1"))
    );
}

fn load_forms(fields: &str) -> Result<(), String> {
    load_table(format!("[Banks(integers: b), Class(name: r, bank: b, sizes: [32]), Forms({fields})]"))
}

#[test]
fn a_form_is_never_generic() {
    let load = |opcode| load_forms(&format!("forms: [\n\"r = {opcode} r\"]"));
    assert_eq!([load("COPY"), load("NEG")], [Ok(()), Ok(())]);
    assert!(
        load("G_ABS").is_err_and(|error| error.contains("is generic") && error.contains("table.ron:2:1"))
    );
}

#[test]
fn a_switch_is_true_or_false() {
    for field in ["commutes", "splits"] {
        assert_eq!(load_forms(&format!(r#"{field}: false, forms: ["NOP"]"#)), Ok(()));
        assert_eq!(load_forms(&format!(r#"{field}: [true], forms: ["NOP"]"#)), Ok(()));
        let error = load_forms(&format!("{field}:\nyes, forms: [\"NOP\"]")).unwrap_err();
        assert!(error.contains("expected `true` or `false`") && error.contains("table.ron:2:1"), "{error}");
    }
}

/// The error of each example of each pattern in `rules`, or the empty string.
fn example_errors(rules: &RuleSet) -> Vec<String> {
    let (mut records, mut errors) = (Records::default(), Vec::new());
    let patterns = rules.rules().iter().filter(|rule| rule.kind == RuleKind::Pattern);
    for entry in &patterns.cloned().map(Entry::Rule).collect::<Vec<_>>() {
        for example in Example::all_of(entry, X86.machine(), &mut records).unwrap() {
            let error = run_pattern_example(&X86, entry, &example).err();
            errors.push(error.map_or(String::new(), |error| error.to_string()));
        }
    }
    errors
}

#[test]
fn patterns_do_what_their_examples_say() {
    let errors = example_errors(X86.rules());
    assert!(!errors.is_empty());
    assert!(errors.concat().is_empty(), "{}", errors.concat());
}

#[test]
fn a_wrong_example_fails() {
    let text = r#"[Pattern(name: "mine", match: G_AND(a, b), apply: ANDN(a, b),
        examples: [Rewrites(G_AND(x, y)), With(["bmi"], Leaves(G_AND(x, y))), With(["bmi"], Rewrites(G_AND(x, y)))])]"#;
    let mut rules = RuleSet::default();
    rules.load(&Source::new("mine.ron", text), X86.instructions()).unwrap();
    let errors = example_errors(&rules);
    assert!(
        errors[0].contains("doesn't fire") && errors[1].contains("must leave") && errors[2].is_empty(),
        "{errors:?}"
    );
}

#[test]
fn a_faulty_apply_is_reported_at_its_term() {
    let faults = [
        ("ADD32r(a, b)", "2:1", "did you mean"),
        ("ADD(a)", "2:1", "no form of `ADD` takes (reg)"),
        ("CMP(a, b)", "2:1", "where (reg) is needed"),
        ("In(gr32, 7)", "2:10", "expected one register"),
        ("Get(rsq)", "2:5", "no class lists the register"),
        ("Second(NEG(a))", "2:8", "no such result"),
        ("ADC(Carry(a), NEG(a), b)", "2:15", "between a matcher's instructions and their reader"),
        ("LEA(Scaled(a, b))", "2:5", "takes 3 arguments"),
    ];
    for (apply, place, message) in faults {
        let source =
            Source::new("mine.ron", format!("[Pattern(name: \"p\", match: G_ADD(a, b), apply:\n{apply})]"));
        let error = RuleSet::default().load(&source, X86.instructions()).unwrap_err()[0].to_string();
        assert!(error.contains(&format!("mine.ron:{place}")) && error.contains(message), "{error}");
    }
}
