//! Writes the instructions of a [`Recipe`] into a body, under the names that LLVM gives them.

use hashbrown::HashMap;
use kernarg_ir::analysis::Namer;
use kernarg_ir::{
    Access, BinaryOp, Body, Call, CallKind, CallingConv, CastOp, Const, Flags, Global, Inst, InstData, Module, Node,
    Op, Tables, Type, Value,
};
use smallvec::{SmallVec, smallvec};

use super::recipe::{Attachments, Claims, Fetch, Form, Recipe};
use crate::facts::AddressSpace;

/// What every lowered kernel of a module refers to.
pub struct Common {
    intrinsic: Const,
    intrinsic_type: Type,
    address_type: Type,
    /// `<i32 0, i32 1, i32 2>`.
    first_three: Const,
    metadata: HashMap<Claims, Attachments>,
}

impl Common {
    /// `intrinsic` returns the segment's address.
    pub fn new(module: &Module, intrinsic: Global, metadata: HashMap<Claims, Attachments>) -> Self {
        let tables = &module.tables;
        let lanes = [0, 1, 2].map(|lane| tables.const_bits(Type::I32, lane));
        Self {
            intrinsic: module.globals.address(tables, intrinsic),
            intrinsic_type: module.globals[intrinsic].value_type,
            address_type: tables.pointer_type(AddressSpace::CONSTANT),
            first_three: tables.const_aggregate(tables.vector_type(3, Type::I32), &lanes),
            metadata,
        }
    }
}

/// Lowers the used arguments of the kernel named `kernel`.
pub fn lower(tables: &Tables, common: &Common, recipe: &Recipe, kernel: &[u8], body: &mut Body) {
    let fetches = used_fetches(body, recipe);
    let (at, dbg) = insertion_point(body);
    let most_insts = 1 + fetches.iter().flatten().map(|fetch| fetch.form.most_instructions()).sum::<usize>();
    body.reserve(most_insts, 2 * most_insts);
    let namer = Namer::for_marked_names(body, &[b".kernarg", b".load"]);
    let mut emitter = Emitter { tables, common, body, namer, dbg, insts: Vec::with_capacity(most_insts) };

    let segment = emitter.segment(recipe, kernel);
    let value = |(index, fetch): (usize, Option<&Fetch>)| Some(emitter.argument(segment, index, fetch?).into());
    let values: SmallVec<[Option<Value>; 16]> = fetches.into_iter().enumerate().map(value).collect();

    let (insts, entry) = (emitter.insts, body.entry());
    body[entry].insts.splice(at..at, insts);
    if values.iter().any(Option::is_some) {
        body.replace_values(|value| if let Value::Param(index) = value { values[index as usize] } else { None });
    }
}

/// How to fetch each parameter, if `recipe` can and an instruction uses it.
fn used_fetches<'a>(body: &Body, recipe: &'a Recipe) -> SmallVec<[Option<&'a Fetch>; 16]> {
    let mut used = smallvec![None; body.params.len()];
    let mut unseen = recipe.args.iter().flatten().count();
    for &block in &body.layout {
        if unseen == 0 {
            break;
        }
        for &operand in body[block].insts.iter().flat_map(|&inst| body.operands(inst)) {
            if let Value::Param(index) = operand
                && let Some(fetch) = &recipe.args[index as usize]
                && Option::replace(&mut used[index as usize], fetch).is_none()
            {
                unseen -= 1;
            }
        }
    }
    used
}

/// The place in the entry block after its leading static allocas, and the location of the instruction there.
fn insertion_point(body: &Body) -> (usize, Option<Node>) {
    let is_static_alloca = |inst: Inst| {
        matches!(body[inst].op, Op::Alloca { in_alloca: false, .. }) && body.operands(inst)[0].as_const().is_some()
    };
    let insts = &body[body.entry()].insts;
    let at = insts.iter().take_while(|&&inst| body[inst].op.is_debug_record() || is_static_alloca(inst)).count();
    // At the very start of a block, LLVM inserts before the debug records; elsewhere after them.
    let has_allocas = insts[..at].iter().any(|&inst| is_static_alloca(inst));
    (if has_allocas { at } else { 0 }, body[insts[at]].dbg)
}

struct Emitter<'a> {
    tables: &'a Tables,
    common: &'a Common,
    body: &'a mut Body,
    namer: Namer,
    dbg: Option<Node>,
    insts: Vec<Inst>,
}

impl Emitter<'_> {
    fn push(&mut self, op: Op, ty: Type, operands: &[Value]) -> Inst {
        let mut data = InstData::new(op, ty);
        data.dbg = self.dbg;
        let inst = self.body.add_inst(data, operands);
        self.insts.push(inst);
        inst
    }

    fn named(&mut self, inst: Inst, stem: &[u8], suffix: &str) -> Inst {
        self.body[inst].name = Some(self.namer.fresh(self.body, &[stem, suffix.as_bytes()]));
        inst
    }

    fn segment(&mut self, recipe: &Recipe, kernel: &[u8]) -> Inst {
        let (signature, attrs) = (self.common.intrinsic_type, recipe.segment_attrs);
        let call = Call { signature, attrs, conv: CallingConv::C, kind: CallKind::Plain };
        let segment = self.push(Op::Call(call), self.common.address_type, &[self.common.intrinsic.into()]);
        self.named(segment, kernel, ".kernarg.segment")
    }

    /// Emits what takes the place of parameter `index`.
    fn argument(&mut self, segment: Inst, index: usize, fetch: &Fetch) -> Inst {
        let ty = self.body.params[index].ty;
        let name = SmallVec::<[u8; 64]>::from_slice(self.body.name_of(Value::Param(index as u32)).unwrap_or_default());
        let suffix = match fetch.form {
            Form::Address => ".byval.kernarg.offset",
            Form::PartOfDword { .. } => ".kernarg.offset.align.down",
            Form::Whole | Form::ThreeOfFour(_) => ".kernarg.offset",
        };
        let address_type = self.common.address_type;
        let address = self.push(Op::GetElementPtr(Type::I8), address_type, &[segment.into(), fetch.offset.into()]);
        self.body[address].flags = Flags::INBOUNDS;
        self.named(address, &name, suffix);

        let value = match fetch.form {
            Form::Address if ty == address_type => return address,
            Form::Address => return self.push(Op::Cast(CastOp::AddrSpaceCast), ty, &[address.into()]),
            Form::Whole => self.load(address, ty, fetch),
            Form::PartOfDword { shift, narrow } => {
                let mut bits = self.load(address, Type::I32, fetch);
                if let Some(shift) = shift {
                    bits = self.push(Op::Binary(BinaryOp::LShr), Type::I32, &[bits.into(), shift.into()]);
                }
                let bits = self.push(Op::Cast(CastOp::Trunc), narrow, &[bits.into()]);
                if narrow == ty {
                    return bits;
                }
                self.push(Op::Cast(CastOp::BitCast), ty, &[bits.into()])
            }
            Form::ThreeOfFour(wide) => {
                let (four, unused) = (self.load(address, wide, fetch), self.tables.const_poison(wide));
                self.push(Op::ShuffleVector, ty, &[four.into(), unused.into(), self.common.first_three.into()])
            }
        };
        self.named(value, &name, ".load")
    }

    fn load(&mut self, address: Inst, ty: Type, fetch: &Fetch) -> Inst {
        let load = self.push(Op::Load(Access::simple(fetch.align)), ty, &[address.into()]);
        self.common.metadata[&fetch.claims]
            .iter()
            .for_each(|attachment| self.body.attach(load, attachment.kind, attachment.node));
        load
    }
}
