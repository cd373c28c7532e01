//! The implicit inputs that each function needs, with the reason for each.
//!
//! Needs flow from callees to callers. An `"amdgpu-no-*"` attribute that a function has already is believed.

mod hidden_block;
mod pointer_walk;

use std::collections::VecDeque;

use kernarg_abi::target::CodeObjectVersion;
use kernarg_abi::{ImplicitInputs, Target};
use kernarg_ir::{Entity, Global, Inst, Module, parallel};
use smallvec::SmallVec;

use self::pointer_walk::UseCache;
use super::calls::{Builtin, CallGraph, Callee, Header, Mentions, Opacity};
use super::hidden_parameters::has_hidden_parameters;
use super::limits::MAX_WITNESS_CALLS;
use crate::facts::ModuleFacts;

/// What hardware sets up for every kernel, so that only a callee can be said to need it.
const ALWAYS_IN_KERNELS: ImplicitInputs =
    ImplicitInputs::WORKITEM_ID_X.union(ImplicitInputs::WORKGROUP_ID_X).union(ImplicitInputs::CLUSTER_ID_X);

/// What the sanitizers' runtime reports through.
const SANITIZER_INPUTS: ImplicitInputs =
    ImplicitInputs::HOSTCALL_PTR.union(ImplicitInputs::IMPLICITARG_PTR).union(ImplicitInputs::FLAT_SCRATCH_INIT);

/// What a function does to need an input, apart from calling another that needs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// It calls this intrinsic.
    Intrinsic(Global),
    /// It calls through a pointer whose targets are not known.
    UnknownCall,
    /// It casts a pointer into LDS or scratch to a flat one.
    Cast,
    /// It names an LDS variable and is no kernel, so it may have to trap.
    LdsVariable,
    /// It reads this field of the hidden block.
    HiddenField,
    /// It uses the address of the hidden block in a way that may read any field.
    HiddenBlockEscapes,
    /// It is a kernel with a parameter that stands for a hidden argument.
    HiddenParameter,
    /// A sanitizer will instrument it.
    Sanitizer,
    /// It has a graphics calling convention, for which nothing is inferred.
    Graphics,
    /// What it does cannot be seen.
    Opaque(Opacity),
}

/// Why a function needs an input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Witness {
    /// The function itself, then the callees that lead to the one with the cause.
    pub path: Vec<Global>,
    /// What the last of them does, unless the path is cut short.
    pub cause: Option<Cause>,
}

#[derive(Clone, Copy)]
enum Reason {
    Own(Cause),
    Callee(Global),
}

/// The needs of one function, with the first reason found for each.
#[derive(Clone, Default)]
struct Demand {
    inputs: ImplicitInputs,
    reasons: SmallVec<[(ImplicitInputs, Reason); 1]>,
}

impl Demand {
    /// Says whether any of `inputs` is new.
    fn add(&mut self, inputs: ImplicitInputs, reason: Reason) -> bool {
        let new = inputs - self.inputs;
        if !new.is_empty() {
            self.inputs |= new;
            self.reasons.push((new, reason));
        }
        !new.is_empty()
    }
}

/// The implicit inputs that the functions of a module need.
pub struct Needs {
    demands: Vec<Demand>,
    waived: Vec<ImplicitInputs>,
}

impl Needs {
    /// Infers the needs of every function.
    pub fn new(module: &Module, facts: &ModuleFacts, graph: &CallGraph) -> Self {
        let uses = UseCache::new(graph.slots());
        let own = parallel::map(graph.functions().to_vec(), module.bodies.inst_count(), |function| {
            own_demand(module, &facts.target(function), graph, &uses, function)
        });
        let (demands, waived) = (vec![Demand::default(); graph.slots()], vec![ImplicitInputs::empty(); graph.slots()]);
        let mut needs = Self { demands, waived };
        for (&function, demand) in graph.functions().iter().zip(own) {
            needs.demands[function.index()] = demand;
            needs.waived[function.index()] = graph.header(function).waived;
        }
        needs.pass_to_callers(graph);
        needs
    }

    /// The inputs that `function` has no `"amdgpu-no-*"` attribute for once the attributor has run.
    pub fn of(&self, function: Global) -> ImplicitInputs {
        self.demands[function.index()].inputs - self.waived[function.index()]
    }

    /// Why `function` needs `input`, a single one; `None` if it does not.
    pub fn witness(&self, function: Global, input: ImplicitInputs) -> Option<Witness> {
        let mut path = vec![function];
        let mut last = self.of(function).intersects(input).then_some(function)?;
        while path.len() <= MAX_WITNESS_CALLS {
            match self.demands[last.index()].reasons.iter().find(|(inputs, _)| inputs.intersects(input))?.1 {
                Reason::Own(cause) => return Some(Witness { path, cause: Some(cause) }),
                Reason::Callee(callee) => last = callee,
            }
            path.push(last);
        }
        Some(Witness { path, cause: None })
    }

    /// Breadth first, for short witnesses. A function is queued again only when it gains one of twenty needs.
    ///
    /// As in LLVM, a function's attributes hold against a callee that may need anything, but a callee's particular
    /// needs pass through them to further callers. Those that need everything go first, so that they are seen as such.
    fn pass_to_callers(&mut self, graph: &CallGraph) {
        let needs_all = |function: &Global| self.demands[function.index()].inputs.is_all();
        let (all, some): (Vec<Global>, Vec<Global>) = graph.functions().iter().copied().partition(needs_all);
        for mut queue in [all, some].map(VecDeque::from) {
            while let Some(callee) = queue.pop_front() {
                let inputs = self.demands[callee.index()].inputs;
                for caller in graph.calls_to(callee).iter().map(|call| call.caller) {
                    let header = graph.header(caller);
                    let passed = if inputs.is_all() { inputs - header.waived } else { inputs };
                    if unread_because(header).is_none()
                        && self.demands[caller.index()].add(passed, Reason::Callee(callee))
                    {
                        queue.push_back(caller);
                    }
                }
            }
        }
    }
}

/// Why a function's body is not looked at.
fn unread_because(header: &Header) -> Option<Cause> {
    header.opacity.map(Cause::Opaque).or(header.is_graphics().then_some(Cause::Graphics))
}

/// What a function needs apart from its callees.
fn own_demand(module: &Module, target: &Target, graph: &CallGraph, uses: &UseCache, function: Global) -> Demand {
    let (header, summary) = (graph.header(function), graph.summary(function));
    let mut demand = Demand::default();
    if header.is_sanitized {
        demand.add(SANITIZER_INPUTS, Reason::Own(Cause::Sanitizer));
    }
    let believed = if header.opacity == Some(Opacity::Exempt) { ImplicitInputs::empty() } else { header.waived };
    let mut add = |inputs, cause| {
        demand.add(inputs - believed, Reason::Own(cause));
    };
    if let Some(cause) = unread_because(header) {
        add(ImplicitInputs::all(), cause);
        return demand;
    }

    let mut block_addresses: SmallVec<[Inst; 4]> = SmallVec::new();
    for &(inst, callee) in &summary.calls {
        match callee {
            Callee::Intrinsic(intrinsic) => {
                let builtin = graph.header(intrinsic).builtin.unwrap_or(Builtin::Other);
                let inputs = match builtin {
                    Builtin::NonNullCast => non_null_cast_inputs(module, target, intrinsic),
                    _ if header.is_entry() => intrinsic_inputs(builtin, target) - ALWAYS_IN_KERNELS,
                    _ => intrinsic_inputs(builtin, target),
                };
                add(inputs, Cause::Intrinsic(intrinsic));
                block_addresses.extend((builtin == Builtin::Input(ImplicitInputs::IMPLICITARG_PTR)).then_some(inst));
            }
            Callee::Unknown => add(ImplicitInputs::all(), Cause::UnknownCall),
            Callee::Function(_) | Callee::Assembly | Callee::Resolved => {}
        }
    }
    add(cast_inputs(summary.mentions, target), Cause::Cast);
    if summary.mentions.contains(Mentions::LDS_VARIABLE) && !header.is_entry() {
        add(aperture_source(target), Cause::LdsVariable);
    }
    for read in hidden_block::reads(module, graph, uses, function, &block_addresses, target.code_object) {
        add(read.inputs, read.cause);
    }
    if header.is_entry() && has_hidden_parameters(module, function) {
        add(ImplicitInputs::IMPLICITARG_PTR, Cause::HiddenParameter);
    }
    demand
}

fn intrinsic_inputs(builtin: Builtin, target: &Target) -> ImplicitInputs {
    // From version 5, callees find the queue through the hidden block.
    let queue = ImplicitInputs::QUEUE_PTR | aperture_source(target);
    match builtin {
        Builtin::Input(ImplicitInputs::QUEUE_PTR) => queue,
        Builtin::Input(input) => input,
        Builtin::ApertureTest if !target.has_aperture_registers() => aperture_source(target),
        Builtin::Trap if target.traps_through_queue() => queue,
        _ => ImplicitInputs::empty(),
    }
}

/// LLVM overlooks that this intrinsic needs the aperture just as the instruction does.
fn non_null_cast_inputs(module: &Module, target: &Target, intrinsic: Global) -> ImplicitInputs {
    let source =
        module.tables.signature(module.globals[intrinsic].value_type).and_then(|(_, params, _)| params.first());
    let cast = source.map_or(Mentions::empty(), |&source| Mentions::cast_from(&module.tables, source));
    cast_inputs(cast, target) | ImplicitInputs::FLAT_SCRATCH_INIT
}

fn cast_inputs(mentions: Mentions, target: &Target) -> ImplicitInputs {
    let mut inputs = ImplicitInputs::empty();
    inputs.set(ImplicitInputs::FLAT_SCRATCH_INIT, mentions.contains(Mentions::PRIVATE_CAST));
    if mentions.intersects(Mentions::LOCAL_CAST | Mentions::PRIVATE_CAST) && !target.has_aperture_registers() {
        inputs |= aperture_source(target);
    }
    inputs
}

/// The input that leads to the bases of LDS and scratch in memory.
fn aperture_source(target: &Target) -> ImplicitInputs {
    match target.code_object {
        CodeObjectVersion::V4 => ImplicitInputs::QUEUE_PTR,
        CodeObjectVersion::V5 | CodeObjectVersion::V6 => ImplicitInputs::IMPLICITARG_PTR,
    }
}

#[cfg(test)]
mod tests {
    use kernarg_ir::text::{ReadOptions, parse};

    use super::*;
    use crate::facts::TargetOptions;

    const MODULE: &str = "
        declare void @external()
        declare ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
        define void @leaf() {
          %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
          call void @middle()
          ret void
        }
        define void @middle() {
          call void @leaf()
          ret void
        }
        define amdgpu_kernel void @ring() {
          call void @middle()
          ret void
        }
        define amdgpu_kernel void @blind() \"amdgpu-no-queue-ptr\" {
          call void @external()
          ret void
        }";

    #[test]
    fn a_witness_leads_through_the_callees_to_the_cause() {
        let module = parse(MODULE.as_bytes(), &ReadOptions::default()).unwrap();
        let facts = ModuleFacts::new(&module, &TargetOptions::default()).unwrap();
        let needs = Needs::new(&module, &facts, &CallGraph::new(&module));
        let named = |name: &str| module.find_global(name).unwrap();

        let witness = needs.witness(named("ring"), ImplicitInputs::DISPATCH_PTR).unwrap();
        assert_eq!(witness.path, ["ring", "middle", "leaf"].map(named));
        assert_eq!(witness.cause, Some(Cause::Intrinsic(named("llvm.amdgcn.dispatch.ptr"))));
        assert_eq!(needs.witness(named("ring"), ImplicitInputs::DISPATCH_ID), None);

        let witness = needs.witness(named("blind"), ImplicitInputs::DISPATCH_ID).unwrap();
        assert_eq!((witness.path.len(), witness.cause), (2, Some(Cause::Opaque(Opacity::Declaration))));
        assert_eq!(needs.witness(named("blind"), ImplicitInputs::QUEUE_PTR), None);
    }
}
