//! `kernarg explain --why-divergent`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use kernarg_object::container;

use super::SUCCESS;
use crate::explain::Options;
use crate::facts::{ModuleFacts, TargetOptions};
use crate::input::Source;
use crate::style::write_json;
use crate::uniformity::why::why_divergent;

pub fn run(files: &[PathBuf], options: &Options, value: &str, json: bool) -> anyhow::Result<u8> {
    let [path] = files else { bail!("--why-divergent takes one file of IR, not {}", files.len()) };
    let source = Source::open(path)?;
    ensure!(!container::is_binary(source.bytes()), "{} is a binary; --why-divergent needs LLVM IR", source.name());
    let module = source.load()?;
    let in_file = || source.name().to_owned();
    let target = TargetOptions { cpu: options.cpu, llvm: options.llvm.unwrap_or_default() };
    let facts = ModuleFacts::for_llc(&module, &target).with_context(in_file)?;
    let chain = why_divergent(&module, &facts, options.kernel.as_ref(), value).with_context(in_file)?;
    if json {
        write_json(&chain, &mut io::stdout().lock())?;
    } else {
        io::stdout().write_all(chain.to_string().as_bytes())?;
    }
    Ok(SUCCESS)
}
