//! The inputs of the benchmarks. Each is made on first use, from a seed, with clang, or from Debian's libclc-22.

use std::fmt;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::measure::Job;
use super::shapes::Shape;

const HIP_SOURCE: &str = include_str!("tensor_ops.hip");
const LIBCLC: &str = "/usr/lib/clc/amdgcn-amd-amdhsa.bc";

/// The start of the command that compiles the device side of the HIP source.
const CLANG: &str = "clang -x hip --offload-arch=gfx942 --offload-device-only -nogpuinc -nogpulib -O3";

#[derive(Clone)]
pub enum Input {
    /// `tensor_ops.hip`.
    HipSource,
    /// What clang makes of it with these flags: a description, the flags, and a file name.
    Compiled(&'static str, &'static str, &'static str),
    /// Random kernels.
    Generated {
        seed: u64,
        kernels: usize,
        body_size: usize,
    },
    LibclcBitcode,
    LibclcText,
    Shape(Shape, usize),
    File(PathBuf),
    /// A host library with offload bundles.
    Library(PathBuf),
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::HipSource => write!(f, "HIP source"),
            Self::Compiled(description, ..) => write!(f, "{description}"),
            Self::Generated { seed, kernels, .. } => write!(f, "{kernels} random kernels, seed {seed}"),
            Self::LibclcBitcode => write!(f, "libclc, bitcode"),
            Self::LibclcText => write!(f, "libclc, text"),
            Self::Shape(shape, count) => write!(f, "{shape}, {count}"),
            Self::File(path) | Self::Library(path) => write!(f, "{}", path.file_name().unwrap_or_default().display()),
        }
    }
}

/// The folder that keeps the inputs between runs.
pub struct Inputs {
    folder: PathBuf,
    scratch: tempfile::TempDir,
}

impl Inputs {
    pub fn new(folder: PathBuf) -> Result<Self> {
        fs::create_dir_all(&folder)?;
        Ok(Self { scratch: tempfile::tempdir_in(&folder)?, folder })
    }

    /// A folder for what the measured commands write.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    pub fn path(&self, input: &Input) -> Result<PathBuf> {
        // In a process of its own: every command that this one starts inherits its peak memory.
        let print = |task: String| {
            self.kept(&format!("{}.ll", task.replace(' ', "_")), |path| {
                let mut xtask = Command::new(std::env::current_exe()?);
                ensure!(xtask.args(task.split(' ')).stdout(File::create(path)?).status()?.success(), "{task} failed");
                Ok(())
            })
        };
        let convert = |name: &str, command: String, from: &Input| {
            self.kept(name, |path| {
                Job::of_llvm(&[&format!("{command} IN -o made")], &self.path(from)?, self.scratch()).run()?;
                Ok(fs::rename(self.scratch().join("made"), path)?)
            })
        };
        match input {
            Input::HipSource => self.kept("tensor_ops.hip", |path| Ok(fs::write(path, HIP_SOURCE)?)),
            Input::Compiled(_, flags, name) => convert(name, format!("{CLANG} {flags}"), &Input::HipSource),
            Input::Generated { seed, kernels, body_size } => {
                print(format!("generate --seed {seed} --kernels {kernels} --body-size {body_size}"))
            }
            Input::LibclcBitcode => fs::canonicalize(LIBCLC).with_context(|| format!("{LIBCLC}: install libclc-22")),
            Input::LibclcText => convert("libclc.ll", "llvm-dis".into(), &Input::LibclcBitcode),
            Input::Shape(shape, count) => print(format!("shape {shape} {count}")),
            Input::File(path) => Ok(std::path::absolute(path)?),
            // `llvm-objdump` extracts beside its input.
            Input::Library(path) => {
                self.clear_scratch()?;
                let copy = self.scratch().join("library.so");
                fs::copy(path, &copy)?;
                Ok(copy)
            }
        }
    }

    fn clear_scratch(&self) -> Result<()> {
        fs::read_dir(self.scratch())?.try_for_each(|entry| Ok(fs::remove_file(entry?.path())?))
    }

    fn kept(&self, name: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let path = self.folder.join(name);
        if !path.exists() {
            make(&path)?;
        }
        Ok(path)
    }
}
