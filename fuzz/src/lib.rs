//! What the fuzz targets of text and bitcode share.

use kernarg::input::Source;
use kernarg::{explain, opt, preload};
use kernarg_abi::Target;
use kernarg_abi::target::Triple;
use kernarg_ir::Module;

const PASSES: &str =
    "print<uniformity>,amdgpu-attributor,amdgpu-preload-kernel-arguments,amdgpu-lower-kernel-arguments";

/// Runs every command that takes IR. None may panic, and what `preload` makes must be valid IR.
pub fn run_commands(input: &[u8]) {
    let source = Source::new("input", input);
    let Ok(mut module) = source.load() else { return };
    let cpu = Target::from_id("gfx942").ok();
    let _ = explain::module(&module, &explain::Options { cpu, ..Default::default() });
    let llvm = Some(Default::default());
    if preload::preload(&mut module, &preload::Options { cpu, llvm, ..Default::default() }).is_ok() {
        kernarg_ir::verify(&module).expect("preload keeps a module valid");
    }
    write(&module);

    let options = opt::Options {
        passes: PASSES.parse().expect("the passes exist"),
        triple: Some(Triple::HSA.into()),
        cpu: Some("gfx942".into()),
        preload_count: 16,
        ..Default::default()
    };
    if let Ok(outcome) = opt::run(&source, &options) {
        write(&outcome.module);
    }
}

fn write(module: &Module) {
    kernarg_ir::text::print(module, &mut std::io::sink()).expect("a sink takes anything");
    let _ = kernarg_ir::bitcode::write(module);
}
