//! The rule language, through the public API: what each form matches and builds, and what a faulty rule is told.

use gisel::diagnostic::Source;
use gisel::mir::{Function, Machine, ModuleInfo};
use gisel::pass::{Failure, Generic, Pipeline, example_machine, run_example};
use gisel::rule::{Example, Records, RuleBook, RuleSet};
use gisel::text;
use pretty_assertions::assert_eq;

fn load(text: &str) -> Result<RuleSet, String> {
    let mut rules = RuleSet::default();
    let loaded = rules.load(&Source::new("test.ron", text), None);
    loaded.map(|()| rules).map_err(|errors| errors.iter().map(ToString::to_string).collect())
}

/// The reports of the examples that fail, and the number that ran.
fn failing_examples(rules: &RuleSet) -> (Vec<String>, usize) {
    let (book, mut records) = (RuleBook::new([rules]), Records::default());
    let mut outcomes = Vec::new();
    for (_, entry) in book.entries() {
        let examples =
            Example::all_of(entry, example_machine(), &mut records).unwrap_or_else(|error| panic!("{error}"));
        outcomes.extend(examples.iter().map(|example| run_example(entry, example, None)));
    }
    (
        outcomes.iter().filter_map(|outcome| Some(outcome.as_ref().err()?.to_string())).collect(),
        outcomes.len(),
    )
}

fn combine(sets: &[&str], body: &str) -> Result<Function, Failure> {
    let sets: Vec<_> = sets.iter().map(|text| load(text).unwrap()).collect();
    let target = Generic::new(Machine::default(), RuleSet::default());
    let mut f = text::parse_function(body).unwrap();
    Pipeline::with_rules(&target, RuleBook::new(&sets)).run(&mut f, &ModuleInfo::default()).map(|()| f)
}

const NEGATION: &str =
    "%x:_(s32) = COPY $edi\n%z:_(s32) = G_CONSTANT i32 0\n%r:_(s32) = G_SUB %z, %x\n$eax = COPY %r";

#[test]
fn every_form_does_what_its_examples_say() {
    let rules = load(include_str!("rule_language.ron")).unwrap_or_else(|errors| panic!("{errors}"));
    for rules in [RuleSet::from_precompiled(&rules.precompile()), rules] {
        let (failures, count) = failing_examples(&rules);
        assert!(failures.is_empty(), "{}", failures.join("\n\n"));
        assert!(count > 40);
    }
}

#[test]
fn a_wrong_example_fails() {
    let rule = |example| {
        format!(r#"[Rule(name: "r", match: G_SUB(x, 1), apply: G_ADD(x, -1), examples: [{example}])]"#)
    };
    for (example, report) in [
        ("Rewrites(G_SUB(x, 1), G_ADD(x, 1))", "another result"),
        ("Rewrites(G_SUB(x, 1), G_ADD(x, -1, [nsw]))", "another result"),
        ("Rewrites(G_SUB(x, 1), G_ADD(y, -1))", "another result"),
        ("Rewrites(G_SUB(x, 2))", "doesn't fire"),
        ("Leaves(G_SUB(x, 1))", "must leave"),
    ] {
        let (failures, _) = failing_examples(&load(&rule(example)).unwrap());
        assert!(failures.concat().contains(report), "{example}: {failures:?}");
    }
}

#[test]
fn a_fault_is_named_at_its_column() {
    // `^` stands before the term at fault.
    for (fields, message) in [
        ("match: ^G_ADDD(x, y), apply: x", "did you mean `G_ADD`?"),
        ("match: ^G_ADD(x), apply: x", "takes 2 arguments"),
        ("match: G_ADD(left, y), apply: ^lefy", "did you mean `left`?"),
        ("match: G_ADD(x, y), ^wen: [], apply: x", "did you mean `when`?"),
        ("match: G_ADD(x, y, [^nws]), apply: x", "did you mean `nsw`?"),
        ("match: G_ADD(x, y), when: [^Width(x)], apply: x", "expected a boolean"),
        ("match: G_ADD(x, y), when: [^IsPow2(y)], apply: x", "can't take (a matched value)"),
        ("match: G_ADD(x, y), apply: G_TRUNC(^G_ZEXT(x))", "can't be inferred"),
        ("match: G_SHL(Const(a), Const(b)), apply: ^Add(a, b)", "may differ in width"),
        ("match: G_ICMP(^oeq, x, y), apply: true", "predicate of G_FCMP"),
        ("match: G_UADDO(x, 0), apply: ^x", "give a tuple"),
        ("match: G_ADD(x, 0), apply: ^(x, G_UDIV(x, 0))", "but this gives 2"),
        ("match: G_ADD(x, y), apply: G_SUB(^root, y)", "replaces the root"),
        ("match: s8(G_ADD(s16(^x), y)), apply: x", "its instruction makes it s8"),
        ("match: G_ADD(G_LOAD(p), y), apply: ^G_LOAD(p)", "needs one `Mem(...)`"),
        ("match: G_ADD(Let(l, G_LOAD(p)), y), apply: G_LOAD(G_PTR_ADD(p, ^y), Mem(l))", "may not exist yet"),
        ("match: G_ADD(Let(^m, G_SUB(m, y)), y), apply: y", "computed from itself"),
        ("match: ^x, apply: x", "must be an instruction"),
    ] {
        let marked = format!("[\nRule(name: \"r\", {fields})]");
        let report = load(&marked.replace('^', "")).err().unwrap_or_else(|| panic!("{fields} loads"));
        let place = format!("test.ron:2:{}\n", marked.find('^').unwrap() - 1);
        assert!(report.contains(&place) && report.contains(message), "{fields}\n{report}");
    }
}

#[test]
fn expansion_past_the_limits_is_refused() {
    let doubling: String =
        (1..40).map(|n| format!("Define(D{n}(x), Add(D{0}(x), D{0}(x))),", n - 1)).collect();
    let lets: String = (1..40).map(|n| format!("k{n}: Add(k{0}, k{0}),", n - 1)).collect();
    let values = format!("{:?}", (0..40).collect::<Vec<_>>());
    for (text, message) in [
        (format!("[Define(D0(x), x), {doubling}]"), "expands to more than"),
        (
            format!(r#"[Rule(name: "r", match: G_ABS(x), let: {{k0: 1, {lets}}}, apply: k39)]"#),
            "expands to more than",
        ),
        (
            format!(r#"[Rule(name: "r", for: {{a: {values}, b: {values}}}, match: G_ABS(x), apply: x)]"#),
            "1024 instances",
        ),
        ("Rules(version: 2, rules: [])".to_owned(), "up to version 1"),
    ] {
        assert!(load(&text).is_err_and(|report| report.contains(message)), "{text}");
    }
}

#[test]
fn an_earlier_set_wins_and_then_priority_and_then_order() {
    let rule = |result, priority| {
        format!(r#"Rule(name: "r{result}", priority: {priority}, match: G_SUB(0, x), apply: {result})"#)
    };
    let winner = |sets: &[String]| {
        let sets: Vec<_> = sets.iter().map(String::as_str).collect();
        let f = combine(&sets, NEGATION).unwrap();
        f.regs().filter(|&reg| f.use_count(reg) > 0).find_map(|reg| f.literal(reg)?.to_i64())
    };
    assert_eq!(winner(&[format!("[{}, {}]", rule(1, 0), rule(2, 0))]), Some(1));
    assert_eq!(winner(&[format!("[{}, {}]", rule(1, 0), rule(2, 1))]), Some(2));
    assert_eq!(winner(&[rule(3, -1), rule(4, 9)]), Some(3));
}

#[test]
fn a_cycle_is_stopped_and_its_rules_are_named() {
    let rules = r#"[
        Rule(name: "there", match: G_SUB(0, x), apply: G_MUL(x, -1)),
        Rule(name: "back", match: G_MUL(x, -1), apply: G_SUB(0, x)),
        Rule(name: "bystander", match: G_ABS(x), apply: x),
    ]"#;
    let Err(Failure::OutOfFuel(report)) = combine(&[rules], NEGATION) else { panic!("the cycle ends") };
    let report = report.message();
    assert!(
        report.contains("`there`") && report.contains("`back`") && !report.contains("bystander"),
        "{report}"
    );
}

#[test]
fn a_change_deep_in_a_pattern_reaches_its_root() {
    let rules = r#"[
        Rule(name: "deep", match: G_ABS(G_BSWAP(Let(i, G_BITREVERSE(x)))), when: [OneUse(i)], apply: x),
        Rule(name: "later", match: G_XOR(x, x), apply: 0),
    ]"#;
    let body = "%x:_(s32) = COPY $edi\n%i:_(s32) = G_BITREVERSE %x\n%s:_(s32) = G_BSWAP %i\n%r:_(s32) = G_ABS %s\n\
                %k:_(s32) = G_XOR %i, %i\n$eax = COPY %r\n$edx = COPY %k";
    let result = text::print_body(&combine(&[rules], body).unwrap());
    assert!(result.contains("$eax = COPY %x"), "{result}");
}
