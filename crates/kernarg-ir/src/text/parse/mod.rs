//! The parser. It takes three steps:
//!
//! 1. [`outline`] finds where the top-level items start.
//! 2. [`scope`] gives every global, type and node its id, and parses the few items that others depend on. After that
//!    nothing at the top level is a forward reference.
//! 3. The other items, which are nearly all of the text, are parsed in parallel, and [`assemble`] joins the results.
//!
//! The parser checks syntax, names, and that each operand has the type written before it. The type rules of
//! instructions are the verifier's, so that they hold for bitcode too.

mod assemble;
mod attributes;
mod body;
mod calls;
mod constants;
mod debug_info;
mod globals;
mod instructions;
mod local_names;
mod metadata;
mod outline;
mod scope;
mod types;

use std::borrow::Cow;
use std::hash::Hash;

use hashbrown::HashMap;

use self::assemble::Parsed;
use self::body::Locals;
use self::outline::{Item, ItemKind, Method};
use self::scope::Scope;
use super::ReadOptions;
use super::cursor::Cursor;
use crate::limits::{MAX_INPUT_BYTES, MAX_NESTING};
use crate::{
    Attr, AttrList, AttrSet, Const, Error, Expr, MdKind, Module, Position, Result, Symbol, Tables, Type, parallel,
};

/// Reads a module in the syntax of any LLVM from 15 to 24, and keeps its dialect.
pub fn parse(source: &[u8], options: &ReadOptions) -> Result<Module> {
    if source.len() > MAX_INPUT_BYTES {
        return Err(Error::new(0, "the input is larger than 4 GiB"));
    }
    // An error may only mean that the guess about the layout was wrong.
    parse_by(Method::ByLine, source, options).or_else(|_| parse_by(Method::ByToken, source, options))
}

fn parse_by(method: Method, source: &[u8], options: &ReadOptions) -> Result<Module> {
    const BYTES_PER_INSTRUCTION: usize = 50;
    let work = source.len() / BYTES_PER_INSTRUCTION;
    parallel::expect_work(work);
    let tables = Tables::default();
    let items = outline::outline(source, method);
    let (scope, preamble) = Scope::new(source, &items, method, &tables, options)?;
    let parts = parallel::map_with(
        batches(&items),
        work,
        || Parser::new(source, &tables, &scope),
        |parser, batch| parser.batch(batch),
    );
    let parts = std::iter::once(Ok(preamble)).chain(parts).collect::<Result<_>>()?;
    let (header, requests) = scope.finish();
    assemble::assemble(tables, header, requests, parts)
}

/// Runs of items that are worth handing to a thread.
fn batches(mut items: &[Item]) -> Vec<&[Item]> {
    const BATCH_BYTES: Position = 16 << 10;
    let mut batches = Vec::new();
    while let [first, ..] = items {
        let batch;
        (batch, items) = items.split_at(items.partition_point(|item| item.start - first.start < BATCH_BYTES));
        batches.push(batch);
    }
    batches
}

/// One thread's parser. Its methods are spread over the files of this folder, by what they parse.
struct Parser<'a> {
    source: &'a [u8],
    cursor: Cursor<'a>,
    tables: &'a Tables,
    scope: &'a Scope<'a>,
    /// How deep the types, constants and nodes around the cursor nest.
    depth: usize,
    cache: Cache<'a>,
    locals: Locals<'a>,
    parsed: Parsed,
}

/// What this thread has interned before, so that it seldom takes a lock.
#[derive(Default)]
struct Cache<'a> {
    /// Constants of one token, globals among them.
    literals: HashMap<(Type, &'a [u8]), Const>,
    /// Arrays and vectors, by their opening bracket.
    sequences: HashMap<(u8, u64, Type), Type>,
    /// By the result, and then the parameters.
    signatures: Memo<Type, Type>,
    vectors: Memo<Const, Const>,
    attr_sets: Memo<Attr, AttrSet>,
    /// By the function's set, the result's, and then those of the parameters.
    attr_lists: Memo<AttrSet, AttrList>,
    expressions: HashMap<&'a [u8], Expr>,
    kinds: HashMap<Cow<'a, [u8]>, MdKind>,
}

/// A cache whose keys are slices.
struct Memo<K, V>(HashMap<Box<[K]>, V>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<K: Clone + Hash + Eq, V: Copy> Memo<K, V> {
    #[inline]
    fn get(&mut self, key: &[K], make: impl FnOnce() -> V) -> V {
        self.0.get(key).copied().unwrap_or_else(|| *self.0.entry(key.into()).or_insert_with(make))
    }
}

impl<'a> Parser<'a> {
    fn new(source: &'a [u8], tables: &'a Tables, scope: &'a Scope<'a>) -> Self {
        let (cache, locals, parsed) = Default::default();
        Self { source, cursor: Cursor::new(source, source.len()), tables, scope, depth: 0, cache, locals, parsed }
    }

    fn batch(&mut self, items: &[Item]) -> Result<Parsed> {
        for &item in items {
            match item.kind {
                ItemKind::Variable => self.item(item, Self::variable_or_alias)?,
                ItemKind::Definition | ItemKind::Declaration => self.item(item, Self::function)?,
                ItemKind::Node => self.item(item, Self::numbered_node)?,
                ItemKind::NamedMetadata => self.item(item, Self::named_metadata)?,
                ItemKind::UseOrder => self.item(item, Self::global_use_order)?,
                ItemKind::Invalid => self.item(item, |_| Ok(()))?,
                // The scope has parsed these.
                ItemKind::Header | ItemKind::Type | ItemKind::Comdat | ItemKind::AttributeGroup | ItemKind::Summary => {
                }
            }
        }
        Ok(std::mem::take(&mut self.parsed))
    }

    /// Parses an item with `parse`, which must end where the next one starts.
    #[inline]
    fn item<T>(&mut self, item: Item, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        (self.cursor, self.depth) = (Cursor::new(self.source, item.start as usize), 0);
        let value = parse(self)?;
        if self.cursor.position() != item.end {
            return Err(self.cursor.expected("a top-level item such as `define`, `declare` or `@name =`"));
        }
        Ok(value)
    }

    /// Runs `parse` one level deeper.
    #[inline]
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(self.cursor.error(format!("this nests more than {MAX_NESTING} levels deep")));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// Parses what stands between `open` and `close`, separated by commas.
    #[inline]
    fn list(&mut self, open: u8, close: u8, mut each: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.cursor.expect(open)?;
        if self.cursor.eat(close) {
            return Ok(());
        }
        loop {
            each(self)?;
            if !self.cursor.eat(b',') {
                return self.cursor.expect(close);
            }
        }
    }

    #[inline]
    fn parenthesized<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.cursor.expect(b'(')?;
        let value = inside(self)?;
        self.cursor.expect(b')').map(|()| value)
    }

    fn string_symbol(&mut self) -> Result<Symbol> {
        Ok(self.tables.symbol(self.cursor.string()?))
    }

    /// Notes a name that nothing defines, and goes on: a syntax error further down may be the real cause.
    #[cold]
    fn note_undefined(&mut self, position: Position, message: String) {
        self.parsed.undefined.get_or_insert_with(|| Error::new(position, message));
    }

    /// Notes something that LLVM 22 would refuse with this message, and that a later LLVM may have written.
    #[cold]
    fn note_newer(&mut self, position: Position, message: impl FnOnce() -> String) {
        self.parsed.dialect.newer_than_22.get_or_insert_with(|| Error::new(position, message()));
    }

    fn type_name(&self, ty: Type) -> String {
        super::type_name(self.tables, ty)
    }
}
