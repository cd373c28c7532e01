//! A body as `llc` hands it to the preloading pass, worked out without editing it.
//!
//! By then unreachable blocks and unused values are gone, a chain of constant GEPs is one GEP, and a GEP or load that
//! repeats an earlier one is merged with it.

use std::collections::BTreeMap;

use kernarg_ir::analysis::{Dominators, Uses};
use kernarg_ir::{Block, Body, Entity, Inst, MdKind, Module, Op};

use super::constant_step;
use crate::passes::accesses_no_memory;

/// Where an instruction of a reachable block stands.
#[derive(Clone, Copy)]
struct Place {
    block: Block,
    /// Its number in the text.
    order: u32,
    /// Equal for two instructions if memory cannot change between them.
    epoch: u32,
    is_live: bool,
}

pub struct CleanedUp<'a> {
    body: &'a Body,
    module: &'a Module,
    uses: &'a Uses,
    dominators: Dominators,
    places: Vec<Option<Place>>,
}

impl<'a> CleanedUp<'a> {
    pub fn new(module: &'a Module, body: &'a Body, uses: &'a Uses) -> Self {
        let dominators = Dominators::new(body);
        let (mut places, mut live) = (vec![None; body.inst_count()], Vec::new());
        let (mut order, mut epoch) = (0, 0);
        for &block in body.layout.iter().filter(|&&block| dominators.is_reachable(block)) {
            for &inst in &body[block].insts {
                places[inst.index()] = Some(Place { block, order, epoch, is_live: false });
                order += 1;
                if has_effect(module, body, inst) {
                    live.push(inst);
                    epoch += 1;
                }
            }
        }
        while let Some(inst) = live.pop() {
            if let Some(place) = places[inst.index()].as_mut().filter(|place| !place.is_live) {
                place.is_live = true;
                live.extend(body.operands(inst).iter().filter_map(|operand| operand.as_inst()));
            }
        }
        Self { body, module, uses, dominators, places }
    }

    /// The loads from `addresses` that the pass will look at, each with its offset.
    pub fn replaceable_loads(&self, addresses: &[Inst]) -> Vec<(Inst, i64)> {
        let mut loads = Vec::new();
        for (offset, mut pointers) in self.pointers(addresses) {
            pointers.sort_by_key(|(_, place)| place.order);
            let mut rest = &pointers[..];
            while let Some((_, leader)) = rest.first() {
                let repeats = rest.iter().take_while(|(_, place)| self.dominators.dominates(leader.block, place.block));
                let merged;
                (merged, rest) = rest.split_at(repeats.count());
                let Some(head) = self.first_user(merged) else { continue };
                let users = merged.iter().flat_map(|&(pointer, _)| self.final_users(pointer));
                let found = users.filter(|&user| offset == 0 || self.is_merged(user, head));
                loads.extend(found.map(|(load, _)| (load, offset)));
            }
        }
        loads
    }

    /// `addresses` and the chains of constant GEPs from them, by offset.
    fn pointers(&self, addresses: &[Inst]) -> BTreeMap<i64, Vec<(Inst, Place)>> {
        let mut pending: Vec<_> = addresses.iter().filter_map(|&address| Some((self.live(address)?, 0i64))).collect();
        let mut pointers: BTreeMap<i64, Vec<_>> = BTreeMap::new();
        while let Some((pointer, offset)) = pending.pop() {
            pointers.entry(offset).or_default().push(pointer);
            pending.extend(self.users(pointer.0).filter_map(|user| {
                let step = constant_step(self.module, self.body, user.0).filter(|_| self.is_step(user.0))?;
                Some((user, offset.checked_add(step)?))
            }));
        }
        pointers
    }

    /// The head of the use list once `pointers` are one. Replacing a value puts its uses first, in reverse, and that
    /// happens once to a chained GEP and once to a repeated one.
    fn first_user(&self, pointers: &[(Inst, Place)]) -> Option<(Inst, Place)> {
        pointers.iter().enumerate().rev().find_map(|(index, &(pointer, _))| {
            let is_chained = self.body.operands(pointer)[0].as_inst().is_some_and(|base| self.is_step(base));
            let mut users = self.final_users(pointer);
            if is_chained == (index > 0) { users.next() } else { users.last() }
        })
    }

    fn final_users(&self, pointer: Inst) -> impl Iterator<Item = (Inst, Place)> {
        self.users(pointer).filter(|&(user, _)| !self.is_step(user))
    }

    fn is_step(&self, inst: Inst) -> bool {
        let has_constant_indices = || self.body.operands(inst)[1..].iter().all(|index| index.as_const().is_some());
        matches!(self.body[inst].op, Op::GetElementPtr(_)) && has_constant_indices()
    }

    /// Whether two users of one address become one instruction.
    fn is_merged(&self, one: (Inst, Place), other: (Inst, Place)) -> bool {
        let ((early, at), (late, then)) = if one.1.order <= other.1.order { (one, other) } else { (other, one) };
        let is_invariant = self.body.attachment(early, MdKind::INVARIANT_LOAD).is_some();
        [early, late].iter().all(|&inst| matches!(self.body[inst].op, Op::Load(access) if access.is_simple()))
            && self.body[early].ty == self.body[late].ty
            && (at.epoch == then.epoch || is_invariant && self.dominators.dominates(at.block, then.block))
    }

    /// Whether `inst` survives.
    pub fn is_live(&self, inst: Inst) -> bool {
        self.live(inst).is_some()
    }

    fn live(&self, inst: Inst) -> Option<(Inst, Place)> {
        self.places[inst.index()].filter(|place| place.is_live).map(|place| (inst, place))
    }

    fn users(&self, inst: Inst) -> impl Iterator<Item = (Inst, Place)> {
        self.uses.of(inst).iter().filter_map(|used| self.live(used.user))
    }
}

/// Whether an instruction stays though nothing uses its result.
fn has_effect(module: &Module, body: &Body, inst: Inst) -> bool {
    match body[inst].op {
        op if op.is_terminator() => true,
        Op::Load(access) => !access.is_simple(),
        Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg { .. } | Op::Fence(_) => true,
        Op::Call(_) => {
            let callee = body.call(inst).and_then(|call| call.callee_global(&module.tables));
            !callee.is_some_and(|callee| accesses_no_memory(&module.tables, module.function_attrs(callee)))
        }
        _ => false,
    }
}
