//! Instruction signatures, which read like MIR: `gr32 = ADD32ri gr32, imm32`.

use super::table::{InstructionSet, Place};
use crate::mir::{Name, Opcode};

/// The parts of a signature.
pub(super) struct Signature<'a> {
    pub(super) results: Vec<Place>,
    pub(super) opcode: &'a str,
    pub(super) operands: Vec<Place>,
}

impl<'a> Signature<'a> {
    pub(super) fn parse(text: &'a str, set: &InstructionSet) -> Result<Signature<'a>, String> {
        let (results, rest) = text.split_once('=').unwrap_or(("", text));
        let (opcode, operands) = rest.trim().split_once(char::is_whitespace).unwrap_or((rest.trim(), ""));
        if opcode.is_empty() || !opcode.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Err(format!("`{text}` does not read as `results = OPCODE operands`"));
        }
        if Opcode::lookup(opcode).is_some_and(Opcode::is_generic) {
            return Err(format!("`{opcode}` is generic, and selection must leave no such instruction"));
        }
        let places = |list: &str| -> Result<Vec<Place>, String> {
            list.split(',')
                .map(str::trim)
                .filter(|word| !word.is_empty())
                .map(|word| place(word, set))
                .collect()
        };
        let results = places(results)?;
        if !results.iter().all(|result| matches!(result, Place::Register(_, None) | Place::Fixed(..))) {
            return Err(format!("each result of `{opcode}` must be a register class or a `$register`"));
        }
        if !results.is_sorted_by_key(|result| matches!(result, Place::Fixed(..))) {
            return Err(format!("the `$register` results of `{opcode}` must come last"));
        }
        let operands = places(operands)?;
        if set.address.is_none()
            && operands.iter().any(|place| matches!(place, Place::Memory | Place::Load(_)))
        {
            return Err(format!("`{opcode}` takes an address, but the table has no `Address` record"));
        }
        Ok(Signature { results, opcode, operands })
    }
}

fn place(word: &str, set: &InstructionSet) -> Result<Place, String> {
    let class = |name: &str| {
        set.class_named(Name::new(name.trim())).ok_or_else(|| format!("there is no register class `{name}`"))
    };
    let sized = |prefix: &str| word.strip_prefix(prefix).and_then(|digits| digits.parse::<u32>().ok());
    Ok(if let Some(register) = word.strip_prefix('$').map(Name::new) {
        let class =
            set.registers.get(&register).ok_or_else(|| format!("no class lists the register `{word}`"))?;
        Place::Fixed(register, *class)
    } else if let Some(index) = word.strip_prefix("%subreg.") {
        Place::Index(Name::new(index))
    } else if let Some(name) = word.strip_prefix("undef ") {
        Place::Undefined(class(name)?)
    } else if let Some((name, index)) = word.split_once('.') {
        Place::Register(class(name)?, Some(Name::new(index)))
    } else if let Ok(number) = word.parse() {
        Place::Number(number)
    } else if let Some(bits @ 1..=64) = sized("imm") {
        Place::Immediate(bits as u8)
    } else if let Some(bits) = sized("load") {
        Place::Load(bits)
    } else {
        match word {
            "imm" => Place::Immediate(64),
            "mem" => Place::Memory,
            "any" => Place::Any,
            _ => Place::Register(class(word)?, None),
        }
    })
}
