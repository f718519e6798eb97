//! Five real C programs, fetched inside crates and cached with their IR, generic MIR and clang's objects.
//! Their drivers are in `tests/corpus`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::{cargo, limited, output, root, target_dir};

/// The CPU levels.
pub const CPUS: [&str; 3] = ["x86-64", "x86-64-v2", "x86-64-v3"];

/// One program of the corpus.
#[derive(Debug)]
pub struct Program {
    /// What it and its driver are called.
    pub name: &'static str,
    package: &'static str,
    version: &'static str,
    folder: &'static str,
    /// The stems of its C files; every one in the folder if this is empty.
    units: &'static [&'static str],
    flags: &'static [&'static str],
    /// What its driver runs.
    script: Option<&'static str>,
}

/// The corpus.
pub static PROGRAMS: [Program; 5] = [
    Program {
        name: "lua",
        package: "lua-src",
        version: "551.1.1",
        folder: "lua-5.4.9",
        units: &[],
        flags: &["-DLUA_USE_LINUX"],
        script: Some("work.lua"),
    },
    Program {
        name: "zlib",
        package: "libz-sys",
        version: "1.1.33",
        folder: "src/zlib",
        units: &[],
        flags: &["-DHAVE_UNISTD_H", "-D_LARGEFILE64_SOURCE"],
        script: None,
    },
    Program {
        name: "sqlite",
        package: "libsqlite3-sys",
        version: "0.41.0",
        folder: "sqlite3",
        units: &["sqlite3"],
        flags: &[],
        script: Some("work.sql"),
    },
    Program {
        name: "bzip2",
        package: "bzip2-sys",
        version: "0.1.13",
        folder: "bzip2-1.0.8",
        units: &["blocksort", "bzlib", "compress", "crctable", "decompress", "huffman", "randtable"],
        flags: &["-D_FILE_OFFSET_BITS=64"],
        script: None,
    },
    Program {
        name: "lz4",
        package: "lz4-sys",
        version: "1.11.1",
        folder: "liblz4/lib",
        units: &["lz4", "lz4hc", "lz4frame", "xxhash"],
        flags: &[],
        script: None,
    },
];

/// Where the corpus is kept: `GISEL_CORPUS`, or else `corpus` in the target folder.
pub fn cache() -> PathBuf {
    std::env::var_os("GISEL_CORPUS").map_or_else(|| target_dir().join("corpus"), |path| root().join(path))
}

/// `path`, which `make` is asked to write under another name unless it is there. Other threads and
/// processes wait for it.
pub fn cached(path: PathBuf, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    if !path.exists() {
        let folder = path.parent().context("the cache has no folder")?;
        fs::create_dir_all(folder)?;
        let lock = File::create(path.with_added_extension("lock"))?;
        lock.lock()?;
        if !path.exists() {
            let scratch = tempfile::tempdir_in(folder)?;
            make(&scratch.path().join("new"))?;
            fs::rename(scratch.path().join("new"), &path)?;
        }
    }
    Ok(path)
}

fn compile(gisel: &Path, input: &Path, output: &Path) -> Command {
    let mut command = Command::new(gisel);
    command.arg("compile").arg(input).arg("-o").arg(output);
    command
}

/// Checks that `llc` makes the same of `mir` before and after `gisel opt --passes none`.
pub fn round_trip(gisel: &Path, mir: &Path) -> Result<()> {
    let ours = tempfile::NamedTempFile::new()?;
    output(Command::new(gisel).arg("opt").arg(mir).args(["--passes", "none", "-o"]).arg(ours.path()))?;
    // On standard input both have the same name, which `llc` prints.
    let reprint = |path: &Path| {
        let mut llc = limited("llc-22", 600);
        Ok::<_, anyhow::Error>(
            output(llc.args(["-x=mir", "-run-pass=none", "-o", "-"]).stdin(File::open(path)?))?.stdout,
        )
    };
    anyhow::ensure!(
        reprint(mir)? == reprint(ours.path())?,
        "llc reads {} differently after us",
        mir.display()
    );
    Ok(())
}

/// A program's objects.
#[derive(Debug)]
pub struct Build {
    /// The program with its driver.
    pub executable: PathBuf,
    /// The objects, without the driver's.
    pub objects: Vec<PathBuf>,
    /// What the compiler wrote to standard error.
    pub remarks: String,
}

impl Program {
    /// The program called `name`.
    pub fn named(name: &str) -> Result<&'static Program> {
        PROGRAMS
            .iter()
            .find(|program| program.name == name)
            .context("the programs are lua, zlib, sqlite, bzip2 and lz4")
    }

    /// The folder of its C files, which Cargo fetches if need be.
    pub fn folder(&self) -> Result<PathBuf> {
        let vendored = cached(cache().join(format!("sources/{}-{}", self.package, self.version)), |path| {
            let project = tempfile::tempdir()?;
            let manifest = format!(
                "[package]\nname = 'fetch'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n[workspace]\n[dependencies]\n{} = '={}'\n",
                self.package, self.version
            );
            fs::write(project.path().join("Cargo.toml"), manifest)?;
            let mut vendor = cargo();
            vendor
                .args(["vendor", "--respect-source-config", "--manifest-path"])
                .arg(project.path().join("Cargo.toml"));
            output(vendor.arg(path.with_extension("all")))?;
            Ok(fs::rename(path.with_extension("all").join(self.package), path)?)
        })?;
        Ok(vendored.join(self.folder))
    }

    /// Its C files, by name.
    pub fn sources(&self) -> Result<Vec<PathBuf>> {
        let mut files =
            fs::read_dir(self.folder()?)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        files.retain(|file| {
            file.extension().is_some_and(|extension| extension == "c")
                && (self.units.is_empty()
                    || self.units.iter().any(|unit| file.file_stem() == Some(unit.as_ref())))
        });
        files.sort();
        Ok(files)
    }

    /// What clang needs for it, beyond `-O2 -fPIC`.
    pub fn flags(&self) -> &'static [&'static str] {
        self.flags
    }

    /// For each of `inputs`, the cached file with `extension`, which `command` makes from it.
    fn derive(
        &self,
        inputs: &[PathBuf],
        cpu: &str,
        extension: &str,
        command: impl Fn(&Path, &Path) -> Command + Sync,
    ) -> Result<Vec<PathBuf>> {
        let derive = |input: &PathBuf| {
            let path = cache().join(cpu).join(self.name).join(input.file_name().unwrap_or_default());
            cached(path.with_extension(extension), |new| output(&mut command(input, new)).map(drop))
        };
        inputs.par_iter().with_max_len(1).map(derive).collect()
    }

    /// The IR of each file, as `gisel compile` gives it to LLVM's translator.
    pub fn ir(&self, gisel: &Path, cpu: &str) -> Result<Vec<PathBuf>> {
        self.derive(&self.sources()?, cpu, "ll", |source, ir| {
            let mut command = compile(gisel, source, ir);
            command.args(["--emit", "ir", "--cpu", cpu, "--"]).args(self.flags);
            command
        })
    }

    /// The generic MIR of each file.
    pub fn generic_mir(&self, gisel: &Path, cpu: &str) -> Result<Vec<PathBuf>> {
        self.derive(&self.ir(gisel, cpu)?, cpu, "mir", |ir, mir| {
            let mut command = compile(gisel, ir, mir);
            command.args(["--emit", "generic-mir"]);
            command
        })
    }

    /// Clang's own build.
    pub fn reference(&self, cpu: &str) -> Result<Build> {
        let objects = self.derive(&self.sources()?, cpu, "o", |source, object| {
            let mut command = Command::new("clang-22");
            command
                .args(["-O2", "-fPIC", "-c", &format!("-march={cpu}")])
                .args(self.flags)
                .arg(source)
                .arg("-o")
                .arg(object);
            command
        })?;
        let executable = self.link(&objects, &self.build_folder(cpu)?.join("by-clang"))?;
        Ok(Build { executable, objects, remarks: String::new() })
    }

    /// The build through `gisel compile`, with more `args` for it.
    pub fn build(
        &self,
        gisel: &Path,
        cpu: &str,
        args: &[impl AsRef<std::ffi::OsStr> + Sync],
    ) -> Result<Build> {
        let folder = self.build_folder(cpu)?;
        let finish = |mir: &PathBuf| {
            let object = folder.join(mir.file_name().unwrap_or_default()).with_extension("o");
            let remarks =
                output(compile(gisel, mir, &object).arg("--verify-machineinstrs").args(args))?.stderr;
            Ok((object, String::from_utf8(remarks)?))
        };
        let (objects, remarks): (Vec<_>, String) =
            self.generic_mir(gisel, cpu)?.par_iter().with_max_len(1).map(finish).collect::<Result<_>>()?;
        Ok(Build { executable: self.link(&objects, &folder.join("by-gisel"))?, objects, remarks })
    }

    fn build_folder(&self, cpu: &str) -> Result<PathBuf> {
        let folder = target_dir().join("corpus-builds").join(cpu).join(self.name);
        fs::create_dir_all(&folder)?;
        Ok(folder)
    }

    /// Links `objects` with the driver.
    pub fn link(&self, objects: &[PathBuf], executable: &Path) -> Result<PathBuf> {
        let driver = root().join("tests/corpus").join(self.name).with_extension("c");
        let mut command = Command::new("clang-22");
        command.arg("-O2").args(self.flags).arg("-I").arg(self.folder()?).arg(driver).args(objects);
        output(command.args(["-lm", "-ldl", "-lpthread", "-o"]).arg(executable))?;
        Ok(executable.to_owned())
    }

    /// The arguments that make the driver do its work `rounds` times.
    pub fn arguments(&self, rounds: u32) -> Vec<std::ffi::OsString> {
        let script = self.script.map(|script| root().join("tests/corpus").join(script).into());
        [rounds.to_string().into()].into_iter().chain(script).collect()
    }

    /// What `build` prints in `rounds` of its work.
    pub fn run(&self, build: &Build, rounds: u32) -> Result<Vec<u8>> {
        Ok(output(limited(&build.executable, 60 * rounds).args(self.arguments(rounds)))?.stdout)
    }
}

impl Build {
    /// The bytes of code in its objects.
    pub fn text_size(&self) -> Result<u64> {
        let table =
            String::from_utf8(output(Command::new("llvm-size-22").arg("-A").args(&self.objects))?.stdout)?;
        let sections = table.lines().filter(|line| line.starts_with(".text"));
        sections.map(|line| Ok(line.split_whitespace().nth(1).unwrap_or_default().parse::<u64>()?)).sum()
    }
}
