//! Writing the metadata: MessagePack for a note, YAML for the assembler.

use rmp::encode::{self, ByteBuf};

use super::Metadata;
use super::tree::Node;

impl Metadata<'_> {
    /// The contents of the note.
    pub fn to_msgpack(&self) -> Vec<u8> {
        let mut bytes = ByteBuf::new();
        write_msgpack(&self.tree(), &mut bytes);
        bytes.into_vec()
    }

    /// The document that goes between `.amdgpu_metadata` and `.end_amdgpu_metadata`.
    pub fn to_yaml(&self) -> String {
        let mut yaml = String::from("---\n");
        write_yaml(&self.tree(), 0, &mut yaml);
        yaml + "...\n"
    }
}

/// Writing to a `ByteBuf` cannot fail, so the results say nothing.
fn write_msgpack(node: &Node<'_>, out: &mut ByteBuf) {
    match node {
        Node::True => _ = encode::write_bool(out, true),
        Node::Integer(value) => _ = encode::write_uint(out, *value),
        Node::Text(text) => _ = encode::write_str(out, text),
        Node::List(items) => {
            _ = encode::write_array_len(out, items.len() as u32);
            items.iter().for_each(|item| write_msgpack(item, out));
        }
        Node::Map(entries) => {
            _ = encode::write_map_len(out, entries.len() as u32);
            for (key, value) in entries {
                _ = encode::write_str(out, key);
                write_msgpack(value, out);
            }
        }
    }
}

/// Writes `node` from the current column, which is `indent` unless the node fits on its line.
fn write_yaml(node: &Node<'_>, indent: usize, out: &mut String) {
    let start_line = |index: usize, out: &mut String| out.extend(std::iter::repeat_n(' ', indent * index.min(1)));
    match node {
        Node::True => out.push_str("true\n"),
        Node::Integer(value) => out.push_str(&format!("{value}\n")),
        Node::Text(text) => out.push_str(&(yaml_text(text) + "\n")),
        Node::List(items) if items.is_empty() => out.push_str("[]\n"),
        Node::List(items) => {
            for (index, item) in items.iter().enumerate() {
                start_line(index, out);
                out.push_str("- ");
                write_yaml(item, indent + 2, out);
            }
        }
        Node::Map(entries) => {
            for (index, (key, value)) in entries.iter().enumerate() {
                start_line(index, out);
                let is_block = matches!(value, Node::List(items) if !items.is_empty());
                out.push_str(&if is_block { format!("{key}:\n{:1$}", "", indent + 2) } else { format!("{key}: ") });
                write_yaml(value, indent + 2, out);
            }
        }
    }
}

/// A scalar that LLVM reads back as this text. The assembler tokenises the document before it parses it, so comment
/// characters and quotes are escaped as well.
fn yaml_text(text: &str) -> String {
    // LLVM guesses the type of a scalar even in quotes, unless it has a tag.
    const NOT_TEXT: [&str; 12] =
        ["true", "false", "y", "n", "yes", "no", "on", "off", "null", "nan", "inf", "infinity"];
    let starts_as_word = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    let needs_tag = !starts_as_word || NOT_TEXT.iter().any(|word| word.eq_ignore_ascii_case(text));
    if !needs_tag && text.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c)) {
        return text.to_owned();
    }
    let escape = |c: char| match c {
        '"' | '\'' | '\\' | ';' | '#' | '/' | '\0'..'\x20' | '\x7f' => format!("\\x{:02x}", c as u32),
        ' '..='~' => c.to_string(),
        _ => format!("\\U{:08x}", c as u32),
    };
    format!("{}\"{}\"", if needs_tag { "!str " } else { "" }, text.chars().map(escape).collect::<String>())
}
