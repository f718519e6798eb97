//! A scratch folder in which a test types shell commands, with `gisel` on the path.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

pub struct Workspace(TempDir);

impl Workspace {
    pub fn new() -> Workspace {
        let workspace = Workspace(tempfile::tempdir().unwrap());
        fs::create_dir(workspace.path(".bin")).unwrap();
        std::os::unix::fs::symlink(super::GISEL, workspace.path(".bin/gisel")).unwrap();
        workspace
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// A shell that runs `line` here, with standard error joined to standard output.
    pub fn shell(&self, line: &str) -> Command {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path =
            env::join_paths([self.path(".bin")].into_iter().chain(env::split_paths(&inherited))).unwrap();
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(format!("exec 2>&1\n{line}")).current_dir(self.0.path()).env("PATH", path);
        shell.env("GISEL_PROOF_CACHE", self.path(".proofs")).env_remove("GISEL_COVERAGE_DIR");
        shell
    }

    /// What `line` prints. It must end with `status`.
    #[track_caller]
    pub fn expect(&self, status: i32, line: &str) -> String {
        let output = self.shell(line).output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        assert_eq!(output.status.code(), Some(status), "{line}\n{text}");
        text
    }
}
