//! `gisel legality`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use gisel::diagnostic::Diagnostic;
use gisel::legality::{Action, EntryId, Legality, Table};
use gisel::mir::{Arity, Llt, Opcode, Types};
use gisel::pass::Target;
use gisel_target_x86::X86;

use crate::console::Console;
use crate::{Status, files};

const EXAMPLES: &str = "\
Examples:
  gisel legality --cpu x86-64-v3              the legal types of every opcode
  gisel legality G_ADD                        its rows, in the order that they are tried
  gisel legality G_ZEXT s64 s3                the action at those types
  gisel legality G_ZEXTLOAD s32 p0 --memory s8";

/// Show what the legality table says
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A generic opcode, such as G_ADD
    opcode: Option<String>,
    /// Its type at each type index, such as s32, p0 or v4s32; the last one repeats
    #[arg(value_name = "TYPE")]
    types: Vec<Llt>,
    /// The type that it accesses in memory [default: its first type]
    #[arg(long, value_name = "TYPE", requires = "types")]
    memory: Option<Llt>,
    /// The CPU level
    #[arg(long, value_parser = PossibleValuesParser::new(X86::cpus()), default_value = "x86-64")]
    cpu: String,
    /// Use this legality table: a file, or a folder of them
    #[arg(long, value_name = "FILE")]
    legality: Option<PathBuf>,
}

pub(crate) fn run(args: Args, io: &mut Console) -> Result<Status> {
    let table = match &args.legality {
        Some(path) => files::read_table(path)?,
        None => X86.legality().expect("x86 has a table").clone(),
    };
    let legality = table.for_features(&X86::cpu_features(&args.cpu));
    let generic = || Opcode::all().filter(|opcode| opcode.is_generic());
    let Some(name) = &args.opcode else {
        let registers = register_types(&legality);
        for opcode in generic() {
            writeln!(io.out, "{opcode:36} {}", legal_types(&legality, &registers, opcode))?;
        }
        return Ok(Status::Success);
    };
    let opcode = generic().find(|opcode| opcode.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
        Diagnostic::error(format!("there is no generic opcode `{name}`"))
            .suggest(name, generic().map(Opcode::name))
    })?;
    if args.types.is_empty() {
        for &row in table.rows(opcode) {
            writeln!(io.out, "{}", show_row(&table, row))?;
        }
        if table.rows(opcode).is_empty() {
            writeln!(io.out, "{opcode} has no rows, and so is unsupported")?;
        }
        return Ok(Status::Success);
    }

    let types = complete(&legality, opcode, &args.types)?;
    let memory = args.memory.map(|ty| legality.machine().resize_pointers(ty));
    let decision = legality.query(opcode, &types, memory);
    writeln!(io.out, "{opcode} {}: {}", spell(&types), decision.action)?;
    if let Some(row) = decision.entry {
        writeln!(io.out, "  {}", show_row(&table, row))?;
    }
    for exception in legality.exceptions(opcode, &types, memory) {
        let row = exception.entry.map(|row| show_row(&table, row)).unwrap_or_default();
        writeln!(io.out, "but on a condition: {}\n  {row}", exception.action)?;
    }
    Ok(Status::Success)
}

fn show_row(table: &Table, row: EntryId) -> String {
    let (source, span) = table.place(row);
    let words: Vec<&str> = table.text(row).split_whitespace().collect();
    format!("{}  {}", source.position(span), words.join(" "))
}

fn spell(types: &Types) -> String {
    let spelt: Vec<String> = types.iter().filter(|&&ty| ty != Llt::UNTYPED).map(Llt::to_string).collect();
    spelt.join(", ")
}

/// Whether `opcode` accepts `types`, with as many repeated operands as they call for.
fn check(opcode: Opcode, types: &Types) -> Result<(), gisel::mir::TypeError> {
    let (first, second) = (types[0].size(), types[1].size().max(1));
    let pieces = match opcode.info().arity {
        Arity::RepeatDefs => second / first.max(1),
        _ if opcode == Opcode::G_BUILD_VECTOR_TRUNC => types[0].lanes(),
        _ => first / second,
    };
    opcode.check_types(types, pieces as usize)
}

/// A type for each of the opcode's indices, with the table's pointer width.
fn complete(legality: &Legality, opcode: Opcode, given: &[Llt]) -> Result<Types> {
    let count = opcode.info().kinds.len();
    ensure!(given.len() <= count, "{opcode} has {count} type indices, but {} types are given", given.len());
    let mut types = Types::default();
    for (index, ty) in types[..count].iter_mut().enumerate() {
        *ty = legality.machine().resize_pointers(given[index.min(given.len() - 1)]);
    }
    check(opcode, &types)
        .map_err(|error| anyhow::anyhow!("there is no {opcode} {}: {error}", spell(&types)))?;
    Ok(types)
}

/// The usual types that fit one of the table's registers.
fn register_types(legality: &Legality) -> Vec<Llt> {
    let scalars = [1, 8, 16, 32, 64, 80, 128].map(Llt::scalar);
    let elements = scalars.into_iter().chain([Llt::pointer(0, legality.machine().pointer_width)]);
    let types = (0..=6).flat_map(|log| elements.clone().map(move |element| Llt::vector(1 << log, element)));
    let mut types: Vec<Llt> = types.filter(|&ty| legality.is_register_type(ty)).collect();
    types.sort_by_key(|ty| if ty.is_vector() { (ty.size(), ty.width()) } else { (0, 0) });
    types
}

/// Each combination of `registers` at which `opcode` is legal. A `?` marks one that is so on a condition.
fn legal_types(legality: &Legality, registers: &[Llt], opcode: Opcode) -> String {
    let mut combinations = vec![Types::default()];
    for index in 0..opcode.info().kinds.len() {
        let extend = |types: Types| {
            registers
                .iter()
                .map(move |&ty| std::array::from_fn(|place| if place == index { ty } else { types[place] }))
        };
        combinations = combinations.into_iter().flat_map(extend).collect();
    }
    let extends = matches!(opcode, Opcode::G_ZEXTLOAD | Opcode::G_SEXTLOAD);
    let describe = |types: &Types| {
        let memory = extends.then_some(Llt::S8);
        check(opcode, types).ok().filter(|()| Some(types[0]) != memory)?;
        let exceptions = legality.exceptions(opcode, types, memory);
        let mark = match legality.is_legal(opcode, types, memory) {
            true => "",
            false => exceptions.iter().any(|exception| exception.action == Action::Legal).then_some("?")?,
        };
        let spelt = if types[0] == Llt::UNTYPED { "legal".to_owned() } else { spell(types) };
        Some(if spelt.contains(',') { format!("({spelt}){mark}") } else { format!("{spelt}{mark}") })
    };
    let legal: Vec<String> = combinations.iter().filter_map(describe).collect();
    if legal.is_empty() { "-".to_owned() } else { legal.join(" ") }
}
