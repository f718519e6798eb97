//! The built-in combines and lowerings.

use std::sync::LazyLock;

use gisel::rule::RuleSet;

/// Every target-independent combine and lowering.
pub fn built_in() -> &'static RuleSet {
    static RULES: LazyLock<RuleSet> =
        LazyLock::new(|| RuleSet::from_precompiled(include_bytes!(concat!(env!("OUT_DIR"), "/rules.bin"))));
    &RULES
}
