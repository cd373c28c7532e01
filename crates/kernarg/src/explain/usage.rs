//! What each function uses, together with everything that it calls.

use hashbrown::{HashMap, HashSet};
use kernarg_abi::hidden::HiddenArg;
use kernarg_abi::layout::{Layout, Slot};
use kernarg_abi::target::{CodeObjectVersion, Processor};
use kernarg_abi::{KernelFacts, Target};
use kernarg_ir::analysis::Uses;
use kernarg_ir::{AttrKind, Body, Const, ConstKind, Entity, Global, Inst, Module, Op, Value, intrinsics};

use crate::facts::{AddressSpace, HIDDEN_POINTER};
use crate::passes::calls::CallGraph;
use crate::passes::hidden_loads::{CleanedUp, HiddenLoads};
use crate::preload::Cause;
use crate::preload::reads::{Finder, Reader};

/// A callee does not know where the hidden block starts, so reads are found as if it lay here, past any real segment.
const HIDDEN_BLOCK: Slot = Slot { offset: 1 << 48, size: 2 * u128::BITS as u64 };

/// The bytes of the hidden block that a function reads, in pairs: no field is smaller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct HiddenBytes(u128);

impl HiddenBytes {
    fn of(offset: u64, size: u64) -> Self {
        let pairs = offset / 2..offset.saturating_add(size).min(HIDDEN_BLOCK.size).div_ceil(2);
        Self(pairs.fold(0, |bits, pair| bits | 1 << pair))
    }

    pub fn overlap(self, offset: u64, size: u64) -> bool {
        self.0 & Self::of(offset, size).0 != 0
    }
}

/// What a function needs that its caller needs too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Usage {
    /// What is read by loads that LLVM's preload pass replaces, once the function is inlined into a kernel.
    pub replaceable: HiddenBytes,
    /// What is read by other loads.
    pub irreplaceable: HiddenBytes,
    /// Whether more may be read, through a lost pointer or in an unknown callee.
    pub is_open: bool,
    /// Whether an LDS variable of size 0 is named.
    pub dynamic_lds: bool,
    /// Whether there is an alloca, or a call that is not inlined.
    pub stack: bool,
    /// Whether `printf` is called, which `llc` then lowers.
    pub printf: bool,
}

impl Usage {
    /// Whether LLVM's preload pass finds a load of `field`.
    pub fn loads_plainly(&self, field: HiddenArg) -> bool {
        field.offset(CodeObjectVersion::V5).is_some_and(|offset| self.replaceable.overlap(offset, field.size()))
    }

    fn with_callee(self, callee: Self, is_inlined: bool) -> Self {
        let (kept, lost) = if is_inlined { (callee.replaceable.0, 0) } else { (0, callee.replaceable.0) };
        Self {
            replaceable: HiddenBytes(self.replaceable.0 | kept),
            irreplaceable: HiddenBytes(self.irreplaceable.0 | callee.irreplaceable.0 | lost),
            is_open: self.is_open || callee.is_open,
            dynamic_lds: self.dynamic_lds || callee.dynamic_lds,
            stack: self.stack || callee.stack || !is_inlined,
            printf: self.printf || callee.printf,
        }
    }
}

/// The usage of every definition, by [`Global`], and which of its parameters it reads.
pub(super) struct ModuleUsage {
    usages: Vec<Usage>,
    used_params: Vec<Vec<bool>>,
}

impl ModuleUsage {
    pub fn new(module: &Module, graph: &CallGraph) -> Self {
        let scanner = Scanner::new(module);
        let scanned = module.bodies.map(&module.globals, |function, body| (function, scanner.scan(function, body)));
        let count = module.globals.count();
        let mut all = Self { usages: vec![Usage::default(); count], used_params: vec![Vec::new(); count] };
        let mut pending = Vec::new();
        for (function, (usage, used_params)) in scanned {
            (all.usages[function.index()], all.used_params[function.index()]) = (usage, used_params);
            pending.push(function);
        }
        // A usage only grows, and has a bounded number of bits, so this takes linear time.
        while let Some(callee) = pending.pop() {
            let is_inlined = module.tables.has_attr(module.function_attrs(callee), AttrKind::AlwaysInline);
            for caller in graph.calls_to(callee).iter().map(|call| call.caller) {
                let grown = all.usages[caller.index()].with_callee(all.usages[callee.index()], is_inlined);
                if std::mem::replace(&mut all.usages[caller.index()], grown) != grown {
                    pending.push(caller);
                }
            }
        }
        all
    }

    pub fn of(&self, function: Global) -> Usage {
        self.usages[function.index()]
    }

    pub fn used_params(&self, function: Global) -> &[bool] {
        &self.used_params[function.index()]
    }

    /// Whether `llc` will add `!llvm.printf.fmts`.
    pub fn calls_printf(&self) -> bool {
        self.usages.iter().any(|usage| usage.printf)
    }
}

struct Scanner<'a> {
    module: &'a Module,
    implicitarg_ptr: Option<Global>,
    hidden_loads: HiddenLoads,
    finder: Finder<'a>,
    /// OpenMP brings a `printf` of its own.
    printf: Option<Global>,
    has_dynamic_lds: bool,
}

impl<'a> Scanner<'a> {
    fn new(module: &'a Module) -> Self {
        let is_openmp = module.metadata.module_flag(&module.tables, "openmp").is_some();
        Self {
            module,
            implicitarg_ptr: module.find_global(HIDDEN_POINTER),
            hidden_loads: HiddenLoads::new(module),
            finder: Finder::new(module, &module.layout),
            printf: module.find_global("printf").filter(|_| !is_openmp),
            has_dynamic_lds: module.globals.order().iter().any(|&global| is_dynamic_lds(module, global)),
        }
    }

    /// A body's own usage, and which parameters it reads.
    fn scan(&self, function: Global, body: &Body) -> (Usage, Vec<bool>) {
        let (module, tables) = (self.module, &self.module.tables);
        let uses = Uses::new(body);
        let is_optimised = !tables.has_attr(module.function_attrs(function), AttrKind::OptNone);
        let cleaned_up = is_optimised.then(|| CleanedUp::new(module, body, &uses));
        let is_live = |inst: Inst| cleaned_up.as_ref().is_none_or(|cleaned_up| cleaned_up.is_live(inst));

        let (mut usage, mut has_hidden_pointer) = (Usage::default(), false);
        let mut known_constants = HashMap::new();
        for inst in body.insts().filter(|&inst| is_live(inst)) {
            usage.stack |= matches!(body[inst].op, Op::Alloca { .. });
            if self.has_dynamic_lds && !usage.dynamic_lds {
                let mut constants = body.operands(inst).iter().filter_map(|operand| operand.as_const());
                usage.dynamic_lds = constants.any(|constant| self.names_dynamic_lds(constant, &mut known_constants));
            }
            let Some(call) = body.call(inst) else { continue };
            let is_asm =
                call.callee.as_const().is_some_and(|callee| matches!(tables[callee].kind, ConstKind::InlineAsm(_)));
            match call.callee_global(tables) {
                Some(callee) if Some(callee) == self.implicitarg_ptr => has_hidden_pointer = true,
                Some(callee) if module.bodies.get(callee).is_some() => {}
                Some(callee) if module.name_of(callee).starts_with(intrinsics::PREFIX.as_ref()) => {}
                Some(callee) if Some(callee) == self.printf => usage.printf = true,
                _ if is_asm => {}
                _ => (usage.is_open, usage.stack) = (true, true),
            }
        }
        if has_hidden_pointer {
            self.add_hidden_reads(&mut usage, body, is_optimised, is_live);
        }
        let is_used = |param| uses.of(Value::Param(param)).iter().any(|used| is_live(used.user));
        (usage, (0..body.params.len() as u32).map(is_used).collect())
    }

    fn add_hidden_reads(&self, usage: &mut Usage, body: &Body, is_optimised: bool, is_live: impl Fn(Inst) -> bool) {
        let find = if is_optimised { HiddenLoads::under_llc } else { HiddenLoads::under_opt };
        let mut replaced = HashSet::new();
        for found in find(&self.hidden_loads, self.module, body) {
            usage.replaceable.0 |=
                HiddenBytes::of(found.arg.offset(CodeObjectVersion::V5).unwrap_or(0), found.arg.size()).0;
            replaced.insert(found.load);
        }
        let no_arguments = KernelFacts::new(Target::new(Processor::unspecified()), Vec::new());
        let segment = Layout { hidden: HIDDEN_BLOCK, ..Layout::of_ir(&no_arguments) };
        for read in self.finder.find(body, &no_arguments, &segment) {
            let Some(anchor) = read.anchor.checked_sub(HIDDEN_BLOCK.offset) else { continue };
            match read.reader {
                Reader::Load(inst, _) | Reader::Copy(inst) if is_live(inst) && !replaced.contains(&inst) => {
                    for span in &read.spans {
                        usage.irreplaceable.0 |=
                            HiddenBytes::of(span.offset.wrapping_sub(HIDDEN_BLOCK.offset), span.size).0;
                    }
                }
                // A volatile or atomic load.
                Reader::Memory(Cause::LoadKind) => usage.irreplaceable.0 |= HiddenBytes::of(anchor, 1).0,
                Reader::Memory(_) => usage.is_open = true,
                _ => {}
            }
        }
    }

    /// Readers bound how deeply constants nest, and `known` keeps shared parts from being walked twice.
    fn names_dynamic_lds(&self, constant: Const, known: &mut HashMap<Const, bool>) -> bool {
        match &self.module.tables[constant].kind {
            ConstKind::Global(global) => is_dynamic_lds(self.module, *global),
            kind if kind.operands().is_empty() => false,
            kind => known.get(&constant).copied().unwrap_or_else(|| {
                let names = kind.operands().iter().any(|&operand| self.names_dynamic_lds(operand, known));
                *known.entry(constant).or_insert(names)
            }),
        }
    }
}

fn is_dynamic_lds(module: &Module, global: Global) -> bool {
    let data = &module.globals[global];
    data.address_space == AddressSpace::LOCAL
        && data.as_variable().is_some()
        && module.layout.alloc_size(&module.tables, data.value_type) == 0
}
