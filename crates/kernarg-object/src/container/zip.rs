//! Wheels and other zip files.

use std::io::Cursor;

use zip::{CompressionMethod, ZipArchive};

use super::compression::{Checksum, Method, Packing};
use super::{Part, Parts};
use crate::error::{Error, Result};
use crate::reader::slice;

pub const MAGIC: &[u8] = b"PK\x03\x04";

pub fn parts(bytes: &[u8]) -> Result<Parts<'_>> {
    // The directory is found from the end of the file.
    let mut archive = ZipArchive::new(Cursor::new(bytes))
        .map_err(|cause| Error::corrupt(bytes.len() as u64, "zip directory", cause))?;
    Ok((0..archive.len()).filter_map(|index| part(bytes, &mut archive, index).transpose()).collect())
}

fn part<'a>(bytes: &'a [u8], archive: &mut ZipArchive<Cursor<&[u8]>>, index: usize) -> Result<Option<Part<'a>>> {
    let directory = archive.central_directory_start();
    let entry = archive.by_index_data(index).map_err(|cause| Error::corrupt(directory, "zip directory", cause))?;
    let (name, header) = (entry.name_raw().to_owned(), entry.header_start());
    let in_member = |error: Error| error.of_member(&name);
    let file = archive.by_index_raw(index).map_err(|cause| in_member(Error::corrupt(header, "zip member", cause)))?;
    if file.size() == 0 {
        return Ok(None);
    }
    let method = match file.compression() {
        _ if file.encrypted() => return Err(in_member(Error::unsupported(header, "encryption"))),
        CompressionMethod::STORE => Method::Stored,
        CompressionMethod::DEFLATE => Method::Deflate,
        CompressionMethod::ZSTD => Method::Zstd,
        other => return Err(in_member(Error::unsupported(header, format_args!("compression method {other}")))),
    };
    let offset = file.data_start().unwrap_or(header);
    let stored = slice(bytes, offset, file.compressed_size(), "the zip member").map_err(in_member)?;
    let packing = Packing { method, size: file.size(), checksum: Some(Checksum::Crc32(file.crc32())) };
    Ok(Some(Part { packing: Some(packing), ..Part::file(&name, offset, stored) }))
}
