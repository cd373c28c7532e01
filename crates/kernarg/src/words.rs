//! The pieces of messages: safe quotations, counts and lists.

use std::borrow::Cow;

/// `text` with the characters that would steer a terminal or reorder a line written as escapes.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| {
        c.is_control() || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(steers) {
        return text.into();
    }
    text.chars().map(|c| if steers(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// `text`, made printable and cut to `width` characters.
pub(crate) fn clip(text: &str, width: usize) -> String {
    let text = printable(text);
    if text.chars().count() <= width {
        text.into_owned()
    } else {
        text.chars().take(width - 1).chain(['…']).collect()
    }
}

/// "1 kernel" or "2 kernels".
pub(crate) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// "a", "a and b" or "a, b and c"; a long list ends in "and 5 more".
pub(crate) fn listed(mut items: Vec<String>) -> String {
    const MOST_NAMED: usize = 6;
    if items.len() > MOST_NAMED {
        let rest = items.split_off(MOST_NAMED - 1).len();
        items.push(format!("{rest} more"));
    }
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_escaped() {
        assert_eq!(printable("a\x1b[2J\né"), "a\\u{1b}[2J\\né");
    }
}
