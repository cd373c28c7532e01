//! Which outputs of inline assembly are in scalar registers.
//!
//! A constraint that no scalar register can meet, such as `=s` for an `i8`, counts as not scalar, as it does in LLVM.

use kernarg_abi::Target;
use kernarg_ir::{InlineAsm, Module, Type, TypeData};

/// How many SGPRs have a number.
const SGPR_COUNT: u64 = 106;
const SGPR_BITS: u64 = 32;

/// How the names of the scalar registers without a number start.
const SPECIAL_REGISTERS: [&str; 12] =
    ["vcc", "exec", "m0", "scc", "ttmp", "flat_scratch", "xnack_mask", "tba", "tma", "src_", "null", "sp"];

/// One `=` constraint.
pub(super) struct Output {
    pub is_scalar: bool,
    /// Whether it is a result of the call, and not stored through a pointer.
    pub is_returned: bool,
}

pub(super) fn outputs<'a>(
    module: &'a Module,
    target: &'a Target,
    asm: &InlineAsm,
) -> impl Iterator<Item = Output> + 'a {
    let tables = &module.tables;
    let result = tables.signature(asm.signature).map_or(Type::VOID, |(result, ..)| result);
    let mut members = tables.struct_body(result).map_or(&[][..], |body| &body.fields).iter().copied();
    let constraints = str::from_utf8(&tables[asm.constraints]).unwrap_or("=").split(',');
    constraints.filter_map(|constraint| constraint.strip_prefix('=')).map(move |codes| {
        let is_returned = !codes.starts_with('*');
        let ty = if is_returned { members.next().unwrap_or(result) } else { Type::I32 };
        Output { is_scalar: Shape::of(module, ty).is_some_and(|shape| selects_sgpr(codes, shape, target)), is_returned }
    })
}

/// A type, as far as registers care.
#[derive(Clone, Copy)]
struct Shape {
    element_bits: u64,
    /// The length of a vector.
    len: Option<u64>,
}

impl Shape {
    fn of(module: &Module, ty: Type) -> Option<Self> {
        let tables = &module.tables;
        let element_bits = match tables[tables.scalar_type(ty)] {
            TypeData::Pointer(space) => module.layout.pointer_bits(space),
            _ => tables.number_bits(tables.scalar_type(ty))?,
        };
        Some(Self { element_bits: element_bits.into(), len: tables.member_count(ty) })
    }

    fn bits(self) -> u64 {
        self.element_bits * self.len.unwrap_or(1)
    }

    /// Whether the back end keeps values of this shape in registers as they are.
    fn is_legal(self, target: &Target) -> bool {
        match (self.element_bits, self.len) {
            (16 | 32 | 64 | 128, None) | (32, Some(2..=12 | 16 | 32)) | (64, Some(2..=4 | 8 | 16)) => true,
            (16, Some(2 | 4 | 8 | 16 | 32)) => target.generation() >= 8,
            _ => false,
        }
    }
}

/// Of several codes in the first alternative, memory wins over a class of registers, and that over a single register.
fn selects_sgpr(codes: &str, shape: Shape, target: &Target) -> bool {
    let first_alternative = codes.split('|').next().unwrap_or_default();
    let pieces = first_alternative.split(['{', '}']);
    let mut letters = pieces.clone().step_by(2).flat_map(str::chars);
    if letters.clone().any(|letter| matches!(letter, 'm' | 'o')) {
        return false;
    }
    match letters.find(|letter| matches!(letter, 's' | 'r' | 'v' | 'a')) {
        Some(class) => matches!(class, 's' | 'r') && shape.is_legal(target),
        None => pieces.clone().nth(1).is_some_and(|name| is_sgpr(&name.to_ascii_lowercase(), shape)),
    }
}

fn is_sgpr(name: &str, shape: Shape) -> bool {
    let number = |digits: &str| digits.parse::<u64>().ok().filter(|&number| number < SGPR_COUNT);
    let range = || {
        let (first, last) = name.strip_prefix("s[")?.strip_suffix(']')?.split_once(':')?;
        Some((number(first)?, number(last)?.checked_sub(number(first)?)? + 1))
    };
    if let Some((first, count)) = range() {
        let is_aligned = first % if count == 2 { 2 } else { 4 } == 0;
        matches!(count, 2..=12 | 16 | 32) && is_aligned && count * SGPR_BITS == shape.bits()
    } else if name.strip_prefix('s').and_then(number).is_some() {
        shape.len.is_none() || shape.bits() == SGPR_BITS
    } else {
        SPECIAL_REGISTERS.iter().any(|special| name.starts_with(special))
    }
}
