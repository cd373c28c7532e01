//! Where `llc` and `ld.lld` are.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use kernarg_abi::target::LlvmVersion;

use super::{CompileError, Toolchain, run};
use crate::preload::parse_version;

const LLC: &str = "llc";
const LINKER: &str = "ld.lld";

/// Where a ROCm installation keeps LLVM's tools.
const ROCM_FOLDERS: [&str; 2] = ["lib/llvm/bin", "llvm/bin"];

/// Where to look for the tools.
#[derive(Clone, Debug, Default)]
pub struct Search {
    /// The only folder to look in. Without it, `ROCM_PATH` is tried and then `PATH`.
    pub folder: Option<PathBuf>,
    /// The `llc` to use.
    pub llc: Option<PathBuf>,
    /// The `ld.lld` to use.
    pub linker: Option<PathBuf>,
    /// The LLVM that wrote the input. An older `llc` cannot read it, and is taken only if there is no other.
    pub producer: Option<LlvmVersion>,
}

impl Toolchain {
    /// Finds the tools, and asks `llc` for its version. In each folder, the plain name comes before versioned ones such
    /// as `llc-22`, and newer versions before older ones.
    pub fn find(search: &Search) -> Result<Self, CompileError> {
        let folders = search.folders();
        let missing = |tool| CompileError::Missing {
            tool,
            place: search
                .folder
                .as_ref()
                .map_or("in ROCM_PATH or PATH".into(), |folder| format!("in {}", folder.display())),
        };
        let candidates = search.llc.clone().map_or_else(|| programs(&folders, LLC), |llc| vec![llc]);
        let wanted = search.producer.unwrap_or(LlvmVersion::OLDEST).max(LlvmVersion::OLDEST);
        let mut chosen: Option<(PathBuf, Option<LlvmVersion>)> = None;
        for llc in candidates {
            let llvm = version_of(&llc)?;
            if chosen.as_ref().is_none_or(|(_, best)| llvm > *best) {
                chosen = Some((llc, llvm));
            }
            if llvm >= Some(wanted) {
                break;
            }
        }
        let (llc, llvm) = chosen.ok_or_else(|| missing(LLC))?;
        let llvm =
            llvm.filter(|&llvm| llvm >= LlvmVersion::OLDEST).ok_or_else(|| CompileError::Version(llc.clone()))?;

        // The linker that came with `llc` is the likeliest to know its processors.
        let home = fs::canonicalize(&llc).ok().and_then(|real| Some(real.parent()?.to_owned()));
        let found = || programs(&home.into_iter().chain(folders).collect::<Vec<_>>(), LINKER).into_iter().next();
        let linker = search.linker.clone().or_else(found).ok_or_else(|| missing(LINKER))?;
        Ok(Self { llc, linker, llvm })
    }
}

impl Search {
    fn folders(&self) -> Vec<PathBuf> {
        if let Some(folder) = &self.folder {
            return vec![folder.clone()];
        }
        let rocm = env::var_os("ROCM_PATH").filter(|root| !root.is_empty());
        let rocm = rocm.iter().flat_map(|root| ROCM_FOLDERS.map(|folder| Path::new(root).join(folder)));
        rocm.chain(env::split_paths(&env::var_os("PATH").unwrap_or_default())).collect()
    }
}

/// The files in `folders` that are called `tool` or `tool-N`.
fn programs(folders: &[PathBuf], tool: &str) -> Vec<PathBuf> {
    let rank =
        |path: &Path| match path.file_name()?.to_str()?.strip_suffix(env::consts::EXE_SUFFIX)?.strip_prefix(tool)? {
            "" => Some(u32::MAX),
            suffix => suffix.strip_prefix('-')?.parse().ok(),
        };
    let in_folder = |folder: &PathBuf| {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut found: Vec<PathBuf> = entries.filter(|path| rank(path).is_some() && path.is_file()).collect();
        found.sort_by_key(|path| Reverse(rank(path)));
        found
    };
    folders.iter().flat_map(in_folder).collect()
}

fn version_of(llc: &Path) -> Result<Option<LlvmVersion>, CompileError> {
    let (banner, _) = run(Command::new(llc).arg("--version"))?;
    Ok(banner.split_once("LLVM version ").and_then(|(_, number)| parse_version(number)))
}
