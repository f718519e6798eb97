//! `cargo xtask test`.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use xtask::{cargo, output, root, show, target_dir};

const PROFILE: &str = "checked";
const EXEMPTIONS: &str = "tests/coverage-exemptions.ron";

/// Install what is missing, run every test, and require that they cover every rule
#[derive(clap::Args)]
pub(crate) struct Args {
    /// More arguments for `cargo test`, such as part of a test's name; coverage is then not checked
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<String>,
}

pub(super) fn run(args: Args) -> Result<()> {
    let (path, mut tests) = (super::install::run()?, cargo());
    tests.env("PATH", path).args(["test", "--workspace", "--locked", "--profile", PROFILE, "--no-fail-fast"]);
    if !args.args.is_empty() {
        return show(tests.args(args.args));
    }
    let counts = target_dir().join("coverage");
    if counts.exists() {
        std::fs::remove_dir_all(&counts)?;
    }
    show(tests.env("GISEL_COVERAGE_DIR", &counts))?;
    gate(&counts)
}

/// Fails unless each built-in case and legality row has a hit in `counts`, or an exemption.
fn gate(counts: &Path) -> Result<()> {
    let coverage = |input: &Path| {
        let mut command = Command::new(target_dir().join(PROFILE).join("gisel-under-test"));
        command.current_dir(root()).arg("coverage").arg(input).args(["--built-in", "--exempt", EXEMPTIONS]);
        command
    };
    let [merged, page] = ["json", "html"].map(|extension| counts.with_extension(extension));
    output(coverage(counts).args(["--format", "json", "-o"]).arg(&merged))?;
    output(coverage(&merged).args(["--format", "html", "-o"]).arg(page))?;
    show(coverage(&merged).args(["--fail-under", "100"]))
        .with_context(|| format!("give each cold case an example or a test, or a reason in {EXEMPTIONS}"))
}
