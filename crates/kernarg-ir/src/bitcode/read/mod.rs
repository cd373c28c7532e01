//! Reading bitcode.
//!
//! One thread reads the module's own records and notes where each function's block lies. The bodies are then read in
//! parallel, against tables that no longer change. Nothing is allocated for a count in the input before the things
//! that it counts have been seen, or have been shown to fit.

mod attributes;
mod constants;
mod container;
mod debug_info;
mod fault;
mod function;
mod globals;
mod instructions;
mod metadata;
mod record;
mod scope;
mod stream;
mod types;

use std::sync::Mutex;

use hashbrown::HashMap;

use self::container::Container;
use self::fault::{Parsed, corrupt, ensure, missing, unknown};
use self::function::{Definition, FunctionReader};
use self::globals::GlobalOperand;
use self::record::Record;
use self::scope::Scope;
use self::stream::{Entry, Extent, Stream};
use super::Version;
use super::codes::{ONLY_RECORD, block, module};
use crate::limits::MAX_INPUT_BYTES;
use crate::text::ReadOptions;
use crate::{
    AttrList, AttrSet, Comdat, DataLayout, Entity, Error, Global, MdKind, Metadata, Module, Node, Result, Symbol, Type,
    parallel,
};

/// About how many bits an instruction takes, to tell how much work there is.
const BITS_PER_INSTRUCTION: usize = 64;

/// The version whose text has `splat (...)` for a vector with equal lanes.
const FIRST_TO_PRINT_SPLAT: u32 = 20;

/// Reads a module from bitcode, with or without the wrapper header.
///
/// Like the text parser, it keeps the dialect of the input, and leaves most type rules to the verifier.
pub fn read(input: &[u8], options: &ReadOptions) -> Result<Module> {
    if input.len() > MAX_INPUT_BYTES {
        return Err(Error::new(0, format!("the input is larger than {MAX_INPUT_BYTES} bytes")));
    }
    let mut producer = String::from("an unnamed producer");
    let module = Container::open(input, &mut producer).and_then(|container| {
        let mut reader = Reader::new(&container, options, producer.clone());
        reader.read_module(container.module).map_err(|fault| fault.at(container.module.start))?;
        Ok(reader.module)
    });
    module.map_err(|fault| fault.into_error(&producer))
}

/// The module so far, and the tables that the ids in its records refer to.
struct Reader<'a> {
    stream: Stream<'a>,
    string_table: &'a [u8],
    options: &'a ReadOptions<'a>,
    version: Version,
    module: Module,
    types: Vec<Type>,
    /// The place and the attributes of each group.
    attribute_groups: HashMap<u64, (u64, AttrSet)>,
    attribute_lists: Vec<AttrList>,
    kinds: HashMap<u64, MdKind>,
    sections: Vec<Symbol>,
    gcs: Vec<Symbol>,
    comdats: Vec<Comdat>,
    bundle_tags: Vec<Symbol>,
    sync_scopes: Vec<Symbol>,
    global_operands: Vec<GlobalOperand>,
    /// The functions that have a body, in the order of their blocks.
    definitions: Vec<Global>,
    /// For each function, the blocks that constants name, with their index in [`crate::Body::address_taken`].
    taken_blocks: Mutex<HashMap<Global, HashMap<u64, u32>>>,
}

impl<'a> Reader<'a> {
    fn new(container: &'a Container, options: &'a ReadOptions, producer: String) -> Self {
        let mut module = Module { id: options.id.into(), source_filename: options.id.into(), ..Module::default() };
        module.dialect.producer = Some(producer);
        let version = Version::of_producer(&module).unwrap_or(Version::REFERENCE);
        module.dialect.splat_constants = version.major >= FIRST_TO_PRINT_SPLAT;
        Self {
            stream: Stream::new(container.bytes),
            string_table: &container.string_table,
            options,
            version,
            module,
            types: Vec::new(),
            attribute_groups: HashMap::new(),
            attribute_lists: Vec::new(),
            kinds: HashMap::new(),
            sections: Vec::new(),
            gcs: Vec::new(),
            comdats: Vec::new(),
            bundle_tags: Vec::new(),
            sync_scopes: Vec::new(),
            global_operands: Vec::new(),
            definitions: Vec::new(),
            taken_blocks: Mutex::default(),
        }
    }

    fn read_module(&mut self, block: Extent) -> Parsed {
        let (mut scope, mut bodies) = (Scope::new(&[], &[], 0), Vec::new());
        self.stream.without_abbreviations().entries(block, |entry| match entry {
            Entry::Record(record) => self.read_record(record, &mut scope),
            Entry::Block(block) => self.read_block(block, &mut scope, &mut bodies),
        })?;
        ensure(scope.awaited.is_empty(), "metadata names a constant that there is not")?;
        self.settle_target()?;
        self.resolve_global_operands(&scope)?;
        self.module.metadata.nodes = std::mem::take(&mut scope.nodes);
        self.read_bodies(bodies, &scope)?;
        self.list_taken_blocks()?;
        self.module.unique_metadata();
        Ok(())
    }

    fn read_record(&mut self, mut record: Record, scope: &mut Scope) -> Parsed {
        let it = &mut self.module;
        match record.code {
            module::VERSION => record.expect_field(module::CURRENT_VERSION, "module version")?,
            module::TRIPLE => it.triple = String::from_utf8_lossy(&record.text()).into_owned(),
            module::DATA_LAYOUT => it.layout_text = String::from_utf8_lossy(&record.text()).into_owned(),
            module::SOURCE_FILENAME => it.source_filename = record.text(),
            module::ASM => {
                it.inline_asm = record.text();
                it.inline_asm.extend(it.inline_asm.last().filter(|&&last| last != b'\n').map(|_| b'\n'));
            }
            module::SECTION => self.sections.push(it.tables.symbol(record.text())),
            module::GC => self.gcs.push(it.tables.symbol(record.text())),
            module::COMDAT => self.read_comdat(record)?,
            // These describe the file, not the module.
            module::NAMES_OFFSET | module::HASH => {}
            _ => self.read_global(record, scope)?,
        }
        Ok(())
    }

    fn read_block(&mut self, block: Extent, scope: &mut Scope, bodies: &mut Vec<Extent>) -> Parsed {
        match block.id {
            block::INFO => self.stream.read_block_info(block)?,
            block::TYPES => self.read_types(block)?,
            block::ATTRIBUTE_GROUPS => self.read_attribute_groups(block)?,
            block::ATTRIBUTE_LISTS => self.read_attribute_lists(block)?,
            block::CONSTANTS => self.read_constants(block, scope)?,
            block::METADATA_KINDS => self.read_metadata_kinds(block)?,
            block::METADATA => self.read_module_metadata(block, scope)?,
            block::BUNDLE_TAGS => self.bundle_tags = self.read_symbols(block)?,
            block::SYNC_SCOPES => self.sync_scopes = self.read_symbols(block)?,
            block::FUNCTION => bodies.push(block),
            // Where the bodies are, and the order of the uses of globals.
            block::NAMES | block::USE_ORDERS => {}
            // Digests for the linker, which would not fit a changed module.
            block::SUMMARY_PATHS | block::THIN_LTO_SUMMARY | block::FULL_LTO_SUMMARY => {}
            id => return Err(unknown("block", id)),
        }
        Ok(())
    }

    fn read_symbols(&self, block: Extent) -> Parsed<Vec<Symbol>> {
        let mut symbols = Vec::new();
        self.stream.records(block, |mut record| {
            symbols.push(self.module.tables.symbol(record.text()));
            record.expect(ONLY_RECORD, "name record")
        })?;
        Ok(symbols)
    }

    /// Refuses the fields that are left of a record to which versions add them. A version after ours is taken to
    /// write zero for a field that says nothing, as the others do; a fork, which can insert fields, is not.
    fn finish(&self, record: Record) -> Parsed {
        let says_nothing = self.version.major > Version::REFERENCE.major && record.fields.iter().all(|&it| it == 0);
        if says_nothing { Ok(()) } else { record.finish() }
    }

    fn settle_target(&mut self) -> Parsed {
        let module = &mut self.module;
        if let Some(triple) = self.options.triple {
            module.triple = triple.to_owned();
        }
        module.layout = DataLayout::for_module(&module.layout_text, &module.triple).map_err(corrupt)?;
        Ok(())
    }

    fn read_bodies(&mut self, blocks: Vec<Extent>, scope: &Scope) -> Parsed {
        ensure(blocks.len() == self.definitions.len(), "the functions and their bodies differ in number")?;
        let work = blocks.iter().map(|block| block.end - block.start).sum::<usize>() / BITS_PER_INSTRUCTION;
        let (functions, shared_nodes) = (std::mem::take(&mut self.definitions), self.module.metadata.nodes.len());
        let definitions = parallel::map_with(
            functions.iter().copied().zip(blocks).collect(),
            work,
            || FunctionReader::new(self, Scope::new(&scope.values.inner, &scope.metadata.inner, shared_nodes)),
            |reader, (function, block)| reader.read(function, block),
        );
        for (function, definition) in functions.into_iter().zip(definitions) {
            self.define(function, definition?, shared_nodes);
        }
        Ok(())
    }

    /// Gives a function its body, and moves its nodes to the end of the module's.
    fn define(&mut self, function: Global, definition: Definition, shared_nodes: usize) {
        let Definition { mut body, mut attachments, mut nodes } = definition;
        let distance = self.module.metadata.nodes.len() - shared_nodes;
        if distance > 0 && !nodes.is_empty() {
            let shift = |node: &mut Node| {
                if node.index() >= shared_nodes {
                    *node = Node::new(node.index() + distance);
                }
            };
            body.change_nodes(shift);
            attachments.iter_mut().for_each(|attachment| shift(&mut attachment.node));
            for operand in nodes.iter_mut().flat_map(|node| node.operands_mut()) {
                if let Metadata::Node(node) = operand {
                    shift(node);
                }
            }
        }
        self.module.metadata.nodes.append(&mut nodes);
        self.module.globals[function].attachments.append(&mut attachments);
        self.module.bodies.insert(function, body);
    }

    fn list_taken_blocks(&mut self) -> Parsed {
        for (function, blocks) in parallel::lock(&self.taken_blocks).drain() {
            let body = self.module.bodies.get_mut(function).ok_or_else(|| corrupt("a `blockaddress` has no body"))?;
            body.address_taken = vec![body.entry(); blocks.len()];
            for (id, index) in blocks {
                let block = body.layout.get(id as usize).ok_or_else(|| missing("block", id))?;
                body.address_taken[index as usize] = *block;
            }
        }
        Ok(())
    }
}
