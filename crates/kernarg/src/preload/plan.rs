//! Choosing a kernel's signature.

use std::cmp::Reverse;

use kernarg_abi::hidden::{self, HiddenArg};
use kernarg_abi::layout::{Layout, Slot};
use kernarg_abi::preload::Plan;
use kernarg_abi::target::{LlvmVersion, Os};
use kernarg_abi::user_sgprs::UserInput;
use kernarg_abi::{ImplicitInputs, KernelAbi, KernelFacts, Shape};
use kernarg_ir::{AttrKind, AttrSet, Body, CallingConv, DataLayout, Global, Module, Op, Type};

use super::assemble::can_assemble;
use super::reads::{Finder, Read, Reader};
use super::signature::{Constraints, Role, Signature, Window, is_avoidable};
use super::{Cause, KernelOutcome, Remaining, cost};
use crate::facts::{self, AddressSpace, ModuleFacts};
use crate::passes::calls::{Call, CallGraph};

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
    pub facts: &'a ModuleFacts,
    pub finder: Finder<'a>,
    /// The LLVM that will compile the module, if it is known.
    pub llvm: Option<LlvmVersion>,
    pub most_dwords: u32,
    pub is_before_link: bool,
    pub graph: &'a CallGraph,
}

/// A signature that may be used.
struct Candidate {
    signature: Signature,
    window: Window,
}

impl Planner<'_> {
    fn layout(&self) -> &DataLayout {
        self.facts.layout(self.module)
    }

    /// The plan for a kernel that needs no more than the inputs `needed`.
    pub fn plan(&self, kernel: Global, body: &Body, needed: ImplicitInputs) -> (KernelOutcome, Option<Change>) {
        let original = self.facts.kernel(self.module, kernel);
        let abi = KernelAbi::new(&original);
        let mut reads = self.finder.find(body, &original, &abi.layout);
        let roles = self.roles(kernel, body, &reads);
        let facts = without_idle_inputs(&original, needed);
        let refusal = self.refusal(kernel, &facts);
        let is_unsettled = self.is_before_link && self.may_change_in_link(kernel, &facts);
        let constraints = Constraints {
            facts: &facts,
            segment: &abi.layout,
            roles: &roles,
            most_dwords: if refusal.is_some() { 0 } else { self.most_dwords.max(abi.selection.length) },
            has_new_llvm: self
                .llvm
                .is_some_and(|llvm| llvm.has_hidden_parameters() && llvm.reads_preloaded_aggregates()),
            may_regain_dispatch_ptr: is_unsettled || self.may_have_allocas(body),
            is_unsettled,
            hidden_loads: hidden_loads(&reads, &abi.layout),
        };
        let search = Search { planner: self, body, constraints: &constraints, reads: &reads };

        let marked = original.args.iter().take_while(|arg| arg.inreg && arg.shape != Shape::ByRef).count();
        let present = Signature { marked, ..Signature::default() };
        // As the kernel stands, only the uses of its parameters come from SGPRs.
        let present_window = constraints.window(&present, &abi.layout, &abi.selection);
        let present_window = Window { available: Default::default(), ..present_window };
        let is_miscompiled = abi.hazards.iter().copied().any(is_avoidable);
        let base = match refusal {
            Some(Cause::Called) => Err(Cause::Called),
            Some(cause) if !is_miscompiled => Err(cause),
            _ => search.base(present.clone()),
        };
        let is_gain = |best: &Candidate| {
            let leaves_hidden_to_llc =
                best.signature.marked > marked && search.served(best.window) == search.served(present_window);
            is_miscompiled || leaves_hidden_to_llc || search.served(best.window) > search.served(present_window)
        };
        let best = base.as_ref().ok().map(|base| search.best(base)).filter(is_gain);

        let window = best.as_ref().map_or(present_window, |best| best.window);
        let base = refusal.map_or(base, Err);
        let remaining = search.remaining(window, base.as_ref().map(|base| &base.signature).map_err(|cause| *cause));
        let outcome = |facts, changed| KernelOutcome {
            name: String::from_utf8_lossy(self.module.name_of(kernel)).into_owned(),
            changed,
            facts,
            kinds: facts::described_arguments(self.module, kernel).iter().map(|arg| arg.kind).collect(),
            preload_length: window.length,
            remaining,
        };
        let Some(Candidate { signature, .. }) = best else { return (outcome(original, false), None) };
        reads.retain(|read| self.serves(body, window, read));
        let outcome = outcome(signature.apply(&facts), true);
        let params = abi.layout.args.iter().copied().zip(roles).collect();
        let (waived, hidden_offset) = (original.inputs - facts.inputs, abi.layout.hidden.offset);
        (outcome, Some(Change { signature, waived, params, hidden_offset, served: reads }))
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
                // The metadata shows both `noalias` and a pointer in the struct's place.
                let shows = tables.has_attr(attrs, AttrKind::NoAlias) || tables.address_space(pointee).is_some();
                let may_be_written = escapes && tables.address_space(ty) != Some(AddressSpace::CONSTANT);
                if shows || may_be_written { Role::Fixed } else { Role::Struct }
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

    /// Whether inlining may bring the kernel an alloca, or a view of the whole program may show that it can do without
    /// a hidden argument.
    fn may_change_in_link(&self, kernel: Global, facts: &KernelFacts) -> bool {
        !self.graph.calls_from(kernel).is_empty()
            || hidden::listed(facts).iter().any(|(field, _)| field.input().is_some())
    }

    /// Whether the kernel has an alloca, or may get one when `llc` inlines a callee.
    fn may_have_allocas(&self, body: &Body) -> bool {
        let (module, tables) = (self.module, &self.module.tables);
        let is_forced = |attrs| tables.has_attr(attrs, AttrKind::AlwaysInline);
        body.insts().any(|inst| match body[inst].op {
            Op::Alloca { .. } => true,
            Op::Call(call) => body.call(inst).and_then(|call| call.callee_global(tables)).is_some_and(|callee| {
                module.bodies.get(callee).is_some()
                    && (is_forced(module.function_attrs(callee)) || is_forced(tables[call.attrs].function))
            }),
            _ => false,
        })
    }

    fn serves(&self, body: &Body, window: Window, read: &Read) -> bool {
        let is_available = || read.spans.iter().all(|&span| window.available.contains(span));
        match read.reader {
            Reader::Param => read.spans.iter().all(|&span| window.preloaded.contains(span)),
            Reader::Load(load, _) => is_available() && can_assemble(&self.module.tables, self.layout(), body[load].ty),
            Reader::Copy(_) => is_available(),
            Reader::Memory(_) => false,
        }
    }
}

/// The search among the signatures of one kernel.
struct Search<'a> {
    planner: &'a Planner<'a>,
    body: &'a Body,
    constraints: &'a Constraints<'a>,
    reads: &'a [Read],
}

impl Search<'_> {
    fn unserved(&self, window: Window) -> impl Iterator<Item = &Read> {
        self.reads.iter().filter(move |read| !self.planner.serves(self.body, window, read))
    }

    fn served(&self, window: Window) -> usize {
        self.reads.len() - self.unserved(window).count()
    }

    fn admit(&self, signature: Signature) -> Result<Candidate, Cause> {
        Ok(Candidate { window: self.constraints.admit(&signature)?, signature })
    }

    /// The signature to extend: the present one if LLVM gets that right, and otherwise one without marks.
    fn base(&self, present: Signature) -> Result<Candidate, Cause> {
        // Hidden parameters cannot go back to memory.
        let has_hidden = self.constraints.facts.args.iter().any(|arg| arg.hidden);
        self.admit(present).or_else(|cause| match has_hidden {
            true => Err(cause),
            false => self.admit(Signature { drops_marks: true, ..Signature::default() }),
        })
    }

    fn reaching(&self, base: &Signature, end: u64) -> Result<Candidate, Cause> {
        self.admit(self.constraints.reaching(base, end)?)
    }

    /// The extension of `base` that leaves the fewest loads, and of those the shortest that serves the most reads.
    fn best(&self, base: &Candidate) -> Candidate {
        let (facts, budget_end) = (self.constraints.facts, self.constraints.budget_end());
        let wanted = self.unserved(base.window).filter(|read| !matches!(read.reader, Reader::Memory(_)));
        let mut ends: Vec<u64> = wanted.map(Read::end).filter(|&end| end <= budget_end).collect();
        ends.sort_unstable();
        ends.dedup();

        // What LLVM's own pass can preload is always taken, so that the estimate never makes a kernel worse than that.
        let by_llvm = Plan::new(facts, u32::MAX);
        let sure_end = by_llvm.stop.map_or(u64::MAX, |_| self.constraints.segment.args[by_llvm.marked].offset);
        let mut best = Candidate { signature: base.signature.clone(), window: base.window };
        let score = |candidate: &Candidate| {
            let left = || self.unserved(candidate.window);
            (
                Reverse(left().filter(|read| read.end() <= sure_end).count()),
                Reverse(cost::loads(left())),
                Reverse(left().count()),
            )
        };
        let mut best_score = score(&best);
        for candidate in ends.into_iter().filter_map(|end| self.reaching(&base.signature, end).ok()) {
            let candidate_score = score(&candidate);
            if candidate_score > best_score {
                (best, best_score) = (candidate, candidate_score);
            }
        }
        self.left_to_llc(base, &best, &by_llvm).unwrap_or(best)
    }

    /// Only `llc` knows whether the dispatch pointer comes back. If a hidden argument depends on that, all arguments are
    /// marked and none is appended, so that its own pass appends those that fit.
    fn left_to_llc(&self, base: &Candidate, best: &Candidate, by_llvm: &Plan) -> Option<Candidate> {
        let Constraints { facts, segment, has_new_llvm, may_regain_dispatch_ptr, .. } = *self.constraints;
        if !(may_regain_dispatch_ptr && has_new_llvm && facts.target.llvm.has_preload_pass()) {
            return None;
        }
        let field = |span: &Slot| HiddenArg::preloadable_at(span.offset.checked_sub(segment.hidden.offset)?, span.size);
        let plain =
            self.unserved(best.window).filter(|read| matches!(read.reader, Reader::Load(..)) && read.spans.len() == 1);
        if by_llvm.hidden_parameters(plain.filter_map(|read| field(&read.spans[0]))).is_empty() {
            return None;
        }
        self.admit(Signature { marked: facts.args.len(), ..base.signature.clone() }).ok()
    }

    /// The reads that `window` leaves in memory, each with the reason why `base` was not extended to it.
    fn remaining(&self, window: Window, base: Result<&Signature, Cause>) -> Vec<Remaining> {
        let cause = |read: &Read| match (base, &read.reader) {
            (Err(cause), _) | (_, &Reader::Memory(cause)) => cause,
            (Ok(base), _) => match self.reaching(base, read.end()) {
                Err(cause) => cause,
                Ok(longer) if !self.planner.serves(self.body, longer.window, read) => match read.reader {
                    Reader::Param => Cause::PastWindow,
                    _ => Cause::LoadKind,
                },
                Ok(_)
                    if self.constraints.may_regain_dispatch_ptr
                        && read.end() > self.constraints.segment.hidden.offset =>
                {
                    Cause::BudgetMayShrink
                }
                Ok(_) => Cause::MoreLoads,
            },
        };
        let mut remaining: Vec<Remaining> = Vec::new();
        for read in self.unserved(window) {
            let cause = cause(read);
            remaining.extend(read.spans.iter().map(|&bytes| Remaining { bytes, cause }));
        }
        remaining.sort_by_key(|entry| (entry.bytes.offset, entry.bytes.size));
        remaining.dedup();
        remaining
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
