//! LLVM's offload binaries, which OpenMP and the new HIP driver put in `.llvm.offloading`.

use super::{Listing, Part, bundle};
use crate::error::{Error, Result};
use crate::reader::{Reader, slice};

pub const MAGIC: &[u8] = b"\x10\xff\x10\xad";

const WHAT: &str = "offload binary";
const STRING: &str = "a string of the offload binary";
/// Triples and processors are far shorter, and no other string is used.
const LONGEST_STRING: u64 = 256;
/// LLVM writes the triple and the processor among a handful.
const MOST_STRINGS: u64 = 64;
/// An entry's image kind, offload kind and flags. The image's own first bytes say more.
const KINDS_AND_FLAGS_SIZE: u64 = 8;

/// The offload binary at `start`. Version 2 can have several entries, and gives the size of each string.
pub fn list(bytes: &[u8], start: u64) -> Result<Listing<'_>> {
    let mut header = Reader::new(bytes, start + MAGIC.len() as u64, "the offload binary's header");
    let (version, size, entries_offset, count) = (header.u32()?, header.u64()?, header.u64()?, header.u64()?);
    let count = match version {
        1 => 1,
        2 => count,
        _ => return Err(Error::unsupported(start, format_args!("{WHAT} version {version}"))),
    };
    slice(bytes, start, size, "the offload binary")?;
    let end = start + size;
    if end < header.offset {
        return Err(Error::corrupt(start, WHAT, format_args!("its size of {size} bytes does not cover its header")));
    }
    let binary = Binary { bytes: &bytes[..end as usize], start, version };
    let mut entries = Reader::new(binary.bytes, start.saturating_add(entries_offset), "the offload binary's entry");
    let parts = (0..count).filter_map(|_| binary.entry(&mut entries).transpose()).collect::<Result<_>>()?;
    Ok(Listing { parts, end })
}

struct Binary<'a> {
    /// The sequence, up to the binary's end.
    bytes: &'a [u8],
    start: u64,
    version: u64,
}

impl<'a> Binary<'a> {
    fn entry(&self, entry: &mut Reader) -> Result<Option<Part<'a>>> {
        entry.take(KINDS_AND_FLAGS_SIZE)?;
        let (strings_offset, string_count) = (self.offset(entry)?, entry.u64()?);
        let (image_offset, image_size) = (self.offset(entry)?, entry.u64()?);
        let mut strings = Reader::new(self.bytes, strings_offset, "the offload binary's string table");
        let (mut triple, mut processor) = (&[][..], &[][..]);
        for _ in 0..string_count.min(MOST_STRINGS) {
            let (key, value_offset) = (self.string(self.offset(&mut strings)?)?, self.offset(&mut strings)?);
            let value = match self.version {
                1 => self.string(value_offset)?,
                _ => slice(self.bytes, value_offset, strings.u64()?.min(LONGEST_STRING), STRING)?,
            };
            match key {
                b"triple" => triple = value,
                b"arch" => processor = value,
                _ => {}
            }
        }
        let label = format!("{}--{}", String::from_utf8_lossy(triple), String::from_utf8_lossy(processor));
        let image = slice(self.bytes, image_offset, image_size, "the offload binary's image")?;
        let part = bundle::entry(&label, image_offset, image).filter(|_| !image.is_empty());
        Ok(part.map(|part| part.inside_bundle(self.start)))
    }

    /// Reads an offset, which counts from the binary's start.
    fn offset(&self, reader: &mut Reader) -> Result<u64> {
        Ok(self.start.saturating_add(reader.u64()?))
    }

    fn string(&self, offset: u64) -> Result<&'a [u8]> {
        slice(self.bytes, offset, 1, STRING)?;
        let rest = &self.bytes[offset as usize..];
        Ok(&rest[..rest.iter().take(LONGEST_STRING as usize).take_while(|&&byte| byte != 0).count()])
    }
}
