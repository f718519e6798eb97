//! `gisel run`.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use gisel::diagnostic::Diagnostic;
use gisel::mir::{Bits, Function, Llt, Name, Properties};
use gisel::semantics::interpret::{Datum, End, Program, Setup, Site, parameters};
use gisel::text::{self, Module};

use crate::console::Console;
use crate::{Status, files, program};

const EXAMPLES: &str = "\
Examples:
  gisel run f.mir --function gcd 84 36
  gisel run f.mir --function dot '<1,2,3,4>' 1.5 poison
  gisel run f.mir -- -inf -0x80               a minus sign before other than digits needs `--`
  gisel run program.mir                       run `main`, or the only function

Exit status: 0 it returned; 1 undefined behaviour or a trap; 3 the interpreter couldn't finish.";

/// Interpret a function of generic MIR
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The MIR to read, or - for standard input
    file: PathBuf,
    /// The arguments, in registers and then on the stack: 7, -1, 0xff, 1.5, true, poison or <1,2>
    #[arg(allow_negative_numbers = true)]
    args: Vec<String>,
    /// The function to run [default: the only one, else main]
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Fill undefined bits from this seed, and not with zeros
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Stop after this many instructions
    #[arg(long, value_name = "N", default_value_t = 100_000_000)]
    fuel: u64,
}

pub(crate) fn run(args: Args, io: &mut Console) -> Result<Status> {
    let module = Module::new(files::read_source(&args.file)?)?;
    let functions = program::functions(&module)?;
    let name = match (&args.function, functions.as_slice()) {
        (Some(name), _) => name.as_str(),
        (None, [only]) => &only.header.name,
        (None, _) => "main",
    };
    let find = |name: &str| functions.iter().find(|f| f.header.name == name);
    let f = find(name).ok_or_else(|| {
        let error = Diagnostic::error(format!("{} has no function `{name}`", module.source().name()));
        error
            .suggest(name, functions.iter().map(|f| f.header.name.as_str()))
            .help("--function names the one to run")
    })?;
    ensure!(!f.header.properties.contains(Properties::FAILED_ISEL), "LLVM did not translate `{name}`");
    let mut setup = arguments(f, &args.args)?.fuel(args.fuel);
    for ((register, ty), word) in parameters(f).into_iter().zip(&args.args) {
        if is_float(register, ty) && word.parse::<i32>().is_ok_and(|number| number != 0) {
            let warning = Diagnostic::error(format!("`{word}` gives ${register} the bits of that integer"));
            io.report(
                &warning
                    .into_warning()
                    .help(format!("the float is `{word}.0`; hexadecimal bits get no warning")),
            );
        }
    }
    if let Some(seed) = args.seed {
        setup = setup.choices(seed);
    }
    let program =
        Program::new(program::machine(&module)).with_functions(&functions).with_globals(module.ir());
    let run = program.run(f, &setup);

    io.out.write_all(run.output())?;
    for (register, value) in run.results() {
        writeln!(io.out, "${register} = {value}{}", other_reading(*register, value))?;
    }
    let mut report = |site: Option<Site>, diagnostic: Diagnostic| {
        let place = site.and_then(|site| Some((find(site.function.as_str())?, site.inst)));
        io.report(
            &place.into_iter().fold(diagnostic, |diagnostic, (f, inst)| text::locate(f, inst, diagnostic)),
        );
    };
    let status = match run.end() {
        End::Returned | End::Exited(0) => Status::Success,
        End::Unsupported(_) | End::OutOfFuel => Status::Undecided,
        _ => Status::Failed,
    };
    if status != Status::Success {
        report(run.last(), Diagnostic::error(format!("`{name}` {}", run.end())));
    }
    if run.poison_source().is_some() {
        report(run.poison_source(), Diagnostic::error("the poison arises here").into_warning());
    }
    if !run.is_determined() {
        report(
            None,
            Diagnostic::error("undefined bits decided a branch or an address, so another --seed may differ")
                .into_warning(),
        );
    }
    Ok(status)
}

/// A scalar in a vector register is most likely a float.
fn is_float(register: Name, ty: Llt) -> bool {
    let is_in = |file| register.as_str().strip_prefix(file).is_some_and(|n| n.parse::<u8>().is_ok());
    ty.is_scalar() && ["xmm", "d", "s", "f"].into_iter().any(is_in)
}

fn other_reading(register: Name, value: &Datum) -> String {
    match (value.to_bits().and_then(|bits| bits.to_u64()).filter(|_| is_float(register, value.ty)), value.ty)
    {
        (Some(bits), Llt::S32) => format!(" ({:?} as a float)", f32::from_bits(bits as u32)),
        (Some(bits), Llt::S64) => format!(" ({:?} as a float)", f64::from_bits(bits)),
        _ => String::new(),
    }
}

fn arguments(f: &Function, words: &[String]) -> Result<Setup> {
    let registers = parameters(f);
    let mut slots: Vec<_> =
        f.header.frame.fixed.iter().filter(|slot| (1..=64).contains(&slot.size)).collect();
    slots.sort_by_key(|slot| slot.offset);
    if words.len() != registers.len() + slots.len() {
        let in_registers = registers.iter().map(|(name, ty)| format!("{ty} in ${name}"));
        let wanted: Vec<_> =
            in_registers.chain(slots.iter().map(|slot| format!("s{} on the stack", 8 * slot.size))).collect();
        bail!(
            "`{}` takes {} arguments ({}), but has {}",
            f.header.name,
            wanted.len(),
            wanted.join(", "),
            words.len()
        );
    }
    let mut setup = Setup::exact();
    for ((name, ty), word) in registers.iter().zip(words) {
        setup = setup.register(*name, value(word, *ty)?);
    }
    for (slot, word) in slots.iter().zip(&words[registers.len()..]) {
        setup = setup.stack_argument(slot.offset, value(word, Llt::scalar(8 * slot.size as u32))?);
    }
    Ok(setup)
}

fn value(word: &str, ty: Llt) -> Result<Datum> {
    let lanes = word.trim().trim_start_matches('<').trim_end_matches('>').split(',');
    let lanes: Result<Vec<_>> = lanes.map(|text| lane(text.trim(), ty.width())).collect();
    let lanes = lanes.with_context(|| format!("`{word}` is no value of {ty}"))?;
    ensure!(
        lanes.len() == 1 || lanes.len() == ty.lanes() as usize,
        "`{word}` doesn't have the lanes of {ty}"
    );
    Ok(Datum::from_lanes(ty, lanes.into_iter().cycle()))
}

fn lane(text: &str, width: u32) -> Result<Option<Bits>> {
    let (numerals, radix) = match text.strip_prefix(['-', '+']).unwrap_or(text) {
        "poison" => return Ok(None),
        "true" => ("1", 10),
        "false" => ("0", 10),
        number => number.strip_prefix("0x").map_or((number, 10), |hex| (hex, 16)),
    };
    let digits: Option<Vec<u32>> = numerals.chars().map(|numeral| numeral.to_digit(radix)).collect();
    let Some(digits) = digits.filter(|digits| !digits.is_empty()) else {
        let float: f64 = text.parse().map_err(|_| anyhow!("it is no number"))?;
        let nearest = if width == 32 { f64::from(float as f32) } else { float };
        return gisel::rule::eval::float_bits(nearest, width)
            .map(Some)
            .context("no float of that width holds it");
    };
    // Five more bits hold one digit too many, and a sign.
    let wide = |value: u32| Bits::new(width + 5, value.into());
    let mut value = wide(0);
    for digit in digits {
        value = value.mul(&wide(radix)).add(&wide(digit));
        ensure!(value.lshr(width).is_zero(), "it doesn't fit");
    }
    if text.starts_with('-') {
        value = value.neg();
        ensure!(value.is_zero() || value.ashr(width - 1).is_ones(), "it doesn't fit");
    }
    Ok(Some(value.zext_or_trunc(width)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_of_any_length_is_exact_or_refused() {
        let two_to_128 = "340282366920938463463374607431768211456";
        assert_eq!(lane(two_to_128, 256).unwrap(), Some(Bits::new(256, 1).shl(128)));
        for (text, width, bits) in
            [("-128", 8, 128), ("0xff", 8, 255), ("-0", 8, 0), ("true", 1, 1), ("-1", 1, 1)]
        {
            assert_eq!(lane(text, width).unwrap(), Some(Bits::new(width, bits)), "{text}");
        }
        for (text, width) in
            [(two_to_128, 128), (two_to_128, 64), ("-129", 8), ("256", 8), ("0x", 8), ("", 8)]
        {
            assert!(lane(text, width).is_err(), "{text}");
        }
    }
}
