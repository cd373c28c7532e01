//! Divergence that branches cause: at joins, after cycles, and throughout irreducible cycles.

use hashbrown::HashSet;
use kernarg_ir::analysis::Cycle;
use kernarg_ir::{Block, Entity, Inst, Op, Tables, Value};

use super::flow::Flow;
use super::joins::JoinFinder;
use super::unsettled::Unsettled;
use super::values::Values;
use super::{Cause, CycleFindings, TemporalUse};

/// Lanes leave `cycle` at different times because of `branch`.
#[derive(Clone, Copy)]
struct Departure {
    branch: Block,
    cycle: Cycle,
    /// The exit that some take first, if it is known.
    exit: Option<Block>,
}

#[derive(Clone, Copy, Default)]
struct CycleState {
    /// It or a cycle around it is assumed divergent.
    is_assumed: bool,
    has_divergent_exit: bool,
    /// The users of its values outside it have been marked.
    is_swept: bool,
}

/// Draws the consequences of divergent branches.
///
/// It first does what LLVM 22 does, which misses some consequences of leaving a cycle. Those wait in `departures` until
/// nothing else is left, so that the report departs from LLVM's only where they make another instruction divergent.
pub(super) struct Control<'a, 'v> {
    tables: &'a Tables,
    flow: &'a Flow<'a>,
    values: &'a mut Values<'v>,
    finder: JoinFinder<'a>,
    /// By instruction.
    homes: Vec<Block>,
    /// By block: whether its phis have been marked for a join.
    is_joined: Vec<bool>,
    states: Vec<CycleState>,
    departures: Vec<Departure>,
    known_departures: HashSet<(Cycle, Option<Block>)>,
    findings: CycleFindings,
}

impl<'a, 'v> Control<'a, 'v> {
    pub fn new(tables: &'a Tables, flow: &'a Flow<'a>, values: &'a mut Values<'v>) -> Self {
        let body = flow.body;
        let mut homes = vec![body.entry(); body.inst_count()];
        for &block in &body.layout {
            body[block].insts.iter().for_each(|inst| homes[inst.index()] = block);
        }
        Self {
            tables,
            flow,
            values,
            finder: JoinFinder::new(flow),
            homes,
            is_joined: vec![false; body.block_count()],
            states: vec![CycleState::default(); flow.cycles.iter().len()],
            departures: Vec::new(),
            known_departures: HashSet::new(),
            findings: CycleFindings::default(),
        }
    }

    /// Runs to the fixed point, from the first divergent terminator. If it `gives_up`, it stops at findings that are too long.
    pub fn run(mut self, first: Inst, gives_up: bool) -> CycleFindings {
        let mut unsettled = Unsettled::new(self.flow);
        let mut first = Some(first);
        while !(gives_up && self.findings.is_too_long()) {
            if let Some(terminator) = first.take().or_else(|| self.values.next_terminator()) {
                let branch = self.homes[terminator.index()];
                if self.flow.dominators.is_reachable(branch)
                    && unsettled.is_within_reach(branch, |block| self.is_settled(block))
                {
                    self.follow_branch(branch);
                }
            } else if let Some(departure) = self.departures.pop() {
                self.complete(departure);
            } else {
                break;
            }
        }
        self.findings
    }

    /// Whether no branch can find anything new at `block`.
    fn is_settled(&self, block: Block) -> bool {
        let Flow { body, cycles, .. } = self.flow;
        let state = |cycle: Cycle| self.states[cycle.index()];
        if cycles.headed_by(block).is_some_and(|cycle| !state(cycle).has_divergent_exit) {
            return false;
        }
        if self.flow.is_tangled(block) {
            return cycles.innermost(block).is_some_and(|cycle| state(cycle).is_assumed);
        }
        // Lanes do not meet where one edge leads in, even if another comes back to it as the header of a loop.
        let edges_without_join = 1 + usize::from(cycles.headed_by(block).is_some());
        let may_join = |phi: Inst| {
            let mut edges = body.incoming(phi).enumerate();
            edges.any(|(index, (_, source))| index >= edges_without_join || self.flow.is_tangled(source))
        };
        self.is_joined[block.index()] || self.phis(block).all(|phi| self.values.is_divergent(phi) || !may_join(phi))
    }

    fn follow_branch(&mut self, branch: Block) {
        let cycles = &self.flow.cycles;
        let effects = self.finder.follow(branch);
        let mut out_of_step = Vec::new();
        for join in effects.joins {
            match self.cycle_entered_apart(branch, join) {
                Some(cycle) => out_of_step.push(cycle),
                None => self.mark_join(branch, join),
            }
        }
        out_of_step.sort_by_key(|&cycle| std::cmp::Reverse(cycles.depth(cycle)));
        out_of_step.into_iter().for_each(|cycle| self.assume_divergent(branch, cycle));
        for &exit in &effects.exits {
            // LLVM goes by depth, which stops short of the largest cycle left if the exit is in a neighbouring one.
            let exit_depth = cycles.innermost(exit).map_or(0, |cycle| cycles.depth(cycle));
            if let Some(cycle) = cycles.around(branch).find(|&cycle| cycles.depth(cycle) <= exit_depth + 1)
                && self.list_divergent_exit(cycle)
                && !self.states[cycle.index()].is_assumed
            {
                self.sweep(branch, cycle);
            }
        }
        for exit in effects.exits.into_iter().chain(effects.overlooked_exits) {
            if let Some(cycle) = cycles.around(branch).take_while(|&cycle| !cycles.contains(cycle, exit)).last() {
                self.defer(Departure { branch, cycle, exit: Some(exit) });
            }
        }
    }

    fn mark_join(&mut self, branch: Block, join: Block) {
        if !std::mem::replace(&mut self.is_joined[join.index()], true) {
            self.mark_choosing_phis(branch, join, |_| true);
        }
    }

    /// Marks the phis of `block` that choose between two values on the edges that lanes come `from`.
    fn mark_choosing_phis(&mut self, branch: Block, block: Block, from: impl Fn(Block) -> bool) {
        for phi in self.phis(block) {
            // An undefined value may be taken to equal the others.
            let is_defined = |value: Value| !value.as_const().is_some_and(|it| self.tables.is_undefined(it));
            let incoming = self.flow.body.incoming(phi).filter(|&(_, source)| from(source));
            let mut choices = incoming.map(|(value, _)| value).filter(|&it| it != phi.into() && is_defined(it));
            if !self.values.is_divergent(phi) && choices.next().is_some_and(|one| choices.any(|other| other != one)) {
                self.values.mark(phi, Cause::Join { branch });
            }
        }
    }

    /// The largest irreducible cycle that lanes may enter at different blocks on their way from `branch` to `join`.
    ///
    /// Which of them then run together depends on the choice of header, so nothing computed in it can be relied on.
    fn cycle_entered_apart(&self, branch: Block, join: Block) -> Option<Cycle> {
        let Flow { cycles, dominators, .. } = self.flow;
        if !self.flow.is_tangled(join) {
            return None;
        }
        let mut around_both = cycles.around(join).skip_while(|&cycle| !cycles.contains(cycle, branch)).peekable();
        let is_suspect = around_both.peek().is_some_and(|&cycle| !cycles.is_reducible(cycle))
            && !dominators.strictly_dominates(branch, join);
        let unguarded = |&cycle: &Cycle| is_suspect && !dominators.strictly_dominates(cycles.header(cycle), join);
        around_both.take_while(unguarded).last().or_else(|| {
            let entered = cycles.around(join).take_while(|&cycle| !cycles.contains(cycle, branch)).last();
            entered.filter(|&cycle| !cycles.is_reducible(cycle))
        })
    }

    fn assume_divergent(&mut self, branch: Block, cycle: Cycle) {
        let Flow { body, cycles, .. } = self.flow;
        if self.states[cycle.index()].is_assumed {
            return;
        }
        self.findings.assumed_divergent.push(cycle);
        self.count_mentions(cycle, 1);
        let cause = Cause::Irreducible { header: cycles.header(cycle), branch };
        for &block in cycles.blocks(cycle) {
            if let Some(inner) = cycles.headed_by(block) {
                self.states[inner.index()].is_assumed = true;
            }
            let is_computed = |op: Op| !op.is_terminator() && !op.is_debug_record();
            let computed = body[block].insts.iter().filter(|&&inst| is_computed(body[inst].op));
            computed.for_each(|&inst| self.values.mark(inst, cause));
        }
        self.defer(Departure { branch, cycle, exit: None });
    }

    /// Tells whether the cycle is new to the list.
    fn list_divergent_exit(&mut self, cycle: Cycle) -> bool {
        let is_new = !std::mem::replace(&mut self.states[cycle.index()].has_divergent_exit, true);
        self.findings.with_divergent_exit.extend(is_new.then_some(cycle));
        self.count_mentions(cycle, is_new.into());
        is_new
    }

    fn count_mentions(&mut self, cycle: Cycle, mentions: usize) {
        self.findings.blocks_named += mentions * self.flow.cycles.blocks(cycle).len();
    }

    /// Marks what uses a value of `cycle` outside it: each lane sees the value of its own last iteration.
    fn sweep(&mut self, branch: Block, cycle: Cycle) {
        let Flow { body, cycles, dominators, .. } = self.flow;
        self.states[cycle.index()].is_swept = true;
        let cause = |used| Cause::Temporal { used, header: cycles.header(cycle), branch };
        let mut dominating_an_exit = HashSet::new();
        for &exit in cycles.exits(cycle) {
            for phi in self.phis(exit) {
                let mut operands = body.operands(phi).iter().filter_map(|operand| operand.as_inst());
                if !self.values.is_divergent(phi)
                    && let Some(used) = operands.find(|used| cycles.contains(cycle, self.homes[used.index()]))
                {
                    self.values.mark(phi, cause(used));
                }
            }
            let mut above = dominators.parent(exit);
            while let Some(block) = above.filter(|&it| cycles.contains(cycle, it) && dominating_an_exit.insert(it)) {
                above = dominators.parent(block);
            }
        }
        // The values of other blocks get out only through the phis above, and LLVM does not list those uses.
        let uses = self.outside_uses(cycle, |block| dominating_an_exit.contains(&block));
        uses.iter().for_each(|found| self.values.mark(found.user, cause(found.used)));
        self.count_mentions(cycle, uses.len());
        if !self.findings.is_too_long() {
            self.findings.temporal_uses.extend(uses);
        }
    }

    fn outside_uses(&self, cycle: Cycle, is_wanted: impl Fn(Block) -> bool) -> Vec<TemporalUse> {
        let Flow { body, cycles, .. } = self.flow;
        let insts = cycles.blocks(cycle).iter().filter(|&&block| is_wanted(block)).flat_map(|&it| &body[it].insts);
        let uses = insts.flat_map(|&used| {
            self.values.uses.of(used).iter().map(move |found| TemporalUse { used, user: found.user, cycle })
        });
        uses.filter(|found| !cycles.contains(cycle, self.homes[found.user.index()])).collect()
    }

    fn defer(&mut self, departure: Departure) {
        if self.known_departures.insert((departure.cycle, departure.exit)) {
            self.departures.push(departure);
        }
    }

    fn complete(&mut self, Departure { branch, cycle, exit }: Departure) {
        let cycles = &self.flow.cycles;
        if !std::mem::replace(&mut self.states[cycle.index()].is_swept, true) {
            let is_news = |it: &TemporalUse| self.values.is_changed_by(it.user, Cause::Operand(it.used.into()));
            if self.outside_uses(cycle, |_| true).iter().any(is_news) {
                self.list_divergent_exit(cycle);
                self.sweep(branch, cycle);
            }
        }
        // The lanes that stay may come to the same exit later, by another edge.
        if let Some(exit) = exit.filter(|exit| !self.is_joined[exit.index()]) {
            self.mark_choosing_phis(branch, exit, |source| cycles.contains(cycle, source));
        }
    }

    fn phis(&self, block: Block) -> impl Iterator<Item = Inst> + use<'a> {
        let body = self.flow.body;
        body[block].insts.iter().copied().take_while(|&inst| matches!(body[inst].op, Op::Phi))
    }
}
