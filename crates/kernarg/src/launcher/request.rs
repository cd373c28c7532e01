//! The user's command, and the questions that are put to its driver.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use hashbrown::HashSet;

use super::Obstacle;
use super::job::{Job, starts_with};
use super::listing::Listing;
use crate::files;

/// Flags that leave no trace in the jobs, each with why the command is then run as it is.
const UNSUPPORTED: [(&str, &str); 3] = [
    ("-emit-llvm", "-emit-llvm stops before code generation; run `kernarg preload` on its output"),
    ("-MJ", "-MJ is written only if the compiler runs its own jobs"),
    ("-gen-cdb-fragment-path", "-gen-cdb-fragment-path is written only if the compiler runs its own jobs"),
];

const NO_COLORS: [&str; 3] = ["-fno-color-diagnostics", "-fno-diagnostics-color", "-fdiagnostics-color=never"];

pub struct Request<'a> {
    compiler: &'a Path,
    arguments: &'a [OsString],
    /// The flags among the arguments and in their response files. The driver expands those; this is only a glance.
    flags: Vec<String>,
}

impl<'a> Request<'a> {
    pub fn new(compiler: &'a Path, arguments: &'a [OsString]) -> Result<Self, Obstacle> {
        let mut pending: Vec<String> = arguments.iter().map(|argument| argument.to_string_lossy().into()).collect();
        let (mut flags, mut seen) = (Vec::new(), HashSet::new());
        while let Some(word) = pending.pop() {
            match word.strip_prefix('@').map(PathBuf::from) {
                Some(path) if is_stream(&path) => return Err(Obstacle::Mode("a response file is a pipe")),
                Some(path) if seen.insert(path.clone()) => {
                    // The driver reports a file that cannot be read.
                    let contents = fs::read(path).unwrap_or_default();
                    let text = String::from_utf8_lossy(&contents);
                    let words = text.split_whitespace().map(|word| word.trim_matches(['"', '\'', '\u{feff}']));
                    pending.extend(words.map(str::to_owned));
                }
                _ => flags.extend(word.starts_with('-').then_some(word)),
            }
        }
        Ok(Self { compiler, arguments, flags })
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.flags.iter().any(|given| given == flag)
    }

    pub fn forbids_colors(&self) -> bool {
        NO_COLORS.iter().any(|flag| self.has_flag(flag))
    }

    /// Fails if the jobs would not do all that the command does.
    pub fn ensure_reproducible(&self) -> Result<(), Obstacle> {
        let given = UNSUPPORTED.iter().find(|(flag, _)| self.flags.iter().any(|given| given.starts_with(flag)));
        given.map_or(Ok(()), |(_, why)| Err(Obstacle::Mode(why)))
    }

    /// The jobs, with their temporary files in `folder`; `None` if the driver refuses the command.
    pub fn list_jobs(&self, folder: &Path, more_flags: &[&str]) -> Option<Listing> {
        // At the end the flag could be taken for a value or an input, and at the start it would miss the compiler in
        // `ccache clang`.
        let is_option = |argument: &OsString| starts_with(argument, "-") || starts_with(argument, "@");
        let at = self.arguments.iter().position(is_option).unwrap_or(self.arguments.len());
        let mut arguments = self.arguments.to_vec();
        arguments.splice(at..at, ["-###"].iter().chain(more_flags).map(OsString::from));
        let driver = Job { program: self.compiler.to_owned(), arguments };
        let output = driver.command(folder).stdin(Stdio::null()).output().ok()?;
        output.status.success().then(|| Listing::parse(output.stdout, &output.stderr))
    }

    /// `listing`, or its like, with the files in place that the driver makes itself and removes when it ends.
    ///
    /// There is one: to link `-fgpu-rdc` code, the old offload driver writes assembly that embeds the device code.
    pub fn with_driver_files(&self, listing: Listing, folder: &Path) -> Result<Listing, Obstacle> {
        if generated_assembly(&listing, folder).is_none() {
            return Ok(listing);
        }
        let unavailable = || Obstacle::Mode("the compiler does not show how it embeds -fgpu-rdc code; link apart");
        let dumped = self.list_jobs(folder, &["-fhip-dump-offload-linker-script"]).ok_or_else(unavailable)?;
        let path = generated_assembly(&dumped, folder).ok_or_else(unavailable)?;
        let mut script = dumped.lines.iter().filter(|line| !listing.lines.contains(line));
        files::write(path, |out| script.try_for_each(|line| out.write_all(line)))?;
        Ok(Listing { jobs: dumped.jobs, ..listing })
    }
}

fn generated_assembly<'a>(listing: &'a Listing, folder: &Path) -> Option<&'a Path> {
    let mut paths = listing.jobs.iter().flat_map(|job| &job.arguments).map(Path::new);
    // With -save-temps it is not temporary, and still there.
    paths.find(|path| path.starts_with(folder) && path.extension().is_some_and(|extension| extension == "mcin"))
}

/// Whether reading `path` would use it up.
pub fn is_stream(path: &Path) -> bool {
    path == Path::new(files::STANDARD_STREAM) || fs::metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir())
}
