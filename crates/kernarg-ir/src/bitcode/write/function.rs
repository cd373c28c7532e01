//! The block that holds one function's body.

use super::debug_info::push_node;
use super::numbering::{Listing, Numbering};
use super::stream::Stream;
use super::survey::Survey;
use super::{Unwritable, Written, constants};
use crate::bitcode::codes::{block, function::*, local, metadata};
use crate::bitcode::debug_layouts::INSTRUCTION_LOCATION;
use crate::bitcode::encodings::DEBUG_RECORDS;
use crate::debug_info::DiKind;
use crate::{Block, Body, Const, Entity, Global, Inst, Metadata, MetadataOperand, Node, Op, RecordKind, Type, Value};

/// The number of what stands in no block, or has no result.
const UNNUMBERED: u32 = u32::MAX;

/// Writes bodies, one after another, with buffers that it keeps.
pub struct FunctionWriter<'a> {
    pub(super) survey: &'a Survey<'a>,
    pub(super) body: &'a Body,
    /// The record that is being made.
    pub(super) fields: Vec<u64>,
    /// The id that the next result gets.
    pub(super) next_value: u64,
    /// The constants that the module does not have. They follow the parameters.
    constants: Numbering<Const>,
    first_constant: u64,
    /// The results follow them, and are numbered here from zero.
    results: Vec<u32>,
    first_result: u64,
    blocks: Vec<u32>,
    /// The metadata that holds values, and the lists of them.
    wrapped: Listing<Value>,
    arg_lists: Listing<&'a [Value]>,
    has_names: bool,
    has_attachments: bool,
}

impl<'a> FunctionWriter<'a> {
    /// Writes a block for each of `bodies`.
    pub fn write_all(survey: &'a Survey<'a>, bodies: &[(Global, &'a Body)]) -> Written<Vec<u8>> {
        let mut stream = Stream::inside_module();
        let Some(&(_, body)) = bodies.first() else { return Ok(Vec::new()) };
        let mut writer = Self {
            survey,
            body,
            fields: Vec::new(),
            next_value: 0,
            constants: Numbering::default(),
            first_constant: 0,
            results: Vec::new(),
            first_result: 0,
            blocks: Vec::new(),
            wrapped: Listing::default(),
            arg_lists: Listing::default(),
            has_names: false,
            has_attachments: false,
        };
        for &(function, body) in bodies {
            writer.number(body);
            stream.block(block::FUNCTION, |stream| writer.write(stream, function))?;
        }
        Ok(stream.into_bytes())
    }

    fn number(&mut self, body: &'a Body) {
        self.body = body;
        self.constants.clear();
        self.wrapped.clear();
        self.arg_lists.clear();
        for (numbers, count) in [(&mut self.results, body.inst_count()), (&mut self.blocks, body.block_count())] {
            numbers.clear();
            numbers.resize(count, UNNUMBERED);
        }
        (self.has_names, self.has_attachments) = (body.params.iter().any(|param| param.name.is_some()), false);
        let mut results = 0;
        for (number, &block) in (0..).zip(&body.layout) {
            self.blocks[block.index()] = number;
            self.has_names |= body[block].name.is_some();
            for &inst in &body[block].insts {
                let data = &body[inst];
                if data.ty != Type::VOID {
                    self.results[inst.index()] = results;
                    results += 1;
                }
                self.has_names |= data.name.is_some();
                self.has_attachments |= !body.attachments(inst).is_empty();
                value_operands(body, inst).iter().for_each(|&operand| self.add_operand(operand));
            }
        }
        self.first_constant = (self.survey.values.order.len() + body.params.len()) as u64;
        self.first_result = self.first_constant + self.constants.order.len() as u64;
    }

    #[inline(always)]
    fn add_operand(&mut self, operand: Value) {
        match operand {
            Value::Const(constant) => self.add_constant(constant),
            Value::Metadata(operand) => self.add_metadata(&self.body[operand]),
            _ => {}
        }
    }

    fn add_metadata(&mut self, operand: &'a MetadataOperand) {
        match operand {
            MetadataOperand::Local(value) => self.add_wrapped(*value),
            MetadataOperand::Module(Metadata::Const(constant)) => self.add_wrapped((*constant).into()),
            MetadataOperand::Module(_) => {}
            MetadataOperand::ArgList(values) => {
                values.iter().for_each(|&value| self.add_wrapped(value));
                self.arg_lists.add(values);
            }
        }
    }

    fn add_wrapped(&mut self, value: Value) {
        self.add_operand(value);
        self.wrapped.add(value);
    }

    #[inline]
    fn add_constant(&mut self, constant: Const) {
        if self.survey.values.get(constant).is_none() && self.constants.add(constant) {
            self.add_parts(constant);
        }
    }

    fn add_parts(&mut self, constant: Const) {
        constants::operands(self.survey.module, constant).iter().for_each(|&operand| self.add_constant(operand));
    }

    #[inline]
    fn constant_id(&self, constant: Const) -> u64 {
        self.survey.values.get(constant).unwrap_or_else(|| self.first_constant + self.constants.id(constant))
    }

    #[inline]
    pub(super) fn block_id(&self, block: Block) -> u64 {
        self.blocks[block.index()].into()
    }

    /// The id of an operand among the values, the blocks or the metadata.
    #[inline(always)]
    pub(super) fn id(&self, value: Value) -> u64 {
        match value {
            Value::Inst(inst) => self.first_result + u64::from(self.results[inst.index()]),
            Value::Const(constant) => self.constant_id(constant),
            Value::Param(index) => self.survey.values.order.len() as u64 + u64::from(index),
            Value::Block(block) => self.block_id(block),
            Value::Metadata(operand) => self.metadata_id(&self.body[operand]),
        }
    }

    fn metadata_id(&self, operand: &'a MetadataOperand) -> u64 {
        let own = match operand {
            MetadataOperand::Local(value) => self.wrapped.id(value),
            MetadataOperand::Module(Metadata::Const(constant)) => self.wrapped.id(&(*constant).into()),
            MetadataOperand::Module(metadata) => return self.survey.reference(*metadata).saturating_sub(1),
            MetadataOperand::ArgList(values) => self.wrapped.order.len() as u64 + self.arg_lists.id(&&**values),
        };
        self.survey.metadata_count() + own
    }

    #[inline]
    pub(super) fn type_id(&self, value: Value) -> u64 {
        self.survey.types.id(self.body.type_of(&self.survey.module.tables, value))
    }

    /// Writes the record that has been made.
    #[inline]
    pub(super) fn emit(&mut self, stream: &mut Stream, code: u64) {
        stream.record(code, &self.fields);
        self.fields.clear();
    }

    fn write(&mut self, stream: &mut Stream, function: Global) -> Written {
        stream.record(BLOCK_COUNT, &[self.body.layout.len() as u64]);
        self.survey.write_constants(stream, &self.constants.order, |constant| self.constant_id(constant))?;
        if !self.wrapped.order.is_empty() || !self.arg_lists.order.is_empty() {
            stream.block(block::METADATA, |stream| self.write_wrapped(stream));
        }
        self.write_instructions(stream)?;
        if let Some(users) = self.survey.block_addresses.users.get(&function) {
            stream.record(BLOCK_ADDRESS_USERS, users);
        }
        if self.has_names {
            stream.block(block::NAMES, |stream| self.write_names(stream));
        }
        if self.has_attachments || !self.survey.module.globals[function].attachments.is_empty() {
            stream.block(block::ATTACHMENTS, |stream| self.write_attachments(stream, function));
        }
        if !self.body.use_orders.is_empty() {
            stream.block(block::USE_ORDERS, |stream| self.write_use_orders(stream));
        }
        Ok(())
    }

    fn write_wrapped(&self, stream: &mut Stream) {
        for &value in &self.wrapped.order {
            stream.record(metadata::VALUE, &[self.type_id(value), self.id(value)]);
        }
        for values in &self.arg_lists.order {
            let ids = values.iter().map(|value| self.survey.metadata_count() + self.wrapped.id(value));
            stream.record(metadata::ARG_LIST, &ids.collect::<Vec<_>>());
        }
    }

    fn write_instructions(&mut self, stream: &mut Stream) -> Written {
        let body = self.body;
        let mut last_location = None;
        self.next_value = self.first_result;
        for &block in &body.layout {
            let insts = &body[block].insts;
            let mut first_record = 0;
            for (index, &inst) in insts.iter().enumerate() {
                let data = &body[inst];
                if data.op.is_debug_record() {
                    continue;
                }
                let code = self.instruction(stream, inst)?;
                self.emit(stream, code);
                self.next_value += u64::from(data.ty != Type::VOID);
                match data.dbg {
                    Some(location) if last_location.replace(location) == data.dbg => stream.record(SAME_LOCATION, &[]),
                    Some(location) => self.write_location(stream, location)?,
                    None => {}
                }
                // Debug records follow the instruction that they stand before.
                for &record in &insts[first_record..index] {
                    if let Op::DebugRecord(kind) = body[record].op {
                        self.write_debug_record(stream, record, kind)?;
                    }
                }
                first_record = index + 1;
            }
        }
        Ok(())
    }

    fn write_location(&mut self, stream: &mut Stream, location: Node) -> Written {
        let (survey, module) = (self.survey, self.survey.module);
        let data = &module.metadata[location];
        if data.di_kind() != Some(DiKind::Location) {
            return Err(Unwritable::NoForm("a `!dbg` that is not a location"));
        }
        push_node(&mut self.fields, &module.tables, &INSTRUCTION_LOCATION, data, survey.version, |it| {
            survey.reference(it)
        });
        let _header = self.fields.remove(0);
        self.emit(stream, LOCATION);
        Ok(())
    }

    fn write_debug_record(&mut self, stream: &mut Stream, record: Inst, kind: RecordKind) -> Written {
        let (operands, layout) = (self.body.operands(record), DEBUG_RECORDS.iter().find(|layout| layout.0 == kind));
        let ((_, code, order), location) =
            layout.zip(self.body[record].dbg).ok_or(Unwritable::NoForm("a debug record without a location"))?;
        self.fields.push(self.survey.node_id(location));
        for &place in *order {
            self.fields.push(self.id(operands[place]));
        }
        self.emit(stream, *code);
        Ok(())
    }

    /// The code and the id in a record about a value or a block, if that is written.
    fn subject(&self, value: Value) -> Option<(u64, u64)> {
        match value {
            Value::Block(block) => (self.blocks[block.index()] != UNNUMBERED).then(|| (local::BLOCK, self.id(value))),
            Value::Inst(inst) if self.results[inst.index()] == UNNUMBERED => None,
            Value::Param(index) if index as usize >= self.body.params.len() => None,
            Value::Inst(_) | Value::Param(_) => Some((local::VALUE, self.id(value))),
            Value::Const(_) | Value::Metadata(_) => None,
        }
    }

    fn write_names(&self, stream: &mut Stream) {
        let body = self.body;
        let params = (0..body.params.len() as u32).map(Value::Param);
        let values = params.chain(body.layout.iter().map(|&block| block.into())).chain(body.insts().map(Value::Inst));
        values.for_each(|value| {
            if let Some(name) = body.name_of(value)
                && let Some((code, id)) = self.subject(value)
            {
                stream.text(code, Some(id), name);
            }
        });
    }

    fn write_attachments(&mut self, stream: &mut Stream, function: Global) {
        let (survey, body) = (self.survey, self.body);
        let own = (None, &*survey.module.globals[function].attachments);
        let insts = (0..).zip(body.insts().filter(|&inst| !body[inst].op.is_debug_record()));
        let all = [own].into_iter().chain(insts.map(|(number, inst)| (Some(number), body.attachments(inst))));
        for (number, attachments) in all.filter(|(_, attachments)| !attachments.is_empty()) {
            self.fields.extend(number.into_iter().chain(survey.attachment_fields(attachments)));
            self.emit(stream, metadata::ATTACHMENT);
        }
    }

    /// LLVM, like the model, ignores an order that no longer fits its value's uses.
    fn write_use_orders(&mut self, stream: &mut Stream) {
        for order in self.body.use_orders.iter().filter(|order| order.places.len() > 1) {
            if let Some((code, id)) = self.subject(order.value) {
                self.fields.extend(order.places.iter().map(|&place| u64::from(place)).chain([id]));
                self.emit(stream, code);
            }
        }
    }
}

/// The operands of an instruction, less the indices into an aggregate, which its record holds as plain numbers.
#[inline]
pub fn value_operands(body: &Body, inst: Inst) -> &[Value] {
    match body[inst].op {
        Op::ExtractValue => &body.operands(inst)[..1],
        Op::InsertValue => &body.operands(inst)[..2],
        _ => body.operands(inst),
    }
}
