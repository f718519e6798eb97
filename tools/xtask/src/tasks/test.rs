//! `cargo xtask test`.

use anyhow::Result;
use xtask::{cargo, show};

/// Install what is missing, and run every test
#[derive(clap::Args)]
pub(crate) struct Args {
    /// More arguments for `cargo test`, such as part of a test's name
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<String>,
}

pub(super) fn run(args: Args) -> Result<()> {
    let path = super::install::run()?;
    let command = ["test", "--workspace", "--locked", "--profile", "checked", "--no-fail-fast"];
    show(cargo().env("PATH", path).args(command).args(args.args))
}
