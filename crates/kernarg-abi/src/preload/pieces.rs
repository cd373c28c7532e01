//! How instruction selection cuts a value into pieces, each of which it preloads whole or not at all.

use crate::ValueType;

/// The widest scalar that fits one register tuple.
const WIDEST_SCALAR_BITS: u32 = 64;
/// The most lanes, and the most bits, of a vector that fits one register tuple.
const WIDEST_VECTOR: (u32, u64) = (32, 1024);

/// A value as equal pieces that LLVM takes to follow each other in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Pieces {
    pub count: u64,
    /// The bytes in each.
    pub size: u64,
}

impl ValueType {
    /// Whether LLVM's pieces hold the lanes where memory has them. Memory packs lanes bit by bit, while a piece gives
    /// each a whole number of bytes that is a power of two.
    pub fn survives_legalisation(self) -> bool {
        self.lanes == 1 || self.bits >= 8 && self.bits.is_power_of_two()
    }

    pub(super) fn pieces(self) -> Pieces {
        let lanes = u64::from(self.lanes);
        if self.bits > WIDEST_SCALAR_BITS {
            let bits = if lanes == 1 { self.bits } else { self.bits.next_power_of_two() };
            return Pieces { count: lanes * u64::from(bits.div_ceil(WIDEST_SCALAR_BITS)), size: 8 };
        }
        // A width that has no machine type is promoted to a register's, and no register is narrower than 16 bits.
        let is_machine_type = self.bits == 1 || self.bits >= 8 && self.bits.is_power_of_two();
        let lane_size = u64::from(self.bits.div_ceil(8).next_power_of_two());
        let promoted_size = if is_machine_type { lane_size } else { lane_size.max(2) };
        let (most_lanes, most_bits) = WIDEST_VECTOR;
        let lanes_per_tuple = u64::from(most_lanes).min(most_bits / 8 / promoted_size);

        if lanes == 1 {
            Pieces { count: 1, size: promoted_size }
        } else if promoted_size == 1 {
            Pieces { count: lanes, size: 1 }
        } else if lanes <= lanes_per_tuple && (is_machine_type || lanes.is_power_of_two()) {
            Pieces { count: 1, size: lanes.next_power_of_two() * promoted_size }
        } else if lanes.is_power_of_two() && is_machine_type {
            Pieces { count: lanes / lanes_per_tuple, size: lanes_per_tuple * lane_size }
        } else {
            Pieces { count: lanes, size: lane_size }
        }
    }
}
