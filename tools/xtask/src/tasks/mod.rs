//! One module for each task.

mod combines;
mod corpus;
mod csmith;
mod fuzz;
mod install;
mod package;
mod prove;
mod quality;
mod speed;
mod stress;
mod sweep;
mod test;

/// Developer tasks of gisel.
#[derive(clap::Parser)]
#[command(bin_name = "cargo xtask")]
pub(crate) enum Task {
    /// Install what the tests need, if it is missing
    Install,
    /// Install the last commit from Git and from its packages, and run each binary away from the checkout
    Package,
    Test(test::Args),
    Fuzz(fuzz::Args),
    Corpus(corpus::Args),
    Combines(combines::Args),
    Csmith(csmith::Args),
    /// Prove every built-in rule at every default type, and check the list of those that are not proved
    Prove,
    Quality(quality::Args),
    Speed(speed::Args),
    Stress(stress::Args),
    Sweep(sweep::Args),
}

impl Task {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        match self {
            Task::Install => install::run().map(|_| install::advise()),
            Task::Package => package::run(),
            Task::Test(args) => test::run(args),
            Task::Fuzz(args) => fuzz::run(args),
            Task::Corpus(args) => corpus::run(args),
            Task::Combines(args) => combines::run(args),
            Task::Csmith(args) => csmith::run(args),
            Task::Prove => prove::run(),
            Task::Quality(args) => quality::run(args),
            Task::Speed(args) => speed::run(args),
            Task::Stress(args) => stress::run(args),
            Task::Sweep(args) => sweep::run(args),
        }
    }
}
