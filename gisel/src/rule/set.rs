//! A collection of loaded rules, and its precompiled form.

use std::path::Path;
use std::sync::Arc;

use super::compiled::Code;
use super::load::{self, read_sources};
use super::selection::InstructionSet;
use super::{Extern, Native, Rule};
use crate::diagnostic::{Diagnostic, Source};

/// Rules in the order of their files, with the target functions that they declare.
///
/// ```
/// use gisel::{diagnostic::Source, rule::RuleSet};
/// let mut rules = RuleSet::default();
/// rules.load(&Source::new("mine.ron", r#"[Rule(name: "x_minus_x", match: G_SUB(x, x), apply: 0)]"#), None).unwrap();
/// assert_eq!(rules.rules()[0].title(), "x_minus_x");
/// ```
#[derive(Clone, Debug, Default)]
pub struct RuleSet {
    rules: Vec<Arc<Rule>>,
    natives: Vec<&'static Native>,
    externs: Vec<Extern>,
}

/// The [`RuleSet`] that the crate's build script compiled with [`precompile_folders`](super::precompile_folders).
#[macro_export]
macro_rules! include_rules {
    () => {{
        #[allow(warnings, clippy::all, reason = "it is generated")]
        mod generated {
            use $crate::rule::compiled::*;
            include!(concat!(env!("OUT_DIR"), "/rules.rs"));
        }
        $crate::rule::RuleSet::from_code(&generated::CODE)
    }};
}

type Precompiled<S, R> = (Vec<(S, Vec<R>)>, Vec<Extern>);

impl RuleSet {
    /// An empty set whose files can call the target functions that `other` declares.
    pub fn with_externs_of(other: &RuleSet) -> RuleSet {
        RuleSet { externs: other.externs.clone(), ..RuleSet::default() }
    }

    /// Every instance of every rule.
    pub fn rules(&self) -> &[Arc<Rule>] {
        &self.rules
    }

    /// The native combines.
    pub fn natives(&self) -> &[&'static Native] {
        &self.natives
    }

    /// Adds rules of another set.
    pub fn add_rules(&mut self, rules: &[Arc<Rule>]) {
        self.rules.extend_from_slice(rules);
    }

    /// Adds a native combine.
    pub fn add_native(&mut self, native: &'static Native) {
        self.natives.push(native);
    }

    /// Keeps only the rules and native combines whose name and group `keep` accepts.
    pub fn retain(&mut self, mut keep: impl FnMut(&str, &str) -> bool) {
        self.rules.retain(|rule| keep(rule.name.as_str(), rule.group.as_str()));
        self.natives.retain(|native| keep(native.name, native.group));
    }

    /// Adds the rules of `other` after these.
    pub fn extend(&mut self, other: &RuleSet) {
        self.rules.extend_from_slice(&other.rules);
        self.natives.extend_from_slice(&other.natives);
        self.externs.extend_from_slice(&other.externs);
    }

    /// Adds the rules in `source`. A `Pattern` is checked against `instructions`.
    ///
    /// # Errors
    /// One for each faulty record. The other records are still added.
    pub fn load(
        &mut self,
        source: &Arc<Source>,
        instructions: Option<&InstructionSet>,
    ) -> Result<(), Vec<Diagnostic>> {
        let (rules, faults) = load::file(source, instructions, &mut self.externs);
        self.rules.extend(rules.into_iter().map(Arc::new));
        let errors: Vec<_> = faults.into_iter().map(|fault| fault.in_source(source)).collect();
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    /// Adds the rules in a file, or in the `.ron` files beneath a folder in the order of their names.
    ///
    /// # Errors
    /// As for [`Self::load`], and for a file that can't be read.
    pub fn load_path(
        &mut self,
        path: &Path,
        instructions: Option<&InstructionSet>,
    ) -> Result<(), Vec<Diagnostic>> {
        let sources = read_sources(path, |file| file.display().to_string()).map_err(|error| vec![error])?;
        self.load_all(&sources, instructions)
    }

    /// [`Self::load`] for each of `sources`.
    ///
    /// # Errors
    /// Those of all the files.
    pub fn load_all(
        &mut self,
        sources: &[Arc<Source>],
        instructions: Option<&InstructionSet>,
    ) -> Result<(), Vec<Diagnostic>> {
        let errors: Vec<_> =
            sources.iter().filter_map(|source| self.load(source, instructions).err()).flatten().collect();
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    /// The set as bytes that the same version of this crate reads back much faster than RON. A build script
    /// calls this for a crate's built-in rules.
    pub fn precompile(&self) -> Vec<u8> {
        let files = self.rules.chunk_by(|a, b| Arc::ptr_eq(&a.source, &b.source));
        let files = files.map(|rules| (&*rules[0].source, rules.iter().map(|rule| &**rule).collect()));
        let precompiled: Precompiled<&Source, &Rule> = (files.collect(), self.externs.clone());
        postcard::to_stdvec(&precompiled).expect("rules are plain data")
    }

    /// The set that [`Self::precompile`] wrote.
    ///
    /// # Panics
    /// If the bytes came from anywhere else.
    pub fn from_precompiled(bytes: &[u8]) -> RuleSet {
        RuleSet::decode(bytes, None)
    }

    /// What [`crate::include_rules`] expands to.
    #[doc(hidden)]
    pub fn from_code(code: &'static Code) -> RuleSet {
        RuleSet::decode(code.rules, Some(code))
    }

    fn decode(bytes: &[u8], code: Option<&'static Code>) -> RuleSet {
        let (files, externs): Precompiled<Arc<Source>, Rule> =
            postcard::from_bytes(bytes).expect("the rules were precompiled by this version");
        let rules = files.into_iter().flat_map(|(source, rules)| {
            rules.into_iter().map(move |rule| Rule { source: Arc::clone(&source), ..rule })
        });
        let rules = rules.enumerate().map(|(index, rule)| {
            Arc::new(Rule { code: code.map(|code| (code, code.leaves[index])), ..rule })
        });
        RuleSet { rules: rules.collect(), natives: Vec::new(), externs }
    }
}
