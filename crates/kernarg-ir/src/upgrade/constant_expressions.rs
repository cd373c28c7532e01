//! Constant expressions that older bitcode can hold and LLVM 22 cannot, such as `select` and `zext`, become
//! instructions before each use.

use hashbrown::HashMap;

use crate::analysis::Namer;
use crate::{
    BinaryOp, Block, Body, CastOp, Const, ConstKind, Entity, Error, Inst, InstData, Metadata, MetadataOperand, Module,
    Op, Result, Tables, Type, Value,
};

pub(super) fn expand(module: &mut Module) -> Result<()> {
    let Module { tables, globals, bodies, metadata, .. } = module;
    let retired = Retired::find(tables);
    if !retired.0.contains(&true) {
        return Ok(());
    }
    if let Some(&global) = globals.order().iter().find(|&&global| globals[global].operands().any(|it| retired.has(it)))
    {
        return Err(Error::new(globals[global].position, "a global holds a constant expression that LLVM 22 lacks"));
    }
    // Metadata has nowhere to put an instruction.
    let forget = |operand: &mut Metadata| {
        if let Some(constant) = operand.as_const().filter(|&constant| retired.has(constant)) {
            *operand = Metadata::Const(tables.constant(tables[constant].ty, ConstKind::Undef));
        }
    };
    metadata.nodes.iter_mut().flat_map(|node| node.operands_mut()).for_each(forget);
    bodies.edit(globals, |_, body| {
        if body.insts().any(|inst| body.operands(inst).iter().any(|&operand| retired.operand(operand).is_some())) {
            Expansion { tables, retired: &retired, namer: Namer::new(body), body }.run();
        }
        for operand in body.metadata_operands_mut() {
            match operand {
                MetadataOperand::Module(operand) => forget(operand),
                MetadataOperand::ArgList(values) => values.iter_mut().for_each(|value| {
                    if let Some(constant) = retired.operand(*value) {
                        *value = tables.constant(tables[constant].ty, ConstKind::Undef).into();
                    }
                }),
                MetadataOperand::Local(_) => {}
            }
        }
    });
    module.unique_metadata();
    Ok(())
}

/// For each constant, whether it is or holds a retired expression.
struct Retired(Vec<bool>);

impl Retired {
    fn find(tables: &Tables) -> Self {
        let mut retired = Self(Vec::with_capacity(tables.constant_count()));
        for kind in (0..tables.constant_count()).map(|index| &tables[Const::new(index)].kind) {
            let is_retired = matches!(kind, ConstKind::Expr(expr) if !is_still_an_expression(expr.op));
            retired.0.push(is_retired || kind.operands().iter().any(|&operand| retired.has(operand)));
        }
        retired
    }

    fn has(&self, constant: Const) -> bool {
        self.0.get(constant.index()) == Some(&true)
    }

    fn operand(&self, value: Value) -> Option<Const> {
        value.as_const().filter(|&constant| self.has(constant))
    }
}

fn is_still_an_expression(op: Op) -> bool {
    use CastOp::{AddrSpaceCast, BitCast, IntToPtr, PtrToAddr, PtrToInt, Trunc};
    matches!(
        op,
        Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Xor)
            | Op::Cast(Trunc | PtrToInt | PtrToAddr | IntToPtr | BitCast | AddrSpaceCast)
            | Op::GetElementPtr(_)
            | Op::ExtractElement
            | Op::InsertElement
            | Op::ShuffleVector
    )
}

struct Expansion<'a> {
    tables: &'a Tables,
    retired: &'a Retired,
    body: &'a mut Body,
    namer: Namer,
}

impl Expansion<'_> {
    fn run(&mut self) {
        // The blocks that compute the operands of phis, with the edges that they are on.
        let mut edge_blocks = Vec::new();
        for block in std::mem::take(&mut self.body.layout) {
            let mut by_source = HashMap::new();
            for inst in std::mem::take(&mut self.body[block].insts) {
                if self.body[inst].op == Op::Phi {
                    self.expand_incoming(inst, &mut by_source);
                } else {
                    self.expand_operands(inst, block);
                }
                self.body[block].insts.push(inst);
            }
            let mut edges: Vec<(Block, Block)> = by_source.into_iter().collect();
            edges.sort_by_key(|(_, between)| between.index());
            self.body.layout.extend(edges.iter().map(|&(_, between)| between).chain([block]));
            edge_blocks.push((block, edges));
        }
        edge_blocks.into_iter().for_each(|(target, edges)| self.reroute(target, &edges));
    }

    fn expand_operands(&mut self, inst: Inst, block: Block) {
        // In the order of the instruction's record, which decides the names.
        let count = self.body.operands(inst).len();
        let first = usize::from(matches!(self.body[inst].op, Op::Store(_) | Op::Select));
        for index in (first..count).chain(0..first) {
            if let Some(constant) = self.retired.operand(self.body.operands(inst)[index]) {
                self.body.operands_mut(inst)[index] = self.compute(constant, block, &mut HashMap::new());
            }
        }
    }

    fn expand_incoming(&mut self, phi: Inst, by_source: &mut HashMap<Block, Block>) {
        let mut computed = HashMap::new();
        for (index, (value, source)) in self.body.incoming(phi).collect::<Vec<_>>().into_iter().enumerate() {
            let Some(constant) = self.retired.operand(value) else { continue };
            let between = *by_source.entry(source).or_insert_with(|| {
                let between = self.body.add_block();
                self.body[between].name = Some(self.namer.fresh(self.body, &[b"phi.constexpr"]));
                between
            });
            self.body.operands_mut(phi)[2 * index] =
                self.compute(constant, between, computed.entry(source).or_default());
        }
    }

    /// Leads all edges from each source to `target` through its block in `edges`.
    fn reroute(&mut self, target: Block, edges: &[(Block, Block)]) {
        if edges.is_empty() {
            return;
        }
        for &(source, between) in edges {
            let branch = self.body.add_inst(InstData::new(Op::Br, Type::VOID), &[target.into()]);
            self.body[between].insts.push(branch);
            let operands = self.body.operands_mut(self.body.terminator(source));
            operands.iter_mut().filter(|operand| **operand == target.into()).for_each(|it| *it = between.into());
        }
        let phis = self.body[target].insts.iter().copied().filter(|&inst| self.body[inst].op == Op::Phi);
        for phi in phis.collect::<Vec<_>>() {
            // Several edges from one source have become one.
            let mut unused: HashMap<Block, Option<Block>> =
                edges.iter().map(|&(from, via)| (from, Some(via))).collect();
            let incoming = self.body.incoming(phi).filter_map(|(value, source)| {
                Some([value, unused.get_mut(&source).map_or(Some(source), Option::take)?.into()])
            });
            let operands: Vec<Value> = incoming.flatten().collect();
            self.body.set_operands(phi, &operands);
        }
    }

    /// The value of `constant`, computed at the end of `block` as far as it has to be.
    fn compute(&mut self, constant: Const, block: Block, computed: &mut HashMap<Const, Value>) -> Value {
        if !self.retired.has(constant) {
            return constant.into();
        }
        if let Some(&known) = computed.get(&constant) {
            return known;
        }
        let (tables, data) = (self.tables, &self.tables[constant]);
        let operands: Vec<Value> = data.kind.operands().iter().map(|&it| self.compute(it, block, computed)).collect();
        let value = if let ConstKind::Expr(expr) = &data.kind {
            self.append(block, InstData::with_flags(expr.op, expr.flags, data.ty), &operands, b"constexpr")
        } else {
            let op = if tables.is_vector(data.ty) { Op::InsertElement } else { Op::InsertValue };
            (0..).zip(operands).fold(tables.const_poison(data.ty).into(), |whole, (index, member)| {
                let operands = [whole, member, tables.const_bits(Type::I32, index).into()];
                self.append(block, InstData::new(op, data.ty), &operands, b"constexpr.ins")
            })
        };
        computed.insert(constant, value);
        value
    }

    fn append(&mut self, block: Block, mut data: InstData, operands: &[Value], name: &[u8]) -> Value {
        data.name = Some(self.namer.fresh(self.body, &[name]));
        let inst = self.body.add_inst(data, operands);
        self.body[block].insts.push(inst);
        inst.into()
    }
}
