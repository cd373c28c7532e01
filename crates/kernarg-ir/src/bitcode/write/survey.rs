//! What a module uses, and so what its tables must hold before any body can be written.
//!
//! Runs of functions are surveyed in parallel and the results joined in order, which gives the same numbers however
//! the functions were divided.

use super::block_addresses::BlockAddresses;
use super::numbering::{Listing, Numbering};
use super::{Written, constants, debug_info};
use crate::bitcode::Version;
use crate::bitcode::encodings::FIXED_SCOPES;
use crate::{
    Attr, AttrList, AttrSet, Body, Const, ConstKind, Expr, Global, GlobalKind, Inst, Metadata, MetadataOperand, Module,
    Node, NodeContent, NodeData, Op, Symbol, Type, Value,
};

/// What some bodies use, in order.
#[derive(Default)]
pub struct Mentions {
    types: Numbering<Type>,
    attribute_lists: Numbering<AttrList>,
    /// Only for the types in them: each function numbers its own constants.
    constants: Numbering<Const>,
    metadata: Listing<Metadata>,
    sync_scopes: Listing<Symbol>,
    bundle_tags: Listing<Symbol>,
}

impl Mentions {
    pub fn of(module: &Module, bodies: &[(Global, &Body)]) -> Self {
        let mut mentions = Self::default();
        for (_, body) in bodies {
            for &block in &body.layout {
                body[block].insts.iter().for_each(|&inst| mentions.instruction(module, body, inst));
            }
        }
        mentions
    }

    #[inline]
    fn instruction(&mut self, module: &Module, body: &Body, inst: Inst) {
        let data = &body[inst];
        self.types.add(data.ty);
        match data.op {
            Op::Alloca { allocated: ty, .. } | Op::GetElementPtr(ty) => _ = self.types.add(ty),
            Op::Load(access) | Op::Store(access) | Op::Fence(access) => self.sync_scopes.extend(access.scope),
            Op::CmpXchg { access, .. } | Op::AtomicRmw(_, access) => self.sync_scopes.extend(access.scope),
            Op::Call(call) => {
                self.types.add(call.signature);
                self.attribute_lists.add(call.attrs);
                self.bundle_tags.extend(body.call(inst).iter().flat_map(|call| call.bundles()).map(|(tag, _)| tag));
            }
            _ => {}
        }
        for &operand in body.operands(inst) {
            match operand {
                Value::Const(constant) => self.constant(module, constant),
                Value::Metadata(operand) => self.metadata_operand(module, &body[operand]),
                _ => {}
            }
        }
        if let Some(location) = data.dbg {
            self.location(module, location, data.op);
        }
        self.metadata.extend(body.attachments(inst).iter().map(|attachment| Metadata::Node(attachment.node)));
    }

    #[inline]
    fn constant(&mut self, module: &Module, constant: Const) {
        if self.constants.add(constant) {
            self.parts_of_constant(module, constant);
        }
    }

    fn parts_of_constant(&mut self, module: &Module, constant: Const) {
        self.types.add(module.tables[constant].ty);
        match &module.tables[constant].kind {
            ConstKind::InlineAsm(asm) => _ = self.types.add(asm.signature),
            ConstKind::Expr(expr) if let Op::GetElementPtr(source) = expr.op => _ = self.types.add(source),
            _ => {}
        }
        constants::operands(module, constant).iter().for_each(|&operand| self.constant(module, operand));
    }

    fn metadata_operand(&mut self, module: &Module, operand: &MetadataOperand) {
        match operand {
            MetadataOperand::Module(Metadata::Const(constant)) => self.constant(module, *constant),
            MetadataOperand::Module(metadata) => _ = self.metadata.add(*metadata),
            MetadataOperand::Local(_) => {}
            MetadataOperand::ArgList(values) => {
                values.iter().filter_map(|value| value.as_const()).for_each(|value| self.constant(module, value));
            }
        }
    }

    /// An instruction's location is written out beside it. Only a debug record names the node.
    fn location(&mut self, module: &Module, location: Node, op: Op) {
        if op.is_debug_record() {
            self.metadata.add(Metadata::Node(location));
        } else {
            self.metadata.extend(module.metadata[location].fields().iter().filter_map(|it| it.value.as_metadata()));
        }
    }
}

/// The numbers of everything that the module's own tables hold.
pub struct Survey<'a> {
    pub module: &'a Module,
    pub version: Version,
    pub block_addresses: BlockAddresses,
    /// Each after its parts.
    pub types: Numbering<Type>,
    /// From [`AttrList::EMPTY`].
    pub attribute_lists: Numbering<AttrList>,
    /// The addresses of the globals, then the constants that they and metadata use.
    pub values: Numbering<Const>,
    pub sync_scopes: Listing<Symbol>,
    pub bundle_tags: Listing<Symbol>,
    // The kinds of metadata, in the order in which they are numbered. LLVM resolves nodes most cheaply when each that
    // is not distinct follows its operands.
    pub strings: Numbering<Symbol>,
    pub wrapped_constants: Numbering<Const>,
    pub expressions: Numbering<Expr>,
    pub distinct_nodes: Numbering<Node>,
    pub uniqued_nodes: Numbering<Node>,
}

impl<'a> Survey<'a> {
    pub fn new(module: &'a Module, version: Version, bodies: Vec<Mentions>) -> Written<Self> {
        let mut survey = Self {
            module,
            version,
            block_addresses: BlockAddresses::of(module),
            types: Numbering::default(),
            attribute_lists: Numbering::default(),
            values: Numbering::default(),
            sync_scopes: Listing::default(),
            bundle_tags: Listing::default(),
            strings: Numbering::default(),
            wrapped_constants: Numbering::default(),
            expressions: Numbering::default(),
            distinct_nodes: Numbering::default(),
            uniqued_nodes: Numbering::default(),
        };
        survey.attribute_lists.add(AttrList::EMPTY);
        survey.sync_scopes.extend(FIXED_SCOPES.map(|name| module.tables.symbol(name)));
        let mut own = survey.globals();
        let roots = std::iter::once(&own).chain(&bodies).flat_map(|mentions| &mentions.metadata.order);
        survey.metadata(roots.copied())?;
        let operands = module.globals.order().iter().flat_map(|&global| module.globals[global].operands());
        for constant in operands.chain(survey.wrapped_constants.order.iter().copied()) {
            own.constant(module, constant);
        }
        own.constants.order.iter().for_each(|&constant| _ = survey.values.add(constant));
        // The types of instructions are the most used, so they get the shortest ids.
        bodies.iter().chain([&own]).for_each(|mentions| survey.join(mentions));
        survey.add_attribute_types();
        Ok(survey)
    }

    /// Numbers the globals, and returns what they and the named metadata use, but for constants.
    fn globals(&mut self) -> Mentions {
        let Module { tables, globals, metadata, .. } = self.module;
        let mut own = Mentions::default();
        own.metadata.extend(metadata.named.iter().flat_map(|named| &named.nodes).map(|&node| Metadata::Node(node)));
        for &global in globals.order() {
            let (data, address) = (&globals[global], globals.address(tables, global));
            self.values.add(address);
            own.types.add(data.value_type);
            own.attribute_lists.add(self.attributes_of(&data.kind));
            own.metadata.extend(data.attachments.iter().map(|attachment| Metadata::Node(attachment.node)));
        }
        own
    }

    pub fn attributes_of(&self, global: &GlobalKind) -> AttrList {
        match global {
            GlobalKind::Function(function) => function.attrs,
            GlobalKind::Variable(variable) => self.module.tables.attr_list(variable.attrs, AttrSet::EMPTY, &[]),
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => AttrList::EMPTY,
        }
    }

    fn join(&mut self, mentions: &Mentions) {
        mentions.types.order.iter().for_each(|&ty| self.add_type(ty));
        mentions.attribute_lists.order.iter().for_each(|&list| _ = self.attribute_lists.add(list));
        self.sync_scopes.extend(mentions.sync_scopes.order.iter().copied());
        self.bundle_tags.extend(mentions.bundle_tags.order.iter().copied());
    }

    /// Numbers the types that attributes hold. They come last, since the lists must all be known.
    fn add_attribute_types(&mut self) {
        let tables = &self.module.tables;
        for index in 0..self.attribute_lists.order.len() {
            let list = &tables[self.attribute_lists.order[index]];
            for attr in [list.function, list.result].iter().chain(&list.params).flat_map(|&set| &tables[set]) {
                if let Attr::Type(_, ty) = attr {
                    self.add_type(*ty);
                }
            }
        }
    }

    fn add_type(&mut self, ty: Type) {
        if self.types.get(ty).is_none() {
            self.module.tables.parts(ty).for_each(|part| self.add_type(part));
            self.types.add(ty);
        }
    }

    /// Numbers all metadata that `roots` reach.
    fn metadata(&mut self, roots: impl Iterator<Item = Metadata>) -> Written {
        enum Step {
            Enter(Metadata),
            Leave(Node),
        }
        let mut entered = Numbering::<Node>::default();
        let (mut steps, mut explored) = (Vec::new(), 0);
        let mut roots = roots.fuse();
        loop {
            let node = match steps.pop().or_else(|| roots.next().map(Step::Enter)) {
                Some(Step::Enter(metadata)) => match self.add_leaf(metadata) {
                    Some(node) if entered.add(node) => {
                        steps.push(Step::Leave(node));
                        node
                    }
                    _ => continue,
                },
                Some(Step::Leave(node)) => {
                    self.uniqued_nodes.add(node);
                    continue;
                }
                None => {
                    let Some(&node) = self.distinct_nodes.order.get(explored) else { return Ok(()) };
                    explored += 1;
                    node
                }
            };
            let first = steps.len();
            debug_info::each_operand(self.module, &self.module.metadata[node], |it| steps.push(Step::Enter(it)))?;
            steps[first..].reverse();
        }
    }

    /// Numbers metadata whose number need not wait for its operands. Returns any other.
    fn add_leaf(&mut self, metadata: Metadata) -> Option<Node> {
        match metadata {
            Metadata::Null => false,
            Metadata::String(text) => self.strings.add(text),
            Metadata::Const(constant) => self.wrapped_constants.add(constant),
            Metadata::Expr(expr) => self.expressions.add(expr),
            Metadata::Node(node) => match &self.module.metadata[node] {
                NodeData { content: NodeContent::Expr(expr), .. } => self.expressions.add(*expr),
                data if data.distinct => self.distinct_nodes.add(node),
                _ => return Some(node),
            },
        };
        None
    }

    /// The id of metadata plus one, or zero for null.
    #[inline]
    pub fn reference(&self, metadata: Metadata) -> u64 {
        let constants = 1 + self.strings.order.len() as u64;
        let expressions = constants + self.wrapped_constants.order.len() as u64;
        let distinct = expressions + self.expressions.order.len() as u64;
        let uniqued = distinct + self.distinct_nodes.order.len() as u64;
        match metadata {
            Metadata::Null => 0,
            Metadata::String(text) => 1 + self.strings.id(text),
            Metadata::Const(constant) => constants + self.wrapped_constants.id(constant),
            Metadata::Expr(expr) => expressions + self.expressions.id(expr),
            Metadata::Node(node) => match (self.uniqued_nodes.get(node), &self.module.metadata[node].content) {
                (Some(id), _) => uniqued + id,
                (None, NodeContent::Expr(expr)) => expressions + self.expressions.id(*expr),
                (None, _) => distinct + self.distinct_nodes.id(node),
            },
        }
    }

    #[inline]
    pub fn node_id(&self, node: Node) -> u64 {
        self.reference(Metadata::Node(node)) - 1
    }

    /// The first id that is left for the metadata of a function.
    pub fn metadata_count(&self) -> u64 {
        let leaves = self.strings.order.len() + self.wrapped_constants.order.len() + self.expressions.order.len();
        (leaves + self.distinct_nodes.order.len() + self.uniqued_nodes.order.len()) as u64
    }
}
