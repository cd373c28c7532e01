//! Taking the fields of a record one by one.

use num_bigint::{BigInt, BigUint};

use super::fault::{Parsed, corrupt, ensure, unknown};
use crate::bitcode::encodings::{Coded, decode_flags, decode_signed, unpack_bits};
use crate::limits::{MAX_ADDRESS_SPACE, MAX_INT_BITS};
use crate::{Flags, Op};

#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub code: u64,
    /// The fields that have not been taken.
    pub fields: &'a [u64],
    pub blob: &'a [u8],
    /// Where it starts.
    pub bit: usize,
}

impl<'a> Record<'a> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.fields.is_empty()
    }

    #[inline]
    pub fn optional(&mut self) -> Option<u64> {
        self.fields.split_off_first().copied()
    }

    #[inline]
    pub fn field(&mut self) -> Parsed<u64> {
        self.optional().ok_or_else(|| corrupt("a record has too few fields"))
    }

    pub fn take(&mut self, count: u64) -> Parsed<&'a [u64]> {
        let taken = usize::try_from(count).ok().and_then(|count| self.fields.split_off(..count));
        taken.ok_or_else(|| corrupt("a record has too few fields"))
    }

    /// A count, then that many fields.
    pub fn counted(&mut self) -> Parsed<&'a [u64]> {
        let count = self.field()?;
        self.take(count)
    }

    #[inline]
    pub fn rest(&mut self) -> &'a [u64] {
        std::mem::take(&mut self.fields)
    }

    /// The remaining fields as a string.
    pub fn text(&mut self) -> Vec<u8> {
        bytes(self.rest())
    }

    /// A string that ends in a zero.
    pub fn terminated_text(&mut self) -> Parsed<Vec<u8>> {
        let len = self.fields.iter().take_while(|&&field| field != 0).count();
        let text = bytes(self.take(len as u64)?);
        self.field().map(|_| text)
    }

    #[inline]
    pub fn boolean(&mut self) -> Parsed<bool> {
        Ok(self.field()? != 0)
    }

    /// A field that holds `N` Booleans.
    pub fn bits<const N: usize>(&mut self) -> Parsed<[bool; N]> {
        let code = self.field()?;
        unpack_bits(code).ok_or_else(|| unknown("flags", code))
    }

    #[inline]
    pub fn signed(&mut self) -> Parsed<i64> {
        self.field().map(decode_signed)
    }

    #[inline]
    pub fn coded<T: Coded>(&mut self) -> Parsed<T> {
        decoded(self.field()?)
    }

    /// The flags of `op`, which a record may leave out at its end.
    #[inline]
    pub fn flags(&mut self, op: Op) -> Parsed<Flags> {
        self.optional().map_or(Ok(Flags::empty()), |code| flags(op, code))
    }

    /// The bounds of a range of integers of `width` bits.
    pub fn range(&mut self, width: u32) -> Parsed<(BigInt, BigInt)> {
        if width <= u64::BITS {
            return Ok((self.signed()?.into(), self.signed()?.into()));
        }
        let counts = self.field()?;
        Ok((wide(self.take(counts & u64::from(u32::MAX))?), wide(self.take(counts >> 32)?)))
    }

    /// The bounds of a range of byte offsets.
    pub fn offset_range(&mut self, width: u32) -> Parsed<(i64, i64)> {
        let (start, end) = self.range(width)?;
        i64::try_from(start).ok().zip(i64::try_from(end).ok()).ok_or_else(|| corrupt("an offset is too large"))
    }

    /// Refuses a record with another code.
    pub fn expect(&self, code: u64, what: &str) -> Parsed {
        if self.code == code { Ok(()) } else { Err(unknown(what, self.code)) }
    }

    /// Takes a field for which only one value is known.
    pub fn expect_field(&mut self, value: u64, what: &str) -> Parsed {
        let field = self.field()?;
        if field == value { Ok(()) } else { Err(unknown(what, field)) }
    }

    /// Refuses fields that only another version knows.
    #[inline]
    pub fn finish(self) -> Parsed {
        if self.is_empty() { Ok(()) } else { Err(unknown("field at the end of a record with code", self.code)) }
    }
}

/// Records that cannot be understood until their block has been read, with the ids of what they define, ascending.
#[derive(Default)]
pub struct Saved {
    records: Vec<SavedRecord>,
    fields: Vec<u64>,
}

struct SavedRecord {
    id: u64,
    code: u64,
    bit: usize,
    fields: std::ops::Range<usize>,
}

impl Saved {
    pub fn push(&mut self, id: u64, record: Record) {
        let fields = self.fields.len()..self.fields.len() + record.fields.len();
        self.fields.extend_from_slice(record.fields);
        self.records.push(SavedRecord { id, code: record.code, bit: record.bit, fields });
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, Record<'_>)> {
        self.records.iter().map(|saved| (saved.id, self.restore(saved)))
    }

    pub fn find(&self, id: u64) -> Option<Record<'_>> {
        Some(self.restore(&self.records[self.records.binary_search_by_key(&id, |saved| saved.id).ok()?]))
    }

    fn restore(&self, saved: &SavedRecord) -> Record<'_> {
        Record { code: saved.code, fields: &self.fields[saved.fields.clone()], blob: &[], bit: saved.bit }
    }
}

pub fn bytes(fields: &[u64]) -> Vec<u8> {
    fields.iter().map(|&field| field as u8).collect()
}

#[inline]
pub fn decoded<T: Coded>(code: u64) -> Parsed<T> {
    T::decode(code).ok_or_else(|| unknown(T::WHAT, code))
}

#[inline]
pub fn flags(op: Op, code: u64) -> Parsed<Flags> {
    decode_flags(op, code).ok_or_else(|| unknown(format_args!("`{}` flags", op.keyword()), code))
}

/// An unsigned integer from its words, lowest first, each of which is written as a signed number.
pub fn wide(words: &[u64]) -> BigInt {
    let bytes: Vec<u8> = words.iter().flat_map(|&word| decode_signed(word).to_le_bytes()).collect();
    BigUint::from_bytes_le(&bytes).into()
}

pub fn int_width(field: u64) -> Parsed<u32> {
    ensure((1..=MAX_INT_BITS.into()).contains(&field), "an integer has an impossible width")?;
    Ok(field as u32)
}

pub fn address_space(field: u64) -> Parsed<u32> {
    ensure(field <= MAX_ADDRESS_SPACE.into(), "an address space is too large")?;
    Ok(field as u32)
}
