//! Unpacking a part, without trusting the size that it declares.

use std::io::{self, Read};

use flate2::bufread::{DeflateDecoder, ZlibDecoder};
use md5::{Digest, Md5};

use crate::error::{Error, Result};
use crate::limits::{MAX_EXPANSION, MAX_UNPACKED_SIZE, SMALL_MEMBER};

const WHAT: &str = "compressed data";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Stored,
    Deflate,
    Zlib,
    Zstd,
}

#[derive(Clone, Copy)]
pub enum Checksum {
    Crc32(u32),
    /// The first eight bytes of the MD5 digest.
    Md5(u64),
}

/// How a part is stored.
#[derive(Clone, Copy)]
pub struct Packing {
    pub method: Method,
    /// The declared size of the unpacked part.
    pub size: u64,
    pub checksum: Option<Checksum>,
}

impl Packing {
    /// The first `count` unpacked bytes, if they can be had.
    pub fn peek(self, stored: &[u8], count: usize) -> Option<Vec<u8>> {
        let mut head = Vec::with_capacity(count);
        self.decode(stored, count as u64, &mut head).ok().map(|_| head)
    }

    /// Unpacks the part at `offset` of a container that has already grown by a factor of `expansion`.
    pub fn unpack(self, stored: &[u8], offset: u64, expansion: f64) -> Result<Vec<u8>> {
        let size = self.size;
        self.check_limits(stored.len(), offset, expansion)?;
        let mut bytes = Vec::new();
        // One byte more shows whether the data goes on past its declared size.
        bytes.try_reserve_exact(size as usize + 1).map_err(|cause| Error::limit(offset, cause))?;
        self.decode(stored, size + 1, &mut bytes).map_err(|cause| Error::corrupt(offset, WHAT, cause))?;
        if bytes.len() as u64 != size {
            return Err(Error::corrupt(offset, WHAT, format_args!("it does not unpack to its declared {size} bytes")));
        }
        if self.checksum.is_some_and(|checksum| !checksum.matches(&bytes)) {
            return Err(Error::corrupt(offset, WHAT, "its checksum does not match"));
        }
        Ok(bytes)
    }

    /// How many bytes of `rest` the stream takes, for the one format that does not say.
    pub fn stream_size(self, rest: &[u8], offset: u64) -> Result<u64> {
        if self.method == Method::Zstd {
            let size = zstd::zstd_safe::find_frame_compressed_size(rest).map_err(zstd::zstd_safe::get_error_name);
            return size.map(|size| size as u64).map_err(|cause| Error::corrupt(offset, WHAT, cause));
        }
        self.check_limits(rest.len(), offset, 1.0)?;
        let mut decoder = ZlibDecoder::new(rest).take(self.size + 1);
        let size = io::copy(&mut decoder, &mut io::sink()).map_err(|cause| Error::corrupt(offset, WHAT, cause))?;
        // A stream that goes on has no known end. Unpacking it reports the wrong size.
        Ok(if size > self.size { rest.len() as u64 } else { decoder.into_inner().total_in() })
    }

    fn check_limits(self, stored: usize, offset: u64, expansion: f64) -> Result<()> {
        let size = self.size;
        let is_small = size <= SMALL_MEMBER && expansion == 1.0;
        if size > MAX_UNPACKED_SIZE || (!is_small && size as f64 * expansion > stored as f64 * MAX_EXPANSION) {
            let cause = format_args!("{stored} bytes claim to unpack to {size}, like a decompression bomb");
            return Err(Error::limit(offset, cause));
        }
        Ok(())
    }

    /// Unpacks at most `limit` bytes into `output`, which has room for them.
    fn decode(self, stored: &[u8], limit: u64, output: &mut Vec<u8>) -> io::Result<usize> {
        match self.method {
            Method::Stored => stored.take(limit).read_to_end(output),
            Method::Deflate => DeflateDecoder::new(stored).take(limit).read_to_end(output),
            Method::Zlib => ZlibDecoder::new(stored).take(limit).read_to_end(output),
            // In one call, since streaming would keep a second copy: bundles use a window as large as their contents.
            Method::Zstd => zstd::bulk::Decompressor::new()?.decompress_to_buffer(stored, output),
        }
    }
}

impl Checksum {
    fn matches(self, bytes: &[u8]) -> bool {
        match self {
            Self::Crc32(expected) => {
                let mut crc = flate2::Crc::new();
                crc.update(bytes);
                crc.sum() == expected
            }
            Self::Md5(expected) => Md5::digest(bytes).starts_with(&expected.to_le_bytes()),
        }
    }
}
