//! The identified structs that a module uses, in the order in which LLVM meets them. Others are not printed.

use super::numbering::Numbering;
use crate::{
    Attr, AttrList, Body, Const, ConstKind, Entity, Global, GlobalKind, Metadata, MetadataOperand, Module, Node, Op,
    Tables, Type, TypeData, Value, parallel,
};

pub fn used_structs(module: &Module, numbering: &Numbering) -> Vec<Type> {
    let Some(mut finder) = Finder::new(module, numbering) else { return Vec::new() };
    let globals = || module.globals.order().iter().map(|&global| (global, &module.globals[global]));
    let variables = globals().filter(|(_, data)| matches!(data.kind, GlobalKind::Variable(_)));
    let aliases = globals().filter(|(_, data)| matches!(data.kind, GlobalKind::Alias(_) | GlobalKind::IFunc(_)));
    variables.chain(aliases).for_each(|(global, _)| finder.global(global));
    // Few functions bring a new struct. One that brings none to a thread, which has seen only some of those before it,
    // can be left out.
    let functions = module.globals.functions().map(|(function, _)| function).collect();
    let if_it_brings_one = |scout: &mut Finder, function| {
        let missing = scout.missing;
        scout.global(function);
        (scout.missing < missing).then_some(function)
    };
    let bringers = parallel::map_with(functions, module.bodies.inst_count(), || finder.clone(), if_it_brings_one);
    bringers.into_iter().flatten().for_each(|function| finder.global(function));
    let named = module.metadata.named.iter().flat_map(|named| &named.nodes);
    named.chain(&numbering.nodes).for_each(|&node| finder.node(node));
    finder.found
}

/// Each array says, by id, what can still lead to a struct that was not found yet.
#[derive(Clone)]
struct Finder<'m> {
    module: &'m Module,
    tables: &'m Tables,
    types: Vec<bool>,
    constants: Vec<bool>,
    attr_lists: Vec<bool>,
    /// Empty if no node mentions a struct, as is usual.
    nodes: Vec<bool>,
    found: Vec<Type>,
    missing: usize,
}

/// Returns the flag at `index`, and clears it.
#[inline]
fn take(flags: &mut [bool], index: usize) -> bool {
    flags.get_mut(index).is_some_and(|flag| *flag && std::mem::take(flag))
}

fn source_type(tables: &Tables, constant: Const) -> Option<Type> {
    match &tables[constant].kind {
        ConstKind::Expr(expr) if let Op::GetElementPtr(source) = expr.op => Some(source),
        _ => None,
    }
}

impl<'m> Finder<'m> {
    fn new(module: &'m Module, numbering: &Numbering) -> Option<Self> {
        let tables = &module.tables;
        let is_identified = |ty: Type| matches!(tables[ty], TypeData::Identified(_));
        let missing = Some(tables.types().filter(|&ty| is_identified(ty)).count()).filter(|&count| count > 0)?;
        let mut types: Vec<bool> = Vec::new();
        for ty in tables.types() {
            types.push(is_identified(ty) || tables.parts(ty).any(|part| types[part.index()]));
        }
        let mut constants: Vec<bool> = Vec::new();
        for constant in (0..tables.constant_count()).map(Const::new) {
            let data = &tables[constant];
            let has_type = [data.ty].into_iter().chain(source_type(tables, constant)).any(|ty| types[ty.index()]);
            constants.push(has_type || data.kind.operands().iter().any(|operand| constants[operand.index()]));
        }
        let is_mention = |operand: Metadata| operand.as_const().is_some_and(|constant| constants[constant.index()]);
        let is_in_nodes = constants.contains(&true)
            && numbering.nodes.iter().any(|&node| module.metadata[node].unordered_operands().any(is_mention));
        let nodes = if is_in_nodes { vec![true; module.metadata.nodes().len()] } else { Vec::new() };
        let attr_lists = vec![true; tables.attr_list_count()];
        Some(Self { module, tables, types, constants, attr_lists, nodes, found: Vec::new(), missing })
    }

    #[inline]
    fn ty(&mut self, ty: Type) {
        if take(&mut self.types, ty.index()) {
            self.new_type(ty);
        }
    }

    fn new_type(&mut self, root: Type) {
        let mut stack = vec![root];
        while let Some(ty) = stack.pop() {
            if let TypeData::Identified(_) = self.tables[ty] {
                self.found.push(ty);
                self.missing -= 1;
            }
            stack.extend(self.tables.parts(ty).rev().filter(|part| take(&mut self.types, part.index())));
        }
    }

    #[inline]
    fn constant(&mut self, constant: Const) {
        if take(&mut self.constants, constant.index()) {
            self.new_constant(constant);
        }
    }

    fn new_constant(&mut self, constant: Const) {
        let data = &self.tables[constant];
        self.ty(data.ty);
        source_type(self.tables, constant).into_iter().for_each(|source| self.ty(source));
        data.kind.operands().iter().for_each(|&operand| self.constant(operand));
    }

    fn attributes(&mut self, list: AttrList) {
        if take(&mut self.attr_lists, list.index()) {
            let (tables, list) = (self.tables, &self.tables[list]);
            for attr in [list.function, list.result].iter().chain(&list.params).flat_map(|&set| &tables[set]) {
                if let Attr::Type(_, ty) = *attr {
                    self.ty(ty);
                }
            }
        }
    }

    #[inline]
    fn node(&mut self, root: Node) {
        if !self.nodes.is_empty() {
            self.metadata(Metadata::Node(root));
        }
    }

    fn metadata(&mut self, root: Metadata) {
        let (mut next, mut stack) = (Some(root), Vec::new());
        while let Some(operand) = next {
            match operand {
                Metadata::Const(constant) => self.constant(constant),
                Metadata::Node(node) if take(&mut self.nodes, node.index()) => {
                    stack.extend(self.module.metadata[node].operands().into_iter().rev());
                }
                _ => {}
            }
            next = stack.pop();
        }
    }

    fn global(&mut self, global: Global) {
        let (module, data) = (self.module, &self.module.globals[global]);
        self.ty(data.value_type);
        self.attributes(module.attrs_of(global));
        data.operands().for_each(|constant| self.constant(constant));
        if let Some(body) = module.bodies.get(global).filter(|_| self.missing > 0) {
            self.body(body);
        }
    }

    fn body(&mut self, body: &Body) {
        for inst in body.insts() {
            self.ty(body[inst].ty);
            for &operand in body.operands(inst) {
                match operand {
                    Value::Const(constant) => self.constant(constant),
                    Value::Metadata(wrapped) => match &body[wrapped] {
                        MetadataOperand::Module(metadata) => self.metadata(*metadata),
                        MetadataOperand::ArgList(values) => {
                            values
                                .iter()
                                .filter_map(|value| value.as_const())
                                .for_each(|constant| self.constant(constant));
                        }
                        MetadataOperand::Local(_) => {}
                    },
                    _ => {}
                }
            }
            match body[inst].op {
                Op::GetElementPtr(ty) | Op::Alloca { allocated: ty, .. } => self.ty(ty),
                Op::Call(call) => self.attributes(call.attrs),
                _ => {}
            }
            body.attachments(inst).iter().for_each(|attachment| self.node(attachment.node));
        }
    }
}
