//! `gisel dot`.

use std::path::PathBuf;

use anyhow::Result;
use gisel::text::Module;

use crate::console::Console;
use crate::{Status, dot, files, program};

const EXAMPLES: &str = "\
Examples:
  gisel dot f.mir --function main | dot -Tsvg > main.svg
  gisel opt f.mir --passes combine | gisel dot --flow data | dot -Tsvg > f.svg
  gisel rules list mine.ron --format dot | dot -Tsvg > rules.svg";

#[derive(Clone, Copy, clap::ValueEnum)]
enum Flow {
    /// Blocks, and the branches between them
    Control,
    /// Instructions, and the values between them
    Data,
}

/// Draw functions, as one Graphviz graph each
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The MIR to read, or - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// What to draw
    #[arg(long, default_value = "control")]
    flow: Flow,
    /// Draw this function alone
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Where to write the graphs, or - for standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
}

pub(crate) fn run(args: Args, io: &mut Console) -> Result<Status> {
    let module = Module::new(files::read_source(&args.file)?)?;
    if let Some(name) = &args.function {
        program::require_function(&module, module.source().name(), name)?;
    }
    let mut graphs = String::new();
    for document in
        module.documents().filter(|document| args.function.iter().all(|name| *name == document.name()))
    {
        let draw = match args.flow {
            Flow::Control => dot::control_flow,
            Flow::Data => dot::data_flow,
        };
        draw(&document.read()?, &mut graphs)?;
    }
    files::write_output(&args.output, [graphs], io)?;
    Ok(Status::Success)
}
