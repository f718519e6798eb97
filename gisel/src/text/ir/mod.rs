//! Finds what passes need to know in the embedded LLVM IR, without parsing its functions' bodies.

mod marks;

use std::iter::from_fn;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::yaml::{lines, offset};
use super::{PIECE, pieces_for_each_task};
use crate::mir::{Attributes, Endianness, Global, Llt, ModuleInfo, Name, TlsModel};

/// How the architectures with 32-bit pointers start, for a module without a data layout.
const NARROW_TRIPLES: [&str; 12] = [
    "i386", "i486", "i586", "i686", "arm-", "armv", "thumb", "mips-", "mipsel-", "powerpc-", "riscv32",
    "wasm32",
];

/// The longest array whose elements are kept: one with an entry for each count of bits in a word.
const MAX_ELEMENTS: usize = 65;

/// The metadata of a symbol that is a plain number, and so doesn't move with the object.
const ABSOLUTE: &str = " !absolute_symbol ";

/// What one line says.
enum Statement<'a> {
    Flag(String, u64),
    /// Its line, and what [`function`] gives.
    Function(&'a str, (&'a str, Global, &'a str)),
    Group(&'a str, Attributes),
    Triple(Option<&'a str>),
    Layout(Option<&'a str>),
    Variable {
        name: Name,
        global: Global,
        is_large: bool,
    },
}

/// What `line` says, unless it is in a function's body.
fn statement(line: &str) -> Option<Statement<'_>> {
    match line.as_bytes() {
        [b'!', ..] => return flag(line).map(|(name, value)| Statement::Flag(name, value)),
        [b'@' | b'a' | b'd', ..] | [b't', b'a', b'r', ..] => {}
        _ => return None,
    }
    let mut words = words(line);
    Some(match words.next()? {
        "define" | "declare" => Statement::Function(line, function(line)?),
        "attributes" => {
            let inside = line.split_once('{').and_then(|(_, rest)| rest.rsplit_once('}'));
            Statement::Group(
                words.next().unwrap_or_default(),
                attributes(inside.unwrap_or_default().0).collect(),
            )
        }
        "target" => match (words.next(), line.split('"').nth(1)) {
            (Some("triple"), triple) => Statement::Triple(triple.filter(|triple| !triple.is_empty())),
            (_, layout) => Statement::Layout(layout),
        },
        name => Statement::Variable {
            name: Name::new(name.strip_prefix('@')?),
            global: variable(line),
            is_large: line.contains(r#", code_model "large""#),
        },
    })
}

/// `ir` in runs of whole lines, each of about [`PIECE`] bytes.
fn pieces(mut ir: &str) -> Vec<&str> {
    let next = || {
        let newline = ir.as_bytes().get(PIECE..).and_then(|rest| memchr::memchr(b'\n', rest));
        let piece;
        (piece, ir) = ir.split_at(newline.map_or(ir.len(), |length| PIECE + length + 1));
        (!piece.is_empty()).then_some(piece)
    };
    from_fn(next).collect()
}

/// The statements of `piece`, and its instructions that matter.
fn scan_piece(piece: &str) -> (Vec<Statement<'_>>, Vec<marks::Found<'_>>) {
    (lines(piece).map(str::trim_ascii_start).filter_map(statement).collect(), marks::find(piece))
}

pub(super) fn scan(ir: &str) -> ModuleInfo {
    let pieces = pieces(ir).into_par_iter().with_min_len(pieces_for_each_task(ir.len()));
    let (statements, mut marks): (Vec<_>, Vec<_>) = pieces.clone().map(scan_piece).unzip();
    let (mut info, mut groups, mut functions, mut layout) =
        (ModuleInfo::default(), FxHashMap::default(), Vec::new(), None);
    for statement in statements.into_iter().flatten() {
        match statement {
            Statement::Flag(name, value) => _ = info.flags.insert(name, value),
            Statement::Function(line, found) => functions.push((offset(ir, line), found)),
            Statement::Group(name, attributes) => _ = groups.insert(name, Arc::new(attributes)),
            Statement::Triple(triple) => info.triple = triple.map(str::to_owned),
            Statement::Layout(text) => layout = text,
            Statement::Variable { name, global, is_large } => {
                info.globals.insert(name, global);
                info.has_large_data |= is_large;
            }
        }
    }
    for (start, (_, global, tail)) in &mut functions {
        let stated = attributes(tail)
            .filter(|(key, _)| !key.ends_with("unnamed_addr") && !key.starts_with(['#', '!', '{']));
        let mut shared = words(tail).filter_map(|word| groups.get(word));
        global.attributes = shared.next().cloned().unwrap_or_default();
        for (key, value) in
            shared.flat_map(|group| Attributes::clone(group)).chain(stated).chain(convention(&ir[*start..]))
        {
            Arc::make_mut(&mut global.attributes).insert(key, value);
        }
    }
    let callees = returning_twice(functions.iter().map(|(_, (name, global, _))| (*name, &global.attributes)));
    let sites = returning_twice(groups.iter().map(|(name, group)| (*name, group)));
    if !callees.is_empty() || !sites.is_empty() {
        marks.par_extend(pieces.map(|piece| marks::find_returning_twice(piece, &callees, &sites)));
    }
    for (set, rest) in marks.into_iter().flatten() {
        if let Some(owner) =
            functions.partition_point(|function| function.0 < offset(ir, rest)).checked_sub(1)
        {
            set(&mut functions[owner].1.1, rest);
        }
    }
    info.globals.extend(functions.into_iter().map(|(_, (name, global, _))| (Name::new(name), global)));
    let is_used = |attribute| groups.values().any(|group| group.contains_key(attribute));
    info.has_untracked_calls = is_used("nocf_check");
    info.has_calls_that_save_nothing = is_used("no_callee_saved_registers");
    info.is_pie = info.flags.contains_key("PIE Level");
    data_layout(layout, &mut info);
    info
}

/// The names of those that have the attribute `returns_twice`.
fn returning_twice<'a, 'b>(
    named: impl Iterator<Item = (&'a str, &'b Arc<Attributes>)>,
) -> FxHashSet<&'a str> {
    named.filter(|(_, attributes)| attributes.contains_key("returns_twice")).map(|(name, _)| name).collect()
}

/// The calling convention of the function that `text` starts with, as an attribute, unless it is like C's.
fn convention(text: &str) -> Option<(String, String)> {
    let mut keywords = words(text).take_while(|word| !word.starts_with(['@', '%']));
    let named = keywords.find(|word| word.starts_with("cc") || word.ends_with("cc"))?;
    let is_like_c = matches!(named, "ccc" | "fastcc" | "x86_64_sysvcc");
    (!is_like_c).then(|| ("calling-convention".to_owned(), named.to_owned()))
}

/// The name and value of `!0 = !{i32 1, !"name", i32 2}`.
fn flag(line: &str) -> Option<(String, u64)> {
    let items = line.strip_suffix('}')?.split_once('{')?.1.strip_prefix("i32 ")?;
    let (name, value) = items.split_once(',')?.1.strip_prefix(" !\"")?.split_once("\", i32 ")?;
    Some((name.to_owned(), value.parse().ok()?))
}

/// The blank-separated words of a line, up to its comment. Strings and parentheses don't split.
fn words(mut rest: &str) -> impl Iterator<Item = &str> {
    from_fn(move || {
        rest = rest.trim_ascii_start();
        let (mut quoted, mut depth) = (false, 0usize);
        let end = rest.bytes().position(|byte| {
            quoted ^= byte == b'"';
            match byte {
                b'(' if !quoted => depth += 1,
                b')' if !quoted => depth = depth.saturating_sub(1),
                _ => {}
            }
            !quoted && depth == 0 && (byte.is_ascii_whitespace() || byte == b';')
        });
        let word;
        (word, rest) = rest.split_at(end.unwrap_or(rest.len()));
        (!word.is_empty()).then_some(word)
    })
}

fn attributes(text: &str) -> impl Iterator<Item = (String, String)> {
    words(text).map(|word| {
        let (key, value) = word.split_once(['=', '(']).unwrap_or((word, ""));
        (key.trim_matches('"').to_owned(), value.trim_matches(['"', ')']).to_owned())
    })
}

/// Applies one of the keywords before a global's type.
fn qualify(global: &mut Global, word: &str) {
    match word {
        "dso_local" | "private" | "internal" => global.is_dso_local = true,
        // An undefined weak symbol may be null, however hidden it is.
        "hidden" | "protected" => global.is_dso_local |= !global.is_extern_weak,
        "declare" | "external" | "available_externally" => global.is_defined = false,
        "extern_weak" => (global.is_defined, global.is_extern_weak) = (false, true),
        "alias" | "ifunc" => global.is_alias = true,
        "thread_local" => global.tls = Some(TlsModel::GeneralDynamic),
        "thread_local(localdynamic)" => global.tls = Some(TlsModel::LocalDynamic),
        "thread_local(initialexec)" => global.tls = Some(TlsModel::InitialExec),
        "thread_local(localexec)" => global.tls = Some(TlsModel::LocalExec),
        _ => {}
    }
}

fn alignment(text: &str) -> Option<u64> {
    words(text).skip_while(|&word| word != "align").nth(1)?.trim_end_matches(',').parse().ok()
}

fn variable(line: &str) -> Global {
    let after_strings = &line[line.rfind('"').map_or(0, |quote| quote + 1)..];
    let align = after_strings.rfind(", align ").and_then(|comma| alignment(&after_strings[comma..]));
    let mut global = Global { is_defined: true, align, ..Global::default() };
    for word in words(line) {
        qualify(&mut global, word);
        if matches!(word, "global" | "constant" | "alias" | "ifunc") {
            global.is_function = word == "ifunc";
            let (keywords, initializer) = line.split_at(offset(line, word) + word.len());
            let is_final = global.is_dso_local
                && !words(keywords)
                    .any(|word| matches!(word, "weak" | "linkonce" | "externally_initialized"));
            global.elements = (word == "constant" && is_final).then(|| elements(initializer)).flatten();
            break;
        }
    }
    global.is_dso_local &= !after_strings.contains(ABSOLUTE);
    global
}

/// Reads the start of ` [2 x i32] [i32 0, i32 1]`.
fn elements(initializer: &str) -> Option<(u32, Arc<[i64]>)> {
    let (count, rest) = initializer.trim_ascii_start().strip_prefix('[')?.split_once(" x i")?;
    let (width, rest) =
        rest.split_once(']').filter(|_| count.parse().is_ok_and(|n: usize| n <= MAX_ELEMENTS))?;
    let (items, _) = rest.trim_ascii_start().strip_prefix('[')?.split_once(']')?;
    let values = items.split(',').map(|item| item.split_ascii_whitespace().nth(1)?.parse().ok());
    Some((width.parse().ok()?, values.collect::<Option<_>>()?))
}

/// A function's name, what its keywords say, and the text after its parameters.
fn function(line: &str) -> Option<(&str, Global, &str)> {
    let mut global = Global { is_function: true, is_defined: true, ..Global::default() };
    let signature =
        words(line).inspect(|word| qualify(&mut global, word)).find(|word| word.starts_with('@'))?;
    let tail = &line[offset(line, signature) + signature.len()..];
    global.align = alignment(tail);
    global.is_dso_local &= !line.contains(ABSOLUTE);
    Some((called_name(signature)?, global, tail))
}

/// The name in `@name(...)`, with any quotes.
fn called_name(word: &str) -> Option<&str> {
    let name = word.strip_prefix('@')?;
    match name.strip_prefix('"') {
        Some(rest) => Some(&name[..rest.find('"')? + 2]),
        None => name.split('(').next(),
    }
}

fn data_layout(layout: Option<&str>, info: &mut ModuleInfo) {
    let triple = info.triple.as_deref().unwrap_or_default();
    if layout.is_none() && NARROW_TRIPLES.iter().any(|start| triple.starts_with(start)) {
        info.pointer_widths.push((0, 32));
    }
    for item in layout.unwrap_or_default().split('-') {
        if item == "E" {
            info.endianness = Endianness::Big;
        }
        let pointer = || {
            let mut parts = item.strip_prefix('p')?.split(':');
            let space = parts.next()?.trim_start_matches(char::is_alphabetic).parse().unwrap_or(0);
            Some((space, parts.next()?.parse().ok().filter(|width| (1..=Llt::MAX_WIDTH).contains(width))?))
        };
        info.pointer_widths.extend(pointer());
    }
}

/// The name by which operands, and [`ModuleInfo::globals`], know the function whose header says `name`.
pub(super) fn symbol_name(name: &str) -> Name {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
    if name.bytes().all(plain) && !name.starts_with(|c: char| c.is_ascii_digit()) {
        return Name::new(name);
    }
    let escape = |byte: u8| match byte {
        b'\\' => "\\\\".to_owned(),
        b' '..=b'~' if byte != b'"' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    Name::new(&format!("\"{}\"", name.bytes().map(escape).collect::<String>()))
}
