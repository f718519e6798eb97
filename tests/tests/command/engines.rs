//! Compiled rules against the interpreter, on each rule's examples and on Csmith's programs. The sweep compares them
//! on its functions too.

use gisel::diagnostic::Source;
use gisel::mir::{Function, ModuleInfo};
use gisel::pass::{Target, standard_pass, standard_pass_names};
use gisel::rule::{Entry, Example, Records, RuleBook};
use gisel::text::{Module, print_body};
use gisel_target_x86::X86;
use gisel_tests::engines::Engines;
use xtask::csmith::Sample;

use crate::GISEL;

/// The built-in rules: all, with every seventh switched off, and in reverse order.
fn books() -> [RuleBook; 3] {
    let all = RuleBook::new([X86.rules()]);
    let entries: Vec<Entry> = all.entries().map(|(_, entry)| entry.clone()).collect();
    let some = entries.iter().enumerate().filter(|(index, _)| index % 7 != 3).map(|(_, entry)| entry.clone());
    [all, RuleBook::in_order(some), RuleBook::in_order(entries.iter().rev().cloned())]
}

/// Compares the engines on `functions`, and gives the fewest searches at which some combine of a book applied.
fn compare(functions: &[Function], module: &ModuleInfo) -> usize {
    let passes: Vec<_> = standard_pass_names().filter_map(standard_pass).collect();
    let fruitful = books().map(|book| {
        let engines = Engines::new(book, &passes);
        let one = |f| engines.compare(f, module).unwrap_or_else(|why| panic!("{}\n{why}", print_body(f)));
        functions.iter().map(one).sum()
    });
    fruitful.into_iter().min().unwrap()
}

#[test]
fn compiled_rules_do_what_the_interpreter_does_on_every_example() {
    let (book, mut records) = (RuleBook::new([X86.rules()]), Records::default());
    let examples = book
        .entries()
        .flat_map(|(_, entry)| Example::all_of(entry, gisel::pass::example_machine(), &mut records).unwrap());
    let functions: Vec<Function> = examples.map(|example| example.before).collect();
    assert!(compare(&functions, &ModuleInfo::default()) > 500);
}

#[test]
fn compiled_rules_do_what_the_interpreter_does_on_programs() {
    let fruitful = (6..9).map(|seed| {
        let text = std::fs::read_to_string(Sample { seed }.generic_mir(GISEL.as_ref()).unwrap()).unwrap();
        let module = Module::new(Source::new("sample.mir", text)).unwrap();
        let documents = module.documents().filter(|document| !document.is_failed());
        compare(&documents.map(|document| document.read().unwrap()).collect::<Vec<_>>(), module.info())
    });
    assert!(fruitful.sum::<usize>() > 100);
}
