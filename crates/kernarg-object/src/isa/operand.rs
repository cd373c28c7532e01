//! Registers, operands and addresses.

use std::fmt;

/// A register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum File {
    /// SGPRs, and from number 102 up special registers such as VCC.
    Scalar,
    /// VGPRs.
    Vector,
    /// AGPRs.
    Accumulator,
}

/// One 32-bit register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Register {
    /// Its file.
    pub file: File,
    /// Its number in that file.
    pub number: u16,
}

impl Register {
    /// The low half of VCC.
    pub const VCC: Self = Self::scalar(106);
    /// The low half of EXEC.
    pub const EXEC: Self = Self::scalar(126);

    /// An SGPR.
    pub const fn scalar(number: u16) -> Self {
        Self { file: File::Scalar, number }
    }

    /// A VGPR.
    pub const fn vector(number: u16) -> Self {
        Self { file: File::Vector, number }
    }

    /// The register `steps` further on.
    pub const fn plus(self, steps: u8) -> Self {
        Self { file: self.file, number: self.number + steps as u16 }
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.file {
            _ if *self == Self::EXEC => write!(f, "exec_lo"),
            _ if *self == Self::EXEC.plus(1) => write!(f, "exec_hi"),
            File::Scalar => write!(f, "s{}", self.number),
            File::Vector => write!(f, "v{}", self.number),
            File::Accumulator => write!(f, "a{}", self.number),
        }
    }
}

/// Consecutive registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Registers {
    /// The first.
    pub first: Register,
    /// How many there are.
    pub count: u8,
}

impl Registers {
    /// Whether `register` is one of them.
    #[inline]
    pub fn contains(self, register: Register) -> bool {
        register.file == self.first.file && register.number.wrapping_sub(self.first.number) < self.count.into()
    }

    /// Each of them, in order.
    pub fn iter(self) -> impl Iterator<Item = Register> {
        (0..self.count).map(move |step| self.first.plus(step))
    }
}

/// A value that an instruction reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// Registers.
    Registers(Registers),
    /// An inline integer or a literal, sign-extended.
    Constant(i64),
    /// An inline float, or a read-only hardware value such as SCC.
    Special,
}

/// Where a memory instruction reads or writes: the sum of its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// The low half of a pointer, or the first register of a buffer resource.
    pub base: Register,
    /// A register that holds a further offset.
    pub index: Option<Register>,
    /// A constant number of bytes.
    pub offset: i32,
    /// False if scaling, a stride or a second register makes the address other than that sum.
    pub is_plain_sum: bool,
}
