//! A second target, made of three RON files and the public API: the core of 64-bit RISC-V.
//!
//! `cargo run -p gisel-rules --example riscv [FILE]` selects generic MIR, by default `sample.mir`.

use std::error::Error;

use gisel::diagnostic::{Diagnostic, Source};
use gisel::legality::Table;
use gisel::mir::{Function, Machine};
use gisel::pass::{Pipeline, Target};
use gisel::rule::RuleSet;
use gisel::rule::selection::InstructionSet;
use gisel::text::{self, Module};
use gisel::verify::verify;

struct RiscV {
    legality: Table,
    instructions: InstructionSet,
    rules: RuleSet,
}

impl RiscV {
    fn load() -> Result<RiscV, Diagnostic> {
        let legality = Table::parse(&[Source::new("legality.ron", include_str!("legality.ron"))])?;
        let instructions =
            InstructionSet::load(&[Source::new("instructions.ron", include_str!("instructions.ron"))])?;
        let mut rules = gisel_rules::built_in().clone();
        let patterns = Source::new("patterns.ron", include_str!("patterns.ron"));
        rules.load(&patterns, Some(&instructions)).map_err(|mut errors| errors.remove(0))?;
        Ok(RiscV { legality, instructions, rules })
    }
}

impl Target for RiscV {
    fn machine(&self) -> Machine {
        *self.legality.machine()
    }

    fn legality(&self) -> Option<&Table> {
        Some(&self.legality)
    }

    fn rules(&self) -> &RuleSet {
        &self.rules
    }

    fn instructions(&self) -> Option<&InstructionSet> {
        Some(&self.instructions)
    }
}

/// The functions of `mir`, selected.
fn select(name: &str, mir: &str) -> Result<Vec<Function>, Box<dyn Error>> {
    let (target, module) = (RiscV::load()?, Module::new(Source::new(name, mir))?);
    let pipeline = Pipeline::new(&target);
    let select = |document: text::Document<'_>| {
        let mut f = document.read()?;
        verify(&f)?;
        pipeline.run(&mut f, module.info())?;
        Ok(f)
    };
    module.documents().map(select).collect()
}

fn main() -> Result<(), String> {
    let selected = match std::env::args().nth(1) {
        Some(path) => std::fs::read_to_string(&path).map_err(Into::into).and_then(|mir| select(&path, &mir)),
        None => select("sample.mir", include_str!("sample.mir")),
    };
    let functions = selected.inspect_err(|error| eprintln!("{error}")).map_err(|_| "nothing was selected")?;
    functions.iter().for_each(|f| print!("{}", text::print_function(f)));
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::io::Write;
    use std::process::{Command, Stdio};

    use gisel::mir::Operand;

    use super::*;

    /// What the straight-line code of `f` returns.
    fn emulate(f: &Function, arguments: [i64; 3]) -> i64 {
        let register = |name| Operand::phys(gisel::mir::Name::new(name));
        let mut values: HashMap<_, _> =
            ["x10", "x11", "x12"].map(register).into_iter().zip(arguments).collect();
        values.insert(register("x0"), 0);
        for inst in f.insts().filter(|&inst| !f.results(inst).is_empty()) {
            let value = |index: usize| {
                f.args(inst).get(index).map_or(0, |arg| arg.imm().unwrap_or_else(|| values[arg]))
            };
            let (a, b) = (value(0), value(1));
            let result = match f.opcode(inst).name().replace('I', "").as_str() {
                "COPY" => a,
                "ADD" => a.wrapping_add(b),
                "SUB" => a.wrapping_sub(b),
                "AND" => a & b,
                "OR" => a | b,
                "XOR" => a ^ b,
                "SLL" => a << (b & 63),
                "SRL" => (a as u64 >> (b & 63)) as i64,
                "SRA" => a >> (b & 63),
                "SLT" => (a < b).into(),
                "SLTU" => ((a as u64) < b as u64).into(),
                other => panic!("{other} is not emulated"),
            };
            values.insert(f.results(inst)[0], result);
        }
        values[&register("x10")]
    }

    #[test]
    fn the_sample_computes_what_it_did() {
        let f =
            &select("sample.mir", include_str!("sample.mir")).unwrap_or_else(|error| panic!("{error}"))[0];
        for x in [0, 1, -1, 0x7ff, 0x800, i64::MIN, 0x1234_5678_9abc] {
            for (low, high) in [(i64::MIN, i64::MAX), (-5, 5), (0, 1 << 62)] {
                let clamped = x.wrapping_add(0x0123_4567_89ab_cdef).rotate_left(13).clamp(low, high);
                assert_eq!(emulate(f, [x, low, high]), clamped.wrapping_add(x << 52 >> 51));
            }
        }
    }

    #[test]
    fn an_int_argument_comes_with_a_hint() {
        let mir = "%x:_(s64) = COPY $x10\n%int:_(s64) = G_ASSERT_SEXT %x, 32\n$x10 = COPY %int";
        assert_eq!(emulate(&select("int.mir", mir).unwrap()[0], [-5, 0, 0]), -5);
    }

    #[test]
    fn llc_verifies_the_sample_and_allocates_its_registers() {
        let f = &select("sample.mir", include_str!("sample.mir")).unwrap()[0];
        let mut llc = Command::new("timeout");
        llc.args([
            "60",
            "llc-22",
            "-mtriple=riscv64",
            "-x=mir",
            "-start-before=finalize-isel",
            "-verify-machineinstrs",
        ]);
        let mut llc = llc.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        llc.stdin.take().unwrap().write_all(text::print_function(f).as_bytes()).unwrap();
        let output = llc.wait_with_output().unwrap();
        assert!(output.status.success() && String::from_utf8_lossy(&output.stdout).contains("\tslt\t"));
    }
}
