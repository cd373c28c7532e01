//! The numbers of nodes, attribute groups and unnamed globals: each by its first use, in the order of LLVM's walk.

use hashbrown::HashMap;

use crate::{
    AttrSet, Body, Entity, Global, GlobalKind, Metadata, MetadataOperand, Module, Node, NodeContent, Op, Value,
    parallel,
};

const UNNUMBERED: u32 = u32::MAX;

/// Takes note of what a walk meets.
pub trait Walk {
    fn meet_group(&mut self, group: AttrSet);

    fn is_new(&self, node: Node) -> bool;

    fn meet_node(&mut self, new: Node);

    /// Meets a node and, depth first, all that it refers to.
    #[inline]
    fn walk_node(&mut self, module: &Module, root: Node, stack: &mut Vec<Node>) {
        if self.is_new(root) {
            self.walk_new_node(module, root, stack);
        }
    }

    fn walk_new_node(&mut self, module: &Module, root: Node, stack: &mut Vec<Node>) {
        stack.push(root);
        while let Some(node) = stack.pop() {
            if !self.is_new(node) {
                continue;
            }
            self.meet_node(node);
            let (data, known) = (&module.metadata[node], stack.len());
            let new = |operand: Metadata| operand.as_node().filter(|&node| self.is_new(node));
            stack.extend(data.unordered_operands().filter_map(new));
            // Putting operands in order is slow, and seldom are two of them new.
            if stack.len() > known + 1 {
                stack.truncate(known);
                stack.extend(data.operands().into_iter().rev().filter_map(new));
            }
        }
    }

    #[inline]
    fn walk(&mut self, module: &Module, mention: Mention, stack: &mut Vec<Node>) {
        match mention {
            Mention::Group(group) => self.meet_group(group),
            Mention::Node(node) => self.walk_node(module, node, stack),
        }
    }

    fn walk_global(&mut self, module: &Module, global: Global, stack: &mut Vec<Node>) {
        each_mention(module, global, |mention| self.walk(module, mention, stack));
    }
}

/// Something with a number that a global or its body names.
#[derive(Clone, Copy)]
pub enum Mention {
    Group(AttrSet),
    Node(Node),
}

#[inline]
fn each_mention(module: &Module, global: Global, mut each: impl FnMut(Mention)) {
    module.globals[global].attachments.iter().for_each(|attachment| each(Mention::Node(attachment.node)));
    let Some(body) = module.bodies.get(global) else { return };
    body.insts().for_each(|inst| {
        let data = &body[inst];
        if let Op::Call(_) | Op::DebugRecord(_) = data.op {
            operand_nodes(body, body.operands(inst)).for_each(|node| each(Mention::Node(node)));
        }
        if let Op::Call(call) = data.op {
            each(Mention::Group(module.tables[call.attrs].function));
        }
        if let Some(location) = data.dbg {
            each(Mention::Node(location));
        }
        body.attachments(inst).iter().for_each(|attachment| each(Mention::Node(attachment.node)));
    });
}

/// What each function mentions, in order. Bodies are searched in parallel, and a thread leaves out what it has seen.
fn mentions_of_functions(module: &Module) -> Vec<Vec<Mention>> {
    let functions = module.globals.functions().map(|(function, _)| function).collect();
    let groups = module.tables.attr_set_count();
    let nothing_seen = || vec![false; groups + module.metadata.nodes().len()];
    parallel::map_with(functions, module.bodies.inst_count(), nothing_seen, |is_seen, function| {
        let mut mentions = Vec::new();
        each_mention(module, function, |mention| {
            let index = match mention {
                Mention::Group(group) => group.index(),
                Mention::Node(node) => groups + node.index(),
            };
            if !std::mem::replace(&mut is_seen[index], true) {
                mentions.push(mention);
            }
        });
        mentions
    })
}

/// The nodes among an instruction's operands.
pub fn operand_nodes<'a>(body: &'a Body, operands: &'a [Value]) -> impl Iterator<Item = Node> + 'a {
    operands.iter().filter_map(|operand| match *operand {
        Value::Metadata(wrapped) if let MetadataOperand::Module(Metadata::Node(node)) = body[wrapped] => Some(node),
        _ => None,
    })
}

pub struct Numbering {
    /// The nodes that are printed, by number.
    pub nodes: Vec<Node>,
    /// The attribute groups, by number.
    pub groups: Vec<AttrSet>,
    pub unnamed_globals: HashMap<Global, u32>,
    node_numbers: Vec<u32>,
    group_numbers: Vec<u32>,
    /// How many nodes and groups have their number before any body is walked.
    outside_bodies: (u32, u32),
}

impl Walk for Numbering {
    #[inline]
    fn meet_group(&mut self, group: AttrSet) {
        if self.group_numbers[group.index()] == UNNUMBERED && group != AttrSet::EMPTY {
            self.group_numbers[group.index()] = self.groups.len() as u32;
            self.groups.push(group);
        }
    }

    #[inline]
    fn is_new(&self, node: Node) -> bool {
        self.node_numbers[node.index()] == UNNUMBERED
    }

    fn meet_node(&mut self, new: Node) {
        self.node_numbers[new.index()] = self.nodes.len() as u32;
        self.nodes.push(new);
    }
}

/// Marks an expression, which is printed in place, as seen.
const IN_PLACE: u32 = u32::MAX - 1;

impl Numbering {
    pub fn new(module: &Module) -> Self {
        let store = &module.metadata;
        let initial = |node| if let NodeContent::Expr(_) = store[node].content { IN_PLACE } else { UNNUMBERED };
        let mut numbering = Self {
            nodes: Vec::with_capacity(store.nodes().len()),
            groups: Vec::new(),
            unnamed_globals: HashMap::new(),
            node_numbers: store.nodes().map(initial).collect(),
            group_numbers: vec![UNNUMBERED; module.tables.attr_set_count()],
            outside_bodies: (0, 0),
        };
        let mut globals = module.globals.order().to_vec();
        globals.sort_by_key(|&global| match module.globals[global].kind {
            GlobalKind::Variable(_) => 0,
            GlobalKind::Alias(_) => 1,
            GlobalKind::IFunc(_) => 2,
            GlobalKind::Function(_) => 3,
        });
        let stack = &mut Vec::new();
        for global in globals {
            let data = &module.globals[global];
            if data.name.is_none() {
                numbering.unnamed_globals.insert(global, numbering.unnamed_globals.len() as u32);
            }
            numbering.meet_group(
                data.as_variable().map_or_else(|| module.function_attrs(global), |variable| variable.attrs),
            );
            if data.as_function().is_none() {
                numbering.walk_global(module, global, stack);
            }
        }
        for &node in store.named.iter().flat_map(|named| &named.nodes) {
            numbering.walk_node(module, node, stack);
        }
        numbering.outside_bodies = (numbering.nodes.len() as u32, numbering.groups.len() as u32);
        for mention in mentions_of_functions(module).into_iter().flatten() {
            numbering.walk(module, mention, stack);
        }
        numbering
    }

    /// The number of a node, unless it is printed in place.
    #[inline]
    pub fn node(&self, node: Node) -> Option<u32> {
        Some(self.node_numbers[node.index()]).filter(|&number| number != IN_PLACE)
    }

    #[inline]
    pub fn group(&self, group: AttrSet) -> u32 {
        self.group_numbers[group.index()]
    }
}

/// The numbers that LLVM gives when it prints an instruction by itself: as if its function were the only one.
pub struct LoneNumbering<'n> {
    whole: &'n Numbering,
    pub nodes: HashMap<Node, u32>,
    pub groups: HashMap<AttrSet, u32>,
}

impl<'n> LoneNumbering<'n> {
    pub fn new(whole: &'n Numbering, module: &Module, function: Global) -> Self {
        let mut numbering = Self { whole, nodes: HashMap::new(), groups: HashMap::new() };
        numbering.walk_global(module, function, &mut Vec::new());
        numbering
    }
}

impl Walk for LoneNumbering<'_> {
    fn meet_group(&mut self, group: AttrSet) {
        let first = self.whole.outside_bodies.1;
        if group != AttrSet::EMPTY && self.whole.group(group) >= first {
            let next = first + self.groups.len() as u32;
            self.groups.entry(group).or_insert(next);
        }
    }

    fn is_new(&self, node: Node) -> bool {
        self.whole.node(node).is_some_and(|number| number >= self.whole.outside_bodies.0)
            && !self.nodes.contains_key(&node)
    }

    fn meet_node(&mut self, new: Node) {
        self.nodes.insert(new, self.whole.outside_bodies.0 + self.nodes.len() as u32);
    }
}
