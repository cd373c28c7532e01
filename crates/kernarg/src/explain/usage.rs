//! What each function uses, together with everything that it calls.

use hashbrown::HashMap;
use kernarg_abi::hidden::HiddenArg;
use kernarg_abi::target::CodeObjectVersion;
use kernarg_ir::{AttrKind, Body, Const, ConstKind, Entity, Global, Module, Op, intrinsics};

use super::reads::{Liveness, Reads};
use crate::facts::AddressSpace;
use crate::passes::calls::CallGraph;
use crate::passes::hidden_loads::IMPLICITARG_PTR;

/// The bytes of the hidden block that a function reads, in pairs: no field is smaller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct HiddenBytes(u128);

impl HiddenBytes {
    fn of(bytes: &std::ops::Range<u64>) -> Self {
        let pairs = bytes.start / 2..bytes.end.div_ceil(2).min(u128::BITS.into());
        Self(pairs.fold(0, |bits, pair| bits | 1 << pair))
    }

    pub fn overlap(self, offset: u64, size: u64) -> bool {
        self.0 & Self::of(&(offset..offset.saturating_add(size))).0 != 0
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

/// The usage of every definition, by [`Global`], with the liveness that it was found with.
pub(super) struct ModuleUsage {
    usages: Vec<Usage>,
    liveness: Vec<Option<Liveness>>,
}

impl ModuleUsage {
    pub fn new(module: &Module, graph: &CallGraph) -> Self {
        let scanner = Scanner::new(module);
        let scanned = module.bodies.map(&module.globals, |function, body| (function, scanner.scan(function, body)));
        let count = module.globals.count();
        let mut all = Self { usages: vec![Usage::default(); count], liveness: (0..count).map(|_| None).collect() };
        let mut pending = Vec::new();
        for (function, (usage, live)) in scanned {
            (all.usages[function.index()], all.liveness[function.index()]) = (usage, Some(live));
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

    pub fn liveness(&self, function: Global) -> Option<&Liveness> {
        self.liveness[function.index()].as_ref()
    }

    /// Whether `llc` will add `!llvm.printf.fmts`.
    pub fn calls_printf(&self) -> bool {
        self.usages.iter().any(|usage| usage.printf)
    }
}

struct Scanner<'a> {
    module: &'a Module,
    implicitarg_ptr: Option<Global>,
    /// OpenMP brings a `printf` of its own.
    printf: Option<Global>,
    has_dynamic_lds: bool,
}

impl<'a> Scanner<'a> {
    fn new(module: &'a Module) -> Self {
        let is_openmp = module.metadata.module_flag(&module.tables, "openmp").is_some();
        Self {
            module,
            implicitarg_ptr: module.find_global(IMPLICITARG_PTR),
            printf: module.find_global("printf").filter(|_| !is_openmp),
            has_dynamic_lds: module.globals.order().iter().any(|&global| is_dynamic_lds(module, global)),
        }
    }

    /// A body's own usage, and its liveness.
    fn scan(&self, function: Global, body: &Body) -> (Usage, Liveness) {
        let (module, tables) = (self.module, &self.module.tables);
        let live = Liveness::new(body, tables.has_attr(module.function_attrs(function), AttrKind::OptNone));
        let reads = Reads::through(module, body, &live, self.implicitarg_ptr);
        let mut usage = Usage { is_open: !reads.escapes.is_empty(), ..Usage::default() };
        for read in reads.loads {
            let field = HiddenArg::preloadable_at(read.bytes.start, read.bytes.end - read.bytes.start);
            let set = if read.is_plain && field.is_some() { &mut usage.replaceable } else { &mut usage.irreplaceable };
            set.0 |= HiddenBytes::of(&read.bytes).0;
        }

        let mut known_constants = HashMap::new();
        for inst in body.insts().filter(|&inst| live.contains(inst)) {
            usage.stack |= matches!(body[inst].op, Op::Alloca { .. });
            if self.has_dynamic_lds && !usage.dynamic_lds {
                let mut constants = body.operands(inst).iter().filter_map(|operand| operand.as_const());
                usage.dynamic_lds = constants.any(|constant| self.names_dynamic_lds(constant, &mut known_constants));
            }
            let Some(call) = body.call(inst) else { continue };
            let is_asm =
                call.callee.as_const().is_some_and(|callee| matches!(tables[callee].kind, ConstKind::InlineAsm(_)));
            match call.callee_global(tables) {
                Some(callee) if module.bodies.get(callee).is_some() => {}
                Some(callee) if module.name_of(callee).starts_with(intrinsics::PREFIX.as_ref()) => {}
                Some(callee) if Some(callee) == self.printf => usage.printf = true,
                _ if is_asm => {}
                _ => (usage.is_open, usage.stack) = (true, true),
            }
        }
        (usage, live)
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
