//! A buffer of text, and the tokens that go into it.

use std::ops::{Deref, DerefMut};

/// Text being printed. It is bytes, since names are.
#[derive(Default)]
pub struct Out(pub Vec<u8>);

impl Deref for Out {
    type Target = Vec<u8>;

    fn deref(&self) -> &Vec<u8> {
        &self.0
    }
}

impl DerefMut for Out {
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.0
    }
}

/// Whether a name can have all these bytes without quotes. The lexer also accepts `$`.
#[inline]
pub fn is_plain(name: &[u8]) -> bool {
    // Without an early exit, this runs on many bytes at once.
    name.iter().fold(true, |all, &byte| all & (byte.is_ascii_alphanumeric() | matches!(byte, b'-' | b'.' | b'_')))
}

/// The digits of the numbers that most values have, padded with zero bytes.
static SHORT_NUMBERS: [[u8; 4]; 4096] = {
    let mut texts = [[0; 4]; _];
    let mut number = 0;
    while number < texts.len() {
        // All but the last digit are those of a smaller number.
        let len = if number < 10 { 0 } else { number.ilog10() as usize };
        texts[number] = if len == 0 { [0; 4] } else { texts[number / 10] };
        texts[number][len] = b'0' + (number % 10) as u8;
        number += 1;
    }
    texts
};

impl Out {
    /// Lets `print` append to a caller's `text`.
    pub fn append(text: &mut Vec<u8>, print: impl FnOnce(&mut Self)) {
        let mut out = Self(std::mem::take(text));
        print(&mut out);
        *text = out.0;
    }

    #[inline(always)]
    pub fn byte(&mut self, byte: u8) {
        self.0.push(byte);
    }

    #[inline(always)]
    pub fn text(&mut self, text: impl AsRef<[u8]>) {
        self.0.extend_from_slice(text.as_ref());
    }

    /// `text`, if `condition` holds.
    #[inline]
    pub fn text_if(&mut self, condition: bool, text: &str) {
        if condition {
            self.text(text);
        }
    }

    /// A space and a keyword, if there is one.
    #[inline]
    pub fn keyword(&mut self, keyword: Option<&str>) {
        if let Some(keyword) = keyword {
            self.byte(b' ');
            self.text(keyword);
        }
    }

    /// What `inside` prints, between `open` and `close`.
    #[inline]
    pub fn bracketed(&mut self, open: &str, close: &str, inside: impl FnOnce(&mut Self)) {
        self.text(open);
        inside(self);
        self.text(close);
    }

    #[inline]
    pub fn parenthesized(&mut self, inside: impl FnOnce(&mut Self)) {
        self.bracketed("(", ")", inside);
    }

    #[inline(always)]
    pub fn number(&mut self, number: impl itoa::Integer + TryInto<u32>) {
        match number.try_into() {
            Ok(small @ ..100_000_000) => self.small_number(small),
            _ => self.text(itoa::Buffer::new().format(number)),
        }
    }

    #[inline(always)]
    fn small_number(&mut self, number: u32) {
        match SHORT_NUMBERS.get(number as usize) {
            Some(digits) => self.first_of(digits, 4 - u32::from_le_bytes(*digits).leading_zeros() as usize / 8),
            None => self.longer_number(number),
        }
    }

    /// A number of up to eight digits. They are computed side by side, since a loop would mispredict their count.
    fn longer_number(&mut self, number: u32) {
        let fours = u64::from(number / 10_000) | u64::from(number % 10_000) << 32;
        let hundreds = ((fours * 10_486) >> 20) & 0x0000_007f_0000_007f;
        let pairs = hundreds | (fours - 100 * hundreds) << 16;
        let tens = ((pairs * 103) >> 10) & 0x000f_000f_000f_000f;
        let digits = tens | (pairs - 10 * tens) << 8;
        let zeros = (digits.trailing_zeros() as usize / 8).min(7);
        self.first_of(&((digits | u64::from_le_bytes([b'0'; 8])) >> (8 * zeros)).to_le_bytes(), 8 - zeros);
    }

    /// The first `len` bytes of `padded`. Copying a fixed size takes no call.
    #[inline(always)]
    pub fn first_of<const N: usize>(&mut self, padded: &[u8; N], len: usize) {
        let end = self.0.len() + len;
        self.0.extend_from_slice(padded);
        self.0.truncate(end);
    }

    /// `prefix` and a number, as in `%7` and `, align 4`.
    #[inline(always)]
    pub fn numbered(&mut self, prefix: &str, number: impl itoa::Integer + TryInto<u32>) {
        self.text(prefix);
        self.number(number);
    }

    /// Each item, with `separator` between them.
    #[inline]
    pub fn separated<T>(
        &mut self,
        separator: &str,
        items: impl IntoIterator<Item = T>,
        mut each: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            self.text_if(index > 0, separator);
            each(self, item);
        }
    }

    /// Each item, with commas between them.
    #[inline]
    pub fn commas<T>(&mut self, items: impl IntoIterator<Item = T>, each: impl FnMut(&mut Self, T)) {
        self.separated(", ", items, each);
    }

    /// A string in quotes.
    pub fn quoted(&mut self, text: &[u8]) {
        let is_plain = |&byte: &u8| (b' '..=b'~').contains(&byte) & (byte != b'"') & (byte != b'\\');
        self.byte(b'"');
        // Without an early exit, the common check runs on many bytes at once.
        if text.iter().fold(true, |all, byte| all & is_plain(byte)) {
            self.text(text);
        } else {
            text.iter().for_each(|byte| match byte {
                b'\\' => self.text(r"\\"),
                _ if is_plain(byte) => self.byte(*byte),
                _ => self.escape(*byte),
            });
        }
        self.byte(b'"');
    }

    fn escape(&mut self, byte: u8) {
        const DIGITS: &[u8; 16] = b"0123456789ABCDEF";
        self.text([b'\\', DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]]);
    }

    /// The name of a value, type or comdat, without its sigil.
    #[inline]
    pub fn name(&mut self, name: &[u8]) {
        if is_plain(name) && name.first().is_some_and(|first| !first.is_ascii_digit()) {
            self.text(name)
        } else {
            self.quoted(name)
        }
    }

    /// `!name`, which has escapes in place of quotes.
    pub fn metadata_name(&mut self, name: &[u8]) {
        self.byte(b'!');
        for (index, &byte) in name.iter().enumerate() {
            let is_plain = crate::text::cursor::is_name_byte(byte) && (index > 0 || !byte.is_ascii_digit());
            if is_plain { self.byte(byte) } else { self.escape(byte) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_print_in_decimal() {
        let powers = (0..19).flat_map(|exponent| [-1, 0, 1].map(|off| 10i64.pow(exponent) + off));
        for number in (-2..20_000).chain(powers).chain((0..100_000_000).step_by(9973)) {
            let mut out = Out::default();
            out.number(number);
            assert_eq!(*out, number.to_string().as_bytes());
        }
    }
}
