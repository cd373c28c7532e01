//! Which values are the same in all lanes of a wave, and so can live in SGPRs.
//!
//! This is LLVM's uniformity analysis for AMDGPU. Everything starts out uniform. Divergence spreads from its `sources`
//! to the `values` computed from them, and from a divergent branch through `control`: to the phis where its paths meet,
//! which `joins` finds in the `flow`, and to what uses a value after a cycle that lanes leave at different times.

mod arguments;
mod cause;
mod control;
mod flow;
mod joins;
mod report;
mod sources;
mod unsettled;
mod values;
pub mod why;

use kernarg_ir::analysis::{Cycle, Cycles, Uses};
use kernarg_ir::{Body, Entity, Global, Inst, Module, Value};

pub use self::arguments::{is_sgpr_argument, is_sgpr_parameter};
pub use self::cause::{Cause, Source};
use self::control::Control;
use self::flow::Flow;
pub use self::report::{has_lanes, write_report};
use self::sources::{Callee, Launch, Rule, Rules};
use self::values::Values;
use crate::facts::ModuleFacts;

/// What the analysis needs to know about a verified module, to be shared by all its functions.
pub struct Analysis<'a> {
    module: &'a Module,
    facts: &'a ModuleFacts,
    /// By [`Global`].
    callees: Vec<Callee>,
    /// Whether to stop once a function's findings are [too long](CycleFindings::is_too_long) to report.
    gives_up: bool,
}

impl<'a> Analysis<'a> {
    /// Looks at the module's declarations.
    pub fn new(module: &'a Module, facts: &'a ModuleFacts) -> Self {
        let mut callees = vec![Callee::FUNCTION; module.globals.count()];
        for (function, _) in module.globals.functions().filter(|&(it, _)| module.bodies.get(it).is_none()) {
            callees[function.index()] = Callee::named(module.name_of(function));
        }
        Self { module, facts, callees, gives_up: false }
    }

    /// The analysis for `opt`'s report, which takes an intrinsic that LLVM 22 does not have to be as uniform as its
    /// operands. Elsewhere its result is divergent, since it may mean anything to the LLVM that wrote the module.
    fn for_report(module: &'a Module, facts: &'a ModuleFacts) -> Self {
        let mut analysis = Self { gives_up: true, ..Self::new(module, facts) };
        for callee in analysis.callees.iter_mut().filter(|callee| **callee == Callee::Unknown) {
            *callee = Callee::Plain;
        }
        analysis
    }

    /// Analyses `function`, whose body is `body`.
    pub fn of(&self, function: Global, body: &Body) -> Uniformity {
        let (module, target) = (self.module, self.facts.target(function));
        let launch = Launch::new(module, function, target.wave_size());
        if launch.is_single_lane {
            return Uniformity::default();
        }
        let is_divergent = |&index: &u32| !is_sgpr_parameter(module, function, index as usize);
        let parameters: Vec<u32> = (0..body.params.len() as u32).filter(is_divergent).collect();
        let target_rules = Rules { module, body, callees: &self.callees, target, launch };
        let mut rules = vec![Rule::Operands; body.inst_count()];
        body.insts().for_each(|inst| rules[inst.index()] = target_rules.of(inst));
        if parameters.is_empty() && !rules.iter().any(|rule| matches!(rule, Rule::Divergent(_))) {
            return Uniformity::default();
        }

        let uses = Uses::new(body);
        let mut values = Values::new(body, &uses, rules, &parameters);
        let is_branch = |&terminator: &Inst| body.operands(terminator).iter().any(|it| it.as_block().is_some());
        let first_branch = std::iter::from_fn(|| values.next_terminator()).find(is_branch);
        let cycles = first_branch.map(|first| {
            let flow = Flow::new(body);
            let findings = Control::new(&module.tables, &flow, &mut values).run(first, self.gives_up);
            (flow.cycles, findings)
        });
        Uniformity { parameters, causes: values.into_causes(), cycles }
    }
}

/// The divergent values and branches of one function.
#[derive(Default)]
pub struct Uniformity {
    /// The indices of the divergent parameters, ascending.
    parameters: Vec<u32>,
    /// By instruction; empty if everything is uniform.
    causes: Vec<Option<Cause>>,
    cycles: Option<(Cycles, CycleFindings)>,
}

impl Uniformity {
    /// Whether no value and no branch is divergent.
    pub fn is_all_uniform(&self) -> bool {
        self.causes.is_empty()
    }

    /// Whether lanes that compute `value` together may get different results. For a terminator: whether they may part.
    pub fn is_divergent(&self, value: impl Into<Value>) -> bool {
        self.cause(value.into()).is_some()
    }

    /// Why `value` is divergent, if it is.
    pub fn cause(&self, value: Value) -> Option<Cause> {
        match value {
            Value::Inst(inst) => *self.causes.get(inst.index())?,
            Value::Param(index) => self.parameters.binary_search(&index).ok().map(|_| Cause::Source(Source::Parameter)),
            Value::Const(_) | Value::Block(_) | Value::Metadata(_) => None,
        }
    }

    /// The function's cycles and what was found about them, unless no branch is divergent.
    pub fn cycles(&self) -> Option<(&Cycles, &CycleFindings)> {
        self.cycles.as_ref().map(|(cycles, findings)| (cycles, findings))
    }
}

/// What divergent branches do to a function's cycles, in the order in which it was found.
#[derive(Clone, Debug, Default)]
pub struct CycleFindings {
    /// Irreducible cycles that parted lanes enter at different blocks.
    pub assumed_divergent: Vec<Cycle>,
    /// Cycles that lanes leave in different iterations.
    pub with_divergent_exit: Vec<Cycle>,
    /// The uses of values from such cycles outside them; not all if the findings are too long.
    pub temporal_uses: Vec<TemporalUse>,
    /// The blocks of the cycle of each entry in these lists.
    blocks_named: usize,
}

impl CycleFindings {
    /// The most blocks that the report on one function's cycles names. Their number can be cubic in the depth of a nest.
    pub const MAX_BLOCKS_NAMED: usize = 1 << 26;

    /// Whether a report would name more blocks than that.
    pub fn is_too_long(&self) -> bool {
        self.blocks_named > Self::MAX_BLOCKS_NAMED
    }
}

/// A use at which lanes see a value from different iterations, so that it may differ although it is uniform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TemporalUse {
    /// The instruction in the cycle.
    pub used: Inst,
    /// The instruction outside it.
    pub user: Inst,
    /// The cycle.
    pub cycle: Cycle,
}
