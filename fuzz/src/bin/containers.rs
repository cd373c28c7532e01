//! Any bytes as a code object or a container of them.
#![no_main]

use kernarg::{check, explain, fix, scan};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let name = "input";
    check::bytes(name, bytes);
    explain::inputs(scan::Source::Bytes { name, bytes }, &explain::Options::default(), scan::SILENT);
    if let Ok(fixed) = fix::bytes(name, bytes) {
        assert_eq!(fixed.bytes.len(), bytes.len(), "fix moves nothing");
    }
});
