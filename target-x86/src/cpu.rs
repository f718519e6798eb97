//! CPU levels, and the features that a function's attributes allow.

use gisel::mir::{Attributes, Features, Name};

/// The levels of the x86-64 psABI, each with the features that it adds to the one before.
const LEVELS: [(&str, &[&str]); 3] = [
    ("x86-64", &["cmov", "sse2", "x87"]),
    ("x86-64-v2", &["cx16", "popcnt", "sahf", "sse4.2"]),
    ("x86-64-v3", &["avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe"]),
];

/// The highest level of other CPUs, by the start of LLVM's name for each. Any other gets the baseline.
const FAMILIES: [(usize, &[&str]); 2] = [
    (
        1,
        &[
            "nehalem",
            "westmere",
            "sandybridge",
            "ivybridge",
            "silvermont",
            "goldmont",
            "tremont",
            "bdver",
            "btver2",
        ],
    ),
    (
        2,
        &[
            "x86-64-v4",
            "haswell",
            "broadwell",
            "skylake",
            "cascadelake",
            "icelake",
            "tigerlake",
            "rocketlake",
            "alderlake",
            "raptorlake",
            "meteorlake",
            "sapphirerapids",
            "emeraldrapids",
            "graniterapids",
            "znver",
        ],
    ),
];

/// Each feature that implies another, before the entry of that other.
const IMPLIES: [(&str, &str); 10] = [
    ("avx512f", "avx2"),
    ("avx2", "avx"),
    ("fma", "avx"),
    ("f16c", "avx"),
    ("avx", "sse4.2"),
    ("sse4.2", "sse4.1"),
    ("sse4.1", "ssse3"),
    ("ssse3", "sse3"),
    ("sse3", "sse2"),
    ("sse2", "sse"),
];

/// The names of the CPU levels, lowest first.
pub(crate) fn levels() -> impl Iterator<Item = &'static str> {
    LEVELS.iter().map(|&(name, _)| name)
}

/// The features of `cpu`, changed by a list such as `+avx2,-fma`.
pub(crate) fn features(cpu: &str, changes: &str) -> Features {
    let named = LEVELS.iter().position(|&(name, _)| name == cpu);
    let like = FAMILIES.iter().find(|(_, names)| names.iter().any(|name| cpu.starts_with(name)));
    let level = named.or(like.map(|&(level, _)| level)).unwrap_or(0);
    let additions =
        LEVELS[..=level].iter().flat_map(|(_, added)| added.iter().map(|&feature| (true, feature)));
    let changes = changes.split(',').filter_map(|change| change.trim().split_at_checked(1));
    let mut enabled = Vec::new();
    for (adds, feature) in additions.chain(changes.map(|(sign, feature)| (sign == "+", feature))) {
        let mut affected = vec![feature];
        if adds {
            for (higher, lower) in IMPLIES {
                affected.extend(affected.contains(&higher).then_some(lower));
            }
            enabled.append(&mut affected);
        } else {
            for (higher, lower) in IMPLIES.into_iter().rev() {
                affected.extend(affected.contains(&lower).then_some(higher));
            }
            enabled.retain(|feature| !affected.contains(feature));
        }
    }
    enabled.into_iter().map(Name::new).collect()
}

/// The features that a function with `attributes` may use.
pub(crate) fn features_of(attributes: &Attributes) -> Features {
    let value = |name: &str| attributes.get(name).map_or("", String::as_str);
    features(value("target-cpu"), value("target-features"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_follow_their_implications_both_ways() {
        let has = |cpu, changes, feature| features(cpu, changes).has(Name::new(feature));
        assert!(has("", "", "sse2") && !has("", "", "sse3"));
        assert!(has("x86-64", "+fma", "ssse3") && !has("x86-64", "+fma", "avx2"));
        assert!(has("znver3", "", "bmi2") && has("x86-64-v3", "-avx", "sse4.2"));
        assert!(!has("x86-64-v3", "-sse4.1", "fma") && has("x86-64-v3", "-sse4.1", "bmi"));
    }
}
