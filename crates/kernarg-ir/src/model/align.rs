//! Alignments.

use crate::limits::MAX_ALIGNMENT;

/// An alignment in bytes: a power of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Align(u8);

impl Align {
    /// No alignment.
    pub const ONE: Self = Self(0);

    /// `bytes`, if it is a power of two that LLVM allows.
    pub const fn new(bytes: u64) -> Option<Self> {
        if bytes.is_power_of_two() && bytes <= MAX_ALIGNMENT { Some(Self(bytes.ilog2() as u8)) } else { None }
    }

    /// The smallest alignment of at least `bytes`, or the largest that there is.
    pub fn at_least(bytes: u64) -> Self {
        Self(bytes.min(MAX_ALIGNMENT).next_power_of_two().ilog2() as u8)
    }

    /// The alignment in bytes.
    pub const fn bytes(self) -> u64 {
        1 << self.0
    }

    /// The exponent.
    pub const fn log2(self) -> u8 {
        self.0
    }

    /// The alignment of the address `offset` bytes past one with this alignment.
    pub fn at_offset(self, offset: u64) -> Self {
        Self(self.0.min(offset.trailing_zeros() as u8))
    }

    /// `offset` rounded up to this alignment. Saturates, as the sizes of absurd types do.
    pub fn round_up(self, offset: u64) -> u64 {
        offset.saturating_add(self.bytes() - 1) & !(self.bytes() - 1)
    }
}
