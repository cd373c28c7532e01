//! Blocks of metadata, and the kinds of attachment.
//!
//! A node can name what follows it. So a first pass gives each id its meaning, and a second fills in the nodes.

use super::Reader;
use super::fault::{Parsed, corrupt, ensure, missing, position, unknown};
use super::record::{Record, Saved, bytes};
use super::scope::Scope;
use super::stream::{Bits, Extent};
use crate::bitcode::codes::metadata::*;
use crate::bitcode::debug_layouts::Layout;
use crate::limits::MAX_METADATA_KINDS;
use crate::{
    Attachment, Entity, MdKind, Metadata, MetadataOperand, NamedMetadata, Node, NodeContent, NodeData, Symbol, Value,
};

impl Reader<'_> {
    pub(super) fn read_metadata_kinds(&mut self, block: Extent) -> Parsed {
        self.stream.records(block, |mut record| {
            record.expect(KIND, "metadata record")?;
            let (id, store) = (record.field()?, &mut self.module.metadata);
            ensure(store.custom_kinds.len() < MAX_METADATA_KINDS, "there are too many kinds of metadata")?;
            self.kinds.insert(id, store.kind(&self.module.tables, &record.text()));
            Ok(())
        })
    }

    /// Reads the next pair of a kind and a node.
    #[inline]
    pub(super) fn attachment(&self, record: &mut Record, scope: &mut Scope) -> Parsed<Attachment> {
        let id = record.field()?;
        let kind: MdKind = *self.kinds.get(&id).ok_or_else(|| missing("kind of metadata", id))?;
        Ok(Attachment { kind, node: scope.node(record.field()?, position(record.bit))? })
    }

    /// Adds the remaining pairs of a record to the attachments of a global.
    pub(super) fn attachments(&self, record: &mut Record, scope: &mut Scope, list: &mut Vec<Attachment>) -> Parsed {
        while !record.is_empty() {
            list.push(self.attachment(record, scope)?);
        }
        list.sort_by_key(|attachment| attachment.kind);
        Ok(())
    }

    /// Reads a block of the module, which can also give nodes names and attach them to globals.
    pub(super) fn read_module_metadata(&mut self, block: Extent, scope: &mut Scope) -> Parsed {
        let mut name = Symbol::EMPTY;
        for (_, mut record) in self.read_metadata(block, scope)?.iter() {
            self.use_nodes(&mut record, scope, &mut name).map_err(|fault| fault.at(record.bit))?;
        }
        Ok(())
    }

    fn use_nodes(&mut self, record: &mut Record, scope: &mut Scope, name: &mut Symbol) -> Parsed {
        match record.code {
            NAME => *name = self.module.tables.symbol(bytes(record.fields)),
            NAMED => {
                let nodes =
                    record.fields.iter().map(|&id| scope.node(id, position(record.bit))).collect::<Parsed<_>>()?;
                self.module.metadata.named.push(NamedMetadata { name: *name, nodes });
            }
            _ => {
                let id = record.field()?;
                let global = self.module.tables.global_of(scope.constant(id)?).ok_or_else(|| missing("global", id))?;
                let mut list = std::mem::take(&mut self.module.globals[global].attachments);
                self.attachments(record, scope, &mut list)?;
                self.module.globals[global].attachments = list;
            }
        }
        Ok(())
    }

    /// Adds what a block defines to `scope`. Returns the records that define nothing, but use nodes.
    pub(super) fn read_metadata(&self, block: Extent, scope: &mut Scope) -> Parsed<Saved> {
        let (mut nodes, mut uses) = (Saved::default(), Saved::default());
        let mut next_node = scope.first_node + scope.nodes.len();
        self.stream.records(block, |mut record| {
            let defined = match record.code {
                INDEX_OFFSET | INDEX => return Ok(()),
                STRINGS => return self.read_strings(record, scope),
                NAME | NAMED | GLOBAL_ATTACHMENT => {
                    uses.push(0, record);
                    return Ok(());
                }
                VALUE | ARG_LIST | EXPRESSION => self.leaf_metadata(&mut record, scope)?,
                _ => {
                    nodes.push(scope.metadata.next_id(), record);
                    next_node += 1;
                    MetadataOperand::Module(Metadata::Node(Node::new(next_node - 1)))
                }
            };
            scope.metadata.inner.push(defined);
            Ok(())
        })?;
        for (_, record) in nodes.iter() {
            scope.add_node(self.node(record, scope).map_err(|fault| fault.at(record.bit))?);
        }
        Ok(uses)
    }

    /// The lengths of all strings, as a bitstream, and then their bytes.
    fn read_strings(&self, mut record: Record, scope: &mut Scope) -> Parsed {
        const OUTSIDE: &str = "a string lies outside its record";
        let (count, start) = (record.field()?, record.field()? as usize);
        let (lengths, mut text) = record.blob.split_at_checked(start).ok_or_else(|| corrupt(OUTSIDE))?;
        let mut bits = Bits::new(lengths, 0);
        for _ in 0..count {
            let string = text.split_off(..bits.vbr(6) as usize).filter(|_| bits.at <= 8 * lengths.len());
            let symbol = self.module.tables.symbol(string.ok_or_else(|| corrupt(OUTSIDE))?);
            scope.metadata.inner.push(MetadataOperand::Module(Metadata::String(symbol)));
        }
        record.finish()
    }

    fn leaf_metadata(&self, record: &mut Record, scope: &mut Scope) -> Parsed<MetadataOperand> {
        let operand = match record.code {
            VALUE => {
                let ty = self.ty(record.field()?)?;
                wrapped(scope.value(record.field()?, ty)?)
            }
            ARG_LIST => {
                let values = record.rest().iter().map(|&id| match *scope.operand(id)? {
                    MetadataOperand::Local(value) => Ok(value),
                    MetadataOperand::Module(Metadata::Const(constant)) => Ok(constant.into()),
                    _ => Err(corrupt("a list of arguments holds something other than a value")),
                });
                MetadataOperand::ArgList(values.collect::<Parsed<_>>()?)
            }
            _ => match record.field()? & !1 {
                EXPRESSION_VERSION => MetadataOperand::Module(Metadata::Expr(self.module.tables.expr(record.rest()))),
                version => return Err(unknown("version of DIExpression", version >> 1)),
            },
        };
        record.finish().map(|()| operand)
    }

    fn node(&self, mut record: Record, scope: &Scope) -> Parsed<NodeData> {
        if let TUPLE | DISTINCT_TUPLE = record.code {
            let operands = record.fields.iter().map(|&id| scope.metadata_or_null(id)).collect::<Parsed<_>>()?;
            let (distinct, content) = (record.code == DISTINCT_TUPLE, NodeContent::Tuple(operands));
            return Ok(NodeData { distinct, content, position: position(record.bit) });
        }
        let layout = Layout::of_code(record.code).ok_or_else(|| unknown("metadata record", record.code))?;
        let header = record.field()?;
        self.debug_node(layout, header, record, scope)
    }
}

/// A value as metadata.
pub fn wrapped(value: Value) -> MetadataOperand {
    value
        .as_const()
        .map_or(MetadataOperand::Local(value), |constant| MetadataOperand::Module(Metadata::Const(constant)))
}
