//! Bounds on the work that an input can ask for.

/// How deep containers may nest. A wheel's archive's object's section's compressed bundle is five deep.
pub const MAX_NESTING: usize = 10;

/// How many times its stored size a member may unpack to, all layers together. Shipped libraries reach about 30.
pub const MAX_EXPANSION: f64 = 500.0;

/// A member up to this size may exceed [`MAX_EXPANSION`] if nothing around it is compressed.
pub const SMALL_MEMBER: u64 = 16 << 20;

/// The largest member that is unpacked.
pub const MAX_UNPACKED_SIZE: u64 = 8 << 30;

/// How many times over a kernel's instructions are visited while following the kernarg pointer.
pub const MAX_VISITS_PER_INSTRUCTION: usize = 64;

/// How many registers and lanes may hold the kernarg pointer at once, and how many constants are remembered.
pub const MAX_TRACKED_VALUES: usize = 256;

/// How many times a code object's size its kernels' names and code may add up to. Only aliases take it past 1.
pub const MAX_ALIASING: usize = 16;
