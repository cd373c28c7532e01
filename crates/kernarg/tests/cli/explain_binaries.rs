//! `kernarg explain` on binaries.

use kernarg_abi::Argument;
use serde_json::{Value, json};

use crate::support::binary::*;
use crate::support::kernarg;

fn explain(file: &[u8], flags: &[&str]) -> Value {
    serde_json::from_slice(&kernarg([&["explain", "--json", "-"], flags].concat(), file).bytes()).unwrap()
}

fn each(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

fn library() -> Vec<u8> {
    let ids = ["gfx90a:xnack+", "gfx90a:xnack-", "gfx942", "gfx1100"];
    let objects = ids.map(|id| TestKernel::new("_Z5scalePfS_i", id, 0).object());
    let entries: Vec<_> = ids.into_iter().zip(objects.iter().map(Vec::as_slice)).collect();
    host_library(&[(".hip_fatbin", &compressed(3, Method::Zstd, &bundle(&entries)))])
}

#[test]
fn loads_are_listed_with_their_arguments_and_the_prologues_are_not() {
    const LOAD_THROUGH_OUT: [u32; 2] = [0xc002_0501, 0];
    let mut kernel = TestKernel::new("k", "gfx942", 2);
    kernel.code.splice(PROLOGUE_WORDS.., [&load(20, 1, 16)[..], &LOAD_THROUGH_OUT, &load(20, 2, 12), &[END]].concat());
    let kernel = &explain(&kernel.object(), &[])["kernels"][0];
    assert_eq!((&kernel["preload_length"], &kernel["kernarg_size"]), (&json!(2), &json!(20)));
    assert_eq!(each(&kernel["args"], "used"), json!([null, true, true]));
    let loads = &kernel["loads"];
    assert_eq!([&loads["count"], &loads["scalar"], &loads["incomplete"]], [&json!(2), &json!(2), &Value::Null]);
    assert_eq!(each(&loads["instructions"], "args"), json!([[2], [1, 2]]));
    assert_eq!(each(&loads["instructions"], "address"), json!([0x300, 0x310]));
    assert_eq!(each(&loads["instructions"], "before_first_access"), json!([true, false]));
    assert_eq!(each(&kernel["findings"], "cause"), json!(["not_requested"]));
}

#[test]
fn what_cannot_be_told_is_unknown() {
    const CALL: u32 = 0xbe9e_1e04;
    let mut calling = TestKernel::new("k", "gfx942", 5);
    assert_eq!(explain(&calling.object(), &[])["summary"]["load_free"], 1);
    calling.code.insert(PROLOGUE_WORDS, CALL);
    for kernel in [&calling, &TestKernel::new("k", "gfx1100", 0)] {
        let summary = &explain(&kernel.object(), &[])["summary"];
        assert_eq!((&summary["load_free"], &summary["unknown"]), (&json!(0), &json!(1)));
    }
    let unable = explain(&TestKernel::new("k", "gfx1100", 0).object(), &[]);
    assert_eq!(each(&unable["summary"]["causes"], "cause"), json!(["no_preloading"]));
    assert!(kernarg(["explain", "-"], calling.object()).text().contains("a function is called"));
}

#[test]
fn a_struct_is_named_as_the_cause_only_where_the_metadata_shows_one() {
    let cause = |name: &str, size: u64| {
        let mut kernel = TestKernel::with_arguments(name, "gfx942", 0, vec![Argument::scalar(32); size as usize / 4]);
        kernel.listed().args.truncate(1);
        (kernel.listed().args[0].size, kernel.listed().args[0].name) = (size, None);
        explain(&kernel.object(), &[])["kernels"][0]["findings"][0]["cause"].clone()
    };
    assert_eq!([cause("k", 12), cause("_Z1k4Pair", 16)], ["by_value_struct"; 2]);
    assert_eq!([cause("k", 16), cause("_Z1kDv4_f", 16)], ["not_requested"; 2]);
}

#[test]
fn mcpu_selects_among_the_targets() {
    let targets = |flags: &[&str]| each(&explain(&library(), flags)["kernels"], "target");
    assert_eq!(targets(&[]), json!(["gfx90a:xnack+", "gfx90a:xnack-", "gfx942", "gfx1100"]));
    assert_eq!(targets(&["--mcpu", "gfx90a"]), json!(["gfx90a:xnack+", "gfx90a:xnack-"]));
    assert_eq!(targets(&["--mcpu", "gfx90a:xnack-"]), json!(["gfx90a:xnack-"]));
    assert_eq!(targets(&["--mcpu", "gfx942:xnack-", "--kernel", "scale("]), json!(["gfx942"]));
    let location = &explain(&library(), &["--mcpu", "gfx942"])["kernels"][0]["location"];
    assert_eq!(location, "<stdin> > .hip_fatbin > bundle@0x0 > hipv4-amdgcn-amd-amdhsa--gfx942");

    let error = |flags: [&str; 2]| kernarg([&["explain", "-"], &flags[..]].concat(), library()).error();
    assert!(error(["--mcpu", "gfx950"]).contains("no code for gfx950; pass one of gfx1100, gfx90a:xnack+,"));
    assert!(error(["--kernel", "other"]).contains("The kernels are `scale(float*, float*, int)`\n"));
}

#[test]
fn findings_and_faults_do_not_hide_the_other_kernels() {
    let mut trapping = TestKernel::new("k", "gfx942", 5);
    trapping.set_prologue(&[TRAP]);
    let object = trapping.object();
    let run = kernarg(["explain", "-"], wheel(&[("cut\x1b.co", &object[..99]), ("k.co", &object)]));
    assert!(String::from_utf8_lossy(&run.stdout).contains("warning[prologue-trap]"));
    assert!(run.error().contains("<stdin> > cut\\u{1b}.co: at offset"));
}

#[test]
fn bundled_bitcode_is_explained_for_its_entrys_target() {
    let module = "target triple = \"amdgcn-amd-amdhsa\"\ndefine amdgpu_kernel void @k(i32 inreg %n) { ret void }";
    let bitcode = kernarg(["opt", "-", "-o", "-"], module).bytes();
    let file = bundle(&[("gfx942", &bitcode), ("gfx1100", &bitcode)]);
    assert_eq!(each(&explain(&file, &[])["kernels"], "preload_length"), json!([1, 0]));
    assert_eq!(each(&explain(&file, &["--mcpu", "gfx1100"])["kernels"], "target"), json!(["gfx1100"]));
}

#[test]
fn the_page_is_self_contained_and_names_cannot_end_its_script() {
    let object = TestKernel::new("</script><!--<script>", "gfx942", 2).object();
    let page = kernarg(["explain", "-", "--html", "-"], &object).text();
    assert_eq!((page.matches("</script>").count(), page.matches("<!--").count()), (2, 0));
    assert!(page.contains("\\u003c/script>") && !page.contains("src=") && !page.contains("href="));

    let binary = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&binary, &object).unwrap();
    assert!(
        kernarg(["explain", "--html", binary.path().to_str().unwrap(), "-"], &object).error().contains("is a binary")
    );
}
