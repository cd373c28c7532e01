//! Bounds-checked reading of little-endian fields.

use crate::error::{Error, ErrorKind, Result};

/// The `size` bytes at `offset`, which make up `what`.
pub fn slice<'a>(bytes: &'a [u8], offset: u64, size: u64, what: &'static str) -> Result<&'a [u8]> {
    let rest = usize::try_from(offset).ok().and_then(|offset| bytes.get(offset..));
    rest.zip(usize::try_from(size).ok()).and_then(|(rest, size)| rest.get(..size)).ok_or_else(|| Error {
        offset,
        kind: ErrorKind::Truncated { what, needed: size, available: rest.map_or(0, |rest| rest.len() as u64) },
    })
}

/// Reads the fields of one structure in order.
pub struct Reader<'a> {
    bytes: &'a [u8],
    what: &'static str,
    /// Where the next field starts.
    pub offset: u64,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], offset: u64, what: &'static str) -> Self {
        Self { bytes, what, offset }
    }

    pub fn take(&mut self, size: u64) -> Result<&'a [u8]> {
        let taken = slice(self.bytes, self.offset, size, self.what)?;
        self.offset += size;
        Ok(taken)
    }

    pub fn u16(&mut self) -> Result<u64> {
        self.integer(2)
    }

    pub fn u32(&mut self) -> Result<u64> {
        self.integer(4)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.integer(8)
    }

    fn integer(&mut self, size: u64) -> Result<u64> {
        Ok(self.take(size)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }
}
