//! Compiling a module with the user's own `llc` and `ld.lld`, and verifying what they make of it.

mod find;
mod verify;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use kernarg_abi::Target;
use kernarg_abi::target::{LlvmVersion, Triple};
use kernarg_ir::{Module, text};

pub use find::Search;
pub use verify::{Verified, VerifyError, verify};

use crate::facts::{FactsError, ModuleFacts, TargetOptions};
use crate::files::{self, FileError};
use crate::preload::{self, Outcome, PreloadError};
use crate::words::printable;

/// Why there is no code object.
#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    /// A tool is nowhere to be found.
    #[error(
        "cannot find {tool} {place}; install ROCm, or LLVM and LLD 19 or later (Debian and Ubuntu: `apt install llvm-22 \
         lld-22`), or pass their folder with --llvm-bin"
    )]
    Missing {
        /// Its name.
        tool: &'static str,
        /// Where it was looked for.
        place: String,
    },
    /// A tool could not be started.
    #[error("cannot run {}", tool.display())]
    Start {
        /// Its path.
        tool: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// A tool reported an error, or crashed.
    #[error("{} failed ({status}):\n{message}", tool.display())]
    Failed {
        /// Its path.
        tool: PathBuf,
        /// How it ended.
        status: ExitStatus,
        /// What it wrote to standard error.
        message: String,
    },
    /// `llc` failed on a module that a newer LLVM wrote.
    #[error("the input is from {producer} or later, and llc from {llc}; pass a newer one with --llvm-bin")]
    TooOld {
        /// The version of `llc`.
        llc: LlvmVersion,
        /// The one that wrote the module.
        producer: LlvmVersion,
        /// The failure.
        source: Box<Self>,
    },
    /// `llc --version` names no version that is supported.
    #[error("{} is not the llc of LLVM 19 or later; pass the folder of one with --llvm-bin", .0.display())]
    Version(PathBuf),
    /// The module's functions are not all for one known processor.
    #[error("{0}; a code object is for one processor, such as --mcpu gfx942")]
    Processor(String),
    /// The module's target is unusable.
    #[error(transparent)]
    Facts(#[from] FactsError),
    /// The module cannot be preloaded.
    #[error(transparent)]
    Preload(#[from] PreloadError),
    /// The code object is not what was predicted.
    #[error(transparent)]
    Verify(#[from] VerifyError),
    /// A temporary file could not be used.
    #[error(transparent)]
    File(#[from] FileError),
    /// There is no place for temporary files.
    #[error("cannot make a temporary folder")]
    Folder(#[source] io::Error),
}

/// An `llc` with a linker.
#[derive(Clone, Debug)]
pub struct Toolchain {
    /// The code generator.
    pub llc: PathBuf,
    /// `ld.lld`.
    pub linker: PathBuf,
    /// The version of `llc`.
    pub llvm: LlvmVersion,
}

/// A code object that was built and verified.
#[derive(Debug)]
pub struct Compiled {
    /// What was preloaded.
    pub outcome: Outcome,
    /// The code object.
    pub verified: Verified,
    /// The warnings that the tools printed.
    pub tool_messages: String,
}

impl Toolchain {
    /// Preloads a verified module for this toolchain's LLVM, whatever `options` says, then compiles, links and verifies
    /// it. `llc_args` come after those that name the target and the files.
    pub fn compile(
        &self,
        module: &mut Module,
        options: &preload::Options,
        llc_args: &[OsString],
    ) -> Result<Compiled, CompileError> {
        let outcome = preload::preload(module, &preload::Options { llvm: Some(self.llvm), ..options.clone() })?;
        let target = sole_target(module, options.cpu)?;
        let folder = tempfile::Builder::new().prefix("kernarg-").tempdir().map_err(CompileError::Folder)?;
        let [source, object, linked] =
            ["preloaded.ll", "preloaded.o", "preloaded.hsaco"].map(|name| folder.path().join(name));
        files::write(&source, |out| text::print(module, out))?;

        let mut llc = Command::new(&self.llc);
        llc.arg(format!("-mcpu={}", target.processor)).args(["-O3", "-filetype=obj", "-o"]).args([&object, &source]);
        llc.args(module.triple.is_empty().then(|| format!("-mtriple={}", Triple::HSA)));
        for (name, setting) in [("sramecc", target.sramecc), ("xnack", target.xnack)] {
            llc.args(setting.map(|on| format!("-mattr={}{name}", if on { '+' } else { '-' })));
        }
        let mut tool_messages = run(llc.args(llc_args)).map_err(|error| self.blame_age(module, error))?.1;
        // A runtime can define a symbol when it loads the code object, but more often a device library is missing.
        let mut linker = Command::new(&self.linker);
        linker.args(["-shared", "--no-undefined", "--warn-unresolved-symbols", "-o"]).args([&linked, &object]);
        tool_messages += &run(&mut linker)?.1;

        let verified = verify("the code object", &files::read(&linked)?, &outcome)?;
        Ok(Compiled { outcome, verified, tool_messages })
    }

    /// Adds to a failure of `llc` that it is older than the module, if it is.
    fn blame_age(&self, module: &Module, error: CompileError) -> CompileError {
        match preload::llvm_of(module).filter(|&producer| producer > self.llvm) {
            Some(producer) => CompileError::TooOld { llc: self.llvm, producer, source: Box::new(error) },
            None => error,
        }
    }
}

/// The one processor that the module's definitions are for, with the settings of `cpu`. Those in `"target-features"`
/// reach `llc` by themselves.
fn sole_target(module: &Module, cpu: Option<Target>) -> Result<Target, CompileError> {
    let facts = ModuleFacts::new(module, &TargetOptions { cpu, ..TargetOptions::default() })?;
    let named = module.bodies.iter(&module.globals).map(|(function, _)| facts.target(function).processor);
    let mut processors = named.filter(|processor| processor.is_specified()).chain(cpu.map(|cpu| cpu.processor));
    let first =
        processors.next().ok_or_else(|| CompileError::Processor("the module names no known processor".into()))?;
    match processors.find(|&other| other != first) {
        Some(other) => Err(CompileError::Processor(format!("both {first} and {other} are asked for"))),
        None => Ok(cpu.unwrap_or_else(|| Target::new(first))),
    }
}

/// Runs a tool that must succeed, and returns its standard output and error.
fn run(command: &mut Command) -> Result<(String, String), CompileError> {
    let tool = Path::new(command.get_program()).to_owned();
    let output =
        command.stdin(Stdio::null()).output().map_err(|source| CompileError::Start { tool: tool.clone(), source })?;
    // The messages quote the user's IR.
    let messages: String = String::from_utf8_lossy(&output.stderr).lines().map(|line| printable(line) + "\n").collect();
    if !output.status.success() {
        return Err(CompileError::Failed { tool, status: output.status, message: messages.trim_end().to_owned() });
    }
    Ok((String::from_utf8_lossy(&output.stdout).into_owned(), messages))
}
