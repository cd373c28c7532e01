//! Rewriting the calls of old intrinsics.
//!
//! What gives the call's result takes over its id, so no use has to change.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::atomics;
use super::changes::{Change, Rewrite};
use crate::debug_info::expression::{self, DEREFERENCE, FRAGMENT, STACK_VALUE};
use crate::intrinsics::Intrinsic;
use crate::{
    Align, Attr, AttrKind, AttrList, AttrSet, Body, Call, CallKind, CallingConv, CastOp, Error, Flags, Global, Inst,
    InstData, Metadata, MetadataOperand, Module, Op, Position, RecordKind, Result, Tables, Type, Value,
};

/// A direct call.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub caller: Global,
    pub inst: Inst,
    pub call: Call,
    pub position: Position,
}

/// Rewrites calls, and puts off what changes a block's list so that each is rebuilt once.
#[derive(Default)]
pub(super) struct CallEditor {
    /// What is to stand in the place of a call, where that is more or less than one instruction.
    expansions: HashMap<Global, HashMap<Inst, Vec<Inst>>>,
    /// The declarations that calls have chosen for themselves.
    chosen: HashMap<(&'static str, Type), Global>,
    has_made_records: bool,
}

/// One call while it is rewritten. Its body is out of the module meanwhile.
pub(super) struct OldCall<'a> {
    pub module: &'a mut Module,
    pub body: &'a mut Body,
    pub inst: Inst,
    pub args: SmallVec<[Value; 8]>,
    call: Call,
    /// What stands in its place.
    expansion: Vec<Inst>,
}

impl CallEditor {
    pub fn apply(&mut self, module: &mut Module, site: Site, change: Change) -> Result<()> {
        if matches!(change.rewrite, Rewrite::Record(_) | Rewrite::AddressRecord) && !self.has_made_records {
            refuse_records(module)?;
            self.has_made_records = true;
        }
        let Some(mut body) = module.bodies.take(site.caller) else { return Ok(()) };
        let args = body.call(site.inst).map(|call| call.args.into()).unwrap_or_default();
        let Site { inst, call, .. } = site;
        let mut old = OldCall { module, body: &mut body, inst, args, call, expansion: Vec::new() };
        let done = self.rewrite(&mut old, change);
        if old.expansion != [inst] {
            self.expansions.entry(site.caller).or_default().insert(inst, old.expansion);
        }
        module.bodies.insert(site.caller, body);
        done.ok_or_else(|| Error::new(site.position, "this call of an old intrinsic is malformed"))
    }

    fn rewrite(&mut self, old: &mut OldCall, change: Change) -> Option<()> {
        if change.rewrite == Rewrite::Callee {
            old.body.operands_mut(old.inst)[0] = old.address(change.successor?);
            old.expansion.push(old.inst);
            return Some(());
        }
        let (result, params, _) = old.module.tables.signature(old.call.signature)?;
        let fits = old.args.iter().map(|&arg| old.type_of(arg)).eq(params.iter().copied());
        (fits && !old.body[old.inst].op.is_terminator()).then_some(())?;
        match change.rewrite {
            Rewrite::Callee => None,
            Rewrite::MoreArguments => old.add_arguments(change.successor?, Kept::Name),
            Rewrite::Clamp => old.add_arguments(change.successor?, Kept::AllButName),
            Rewrite::TransferAlignment => old.move_transfer_alignment(change.successor?),
            Rewrite::MaskedAlignment(index) => old.move_masked_alignment(change.successor?, index),
            Rewrite::LiteralResult => old.rebuild_result(change.successor?),
            Rewrite::Splice => self.choose_splice(old),
            Rewrite::Atomic(operation) => atomics::rewrite(old, operation),
            _ if result != Type::VOID => None,
            Rewrite::Lifetime(marker) => self.mark_alloca(old, marker),
            Rewrite::Record(kind) => old.make_record(kind),
            Rewrite::AddressRecord => old.dereference_expression().and_then(|()| old.make_record(RecordKind::Value)),
            Rewrite::Delete => Some(()),
        }
    }

    fn choose(&mut self, module: &mut Module, name: &'static str, overload: Type) -> Option<Global> {
        if !self.chosen.contains_key(&(name, overload)) {
            self.chosen.insert((name, overload), Intrinsic::find(name.as_bytes())?.declare(module, &[overload])?);
        }
        self.chosen.get(&(name, overload)).copied()
    }

    fn choose_splice(&mut self, old: &mut OldCall) -> Option<()> {
        let offset = old.module.tables.signed_of(old.args[2].as_const()?)?;
        let name = if offset < 0 { "llvm.vector.splice.right" } else { "llvm.vector.splice.left" };
        let callee = self.choose(old.module, name, old.body[old.inst].ty)?;
        old.args[2] = old.module.tables.const_bits(Type::I32, offset.unsigned_abs()).into();
        old.call_instead(callee, AttrList::EMPTY, Kept::Nothing);
        Some(())
    }

    /// A marker on anything but an `alloca` goes away.
    fn mark_alloca(&mut self, old: &mut OldCall, marker: &'static str) -> Option<()> {
        if let Some(alloca) = underlying_alloca(&old.module.tables, old.body, old.args[1]) {
            let callee = self.choose(old.module, marker, old.body[alloca].ty)?;
            old.args = SmallVec::from_slice(&[alloca.into()]);
            old.call_instead(callee, AttrList::EMPTY, Kept::Nothing);
        }
        Some(())
    }

    /// Rebuilds the blocks in which a call became several instructions, or none.
    pub fn finish(self, module: &mut Module) {
        for (function, mut expansions) in self.expansions {
            let Some(body) = module.bodies.get_mut(function) else { continue };
            for block in body.layout.clone() {
                for inst in std::mem::take(&mut body[block].insts) {
                    match expansions.remove(&inst) {
                        Some(expansion) => body[block].insts.extend(expansion),
                        None => body[block].insts.push(inst),
                    }
                }
            }
        }
    }
}

/// LLVM reads debug intrinsics or debug records, but not both.
fn refuse_records(module: &Module) -> Result<()> {
    let mut insts = module.bodies.iter(&module.globals).flat_map(|(_, body)| body.insts().map(|inst| &body[inst]));
    match insts.find(|inst| inst.op.is_debug_record()) {
        Some(record) => {
            Err(Error::new(record.position, "a module cannot have both debug records and debug intrinsics"))
        }
        None => Ok(()),
    }
}

/// The `alloca` that `pointer` is the address of, behind casts and offsets of zero.
fn underlying_alloca(tables: &Tables, body: &Body, mut pointer: Value) -> Option<Inst> {
    /// Unreachable code may hold a cycle of casts.
    const MAX_STEPS: usize = 64;
    let is_zero = |index: &Value| index.as_const().is_some_and(|index| tables.is_zero(index));
    for _ in 0..MAX_STEPS {
        let inst = pointer.as_inst()?;
        pointer = match (body[inst].op, body.operands(inst)) {
            (Op::Alloca { .. }, _) => return Some(inst),
            (Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast), &[source]) => source,
            (Op::GetElementPtr(_), [base, indices @ ..]) if indices.iter().all(is_zero) => *base,
            _ => return None,
        };
    }
    None
}

/// What a new call takes over from the old one, besides its source location.
#[derive(Clone, Copy, PartialEq)]
enum Kept {
    Nothing,
    Name,
    /// The name, the attachments and `tail`.
    NameAndMarks,
    AllButName,
}

impl OldCall<'_> {
    pub fn type_of(&self, value: Value) -> Type {
        self.body.type_of(&self.module.tables, value)
    }

    /// An argument that is an integer constant.
    pub fn int_argument(&self, index: usize) -> Option<u64> {
        self.module.tables.unsigned_of(self.args.get(index)?.as_const()?)
    }

    fn address(&self, function: Global) -> Value {
        self.module.globals.address(&self.module.tables, function).into()
    }

    /// Adds an unnamed instruction with the call's source location.
    pub fn emit(&mut self, op: Op, ty: Type, operands: &[Value]) -> Inst {
        let InstData { dbg, position, .. } = self.body[self.inst];
        let inst = self.body.add_inst(InstData::new(op, ty), operands);
        (self.body[inst].dbg, self.body[inst].position) = (dbg, position);
        self.expansion.push(inst);
        inst
    }

    /// Lets the last instruction that was emitted give the call's result.
    pub fn conclude(&mut self) {
        if self.body.call(self.inst).is_some_and(|call| call.bundles().len() > 0) {
            self.body.set_bundles(self.inst, &[]);
        }
        if let Some(last) = self.expansion.last_mut() {
            self.body[self.inst] = self.body[std::mem::replace(last, self.inst)];
        }
    }

    fn emit_call(&mut self, callee: Global, attrs: AttrList) -> Inst {
        let signature = self.module.globals[callee].value_type;
        let result = self.module.tables.signature(signature).map_or(Type::VOID, |(result, ..)| result);
        let call = Call { signature, attrs, conv: CallingConv::C, kind: CallKind::Plain };
        self.emit(Op::Call(call), result, &[&[self.address(callee)], &*self.args].concat())
    }

    fn call_instead(&mut self, callee: Global, attrs: AttrList, kept: Kept) {
        let (old, new) = (self.body[self.inst], self.emit_call(callee, attrs));
        if let (Op::Call(call), Kept::NameAndMarks | Kept::AllButName) = (&mut self.body[new].op, kept) {
            call.kind = self.call.kind;
            call.conv = if kept == Kept::AllButName { self.call.conv } else { call.conv };
            for attachment in self.body.attachments(self.inst).to_vec() {
                self.body.attach(new, attachment.kind, attachment.node);
            }
        }
        let keeps_name = matches!(kept, Kept::Name | Kept::NameAndMarks) && self.body[new].ty != Type::VOID;
        self.body[new].name = old.name.filter(|_| keeps_name);
        self.body[new].flags = if kept == Kept::AllButName { old.flags } else { Flags::empty() };
        self.conclude();
    }

    fn add_arguments(&mut self, callee: Global, kept: Kept) -> Option<()> {
        let tables = &self.module.tables;
        let (_, params, _) = tables.signature(self.module.globals[callee].value_type)?;
        self.args.extend(params[self.args.len()..].iter().map(|&ty| tables.const_zero(ty).into()));
        self.call_instead(callee, if kept == Kept::AllButName { self.call.attrs } else { AttrList::EMPTY }, kept);
        Some(())
    }

    fn move_transfer_alignment(&mut self, callee: Global) -> Option<()> {
        const ALIGNMENT: usize = 3;
        let align = self.alignment_argument(ALIGNMENT)?;
        let tables = &self.module.tables;
        let old = &tables[self.call.attrs];
        let param = |index: usize| match tables.address_space(self.type_of(self.args[index])) {
            Some(_) => with_alignment(tables, old.param(index), align),
            None => old.param(index),
        };
        let attrs = tables.attr_list(old.function, old.result, &[0, 1, 2, 4].map(param));
        self.args.remove(ALIGNMENT);
        self.call_instead(callee, attrs, Kept::Nothing);
        Some(())
    }

    fn move_masked_alignment(&mut self, callee: Global, index: usize) -> Option<()> {
        let (tables, pointer) = (&self.module.tables, index - 1);
        let data = if pointer == 0 { self.body[self.inst].ty } else { self.type_of(self.args[0]) };
        let natural = || self.module.layout.abi_align(tables, tables.scalar_type(data));
        let mut params = [AttrSet::EMPTY; 2];
        params[pointer] = with_alignment(tables, AttrSet::EMPTY, self.alignment_argument(index)?.or(Some(natural())));
        let attrs = tables.attr_list(AttrSet::EMPTY, AttrSet::EMPTY, &params);
        self.args.remove(index);
        self.call_instead(callee, attrs, Kept::NameAndMarks);
        Some(())
    }

    /// A valid alignment argument, in which 0 stands for none.
    fn alignment_argument(&self, index: usize) -> Option<Option<Align>> {
        match self.int_argument(index)? {
            0 => Some(None),
            bytes => Align::new(bytes).map(Some),
        }
    }

    /// Copies the fields of the new call's result into the old type.
    fn rebuild_result(&mut self, callee: Global) -> Option<()> {
        let ty = self.body[self.inst].ty;
        let literal = self.emit_call(callee, self.call.attrs).into();
        let mut result = self.module.tables.const_poison(ty).into();
        for (index, field) in (0..).zip(self.module.tables.struct_body(ty)?.fields.clone()) {
            let index = self.module.tables.const_bits(Type::I32, index).into();
            let field = self.emit(Op::ExtractValue, field, &[literal, index]).into();
            result = self.emit(Op::InsertValue, ty, &[result, field, index]).into();
        }
        self.conclude();
        Some(())
    }

    fn make_record(&mut self, kind: RecordKind) -> Option<()> {
        // `dbg.value` once had an offset, which a record cannot express.
        if kind == RecordKind::Value && self.args.len() == 4 {
            let offset = self.args.remove(1).as_const();
            if !offset.is_some_and(|offset| self.module.tables.is_zero(offset)) {
                return Some(());
            }
        }
        let operands = SmallVec::<[Value; 8]>::from_slice(self.args.get(..kind.operand_count())?);
        operands.iter().all(|operand| matches!(operand, Value::Metadata(_))).then_some(())?;
        self.emit(Op::DebugRecord(kind), Type::VOID, &operands);
        self.conclude();
        Some(())
    }

    /// Appends a dereference to the expression of a `dbg.addr`, before the operations that must come last.
    fn dereference_expression(&mut self) -> Option<()> {
        let Value::Metadata(operand) = self.args[2] else { return None };
        let MetadataOperand::Module(Metadata::Expr(expr)) = self.body[operand] else { return Some(()) };
        let elements = &self.module.tables[expr];
        let before =
            expression::operations(elements).take_while(|&(opcode, _)| !matches!(opcode, STACK_VALUE | FRAGMENT));
        let end: usize = before.map(|(_, arguments)| 1 + arguments.len()).sum();
        let expr = self.module.tables.expr(&[&elements[..end], &[DEREFERENCE], &elements[end..]].concat());
        self.args[2] = self.body.add_metadata(MetadataOperand::Module(Metadata::Expr(expr)));
        Some(())
    }
}

fn with_alignment(tables: &Tables, set: AttrSet, align: Option<Align>) -> AttrSet {
    let others = tables.without_attrs(set, |attr| attr.kind() == Some(AttrKind::Align));
    tables.with_attrs(others, align.map(|align| Attr::Int(AttrKind::Align, align.bytes())))
}
