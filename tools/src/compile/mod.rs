//! LLVM's part of a compilation: from source to generic MIR before us, and to machine code after us.

pub(crate) mod expressions;
mod numbering;
mod outline;
mod parts;
pub(crate) mod pointers;
mod slots;
mod toolchain;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use indexmap::IndexSet;
use rayon::prelude::*;

use crate::subprocess::{Limits, Streams};
use crate::{files, ir_text};
use parts::Parts;

/// Without each of these, `llc` crashes, aborts or emits bad jump tables when it finishes our MIR.
const LLC_FLAGS: [&str; 6] =
    ["-O2", "-relocation-model=pic", "-global-isel", "-global-isel-abort=0", "-o", "-"];
/// The flag that makes it write generic MIR.
const TRANSLATE: &str = "-stop-after=irtranslator";
/// The options `-fNAME` that clang hands to its own back end, and so leaves out of the IR. `llc` knows each as `-NAME`.
const BACK_END_OPTIONS: [&str; 3] = ["function-sections", "data-sections", "stack-size-section"];

/// LLVM's programs, as the user wants them run.
#[derive(clap::Args)]
#[command(next_help_heading = "LLVM")]
pub(crate) struct Llvm {
    /// The folder that has LLVM 22's clang, opt and llc [default: search PATH]
    #[arg(long, value_name = "DIR")]
    llvm_dir: Option<PathBuf>,
    /// Have llc translate the IR in up to this many parts, which changes only the time [default: by its size]
    #[arg(long, value_name = "N")]
    parts: Option<NonZeroUsize>,
    #[command(flatten)]
    limits: Limits,
    /// Those of [`BACK_END_OPTIONS`] that clang was given, as flags of `llc`.
    #[arg(skip)]
    back_end_flags: Vec<String>,
    /// What they said without failing.
    #[arg(skip)]
    pub(crate) remarks: String,
}

impl Llvm {
    fn find(&self, tool: &str) -> Result<PathBuf> {
        toolchain::find(tool, self.llvm_dir.as_deref(), self.limits)
    }

    fn capture(
        &self,
        (tool, path): (&str, &Path),
        args: &[impl AsRef<std::ffi::OsStr>],
        input: &[impl AsRef<[u8]>],
    ) -> Result<Streams> {
        let streams = self.limits.run(path, args, input)?;
        ensure!(!streams.stdout.is_empty(), "{tool} succeeded, but wrote nothing\n{}", streams.stderr);
        Ok(streams)
    }

    fn run(
        &mut self,
        tool: &str,
        args: &[impl AsRef<std::ffi::OsStr>],
        input: &[impl AsRef<[u8]>],
    ) -> Result<Vec<u8>> {
        let streams = self.capture((tool, &self.find(tool)?), args, input)?;
        self.remarks += &streams.stderr;
        Ok(streams.stdout)
    }

    /// The IR of a C or C++ file. The user's `flags` come last, and so win.
    pub(crate) fn clang(&mut self, file: &Path, cpu: Option<&str>, flags: &[OsString]) -> Result<String> {
        let is_on = |name: &&str| {
            let last = |prefix| flags.iter().rposition(|flag| *flag == *format!("{prefix}{name}"));
            last("-f") > last("-fno-")
        };
        self.back_end_flags =
            BACK_END_OPTIONS.into_iter().filter(is_on).map(|name| format!("-{name}")).collect();
        let mut args: Vec<OsString> = ["-O2", "-fPIC"].map(Into::into).into();
        args.extend(cpu.map(|cpu| format!("-march={cpu}").into()));
        args.extend_from_slice(flags);
        args.extend(["-fno-discard-value-names", "-S", "-emit-llvm", "-o", "-"].map(Into::into));
        let is_like_a_flag =
            file.as_os_str().as_encoded_bytes().starts_with(b"-") || file.to_string_lossy().starts_with('@');
        args.push(if is_like_a_flag { Path::new(".").join(file) } else { file.to_owned() }.into());
        let ir = self.run("clang", &args, &[""; 0])?;
        self.prepare(ir)
    }

    /// The IR in `bytes`, which are bitcode or hand-written text, as LLVM prints it.
    pub(crate) fn read_ir(&mut self, bytes: &[u8]) -> Result<String> {
        let ir = self.run("opt", &["-S"], &[bytes])?;
        self.prepare(ir)
    }

    fn prepare(&mut self, ir: Vec<u8>) -> Result<String> {
        let mut ir = files::into_text(ir);
        let namers = [
            (ir_text::has_unnamed_alloca(&ir), "-passes=instnamer"),
            (ir_text::has_unnamed_function(&ir), "-passes=name-anon-globals"),
        ];
        for (_, namer) in namers.into_iter().filter(|&(is_needed, _)| is_needed) {
            ir = files::into_text(self.run("opt", &[namer, "-S"], &[ir])?);
        }
        Ok(ir_text::drop_fastcc(&ir_text::unwrap_callees(&ir_text::unquote_locals(&ir))))
    }

    /// The generic MIR of `ir`.
    pub(crate) fn translate(&mut self, ir: &str) -> Result<String> {
        let mir = match Parts::of(ir, self.parts).map(|parts| self.translate_parts(ir, &parts)) {
            Some(Ok(mir)) => mir,
            failed => {
                let mir = self.run("llc", &[&LLC_FLAGS[..], &[TRANSLATE]].concat(), &[ir])?;
                if let Some(Err(error)) = failed {
                    self.remarks += &format!("note: the IR was translated in one piece, since {error}\n");
                }
                files::into_text(mir)
            }
        };
        Ok(slots::keep_first_variables(mir))
    }

    fn translate_parts(&mut self, ir: &str, parts: &Parts<'_>) -> Result<String> {
        let path = self.find("llc")?;
        let llc =
            |stop, input: &[&str]| self.capture(("llc", &path), &[&LLC_FLAGS[..], &[stop]].concat(), input);
        let translate = |part| {
            parts.translate(part, |ir| {
                llc(TRANSLATE, ir).map(|out| (files::into_text(out.stdout), out.stderr))
            })
        };
        let (whole, translated) = rayon::join(
            || llc("-stop-before=irtranslator", &[ir]),
            || (0..parts.len()).into_par_iter().with_max_len(1).map(translate).collect::<Result<Vec<_>>>(),
        );
        // What llc says of the module, it says in every part.
        let (translated, remarks): (Vec<_>, IndexSet<_>) = translated?.into_iter().unzip();
        let mir = parts.join(&files::into_text(whole?.stdout), &translated)?;
        self.remarks.extend(remarks);
        Ok(mir)
    }

    /// Selected MIR as a `file_type` of `obj` or `asm`.
    pub(crate) fn finish(
        &mut self,
        mir: &[impl AsRef<[u8]>],
        file_type: &str,
        verify: bool,
    ) -> Result<Vec<u8>> {
        let mut args =
            [&LLC_FLAGS[..], &["-x=mir", "-start-after=instruction-select", "-filetype", file_type]].concat();
        args.extend(verify.then_some("-verify-machineinstrs"));
        let args: Vec<String> =
            args.into_iter().map(String::from).chain(self.back_end_flags.clone()).collect();
        self.run("llc", &args, mir)
    }
}
