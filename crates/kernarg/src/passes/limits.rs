//! Bounds that keep the analyses linear. Past one, an analysis assumes the worst; no input is refused.

/// The values that one search for an indirect call's targets or an index's values looks at.
pub const MAX_VALUE_STEPS: usize = 2048;

/// How many operations deep such a search folds arithmetic.
pub const MAX_FOLD_DEPTH: usize = 16;

/// The uses in other functions that the search for one function's reads of the hidden block looks at.
pub const MAX_FOREIGN_USES: usize = 2048;

/// The offsets that are told apart for one pointer into the hidden block.
pub const MAX_OFFSETS: usize = 32;

/// How many stack slots deep such a pointer is followed: into a slot, whose address is in a slot, and so on.
pub const MAX_SLOT_DEPTH: usize = 3;

/// The callees that a report names on the way to a need. Many kernels can share one long chain of calls.
pub const MAX_WITNESS_CALLS: usize = 32;
