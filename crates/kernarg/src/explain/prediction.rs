//! What `llc` makes of a kernel: its own run of the preload pass, then instruction selection.

use kernarg_abi::hidden::HiddenArg;
use kernarg_abi::preload::Plan;
use kernarg_abi::target::LlvmVersion;
use kernarg_abi::{KernelAbi, KernelFacts, Target};
use kernarg_ir::{CallingConv, Global, Module};

use super::usage::{ModuleUsage, Usage};
use crate::facts::{self, FactsError, ModuleFacts, TargetOptions};
use crate::input::{InputError, Source};
use crate::names::{KernelPattern, demangle};
use crate::passes::calls::CallGraph;
use crate::preload::llvm_of;
use crate::words::printable;

/// How `llc` is run, and on which kernels to report.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `-mcpu`, for kernels that name no processor.
    pub cpu: Option<Target>,
    /// `-mtriple`, in place of the module's. [`Options::load`] applies it.
    pub triple: Option<String>,
    /// The version of `llc`. By default it is 22, or the LLVM that wrote the module if that is newer.
    pub llvm: Option<LlvmVersion>,
    /// `-amdgpu-kernarg-preload-count`.
    pub preload_count: u32,
    /// Leaves out the kernels that do not match.
    pub kernel: Option<KernelPattern>,
}

impl Options {
    /// Reads and verifies a module, and gives it the triple that was asked for.
    pub fn load(&self, source: &Source) -> Result<Module, InputError> {
        let mut module = source.load()?;
        if let Some(triple) = &self.triple {
            module.triple.clone_from(triple);
        }
        Ok(module)
    }

    /// The LLVM whose `llc` is predicted for `module`.
    pub fn llvm_for(&self, module: &Module) -> LlvmVersion {
        self.llvm.unwrap_or_else(|| llvm_of(module).unwrap_or_default().max(LlvmVersion::REFERENCE))
    }
}

/// A module on which nothing can be said.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ExplainError {
    /// The module's target is unusable.
    #[error(transparent)]
    Facts(#[from] FactsError),
    /// Neither the kernel, the triple nor the options name a processor.
    #[error("kernel `{0}` names no processor; pass one, as in --mcpu gfx942")]
    NoProcessor(String),
    /// The kernel names a processor that LLVM 22 does not have.
    #[error("kernel `{kernel}` is for the unknown processor {cpu:?}; change its \"target-cpu\" to one such as gfx942")]
    UnknownProcessor {
        /// The kernel's name.
        kernel: String,
        /// Its `"target-cpu"`.
        cpu: String,
    },
}

/// One kernel as `llc` compiles it.
pub struct Prediction {
    /// The function.
    pub kernel: Global,
    /// Its facts after `llc`'s run of the preload pass, which may have marked and appended parameters.
    pub facts: KernelFacts,
    /// The resulting ABI.
    pub abi: KernelAbi,
    /// How many parameters it has in the module.
    pub(super) written_params: usize,
}

/// The kernels of a module as `llc` compiles them.
pub struct Predictions {
    /// Those that the options select, in order.
    pub kernels: Vec<Prediction>,
    pub(super) facts: ModuleFacts,
    pub(super) graph: CallGraph,
    pub(super) usage: ModuleUsage,
}

impl Predictions {
    /// Predicts the kernels that `options` selects; there may be none.
    pub fn new(module: &Module, options: &Options) -> Result<Self, ExplainError> {
        let facts = ModuleFacts::for_llc(module, &TargetOptions { cpu: options.cpu, llvm: options.llvm_for(module) })?;
        let graph = CallGraph::new(module);
        let usage = ModuleUsage::new(module, &graph);
        let calls_printf = usage.calls_printf();
        let is_selected = |&kernel: &Global| {
            options
                .kernel
                .as_ref()
                .is_none_or(|pattern| pattern.matches(&String::from_utf8_lossy(module.name_of(kernel))))
        };
        let predict = |kernel: Global| {
            let mut facts = facts.kernel(module, kernel);
            if !facts.target.processor.is_specified() {
                return Err(missing_processor(module, kernel));
            }
            let (usage, written_params) = (usage.of(kernel), facts.args.len());
            facts.uses_printf |= calls_printf;
            facts.uses_dynamic_lds |= usage.dynamic_lds;
            facts.uses_stack = usage.stack;
            if module.globals[kernel].as_function().is_some_and(|function| function.conv == CallingConv::AMDGPU_KERNEL)
            {
                run_preload_pass(&mut facts, usage, options.preload_count);
            }
            Ok(Prediction { kernel, abi: KernelAbi::new(&facts), facts, written_params })
        };
        let kernels = facts::kernels(module).filter(is_selected).map(predict).collect::<Result<_, _>>()?;
        Ok(Self { kernels, facts, graph, usage })
    }
}

/// Before LLVM 21 the count belonged to the attributor, so `llc` takes the marks as they are.
fn run_preload_pass(facts: &mut KernelFacts, usage: Usage, count: u32) {
    let llvm = facts.target.llvm;
    let plan = Plan::new(facts, if llvm.has_preload_pass() { count } else { 0 });
    // LLVM 20 appends hidden parameters while it lowers the others, so only to a kernel that has some.
    let appends = llvm.has_preload_pass() || llvm.has_hidden_parameters() && !facts.args.is_empty();
    let is_loaded = |&field: &HiddenArg| appends && usage.loads_plainly(field);
    let loaded = HiddenArg::PRELOADABLE.into_iter().filter(is_loaded);
    plan.apply(facts, plan.hidden_parameters(loaded));
}

fn missing_processor(module: &Module, kernel: Global) -> ExplainError {
    let symbol = String::from_utf8_lossy(module.name_of(kernel));
    let name = printable(&demangle(&symbol).unwrap_or(symbol.into_owned())).into_owned();
    match module.tables.string_value(module.function_attrs(kernel), "target-cpu") {
        Some(cpu) => ExplainError::UnknownProcessor { kernel: name, cpu: String::from_utf8_lossy(cpu).into_owned() },
        None => ExplainError::NoProcessor(name),
    }
}
