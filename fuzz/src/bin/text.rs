//! Any bytes as IR.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| kernarg_fuzz::run_commands(input));
