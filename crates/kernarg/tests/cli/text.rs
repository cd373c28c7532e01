//! Reading and printing the text format.

use std::process::Command;

use kernarg::input::Source;
use xtask::generate;

use crate::support::{kernarg, run};

const TOUR: &str = include_str!("../fixtures/text/tour.ll");
const TOUR_PRINTED: &str = include_str!("../fixtures/text/tour.printed.ll");

fn reprint(input: impl AsRef<[u8]>) -> String {
    kernarg(["opt", "-S"], input).text()
}

/// `text` read and printed in its own dialect.
fn kept(text: &str) -> String {
    let mut printed = Vec::new();
    kernarg_ir::text::print(&Source::new("", text.as_bytes()).load().unwrap(), &mut printed).unwrap();
    String::from_utf8(printed).unwrap()
}

#[test]
fn the_whole_language_prints_as_in_opt() {
    assert_eq!(reprint(TOUR), TOUR_PRINTED);
}

#[test]
fn files_as_people_save_them_read_alike() {
    let clean = generate::module(&generate::Options::new(3, 4, 6));
    for saved in [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\u{feff}{clean}"),
        clean.replace("  ", "\t"),
        clean.trim_end().to_owned(),
        clean.replace('\n', " ; größe → 大小\n"),
        // No line tells where an item ends.
        clean.replace('\n', " "),
        clean.replace(", ", ",\n").replace("\n}", " }"),
    ] {
        assert_eq!(reprint(saved), reprint(&clean));
    }
}

#[test]
fn a_brace_at_the_start_of_a_line_need_not_end_a_function() {
    let printed = reprint("define {i32\n} @f() {\n  ret {i32\n} {i32 1\n}\n}\n");
    assert!(printed.ends_with("define { i32 } @f() {\n  ret { i32 } { i32 1 }\n}\n"), "{printed}");
}

#[test]
fn threads_do_not_change_the_output() {
    // Kinds of attachment and undeclared intrinsics get their ids from whichever thread meets them first.
    let mut input = generate::module(&generate::Options::new(5, 150, 8));
    for n in 0..400 {
        let (bits, first, second) = (2 + n % 50, n % 37, 40 + n % 11);
        input += &format!(
            "define i{bits} @f{n}(i{bits} %x) {{\n  %y = call i{bits} @llvm.ctpop(i{bits} %x), !k{second} !{{i32 {n}}}, \
             !k{first} !{{}}\n  ret i{bits} %y\n}}\n"
        );
    }
    let passes = "-passes=amdgpu-attributor,amdgpu-preload-kernel-arguments,amdgpu-lower-kernel-arguments";
    let with_threads = |threads: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kernarg"));
        command.args(["opt", "-S", "-mcpu=gfx942", "-amdgpu-kernarg-preload-count=4", passes]);
        run(command.env("RAYON_NUM_THREADS", threads), &input).text()
    };
    let serial = with_threads("1");
    for threads in ["2", "7"] {
        assert!(with_threads(threads) == serial, "{threads} threads print something else");
    }
}

#[test]
fn errors_show_the_place() {
    let function = |body: &str| format!("define i32 @f(i32 %x) {{\n{body}\n}}\n");
    assert_eq!(
        kernarg(["opt", "-S"], function("\t%é = add i32 %x, 1")).error(),
        "error: <stdin>:2:2: expected a name, found `%`\n\t%é = add i32 %x, 1\n\t^\n"
    );
    for (input, expected) in [
        (function("  %y = ad i32 %x, 1"), "2:8: expected an instruction, found `ad`"),
        (function("  ret i64 %x"), "2:11: `%x` has type `i32`, not `i64`"),
        (function("  ret i32 %nobody"), "2:11: `%nobody` is not defined"),
        (function("  %y = call i32 @nobody()\n  ret i32 %y"), "2:17: `@nobody` is not defined"),
        (function("  ret i32 0, !dbg !7"), "2:19: `!7` is not defined"),
        (function("  %x = add i32 1, 1"), "2:3: `%x` is defined twice"),
        (function("  %y = add i32 %x, 1\nnext:\n  ret i32 %y"), "3:1: the block before this has no terminator"),
        (function("  ret i32 1.0"), "2:11: expected a value of type `i32`, found `1.0`"),
        (function("  %y = add i32 %z, 1\n  %z = add i32 %x, 1\n  ret i32 %y"), "2:3: "),
        ("define void @f() {\n  ret void\n\ndeclare void @g()\n".into(), "4:1: expected an instruction"),
        ("@a = global ptr addrspace(1) @b\n@b = global i8 0".into(), "1:30: this global has type `ptr`"),
        ("@a = global float 0.1".into(), "1:19: expected a number that is exact as a `float`"),
        ("@a = global [2 x i8] [i8 1]".into(), "1:22: `[2 x i8]` has 2 members"),
        ("@a = global [1 x i8] c\"a".into(), "1:23: this string has no closing quote"),
        ("%a = type { %b }\n%b = type { [1 x %a] }".into(), "1:1: the type `%a` contains itself"),
        ("!0 = !DIFile(filename: \"a\")".into(), "1:6: `!DIFile` needs the field `directory`"),
        ("attributes #0 = { nounwinds }".into(), "1:19: LLVM 22 has no attribute `nounwinds`"),
        ("int main() {}".into(), "1:1: expected a top-level item"),
    ] {
        let error = kernarg(["opt", "-S"], &input).error();
        assert!(error.starts_with(&format!("error: <stdin>:{expected}")), "{input}\n{error}");
    }
}

#[test]
fn nesting_is_bounded_and_chains_are_not() {
    const DEEP: usize = 100_000;
    for nested in [
        format!("@a = external global {}i8{}", "[1 x ".repeat(DEEP), "]".repeat(DEEP)),
        format!("@a = global i64 {}", "add (i64 1, i64 ".repeat(DEEP)),
        format!("!0 = {}", "!{".repeat(DEEP)),
        (0..DEEP).map(|n| format!("%t{n} = type {{ %t{} }}\n", n + 1)).collect::<String>() + "%t100000 = type {}",
    ] {
        let error = kernarg(["opt", "-S"], nested).error();
        assert!(error.contains("nests"), "{error}");
    }
    // Two equal chains, which merge link by link from their ends.
    let link = |n: usize| format!("!{n} = !{{{}}}\n", if n + 2 < DEEP { format!("!{}", n + 2) } else { String::new() });
    let printed = reprint((0..DEEP).map(link).collect::<String>() + "!chains = !{!0, !1}");
    assert!(printed.contains("!chains = !{!0, !0}\n") && printed.ends_with("\n!49999 = !{}\n"));
}

#[test]
fn old_and_new_dialects_are_kept() {
    let old = "
declare void @f(ptr nocapture) #0

define <2 x i8> @g() {
  ret <2 x i8> <i8 1, i8 1>
}

attributes #0 = { \"amdgpu-no-agpr\" }
";
    assert_eq!(kept(old), old);
    let new = r#"target triple = "amdgpu9.42-amd-amdhsa"

@numbers = global [3 x float] [float f0x3FB8AA3B, float -inf, float 1.000000e-01]
@half = global half 5.000000e-01

; Function Attrs: nounwind denormal_fpenv(float: preservesign)
declare void @f(b8, ptr dead_on_return(8)) #0

attributes #0 = { nounwind denormal_fpenv(float: preservesign) }

!named = !{!0}

!0 = !DIBasicType(name: "x", encoding: DW_ATE_future, future: 3, scope: !1)
!1 = !DIFile(filename: "a", directory: "b")
"#;
    assert_eq!(kept(new), new);
}

#[test]
fn an_intrinsic_without_a_declaration_gets_none() {
    let text = "
define void @f() {
  %a = call i8 @llvm.ctpop(i8 1)
  %b = call i16 @llvm.ctpop(i16 1)
  ret void
}
";
    assert_eq!(kept(text), text);
}

#[test]
fn damaged_text_is_refused_or_read_but_never_crashes() {
    let mut rng = fastrand::Rng::with_seed(1);
    let words: Vec<&str> = TOUR.split_inclusive([' ', '\n', '(', ',']).collect();
    let mut accepted = 0;
    for _ in 0..crate::support::cases(400) {
        let mut damaged = words.clone();
        let (at, other) = (rng.usize(..words.len()), words[rng.usize(..words.len())]);
        match rng.u8(..3) {
            0 => damaged[at] = other,
            1 => damaged.insert(at, other),
            _ => damaged[at] = "",
        }
        let damaged = damaged.concat();
        if Source::new("", damaged.as_bytes()).load().is_ok() {
            let printed = kept(&damaged);
            assert_eq!(kept(&kept(&printed)), kept(&printed));
            accepted += 1;
        }
    }
    assert!(accepted > 0);
}
