//! Metadata, debug info included.

use super::Printer;
use super::numbering::LoneNumbering;
use super::out::Out;
use crate::debug_info::names::{self, Names};
use crate::debug_info::{DiKind, FieldType, FieldValue, Key, expression};
use crate::text::spelling::names_in;
use crate::{Attachment, Entity, Expr, MdKind, Metadata, Node, NodeContent, NodeData};

impl Printer<'_> {
    /// Each attachment, after `separator`.
    #[inline]
    pub(super) fn attachments(
        &self,
        out: &mut Out,
        separator: &str,
        attachments: &[Attachment],
        lone: Option<&LoneNumbering>,
    ) {
        for &Attachment { kind, node } in attachments {
            out.text(separator);
            match kind.custom_index() {
                _ if kind == MdKind::DBG => out.text("!dbg"),
                None => out.bracketed("!", "", |out| out.text(self.module.metadata.kind_name(self.tables, kind))),
                Some(_) => out.metadata_name(self.module.metadata.kind_name(self.tables, kind)),
            }
            out.byte(b' ');
            match lone.and_then(|lone| lone.nodes.get(&node)) {
                Some(&number) => out.numbered("!", number),
                None => self.node(out, node),
            }
        }
    }

    #[inline]
    fn node(&self, out: &mut Out, node: Node) {
        match self.numbering.node(node) {
            Some(number) => out.numbered("!", number),
            None => self.node_content(out, &self.module.metadata[node]),
        }
    }

    pub(super) fn metadata(&self, out: &mut Out, metadata: Metadata) {
        match metadata {
            Metadata::Node(node) => self.node(out, node),
            Metadata::Null => out.text("null"),
            Metadata::Const(constant) => self.typed_constant(out, constant),
            Metadata::Expr(expr) => self.expressions.print(out, expr.index(), |out| self.di_expression(out, expr)),
            Metadata::String(text) => {
                out.byte(b'!');
                out.quoted(&self.tables[text]);
            }
        }
    }

    pub(super) fn named_metadata(&self, out: &mut Out) {
        out.text_if(!self.module.metadata.named.is_empty(), "\n");
        for named in &self.module.metadata.named {
            out.metadata_name(&self.tables[named.name]);
            out.bracketed(" = !{", "}\n", |out| out.commas(&named.nodes, |out, &node| self.node(out, node)));
        }
    }

    pub(super) fn node_definition(&self, out: &mut Out, node: Node) {
        let data = &self.module.metadata[node];
        self.node(out, node);
        out.text(" = ");
        out.text_if(data.distinct, "distinct ");
        self.node_content(out, data);
        out.byte(b'\n');
    }

    fn node_content(&self, out: &mut Out, data: &NodeData) {
        match &data.content {
            NodeContent::Tuple(operands) => {
                out.bracketed("!{", "}", |out| out.commas(operands, |out, &operand| self.metadata(out, operand)));
            }
            NodeContent::Expr(expr) => self.di_expression(out, *expr),
            NodeContent::DebugInfo(kind, _) => {
                out.byte(b'!');
                out.text(kind.keyword());
                out.parenthesized(|out| self.fields(out, *kind, data));
            }
        }
    }

    fn fields(&self, out: &mut Out, kind: DiKind, data: &NodeData) {
        let mut is_in_list = false;
        out.commas(kind.with_specs(data.fields()), |out, (field, spec)| {
            if field.key != Key::Unknown && !is_in_list {
                out.text(field.key.keyword());
                out.text(": ");
                is_in_list = field.key == Key::Operands;
                out.text_if(is_in_list, "{");
            }
            self.field_value(out, field.value, spec.map_or(FieldType::Metadata, |spec| spec.ty), data);
        });
        out.text_if(is_in_list, "}");
    }

    fn field_value(&self, out: &mut Out, value: FieldValue, ty: FieldType, node: &NodeData) {
        match (value, ty) {
            (FieldValue::Int(value), FieldType::Signed | FieldType::Bound) => out.number(value as i64),
            (FieldValue::Int(value), FieldType::Bool) => out.text(if value == 0 { "false" } else { "true" }),
            (FieldValue::Int(value), FieldType::Named(names)) => named_number(out, names, value),
            (FieldValue::Int(value), FieldType::Flags(names)) => named_flags(out, names, value),
            (FieldValue::Int(value), _) => out.number(value),
            (FieldValue::Metadata(Metadata::String(text)), FieldType::String) => out.quoted(&self.tables[text]),
            (FieldValue::Metadata(Metadata::Const(number)), FieldType::Wide) => match node.field(Key::IsUnsigned) {
                Some(_) => out.text(self.tables.big_unsigned_of(number).unwrap_or_default().to_string()),
                None => self.signed_number(out, number),
            },
            (FieldValue::Metadata(metadata), _) => self.metadata(out, metadata),
            (FieldValue::Verbatim(text) | FieldValue::Unknown(text, None), _) => out.text(&self.tables[text]),
            (FieldValue::Unknown(text, Some(metadata)), _) => {
                out.bracketed("", " ", |out| out.text(&self.tables[text]));
                self.metadata(out, metadata);
            }
        }
    }

    fn di_expression(&self, out: &mut Out, expr: Expr) {
        let elements = &self.tables[expr];
        out.bracketed("!DIExpression(", ")", |out| {
            if !expression::is_valid(elements) {
                return out.commas(elements.iter().copied(), Out::number);
            }
            out.commas(expression::operations(elements), |out, (opcode, arguments)| {
                named_number(out, &names::OPERATIONS, opcode);
                for (index, &argument) in arguments.iter().enumerate() {
                    out.text(", ");
                    let is_encoding = opcode == expression::CONVERT && index == 1;
                    if is_encoding { named_number(out, &names::ENCODINGS, argument) } else { out.number(argument) }
                }
            });
        });
    }
}

fn named_number(out: &mut Out, names: &Names, value: u64) {
    match names.name(value) {
        Some(name) => {
            out.text(names.prefix);
            out.text(name);
        }
        None => out.number(value),
    }
}

fn named_flags(out: &mut Out, names: &Names, flags: u64) {
    let known = || names.entries.iter().map(|&(value, name)| (value.into(), name));
    out.separated(" | ", names_in(known(), flags), |out, name| {
        out.text(names.prefix);
        out.text(name);
    });
    let unnamed = known().fold(flags, |rest, (value, _): (u64, _)| rest & !value);
    if unnamed != 0 || flags == 0 {
        out.numbered(if unnamed == flags { "" } else { " | " }, unnamed);
    }
}
