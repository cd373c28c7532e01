//! An interpreter for one lane of the code that `llc` makes of kernels that only move bytes around.
//!
//! It reads `llvm-objdump`'s text, so it shares nothing with kernarg's own decoder. An instruction that it does not know
//! is a failure.

use std::collections::HashMap;

/// The address of the kernarg segment.
pub const SEGMENT: u64 = 0x7f00_1000_0000;
/// What a register holds before anything is written to it.
const GARBAGE: u32 = 0xdead_beef;
const MOST_STEPS: u32 = 100_000;
/// The prefixes of instructions that only concern timing.
const IDLE: [&str; 7] = ["s_wait", "s_nop", "s_clause", "s_delay_alu", "s_setreg", "s_sendmsg", "v_nop"];

/// The instructions of a code object by address, each with its size.
pub struct Program<'a>(HashMap<u64, (&'a str, u64)>);

impl<'a> Program<'a> {
    /// Reads the output of `llvm-objdump -d`.
    pub fn parse(listing: &'a str) -> Self {
        let instruction = |line: &'a str| {
            let (text, comment) = line.split_once("//")?;
            let (address, words) = comment.split_once(':')?;
            let size = 4 * words.split_whitespace().filter(|word| !word.starts_with('<')).count() as u64;
            Some((u64::from_str_radix(address.trim(), 16).ok()?, (text.trim(), size)))
        };
        Self(listing.lines().filter_map(instruction).collect())
    }
}

/// The state of a wave with one active lane.
#[derive(Default)]
pub struct Machine<'a> {
    segment: &'a [u8],
    registers: HashMap<String, u32>,
    scc: bool,
    /// The bytes that were stored.
    pub memory: HashMap<u64, u8>,
    /// How many loads were executed.
    pub loads: u32,
}

/// An instruction's operands, and its modifiers such as `offset:8`.
struct Operands<'a> {
    list: Vec<&'a str>,
    modifiers: HashMap<&'a str, &'a str>,
}

impl<'a> Operands<'a> {
    fn parse(text: &'a str) -> Self {
        let (mut list, mut modifiers) = (Vec::new(), HashMap::new());
        for part in text.split(", ") {
            let mut words = part.split(' ');
            list.extend(words.next());
            modifiers.extend(words.map(|word| word.split_once(':').unwrap_or((word, ""))));
        }
        Self { list, modifiers }
    }
}

/// The size of an access of less than a dword.
fn narrow_size(width: &str) -> Option<usize> {
    match width {
        "byte" | "ubyte" | "sbyte" | "b8" | "u8" | "i8" => Some(1),
        "short" | "ushort" | "sshort" | "b16" | "u16" | "i16" => Some(2),
        _ => None,
    }
}

/// The names of the 32-bit registers in an operand; none for a constant.
fn registers(operand: &str) -> Vec<String> {
    let file = operand.trim_end_matches(|c: char| !c.is_ascii_alphabetic());
    match (file, operand[file.len()..].trim_matches(['[', ']']).split_once(':')) {
        ("vcc" | "exec", _) => vec![format!("{file}_lo"), format!("{file}_hi")],
        ("s" | "v" | "a", Some((first, last))) => {
            (first.parse::<u32>().unwrap()..=last.parse().unwrap()).map(|number| format!("{file}{number}")).collect()
        }
        ("s" | "v" | "a" | "ttmp" | "vcc_lo" | "exec_lo", _) => vec![operand.to_owned()],
        _ => Vec::new(),
    }
}

fn constant(text: &str) -> u64 {
    let magnitude = text.trim_start_matches('-');
    let value = match magnitude.strip_prefix("0x") {
        _ if text == "off" || text == "null" => Ok(0),
        _ if text.contains('.') => return text.parse::<f32>().unwrap().to_bits().into(),
        Some(digits) => u64::from_str_radix(digits, 16),
        None => magnitude.parse(),
    };
    let value = value.unwrap_or_else(|_| panic!("unknown operand {text}"));
    if text.starts_with('-') { value.wrapping_neg() } else { value }
}

fn low_bits(value: u64, count: u64) -> u64 {
    if count >= 64 { value } else { value & ((1 << count) - 1) }
}

/// The shift and width that an SDWA selector such as `BYTE_1` stands for.
fn selection(selector: Option<&&str>) -> (u64, u64) {
    match selector.and_then(|selector| selector.split_once('_')) {
        Some(("BYTE", index)) => (8 * constant(index), 8),
        Some(("WORD", index)) => (16 * constant(index), 16),
        _ => (0, 32),
    }
}

impl<'a> Machine<'a> {
    /// A wave that is launched with this segment.
    pub fn new(segment: &'a [u8]) -> Self {
        let mut machine = Self { segment, ..Self::default() };
        machine.set("exec", 1);
        machine.set("ttmp6", 0);
        machine
    }

    /// Writes a register, or a pair.
    pub fn set(&mut self, operand: &str, value: u64) {
        self.registers.extend(registers(operand).into_iter().zip([value as u32, (value >> 32) as u32]));
    }

    fn words(&self, operand: &str) -> Vec<u32> {
        registers(operand).iter().map(|name| self.registers.get(name).copied().unwrap_or(GARBAGE)).collect()
    }

    fn get(&self, operand: &str) -> u64 {
        let words = self.words(operand);
        if words.is_empty() {
            constant(operand)
        } else {
            words.iter().rev().fold(0, |high, &low| high << 32 | u64::from(low))
        }
    }

    /// Runs from `address` to `s_endpgm`.
    pub fn run(&mut self, program: &Program<'_>, mut address: u64) {
        for _ in 0..MOST_STEPS {
            let (text, size) = program.0[&address];
            address += size;
            let (name, operand) = text.split_once(' ').unwrap_or((text, ""));
            let is_taken = match name {
                "s_endpgm" => return,
                "s_branch" => true,
                "s_cbranch_scc0" | "s_cbranch_scc1" => self.scc == name.ends_with('1'),
                "s_cbranch_vccz" | "s_cbranch_vccnz" => (self.get("vcc_lo") & 1 != 0) == name.ends_with("nz"),
                "s_cbranch_execz" | "s_cbranch_execnz" => name.ends_with("nz"),
                _ => {
                    // The halves of a dual instruction both read before either writes.
                    let results: Vec<_> = text.split(" :: ").flat_map(|half| self.execute(half)).collect();
                    results.into_iter().for_each(|(operand, value)| self.set(operand, value));
                    false
                }
            };
            if is_taken {
                address = address.wrapping_add_signed(4 * i64::from(constant(operand) as i16));
            }
        }
        panic!("the kernel does not end");
    }

    /// Executes anything but a branch, and returns the registers to write.
    fn execute<'t>(&mut self, text: &'t str) -> Vec<(&'t str, u64)> {
        let (name, rest) = text.split_once(' ').unwrap_or((text, ""));
        if IDLE.iter().any(|prefix| name.starts_with(prefix)) {
            return Vec::new();
        }
        let operands = Operands::parse(rest);
        if let Some((_, width)) = name.split_once("_load_") {
            self.load(width, &operands);
        } else if let Some((_, width)) = name.split_once("_store_") {
            self.store(width, &operands);
        } else {
            let name = name.replace("v_dual_", "v_");
            let name = name.trim_end_matches("_e32").trim_end_matches("_e64").trim_end_matches("_sdwa");
            let results = self.compute_special(name, &operands).or_else(|| Some(vec![self.compute(name, &operands)?]));
            return results.unwrap_or_else(|| panic!("unknown instruction {text}"));
        }
        Vec::new()
    }

    /// The sum of an access's address operands. With `scale_offset`, the 32-bit one counts in units of `size`.
    fn address(&self, parts: &[&str], operands: &Operands<'_>, size: usize) -> u64 {
        let is_scaled = |part: &str| operands.modifiers.contains_key("scale_offset") && registers(part).len() == 1;
        let term = |part: &&str| match is_scaled(part) {
            true => (i64::from(self.get(part) as i32) * size as i64) as u64,
            false => self.get(part),
        };
        parts.iter().chain(operands.modifiers.get("offset")).map(term).fold(0, u64::wrapping_add)
    }

    fn load(&mut self, width: &str, operands: &Operands<'_>) {
        assert!(!width.contains("d16"), "unknown load {width}");
        let targets = registers(operands.list[0]);
        let size = narrow_size(width).unwrap_or(4 * targets.len());
        let start = self.address(&operands.list[1..], operands, size).wrapping_sub(SEGMENT) as usize;
        assert!(start < self.segment.len(), "a load from outside the segment");
        // A load may be widened past the end, but what it finds there must not matter.
        let loaded = |at: usize| self.segment.get(start + at).copied().unwrap_or(GARBAGE as u8);
        let is_negative = width.starts_with(['s', 'i']) && loaded(size - 1).cast_signed() < 0;
        let byte = |at: usize| if at < size { loaded(at) } else { u8::MAX * u8::from(is_negative) };
        let word = |index: usize| u32::from_le_bytes(std::array::from_fn(|within| byte(4 * index + within)));
        let words: Vec<u32> = (0..targets.len()).map(word).collect();
        self.registers.extend(targets.into_iter().zip(words));
        self.loads += 1;
    }

    fn store(&mut self, width: &str, operands: &Operands<'_>) {
        let mut parts = operands.list.clone();
        let bytes: Vec<u8> = self.words(parts.remove(1)).into_iter().flat_map(u32::to_le_bytes).collect();
        let size = narrow_size(width.replace("d16_hi", "").trim_matches('_')).unwrap_or(bytes.len());
        let skipped = if width.contains("d16_hi") { 2 } else { 0 };
        self.memory.extend((self.address(&parts, operands, size)..).zip(bytes.into_iter().skip(skipped).take(size)));
    }

    /// The instructions that do not make one result from the operands after the first.
    fn compute_special<'t>(&mut self, name: &str, operands: &Operands<'t>) -> Option<Vec<(&'t str, u64)>> {
        let (list, word) = (&operands.list, |index: usize| low_bits(self.get(operands.list[index]), 32));
        Some(match name {
            "s_cmp_eq_u32" | "s_cmp_lg_u32" => {
                self.scc = (word(0) == word(1)) == name.contains("eq");
                Vec::new()
            }
            "s_bitcmp0_b32" | "s_bitcmp1_b32" => {
                self.scc = (word(0) >> word(1) & 1 == 1) == name.contains('1');
                Vec::new()
            }
            "v_cmp_eq_u32" | "v_cmp_ne_u32" => vec![(list[0], u64::from((word(1) == word(2)) == name.contains("eq")))],
            // The only hardware register that is read holds the cluster id, and there are no clusters.
            "s_getreg_b32" => vec![(list[0], 0)],
            "v_add_co_u32" | "v_addc_co_u32" => {
                let sum = word(2) + word(3) + if list.len() > 4 { word(4) & 1 } else { 0 };
                vec![(list[0], sum), (list[1], sum >> 32)]
            }
            "v_sub_co_u32" | "v_subb_co_u32" => {
                let difference = word(2).wrapping_sub(word(3) + if list.len() > 4 { word(4) & 1 } else { 0 });
                vec![(list[0], difference), (list[1], difference >> 32 & 1)]
            }
            "v_pk_mov_b32" => {
                let selectors =
                    operands.modifiers.get("op_sel").unwrap_or(&"[0,0]").trim_matches(['[', ']']).split_once(',')?;
                let half = |index: usize, selector| low_bits(self.get(list[index]) >> (32 * constant(selector)), 32);
                vec![(list[0], half(1, selectors.0) | half(2, selectors.1) << 32)]
            }
            _ => return None,
        })
    }

    fn compute<'t>(&mut self, name: &str, operands: &Operands<'t>) -> Option<(&'t str, u64)> {
        let (stem, ty) = name.rsplit_once('_')?;
        let bits = if matches!(ty, "b64" | "u64" | "i64") { 64 } else { 32 };
        let source = |index: usize| {
            let value = operands.list.get(index + 1).map_or(0, |operand| low_bits(self.get(operand), bits));
            let (shift, width) = selection(operands.modifiers.get(&*format!("src{index}_sel")));
            if width == 32 { value } else { low_bits(value >> shift, width) }
        };
        let (target, [a, b, c]) = (operands.list[0], [0, 1, 2].map(source));
        let (shift, scc) = (|count: u64| count % bits, u64::from(self.scc));
        let value = match &stem[2..] {
            "mov" | "readfirstlane" | "accvgpr_write" | "accvgpr_read" => a,
            "movk" => a as i16 as u64,
            "addk" | "addk_co" => self.get(target).wrapping_add(a as i16 as u64),
            "mulk" => self.get(target).wrapping_mul(a as i16 as u64),
            "brev" | "bfrev" => (a as u32).reverse_bits().into(),
            "cselect" => [b, a][scc as usize],
            "cndmask" => [a, b][operands.list.get(3).map_or(self.get("vcc_lo"), |_| c) as usize & 1],
            "and" => a & b,
            "andn2" | "and_not1" => a & !b,
            "or" => a | b,
            "or3" => a | b | c,
            "xor" => a ^ b,
            "and_or" => a & b | c,
            "bitop2" | "bitop3" => (0..32).fold(0, |word, at| {
                let row = (a >> at & 1) << 2 | (b >> at & 1) << 1 | c >> at & 1;
                word | (constant(operands.modifiers["bitop3"]) >> row & 1) << at
            }),
            "bfi" => a & b | !a & c,
            "lshl" => a << shift(b),
            "lshr" => a >> shift(b),
            "ashr" => (a as i32 >> shift(b)) as u64,
            "lshlrev" => b << shift(a),
            "lshrrev" if ty == "b16" => low_bits(b, 16) >> shift(a),
            "lshrrev" => b >> shift(a),
            "lshl_or" => a << shift(b) | c,
            "lshl_add" => (a << shift(b)).wrapping_add(c),
            "alignbit" => (a << 32 | b) >> shift(c),
            "bfe" if ty.starts_with('u') && stem.starts_with('s') => low_bits(a >> shift(b), b >> 16 & 0x7f),
            "bfe" if ty.starts_with('u') => low_bits(a >> shift(b), shift(c)),
            "pack_ll_b32" => low_bits(a, 16) | b << 16,
            "pack_lh_b32" => low_bits(a, 16) | b >> 16 << 16,
            "pack_hl_b32" => a >> 16 | b << 16,
            "pack_hh_b32" => a >> 16 | b >> 16 << 16,
            "perm" => (0..4).fold(0, |word, at| match c >> (8 * at) & 0xff {
                byte @ 0..8 => word | ((a << 32 | b) >> (8 * byte) & 0xff) << (8 * at),
                12 => word,
                _ => word | 0xff << (8 * at),
            }),
            "add" | "add_nc" | "add_co" => a.wrapping_add(b),
            "addc" | "add_co_ci" if stem.starts_with('s') => a + b + scc,
            "sub" | "sub_nc" if !stem.starts_with("s_sub") || bits == 64 => a.wrapping_sub(b),
            "mul" | "mul_lo" => a.wrapping_mul(b),
            "mul_hi" if ty == "i32" => ((i64::from(a as i32) * i64::from(b as i32)) >> 32) as u64,
            "mul_hi" => (a * b) >> 32,
            _ => return None,
        };
        match stem {
            "s_add" | "s_addc" | "s_add_co" | "s_add_co_ci" => self.scc = value >> 32 != 0,
            "s_and" | "s_andn2" | "s_and_not1" | "s_or" | "s_xor" | "s_lshl" | "s_lshr" | "s_ashr" | "s_bfe" => {
                self.scc = low_bits(value, bits) != 0;
            }
            _ => {}
        }
        let value = if ty == "b16" && stem.starts_with('v') { low_bits(value, 16) } else { value };
        let (position, width) = selection(operands.modifiers.get("dst_sel"));
        Some((target, if width == 32 { value } else { low_bits(value, width) << position }))
    }
}
