//! Carrying out a plan: new parameters, and their values in the place of loads.

use hashbrown::HashMap;
use kernarg_abi::DWORD;
use kernarg_abi::layout::{SEGMENT_ALIGN, Slot};
use kernarg_abi::preload::Carrier;
use kernarg_ir::{
    Access, Align, Attr, AttrKind, AttrList, AttrSet, Body, Bundle, Call, CallKind, CallingConv, CastOp, DataLayout,
    Entity, Flags, Global, Inst, InstData, MdKind, MemoryAccess, MemoryEffects, MemoryLocation, Module, Op, Tables,
    Type, Value,
};

use super::address::Address;
use super::assemble::Assembler;
use super::parameters::{self, Header};
use super::plan::Change;
use super::reads::{Read, Reader, member_offset};
use crate::facts::{AddressSpace, HIDDEN_POINTER, ModuleFacts, SEGMENT_POINTER};

/// The tag of the operand bundle that keeps a kernel's hidden block alive. See [`anchor_hidden_block`].
const ANCHOR_TAG: &str = "kernarg.hidden_block";

/// Calls of intrinsics that the module may not declare yet, each with its callee's name.
type OpenCalls = Vec<(Inst, &'static str)>;

/// Makes each change to its kernel: to the bodies in parallel, and then to the rest of the module in its order.
pub fn apply(module: &mut Module, facts: &ModuleFacts, changes: &HashMap<Global, Change>) {
    let mut bodies = std::mem::take(&mut module.bodies);
    let edits = bodies.edit(&module.globals, |kernel, body| {
        changes.get(&kernel).map(|change| (kernel, edit_body(module, facts, kernel, body, change)))
    });
    for (kernel, (header, open_calls)) in edits.into_iter().flatten() {
        header.give_to(&mut module.globals[kernel]);
        if let Some(body) = bodies.get_mut(kernel) {
            open_calls.into_iter().for_each(|(call, name)| body.operands_mut(call)[0] = intrinsic(module, name));
        }
    }
    module.bodies = bodies;
}

fn edit_body(
    module: &Module,
    facts: &ModuleFacts,
    kernel: Global,
    body: &mut Body,
    change: &Change,
) -> (Header, OpenCalls) {
    /// About how many instructions rebuild one read.
    const INSTS_PER_READ: usize = 4;
    let room = INSTS_PER_READ * (change.served.len() + change.signature.carriers.len() + 1);
    body.reserve(room, 2 * room);

    let structs = detach_structs(module, kernel, body, change);
    let (header, pieces) = parameters::change(module, kernel, body, change, facts.target(kernel).code_object);
    let mut prelude = Prelude::default();
    if !structs.is_empty() || change.served.iter().any(|read| !matches!(read.reader, Reader::Param)) {
        let assembler = Assembler::new(&module.tables, facts.layout(module), body, &pieces);
        let editor = Editor { assembler, structs: &structs, before: HashMap::new() };
        let Served { values, mut replacements, removed } = editor.serve(&change.served);
        for dead in remove_dead_addresses(module, body, &removed) {
            // Debug records may still name it.
            replacements.push((dead, module.tables.const_poison(body[dead].ty).into()));
        }

        replacements.extend(struct_addresses(module, kernel, body, &structs, &mut prelude));
        if !change.signature.hidden.is_empty() {
            anchor_hidden_block(&module.tables, body, &mut prelude);
        }
        replace(body, replacements);
        insert_at_entry(body, prelude.insts.into_iter().chain(values));
    }
    (header, prelude.open_calls)
}

fn replace(body: &mut Body, replacements: Vec<(Inst, Value)>) {
    let mut by_inst = vec![None; body.inst_count()];
    replacements.into_iter().for_each(|(inst, value)| by_inst[inst.index()] = Some(value));
    body.replace_values(|value| by_inst[value.as_inst()?.index()]);
}

/// Inserts instructions after the static allocas that the body starts with.
fn insert_at_entry(body: &mut Body, insts: impl Iterator<Item = Inst>) {
    let entry = body.entry();
    let is_static_alloca =
        |&&inst: &&Inst| matches!(body[inst].op, Op::Alloca { .. }) && body.operands(inst)[0].as_const().is_some();
    let start = body[entry].insts.iter().take_while(is_static_alloca).count();
    body[entry].insts.splice(start..start, insts);
}

/// A `byref` parameter as it was before it got a carrier.
struct Struct {
    /// What its uses refer to until it is known whether they need an address. It stands in no block.
    stand_in: Inst,
    bytes: Slot,
    pointer_type: Type,
    pointee: Option<Type>,
}

/// Takes the uses away from the parameters that are about to get a carrier.
fn detach_structs(module: &Module, kernel: Global, body: &mut Body, change: &Change) -> Vec<Struct> {
    let (tables, carriers) = (&module.tables, &change.signature.carriers);
    let detach = |&(index, _): &(usize, Carrier)| {
        let (bytes, pointer_type) = (change.params[index].0, body.params[index].ty);
        let stand_in =
            body.add_inst(InstData::new(Op::Freeze, pointer_type), &[tables.const_poison(pointer_type).into()]);
        let pointee = tables.type_attr(tables[module.attrs_of(kernel)].param(index), AttrKind::ByRef);
        Struct { stand_in, bytes, pointer_type, pointee }
    };
    let structs: Vec<Struct> = carriers.iter().map(detach).collect();
    if !structs.is_empty() {
        body.replace_values(|value| match value {
            Value::Param(param) => {
                carriers.iter().position(|(index, _)| *index == param as usize).map(|at| structs[at].stand_in.into())
            }
            _ => None,
        });
    }
    structs
}

/// What is left to do once loads and copies are out of their blocks.
struct Served {
    /// The instructions that make values from parameters. They stand nowhere yet.
    values: Vec<Inst>,
    /// The value of each load.
    replacements: Vec<(Inst, Value)>,
    removed: Vec<Inst>,
}

/// Makes what takes the place of loads and copies.
struct Editor<'a> {
    assembler: Assembler<'a>,
    structs: &'a [Struct],
    /// New instructions that go before an old one.
    before: HashMap<Inst, Vec<Inst>>,
}

impl Editor<'_> {
    fn serve(mut self, reads: &[Read]) -> Served {
        let (mut replacements, mut removed) = (Vec::new(), Vec::new());
        for read in reads {
            match read.reader {
                Reader::Load(load, ref address) => {
                    replacements.push((load, self.load(address, self.assembler.body[load].ty)));
                    removed.push(load);
                }
                Reader::Copy(copy) => {
                    self.copy(copy, read.spans[0]);
                    removed.push(copy);
                }
                Reader::Param | Reader::Memory(_) => {}
            }
        }
        splice(self.assembler.body, &self.before, &removed);
        Served { values: self.assembler.insts, replacements, removed }
    }

    fn insert_before(&mut self, place: Inst, op: Op, ty: Type, operands: &[Value]) -> Value {
        let body = &mut *self.assembler.body;
        let mut data = InstData::new(op, ty);
        data.dbg = body[place].dbg;
        let inst = body.add_inst(data, operands);
        self.before.entry(place).or_default().push(inst);
        inst.into()
    }

    /// The value of a load. A choice between addresses becomes the same choice, at the same place, between values.
    fn load(&mut self, address: &Address, ty: Type) -> Value {
        match address {
            Address::At(offset) => self.assembler.value(*offset, ty),
            Address::Select(choice, arms) => {
                let condition = self.assembler.body.operands(*choice)[0];
                let operands = [condition, self.load(&arms[0], ty), self.load(&arms[1], ty)];
                self.insert_before(*choice, Op::Select, ty, &operands)
            }
            Address::Phi(phi, arms) => {
                let mut operands = self.assembler.body.operands(*phi).to_vec();
                for (index, arm) in arms.iter().enumerate() {
                    // Two edges from one block must bring the same value.
                    let twin = (0..index).find(|earlier| operands[2 * earlier + 1] == operands[2 * index + 1]);
                    operands[2 * index] = twin.map_or_else(|| self.load(arm, ty), |twin| operands[2 * twin]);
                }
                self.insert_before(*phi, Op::Phi, ty, &operands)
            }
        }
    }

    /// Stores `bytes` of the segment where a `memcpy` would have put them.
    fn copy(&mut self, copy: Inst, bytes: Slot) {
        let Assembler { tables, layout, ref body, .. } = self.assembler;
        let Some(call) = body.call(copy) else { return };
        let (target, align) = (call.args[0], tables.align_attr(tables[call.call.attrs].param(0)).unwrap_or(Align::ONE));
        let target_type = body.type_of(tables, target);
        let mut offset = bytes.offset;
        while offset < bytes.end() {
            let (done, left) = (offset - bytes.offset, bytes.end() - offset);
            let ty = match self.structs.iter().find_map(|known| flat_pointer_at(tables, layout, known, offset)) {
                Some(pointer) if layout.store_size(tables, pointer) <= left => pointer,
                _ => tables.int_type(8 << offset.trailing_zeros().min(left.min(DWORD).ilog2())),
            };
            let (value, step) = (self.assembler.value(offset, ty), self.assembler.number(Type::I32, done));
            let place = match done {
                0 => target,
                _ => self.insert_before(copy, Op::GetElementPtr(Type::I8), target_type, &[target, step]),
            };
            self.insert_before(copy, Op::Store(Access::simple(align.at_offset(done))), Type::VOID, &[value, place]);
            offset += layout.store_size(tables, ty);
        }
    }
}

/// The type of the flat pointer that starts at `offset` of the segment, if `known` has one there. Copied as a pointer,
/// it is still known to be global when an optimiser forwards the store.
fn flat_pointer_at(tables: &Tables, layout: &DataLayout, known: &Struct, offset: u64) -> Option<Type> {
    let mut within = offset.checked_sub(known.bytes.offset).filter(|&within| within < known.bytes.size)?;
    let mut ty = known.pointee?;
    while tables.is_aggregate(ty) {
        let index = match tables.struct_body(ty) {
            Some(_) => layout.struct_layout(tables, ty).offsets.iter().rposition(|&start| start <= within)? as u64,
            None => within.checked_div(member_offset(tables, layout, ty, 1))?,
        };
        within -= member_offset(tables, layout, ty, index);
        ty = tables.member_type(ty, index)?;
    }
    (within == 0 && ty == Type::PTR).then_some(ty)
}

/// Puts new instructions `before` old ones, and takes the `removed` ones out.
fn splice(body: &mut Body, before: &HashMap<Inst, Vec<Inst>>, removed: &[Inst]) {
    if !before.is_empty() {
        for index in 0..body.layout.len() {
            let block = body.layout[index];
            let old = std::mem::take(&mut body[block].insts);
            let with_new = |inst| before.get(&inst).into_iter().flatten().copied().chain([inst]);
            body[block].insts = old.into_iter().flat_map(with_new).collect();
        }
    }
    remove(body, removed);
}

fn remove(body: &mut Body, removed: &[Inst]) {
    let mut is_removed = vec![false; body.inst_count()];
    removed.iter().for_each(|inst| is_removed[inst.index()] = true);
    body.retain_insts(|inst, _| !is_removed[inst.index()]);
}

/// Removes the address arithmetic that only the `removed` instructions used, and returns it.
fn remove_dead_addresses(module: &Module, body: &mut Body, removed: &[Inst]) -> Vec<Inst> {
    let inst_operands = |inst| body.operands(inst).iter().filter_map(|operand| operand.as_inst());
    let mut uses = vec![0u32; body.inst_count()];
    body.insts().chain(removed.iter().copied()).flat_map(inst_operands).for_each(|used| uses[used.index()] += 1);
    let is_address = |inst: Inst| match body.call(inst) {
        Some(call) => {
            let name = call.callee_global(&module.tables).map(|callee| module.name_of(callee));
            call.bundles().len() == 0
                && [HIDDEN_POINTER, SEGMENT_POINTER].iter().any(|root| name == Some(root.as_bytes()))
        }
        None => matches!(body[inst].op, Op::GetElementPtr(_) | Op::Cast(_) | Op::Select | Op::Phi),
    };
    let mut dead = Vec::new();
    let mut work = removed.to_vec();
    while let Some(inst) = work.pop() {
        for used in inst_operands(inst) {
            uses[used.index()] -= 1;
            if uses[used.index()] == 0 && is_address(used) {
                dead.push(used);
                work.push(used);
            }
        }
    }
    remove(body, &dead);
    dead
}

/// What goes at the start of the entry block, before the values that are made from parameters.
#[derive(Default)]
struct Prelude {
    insts: Vec<Inst>,
    open_calls: OpenCalls,
}

impl Prelude {
    fn emit(&mut self, body: &mut Body, data: InstData, operands: &[Value]) -> Inst {
        let inst = body.add_inst(data, operands);
        self.insts.push(inst);
        inst
    }

    /// A call of an intrinsic that returns an address in the segment.
    fn call_for_pointer(&mut self, tables: &Tables, body: &mut Body, name: &'static str, attrs: AttrList) -> Inst {
        let call =
            Call { signature: pointer_getter(tables), attrs, conv: CallingConv::default(), kind: CallKind::Plain };
        let data = InstData::new(Op::Call(call), tables.pointer_type(AddressSpace::CONSTANT));
        let inst = self.emit(body, data, &[tables.const_poison(Type::PTR).into()]);
        self.open_calls.push((inst, name));
        inst
    }
}

/// For each struct, what its remaining uses get: its address in the segment.
fn struct_addresses(
    module: &Module,
    kernel: Global,
    body: &mut Body,
    structs: &[Struct],
    prelude: &mut Prelude,
) -> Vec<(Inst, Value)> {
    let (tables, has_debug_info) = (&module.tables, module.globals[kernel].attachment(MdKind::DBG).is_some());
    let mut segment = None;
    let mut address_of = |known: &Struct| {
        if !has_debug_info && !body.insts().any(|inst| body.operands(inst).contains(&known.stand_in.into())) {
            return tables.const_poison(known.pointer_type).into();
        }
        let segment = *segment.get_or_insert_with(|| {
            let aligned = tables.attr_set([Attr::Int(AttrKind::Align, SEGMENT_ALIGN)]);
            prelude.call_for_pointer(tables, body, SEGMENT_POINTER, tables.attr_list(AttrSet::EMPTY, aligned, &[]))
        });
        let step = InstData::with_flags(Op::GetElementPtr(Type::I8), Flags::INBOUNDS, body[segment].ty);
        let offset = tables.const_bits(Type::I64, known.bytes.offset);
        let address = prelude.emit(body, step, &[segment.into(), offset.into()]).into();
        if known.pointer_type == step.ty {
            return address;
        }
        prelude.emit(body, InstData::new(Op::Cast(CastOp::AddrSpaceCast), known.pointer_type), &[address]).into()
    };
    structs.iter().map(|known| (known.stand_in, address_of(known))).collect()
}

/// Adds a call that asks for the hidden block and that no optimiser removes, though it compiles to nothing.
///
/// LLVM's attributor does not count hidden parameters as a use of the block. If the module were optimised again with
/// the loads gone, the block would drop out of the segment and the SGPRs be filled from past its end.
fn anchor_hidden_block(tables: &Tables, body: &mut Body, prelude: &mut Prelude) {
    let effects = MemoryEffects::everywhere(MemoryAccess::None).with(MemoryLocation::Inaccessible, MemoryAccess::Write);
    let function = tables.attr_set([Attr::Int(AttrKind::Memory, effects.0)]);
    let call = prelude.call_for_pointer(tables, body, HIDDEN_POINTER, tables.attr_list(function, AttrSet::EMPTY, &[]));
    body.set_bundles(call, &[Bundle { tag: tables.symbol(ANCHOR_TAG), inputs: 0 }]);
}

/// The type of the intrinsics that return an address in the segment.
fn pointer_getter(tables: &Tables) -> Type {
    tables.function_type(tables.pointer_type(AddressSpace::CONSTANT), &[], false)
}

/// The address of such an intrinsic, which is declared if need be.
fn intrinsic(module: &mut Module, name: &str) -> Value {
    // Every LLVM fills in an intrinsic's attributes, and not every LLVM can read those of version 22.
    let callee = module
        .find_global(name)
        .unwrap_or_else(|| module.declare_function(name.as_bytes(), pointer_getter(&module.tables), AttrList::EMPTY));
    module.globals.address(&module.tables, callee).into()
}
