//! The peak memory of a process.
//!
//! Linux starts a child's peak at its parent's, and this task holds whole programs. So GNU `time`, which is
//! small, is the parent.

use std::fs;
use std::process::{Command, Stdio};

use anyhow::Result;
use xtask::output;

/// The most that `command` holds in any of three runs.
pub(super) fn peak_bytes(command: &Command) -> Result<u64> {
    let report = tempfile::NamedTempFile::new()?;
    let mut time = Command::new("time");
    time.args(["--format=%M", "--output"]).arg(report.path());
    time.arg(command.get_program()).args(command.get_args()).stdout(Stdio::null());
    (0..3).try_fold(0, |most, _| {
        output(&mut time)?;
        let kibibytes: u64 = fs::read_to_string(&report)?.trim().parse()?;
        Ok(most.max(kibibytes * 1024))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;

    #[test]
    fn the_peak_is_that_of_the_command_and_not_of_this_process() {
        let _held = std::hint::black_box(vec![1_u8; 128 << 20]);
        let mut fills_a_buffer = Command::new("dd");
        fills_a_buffer.args(["if=/dev/zero", "bs=32M", "count=1"]);
        let peak = peak_bytes(&fills_a_buffer).unwrap();
        assert!((32 * MIB..64 * MIB).contains(&peak), "{peak} bytes");
    }
}
