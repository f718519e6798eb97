//! The tokens of a function body.

use std::ops::Range;
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Source};

/// Whether a byte may be part of a word. A dot may in all but a register's name.
static IN_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut index = 0;
    while index < 256 {
        let byte = index as u8;
        table[index] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'$' | b'.');
        index += 1;
    }
    table
};

/// Whether `text` needs no quotes as a name.
pub(super) fn is_word(text: &str) -> bool {
    text.bytes().all(|byte| IN_WORD[usize::from(byte)])
}

/// A place in a part of a source. Only the methods that say so pass the end of a line.
#[derive(Clone)]
pub(super) struct Cursor<'a> {
    source: &'a Arc<Source>,
    /// The source up to the end of the part.
    text: &'a str,
    pub(super) at: usize,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(source: &'a Arc<Source>, part: Range<usize>) -> Cursor<'a> {
        Cursor { source, text: &source.text()[..part.end], at: part.start }
    }

    /// The next byte. The end of the part reads as the end of a line.
    #[inline]
    pub(super) fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline]
    pub(super) fn peek_at(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.at + ahead).copied().unwrap_or(b'\n')
    }

    /// Skips blanks and `/* */` comments, and returns the next byte.
    #[inline]
    pub(super) fn skip_space(&mut self) -> u8 {
        loop {
            match self.peek() {
                b' ' | b'\t' | b'\r' => self.at += 1,
                b'/' if self.skip_comment() => {}
                byte => return byte,
            }
        }
    }

    #[cold]
    fn skip_comment(&mut self) -> bool {
        let start = self.at;
        if self.eat_text("/*") {
            while self.peek() != b'\n' {
                if self.eat_text("*/") {
                    return true;
                }
                self.at += 1;
            }
        }
        self.at = start;
        false
    }

    /// Whether nothing but a comment is left on the line.
    #[inline]
    pub(super) fn at_line_end(&mut self) -> bool {
        matches!(self.skip_space(), b'\n' | b';' | b'#')
    }

    /// Moves to the next token, on this line or a later one, if there is any.
    #[inline]
    pub(super) fn next_statement(&mut self) -> bool {
        while self.at_line_end() {
            let rest = &self.text.as_bytes()[self.at..];
            let length = if rest.first() == Some(&b'\n') { Some(0) } else { memchr::memchr(b'\n', rest) };
            let Some(length) = length else { return false };
            self.at += length + 1;
        }
        true
    }

    /// Takes `byte` if it is the next token.
    #[inline]
    pub(super) fn eat(&mut self, byte: u8) -> bool {
        let found = self.skip_space() == byte;
        self.at += usize::from(found);
        found
    }

    /// Takes `text` if it is right here.
    #[inline]
    pub(super) fn eat_text(&mut self, text: &str) -> bool {
        let found = self.text.as_bytes()[self.at..].starts_with(text.as_bytes());
        self.at += if found { text.len() } else { 0 };
        found
    }

    #[inline]
    pub(super) fn expect(&mut self, byte: u8) -> Result<(), Diagnostic> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_byte(byte)) }
    }

    #[cold]
    fn expected_byte(&self, byte: u8) -> Diagnostic {
        self.expected(&format!("`{}`", char::from(byte)))
    }

    /// The text from `start` to here.
    #[inline]
    pub(super) fn since(&self, start: usize) -> &'a str {
        &self.text[start..self.at]
    }

    /// Takes the bytes that `accept` does, which are ASCII and no newline.
    #[inline]
    pub(super) fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> &'a str {
        let start = self.at;
        self.at += self.text.as_bytes()[start..].iter().take_while(|&&byte| accept(byte)).count();
        self.since(start)
    }

    /// Takes the word that starts here, which may be empty.
    #[inline]
    pub(super) fn word(&mut self) -> &'a str {
        self.take_while(|byte| IN_WORD[usize::from(byte)])
    }

    #[inline]
    pub(super) fn next_word(&mut self) -> &'a str {
        self.skip_space();
        self.word()
    }

    #[inline]
    pub(super) fn register_name(&mut self) -> &'a str {
        self.take_while(|byte| IN_WORD[usize::from(byte)] && byte != b'.')
    }

    /// Takes a word or a string, with its quotes.
    pub(super) fn name(&mut self) -> Result<&'a str, Diagnostic> {
        let start = self.at;
        if self.peek() == b'"' {
            self.skip_string()?;
        } else if self.word().is_empty() {
            return Err(self.expected("a name"));
        }
        Ok(self.since(start))
    }

    /// Skips from a quotation mark to its partner.
    fn skip_string(&mut self) -> Result<(), Diagnostic> {
        let rest = &self.text.as_bytes()[self.at + 1..];
        match memchr::memchr2(self.peek(), b'\n', rest).filter(|&length| rest[length] != b'\n') {
            Some(length) => self.at += length + 2,
            None => return Err(self.error("this string has no end")),
        }
        Ok(())
    }

    /// Takes text up to the end of the line, an unmatched bracket, or a place outside all brackets and
    /// strings that `ends` accepts, given the next two bytes.
    #[inline]
    pub(super) fn balanced(&mut self, ends: impl Fn(u8, u8) -> bool) -> Result<&'a str, Diagnostic> {
        let (start, mut depth) = (self.at, 0usize);
        loop {
            match self.peek() {
                b'\n' | b';' if depth > 0 => return Err(self.expected("a closing bracket")),
                b'\n' | b';' => break,
                b')' | b'>' if depth == 0 => break,
                byte if depth == 0 && ends(byte, self.peek_at(1)) => break,
                b'"' | b'`' => {
                    self.skip_string()?;
                    continue;
                }
                b'(' | b'<' => depth += 1,
                b')' | b'>' => depth -= 1,
                _ => {}
            }
            self.at += 1;
        }
        Ok(self.since(start).trim_ascii_end())
    }

    /// Takes `(...)`, and returns what is inside.
    pub(super) fn parenthesized(&mut self) -> Result<&'a str, Diagnostic> {
        self.expect(b'(')?;
        self.skip_space();
        let inside = self.balanced(|_, _| false)?;
        self.expect(b')')?;
        Ok(inside)
    }

    /// Takes a decimal or `0x` number that starts here.
    #[inline(always)]
    pub(super) fn number<T: TryFrom<u64>>(&mut self) -> Result<T, Diagnostic> {
        let (mut value, mut length) = (0u64, 0);
        while let digit @ b'0'..=b'9' = self.peek_at(length) {
            (value, length) = (value.wrapping_mul(10).wrapping_add((digit - b'0').into()), length + 1);
        }
        match T::try_from(value) {
            // So few digits can't have wrapped.
            Ok(value) if (1..20).contains(&length) && self.peek_at(length) != b'x' => {
                self.at += length;
                Ok(value)
            }
            _ => self.rare_number(),
        }
    }

    #[inline(never)]
    fn rare_number<T: TryFrom<u64>>(&mut self) -> Result<T, Diagnostic> {
        let start = self.at;
        let radix = if self.peek() == b'0' && self.eat_text("0x") { 16 } else { 10 };
        let (first, mut value) = (self.at, Some(0u64));
        while let Some(digit) = char::from(self.peek()).to_digit(radix) {
            value = value.and_then(|value| value.checked_mul(radix.into())?.checked_add(digit.into()));
            self.at += 1;
        }
        if self.at == first {
            return Err(self.expected("a number"));
        }
        value
            .and_then(|value| T::try_from(value).ok())
            .ok_or_else(|| self.error_since(start, "this number is too large"))
    }

    /// Takes a number of 64 bits, signed or not.
    #[inline]
    pub(super) fn signed(&mut self) -> Result<i64, Diagnostic> {
        let (start, negative) = (self.at, self.eat(b'-'));
        match self.number::<u64>()? {
            value if !negative => Ok(value as i64),
            value if value <= 1 << 63 => Ok((value as i64).wrapping_neg()),
            _ => Err(self.error_since(start, "this number is too large")),
        }
    }

    /// Takes `+ 4` or `- 4`, if it is there.
    #[inline]
    pub(super) fn offset(&mut self) -> Result<i64, Diagnostic> {
        let negative = self.eat(b'-');
        if !negative && !self.eat(b'+') {
            return Ok(0);
        }
        self.skip_space();
        self.signed().map(|value| if negative { value.wrapping_neg() } else { value })
    }

    /// An error about the next token.
    #[cold]
    pub(super) fn error(&self, message: impl Into<String>) -> Diagnostic {
        let length = self.clone().word().len().max(1);
        Diagnostic::error(message).at(self.source, (self.at..self.at + length).into())
    }

    #[cold]
    pub(super) fn expected(&self, what: &str) -> Diagnostic {
        self.error(format!("expected {what}"))
    }

    /// An error about the text from `start` to here.
    #[cold]
    pub(super) fn error_since(&self, start: usize, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.source, (start..self.at).into())
    }
}
