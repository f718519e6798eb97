//! What a function's IR instructions say that its MIR doesn't. They are found by searching, not by parsing.

use std::iter::from_fn;

use memchr::{memmem, memrchr};
use rustc_hash::FxHashSet;

use super::{called_name, words};
use crate::mir::{Global, Name};
use crate::text::float::FORMATS;
use crate::text::yaml::lines;

/// What an instruction says of its function, given the rest of its line.
type Mark = fn(&mut Global, &str);

/// Whether the text before a match on its line shows that the match is what it seems.
type Guard = fn(&str) -> bool;

/// A mark, with the rest of its line.
pub(super) type Found<'a> = (Mark, &'a str);

/// The instructions that matter.
const MARKS: [(&str, Guard, Mark); 10] = [
    (" landingpad ", is_at_opcode, |global, _| global.has_landing_pad = true),
    (" musttail call ", is_at_opcode, |global, _| global.has_must_tail = true),
    (" notail call ", is_at_opcode, |global, _| global.has_no_tail = true),
    (" va_arg ", is_at_opcode, |global, rest| {
        global.has_float_va_arg |=
            words(rest).any(|word| FORMATS.iter().any(|format| word.trim_end_matches(',') == format.0));
    }),
    ("...) ", is_at_opcode, |global, rest| match words(rest).nth(1).and_then(called_name) {
        Some(callee) => _ = global.variadic_callees.insert(Name::new(callee)),
        None => global.has_indirect_variadic_call = true,
    }),
    (" switch i", is_at_opcode, |global, rest| {
        let width = words(rest).nth(1).and_then(|ty| ty.strip_prefix('i')?.parse().ok());
        global.widest_switch = global.widest_switch.max(width.unwrap_or(0));
    }),
    (" returns_twice", is_in_real_call, RETURNS_TWICE),
    (" [ \"", is_in_real_call, |global, _| global.unmet_need = Some("the operand bundle of a call")),
    (", !pcsections ", is_in_instruction, |global, _| {
        global.unmet_need = Some("a list of its instructions' addresses");
    }),
    // The translator gives the old lane, not the new one.
    ("@llvm.vector.insert.v1", is_in_instruction, |global, rest| {
        let has_more_lanes =
            rest.split_once(".v1").is_some_and(|(_, ty)| ty.starts_with(|c: char| c.is_ascii_digit()));
        if !has_more_lanes {
            global.unmet_need = Some("an insertion into a vector of one lane");
        }
    }),
];

const RETURNS_TWICE: Mark = |global, _| global.has_call_that_returns_twice = true;

fn is_at_opcode(before: &str) -> bool {
    !before.contains(['@', ';', '!'])
}

fn is_in_instruction(before: &str) -> bool {
    let mut outside_strings = before.split('"').step_by(2);
    !before.trim_ascii_start().starts_with(['@', '!']) && !outside_strings.any(|code| code.contains(';'))
}

/// Whether the line calls something other than an intrinsic.
fn is_in_real_call(before: &str) -> bool {
    let mut call = words(before).skip_while(|&word| word != "call").peekable();
    is_in_instruction(before) && call.peek().is_some() && !call.any(|word| word.starts_with("@llvm."))
}

/// From the first `needle` of each line that passes `guard`, to the end of that line.
fn search<'a>(mut text: &'a str, needle: &'a str, guard: Guard) -> impl Iterator<Item = &'a str> {
    let finder = memmem::Finder::new(needle);
    let split_line = move || {
        let (before, after) = text.split_at(finder.find(text.as_bytes())?);
        let rest = lines(after).next()?;
        text = &after[rest.len()..];
        Some((&before[memrchr(b'\n', before.as_bytes()).map_or(0, |newline| newline + 1)..], rest))
    };
    from_fn(split_line).filter_map(move |(before, rest)| guard(before).then_some(rest))
}

/// The instructions of `piece` that matter by themselves.
pub(super) fn find(piece: &str) -> Vec<Found<'_>> {
    let found = |(needle, guard, mark)| search(piece, needle, guard).map(move |rest| (mark, rest));
    MARKS.into_iter().flat_map(found).collect()
}

/// The calls in `piece` that name one of the `functions` or attribute `groups` that return twice.
pub(super) fn find_returning_twice<'a>(
    piece: &'a str,
    functions: &FxHashSet<&str>,
    groups: &FxHashSet<&str>,
) -> Vec<Found<'a>> {
    let is_named = |word: &str| {
        groups.contains(word.trim_end_matches(','))
            || called_name(word).is_some_and(|callee| functions.contains(callee))
    };
    let calls = search(piece, " call ", is_at_opcode);
    calls.filter(|rest| words(rest).any(is_named)).map(|rest| (RETURNS_TWICE, rest)).collect()
}
