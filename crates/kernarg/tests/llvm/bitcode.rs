//! Bitcode, against LLVM's reader, writer and linkers.

use kernarg_ir::text::{self, ReadOptions};
use kernarg_ir::{BinaryOp, CastOp, ConstExpr, IntPredicate, Op, Type, Value, bitcode};

use crate::support::bitcode::{KERNEL, MODULES};
use crate::support::kernarg;
use crate::tools::{llvm, llvm_version};

#[track_caller]
fn read_like_opt(bytes: &[u8]) -> String {
    let output = kernarg(["opt", "-S"], bytes).text();
    assert_eq!(output, llvm("opt", ["-S"], bytes).text());
    output
}

fn disassemble(version: u32, bytes: Vec<u8>) -> String {
    llvm_version(version, "llvm-dis", ["-"], bytes).text()
}

#[test]
fn what_opt_writes_is_read_as_opt_reads_it() {
    for module in MODULES {
        assert!(read_like_opt(&llvm("opt", ["-"], module).bytes()).contains("#dbg_value"));
    }
    read_like_opt(&llvm("opt", ["-module-summary", "-module-hash"], KERNEL).bytes());
    read_like_opt(&llvm("opt", ["-mtriple=arm64-apple-macos"], KERNEL).bytes());
}

#[test]
fn llvm_reads_the_same_module_from_us_as_from_opt() {
    for module in MODULES {
        let (ours, theirs) = (kernarg(["opt"], module).bytes(), llvm("opt", ["-"], module).bytes());
        assert_eq!(disassemble(22, ours), disassemble(22, theirs));
    }
}

#[test]
fn llvm_19_reads_back_its_own_module() {
    let bytes = llvm_version(19, "llvm-as", ["-"], KERNEL).bytes();
    read_like_opt(&bytes);
    let written = bitcode::write(&bitcode::read(&bytes, &ReadOptions::default()).unwrap()).unwrap();
    assert_eq!(disassemble(19, written), disassemble(19, bytes));
}

#[test]
fn the_producer_compiles_what_preload_writes() {
    for version in [19, 22] {
        let bytes = llvm_version(version, "llvm-as", ["-"], KERNEL).bytes();
        for arguments in [&["preload", "-"][..], &["preload", "-S", "-"]] {
            let assembly = llvm_version(version, "llc", ["-"], kernarg(arguments, &bytes).bytes()).text();
            assert!(assembly.contains(".amdhsa_user_sgpr_kernarg_preload_length"), "{assembly}");
            assert!(!assembly.contains(".amdhsa_user_sgpr_kernarg_preload_length 0"), "{assembly}");
        }
    }
}

#[test]
fn without_a_target_the_stack_is_left_to_llc() {
    let kernel =
        "define amdgpu_kernel void @k(i32 %x) {\n%slot = alloca i32\nstore volatile i32 %x, ptr %slot\nret void\n}";
    let bytes = llvm_version(19, "llvm-as", ["-"], kernel).bytes();
    let preloaded = kernarg(["preload", "--mcpu", "gfx942", "-"], bytes).bytes();
    let assembly = llvm_version(19, "llc", ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942"], preloaded).text();
    assert!(assembly.contains("scratch_store_dword"), "{assembly}");
}

#[test]
fn what_is_written_links() {
    let caller = KERNEL.lines().filter(|line| line.starts_with("target")).collect::<Vec<_>>().join("\n")
        + "\ndeclare void @helper(ptr addrspace(1), i32)
           define amdgpu_kernel void @caller(ptr addrspace(1) %out) \"target-cpu\"=\"gfx942\" {
             call void @helper(ptr addrspace(1) %out, i32 1)
             ret void
           }";
    let folder = tempfile::tempdir().unwrap();
    let [first, second, linked] = ["a.bc", "b.bc", "a.so"].map(|name| folder.path().join(name).display().to_string());
    kernarg(["opt", "-o", &first], KERNEL).bytes();
    kernarg(["opt", "-o", &second], caller).bytes();

    let module = llvm("llvm-link", ["-S", &second, &first], "").text();
    assert!(module.contains("define void @helper(") && module.contains("define amdgpu_kernel void @caller("));
    llvm("ld.lld", ["-shared", "--no-undefined", "-plugin-opt=mcpu=gfx942", &first, &second, "-o", &linked], "")
        .bytes();
    let symbols = llvm("llvm-nm", [&linked], "").text();
    assert!(symbols.contains("fill.kd") && symbols.contains("caller.kd"), "{symbols}");
}

#[test]
fn a_linker_finds_the_users_of_a_block_address() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, kernarg(["opt"], MODULES[1]).bytes()).unwrap();
    assert!(
        llvm("llvm-link", ["-S".as_ref(), file.path().as_os_str()], "").text().contains("blockaddress(@owner, %taken)")
    );
}

/// LLVM 19 can no longer make these, so they are put into a module in the place of each `i64 7` and `<2 x i64> undef`.
#[test]
fn retired_constant_expressions_become_instructions() {
    let source = "@g = global i8 0
        define i64 @f(i32 %n, ptr %p) {
        entry:
          store <2 x i64> undef, ptr %p
          switch i32 %n, label %other [ i32 0, label %join i32 1, label %join ]
        other:
          %sum = add i64 7, 7
          br label %join
        join:
          %x = phi i64 [ 7, %entry ], [ 7, %entry ], [ %sum, %other ]
          %y = phi i64 [ 1, %entry ], [ 1, %entry ], [ 7, %other ]
          ret i64 %x
        }";
    let mut module = text::parse(source.as_bytes(), &ReadOptions::default()).unwrap();
    let [g, f] = ["g", "f"].map(|name| module.find_global(name).unwrap());
    let tables = &module.tables;
    let expr = |op, ty, operands: &[_]| tables.const_expr(ty, ConstExpr::new(op, operands));
    let (seven, address) = (tables.const_bits(Type::I64, 7), module.globals.address(tables, g));
    let address = tables.const_cast(CastOp::PtrToInt, address, Type::I64);
    let is_low = expr(Op::ICmp(IntPredicate::Ult), Type::I1, &[address, seven]);
    let widened = expr(Op::Cast(CastOp::ZExt), Type::I64, &[is_low]);
    let chosen =
        expr(Op::Select, Type::I64, &[is_low, widened, expr(Op::Binary(BinaryOp::Shl), Type::I64, &[address, seven])]);
    let lanes = tables.const_aggregate(tables.vector_type(2, Type::I64), &[address, widened]);
    module.bodies.get_mut(f).unwrap().replace_values(|value| match value.as_const()? {
        constant if tables.is_undefined(constant) => Some(Value::Const(lanes)),
        constant => (constant == seven).then_some(chosen.into()),
    });
    let without_preds =
        |text: String| text.lines().map(|line| line.split(';').next().unwrap().to_owned()).collect::<Vec<_>>();
    let bytes = bitcode::write(&module).unwrap();
    let ours = kernarg(["opt", "-S"], &bytes).text();
    assert!(ours.contains("phi.constexpr"));
    assert_eq!(without_preds(ours), without_preds(llvm("opt", ["-S"], &bytes).text()));
}

#[test]
fn the_layouts_of_host_targets_are_completed() {
    for (triple, layout) in [
        ("x86_64-unknown-linux-gnu", "e-m:e-i64:64-f80:128-n8:16:32:64-S128"),
        ("i686-pc-windows-msvc", "e-m:x-p:32:32-i64:64-f80:32-n8:16:32-S32"),
        ("aarch64-unknown-linux-gnu", "e-m:e-i8:8:32-i64:64-n32:64-S128"),
        ("riscv64-unknown-elf", "e-m:e-p:64:64-i64:64-n64-S128"),
        ("powerpc64le-unknown-linux-gnu", "e-m:e-i64:64-n32:64"),
        ("spir64-unknown-unknown", "e-i64:64"),
    ] {
        let module = format!("target datalayout = \"{layout}\"\ntarget triple = \"{triple}\"");
        assert!(!read_like_opt(&llvm("llvm-as", ["-"], module).bytes()).contains(&format!("\"{layout}\"")));
    }
}
