//! `kernarg check`: each finding, from a sound code object with one thing broken.

use kernarg::check::{self, Code};
use kernarg_abi::Argument;
use kernarg_abi::descriptor::BitField;
use kernarg_abi::hidden::HiddenArg;
use kernarg_abi::metadata::{Arg, ValueKind};
use kernarg_abi::target::Processor;
use serde_json::Value;

use crate::support::binary::*;
use crate::support::kernarg;

fn codes(file: &[u8]) -> Vec<Code> {
    check::bytes("test", file).findings.iter().map(|finding| finding.code).collect()
}

/// The findings on a kernel that preloads its five dwords into s2 to s6, after `change`.
fn after(target: &str, change: impl FnOnce(&mut TestKernel)) -> Vec<Code> {
    let mut kernel = TestKernel::new("k", target, 5);
    assert_eq!(codes(&kernel.object()), []);
    change(&mut kernel);
    codes(&kernel.object())
}

fn with_prologue(parts: &[&[u32]]) -> Vec<Code> {
    after("gfx942", |kernel| kernel.set_prologue(&parts.concat()))
}

fn set_user_sgprs(kernel: &mut TestKernel, count: u64) {
    kernel.set(BitField::user_sgpr_count(kernel.target.processor), count);
}

fn hidden(arg: HiddenArg, offset: u64) -> Arg<'static> {
    Arg { offset, size: 2, kind: ValueKind::Hidden(arg), ..Arg::default() }
}

/// The loads of a sound prologue.
fn loads() -> Vec<u32> {
    [load(2, 2, 0), load(4, 2, 8), load(6, 1, 16)].concat()
}

/// `s_mov_b32 to, from`; a `from` of 128 is the constant 0.
fn mov(to: u32, from: u32) -> [u32; 1] {
    [0xbe80_0000 | to << 16 | from]
}

/// `s_branch` over `dwords`.
fn branch(dwords: i16) -> [u32; 1] {
    [0xbf82_0000 | u32::from(dwords.cast_unsigned())]
}

#[test]
fn a_sound_kernel_passes_on_every_processor() {
    for processor in Processor::all() {
        let can_preload = kernarg_abi::Target::new(processor).can_preload();
        let kernel = TestKernel::new("k", processor.name, if can_preload { 5 } else { 0 });
        assert_eq!(codes(&kernel.object()), [], "{processor}");
    }
}

#[test]
fn the_user_sgpr_count_covers_the_inputs_and_stays_within_the_limit() {
    assert_eq!(after("gfx942", |kernel| set_user_sgprs(kernel, 6)), [Code::UserSgprsTooFew]);
    assert_eq!(after("gfx942", |kernel| set_user_sgprs(kernel, 17)), [Code::UserSgprsTooMany]);
    assert_eq!(after("gfx942", |kernel| set_user_sgprs(kernel, 16)), []);
    assert_eq!(after("gfx1250", |kernel| set_user_sgprs(kernel, 32)), []);
    assert_eq!(after("gfx1250", |kernel| set_user_sgprs(kernel, 33)), [Code::UserSgprsTooMany]);
}

#[test]
fn a_preload_stays_within_the_segment_the_allocation_and_the_processor() {
    assert_eq!(codes(&TestKernel::new("k", "gfx942", 6).object()), [Code::PreloadPastSegment]);
    assert_eq!(after("gfx1250", |kernel| kernel.set(BitField::PRELOAD_OFFSET, 1)), [Code::PreloadPastSegment]);
    let mut unable = TestKernel::new("k", "gfx1100", 2);
    unable.set(BitField::PRELOAD_LENGTH, 2);
    assert_eq!(codes(&unable.object()), [Code::PreloadUnsupported]);
    let mut wide = TestKernel::with_arguments("k", "gfx942", 8, vec![Argument::pointer(); 4]);
    wide.set(BitField::SGPR_BLOCKS, 0);
    assert_eq!(codes(&wide.object()), [Code::PreloadPastAllocation]);
}

#[test]
fn the_entry_point_is_aligned_code() {
    for distance in [4, 1 << 20, -256_i64] {
        let moved = after("gfx942", |kernel| kernel.set(BitField::ENTRY_OFFSET, distance.cast_unsigned()));
        assert_eq!(moved, [Code::EntryInvalid]);
    }
}

#[test]
fn placeholders_and_bodies_are_not_prologues() {
    const GLOBAL_STORE: [u32; 2] = [0xdc70_8000, 0x0002_0100];
    assert_eq!(with_prologue(&[&[TRAP]]), [Code::PrologueTrap]);
    assert_eq!(with_prologue(&[&[END]]), [Code::PrologueTrap]);
    assert_eq!(with_prologue(&[]), [Code::PrologueNops]);
    assert_eq!(with_prologue(&[&GLOBAL_STORE, &[END]]), [Code::PrologueMissing]);
    assert_eq!(after("gfx942", |kernel| _ = kernel.code.drain(..PROLOGUE_WORDS)), [Code::PrologueMissing]);
}

#[test]
fn a_prologue_is_judged_by_what_it_does() {
    let sound: [&[&[u32]]; _] = [
        // No branch, only padding.
        &[&loads(), &[WAIT]],
        // Another order, and a wait for everything.
        &[&load(6, 1, 16), &load(4, 2, 8), &load(2, 1, 0), &load(3, 1, 4), &[0xbf8c_0000], &branch(54)],
        // Through registers that hold no input.
        &[&load(20, 4, 0), &load(6, 1, 16), &[WAIT], &mov(2, 20), &mov(3, 21), &mov(4, 22), &mov(5, 23)],
        // An input that is put back.
        &[&mov(20, 7), &load(2, 2, 0), &load(4, 4, 8), &[WAIT], &mov(7, 20)],
    ];
    for parts in sound {
        assert_eq!(with_prologue(parts), [], "{parts:x?}");
    }
}

#[test]
fn a_prologue_leaves_exactly_the_preloaded_bytes() {
    let wrong: [&[&[u32]]; _] = [
        &[&load(2, 2, 4), &load(4, 2, 8), &load(6, 1, 16), &[WAIT]],
        &[&load(2, 2, 0), &load(4, 2, 8), &[WAIT]],
        &[&loads(), &[WAIT], &mov(3, 128)],
        // Through s[8:9], which is not the kernarg pointer.
        &[&[0xc006_0084, 0], &load(4, 2, 8), &load(6, 1, 16), &[WAIT]],
    ];
    for parts in wrong {
        assert_eq!(with_prologue(parts), [Code::PrologueWrongValue], "{parts:x?}");
    }
    let shifted = after("gfx942", |kernel| {
        kernel.set(BitField::PRELOAD_LENGTH, 4);
        kernel.set(BitField::PRELOAD_OFFSET, 1);
    });
    assert_eq!(shifted, [Code::PrologueWrongValue]);
}

#[test]
fn a_prologue_keeps_the_other_inputs() {
    const CLEAR_V0: u32 = 0x7e00_0280;
    // A load that is too wide, the kernarg pointer, the workitem id, and EXEC.
    assert_eq!(with_prologue(&[&load(2, 2, 0), &load(4, 4, 8), &[WAIT]]), [Code::PrologueClobber]);
    for last in [mov(0, 128), [CLEAR_V0], mov(126, 128)] {
        assert_eq!(with_prologue(&[&loads(), &[WAIT], &last]), [Code::PrologueClobber]);
    }
}

#[test]
fn a_prologue_waits() {
    const WAIT_FOR_ALL_BUT_ONE: u32 = 0xbf8c_c17f;
    const WAIT_FOR_VECTOR_LOADS: u32 = 0xbf8c_0f70;
    for wait in [NOP, WAIT_FOR_ALL_BUT_ONE, WAIT_FOR_VECTOR_LOADS] {
        assert_eq!(with_prologue(&[&loads(), &[wait]]), [Code::PrologueNoWait]);
    }
    assert_eq!(with_prologue(&[&loads(), &load(20, 1, 0), &mov(2, 20), &[WAIT]]), [Code::PrologueNoWait]);
}

#[test]
fn a_prologue_reaches_byte_256() {
    const BRANCH_IF_SCC: u32 = 0xbf85_0000;
    for last in [branch(57), branch(-1), branch(-100), [END], [u32::MAX]] {
        assert_eq!(with_prologue(&[&loads(), &[WAIT], &last]), [Code::PrologueNoArrival], "{last:x?}");
    }
    assert_eq!(with_prologue(&[&loads(), &[WAIT, BRANCH_IF_SCC | 56]]), []);
    assert_eq!(with_prologue(&[&loads(), &[BRANCH_IF_SCC | 57, WAIT]]), [Code::PrologueNoWait]);
    assert_eq!(with_prologue(&[&loads(), &[WAIT, BRANCH_IF_SCC | 57]]), [Code::PrologueUndecided]);
}

#[test]
fn the_descriptor_and_the_metadata_agree() {
    let changes: [fn(&mut TestKernel); _] = [
        |kernel| kernel.set(BitField::KERNARG_SIZE, 24),
        |kernel| kernel.listed().group_segment_fixed_size = Some(16),
        |kernel| kernel.listed().private_segment_fixed_size = Some(16),
        |kernel| kernel.listed().wavefront_size = Some(32),
    ];
    for change in changes {
        assert_eq!(after("gfx942", change), [Code::MetadataMismatch]);
    }
    assert_eq!(after("gfx942", |kernel| kernel.listed().symbol = "other.kd".into()), [Code::MetadataMismatch; 2]);
    assert_eq!(after("gfx942", |kernel| kernel.metadata = None), [Code::MetadataMissing]);
}

#[test]
fn arguments_are_listed_once_and_apart() {
    assert_eq!(after("gfx942", |kernel| kernel.listed().args[0].offset = 12), [Code::ArgumentsOverlap]);
    assert_eq!(after("gfx942", |kernel| kernel.listed().args[2].size = 8), [Code::ArgumentPastSegment]);
    let twice = |arg| after("gfx942", |kernel| kernel.listed().args = vec![hidden(arg, 0), hidden(arg, 8)]);
    assert_eq!(twice(HiddenArg::GroupSizeX), [Code::ArgumentDuplicated]);
    assert_eq!(twice(HiddenArg::None), []);
}

#[test]
fn only_a_load_that_starts_past_the_segment_is_doubtful() {
    let with_load = |words: [u32; 2]| after("gfx942", |kernel| _ = kernel.code.splice(64..64, words));
    assert_eq!(with_load(load(20, 1, 20)), [Code::LoadPastSegment]);
    assert_eq!(with_load(load(20, 2, 16)), []);
    // Through `out`, in s[2:3].
    assert_eq!(with_load([0xc002_0501, 20]), []);
}

#[test]
fn harmless_oddities_raise_nothing() {
    assert_eq!(after("gfx942", |kernel| kernel.set(BitField::KERNARG_SIZE, 0)), []);
    assert_eq!(after("gfx942", |kernel| kernel.listed().args[2] = hidden(HiddenArg::GroupSizeY, 17)), []);
    let with_stray_magic = host_library(&[(".rodata", b"__CLANG_OFFLOAD_BUNDLE__\xff\xff\xff")]);
    assert_eq!(codes(&with_stray_magic), []);
}

#[test]
fn a_label_or_a_folder_names_the_code_objects_target() {
    let object = |id| TestKernel::new("k", id, 0).object();
    for (label, id, fits) in [
        ("gfx950", "gfx942", false),
        ("gfx942:xnack+", "gfx942:xnack-", false),
        ("gfx942", "gfx942:xnack-", false),
        ("gfx942:sramecc+:xnack-", "gfx942:xnack-", true),
    ] {
        let expected: &[Code] = if fits { &[] } else { &[Code::TargetMismatch] };
        assert_eq!(codes(&bundle(&[(label, &object(id))])), expected, "{label} holding {id}");
    }
    assert_eq!(codes(&wheel(&[("hsa/gfx950/k.co", &object("gfx942"))])), [Code::FolderMismatch]);
    assert_eq!(codes(&wheel(&[("gfx950/gfx942/k.co", &object("gfx942"))])), []);
}

#[test]
fn a_processor_from_the_future_is_only_a_warning() {
    let mut object = TestKernel::new("k", "gfx1250", 5).object();
    object[48] = 0xfe;
    assert_eq!(codes(&object), [Code::UnknownProcessor]);
}

#[test]
fn errors_fail_and_warnings_fail_on_request() {
    let mut kernel = TestKernel::new("evil\x1b[2J", "gfx942", 5);
    assert!(kernarg(["check", "-"], kernel.object()).text().contains("Checked 1 kernel (1 preloading)"));

    kernel.set_prologue(&[TRAP]);
    let text = kernarg(["check", "-"], kernel.object()).text();
    assert!(text.contains("warning[prologue-trap]") && text.contains("evil\\u{1b}[2J"), "{text}");
    kernarg(["check", "--deny-warnings", "-"], kernel.object()).error();

    kernel.set_prologue(&[]);
    let run = kernarg(["check", "--json", "-"], kernel.object());
    let report: Value = serde_json::from_slice(&run.stdout).unwrap();
    assert_eq!(run.status, Some(1));
    assert_eq!(report["summary"]["errors"], 1);
    let keys = ["severity", "code", "kernel", "target"].map(|key| report["findings"][0][key].as_str().unwrap());
    assert_eq!(keys, ["error", "prologue-nops", "evil\x1b[2J", "gfx942"]);
}

#[test]
fn a_check_of_nothing_does_not_pass() {
    assert!(kernarg(["check", "-"], host_library(&[])).error().contains("no AMDGPU code object"));
    assert!(kernarg(["check", "-"], bundle(&[("gfx942", b"BC\xc0\xde")])).error().contains("only bitcode"));
    assert_eq!(codes(b"define void @f()"), [Code::Unreadable]);
}

#[test]
fn every_code_is_documented() {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/findings.md")).unwrap();
    let (errors, warnings) = page.split_once("\n## Warnings").unwrap();
    for code in Code::ALL {
        let part = if code.severity() == check::Severity::Error { errors } else { warnings };
        assert!(part.contains(&format!("### `{}`", code.name())), "{}", code.name());
    }
}
