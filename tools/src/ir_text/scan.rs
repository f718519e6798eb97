//! Finding things in IR text as LLVM prints it.

use std::collections::HashSet;
use std::ops::Range;

use memchr::memmem;

/// The indentation of the IR in a MIR file.
pub(crate) const EMBEDDED: &str = "  ";

/// The bytes of `line` that are outside strings and comments, with their positions.
pub(crate) fn code(line: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut quoted = false;
    let outside = line.bytes().enumerate().filter(move |&(_, byte)| {
        quoted ^= byte == b'"';
        !quoted && byte != b'"'
    });
    outside.take_while(|&(_, byte)| byte != b';')
}

/// Each `@name` in `line`, with where it ends.
pub(super) fn globals(line: &str) -> impl Iterator<Item = (&str, usize)> {
    names(line, b"@")
}

/// The same for the names that start with any of `sigils`.
pub(crate) fn names<'a>(line: &'a str, sigils: &[u8]) -> impl Iterator<Item = (&'a str, usize)> {
    code(line).filter(|(_, byte)| sigils.contains(byte)).map(|(start, _)| {
        let rest = &line[start + 1..];
        let length = match rest.strip_prefix('"') {
            Some(quoted) => quoted.find('"').map(|length| length + 2),
            None => rest.find(|c: char| !c.is_ascii_alphanumeric() && !"-$._".contains(c)),
        };
        let end = start + 1 + length.unwrap_or(rest.len());
        (&line[start..end], end)
    })
}

/// The function that `line` declares, defines or calls by name, with where that name ends.
pub(crate) fn callee(line: &str) -> Option<(&str, usize)> {
    globals(line).find(|&(_, end)| line[end..].starts_with('('))
}

/// Where the keyword `word`, given with what stands on each side, is in `line`.
pub(super) fn keyword(line: &str, word: &str) -> Option<usize> {
    line.contains(word).then(|| {
        code(line).map(|(at, _)| at).find(|&at| line.as_bytes()[at..].starts_with(word.as_bytes()))
    })?
}

/// The functions that a `blockaddress` names.
pub(crate) fn addressed_functions(ir: &str) -> HashSet<&str> {
    let operands = memmem::find_iter(ir.as_bytes(), "blockaddress(@");
    operands.filter_map(|at| Some(globals(&ir[at..]).next()?.0)).collect()
}

/// `line` in two pieces that leave out `key` and the number after it.
pub(crate) fn without_number<'a>(line: &'a str, key: &str) -> [&'a str; 2] {
    let after = |at: usize| line[at + key.len()..].trim_start_matches(|c: char| c.is_ascii_digit());
    keyword(line, key).map_or([line, ""], |at| [&line[..at], after(at)])
}

/// `line` as texts that each end in one of `sigils`, with the number that follows. The last is the rest, with none.
pub(crate) fn numbers<'a>(line: &'a str, sigils: &'a [u8]) -> impl Iterator<Item = (&'a str, Option<usize>)> {
    let found = code(line).filter(|(_, byte)| sigils.contains(byte)).filter_map(|(at, _)| {
        let end = at + 1 + line[at + 1..].bytes().take_while(u8::is_ascii_digit).count();
        Some((at + 1..end, Some(line[at + 1..end].parse().ok()?)))
    });
    found.chain([(line.len()..line.len(), None)]).scan(0, |start, (digits, number)| {
        Some((&line[std::mem::replace(start, digits.end)..digits.start], number))
    })
}

/// Each function's definition in `ir`, and each other line that is more than a comment.
pub(crate) fn items(mut ir: &str) -> impl Iterator<Item = &str> {
    let items = std::iter::from_fn(move || {
        let end = if ir.starts_with("define ") { "\n}\n" } else { "\n" };
        let length = memmem::find(ir.as_bytes(), end.as_bytes()).map_or(ir.len(), |at| at + end.len());
        let item;
        (item, ir) = ir.split_at(length);
        Some(item).filter(|item| !item.is_empty())
    });
    items.filter(|item| !item.starts_with([';', '\n']))
}

/// Whether `text` starts with a definition that `llc` compiles.
pub(crate) fn is_compiled(text: &str) -> bool {
    text.strip_prefix("define ").is_some_and(|rest| !rest.starts_with("available_externally "))
}

/// Where a function's definition is in IR text.
pub(crate) struct Definition {
    /// Its first line, without the newline.
    pub(crate) head: Range<usize>,
    /// The lines between that and its closing brace, with the newline before them.
    pub(crate) body: Range<usize>,
}

/// The definitions that `llc` compiles in `ir`, whose lines start with `indent`.
pub(crate) fn definitions(ir: &str, indent: &str) -> Vec<Definition> {
    let (opening, closing) = (format!("\n{indent}define "), format!("\n{indent}}}\n"));
    let closings = memmem::Finder::new(&closing);
    let definition = |newline: usize| {
        let end = newline + 1 + ir[newline + 1..].find('\n')?;
        Some(Definition {
            head: newline + 1..end,
            body: end..end + closings.find(&ir.as_bytes()[end..])? + 1,
        })
    };
    let newlines = memmem::find_iter(ir.as_bytes(), &opening);
    newlines.filter(|newline| is_compiled(&ir[newline + 1 + indent.len()..])).map_while(definition).collect()
}
