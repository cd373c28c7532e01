//! Running a clang command with [`preload`] between the optimiser and the code generator.
//!
//! The compiler's driver is asked which jobs it would run (`-###`), and those are run here, with each device compile
//! taken apart. What they print is held back until all have succeeded. So whatever goes wrong, the caller can still
//! run the command as it was given, and the user sees that command's own messages and exit status.

mod device;
mod job;
mod listing;
mod request;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use kernarg_abi::target::LlvmVersion;
use kernarg_ir::bitcode::Unwritable;
use kernarg_object::container;

use self::device::Product;
use self::job::Job;
use self::listing::Listing;
use self::request::Request;
use crate::check::{self, Severity};
use crate::files::{self, FileError};
use crate::input::InputError;
use crate::preload::{self, Outcome, PreloadError};
use crate::toolchain::VerifyError;

/// How to run a command.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// The most dwords to preload in a kernel.
    pub max_dwords: Option<u32>,
    /// Whether the messages will go to a terminal that shows colours.
    pub has_colors: bool,
    /// Asked before each job.
    pub is_cancelled: &'a dyn Fn() -> bool,
}

/// What became of a command.
#[derive(Debug)]
pub enum Launch {
    /// It was carried out.
    Built(Built),
    /// It links device code that was compiled earlier. Run it as it is, and then [`check_linked`] on this file.
    Link(PathBuf),
    /// It makes no code that could preload. Run it as it is.
    PassThrough,
}

/// The result of a command that succeeded.
#[derive(Debug, Default)]
pub struct Built {
    /// What the command has to print on standard output.
    pub stdout: Vec<u8>,
    /// What it has to print on standard error.
    pub stderr: Vec<u8>,
    /// For each device compile, its source and processor, and what was preloaded.
    pub outcomes: Vec<(String, Outcome)>,
}

/// Why a command has to be run as it is, without preloading.
#[derive(Debug, thiserror::Error)]
pub enum Obstacle {
    /// It asks for something that the launcher cannot reproduce, or could not verify.
    #[error("{0}")]
    Mode(&'static str),
    /// The compiler is too old, or does not say how old.
    #[error("the compiler is not clang 19 or later")]
    Version,
    /// A job could not be started.
    #[error("cannot run {}", .0.display())]
    Start(PathBuf, #[source] io::Error),
    /// A job failed. If the source is at fault, the command itself will say so.
    #[error("{} failed: {message}", tool.display())]
    Failed {
        /// Its program.
        tool: PathBuf,
        /// Its first error.
        message: String,
    },
    /// [`Options::is_cancelled`] said so.
    #[error("the build was interrupted")]
    Cancelled,
    /// The compiler's bitcode cannot be read.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The module cannot be preloaded.
    #[error(transparent)]
    Preload(#[from] PreloadError),
    /// The module cannot be handed back.
    #[error(transparent)]
    Unwritable(#[from] Unwritable),
    /// The code object is not what was predicted.
    #[error(transparent)]
    Verify(#[from] VerifyError),
    /// A file could not be used.
    #[error(transparent)]
    File(#[from] FileError),
    /// There is no place for temporary files.
    #[error("cannot make a temporary folder")]
    Folder(#[source] io::Error),
}

/// Runs `compiler` with `arguments`, if that compiles kernels for an AMD GPU. No temporary file outlives the call.
pub fn launch(compiler: &Path, arguments: &[OsString], options: Options) -> Result<Launch, Obstacle> {
    let request = Request::new(compiler, arguments)?;
    if request.has_flag("-###") {
        return Ok(Launch::PassThrough);
    }
    let folder = tempfile::Builder::new().prefix("kernarg-").tempdir().map_err(Obstacle::Folder)?;
    let Some(listing) = request.list_jobs(folder.path(), &[]) else { return Ok(Launch::PassThrough) };
    let products = device::products(&listing.jobs)?;
    if products.iter().all(Option::is_none) {
        let output = listing.jobs.last().and_then(Job::output).filter(|_| listing.jobs.iter().any(Job::links_kernels));
        return Ok(output.map_or(Launch::PassThrough, |output| Launch::Link(output.to_owned())));
    }
    request.ensure_reproducible()?;
    let llvm = listing.llvm().filter(|&llvm| llvm >= LlvmVersion::OLDEST).ok_or(Obstacle::Version)?;
    products.iter().flatten().try_for_each(|product| product.ensure_supported(llvm))?;

    let mut listing = request.with_driver_files(listing, folder.path())?;
    if options.has_colors && !request.forbids_colors() {
        listing.jobs.iter_mut().for_each(Job::enable_colors);
    }
    let is_verbose = request.has_flag("-v");
    Runner { folder: folder.path(), llvm, options, is_verbose, built: Built::default() }.run(listing, &products)
}

/// Fails if [`check`] finds an error in what a linker wrote.
pub fn check_linked(output: &Path) -> Result<(), VerifyError> {
    // The output may have gone to /dev/null, or be something like a wasm module.
    let bytes = output.is_file().then(|| files::read(output).ok()).flatten();
    let Some(bytes) = bytes.filter(|bytes| container::is_binary(bytes)) else { return Ok(()) };
    let findings = check::bytes(&output.to_string_lossy(), &bytes).findings;
    let error = findings.iter().find(|finding| finding.severity == Severity::Error);
    error.map_or(Ok(()), |error| Err(VerifyError::Check(error.to_string())))
}

/// Runs the jobs of one command.
struct Runner<'a> {
    folder: &'a Path,
    llvm: LlvmVersion,
    options: Options<'a>,
    /// Whether the driver would print its banner and each job.
    is_verbose: bool,
    built: Built,
}

impl Runner<'_> {
    fn run(mut self, listing: Listing, products: &[Option<Product>]) -> Result<Launch, Obstacle> {
        self.built.stderr = listing.messages(self.is_verbose);
        self.built.stdout = listing.stdout;
        let has_bitcode = products.contains(&Some(Product::Bitcode));
        for (job, product) in listing.jobs.iter().zip(products) {
            if self.is_verbose {
                self.built.stderr.extend(format!("{job}\n").bytes());
            }
            let printed = match *product {
                Some(product) => self.compile(job, product)?,
                None => self.execute(job)?,
            };
            self.built.stdout.extend(printed.stdout);
            self.built.stderr.extend(printed.stderr);
            job.output().filter(|_| has_bitcode && job.links_kernels()).map_or(Ok(()), check_linked)?;
        }
        Ok(Launch::Built(self.built))
    }

    fn execute(&self, job: &Job) -> Result<job::Printed, Obstacle> {
        if (self.options.is_cancelled)() {
            return Err(Obstacle::Cancelled);
        }
        job.run(self.folder)
    }

    fn preload_options(&self, product: Product) -> preload::Options {
        preload::Options {
            llvm: Some(self.llvm),
            max_dwords: self.options.max_dwords,
            is_before_link: product == Product::Bitcode,
            ..preload::Options::default()
        }
    }
}
