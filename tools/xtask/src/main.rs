//! The developer tasks: `cargo xtask --help` lists them.

mod tasks;

use clap::Parser;

fn main() -> anyhow::Result<()> {
    tasks::Task::parse().run()
}
