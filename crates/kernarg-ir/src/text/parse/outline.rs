//! Where each top-level item starts, found without parsing it.

use memchr::memmem::Finder;

use crate::Position;
use crate::text::cursor::Cursor;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// How to find the end of an item.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// At memory speed, trusting the text to be laid out as LLVM prints it. Parsing shows whether it is.
    ByLine,
    /// Token by token, which is right for any layout.
    ByToken,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ItemKind {
    /// `source_filename`, `target` or `module asm`.
    Header,
    Type,
    Comdat,
    AttributeGroup,
    /// A variable, an alias or an ifunc.
    Variable,
    Definition,
    Declaration,
    Node,
    NamedMetadata,
    /// An order of uses outside a function.
    UseOrder,
    /// An entry of a ThinLTO summary, which `opt` does not print.
    Summary,
    Invalid,
}

#[derive(Clone, Copy)]
pub struct Item {
    pub kind: ItemKind,
    pub start: Position,
    /// Where the next item starts.
    pub end: Position,
}

pub fn outline(source: &[u8], method: Method) -> Vec<Item> {
    let body_end = Finder::new(b"\n}");
    let mut cursor = Cursor::new(source, if source.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 });
    let mut items = Vec::new();
    while !cursor.is_at_end() {
        let (kind, start, rest) = (kind_at(cursor), cursor.position(), cursor.rest());
        match method {
            Method::ByLine if kind == ItemKind::Definition => {
                cursor.advance(body_end.find(rest).map_or(rest.len(), |at| at + 2));
            }
            Method::ByLine => cursor.advance(memchr::memchr(b'\n', rest).unwrap_or(rest.len())),
            Method::ByToken => skip_item(&mut cursor),
        }
        items.push(Item { kind, start, end: cursor.position() });
    }
    items
}

#[inline]
fn kind_at(cursor: Cursor) -> ItemKind {
    match cursor.peek() {
        b'!' if cursor.peek_at(1).is_ascii_digit() => ItemKind::Node,
        b'!' => ItemKind::NamedMetadata,
        b'@' => ItemKind::Variable,
        b'%' => ItemKind::Type,
        b'$' => ItemKind::Comdat,
        b'^' => ItemKind::Summary,
        _ => match cursor.word() {
            b"define" => ItemKind::Definition,
            b"declare" => ItemKind::Declaration,
            b"attributes" => ItemKind::AttributeGroup,
            b"source_filename" | b"target" | b"module" => ItemKind::Header,
            b"uselistorder" | b"uselistorder_bb" => ItemKind::UseOrder,
            _ => ItemKind::Invalid,
        },
    }
}

/// Moves to the start of the next item. What cannot be inside braces starts one even there, so that a missing brace
/// hides little.
fn skip_item(cursor: &mut Cursor) {
    let mut depth = 0usize;
    loop {
        match cursor.peek() {
            b'{' => depth += 1,
            b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        cursor.skip_token();
        let mut after = *cursor;
        after.skip_token();
        let starts_item = match kind_at(*cursor) {
            _ if cursor.is_at_end() => true,
            ItemKind::Invalid => false,
            ItemKind::Type => depth == 0 && after.peek() == b'=',
            _ if !cursor.peek().is_ascii_alphabetic() => after.peek() == b'=',
            _ if cursor.is_label() => false,
            ItemKind::UseOrder => depth == 0,
            // `target("name")` is a type.
            _ => after.peek() != b'(',
        };
        if starts_item {
            return;
        }
    }
}

/// A cursor at the name of the function whose item starts at `cursor`, or else at the end of the item.
pub fn function_name(mut cursor: Cursor<'_>, item: Item, method: Method) -> Cursor<'_> {
    if method == Method::ByLine {
        let text = &cursor.rest()[..(item.end - item.start) as usize];
        cursor.advance(memchr::memchr(b'@', text).unwrap_or(text.len()));
    }
    // Before the name, only the attachments of a declaration can mention a global, and only inside braces.
    let mut depth = 0usize;
    while cursor.position() < item.end && (depth > 0 || cursor.peek() != b'@') {
        depth = (depth + usize::from(cursor.peek() == b'{')).saturating_sub(usize::from(cursor.peek() == b'}'));
        cursor.skip_token();
    }
    cursor
}
