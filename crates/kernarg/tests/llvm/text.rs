//! The text format beside `opt`'s.

use std::fmt::Write;

use crate::support::{cases, kernarg};
use crate::tools::llvm;

#[test]
fn the_tour_is_stored_as_opt_prints_it() {
    let printed = llvm("opt", ["-S"], include_str!("../fixtures/text/tour.ll")).text();
    assert_eq!(printed, include_str!("../fixtures/text/tour.printed.ll"));
}

#[test]
fn random_floats_print_alike() {
    let mut rng = fastrand::Rng::with_seed(2);
    let mut input = String::new();
    for n in 0..cases(3000) {
        let short = format!("{}.{}e{}", rng.i32(-9..10), rng.u32(..100_000), rng.i32(-300..300));
        let single = f64::from(f32::from_bits(rng.u32(..) & !(u32::MAX >> rng.u32(9..32))));
        let (any, single) = (rng.u64(..), single.to_bits());
        writeln!(
            input,
            "@g{n} = global {{ double, double, float }} {{ double {short}, double 0x{any:X}, float 0x{single:X} }}"
        )
        .unwrap();
    }
    let (ours, theirs) = (kernarg(["opt", "-S"], &input).text(), llvm("opt", ["-S"], &input).text());
    assert_eq!(ours.lines().zip(theirs.lines()).find(|(ours, theirs)| ours != theirs), None);
    assert_eq!(ours.len(), theirs.len());
}
