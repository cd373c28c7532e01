//! `kernarg explain` on IR.

use serde_json::{Value, json};

use crate::support::kernarg;

const HSA: &str = "target triple = \"amdgcn-amd-amdhsa\"\n";
/// Waives the inputs that take user SGPRs.
const LEAN: &str = r#""amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-queue-ptr""#;
const NO_HIDDEN: &str = r#""amdgpu-no-implicitarg-ptr""#;
const HIDDEN_POINTER: &str = "%block = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()\n";

/// A kernel `@k` that stores each of `params` whose name does not start with `%unused`, then does `more`.
fn kernel(params: &[&str], attributes: &str, more: &str) -> String {
    let store = |param: &&str| {
        let (declaration, name) = param.rsplit_once(' ').unwrap();
        let ty = declaration.split(" inreg").next().unwrap().split(" byref").next().unwrap();
        (!name.starts_with("%unused")).then(|| format!("store volatile {ty} {name}, ptr addrspace(1) null\n"))
    };
    let stores: String = params.iter().filter_map(store).collect();
    format!("define amdgpu_kernel void @k({}) {attributes} {{\n{stores}{more}\nret void\n}}\n", params.join(", "))
}

fn lean(params: &[&str]) -> String {
    kernel(params, &format!("{LEAN} {NO_HIDDEN}"), "")
}

#[track_caller]
fn report(options: &str, ir: &str) -> Value {
    let arguments = ["explain", "-", "--json"].into_iter().chain(options.split_whitespace());
    let ir = if ir.starts_with("target triple") { ir.to_owned() } else { format!("{HSA}{ir}") };
    serde_json::from_slice::<Value>(&kernarg(arguments, ir).bytes()).unwrap()["kernels"][0].take()
}

fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|entry| entry[key].clone()).collect()
}

const ALL_ON: &str = "--mcpu gfx942 --preload-count 16";

#[test]
fn the_page_shows_registers_causes_and_a_better_order() {
    let ir = lean(&["ptr addrspace(1) %out", "i16 %a", "i8 %b", "ptr addrspace(4) byref([8 x i32]) %table", "i32 %n"]);
    let page =
        kernarg(["explain", "-", "--mcpu=gfx942", "--preload-count=16"], ir.replace("@k", "@_Z4fillPfsc5Tablei"))
            .text();
    for expected in [
        "fill(float*, short, char, Table, int)\n",
        "  ┌───────────┬───────────┬─────┬──────",
        "  │kernarg *  │out        │a,b  │free  ",
        "      10     1  b         char    s4 bits 16-23\n",
        "      12    32  table     Table   memory [1]\n",
        "  [2] `n` would fit, but LLVM stops at the struct `table`.\n",
        "the order (out, a, b, n, table) would leave 1 argument in memory",
        "1 kernel for gfx942\n",
    ] {
        assert!(page.contains(expected), "{expected:?} is not in\n{page}");
    }
    assert!(!page.contains('\x1b') && page.lines().all(|line| line.chars().count() <= 100), "{page}");
}

#[test]
fn json_lists_each_hidden_argument_once_with_its_register() {
    let load = "%count = load i32, ptr addrspace(4) %block\nstore i32 %count, ptr addrspace(1) null";
    let found = report(ALL_ON, &kernel(&["i32 %n"], LEAN, &format!("{HIDDEN_POINTER}{load}")));
    let totals = ["name", "target", "kernarg_size", "user_sgpr_count", "preload_length"].map(|key| &found[key]);
    assert_eq!(json!(totals), json!(["k", "gfx942", 264, 5, 3]));
    let count = &found["args"][1];
    assert_eq!(
        json!([count["kind"], count["offset"], count["size"], count["sgprs"]["start"]]),
        json!(["hidden_block_count_x", 8, 4, 4])
    );
    assert_eq!(found["args"][2]["kind"], "hidden_block_count_y");
    assert_eq!(found["findings"], json!([]));
}

#[test]
fn each_cause_is_told_apart() {
    let wide = ["<8 x i32> %a", "<4 x i32> %b", "i64 %c"];
    let hidden = |params: &[&str], ty: &str, offset: u32| {
        let load = format!(
            "{HIDDEN_POINTER}%at = getelementptr i8, ptr addrspace(4) %block, i64 {offset}\n\
             %v = load {ty}, ptr addrspace(4) %at\nstore {ty} %v, ptr addrspace(1) null"
        );
        kernel(params, LEAN, &load)
    };
    let cases = [
        ("--mcpu gfx1100", lean(&["i32 inreg %a"]), "no_preloading"),
        ("--mcpu gfx942", lean(&["i32 %a"]), "not_requested"),
        ("--mcpu gfx942", lean(&["i32 %unused", "i32 inreg %a"]), "inreg_after_gap"),
        (ALL_ON, lean(&["{ i32, i32 } %a"]), "by_value_struct"),
        (ALL_ON, lean(&["ptr addrspace(4) byref(i32) %unused", "i32 %a"]), "after_struct"),
        (ALL_ON, lean(&["{} inreg %unused", "i32 inreg %a"]), "unsupported_type"),
        (ALL_ON, kernel(&wide, NO_HIDDEN, ""), "inputs_take_sgprs"),
        (ALL_ON, lean(&["<16 x i32> %unused", "i32 %a"]), "waste_in_the_way"),
        (ALL_ON, lean(&["i8 %a", "<8 x i32> %b"]), "waste_in_the_way"),
        (ALL_ON, lean(&[&wide[..], &["i32 %d"]].concat()), "budget_spent"),
        (ALL_ON, hidden(&wide, "i32", 0), "hidden_past_window"),
        (ALL_ON, hidden(&[], "i64", 40), "hidden_past_window"),
        (ALL_ON, hidden(&[], "<2 x i32>", 0), "hidden_load_shape"),
    ];
    for (options, ir, cause) in cases {
        assert_eq!(column(&report(options, &ir)["findings"], "cause"), json!([cause]), "{ir}");
    }
}

#[test]
fn an_input_is_traced_to_the_call_that_needs_it() {
    let helpers = "define internal void @outer() { call void @inner()\nret void }\n\
        define internal void @inner() { %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()\nret void }\n";
    let ir = kernel(&["<8 x i32> %a", "i32 %b"], NO_HIDDEN, "call void @outer()") + helpers;
    assert_eq!(
        report(ALL_ON, &ir)["findings"][0]["reason"],
        "`b` would fit but for the 6 SGPRs of the dispatch pointer, the queue pointer and the dispatch id; nothing \
         needs the queue pointer and the dispatch id; a call of `llvm.amdgcn.dispatch.ptr` in `outer` → `inner` needs \
         the dispatch pointer."
    );
}

#[test]
fn no_order_is_suggested_that_gains_nothing() {
    assert_eq!(report(ALL_ON, &lean(&["<8 x i32> %a", "<8 x i32> %b"]))["better_order"], Value::Null);
    let order = &report(ALL_ON, &lean(&["i8 %a", "<8 x i32> %b"]))["better_order"];
    assert_eq!(*order, json!({"args": [1, 0], "in_memory_before": 1, "in_memory_after": 0}));
}

#[test]
fn an_aggregate_that_is_cut_off_is_loaded_only_where_it_is_read() {
    let place = |index: u32| {
        let read = format!("%v = extractvalue [20 x i32] %unused, {index}\nstore i32 %v, ptr addrspace(1) null");
        report(ALL_ON, &kernel(&["[20 x i32] inreg %unused"], LEAN, &read))["args"][0]["place"].take()
    };
    assert_eq!([place(13), place(14)], ["sgprs", "partly"]);
}

#[test]
fn arguments_are_still_seen_once_they_are_lowered() {
    let lowered = kernarg(
        ["opt", "-S", "-passes=amdgpu-lower-kernel-arguments"],
        format!("{HSA}{}", lean(&["i32 %unused", "i64 %a"])),
    );
    let lowered = lowered.text();
    let found = report("--mcpu gfx942", &lowered[lowered.find("target triple").unwrap()..]);
    assert_eq!(column(&found["args"], "used"), json!([false, true]));
}

#[test]
fn llvms_faults_are_warned_of() {
    let for_os = |triple: &str| format!("target triple = \"{triple}\"\n{}", lean(&["i32 inreg %a"]));
    let hidden = r#"i32 inreg "amdgpu-hidden-argument" %unused"#;
    let cases = [
        ("gfx942", lean(&["<{ i8, i32 }> inreg %a", "i64 %b"]), "packed-aggregate"),
        ("gfx942", lean(&["<{ i8, i16, i16 }> inreg %a"]), "packed-aggregate"),
        ("gfx942", lean(&["<4 x i1> inreg %a"]), "odd-vector"),
        ("gfx942", lean(&["[1 x <2 x i24>] inreg %a"]), "odd-vector"),
        ("gfx942", kernel(&["{ i64, i32 } inreg %a", hidden], LEAN, ""), "shifted-argument"),
        ("gfx942", lean(&["i32 %a", "ptr addrspace(7) %unused", "i32 %b"]), "fat-pointer-layout"),
        ("gfx942", lean(&["{ i32, ptr addrspace(7) } %unused", "i32 %b"]), "fat-pointer-layout"),
        ("gfx942", lean(&["i64 inreg %a", hidden]), "preload-past-segment"),
        ("gfx942", kernel(&["[14 x i32] inreg %a", hidden], LEAN, ""), "hidden-not-preloaded"),
        (
            "gfx942",
            kernel(&["[12 x i32] inreg %a", hidden], LEAN, "%slot = alloca i32, addrspace(5)"),
            "budget-may-shrink",
        ),
        ("gfx1250", lean(&["[30 x i32] inreg %a"]), "user-sgpr-count-wraps"),
        ("gfx1250", for_os("amdgcn-amd-amdpal"), "never-loaded"),
        ("gfx942 --mtriple amdgcn--", for_os("amdgcn-amd-amdhsa"), "prologue-offset"),
        ("gfx942 --llvm 19", lean(&["i32 inreg %a"]), "trap-prologue"),
    ];
    for (target, ir, code) in cases {
        assert_eq!(column(&report(&format!("--mcpu {target}"), &ir)["warnings"], "code"), json!([code]), "{ir}");
    }
    let sound = lean(&["<{ i32, i16, i8 }> inreg %a", "<3 x i8> inreg %b", "[24 x i32] inreg %c"]);
    assert_eq!(report("--mcpu gfx1250", &sound)["warnings"], json!([]));
    assert_eq!(report("--mcpu gfx1250 --llvm 24", &lean(&["[30 x i32] inreg %a"]))["warnings"], json!([]));
}

#[test]
fn the_old_agpr_attribute_means_none() {
    let agprs = |cpu, attributes| report(cpu, &kernel(&[], attributes, ""))["agprs"].take();
    assert_eq!(agprs("--mcpu gfx90a", r#""amdgpu-no-agpr""#)["min"], 0);
    assert_eq!(agprs("--mcpu gfx950", r#""amdgpu-agpr-alloc"="8,32""#)["max"], 32);
    assert_eq!(agprs("--mcpu gfx942", "")["min"], Value::Null);
    assert_eq!(agprs("--mcpu gfx1250", r#""amdgpu-no-agpr""#), Value::Null);
}

#[test]
fn the_processor_comes_from_the_function_the_option_or_the_triple() {
    let in_triple = |attributes| format!("target triple = \"amdgpu9.50-amd-amdhsa\"\n{}", kernel(&[], attributes, ""));
    assert_eq!(report("", &in_triple(""))["target"], "gfx950");
    assert!(report("", &in_triple(""))["llvm"].as_u64() > Some(22), "LLVM 22 cannot read this triple");
    assert_eq!(report("--mcpu GFX942:XNACK-", &in_triple(""))["target"], "gfx942:xnack-");
    assert_eq!(report("--mcpu gfx942", &in_triple(r#""target-cpu"="gfx90a""#))["target"], "gfx90a");
}

#[test]
fn with_nothing_to_explain_the_message_says_what_to_pass() {
    let error =
        |options: &str, ir: &str| kernarg(["explain", "-"].into_iter().chain(options.split_whitespace()), ir).error();
    assert!(error("", "define void @f() { ret void }").contains("no kernels found; pass device code"));
    assert!(error("", &lean(&[])).contains("names no processor; pass one, as in --mcpu gfx942"));
    assert!(error("--mcpu gfx940", &lean(&[])).contains("use gfx942"));
    assert!(error("", &kernel(&[], r#""target-cpu"="gfx9999""#, "")).contains("unknown processor \"gfx9999\""));
    assert!(error("--mcpu gfx942 --kernel gemm", &lean(&[])).contains("no kernel matches \"gemm\""));
    assert!(error("", "target triple = \"x86_64-pc-linux-gnu\"").contains("not for an AMD GPU"));
}

#[test]
fn many_kernels_are_summarised_but_their_warnings_show() {
    let mut ir: String = (0..60).map(|index| lean(&["i32 %a"]).replace("@k", &format!("@k{index}"))).collect();
    ir += &lean(&["<8 x i1> inreg %mask"]);
    let page = |option| kernarg(["explain", "-", "--mcpu=gfx942"].into_iter().chain(option), &ir).text();
    let summary = page(None);
    assert!(summary.contains("61 kernels for gfx942") && summary.contains("odd-vector") && !summary.contains('┌'));
    assert_eq!(page(Some("--all")).matches('┌').count(), 61);
    assert_eq!(page(Some("--kernel=k5?")).matches('┌').count(), 10);
}

#[test]
fn names_cannot_steer_the_terminal() {
    let ir = lean(&[r#"i32 inreg %"\1B[2J""#, r#"i32 %"\0A\07""#]).replace("@k", r#"@"\1B]0;x\07""#);
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_kernarg"));
    let page = crate::support::run(
        command.args(["explain", "-", "--mcpu=gfx942"]).env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1"),
        ir,
    )
    .text();
    assert!(page.contains("\x1b[1m"), "there is no colour");
    assert!(!page.contains("\x1b[2J") && !page.contains("\x1b]") && !page.contains('\x07'));
}

#[test]
fn absurd_sizes_do_not_overflow() {
    let huge = "ptr addrspace(4) byref([4000000000 x i8]) %a";
    let found =
        report(ALL_ON, &kernel(&[huge, "[9223372036854775807 x [9 x i64]] inreg %unused", "i8 inreg %b"], "", ""));
    assert_eq!(found["preload_length"], 0);
}

#[test]
fn a_long_chain_of_callees_is_cut_short() {
    let link = |n: usize| format!("define void @f{n}() {{\n  call void @f{}()\n  ret void\n}}\n", n + 1);
    let chain: String = (0..100_000).map(link).collect();
    let module = chain + "declare void @f100000()\ndefine amdgpu_kernel void @k() {\n  call void @f0()\n  ret void\n}";
    let report = kernarg(["explain", "-", "--mcpu", "gfx942", "--json"], module).text();
    assert!(report.contains(r#""by": "a call further down""#), "{report}");
    assert!(report.contains(r#""f31""#) && !report.contains(r#""f32""#), "{report}");
}
