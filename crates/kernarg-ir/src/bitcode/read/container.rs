//! What lies around a module: the wrapper header, the producer's name and the string table.

use super::fault::{Parsed, corrupt, ensure, unknown};
use super::stream::{Bits, Extent, Stream};
use crate::bitcode::codes::{MAGIC, ONLY_RECORD, WRAPPER_MAGIC, block, identification};

/// The parts of a file.
pub struct Container<'a> {
    /// The input, up to the end of the bitstream.
    pub bytes: &'a [u8],
    pub module: Extent,
    pub string_table: Vec<u8>,
}

impl<'a> Container<'a> {
    /// Finds the parts. The producer is known from the start, for any later fault to name.
    pub fn open(input: &'a [u8], producer: &mut String) -> Parsed<Self> {
        let (bytes, start) = unwrapped(input)?;
        ensure(bytes[start..].starts_with(&MAGIC), "the magic number is wrong").map_err(|fault| fault.at(8 * start))?;
        let stream = Stream::new(bytes);
        let mut bits = Bits::new(bytes, 8 * (start + MAGIC.len()));
        let (mut module, mut string_table) = (None, Vec::new());
        // Archives pad their members with newlines, and sections with zeros.
        while bytes[bits.at / 8..].iter().any(|byte| !matches!(byte, 0 | b'\n')) {
            let at = bits.at;
            let block = bits.top_level_block().map_err(|fault| fault.at(at))?;
            match block.id {
                block::IDENTIFICATION if module.is_none() => identify(&stream, block, producer)?,
                block::MODULE if module.is_none() => module = Some(block),
                block::IDENTIFICATION | block::MODULE => {
                    return Err(corrupt("a second module follows; `llvm-modextract` takes them apart").at(at));
                }
                block::STRING_TABLE => stream.records(block, |record| {
                    string_table = record.blob.to_vec();
                    record.expect(ONLY_RECORD, "string table record")
                })?,
                // An index for linkers, which build it again where it is missing.
                block::SYMBOL_TABLE => {}
                id => return Err(unknown("block", id).at(at)),
            }
        }
        let module = module.ok_or_else(|| corrupt("the input ends before its module").at(bits.at))?;
        Ok(Self { bytes, module, string_table })
    }
}

/// The input up to the end of its bitstream, and where that starts.
fn unwrapped(input: &[u8]) -> Parsed<(&[u8], usize)> {
    if !input.starts_with(&WRAPPER_MAGIC) {
        return Ok((input, 0));
    }
    let word = |index: usize| input.as_chunks().0.get(index).map(|&word| u32::from_le_bytes(word) as usize);
    let stream = word(2).zip(word(3)).and_then(|(start, len)| Some((input.get(..start.checked_add(len)?)?, start)));
    let stream = stream.filter(|(_, start)| start.is_multiple_of(4));
    stream.ok_or_else(|| corrupt("the wrapper header does not fit the input"))
}

fn identify(stream: &Stream, block: Extent, producer: &mut String) -> Parsed {
    stream.records(block, |mut record| match record.code {
        identification::PRODUCER => {
            *producer = String::from_utf8_lossy(&record.text()).into_owned();
            Ok(())
        }
        identification::EPOCH => record.expect_field(identification::CURRENT_EPOCH, "epoch"),
        code => Err(unknown("identification record", code)),
    })
}
