//! What a module or function can ask of x86-64 code that our selector doesn't give. Ignoring one of these
//! would make code that is wrong, or that lacks a protection, without a word.

use gisel::mir::{Function, ModuleInfo};

/// Parts of the triples whose object format or calling convention is not System V's ELF.
const FOREIGN_SYSTEMS: [&str; 9] =
    ["windows", "win32", "mingw", "cygwin", "uefi", "apple", "darwin", "x32", "scei"];

/// The starts of the entries of `target-features` that change how ordinary operations are done.
const FOREIGN_FEATURES: [&str; 4] = ["+soft-float", "+retpoline", "+lvi-", "+tagged-globals"];

/// The value of the `Code Model` flag for the small model.
const SMALL: u64 = 1;

/// The first thing that `f` needs and we don't support.
pub(crate) fn obstacle(module: &ModuleInfo, f: &Function) -> Option<String> {
    let attributes = module.function(&f.header.name).map(|global| &global.attributes);
    let attribute = |name: &str| attributes.and_then(|attributes| attributes.get(name)).map(String::as_str);
    let flag = |name: &str| module.flags.get(name).copied();
    if let Some(triple) =
        module.triple.as_ref().filter(|triple| FOREIGN_SYSTEMS.iter().any(|part| triple.contains(part)))
    {
        return Some(format!("the ABI of {triple}"));
    }
    let mut features = attribute("target-features").unwrap_or_default().split(',');
    if let Some(feature) =
        features.find(|feature| FOREIGN_FEATURES.iter().any(|start| feature.starts_with(start)))
    {
        return Some(format!("the feature {feature}"));
    }
    let needs = [
        (flag("Code Model").is_some_and(|model| model != SMALL), "a code model other than the small one"),
        (attribute("use-soft-float") == Some("true"), "soft floating point"),
        (attribute("split-stack").is_some(), "a split stack"),
        (
            flag("cf-protection-branch").is_some_and(|on| on != 0) && !f.header.jump_tables.is_empty(),
            "a jump table under branch tracking",
        ),
    ];
    needs.into_iter().find(|need| need.0).map(|need| need.1.to_owned())
}
