//! Mutations of whole words and lines. libFuzzer's own change bytes, and few of those get past the reader.

use fastrand::Rng;
use gisel::mir::{Opcode, Slot};

const WIDTHS: [u32; 16] = [1, 2, 3, 7, 8, 13, 16, 24, 32, 33, 48, 64, 65, 80, 128, 256];
const NUMBERS: [i128; 16] =
    [-1, 0, 1, 2, 3, 4, 5, 8, 16, 31, 32, 64, 255, 1 << 31, u32::MAX as i128, i64::MIN as i128];

/// Changes the first `size` bytes of `data`, and returns the new size.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    let text = std::str::from_utf8(&data[..size]).ok();
    let mutated = text.and_then(|text| match rng.u8(..8) {
        0..4 => replace_word(text, &mut rng),
        4 => interpose(text, &mut rng).or_else(|| replace_word(text, &mut rng)),
        5 => move_line(text, &mut rng),
        _ => None,
    });
    match mutated.filter(|text| text.len() <= max_size.min(data.len())) {
        Some(text) => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
}

/// Replaces a word with another of its kind. A width changes everywhere, so that the types still agree.
fn replace_word(text: &str, rng: &mut Rng) -> Option<String> {
    let is_letter = |c: char| c.is_ascii_alphanumeric() || "_%$".contains(c);
    let words: Vec<&str> = text.split(|c| !is_letter(c)).filter(|word| !word.is_empty()).collect();
    let old = *rng.choice(&words)?;
    let is_number = |word: &str| word.parse::<u128>().is_ok();
    let new = match old.split_at(1) {
        ("s" | "i", width) if is_number(width) => {
            let new = rng.choice(WIDTHS)?;
            let retyped = text.replace(&format!("s{width}"), &format!("s{new}"));
            return Some(retyped.replace(&format!("i{width} "), &format!("i{new} ")));
        }
        _ if is_number(old) && text.contains(&format!("<{old} x")) && rng.bool() => {
            return Some(text.replace(&format!("<{old} x"), &format!("<{} x", rng.choice(WIDTHS)?)));
        }
        _ if is_number(old) => rng.choice(NUMBERS)?.to_string(),
        _ if old.starts_with("G_") => rng.choice(Opcode::all().collect::<Vec<_>>())?.name().to_owned(),
        ("%", _) => {
            rng.choice(words.iter().filter(|word| word.starts_with('%')).collect::<Vec<_>>())?.to_string()
        }
        _ => rng.choice(&words)?.to_string(),
    };
    let start = old.as_ptr().addr() - text.as_ptr().addr();
    Some([&text[..start], &new, &text[start + old.len()..]].concat())
}

/// Passes a register through one more instruction on the way to its users. The reader infers the new types.
fn interpose(text: &str, rng: &mut Rng) -> Option<String> {
    let results = text.split_inclusive('\n').filter_map(|line| {
        let (name, rest) = line.trim_start().split_once(":_(")?;
        Some((line, name, rest.split_once(") = ")?.0)).filter(|_| name.starts_with('%'))
    });
    let results: Vec<_> = results.collect();
    let index = rng.choice(0..results.len())?;
    let (line, name, ty) = results[index];
    let id = rng.u16(..);
    let width = ty.trim_end_matches('>').rsplit('s').next()?;
    let mut added = format!("  %k{id}:_(s{width}) = G_CONSTANT i{width} {}\n", rng.choice(NUMBERS)?);
    let mut operands: Vec<String> =
        results[..index].iter().filter(|r| r.2 == ty).map(|r| r.1.to_owned()).collect();
    operands.extend([format!("%old{id}"), format!("%k{id}")]);
    let takes_registers = |opcode: &Opcode| {
        let info = opcode.info();
        info.defs.len() == 1
            && !info.uses.is_empty()
            && info.uses.iter().all(|slot| matches!(slot, Slot::Reg(_)))
    };
    let opcode = rng.choice(Opcode::all().filter(takes_registers).collect::<Vec<_>>())?;
    added += &format!("  {name}:_({ty}) = {opcode} %old{id}");
    for _ in 1..opcode.info().uses.len() {
        added += &format!(", {}", rng.choice(&operands)?);
    }
    Some(text.replacen(line, &format!("{}{added}\n", line.replacen(name, &format!("%old{id}"), 1)), 1))
}

/// Drops, repeats or moves a line.
fn move_line(text: &str, rng: &mut Rng) -> Option<String> {
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    let line = lines.remove(rng.choice(0..lines.len())?);
    for _ in 0..rng.u8(..3) {
        lines.insert(rng.usize(..=lines.len()), line);
    }
    Some(lines.concat())
}
