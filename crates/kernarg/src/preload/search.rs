//! Choosing among the signatures that a kernel could be given.

use kernarg_abi::hidden::HiddenArg;
use kernarg_abi::layout::Slot;
use kernarg_abi::preload::Plan;
use kernarg_abi::user_sgprs::preload_budget_bytes;
use kernarg_abi::{KernelAbi, Shape};
use kernarg_ir::{Body, DataLayout, Tables};

use super::assemble::can_assemble;
use super::reads::{Read, Reader};
use super::signature::{Bytes, Constraints, Signature, Window, is_avoidable};
use super::{Cause, Remaining, cost};

/// The search for one kernel.
pub struct Search<'a> {
    constraints: Constraints<'a>,
    demands: Vec<Demand<'a>>,
}

/// A read, with the bytes that a window must have to serve it.
struct Demand<'a> {
    read: &'a Read,
    /// `None` if no window can.
    bytes: Option<Bytes>,
}

impl Demand<'_> {
    fn is_served(&self, window: Window) -> bool {
        let offered = if matches!(self.read.reader, Reader::Param) { window.preloaded } else { window.available };
        self.bytes.is_some_and(|bytes| offered.contains(bytes))
    }
}

/// What the search settles on.
pub struct Choice {
    /// The new signature, unless the kernel stays as it is.
    pub signature: Option<Signature>,
    /// The preload length.
    pub length: u32,
    /// For each read, whether it comes from SGPRs.
    pub served: Vec<bool>,
    /// The others.
    pub remaining: Vec<Remaining>,
}

/// A signature that may be used.
#[derive(Clone)]
struct Candidate {
    signature: Signature,
    window: Window,
}

impl<'a> Search<'a> {
    /// A search for the `reads` of `body`.
    pub fn new(
        tables: &Tables,
        layout: &DataLayout,
        body: &Body,
        constraints: Constraints<'a>,
        reads: &'a [Read],
    ) -> Self {
        let demand = |read: &'a Read| {
            let is_replaceable = |_: &Bytes| match read.reader {
                Reader::Load(load, _) => can_assemble(tables, layout, body[load].ty),
                Reader::Param | Reader::Copy(_) => true,
                Reader::Memory(_) => false,
            };
            Demand { read, bytes: Bytes::of(&read.spans).filter(is_replaceable) }
        };
        Self { constraints, demands: reads.iter().map(demand).collect() }
    }

    /// The best signature for a kernel whose ABI is `present` now.
    pub fn choose(&self, present: &KernelAbi) -> Choice {
        let Constraints { facts, refusal, .. } = self.constraints;
        let marked = facts.args.iter().take_while(|arg| arg.inreg && arg.shape != Shape::ByRef).count();
        let unchanged = Signature { marked, ..Signature::default() };
        // As the kernel stands, only the uses of its parameters come from SGPRs.
        let window = self.constraints.window(&unchanged, &present.layout, &present.selection);
        let window = Window { available: Bytes::default(), ..window };

        let is_miscompiled = present.hazards.iter().copied().any(is_avoidable);
        let base = match refusal {
            Some(cause) if !is_miscompiled || cause == Cause::Called => Err(cause),
            _ => self.base(unchanged),
        };
        let is_gain = |best: &Candidate| {
            let (before, after) = (self.unserved(window).count(), self.unserved(best.window).count());
            // More marks that serve no read are there for `llc`'s own pass.
            is_miscompiled
                || after < before
                || after == before && best.signature.marked > marked && !best.signature.drops_marks
        };
        let best = base.as_ref().ok().map(|base| self.best(base)).filter(is_gain);
        let window = best.as_ref().map_or(window, |best| best.window);
        Choice {
            signature: best.map(|best| best.signature),
            length: window.length,
            served: self.demands.iter().map(|demand| demand.is_served(window)).collect(),
            remaining: self.remaining(window, &refusal.map_or(base, Err)),
        }
    }

    fn unserved(&self, window: Window) -> impl Iterator<Item = &Read> {
        self.demands.iter().filter(move |demand| !demand.is_served(window)).map(|demand| demand.read)
    }

    fn admit(&self, signature: Signature) -> Result<Candidate, Cause> {
        Ok(Candidate { window: self.constraints.admit(&signature)?, signature })
    }

    /// The signature to extend: the present one if LLVM gets that right, and otherwise one without marks.
    fn base(&self, unchanged: Signature) -> Result<Candidate, Cause> {
        // Hidden parameters cannot go back to memory.
        let has_hidden = self.constraints.facts.args.iter().any(|arg| arg.hidden);
        self.admit(unchanged).or_else(|cause| match has_hidden {
            true => Err(cause),
            false => self.admit(Signature { drops_marks: true, ..Signature::default() }),
        })
    }

    fn reaching(&self, base: &Candidate, end: u64) -> Result<Candidate, Cause> {
        self.admit(self.constraints.reaching(&base.signature, end)?)
    }

    /// The distinct ends of the reads that `window` leaves in memory and that a longer one might not, in order.
    fn ends(&self, window: Window) -> Vec<u64> {
        let budget_end = preload_budget_bytes(self.constraints.facts);
        let wanted = self.unserved(window).filter(|read| !matches!(read.reader, Reader::Memory(_)));
        let mut ends: Vec<u64> = wanted.map(Read::end).filter(|&end| end <= budget_end).collect();
        ends.sort_unstable();
        ends.dedup();
        ends
    }

    /// The extension of `base` that leaves the fewest loads, and of those the shortest that serves the most reads.
    fn best(&self, base: &Candidate) -> Candidate {
        let sure_end = self.sure_end();
        let penalty = |candidate: &Candidate| {
            let left = || self.unserved(candidate.window);
            // How `llc` merges the loads of a `memcpy` depends on the code around it, so that is left as it is.
            let copies = || left().any(|read| matches!(read.reader, Reader::Copy(_)));
            let disturbs_copy = !candidate.signature.carriers.is_empty() && copies();
            (left().filter(|read| read.end() <= sure_end).count(), disturbs_copy, cost::loads(left()), left().count())
        };
        let ends = self.ends(base.window);
        let longer = || ends.iter().filter_map(|&end| self.reaching(base, end).ok());
        // Nothing beats a signature that serves every read, and most kernels have one.
        let longest = longer().next_back().unwrap_or_else(|| base.clone());
        let best = match self.unserved(longest.window).next() {
            None => longest,
            Some(_) => [base.clone()].into_iter().chain(longer()).min_by_key(penalty).unwrap_or(longest),
        };
        self.left_to_llc(base, &best).unwrap_or(best)
    }

    /// The offset up to which reads are served whatever the estimate says: as far as LLVM's own pass goes, so that no
    /// kernel is worse off than with that. It would walk over the integers that stand for structs in LLVM 20.
    fn sure_end(&self) -> u64 {
        let Constraints { facts, segment, .. } = self.constraints;
        let by_llvm = Plan::new(facts, u32::MAX);
        let stop = by_llvm.stop.filter(|_| facts.target.llvm.reads_preloaded_aggregates());
        stop.map_or(u64::MAX, |_| segment.args[by_llvm.marked].offset)
    }

    /// Only `llc` knows whether the dispatch pointer comes back, and what it inlines. If a hidden argument depends on
    /// either, or `llc` must not be given hidden parameters, all arguments are marked and none is appended, so that its
    /// own pass appends those that fit.
    fn left_to_llc(&self, base: &Candidate, best: &Candidate) -> Option<Candidate> {
        let Constraints { facts, segment, llvm, may_regain_dispatch_ptr, inlines_hidden_reads, .. } = self.constraints;
        let llvm = llvm.filter(|llvm| llvm.has_hidden_parameters())?;
        if !may_regain_dispatch_ptr && !inlines_hidden_reads && llvm.keeps_hidden_parameters() {
            return None;
        }
        let all_marked =
            self.reaching(base, segment.args.last().map_or(0, Slot::end).min(segment.hidden.offset)).ok()?;
        let by_llc = Plan::new(&all_marked.signature.apply(facts), 0);
        let plain_field = |read: &Read| match (&read.reader, &*read.spans) {
            (Reader::Load(..), [span]) => {
                HiddenArg::preloadable_at(span.offset.checked_sub(segment.hidden.offset)?, span.size)
            }
            _ => None,
        };
        let appended = by_llc.hidden_parameters(self.unserved(best.window).filter_map(plain_field));
        (!appended.is_empty() || inlines_hidden_reads && by_llc.hidden_room > 0).then_some(all_marked)
    }

    /// The reads that `window` leaves in memory, each with the reason why `base` was not extended to it.
    fn remaining(&self, window: Window, base: &Result<Candidate, Cause>) -> Vec<Remaining> {
        let ends = self.ends(window);
        let extend = |end: &u64| base.as_ref().map_err(|cause| *cause).and_then(|base| self.reaching(base, *end));
        let longer: Vec<_> = ends.iter().map(extend).collect();
        let mut remaining = Vec::new();
        for demand in self.demands.iter().filter(|demand| !demand.is_served(window)) {
            let cause = match (base, &demand.read.reader, ends.binary_search(&demand.read.end())) {
                (&Err(cause), ..) | (_, &Reader::Memory(cause), _) => cause,
                (.., Err(_)) => Cause::PastWindow,
                (.., Ok(at)) => longer[at].as_ref().map_or_else(|cause| *cause, |longer| why_not_taken(longer, demand)),
            };
            remaining.extend(demand.read.spans.iter().map(|&bytes| Remaining { bytes, cause }));
        }
        remaining.sort_by_key(|entry| (entry.bytes.offset, entry.bytes.size));
        remaining.dedup();
        remaining
    }
}

/// Why a read stays in memory, although the signature `longer` that reaches it could be used.
fn why_not_taken(longer: &Candidate, demand: &Demand<'_>) -> Cause {
    match demand.read.reader {
        Reader::Param if !demand.is_served(longer.window) => Cause::PastWindow,
        _ if !demand.is_served(longer.window) => Cause::LoadKind,
        _ if longer.signature.carriers.is_empty() && !longer.signature.hidden.is_empty() => Cause::LeftToLlc,
        _ => Cause::MoreLoads,
    }
}
