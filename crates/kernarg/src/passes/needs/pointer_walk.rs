//! Follows a pointer to every access through it: across GEPs, selects, phis, stack slots and callees.
//!
//! Any use that is not understood counts as an escape, which every function here reports as `None`.

use std::ops::Range;
use std::rc::Rc;
use std::sync::OnceLock;

use hashbrown::HashMap;
use kernarg_ir::analysis::{Use, Uses};
use kernarg_ir::{AttrKind, Body, CallView, CastOp, Const, Entity, Global, Inst, Module, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

use crate::passes::accesses_no_memory;
use crate::passes::calls::{Builtin, CallGraph, Values};
use crate::passes::limits::{MAX_FOREIGN_USES, MAX_OFFSETS, MAX_SLOT_DEPTH};

/// The uses in the bodies that walks from other functions have entered, shared between threads.
pub struct UseCache(Vec<OnceLock<Box<Uses>>>);

impl UseCache {
    pub fn new(globals: usize) -> Self {
        Self(std::iter::repeat_with(OnceLock::new).take(globals).collect())
    }
}

/// An instruction that reads or writes through the pointer.
pub struct Access {
    pub function: Global,
    pub inst: Inst,
    /// Relative to the pointer.
    pub bytes: Range<i64>,
}

impl Access {
    pub fn overlaps(&self, bytes: &Range<i64>) -> bool {
        self.bytes.start < bytes.end && bytes.start < self.bytes.end
    }
}

/// A function as the walk entered it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Frame {
    function: Global,
    /// The call that a returned pointer goes to, with the index of the caller's frame.
    returns_to: Option<(usize, Inst)>,
}

/// A value that is the pointer plus `offset`, or plus anything.
#[derive(Clone, Copy)]
struct Derived {
    frame: usize,
    value: Value,
    offset: Option<i64>,
}

/// The state of the search from one pointer.
#[derive(Default)]
struct Search {
    frames: SmallVec<[Frame; 2]>,
    /// The offsets so far of the values that can be reached in more than one way.
    merged: HashMap<(usize, Value), SmallVec<[Option<i64>; 2]>>,
    pending: SmallVec<[Derived; 8]>,
    accesses: Vec<Access>,
}

impl Search {
    fn frame(&mut self, function: Global, returns_to: Option<(usize, Inst)>) -> usize {
        let frame = Frame { function, returns_to };
        self.frames.iter().position(|&known| known == frame).unwrap_or_else(|| {
            self.frames.push(frame);
            self.frames.len() - 1
        })
    }

    /// Queues a value unless it was seen with this offset. One with too many offsets, as in a loop, may have any.
    fn merge(&mut self, frame: usize, value: Value, offset: Option<i64>) {
        let offsets = self.merged.entry((frame, value)).or_default();
        let offset = offset.filter(|_| offsets.len() < MAX_OFFSETS || offsets.contains(&offset));
        if !offsets.contains(&offset) {
            offsets.push(offset);
            self.pending.push(Derived { frame, value, offset });
        }
    }
}

/// Searches from pointers of one function.
pub struct PointerWalk<'a> {
    module: &'a Module,
    graph: &'a CallGraph,
    cache: &'a UseCache,
    home: Global,
    home_uses: Rc<Uses>,
    foreign_uses_left: usize,
    slot_depth: usize,
    /// The accesses to each stack slot that a pointer was stored in.
    slots: HashMap<(Global, Inst), Rc<[Access]>>,
}

impl<'a> PointerWalk<'a> {
    pub fn new(module: &'a Module, graph: &'a CallGraph, cache: &'a UseCache, home: Global) -> Option<Self> {
        let home_uses = Rc::new(Uses::new(module.bodies.get(home)?));
        let slots = HashMap::new();
        Some(Self { module, graph, cache, home, home_uses, foreign_uses_left: MAX_FOREIGN_USES, slot_depth: 0, slots })
    }

    /// Every access through the result of `pointer`, unless it escapes or one is at an unknown offset.
    pub fn accesses(&mut self, function: Global, pointer: Inst) -> Option<Vec<Access>> {
        let (mut search, home_uses) = (Search::default(), Rc::clone(&self.home_uses));
        let frame = search.frame(function, None);
        search.pending.push(Derived { frame, value: pointer.into(), offset: Some(0) });
        while let Some(derived) = search.pending.pop() {
            let function = search.frames[derived.frame].function;
            let body = self.module.bodies.get(function)?;
            let uses = if function == self.home {
                home_uses.of(derived.value)
            } else {
                self.cache.0[function.index()].get_or_init(|| Box::new(Uses::new(body))).of(derived.value)
            };
            if derived.frame != frame || function != self.home {
                self.foreign_uses_left = self.foreign_uses_left.checked_sub(uses.len())?;
            }
            uses.iter().rev().try_for_each(|&used| self.follow(&mut search, body, derived, used))?;
        }
        Some(search.accesses)
    }

    fn follow(&mut self, search: &mut Search, body: &Body, derived: Derived, used: Use) -> Option<()> {
        let (Derived { frame, offset, .. }, Use { user, operand }) = (derived, used);
        let (tables, operands) = (&self.module.tables, body.operands(user));
        let Frame { function, returns_to } = search.frames[frame];
        let size_of = |value| self.module.layout.store_size(tables, body.type_of(tables, value));
        let is_pointer = tables.address_space(body[user].ty).is_some();
        match (body[user].op, operand) {
            (Op::Load(_), _) => search.accesses.push(access(function, user, offset, size_of(user.into()))?),
            (Op::Store(_), 1) => search.accesses.push(access(function, user, offset, size_of(operands[0]))?),
            (Op::AtomicRmw(..) | Op::CmpXchg { .. }, 0) => {
                search.accesses.push(access(function, user, offset, size_of(operands[1]))?);
            }
            (Op::Store(_), _) => self.follow_store(search, body, derived, operands[1])?,
            (Op::GetElementPtr(source), 0) if is_pointer => match self.steps(function, body, user, source).as_deref() {
                Some(&[step]) => {
                    let offset = offset.and_then(|offset| offset.checked_add(step));
                    search.pending.push(Derived { frame, value: user.into(), offset });
                }
                Some(steps) => {
                    for &step in steps {
                        search.merge(frame, user.into(), offset.and_then(|offset| offset.checked_add(step)));
                    }
                }
                None => search.merge(frame, user.into(), None),
            },
            (Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast), _) if is_pointer => {
                search.pending.push(Derived { value: user.into(), ..derived });
            }
            (Op::Select | Op::Phi, _) => search.merge(frame, user.into(), offset),
            (Op::Ret, _) => returns_to.map(|(caller, call)| search.merge(caller, call.into(), offset))?,
            (Op::Call(_), 1..) => self.follow_call(search, body, derived, user, operand as usize - 1)?,
            _ => return None,
        }
        Some(())
    }

    /// The offsets that a GEP can add, if there are few.
    fn steps(&self, function: Global, body: &Body, gep: Inst, source: Type) -> Option<SmallVec<[i64; 2]>> {
        let (layout, tables) = (&self.module.layout, &self.module.tables);
        let space = tables.address_space(body[gep].ty)?;
        let indices = &body.operands(gep)[1..];
        if let Some(step) = layout.constant_gep_offset(tables, space, source, indices) {
            return Some(smallvec![step]);
        }
        let mut values = Values::new(self.module, self.graph);
        let mut choices: Vec<Vec<Const>> = vec![Vec::new()];
        let mut outer = None;
        for &index in indices {
            let field = index.as_const().and_then(|index| tables.unsigned_of(index)).unwrap_or(0);
            let member = outer.map_or(Some(source), |outer| tables.member_type(outer, field))?;
            outer = Some(member);
            let is_irrelevant = index.as_const().is_none() && layout.alloc_size(tables, member) == 0;
            let options =
                if is_irrelevant { vec![tables.const_zero(Type::I32)] } else { values.of(function, index)? };
            if options.len() * choices.len() > MAX_OFFSETS {
                return None;
            }
            let extended = |choice: &Vec<Const>, option| [choice, &[option][..]].concat();
            choices = choices.iter().flat_map(|choice| options.iter().map(move |&one| extended(choice, one))).collect();
        }
        choices
            .into_iter()
            .map(|choice| {
                layout.gep_offset(tables, space, source, choice.into_iter().map(|index| tables.signed_of(index)))
            })
            .collect()
    }

    /// The pointer is stored at `address`: goes on from the loads that can read it back.
    fn follow_store(&mut self, search: &mut Search, body: &Body, stored: Derived, address: Value) -> Option<()> {
        let tables = &self.module.tables;
        if address.as_const().is_some_and(|address| tables.is_undefined(address)) {
            return Some(());
        }
        let (function, ty) = (search.frames[stored.frame].function, body.type_of(tables, stored.value));
        let (slot, offset) = self.stack_slot(body, address)?;
        let written = access(function, slot, Some(offset), self.module.layout.store_size(tables, ty))?.bytes;
        let accesses = self.slot_accesses(function, slot)?;
        self.foreign_uses_left = self.foreign_uses_left.checked_sub(accesses.len())?;
        for other in accesses.iter().filter(|other| other.overlaps(&written)) {
            let data = &self.module.bodies.get(other.function)?[other.inst];
            match data.op {
                Op::Store(_) => {}
                Op::Load(_) if other.bytes == written && data.ty == ty => {
                    let frame = search.frame(other.function, None);
                    search.merge(frame, other.inst.into(), stored.offset);
                }
                _ => return None,
            }
        }
        Some(())
    }

    /// The `alloca` that `address` points into, and the offset.
    fn stack_slot(&mut self, body: &Body, mut address: Value) -> Option<(Inst, i64)> {
        let (tables, mut offset) = (&self.module.tables, 0i64);
        loop {
            // Unreachable code can be its own operand.
            self.foreign_uses_left = self.foreign_uses_left.checked_sub(1)?;
            let inst = address.as_inst()?;
            match body[inst].op {
                Op::Alloca { .. } => return Some((inst, offset)),
                Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast) => {}
                Op::GetElementPtr(source) => {
                    let indices = &body.operands(inst)[1..];
                    let space = tables.address_space(body[inst].ty)?;
                    offset =
                        offset.checked_add(self.module.layout.constant_gep_offset(tables, space, source, indices)?)?;
                }
                _ => return None,
            }
            address = body.operands(inst)[0];
        }
    }

    fn slot_accesses(&mut self, function: Global, slot: Inst) -> Option<Rc<[Access]>> {
        if !self.slots.contains_key(&(function, slot)) && self.slot_depth < MAX_SLOT_DEPTH {
            self.slot_depth += 1;
            let accesses = self.accesses(function, slot);
            self.slot_depth -= 1;
            self.slots.insert((function, slot), accesses?.into());
        }
        self.slots.get(&(function, slot)).cloned()
    }

    /// The pointer is operand `index` of a call, counted from the first argument.
    fn follow_call(&self, search: &mut Search, body: &Body, passed: Derived, inst: Inst, index: usize) -> Option<()> {
        let (tables, call) = (&self.module.tables, body.call(inst)?);
        let callee = call.callee_global(tables)?;
        let header = self.graph.header(callee);
        match (header.builtin, self.module.bodies.get(callee)) {
            (Some(Builtin::Marker), _) => {}
            _ if index >= call.args.len() => return None,
            (Some(Builtin::BulkAccess), _) => {
                let size = tables.unsigned_of(call.args.get(2)?.as_const()?)?;
                search.accesses.push(access(search.frames[passed.frame].function, inst, passed.offset, size)?);
            }
            (_, None) => is_inert(self.module, &call, callee, index).then_some(())?,
            (_, Some(callee_body)) => {
                let is_well_typed = call.call.has_signature(self.module.globals[callee].value_type);
                if header.opacity.is_some() || !is_well_typed || index >= callee_body.params.len() {
                    return None;
                }
                let returns_to = tables.address_space(body[inst].ty).map(|_| (passed.frame, inst));
                let frame = search.frame(callee, returns_to);
                search.merge(frame, Value::Param(index as u32), passed.offset);
            }
        }
        Some(())
    }
}

fn access(function: Global, inst: Inst, offset: Option<i64>, size: u64) -> Option<Access> {
    Some(Access { function, inst, bytes: offset?..offset?.checked_add_unsigned(size)? })
}

/// Whether attributes promise that a call neither reads through argument `index` nor keeps it.
fn is_inert(module: &Module, call: &CallView<'_>, callee: Global, index: usize) -> bool {
    let tables = &module.tables;
    let lists = [call.call.attrs, module.attrs_of(callee)].map(|list| &tables[list]);
    let is_not_kept =
        |attrs| tables.has_attr(attrs, AttrKind::NoCapture) || tables.int_attr(attrs, AttrKind::Captures) == Some(0);
    lists.iter().any(|list| is_not_kept(list.param(index)))
        && lists
            .iter()
            .flat_map(|list| [list.param(index), list.function])
            .any(|attrs| accesses_no_memory(tables, attrs))
}
