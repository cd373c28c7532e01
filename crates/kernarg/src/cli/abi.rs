//! `kernarg abi`.

use std::path::PathBuf;

use anyhow::Context;

use super::SUCCESS;
use super::llc::LlcArguments;
use crate::files;
use crate::input::Source;
use crate::interface::{self, Format, Options};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernarg abi saxpy.ll --mcpu gfx942 --preload-count 16 --emit asm -o saxpy.s
  kernarg abi kernels.ll --kernel gemm --preload-offset 24 --emit asm
  kernarg abi kernels.ll --emit header -o kernargs.h

By default a kernel preloads what it would under llc.")]
pub struct Arguments {
    /// LLVM IR, as text or bitcode; - for standard input
    file: PathBuf,

    /// What to write
    #[arg(long, value_name = "FORMAT")]
    emit: Format,

    #[command(flatten)]
    llc: LlcArguments,

    /// Start the preload window at this dword of the segment, and make it as long as possible
    #[arg(long, value_name = "DWORD")]
    preload_offset: Option<u32>,

    /// Preload exactly this many dwords
    #[arg(long, value_name = "DWORDS")]
    preload_length: Option<u32>,

    /// Where to write
    #[arg(short, long, value_name = "FILE", default_value = files::STANDARD_STREAM)]
    output: PathBuf,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    let &Arguments { emit, preload_offset, preload_length, .. } = arguments;
    let source = Source::open(&arguments.file)?;
    let options = Options { llc: arguments.llc.options(), preload_offset, preload_length };
    let text =
        interface::write(&options.llc.load(&source)?, emit, &options).with_context(|| source.name().to_owned())?;
    files::write(&arguments.output, |out| out.write_all(text.as_bytes()))?;
    Ok(SUCCESS)
}
