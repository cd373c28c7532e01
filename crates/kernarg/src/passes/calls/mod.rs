//! The call graph, with indirect calls resolved where their targets can be known.

mod builtin;
mod constants;
mod summary;
mod values;

use std::collections::VecDeque;

use hashbrown::HashMap;
use kernarg_abi::ImplicitInputs;
use kernarg_ir::analysis::Lists;
use kernarg_ir::{
    AttrKind, AttrSet, CallingConv, Entity, Global, GlobalData, Inst, Linkage, Module, Tables, intrinsics,
};

pub(super) use self::builtin::Builtin;
use self::constants::MentionTable;
pub(super) use self::constants::Mentions;
pub(super) use self::summary::{Callee, Summary};
pub(super) use self::values::Values;
use crate::facts::needed_inputs;

/// The sanitizers whose instrumentation calls a runtime, which is added after these passes have run.
const SANITIZERS: [AttrKind; 5] = [
    AttrKind::SanitizeAddress,
    AttrKind::SanitizeHwAddress,
    AttrKind::SanitizeMemTag,
    AttrKind::SanitizeMemory,
    AttrKind::SanitizeThread,
];

/// A call that may reach a function other than an intrinsic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    /// The function that it stands in.
    pub caller: Global,
    /// The instruction.
    pub inst: Inst,
    /// What it calls. An indirect call has one [`Call`] for each target.
    pub callee: Global,
}

/// Why a function's body says nothing about what a call to it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opacity {
    /// It has none.
    Declaration,
    /// The linker may pick another definition.
    Replaceable,
    /// It is `optnone` or `naked`. LLVM neither reads nor writes such a function's attributes.
    Exempt,
}

/// The way that facts flow along calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    ToCallers,
    ToCallees,
}

/// What a function's header says.
#[derive(Clone, Copy, Default)]
pub(super) struct Header {
    pub conv: CallingConv,
    pub opacity: Option<Opacity>,
    /// Set for an intrinsic that LLVM 22 knows. Any other `llvm.*` is an ordinary declaration.
    pub builtin: Option<Builtin>,
    pub is_sanitized: bool,
    /// The inputs for which it has an `"amdgpu-no-*"` attribute.
    pub waived: ImplicitInputs,
}

impl Header {
    fn from_attributes(tables: &Tables, attrs: AttrSet) -> Self {
        let has = |kind| tables.has_attr(attrs, kind);
        let opacity = if has(AttrKind::OptNone) || has(AttrKind::Naked) {
            Some(Opacity::Exempt)
        } else {
            has(AttrKind::NoBuiltin).then_some(Opacity::Replaceable)
        };
        let waived = !needed_inputs(tables, attrs);
        Self { opacity, is_sanitized: SANITIZERS.into_iter().any(has), waived, ..Self::default() }
    }

    /// Whether the hardware starts it: a kernel or a shader.
    pub fn is_entry(&self) -> bool {
        use CallingConv as C;
        self.is_pipeline_stage() || matches!(self.conv, C::AMDGPU_KERNEL | C::SPIR_KERNEL | C::AMDGPU_CS)
    }

    /// Whether it is a shader other than a compute shader.
    pub fn is_pipeline_stage(&self) -> bool {
        use CallingConv as C;
        matches!(self.conv, C::AMDGPU_VS | C::AMDGPU_LS | C::AMDGPU_HS | C::AMDGPU_ES | C::AMDGPU_GS | C::AMDGPU_PS)
    }

    /// Whether it has one of the graphics conventions, which know no implicit inputs.
    pub fn is_graphics(&self) -> bool {
        use CallingConv as C;
        self.is_pipeline_stage()
            || matches!(self.conv, C::AMDGPU_CS | C::AMDGPU_CS_CHAIN | C::AMDGPU_CS_CHAIN_PRESERVE)
            || matches!(self.conv, C::AMDGPU_GFX | C::AMDGPU_GFX_WHOLE_WAVE)
    }
}

/// The calls between the functions of a module. It holds until a body or a global changes.
pub struct CallGraph {
    /// The functions other than known intrinsics, in the module's order.
    functions: Vec<Global>,
    headers: Vec<Header>,
    summaries: Vec<Summary>,
    is_closed: Vec<bool>,
    outgoing: Lists<Call>,
    incoming: Lists<Call>,
}

impl CallGraph {
    /// Reads every body once, in parallel.
    pub fn new(module: &Module) -> Self {
        let headers = headers(module);
        let mentions = MentionTable::new(module);
        let scanned = module
            .bodies
            .map(&module.globals, |function, body| (function, Summary::new(module, &headers, &mentions, body)));
        let mut summaries = vec![Summary::default(); headers.len()];
        for (function, summary) in scanned {
            summaries[function.index()] = summary;
        }

        let functions = module.globals.functions().map(|(function, _)| function);
        let functions: Vec<Global> = functions.filter(|function| headers[function.index()].builtin.is_none()).collect();
        let mut is_closed = vec![false; headers.len()];
        for &function in &functions {
            is_closed[function.index()] = module.globals[function].linkage.is_local();
        }
        let in_bodies = summaries.iter().flat_map(|summary| summary.addresses.iter().copied());
        let in_globals = module.globals.order().iter().flat_map(|&global| module.globals[global].operands());
        for function in mentions.functions_in(&module.tables, in_bodies.chain(in_globals)) {
            is_closed[function.index()] = false;
        }

        let (outgoing, incoming) = link(&functions, &summaries);
        let mut graph = Self { functions, headers, summaries, is_closed, outgoing, incoming };
        graph.resolve_indirect_calls(module);
        graph
    }

    /// The targets of an indirect call have their address taken, so the calls added here change no closed function's
    /// callers, which is all that the search for targets relies on.
    fn resolve_indirect_calls(&mut self, module: &Module) {
        let mut resolved = Vec::new();
        for &caller in self.functions.iter().filter(|&&caller| self.header(caller).opacity != Some(Opacity::Exempt)) {
            for (index, &(inst, callee)) in self.summary(caller).calls.iter().enumerate() {
                if callee == Callee::Unknown
                    && let Some(targets) = Values::new(module, self).call_targets(caller, inst)
                {
                    resolved.push((caller, index, targets));
                }
            }
        }
        if resolved.is_empty() {
            return;
        }
        for (caller, index, targets) in resolved {
            let calls = &mut self.summaries[caller.index()].calls;
            let inst = calls[index].0;
            calls[index].1 = Callee::Resolved;
            calls.extend(targets.into_iter().map(|target| (inst, Callee::Function(target))));
        }
        (self.outgoing, self.incoming) = link(&self.functions, &self.summaries);
    }

    /// The functions other than known intrinsics, in the module's order.
    pub fn functions(&self) -> &[Global] {
        &self.functions
    }

    /// The calls in `caller` whose target is known.
    pub fn calls_from(&self, caller: Global) -> &[Call] {
        &self.outgoing[caller.index()]
    }

    /// The known calls of `callee`, in the module's order.
    pub fn calls_to(&self, callee: Global) -> &[Call] {
        &self.incoming[callee.index()]
    }

    /// Whether [`Self::calls_to`] has every use of the function: it is local, and only ever called directly with
    /// arguments of its parameters' types.
    pub fn is_closed(&self, function: Global) -> bool {
        self.is_closed[function.index()]
    }

    /// Why the function's body cannot be relied on, if it cannot.
    pub fn opacity(&self, function: Global) -> Option<Opacity> {
        self.header(function).opacity
    }

    pub(super) fn header(&self, function: Global) -> &Header {
        &self.headers[function.index()]
    }

    pub(super) fn summary(&self, function: Global) -> &Summary {
        &self.summaries[function.index()]
    }

    /// The length of a side array that a [`Global`] indexes.
    pub(super) fn slots(&self) -> usize {
        self.headers.len()
    }

    /// Calls `transfer` on calls until it reports no more change. Without recursion it sees each call once.
    pub(super) fn propagate(&self, flow: Flow, mut transfer: impl FnMut(Call) -> bool) {
        let mut queue = VecDeque::from(self.sources_first(flow));
        let mut is_queued = vec![true; self.slots()];
        while let Some(source) = queue.pop_front() {
            is_queued[source.index()] = false;
            for (call, sink) in self.onward(flow, source) {
                if transfer(call) && !std::mem::replace(&mut is_queued[sink.index()], true) {
                    queue.push_back(sink);
                }
            }
        }
    }

    /// The calls that lead on from `source`, each with its other end.
    fn onward(&self, flow: Flow, source: Global) -> impl Iterator<Item = (Call, Global)> {
        let calls = if flow == Flow::ToCallers { self.calls_to(source) } else { self.calls_from(source) };
        calls.iter().map(move |&call| (call, if flow == Flow::ToCallers { call.caller } else { call.callee }))
    }

    /// The functions in reverse postorder.
    fn sources_first(&self, flow: Flow) -> Vec<Global> {
        let (mut order, mut path) = (Vec::with_capacity(self.functions.len()), Vec::new());
        let mut is_seen = vec![false; self.slots()];
        let mut enter = |function: Global| !std::mem::replace(&mut is_seen[function.index()], true);
        for &root in self.functions.iter().rev() {
            path.extend(enter(root).then(|| (root, self.onward(flow, root))));
            while let Some((function, onward)) = path.last_mut() {
                match onward.find(|&(_, next)| enter(next)) {
                    Some((_, next)) => path.push((next, self.onward(flow, next))),
                    None => {
                        order.push(*function);
                        path.pop();
                    }
                }
            }
        }
        order.reverse();
        order
    }
}

/// The header of each function, by [`Global`].
fn headers(module: &Module) -> Vec<Header> {
    let mut by_attrs: HashMap<AttrSet, Header> = HashMap::new();
    let mut headers = vec![Header::default(); module.globals.count()];
    let interposes = module.int_flag("SemanticInterposition").is_some_and(|flag| flag != 0);
    for (global, function) in module.globals.functions() {
        let attrs = module.function_attrs(global);
        let header = *by_attrs.entry(attrs).or_insert_with(|| Header::from_attributes(&module.tables, attrs));
        let is_declaration = module.bodies.get(global).is_none();
        let opacity = match header.opacity {
            Some(Opacity::Exempt) => header.opacity,
            _ if is_declaration => Some(Opacity::Declaration),
            // Every definition of a kernel carries its own attributes, and nothing calls it.
            _ if function.conv == CallingConv::AMDGPU_KERNEL => None,
            _ if is_replaceable(&module.globals[global], interposes) => Some(Opacity::Replaceable),
            _ => header.opacity,
        };
        let is_intrinsic = is_declaration && module.name_of(global).starts_with(intrinsics::PREFIX);
        let builtin = is_intrinsic.then(|| Builtin::named(module.name_of(global))).flatten();
        headers[global.index()] = Header { conv: function.conv, opacity, builtin, ..header };
    }
    headers
}

fn is_replaceable(global: &GlobalData, interposes: bool) -> bool {
    match global.linkage {
        Linkage::Private | Linkage::Internal => false,
        Linkage::External => interposes && !global.dso_local && !global.is_implicitly_dso_local(),
        _ => true,
    }
}

/// The calls by caller and by callee.
fn link(functions: &[Global], summaries: &[Summary]) -> (Lists<Call>, Lists<Call>) {
    let calls_in = |&caller: &Global| {
        summaries[caller.index()].calls.iter().filter_map(move |&(inst, callee)| match callee {
            Callee::Function(callee) => Some((caller.index() as u32, Call { caller, inst, callee })),
            _ => None,
        })
    };
    let mut calls: Vec<(u32, Call)> = functions.iter().flat_map(calls_in).rev().collect();
    let outgoing = Lists::reversed(summaries.len(), &calls);
    calls.iter_mut().for_each(|(key, call)| *key = call.callee.index() as u32);
    (outgoing, Lists::reversed(summaries.len(), &calls))
}
