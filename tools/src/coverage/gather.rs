//! Reading coverage files, and checking their counts against the rules as they are now.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use gisel::coverage::{Coverage, Stale};
use gisel::diagnostic::{Diagnostic, Source};
use gisel::pass::Target;
use gisel::rule::{RuleBook, RuleSet};
use gisel_target_x86::X86;
use indexmap::IndexSet;
use rayon::prelude::*;

use crate::console::Console;
use crate::files;

/// The most files in memory at once.
const BATCH: usize = 32;
/// The most stale rules that are named.
const MAX_NAMED: usize = 10;

pub(crate) fn read(path: &Path) -> Result<Coverage> {
    Ok(Coverage::from_json(&files::read_source(path)?)?)
}

/// The built-in rules and legality rows, with no hits.
pub(crate) fn built_in() -> Coverage {
    Coverage::new(&RuleBook::new([X86.rules()]), X86.legality(), |_, _| [0, 0], |_| 0)
}

/// The rules of the file `source` with no hits, or why it doesn't load.
fn listed(source: &Arc<Source>) -> Result<Coverage, Vec<Diagnostic>> {
    let mut set = RuleSet::with_externs_of(X86.rules());
    set.load(source, X86.instructions())?;
    Ok(Coverage::new(&RuleBook::new([&set]), None, |_, _| [0, 0], |_| 0))
}

/// The rules that stand in the files and folders `paths` now, with no hits. A file that doesn't load may be a
/// table, so it is only warned of.
pub(crate) fn on_disk(paths: &[PathBuf], io: &mut Console) -> Result<Coverage> {
    let mut all = Coverage::default();
    for path in paths.iter().filter(|path| path.exists()) {
        for file in files::expand(std::slice::from_ref(path), &["ron"])? {
            match listed(&files::read_source(&file)?) {
                Ok(listed) => drop(all.merge(listed)),
                Err(errors) => errors.into_iter().take(1).for_each(|error| {
                    io.report(&error.into_warning().help(
                        "this file doesn't load as rules, so only what the runs recorded of it is listed",
                    ));
                }),
            }
        }
    }
    Ok(all)
}

/// The sum of what `narrow` keeps of the files and folders `paths`. Counts for a rule that has since
/// changed are dropped, with a warning.
pub(crate) fn gather(
    paths: &[PathBuf],
    narrow: impl Fn(Coverage) -> Coverage + Sync,
    io: &mut Console,
) -> Result<Coverage> {
    let is_stream = |path: &&PathBuf| files::is_stream(path);
    let (streams, named): (Vec<_>, Vec<_>) = paths.iter().partition(is_stream);
    let mut paths = files::expand(&named.into_iter().cloned().collect::<Vec<_>>(), &["json"])?;
    paths.extend(streams.into_iter().cloned());
    ensure!(!paths.is_empty(), "found no coverage file");
    let (mut current, mut all) = (Current { rules: built_in(), tried: IndexSet::new() }, Coverage::default());
    let mut stale: IndexSet<Stale> = IndexSet::new();
    for batch in paths.chunks(BATCH) {
        for coverage in batch.par_iter().map(|path| read(path).map(&narrow)).collect::<Vec<_>>() {
            let mut coverage = coverage?;
            coverage.records.iter().for_each(|record| current.load(&record.file));
            stale.extend(coverage.refresh(&current.rules));
            stale.extend(all.merge(coverage));
        }
    }
    if !stale.is_empty() {
        let message = format!("dropped the stale counts of {} rule(s) whose text has changed", stale.len());
        let names =
            stale.iter().take(MAX_NAMED).map(|Stale { name, file, .. }| format!("`{name}` in {file}"));
        io.report(&names.fold(Diagnostic::error(message).into_warning(), Diagnostic::help));
    }
    Ok(all)
}

/// The rules of the files that can be found: on disk, or else built in.
struct Current {
    rules: Coverage,
    tried: IndexSet<String>,
}

impl Current {
    /// Takes in the rule file `name`, if there is one.
    fn load(&mut self, name: &str) {
        if self.tried.contains(name) {
            return;
        }
        self.tried.insert(name.to_owned());
        let path = Path::new(name);
        let Some(Ok(source)) = path.is_file().then(|| files::read_source(path)) else { return };
        let built_in = X86.rules().rules().iter().find(|rule| rule.source.name() == name);
        if built_in.is_none_or(|rule| rule.source.text() != source.text())
            && let Ok(listed) = listed(&source)
        {
            self.rules.records.retain(|record| record.file != name);
            self.rules.records.extend(listed.records);
        }
    }
}
