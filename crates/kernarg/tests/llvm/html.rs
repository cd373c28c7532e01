//! The page of `kernarg explain --html`, in Chromium: `chromium` on the path, or the program that `CHROMIUM` names.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::binary::{TestKernel, bundle, code_object};
use crate::support::{kernarg, run};

const KERNELS: usize = 2000;
const HOSTILE_NAME: &str = "</script><img src=x onerror=\"document.title='broken'\">&amp;";

/// Uses the page as a person would, and leaves what it saw as the document's only content.
const DRIVER: &str = r##"<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const cells = (row) => [...row.children].map((cell) => cell.textContent);
const rows = () => all("#rows .row").map(cells);
const type = (text) => { all("#search")[0].value = text; all("#search")[0].dispatchEvent(new Event("input")); };
const seen = { targets: all("#targets tr").slice(1).map(cells), causes: all("#causes tr").slice(1).map(cells) };
seen.fewRows = rows().length < 100;
all("#viewport")[0].scrollTop = 1e9;
all("#viewport")[0].dispatchEvent(new Event("scroll"));
seen.last = rows().at(-1);
all("#headings button")[3].click();
seen.mostPreloaded = rows()[0];
type("K199 gfx950");
seen.found = all("#count")[0].textContent;
type("k2");
all("#targets tr")[1].click();
all("#rows .row")[0].click();
seen.picture = all(".segment .line div").map((box) => `${box.textContent} ${box.className}`);
seen.registers = all(".segment .ruler div").map((box) => box.textContent);
type("onerror");
seen.hostile = [rows()[0][0], all("#detail h2")[0].textContent, all("img").length, document.title];
document.documentElement.textContent = JSON.stringify(seen).replace(/[<>&]/g, (c) => `\\u00${c.charCodeAt(0).toString(16)}`);
</script>"##;

fn drive(page: &str) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("page.html");
    std::fs::write(&path, [page, DRIVER].concat()).unwrap();
    let mut chromium = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-quic",
    ]);
    chromium.args(["--disable-component-update", "--disable-sync", "--dump-dom"]);
    chromium.arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
    // Chromium does not start as root with its sandbox.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&path.metadata().unwrap()) == 0 {
        chromium.arg("--no-sandbox");
    }
    let document = run(chromium.arg(&path), "").text();
    let seen = document.strip_prefix("<!DOCTYPE html>\n<html lang=\"en\">{").expect("the scripts ran to their end");
    serde_json::from_str(&format!("{{{}", seen.trim_end().trim_end_matches("</html>"))).unwrap()
}

#[test]
fn the_page_totals_scrolls_sorts_searches_and_keeps_names_as_text() {
    let object = |target| {
        let name = |index| if index == 7 { HOSTILE_NAME.to_owned() } else { format!("k{index}") };
        let preload = |index| if index == 500 { 5 } else { 2 };
        code_object(&Vec::from_iter((0..KERNELS).map(|index| TestKernel::new(&name(index), target, preload(index)))))
    };
    let file = bundle(&[("gfx942", &object("gfx942")), ("gfx950", &object("gfx950"))]);
    let expected = json!({
        "targets": [["gfx942", "2,000", "2,000", "1", "0", "0"], ["gfx950", "2,000", "2,000", "1", "0", "0"]],
        "causes": [["preloading was not asked for", "3,998", ""]],
        "fewRows": true,
        "last": ["k1999", "gfx950", "20", "2", "3", "0"],
        "mostPreloaded": ["k500", "gfx942", "20", "5", "0", "0"],
        "found": "11 of 4,000 kernels",
        "picture": ["out preloaded", "in loaded", "n loaded"],
        "registers": ["s2", "s3"],
        "hostile": [HOSTILE_NAME, HOSTILE_NAME, 0, "- · kernarg"],
    });
    assert_eq!(drive(&kernarg(["explain", "-", "--html", "-"], file).text()), expected);
}
