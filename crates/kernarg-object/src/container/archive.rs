//! Static archives.

use object::read::archive::ArchiveFile;

use super::{Part, Parts};
use crate::error::{Error, Result};
use crate::reader::slice;

pub const MAGICS: [&[u8]; 2] = [&object::archive::MAGIC, &object::archive::THIN_MAGIC];

pub fn parts(bytes: &[u8]) -> Result<Parts<'_>> {
    let archive = ArchiveFile::parse(bytes).map_err(|cause| Error::corrupt(0, "archive", cause))?;
    if archive.is_thin() {
        return Err(Error::unsupported(0, "a thin archive, whose members are files of their own,"));
    }
    let mut end = MAGICS[0].len() as u64;
    let parts = archive.members().map(|member| {
        let member = member.map_err(|cause| Error::corrupt(end, "archive member", cause))?;
        let (offset, size) = member.file_range();
        end = offset.saturating_add(size);
        let stored =
            slice(bytes, offset, size, "the archive member").map_err(|error| error.of_member(member.name()))?;
        Ok(Part::file(member.name(), offset, stored))
    });
    Ok(parts.collect())
}
