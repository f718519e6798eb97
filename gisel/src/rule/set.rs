//! A collection of loaded rules, and its precompiled form.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::load::{self, Definitions, FileLoader};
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
        let records = load::records(source).map_err(|fault| vec![fault.in_source(source)])?;
        let (externs, definitions) = (&mut self.externs, Definitions::default());
        let mut loader = FileLoader { source, instructions, externs, definitions, rules: Vec::new() };
        let faults = records.iter().filter_map(|record| loader.record(record).err());
        let errors: Vec<_> = faults.map(|fault| fault.in_source(source)).collect();
        self.rules.extend(loader.rules.into_iter().map(Arc::new));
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
        let (files, externs): Precompiled<Arc<Source>, Rule> =
            postcard::from_bytes(bytes).expect("the rules were precompiled by this version");
        let rules = files.into_iter().flat_map(|(source, rules)| {
            rules.into_iter().map(move |rule| Arc::new(Rule { source: Arc::clone(&source), ..rule }))
        });
        RuleSet { rules: rules.collect(), natives: Vec::new(), externs }
    }
}

/// The file `path`, or the `.ron` files beneath that folder in the order of their names. Messages call each
/// by its `name`.
///
/// # Errors
/// If one can't be read as UTF-8.
pub fn read_sources(path: &Path, name: impl Fn(&Path) -> String) -> Result<Vec<Arc<Source>>, Diagnostic> {
    let unreadable =
        |path: &Path, error| Diagnostic::error(format!("can't read {}: {error}", path.display()));
    let (mut pending, mut sources) = (vec![path.to_owned()], Vec::new());
    while let Some(next) = pending.pop() {
        if next.is_dir() {
            let entries = next.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
            let entries = entries.map_err(|error| unreadable(&next, error))?.into_iter().filter(|entry| {
                let is_rules =
                    entry.path().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ron"));
                let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
                !is_hidden && (is_rules || entry.file_type().is_ok_and(|kind| kind.is_dir()))
            });
            let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
            paths.sort_unstable_by(|a, b| b.cmp(a));
            pending.extend(paths);
        } else {
            let text = std::fs::read_to_string(&next).map_err(|error| unreadable(&next, error))?;
            sources.push(Source::new(name(&next), text));
        }
    }
    Ok(sources)
}

/// For a build script: precompiles the rule files beneath `folders` of its package into `rules.bin` in
/// `OUT_DIR`, for [`RuleSet::from_precompiled`]. Messages call a file by `prefix` and its path in the package.
/// A faulty rule fails the build, with its report.
pub fn precompile_folders(prefix: &str, folders: &[&str], instructions: Option<&InstructionSet>) {
    let (mut set, mut errors) = (RuleSet::default(), Vec::new());
    for folder in folders {
        println!("cargo::rerun-if-changed={folder}");
        let sources =
            read_sources(Path::new(folder), |file| format!("{prefix}/{}", file.display()).replace('\\', "/"));
        errors.extend(
            sources
                .map_err(|error| vec![error])
                .and_then(|sources| set.load_all(&sources, instructions))
                .err(),
        );
    }
    let output = Path::new(&std::env::var_os("OUT_DIR").unwrap_or_default()).join("rules.bin");
    errors.extend(
        std::fs::write(output, set.precompile())
            .err()
            .map(|error| vec![Diagnostic::error(error.to_string())]),
    );
    if !errors.is_empty() {
        errors.iter().flatten().for_each(|error| eprintln!("{error}\n"));
        std::process::exit(1);
    }
}
