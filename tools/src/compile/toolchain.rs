//! Finding LLVM's programs.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::subprocess::Limits;

/// The version whose x86 instructions we select.
const VERSION: u32 = 22;

/// `tool-22`, or else a plain `tool` of that version, in `folder` or on the search path.
pub(super) fn find(tool: &str, folder: Option<&Path>, limits: Limits) -> Result<PathBuf> {
    let search = |name: &str| match folder {
        Some(folder) => which::which(folder.join(name)),
        None => which::which(name),
    };
    if let Ok(path) = search(&format!("{tool}-{VERSION}")) {
        return Ok(path);
    }
    let problem = match search(tool) {
        Ok(path) => {
            let banner = limits.run(&path, &["--version"], &[""; 0])?.stdout;
            if String::from_utf8_lossy(&banner).contains(&format!("version {VERSION}.")) {
                return Ok(path);
            }
            format!("{} is not of LLVM {VERSION}", path.display())
        }
        Err(_) => format!("can't find {tool}-{VERSION} or {tool}"),
    };
    bail!(
        "{problem}\nInstall LLVM {VERSION} (on Debian: apt-get install llvm-{VERSION} clang-{VERSION}), \
         or name its bin folder with --llvm-dir."
    )
}
