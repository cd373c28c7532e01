//! Metadata: nodes, attachments, operands and debug records.

use std::sync::atomic::Ordering;

use smallvec::SmallVec;

use super::Parser;
use crate::limits::MAX_METADATA_KINDS;
use crate::parallel::lock;
use crate::{
    Attachment, Entity, Expr, Inst, InstData, MdKind, Metadata, MetadataOperand, NamedMetadata, Node, NodeContent,
    NodeData, Op, RecordKind, Result, Type, Value,
};

impl Parser<'_> {
    /// `!N = ...`.
    pub(super) fn numbered_node(&mut self) -> Result<()> {
        let position = self.cursor.position();
        self.cursor.sigil_number()?;
        self.cursor.expect(b'=')?;
        let distinct = self.cursor.eat_word("distinct");
        let content = self.node_content(distinct)?;
        self.parsed.numbered_nodes.push(NodeData { distinct, content, position });
        Ok(())
    }

    /// `!N = !DIExpression(...)`.
    pub(super) fn numbered_expression(&mut self) -> Result<(Node, Expr)> {
        let node = self.node_reference()?;
        self.cursor.expect(b'=')?;
        self.cursor.eat_word("distinct");
        self.cursor.expect_word("!DIExpression")?;
        Ok((node, self.di_expression()?))
    }

    /// `!name = !{...}`.
    pub(super) fn named_metadata(&mut self) -> Result<()> {
        let name = self.tables.symbol(self.cursor.metadata_name()?);
        self.cursor.expect(b'=')?;
        self.cursor.expect(b'!')?;
        let mut nodes = Vec::new();
        self.list(b'{', b'}', |parser| parser.node().map(|node| nodes.push(node)))?;
        self.parsed.named_metadata.push(NamedMetadata { name, nodes });
        Ok(())
    }

    /// `!kind !node`.
    #[inline]
    pub(super) fn attachment(&mut self) -> Result<Attachment> {
        let kind = if self.cursor.eat_word("!dbg") { MdKind::DBG } else { self.attachment_kind()? };
        Ok(Attachment { kind, node: self.node()? })
    }

    fn attachment_kind(&mut self) -> Result<MdKind> {
        let start = self.cursor;
        let name = self.cursor.metadata_name()?;
        if let Some(kind) = MdKind::fixed(&name).or_else(|| self.cache.kinds.get(&name).copied()) {
            return Ok(kind);
        }
        let index = lock(&self.scope.requests).kinds.id(self.tables.symbol(&name), start.position(), ());
        if index >= MAX_METADATA_KINDS {
            return Err(start.error(format!("a module can have {MAX_METADATA_KINDS} kinds of attachment")));
        }
        self.cache.kinds.insert(name, MdKind::custom(index));
        Ok(MdKind::custom(index))
    }

    #[inline]
    fn is_at_reference(&self) -> bool {
        self.cursor.peek() == b'!' && self.cursor.peek_at(1).is_ascii_digit()
    }

    #[inline]
    fn node_reference(&mut self) -> Result<Node> {
        let position = self.cursor.position();
        let number = self.cursor.sigil_number()?;
        Ok(self.scope.node(number).unwrap_or_else(|| {
            self.note_undefined(position, format!("`!{number}` is not defined"));
            Node::new(0)
        }))
    }

    /// A node, by its number or written in place.
    #[inline]
    fn node(&mut self) -> Result<Node> {
        if self.is_at_reference() { self.node_reference() } else { self.inline_node() }
    }

    fn inline_node(&mut self) -> Result<Node> {
        let position = self.cursor.position();
        let content = self.nested(|parser| parser.node_content(false))?;
        let node = Node::new(self.scope.node_count.fetch_add(1, Ordering::Relaxed));
        self.parsed.inline_nodes.push((node, NodeData { distinct: false, content, position }));
        Ok(node)
    }

    fn node_content(&mut self, distinct: bool) -> Result<NodeContent> {
        if self.cursor.peek() != b'!' {
            return Err(self.cursor.expected("a metadata node"));
        }
        if self.cursor.peek_at(1).is_ascii_alphabetic() {
            return self.debug_info_node(distinct);
        }
        self.cursor.advance(1);
        let mut operands = SmallVec::<[Metadata; 16]>::new();
        self.list(b'{', b'}', |parser| parser.metadata_or_null().map(|operand| operands.push(operand)))?;
        Ok(NodeContent::Tuple(operands.as_slice().into()))
    }

    #[inline]
    pub(super) fn metadata_or_null(&mut self) -> Result<Metadata> {
        match self.cursor.peek() {
            b'!' => self.metadata(),
            b'n' if self.cursor.eat_word("null") => Ok(Metadata::Null),
            _ => self.typed_constant().map(Metadata::Const),
        }
    }

    /// Metadata that starts with `!`.
    #[inline]
    fn metadata(&mut self) -> Result<Metadata> {
        if self.is_at_reference() {
            let node = self.node_reference()?;
            let expression = (!self.scope.expressions.is_empty()).then(|| self.scope.expressions.get(&node)).flatten();
            return Ok(expression.map_or(Metadata::Node(node), |&expression| Metadata::Expr(expression)));
        }
        if self.cursor.eat_word("!DIExpression") {
            return self.di_expression().map(Metadata::Expr);
        }
        let mut ahead = self.cursor;
        if ahead.eat(b'!') && ahead.peek() == b'"' {
            self.cursor = ahead;
            return self.string_symbol().map(Metadata::String);
        }
        self.inline_node().map(Metadata::Node)
    }

    /// An operand of type `metadata`.
    pub(super) fn metadata_operand(&mut self) -> Result<Value> {
        let operand = if self.cursor.eat_word("!DIArgList") {
            let mut values = Vec::new();
            self.list(b'(', b')', |parser| parser.wrapped_value().map(|value| values.push(value)))?;
            MetadataOperand::ArgList(values.into())
        } else if self.cursor.peek() == b'!' {
            MetadataOperand::Module(self.metadata()?)
        } else {
            match self.wrapped_value()? {
                Value::Const(constant) => MetadataOperand::Module(Metadata::Const(constant)),
                local => MetadataOperand::Local(local),
            }
        };
        Ok(self.locals.body.add_metadata(operand))
    }

    fn wrapped_value(&mut self) -> Result<Value> {
        let start = self.cursor;
        match self.ty()? {
            Type::METADATA => Err(start.error("metadata cannot wrap a value of type `metadata`")),
            ty => self.value(ty),
        }
    }

    /// `#dbg_value(...)` and its like.
    pub(super) fn debug_record(&mut self) -> Result<Inst> {
        let (start, token) = (self.cursor, self.cursor.sigil_and_name());
        let kind = RecordKind::from_keyword(&token[1..]).ok_or_else(|| start.expected("a debug record"))?;
        self.cursor.advance(token.len());
        self.locals.operands.clear();
        let location = self.parenthesized(|parser| {
            for index in 0..kind.operand_count() {
                let is_value = kind != RecordKind::Label && matches!(index, 0 | 4);
                if !is_value && parser.cursor.peek() != b'!' {
                    return Err(parser.cursor.expected("a metadata node"));
                }
                let operand = parser.metadata_operand()?;
                parser.locals.operands.push(operand);
                parser.cursor.expect(b',')?;
            }
            parser.node()
        })?;
        let mut data = InstData::new(Op::DebugRecord(kind), Type::VOID);
        (data.dbg, data.position) = (Some(location), start.position());
        Ok(self.locals.body.add_inst(data, &self.locals.operands))
    }
}
