//! What the ABI rules need to know about a kernel.

use crate::hidden::HiddenArg;
use crate::{ImplicitInputs, Target};

/// A size and an alignment, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// The size, with any padding at the end.
    pub size: u64,
    /// A power of two.
    pub align: u64,
}

/// A scalar or a vector. Integers, floats and pointers of one width are passed alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValueType {
    /// The width of a lane. A `ptr addrspace(7)` has 160 bits.
    pub bits: u32,
    /// 1 for a scalar.
    pub lanes: u32,
}

/// A scalar or vector inside an aggregate, at any depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its offset from the start of the argument.
    pub offset: u64,
    /// Its type.
    pub ty: ValueType,
}

/// How an argument is written in the signature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A scalar, vector or pointer.
    Value(ValueType),
    /// An array or struct value, with its fields in order. Those after the first [`Shape::MAX_FIELDS`] cannot be
    /// preloaded and may be left out.
    Aggregate(Vec<Field>),
    /// `byref(T)`: the value lies in the segment and the kernel sees its address. This is how Clang passes structs.
    ByRef,
    /// A `nest` pointer, which cannot be `inreg`.
    Nest,
}

impl Shape {
    /// One more field than the largest set of user SGPRs has bytes.
    pub const MAX_FIELDS: usize = 129;
}

/// A parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    /// The room that it takes in the segment, by the module's data layout.
    pub extent: Extent,
    /// Its type, as far as it matters.
    pub shape: Shape,
    /// Whether preloading is asked for.
    pub inreg: bool,
    /// Whether it stands for a hidden argument, and so takes no room of its own.
    pub hidden: bool,
    /// For a type that holds a `ptr addrspace(7)`: its extent once `llc` has made those pointers structs.
    /// The metadata goes by that.
    pub lowered_extent: Option<Extent>,
}

impl Argument {
    /// An argument in memory.
    pub fn new(extent: Extent, shape: Shape) -> Self {
        Self { extent, shape, inreg: false, hidden: false, lowered_extent: None }
    }

    /// An integer or float of this many bits.
    pub fn scalar(bits: u32) -> Self {
        let bytes = u64::from(bits.div_ceil(8));
        let align = bytes.next_power_of_two().min(8);
        Self::new(Extent { size: bytes.next_multiple_of(align), align }, Shape::Value(ValueType { bits, lanes: 1 }))
    }

    /// A 64-bit pointer.
    pub fn pointer() -> Self {
        Self::scalar(64)
    }

    /// A vector. Its size and alignment are rounded up to a power of two.
    pub fn vector(lanes: u32, bits: u32) -> Self {
        let size = (u64::from(lanes) * u64::from(bits)).div_ceil(8).next_power_of_two();
        Self::new(Extent { size, align: size }, Shape::Value(ValueType { bits, lanes }))
    }

    /// An array of `count` integers of this many bits.
    pub fn array(count: u64, bits: u32) -> Self {
        let Extent { size, align } = Self::scalar(bits).extent;
        let field = |index| Field { offset: index * size, ty: ValueType { bits, lanes: 1 } };
        let fields = (0..count).take(Shape::MAX_FIELDS).map(field).collect();
        Self::new(Extent { size: size.saturating_mul(count), align }, Shape::Aggregate(fields))
    }

    /// A struct passed by value, as Clang does it.
    pub fn byref(size: u64, align: u64) -> Self {
        Self::new(Extent { size, align }, Shape::ByRef)
    }

    /// The `inreg` parameter that stands for a hidden argument.
    pub fn hidden(arg: HiddenArg) -> Self {
        Self { hidden: true, ..Self::scalar(arg.size() as u32 * 8).inreg() }
    }

    /// The same argument, marked for preloading.
    #[must_use]
    pub fn inreg(self) -> Self {
        Self { inreg: true, ..self }
    }

    /// The room that the code object's metadata gives it.
    pub fn final_extent(&self) -> Extent {
        self.lowered_extent.unwrap_or(self.extent)
    }
}

/// Everything that decides a kernel's entry ABI.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelFacts {
    /// What it is compiled for.
    pub target: Target,
    /// Its parameters, with any hidden ones last.
    pub args: Vec<Argument>,
    /// The implicit inputs that it has not waived.
    pub inputs: ImplicitInputs,
    /// `"amdgpu-implicitarg-num-bytes"`.
    pub hidden_block_size: Option<u32>,
    /// `!reqd_work_group_size`.
    pub required_group_size: Option<[u32; 3]>,
    /// Whether the module has `!llvm.printf.fmts`.
    pub uses_printf: bool,
    /// Whether it has an LDS pointer argument or reaches an LDS variable of size 0.
    pub uses_dynamic_lds: bool,
    /// Whether it makes a call or keeps an alloca. Only LLVM 19 and 20 go by this, for flat scratch.
    pub uses_stack: bool,
}

impl KernelFacts {
    /// A kernel that needs nothing but its arguments and the x ids.
    pub fn new(target: Target, args: Vec<Argument>) -> Self {
        Self {
            target,
            args,
            inputs: ImplicitInputs::empty(),
            hidden_block_size: None,
            required_group_size: None,
            uses_printf: false,
            uses_dynamic_lds: false,
            uses_stack: false,
        }
    }

    /// Whether the compiler sees `arg` as one of the kernel's own arguments.
    pub fn is_explicit(&self, arg: &Argument) -> bool {
        !(arg.hidden && self.target.llvm.has_hidden_parameters())
    }
}
