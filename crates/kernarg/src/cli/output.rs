//! Writing a module, for the commands that give one.

use std::io::IsTerminal;
use std::path::Path;

use anyhow::ensure;
use kernarg_ir::{Module, bitcode, text};

use crate::files::{self, STANDARD_STREAM};

/// The form in which a module is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Text,
    /// Bitcode, unless it would go to a terminal.
    Bitcode,
    BitcodeAnywhere,
}

/// Writes `module` to a file, or to standard output for `-`.
pub fn write_module(path: &Path, module: &Module, form: Form) -> anyhow::Result<()> {
    if form == Form::Text {
        return Ok(files::write(path, |output| text::print(module, output))?);
    }
    let is_terminal = path == Path::new(STANDARD_STREAM) && std::io::stdout().is_terminal();
    ensure!(
        !is_terminal || form == Form::BitcodeAnywhere,
        "bitcode is not written to a terminal; name a file with -o, or write text with -S"
    );
    let bytes = bitcode::write(module)?;
    Ok(files::write(path, |output| output.write_all(&bytes))?)
}
