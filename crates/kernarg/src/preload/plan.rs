//! What to do with each kernel.

use kernarg_abi::hidden::{self, HiddenArg};
use kernarg_abi::layout::{Layout, Slot};
use kernarg_abi::target::{LlvmVersion, Os};
use kernarg_abi::user_sgprs::UserInput;
use kernarg_abi::{ImplicitInputs, KernelAbi, KernelFacts};
use kernarg_ir::{AttrKind, AttrSet, Body, CallingConv, DataLayout, Global, Module, Op, Type, intrinsics};

use super::assemble::can_assemble;
use super::reads::{Finder, Read, Reader};
use super::search::Search;
use super::signature::{Constraints, Role, Signature};
use super::{Cause, KernelOutcome, Remaining};
use crate::facts::{self, AddressSpace, ModuleFacts};
use crate::passes::calls::{Call, CallGraph};
use crate::passes::needs::Needs;

/// Attributes that would not hold for a pointer that a load from the segment stood for.
const POINTER_PROMISES: [AttrKind; 6] = [
    AttrKind::NoAlias,
    AttrKind::ReadNone,
    AttrKind::ReadOnly,
    AttrKind::WriteOnly,
    AttrKind::NoCapture,
    AttrKind::Captures,
];

/// The edit of one kernel.
pub struct Change {
    pub signature: Signature,
    /// The inputs whose `"amdgpu-no-*"` attributes are added.
    pub waived: ImplicitInputs,
    /// The slot of each parameter that the kernel has now, with what it is good for.
    pub params: Vec<(Slot, Role)>,
    /// Where the hidden block starts.
    pub hidden_offset: u64,
    /// The reads that come from SGPRs.
    pub served: Vec<Read>,
}

/// Plans the kernels of one module.
pub struct Planner<'a> {
    pub module: &'a Module,
    /// As `llc` sees them.
    pub facts: &'a ModuleFacts,
    pub graph: &'a CallGraph,
    pub needs: &'a Needs,
    /// Whether the LLVM in `facts` is known to be the one that compiles the module.
    pub knows_llvm: bool,
    /// The most dwords to preload.
    pub most_dwords: u32,
    /// See [`Options::is_before_link`](super::Options::is_before_link).
    pub is_before_link: bool,
}

impl Planner<'_> {
    fn layout(&self) -> &DataLayout {
        self.facts.layout(self.module)
    }

    /// What becomes of a kernel, with the edit that it takes unless it stays as it is.
    pub fn plan(&self, kernel: Global, body: &Body) -> (KernelOutcome, Option<Change>) {
        let mut original = self.facts.kernel(self.module, kernel);
        original.uses_stack = !original.target.llvm.has_flat_scratch_attribute() && self.may_use_stack(body);
        let abi = KernelAbi::new(&original);
        let mut reads = Finder::new(self.module, self.layout()).find(body, &original, &abi.layout);
        let roles = self.roles(kernel, body, &reads);
        let facts = without_idle_inputs(&original, self.needs.of(kernel));
        let constraints = self.constraints(kernel, body, &facts, &abi, &roles, &reads);
        let choice = Search::new(&self.module.tables, self.layout(), body, constraints, &reads).choose(&abi);

        let mut outcome = KernelOutcome {
            name: String::from_utf8_lossy(self.module.name_of(kernel)).into_owned(),
            changed: choice.signature.is_some(),
            facts: choice.signature.as_ref().map_or_else(|| original.clone(), |signature| signature.apply(&facts)),
            kinds: facts::described_arguments(self.module, kernel).iter().map(|arg| arg.kind).collect(),
            preload_length: choice.length,
            remaining: choice.remaining,
        };
        if abi.layout.hidden.size > 0 && self.callees(kernel).any(|call| self.may_read_hidden_block(call)) {
            outcome.remaining.push(Remaining { bytes: abi.layout.hidden, cause: Cause::Callee });
        }
        let mut is_served = choice.served.into_iter();
        reads.retain(|_| is_served.next() == Some(true));
        let change = choice.signature.map(|signature| Change {
            signature,
            waived: original.inputs - facts.inputs,
            params: abi.layout.args.into_iter().zip(roles).collect(),
            hidden_offset: abi.layout.hidden.offset,
            served: reads,
        });
        (outcome, change)
    }

    fn constraints<'k>(
        &self,
        kernel: Global,
        body: &Body,
        facts: &'k KernelFacts,
        abi: &'k KernelAbi,
        roles: &'k [Role],
        reads: &[Read],
    ) -> Constraints<'k> {
        let refusal = self.refusal(kernel, facts);
        let inlined = || self.callees(kernel).filter(|call| self.is_inlined_by_llc(call));
        let has_alloca = || body.insts().any(|inst| matches!(body[inst].op, Op::Alloca { .. }));
        let inlines_hidden_reads = inlined().any(|call| self.may_read_hidden_block(call));
        let is_unsettled = self.is_before_link && self.may_change_in_link(kernel, facts);
        Constraints {
            facts,
            segment: &abi.layout,
            roles,
            refusal,
            most_dwords: if refusal.is_some() { 0 } else { self.most_dwords.max(abi.selection.length) },
            llvm: self.knows_llvm.then_some(facts.target.llvm),
            may_regain_dispatch_ptr: !facts.inputs.contains(ImplicitInputs::DISPATCH_PTR)
                && (is_unsettled || inlined().next().is_some() || has_alloca()),
            is_unsettled,
            inlines_hidden_reads,
            hidden_loads: if inlines_hidden_reads {
                HiddenArg::PRELOADABLE.into()
            } else {
                hidden_loads(reads, &abi.layout)
            },
        }
    }

    /// Why nothing more may be preloaded, whatever the arguments are.
    fn refusal(&self, kernel: Global, facts: &KernelFacts) -> Option<Cause> {
        let function = self.module.globals[kernel].as_function()?;
        let is_ordinary = function.conv == CallingConv::AMDGPU_KERNEL && function.prologue.is_none();
        let is_direct = |call: &Call| {
            let site = self.module.bodies.get(call.caller).and_then(|body| body.call(call.inst));
            site.is_some_and(|site| site.callee.as_const().is_some())
        };
        let refusals = [
            // Before LLVM 21, one OpenCL kernel could call another.
            (self.graph.calls_to(kernel).iter().any(is_direct), Cause::Called),
            (!facts.target.can_preload(), Cause::Processor),
            (facts.target.os != Os::Hsa || !is_ordinary, Cause::NotHsa),
            (facts.target.llvm < LlvmVersion::OLDEST, Cause::OldLlvm),
        ];
        refusals.into_iter().find(|(holds, _)| *holds).map(|(_, cause)| cause)
    }

    fn roles(&self, kernel: Global, body: &Body, reads: &[Read]) -> Vec<Role> {
        let (tables, layout) = (&self.module.tables, self.layout());
        let escapes = reads.iter().any(|read| matches!(read.reader, Reader::Memory(Cause::AddressEscapes)));
        let role = |ty: Type, attrs: AttrSet| match tables.type_attr(attrs, AttrKind::ByRef) {
            Some(pointee) => {
                // The metadata shows `noalias`, a pointer in the struct's place, and a pointer to LDS.
                let shows = tables.has_attr(attrs, AttrKind::NoAlias) || tables.address_space(pointee).is_some();
                match tables.address_space(ty) {
                    Some(AddressSpace::CONSTANT) if !shows => Role::Struct,
                    // Through these, whatever gets the address could write to the struct.
                    Some(AddressSpace::FLAT | AddressSpace::GLOBAL) if !shows && !escapes => Role::Struct,
                    _ => Role::Fixed,
                }
            }
            None => {
                let is_number = tables.number_bits(ty).is_some() || tables.address_space(ty).is_some();
                let fills_slot = layout.size_in_bits(tables, ty) == layout.alloc_size(tables, ty).saturating_mul(8);
                let promises = POINTER_PROMISES.iter().any(|&kind| tables.has_attr(attrs, kind));
                let is_piece = is_number && fills_slot && !promises && can_assemble(tables, layout, ty);
                if is_piece { Role::Piece } else { Role::Fixed }
            }
        };
        let attrs = &tables[self.module.attrs_of(kernel)];
        body.params.iter().enumerate().map(|(index, param)| role(param.ty, attrs.param(index))).collect()
    }

    /// Whether the body has an alloca, or calls anything but an intrinsic.
    fn may_use_stack(&self, body: &Body) -> bool {
        let is_intrinsic = |callee| self.module.name_of(callee).starts_with(intrinsics::PREFIX.as_ref());
        body.insts().any(|inst| match body.call(inst) {
            Some(call) => !call.callee_global(&self.module.tables).is_some_and(is_intrinsic),
            None => matches!(body[inst].op, Op::Alloca { .. }),
        })
    }

    /// Whether inlining may bring the kernel an alloca, or a view of the whole program may show that it can do without
    /// a hidden argument.
    fn may_change_in_link(&self, kernel: Global, facts: &KernelFacts) -> bool {
        !self.graph.calls_from(kernel).is_empty()
            || hidden::listed(facts).iter().any(|(field, _)| field.input().is_some())
    }

    /// The kernel's calls of functions that the module defines.
    fn callees(&self, kernel: Global) -> impl Iterator<Item = &Call> {
        self.graph.calls_from(kernel).iter().filter(|call| self.module.bodies.get(call.callee).is_some())
    }

    fn may_read_hidden_block(&self, call: &Call) -> bool {
        self.needs.of(call.callee).contains(ImplicitInputs::IMPLICITARG_PTR)
    }

    fn is_inlined_by_llc(&self, call: &Call) -> bool {
        let (module, tables) = (self.module, &self.module.tables);
        let site = module.bodies.get(call.caller).and_then(|body| body.call(call.inst));
        let mut sets =
            site.map(|site| tables[site.call.attrs].function).into_iter().chain([module.function_attrs(call.callee)]);
        sets.any(|attrs| tables.has_attr(attrs, AttrKind::AlwaysInline))
    }
}

/// `facts` without the inputs that take user SGPRs and are not `needed`. One that the metadata lists stays.
fn without_idle_inputs(facts: &KernelFacts, needed: ImplicitInputs) -> KernelFacts {
    let mut facts = facts.clone();
    let idle = facts.inputs - needed;
    for input in UserInput::ALL.into_iter().filter_map(UserInput::implicit_input).filter(|&input| idle.contains(input))
    {
        if hidden::listed(&facts).iter().all(|(field, _)| field.input() != Some(input)) {
            facts.inputs -= input;
        }
    }
    facts
}

/// The fields of [`HiddenArg::PRELOADABLE`] that `reads` may touch.
fn hidden_loads(reads: &[Read], segment: &Layout) -> Vec<HiddenArg> {
    let loads = reads.iter().filter(|read| !matches!(read.reader, Reader::Param));
    let spans: Vec<Slot> =
        loads.flat_map(|read| &read.spans).copied().filter(|span| span.end() > segment.hidden.offset).collect();
    let mut start = segment.hidden.offset;
    let is_touched = |field: &HiddenArg| {
        let bytes = start..start.saturating_add(field.size());
        start = bytes.end;
        spans.iter().any(|span| span.offset < bytes.end && bytes.start < span.end())
    };
    HiddenArg::PRELOADABLE.into_iter().filter(is_touched).collect()
}
