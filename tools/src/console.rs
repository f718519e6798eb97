//! Where a command's words go.

use std::io::{self, Write};

use gisel::coverage::Coverage;
use gisel::diagnostic::Diagnostic;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// The two output streams.
pub(crate) struct Console<'a> {
    pub(crate) out: &'a mut (dyn Write + Send),
    pub(crate) err: &'a mut (dyn Write + Send),
    /// Where `gisel test` gathers the hit counts of the commands that it runs.
    pub(crate) coverage: Option<&'a mut Coverage>,
    colour: bool,
    shows_progress: bool,
}

impl<'a> Console<'a> {
    pub(crate) fn terminal(out: &'a mut io::Stdout, err: &'a mut io::Stderr) -> Console<'a> {
        let colour = anstream::AutoStream::choice(err) != anstream::ColorChoice::Never;
        Console { out, err, coverage: None, colour, shows_progress: true }
    }

    pub(crate) fn plain(
        out: &'a mut Vec<u8>,
        err: &'a mut Vec<u8>,
        coverage: Option<&'a mut Coverage>,
    ) -> Console<'a> {
        Console { out, err, coverage, colour: false, shows_progress: false }
    }

    /// Shows `diagnostic`. If standard error is gone, there is nowhere to say so.
    pub(crate) fn report(&mut self, diagnostic: &Diagnostic) {
        let _ = writeln!(self.err, "{}", diagnostic.render(self.colour));
    }

    /// Shows an error of any kind as a diagnostic.
    pub(crate) fn report_error(&mut self, error: anyhow::Error) {
        self.report(&error.downcast().unwrap_or_else(|other| Diagnostic::error(format!("{other:#}"))));
    }

    /// Fails with the last of `errors`, if there are any, after showing the others.
    pub(crate) fn fail_on(&mut self, mut errors: Vec<Diagnostic>) -> Result<(), Diagnostic> {
        let last = errors.pop();
        errors.iter().for_each(|error| self.report(error));
        last.map_or(Ok(()), Err)
    }

    /// A bar for `steps` of work. It is drawn only on a terminal, and leaves when it is dropped.
    pub(crate) fn progress(&self, label: &str, steps: usize) -> ProgressBar {
        if !self.shows_progress {
            return ProgressBar::hidden();
        }
        let style = ProgressStyle::with_template("{prefix} {bar:30} {pos}/{len} {elapsed} {wide_msg}");
        ProgressBar::new(steps as u64)
            .with_style(style.expect("the template is well formed"))
            .with_prefix(label.to_owned())
            .with_finish(ProgressFinish::AndClear)
    }
}
