//! Running another program within limits on time and memory.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::Command;
use std::sync::PoisonError;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::{files, interrupt};

/// How much a program may take.
#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Limits {
    /// Stop clang, opt or llc after this many seconds
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// Give clang, opt or llc at most this much address space
    #[arg(long, value_name = "MIB", default_value_t = 4000, value_parser = clap::value_parser!(u32).range(1..))]
    memory_limit: u32,
}

/// What a program that succeeded wrote.
pub(crate) struct Streams {
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: String,
}

impl Limits {
    /// Runs `program` on `input`. Its streams are files without names: they can't fill up as pipes do,
    /// and they go away however we end.
    pub(crate) fn run(
        self,
        program: &Path,
        args: &[impl AsRef<OsStr>],
        input: &[impl AsRef<[u8]>],
    ) -> Result<Streams> {
        let name = program.file_name().unwrap_or_default().display();
        let temporary = || tempfile::tempfile().context("can't create a temporary file");
        let (mut stdin, stdout, stderr) = (temporary()?, temporary()?, temporary()?);
        input
            .iter()
            .try_for_each(|part| stdin.write_all(part.as_ref()))
            .context("can't write a temporary file")?;
        stdin.rewind()?;
        // The limit on CPU time ends a looping child even if we are killed outright.
        let (kilobytes, seconds) = (u64::from(self.memory_limit) * 1024, u64::from(self.timeout) + 1);
        let script =
            format!("ulimit -v {kilobytes} 2>/dev/null; ulimit -t {seconds} 2>/dev/null; exec \"$0\" \"$@\"");
        let mut command = Command::new("sh");
        command.arg("-c").arg(script).arg(program).args(args);
        command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let child = interrupt::start(&mut command).with_context(|| format!("can't run {name}"))?;
        let start = Instant::now();
        let status = loop {
            // The lock is free while we sleep, for the thread that handles signals.
            std::thread::sleep(
                (start.elapsed() / 50).clamp(Duration::from_millis(1), Duration::from_millis(50)),
            );
            let mut child = child.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if start.elapsed().as_secs() >= self.timeout.into() {
                interrupt::end(&mut child)?;
                bail!("{name} was stopped after {} s; --timeout allows it longer", self.timeout);
            }
        };
        let stderr = files::into_text(contents(stderr)?);
        if !status.success() {
            let advice =
                if stderr.contains("out of memory") { "; --memory-limit allows it more memory" } else { "" };
            bail!("{name} failed ({status}){advice}\n{}", gist(&stderr));
        }
        Ok(Streams { stdout: contents(stdout)?, stderr })
    }
}

/// The start of what a failed program said, less its backtrace and the function that LLVM's verifier lists before its
/// complaints.
fn gist(stderr: &str) -> String {
    let listing = stderr.find("# Machine code for function").zip(stderr.find("*** Bad machine code"));
    let (start, end) = listing.unwrap_or_default();
    let lines = stderr[..start].lines().chain(stderr[end..].lines());
    lines.take_while(|line| !line.starts_with("Stack dump without")).take(60).collect::<Vec<_>>().join("\n")
}

fn contents(mut file: File) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
