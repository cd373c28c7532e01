//! The text format, as `opt` reads and prints it.
//!
//! ```
//! use kernarg_ir::text::{ReadOptions, parse, print};
//!
//! let module = parse(b"@answer = global i8 add (i8 40, i8 2)", &ReadOptions::default())?;
//! let mut text = Vec::new();
//! print(&module, &mut text)?;
//! assert_eq!(text, b"\n@answer = global i8 42\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cursor;
mod float;
mod parse;
mod print;
mod spelling;

pub use parse::parse;
pub use print::{FunctionPrinter, Printer, print, type_name};

/// What a reader needs to know besides the input.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions<'a> {
    /// The module's id, and its source file name unless it has one.
    pub id: &'a [u8],
    /// A triple in place of the module's. It decides the default alignments of a module without a data layout.
    pub triple: Option<&'a str>,
}
