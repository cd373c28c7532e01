//! The blocks of a function, and the names and numbers of its values.

use super::Printer;
use super::numbering::{LoneNumbering, operand_nodes};
use super::out::{Out, is_plain};
use crate::analysis::Predecessors;
use crate::{Block, Body, Entity, Global, Inst, MetadataOperand, Name, Type, Value};

/// The column of the comment after a label.
const COMMENT_COLUMN: usize = 50;

/// Prints the parts of one function's body.
pub struct FunctionPrinter<'p> {
    pub(super) printer: &'p Printer<'p>,
    pub(super) function: Global,
    pub(super) body: &'p Body,
    /// The numbers of the values without a name: parameters, then blocks, then instructions.
    numbers: Vec<u32>,
    /// Whether no name has a byte that needs quotes.
    has_plain_names: bool,
    /// Present if instructions are printed one by one, and not as part of the module.
    lone: Option<LoneNumbering<'p>>,
}

impl Printer<'_> {
    /// A printer of single instructions of a definition. Their metadata and attribute groups have the numbers that LLVM
    /// gives an instruction printed by itself, in a diagnostic or an analysis' report.
    pub fn function(&self, function: Global) -> Option<FunctionPrinter<'_>> {
        let lone = Some(LoneNumbering::new(&self.numbering, self.module, function));
        Some(FunctionPrinter { lone, ..FunctionPrinter::new(self, function, self.module.bodies.get(function)?) })
    }
}

/// Appending to a caller's text.
impl FunctionPrinter<'_> {
    /// Appends an instruction, with its indent and without a newline.
    pub fn write_instruction(&self, text: &mut Vec<u8>, inst: Inst) {
        // One that takes a node as an operand makes LLVM number the metadata of every function.
        let lone = self.lone.as_ref().filter(|_| operand_nodes(self.body, self.body.operands(inst)).next().is_none());
        Out::append(text, |out| self.instruction(out, inst, lone));
    }

    /// Appends an operand without its type: `%x`, `%7`, `42` or `@global`.
    pub fn write_value(&self, text: &mut Vec<u8>, value: Value) {
        Out::append(text, |out| self.value(out, value));
    }

    /// Appends an operand with its type.
    pub fn write_typed_value(&self, text: &mut Vec<u8>, value: Value) {
        Out::append(text, |out| self.typed_value(out, value));
    }

    /// The number that a parameter, block or instruction is printed with, if it has no name.
    pub fn number_of(&self, value: Value) -> Option<u32> {
        let has_number =
            self.body.name_of(value).is_none() && self.body.type_of(self.printer.tables, value) != Type::VOID;
        Some(self.numbers[slot(self.body, value)?]).filter(|_| has_number)
    }
}

#[inline]
fn slot(body: &Body, value: Value) -> Option<usize> {
    match value {
        Value::Param(index) => Some(index as usize),
        Value::Block(block) => Some(body.params.len() + block.index()),
        Value::Inst(inst) => Some(body.params.len() + body.block_count() + inst.index()),
        Value::Const(_) | Value::Metadata(_) => None,
    }
}

impl<'p> FunctionPrinter<'p> {
    pub(super) fn new(printer: &'p Printer<'p>, function: Global, body: &'p Body) -> Self {
        let mut numbers = vec![0; body.params.len() + body.block_count() + body.inst_count()];
        let mut next = 0;
        let mut number = |value, is_numbered| {
            numbers[slot(body, value).unwrap_or(0)] = next;
            next += u32::from(is_numbered);
        };
        for (index, param) in (0..).zip(&body.params) {
            number(Value::Param(index), param.name.is_none());
        }
        for &block in &body.layout {
            number(block.into(), body[block].name.is_none());
            for &inst in &body[block].insts {
                number(inst.into(), body[inst].name.is_none() && body[inst].ty != Type::VOID);
            }
        }
        Self { printer, function, body, numbers, has_plain_names: is_plain(body.name_storage().0), lone: None }
    }

    pub(super) fn lone_group(&self, group: crate::AttrSet) -> Option<u32> {
        self.lone.as_ref()?.groups.get(&group).copied()
    }

    /// ` {`, the blocks, and `}`.
    pub(super) fn blocks(&self, out: &mut Out) {
        let predecessors = (self.body.layout.len() > 1).then(|| Predecessors::new(self.body));
        out.text(" {");
        for &block in &self.body.layout {
            self.label(out, block, predecessors.as_ref().filter(|_| block != self.body.entry()));
            for &inst in &self.body[block].insts {
                self.instruction(out, inst, None);
                out.byte(b'\n');
            }
        }
        out.text("}\n");
    }

    /// The label of a block. The entry has no `predecessors`, and no label unless it has a name.
    fn label(&self, out: &mut Out, block: Block, predecessors: Option<&Predecessors>) {
        out.byte(b'\n');
        if predecessors.is_none() && self.body[block].name.is_none() {
            return;
        }
        let line_start = out.len();
        self.local_name(out, block.into());
        out.byte(b':');
        if let Some(predecessors) = predecessors {
            let comment_start = (line_start + COMMENT_COLUMN).max(out.len() + 1);
            out.resize(comment_start, b' ');
            out.text(if predecessors[block].is_empty() { "; No predecessors!" } else { "; preds = " });
            out.commas(&predecessors[block], |out, &from| self.value(out, from.into()));
        }
        out.byte(b'\n');
    }

    #[inline]
    fn local_name(&self, out: &mut Out, value: Value) {
        match self.body.name_id(value) {
            Some(name) => self.name(out, name),
            None => out.number(self.number(value)),
        }
    }

    fn name(&self, out: &mut Out, name: Name) {
        const SHORT: usize = 32;
        let (text, len) = self.body.name_and_rest(name);
        match text.first_chunk::<SHORT>() {
            Some(padded) if self.has_plain_names && (1..=SHORT).contains(&len) && !padded[0].is_ascii_digit() => {
                out.first_of(padded, len);
            }
            _ => out.name(&text[..len]),
        }
    }

    #[inline(always)]
    pub(super) fn value(&self, out: &mut Out, value: Value) {
        match value {
            Value::Inst(inst) => match self.body[inst].name {
                None => out.numbered("%", self.number(value)),
                Some(name) => {
                    out.byte(b'%');
                    self.name(out, name);
                }
            },
            _ => self.any_value(out, value),
        }
    }

    #[inline(always)]
    fn number(&self, value: Value) -> u32 {
        self.numbers[slot(self.body, value).unwrap_or(0)]
    }

    fn any_value(&self, out: &mut Out, value: Value) {
        match value {
            Value::Const(constant) => self.printer.operand_constant(out, constant),
            Value::Metadata(wrapped) => match &self.body[wrapped] {
                MetadataOperand::Module(metadata) => self.printer.metadata(out, *metadata),
                MetadataOperand::Local(value) => self.typed_value(out, *value),
                MetadataOperand::ArgList(values) => {
                    out.bracketed("!DIArgList(", ")", |out| {
                        out.commas(values, |out, &value| self.typed_value(out, value))
                    });
                }
            },
            _ => {
                out.byte(b'%');
                self.local_name(out, value);
            }
        }
    }

    pub(super) fn typed_value(&self, out: &mut Out, value: Value) {
        self.printer.ty(out, self.body.type_of(self.printer.tables, value));
        out.byte(b' ');
        self.value(out, value);
    }
}
