//! `gisel opt`.

use std::path::PathBuf;

use anyhow::Result;
use gisel::pass::Target;
use gisel::text::Module;
use gisel_target_x86::X86;

use crate::console::Console;
use crate::driver::{self, Policy};
use crate::{Status, files};

const EXAMPLES: &str = "\
Examples:
  gisel opt generic.mir --fallback -o selected.mir
  gisel opt f.mir --passes combine --rules mine.ron --trace
  gisel opt f.mir --passes combine --why-not select_to_smin";

/// Run passes on MIR
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The MIR to read, or - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Where to write the result, or - for standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// Mark a function that can't be selected `failedISel`, with a warning
    #[arg(long)]
    fallback: bool,
    #[command(flatten)]
    pipeline: driver::Args,
}

pub(crate) fn run(args: Args, io: &mut Console) -> Result<Status> {
    // Unpacking the built-in rules and tables takes about as long as reading a large file.
    if !args.pipeline.is_idle() {
        rayon::spawn(|| _ = (X86.rules(), X86.instructions(), X86.legality()));
    }
    let module = Module::new(files::read_source(&args.file)?)?;
    let policy = Policy { hands_back: args.fallback, is_from_llc: false, is_for_llc: false };
    let Some(mir) = driver::transform(&module, module.source().name(), &args.pipeline, policy, io)? else {
        return Ok(Status::Failed);
    };
    files::write_output(&args.output, mir.parts(), io)?;
    Ok(Status::Success)
}
