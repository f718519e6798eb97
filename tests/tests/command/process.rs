//! Bad input, streams that fail, signals, and an LLVM that is missing or misbehaves.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use pretty_assertions::assert_eq;
use tempfile::TempDir;

use crate::workspace::Workspace;
use crate::{gisel, succeed};

/// A folder with the input `in.mir` and an earlier output `out`.
struct Folder(TempDir);

impl Folder {
    fn new(mir: impl AsRef<[u8]>) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        fs::write(folder.path("in.mir"), mir).unwrap();
        fs::write(folder.path("out"), "earlier").unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, subcommand: &str, args: &[&str]) -> Command {
        let mut command = gisel(subcommand, Path::new("in.mir"));
        command.current_dir(&self.0).env("TMPDIR", self.0.path()).args(args);
        command
    }

    /// `gisel compile`, with `script` as its `llc`.
    fn with_llc(&self, script: &str) -> Command {
        crate::write_llc(&self.path("bin"), script);
        self.command("compile", &["-o", "out", "--llvm-dir", "bin"])
    }

    #[track_caller]
    fn assert_untouched(&self) {
        assert_eq!(fs::read_to_string(self.path("out")).unwrap(), "earlier");
        for entry in fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().file_name()) {
            assert!(["in.mir", "out", "bin"].iter().any(|name| entry == *name), "{entry:?} was left");
        }
    }

    /// The process in `bin/pid` must be gone soon, or only waiting to be collected.
    #[track_caller]
    fn assert_child_ends(&self) {
        let stat = format!("/proc/{}/stat", fs::read_to_string(self.path("bin/pid")).unwrap().trim());
        let has_ended = |_| {
            std::thread::sleep(std::time::Duration::from_millis(10));
            !fs::read_to_string(&stat).is_ok_and(|stat| !stat.contains(") Z"))
        };
        assert!((0..500).any(has_ended));
    }

    /// Runs `command`, which must exit with 2, say `message` and leave the folder as it was.
    #[track_caller]
    fn refuses(&self, command: &mut Command, message: &str) {
        let output = command.output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && stderr.contains(message), "{}: {stderr}", output.status);
        self.assert_untouched();
    }
}

const GOOD: &str = "%0:_(s32) = COPY $edi\n$eax = COPY %0\nRET 0, implicit $eax\n";

#[test]
fn bad_input_gets_its_position_and_leaves_the_output_alone() {
    let folder = Folder::new("%0:_(s32) = COPY $edi\n  %1:_(s8) = G_ZEXT %0\n");
    for message in ["in.mir:2:3", "2 |   %1:_(s8) = G_ZEXT %0"] {
        folder.refuses(&mut folder.command("opt", &["-o", "out"]), message);
    }
}

#[test]
fn colour_is_only_for_those_who_want_it() {
    let folder = Folder::new("?");
    for (variables, is_coloured) in
        [(&[][..], false), (&["CLICOLOR_FORCE"], true), (&["CLICOLOR_FORCE", "NO_COLOR"], false)]
    {
        let output =
            folder.command("opt", &[]).env_clear().envs(variables.iter().map(|name| (name, "1"))).output();
        assert_eq!(output.unwrap().stderr.contains(&0x1b), is_coloured, "{variables:?}");
    }
}

#[test]
fn a_terminal_gets_colour_and_progress() {
    let workspace = Workspace::new();
    workspace.write("good.mir", GOOD);
    workspace.write("bad.mir", "?");
    let on_terminal = |status, line: &str| {
        let variables = "env -u NO_COLOR -u CLICOLOR -u CLICOLOR_FORCE TERM=xterm SHELL=/bin/sh";
        workspace.expect(status, &format!("{variables} script -qec '{line}' /dev/null"))
    };
    assert!(on_terminal(2, "gisel opt bad.mir").contains("\x1b[91merror"));
    assert!(!on_terminal(2, "NO_COLOR=1 gisel opt bad.mir").contains("\x1b[91m"));
    assert!(on_terminal(0, "gisel opt good.mir -o out").contains("functions"));
    assert_eq!(workspace.expect(0, "gisel opt good.mir -o out"), "");
}

#[test]
fn every_command_has_help_and_completes() {
    let workspace = Workspace::new();
    assert_eq!(workspace.expect(0, "gisel --version"), concat!("gisel ", env!("CARGO_PKG_VERSION"), "\n"));
    for command in
        ["", "opt", "compile", "run", "equiv", "coverage", "legality", "dot", "test", "completions"]
            .into_iter()
            .chain(["rules", "rules list", "rules check", "rules prove", "rules explain"])
    {
        let help = workspace.expect(0, &format!("gisel {command} --help"));
        let examples = help.split_once("Examples:").unwrap_or_else(|| panic!("{help}")).1;
        assert!(examples.contains(&format!("gisel {command}")), "{help}");
    }
    let complete = "source <(gisel completions bash); COMP_WORDS=(gisel opt --why); COMP_CWORD=2; \
                    _gisel gisel --why opt; echo $COMPREPLY";
    assert_eq!(workspace.expect(0, &format!("bash -c '{complete}'")), "--why-not\n");
}

#[test]
fn other_encodings_read_the_same() {
    let print = |bytes: Vec<u8>| succeed(&mut Folder::new(bytes).command("opt", &[]))[0].clone();
    let wide = format!("\u{feff}{GOOD}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [
        wide,
        format!("# A comment\n{GOOD}").replace('\n', "\r").into(),
        [b"; caf\xe9\n", GOOD.as_bytes()].concat(),
    ] {
        assert_eq!(print(bytes), print(GOOD.into()));
    }
}

#[test]
fn a_replaced_output_keeps_its_mode_and_its_links() {
    let folder = Folder::new(GOOD);
    fs::set_permissions(folder.path("out"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("out", folder.path("link")).unwrap();
    succeed(&mut folder.command("opt", &["-o", "link"]));
    assert!(
        folder.path("link").is_symlink() && fs::read_to_string(folder.path("out")).unwrap().contains("RET")
    );
    assert_eq!(fs::metadata(folder.path("out")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_closed_pipe_ends_quietly_and_a_full_disk_loudly() {
    let folder = Folder::new(GOOD);
    let closed = std::io::pipe().unwrap().1;
    let output = folder.command("opt", &[]).stdout(closed).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(141), Vec::new()));
    folder.refuses(folder.command("opt", &[]).stdout(File::create("/dev/full").unwrap()), "No space left");
    // A limit on file size makes a write fail halfway, as a full disk does.
    let mut limited = Command::new("sh");
    limited.env_remove("GISEL_COVERAGE_DIR");
    limited.current_dir(&folder.0).args([
        "-c",
        "trap '' XFSZ; ulimit -f 0; exec \"$0\" opt in.mir -o out",
        crate::GISEL,
    ]);
    folder.refuses(&mut limited, "can't write out");
}

#[test]
fn an_llc_that_is_missing_dies_or_hangs_is_reported() {
    let folder = Folder::new(GOOD);
    folder.refuses(
        &mut folder.command("compile", &["-o", "out", "--llvm-dir", "."]),
        "apt-get install llvm-22",
    );
    folder.refuses(&mut folder.with_llc("echo half; kill -KILL $$"), "llc-22 failed (signal: 9");
    let verifier = "(echo '# After a pass'; echo '# Machine code for function f'; seq 99; echo '*** Bad machine code: why') >&2";
    folder.refuses(
        &mut folder.with_llc(&format!("{verifier}; exit 1")),
        "# After a pass\n       *** Bad machine code: why",
    );
    folder.refuses(&mut folder.with_llc("exit 0"), "wrote nothing");
    let mut hangs = folder.with_llc("sleep 60 & echo $! > bin/pid; wait");
    folder.refuses(hangs.args(["--timeout", "1"]), "stopped after 1 s");
    folder.assert_child_ends();
}

#[test]
fn a_solver_that_dies_or_hangs_proves_nothing_and_is_ended() {
    let rule = r#"[Rule(name: "r", match: G_ICMP(eq, G_MUL(s32(x), 0x1234567), 0x7654321), apply: false)]"#;
    for fate in ["kill -KILL $$", "[ -e bin/pid ] && exit; sleep 60 & echo $! > bin/pid; wait"] {
        let folder = Folder::new(rule);
        fs::create_dir(folder.path("bin")).unwrap();
        let script =
            format!("printf 'sat\\nunsat\\nend-of-reply\\n'; read line; read line; read line; {fate}");
        fs::write(folder.path("bin/solver"), script).unwrap();
        fs::rename(folder.path("in.mir"), folder.path("bin/r.ron")).unwrap();
        let mut prove = gisel("rules", Path::new("prove"));
        prove.current_dir(&folder.0).args(["bin/r.ron", "--no-cache", "--timeout", "0.001"]);
        assert_eq!(prove.args(["--solver", "sh bin/solver"]).output().unwrap().status.code(), Some(3));
        if fate.contains("pid") {
            folder.assert_child_ends();
        }
    }
}

#[test]
fn a_signal_takes_llc_with_it() {
    let folder = Folder::new(GOOD);
    let mut command = folder.with_llc("sleep 60 & echo $! > bin/pid; kill -TERM $PPID; wait");
    assert_eq!(command.stdin(Stdio::null()).status().unwrap().signal(), Some(15));
    folder.assert_child_ends();
    folder.assert_untouched();
}

#[test]
fn a_signal_ends_the_run_unless_it_was_to_be_ignored() {
    let workspace = Workspace::new();
    workspace.write("in.mir", GOOD);
    workspace
        .expect(0, "printf '#!/bin/sh\\nkill -$SEND $PPID; sleep 1; echo code' > llc-22 && chmod +x llc-22");
    let compile = "gisel compile in.mir -o out --llvm-dir .";
    workspace
        .expect(0, &format!("env --default-signal=INT SEND=INT {compile}; test $? = 130 && test ! -e out"));
    workspace.expect(0, &format!("SEND=HUP nohup {compile} && grep -q code out"));
}
