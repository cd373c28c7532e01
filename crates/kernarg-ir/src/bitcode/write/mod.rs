//! Writing bitcode.
//!
//! Every LLVM reads what its predecessors wrote, so each record is written in the oldest form that says as much. What
//! one version could write, it can then read back, even if it is a fork or was built between two releases.

mod attributes;
mod block_addresses;
mod constants;
#[cfg(test)]
mod crafted;
mod debug_info;
mod function;
mod globals;
mod instructions;
mod metadata;
mod numbering;
mod stream;
mod survey;
mod types;

use std::fmt::Display;

use self::function::FunctionWriter;
use self::stream::Stream;
use self::survey::{Mentions, Survey};
use super::Version;
use super::codes::{MAGIC, ONLY_RECORD, block, identification, module};
use super::encodings::encode_flags;
use crate::{Body, Flags, Global, Module, Op, parallel};

/// The producer of a module that did not come from bitcode, or has been upgraded.
const OWN_PRODUCER: &str = concat!("LLVM22.1.0-kernarg-", env!("CARGO_PKG_VERSION"));

/// The first version that reads opaque pointers without being asked to.
const OLDEST_READER: u32 = 15;

/// Bodies are handed to threads in about this many runs.
const RUNS: usize = 32;

/// Why a module cannot be written as bitcode for the LLVM that is to read it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unwritable {
    /// The input came from an LLVM that is too old, or does not say its version.
    #[error("cannot write bitcode that {} reads; write text with -S", .0.escape_debug())]
    Producer(String),
    /// The module has something that is newer than that LLVM.
    #[error("the bitcode of LLVM {major} cannot hold {what}; write text with -S")]
    Missing {
        /// What it has.
        what: String,
        /// The version of that LLVM.
        major: u32,
    },
    /// The module has something that only text can say.
    #[error("bitcode cannot hold {0}; write text with -S")]
    NoForm(&'static str),
}

type Written<T = ()> = Result<T, Unwritable>;

/// Something from a version after ours, whose form in bitcode we do not know.
#[cold]
fn newer(what: impl Display) -> Unwritable {
    Unwritable::Missing { what: what.to_string(), major: Version::REFERENCE.major }
}

#[inline]
fn flags(op: Op, flags: Flags) -> Written<u64> {
    encode_flags(op, flags).ok_or_else(|| newer(format_args!("these flags on `{}`", op.keyword())))
}

/// Encodes a verified module. One that was read from bitcode and not upgraded is for the LLVM that wrote it; any other
/// is for LLVM 22.
pub fn write(module: &Module) -> Result<Vec<u8>, Unwritable> {
    let (producer, version) = match (&module.dialect.producer, Version::of_producer(module)) {
        (None, _) => (OWN_PRODUCER, Version::REFERENCE),
        _ if module.dialect.is_upgraded => (OWN_PRODUCER, Version::REFERENCE),
        (Some(producer), Some(version)) if version.major >= OLDEST_READER => (producer.as_str(), version),
        (Some(producer), _) => return Err(Unwritable::Producer(producer.clone())),
    };
    let (bodies, work): (Vec<_>, _) = (module.bodies.iter(&module.globals).collect(), module.bodies.inst_count());
    let runs = divide(&bodies, work);
    let survey = Survey::new(module, version, parallel::map(runs.clone(), work, |run| Mentions::of(module, run)))?;

    let mut stream = Stream::default();
    stream.words(&MAGIC);
    stream.block(block::IDENTIFICATION, |stream| {
        stream.text(identification::PRODUCER, None, producer.as_bytes());
        stream.record(identification::EPOCH, &[identification::CURRENT_EPOCH]);
    });
    let string_table = stream.block(block::MODULE, |stream| {
        let write_bodies = || parallel::map(runs, work, |run| FunctionWriter::write_all(&survey, run));
        let (bodies, string_table) = parallel::join(work, write_bodies, || write_tables(stream, &survey));
        let string_table = string_table?;
        // A block ends at a word boundary, and the tables end with one, so bodies can be joined as bytes.
        stream.reserve(bodies.iter().flatten().map(Vec::len).sum::<usize>() + 2 * string_table.len());
        bodies.into_iter().try_for_each(|run| run.map(|run| stream.words(&run)))?;
        Ok(string_table)
    })?;
    stream.block(block::STRING_TABLE, |stream| stream.blob(ONLY_RECORD, &[], &string_table));
    Ok(stream.into_bytes())
}

/// Divides bodies with `work` instructions in all into runs of about equal size.
fn divide<'a, 'body>(bodies: &'a [(Global, &'body Body)], work: usize) -> Vec<&'a [(Global, &'body Body)]> {
    let share = if parallel::is_worthwhile(work) { work / RUNS } else { usize::MAX };
    let mut size = 0;
    let ends_run = |(_, body): &(Global, &Body)| {
        size += body.inst_count();
        size >= share && std::mem::take(&mut size) > 0
    };
    bodies.split_inclusive(ends_run).collect()
}

/// Writes all of the module but its bodies. Returns the string table.
fn write_tables(stream: &mut Stream, survey: &Survey) -> Written<Vec<u8>> {
    let it = survey.module;
    stream.record(module::VERSION, &[module::CURRENT_VERSION]);
    stream.block_info();
    survey.write_types(stream)?;
    survey.write_attributes(stream)?;
    let texts = [
        (module::TRIPLE, it.triple.as_bytes()),
        (module::DATA_LAYOUT, it.layout_text.as_bytes()),
        (module::ASM, &it.inline_asm),
    ];
    texts.into_iter().filter(|(_, text)| !text.is_empty()).for_each(|(code, text)| stream.text(code, None, text));
    stream.text(module::SOURCE_FILENAME, None, &it.source_filename);
    let string_table = globals::write_globals(stream, survey)?;
    let constants = &survey.values.order[it.globals.order().len()..];
    survey.write_constants(stream, constants, |constant| survey.values.id(constant))?;
    survey.write_metadata(stream);
    for (id, names) in [(block::BUNDLE_TAGS, &survey.bundle_tags), (block::SYNC_SCOPES, &survey.sync_scopes)] {
        stream
            .block(id, |stream| names.order.iter().for_each(|&name| stream.text(ONLY_RECORD, None, &it.tables[name])));
    }
    Ok(string_table)
}
