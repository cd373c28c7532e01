//! `kernarg compile`.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;

use super::SUCCESS;
use super::preload::Common;
use crate::input::Source;
use crate::toolchain::{Compiled, Search, Toolchain};
use crate::words::counted;
use crate::{files, preload};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernarg compile kernels.ll -o kernels.hsaco
  kernarg compile generated.ll --mcpu gfx942:xnack- --llvm-bin /usr/lib/llvm-22/bin -o kernels.hsaco
  kernarg compile kernels.ll -o kernels.hsaco -- -O1

The tools are looked for under ROCM_PATH and then in PATH, also under names such as llc-22. If the code object is not as
predicted, nothing is written.")]
pub struct Arguments {
    /// The optimised IR to read, or - for standard input
    input: PathBuf,

    /// Where to write the code object
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// The folder with llc and ld.lld
    #[arg(long, value_name = "DIR")]
    llvm_bin: Option<PathBuf>,

    /// The llc to run
    #[arg(long, value_name = "PROGRAM")]
    llc: Option<PathBuf>,

    /// The ld.lld to run
    #[arg(long, value_name = "PROGRAM")]
    lld: Option<PathBuf>,

    #[command(flatten)]
    common: Common,

    /// More arguments for llc, which runs with -O3
    #[arg(last = true, value_name = "LLC_ARGS")]
    llc_args: Vec<OsString>,
}

pub fn run(Arguments { input, output, llvm_bin, llc, lld, common, llc_args }: Arguments) -> anyhow::Result<u8> {
    let source = Source::open(&input)?;
    let mut module = source.load()?;
    let toolchain =
        Toolchain::find(&Search { folder: llvm_bin, llc, linker: lld, producer: preload::llvm_of(&module) })?;
    let Compiled { outcome, verified, tool_messages } =
        toolchain.compile(&mut module, &common.options(None), &llc_args).with_context(|| source.name().to_owned())?;
    files::write(&output, |out| out.write_all(&verified.bytes))?;

    let mut log = anstream::stderr();
    write!(log, "{tool_messages}")?;
    verified.warnings.iter().try_for_each(|warning| writeln!(log, "{warning}"))?;
    if !common.quiet {
        let repairs = match verified.repairs.len() {
            0 => String::new(),
            count => format!(" after {}", counted(count, "repair")),
        };
        writeln!(log, "{}: {outcome}; verified{repairs}", source.name())?;
    }
    Ok(SUCCESS)
}
