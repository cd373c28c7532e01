//! The modules of `fixtures/invalid.ll`.

/// Each module with the line number and a part of the message of its error.
pub fn modules() -> impl Iterator<Item = (&'static str, usize, &'static str)> {
    include_str!("../fixtures/invalid.ll").split("\n\n").skip(1).map(|module| {
        let error = |(number, line): (usize, &'static str)| Some((module, number, line.split_once("; error: ")?.1));
        (1..).zip(module.lines()).find_map(error).expect("each module names its error")
    })
}
