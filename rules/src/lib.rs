//! The built-in combines and lowerings.

mod native;

use std::sync::LazyLock;

use gisel::rule::RuleSet;

/// Every target-independent combine and lowering.
pub fn built_in() -> &'static RuleSet {
    static RULES: LazyLock<RuleSet> = LazyLock::new(|| {
        let mut rules = gisel::include_rules!();
        native::all().for_each(|native| rules.add_native(native));
        rules
    });
    &RULES
}
