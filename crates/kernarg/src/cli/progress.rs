//! The progress of a long scan, shown only on a terminal.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::scan::Progress;
use crate::words::printable;

/// A scan that ends sooner shows nothing.
const DELAY: Duration = Duration::from_millis(300);

/// Runs `scan`, with a line on standard error that is gone when it returns.
pub fn show<T>(scan: impl FnOnce(Progress) -> T) -> T {
    let bar = ProgressBar::new_spinner();
    if bar.is_hidden() {
        return scan(crate::scan::SILENT);
    }
    let style = ProgressStyle::with_template("{spinner} {human_pos} code objects  {wide_msg}");
    bar.set_style(style.expect("the template is valid"));
    let count = AtomicU64::new(0);
    let result = scan(&|file| {
        let count = count.fetch_add(1, Ordering::Relaxed) + 1;
        if bar.elapsed() > DELAY {
            bar.set_position(count);
            bar.set_message(printable(file).into_owned());
        }
    });
    bar.finish_and_clear();
    result
}
