//! `gisel compile`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use gisel::diagnostic::Source;
use gisel::text::Module;

use crate::compile::Llvm;
use crate::console::Console;
use crate::driver::{self, Policy};
use crate::{Status, files, ir_text};

const EXAMPLES: &str = "\
Examples:
  gisel compile a.c -o a.o -- -Iinclude -g
  gisel compile a.ll -o a.s --cpu x86-64-v3 --no-fallback
  gisel compile a.c -o a.mir --emit generic-mir";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Emit {
    /// An object file
    Obj,
    /// Assembly
    Asm,
    /// The MIR that llc would be given
    LlcMir,
    /// The MIR that our passes leave
    Mir,
    /// The MIR that our passes would be given
    GenericMir,
    /// The IR that LLVM's translator would be given
    Ir,
}

/// Compile C, C++, LLVM IR or MIR, with clang before us and llc after us
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A .c, .cpp, .ll, .bc or .mir file
    file: PathBuf,
    /// Where to write the result, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// What to write [default: asm for .s or -, mir for .mir, ir for .ll, else obj]
    #[arg(long, value_name = "KIND")]
    emit: Option<Emit>,
    /// Fail on a function that we can't select, rather than hand it back to LLVM
    #[arg(long, overrides_with = "fallback")]
    no_fallback: bool,
    /// Hand back such a function, as is the default
    #[arg(long, hide = true)]
    fallback: bool,
    /// Have llc verify the code after each of its passes
    #[arg(long)]
    verify_machineinstrs: bool,
    /// More arguments for clang, which by default gets -O2 -fPIC
    #[arg(last = true, value_name = "CLANG_ARGS")]
    clang_args: Vec<OsString>,
    #[command(flatten)]
    pipeline: driver::Args,
    #[command(flatten)]
    llvm: Llvm,
}

pub(crate) fn run(mut args: Args, io: &mut Console) -> Result<Status> {
    let is_same = std::fs::canonicalize(&args.file)
        .is_ok_and(|file| std::fs::canonicalize(&args.output).is_ok_and(|output| output == file));
    ensure!(!is_same, "the output would replace the input, {}", args.file.display());
    let status = compile(&mut args, io);
    io.err.write_all(args.llvm.remarks.as_bytes())?;
    status
}

fn compile(args: &mut Args, io: &mut Console) -> Result<Status> {
    let extension = |path: &PathBuf| path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let emit = args.emit.unwrap_or(match extension(&args.output).as_str() {
        "mir" => Emit::Mir,
        "ll" => Emit::Ir,
        other if other == "s" || files::is_stream(&args.output) => Emit::Asm,
        _ => Emit::Obj,
    });
    let kind = extension(&args.file);
    let step = |io: &Console, tool: &str, done| {
        let bar = io.progress(tool, 4).with_position(done);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(250));
        }
        bar
    };
    let source = if kind == "mir" {
        ensure!(emit != Emit::Ir && args.clang_args.is_empty(), "MIR is past the stage of clang and of IR");
        files::read_source(&args.file)?
    } else {
        let ir = step(io, "IR", 0);
        let text = read_ir(args, &kind).with_context(|| format!("can't compile {}", args.file.display()))?;
        drop(ir);
        if emit == Emit::Ir {
            return files::write_output(&args.output, [text], io).map(|()| Status::Success);
        }
        let _bar = step(io, "llc", 1);
        Source::new(format!("<generic MIR of {}>", args.file.display()), args.llvm.translate(&text)?)
    };
    if emit == Emit::GenericMir {
        files::write_output(&args.output, [source.text()], io)?;
        return Ok(Status::Success);
    }
    let module = Module::new(source)?;
    let is_for_llc = emit != Emit::Mir;
    if is_for_llc {
        let triple = module.info().triple.as_deref().unwrap_or("the generic target");
        ensure!(args.pipeline.is_x86(module.info()), "we select code for x86-64 only, not for {triple}");
        ensure!(
            args.pipeline.selects(module.info()),
            "llc needs selected code, so --passes must have `select`"
        );
    }
    // LLVM compiles what we hand back from the IR, so without any there is no way back.
    let hands_back = !args.no_fallback && !module.ir().is_empty();
    let policy = Policy { hands_back, is_from_llc: kind != "mir", is_for_llc };
    let name = args.file.display().to_string();
    let Some(mut mir) = driver::transform(&module, &name, &args.pipeline, policy, io)? else {
        return Ok(Status::Failed);
    };
    if is_for_llc {
        if policy.is_from_llc {
            mir.name_pointers();
        }
        mir.number_expressions();
    }
    if matches!(emit, Emit::Mir | Emit::LlcMir) {
        files::write_output(&args.output, mir.parts(), io)?;
    } else {
        let bar = step(io, "llc", 3);
        let file_type = if emit == Emit::Asm { "asm" } else { "obj" };
        let code = args.llvm.finish(&mir.parts(), file_type, args.verify_machineinstrs)?;
        drop(bar);
        files::write_output(&args.output, [code], io)?;
    }
    Ok(Status::Success)
}

/// The input as IR text for the CPU that was asked for.
fn read_ir(args: &mut Args, extension: &str) -> Result<String> {
    match extension {
        "c" | "i" | "cc" | "cpp" | "cxx" | "c++" | "ii" => {
            // Clang names the CPU on each function, and leaves a `target` attribute its say.
            let cpu = args.pipeline.cpu.take();
            args.llvm.clang(&args.file, cpu.as_deref(), &args.clang_args)
        }
        "ll" | "bc" => {
            ensure!(
                args.clang_args.is_empty(),
                "it doesn't go through clang, so it takes no arguments after `--`"
            );
            let bytes = files::read_bytes(&args.file)?;
            let ir = args.llvm.read_ir(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes));
            let ir = ir
                .map_err(|error| format!("{error:#}").replace("<stdin>", &args.file.to_string_lossy()))
                .map_err(anyhow::Error::msg)?;
            // The translator needs the CPU too: it decides how vectors are passed.
            Ok(args.pipeline.cpu.as_ref().map(|cpu| ir_text::retarget(&ir, cpu)).unwrap_or(ir))
        }
        _ => bail!("its name must end in .c, .cpp, .ll, .bc or .mir"),
    }
}
