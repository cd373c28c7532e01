//! The decoder against `llvm-objdump`, and the kernarg pointer followed through assembly.

use std::path::PathBuf;

use kernarg::scan::{self, Source};
use kernarg_object::CodeObject;
use kernarg_object::flow::{self, Gap, Offsets};
use kernarg_object::isa::{File, Instruction, Isa, Register};
use xtask::generate;

use crate::binaries::compile;
use crate::tools::llvm;

fn assemble(processor: &str, assembly: &str) -> Vec<u8> {
    let flags = ["-triple=amdgcn--", &format!("-mcpu={processor}"), "-filetype=obj"];
    let source = format!(".type k,@function\nk:\n{}\n.size k, .-k\n", assembly.replace(';', "\n"));
    llvm("llvm-mc", flags, source).bytes()
}

/// Compares each instruction that `llvm-objdump` prints with the decoder's, and returns how many there were.
fn compare_with_objdump(isa: Isa, object: &[u8]) -> usize {
    let listing = llvm("llvm-objdump", ["-d", "-"], object).text();
    let lines = listing.lines().filter_map(|line| line.strip_prefix('\t')?.split_once("// "));
    let instructions = lines.filter(|(text, _)| !text.starts_with('.') && !text.starts_with("v_illegal"));
    let compare = |(text, comment): (&str, &str)| {
        let words = comment.split(' ').skip(1).map_while(|word| u32::from_str_radix(word, 16).ok());
        let mut code: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
        let size = code.len();
        code.extend([0; 16]);
        let instruction = isa.decode(&code).unwrap_or_else(|| panic!("cannot decode {text} {comment}"));
        assert_eq!(instruction.size(), size, "{text} {comment}");
        let halves = [Some(instruction), instruction.second_half()];
        text.split(" :: ").zip(halves).for_each(|(text, half)| compare_half(text, &half.unwrap()));
    };
    instructions.map(compare).count()
}

fn compare_half(text: &str, instruction: &Instruction) {
    let mut words = text.split([' ', ',']).filter(|word| !word.is_empty());
    let name = words.next().unwrap().replace("_scale16_", "_").replace("ma_scale_", "ma_");
    assert!(name.starts_with(instruction.name()), "{text}: {}", instruction.name());
    // A matrix instruction's modifiers can narrow it, and special registers have names.
    let is_plain = |register: Register| register.file != File::Scalar || register.number < 102;
    if let Some(result) = instruction.destination().filter(|result| is_plain(result.first)) {
        let first = result.first.to_string();
        let last = result.first.number + u16::from(result.count) - 1;
        let expected = if result.count == 1 { first } else { format!("{}[{}:{last}]", &first[..1], &first[1..]) };
        assert_eq!(words.next().unwrap(), expected, "{text}");
    }
}

#[test]
fn compiled_code_decodes_as_llvm_objdump_has_it() {
    let module = generate::module(&generate::Options::new(2, 20, 40));
    for processor in ["gfx90a", "gfx942", "gfx950", "gfx1250"] {
        let object = compile(22, "amdgcn-amd-amdhsa", processor, &module);
        assert!(compare_with_objdump(Isa::of(processor).unwrap(), &object) > 500);
    }
    // A large comparison: every code object in the files or folder that this names.
    if let Some(path) = std::env::var_os("KERNARG_TEST_BINARIES") {
        let counts = scan::scan(Source::Paths(&[PathBuf::from(path)]), scan::SILENT, |found| {
            let isa = Isa::of(found.code_object()?.target.processor.name);
            Ok(isa.map_or(0, |isa| compare_with_objdump(isa, found.member.bytes)))
        });
        println!("{} instructions agree", counts.into_iter().map(Result::unwrap).sum::<usize>());
    }
}

#[test]
fn so_do_the_unusual_encodings() {
    let gfx950 = "s_mov_b32 s1, 0x12345; s_setreg_imm32_b32 hwreg(1), 7; v_fmaak_f32 v1, v2, v3, 0x1234
        v_mov_b32_dpp v4, v1 row_shl:1; v_add_u32_sdwa v5, s1, v2 src0_sel:BYTE_1; v_accvgpr_write_b32 a3, s2
        v_cmp_eq_u32_sdwa s[4:5], v1, v2; v_mfma_f32_4x4x1_16b_f32 a[4:7], v0, v1, a[4:7]; ds_read_b64 a[2:3], v1
        v_mfma_scale_f32_16x16x128_f8f6f4 v[4:7], v[4:11], v[12:19], v[20:23], v24, v25 op_sel_hi:[0,0,0]
        buffer_load_dword v1, s[0:3], 0 offen lds; global_load_lds_dword v[2:3], off; buffer_wbl2 sc1
        global_atomic_add v7, v1, v2, s[0:1] sc0; global_atomic_add v1, v2, s[0:1]; s_load_dword s9, s[0:1], s4";
    let gfx1250 = "s_add_nc_u64 s[0:1], s[0:1], 0x123456789; v_fmaak_f64 v[0:1], v[2:3], v[4:5], 0x123456789
        v_dual_mov_b32 v1, s1 :: v_dual_fmaak_f32 v4, v2, v3, 0x1234; v_dual_mov_b32 v0, s1 :: v_dual_mov_b32 v2, s2
        v_add3_u32_e64_dpp v0, v1, v2, v3 row_shl:1; v_mov_b32_dpp v5, v1 dpp8:[0,1,2,3,4,5,6,7]
        v_add3_u32 v9, v1, 0x12345, 0x12345; tensor_load_to_lds s[0:3], s[4:11]; s_add_pc_i64 0x100
        v_wmma_scale_f32_16x16x128_f8f6f4 v[8:15], v[8:23], v[24:39], v[40:47], v1, v2";
    for (processor, assembly, count) in [("gfx950", gfx950, 16), ("gfx1250", gfx1250, 10)] {
        assert_eq!(compare_with_objdump(Isa::of(processor).unwrap(), &assemble(processor, assembly)), count);
    }
}

/// The loads through `s[0:1]`, each as its unit, its bytes and whether it is late, and why there may be more.
fn follow(processor: &str, assembly: &str) -> (String, Option<Gap>) {
    let file = assemble(processor, &format!("{assembly}; s_endpgm"));
    let code = CodeObject::parse(&file).unwrap().functions[0].code.bytes;
    let loads = flow::follow(Isa::of(processor).unwrap(), code, 0, Register::scalar(0), Offsets::All);
    let describe = |load: &flow::Load| {
        let bytes = load.bytes().map_or("?".to_owned(), |bytes| format!("{bytes:?}"));
        format!("{}{bytes}{}", if load.is_scalar { "s" } else { "v" }, if load.is_early { "" } else { "late" })
    };
    (loads.found.iter().map(describe).collect::<Vec<_>>().join(" "), loads.gap.map(|(_, gap)| gap))
}

#[test]
fn the_pointer_is_followed_through_registers_and_branches() {
    for (assembly, expected) in [
        ("s_load_dwordx2 s[0:1], s[0:1], 8; s_load_dword s2, s[0:1], 0", "s8..16"),
        ("s_mov_b64 s[4:5], s[0:1]; s_mov_b32 s0, 0; s_load_dword s2, s[4:5], 4; s_load_dword s2, s[0:1], 8", "s4..8"),
        ("s_add_u32 s4, s0, 24; s_addc_u32 s5, s1, 0; s_load_dword s2, s[4:5], 12", "s36..40"),
        (
            "v_mov_b32 v1, 0; global_load_ushort v2, v1, s[0:1] offset:14; global_load_ubyte v2, v0, s[0:1]",
            "v14..16 v?",
        ),
        ("s_movk_i32 s4, 0x100; s_load_dword s2, s[0:1], s4 offset:4", "s260..264"),
        ("v_mov_b64 v[2:3], s[0:1]; v_lshl_add_u64 v[4:5], v[2:3], 0, 16; flat_load_dword v0, v[4:5]", "v16..20"),
        ("v_pk_mov_b32 v[2:3], s[0:1], s[0:1] op_sel:[0,1]; global_load_dword v0, v[2:3], off offset:4", "v4..8"),
        (
            "v_mad_u64_u32 v[2:3], s[0:1], v0, 12, s[4:5]; global_load_dword v0, v[2:3], off; s_load_dword s2, s[0:1], 0",
            "",
        ),
        ("v_mad_u64_u32 v[2:3], s[4:5], v0, 12, s[0:1]; global_load_dword v0, v[2:3], off", "v?"),
        ("v_writelane_b32 v9, s0, 3; s_mov_b32 s0, 0; v_readlane_b32 s6, v9, 3; s_load_dword s2, s[6:7], 8", "s8..12"),
        (
            "v_writelane_b32 v9, s0, 3; v_writelane_b32 v9, s8, 3; v_readlane_b32 s6, v9, 3; s_load_dword s2, s[6:7], 8",
            "",
        ),
        ("s_branch over; s_load_dword s2, s[0:1], 0; over: s_load_dword s2, s[0:1], 4", "s4..8"),
        ("s_cbranch_scc0 skip; s_mov_b32 s0, 0; skip: s_load_dword s2, s[0:1], 4", "s4..8"),
        ("again: s_load_dword s2, s[0:1], 0; s_add_u32 s0, s0, 4; s_cbranch_scc1 again", "s?"),
        (
            "s_load_dword s2, s[0:1], 0; global_store_dword v0, v0, s[4:5]; s_load_dword s2, s[0:1], 4",
            "s0..4 s4..8late",
        ),
        ("s_cbranch_execz skip; global_load_dword v0, v0, s[4:5]; skip: s_load_dword s2, s[0:1], 4", "s4..8"),
        ("ds_read_b32 v0, v0; v_cmp_eq_u64 vcc, s[0:1], v[2:3]; s_load_dword s2, s[0:1], 4", "s4..8"),
        (
            "s_getpc_b64 s[4:5]; s_add_u32 s4, s4, 16; s_addc_u32 s5, s5, 0; s_setpc_b64 s[4:5]; s_endpgm; s_load_dword s2, s[0:1], 4",
            "s4..8",
        ),
    ] {
        assert_eq!(follow("gfx942", assembly), (expected.to_owned(), None), "{assembly}");
    }
    for (assembly, expected) in [
        ("s_load_b96 s[4:6], s[0:1], 8; s_load_u16 s2, s[0:1], 22", "s8..20 s22..24"),
        (
            "s_add_nc_u64 s[4:5], s[0:1], 32; s_load_b32 s2, s[4:5], 4; s_load_b32 s2, s[0:1], s9 scale_offset",
            "s36..40 s?",
        ),
        ("v_dual_mov_b32 v1, s9 :: v_dual_mov_b32 v4, s0; global_load_b64 v[0:1], v[4:5], off offset:8", "v8..16"),
        ("v_mov_b32 v1, 0; global_load_u8 v2, v1, s[0:1] offset:3; s_prefetch_data s[0:1], 0, null, 1", "v3..4"),
    ] {
        assert_eq!(follow("gfx1250", assembly), (expected.to_owned(), None), "{assembly}");
    }
}

#[test]
fn where_it_goes_out_of_sight_the_result_says_so() {
    for (processor, assembly, gap) in [
        ("gfx942", "s_swappc_b64 s[30:31], s[4:5]", Some(Gap::Call)),
        ("gfx942", "s_mov_b32 s0, 0; s_swappc_b64 s[30:31], s[4:5]", None),
        ("gfx942", "v_mov_b32 v1, s0; scratch_store_dword off, v1, off", Some(Gap::Stored)),
        ("gfx942", "s_memtime s[0:1]; s_swappc_b64 s[30:31], s[4:5]", None),
        ("gfx950", "v_cvt_pk_bf16_f32 v1, v1, s0", None),
        // `v_mov_b16 v2.l, 0x80`.
        ("gfx1250", ".long 0x7e0438ff, 0x80", None),
        ("gfx942", "s_xor_b32 s4, s0, s9", Some(Gap::Computed)),
        ("gfx942", "s_setpc_b64 s[4:5]", Some(Gap::Jump)),
        ("gfx942", "s_branch 100", Some(Gap::Jump)),
        ("gfx942", ".long 0xffffffff", Some(Gap::Undecodable)),
        ("gfx1250", "s_set_vgpr_msb 64; v_mov_b32 v1, s0", Some(Gap::Reindexed)),
    ] {
        assert_eq!(follow(processor, assembly).1, gap, "{assembly}");
    }
}
