//! The bitstream, for writing.
//!
//! Every number is written in 6-bit chunks, so one loop serves all records. An abbreviation then only saves the code
//! and the count: there is one for each common pair of them.

use crate::bitcode::codes::stream::*;
use crate::bitcode::codes::{block, constant, function, local, metadata};

/// The width of an entry's id in every block.
const WIDTH: u32 = 6;

/// The bits of a number that a 6-bit chunk holds.
const CHUNK_PAYLOAD: u32 = 5;

/// The records of one kind of block that have an abbreviation.
struct Shapes {
    block: u64,
    /// A code, and the least and the most fields for which it has one each.
    counted: &'static [(u64, usize, usize)],
    /// The id for each code and count; zero for none.
    ids: [[u8; Self::COUNTS]; Self::CODES],
}

impl Shapes {
    const CODES: usize = 64;
    const COUNTS: usize = 16;

    const fn new(block: u64, counted: &'static [(u64, usize, usize)]) -> Self {
        let mut ids = [[0; Self::COUNTS]; Self::CODES];
        let (mut index, mut id) = (0, FIRST_COUNTED);
        while index < counted.len() {
            let (code, mut count, most) = counted[index];
            while count <= most {
                ids[code as usize][count] = id as u8;
                (count, id) = (count + 1, id + 1);
            }
            index += 1;
        }
        assert!(id <= 1 << WIDTH);
        Self { block, counted, ids }
    }
}

// Each block with shapes starts with these abbreviations.
/// Any code, then bytes.
const TEXT: u64 = FIRST_ABBREVIATION;
/// Any code, a number, then bytes.
const NUMBERED_TEXT: u64 = FIRST_ABBREVIATION + 1;
const FIRST_COUNTED: u64 = FIRST_ABBREVIATION + 2;

#[rustfmt::skip]
static SHAPES: [Shapes; 6] = [
    Shapes::new(block::FUNCTION, &[
        (function::BLOCK_COUNT, 1, 1), (function::BINARY, 3, 4), (function::UNARY, 2, 3), (function::CAST, 3, 4),
        (function::COMPARE, 3, 4), (function::SELECT, 3, 4), (function::GEP, 4, 6), (function::LOAD, 4, 4),
        (function::STORE, 4, 4), (function::CALL, 4, 10), (function::BR, 1, 3), (function::RET, 0, 1),
        (function::PHI, 5, 7), (function::EXTRACT_ELEMENT, 2, 2), (function::INSERT_ELEMENT, 3, 3),
        (function::SHUFFLE, 3, 3), (function::EXTRACT_VALUE, 2, 2), (function::INSERT_VALUE, 3, 3),
        (function::ALLOCA, 5, 5), (function::LOCATION, 5, 5), (function::SAME_LOCATION, 0, 0),
        (function::UNREACHABLE, 0, 0),
    ]),
    Shapes::new(block::CONSTANTS, &[
        (constant::SET_TYPE, 1, 1), (constant::NULL, 0, 0), (constant::POISON, 0, 0), (constant::INT, 1, 1),
        (constant::FLOAT, 1, 1), (constant::CAST, 3, 3),
    ]),
    Shapes::new(block::METADATA, &[(metadata::VALUE, 2, 2)]),
    Shapes::new(block::ATTACHMENTS, &[(metadata::ATTACHMENT, 3, 3)]),
    Shapes::new(block::USE_ORDERS, &[(local::VALUE, 3, 4), (local::BLOCK, 3, 4)]),
    Shapes::new(block::NAMES, &[]),
];

#[derive(Default)]
pub struct Stream {
    bytes: Vec<u8>,
    /// The bits that do not fill a word yet, and how many they are.
    pending: u64,
    pending_bits: u32,
    /// Those of the innermost block.
    shapes: Option<&'static Shapes>,
    /// How many blocks are open.
    depth: usize,
}

impl Stream {
    /// A stream for blocks that will be appended to another inside the module.
    pub fn inside_module() -> Self {
        Self { depth: 1, ..Self::default() }
    }

    /// Writes the low `width` bits of `value`, at most 32. The others are zero.
    #[inline(always)]
    fn fixed(&mut self, value: u64, width: u32) {
        self.pending |= value << self.pending_bits;
        self.pending_bits += width;
        if self.pending_bits >= 32 {
            self.bytes.extend_from_slice(&(self.pending as u32).to_le_bytes());
            self.pending >>= 32;
            self.pending_bits -= 32;
        }
    }

    #[inline(always)]
    pub fn vbr(&mut self, mut value: u64, width: u32) {
        let more = 1 << (width - 1);
        while value >= more {
            self.fixed(value & (more - 1) | more, width);
            value >>= width - 1;
        }
        self.fixed(value, width);
    }

    fn align(&mut self) {
        self.fixed(0, (32 - self.pending_bits) % 32);
    }

    /// Appends bytes at a word boundary, and pads them to one.
    pub fn words(&mut self, bytes: &[u8]) {
        self.align();
        self.bytes.extend_from_slice(bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
    }

    pub fn reserve(&mut self, bytes: usize) {
        self.bytes.reserve(bytes);
    }

    pub fn into_bytes(mut self) -> Vec<u8> {
        self.align();
        self.bytes
    }

    /// Writes a block with what `contents` writes.
    pub fn block<R>(&mut self, id: u64, contents: impl FnOnce(&mut Self) -> R) -> R {
        self.fixed(ENTER_BLOCK, if self.depth == 0 { TOP_LEVEL_WIDTH } else { WIDTH });
        self.vbr(id, 8);
        self.vbr(WIDTH.into(), 4);
        self.words(&[0; 4]);
        let start = self.bytes.len();
        let outer = std::mem::replace(&mut self.shapes, SHAPES.iter().find(|shapes| shapes.block == id));
        self.depth += 1;
        let result = contents(self);
        (self.shapes, self.depth) = (outer, self.depth - 1);
        self.fixed(END_BLOCK, WIDTH);
        self.align();
        let words = (self.bytes.len() - start) as u32 / 4;
        self.bytes[start - 4..start].copy_from_slice(&words.to_le_bytes());
        result
    }

    #[inline]
    pub fn record(&mut self, code: u64, fields: &[u64]) {
        let id = self.shapes.and_then(|shapes| shapes.ids.get(code as usize)?.get(fields.len()));
        match id {
            Some(&id) if id != 0 => self.fixed(id.into(), WIDTH),
            _ => self.start_unabbreviated(code, fields.len()),
        }
        for &field in fields {
            if field < 1 << (3 * CHUNK_PAYLOAD) { self.short_number(field) } else { self.vbr(field, 6) }
        }
    }

    /// A number of up to three 6-bit chunks. How many it takes is hard to predict, so no branch decides it.
    #[inline(always)]
    fn short_number(&mut self, value: u64) {
        const MORE: u64 = 1 << CHUNK_PAYLOAD;
        let (second, third) = (value >> CHUNK_PAYLOAD, value >> (2 * CHUNK_PAYLOAD));
        let chunk = |payload: u64, rest: u64| (payload % MORE) | (u64::from(rest != 0) * MORE);
        let chunks = chunk(value, second) | chunk(second, third) << 6 | third << 12;
        self.fixed(chunks, 6 * (1 + u32::from(second != 0) + u32::from(third != 0)));
    }

    fn start_unabbreviated(&mut self, code: u64, count: usize) {
        self.fixed(UNABBREVIATED, WIDTH);
        self.vbr(code, 6);
        self.vbr(count as u64, 6);
    }

    /// A record that holds a string, after a number if there is one.
    pub fn text(&mut self, code: u64, number: Option<u64>, text: &[u8]) {
        if self.shapes.is_none() {
            self.start_unabbreviated(code, number.iter().len() + text.len());
            return number.into_iter().chain(text.iter().map(|&byte| byte.into())).for_each(|field| self.vbr(field, 6));
        }
        self.fixed(number.map_or(TEXT, |_| NUMBERED_TEXT), WIDTH);
        [code].into_iter().chain(number).chain([text.len() as u64]).for_each(|field| self.vbr(field, 6));
        text.iter().for_each(|&byte| self.fixed(byte.into(), 8));
    }

    /// A record that ends in a blob. It defines its own abbreviation, so a block can hold only one.
    pub fn blob(&mut self, code: u64, fields: &[u64], blob: &[u8]) {
        let inherited =
            |shapes: &Shapes| shapes.counted.iter().map(|&(_, least, most)| most + 1 - least).sum::<usize>();
        let id = self.shapes.map_or(FIRST_ABBREVIATION, |shapes| FIRST_COUNTED + inherited(shapes) as u64);
        self.define(Some(code), fields.len(), &[(BLOB, None)]);
        self.fixed(id, WIDTH);
        fields.iter().chain(&[blob.len() as u64]).for_each(|&field| self.vbr(field, 6));
        self.words(blob);
    }

    /// Defines an abbreviation: a code if it is fixed, `numbers` fields in 6-bit chunks, and then encodings with their
    /// widths.
    fn define(&mut self, code: Option<u64>, numbers: usize, tail: &[(u64, Option<u64>)]) {
        self.fixed(DEFINE_ABBREVIATION, WIDTH);
        self.vbr((code.iter().len() + numbers + tail.len()) as u64, 5);
        if let Some(code) = code {
            self.fixed(1, 1);
            self.vbr(code, 8);
        }
        for &(encoding, width) in std::iter::repeat_n(&(VBR, Some(6)), numbers).chain(tail) {
            self.fixed(0, 1);
            self.fixed(encoding, 3);
            width.into_iter().for_each(|width| self.vbr(width, 5));
        }
    }

    /// Writes the block that defines the abbreviations of all others.
    pub fn block_info(&mut self) {
        const BYTES: [(u64, Option<u64>); 2] = [(ARRAY, None), (FIXED, Some(8))];
        self.block(block::INFO, |stream| {
            for shapes in &SHAPES {
                stream.record(SET_BLOCK, &[shapes.block]);
                stream.define(None, 1, &BYTES);
                stream.define(None, 2, &BYTES);
                for &(code, least, most) in shapes.counted {
                    (least..=most).for_each(|count| stream.define(Some(code), count, &[]));
                }
            }
        });
    }
}
