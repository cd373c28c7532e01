//! What the readers refuse. Every limit is far above anything that a compiler emits.

/// The size of an input, so that a position fits 32 bits.
pub const MAX_INPUT_BYTES: usize = u32::MAX as usize;

/// How deeply types, constants and inline metadata nest. Code may recurse over types and constants.
pub const MAX_NESTING: usize = 256;

/// The width of an integer type, as in LLVM.
pub const MAX_INT_BITS: u32 = 1 << 23;

/// The digits of an integer literal, whose conversion takes quadratic time.
pub const MAX_LITERAL_DIGITS: usize = 100_000;

/// The number of an address space, as in LLVM.
pub const MAX_ADDRESS_SPACE: u32 = (1 << 24) - 1;

/// An alignment in bytes, as in LLVM.
pub const MAX_ALIGNMENT: u64 = 1 << 32;

/// The kinds of attachment in a module, besides LLVM's own.
pub const MAX_METADATA_KINDS: usize = 10_000;

/// The fields of an abbreviation in bitcode. Those that are literal take no bits, so the input does not bound them.
pub const MAX_ABBREVIATION_FIELDS: u64 = 256;

/// The lanes of a constant `getelementptr` in bitcode, which may all be listed although the input has only their count.
pub const MAX_ADDRESS_LANES: u64 = 1 << 12;

/// The lanes of a `splat` that is written as bitcode, which lists them.
pub const MAX_SPLAT_LANES: u64 = 1 << 24;
