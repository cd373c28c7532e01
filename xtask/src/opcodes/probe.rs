//! Building instructions and reading what `llvm-mc` makes of them.

use anyhow::ensure;
use kernarg_object::isa::encoding::{Bits, Field, Format, Layout};

use super::VECTOR_SOURCE;

/// An instruction that may or may not exist.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub layout: &'static Layout,
    pub number: u32,
    encoding: u128,
}

impl Candidate {
    pub fn with(mut self, bits: Bits, value: u32) -> Self {
        let mask = ((1 << bits.width) - 1) << bits.low;
        self.encoding = self.encoding & !mask | u128::from(value) << bits.low & mask;
        self
    }
}

/// Several attempts at every opcode number of every format, the most ordinary first.
pub fn candidates(layouts: &'static [Layout]) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    for (position, whole) in layouts.iter().enumerate() {
        for layout in [Some(whole), whole.second_half].into_iter().flatten() {
            for number in 0..1 << (layout.opcode.width + layout.opcode_high.width) {
                let bare =
                    Candidate { layout, number, encoding: u128::from(layout.prefix) << (32 - layout.prefix_width) }
                        .with(layout.opcode, number)
                        .with(layout.opcode_high, number >> layout.opcode.width);
                if layouts.iter().position(|other| other.matches(bare.encoding as u32)) == Some(position) {
                    candidates.extend(attempts(bare));
                }
            }
        }
    }
    candidates
}

/// Some opcodes exist only with VGPR sources, or with certain bits set.
fn attempts(bare: Candidate) -> Vec<Candidate> {
    let mut attempts = vec![bare.with(bare.layout.returns, 1), bare];
    for field in bare.layout.sources {
        if let Field::Source(bits) = field {
            attempts.push(attempts[attempts.len() - 1].with(bits, VECTOR_SOURCE));
        }
    }
    let fixed_bits: &[u128] = match bare.layout.format {
        // Unused `op_sel_hi` bits.
        Format::Vop3p => &[0, 1 << 14 | 0b11 << 59],
        // `gds`.
        Format::Ds => &[0, 1 << 16],
        // No scalar base, on gfx9 and on gfx1250.
        Format::Flat => &[0, 0x7f << 48, 0x7c],
        // `lds`, and the scope of a cache operation.
        Format::Buffer => &[0, 1 << 16, 1 << 15],
        // One channel; a tensor operation's unused descriptor groups.
        Format::Image => &[1 << 8, 1 | 1 << 22 | 0x7c << 56 | 0x7c7c << 80],
        _ => &[0],
    };
    let with_bits = |bits| attempts.iter().map(move |one| Candidate { encoding: one.encoding | bits, ..*one });
    fixed_bits.iter().flat_map(with_bits).collect()
}

/// An instruction as `llvm-mc` prints it.
pub struct Disassembly {
    pub name: String,
    pub size: usize,
    operands: Vec<String>,
}

impl Disassembly {
    fn parse(line: &str, format: Format) -> Option<Self> {
        let (text, encoding) = line.split_once("; encoding:")?;
        let half = text.split("::").nth(usize::from(matches!(format, Format::VopdY | Format::Vopd3Y)))?;
        let mut words = half.split([' ', '\t', ',']).filter(|word| !word.is_empty()).map(str::to_owned);
        let name = words.next()?.trim_end_matches("_e32").trim_end_matches("_e64").to_owned();
        Some(Self { name, size: encoding.split(',').count(), operands: words.collect() })
    }

    /// The file and width of the operand that starts at register `number`.
    pub fn registers_from(&self, number: u32) -> Option<(&'static str, u32)> {
        self.operands.iter().find_map(|operand| {
            let file = ["s", "v", "a"].into_iter().find(|file| operand.starts_with(file))?;
            let range = operand[1..].trim_end_matches(".l").trim_matches(['[', ']']);
            let (first, last) = range.split_once(':').unwrap_or((range, range));
            (first.parse() == Ok(number)).then_some((file, last.parse::<u32>().ok()?.checked_sub(number)? + 1))
        })
    }

    /// The width of VCC, if it is among the results.
    pub fn vcc_result(&self) -> Option<u32> {
        self.operands.iter().take(2).find_map(|operand| match operand.as_str() {
            "vcc" => Some(2),
            "vcc_lo" => Some(1),
            _ => None,
        })
    }
}

/// What `llvm-mc` prints for each candidate, if it is an instruction.
pub fn disassemble(processor: &str, candidates: &[Candidate]) -> anyhow::Result<Vec<Option<Disassembly>>> {
    // `s_nop 0x7777` separates the answers, since a candidate gives any number of lines.
    const SEPARATOR: &str = "[0x77 0x77 0x80 0xbf]";
    const SEPARATOR_TEXT: &str = "; encoding: [0x77,0x77,0x80,0xbf]\n";
    let mut questions = String::new();
    for candidate in candidates {
        let bytes = candidate.encoding.to_le_bytes().map(|byte| byte.to_string());
        questions += &format!("{SEPARATOR}\n[{}]\n", bytes[..12].join(" "));
    }
    let arguments = ["-triple=amdgcn-amd-amdhsa", &format!("-mcpu={processor}"), "--disassemble", "--show-encoding"];
    // Without this LLVM 22 does not know the instructions on halves of VGPRs, which later compilers use.
    let features = if processor.starts_with("gfx12") { "-mattr=+real-true16" } else { "-mattr=" };
    let arguments = [&arguments[..], &[features]].concat();
    // Its exit status says only that some candidates were not instructions.
    let text = String::from_utf8(crate::llvm::try_run("llvm-mc", &arguments, &questions)?.stdout)?;
    let answers: Vec<_> = text.split(SEPARATOR_TEXT).skip(1).collect();
    ensure!(answers.len() == candidates.len(), "llvm-mc stopped after {} instructions", answers.len());
    let parse =
        |(answer, candidate): (&&str, &Candidate)| Disassembly::parse(answer.lines().next()?, candidate.layout.format);
    Ok(answers.iter().zip(candidates).map(parse).collect())
}
