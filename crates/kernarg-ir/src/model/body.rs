//! The body of a function.
//!
//! What an instruction is stays apart from where it stands: removing one from its block leaves its data behind, and
//! its id valid. There are no use lists. [`Uses`](crate::analysis::Uses) builds them on demand, and
//! [`Body::replace_values`] applies a batch of replacements in one sweep.

use std::ops::{Index, IndexMut, Range};

use hashbrown::HashMap;

use super::{
    Attachment, Block, Call, CallKind, Entity, Global, Inst, InstData, MdKind, Metadata, MetadataRef, Name, Node, Op,
    Symbol, Tables, Type, Value,
};
use crate::Position;

/// A parameter of a definition. Its attributes are in the function's list.
#[derive(Clone, Copy, Debug)]
pub struct Param {
    /// Its type, as in the function's type.
    pub ty: Type,
    /// Its name.
    pub name: Option<Name>,
}

/// What a [`Block`] is.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// Its label.
    pub name: Option<Name>,
    /// Its instructions and debug records, in order.
    pub insts: Vec<Inst>,
    /// Where it was read.
    pub position: Position,
}

/// What a [`MetadataRef`] is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MetadataOperand {
    /// Metadata of the module, constants included.
    Module(Metadata),
    /// A parameter or an instruction's result.
    Local(Value),
    /// `!DIArgList(...)`.
    ArgList(Box<[Value]>),
}

/// An operand bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bundle {
    /// Its tag.
    pub tag: Symbol,
    /// How many of the call's operands are its inputs.
    pub inputs: u32,
}

/// The order of one value's uses, where the input asks for another than the usual: last use first.
#[derive(Clone, Debug)]
pub struct UseOrder {
    /// A parameter, instruction or block.
    pub value: Value,
    /// For each use in the usual order, its place in the wanted one, as `uselistorder` gives it.
    pub places: Box<[u32]>,
}

/// A call with its operands told apart.
#[derive(Clone, Copy)]
pub struct CallView<'a> {
    /// Everything but the operands.
    pub call: Call,
    /// What is called.
    pub callee: Value,
    /// The arguments.
    pub args: &'a [Value],
    /// The blocks that an `invoke` (normal, unwind) or a `callbr` (default, indirect...) goes on to.
    pub targets: &'a [Value],
    bundles: &'a [Bundle],
    bundle_inputs: &'a [Value],
}

impl<'a> CallView<'a> {
    /// The global that is called directly, whatever its type.
    #[inline]
    pub fn callee_global(&self, tables: &Tables) -> Option<Global> {
        tables.global_of(self.callee.as_const()?)
    }

    /// The tag and inputs of each operand bundle.
    pub fn bundles(&self) -> impl ExactSizeIterator<Item = (Symbol, &'a [Value])> + use<'a> {
        let mut rest = self.bundle_inputs;
        self.bundles.iter().map(move |bundle| {
            let inputs;
            (inputs, rest) = rest.split_at(bundle.inputs as usize);
            (bundle.tag, inputs)
        })
    }
}

/// The blocks and instructions of a function definition.
#[derive(Clone, Debug, Default)]
pub struct Body {
    /// The parameters.
    pub params: Vec<Param>,
    /// The blocks in order, from the entry.
    pub layout: Vec<Block>,
    /// The blocks that `blockaddress` constants name.
    pub address_taken: Vec<Block>,
    /// Unusual orders of uses. One that no longer fits its value's uses is ignored.
    pub use_orders: Vec<UseOrder>,
    blocks: Vec<BlockData>,
    insts: Vec<InstData>,
    operands: Vec<Value>,
    attachments: Vec<Attachment>,
    metadata: Vec<MetadataOperand>,
    bundles: HashMap<Inst, Box<[Bundle]>>,
    name_bytes: Vec<u8>,
    name_ends: Vec<u32>,
}

macro_rules! index_by {
    ($($id:ty => $field:ident: $data:ty;)*) => {$(
        impl Index<$id> for Body {
            type Output = $data;

            #[inline]
            fn index(&self, id: $id) -> &$data {
                &self.$field[id.index()]
            }
        }

        impl IndexMut<$id> for Body {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $data {
                &mut self.$field[id.index()]
            }
        }
    )*};
}

index_by! {
    Inst => insts: InstData;
    Block => blocks: BlockData;
    MetadataRef => metadata: MetadataOperand;
}

impl Index<Name> for Body {
    type Output = [u8];

    #[inline]
    fn index(&self, name: Name) -> &[u8] {
        let (text, len) = self.name_and_rest(name);
        &text[..len]
    }
}

impl InstData {
    #[inline]
    fn operand_range(&self) -> Range<usize> {
        self.first_operand as usize..self.first_operand as usize + self.operand_count as usize
    }

    #[inline]
    fn attachment_range(&self) -> Range<usize> {
        self.first_attachment as usize..self.first_attachment as usize + self.attachment_count as usize
    }
}

/// Reading.
impl Body {
    /// The entry block.
    pub fn entry(&self) -> Block {
        self.layout[0]
    }

    /// The instructions and debug records of all blocks, in order.
    #[inline]
    pub fn insts(&self) -> impl DoubleEndedIterator<Item = Inst> + Clone {
        self.layout.iter().flat_map(|&block| self[block].insts.iter().copied())
    }

    /// How many instructions were ever made, for side arrays.
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    /// How many blocks were ever made, for side arrays.
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The operands of an instruction, in the order that its [`Op`] gives.
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Value] {
        &self.operands[self[inst].operand_range()]
    }

    /// The attachments other than `!dbg`, ordered by kind.
    #[inline]
    pub fn attachments(&self, inst: Inst) -> &[Attachment] {
        &self.attachments[self[inst].attachment_range()]
    }

    /// The attachment of one kind, other than `!dbg`.
    pub fn attachment(&self, inst: Inst, kind: MdKind) -> Option<Node> {
        Attachment::find(self.attachments(inst), kind)
    }

    /// The instruction as a call, `invoke` or `callbr`.
    #[inline]
    pub fn call(&self, inst: Inst) -> Option<CallView<'_>> {
        let Op::Call(call) = self[inst].op else { return None };
        let (&callee, rest) = self.operands(inst).split_first()?;
        let target_count = match call.kind {
            CallKind::Invoke => 2,
            CallKind::CallBr => rest.iter().rev().take_while(|value| value.as_block().is_some()).count(),
            _ => 0,
        };
        let (rest, targets) = rest.split_at(rest.len() - target_count);
        let bundles: &[Bundle] = if self.bundles.is_empty() { &[] } else { self.bundles.get(&inst).map_or(&[], |b| b) };
        let input_count: usize = bundles.iter().map(|bundle| bundle.inputs as usize).sum();
        let (args, bundle_inputs) = rest.split_at(rest.len() - input_count);
        Some(CallView { call, callee, args, targets, bundles, bundle_inputs })
    }

    /// The last instruction of a block. Readers see to it that it is a terminator.
    #[inline]
    pub fn terminator(&self, block: Block) -> Inst {
        let insts = &self[block].insts;
        insts[insts.len() - 1]
    }

    /// The blocks that `block` branches to, once for each edge.
    #[inline]
    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + Clone {
        self.operands(self.terminator(block)).iter().filter_map(|value| value.as_block())
    }

    /// The incoming values and blocks of a phi.
    pub fn incoming(&self, phi: Inst) -> impl Iterator<Item = (Value, Block)> {
        self.operands(phi).chunks_exact(2).filter_map(|pair| Some((pair[0], pair[1].as_block()?)))
    }

    /// The type of an operand.
    #[inline]
    pub fn type_of(&self, tables: &Tables, value: Value) -> Type {
        match value {
            Value::Inst(inst) => self[inst].ty,
            Value::Param(index) => self.params[index as usize].ty,
            Value::Const(constant) => tables[constant].ty,
            Value::Block(_) => Type::LABEL,
            Value::Metadata(_) => Type::METADATA,
        }
    }

    /// Every name ever stored, joined, and where each ends.
    pub(crate) fn name_storage(&self) -> (&[u8], &[u32]) {
        (&self.name_bytes, &self.name_ends)
    }

    /// A name followed by all later ones, and its length.
    #[inline]
    pub(crate) fn name_and_rest(&self, name: Name) -> (&[u8], usize) {
        let start = name.index().checked_sub(1).map_or(0, |previous| self.name_ends[previous]) as usize;
        (&self.name_bytes[start..], self.name_ends[name.index()] as usize - start)
    }

    /// The name of a parameter, block or instruction that has one.
    #[inline]
    pub fn name_of(&self, value: Value) -> Option<&[u8]> {
        self.name_id(value).map(|name| &self[name])
    }

    #[inline]
    pub(crate) fn name_id(&self, value: Value) -> Option<Name> {
        match value {
            Value::Inst(inst) => self[inst].name,
            Value::Param(index) => self.params[index as usize].name,
            Value::Block(block) => self[block].name,
            Value::Const(_) | Value::Metadata(_) => None,
        }
    }
}

/// Editing.
impl Body {
    /// Makes an instruction. It stands nowhere until it is put into a block's [`BlockData::insts`].
    #[inline]
    pub fn add_inst(&mut self, data: InstData, operands: &[Value]) -> Inst {
        let (first_operand, operand_count) = (self.operands.len() as u32, operands.len() as u32);
        self.operands.extend_from_slice(operands);
        self.insts.push(InstData { first_operand, operand_count, attachment_count: 0, ..data });
        Inst::new(self.insts.len() - 1)
    }

    /// Makes room for a few more instructions and operands, where adding them would double the arrays.
    pub fn reserve(&mut self, insts: usize, operands: usize) {
        self.insts.reserve_exact(insts);
        self.operands.reserve_exact(operands);
    }

    /// Makes an empty block. It stands nowhere until it is put into [`Self::layout`].
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default());
        Block::new(self.blocks.len() - 1)
    }

    /// Stores a name, which the caller knows to be unused. [`Namer`](crate::analysis::Namer) finds unused ones.
    #[inline]
    pub fn add_name(&mut self, name: &[u8]) -> Name {
        self.name_bytes.extend_from_slice(name);
        self.name_ends.push(self.name_bytes.len() as u32);
        Name::new(self.name_ends.len() - 1)
    }

    /// Wraps metadata as an operand.
    pub fn add_metadata(&mut self, operand: MetadataOperand) -> Value {
        self.metadata.push(operand);
        Value::Metadata(MetadataRef::new(self.metadata.len() - 1))
    }

    /// All metadata that was ever made an operand, to change it.
    pub fn metadata_operands_mut(&mut self) -> &mut [MetadataOperand] {
        &mut self.metadata
    }

    /// The operands of an instruction, to change them one by one.
    #[inline]
    pub fn operands_mut(&mut self, inst: Inst) -> &mut [Value] {
        let range = self[inst].operand_range();
        &mut self.operands[range]
    }

    /// Replaces all operands of an instruction.
    pub fn set_operands(&mut self, inst: Inst, operands: &[Value]) {
        (self[inst].first_operand, self[inst].operand_count) = (self.operands.len() as u32, operands.len() as u32);
        self.operands.extend_from_slice(operands);
    }

    /// Says which of a call's operands are the inputs of which bundles.
    pub fn set_bundles(&mut self, call: Inst, bundles: &[Bundle]) {
        self.bundles.insert(call, bundles.into());
    }

    /// Attaches `node`, in place of any other of its kind.
    #[inline]
    pub fn attach(&mut self, inst: Inst, kind: MdKind, node: Node) {
        if kind == MdKind::DBG {
            self[inst].dbg = Some(node);
            return;
        }
        let old = self[inst].attachment_range();
        match self.attachments[old.clone()].binary_search_by_key(&kind, |attachment| attachment.kind) {
            Ok(at) => self.attachments[old.start + at].node = node,
            Err(at) => {
                if old.end != self.attachments.len() {
                    self[inst].first_attachment = self.attachments.len() as u32;
                    self.attachments.extend_from_within(old);
                }
                self[inst].attachment_count += 1;
                self.attachments.insert(self[inst].first_attachment as usize + at, Attachment { kind, node });
            }
        }
    }

    /// Removes the attachment of one kind, other than `!dbg`.
    pub fn detach(&mut self, inst: Inst, kind: MdKind) {
        let range = self[inst].attachment_range();
        if let Some(at) = self.attachments(inst).iter().position(|attachment| attachment.kind == kind) {
            self.attachments[range][at..].rotate_left(1);
            self[inst].attachment_count -= 1;
        }
    }

    /// Takes the instructions that are not to `keep` out of their blocks.
    pub fn retain_insts(&mut self, mut keep: impl FnMut(Inst, &InstData) -> bool) {
        for block in &mut self.blocks {
            block.insts.retain(|&inst| keep(inst, &self.insts[inst.index()]));
        }
    }

    /// Replaces every operand for which `replacement` has another, inside metadata operands too. It reaches
    /// instructions that stand in no block yet, and does not look at its own results.
    pub fn replace_values(&mut self, mut replacement: impl FnMut(Value) -> Option<Value>) {
        let mut replace = |value: &mut Value| *value = replacement(*value).unwrap_or(*value);
        self.operands.iter_mut().for_each(&mut replace);
        for operand in &mut self.metadata {
            match operand {
                MetadataOperand::Module(_) => {}
                MetadataOperand::ArgList(values) => values.iter_mut().for_each(&mut replace),
                MetadataOperand::Local(value) => {
                    replace(value);
                    if let Value::Const(constant) = *value {
                        *operand = MetadataOperand::Module(Metadata::Const(constant));
                    }
                }
            }
        }
    }

    /// Every instruction ever made, whether or not it stands in a block, to change it.
    pub(crate) fn all_insts_mut(&mut self) -> &mut [InstData] {
        &mut self.insts
    }

    /// The attachments of all instructions, among some that no instruction has any more.
    pub(crate) fn all_attachments(&self) -> &[Attachment] {
        &self.attachments
    }

    /// Lets `change` alter every reference to a metadata node.
    pub(crate) fn change_nodes(&mut self, change: impl Fn(&mut Node)) {
        self.insts.iter_mut().filter_map(|inst| inst.dbg.as_mut()).for_each(&change);
        self.attachments.iter_mut().for_each(|attachment| change(&mut attachment.node));
        for operand in &mut self.metadata {
            if let MetadataOperand::Module(Metadata::Node(node)) = operand {
                change(node);
            }
        }
    }

    /// Gives attachments the kinds that `renumber` says, and sorts them again.
    pub(crate) fn renumber_kinds(&mut self, renumber: impl Fn(MdKind) -> MdKind) {
        self.attachments.iter_mut().for_each(|attachment| attachment.kind = renumber(attachment.kind));
        for inst in self.insts.iter().filter(|inst| inst.attachment_count > 1) {
            self.attachments[inst.attachment_range()].sort_by_key(|attachment| attachment.kind);
        }
    }

    /// Empties the body, and keeps its buffers.
    pub(crate) fn clear(&mut self) {
        if self.blocks.is_empty() {
            self.params.clear();
            self.name_bytes.clear();
            self.name_ends.clear();
        } else {
            *self = Self::default();
        }
    }

    /// Moves the contents into a body with no spare capacity, and keeps the buffers for the next function. Readers
    /// build in one body per thread, so that they neither grow arrays nor waste their tails.
    pub(crate) fn take_exact(&mut self) -> Self {
        fn exact<T>(items: &mut Vec<T>) -> Vec<T> {
            /// Past this size, a copy would cost more than the unused tail, which is never touched.
            const LARGE_BYTES: usize = 1 << 20;
            if size_of_val(items.as_slice()) > LARGE_BYTES {
                return std::mem::take(items);
            }
            let mut exact = Vec::with_capacity(items.len());
            exact.append(items);
            exact
        }
        Self {
            params: exact(&mut self.params),
            layout: exact(&mut self.layout),
            address_taken: exact(&mut self.address_taken),
            use_orders: exact(&mut self.use_orders),
            blocks: exact(&mut self.blocks),
            insts: exact(&mut self.insts),
            operands: exact(&mut self.operands),
            attachments: exact(&mut self.attachments),
            metadata: exact(&mut self.metadata),
            bundles: std::mem::take(&mut self.bundles),
            name_bytes: exact(&mut self.name_bytes),
            name_ends: exact(&mut self.name_ends),
        }
    }
}
