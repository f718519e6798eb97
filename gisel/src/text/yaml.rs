//! The part of YAML that MIR headers use: maps, lists and scalars, in block or flow style.
//!
//! Every value is a slice of the input and is read only when asked for. So an unknown field passes
//! through as written, an error knows its place, and a header costs little more than finding its lines.
//! A YAML crate would scan and copy every byte, the IR and the bodies too, before the first function could go to
//! its thread. It would also refuse the tabs and loose indentation that typed bodies have.

use std::borrow::Cow;
use std::iter::{from_fn, successors};

/// Text that isn't what its place needs.
pub(super) struct Malformed<'a> {
    pub(super) at: &'a str,
    pub(super) expected: &'static str,
}

type Result<'a, T> = std::result::Result<T, Malformed<'a>>;

/// The distance from the start of `whole` to the start of `part`, which is a slice of it.
pub(super) fn offset(whole: &str, part: &str) -> usize {
    part.as_ptr() as usize - whole.as_ptr() as usize
}

/// The lines of `text`, without their newlines.
pub(super) fn lines(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]).map(move |end| {
        let line = &text[start..end];
        start = end + 1;
        line
    })
}

/// Whether the first line of `text` has only blanks and a comment.
pub(super) fn is_blank(text: &str) -> bool {
    matches!(
        text.bytes().find(|&byte| byte == b'\n' || !byte.is_ascii_whitespace()),
        None | Some(b'#' | b'\n')
    )
}

/// `text` from its first token on.
pub(super) fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_ascii_start();
        if !text.starts_with('#') {
            return text;
        }
        text = &text[text.find('\n').unwrap_or(text.len())..];
    }
}

/// The first newline of `bytes` from `start` on that may have at most `indent` spaces after it.
#[inline]
fn shallow_newline(bytes: &[u8], mut start: usize, indent: usize) -> Option<usize> {
    const CHUNK: usize = 32;
    // A document's fields are hundreds of indented lines long, which it is quicker to pass by than to find.
    while indent == 0
        && let Some(chunk) = bytes[start..].first_chunk::<{ CHUNK + 1 }>()
        && !(0..CHUNK).fold(false, |found, at| found | (chunk[at] == b'\n') & (chunk[at + 1] != b' '))
    {
        start += CHUNK;
    }
    memchr::memchr(b'\n', &bytes[start..]).map(|length| start + length)
}

/// Splits a block into its items: each is a line that is indented no further than the first, with the lines that
/// follow. `opens` must accept the text from that line on. `text` starts in `column`.
fn block_items(text: &str, column: usize, opens: impl Fn(&str) -> bool) -> impl Iterator<Item = &str> {
    let content = skip_blanks(text);
    let before = &text[..offset(text, content)];
    let indent = before.rfind('\n').map_or(column + before.len(), |newline| before.len() - newline - 1);
    let bytes = content.as_bytes();
    let newline = move |start| shallow_newline(bytes, start, indent);
    let mut starts = successors(newline(0), move |last| newline(last + 1)).filter_map(move |newline| {
        let depth = bytes[newline + 1..].iter().take(indent + 1).position(|&byte| byte != b' ')?;
        let start = newline + 1 + depth;
        (!is_blank(&content[start..]) && opens(&content[start..])).then_some(start)
    });
    let mut start = 0;
    from_fn(move || {
        let item = &content[start..starts.next().unwrap_or(content.len())];
        start += item.len();
        (!item.is_empty()).then_some(item)
    })
}

/// Gives `visit` each item of the `[...]` or `{...}` that `text` starts with.
fn flow_items<'a>(text: &'a str, mut visit: impl FnMut(&'a str) -> Result<'a, ()>) -> Result<'a, ()> {
    let bytes = text.as_bytes();
    let (mut start, mut at, mut depth) = (1, 1, 0usize);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\'' | b'"' => at += quoted_length(&text[at..]).map_or(0, |length| length - 1),
            b'#' if bytes[at - 1].is_ascii_whitespace() => at += text[at..].find('\n').unwrap_or(text.len()),
            b'[' | b'{' => depth += 1,
            b']' | b'}' if depth > 0 => depth -= 1,
            b']' | b'}' | b',' if depth == 0 => {
                let item = skip_blanks(&text[start..at]).trim_ascii_end();
                if !item.is_empty() {
                    visit(item)?;
                }
                if byte != b',' {
                    let rest = skip_blanks(&text[at + 1..]);
                    return if rest.is_empty() {
                        Ok(())
                    } else {
                        Err(Malformed { at: rest, expected: "a new field" })
                    };
                }
                start = at + 1;
            }
            _ => {}
        }
        at += 1;
    }
    Err(Malformed { at: text, expected: "this bracket to be closed" })
}

/// The length of the string that `text` starts with, quotes included.
fn quoted_length(text: &str) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 1);
    loop {
        match (bytes[0], *bytes.get(at)?, bytes.get(at + 1)) {
            (b'"', b'\\', _) | (b'\'', b'\'', Some(b'\'')) => at += 2,
            (quote, byte, _) if quote == byte => return Some(at + 1),
            _ => at += 1,
        }
    }
}

/// The key and the value of `key: value`.
pub(super) fn pair(item: &str) -> Result<'_, (&str, &str)> {
    let colon = item.bytes().position(|byte| matches!(byte, b':' | b'\n' | b'='));
    match colon.filter(|&colon| item.as_bytes()[colon] == b':') {
        Some(colon) => Ok((item[..colon].trim_ascii_end().trim_matches(['"', '\'']), &item[colon + 1..])),
        None => Err(Malformed { at: item, expected: "`key: value`" }),
    }
}

pub(super) fn is_list_item(line: &str) -> bool {
    matches!(line.as_bytes(), [b'-'] | [b'-', b' ' | b'\t' | b'\n', ..])
}

/// The fields of a document, each with its key.
pub(super) fn fields(document: &str) -> impl Iterator<Item = &str> {
    block_items(document, 0, |line| !is_list_item(line) && !line.starts_with([']', '}', '\t']))
}

/// The keys and values of a map.
pub(super) fn map(value: &str) -> Result<'_, Vec<(&str, &str)>> {
    let content = skip_blanks(value);
    if !content.starts_with('{') {
        // A map that starts after a list's dash is as far in as its second line.
        let mut later = lines(content).skip(1).filter(|line| !is_blank(line));
        let column = later.next().map_or(0, |line| line.len() - line.trim_ascii_start().len());
        let has_key = |text: &str| text.bytes().find(|byte| matches!(byte, b':' | b'\n')) == Some(b':');
        return block_items(content, column, |text| !is_list_item(text) && has_key(text)).map(pair).collect();
    }
    let mut pairs = Vec::new();
    flow_items(content, |item| pair(item).map(|pair| pairs.push(pair)))?;
    Ok(pairs)
}

/// The items of a list.
pub(super) fn list(value: &str) -> Result<'_, Vec<&str>> {
    let mut items = Vec::new();
    match skip_blanks(value) {
        "" => {}
        content if content.starts_with('[') => flow_items(content, |item| {
            items.push(item);
            Ok(())
        })?,
        content if is_list_item(content) => {
            items.extend(block_items(value, 0, is_list_item).map(|item| &item[1..]))
        }
        content => return Err(Malformed { at: content, expected: "a list" }),
    }
    Ok(items)
}

/// A scalar as it is written, with its quotes but without a comment.
pub(super) fn written(value: &str) -> &str {
    let content = skip_blanks(value);
    let bytes = content.as_bytes();
    let length = match content.starts_with(['\'', '"']) {
        true => quoted_length(content),
        false => (0..bytes.len()).find(|&at| matches!(bytes[at..], [b'\n', ..] | [b' ' | b'\t', b'#', ..])),
    };
    content[..length.unwrap_or(content.len())].trim_ascii_end()
}

/// A scalar without its quotes, but with any escapes.
pub(super) fn bare(value: &str) -> &str {
    let text = written(value);
    ['\'', '"'].iter().find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

/// The string that a scalar stands for.
pub(super) fn string(value: &str) -> Cow<'_, str> {
    let text = bare(value);
    match written(value).as_bytes().first() {
        Some(b'\'') if text.contains("''") => text.replace("''", "'").into(),
        Some(b'"') if text.contains('\\') => {
            let mut chars = text.chars();
            let code = |chars: &mut std::str::Chars<'_>, digits| {
                char::from_u32(u32::from_str_radix(&chars.take(digits).collect::<String>(), 16).ok()?)
            };
            from_fn(|| match chars.next()? {
                '\\' => match chars.next()? {
                    'x' => code(&mut chars, 2),
                    'u' => code(&mut chars, 4),
                    'U' => code(&mut chars, 8),
                    'n' => Some('\n'),
                    't' => Some('\t'),
                    other => Some(other),
                },
                other => Some(other),
            })
            .collect()
        }
        _ => text.into(),
    }
}

pub(super) fn boolean(value: &str) -> Result<'_, bool> {
    match bare(value) {
        "true" | "True" | "TRUE" | "yes" | "on" => Ok(true),
        "false" | "False" | "FALSE" | "no" | "off" => Ok(false),
        at => Err(Malformed { at, expected: "`true` or `false`" }),
    }
}

pub(super) fn number<T: TryFrom<i128>>(value: &str) -> Result<'_, T> {
    let text = bare(value);
    let number = text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| i128::from_str_radix(hex, 16));
    number
        .ok()
        .and_then(|number| number.try_into().ok())
        .ok_or(Malformed { at: text, expected: "a number in range" })
}

/// `text` as a scalar, in quotes if it needs them.
pub(super) fn quote(text: &str) -> Cow<'_, str> {
    if text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && super::cursor::is_word(text) {
        return text.into();
    }
    format!("'{}'", text.replace('\'', "''")).into()
}
