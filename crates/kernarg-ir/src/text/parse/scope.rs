//! The names of a module's top level, and the items that all others may depend on.

use std::borrow::Cow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use hashbrown::HashMap;

use super::Parser;
use super::assemble::{Parsed, Requests};
use super::outline::{self, Item, ItemKind, Method};
use crate::text::cursor::{Cursor, Ident};
use crate::text::{ReadOptions, type_name};
use crate::{
    AttrSet, ComdatKind, DataLayout, Entity, Error, Expr, Global, Node, Position, Result, StructName, Tables, Type,
    TypeData,
};

/// What the top level says about the module as a whole.
#[derive(Default)]
pub struct Header {
    pub id: Vec<u8>,
    pub source_filename: Vec<u8>,
    pub triple: String,
    pub layout_text: String,
    pub layout: DataLayout,
    pub inline_asm: Vec<u8>,
}

/// What every thread's parser shares.
#[derive(Default)]
pub struct Scope<'a> {
    pub header: Header,
    pub types: HashMap<Ident<'a>, Type>,
    pub comdats: HashMap<Cow<'a, [u8]>, ComdatKind>,
    pub attr_groups: HashMap<u32, AttrSet>,
    pub globals: HashMap<Ident<'a>, Global>,
    /// The number that the next unnamed global has at least.
    next_global_number: u32,
    /// The number of each node that has one. LLVM prints them in order, so mostly it is the index.
    node_numbers: Vec<u32>,
    nodes_out_of_order: HashMap<u32, Node>,
    /// The numbered nodes that are expressions, and so no nodes to those who use them.
    pub expressions: HashMap<Node, Expr>,
    /// The count of nodes, with those written in place so far.
    pub node_count: AtomicUsize,
    pub requests: Mutex<Requests>,
}

fn redefinition(position: Position, sigil: char, name: impl std::fmt::Display) -> Error {
    Error::new(position, format!("`{sigil}{name}` is defined twice"))
}

impl<'a> Scope<'a> {
    /// Also returns what the parser noted on the way.
    pub fn new(
        source: &'a [u8],
        items: &[Item],
        method: Method,
        tables: &Tables,
        options: &ReadOptions,
    ) -> Result<(Self, Parsed)> {
        let header = Header { id: options.id.into(), source_filename: options.id.into(), ..Header::default() };
        let mut scope = Self { header, ..Self::default() };
        let (mut later, mut layout_position) = (Vec::new(), 0);
        for &item in items {
            let mut cursor = Cursor::new(source, item.start as usize);
            match item.kind {
                ItemKind::Variable => scope.declare_global(cursor)?,
                ItemKind::Definition | ItemKind::Declaration => {
                    scope.declare_global(outline::function_name(cursor, item, method))?;
                }
                ItemKind::Node => later.extend(scope.declare_node(&mut cursor)?.then_some(item)),
                ItemKind::Header | ItemKind::Comdat => {
                    scope.header_or_comdat(&mut cursor, &mut layout_position)?;
                    if cursor.position() != item.end {
                        return Err(cursor.expected("a top-level item"));
                    }
                }
                ItemKind::Type => {
                    scope.declare_type(&mut cursor, tables)?;
                    later.push(item);
                }
                ItemKind::AttributeGroup => later.push(item),
                ItemKind::NamedMetadata | ItemKind::UseOrder | ItemKind::Summary | ItemKind::Invalid => {}
            }
        }
        scope.node_count.store(scope.node_numbers.len(), Ordering::Relaxed);
        if let Some(triple) = options.triple {
            scope.header.triple = triple.into();
        }
        scope.header.layout = DataLayout::for_module(&scope.header.layout_text, &scope.header.triple)
            .map_err(|message| Error::new(layout_position, message))?;
        scope.define_type_aliases(source, &mut later, tables)?;
        let parsed = scope.parse_dependencies(source, &later, tables)?;
        Ok((scope, parsed))
    }

    fn header_or_comdat(&mut self, cursor: &mut Cursor<'a>, layout_position: &mut Position) -> Result<()> {
        let (header, start) = (&mut self.header, cursor.position());
        let assigned_text = |cursor: &mut Cursor| -> Result<String> {
            cursor.expect(b'=')?;
            Ok(String::from_utf8_lossy(&cursor.string()?).into_owned())
        };
        if cursor.peek() == b'$' {
            let name = comdat_name(cursor)?;
            cursor.expect(b'=')?;
            cursor.expect_word("comdat")?;
            let kind = cursor.expect_keyword("a selection kind", ComdatKind::from_keyword)?;
            if self.comdats.insert(name.clone(), kind).is_some() {
                return Err(redefinition(start, '$', Ident::Named(name)));
            }
        } else if cursor.eat_word("source_filename") {
            cursor.expect(b'=')?;
            header.source_filename = cursor.string()?.into();
        } else if cursor.eat_word("module") {
            cursor.expect_word("asm")?;
            header.inline_asm.extend_from_slice(&cursor.string()?);
            if header.inline_asm.last().is_some_and(|&last| last != b'\n') {
                header.inline_asm.push(b'\n');
            }
        } else {
            cursor.expect_word("target")?;
            if cursor.eat_word("triple") {
                header.triple = assigned_text(cursor)?;
            } else if cursor.eat_word("datalayout") {
                (header.layout_text, *layout_position) = (assigned_text(cursor)?, start);
            } else {
                return Err(cursor.expected("`triple` or `datalayout`"));
            }
        }
        Ok(())
    }

    fn declare_global(&mut self, mut cursor: Cursor<'a>) -> Result<()> {
        let position = cursor.position();
        // Without a name the item will not parse, and the error is better there.
        let Some(name) = (cursor.peek() == b'@').then(|| cursor.ident()).transpose()? else { return Ok(()) };
        let name = name.numbered_from(&mut self.next_global_number, '@', position)?;
        let global = Global::new(self.globals.len());
        self.globals.try_insert(name, global).map(drop).map_err(|taken| redefinition(position, '@', taken.entry.key()))
    }

    /// Returns whether the node is an expression.
    #[inline]
    fn declare_node(&mut self, cursor: &mut Cursor) -> Result<bool> {
        let position = cursor.position();
        let number = cursor.sigil_number()?;
        if self.node(number).is_some() {
            return Err(redefinition(position, '!', number));
        }
        if number as usize != self.node_numbers.len() {
            self.nodes_out_of_order.insert(number, Node::new(self.node_numbers.len()));
        }
        self.node_numbers.push(number);
        cursor.expect(b'=')?;
        cursor.eat_word("distinct");
        Ok(cursor.is_word("!DIExpression"))
    }

    /// The node `!number`.
    #[inline]
    pub fn node(&self, number: u32) -> Option<Node> {
        if self.node_numbers.get(number as usize) == Some(&number) {
            Some(Node::new(number as usize))
        } else {
            self.nodes_out_of_order.get(&number).copied()
        }
    }

    fn declare_type(&mut self, cursor: &mut Cursor<'a>, tables: &Tables) -> Result<()> {
        let position = cursor.position();
        let name = cursor.ident()?;
        let ty = tables.intern_type(TypeData::Identified(match &name {
            Ident::Numbered(number) => StructName::Numbered(*number),
            Ident::Named(name) => StructName::Named(tables.symbol(name)),
        }));
        self.types.try_insert(name, ty).map(drop).map_err(|taken| redefinition(position, '%', taken.entry.key()))
    }

    /// Parses each `%name = type T` in which `T` is no struct, and takes it out of `items`. It only names `T`.
    fn define_type_aliases(&mut self, source: &'a [u8], items: &mut Vec<Item>, tables: &Tables) -> Result<()> {
        let is_alias = |item: &mut Item| {
            let mut cursor = Cursor::new(source, item.start as usize);
            item.kind == ItemKind::Type && type_definition_name(&mut cursor).is_ok() && {
                cursor.eat(b'<');
                cursor.peek() != b'{' && !cursor.is_word("opaque")
            }
        };
        for item in items.extract_if(.., is_alias) {
            let name = Cursor::new(source, item.start as usize).ident()?;
            let aliased = Parser::new(source, tables, self)
                .item(item, |parser| type_definition_name(&mut parser.cursor).and_then(|_| parser.ty()))?;
            self.types.insert(name, aliased);
        }
        Ok(())
    }

    /// Parses the structs, attribute groups and numbered expressions in `items`.
    fn parse_dependencies(&mut self, source: &'a [u8], items: &[Item], tables: &Tables) -> Result<Parsed> {
        let (mut groups, mut expressions) = (HashMap::new(), HashMap::new());
        let mut parser = Parser::new(source, tables, self);
        let mut first_type = None;
        for &item in items {
            match item.kind {
                ItemKind::Type => {
                    first_type.get_or_insert(item.start);
                    parser.item(item, |parser| {
                        let name = type_definition_name(&mut parser.cursor)?;
                        parser.struct_definition(parser.scope.types[&name])
                    })?;
                }
                ItemKind::AttributeGroup => {
                    let (number, attrs) = parser.item(item, Parser::attribute_group)?;
                    let group = groups.entry(number).or_insert(AttrSet::EMPTY);
                    *group = tables.with_attrs(*group, attrs);
                }
                _ => expressions.extend([parser.item(item, Parser::numbered_expression)?]),
            }
        }
        let parsed = std::mem::take(&mut parser.parsed);
        drop(parser);
        if let Some((position, ty)) = first_type.and_then(|position| Some((position, tables.find_unbounded_type()?))) {
            let defines = |item: &&Item| {
                let name = Cursor::new(source, item.start as usize).ident();
                item.kind == ItemKind::Type && name.is_ok_and(|name| self.types.get(&name) == Some(&ty))
            };
            let message = format!("the type `{}` contains itself, or nests too deeply", type_name(tables, ty));
            return Err(Error::new(items.iter().find(defines).map_or(position, |item| item.start), message));
        }
        (self.attr_groups, self.expressions) = (groups, expressions);
        Ok(parsed)
    }
}

/// `%name = type`.
fn type_definition_name<'a>(cursor: &mut Cursor<'a>) -> Result<Ident<'a>> {
    let name = cursor.ident()?;
    cursor.expect(b'=')?;
    cursor.expect_word("type").map(|()| name)
}

/// `$name`.
pub fn comdat_name<'a>(cursor: &mut Cursor<'a>) -> Result<Cow<'a, [u8]>> {
    let start = *cursor;
    match (cursor.peek() == b'$').then(|| cursor.ident()).transpose()? {
        Some(Ident::Named(name)) => Ok(name),
        _ => Err(start.expected("the name of a comdat")),
    }
}

impl Ident<'_> {
    /// The name of something being defined. An empty one takes the `next` number; a number may skip ahead.
    #[inline]
    pub(super) fn numbered_from(self, next: &mut u32, sigil: char, position: Position) -> Result<Self> {
        let number = match self {
            Self::Named(ref name) if name.is_empty() => *next,
            Self::Named(_) => return Ok(self),
            Self::Numbered(number) => number,
        };
        if number < *next {
            return Err(Error::new(position, format!("`{sigil}{number}` is out of order: the next number is {next}")));
        }
        *next = number.checked_add(1).ok_or_else(|| Error::new(position, "this number is too large"))?;
        Ok(Self::Numbered(number))
    }
}
