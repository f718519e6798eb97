//! Seeded property tests against the interpreter, on mutations of the rules' examples.

use fastrand::Rng;
use gisel::diagnostic::Source;
use gisel::legality::Table;
use gisel::mir::{Endianness, Function, Inst, Machine, ModuleInfo};
use gisel::pass::{Cause, Generic, Observer, Pipeline, example_machine};
use gisel::rule::{Entry, Example, Records, RuleBook, RuleKind, RuleSet};
use gisel::semantics::interpret::Program;
use gisel::text::print_body;

use crate::mutate::mutated;

/// `GISEL_SEED` picks other mutations.
fn rng() -> Rng {
    Rng::with_seed(std::env::var("GISEL_SEED").map_or(0, |seed| seed.parse().unwrap()))
}

#[derive(Default)]
struct Rewrites {
    by_rules: u32,
    all: u32,
}

impl Observer for Rewrites {
    fn rewrote(&mut self, cause: Cause, _: Inst, _: &Function) {
        self.by_rules += u32::from(matches!(cause, Cause::Rule(..)));
        self.all += 1;
    }
}

/// Combines `before`, checks the result, and returns it if a rule fired and a whole run could be compared.
fn check(pipeline: &Pipeline, machine: Machine, before: &Function) -> Option<Function> {
    let (mut after, mut rewrites) = (before.clone(), Rewrites::default());
    let outcome = pipeline.run_observed(&mut after, &ModuleInfo::default(), &mut rewrites);
    let fail = |problem: String| -> ! {
        panic!(
            "{problem}\n{:?}-endian\n{}\nbecame\n{}",
            machine.endianness,
            print_body(before),
            print_body(&after)
        )
    };
    outcome.unwrap_or_else(|failure| fail(failure.diagnostic().message().to_owned()));
    gisel::verify::verify(&after).unwrap_or_else(|error| fail(error.message().to_owned()));
    if rewrites.by_rules == 0 {
        return None;
    }
    let comparison =
        Program::new(machine).test(before, &after, 12).unwrap_or_else(|mismatch| fail(mismatch.to_string()));
    (comparison.complete > 0).then_some(after)
}

#[test]
fn each_native_combine_refines_its_input() {
    let table =
        Source::new("everything.ron", r#"Table(version: 1, groups: [(for: ["G_*"], rows: [(do: Legal)])])"#);
    let table = Table::parse(&[table]).unwrap();
    for &native in gisel_rules::built_in().natives() {
        let examples =
            Example::all_of(&Entry::Native(native), example_machine(), &mut Records::default()).unwrap();
        let (mut rng, mut alone, mut compared) = (rng(), RuleSet::default(), 0);
        alone.add_native(native);
        for endianness in [Endianness::Little, Endianness::Big] {
            let mut machine = example_machine();
            machine.endianness = endianness;
            let target = Generic::new(machine, alone.clone());
            let pipeline = Pipeline::new(&target).legality(table.clone());
            for example in examples.iter().cycle().take(300) {
                compared +=
                    u32::from(check(&pipeline, machine, &mutated(&example.before, &mut rng)).is_some());
            }
        }
        assert!(compared >= 20, "`{}` fired on only {compared} mutations", native.name);
    }
}

#[test]
fn the_whole_library_ends_refines_and_has_nothing_left_to_do() {
    let target = Generic::new(example_machine(), gisel_rules::built_in().clone());
    let (pipeline, book) = (Pipeline::new(&target), RuleBook::new([gisel_rules::built_in()]));
    let (mut rng, mut records, mut compared) = (rng(), Records::default(), 0);
    for (_, entry) in book
        .entries()
        .filter(|(_, entry)| !matches!(entry, Entry::Rule(rule) if rule.kind != RuleKind::Combine))
    {
        for example in Example::all_of(entry, example_machine(), &mut records).unwrap() {
            for round in 0..4 {
                let before =
                    if round == 0 { example.before.clone() } else { mutated(&example.before, &mut rng) };
                let Some(after) = check(&pipeline, example_machine(), &before) else { continue };
                let (mut again, mut rewrites) = (after.clone(), Rewrites::default());
                pipeline.run_observed(&mut again, &ModuleInfo::default(), &mut rewrites).unwrap();
                assert_eq!(
                    rewrites.all,
                    0,
                    "{}\nbecame\n{}\nand then\n{}",
                    print_body(&before),
                    print_body(&after),
                    print_body(&again)
                );
                compared += 1;
            }
        }
    }
    assert!(compared > 2000, "only {compared} functions were compared");
}
