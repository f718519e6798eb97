//! The rule loader: any text is refused with a report, or gives rules that can be indexed.

#![no_main]

use gisel::diagnostic::Source;
use gisel::pass::Target;
use gisel::rule::{RuleBook, RuleSet};
use gisel_target_x86::X86;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let mut rules = RuleSet::with_externs_of(X86.rules());
    for error in rules.load(&Source::new("input", input), X86.instructions()).err().unwrap_or_default() {
        drop(error.to_string());
    }
    RuleBook::new([&rules]);
});
