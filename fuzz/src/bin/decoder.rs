//! Any bytes as the machine code of a kernel.
#![no_main]

use kernarg_object::flow::{self, Offsets};
use kernarg_object::isa::{File, Isa, Register};

libfuzzer_sys::fuzz_target!(|code: &[u8]| {
    for isa in [Isa::Gfx90a, Isa::Gfx942, Isa::Gfx950, Isa::Gfx1250] {
        flow::follow(isa, code, 0, Register { file: File::Scalar, number: 0 }, Offsets::All);
    }
});
