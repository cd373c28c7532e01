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
    const EXTRACT_BITS_SEXT: u64 = 0x1006;
    const EXTRACT_BITS_ZEXT: u64 = 0x1007;
    match opcode {
        // bregx
        FRAGMENT | CONVERT | EXTRACT_BITS_SEXT | EXTRACT_BITS_ZEXT | 0x92 => Some(2),
        // constu, consts, plus_uconst, breg0 to breg31, regx, deref_size, LLVM_tag_offset
        0x10 | 0x11 | 0x23 | 0x70..=0x90 | 0x94 | 0x1002 | ENTRY_VALUE | ARG => Some(1),
        // deref, dup, over, swap to plus, shl to xor, eq to ne, lit0, reg0 to reg31, push_object_address,
        // LLVM_implicit_pointer
        0x06
        | 0x12
        | 0x14
        | SWAP..=0x22
        | 0x24..=0x27
        | 0x29..=0x2e
        | 0x30
        | 0x50..=0x6f
        | 0x97
        | STACK_VALUE
        | 0x1004 => Some(0),
        _ => None,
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
