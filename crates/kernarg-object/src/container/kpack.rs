//! ROCm's `.kpack` archives, which hold the code objects that were taken out of its libraries.
//!
//! A header points to a MessagePack table of contents, which maps a binary and a target to the ordinal of a blob.

use std::borrow::Cow;

use kernarg_abi::metadata::{self, DecodeError};

use super::compression::{Method, Packing};
use super::{Part, Parts, Step};
use crate::error::{Error, Result};
use crate::reader::{Reader, slice};

pub const MAGIC: &[u8] = b"KPAK";

const WHAT: &str = "kpack table of contents";

#[derive(Default)]
struct Contents<'a> {
    scheme: Cow<'a, str>,
    /// The offset and size of each blob, if they are not compressed.
    blobs: Vec<(u64, u64)>,
    /// Where the zstd frames are, if they are.
    frames_offset: u64,
    entries: Vec<Entry<'a>>,
}

#[derive(Default)]
struct Entry<'a> {
    binary: &'a [u8],
    target: &'a [u8],
    ordinal: Option<u64>,
    original_size: Option<u64>,
}

pub fn parts(bytes: &[u8]) -> Result<Parts<'_>> {
    let mut header = Reader::new(bytes, MAGIC.len() as u64, "the kpack header");
    let (version, table) = (header.u32()?, header.u64()?);
    if version != 1 {
        return Err(Error::unsupported(0, format_args!("kpack version {version}")));
    }
    slice(bytes, table, 1, "the kpack table of contents")?;
    let contents = read_contents(&bytes[table as usize..]).map_err(|error| Error::message_pack(table, WHAT, error))?;
    let (blobs, is_compressed) = match &*contents.scheme {
        "none" | "" => (contents.blobs, false),
        "zstd-per-kernel" => (frames(bytes, contents.frames_offset)?, true),
        other => return Err(Error::unsupported(table, format_args!("the kpack compression scheme {other:?}"))),
    };
    let part = |entry: &Entry| {
        let blob = entry.ordinal.and_then(|ordinal| blobs.get(usize::try_from(ordinal).ok()?));
        let &(offset, size) = blob.ok_or_else(|| Error::corrupt(table, WHAT, "an entry names no blob"))?;
        let stored = slice(bytes, offset, size, "the kpack blob")?;
        let mut part = Part { must_hold_code: true, ..Part::file(entry.binary, offset, stored) };
        let target = String::from_utf8_lossy(entry.target).into_owned();
        part.steps.push(Step::Entry(target.clone()));
        part.target = Some(target);
        if is_compressed {
            let size = entry.original_size.or_else(|| zstd::zstd_safe::get_frame_content_size(stored).ok()?);
            let size = size.ok_or_else(|| Error::corrupt(offset, "kpack blob", "nothing gives its size"))?;
            part.packing = Some(Packing { method: Method::Zstd, size, checksum: None });
        }
        Ok(part)
    };
    let for_processors = contents.entries.iter().filter(|entry| entry.target.starts_with(b"gfx"));
    Ok(for_processors.map(|entry| part(entry).map_err(|error: Error| error.of_member(entry.binary))).collect())
}

/// The offset and size of each frame: a count, then each frame after its size.
fn frames(bytes: &[u8], offset: u64) -> Result<Vec<(u64, u64)>> {
    let mut reader = Reader::new(bytes, offset, "a kpack frame");
    (0..reader.u32()?)
        .map(|_| {
            let size = reader.u32()?;
            reader.take(size)?;
            Ok((reader.offset - size, size))
        })
        .collect()
}

fn read_contents(bytes: &[u8]) -> Result<Contents<'_>, DecodeError> {
    let mut contents = Contents::default();
    metadata::Reader::new(bytes).map(|reader, key| {
        match key {
            b"compression_scheme" => contents.scheme = reader.text()?,
            b"zstd_offset" => contents.frames_offset = reader.integer()?,
            b"blobs" => {
                let blobs = reader.list(|reader| integers(reader, [b"offset", b"size"]))?;
                contents.blobs = blobs.iter().map(|[offset, size]| (offset.unwrap_or(0), size.unwrap_or(0))).collect();
            }
            b"toc" => reader.map(|reader, binary| {
                reader.map(|reader, target| {
                    let [ordinal, original_size] = integers(reader, [b"ordinal", b"original_size"])?;
                    contents.entries.push(Entry { binary, target, ordinal, original_size });
                    Ok(())
                })
            })?,
            _ => reader.skip()?,
        }
        Ok(())
    })?;
    Ok(contents)
}

/// Reads a map for the integers under two of its keys.
fn integers(reader: &mut metadata::Reader, keys: [&[u8]; 2]) -> Result<[Option<u64>; 2], DecodeError> {
    let mut values = [None; 2];
    reader.map(|reader, key| match keys.iter().position(|wanted| *wanted == key) {
        Some(index) => reader.integer().map(|value| values[index] = Some(value)),
        None => reader.skip(),
    })?;
    Ok(values)
}
