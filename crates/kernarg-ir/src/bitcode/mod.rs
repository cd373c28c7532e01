//! LLVM's bitcode, read and written without LLVM.
//!
//! The codes and the layouts of records are stated once, in the modules beside `read` and `write`.

mod attribute_codes;
mod codes;
mod debug_layouts;
mod encodings;
mod global_layouts;
mod read;
mod write;

pub(crate) use self::attribute_codes::TARGET_MEMORY;
pub use self::read::read;
pub use self::write::{Unwritable, write};
use crate::Module;

/// Whether `input` starts as bitcode does, with or without the wrapper header.
pub fn is_bitcode(input: &[u8]) -> bool {
    input.starts_with(&codes::MAGIC) || input.starts_with(&codes::WRAPPER_MAGIC)
}

/// A version of LLVM. Builds from the main branch have minor version 0, and may lack what their release has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    /// The 22 of 22.1.8.
    pub major: u32,
    /// The 1 of 22.1.8.
    pub minor: u32,
}

impl Version {
    /// The version whose model this crate has.
    pub const REFERENCE: Self = Self { major: 22, minor: 1 };

    /// The version that wrote the bitcode of `module`, if that names one in the usual way: `LLVM22.1.8`.
    pub fn of_producer(module: &Module) -> Option<Self> {
        let mut numbers = module.dialect.producer.as_ref()?.strip_prefix("LLVM")?.split('.').map(str::parse);
        Some(Self { major: numbers.next()?.ok()?, minor: numbers.next()?.ok()? })
    }
}
