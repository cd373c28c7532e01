//! The block that holds one function's body.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use super::Reader;
use super::fault::{Parsed, corrupt, ensure, entry, missing, position, unknown};
use super::metadata::wrapped;
use super::record::Record;
use super::scope::{Scope, Typed};
use super::stream::{Entry, Extent};
use crate::bitcode::codes::{block, function::*, local, metadata};
use crate::bitcode::debug_layouts::INSTRUCTION_LOCATION;
use crate::bitcode::encodings::DEBUG_RECORDS;
use crate::debug_info::DiKind;
use crate::{
    Attachment, Block, Body, Bundle, Entity, Global, Inst, InstData, Node, NodeData, Op, Param, RecordKind, Type,
    UseOrder, Value,
};

/// What the block of a function holds.
pub struct Definition {
    pub body: Box<Body>,
    pub attachments: Vec<Attachment>,
    /// The nodes that it adds to the module's.
    pub nodes: Vec<NodeData>,
}

/// Reads bodies, one after another, in buffers that it keeps.
pub struct FunctionReader<'a> {
    pub(super) reader: &'a Reader<'a>,
    pub(super) scope: Scope<'a>,
    pub(super) body: Body,
    /// The operands of the instruction that is being read.
    pub(super) operands: Vec<Value>,
    /// The bundles of the call that follows, and their inputs.
    pub(super) bundles: Vec<Bundle>,
    pub(super) bundle_inputs: Vec<Value>,
    /// The last type that was compared, and the type of the result.
    pub(super) last_comparison: (Type, Type),
    block_count: u64,
    /// The instructions as records number them: in order, and without debug records.
    insts: Vec<Inst>,
    /// Each debug record, after the number of the instruction that it stands before.
    debug_records: Vec<(usize, Inst)>,
    /// The number of the instruction after each block.
    block_ends: Vec<usize>,
    /// The locations among the scope's nodes, so that each is made once.
    locations: HashTable<Node>,
    hasher: DefaultHashBuilder,
    last_location: Option<Node>,
    attachments: Vec<Attachment>,
}

impl<'a> FunctionReader<'a> {
    pub fn new(reader: &'a Reader<'a>, scope: Scope<'a>) -> Self {
        Self {
            reader,
            scope,
            body: Body::default(),
            operands: Vec::new(),
            bundles: Vec::new(),
            bundle_inputs: Vec::new(),
            last_comparison: (Type::I32, Type::I1),
            block_count: 0,
            insts: Vec::new(),
            debug_records: Vec::new(),
            block_ends: Vec::new(),
            locations: HashTable::new(),
            hasher: DefaultHashBuilder::default(),
            last_location: None,
            attachments: Vec::new(),
        }
    }

    pub fn read(&mut self, function: Global, block: Extent) -> Parsed<Definition> {
        let read = self.read_body(function, block).map_err(|fault| fault.at(block.start));
        // Also after a fault, so that the next function finds everything empty.
        let definition = Definition {
            body: Box::new(self.body.take_exact()),
            attachments: std::mem::take(&mut self.attachments),
            nodes: std::mem::take(&mut self.scope.nodes),
        };
        self.scope.values.inner.clear();
        self.scope.metadata.inner.clear();
        self.scope.awaited.clear();
        self.bundles.clear();
        self.bundle_inputs.clear();
        self.insts.clear();
        self.debug_records.clear();
        self.block_ends.clear();
        (self.locations, self.block_count, self.last_location) = (HashTable::new(), 0, None);
        read.map(|()| definition)
    }

    fn read_body(&mut self, function: Global, block: Extent) -> Parsed {
        let module = &self.reader.module;
        let params = module.tables.signature(module.globals[function].value_type).map_or(&[][..], |it| it.1);
        for (index, &ty) in (0..).zip(params) {
            self.body.params.push(Param { ty, name: None });
            self.scope.values.inner.push(Typed::new(Value::Param(index), ty));
        }
        self.reader.stream.entries(block, |entry| match entry {
            Entry::Record(record) => self.read_record(record, block),
            Entry::Block(block) => self.read_block(block),
        })?;
        self.fill_blocks()?;
        if !self.scope.awaited.is_empty() {
            self.scope.check_awaited()?;
            self.body.replace_values(|value| match value {
                Value::Param(id) if id as usize >= params.len() => self.scope.values.get(id.into()).map(|it| it.value),
                _ => None,
            });
        }
        Ok(())
    }

    #[inline]
    fn read_record(&mut self, mut record: Record, block: Extent) -> Parsed {
        self.operands.clear();
        match record.code {
            BLOCK_COUNT => self.declare_blocks(record.field()?, block)?,
            LOCATION => {
                let location = self.reader.debug_node(&INSTRUCTION_LOCATION, 0, record, &self.scope)?;
                let node = self.scope.add_node(location);
                let known = self.enlist_location(node);
                if known != node {
                    self.scope.nodes.pop();
                }
                self.last_location = Some(known);
                return self.locate_last();
            }
            SAME_LOCATION => self.locate_last()?,
            BUNDLE => self.read_bundle(&mut record)?,
            // It serves readers that load one function at a time.
            BLOCK_ADDRESS_USERS => return Ok(()),
            code if code > BLOCK_ADDRESS_USERS => self.read_debug_record(&mut record)?,
            _ => {
                let mut data = self.instruction(&mut record)?;
                data.position = position(record.bit);
                self.add_instruction(data)?;
            }
        }
        record.finish()
    }

    fn declare_blocks(&mut self, count: u64, block: Extent) -> Parsed {
        /// The shortest record that can end a block is the id of an abbreviation.
        const TERMINATOR_BITS: usize = 3;
        let most = (block.end - block.start) / TERMINATOR_BITS;
        ensure(self.block_count == 0 && count <= most as u64, "a function has an impossible number of blocks")?;
        self.block_count = count;
        Ok(())
    }

    #[inline]
    pub(super) fn block(&self, id: u64) -> Parsed<Block> {
        if id < self.block_count { Ok(Block::new(id as usize)) } else { Err(missing("block", id)) }
    }

    #[inline]
    fn add_instruction(&mut self, data: InstData) -> Parsed {
        let inst = self.body.add_inst(data, &self.operands);
        if !self.bundles.is_empty() {
            ensure(matches!(data.op, Op::Call(_)), "an operand bundle belongs to no call")?;
            self.body.set_bundles(inst, &self.bundles);
            self.bundles.clear();
        }
        self.insts.push(inst);
        if data.ty != Type::VOID {
            self.scope.values.inner.push(Typed::new(inst.into(), data.ty));
        }
        if data.op.is_terminator() {
            self.block_ends.push(self.insts.len());
            self.body.add_block();
        }
        Ok(())
    }

    /// Puts the instructions into their blocks.
    fn fill_blocks(&mut self) -> Parsed {
        ensure(self.block_ends.last() == Some(&self.insts.len()), "a function does not end in a terminator")?;
        ensure(self.block_ends.len() as u64 == self.block_count, "a function has not as many blocks as it says")?;
        let (mut start, mut records) = (0, &self.debug_records[..]);
        for (index, &end) in self.block_ends.iter().enumerate() {
            let own;
            (own, records) = records.split_at(records.iter().take_while(|record| record.0 < end).count());
            let position = self.body[self.insts[start]].position;
            let mut insts = Vec::with_capacity(end - start + own.len());
            for &(before, record) in own {
                insts.extend_from_slice(&self.insts[start..before]);
                insts.push(record);
                start = before;
            }
            insts.extend_from_slice(&self.insts[start..end]);
            let block = Block::new(index);
            (self.body[block].insts, self.body[block].position, start) = (insts, position, end);
            self.body.layout.push(block);
        }
        Ok(())
    }

    /// Lists a location, unless an equal one is listed. Returns the one that is.
    fn enlist_location(&mut self, node: Node) -> Node {
        let content = |node: &Node| &self.scope.nodes[node.index() - self.scope.first_node].content;
        let hash = |node: &Node| self.hasher.hash_one(content(node));
        *self.locations.entry(hash(&node), |known| content(known) == content(&node), hash).or_insert(node).get()
    }

    fn last_number(&self) -> Parsed<usize> {
        self.insts.len().checked_sub(1).ok_or_else(|| corrupt("debug info comes before the first instruction"))
    }

    fn locate_last(&mut self) -> Parsed {
        let last = self.insts[self.last_number()?];
        self.body[last].dbg = self.last_location;
        Ok(())
    }

    /// A debug record follows the instruction that it stands before.
    fn read_debug_record(&mut self, record: &mut Record) -> Parsed {
        let is_simple = record.code == SIMPLE_DEBUG_VALUE;
        let mut layouts = DEBUG_RECORDS.into_iter();
        let layout =
            layouts.find(|&(kind, code, _)| if is_simple { kind == RecordKind::Value } else { code == record.code });
        let (kind, _, order) = layout.ok_or_else(|| unknown("instruction record", record.code))?;
        let mut data = InstData::new(Op::DebugRecord(kind), Type::VOID);
        data.position = position(record.bit);
        data.dbg = Some(self.scope.node(record.field()?, data.position)?);
        let mut operands = [Value::Param(0); 6];
        for &place in order {
            let operand = if is_simple && place == 0 {
                wrapped(self.typed_value(record)?.0)
            } else {
                self.scope.operand(record.field()?)?.clone()
            };
            operands[place] = self.body.add_metadata(operand);
        }
        self.debug_records.push((self.last_number()?, self.body.add_inst(data, &operands[..order.len()])));
        Ok(())
    }

    fn read_block(&mut self, block: Extent) -> Parsed {
        let reader = self.reader;
        match block.id {
            block::CONSTANTS => reader.read_constants(block, &mut self.scope),
            block::METADATA => self.read_metadata(block),
            block::NAMES => reader.stream.records(block, |record| self.read_name(record)),
            block::ATTACHMENTS => reader.stream.records(block, |record| self.read_attachments(record)),
            block::USE_ORDERS => reader.stream.records(block, |record| self.read_use_order(record)),
            id => Err(unknown("block", id)),
        }
    }

    fn read_metadata(&mut self, block: Extent) -> Parsed {
        let before = self.scope.nodes.len();
        let uses = self.reader.read_metadata(block, &mut self.scope)?;
        for index in before..self.scope.nodes.len() {
            let data = &self.scope.nodes[index];
            if !data.distinct && data.di_kind() == Some(DiKind::Location) {
                self.enlist_location(Node::new(self.scope.first_node + index));
            }
        }
        ensure(uses.iter().next().is_none(), "a function holds metadata of the module")
    }

    /// The value or block that a record about one names. Blocks exist once their terminator has been read.
    fn subject(&self, code: u64, id: u64) -> Parsed<Value> {
        match code {
            local::VALUE => Ok(self.scope.values.get(id).ok_or_else(|| missing("value", id))?.value),
            local::BLOCK => entry(&self.block_ends, id, "block").map(|_| Block::new(id as usize).into()),
            _ => Err(unknown("record about a local value", code)),
        }
    }

    fn read_name(&mut self, mut record: Record) -> Parsed {
        let subject = self.subject(record.code, record.field()?)?;
        let text: smallvec::SmallVec<[u8; 64]> = record.fields.iter().map(|&field| field as u8).collect();
        let name = (!text.is_empty()).then(|| self.body.add_name(&text));
        match subject {
            Value::Inst(inst) => self.body[inst].name = name,
            Value::Param(index) => self.body.params[index as usize].name = name,
            Value::Block(block) => self.body[block].name = name,
            Value::Const(_) | Value::Metadata(_) => return Err(corrupt("a constant has a name")),
        }
        Ok(())
    }

    fn read_attachments(&mut self, mut record: Record) -> Parsed {
        record.expect(metadata::ATTACHMENT, "attachment record")?;
        if record.fields.len().is_multiple_of(2) {
            return self.reader.attachments(&mut record, &mut self.scope, &mut self.attachments);
        }
        let inst = *entry(&self.insts, record.field()?, "instruction")?;
        while !record.is_empty() {
            let Attachment { kind, node } = self.reader.attachment(&mut record, &mut self.scope)?;
            self.body.attach(inst, kind, node);
        }
        Ok(())
    }

    fn read_use_order(&mut self, record: Record) -> Parsed {
        let (&id, places) = record.fields.split_last().ok_or_else(|| corrupt("an order of uses is empty"))?;
        let value = self.subject(record.code, id)?;
        // Constants keep no list of uses.
        if value.as_const().is_none() {
            self.body.use_orders.push(UseOrder { value, places: places.iter().map(|&place| place as u32).collect() });
        }
        Ok(())
    }
}
