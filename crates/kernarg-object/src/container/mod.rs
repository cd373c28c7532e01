//! Finding code objects and bitcode in the containers that they ship in.
//!
//! Formats are told apart by content. Each has a file that lists its parts; [`walk`] unpacks the parts in memory and
//! looks into them in turn.

mod archive;
mod bundle;
mod compression;
mod host;
mod kpack;
mod offload_binary;
mod place;
mod zip;

use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::{elf, limits};
use compression::Packing;
pub use place::{Place, Step};

/// Containers that unpack to less than this are not worth starting threads for.
const PARALLEL_SIZE: u64 = 1 << 20;

/// How many leading bytes [`is_binary`] looks at, apart from Windows files.
const SIGNATURE_SIZE: usize = 64;

/// A code object or a bitcode module.
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    /// Which of the two it is.
    pub kind: MemberKind,
    /// Its contents, unpacked.
    pub bytes: &'a [u8],
    /// Where it was found.
    pub place: &'a Place,
}

/// The kinds of [`Member`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemberKind {
    /// An AMDGPU ELF file, for [`CodeObject::parse`](crate::CodeObject::parse).
    CodeObject,
    /// LLVM bitcode that its container labels as AMDGPU code.
    Bitcode,
}

/// Something that was recognised and could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unreadable {
    /// The member that the error's offset counts from.
    pub place: Place,
    /// What is wrong.
    pub error: Error,
}

/// Whether `bytes` start like a code object or a container, so that they are for [`walk`] and not for an IR reader.
pub fn is_binary(bytes: &[u8]) -> bool {
    !matches!(Format::of(bytes), None | Some(Format::Bitcode))
}

/// Calls `visit` on every member of a file, on several threads if it is large.
///
/// The results are in the file's order, with a fault in the place of whatever it hides. Bytes of no known format
/// give an empty list.
pub fn walk<T: Send>(bytes: &[u8], visit: impl Fn(Member) -> T + Sync) -> Vec<Result<T, Unreadable>> {
    let root = Node { bytes, place: Place::default(), must_hold_code: false, depth: 0, expansion: 1.0 };
    root.walk(&visit)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    CodeObject,
    Bitcode,
    Host,
    /// Offload bundles and offload binaries, one after another.
    Sequence,
    Archive,
    Zip,
    Kpack,
}

impl Format {
    fn of(bytes: &[u8]) -> Option<Self> {
        let starts = |magics: &[&[u8]]| magics.iter().any(|magic| bytes.starts_with(magic));
        Some(match () {
            () if elf::is_amdgpu(bytes) => Self::CodeObject,
            () if starts(&[b"BC\xc0\xde", b"\xde\xc0\x17\x0b"]) => Self::Bitcode,
            () if starts(&[bundle::MAGIC, bundle::COMPRESSED_MAGIC, offload_binary::MAGIC]) => Self::Sequence,
            () if starts(&archive::MAGICS) => Self::Archive,
            () if starts(&[zip::MAGIC]) => Self::Zip,
            () if starts(&[kpack::MAGIC]) => Self::Kpack,
            () if host::is_host_binary(bytes) => Self::Host,
            () => return None,
        })
    }
}

/// A stretch of a container that may hold device code.
struct Part<'a> {
    steps: Vec<Step>,
    /// Where `stored` starts in the container.
    offset: u64,
    stored: &'a [u8],
    packing: Option<Packing>,
    /// The target ID that the container gives it.
    target: Option<String>,
    /// Whether the container promises device code, so that anything else is a fault.
    must_hold_code: bool,
}

impl<'a> Part<'a> {
    /// A part that the container promises to be device code.
    fn new(step: Step, offset: u64, stored: &'a [u8]) -> Self {
        Self { steps: vec![step], offset, stored, packing: None, target: None, must_hold_code: true }
    }

    /// A file in an archive, which may be anything.
    fn file(name: &[u8], offset: u64, stored: &'a [u8]) -> Self {
        let step = Step::File(String::from_utf8_lossy(name).into_owned());
        Self { must_hold_code: false, ..Self::new(step, offset, stored) }
    }

    fn size(&self) -> u64 {
        self.packing.map_or(self.stored.len() as u64, |packing| packing.size)
    }
}

/// The parts of a container. One that cannot be located has an error in its place.
type Parts<'a> = Vec<Result<Part<'a>>>;

/// A file, or an unpacked part.
struct Node<'a> {
    bytes: &'a [u8],
    place: Place,
    must_hold_code: bool,
    depth: usize,
    /// How many bytes to read each stored byte of the file has turned into.
    expansion: f64,
}

impl Node<'_> {
    fn walk<T: Send>(&self, visit: &(impl Fn(Member) -> T + Sync)) -> Vec<Result<T, Unreadable>> {
        let member = |kind| vec![Ok(visit(Member { kind, bytes: self.bytes, place: &self.place }))];
        let parts = match Format::of(self.bytes) {
            Some(Format::CodeObject) => return member(MemberKind::CodeObject),
            Some(Format::Bitcode) if self.must_hold_code => return member(MemberKind::Bitcode),
            None | Some(Format::Host) if self.must_hold_code => {
                Err(Error::corrupt(0, "device code", "it is not a code object, bitcode or a bundle"))
            }
            None | Some(Format::Bitcode) => return Vec::new(),
            Some(_) if self.depth == limits::MAX_NESTING => {
                Err(Error::limit(0, format_args!("containers nest more than {} deep", self.depth)))
            }
            Some(Format::Host) => host::parts(self.bytes),
            Some(Format::Sequence) => Ok(sequence_parts(self.bytes)),
            Some(Format::Archive) => archive::parts(self.bytes),
            Some(Format::Zip) => zip::parts(self.bytes),
            Some(Format::Kpack) => kpack::parts(self.bytes),
        };
        self.walk_parts(parts.unwrap_or_else(|error| vec![Err(error)]), visit)
    }

    fn walk_parts<T: Send>(&self, parts: Parts, visit: &(impl Fn(Member) -> T + Sync)) -> Vec<Result<T, Unreadable>> {
        let fault = |error| vec![Err(Unreadable { place: self.place.clone(), error })];
        // Parts that overlap multiply the work just as compression does.
        let stored: f64 = parts.iter().flatten().map(|part| part.stored.len() as f64).sum();
        let overlap = (stored / self.bytes.len() as f64).max(1.0);
        let expansion = self.expansion * overlap;
        if overlap > 1.0 && expansion > limits::MAX_EXPANSION {
            return fault(Error::limit(0, format_args!("its members overlap {overlap:.0} times")));
        }
        let size = parts.iter().flatten().map(Part::size).fold(0, u64::saturating_add);
        let walk = |part: Result<Part>| part.map_or_else(fault, |part| self.walk_part(&part, expansion, visit));
        if parts.len() > 1 && size >= PARALLEL_SIZE {
            parts.into_par_iter().flat_map_iter(walk).collect()
        } else {
            parts.into_iter().flat_map(walk).collect()
        }
    }

    fn walk_part<T: Send>(
        &self,
        part: &Part,
        expansion: f64,
        visit: &(impl Fn(Member) -> T + Sync),
    ) -> Vec<Result<T, Unreadable>> {
        let place = self.place.enter(part);
        let (must_hold_code, depth) = (part.must_hold_code, self.depth + 1);
        let Some(packing) = part.packing else {
            return Node { bytes: part.stored, place, must_hold_code, depth, expansion }.walk(visit);
        };
        let is_irrelevant = |head: Vec<u8>| Format::of(&head).is_none() && !host::may_be_windows_binary(&head);
        if !must_hold_code && packing.peek(part.stored, SIGNATURE_SIZE).is_some_and(is_irrelevant) {
            return Vec::new();
        }
        match packing.unpack(part.stored, part.offset, expansion) {
            Ok(bytes) => {
                let expansion = expansion * (bytes.len() as f64 / part.stored.len() as f64).max(1.0);
                Node { bytes: &bytes, place, must_hold_code, depth, expansion }.walk(visit)
            }
            Err(error) => vec![Err(Unreadable { place, error })],
        }
    }
}

/// The parts of bundles and offload binaries that a linker has put in a row, with zeros between them.
fn sequence_parts(bytes: &[u8]) -> Parts<'_> {
    let mut parts = Parts::new();
    let mut end = 0;
    while let Some(padding) = bytes[end..].iter().position(|&byte| byte != 0) {
        let start = end + padding;
        let (rest, offset) = (&bytes[start..], start as u64);
        let listing = match () {
            () if rest.starts_with(bundle::MAGIC) => bundle::list(bytes, offset),
            () if rest.starts_with(bundle::COMPRESSED_MAGIC) => bundle::list_compressed(bytes, offset),
            () if rest.starts_with(offload_binary::MAGIC) => offload_binary::list(bytes, offset),
            () => Err(Error::corrupt(offset, "offload section", "no bundle starts where the last one ends")),
        };
        match listing {
            Ok(listing) => {
                parts.extend(listing.parts.into_iter().map(Ok));
                end = listing.end as usize;
            }
            Err(error) => {
                parts.push(Err(error));
                break;
            }
        }
    }
    parts
}

/// One container of a sequence.
struct Listing<'a> {
    parts: Vec<Part<'a>>,
    /// Where it ends in the sequence.
    end: u64,
}
