//! Any bytes that start as bitcode does.
#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|input: &[u8]| -> Corpus {
    if !kernarg_ir::bitcode::is_bitcode(input) {
        return Corpus::Reject;
    }
    kernarg_fuzz::run_commands(input);
    Corpus::Keep
});
