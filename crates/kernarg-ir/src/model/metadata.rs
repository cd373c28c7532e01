//! Metadata nodes, named metadata and attachments.

use std::ops::{Index, IndexMut};

use smallvec::SmallVec;

use super::debug_info::{DiKind, Field, FieldValue, Key};
use super::{Const, Entity, Expr, Node, Symbol, Tables};
use crate::Position;

/// An operand of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Metadata {
    /// `null`.
    Null,
    /// `!"text"`.
    String(Symbol),
    /// A constant.
    Const(Const),
    /// Another node.
    Node(Node),
    /// `!DIExpression(...)`, which has no operands and is always printed in place.
    Expr(Expr),
}

impl Metadata {
    /// The node, if it is one.
    #[inline]
    pub fn as_node(self) -> Option<Node> {
        if let Self::Node(node) = self { Some(node) } else { None }
    }

    /// The string, if it is one.
    pub fn as_string(self) -> Option<Symbol> {
        if let Self::String(symbol) = self { Some(symbol) } else { None }
    }

    /// The constant, if it is one.
    pub fn as_const(self) -> Option<Const> {
        if let Self::Const(constant) = self { Some(constant) } else { None }
    }
}

/// What a node holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum NodeContent {
    /// `!{...}`.
    Tuple(Box<[Metadata]>),
    /// Debug info: the fields that are printed, in that order, as [`DiKind::canonical_fields`] makes them.
    DebugInfo(DiKind, Box<[Field]>),
    /// A `!DIExpression` where only a node can stand, as in an attachment. It is printed in place too.
    Expr(Expr),
}

/// What a [`Node`] is.
#[derive(Clone, Debug)]
pub struct NodeData {
    /// Whether it differs from every other node, even one with the same content.
    pub distinct: bool,
    /// What it holds.
    pub content: NodeContent,
    /// Where it was read.
    pub position: Position,
}

impl NodeData {
    /// The operands of a tuple; none for any other node.
    pub fn tuple(&self) -> &[Metadata] {
        if let NodeContent::Tuple(operands) = &self.content { operands } else { &[] }
    }

    /// The kind of a debug-info node.
    #[inline]
    pub fn di_kind(&self) -> Option<DiKind> {
        if let NodeContent::DebugInfo(kind, _) = self.content { Some(kind) } else { None }
    }

    /// The fields of a debug-info node; none for any other node.
    #[inline]
    pub fn fields(&self) -> &[Field] {
        if let NodeContent::DebugInfo(_, fields) = &self.content { fields } else { &[] }
    }

    /// The value of a field, unless it is left out because it has its default.
    #[inline]
    pub fn field(&self, key: Key) -> Option<FieldValue> {
        self.fields().iter().find(|field| field.key == key).map(|field| field.value)
    }

    /// A field that holds a number, flags or a Boolean, unless it is left out.
    pub fn int_field(&self, key: Key) -> Option<u64> {
        if let FieldValue::Int(value) = self.field(key)? { Some(value) } else { None }
    }

    /// A field that holds metadata or a string; null if it is left out.
    #[inline]
    pub fn metadata_field(&self, key: Key) -> Metadata {
        self.field(key).and_then(FieldValue::as_metadata).unwrap_or(Metadata::Null)
    }

    /// All that the node refers to, in the order of LLVM's operands, which decides how nodes are numbered.
    pub fn operands(&self) -> SmallVec<[Metadata; 16]> {
        match &self.content {
            NodeContent::Tuple(operands) => SmallVec::from_slice(operands),
            NodeContent::DebugInfo(kind, fields) => kind.operands(fields),
            NodeContent::Expr(_) => SmallVec::new(),
        }
    }

    /// All that the node refers to, in no particular order.
    pub fn unordered_operands(&self) -> impl Iterator<Item = Metadata> {
        self.tuple().iter().copied().chain(self.fields().iter().filter_map(|field| field.value.as_metadata()))
    }

    /// All that the node refers to, in no particular order, to change it.
    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Metadata> {
        let (operands, fields): (&mut [Metadata], &mut [Field]) = match &mut self.content {
            NodeContent::Tuple(operands) => (operands, &mut []),
            NodeContent::DebugInfo(_, fields) => (&mut [], fields),
            NodeContent::Expr(_) => (&mut [], &mut []),
        };
        operands.iter_mut().chain(fields.iter_mut().filter_map(|field| field.value.as_metadata_mut()))
    }
}

/// The kind of an attachment. Attachments are ordered by it: LLVM's own kinds, then others by first mention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MdKind(pub u16);

macro_rules! fixed_kinds {
    ($($name:ident = $number:literal $text:literal,)*) => {
        impl MdKind {
            $(#[doc = concat!("`!", $text, "`")] pub const $name: Self = Self($number);)*

            /// The names of the kinds that LLVM 22 knows, by number.
            pub const FIXED_NAMES: &[&str] = &[$($text),*];

            /// The kind with this name among those that LLVM 22 knows.
            #[inline]
            pub fn fixed(name: &[u8]) -> Option<Self> {
                $(if name == $text.as_bytes() {
                    return Some(Self::$name);
                })*
                None
            }
        }
    };
}

fixed_kinds! {
    DBG = 0 "dbg",
    TBAA = 1 "tbaa",
    PROF = 2 "prof",
    FPMATH = 3 "fpmath",
    RANGE = 4 "range",
    TBAA_STRUCT = 5 "tbaa.struct",
    INVARIANT_LOAD = 6 "invariant.load",
    ALIAS_SCOPE = 7 "alias.scope",
    NOALIAS = 8 "noalias",
    NONTEMPORAL = 9 "nontemporal",
    MEM_PARALLEL_LOOP_ACCESS = 10 "llvm.mem.parallel_loop_access",
    NONNULL = 11 "nonnull",
    DEREFERENCEABLE = 12 "dereferenceable",
    DEREFERENCEABLE_OR_NULL = 13 "dereferenceable_or_null",
    MAKE_IMPLICIT = 14 "make.implicit",
    UNPREDICTABLE = 15 "unpredictable",
    INVARIANT_GROUP = 16 "invariant.group",
    ALIGN = 17 "align",
    LOOP = 18 "llvm.loop",
    TYPE = 19 "type",
    SECTION_PREFIX = 20 "section_prefix",
    ABSOLUTE_SYMBOL = 21 "absolute_symbol",
    ASSOCIATED = 22 "associated",
    CALLEES = 23 "callees",
    IRR_LOOP = 24 "irr_loop",
    ACCESS_GROUP = 25 "llvm.access.group",
    CALLBACK = 26 "callback",
    PRESERVE_ACCESS_INDEX = 27 "llvm.preserve.access.index",
    VCALL_VISIBILITY = 28 "vcall_visibility",
    NOUNDEF = 29 "noundef",
    ANNOTATION = 30 "annotation",
    NOSANITIZE = 31 "nosanitize",
    FUNC_SANITIZE = 32 "func_sanitize",
    EXCLUDE = 33 "exclude",
    MEMPROF = 34 "memprof",
    CALLSITE = 35 "callsite",
    KCFI_TYPE = 36 "kcfi_type",
    PCSECTIONS = 37 "pcsections",
    ASSIGN_ID = 38 "DIAssignID",
    CORO_OUTSIDE_FRAME = 39 "coro.outside.frame",
    MMRA = 40 "mmra",
    NOALIAS_ADDRSPACE = 41 "noalias.addrspace",
    CALLEE_TYPE = 42 "callee_type",
    NOFREE = 43 "nofree",
    CAPTURES = 44 "captures",
    ALLOC_TOKEN = 45 "alloc_token",
    IMPLICIT_REF = 46 "implicit.ref",
}

/// `!kind !node` on an instruction or a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attachment {
    /// Its kind.
    pub kind: MdKind,
    /// Its node.
    pub node: Node,
}

impl Attachment {
    pub(super) fn find(attachments: &[Self], kind: MdKind) -> Option<Node> {
        attachments.iter().find(|attachment| attachment.kind == kind).map(|attachment| attachment.node)
    }
}

/// `!name = !{...}`.
#[derive(Clone, Debug)]
pub struct NamedMetadata {
    /// Its name.
    pub name: Symbol,
    /// Its operands.
    pub nodes: Vec<Node>,
}

/// The metadata of a module. Nodes that nothing reaches stay here, and are not written.
#[derive(Default)]
pub struct MetadataStore {
    /// The named metadata, in order.
    pub named: Vec<NamedMetadata>,
    /// The names of the kinds that follow [`MdKind::FIXED_NAMES`].
    pub custom_kinds: Vec<Symbol>,
    pub(crate) nodes: Vec<NodeData>,
    /// The nodes that are not distinct, by content.
    pub(super) uniqued: hashbrown::HashTable<(u32, Node)>,
}

impl Index<Node> for MetadataStore {
    type Output = NodeData;

    #[inline]
    fn index(&self, node: Node) -> &NodeData {
        &self.nodes[node.index()]
    }
}

/// After changing a node that is not distinct, call [`Module::unique_metadata`](super::Module::unique_metadata).
impl IndexMut<Node> for MetadataStore {
    fn index_mut(&mut self, node: Node) -> &mut NodeData {
        &mut self.nodes[node.index()]
    }
}

impl MetadataStore {
    /// Every node ever made.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = Node> + use<> {
        (0..self.nodes.len()).map(Node::new)
    }

    /// Adds a node without looking for an equal one. Right for distinct nodes, and for readers, which call
    /// [`Module::unique_metadata`](super::Module::unique_metadata) at the end.
    pub fn push(&mut self, data: NodeData) -> Node {
        self.nodes.push(data);
        Node::new(self.nodes.len() - 1)
    }

    /// The tuple with these operands.
    pub fn tuple(&mut self, operands: &[Metadata]) -> Node {
        self.intern(NodeContent::Tuple(operands.into()))
    }

    /// The operands of `!name`.
    pub fn named_nodes(&self, tables: &Tables, name: &str) -> Option<&[Node]> {
        self.named.iter().find(|named| tables[named.name] == *name.as_bytes()).map(|named| &*named.nodes)
    }

    /// The value of a module flag.
    pub fn module_flag(&self, tables: &Tables, name: &str) -> Option<Metadata> {
        self.named_nodes(tables, "llvm.module.flags")?.iter().find_map(|&flag| match *self[flag].tuple() {
            [_, Metadata::String(key), value] if tables[key] == *name.as_bytes() => Some(value),
            _ => None,
        })
    }

    /// The kind with this name, if it is LLVM's own or the module mentions it.
    pub fn find_kind(&self, tables: &Tables, name: &[u8]) -> Option<MdKind> {
        let custom = || self.custom_kinds.iter().position(|&known| tables[known] == *name).map(MdKind::custom);
        MdKind::fixed(name).or_else(custom)
    }

    /// The kind with this name, which is added if it is new.
    pub fn kind(&mut self, tables: &Tables, name: &[u8]) -> MdKind {
        self.find_kind(tables, name).unwrap_or_else(|| {
            self.custom_kinds.push(tables.symbol(name));
            MdKind::custom(self.custom_kinds.len() - 1)
        })
    }

    /// The name of a kind.
    #[inline]
    pub fn kind_name<'a>(&self, tables: &'a Tables, kind: MdKind) -> &'a [u8] {
        match kind.custom_index() {
            Some(index) => &tables[self.custom_kinds[index]],
            None => MdKind::FIXED_NAMES[usize::from(kind.0)].as_bytes(),
        }
    }
}

impl MdKind {
    /// The kind at `index` of [`MetadataStore::custom_kinds`].
    pub fn custom(index: usize) -> Self {
        Self((Self::FIXED_NAMES.len() + index) as u16)
    }

    /// The inverse of [`Self::custom`].
    pub fn custom_index(self) -> Option<usize> {
        usize::from(self.0).checked_sub(Self::FIXED_NAMES.len())
    }
}
