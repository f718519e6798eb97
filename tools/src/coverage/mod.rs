//! Where a run's hit counts go, and the reports on them.

pub(crate) mod exempt;
pub(crate) mod gather;
pub(crate) mod html;
pub(crate) mod lcov;
pub(crate) mod report;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result};
use gisel::coverage::Coverage;

use crate::console::Console;
use crate::files;

/// Names a folder to which every run adds a coverage file of its own.
const FOLDER_VARIABLE: &str = "GISEL_COVERAGE_DIR";

/// The flag of each command that runs rules.
#[derive(clap::Args)]
#[group(id = "counting")]
pub(crate) struct Args {
    /// Write how often each rule fired, for `gisel coverage`; $GISEL_COVERAGE_DIR gets a file from every run
    #[arg(long, value_name = "FILE")]
    coverage: Option<PathBuf>,
}

impl Args {
    /// Whether anyone wants this run's counts.
    pub(crate) fn is_on(&self, io: &Console) -> bool {
        self.coverage.is_some() || io.coverage.is_some() || folder().is_some()
    }

    /// Gives `coverage` to all who want it.
    pub(crate) fn save(&self, coverage: Coverage, io: &mut Console) -> Result<()> {
        if let Some(path) = &self.coverage {
            files::write_output(path, [coverage.to_json(&[])], io)?;
        }
        match &mut io.coverage {
            Some(all) => drop(all.merge(coverage)),
            None => record_coverage(&coverage)?,
        }
        Ok(())
    }
}

fn folder() -> Option<PathBuf> {
    std::env::var_os(FOLDER_VARIABLE).filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

/// Adds `coverage` to the folder that `GISEL_COVERAGE_DIR` names, if it names one.
///
/// # Errors
/// If the file can't be written.
#[doc(hidden)]
pub fn record_coverage(coverage: &Coverage) -> Result<()> {
    static WRITTEN: AtomicU32 = AtomicU32::new(0);
    let write = |folder: &Path| {
        std::fs::create_dir_all(folder).with_context(|| format!("can't create {}", folder.display()))?;
        // The time comes first, so that files are merged oldest first.
        let time = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let name = format!("{time}-{}-{}.json", std::process::id(), WRITTEN.fetch_add(1, Relaxed));
        files::write_atomic(&folder.join(name), [coverage.to_json(&[])])
    };
    folder().as_deref().map_or(Ok(()), write)
}
