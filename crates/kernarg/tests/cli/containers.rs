//! Every container, sound and damaged.

use std::fs;

use kernarg::check::{self, Code};
use kernarg::scan::{self, Source};
use kernarg_object::container::{self, MemberKind};

use crate::support::binary::*;
use crate::support::kernarg;

fn object(target: &str) -> Vec<u8> {
    TestKernel::new("k", target, 2).object()
}

fn two_targets() -> Vec<u8> {
    bundle(&[("gfx942", &object("gfx942")), ("gfx90a:xnack+", &object("gfx90a:xnack+"))])
}

/// A file of each format, and how many kernels it has.
fn samples() -> Vec<(Vec<u8>, usize)> {
    let (one, plain) = (object("gfx942"), two_targets());
    let mut bundles = vec![plain.clone()];
    for version in 1..=3 {
        bundles.extend([Method::Zlib, Method::Zstd].map(|method| compressed(version, method, &plain)));
    }
    let library = host_library(&[(".hip_fatbin", &in_a_row(&bundles))]);
    let offloading = [1, 2].map(|version| offload_binary(version, "gfx942", &one)).concat();
    let bundled_object = host_library(&[("__CLANG_OFFLOAD_BUNDLE__hip-amdgcn-amd-amdhsa--gfx942", &one)]);
    let archive = archive(&[("notes.txt", b"odd"), ("a.o", &bundled_object), ("k.hsaco", &one)]);
    let mut samples = vec![
        (wheel(&[("ops/__init__.py", b"pass"), ("ops/libops.so", &library), ("ops/libops.a", &archive)]), 16),
        (host_library(&[(".llvm.offloading", &offloading)]), 2),
        (kpack(true, "gfx942", &one), 1),
        (kpack(false, "gfx942", &one), 1),
        (offload_binary(1, "gfx942", &compressed(3, Method::Zstd, &plain)), 2),
        (archive, 2),
        (library, 14),
        (one, 1),
    ];
    samples.extend(bundles.into_iter().map(|bundle| (bundle, 2)));
    samples
}

/// The only finding on a file, which must be that something is unreadable.
#[track_caller]
fn fault(file: &[u8]) -> String {
    let findings = check::bytes("file", file).findings;
    assert!(matches!(&findings[..], [only] if only.code == Code::Unreadable), "{findings:?}");
    findings[0].to_string()
}

#[test]
fn every_format_is_told_by_its_content() {
    for (index, (file, kernels)) in samples().into_iter().enumerate() {
        let report = check::bytes("file", &file);
        assert_eq!((report.summary.kernels, report.findings), (kernels, vec![]), "sample {index}");
    }
}

#[test]
fn members_come_in_order_with_their_place_and_target() {
    let row = in_a_row(&[
        bundle(&[("gfx942", &object("gfx942"))]),
        compressed(2, Method::Zstd, &bundle(&[("gfx950", b"BC\xc0\xde")])),
    ]);
    let library = host_library(&[(".hip_fatbin", &row)]);
    let members = container::walk(&library, |member| {
        let place = member.place;
        (member.kind, place.describe("lib.so"), place.target.clone().unwrap(), place.file_offset)
    });
    let location =
        |bundle, target| format!("lib.so > .hip_fatbin > bundle@{bundle} > hipv4-amdgcn-amd-amdhsa--{target}");
    let expected = [
        Ok((MemberKind::CodeObject, location("0x0", "gfx942"), "gfx942".to_owned(), Some(256 + 4096))),
        Ok((MemberKind::Bitcode, location("0x2000", "gfx950"), "gfx950".to_owned(), None)),
    ];
    assert_eq!(members, expected);
}

#[test]
fn every_truncation_is_an_error_with_an_offset() {
    for (index, (file, _)) in samples().into_iter().enumerate() {
        for length in (1..file.len()).step_by(file.len() / 150 + 1).chain([file.len() - 2]) {
            let findings = check::bytes("file", &file[..length]).findings;
            let is_located =
                |it: &check::Finding| it.code == Code::Unreadable && it.message.starts_with("at offset 0x");
            assert!(findings.iter().any(is_located), "sample {index} cut at {length}: {findings:?}");
        }
    }
}

#[test]
fn damaged_files_never_panic() {
    let cases = crate::support::cases(300) as usize;
    let mut random = fastrand::Rng::with_seed(4);
    let mut reported = 0;
    for (file, _) in samples() {
        // Zeros are mostly padding, so damage goes next to other bytes.
        let places: Vec<usize> = (0..file.len()).filter(|&place| file[place] != 0).collect();
        for _ in 0..cases {
            let mut damaged = file.clone();
            for _ in 0..random.usize(1..4) {
                let start = places[random.usize(..places.len())] + random.usize(..4);
                let value = random.choice([0, 0xff, 0x7f, 0x80, random.clone().u8(..)]).unwrap();
                damaged
                    .iter_mut()
                    .skip(start)
                    .take(random.choice([1, 1, 4, 8]).unwrap())
                    .for_each(|byte| *byte = value);
            }
            reported += usize::from(!kernarg::fix::bytes("file", &damaged).is_ok_and(|it| it.refusals.is_empty()));
        }
    }
    assert!(reported > cases, "only {reported} damaged files were noticed");
}

#[test]
fn a_fault_names_the_member_and_spares_the_others() {
    let (sound, mut broken) = (object("gfx942"), object("gfx950"));
    broken.truncate(1000);
    let library = host_library(&[(".hip_fatbin", &bundle(&[("gfx950", &broken), ("gfx942", &sound)]))]);
    let file = wheel(&[("ops/lib.so", &library), ("ops/k.co", &sound)]);
    let message = fault(&file);
    assert!(message.starts_with("file > ops/lib.so > .hip_fatbin > bundle@0x0 > hipv4-"), "{message}");
    assert!(message.contains("gfx950: at offset 0x") && message.contains("the section table needs"), "{message}");
    assert_eq!(check::bytes("file", &file).summary.kernels, 2);
}

#[test]
fn sizes_that_lie_are_caught() {
    let plain = two_targets();
    for method in [Method::Zlib, Method::Zstd] {
        for (size, cause) in [(plain.len() - 9, "corrupt"), (plain.len() + 1, "does not unpack"), (1 << 40, "bomb")] {
            let mut file = compressed(3, method, &plain);
            file[16..24].copy_from_slice(&fields(&[(size, 8)]));
            assert!(fault(&file).contains(cause), "{}", fault(&file));
        }
    }
    let mut endless = plain.clone();
    endless[24..32].fill(0xff);
    assert!(fault(&endless).contains("no label"));
    let mut wrong_hash = compressed(3, Method::Zstd, &plain);
    wrong_hash[24] ^= 1;
    assert!(fault(&wrong_hash).contains("checksum"));
}

#[test]
fn bombs_are_refused() {
    let zeros = bundle(&[("gfx942", &vec![0; 20 << 20])]);
    assert!(fault(&compressed(3, Method::Zstd, &zeros)).contains("decompression bomb"));

    // Each layer alone is within the limit.
    let inner = compressed(3, Method::Zstd, &bundle(&[("gfx942", &vec![0; 1 << 20])]));
    assert!(fault(&wheel(&[("a.so", &bundle(&[("gfx942", &inner)]))])).contains("decompression bomb"));

    let nested = (0..20).fold(object("gfx942"), |inner, _| archive(&[("a.a", &inner)]));
    assert!(fault(&nested).contains("nest more than"));
}

#[test]
fn what_is_recognised_and_not_read_is_reported() {
    assert!(fault(&compressed(4, Method::Zstd, &two_targets())).contains("version 4 is not supported"));
    assert!(fault(b"!<thin>\n").contains("thin archive"));
    assert!(fault(&bundle(&[("gfx942", b"; assembly")])).contains("not a code object"));
    assert!(fault(&[two_targets(), b"\0\0rubbish".to_vec()].concat()).contains("no bundle starts"));
    let mut version_2 = object("gfx942");
    version_2[8] = 0;
    assert!(fault(&version_2).contains("code object version 2"));
}

#[test]
fn a_scan_goes_on_after_a_bad_file() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("deep")).unwrap();
    for (name, contents) in [("a.co", &object("gfx942")[..100]), ("b.txt", b"text"), ("deep/c", &two_targets())] {
        fs::write(folder.path().join(name), contents).unwrap();
    }
    let run = kernarg(["check".as_ref(), "no-such-file".as_ref(), folder.path()], "");
    let text = String::from_utf8(run.stdout).unwrap();
    assert_eq!(run.status, Some(1));
    assert!(text.contains("no-such-file") && text.contains("a.co") && !text.contains("b.txt"), "{text}");
    assert!(text.contains("Checked 2 kernels (2 preloading) in 2 code objects: 2 errors"), "{text}");
}

#[test]
#[cfg(unix)]
fn links_are_followed_once_and_never_in_circles() {
    let outer = tempfile::tempdir().unwrap();
    let folder = outer.path().join("lib");
    fs::create_dir(&folder).unwrap();
    for file in ["lib/k.co.1", "elsewhere.co"] {
        fs::write(outer.path().join(file), object("gfx942")).unwrap();
    }
    for (link, target) in
        [("k.co", "k.co.1"), ("up", ".."), ("here", "."), ("gone", "nothing"), ("out", "../elsewhere.co")]
    {
        std::os::unix::fs::symlink(target, folder.join(link)).unwrap();
    }
    let names = scan::scan(Source::Paths(&[folder]), scan::SILENT, |found| Ok(found.short_name.to_owned()));
    assert_eq!(names, [Ok("k.co.1".to_owned()), Ok("out".to_owned())]);
}
