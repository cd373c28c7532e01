//! The inputs of the benchmarks. Each is made on first use, from a seed, with clang, or from Debian's libclc-22.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xtask::generate;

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
    /// This many random kernels.
    Generated(usize),
    LibclcBitcode,
    LibclcText,
    Shape(Shape, usize),
    File(PathBuf),
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::HipSource => write!(f, "HIP source"),
            Self::Compiled(description, ..) => write!(f, "{description}"),
            Self::Generated(kernels) => write!(f, "{kernels} random kernels"),
            Self::LibclcBitcode => write!(f, "libclc, bitcode"),
            Self::LibclcText => write!(f, "libclc, text"),
            Self::Shape(shape, count) => write!(f, "{shape}, {count}"),
            Self::File(path) => write!(f, "{}", path.file_name().unwrap_or_default().display()),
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
        let write = |name: String, text: &dyn Fn() -> String| self.kept(&name, |path| Ok(fs::write(path, text())?));
        let convert = |name: &str, command: String, from: &Input| {
            self.kept(name, |path| {
                Job::of_llvm(&[&format!("{command} IN -o made")], &self.path(from)?, self.scratch()).run()?;
                Ok(fs::rename(self.scratch().join("made"), path)?)
            })
        };
        match input {
            Input::HipSource => write("tensor_ops.hip".into(), &|| HIP_SOURCE.into()),
            Input::Compiled(_, flags, name) => convert(name, format!("{CLANG} {flags}"), &Input::HipSource),
            Input::Generated(kernels) => {
                write(format!("random-{kernels}.ll"), &|| generate::module(&generate::Options::new(1, *kernels, 8)))
            }
            Input::LibclcBitcode => fs::canonicalize(LIBCLC).with_context(|| format!("{LIBCLC}: install libclc-22")),
            Input::LibclcText => convert("libclc.ll", "llvm-dis".into(), &Input::LibclcBitcode),
            Input::Shape(shape, count) => write(format!("{shape}-{count}.ll"), &|| shape.module(*count)),
            Input::File(path) => Ok(std::path::absolute(path)?),
        }
    }

    fn kept(&self, name: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let path = self.folder.join(name);
        if !path.exists() {
            make(&path)?;
        }
        Ok(path)
    }
}
