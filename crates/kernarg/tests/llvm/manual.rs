//! The examples of the pages under `docs`.

use crate::support::manual::{check_examples, pages};
use crate::tools::folder;

#[test]
fn the_manual_shows_what_its_commands_print() {
    let commands: usize = pages().iter().map(|page| check_examples(page, &[folder(22)])).sum();
    assert!(commands >= 30, "{commands}");
}
