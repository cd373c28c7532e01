//! The numbers that the format gives to blocks and records. `LLVMBitCodes.h` has the same ones under longer names.

/// The first bytes of a bitstream that holds IR.
pub const MAGIC: [u8; 4] = *b"BC\xC0\xDE";

/// The first bytes of the header that some platforms put before it.
pub const WRAPPER_MAGIC: [u8; 4] = 0x0B17_C0DE_u32.to_le_bytes();

/// The container, whatever it holds.
pub mod stream {
    pub const END_BLOCK: u64 = 0;
    pub const ENTER_BLOCK: u64 = 1;
    pub const DEFINE_ABBREVIATION: u64 = 2;
    pub const UNABBREVIATED: u64 = 3;
    pub const FIRST_ABBREVIATION: u64 = 4;

    pub const FIXED: u64 = 1;
    pub const VBR: u64 = 2;
    pub const ARRAY: u64 = 3;
    pub const CHAR6: u64 = 4;
    pub const BLOB: u64 = 5;

    /// The width of an entry's id outside all blocks.
    pub const TOP_LEVEL_WIDTH: u32 = 2;

    /// The record that says which block the following abbreviations are for.
    pub const SET_BLOCK: u64 = 1;
}

pub mod block {
    pub const INFO: u64 = 0;
    pub const MODULE: u64 = 8;
    pub const ATTRIBUTE_LISTS: u64 = 9;
    pub const ATTRIBUTE_GROUPS: u64 = 10;
    pub const CONSTANTS: u64 = 11;
    pub const FUNCTION: u64 = 12;
    pub const IDENTIFICATION: u64 = 13;
    pub const NAMES: u64 = 14;
    pub const METADATA: u64 = 15;
    pub const ATTACHMENTS: u64 = 16;
    pub const TYPES: u64 = 17;
    pub const USE_ORDERS: u64 = 18;
    pub const SUMMARY_PATHS: u64 = 19;
    pub const THIN_LTO_SUMMARY: u64 = 20;
    pub const BUNDLE_TAGS: u64 = 21;
    pub const METADATA_KINDS: u64 = 22;
    pub const STRING_TABLE: u64 = 23;
    pub const FULL_LTO_SUMMARY: u64 = 24;
    pub const SYMBOL_TABLE: u64 = 25;
    pub const SYNC_SCOPES: u64 = 26;
}

/// The record of a block that has only one kind: the string table, bundle tags and sync scopes.
pub const ONLY_RECORD: u64 = 1;

pub mod identification {
    pub const PRODUCER: u64 = 1;
    pub const EPOCH: u64 = 2;

    /// Bitcode of one epoch stays readable by later versions. There has been only one.
    pub const CURRENT_EPOCH: u64 = 0;
}

pub mod module {
    pub const VERSION: u64 = 1;
    pub const TRIPLE: u64 = 2;
    pub const DATA_LAYOUT: u64 = 3;
    pub const ASM: u64 = 4;
    pub const SECTION: u64 = 5;
    pub const VARIABLE: u64 = 7;
    pub const FUNCTION: u64 = 8;
    pub const GC: u64 = 11;
    pub const COMDAT: u64 = 12;
    pub const NAMES_OFFSET: u64 = 13;
    pub const ALIAS: u64 = 14;
    pub const SOURCE_FILENAME: u64 = 16;
    pub const HASH: u64 = 17;
    pub const IFUNC: u64 = 18;

    /// Operands are relative and names are in the string table, as they have been since LLVM 5.
    pub const CURRENT_VERSION: u64 = 2;
}

pub mod attribute {
    pub const LIST: u64 = 2;
    pub const GROUP: u64 = 3;

    /// The place of a group that is for the function itself. The result is at 0, and parameters follow.
    pub const FUNCTION_PLACE: u64 = u32::MAX as u64;

    // What follows in a group.
    pub const FLAG: u64 = 0;
    pub const INT: u64 = 1;
    pub const KEY: u64 = 3;
    pub const KEY_VALUE: u64 = 4;
    pub const TYPE: u64 = 6;
    pub const RANGE: u64 = 7;
    pub const RANGE_LIST: u64 = 8;
}

pub mod types {
    pub const COUNT: u64 = 1;
    pub const OPAQUE: u64 = 6;
    pub const INT: u64 = 7;
    pub const TYPED_POINTER: u64 = 8;
    pub const ARRAY: u64 = 11;
    pub const VECTOR: u64 = 12;
    pub const X86_MMX: u64 = 17;
    pub const LITERAL_STRUCT: u64 = 18;
    pub const NAME: u64 = 19;
    pub const IDENTIFIED_STRUCT: u64 = 20;
    pub const FUNCTION: u64 = 21;
    pub const POINTER: u64 = 25;
    pub const TARGET: u64 = 26;
}

pub mod constant {
    pub const SET_TYPE: u64 = 1;
    pub const NULL: u64 = 2;
    pub const UNDEF: u64 = 3;
    pub const INT: u64 = 4;
    pub const WIDE_INT: u64 = 5;
    pub const FLOAT: u64 = 6;
    pub const AGGREGATE: u64 = 7;
    pub const STRING: u64 = 8;
    pub const C_STRING: u64 = 9;
    pub const BINARY: u64 = 10;
    pub const CAST: u64 = 11;
    pub const PLAIN_GEP: u64 = 12;
    pub const SELECT: u64 = 13;
    pub const EXTRACT_ELEMENT: u64 = 14;
    pub const INSERT_ELEMENT: u64 = 15;
    pub const SHUFFLE: u64 = 16;
    pub const COMPARE: u64 = 17;
    pub const RESIZING_SHUFFLE: u64 = 19;
    pub const INBOUNDS_GEP: u64 = 20;
    pub const BLOCK_ADDRESS: u64 = 21;
    pub const DATA: u64 = 22;
    pub const INDEX_RANGE_GEP: u64 = 24;
    pub const UNARY: u64 = 25;
    pub const POISON: u64 = 26;
    pub const DSO_LOCAL_EQUIVALENT: u64 = 27;
    pub const NO_CFI: u64 = 29;
    pub const INLINE_ASM: u64 = 30;
    pub const RANGE_GEP: u64 = 31;
    pub const FLAGGED_GEP: u64 = 32;
    pub const SHORT_PTR_AUTH: u64 = 33;
    pub const PTR_AUTH: u64 = 34;
}

/// Those of debug-info nodes are with their layouts.
pub mod metadata {
    pub const VALUE: u64 = 2;
    pub const TUPLE: u64 = 3;
    pub const NAME: u64 = 4;
    pub const DISTINCT_TUPLE: u64 = 5;
    pub const KIND: u64 = 6;
    pub const NAMED: u64 = 10;
    pub const ATTACHMENT: u64 = 11;
    pub const EXPRESSION: u64 = 29;
    pub const STRINGS: u64 = 35;
    pub const GLOBAL_ATTACHMENT: u64 = 36;
    pub const INDEX_OFFSET: u64 = 38;
    pub const INDEX: u64 = 39;
    pub const ARG_LIST: u64 = 46;

    /// The first field of an expression, above the bit for `distinct`.
    pub const EXPRESSION_VERSION: u64 = 3 << 1;
}

/// Those of debug records are with their layouts.
pub mod function {
    pub const BLOCK_COUNT: u64 = 1;
    pub const BINARY: u64 = 2;
    pub const CAST: u64 = 3;
    pub const EXTRACT_ELEMENT: u64 = 6;
    pub const INSERT_ELEMENT: u64 = 7;
    pub const SHUFFLE: u64 = 8;
    pub const RET: u64 = 10;
    pub const BR: u64 = 11;
    pub const SWITCH: u64 = 12;
    pub const INVOKE: u64 = 13;
    pub const UNREACHABLE: u64 = 15;
    pub const PHI: u64 = 16;
    pub const ALLOCA: u64 = 19;
    pub const LOAD: u64 = 20;
    pub const VA_ARG: u64 = 23;
    pub const EXTRACT_VALUE: u64 = 26;
    pub const INSERT_VALUE: u64 = 27;
    pub const COMPARE: u64 = 28;
    pub const SELECT: u64 = 29;
    pub const INDIRECT_BR: u64 = 31;
    pub const SAME_LOCATION: u64 = 33;
    pub const CALL: u64 = 34;
    pub const LOCATION: u64 = 35;
    pub const FENCE: u64 = 36;
    pub const RESUME: u64 = 39;
    pub const ATOMIC_LOAD: u64 = 41;
    pub const GEP: u64 = 43;
    pub const STORE: u64 = 44;
    pub const ATOMIC_STORE: u64 = 45;
    pub const CMPXCHG: u64 = 46;
    pub const LANDING_PAD: u64 = 47;
    pub const CLEANUP_RET: u64 = 48;
    pub const CATCH_RET: u64 = 49;
    pub const CATCH_PAD: u64 = 50;
    pub const CLEANUP_PAD: u64 = 51;
    pub const CATCH_SWITCH: u64 = 52;
    pub const BUNDLE: u64 = 55;
    pub const UNARY: u64 = 56;
    pub const CALL_BR: u64 = 57;
    pub const FREEZE: u64 = 58;
    pub const ATOMIC_RMW: u64 = 59;
    pub const BLOCK_ADDRESS_USERS: u64 = 60;
    /// `#dbg_value` of a value that is given as an instruction's operand is.
    pub const SIMPLE_DEBUG_VALUE: u64 = 64;

    /// The only unary operation.
    pub const FNEG: u64 = 0;

    /// Stands before an input of a bundle that is metadata.
    pub const METADATA_INPUT: u64 = 1 << 31;
}

/// The field of a call that holds its convention.
pub mod call {
    pub const TAIL: u64 = 1;
    pub const CONVENTION_SHIFT: u32 = 1;
    pub const MUST_TAIL: u64 = 1 << 14;
    pub const HAS_SIGNATURE: u64 = 1 << 15;
    pub const NO_TAIL: u64 = 1 << 16;
    pub const HAS_FLAGS: u64 = 1 << 17;

    /// An `invoke` has its convention unshifted, and this bit.
    pub const INVOKE_HAS_SIGNATURE: u64 = 1 << 13;
}

/// The field of an `alloca` that holds its alignment, in two parts.
pub mod alloca {
    pub const LOW_ALIGN_BITS: u32 = 5;
    pub const IN_ALLOCA: u64 = 1 << 5;
    pub const HAS_TYPE: u64 = 1 << 6;
    pub const SWIFT_ERROR: u64 = 1 << 7;
    pub const HIGH_ALIGN_SHIFT: u32 = 8;
}

/// The records that give a value of a function a name, or its uses an order.
pub mod local {
    pub const VALUE: u64 = 1;
    pub const BLOCK: u64 = 2;
}
