//! Every built-in combine and lowering does what its examples say.

use gisel::pass::{example_machine, run_example};
use gisel::rule::{Example, Records, RuleBook};

#[test]
fn every_example_holds() {
    let book = RuleBook::new([gisel_rules::built_in()]);
    let (mut records, mut errors, mut count) = (Records::default(), Vec::new(), 0);
    for (_, entry) in book.entries() {
        match Example::all_of(entry, example_machine(), &mut records) {
            Ok(examples) => {
                count += examples.len();
                errors.extend(examples.iter().filter_map(|example| run_example(entry, example, None).err()));
            }
            Err(error) => errors.push(error),
        }
    }
    errors.iter().for_each(|error| eprintln!("{error}\n"));
    assert!(errors.is_empty(), "{} of {count} examples fail", errors.len());
    assert!(count > 0);
}
