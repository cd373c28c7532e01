//! The constants that a value can be, through selects, phis, arguments and results, but not through memory.

use hashbrown::HashSet;
use kernarg_ir::{
    AttrKind, BinaryOp, Body, CastOp, Const, ConstKind, Global, Inst, IntPredicate, Module, Op, Tables, Type, Value,
};

use super::summary::listed_callees;
use super::{CallGraph, Opacity};
use crate::passes::limits::{MAX_FOLD_DEPTH, MAX_VALUE_STEPS};

/// A value, with the function that it belongs to.
type Located = (Global, Value);

/// One search, with its allowance of steps.
pub struct Values<'a> {
    module: &'a Module,
    graph: &'a CallGraph,
    steps_left: usize,
    depth: usize,
}

impl<'a> Values<'a> {
    pub fn new(module: &'a Module, graph: &'a CallGraph) -> Self {
        Self { module, graph, steps_left: MAX_VALUE_STEPS, depth: 0 }
    }

    /// Every function that an indirect call can reach, if that is known.
    pub fn call_targets(mut self, caller: Global, call: Inst) -> Option<Vec<Global>> {
        let (module, tables) = (self.module, &self.module.tables);
        let body = module.bodies.get(caller)?;
        let pointer = body.operands(call)[0];
        if pointer.as_const().is_some() {
            return None;
        }
        let function = |address| tables.global_of(address).filter(|&to| module.globals[to].as_function().is_some());
        let listed: Vec<Global> = listed_callees(module, body, call).filter_map(function).collect();
        let found = self.of(caller, pointer).and_then(|addresses| {
            let is_null = |address: Const| tables.is_zero(address) && tables[address].ty == Type::PTR;
            addresses.into_iter().filter(|&address| !is_null(address)).map(function).collect::<Option<Vec<_>>>()
        });
        let mut targets = match found {
            Some(found) => found.into_iter().filter(|target| listed.is_empty() || listed.contains(target)).collect(),
            None if listed.is_empty() => return None,
            None => listed,
        };
        // An intrinsic has no address, but metadata can name one.
        targets.retain(|&target| self.graph.header(target).builtin.is_none());
        Some(targets)
    }

    /// Every constant that `value` can be, other than `undef` and `poison`, if that is known.
    pub fn of(&mut self, function: Global, value: Value) -> Option<Vec<Const>> {
        let (mut found, mut is_found, mut seen) = (Vec::new(), HashSet::new(), HashSet::new());
        let mut pending = vec![(function, value)];
        while let Some((function, value)) = pending.pop() {
            let known = pending.len();
            match value {
                Value::Const(constant) if self.module.tables.is_undefined(constant) => {}
                Value::Const(constant) => found.extend(is_found.insert(constant).then_some(constant)),
                _ if !seen.insert((function, value)) => {}
                _ if self.graph.opacity(function) == Some(Opacity::Exempt) => return None,
                Value::Param(index) => self.add_arguments(function, index as usize, &mut pending)?,
                Value::Inst(inst) => self.add_sources(function, inst, &mut pending)?,
                Value::Block(_) | Value::Metadata(_) => return None,
            }
            self.spend(pending.len() - known)?;
        }
        Some(found)
    }

    fn spend(&mut self, steps: usize) -> Option<()> {
        let left = self.steps_left.checked_sub(steps);
        self.steps_left = left.unwrap_or(0);
        left.map(drop)
    }

    /// What the callers of `function` pass for a parameter.
    fn add_arguments(&self, function: Global, index: usize, pending: &mut Vec<Located>) -> Option<()> {
        let tables = &self.module.tables;
        let attrs = tables[self.module.attrs_of(function)].param(index);
        let is_copied = [AttrKind::ByVal, AttrKind::ByRef].into_iter().any(|kind| tables.has_attr(attrs, kind));
        let calls = self.graph.calls_to(function);
        // Nothing calls a kernel, yet it gets arguments.
        let has_only_callers = self.graph.is_closed(function) && !self.graph.header(function).is_entry();
        if is_copied || !has_only_callers || self.graph.opacity(function).is_some() || calls.len() > self.steps_left {
            return None;
        }
        for call in calls {
            pending.push((call.caller, *self.module.bodies.get(call.caller)?.call(call.inst)?.args.get(index)?));
        }
        Some(())
    }

    /// The values of which the result of `inst` is one.
    fn add_sources(&mut self, function: Global, inst: Inst, pending: &mut Vec<Located>) -> Option<()> {
        let (tables, body) = (&self.module.tables, self.module.bodies.get(function)?);
        let (operands, ty) = (body.operands(inst), body[inst].ty);
        let here = |value: Value| (function, value);
        match body[inst].op {
            Op::Phi if operands.len() <= self.steps_left => {
                pending.extend(body.incoming(inst).map(|(value, _)| here(value)));
            }
            Op::Select => match self.single(function, operands[0]).and_then(|condition| tables.bits_of(condition)) {
                Some(condition) => pending.push(here(operands[if condition == 0 { 2 } else { 1 }])),
                None => pending.extend([here(operands[2]), here(operands[1])]),
            },
            Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast) if tables.address_space(ty).is_some() => {
                // A null pointer of another address space need not become the flat one.
                let addresses = self.nested(function, operands[0])?;
                let is_global = |&address: &Const| matches!(tables[address].kind, ConstKind::Global(_));
                addresses.iter().all(is_global).then(|| pending.extend(addresses.iter().map(|&to| here(to.into()))))?;
            }
            Op::Cast(op) => {
                for source in self.nested(function, operands[0])? {
                    pending.push(here(resized(tables, op, source, ty)?.into()));
                }
            }
            op @ (Op::Binary(_) | Op::ICmp(_)) => {
                let (left, right) = (self.single(function, operands[0])?, self.single(function, operands[1])?);
                pending.push(here(folded(tables, op, left, right, ty)?.into()));
            }
            Op::Call(_) => self.add_results(function, body, inst, pending)?,
            _ => return None,
        }
        Some(())
    }

    /// What the function that `inst` calls returns.
    fn add_results(&mut self, caller: Global, body: &Body, inst: Inst, pending: &mut Vec<Located>) -> Option<()> {
        let call = body.call(inst)?;
        let callee = call.callee_global(&self.module.tables)?;
        if self.graph.opacity(callee).is_some() || !call.call.has_signature(self.module.globals[callee].value_type) {
            return None;
        }
        let callee_body = self.module.bodies.get(callee)?;
        self.spend(callee_body.layout.len())?;
        let terminators = callee_body.layout.iter().map(|&block| callee_body.terminator(block));
        for ret in terminators.filter(|&terminator| callee_body[terminator].op == Op::Ret) {
            pending.push(match *callee_body.operands(ret).first()? {
                Value::Param(index) => (caller, *call.args.get(index as usize)?),
                result => (callee, result),
            });
        }
        Some(())
    }

    /// [`Self::of`] for an operand that is computed with.
    fn nested(&mut self, function: Global, value: Value) -> Option<Vec<Const>> {
        self.spend(1).filter(|()| self.depth < MAX_FOLD_DEPTH)?;
        self.depth += 1;
        let found = self.of(function, value);
        self.depth -= 1;
        found
    }

    fn single(&mut self, function: Global, value: Value) -> Option<Const> {
        self.nested(function, value).filter(|found| found.len() == 1).map(|found| found[0])
    }
}

/// An integer of up to 64 bits, converted to another width.
fn resized(tables: &Tables, op: CastOp, source: Const, ty: Type) -> Option<Const> {
    tables.int_bits(ty).filter(|&bits| bits <= u64::BITS)?;
    match op {
        CastOp::Trunc | CastOp::ZExt => Some(tables.const_bits(ty, tables.unsigned_of(source)?)),
        CastOp::SExt => Some(tables.const_bits(ty, tables.signed_of(source)? as u64)),
        _ => None,
    }
}

/// The result of the operations that compute and choose offsets, on integers of up to 64 bits.
fn folded(tables: &Tables, op: Op, left: Const, right: Const, ty: Type) -> Option<Const> {
    let bits = tables.int_bits(ty).filter(|&bits| bits <= u64::BITS)?;
    let (left, right) = (tables.unsigned_of(left)?, tables.unsigned_of(right)?);
    let result = match op {
        Op::Binary(BinaryOp::Add) => left.wrapping_add(right),
        Op::Binary(BinaryOp::Sub) => left.wrapping_sub(right),
        Op::Binary(BinaryOp::Mul) => left.wrapping_mul(right),
        Op::Binary(BinaryOp::Shl) if right < bits.into() => left << right,
        Op::Binary(BinaryOp::And) => left & right,
        Op::Binary(BinaryOp::Or) => left | right,
        Op::ICmp(IntPredicate::Eq) => (left == right).into(),
        Op::ICmp(IntPredicate::Ne) => (left != right).into(),
        Op::ICmp(IntPredicate::Ult) => (left < right).into(),
        Op::ICmp(IntPredicate::Ugt) => (left > right).into(),
        _ => return None,
    };
    Some(tables.const_bits(ty, result))
}
