//! Which bytes of the segment a kernel reads, and with which instructions.

use hashbrown::HashMap;
use kernarg_abi::layout::{Layout, Slot};
use kernarg_abi::{KernelFacts, Shape};
use kernarg_ir::analysis::{Use, Uses};
use kernarg_ir::{Block, Body, CastOp, DataLayout, Global, Inst, Module, Op, Tables, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::Cause;
use super::address::{Address, Resolver};
use crate::facts::{AddressSpace, HIDDEN_POINTER, SEGMENT_POINTER};

/// The index of `llvm.memcpy`'s source among a call's operands, of which the callee is the first.
const COPY_SOURCE_OPERAND: u32 = 2;

/// One use of bytes of the segment.
#[derive(Debug)]
pub struct Read {
    /// What reads them.
    pub reader: Reader,
    /// The bytes. There are several spans if a choice between addresses decides which is read.
    pub spans: SmallVec<[Slot; 1]>,
    /// The last constant offset on the way to the address, which tells what a variable index or an escape starts from.
    pub anchor: u64,
    /// Where the load stands, or will once `llc` has made one.
    pub block: Block,
}

/// The ways to read the segment.
#[derive(Debug)]
pub enum Reader {
    /// A use of a parameter that is passed as a value.
    Param,
    /// A load from one of a few known offsets.
    Load(Inst, Address),
    /// A `memcpy` of a known length from a known offset.
    Copy(Inst),
    /// A use that needs the bytes in memory. Its span is all that it might read.
    Memory(Cause),
}

impl Read {
    /// The offset just past the last byte that may be read.
    pub fn end(&self) -> u64 {
        self.spans.iter().map(Slot::end).max().unwrap_or(0)
    }
}

/// What derives from the addresses of structs, of the segment and of the hidden block.
struct Derived {
    /// Each address, with its offset if that is constant.
    offsets: HashMap<Value, Option<u64>>,
    /// The uses that do more than derive another address, each with the bytes that its address started from.
    ends: HashMap<Inst, (Use, Slot)>,
}

/// Finds the reads of the kernels of one module.
pub struct Finder<'a> {
    module: &'a Module,
    layout: &'a DataLayout,
    segment_pointer: Option<Global>,
    hidden_pointer: Option<Global>,
}

impl<'a> Finder<'a> {
    /// A finder that computes offsets by `layout`.
    pub fn new(module: &'a Module, layout: &'a DataLayout) -> Self {
        let [segment_pointer, hidden_pointer] = [SEGMENT_POINTER, HIDDEN_POINTER].map(|name| module.find_global(name));
        Self { module, layout, segment_pointer, hidden_pointer }
    }

    /// The reads in the body of a kernel. Those in its callees are not included.
    pub fn find(&self, body: &Body, facts: &KernelFacts, segment: &Layout) -> Vec<Read> {
        let (tables, uses) = (&self.module.tables, Uses::new(body));
        let mut reads = Vec::new();
        let mut roots = Vec::new();
        for (index, (arg, &slot)) in (0..).zip(facts.args.iter().zip(&segment.args)) {
            if arg.shape == Shape::ByRef {
                roots.push((Value::Param(index), slot));
            } else {
                // Only an aggregate can be used in parts.
                let told_apart = if matches!(arg.shape, Shape::Aggregate(_)) { usize::MAX } else { 1 };
                let users = uses.of(Value::Param(index)).iter().take(told_apart);
                let spans = users.map(|used| self.part_used(body, used.user, index, slot));
                reads.extend(spans.filter(|span| span.size > 0).map(|span| Read {
                    reader: Reader::Param,
                    spans: smallvec![span],
                    anchor: span.offset,
                    block: body.entry(),
                }));
            }
        }
        roots.extend(body.insts().filter_map(|inst| {
            let callee = Some(body.call(inst)?.callee_global(tables)?);
            let whole = (callee == self.segment_pointer).then_some(Slot { offset: 0, size: segment.size });
            Some((inst.into(), whole.or((callee == self.hidden_pointer).then_some(segment.hidden))?))
        }));

        let Derived { offsets, ends } = self.follow(body, &uses, roots);
        if !ends.is_empty() {
            let resolver = Resolver { tables, layout: self.layout, body, offsets: &offsets };
            for &block in &body.layout {
                for (used, origin) in body[block].insts.iter().filter_map(|inst| ends.get(inst)) {
                    let (reader, spans) = self
                        .classify(&resolver, *used)
                        .unwrap_or_else(|cause| (Reader::Memory(cause), smallvec![*origin]));
                    let anchor = anchor(body, &offsets, *used).unwrap_or(origin.offset);
                    reads.push(Read { reader, spans, anchor, block });
                }
            }
        }
        reads
    }

    /// The bytes of the parameter in `slot` that `user` needs.
    fn part_used(&self, body: &Body, user: Inst, param: u32, slot: Slot) -> Slot {
        let (tables, layout) = (&self.module.tables, self.layout);
        let ty = body.params[param as usize].ty;
        let member = || {
            let mut indices = body.operands(user)[1..].iter().map(|index| tables.unsigned_of(index.as_const()?));
            indices.try_fold((ty, 0u64), |(outer, offset), index| {
                let within = member_offset(tables, layout, outer, index?);
                Some((tables.member_type(outer, index?)?, offset.saturating_add(within)))
            })
        };
        let (ty, within) = (body[user].op == Op::ExtractValue).then(member).flatten().unwrap_or((ty, 0));
        Slot { offset: slot.offset.saturating_add(within), size: layout.store_size(tables, ty) }
    }

    fn follow(&self, body: &Body, uses: &Uses, roots: Vec<(Value, Slot)>) -> Derived {
        let mut offsets: HashMap<_, _> = roots.iter().map(|&(root, slot)| (root, Some(slot.offset))).collect();
        let mut ends = HashMap::new();
        let mut work = roots;
        while let Some((address, origin)) = work.pop() {
            for &used in uses.of(address) {
                let user = &body[used.user];
                let space = self.module.tables.address_space(user.ty);
                let step = match (user.op, space) {
                    (Op::GetElementPtr(source), Some(space)) => {
                        let indices = &body.operands(used.user)[1..];
                        self.layout.constant_gep_offset(&self.module.tables, space, source, indices)
                    }
                    (
                        Op::Cast(CastOp::AddrSpaceCast | CastOp::BitCast),
                        Some(AddressSpace::FLAT | AddressSpace::GLOBAL | AddressSpace::CONSTANT),
                    ) => Some(0),
                    (Op::Select | Op::Phi, _) => None,
                    (Op::ICmp(_), _) => continue,
                    (Op::Load(access), _) if access.is_simple() && uses.of(used.user).is_empty() => continue,
                    _ => {
                        // An instruction with two such operands is no plain read of either.
                        let end = ends.entry(used.user).or_insert((used, origin));
                        end.0.operand = end.0.operand.min(used.operand);
                        continue;
                    }
                };
                let offset = offsets[&address].zip(step).map(|(base, step)| base.wrapping_add_signed(step));
                if offsets.insert(used.user.into(), offset).is_none() {
                    work.push((used.user.into(), origin));
                }
            }
        }
        Derived { offsets, ends }
    }

    fn classify(&self, resolver: &Resolver<'_>, used: Use) -> Result<(Reader, SmallVec<[Slot; 1]>), Cause> {
        let (tables, body) = (resolver.tables, resolver.body);
        let pointer = body.operands(used.user)[used.operand as usize];
        match body[used.user].op {
            Op::Load(access) if !access.is_simple() => Err(Cause::LoadKind),
            Op::Load(_) => {
                let address = resolver.resolve(pointer).ok_or(Cause::VariableIndex)?;
                let size = self.layout.store_size(tables, body[used.user].ty);
                let spans = address.offsets().into_iter().map(|offset| Slot { offset, size }).collect();
                Ok((Reader::Load(used.user, address), spans))
            }
            _ => {
                let length = self.copy_length(body, used.user).filter(|_| used.operand == COPY_SOURCE_OPERAND);
                let size = length.ok_or(Cause::AddressEscapes)?;
                let offset = resolver.offsets[&pointer].ok_or(Cause::VariableIndex)?;
                Ok((Reader::Copy(used.user), smallvec![Slot { offset, size }]))
            }
        }
    }

    /// The length of a plain `memcpy`, if that is what `inst` is and the length is a constant.
    fn copy_length(&self, body: &Body, inst: Inst) -> Option<u64> {
        let (tables, call) = (&self.module.tables, body.call(inst)?);
        let is_copy = self.module.name_of(call.callee_global(tables)?).starts_with(b"llvm.memcpy.");
        let &[_, _, length, volatile] = call.args else { return None };
        let is_plain = body.type_of(tables, volatile) == Type::I1 && tables.is_zero(volatile.as_const()?);
        tables.unsigned_of(length.as_const()?).filter(|_| is_copy && is_plain && call.targets.is_empty())
    }
}

/// The offset of the nearest address that is constant, going back through `getelementptr`s and casts.
fn anchor(body: &Body, offsets: &HashMap<Value, Option<u64>>, used: Use) -> Option<u64> {
    const MOST_STEPS: usize = 16;
    let base = |address: &Value| body.operands(address.as_inst()?).first().copied();
    let chain = std::iter::successors(Some(body.operands(used.user)[used.operand as usize]), base);
    chain.take(MOST_STEPS).find_map(|address| *offsets.get(&address)?)
}

/// The offset of a member within a struct or an array.
pub fn member_offset(tables: &Tables, layout: &DataLayout, aggregate: Type, index: u64) -> u64 {
    match tables.struct_body(aggregate) {
        Some(_) => layout.struct_layout(tables, aggregate).offsets[index as usize],
        None => tables.member_type(aggregate, 0).map_or(0, |ty| layout.alloc_size(tables, ty).saturating_mul(index)),
    }
}
