//! The bitstream: nested blocks of records, each a code and a list of numbers.
//!
//! Reading past the end of the input gives zeros, so one check after each record does for all its fields.

use std::ops::Range;

use super::fault::{Parsed, corrupt, ensure, entry};
use super::record::Record;
use crate::bitcode::codes::stream::*;
use crate::limits::MAX_ABBREVIATION_FIELDS;

/// The widest field, or chunk of one.
const MAX_WIDTH: u64 = 32;

const CHAR6_ALPHABET: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// A place in some bytes, counted in bits.
#[derive(Clone, Copy)]
pub struct Bits<'a> {
    bytes: &'a [u8],
    pub at: usize,
}

impl<'a> Bits<'a> {
    /// A place that is past the end of any input, and leaves room to count on.
    const LOST: usize = usize::MAX / 2;

    pub fn new(bytes: &'a [u8], at: usize) -> Self {
        Self { bytes, at }
    }

    /// At least the next 57 bits.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let byte = self.at / 8;
        let word = match self.bytes.get(byte..byte + 8).and_then(<[u8]>::first_chunk) {
            Some(word) => u64::from_le_bytes(*word),
            None => last_word(self.bytes, byte),
        };
        word >> (self.at % 8)
    }

    #[inline(always)]
    fn fixed(&mut self, width: u32) -> u64 {
        let value = self.peek() & ((1 << width) - 1);
        self.at += width as usize;
        value
    }

    /// A number in chunks of `width` bits, the highest of which says whether another follows.
    #[inline(always)]
    pub fn vbr(&mut self, width: u32) -> u64 {
        self.scalar(Scalar::vbr(width))
    }

    #[inline(always)]
    fn scalar(&mut self, Scalar { literal, width, payload, more }: Scalar) -> u64 {
        let mut chunk = self.peek();
        self.at += width as usize;
        let (mut value, mut shift) = (chunk & payload | literal, 0);
        while chunk & more != 0 {
            shift += width - 1;
            if shift >= u64::BITS {
                self.at = Self::LOST;
                break;
            }
            chunk = self.peek();
            self.at += width as usize;
            value |= (chunk & payload) << shift;
        }
        value
    }

    /// Reads a count, and adds that many numbers.
    #[inline(always)]
    fn array(&mut self, element: Scalar, end: usize, fields: &mut Vec<u64>) -> Parsed {
        for _ in 0..self.count(end)? {
            fields.push(self.scalar(element));
        }
        Ok(())
    }

    fn align(&mut self) {
        self.at = self.at.next_multiple_of(32);
    }

    /// A count of things that take at least a bit each, and lie before `end`.
    #[inline(always)]
    fn count(&mut self, end: usize) -> Parsed<usize> {
        let count = self.vbr(6);
        ensure(count <= end.saturating_sub(self.at) as u64, "a record is longer than its block")?;
        Ok(count as usize)
    }

    fn blob(&mut self, end: usize) -> Parsed<&'a [u8]> {
        let len = self.count(end)?;
        self.align();
        let start = self.at / 8;
        self.at += 8 * len;
        self.align();
        self.bytes.get(start..start + len).ok_or_else(|| corrupt("a record is longer than its block"))
    }

    /// Reads the header of a block, whose id is behind, and steps over its contents.
    fn enclosed_block(&mut self, end: usize) -> Parsed<Extent> {
        let (id, width) = (self.vbr(8), self.vbr(4));
        self.align();
        let words = self.fixed(32) as usize;
        let start = self.at;
        self.at += 32 * words;
        ensure(self.at <= 8 * self.bytes.len(), "the input ends inside the block that starts here")?;
        ensure(self.at <= end, "a block is longer than the one around it")?;
        ensure((1..=MAX_WIDTH).contains(&width), "a block's entries have ids of an impossible width")?;
        Ok(Extent { id, width: width as u32, start, end: self.at })
    }

    /// The block that starts here, outside all others.
    pub fn top_level_block(&mut self) -> Parsed<Extent> {
        ensure(self.fixed(TOP_LEVEL_WIDTH) == ENTER_BLOCK, "expected a block")?;
        self.enclosed_block(Self::LOST)
    }

    fn abbreviation(&mut self) -> Parsed<Abbreviation> {
        let count = self.vbr(5);
        ensure((1..=MAX_ABBREVIATION_FIELDS).contains(&count), "an abbreviation has no fields or too many")?;
        let mut abbreviation = Abbreviation { scalars: Vec::new(), tail: Tail::None, letters: Vec::new() };
        for left in (0..count).rev() {
            let next = abbreviation.scalars.len();
            match (self.abbreviation_field()?, left) {
                (Field::Scalar(scalar), _) => abbreviation.scalars.push(scalar),
                (Field::Letter, _) => {
                    abbreviation.scalars.push(LETTER);
                    abbreviation.letters.push(next..next + 1);
                }
                (Field::Array, 1) => {
                    abbreviation.tail = Tail::Array(match self.abbreviation_field()? {
                        Field::Scalar(element) if element.width > 0 => element,
                        Field::Letter => {
                            abbreviation.letters.push(next..usize::MAX);
                            LETTER
                        }
                        _ => return Err(corrupt("an abbreviation has an array of impossible elements")),
                    });
                    break;
                }
                (Field::Blob, 0) => abbreviation.tail = Tail::Blob,
                _ => return Err(corrupt("an abbreviation goes on after an array or a blob")),
            }
        }
        ensure(!abbreviation.scalars.is_empty(), "an abbreviation has no code").map(|()| abbreviation)
    }

    fn abbreviation_field(&mut self) -> Parsed<Field> {
        if self.fixed(1) == 1 {
            return Ok(Field::Scalar(Scalar::literal(self.vbr(8))));
        }
        Ok(match self.fixed(3) {
            ARRAY => Field::Array,
            BLOB => Field::Blob,
            CHAR6 => Field::Letter,
            encoding => Field::Scalar(match (encoding, self.vbr(5)) {
                (FIXED | VBR, 0) => Scalar::literal(0),
                (FIXED, width @ ..=MAX_WIDTH) => Scalar::fixed(width as u32),
                (VBR, width @ 2..=MAX_WIDTH) => Scalar::vbr(width as u32),
                _ => return Err(corrupt("an abbreviation has an impossible field")),
            }),
        })
    }
}

#[cold]
fn last_word(bytes: &[u8], from: usize) -> u64 {
    bytes.get(from..).unwrap_or_default().iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// How a number is written. Literals, fixed widths and chunks have this one form, so reading need not tell them apart.
#[derive(Clone, Copy)]
struct Scalar {
    literal: u64,
    width: u32,
    /// The bits of a chunk that hold the number, and the one that says that another follows.
    payload: u64,
    more: u64,
}

impl Scalar {
    const fn literal(literal: u64) -> Self {
        Self { literal, ..Self::fixed(0) }
    }

    const fn fixed(width: u32) -> Self {
        Self { literal: 0, width, payload: (1 << width) - 1, more: 0 }
    }

    const fn vbr(width: u32) -> Self {
        Self { width, more: 1 << (width - 1), ..Self::fixed(width - 1) }
    }
}

/// An index into [`CHAR6_ALPHABET`].
const LETTER: Scalar = Scalar::fixed(6);

enum Field {
    Scalar(Scalar),
    Letter,
    Array,
    Blob,
}

#[derive(Clone, Copy)]
enum Tail {
    None,
    Array(Scalar),
    Blob,
}

/// A short way to write some records. The first scalar is the code.
struct Abbreviation {
    scalars: Vec<Scalar>,
    tail: Tail,
    /// The fields that are a [`LETTER`].
    letters: Vec<Range<usize>>,
}

/// Where a block is. Its header states its length, so it can be read later, and by any thread.
#[derive(Clone, Copy)]
pub struct Extent {
    pub id: u64,
    width: u32,
    pub start: usize,
    pub end: usize,
}

pub enum Entry<'a> {
    Record(Record<'a>),
    Block(Extent),
}

/// The input, and the abbreviations that its blocks start with.
pub struct Stream<'a> {
    bytes: &'a [u8],
    /// By the id of the block.
    inherited: Vec<Vec<Abbreviation>>,
}

impl<'a> Stream<'a> {
    /// Blocks with higher ids are refused when they are met, so they need no abbreviations.
    const BLOCK_IDS: u64 = 64;

    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, inherited: Vec::new() }
    }

    /// The same input, for a block that starts before any abbreviations are known.
    pub fn without_abbreviations(&self) -> Self {
        Self::new(self.bytes)
    }

    pub fn bit_count(&self) -> usize {
        8 * self.bytes.len()
    }

    /// Reads the block that defines abbreviations for other blocks.
    pub fn read_block_info(&mut self, block: Extent) -> Parsed {
        let mut inherited: Vec<Vec<Abbreviation>> = (0..Self::BLOCK_IDS).map(|_| Vec::new()).collect();
        let mut bits = Bits::new(self.bytes, block.start);
        let mut subject = None;
        while bits.at < block.end {
            let at = bits.at;
            match bits.fixed(block.width) {
                END_BLOCK => break,
                DEFINE_ABBREVIATION => {
                    let abbreviation = bits.abbreviation().map_err(|fault| fault.at(at))?;
                    if let Some(list) = subject.and_then(|id: usize| inherited.get_mut(id)) {
                        list.push(abbreviation);
                    }
                }
                UNABBREVIATED => {
                    let mut fields = Vec::new();
                    unabbreviated(&mut bits, block.end, &mut fields).map_err(|fault| fault.at(at))?;
                    if let [SET_BLOCK, id] = fields[..] {
                        subject = Some(id as usize);
                    }
                }
                _ => return Err(corrupt("expected an abbreviation").at(at)),
            }
        }
        self.inherited = inherited;
        Ok(())
    }

    /// Hands each record and inner block of `block` to `each`, and gives its faults their place.
    #[inline]
    pub fn entries(&self, block: Extent, mut each: impl FnMut(Entry<'_>) -> Parsed) -> Parsed {
        let inherited = self.inherited.get(block.id as usize).map_or(&[][..], Vec::as_slice);
        let bits = Bits::new(self.bytes, block.start);
        let mut cursor = Cursor { bits, block, inherited, own: Vec::new(), fields: Vec::with_capacity(64) };
        loop {
            let at = cursor.bits.at;
            match cursor.next().map_err(|fault| fault.at(at))? {
                Some(entry) => each(entry).map_err(|fault| fault.at(at))?,
                None => return Ok(()),
            }
        }
    }

    /// Like [`Self::entries`], for a block that holds no other.
    #[inline]
    pub fn records(&self, block: Extent, mut each: impl FnMut(Record<'_>) -> Parsed) -> Parsed {
        self.entries(block, |entry| match entry {
            Entry::Record(record) => each(record),
            Entry::Block(_) => Err(corrupt("expected a record")),
        })
    }
}

#[inline(always)]
fn unabbreviated(bits: &mut Bits, end: usize, fields: &mut Vec<u64>) -> Parsed {
    fields.push(bits.vbr(6));
    bits.array(Scalar::vbr(6), end, fields)
}

struct Cursor<'a> {
    bits: Bits<'a>,
    block: Extent,
    inherited: &'a [Abbreviation],
    own: Vec<Abbreviation>,
    /// The code of the last record, then its fields.
    fields: Vec<u64>,
}

impl Cursor<'_> {
    fn next(&mut self) -> Parsed<Option<Entry<'_>>> {
        // A copy that the compiler can keep in registers.
        let mut bits = self.bits;
        let (end, mut blob) = (self.block.end, &[][..]);
        self.fields.clear();
        let mut id = bits.fixed(self.block.width);
        while id == DEFINE_ABBREVIATION {
            self.bits = bits;
            self.own.push(self.bits.abbreviation()?);
            bits = self.bits;
            id = bits.fixed(self.block.width);
        }
        let bit = self.bits.at;
        match id {
            END_BLOCK => {
                return ensure(bits.at.next_multiple_of(32) == end, "a block does not end where it says")
                    .map(|()| None);
            }
            ENTER_BLOCK => {
                self.bits = bits;
                return self.bits.enclosed_block(end).map(|block| Some(Entry::Block(block)));
            }
            UNABBREVIATED => unabbreviated(&mut bits, end, &mut self.fields)?,
            _ => {
                let index = id - FIRST_ABBREVIATION;
                let abbreviation = match self.inherited.get(index as usize) {
                    Some(inherited) => inherited,
                    None => entry(&self.own, index - self.inherited.len() as u64, "abbreviation")?,
                };
                for &scalar in &abbreviation.scalars {
                    self.fields.push(bits.scalar(scalar));
                }
                match abbreviation.tail {
                    Tail::None => {}
                    Tail::Array(element) => bits.array(element, end, &mut self.fields)?,
                    Tail::Blob => {
                        self.bits = bits;
                        blob = self.bits.blob(end)?;
                        bits = self.bits;
                    }
                }
                for letters in &abbreviation.letters {
                    let letters = self.fields.iter_mut().take(letters.end).skip(letters.start);
                    letters.for_each(|letter| *letter = CHAR6_ALPHABET[*letter as usize].into());
                }
            }
        }
        ensure(bits.at <= end, "a record is longer than its block")?;
        self.bits = bits;
        Ok(Some(Entry::Record(Record { code: self.fields[0], fields: &self.fields[1..], blob, bit })))
    }
}
