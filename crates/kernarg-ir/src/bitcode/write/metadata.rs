//! The metadata of the module. All nodes are written here, also those that only one function uses.

use super::debug_info::push_node;
use super::stream::Stream;
use super::survey::Survey;
use crate::bitcode::codes::{block, metadata::*};
use crate::bitcode::debug_layouts::Layout;
use crate::{Attachment, MdKind, Node};

impl Survey<'_> {
    pub(super) fn write_metadata(&self, stream: &mut Stream) {
        let (tables, store) = (&self.module.tables, &self.module.metadata);
        // The reader orders attachments by when it first met their kinds, so all are listed, in order.
        stream.block(block::METADATA_KINDS, |stream| {
            for kind in 0..MdKind::custom(store.custom_kinds.len()).0 {
                stream.text(KIND, Some(kind.into()), store.kind_name(tables, MdKind(kind)));
            }
        });
        stream.block(block::METADATA, |stream| {
            self.write_strings(stream);
            for &constant in &self.wrapped_constants.order {
                stream.record(VALUE, &[self.types.id(tables[constant].ty), self.values.id(constant)]);
            }
            for &expr in &self.expressions.order {
                stream.record(EXPRESSION, &[&[EXPRESSION_VERSION], &tables[expr]].concat());
            }
            let mut fields = Vec::new();
            for &node in self.distinct_nodes.order.iter().chain(&self.uniqued_nodes.order) {
                self.write_node(stream, node, &mut fields);
            }
            self.write_uses(stream);
        });
    }

    /// The lengths of all strings, as a bitstream, and then their bytes.
    fn write_strings(&self, stream: &mut Stream) {
        let strings = self.strings.order.iter().map(|&string| &self.module.tables[string]);
        let mut lengths = Stream::default();
        strings.clone().for_each(|string| lengths.vbr(string.len() as u64, 6));
        let mut blob = lengths.into_bytes();
        let fields = [strings.len() as u64, blob.len() as u64];
        strings.for_each(|string| blob.extend_from_slice(string));
        if !blob.is_empty() {
            stream.blob(STRINGS, &fields, &blob);
        }
    }

    fn write_node(&self, stream: &mut Stream, node: Node, fields: &mut Vec<u64>) {
        let data = &self.module.metadata[node];
        fields.clear();
        if let Some(layout) = data.di_kind().map(Layout::of_kind) {
            push_node(fields, &self.module.tables, layout, data, self.version, |operand| self.reference(operand));
            stream.record(layout.code, fields);
        } else {
            fields.extend(data.tuple().iter().map(|&operand| self.reference(operand)));
            stream.record(if data.distinct { DISTINCT_TUPLE } else { TUPLE }, fields);
        }
    }

    /// Named metadata, and the attachments of the globals that have no body to hold them.
    fn write_uses(&self, stream: &mut Stream) {
        let module = self.module;
        for named in &module.metadata.named {
            stream.text(NAME, None, &module.tables[named.name]);
            stream.record(NAMED, &named.nodes.iter().map(|&node| self.node_id(node)).collect::<Vec<_>>());
        }
        for (id, &global) in (0..).zip(module.globals.order()) {
            let attachments = &module.globals[global].attachments;
            if !attachments.is_empty() && module.bodies.get(global).is_none() {
                let fields: Vec<u64> = [id].into_iter().chain(self.attachment_fields(attachments)).collect();
                stream.record(GLOBAL_ATTACHMENT, &fields);
            }
        }
    }

    pub(super) fn attachment_fields(&self, attachments: &[Attachment]) -> impl Iterator<Item = u64> {
        attachments.iter().flat_map(|attachment| [attachment.kind.0.into(), self.node_id(attachment.node)])
    }
}
