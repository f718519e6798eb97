//! One file test: an input whose comments hold command lines and what they must print.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use gisel::coverage::Coverage;
use gisel::diagnostic::{Diagnostic, Source};

use crate::{Output, files};

/// Starts the part of a file that `--bless` writes.
const EXPECT: &str = "EXPECT:";

pub(crate) enum Verdict {
    Passed,
    Blessed,
    Failed(String),
    NoTest,
}

/// A `RUN` line with the directives after it.
struct Run<'a> {
    command: &'a str,
    words: Vec<String>,
    status: u8,
    /// Each text, and whether it must be there.
    checks: Vec<(&'a str, bool)>,
}

struct Test<'a> {
    runs: Vec<Run<'a>>,
    /// What starts a comment in this file.
    comment: &'a str,
    input: &'a str,
    expectation: &'a str,
}

/// Runs the test at `path`, and adds its hit counts to `coverage`.
pub(crate) fn run(path: &Path, bless: bool, mut coverage: Option<&mut Coverage>) -> Result<Verdict> {
    let source = files::read_source(path)?;
    let test = parse(&source)?;
    if test.runs.is_empty() {
        return Ok(Verdict::NoTest);
    }
    let scratch = tempfile::tempdir()?;
    // The folder is taken out of the output, where a relative path such as `rules/` could be part of other text.
    let file = std::path::absolute(path)?;
    let [file, folder, scratch] =
        [&file, file.parent().unwrap_or(&file), scratch.path()].map(|path| path.display().to_string());
    let mut actual = String::new();
    for run in &test.runs {
        let mut words: Vec<String> =
            run.words.iter().map(|word| substitute(word, &file, &folder, &scratch)).collect();
        let renumber = (words[0] == "opt" && !words.iter().any(|word| word == "--renumber"))
            .then(|| "--renumber".to_owned());
        words.splice(1..1, renumber);
        let mut output = crate::capture_counting(words, coverage.as_deref_mut());
        for stream in [&mut output.stdout, &mut output.stderr] {
            *stream = stream.replace(&scratch, "%t").replace(&format!("{folder}/"), "");
        }
        if let Err(why) = run.judge(&output) {
            return Ok(Verdict::Failed(format!(
                "RUN: {}\n{why}\n{}{}",
                run.command, output.stdout, output.stderr
            )));
        }
        if run.checks.is_empty() {
            actual += &format!("{} {EXPECT} {}\n", test.comment, run.command);
            for (mark, stream) in [('|', &output.stdout), ('!', &output.stderr)] {
                actual.extend(
                    stream
                        .lines()
                        .map(|line| format!("{}{mark} {line}", test.comment).trim_end().to_owned() + "\n"),
                );
            }
        }
    }
    let expected: String =
        test.expectation.trim_end().lines().map(|line| line.trim_end().to_owned() + "\n").collect();
    if expected == actual {
        return Ok(Verdict::Passed);
    }
    if !bless {
        let diff = similar::TextDiff::from_lines(&expected, &actual);
        let diff = diff.unified_diff().header("expected", "actual").to_string();
        return Ok(Verdict::Failed(format!("{diff}If the new output is right, --bless records it.\n")));
    }
    let newline = if source.text().contains("\r\n") { "\r\n" } else { "\n" };
    let tail = if actual.is_empty() { "\n".to_owned() } else { format!("\n\n{actual}") };
    files::write_atomic(path, [test.input.trim_end(), &tail.replace('\n', newline)])?;
    Ok(Verdict::Blessed)
}

/// Replaces the placeholders in one pass, so that a `%` in a path stays.
fn substitute(word: &str, file: &str, folder: &str, scratch: &str) -> String {
    let mut pieces = word.split('%');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |done, piece| match piece.split_at_checked(1) {
        Some(("s", rest)) => done + file + rest,
        Some(("S", rest)) => done + folder + rest,
        Some(("t", rest)) => done + scratch + rest,
        _ => done + "%" + piece,
    })
}

fn parse(source: &Arc<Source>) -> Result<Test<'_>, Diagnostic> {
    let text = source.text();
    let mut test = Test { runs: Vec::new(), comment: "#", input: text, expectation: "" };
    for line in text.lines() {
        let comment =
            ["#", ";", "//"].into_iter().find_map(|mark| Some((mark, line.trim_start().strip_prefix(mark)?)));
        let Some((mark, directive)) = comment.map(|(mark, rest)| (mark, rest.trim())) else { continue };
        if directive.starts_with(EXPECT) {
            (test.input, test.expectation) = text.split_at(source.span_of(line).range().start);
            break;
        }
        let Some((keyword, value)) =
            directive.split_once(':').map(|(keyword, value)| (keyword, value.trim()))
        else {
            continue;
        };
        let error = |message: &str| Diagnostic::error(message).at(source, source.span_of(directive));
        match (keyword, test.runs.last_mut()) {
            ("RUN", _) => {
                let words =
                    shlex::split(value).ok_or_else(|| error("this command line has an open quote"))?;
                let Some(words) = words
                    .strip_prefix(&["gisel".to_owned()])
                    .filter(|words| words.first().is_some_and(|w| w != "test" && !w.starts_with('-')))
                else {
                    return Err(error("a RUN line starts with `gisel` and a subcommand other than `test`"));
                };
                test.comment = mark;
                test.runs.push(Run { command: value, words: words.to_vec(), status: 0, checks: Vec::new() });
            }
            ("STATUS" | "CHECK" | "CHECK-NOT", None) => return Err(error("this needs a RUN line before it")),
            ("STATUS", Some(run)) => {
                run.status = value.parse().map_err(|_| error("expected an exit status"))?
            }
            ("CHECK" | "CHECK-NOT", _) if value.is_empty() => return Err(error("this check has no text")),
            ("CHECK" | "CHECK-NOT", Some(run)) => run.checks.push((value, keyword == "CHECK")),
            (other, Some(_)) if other.starts_with("CHECK-") => {
                return Err(error("the checks are CHECK and CHECK-NOT"));
            }
            _ => {}
        }
    }
    Ok(test)
}

impl Run<'_> {
    /// Checks the status and the directives. They see standard output, then standard error, with each run
    /// of blanks as one space.
    fn judge(&self, output: &Output) -> Result<(), String> {
        if output.status != self.status {
            return Err(format!("the exit status is {}, not {}", output.status, self.status));
        }
        let squeeze = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
        let text: String =
            output.stdout.lines().chain(output.stderr.lines()).map(|line| squeeze(line) + "\n").collect();
        let (mut rest, mut forbidden) = (text.as_str(), Vec::new());
        let refuse = |stretch: &str, forbidden: &mut Vec<String>| match forbidden
            .drain(..)
            .find(|part| stretch.contains(part))
        {
            Some(part) => Err(format!("CHECK-NOT: found `{part}` in")),
            None => Ok(()),
        };
        for (part, is_required) in self.checks.iter().map(|&(part, is_required)| (squeeze(part), is_required))
        {
            if is_required {
                let (before, after) =
                    rest.split_once(&part).ok_or(format!("CHECK: didn't find `{part}` in"))?;
                refuse(before, &mut forbidden)?;
                rest = after;
            } else {
                forbidden.push(part);
            }
        }
        refuse(rest, &mut forbidden)
    }
}
