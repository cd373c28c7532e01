//! Bitcode that no module gives, to test what the reader and the writer make of other producers.

use super::stream::Stream;
use super::{Unwritable, write};
use crate::bitcode::codes::{MAGIC, block, constant, function, identification, module, types};
use crate::bitcode::read;
use crate::text::{ReadOptions, parse, type_name};
use crate::{Module, Result};

/// Reads a module from `producer` with the types `i8` and `void ()`, and then what `contents` writes.
fn read_crafted(producer: &str, contents: impl FnOnce(&mut Stream)) -> Result<Module> {
    read_with_types(producer, &[(types::INT, &[8]), (2, &[]), (types::FUNCTION, &[0, 1])], contents)
}

fn read_with_types(producer: &str, types: &[(u64, &[u64])], contents: impl FnOnce(&mut Stream)) -> Result<Module> {
    let mut stream = Stream::default();
    stream.words(&MAGIC);
    stream.block(block::IDENTIFICATION, |stream| stream.text(identification::PRODUCER, None, producer.as_bytes()));
    stream.block(block::MODULE, |stream| {
        stream.block_info();
        stream.block(block::TYPES, |stream| types.iter().for_each(|(code, fields)| stream.record(*code, fields)));
        contents(stream);
    });
    read(&stream.into_bytes(), &ReadOptions::default())
}

/// Defines a function with `records` in its block.
fn define(stream: &mut Stream, records: &[(u64, &[u64])]) {
    let mut fields = [0; 19];
    fields[2] = 2;
    stream.record(module::FUNCTION, &fields);
    stream.block(block::FUNCTION, |stream| records.iter().for_each(|(code, fields)| stream.record(*code, fields)));
}

#[track_caller]
fn refusal(producer: &str, contents: impl FnOnce(&mut Stream)) -> String {
    read_crafted(producer, contents).err().expect("a refusal").message().to_owned()
}

#[test]
fn what_is_unknown_is_refused_with_the_producer() {
    let within = |id, code, fields: &'static [u64]| refusal("LLVM25.1.0", |s| s.block(id, |s| s.record(code, fields)));
    for (message, what) in [
        (refusal("LLVM25.1.0", |stream| stream.record(40, &[])), "module record 40"),
        (refusal("LLVM25.1.0", |stream| define(stream, &[(70, &[])])), "instruction record 70"),
        (within(30, 1, &[]), "block 30"),
        (within(block::CONSTANTS, 50, &[]), "constant record 50"),
        (within(block::METADATA, 60, &[0]), "metadata record 60"),
        (within(block::ATTRIBUTE_GROUPS, 3, &[1, 0, 0, 200]), "attribute 200"),
        (within(block::METADATA, 47, &[1, 5]), "field at the end of a record with code 47"),
    ] {
        assert!(message.starts_with(&format!("unknown {what} at bit ")), "{message}");
        assert!(message.contains("from LLVM25.1.0; pass the module as text"), "{message}");
    }
}

#[test]
fn only_a_newer_version_may_add_fields_that_are_zero() {
    let longer = |stream: &mut Stream| stream.block(block::METADATA, |stream| stream.record(47, &[1, 0]));
    assert!(read_crafted("LLVM23.1.0", longer).is_ok());
    assert!(refusal("LLVM19.0.0git", longer).starts_with("unknown field"));
}

#[test]
fn counts_and_ids_are_not_trusted() {
    const ONE_BLOCK: (u64, &[u64]) = (function::BLOCK_COUNT, &[1]);
    let in_function = |records: &[(u64, &[u64])]| refusal("LLVM22.1.8", |stream| define(stream, records));
    let far_parameter = |stream: &mut Stream| {
        stream.block(block::ATTRIBUTE_GROUPS, |stream| stream.record(3, &[1, 1 << 31, 0, 5]));
        stream.block(block::ATTRIBUTE_LISTS, |stream| stream.record(2, &[1]));
    };
    let own_operand = |stream: &mut Stream| {
        stream.block(block::CONSTANTS, |stream| stream.record(constant::BINARY, &[0, 0, 0]));
    };
    for (message, what) in [
        (in_function(&[(function::BLOCK_COUNT, &[1 << 40])]), "an impossible number of blocks"),
        (in_function(&[ONE_BLOCK]), "does not end in a terminator"),
        (in_function(&[ONE_BLOCK, (function::BR, &[1])]), "there is no block 1"),
        (in_function(&[ONE_BLOCK, (function::RET, &[0, 0])]), "there is no value 1"),
        (refusal("LLVM22.1.8", far_parameter), "there is no parameter 2147483648"),
        (refusal("LLVM22.1.8", own_operand), "a constant contains itself"),
    ] {
        assert!(message.starts_with("corrupt bitcode at bit ") && message.contains(what), "{message}");
    }
}

#[test]
fn typed_pointers_are_read_as_opaque() {
    // A pointer to a struct that comes later, and holds it.
    let types: [(u64, &[u64]); 2] = [(types::TYPED_POINTER, &[1, 3]), (types::IDENTIFIED_STRUCT, &[0, 0])];
    let module =
        read_with_types("LLVM15.0.6", &types, |stream| stream.record(module::VARIABLE, &[0, 0, 1, 2, 0, 0, 0, 0]));
    let module = module.unwrap();
    let fields = module.tables.parts(module.globals[module.globals.order()[0]].value_type);
    assert_eq!(fields.map(|field| type_name(&module.tables, field)).collect::<Vec<_>>(), ["ptr addrspace(3)"]);
}

#[test]
fn what_the_producer_could_not_read_is_not_written() {
    let write_for = |producer: &str| {
        let mut module = parse(b"declare void @f(ptr captures(none))", &ReadOptions::default()).unwrap();
        module.dialect.producer = Some(producer.to_owned());
        write(&module).err()
    };
    assert_eq!(write_for("LLVM21.1.0"), None);
    assert_eq!(write_for("LLVM19.1.7"), Some(Unwritable::Missing { what: "`captures`".into(), major: 19 }));
    for producer in ["LLVM14.0.6", "APPLE_1_1500.3.9.4_0"] {
        assert_eq!(write_for(producer), Some(Unwritable::Producer(producer.to_owned())));
    }
}
