//! Clang's offload bundles, plain and compressed.

use super::compression::{Checksum, Method, Packing};
use super::{Listing, Part, Step};
use crate::error::{Error, Result};
use crate::reader::{Reader, slice};

/// Starts a plain bundle, and the name of each section of a bundled object file.
pub const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub const COMPRESSED_MAGIC: &[u8] = b"CCOB";

/// The plain bundle at `start`.
pub fn list(bytes: &[u8], start: u64) -> Result<Listing<'_>> {
    let mut header = Reader::new(bytes, start + MAGIC.len() as u64, "the bundle's header");
    let mut listing = Listing { parts: Vec::new(), end: 0 };
    for _ in 0..header.u64()? {
        let (offset, size, label_size) = (start.saturating_add(header.u64()?), header.u64()?, header.u64()?);
        let label = String::from_utf8_lossy(header.take(label_size)?);
        if size != 0 {
            let stored = slice(bytes, offset, size, "a bundle entry")?;
            listing.end = listing.end.max(offset + size);
            listing.parts.extend(entry(&label, offset, stored).map(|part| part.inside_bundle(start)));
        } else if offset <= bytes.len() as u64 {
            listing.end = listing.end.max(offset);
        }
        if label.is_empty() {
            return Err(Error::corrupt(header.offset, "bundle", "an entry has no label"));
        }
    }
    listing.end = listing.end.max(header.offset);
    Ok(listing)
}

/// The compressed bundle at `start`.
pub fn list_compressed(bytes: &[u8], start: u64) -> Result<Listing<'_>> {
    const WHAT: &str = "compressed bundle";
    let mut header = Reader::new(bytes, start + COMPRESSED_MAGIC.len() as u64, "the compressed bundle's header");
    let (version, method) = (header.u16()?, header.u16()?);
    let (total_size, size) = match version {
        1 => (None, header.u32()?),
        2 => (Some(header.u32()?), header.u32()?),
        3 => (Some(header.u64()?), header.u64()?),
        _ => return Err(Error::unsupported(start, format_args!("{WHAT} version {version}"))),
    };
    let method = match method {
        0 => Method::Zlib,
        1 => Method::Zstd,
        _ => return Err(Error::unsupported(start, format_args!("compression method {method}"))),
    };
    // No loader reads the hash, so a tool that repacks bundles may leave it zero.
    let checksum = Some(header.u64()?).filter(|&hash| hash != 0).map(Checksum::Md5);
    let (packing, offset) = (Packing { method, size, checksum }, header.offset);
    let stored_size = match total_size {
        Some(total) => total.checked_sub(offset - start).ok_or_else(|| {
            Error::corrupt(start, WHAT, format_args!("its size of {total} bytes does not cover its header"))
        })?,
        None => packing.stream_size(&bytes[offset as usize..], offset)?,
    };
    let stored = slice(bytes, offset, stored_size, "the compressed bundle")?;
    let part = Part { packing: Some(packing), ..Part::new(Step::Bundle(start), offset, stored) };
    Ok(Listing { parts: vec![part], end: offset + stored_size })
}

/// The entry with a label such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`, unless it is for another architecture.
pub fn entry<'a>(label: &str, offset: u64, stored: &'a [u8]) -> Option<Part<'a>> {
    let is_amdgpu = |field: &str| field == "amdgcn" || field.starts_with("amdgpu");
    label.split('-').take(2).any(is_amdgpu).then(|| Part {
        target: label.find("gfx").map(|start| label[start..].to_owned()),
        ..Part::new(Step::Entry(label.to_owned()), offset, stored)
    })
}

impl Part<'_> {
    pub(super) fn inside_bundle(mut self, start: u64) -> Self {
        self.steps.insert(0, Step::Bundle(start));
        self
    }
}
