//! The predicted entry ABI against what `llc` makes.

use kernarg::explain::{Options, Prediction, Predictions};
use kernarg::facts;
use kernarg::input::Source;
use kernarg_abi::descriptor::entry_fields;
use kernarg_abi::hazard::Hazard;
use kernarg_abi::target::{LlvmVersion, Processor};
use kernarg_abi::{Target, metadata, prologue};
use kernarg_ir::Module;
use kernarg_object::CodeObject;
use xtask::generate;

use crate::tools::{llvm, llvm_version};

fn kernel_count() -> usize {
    crate::support::cases(24) as usize
}

fn predict(ir: &str, cpu: &str, preload_count: u32, llvm: u32) -> (Module, Vec<Prediction>) {
    let module = Source::new("test.ll", ir.as_bytes()).load().unwrap();
    let options = Options {
        cpu: Some(Target::from_id(cpu).unwrap()),
        llvm: Some(LlvmVersion(llvm)),
        preload_count,
        ..Options::default()
    };
    let kernels = Predictions::new(&module, &options).unwrap().kernels;
    (module, kernels)
}

/// Compares every kernel of `ir`, and returns how many of them preload.
#[track_caller]
fn compare(ir: &str, cpu: &str, count: u32, version: u32) -> usize {
    let flags = [format!("-mcpu={cpu}"), format!("-amdgpu-kernarg-preload-count={count}"), "-filetype=obj".into()];
    let bytes = llvm_version(version, "llc", flags, ir).bytes();
    let object = CodeObject::parse(&bytes).unwrap();
    let (module, predictions) = predict(ir, cpu, count, version);
    assert_eq!(predictions.len(), object.kernels.len());

    for Prediction { kernel, facts, abi, .. } in &predictions {
        let name = String::from_utf8_lossy(module.name_of(*kernel));
        let place = format!("{name} on {cpu} at count {count}");
        let actual = object.kernels.iter().find(|found| found.name == name).unwrap();

        let listed = actual.metadata.as_ref().unwrap();
        let expected = metadata::Kernel::new(name, facts, facts::described_arguments(&module, *kernel));
        assert_eq!(listed.args, expected.args, "{place}");
        let totals = |kernel: &metadata::Kernel| {
            (kernel.kernarg_segment_size, kernel.kernarg_segment_align, kernel.wavefront_size)
        };
        assert_eq!(totals(listed), totals(&expected), "{place}");

        let (descriptor, wraps) = (abi.descriptor().unwrap(), abi.hazards.contains(&Hazard::UserSgprCountWraps));
        for (field, _) in entry_fields(&abi.target, &abi.entry, abi.layout.size) {
            let expected = if wraps && field.name == "user_sgpr_count" { 0 } else { descriptor.get(field) };
            assert_eq!(actual.descriptor.get(field), expected, "{} of {place}", field.name);
        }
        if let Some(expected) = abi.prologue().filter(|_| abi.target.llvm.has_loading_prologue()) {
            assert_eq!(actual.code.unwrap().bytes[..prologue::SIZE], expected.machine_code(), "{place}");
        }
    }
    predictions.iter().filter(|prediction| prediction.abi.selection.length > 0).count()
}

fn generated(seed: u64) -> String {
    generate::module(&generate::Options::new(seed, kernel_count(), 3))
}

/// `ir` with the attributes that LLVM infers, and still no processor.
fn attributed(ir: &str, version: u32) -> String {
    let inferred = llvm_version(version, "opt", ["-S", "-mcpu=gfx942", "-passes=amdgpu-attributor"], ir).text();
    inferred.replace(r#""target-cpu"="gfx942""#, "nounwind")
}

#[test]
fn generated_kernels_match_at_each_count() {
    let mut preloading = 0;
    for (seed, cpu) in (0..).step_by(10).zip(["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1250"]) {
        for (seed, count) in (seed..).zip([0, 1, 2, 4, 16]) {
            let ir = generated(seed);
            preloading += compare(&if seed % 4 == 3 { ir } else { attributed(&ir, 22) }, cpu, count, 22);
        }
    }
    assert!(preloading > 5 * kernel_count(), "only {preloading} kernels preload");
}

#[test]
fn older_code_objects_match() {
    for (seed, flag) in [(100, 400), (101, 500)] {
        let ir = format!(
            "{}!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"amdhsa_code_object_version\", i32 {flag}}}\n",
            generated(seed)
        );
        compare(&attributed(&ir, 22), "gfx942", 16, 22);
    }
}

#[test]
fn every_processor_matches() {
    let ir = r#"target triple = "amdgcn-amd-amdhsa"
        define amdgpu_kernel void @bare(i32 inreg %a, ptr addrspace(3) %lds) { ret void }
        define amdgpu_kernel void @lean(i64 inreg %a) "amdgpu-no-flat-scratch-init" "amdgpu-no-queue-ptr"
            "amdgpu-no-workgroup-id-y" "amdgpu-no-cluster-id-y" "amdgpu-no-workitem-id-z" { ret void }"#;
    for processor in Processor::all().filter(|processor| !processor.is_retired()) {
        compare(ir, processor.name, 0, 22);
    }
}

#[test]
fn llvm_19_matches() {
    for (seed, cpu) in [(200, "gfx942"), (201, "gfx90a")] {
        // Bodies stay out: LLVM 19 decides on flat scratch after it has optimised them.
        let ir = generate::module(&generate::Options::new(seed, kernel_count() * 2, 0));
        // It crashes on an internal function that nothing calls.
        let ir = ir.replace("define internal", "define");
        assert!(compare(&ir, cpu, 0, 19) + compare(&attributed(&ir, 19), cpu, 0, 19) > 0);
    }
}

/// Hand-marked aggregates, gaps and odd vectors. Kernels that `llc` is predicted to reject are tried one by one.
#[test]
fn kernels_that_llvm_gets_wrong_match_too() {
    for (seed, cpu) in [(300, "gfx942"), (301, "gfx1250")] {
        let options = generate::Options { hazards: true, ..generate::Options::new(seed, kernel_count() * 4, 1) };
        let ir = attributed(&generate::module(&options), 22);
        let (module, predictions) = predict(&ir, cpu, 16, 22);
        let is_rejected = |found: &&Prediction| {
            found.abi.hazards.iter().any(|hazard| matches!(hazard, Hazard::HiddenNotPreloaded(_)))
        };
        let names =
            predictions.iter().filter(is_rejected).map(|found| String::from_utf8_lossy(module.name_of(found.kernel)));
        let mut accepted = ir.clone();
        for name in names {
            let alone = llvm("llvm-extract", ["-S", "--recursive", "--func", &name], &ir).text();
            let error = llvm("llc", [&format!("-mcpu={cpu}"), "-amdgpu-kernarg-preload-count=16"], alone).error();
            assert!(error.contains("hidden argument in kernel signature was not preloaded"), "{error}");
            accepted = accepted.replace(
                &format!("amdgpu_kernel void @{name}("),
                &format!("amdgpu_kernel void @{name}(ptr nest %stop, "),
            );
        }
        compare(&accepted, cpu, 16, 22);
    }
}

/// Inline assembly prints the register from which the code takes the argument after each type.
#[test]
fn the_register_after_each_type_is_predicted() {
    let lanes = [
        "i1",
        "i4",
        "i7",
        "i8",
        "i12",
        "i16",
        "half",
        "i24",
        "i32",
        "i48",
        "i64",
        "i65",
        "i128",
        "i192",
        "ptr addrspace(3)",
    ];
    let vectors = lanes.iter().flat_map(|lane| [1, 2, 3, 4, 5, 8, 9, 16].map(|count| format!("<{count} x {lane}>")));
    let others = [
        "fp128",
        "i256",
        "ptr addrspace(7)",
        "ptr addrspace(8)",
        "{ i64, i8 }",
        "<{ i8, i32 }>",
        "<{ i16, i64, i8 }>",
        "[3 x i16]",
    ];
    let types: Vec<String> = lanes.into_iter().chain(others).map(String::from).chain(vectors).collect();
    let kernel = |(index, ty)| {
        format!(
            "define amdgpu_kernel void @k{index}(i8 inreg %first, {ty} inreg %tested, i32 inreg %next) #0 {{\n\
             call void asm sideeffect \"; next is in $0\", \"s\"(i32 %next)\nret void }}\n"
        )
    };
    let attributes = r#"attributes #0 = { "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-queue-ptr" }"#;
    let ir = format!(
        "target triple = \"amdgcn-amd-amdhsa\"\n{}{attributes}",
        types.iter().enumerate().map(kernel).collect::<String>()
    );

    compare(&ir, "gfx1250", 0, 22);
    let assembly = llvm("llc", ["-mcpu=gfx1250"], &ir).text();
    for (index, Prediction { abi, .. }) in predict(&ir, "gfx1250", 0, 22).1.iter().enumerate() {
        let code = assembly.split_once(&format!("\nk{index}:")).unwrap().1.split_once("s_endpgm").unwrap().0;
        let next = &abi.selection.args[2];
        let expected =
            if next.miss.is_some() { "s_load".to_owned() } else { format!("next is in s{}\n", next.sgprs.start) };
        assert!(code.contains(&expected), "after {}: no {expected:?} in{code}", types[index]);
    }
}
