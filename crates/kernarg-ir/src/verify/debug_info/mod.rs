//! Whether debug info is broken: each node by itself, then how functions use the nodes.

mod bodies;
mod nodes;

use hashbrown::HashSet;

use super::{Check, at, require};
use crate::debug_info::{DiKind, Key, expression};
use crate::limits::MAX_NESTING;
use crate::{
    Body, Entity, Error, Expr, Global, GlobalKind, MdKind, Metadata, MetadataOperand, MetadataStore, Module,
    NamedMetadata, Node, Result, Value, parallel,
};

/// A module, with what is worked out once about each of its nodes.
struct DebugInfo<'a> {
    module: &'a Module,
    store: &'a MetadataStore,
    /// By node, so that following a reference need not fetch the node.
    kinds: Vec<Option<DiKind>>,
    /// By node: the subprogram that a scope lies in, or that a location ends up in after all inlining.
    subprograms: Vec<Option<Node>>,
}

/// Finds the first fault in the debug info that the module reaches. It assumes no other check.
pub(crate) fn check_debug_info(module: &Module) -> Result<()> {
    let info = DebugInfo::new(module);
    info.check_nodes()?;
    module.metadata.named.iter().try_for_each(|named| info.check_named(named))?;
    let mut described = HashSet::new();
    for &global in module.globals.order() {
        at(module.globals[global].position, info.check_global(global, &mut described))?;
    }
    module.bodies.map(&module.globals, |function, body| info.check_body(function, body)).into_iter().collect()
}

/// Maps the nodes of a store in parallel, a run of them at a time.
fn map_runs<R: Send>(store: &MetadataStore, each: impl Fn(&mut dyn Iterator<Item = Node>) -> R + Sync) -> Vec<R> {
    const RUN: usize = 2048;
    let count = store.nodes().len();
    let starts = (0..count).step_by(RUN).collect();
    parallel::map(starts, count, |start| each(&mut (start..count.min(start + RUN)).map(Node::new)))
}

impl<'a> DebugInfo<'a> {
    fn new(module: &'a Module) -> Self {
        let store = &module.metadata;
        let describe = |node: Node| {
            let field = |key| store[node].metadata_field(key).as_node();
            let kind = store[node].di_kind();
            let outer = match kind {
                Some(DiKind::Subprogram) => Some(node),
                Some(DiKind::Location) => field(Key::InlinedAt).or_else(|| field(Key::Scope)),
                Some(DiKind::LexicalBlock | DiKind::LexicalBlockFile) => field(Key::Scope),
                _ => None,
            };
            (kind, outer)
        };
        let (kinds, outers) =
            map_runs(store, |run| run.map(describe).collect::<Vec<_>>()).into_iter().flatten().unzip();
        Self { module, store, kinds, subprograms: outermost(outers) }
    }

    fn kind(&self, operand: Metadata) -> Option<DiKind> {
        self.kinds[operand.as_node()?.index()]
    }

    /// The subprogram around the `scope` of a variable, label or location.
    fn subprogram_around(&self, node: Node) -> Option<Node> {
        self.subprograms[self.store[node].metadata_field(Key::Scope).as_node()?.index()]
    }

    /// Looks at every node, and works out which ones the module reaches only if some are faulty.
    fn check_nodes(&self) -> Result<()> {
        let fault = |node| Some((node, self.check_node(node).err()?));
        let faults: Vec<_> = map_runs(self.store, |run| run.filter_map(fault).collect::<Vec<_>>()).concat();
        if faults.is_empty() {
            return Ok(());
        }
        let is_reached = reached_nodes(self.module);
        let faults = faults.into_iter().filter(|(node, _)| is_reached[node.index()]);
        let first = faults.map(|(node, message)| (self.store[node].position, message)).min();
        first.map_or(Ok(()), |(position, message)| Err(Error::new(position, message)))
    }

    /// LLVM keeps the names that start with `llvm.dbg.` for itself, and uses one.
    fn check_named(&self, named: &NamedMetadata) -> Result<()> {
        let Some(suffix) = self.module.tables[named.name].strip_prefix(b"llvm.dbg.") else { return Ok(()) };
        let is_misplaced = |node: &&Node| suffix != b"cu" || self.kinds[node.index()] != Some(DiKind::CompileUnit);
        match named.nodes.iter().find(is_misplaced) {
            Some(&node) => {
                Err(Error::new(self.store[node].position, "only compile units may be listed, in `!llvm.dbg.cu`"))
            }
            None => Ok(()),
        }
    }

    fn check_global(&self, global: Global, described: &mut HashSet<Node>) -> Check {
        let data = &self.module.globals[global];
        let attachments = data.attachments.iter().filter(|attachment| attachment.kind == MdKind::DBG);
        for (index, node) in attachments.map(|attachment| attachment.node).enumerate() {
            let kind = self.kinds[node.index()];
            if !matches!(data.kind, GlobalKind::Function(_)) {
                require!(
                    kind == Some(DiKind::GlobalVariableExpression),
                    "`!dbg` must be a `!DIGlobalVariableExpression`"
                );
            } else if self.module.bodies.get(global).is_some() {
                let is_own = kind == Some(DiKind::Subprogram) && self.store[node].distinct && described.insert(node);
                require!(is_own && index == 0, "a definition needs one distinct `!DISubprogram` of its own");
            } else {
                require!(!self.store[node].distinct, "the `!dbg` of a declaration cannot be distinct");
            }
        }
        Ok(())
    }

    fn check_expression(&self, expr: Expr) -> Check {
        require!(
            expr == Expr::EMPTY || expression::is_valid(&self.module.tables[expr]),
            "the `!DIExpression` is invalid"
        );
        Ok(())
    }

    /// Checks the expression that says where a variable is, which may describe only a part of it.
    fn check_variable_expression(&self, variable: Node, expr: Metadata) -> Check {
        let Metadata::Expr(expr) = expr else { return Err("a `!DIExpression` is missing".to_owned()) };
        self.check_expression(expr)?;
        let last = expression::operations(&self.module.tables[expr]).last();
        if let Some((expression::FRAGMENT, &[offset, size])) = last
            && let Some(whole) = self.size_of(variable)
        {
            require!(size < whole && offset <= whole - size, "a fragment must be a proper part of its variable");
        }
        Ok(())
    }

    /// The size of a variable's type in bits, which a derived type may leave to its base.
    fn size_of(&self, variable: Node) -> Option<u64> {
        let base = |&ty: &Node| {
            let is_derived = self.kinds[ty.index()] == Some(DiKind::DerivedType);
            self.store[ty].metadata_field(Key::BaseType).as_node().filter(|_| is_derived)
        };
        let types = std::iter::successors(self.store[variable].metadata_field(Key::Type).as_node(), base);
        types.take(MAX_NESTING).find_map(|ty| self.store[ty].int_field(Key::Size))
    }
}

/// Follows each node's link until one links to itself. A chain that ends otherwise, or never, gives nothing.
fn outermost(mut links: Vec<Option<Node>>) -> Vec<Option<Node>> {
    let mut path = Vec::new();
    for start in 0..links.len() {
        let mut current = Some(Node::new(start));
        while let Some(node) = current.filter(|&node| links[node.index()] != Some(node)) {
            path.push(node);
            // Taking the link ends a walk that comes round again.
            current = links[node.index()].take();
        }
        path.drain(..).for_each(|node| links[node.index()] = current);
    }
    links
}

/// By node: whether a global, an instruction or named metadata leads to it.
fn reached_nodes(module: &Module) -> Vec<bool> {
    let mut pending: Vec<Node> = module.metadata.named.iter().flat_map(|named| named.nodes.iter().copied()).collect();
    for &global in module.globals.order() {
        pending.extend(module.globals[global].attachments.iter().map(|attachment| attachment.node));
    }
    for (_, body) in module.bodies.iter(&module.globals) {
        for inst in body.insts() {
            pending.extend(body.attachments(inst).iter().map(|attachment| attachment.node).chain(body[inst].dbg));
            pending.extend(body.operands(inst).iter().filter_map(|&operand| module_metadata(body, operand)?.as_node()));
        }
    }
    let mut is_reached = vec![false; module.metadata.nodes().len()];
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut is_reached[node.index()], true) {
            pending.extend(module.metadata[node].operands().into_iter().filter_map(Metadata::as_node));
        }
    }
    is_reached
}

/// The metadata of the module that an operand stands for.
fn module_metadata(body: &Body, operand: Value) -> Option<Metadata> {
    let Value::Metadata(reference) = operand else { return None };
    if let MetadataOperand::Module(metadata) = body[reference] { Some(metadata) } else { None }
}
