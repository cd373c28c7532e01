//! What the ids in a record mean. A function numbers its values and metadata on from the module's.

use hashbrown::HashMap;

use super::fault::{Parsed, corrupt, ensure, entry, missing};
use crate::{Const, Entity, Metadata, MetadataOperand, Node, NodeContent, NodeData, Position, Type, Value};

/// The module's entries, then those of one function.
pub struct Layered<'a, T> {
    outer: &'a [T],
    pub inner: Vec<T>,
}

impl<'a, T> Layered<'a, T> {
    pub fn over(outer: &'a [T]) -> Self {
        Self { outer, inner: Vec::new() }
    }

    /// The id of the next entry.
    #[inline]
    pub fn next_id(&self) -> u64 {
        (self.outer.len() + self.inner.len()) as u64
    }

    #[inline]
    pub fn get(&self, id: u64) -> Option<&T> {
        let index = usize::try_from(id).ok()?;
        match index.checked_sub(self.outer.len()) {
            Some(index) => self.inner.get(index),
            None => self.outer.get(index),
        }
    }

    /// Replaces one of the inner entries.
    pub fn set(&mut self, id: u64, entry: T) {
        self.inner[id as usize - self.outer.len()] = entry;
    }
}

#[derive(Clone, Copy)]
pub struct Typed {
    pub value: Value,
    pub ty: Type,
    /// How deeply a constant nests.
    pub depth: u16,
}

impl Typed {
    #[inline]
    pub fn new(value: Value, ty: Type) -> Self {
        Self { value, ty, depth: 0 }
    }
}

/// The values and metadata that the records of the module, or of one function, can name.
pub struct Scope<'a> {
    pub values: Layered<'a, Typed>,
    pub metadata: Layered<'a, MetadataOperand>,
    /// The nodes that were made here. Every function numbers its own from `first_node`, and they are moved apart once
    /// all are read.
    pub nodes: Vec<NodeData>,
    pub first_node: usize,
    /// The values that were used before their definition, and the type of each use.
    pub awaited: Vec<(u32, Type)>,
    /// Constants by their type, the code of their record and the one number in it. Functions repeat each other's, and
    /// interning takes a lock.
    pub known_constants: HashMap<(Type, u64, u64), Const>,
}

impl<'a> Scope<'a> {
    pub fn new(values: &'a [Typed], metadata: &'a [MetadataOperand], first_node: usize) -> Self {
        let (values, metadata) = (Layered::over(values), Layered::over(metadata));
        Self { values, metadata, nodes: Vec::new(), first_node, awaited: Vec::new(), known_constants: HashMap::new() }
    }

    /// A value of type `ty`.
    #[inline(always)]
    pub fn value(&mut self, id: u64, ty: Type) -> Parsed<Value> {
        match self.values.get(id) {
            Some(known) => ensure(known.ty == ty, "an operand has the wrong type").map(|()| known.value),
            None => self.await_value(id, ty),
        }
    }

    /// A value that is not defined yet. It is given as the parameter with its id, which no function has.
    #[cold]
    pub fn await_value(&mut self, id: u64, ty: Type) -> Parsed<Value> {
        let id = u32::try_from(id).map_err(|_| missing("value", id))?;
        self.awaited.push((id, ty));
        Ok(Value::Param(id))
    }

    /// Checks that every value that was used early has come, with the type that its uses expected.
    pub fn check_awaited(&self) -> Parsed {
        self.awaited.iter().try_for_each(|&(id, ty)| {
            let found = self.values.get(id.into()).ok_or_else(|| missing("value", id.into()))?;
            ensure(found.ty == ty, "a value was used with another type than it has")
        })
    }

    pub fn constant(&self, id: u64) -> Parsed<Const> {
        self.values.get(id).and_then(|known| known.value.as_const()).ok_or_else(|| missing("constant", id))
    }

    #[inline]
    pub fn operand(&self, id: u64) -> Parsed<&MetadataOperand> {
        self.metadata.get(id).ok_or_else(|| missing("metadata", id))
    }

    /// Metadata that a node can hold.
    #[inline]
    pub fn required_metadata(&self, id: u64) -> Parsed<Metadata> {
        match self.operand(id)? {
            MetadataOperand::Module(metadata) => Ok(*metadata),
            _ => Err(corrupt("a node holds a value of a function")),
        }
    }

    /// Likewise, for a field that counts from 1.
    #[inline]
    pub fn metadata_or_null(&self, id: u64) -> Parsed<Metadata> {
        id.checked_sub(1).map_or(Ok(Metadata::Null), |id| self.required_metadata(id))
    }

    /// Metadata in a place where only a node can stand.
    pub fn node(&mut self, id: u64, position: Position) -> Parsed<Node> {
        match self.required_metadata(id)? {
            Metadata::Node(node) => Ok(node),
            Metadata::Expr(expr) => {
                Ok(self.add_node(NodeData { distinct: false, content: NodeContent::Expr(expr), position }))
            }
            _ => Err(corrupt("expected a metadata node")),
        }
    }

    pub fn add_node(&mut self, data: NodeData) -> Node {
        self.nodes.push(data);
        Node::new(self.first_node + self.nodes.len() - 1)
    }
}

impl super::Reader<'_> {
    #[inline]
    pub(super) fn ty(&self, id: u64) -> Parsed<Type> {
        entry(&self.types, id, "type").copied()
    }
}
