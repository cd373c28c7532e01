//! Random parameter types and attributes.

use fastrand::Rng;

use super::{chance, pick};

pub const GLOBAL: &str = "ptr addrspace(1)";
pub const LOCAL: &str = "ptr addrspace(3)";
pub const CONSTANT: &str = "ptr addrspace(4)";
pub const POINTERS: [&str; 7] = ["ptr", GLOBAL, GLOBAL, GLOBAL, GLOBAL, LOCAL, CONSTANT];

const INTEGERS: [&str; 10] = ["i1", "i8", "i16", "i24", "i32", "i32", "i32", "i64", "i64", "i128"];
const FLOATS: [&str; 5] = ["half", "bfloat", "float", "float", "double"];
const LANES: [&str; 7] = ["i8", "i16", "i32", "i64", "half", "float", "double"];
const ODD_TYPES: [&str; 11] =
    ["i7", "i48", "i65", "i256", "<8 x i1>", "<3 x i1>", "<9 x i8>", "<5 x i16>", "<5 x i32>", "<1 x i64>", "{}"];
const DEEPEST_AGGREGATE: u32 = 2;

pub struct Param {
    pub ty: String,
    /// Each after a space.
    pub attributes: String,
    pub is_byref: bool,
    pub is_aggregate: bool,
}

pub fn param(rng: &mut Rng, odd_types: bool) -> Param {
    if chance(rng, 6) {
        let attributes = format!(" byref({}) align {}", aggregate(rng, 1), 1 << rng.u8(..7));
        return Param { ty: CONSTANT.to_owned(), attributes, is_byref: true, is_aggregate: false };
    }
    let ty = if odd_types && chance(rng, 15) { pick(rng, &ODD_TYPES).to_owned() } else { value(rng, 0) };
    let mut legal = vec![" noundef".to_owned()];
    if POINTERS.contains(&ty.as_str()) {
        legal.extend([" noalias", " nonnull", pick(rng, &[" readonly", " writeonly"])].map(String::from));
        legal.extend([format!(" dereferenceable({})", 4 << rng.u8(..6)), format!(" align {}", 1 << rng.u8(..7))]);
    } else if ty == "i32" || ty == "i64" {
        legal.push(format!(" range({ty} {}, {})", rng.u8(..8), rng.u8(8..)));
    }
    let attributes = legal.into_iter().filter(|_| chance(rng, 20)).collect();
    Param { is_aggregate: ty.contains(['[', '{']), ty, attributes, is_byref: false }
}

fn value(rng: &mut Rng, depth: u32) -> String {
    match rng.u8(..if depth < DEEPEST_AGGREGATE { 100 } else { 92 }) {
        0..36 => pick(rng, &INTEGERS).to_owned(),
        36..48 => pick(rng, &FLOATS).to_owned(),
        48..80 => pick(rng, &POINTERS).to_owned(),
        80..92 => format!("<{} x {}>", pick(rng, &[2, 3, 4, 8]), pick(rng, &LANES)),
        _ => aggregate(rng, depth + 1),
    }
}

fn aggregate(rng: &mut Rng, depth: u32) -> String {
    let fields: Vec<String> = (0..rng.u8(1..=4)).map(|_| value(rng, depth)).collect();
    match rng.u8(..3) {
        0 => format!("[{} x {}]", fields.len(), fields[0]),
        1 => format!("{{ {} }}", fields.join(", ")),
        _ => format!("<{{ {} }}>", fields.join(", ")),
    }
}
