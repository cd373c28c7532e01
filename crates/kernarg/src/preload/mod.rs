//! Preloads what each kernel reads: arguments, by-value structs and hidden arguments.
//!
//! For each kernel, `reads` finds the bytes of the segment that it uses, `search` chooses among the signatures that
//! `signature` admits, and `rewrite` edits the body. Nothing changes the launch interface, and the module keeps its
//! dialect.
//!
//! ```
//! use kernarg::preload::{Options, preload};
//! use kernarg_ir::text::{self, ReadOptions};
//!
//! let source = r#"
//!     target triple = "amdgcn-amd-amdhsa"
//!     define amdgpu_kernel void @k(ptr addrspace(4) byref({ ptr, i32 }) %args) "target-cpu"="gfx942" {
//!       %out = load ptr, ptr addrspace(4) %args
//!       store i32 1, ptr %out
//!       ret void
//!     }"#;
//! let mut module = text::parse(source.as_bytes(), &ReadOptions::default())?;
//! let outcome = preload(&mut module, &Options { llvm: Some(Default::default()), ..Options::default() })?;
//! assert!(outcome.kernels[0].is_load_free());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod address;
mod assemble;
mod cost;
mod outcome;
mod parameters;
mod plan;
pub(crate) mod reads;
mod rewrite;
mod search;
mod signature;
mod version;

use hashbrown::{HashMap, HashSet};
use kernarg_abi::Target;
use kernarg_abi::target::LlvmVersion;
use kernarg_ir::{Global, Module};

pub use outcome::{Cause, KernelOutcome, Outcome, Remaining};
pub(crate) use plan::Planner;
pub use version::{llvm_of, parse_version};

use crate::facts::{self, FactsError, ModuleFacts, TargetOptions};
use crate::names::{KernelPattern, NothingToReport};
use crate::passes::calls::CallGraph;
use crate::passes::needs::Needs;
use crate::words::printable;

/// What to preload, and for whom.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The processor of kernels that name none.
    pub cpu: Option<Target>,
    /// The LLVM that will compile the result. By default it is [`llvm_of`] the module; if that is unknown too, only
    /// what every version understands is done.
    pub llvm: Option<LlvmVersion>,
    /// Unless empty, leaves alone the kernels that match none of these.
    pub kernels: Vec<KernelPattern>,
    /// The most dwords to preload in a kernel. One that preloads more already keeps them.
    pub max_dwords: Option<u32>,
    /// Whether a linker will optimise the result again, together with other modules, as it does with `-fgpu-rdc`.
    pub is_before_link: bool,
}

/// A module that cannot be worked on. It is left as it was.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PreloadError {
    /// The module's target is unusable.
    #[error(transparent)]
    Facts(#[from] FactsError),
    /// Neither the kernel, the triple nor the options name a processor.
    #[error("kernel `{0}` names no processor; pass one, as in --mcpu gfx942")]
    NoProcessor(String),
    /// One of [`Options::kernels`] selects nothing.
    #[error(transparent)]
    NoMatch(#[from] NothingToReport),
}

/// Rewrites the kernels of a verified module so that they find what they read in SGPRs.
pub fn preload(module: &mut Module, options: &Options) -> Result<Outcome, PreloadError> {
    let llvm = options.llvm.or_else(|| llvm_of(module));
    let facts = ModuleFacts::for_llc(module, &TargetOptions { cpu: options.cpu, llvm: llvm.unwrap_or_default() })?;
    let selected = selected_kernels(module, &facts, &options.kernels)?;
    let graph = CallGraph::new(module);
    let needs = Needs::new(module, &facts, &graph);
    let most_dwords = options.max_dwords.unwrap_or(u32::MAX);
    let planner = Planner {
        module,
        facts: &facts,
        graph: &graph,
        needs: &needs,
        knows_llvm: llvm.is_some(),
        most_dwords,
        is_before_link: options.is_before_link,
    };
    let plans = module.bodies.map(&module.globals, |function, body| {
        selected.contains(&function).then(|| (function, planner.plan(function, body)))
    });

    let mut outcome = Outcome { llvm, kernels: Vec::with_capacity(selected.len()) };
    let mut changes = HashMap::new();
    for (kernel, (kernel_outcome, change)) in plans.into_iter().flatten() {
        outcome.kernels.push(kernel_outcome);
        changes.extend(change.map(|change| (kernel, change)));
    }
    rewrite::apply(module, &facts, &changes);
    Ok(outcome)
}

fn selected_kernels(
    module: &Module,
    facts: &ModuleFacts,
    patterns: &[KernelPattern],
) -> Result<HashSet<Global>, PreloadError> {
    let name = |kernel: Global| String::from_utf8_lossy(module.name_of(kernel));
    let mut selected = HashSet::new();
    if patterns.is_empty() {
        selected.extend(facts::kernels(module));
    }
    for pattern in patterns {
        let mut matches = facts::kernels(module).filter(|&kernel| pattern.matches(&name(kernel))).peekable();
        matches.peek().ok_or_else(|| {
            NothingToReport::new(Some(pattern), facts::kernels(module).map(|kernel| name(kernel).into_owned()))
        })?;
        selected.extend(matches);
    }
    // A processor that is named but unknown is newer than this program, and its kernels are left alone.
    let lacks_processor = |kernel: &Global| {
        let named = module.tables.string_value(module.function_attrs(*kernel), "target-cpu");
        selected.contains(kernel)
            && !facts.target(*kernel).processor.is_specified()
            && named.is_none_or(<[u8]>::is_empty)
    };
    match facts::kernels(module).find(lacks_processor) {
        Some(kernel) => Err(PreloadError::NoProcessor(printable(&name(kernel)).into_owned())),
        None => Ok(selected),
    }
}
