//! Checks the built-in rules, and precompiles them so that no run has to parse RON.

fn main() {
    gisel::rule::precompile_folders("rules", &["combine", "lower"], None);
}
