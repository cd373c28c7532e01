//! Debug-info nodes and expressions, as the schema describes them.

use num_bigint::Sign;
use smallvec::SmallVec;

use super::Parser;
use super::constants::big_integer;
use crate::debug_info::names::{self, Names};
use crate::debug_info::{DiKind, Field, FieldSpec, FieldType, FieldValue, Key, SUBPROGRAM_DEFINITION};
use crate::text::cursor::Cursor;
use crate::{Expr, Metadata, NodeContent, Result};

type Fields = SmallVec<[Field; 24]>;

impl Parser<'_> {
    /// `!DIKind(...)`.
    pub(super) fn debug_info_node(&mut self, distinct: bool) -> Result<NodeContent> {
        let (start, token) = (self.cursor, self.cursor.sigil_and_name());
        self.cursor.advance(token.len());
        let Some(kind) = DiKind::from_keyword(&token[1..]) else {
            let is_expression = token == b"!DIExpression";
            return if is_expression {
                self.di_expression().map(NodeContent::Expr)
            } else {
                Err(start.expected("a kind of node"))
            };
        };
        let schema = kind.schema();
        let mut fields = Fields::new();
        let (mut seen, mut next) = (0u32, 0);
        self.list(b'(', b')', |parser| {
            let (label, name) = (parser.cursor, parser.cursor.word());
            if name.is_empty() || label.peek_at(name.len()) != b':' {
                return Err(label.expected("the name of a field and a colon"));
            }
            parser.cursor.advance(name.len() + 1);
            // LLVM writes fields in the schema's order, so the search starts after the last one.
            let is_named = |&index: &usize| schema[index].key.keyword().as_bytes() == name;
            let Some(index) = (next..schema.len()).find(is_named).or_else(|| (0..next).find(is_named)) else {
                return parser.unlisted_field(kind, label, &mut fields);
            };
            if seen & 1 << index != 0 {
                return Err(label.error("this field is given twice"));
            }
            (seen, next) = (seen | 1 << index, index + 1);
            parser.field(&schema[index], &mut fields)?;
            match fields.last() {
                Some(&field) if !kind.allows(field) => Err(label.error("this field cannot have that value")),
                _ => Ok(()),
            }
        })?;
        if let Some((_, missing)) =
            schema.iter().enumerate().find(|(index, spec)| spec.required && seen & 1 << index == 0)
        {
            return Err(start.error(format!("`!{}` needs the field `{}`", kind.keyword(), missing.key.keyword())));
        }
        let names_language = |field: &&Field| matches!(field.key, Key::Language | Key::SourceLanguageName);
        if kind == DiKind::CompileUnit && fields.iter().filter(names_language).count() != 1 {
            return Err(start.error("`!DICompileUnit` needs either `language` or `sourceLanguageName`"));
        }
        if kind == DiKind::Subprogram {
            fold_old_subprogram_fields(&mut fields);
        }
        let is_definition = |field: &Field| matches!(field, Field { key: Key::SpFlags, value: FieldValue::Int(flags) } if flags & SUBPROGRAM_DEFINITION != 0);
        if !distinct && (matches!(kind, DiKind::CompileUnit | DiKind::AssignId) || fields.iter().any(is_definition)) {
            return Err(start.error(format!("this `!{}` must be `distinct`", kind.keyword())));
        }
        Ok(NodeContent::DebugInfo(kind, kind.canonical_fields(&fields)))
    }

    #[inline]
    fn field(&mut self, spec: &FieldSpec, fields: &mut Fields) -> Result<()> {
        let is_number = matches!(self.cursor.peek(), b'0'..=b'9' | b'-');
        let value = match spec.ty {
            FieldType::Unsigned(max) => FieldValue::Int(self.cursor.unsigned(max)?),
            FieldType::Size if is_number => FieldValue::Int(self.cursor.unsigned(u64::MAX)?),
            FieldType::Signed => FieldValue::Int(self.cursor.signed()? as u64),
            FieldType::Bound if is_number => FieldValue::Int(self.cursor.signed()? as u64),
            FieldType::Size | FieldType::Bound => match self.metadata_or_null()? {
                Metadata::Const(number) if let Some(value) = self.tables.signed_of(number) => {
                    FieldValue::Int(value as u64)
                }
                computed => FieldValue::Metadata(computed),
            },
            FieldType::Metadata => FieldValue::Metadata(self.metadata_or_null()?),
            FieldType::String => FieldValue::Metadata(Metadata::String(self.string_symbol()?)),
            FieldType::Bool => FieldValue::Int(self.boolean()?),
            FieldType::Named(names) => self.named_number(names, false)?,
            FieldType::Flags(names) => self.named_number(names, true)?,
            FieldType::Wide => self.wide_number()?,
            FieldType::List => {
                let element = |metadata| Field { key: spec.key, value: FieldValue::Metadata(metadata) };
                return self.list(b'{', b'}', |parser| {
                    parser.metadata_or_null().map(|metadata| fields.push(element(metadata)))
                });
            }
        };
        fields.push(Field { key: spec.key, value });
        Ok(())
    }

    fn boolean(&mut self) -> Result<u64> {
        self.cursor.expect_keyword("`true` or `false`", |word| {
            (word == b"true" || word == b"false").then_some((word == b"true").into())
        })
    }

    /// A name or a number; for flags, several joined by `|`.
    fn named_number(&mut self, names: &Names, are_flags: bool) -> Result<FieldValue> {
        let (start, mut value, mut is_known) = (self.cursor, 0, true);
        loop {
            let (part, word) = (self.cursor, self.cursor.word());
            if part.peek().is_ascii_digit() {
                value |= self.cursor.unsigned(u32::MAX.into())?;
            } else if !word.is_empty() && word.starts_with(names.prefix.as_bytes()) {
                self.cursor.advance(word.len());
                value |= names.value(word).unwrap_or_else(|| {
                    self.note_newer(part.position(), || format!("LLVM 22 does not know `{}`", word.escape_ascii()));
                    is_known = false;
                    0
                });
            } else {
                return Err(part.expected(&format!("a number or a name that starts with `{}`", names.prefix)));
            }
            if !are_flags || !self.cursor.eat(b'|') {
                let verbatim = || FieldValue::Verbatim(self.tables.symbol(self.cursor.since(start.position())));
                return Ok(if is_known { FieldValue::Int(value) } else { verbatim() });
            }
        }
    }

    /// An integer of any size, as a constant of at least 64 bits that has room for it and its sign.
    fn wide_number(&mut self) -> Result<FieldValue> {
        let token = self.cursor.literal();
        let value = big_integer(token).ok_or_else(|| self.cursor.expected("an integer"))?;
        self.cursor.advance(token.len());
        let magnitude = if value.sign() == Sign::Minus { (&value + 1u32).bits() } else { value.bits() };
        let ty = self.tables.int_type((magnitude as u32 + 1).next_multiple_of(64));
        Ok(FieldValue::Metadata(Metadata::Const(self.tables.const_big(ty, &value))))
    }

    /// A field that the schema lacks: one that `spFlags` replaced, or one of a newer LLVM.
    #[cold]
    fn unlisted_field(&mut self, kind: DiKind, label: Cursor, fields: &mut Fields) -> Result<()> {
        let name = label.word();
        let old_key = Key::from_keyword(name).filter(|key| OLD_SUBPROGRAM_FIELDS.iter().any(|(old, _)| old == key));
        if let (DiKind::Subprogram, Some(key)) = (kind, old_key) {
            let value = match key {
                Key::Virtuality => self.named_number(&names::VIRTUALITIES, false)?,
                _ => FieldValue::Int(self.boolean()?),
            };
            fields.push(Field { key, value });
            return Ok(());
        }
        self.note_newer(label.position(), || {
            format!("in LLVM 22, `!{}` has no field `{}`", kind.keyword(), name.escape_ascii())
        });
        while !self.cursor.is_at_end() && !matches!(self.cursor.peek(), b',' | b')' | b'!') {
            self.cursor.skip_token();
            self.cursor.skip_parentheses()?;
        }
        let text = self.tables.symbol(self.cursor.since(label.position()));
        let metadata = (self.cursor.peek() == b'!').then(|| self.metadata_or_null()).transpose()?;
        fields.push(Field { key: Key::Unknown, value: FieldValue::Unknown(text, metadata) });
        Ok(())
    }

    /// What follows `!DIExpression`.
    pub(super) fn di_expression(&mut self) -> Result<Expr> {
        // A module repeats a few expressions many times, and looking up the names of operations is slow.
        let rest = self.cursor.rest();
        let text = &rest[..memchr::memchr3(b')', b';', b'/', rest).map_or(0, |end| end + 1)];
        if let Some(&known) = self.cache.expressions.get(text) {
            self.cursor.advance(text.len());
            return Ok(known);
        }
        let mut elements = SmallVec::<[u64; 16]>::new();
        self.list(b'(', b')', |parser| {
            let name = |word: &[u8]| names::OPERATIONS.value(word).or_else(|| names::ENCODINGS.value(word));
            elements.push(match parser.cursor.peek() {
                b'0'..=b'9' => parser.cursor.unsigned(u64::MAX)?,
                _ => parser.cursor.expect_keyword("a DWARF operation or a number", name)?,
            });
            Ok(())
        })?;
        let expr = self.tables.expr(&elements);
        if text.ends_with(b")") {
            self.cache.expressions.insert(text, expr);
        }
        Ok(expr)
    }
}

/// The fields that `spFlags` replaced, with the lowest bit of each in it.
const OLD_SUBPROGRAM_FIELDS: [(Key, u64); 4] = [
    (Key::Virtuality, 1),
    (Key::IsLocal, 1 << 2),
    (Key::IsDefinition, SUBPROGRAM_DEFINITION),
    (Key::IsOptimized, 1 << 4),
];

/// Gives a subprogram without `spFlags` those that its old fields stand for. It is a definition unless it says otherwise.
fn fold_old_subprogram_fields(fields: &mut Fields) {
    if fields.iter().any(|field| field.key == Key::SpFlags) {
        return;
    }
    let bits = |&(key, bit): &(Key, u64)| match fields.iter().find(|field| field.key == key) {
        Some(Field { value: FieldValue::Int(value), .. }) => value * bit,
        _ => bit & SUBPROGRAM_DEFINITION,
    };
    let flags = OLD_SUBPROGRAM_FIELDS.iter().map(bits).sum();
    fields.push(Field { key: Key::SpFlags, value: FieldValue::Int(flags) });
}
