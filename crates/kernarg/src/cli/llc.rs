//! The options that say how `llc` would be run, which `explain` and `abi` share.

use kernarg_abi::Target;
use kernarg_abi::target::LlvmVersion;

use crate::explain::Options;
use crate::names::KernelPattern;

#[derive(clap::Args)]
pub struct LlcArguments {
    /// The processor or target id, such as gfx942, for kernels that name none; in binaries, the one to show
    #[arg(long, value_name = "CPU", value_parser = Target::from_shipped_id)]
    pub mcpu: Option<Target>,

    /// The target triple, in place of the module's
    #[arg(long, value_name = "TRIPLE")]
    mtriple: Option<String>,

    /// Predict llc with -amdgpu-kernarg-preload-count=N
    #[arg(long, value_name = "N", default_value_t = 0)]
    preload_count: u32,

    /// Predict the llc of LLVM N [default: 22, or the LLVM that wrote the file if that is newer]
    #[arg(long, value_name = "N")]
    llvm: Option<LlvmVersion>,

    /// Only kernels whose symbol or demangled name contains PATTERN, or matches it with * and ?
    #[arg(long, value_name = "PATTERN")]
    kernel: Option<String>,
}

impl LlcArguments {
    pub fn options(&self) -> Options {
        let kernel = self.kernel.as_deref().map(KernelPattern::new);
        Options {
            cpu: self.mcpu,
            triple: self.mtriple.clone(),
            llvm: self.llvm,
            preload_count: self.preload_count,
            kernel,
        }
    }
}
