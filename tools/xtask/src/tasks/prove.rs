//! `cargo xtask prove`.

use anyhow::Result;
use xtask::{cargo, show};

pub(super) fn run() -> Result<()> {
    let mut tests = cargo();
    tests.env("PATH", super::install::run()?).env("GISEL_PROOFS", "all");
    show(tests.args([
        "test",
        "--workspace",
        "--profile",
        "checked",
        "--test",
        "proofs",
        "no_built_in_rule",
        "--",
        "--nocapture",
    ]))
}
