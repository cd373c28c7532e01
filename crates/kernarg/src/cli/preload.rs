//! `kernarg preload`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use kernarg_abi::Target;
use kernarg_abi::target::LlvmVersion;

use super::SUCCESS;
use super::output::{Form, write_module};
use crate::files::STANDARD_STREAM;
use crate::input::Source;
use crate::names::KernelPattern;
use crate::preload::{self, Options};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernarg preload kernels.ll -o preloaded.ll
  kernarg preload generated.ll --mcpu gfx942 --llvm 22 | llc -mcpu=gfx942
  kernarg preload kernels.ll --kernel 'gemm*' --max-dwords 8 -o preloaded.ll

The launch interface never changes. `kernarg explain` says what a kernel would still load, and why.")]
pub struct Arguments {
    /// The IR to read, as text or bitcode, or - for standard input
    input: PathBuf,

    /// Where to write the IR, in the input's form and dialect; it may be the input
    #[arg(short, long, value_name = "OUT", default_value = STANDARD_STREAM)]
    output: PathBuf,

    /// Write text, also if the input is bitcode
    #[arg(short = 'S')]
    text: bool,

    /// The major version of the LLVM that will compile the result [default: the one that wrote the input]
    #[arg(long, value_name = "N")]
    llvm: Option<LlvmVersion>,

    #[command(flatten)]
    common: Common,
}

// The flags that `compile` has too. clap would take a doc comment for the summary of both commands.
#[derive(clap::Args)]
pub struct Common {
    /// The processor of kernels that name none, such as gfx942
    #[arg(long, value_name = "CPU", value_parser = Target::from_id)]
    mcpu: Option<Target>,

    /// Preload only kernels whose name holds this text, or matches it with * and ?; may be repeated
    #[arg(long, value_name = "PATTERN")]
    kernel: Vec<String>,

    /// Preload at most this many dwords in a kernel
    #[arg(long, value_name = "N")]
    max_dwords: Option<u32>,

    /// Print no summary
    #[arg(short, long)]
    pub quiet: bool,
}

impl Common {
    pub fn options(&self, llvm: Option<LlvmVersion>) -> Options {
        let kernels = self.kernel.iter().map(|pattern| KernelPattern::new(pattern)).collect();
        Options { cpu: self.mcpu, llvm, kernels, max_dwords: self.max_dwords, ..Options::default() }
    }
}

pub fn run(Arguments { input, output, text, llvm, common }: &Arguments) -> anyhow::Result<u8> {
    let source = Source::open(input)?;
    let mut module = source.load()?;
    let outcome = preload::preload(&mut module, &common.options(*llvm)).with_context(|| source.name().to_owned())?;
    write_module(output, &module, if source.is_bitcode() && !text { Form::Bitcode } else { Form::Text })?;
    // The process is about to end, and freeing a large module piece by piece would only delay that.
    std::mem::forget(module);
    if !common.quiet {
        let advice = if outcome.needs_fix() { "; run `kernarg fix` on the code object" } else { "" };
        writeln!(anstream::stderr(), "{}: {outcome}{advice}", source.name())?;
    }
    Ok(SUCCESS)
}
