//! Reading the metadata from MessagePack, in one pass and without copying.

use std::borrow::Cow;

use rmp::Marker;

use super::{Arg, Kernel, Metadata, ValueKind};

/// A note that is cut short or has the wrong shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {expected} at byte {offset} of the metadata")]
pub struct DecodeError {
    /// From the start of the note's contents.
    pub offset: usize,
    /// What should have been there.
    pub expected: &'static str,
}

type Result<T> = std::result::Result<T, DecodeError>;

impl<'a> Metadata<'a> {
    /// Decodes the contents of a note. Bytes after the document are ignored.
    pub fn from_msgpack(bytes: &'a [u8]) -> Result<Self> {
        let mut metadata = Self::default();
        Reader::new(bytes).map(|reader, key| {
            match key {
                b"amdhsa.kernels" => metadata.kernels = reader.list(Reader::kernel)?,
                b"amdhsa.target" => metadata.target = Some(reader.text()?),
                b"amdhsa.version" => metadata.version = reader.list(Reader::integer)?.first_chunk().copied(),
                _ => reader.skip()?,
            }
            Ok(())
        })?;
        Ok(metadata)
    }
}

/// A scalar, or the head of a list or map.
enum Token<'a> {
    Bool(bool),
    Unsigned(u64),
    Text(&'a [u8]),
    List(u64),
    Map(u64),
    Other,
}

/// A cursor over MessagePack, which ROCm also uses outside the metadata.
pub struct Reader<'a> {
    bytes: &'a [u8],
    offset: usize,
}

impl<'a> Reader<'a> {
    /// A reader at the start of `bytes`.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, offset: 0 }
    }

    fn kernel(&mut self) -> Result<Kernel<'a>> {
        let mut kernel = Kernel::default();
        self.map(|reader, key| {
            match key {
                b".name" => kernel.name = reader.text()?,
                b".symbol" => kernel.symbol = reader.text()?,
                b".args" => kernel.args = reader.list(Self::arg)?,
                b".kernarg_segment_size" => kernel.kernarg_segment_size = Some(reader.integer()?),
                b".kernarg_segment_align" => kernel.kernarg_segment_align = Some(reader.integer()?),
                b".group_segment_fixed_size" => kernel.group_segment_fixed_size = Some(reader.integer()?),
                b".private_segment_fixed_size" => kernel.private_segment_fixed_size = Some(reader.integer()?),
                b".wavefront_size" => kernel.wavefront_size = Some(reader.integer()?),
                b".max_flat_workgroup_size" => kernel.max_flat_workgroup_size = Some(reader.integer()?),
                b".sgpr_count" => kernel.sgpr_count = Some(reader.integer()?),
                b".vgpr_count" => kernel.vgpr_count = Some(reader.integer()?),
                b".agpr_count" => kernel.agpr_count = Some(reader.integer()?),
                _ => reader.skip()?,
            }
            Ok(())
        })?;
        Ok(kernel)
    }

    fn arg(&mut self) -> Result<Arg<'a>> {
        let mut arg = Arg { kind: ValueKind::Unknown, ..Arg::default() };
        self.map(|reader, key| {
            match key {
                b".offset" => arg.offset = reader.integer()?,
                b".size" => arg.size = reader.integer()?,
                b".value_kind" => arg.kind = ValueKind::from_name(&reader.text()?),
                b".name" => arg.name = Some(reader.text()?),
                b".type_name" => arg.type_name = Some(reader.text()?),
                b".address_space" => arg.address_space = Some(reader.text()?),
                b".access" => arg.access = Some(reader.text()?),
                b".actual_access" => arg.actual_access = Some(reader.text()?),
                b".pointee_align" => arg.pointee_align = Some(reader.integer()?),
                b".is_const" => arg.is_const = reader.flag()?,
                b".is_restrict" => arg.is_restrict = reader.flag()?,
                b".is_volatile" => arg.is_volatile = reader.flag()?,
                b".is_pipe" => arg.is_pipe = reader.flag()?,
                _ => reader.skip()?,
            }
            Ok(())
        })?;
        Ok(arg)
    }

    /// Calls `entry` with each key; it must read or skip the value.
    pub fn map(&mut self, mut entry: impl FnMut(&mut Self, &'a [u8]) -> Result<()>) -> Result<()> {
        let count = self.expect("a map", |token| if let Token::Map(count) = token { Some(count) } else { None })?;
        for _ in 0..count {
            let key = self.expect("a key", |token| if let Token::Text(key) = token { Some(key) } else { None })?;
            entry(self, key)?;
        }
        Ok(())
    }

    /// Reads a list, each entry with `item`.
    pub fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        /// A count is believed only so far, since it may lie.
        const MOST_RESERVED: u64 = 64;
        let count = self.expect("a list", |token| if let Token::List(count) = token { Some(count) } else { None })?;
        let mut items = Vec::with_capacity(count.min(MOST_RESERVED) as usize);
        for _ in 0..count {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Hand-written YAML turns a name such as `n` or `0` into another type, which is read as text again.
    pub fn text(&mut self) -> Result<Cow<'a, str>> {
        self.expect("a string", |token| match token {
            Token::Text(bytes) => Some(String::from_utf8_lossy(bytes)),
            Token::Unsigned(value) => Some(value.to_string().into()),
            Token::Bool(value) => Some(value.to_string().into()),
            _ => None,
        })
    }

    /// Reads an unsigned integer.
    pub fn integer(&mut self) -> Result<u64> {
        self.expect("an unsigned integer", |token| match token {
            Token::Unsigned(value) => Some(value),
            Token::Text(digits) => str::from_utf8(digits).ok()?.parse().ok(),
            _ => None,
        })
    }

    fn flag(&mut self) -> Result<bool> {
        self.expect("true or false", |token| match token {
            Token::Bool(value) => Some(value),
            Token::Unsigned(value) => Some(value != 0),
            _ => None,
        })
    }

    /// Skips a value by counting the tokens that are still owed, so depth costs nothing.
    pub fn skip(&mut self) -> Result<()> {
        let mut owed = 1u64;
        while owed > 0 {
            owed = match self.expect("a value", Some)? {
                Token::List(count) => owed.saturating_add(count),
                Token::Map(count) => owed.saturating_add(2 * count),
                _ => owed,
            } - 1;
        }
        Ok(())
    }

    fn expect<T>(&mut self, expected: &'static str, convert: impl FnOnce(Token<'a>) -> Option<T>) -> Result<T> {
        let offset = self.offset;
        self.token().and_then(convert).ok_or(DecodeError { offset, expected })
    }

    #[inline]
    fn token(&mut self) -> Option<Token<'a>> {
        let token = match Marker::from_u8(self.take(1)?[0]) {
            Marker::FixPos(value) => Token::Unsigned(value.into()),
            Marker::U8 => Token::Unsigned(self.number(1)?),
            Marker::U16 => Token::Unsigned(self.number(2)?),
            Marker::U32 => Token::Unsigned(self.number(4)?),
            Marker::U64 => Token::Unsigned(self.number(8)?),
            Marker::I8 => self.signed(1)?,
            Marker::I16 => self.signed(2)?,
            Marker::I32 => self.signed(4)?,
            Marker::I64 => self.signed(8)?,
            Marker::True => Token::Bool(true),
            Marker::False => Token::Bool(false),
            Marker::FixStr(length) => Token::Text(self.take(length.into())?),
            Marker::Str8 | Marker::Bin8 => Token::Text(self.counted(1)?),
            Marker::Str16 | Marker::Bin16 => Token::Text(self.counted(2)?),
            Marker::Str32 | Marker::Bin32 => Token::Text(self.counted(4)?),
            Marker::FixArray(count) => Token::List(count.into()),
            Marker::Array16 => Token::List(self.number(2)?),
            Marker::Array32 => Token::List(self.number(4)?),
            Marker::FixMap(count) => Token::Map(count.into()),
            Marker::Map16 => Token::Map(self.number(2)?),
            Marker::Map32 => Token::Map(self.number(4)?),
            Marker::Null | Marker::FixNeg(_) => Token::Other,
            Marker::F32 => self.take(4).map(|_| Token::Other)?,
            Marker::F64 => self.take(8).map(|_| Token::Other)?,
            // Extension types, which LLVM does not read either.
            _ => return None,
        };
        // Every item takes a byte at least.
        let remaining = (self.bytes.len() - self.offset) as u64;
        (!matches!(token, Token::List(count) | Token::Map(count) if count > remaining)).then_some(token)
    }

    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        let taken = self.bytes[self.offset..].get(..length)?;
        self.offset += length;
        Some(taken)
    }

    fn number(&mut self, size: usize) -> Option<u64> {
        Some(self.take(size)?.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    fn signed(&mut self, size: usize) -> Option<Token<'a>> {
        let value = self.number(size)?;
        Some(if value >> (size * 8 - 1) == 0 { Token::Unsigned(value) } else { Token::Other })
    }

    /// Bytes that follow their count, itself `size` bytes long.
    fn counted(&mut self, size: usize) -> Option<&'a [u8]> {
        let length = self.number(size)?;
        self.take(usize::try_from(length).ok()?)
    }
}
