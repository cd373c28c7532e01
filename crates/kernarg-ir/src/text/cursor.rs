//! The lexer. It makes no tokens: the parser says what it expects, which is mostly a compare of a few bytes.

use std::borrow::Cow;

use crate::{Error, Position, Result};

const WORD: u8 = 1;
const NAME: u8 = 2;
const NUMBER: u8 = 4;
const SPACE: u8 = 8;
const COMMENT: u8 = 16;
const TRIVIA: u8 = SPACE | COMMENT;

const CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => WORD | NAME | NUMBER,
            b'-' | b'.' => NAME | NUMBER,
            b'$' => NAME,
            b'+' => NUMBER,
            b' ' | b'\t' | b'\r' | b'\n' => SPACE,
            b';' | b'/' => COMMENT,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

#[inline]
fn is(class: u8, byte: u8) -> bool {
    CLASSES[usize::from(byte)] & class != 0
}

/// Whether `byte` can be part of a name without quotes.
#[inline]
pub fn is_name_byte(byte: u8) -> bool {
    is(NAME, byte)
}

/// What follows `%` or `@`, or precedes the colon of a label.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ident<'a> {
    Numbered(u32),
    Named(Cow<'a, [u8]>),
}

impl std::fmt::Display for Ident<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Numbered(number) => number.fmt(f),
            Self::Named(name) => String::from_utf8_lossy(name).escape_debug().fmt(f),
        }
    }
}

/// A place in the text. Between calls it is at the start of a token, or at the end.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    source: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    /// A cursor at the first token from `at` on.
    #[inline]
    pub fn new(source: &'a [u8], at: usize) -> Self {
        let mut cursor = Self { source, at };
        cursor.advance(0);
        cursor
    }

    #[inline]
    pub fn position(&self) -> Position {
        self.at as Position
    }

    #[inline]
    pub fn is_at_end(&self) -> bool {
        self.at >= self.source.len()
    }

    /// The text from here on.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.source.get(self.at..).unwrap_or_default()
    }

    /// The text from `start` to here, without the space at its end.
    pub fn since(&self, start: Position) -> &'a [u8] {
        self.source[start as usize..self.at].trim_ascii_end()
    }

    /// The first byte of the token; 0 at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline]
    pub fn peek_at(&self, ahead: usize) -> u8 {
        self.source.get(self.at + ahead).copied().unwrap_or(0)
    }

    /// Moves past `len` bytes, and the space and comments after them.
    ///
    /// What follows a token depends on where in the grammar it is, so each caller gets its own copy of these branches
    /// for the processor to predict.
    #[inline(always)]
    pub fn advance(&mut self, len: usize) {
        let at = self.at + len;
        self.at = match self.source.get(at..at + 2) {
            Some(&[b' ', next]) if !is(TRIVIA, next) => at + 1,
            Some(&[next, _]) if !is(TRIVIA, next) => at,
            _ => skip_trivia(self.source, at),
        };
    }

    /// Moves past `prefix` and a number after it, if the text has them exactly so. It is the short cut for what LLVM
    /// prints most often, and the general way follows it.
    #[inline(always)]
    pub fn eat_numbered(&mut self, prefix: &str, suffix: &str) -> Option<u32> {
        let rest = self.rest().strip_prefix(prefix.as_bytes())?;
        let (number, len) = short_number(rest)?;
        rest[len..].starts_with(suffix.as_bytes()).then(|| {
            self.advance(prefix.len() + len + suffix.len());
            number
        })
    }

    /// The run of bytes of a class that starts `ahead` bytes from here.
    #[inline]
    fn run(&self, ahead: usize, class: u8) -> &'a [u8] {
        let rest = self.source.get(self.at + ahead..).unwrap_or_default();
        &rest[..rest.iter().position(|&byte| !is(class, byte)).unwrap_or(rest.len())]
    }

    /// The keyword here; empty if there is none.
    #[inline]
    pub fn word(&self) -> &'a [u8] {
        self.run(0, WORD)
    }

    /// The keyword or number here, with any signs and points in it.
    #[inline]
    pub fn literal(&self) -> &'a [u8] {
        self.run(0, NUMBER)
    }

    /// The sigil here and the unquoted name after it.
    #[inline]
    pub fn sigil_and_name(&self) -> &'a [u8] {
        &self.rest()[..1 + self.run(1, NAME).len()]
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_byte(byte)) }
    }

    #[inline(always)]
    pub fn is_word(&self, word: &str) -> bool {
        self.rest().starts_with(word.as_bytes()) && !is(NAME, self.peek_at(word.len()))
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.is_word(word);
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    /// Moves past `, word`, if both are here.
    #[inline(always)]
    pub fn eat_comma_and_word(&mut self, word: &str) -> bool {
        let mut ahead = *self;
        let found = ahead.eat(b',') && ahead.eat_word(word);
        if found {
            *self = ahead;
        }
        found
    }

    /// Moves past the keyword here, if `lookup` knows it.
    #[inline]
    pub fn eat_keyword<T>(&mut self, lookup: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let word = self.word();
        let value = lookup(word).filter(|_| self.peek_at(word.len()) != b':')?;
        self.advance(word.len());
        Some(value)
    }

    #[inline]
    pub fn expect_keyword<T>(&mut self, what: &str, lookup: impl FnOnce(&[u8]) -> Option<T>) -> Result<T> {
        self.eat_keyword(lookup).ok_or_else(|| self.expected(what))
    }

    /// The value and length of the digits `ahead` bytes from here, if there are some and they fit.
    #[inline]
    pub fn digits(&self, ahead: usize) -> Option<(u64, usize)> {
        /// This many digits cannot overflow.
        const SAFE_DIGITS: usize = 19;
        if let Some((value, len)) = self.rest().get(ahead..).and_then(short_number) {
            return Some((value.into(), len));
        }
        let (mut value, mut len) = (0u64, 0);
        while let digit @ b'0'..=b'9' = self.peek_at(ahead + len) {
            let digit = u64::from(digit - b'0');
            value = if len < SAFE_DIGITS { value * 10 + digit } else { value.checked_mul(10)?.checked_add(digit)? };
            len += 1;
        }
        (len > 0).then_some((value, len))
    }

    /// A number without a sign, up to `max`.
    #[inline]
    pub fn unsigned(&mut self, max: u64) -> Result<u64> {
        match self.digits(0) {
            Some((0, 1)) if self.peek_at(1) == b'x' => Err(self.expected("a decimal number")),
            Some((value, len)) if value <= max => {
                self.advance(len);
                Ok(value)
            }
            _ => self.unusual_unsigned(max),
        }
    }

    #[cold]
    fn unusual_unsigned(&mut self, max: u64) -> Result<u64> {
        let hex =
            self.word().strip_prefix(b"u0x").and_then(|hex| u64::from_str_radix(str::from_utf8(hex).ok()?, 16).ok());
        let what = if max == u64::MAX { "a number of 64 bits".to_owned() } else { format!("a number up to {max}") };
        let value = hex.filter(|&value| value <= max).ok_or_else(|| self.expected(&what))?;
        self.advance(self.word().len());
        Ok(value)
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32> {
        self.unsigned(u32::MAX.into()).map(|value| value as u32)
    }

    pub fn signed(&mut self) -> Result<i64> {
        let literal = self.literal();
        let value = str::from_utf8(literal).ok().and_then(|text| text.parse().ok());
        let value = value.ok_or_else(|| self.expected("a signed number of 64 bits"))?;
        self.advance(literal.len());
        Ok(value)
    }

    /// The number after the sigil here, as in `!7` and `#0`.
    #[inline]
    pub fn sigil_number(&mut self) -> Result<u32> {
        self.at += 1;
        self.u32()
    }

    /// A string in quotes, with its escapes undone.
    pub fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        let [b'"', rest @ ..] = self.rest() else { return Err(self.expected("a string")) };
        let len = memchr::memchr(b'"', rest).ok_or_else(|| self.error("this string has no closing quote"))?;
        self.advance(len + 2);
        Ok(unescape(&rest[..len]))
    }

    /// The name or number after the sigil here.
    #[inline]
    pub fn ident(&mut self) -> Result<Ident<'a>> {
        match self.peek_at(1) {
            b'0'..=b'9' => self.sigil_number().map(Ident::Numbered),
            b'"' => {
                self.at += 1;
                self.quoted_name().map(Ident::Named)
            }
            byte if is(NAME, byte) => {
                let name = self.run(1, NAME);
                self.advance(1 + name.len());
                Ok(Ident::Named(name.into()))
            }
            _ => Err(self.expected("a name")),
        }
    }

    fn quoted_name(&mut self) -> Result<Cow<'a, [u8]>> {
        let start = *self;
        let name = self.string()?;
        if name.contains(&0) { Err(start.error("a name cannot hold a null byte")) } else { Ok(name) }
    }

    /// The name after the `!` here, in which escapes need no quotes.
    #[inline]
    pub fn metadata_name(&mut self) -> Result<Cow<'a, [u8]>> {
        let rest = self.rest().get(1..).unwrap_or_default();
        let mut len = self.run(1, NAME).len();
        let has_escape = rest.get(len) == Some(&b'\\');
        if has_escape {
            len = rest.iter().position(|&byte| !is(NAME, byte) && byte != b'\\').unwrap_or(rest.len());
        }
        if self.peek() != b'!' || len == 0 || rest[0].is_ascii_digit() {
            return Err(self.expected("`!` and a name"));
        }
        self.advance(1 + len);
        Ok(if has_escape { unescape(&rest[..len]) } else { rest[..len].into() })
    }

    /// Moves past the label here, if there is one.
    pub fn eat_label(&mut self) -> Result<Option<Ident<'a>>> {
        if self.peek() == b'"' {
            let name = self.quoted_name()?;
            return self.expect(b':').map(|()| Some(Ident::Named(name)));
        }
        let name = self.run(0, NAME);
        if name.is_empty() || self.peek_at(name.len()) != b':' {
            return Ok(None);
        }
        if name.iter().all(u8::is_ascii_digit) {
            let number = self.u32()?;
            self.advance(1);
            return Ok(Some(Ident::Numbered(number)));
        }
        self.advance(name.len() + 1);
        Ok(Some(Ident::Named(name.into())))
    }

    /// Whether a label is here.
    #[inline]
    pub fn is_label(&self) -> bool {
        let mut ahead = *self;
        ahead.eat_label().is_ok_and(|label| label.is_some())
    }

    /// The length of the token here, whatever it is.
    fn token_len(&self) -> usize {
        let sigil = usize::from(matches!(self.peek(), b'%' | b'@' | b'!' | b'#' | b'^' | b'$'));
        let rest = self.rest().get(sigil..).unwrap_or_default();
        sigil
            + match rest {
                [b'"', inside @ ..] => memchr::memchr(b'"', inside).map_or(rest.len(), |len| len + 2),
                // One character, whose length in UTF-8 its leading ones give.
                [first, ..] if sigil == 0 && !is(NAME, *first) => (first.leading_ones() as usize).clamp(1, rest.len()),
                _ => rest.iter().position(|&byte| !is(NAME, byte) && byte != b'\\').unwrap_or(rest.len()),
            }
    }

    pub fn skip_token(&mut self) {
        self.advance(self.token_len());
    }

    /// Moves past the parentheses here, if any, and all that is in them.
    pub fn skip_parentheses(&mut self) -> Result<()> {
        let mut depth = 0usize;
        while depth > 0 || self.peek() == b'(' {
            match self.peek() {
                _ if self.is_at_end() => return self.expect(b')'),
                b'(' => depth += 1,
                b')' => depth -= 1,
                _ => {}
            }
            self.skip_token();
        }
        Ok(())
    }

    #[cold]
    pub fn error(self, message: impl Into<String>) -> Error {
        Error::new(self.position(), message)
    }

    /// The error that `what` should be here.
    #[cold]
    pub fn expected(self, what: &str) -> Error {
        const LONGEST_QUOTE: usize = 40;
        if self.is_at_end() {
            return self.error(format!("expected {what}, found the end of the input"));
        }
        let token = String::from_utf8_lossy(&self.rest()[..self.token_len().min(LONGEST_QUOTE)]);
        self.error(format!("expected {what}, found `{}`", token.replace(char::is_control, "\u{fffd}")))
    }

    #[cold]
    fn expected_byte(self, byte: u8) -> Error {
        self.expected(&format!("`{}`", char::from(byte)))
    }
}

/// The value and length of the one to seven digits at the start of `text`, if eight bytes are there.
///
/// It takes all digits at once: a loop would mispredict their count.
#[inline(always)]
fn short_number(text: &[u8]) -> Option<(u32, usize)> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let digits = u64::from_le_bytes(*text.first_chunk()?) ^ (ONES * u64::from(b'0'));
    // The top bit of the first byte above 9. Carries only spoil the bytes after it.
    let others = (digits | digits.wrapping_add(ONES * (0x80 - 10))) & (ONES * 0x80);
    let len = others.trailing_zeros() as usize / 8;
    if !(1..8).contains(&len) {
        return None;
    }
    // Join neighbours into pairs of digits, then fours, then eight.
    let digits = digits << (8 * (8 - len));
    let pairs = (digits.wrapping_mul(10) + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100) + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some(((fours.wrapping_mul(10_000) + (fours >> 32)) as u32, len))
}

/// The first offset from `at` on that is neither space nor in a comment.
#[inline(never)]
fn skip_trivia(source: &[u8], mut at: usize) -> usize {
    if let [b'\n', b' ', b' ', next, ..] = source[at..]
        && !is(TRIVIA, next)
    {
        return at + 3;
    }
    loop {
        match source[at..] {
            [b' ', b' ', b' ', b' ', b' ', b' ', b' ', b' ', ..] => at += 8,
            [byte, ..] if is(SPACE, byte) => at += 1,
            [b';', ref rest @ ..] => at += 1 + memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()),
            [b'/', b'*', ref rest @ ..] => match memchr::memmem::find(rest, b"*/") {
                Some(len) => at += len + 4,
                None => return at,
            },
            _ => return at,
        }
    }
}

/// Undoes `\\` and `\XX`. Any other backslash stands for itself.
fn unescape(mut text: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(b'\\', text).is_none() {
        return text.into();
    }
    let digit = |byte: &u8| char::from(*byte).to_digit(16).unwrap_or(0) as u8;
    let mut bytes = Vec::with_capacity(text.len());
    loop {
        let byte;
        (byte, text) = match text {
            [b'\\', b'\\', rest @ ..] => (b'\\', rest),
            [b'\\', high, low, rest @ ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                (digit(high) << 4 | digit(low), rest)
            }
            [byte, rest @ ..] => (*byte, rest),
            [] => return bytes.into(),
        };
        bytes.push(byte);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_numbers_end_at_any_other_byte() {
        for number in [0, 7, 10, 905, 9999, 12_345, 999_999, 1_000_000, 9_999_999u32] {
            for end in (0..=u8::MAX).filter(|byte| !byte.is_ascii_digit()) {
                let text = [number.to_string().as_bytes(), &[end], b"9999999"].concat();
                assert_eq!(short_number(&text), Some((number, text.len() - 8)));
            }
        }
        assert_eq!(short_number(b"12345678 "), None);
        assert_eq!(short_number(b"x1234567"), None);
    }
}
