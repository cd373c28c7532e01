//! The spellings of bit sets, for the parser and the printer. Each list is in the order of printing.

use crate::{Captures, Flags};

/// A keyword that stands for several flags comes before those that it includes.
pub const FLAGS: &[(Flags, &str)] = &[
    (Flags::FAST, "fast"),
    (Flags::REASSOC, "reassoc"),
    (Flags::NNAN, "nnan"),
    (Flags::NINF, "ninf"),
    (Flags::NSZ, "nsz"),
    (Flags::ARCP, "arcp"),
    (Flags::CONTRACT, "contract"),
    (Flags::AFN, "afn"),
    (Flags::INBOUNDS, "inbounds"),
    (Flags::NUSW, "nusw"),
    (Flags::NUW, "nuw"),
    (Flags::NSW, "nsw"),
    (Flags::EXACT, "exact"),
    (Flags::DISJOINT, "disjoint"),
    (Flags::NNEG, "nneg"),
    (Flags::SAMESIGN, "samesign"),
];

pub const FLOAT_CLASSES: &[(u64, &str)] = &[
    (0x3ff, "all"),
    (0x003, "nan"),
    (0x001, "snan"),
    (0x002, "qnan"),
    (0x204, "inf"),
    (0x004, "ninf"),
    (0x200, "pinf"),
    (0x060, "zero"),
    (0x020, "nzero"),
    (0x040, "pzero"),
    (0x090, "sub"),
    (0x010, "nsub"),
    (0x080, "psub"),
    (0x108, "norm"),
    (0x008, "nnorm"),
    (0x100, "pnorm"),
];

pub const ALLOC_KINDS: &[(u64, &str)] =
    &[(1, "alloc"), (2, "realloc"), (4, "free"), (8, "uninitialized"), (16, "zeroed"), (32, "aligned")];

pub const CAPTURES: &[(u64, &str)] = &[
    (Captures::ADDRESS.bits() as u64, "address"),
    (Captures::ADDRESS_IS_NULL.bits() as u64, "address_is_null"),
    (Captures::PROVENANCE.bits() as u64, "provenance"),
    (Captures::READ_PROVENANCE.bits() as u64, "read_provenance"),
];

/// The arguments of `uwtable`. The second is the default, and is not printed.
pub const UNWIND_TABLES: &[(u64, &str)] = &[(1, "sync"), (ASYNC_UNWIND_TABLES, "async")];
pub const ASYNC_UNWIND_TABLES: u64 = 2;

/// The value of `word` in a list.
#[inline]
pub fn value_of<T: Copy>(list: &[(T, &str)], word: &[u8]) -> Option<T> {
    list.iter().find(|(_, name)| name.as_bytes() == word).map(|&(value, _)| value)
}

/// The names that make up `bits`, each taking its bits away from those that follow.
pub fn names_in(
    list: impl IntoIterator<Item = (u64, &'static str)>,
    mut bits: u64,
) -> impl Iterator<Item = &'static str> {
    list.into_iter().filter_map(move |(value, name)| {
        let is_present = value != 0 && bits & value == value;
        is_present.then(|| {
            bits &= !value;
            name
        })
    })
}
