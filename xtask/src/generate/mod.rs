//! Seeded random kernels, as LLVM IR text.
//!
//! A module passes the verifier and compiles with `llc` 22 for any processor from gfx9 on, unless
//! [`Options::agprs`] or [`Options::hazards`] is set. It is not meant to run: recursion need not end.

mod body;
mod types;

use std::fmt::Write;

use body::Body;
use fastrand::Rng;
use types::{CONSTANT, Param};

/// Kernels come in groups of this many, which share their helpers. So the call graph has cycles, but its components
/// do not grow with the module.
const KERNELS_PER_GROUP: usize = 16;
const HELPERS_PER_GROUP: usize = 4;

/// What to generate. The text depends on nothing else.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Options {
    /// The seed of the random choices
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// How many kernels
    #[arg(long)]
    pub kernels: usize,
    /// The statements in a kernel, beside those that use its arguments
    #[arg(long, default_value_t = 8)]
    pub body_size: usize,
    /// Add inline assembly that uses AGPRs, which only gfx908, gfx90a, gfx942 and gfx950 compile
    #[arg(long)]
    pub agprs: bool,
    /// Add `inreg` aggregates, `inreg` after gaps and odd vectors, some of which LLVM miscompiles or rejects
    #[arg(long)]
    pub hazards: bool,
}

impl Options {
    /// Kernels that every processor compiles.
    pub fn new(seed: u64, kernels: usize, body_size: usize) -> Self {
        Self { seed, kernels, body_size, agprs: false, hazards: false }
    }
}

/// A module for `amdgcn-amd-amdhsa` that names no processor, with kernels `@kernel0` and so on.
pub fn module(options: &Options) -> String {
    let mut rng = Rng::with_seed(options.seed);
    let mut text = String::from("target triple = \"amdgcn-amd-amdhsa\"\n\n");
    text += body::GLOBALS;
    for first in (0..options.kernels).step_by(KERNELS_PER_GROUP) {
        let helpers: Vec<String> = (0..HELPERS_PER_GROUP).map(|index| format!("@helper{first}.{index}")).collect();
        for name in &helpers {
            text += &helper(name, &helpers, options, &mut rng);
        }
        for index in first..options.kernels.min(first + KERNELS_PER_GROUP) {
            text += &kernel(index, &helpers, options, &mut rng);
        }
    }
    _ = write!(text, "\n{}", body::declarations());
    text
}

fn helper(name: &str, callees: &[String], options: &Options, rng: &mut Rng) -> String {
    let mut body = Body::new(rng.fork(), callees, options);
    body.keep("i32", "%x");
    body.statements(rng.usize(1..=(options.body_size / 2).max(1)), 0);
    let (linkage, result) = (if rng.bool() { "internal " } else { "" }, body.any_value());
    format!("\ndefine {linkage}i32 {name}(i32 %x) {{\n{}  ret i32 {result}\n}}\n", body.text)
}

fn kernel(index: usize, callees: &[String], options: &Options, rng: &mut Rng) -> String {
    let count = pick(rng, &[0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 8, 12, 20]);
    let mut marks_left = if chance(rng, if options.hazards { 70 } else { 15 }) { rng.usize(1..=6) } else { 0 };
    let mut body = Body::new(rng.fork(), callees, options);
    let mut params = Vec::new();
    for position in 0..count {
        let Param { ty, attributes, is_byref, is_aggregate } = types::param(rng, options.hazards);
        if is_byref || is_aggregate && !options.hazards {
            marks_left = 0;
        }
        let is_marked = !is_byref && (marks_left > 0 || options.hazards && chance(rng, 10));
        marks_left = marks_left.saturating_sub(1);
        let name = format!("%a{position}");
        params.push(format!("{ty}{}{attributes} {name}", if is_marked { " inreg" } else { "" }));
        match rng.u8(..10) {
            0 | 1 => {}
            _ if is_byref => body.load("i8", CONSTANT, &name, "0", false),
            2..6 if types::POINTERS.contains(&ty.as_str()) => body.load("i32", &ty, &name, "0", false),
            _ => body.keep(&ty, &name),
        }
    }
    body.statements(options.body_size, 0);
    format!("\ndefine amdgpu_kernel void @kernel{index}({}) {{\n{}  ret void\n}}\n", params.join(", "), body.text)
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn chance(rng: &mut Rng, percent: u8) -> bool {
    rng.u8(..100) < percent
}
