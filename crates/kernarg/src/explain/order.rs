//! Looking for an order of the arguments that leaves less to load.

use std::cmp::Reverse;

use kernarg_abi::hidden::HiddenArg;
use kernarg_abi::layout::Layout;
use kernarg_abi::preload::Plan;
use kernarg_abi::user_sgprs::preload_budget_bytes;
use kernarg_abi::{Argument, KernelFacts, Shape};

use crate::report::BetterOrder;

/// What an order leaves in memory when LLVM preloads all that it can.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    args: usize,
    bytes: u64,
}

/// `used` says which explicit arguments are read, and `hidden` lists the hidden ones that LLVM could preload.
///
/// An order is better only if it leaves both fewer arguments and fewer bytes in memory: neighbours share a load, so
/// either alone proves little.
pub(super) fn better_order(facts: &KernelFacts, used: &[bool], hidden: &[HiddenArg]) -> Option<BetterOrder> {
    let args = &facts.args[..used.len()];
    // The pass stops at an aggregate that instruction selection would preload, so its plan says nothing about these.
    if args.iter().any(|arg| arg.inreg && matches!(arg.shape, Shape::Aggregate(_))) {
        return None;
    }
    let cost = |order: &[usize]| {
        let reordered = KernelFacts { args: order.iter().map(|&index| args[index].clone()).collect(), ..*facts };
        let plan = Plan::new(&reordered, u32::MAX);
        let explicit = order[plan.marked..].iter().filter(|&&index| used[index]).map(|&index| args[index].extent.size);
        let hidden = hidden.iter().filter(|&&field| field as usize >= plan.hidden_room).map(|field| field.size());
        let sizes = explicit.chain(hidden).filter(|&size| size > 0);
        sizes.fold(Cost { args: 0, bytes: 0 }, |cost, size| Cost {
            args: cost.args + 1,
            bytes: cost.bytes.saturating_add(size),
        })
    };
    let present: Vec<usize> = (0..args.len()).collect();
    let before = Some(cost(&present)).filter(|cost| cost.args > 0)?;

    // From the least disturbing to the most; of equal ones the first wins.
    let is_wanted = |index: usize| used[index] && matches!(args[index].shape, Shape::Value(_));
    let mut wanted_first = present.clone();
    wanted_first.sort_by_key(|&index| !is_wanted(index));
    let mut widest_first = present;
    widest_first.sort_by_key(|&index| (!is_wanted(index), Reverse(args[index].extent.align)));
    let fitting_first = fitting_first(facts, args, &widest_first, is_wanted);

    let candidates = [wanted_first, widest_first, fitting_first].map(|order| (cost(&order), order));
    let better = candidates.into_iter().filter(|(cost, _)| cost.args < before.args && cost.bytes < before.bytes);
    let (after, args) = better.min_by_key(|(cost, _)| *cost)?;
    Some(BetterOrder { args, in_memory_before: before.args, in_memory_after: after.args })
}

/// `order`, with the wanted arguments that still fit moved ahead of those that do not.
fn fitting_first(
    facts: &KernelFacts,
    args: &[Argument],
    order: &[usize],
    is_wanted: impl Fn(usize) -> bool,
) -> Vec<usize> {
    let budget = preload_budget_bytes(facts);
    let mut end = 0;
    let (fitting, rest): (Vec<usize>, Vec<usize>) = order.iter().partition(|&&index| {
        let next_end = Layout::end_after(end, args[index].extent);
        let fits = is_wanted(index) && next_end <= budget;
        end = if fits { next_end } else { end };
        fits
    });
    [fitting, rest].concat()
}
