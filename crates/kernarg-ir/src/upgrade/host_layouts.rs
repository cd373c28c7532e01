//! What LLVM has added over the years to the data layouts of targets other than AMD GPUs.

const I128: &str = "i128:128";
const MIXED_POINTERS: [&str; 3] = ["p270:32:32", "p271:32:32", "p272:64:64"];

/// The layout string of an older LLVM for `triple`, with what has been added since.
pub(super) fn complete(old: &str, triple: &str) -> String {
    let mut parts: Vec<&str> = old.split('-').collect();
    let place = |parts: &[&str], part| parts.iter().position(|known| *known == part);
    match triple.split('-').next().unwrap_or_default() {
        "x86_64" | "amd64" | "x86_64h" => complete_x86(&mut parts, triple),
        "i386" | "i486" | "i586" | "i686" => {
            complete_x86(&mut parts, triple);
            let is_msvc = triple.ends_with("windows") || triple.ends_with("win32") || triple.contains("windows-msvc");
            place(&parts, "f80:32").filter(|_| is_msvc).into_iter().for_each(|at| parts[at] = "f80:128");
        }
        "aarch64" | "aarch64_be" | "aarch64_32" | "arm64" | "arm64e" | "arm64ec" | "arm64_32" => {
            parts.extend(place(&parts, "Fn32").is_none().then_some("Fn32"));
            add_mixed_pointers(&mut parts);
        }
        "riscv64" | "loongarch64" => place(&parts, "n64").into_iter().for_each(|at| parts[at] = "n32:64"),
        "spir" | "spir64" | "spirv32" | "spirv64" if !parts.iter().any(|part| part.starts_with('G')) => {
            parts.push("G1")
        }
        "mips64" | "mips64el" if parts.contains(&"m:m") => {}
        "mips64" | "mips64el" | "sparc" | "sparcel" | "sparcv9" | "sparc64" | "powerpc64" | "powerpc64le" | "ppc64"
        | "ppc64le" | "wasm32" | "wasm64" => {
            if let (Some(at), None) = (place(&parts, "i64:64"), place(&parts, I128)) {
                parts.insert(at + 1, I128);
            }
        }
        _ => {}
    }
    parts.join("-")
}

/// They follow the byte order, the mangling and any 32-bit default pointer, if the layout starts in that usual way.
fn add_mixed_pointers(parts: &mut Vec<&str>) {
    let at = match parts[..] {
        ["e" | "E", mangling, "p:32:32", _, ..] if mangling.starts_with("m:") => 3,
        ["e" | "E", mangling, _, ..] if mangling.starts_with("m:") => 2,
        _ => return,
    };
    if !parts.windows(MIXED_POINTERS.len()).any(|window| window == MIXED_POINTERS) {
        parts.splice(at..at, MIXED_POINTERS);
    }
}

fn complete_x86(parts: &mut Vec<&str>, triple: &str) {
    add_mixed_pointers(parts);
    // The alignment of `i128` follows the mangling, pointers and integers, if those all come first.
    let comes_first = |part: &&str| part.starts_with(['m', 'p', 'i']);
    let at = 1 + parts[1..].iter().copied().take_while(comes_first).count();
    if parts[0] == "e" && !parts.contains(&I128) && !parts[at..].iter().any(comes_first) && !triple.contains("elfiamcu")
    {
        parts.insert(at, I128);
    }
}
