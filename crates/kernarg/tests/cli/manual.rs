//! The README's examples, which need no LLVM, and the links of the manual.

use std::fs;

use crate::support::manual::{check_examples, pages, repository};

#[test]
#[cfg(unix)]
fn the_readme_shows_what_its_commands_print() {
    assert!(check_examples(&repository("README.md"), &[]) >= 2);
}

/// The anchor of a Markdown heading.
fn anchor(heading: &str) -> String {
    let kept = heading.trim().chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

#[test]
fn links_lead_somewhere_and_the_readme_lists_every_page() {
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    for page in pages() {
        assert!(readme.contains(&format!("(docs/{})", page.file_name().unwrap().display())), "{}", page.display());
    }
    for page in pages().into_iter().chain([repository("README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        for link in text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0)) {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_section = || {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line.trim_start_matches('#')) == section)
            };
            assert!(target.exists() && (section.is_empty() || has_section()), "{}: {link}", page.display());
        }
    }
}
