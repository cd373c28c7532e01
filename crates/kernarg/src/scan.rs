//! Visiting the code objects and bitcode of many files and folders, in parallel and with results in a stable order.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use kernarg_object::CodeObject;
use kernarg_object::container::{self, Member, Place};
use rayon::prelude::*;

use crate::files;
use crate::words::printable;

/// Fewer files than this are not worth starting threads for. A large one starts its own.
const PARALLEL_FILES: usize = 16;

/// Something that could not be read. The scan goes on without it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {}", printable(location), printable(cause))]
pub struct ScanError {
    /// The file, and the member if the fault is in one.
    pub location: String,
    /// What is wrong, and at which offset.
    pub cause: String,
}

impl ScanError {
    pub(crate) fn new(location: impl Display, cause: impl Display) -> Self {
        Self { location: location.to_string(), cause: cause.to_string() }
    }
}

/// What to scan.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// Files, and folders with all that is below them. `-` is standard input.
    Paths(&'a [PathBuf]),
    /// The contents of one file.
    Bytes {
        /// What to call it.
        name: &'a str,
        /// The contents.
        bytes: &'a [u8],
    },
}

/// Told the name of the file after each member. It is called from several threads.
pub type Progress<'a> = &'a (dyn Fn(&str) + Sync);

/// The [`Progress`] that shows nothing.
pub const SILENT: Progress = &|_| {};

/// A member, with the file that it is in.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    /// The file's path.
    pub file: &'a str,
    /// Its path below the folder that was scanned, or its name if it was given directly.
    pub short_name: &'a str,
    /// The member.
    pub member: Member<'a>,
}

impl<'a> Found<'a> {
    /// The file and the way to the member.
    pub fn location(&self) -> String {
        self.member.place.describe(self.file)
    }

    /// Reads the member as a code object.
    pub fn code_object(&self) -> Result<CodeObject<'a>, ScanError> {
        CodeObject::parse(self.member.bytes).map_err(|error| ScanError::new(self.location(), error))
    }
}

/// Calls `visit` on every member.
///
/// In folders and archives, files of other formats are passed over. One that is named directly is an error.
pub fn scan<T: Send>(
    source: Source,
    progress: Progress,
    visit: impl Fn(Found) -> Result<T, ScanError> + Sync,
) -> Vec<Result<T, ScanError>> {
    let scan_bytes = |file: &str, short_name: &str, bytes: &[u8], is_named: bool| {
        if is_named && !container::is_binary(bytes) {
            let cause = "at offset 0x0: not a code object, offload bundle, host binary, archive, wheel or kpack";
            return vec![Err(ScanError::new(file, cause))];
        }
        let results = container::walk(bytes, |member| {
            let result = visit(Found { file, short_name, member });
            progress(file);
            result
        });
        let locate = |place: Place, error| ScanError::new(place.describe(file), error);
        results.into_iter().map(|result| result.map_err(|fault| locate(fault.place, fault.error))?).collect()
    };
    let entries = match source {
        Source::Bytes { name, bytes } => return scan_bytes(name, name, bytes, true),
        Source::Paths(paths) => list_files(paths),
    };
    let scan_file = |entry: Result<Entry, ScanError>| {
        let scanned = entry.and_then(|Entry { path, short_name, is_named }| {
            let bytes = files::read(&path).map_err(|error| ScanError::new(path.display(), error.source))?;
            Ok(scan_bytes(&path.to_string_lossy(), &short_name.to_string_lossy(), &bytes, is_named))
        });
        scanned.unwrap_or_else(|error| vec![Err(error)])
    };
    if entries.len() < PARALLEL_FILES {
        entries.into_iter().flat_map(scan_file).collect()
    } else {
        entries.into_par_iter().flat_map_iter(scan_file).collect()
    }
}

struct Entry {
    path: PathBuf,
    short_name: PathBuf,
    is_named: bool,
}

fn list_files(paths: &[PathBuf]) -> Vec<Result<Entry, ScanError>> {
    let mut entries = Vec::new();
    for path in paths {
        if path.is_dir() {
            list_folder(path, &mut entries);
        } else {
            let short_name = path.file_name().map_or_else(|| path.clone(), PathBuf::from);
            entries.push(Ok(Entry { path: path.clone(), short_name, is_named: true }));
        }
    }
    entries
}

/// Lists the files below `root` by name. A link is followed only to something that is not listed otherwise, so a
/// library with three names is read once and a loop ends.
fn list_folder(root: &Path, entries: &mut Vec<Result<Entry, ScanError>>) {
    let mut covered: BTreeSet<PathBuf> = fs::canonicalize(root).into_iter().collect();
    let mut pending = vec![(root.to_owned(), true)];
    while let Some((path, is_folder)) = pending.pop() {
        if !is_folder {
            let short_name = path.strip_prefix(root).unwrap_or(&path).to_owned();
            entries.push(Ok(Entry { path, short_name, is_named: false }));
            continue;
        }
        let children = fs::read_dir(&path).and_then(|children| {
            children.map(|child| child.and_then(|child| Ok((child.path(), child.file_type()?)))).collect()
        });
        let mut children: Vec<_> = children.unwrap_or_else(|error| {
            entries.push(Err(ScanError::new(path.display(), error)));
            Vec::new()
        });
        children.sort_by(|(first, _), (second, _)| second.as_os_str().cmp(first.as_os_str()));
        for (child, kind) in children {
            let kind = if kind.is_symlink() { follow_link(&child, &mut covered) } else { Some(kind) };
            pending.extend(kind.filter(|kind| kind.is_dir() || kind.is_file()).map(|kind| (child, kind.is_dir())));
        }
    }
}

/// What a link leads to, unless that is gone, covered already, or a folder around something covered.
fn follow_link(link: &Path, covered: &mut BTreeSet<PathBuf>) -> Option<fs::FileType> {
    let target = fs::canonicalize(link).ok()?;
    let is_inside = target.ancestors().any(|ancestor| covered.contains(ancestor));
    let is_around = fs::canonicalize(link.parent()?).ok()?.starts_with(&target);
    let kind = fs::metadata(&target).ok()?.file_type();
    (!is_inside && !is_around && covered.insert(target)).then_some(kind)
}
