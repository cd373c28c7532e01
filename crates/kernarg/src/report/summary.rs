//! Totals over the kernels of a report.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Cause, Kernel};

/// Totals over all kernels.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Summary {
    /// How many there are.
    pub kernels: usize,
    /// How many there are of each target.
    pub targets: BTreeMap<String, usize>,
    /// How many preload something.
    pub preloading: usize,
    /// How many load no argument from memory.
    pub load_free: usize,
    /// For how many that is not known.
    pub unknown: usize,
    /// For IR, how many would load none after `kernarg preload`.
    pub load_free_after_preload: Option<usize>,
    /// How many have a warning.
    pub with_warnings: usize,
    /// Why the others load, most frequent first. A kernel can have several causes.
    pub causes: Vec<CauseCount>,
}

/// How often a cause occurs.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct CauseCount {
    /// The cause.
    pub cause: Cause,
    /// In how many kernels.
    pub kernels: usize,
}

impl Summary {
    /// Adds up `kernels`.
    pub fn of(kernels: &[Kernel]) -> Self {
        let mut summary = Self { kernels: kernels.len(), ..Self::default() };
        let mut causes = BTreeMap::new();
        for kernel in kernels {
            *summary.targets.entry(kernel.target.clone()).or_default() += 1;
            summary.preloading += usize::from(kernel.preload_length > 0);
            summary.load_free += usize::from(kernel.is_load_free() == Some(true));
            summary.unknown += usize::from(kernel.is_load_free().is_none());
            if let Some(gain) = &kernel.after_preload {
                *summary.load_free_after_preload.get_or_insert(0) += usize::from(gain.load_free);
            }
            summary.with_warnings += usize::from(!kernel.warnings.is_empty());
            for cause in kernel.findings.iter().map(|finding| finding.cause).collect::<BTreeSet<_>>() {
                *causes.entry(cause).or_default() += 1;
            }
        }
        summary.causes = causes.into_iter().map(|(cause, kernels)| CauseCount { cause, kernels }).collect();
        summary.causes.sort_by_key(|count| Reverse(count.kernels));
        summary
    }
}
