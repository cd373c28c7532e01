//! What the reader finds wrong. The code that finds a fault knows only what it is: the loop over a block adds where,
//! and the entry point adds the producer.

use std::fmt::Display;

use crate::{Error, Position};

pub type Parsed<T = ()> = Result<T, Fault>;

/// Boxed, so that success stays cheap.
#[derive(Debug)]
pub struct Fault(Box<Details>);

#[derive(Debug)]
struct Details {
    bit: Option<usize>,
    is_unknown: bool,
    what: String,
}

/// Bitcode that no LLVM writes.
#[cold]
pub fn corrupt(what: impl Display) -> Fault {
    Fault(Box::new(Details { bit: None, is_unknown: false, what: what.to_string() }))
}

/// A code that some other LLVM may write.
#[cold]
pub fn unknown(what: impl Display, code: u64) -> Fault {
    Fault(Box::new(Details { bit: None, is_unknown: true, what: format!("{what} {code}") }))
}

#[inline]
pub fn ensure(holds: bool, otherwise: &str) -> Parsed {
    if holds { Ok(()) } else { Err(corrupt(otherwise)) }
}

/// The entry of a table that a field names.
#[inline]
pub fn entry<'a, T>(table: &'a [T], id: u64, what: &str) -> Parsed<&'a T> {
    usize::try_from(id).ok().and_then(|id| table.get(id)).ok_or_else(|| missing(what, id))
}

/// Likewise for a field that counts from 1, with zero for none.
#[inline]
pub fn optional_entry<T: Copy>(table: &[T], id: u64, what: &str) -> Parsed<Option<T>> {
    id.checked_sub(1).map(|id| entry(table, id, what).copied()).transpose()
}

#[cold]
pub fn missing(what: &str, id: u64) -> Fault {
    corrupt(format_args!("there is no {what} {id}"))
}

/// The position of a bit. The size of an input is limited so that it fits.
#[inline]
pub fn position(bit: usize) -> Position {
    (bit / 8) as Position
}

impl Fault {
    /// Says where the fault is, unless something nearer to it has.
    #[cold]
    pub fn at(mut self, bit: usize) -> Self {
        self.0.bit.get_or_insert(bit);
        self
    }

    pub fn into_error(self, producer: &str) -> Error {
        let Details { bit, is_unknown, what } = *self.0;
        let bit = bit.unwrap_or(0);
        let message = if is_unknown {
            let producer = producer.escape_debug();
            format!(
                "unknown {what} at bit {bit} of bitcode from {producer}; pass the module as text, from its `llvm-dis`"
            )
        } else {
            format!("corrupt bitcode at bit {bit}: {what}")
        };
        Error::new(position(bit), message)
    }
}
