//! The operations in a `!DIExpression`.

/// `DW_OP_deref`.
pub const DEREFERENCE: u64 = 0x06;
/// `DW_OP_stack_value`.
pub const STACK_VALUE: u64 = 0x9f;
/// `DW_OP_LLVM_fragment`.
pub const FRAGMENT: u64 = 0x1000;
/// `DW_OP_LLVM_convert`.
pub const CONVERT: u64 = 0x1001;
const ENTRY_VALUE: u64 = 0x1003;
const ARG: u64 = 0x1005;
const SWAP: u64 = 0x16;

/// `DW_OP_reg0` to `DW_OP_breg31`.
const REGISTERS: std::ops::RangeInclusive<u64> = 0x50..=0x8f;

/// How many arguments follow an operation that LLVM allows.
fn argument_count(opcode: u64) -> Option<usize> {
    match super::names::OPERATIONS.name(opcode)? {
        "LLVM_fragment" | "LLVM_convert" | "LLVM_extract_bits_sext" | "LLVM_extract_bits_zext" | "bregx" => Some(2),
        "constu" | "consts" | "deref_size" | "plus_uconst" | "regx" => Some(1),
        "LLVM_tag_offset" | "LLVM_entry_value" | "LLVM_arg" => Some(1),
        "deref" | "xderef" | "dup" | "over" | "swap" | "rot" | "lit0" | "push_object_address" | "stack_value" => {
            Some(0)
        }
        "plus" | "minus" | "mul" | "div" | "mod" | "neg" | "abs" | "or" | "and" | "xor" | "not" => Some(0),
        "shl" | "shr" | "shra" | "eq" | "ne" | "gt" | "ge" | "lt" | "le" | "LLVM_implicit_pointer" => Some(0),
        name => REGISTERS.contains(&opcode).then(|| name.starts_with('b').into()),
    }
}

/// Each opcode with its arguments. The last may have too few.
pub fn operations(mut elements: &[u64]) -> impl Iterator<Item = (u64, &[u64])> {
    std::iter::from_fn(move || {
        let (&opcode, rest) = elements.split_first()?;
        let arguments;
        (arguments, elements) = rest.split_at(argument_count(opcode).unwrap_or(0).min(rest.len()));
        Some((opcode, arguments))
    })
}

/// Whether LLVM accepts the expression. It prints one that it does not as bare numbers.
pub fn is_valid(elements: &[u64]) -> bool {
    let mut end = 0;
    for (opcode, arguments) in operations(elements) {
        let before = &elements[..end];
        end += 1 + arguments.len();
        let after = &elements[end..];
        match opcode {
            _ if argument_count(opcode) != Some(arguments.len()) => return false,
            _ if REGISTERS.contains(&opcode) => return true,
            FRAGMENT => return after.is_empty(),
            ENTRY_VALUE => return matches!(before, [] | [ARG, 0]) && arguments == [1],
            STACK_VALUE if !matches!(after, [] | [FRAGMENT, ..]) => return false,
            SWAP if elements.len() == 1 => return false,
            _ => {}
        }
    }
    true
}
