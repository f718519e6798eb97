//! The `gisel` command as a library, so that tests can run it without starting a process.
//!
//! ```
//! let output = gisel_tools::capture(["--version"]);
//! assert!(output.status == 0 && output.stdout.starts_with("gisel"));
//! ```

mod commands;
mod compile;
mod console;
mod coverage;
mod dot;
mod driver;
mod file_test;
mod files;
mod interrupt;
mod ir_text;
mod naming;
mod program;
mod rule_files;
mod solver;
mod subprocess;

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use clap::Parser;
use gisel::coverage::Coverage;

use commands::Cli;
use console::Console;
pub use coverage::record_coverage;

/// How a command that had good input ended. An `Err` in its place is bad usage or bad input.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Status {
    Success = 0,
    /// A check failed.
    Failed = 1,
    /// The input was bad, and the command has said why.
    BadInput = 2,
    /// The solver gave up.
    Undecided = 3,
}

/// What one run of the command printed, and how it ended.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The exit status.
    pub status: u8,
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
}

/// Runs the command with the process's arguments and streams.
pub fn main() -> ExitCode {
    interrupt::watch();
    let cli = Cli::parse();
    run(cli, &mut Console::terminal(&mut io::stdout(), &mut io::stderr())).into()
}

/// Runs the command with `args`, which don't include its name.
pub fn capture(args: impl IntoIterator<Item = impl Into<OsString>>) -> Output {
    capture_counting(args, None)
}

/// [`capture`], which adds the run's hit counts to `coverage`.
fn capture_counting(
    args: impl IntoIterator<Item = impl Into<OsString>>,
    coverage: Option<&mut Coverage>,
) -> Output {
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let status =
        match Cli::try_parse_from(["gisel".into()].into_iter().chain(args.into_iter().map(Into::into))) {
            Ok(cli) => run(cli, &mut Console::plain(&mut stdout, &mut stderr, coverage)),
            Err(error) => {
                if error.use_stderr() { &mut stderr } else { &mut stdout }.extend(error.to_string().bytes());
                error.exit_code() as u8
            }
        };
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Output { status, stdout, stderr }
}

fn run(cli: Cli, io: &mut Console) -> u8 {
    let result = cli.run(io).and_then(|status| Ok(io.out.flush().map(|()| status)?));
    let error = match result {
        Ok(status) => return status as u8,
        Err(error) => error,
    };
    // The reader has seen all that it wants, as `head` does. A shell reports SIGPIPE with this status.
    if error
        .root_cause()
        .downcast_ref::<io::Error>()
        .is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
    {
        return 141;
    }
    io.report_error(error);
    Status::BadInput as u8
}
