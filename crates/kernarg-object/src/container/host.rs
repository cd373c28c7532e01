//! Host objects, executables and libraries, which keep device code in sections of their own.

use object::{FileKind, Object, ObjectSection};

use super::{Part, Parts, Step, bundle};
use crate::elf;
use crate::error::{Error, Result};
use crate::reader::slice;

/// The sections that hold bundles or offload binaries. Windows images cut names to eight bytes.
const SECTIONS: [&[u8]; 5] =
    [b".hip_fatbin", b".llvm.offloading", b".llvm.offloading.relocatable", b".hip_fat", b".llvm.of"];

pub fn is_host_binary(bytes: &[u8]) -> bool {
    // A COFF object has no magic number, so it counts only if it parses.
    bytes.starts_with(&object::elf::ELFMAG) || (may_be_windows_binary(bytes) && object::File::parse(bytes).is_ok())
}

/// Whether a file that starts with `head` could be a PE image or a COFF object.
pub fn may_be_windows_binary(head: &[u8]) -> bool {
    head.starts_with(b"MZ") || matches!(FileKind::parse(head), Ok(FileKind::Coff | FileKind::CoffBig))
}

pub fn parts(bytes: &[u8]) -> Result<Parts<'_>> {
    let file = object::File::parse(bytes).map_err(|cause| elf::table_error(bytes, cause))?;
    Ok(file.sections().filter_map(|section| part(bytes, &section).transpose()).collect())
}

fn part<'a>(bytes: &'a [u8], section: &object::Section<'a, '_>) -> Result<Option<Part<'a>>> {
    // A section with no bytes is one whose code has moved, to a `.kpack` or out of a debug file.
    let Some((offset, size)) = section.file_range().filter(|&(_, size)| size != 0) else { return Ok(None) };
    let name = section.name_bytes().map_err(|cause| Error::corrupt(offset, "section", cause))?;
    let stored = || slice(bytes, offset, size, "the section of device code");
    if let Some(label) = name.strip_prefix(bundle::MAGIC) {
        return Ok(bundle::entry(&String::from_utf8_lossy(label), offset, stored()?));
    }
    if !SECTIONS.contains(&name) {
        return Ok(None);
    }
    Ok(Some(Part::new(Step::Section(String::from_utf8_lossy(name).into_owned()), offset, stored()?)))
}
