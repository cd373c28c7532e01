//! The picture of the kernarg segment laid over the user SGPRs.
//!
//! ```text
//!  s0    s1    s2    s3    s4    s5
//! ┌───────────┬───────────┬─────┬─────┐
//! │kernarg *  │out        │n    │free │
//! └───────────┴───────────┴─────┴─────┘
//!             0           8     12
//! ```

use std::fmt::Write;
use std::ops::Range;

use anstyle::Style;
use kernarg_abi::DWORD;
use kernarg_abi::user_sgprs::UserInput;

use super::{Arg, Kernel};
use crate::style::{Palette, paint};
use crate::words::clip;

const SGPRS_PER_ROW: usize = 16;
/// The columns of an SGPR, with the border on its left.
const SGPR_WIDTH: usize = 6;

/// What an SGPR holds. Equal neighbours are drawn as one box.
#[derive(Clone, PartialEq)]
enum Content {
    Input(UserInput),
    /// The arguments with these indices.
    Args(Vec<usize>),
    /// A preloaded dword that no argument is read from.
    Padding,
    Free,
}

pub(super) fn draw(out: &mut String, kernel: &Kernel, palette: &Palette) {
    let preloaded = kernel.first_preload_sgpr()..kernel.first_preload_sgpr() + kernel.preload_length;
    let contents: Vec<Content> = (0..kernel.max_user_sgprs).map(|sgpr| content(kernel, sgpr, &preloaded)).collect();
    let border = |text: &str| paint(palette.quiet, text);
    for (row, contents) in contents.chunks(SGPRS_PER_ROW).enumerate() {
        if row > 0 && contents.iter().all(|content| *content == Content::Free) {
            break;
        }
        let mut sgpr = (row * SGPRS_PER_ROW) as u32;
        let numbers: String =
            (sgpr..).take(contents.len()).map(|n| format!("{:SGPR_WIDTH$}", format!(" s{n}"))).collect();
        let (mut rules, mut labels, mut offsets) = (Vec::new(), String::new(), String::new());
        for cell in contents.chunk_by(|a, b| a == b) {
            let width = cell.len() * SGPR_WIDTH - 1;
            let (style, label) = label(kernel, &cell[0], width, palette);
            rules.push("─".repeat(width));
            _ = write!(labels, "{}{}", border("│"), paint(style, &format!("{:width$}", clip(&label, width))));
            let is_boundary = !preloaded.is_empty() && (preloaded.start..=preloaded.end).contains(&sgpr);
            let offset = is_boundary.then(|| u64::from(sgpr - preloaded.start + kernel.preload_offset) * DWORD);
            _ = write!(offsets, "{:width$} ", offset.map(|offset| offset.to_string()).unwrap_or_default());
            sgpr += cell.len() as u32;
        }
        _ = writeln!(out, "  {}", border(numbers.trim_end()));
        _ = writeln!(out, "  {}", border(&format!("┌{}┐", rules.join("┬"))));
        _ = writeln!(out, "  {labels}{}", border("│"));
        _ = writeln!(out, "  {}", border(&format!("└{}┘", rules.join("┴"))));
        if !offsets.trim().is_empty() {
            _ = writeln!(out, "  {}", border(offsets.trim_end()));
        }
    }
}

fn content(kernel: &Kernel, sgpr: u32, preloaded: &Range<u32>) -> Content {
    if let Some(input) = kernel.inputs.iter().find(|input| input.sgprs.contains(&sgpr)) {
        return Content::Input(input.input);
    }
    let is_here = |arg: &Arg| arg.sgprs.as_ref().is_some_and(|sgprs| sgprs.contains(&sgpr));
    let args: Vec<usize> = (0..kernel.args.len()).filter(|&index| is_here(&kernel.args[index])).collect();
    match args.is_empty() {
        false => Content::Args(args),
        true if preloaded.contains(&sgpr) => Content::Padding,
        true => Content::Free,
    }
}

fn label(kernel: &Kernel, content: &Content, width: usize, palette: &Palette) -> (Style, String) {
    match content {
        Content::Input(input) => (palette.input, input_label(*input).to_owned()),
        Content::Padding => (palette.quiet, "pad".to_owned()),
        Content::Free => (palette.quiet, "free".to_owned()),
        Content::Args(args) => {
            let is_unused = args.iter().all(|&index| kernel.args[index].used == Some(false));
            let mut label = args.iter().map(|&index| short_label(kernel, index)).collect::<Vec<_>>().join(",");
            if label.chars().count() > width {
                label = abbreviate(kernel, args).unwrap_or(label);
            }
            (if is_unused { palette.quiet } else { palette.preloaded }, label)
        }
    }
}

pub(super) fn input_label(input: UserInput) -> &'static str {
    match input {
        UserInput::PrivateSegmentBuffer => "scratch buffer",
        UserInput::DispatchPtr => "dispatch *",
        UserInput::QueuePtr => "queue *",
        UserInput::KernargSegmentPtr => "kernarg *",
        UserInput::DispatchId => "dispatch id",
        UserInput::FlatScratchInit => "flat scr.",
        UserInput::PrivateSegmentSize => "size",
    }
}

/// A hidden argument goes by its initials: `bc.x` for `block_count_x`.
pub(super) fn short_label(kernel: &Kernel, index: usize) -> String {
    let label = kernel.arg_label(index);
    match label.rsplit_once('_').filter(|_| kernel.args[index].is_hidden()) {
        Some((words, axis)) => {
            format!("{}.{axis}", words.split('_').filter_map(|word| word.get(..1)).collect::<String>())
        }
        None => label.into_owned(),
    }
}

/// A shorter label for arguments that share an SGPR: `gs.xy`, or `#4-5` for unnamed ones.
fn abbreviate(kernel: &Kernel, args: &[usize]) -> Option<String> {
    let (&first, &last) = (args.first()?, args.last()?);
    let (first_label, last_label) = (short_label(kernel, first), short_label(kernel, last));
    if kernel.args[first].is_hidden() {
        let ((group, _), (last_group, axis)) = (first_label.split_once('.')?, last_label.split_once('.')?);
        Some(if group == last_group { first_label.clone() + axis } else { format!("{first_label}+") })
    } else {
        (kernel.args[first].name.is_none() && kernel.args[first].source_name.is_none())
            .then(|| if first == last { format!("#{first}") } else { format!("#{first}-{last}") })
    }
}
