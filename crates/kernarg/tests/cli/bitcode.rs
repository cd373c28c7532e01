//! Bitcode in and out of every command.

use std::process::Command;

use kernarg_ir::text::{self, ReadOptions};
use kernarg_ir::{bitcode, upgrade, verify};
use xtask::generate;

use crate::support::bitcode::{KERNEL, MODULES};
use crate::support::{cases, kernarg, run};

fn assemble(module: &str) -> Vec<u8> {
    kernarg(["opt"], module).bytes()
}

#[test]
fn a_module_survives_bitcode() {
    for module in MODULES {
        let bytes = assemble(module);
        assert!(bytes.starts_with(b"BC\xC0\xDE"));
        assert_eq!(kernarg(["opt", "-S"], &bytes).text(), kernarg(["opt", "-S"], module).text());
        assert_eq!(kernarg(["opt"], &bytes).bytes(), bytes);
    }
}

#[test]
fn the_number_of_threads_changes_no_byte() {
    let module = generate::module(&generate::Options::new(1, 300, 8));
    let with_threads = |threads: &str, arguments: &[&str], input: &[u8]| {
        run(Command::new(env!("CARGO_BIN_EXE_kernarg")).args(arguments).env("RAYON_NUM_THREADS", threads), input)
            .bytes()
    };
    let bytes = with_threads("1", &["opt"], module.as_bytes());
    assert_eq!(with_threads("4", &["opt"], module.as_bytes()), bytes);
    assert_eq!(with_threads("4", &["opt", "-S"], &bytes), with_threads("1", &["opt", "-S"], &bytes));
}

#[test]
fn the_wrapper_header_and_padding_are_skipped() {
    let bytes = assemble(KERNEL);
    let header = [0x0B17_C0DE, 0, 20, bytes.len() as u32, 7].map(u32::to_le_bytes).concat();
    let expected = kernarg(["opt", "-S"], &bytes).text();
    for input in [[&header, &bytes, &b"trailer"[..]].concat(), [&bytes, &[0; 11][..]].concat()] {
        assert_eq!(kernarg(["opt", "-S"], input).text(), expected);
    }
    assert!(kernarg(["opt", "-S"], header).error().contains("the wrapper header does not fit the input"));
}

#[test]
fn every_command_takes_bitcode_whatever_its_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kernel.ll");
    let name = path.to_str().unwrap();
    for arguments in [&["explain", name][..], &["abi", "--emit", "header", name]] {
        let outputs = [kernarg(["opt", "-S"], KERNEL).bytes(), assemble(KERNEL)].map(|input| {
            std::fs::write(&path, input).unwrap();
            kernarg(arguments, "").text()
        });
        assert!(outputs[0].contains("fill"));
        // Only bitcode says which LLVM wrote it.
        assert_eq!(outputs[0].replace(" --llvm 22", ""), outputs[1]);
    }
}

#[test]
fn preload_writes_the_form_that_it_read() {
    let input = assemble(KERNEL);
    let (bytes, text) = (kernarg(["preload", "-"], &input).bytes(), kernarg(["preload", "-S", "-"], &input).text());
    assert!(bitcode::is_bitcode(&bytes) && text.contains("inreg"));
    // Text does not keep the order of a block's predecessors.
    let load = |input: &[u8]| kernarg(["opt", "-S"], input).text().replace("%entry, %loop", "%loop, %entry");
    assert_eq!(load(&bytes), load(text.as_bytes()));
    assert!(kernarg(["preload", "-"], KERNEL).text().contains("inreg"));
}

#[cfg(target_os = "linux")]
#[test]
fn bitcode_is_not_written_to_a_terminal() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, assemble(KERNEL)).unwrap();
    let on_terminal = |arguments: &[&str]| {
        let terminal = std::fs::File::options().read(true).write(true).open("/dev/ptmx").unwrap();
        run(Command::new(env!("CARGO_BIN_EXE_kernarg")).args(arguments).arg(file.path()).stdout(terminal), "")
    };
    for command in ["opt", "preload"] {
        assert!(on_terminal(&[command]).error().contains("write text with -S"));
    }
    assert_eq!(on_terminal(&["opt", "-disable-output"]).status, Some(0));
}

#[test]
fn a_second_module_is_refused() {
    let bytes = assemble(KERNEL);
    let error = kernarg(["opt", "-S"], [&bytes[..], &bytes[4..]].concat()).error();
    assert!(error.contains(&format!("at bit {}: a second module follows", 8 * bytes.len())), "{error}");
}

#[test]
fn every_truncation_is_refused_with_a_bit_offset() {
    let bytes = assemble(KERNEL);
    for len in 4..bytes.len() {
        let error = bitcode::read(&bytes[..len], &ReadOptions::default()).err().expect("a truncated module");
        assert!(error.message().starts_with("corrupt bitcode at bit "), "{len}: {error}");
    }
    assert!(kernarg(["opt", "-S"], &bytes[..100]).error().contains("<stdin>: corrupt bitcode at bit "));
}

/// What still reads after some bits are flipped must get through all that a command does with a module.
#[test]
fn corruption_never_panics() {
    let modules = MODULES.map(assemble);
    let mut refused = 0;
    for seed in 0..cases(1200) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut bytes = modules[rng.usize(..modules.len())].clone();
        for _ in 0..rng.u8(1..3) {
            let bit = rng.usize(32..8 * bytes.len());
            bytes[bit / 8] ^= 1 << (bit % 8);
        }
        let outcome = std::panic::catch_unwind(|| {
            let mut module = bitcode::read(&bytes, &ReadOptions::default())?;
            if seed % 2 == 0 {
                upgrade(&mut module)?;
            }
            verify(&module)?;
            text::print(&module, &mut std::io::sink()).unwrap();
            bitcode::write(&module).into_iter().for_each(|bytes| {
                bitcode::read(&bytes, &ReadOptions::default()).unwrap();
            });
            Ok::<_, kernarg_ir::Error>(())
        });
        refused += u64::from(outcome.unwrap_or_else(|_| panic!("seed {seed}")).is_err());
    }
    assert!(refused > cases(1200) / 4);
}
