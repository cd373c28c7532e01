//! Reading inputs and writing outputs. An output file is replaced whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};

/// The path that stands for standard input or output.
pub const STANDARD_STREAM: &str = "-";

/// Files of this size and above are mapped; below it, one `read` is cheaper than the page faults.
const MAP_THRESHOLD: u64 = 256 << 10;

/// A file that could not be read or written.
#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}", path.display())]
pub struct FileError {
    action: &'static str,
    /// The file.
    pub path: PathBuf,
    /// What the system said.
    pub source: io::Error,
}

/// The bytes of an input.
pub enum Contents {
    /// Copied into memory.
    Read(Vec<u8>),
    /// Mapped from a file.
    Mapped(memmap2::Mmap),
}

impl Deref for Contents {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Read(bytes) => bytes,
            Self::Mapped(map) => map,
        }
    }
}

/// Reads a file, or standard input for `-`.
pub fn read(path: &Path) -> Result<Contents, FileError> {
    let contents = if path == Path::new(STANDARD_STREAM) { read_all(io::stdin().lock()) } else { read_file(path) };
    contents.map_err(|source| FileError { action: "read", path: path.to_owned(), source })
}

#[expect(unsafe_code, reason = "mapping keeps gigabyte libraries off the heap")]
fn read_file(path: &Path) -> io::Result<Contents> {
    let file = File::open(path)?;
    if file.metadata()?.len() < MAP_THRESHOLD {
        return read_all(file);
    }
    // SAFETY: the map is read-only, and `write` replaces files instead of changing them. Like every
    // compiler and linker, we rely on no other process changing an input while we read it.
    unsafe { memmap2::Mmap::map(&file) }.map(Contents::Mapped)
}

fn read_all(mut reader: impl Read) -> io::Result<Contents> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes)?;
    Ok(Contents::Read(bytes))
}

/// Writes what `produce` emits to a file, or to standard output for `-`. The writer is not buffered.
///
/// A regular file keeps its old contents unless `produce` succeeds, so it may also be the input.
pub fn write(path: &Path, produce: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>) -> Result<(), FileError> {
    let written = if path == Path::new(STANDARD_STREAM) {
        let mut stdout = io::stdout();
        produce(&mut stdout).and_then(|()| stdout.flush())
    } else {
        write_file(path, produce)
    };
    written.map_err(|source| FileError { action: "write", path: path.to_owned(), source })
}

fn write_file(path: &Path, produce: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // Renaming over a device or a pipe would replace it.
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return produce(&mut File::create(path)?);
    }
    let path = if existing.is_some() {
        // Renaming would get round the file's own permissions.
        File::options().write(true).open(path)?;
        // Write through a symbolic link, as opening the path would.
        fs::canonicalize(path)?
    } else {
        std::path::absolute(path)?
    };
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    let mut draft = tempfile::Builder::new().prefix(".kernarg-").make_in(folder, |draft| File::create_new(draft))?;
    produce(draft.as_file_mut())?;
    if let Some(metadata) = existing {
        draft.as_file().set_permissions(metadata.permissions())?;
    }
    draft.persist(&path)?;
    Ok(())
}
