//! The kernarg segment as a C struct.

use std::fmt::Write;

use super::identifiers::{Identifiers, arg_name};
use super::{Interface, InterfaceError, Parameter};
use crate::metadata::{Arg, ValueKind};
use crate::{Shape, ValueType};

const PREAMBLE: &str = "/* Kernarg segments, written by kernarg. For C11 and C++11 on a 64-bit host. */
#pragma once

#include <assert.h>
#include <stddef.h>
#include <stdint.h>
#ifndef __cplusplus
#include <stdalign.h>
#endif
";

/// The keywords of C and C++, and the lower-case macros that compilers and the headers above define.
const RESERVED: &str = "alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char class \
    co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype default \
    delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int linux long \
    mutable namespace new noexcept not not_eq nullptr offsetof operator or or_eq private protected public register \
    reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch \
    template this thread_local throw true try typedef typeid typename typeof typeof_unqual union unix unsigned using \
    virtual void volatile while xor xor_eq NULL";

/// A header with a struct for each kernel's segment. Static assertions pin every offset and size.
pub fn c_header(kernels: &[Interface<'_>]) -> Result<String, InterfaceError> {
    let mut text = String::from(PREAMBLE);
    let mut tags = Identifiers::default();
    for kernel in kernels {
        kernel.check()?;
        write_struct(&mut text, kernel, &tags.unique(&format!("kernarg_{}", kernel.metadata.name)));
    }
    Ok(text)
}

fn write_struct(text: &mut String, kernel: &Interface<'_>, tag: &str) {
    let size = kernel.segment_size();
    let mut members = Members::default();
    let mut assertions = String::new();
    // A short hidden block does not shorten the metadata's list.
    for (index, arg) in
        kernel.metadata.args.iter().enumerate().filter(|(_, arg)| arg.size > 0 && arg.offset + arg.size <= size)
    {
        members.pad_to(arg.offset);
        let name = members.add(&member_name(&arg_name(index, arg)), c_type(arg, kernel.explicit.get(index)), arg.size);
        let (offset, size) = (arg.offset, arg.size);
        _ = writeln!(assertions, "static_assert(offsetof(struct {tag}, {name}) == {offset}, \"offset of {name}\");");
        _ = writeln!(assertions, "static_assert(sizeof(((struct {tag} *)0)->{name}) == {size}, \"size of {name}\");");
    }
    // C has no empty structs.
    members.pad_to(size.max(1));

    let align = kernel.metadata.kernarg_segment_align.unwrap_or(1);
    let padded_size = size.max(1).next_multiple_of(align);
    _ = writeln!(text, "\n/* The segment has {size} bytes; the struct is padded to its alignment. */");
    _ = writeln!(text, "#define {tag}_size {size}u");
    _ = writeln!(text, "struct {tag} {{\n    alignas({align}) {}\n}};", members.lines.join("\n    "));
    _ = writeln!(text, "{assertions}static_assert(sizeof(struct {tag}) == {padded_size}, \"size of the struct\");");
}

#[derive(Default)]
struct Members {
    lines: Vec<String>,
    names: Identifiers,
    end: u64,
}

impl Members {
    /// Adds a member of `size` bytes, as an array if its type is smaller, and returns its name.
    fn add(&mut self, name: &str, (ty, type_size): (&str, u64), size: u64) -> String {
        let name = self.names.unique(name);
        let count = if size == type_size { String::new() } else { format!("[{}]", size / type_size) };
        self.lines.push(format!("{ty}{name}{count};"));
        self.end += size;
        name
    }

    fn pad_to(&mut self, offset: u64) {
        if offset > self.end {
            self.add(&format!("padding_at_{}", self.end), BYTE, offset - self.end);
        }
    }
}

const BYTE: (&str, u64) = ("uint8_t ", 1);

/// The type of an argument or of its lanes, with its size. What C cannot say is bytes.
fn c_type(arg: &Arg<'_>, parameter: Option<&Parameter<'_>>) -> (&'static str, u64) {
    let is_pointer = !matches!(arg.kind, ValueKind::ByValue | ValueKind::Hidden(_));
    let (bits, is_float) = match parameter.map(|parameter| (&parameter.argument.shape, parameter.is_float)) {
        Some((Shape::Value(ValueType { bits, lanes: 1 }), is_float)) if *bits <= 64 => (arg.size * 8, is_float),
        Some((Shape::Value(ValueType { bits, .. }), is_float)) => (u64::from(*bits), is_float),
        Some(_) => return BYTE,
        None => (arg.size * 8, false),
    };
    match bits {
        64 if is_pointer => ("void *", 8),
        64 if is_float => ("double ", 8),
        32 if is_float => ("float ", 4),
        64 => ("uint64_t ", 8),
        32 => ("uint32_t ", 4),
        16 => ("uint16_t ", 2),
        _ => BYTE,
    }
}

/// `name`, behind a prefix if it could be a keyword, a type or a macro of the standard headers.
fn member_name(name: &str) -> String {
    let plain = Identifiers::default().unique(name);
    let is_free = plain.starts_with(|c: char| c.is_ascii_alphabetic())
        && !["_t", "_MAX", "_MIN", "_WIDTH"].iter().any(|suffix| plain.ends_with(suffix))
        && !plain.starts_with("kernarg_")
        && !RESERVED.split(' ').any(|word| word == plain);
    if is_free { plain } else { format!("arg_{plain}") }
}
