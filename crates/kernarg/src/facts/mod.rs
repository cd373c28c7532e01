//! What the ABI rules need to know about a kernel, read from IR of any dialect.

mod arguments;
mod described;

use hashbrown::HashMap;
use kernarg_abi::target::{CodeObjectVersion, LlvmVersion, Os, Processor, TargetError, Triple};
use kernarg_abi::{Argument, ImplicitInputs, KernelFacts, Target};
use kernarg_ir::{Attr, AttrSet, CallingConv, DataLayout, Entity, Global, Metadata, Module, Tables, Type};

pub use arguments::{AddressSpace, argument};
pub use described::described_arguments;

/// The intrinsic that returns the address of the segment.
pub const SEGMENT_POINTER: &str = "llvm.amdgcn.kernarg.segment.ptr";
/// The intrinsic that returns the address of the hidden block.
pub const HIDDEN_POINTER: &str = "llvm.amdgcn.implicitarg.ptr";

/// A module whose target cannot be worked with.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FactsError {
    /// The triple names another architecture.
    #[error("the module is for {0:?}, not for an AMD GPU; pass the device side of the compilation")]
    ForeignTriple(String),
    /// The module flag names a version that is not 4, 5 or 6.
    #[error("\"amdhsa_code_object_version\" is {0}; it must be 400, 500 or 600")]
    CodeObjectVersion(u64),
    /// A function's processor is retired.
    #[error(transparent)]
    Target(#[from] TargetError),
}

/// What the command line says about the target.
#[derive(Clone, Copy, Debug, Default)]
pub struct TargetOptions {
    /// `--mcpu`. As in LLVM, a function's own `"target-cpu"` wins.
    pub cpu: Option<Target>,
    /// The LLVM that will compile the module.
    pub llvm: LlvmVersion,
}

/// The target of each function of a module. It does not borrow the module, and stays right while passes edit other
/// attributes and add declarations.
pub struct ModuleFacts {
    /// The target of a function that names no processor and no features.
    default: Target,
    /// By [`Global`].
    targets: Vec<Target>,
    /// What takes the place of the module's data layout.
    layout: Option<DataLayout>,
    uses_printf: bool,
}

/// What [`ModuleFacts::kernel_with`] has made of the types and attributes that kernels share.
#[derive(Default)]
pub struct Memo {
    arguments: HashMap<(Type, AttrSet), Argument>,
    attributes: HashMap<AttrSet, (ImplicitInputs, Option<u32>)>,
}

impl ModuleFacts {
    /// The facts as an IR pass sees them. A module without a triple is taken to be for HSA.
    pub fn new(module: &Module, options: &TargetOptions) -> Result<Self, FactsError> {
        let triple = match module.triple.as_str() {
            "" => Triple { os: Os::Hsa, processor: None },
            text => Triple::parse(text).ok_or_else(|| FactsError::ForeignTriple(text.to_owned()))?,
        };
        let code_object = match module.int_flag("amdhsa_code_object_version") {
            Some(flag) => CodeObjectVersion::from_module_flag(flag).ok_or(FactsError::CodeObjectVersion(flag))?,
            None => options.llvm.default_code_object(),
        };
        if let Some(retired) = options.cpu.map(|cpu| cpu.processor).filter(|processor| processor.is_retired()) {
            return Err(TargetError::Retired(retired.name).into());
        }
        let in_module = |target| Target { os: triple.os, code_object, llvm: options.llvm, ..target };
        let of_triple = || Target::new(triple.processor.unwrap_or(Processor::unspecified()));
        let default = in_module(options.cpu.unwrap_or_else(of_triple));

        let mut known: HashMap<AttrSet, Target> = HashMap::new();
        let mut targets = vec![default; module.globals.count()];
        for (function, _) in module.globals.functions() {
            let attrs = module.function_attrs(function);
            targets[function.index()] = match known.get(&attrs) {
                Some(&target) => target,
                None => *known.entry(attrs).or_insert(in_module(named_target(&module.tables, attrs, default)?)),
            };
        }
        let uses_printf = module.metadata.named_nodes(&module.tables, "llvm.printf.fmts").is_some();
        Ok(Self { default, targets, layout: None, uses_printf })
    }

    /// The facts as `llc` sees them: it puts the target's own data layout in place of the module's.
    pub fn for_llc(module: &Module, options: &TargetOptions) -> Result<Self, FactsError> {
        Ok(Self { layout: DataLayout::for_module("", Triple::HSA).ok(), ..Self::new(module, options)? })
    }

    /// What `function` is compiled for. Its processor may be [`Processor::unspecified`].
    pub fn target(&self, function: Global) -> Target {
        self.targets.get(function.index()).copied().unwrap_or(self.default)
    }

    /// The data layout that argument sizes go by.
    pub fn layout<'a>(&'a self, module: &'a Module) -> &'a DataLayout {
        self.layout.as_ref().unwrap_or(&module.layout)
    }

    /// The facts in a kernel's signature and attributes, as they stand now. The body is not looked at, so
    /// [`KernelFacts::uses_stack`] is false and [`KernelFacts::uses_dynamic_lds`] covers only the arguments.
    pub fn kernel(&self, module: &Module, kernel: Global) -> KernelFacts {
        self.kernel_with(module, kernel, &mut Memo::default())
    }

    /// [`Self::kernel`], for many kernels of one module.
    pub fn kernel_with(&self, module: &Module, kernel: Global, memo: &mut Memo) -> KernelFacts {
        let (tables, attrs) = (&module.tables, &module.tables[module.attrs_of(kernel)]);
        let params = tables.signature(module.globals[kernel].value_type).map_or(&[][..], |(_, params, _)| params);
        let layout = self.layout(module);
        let args = params.iter().enumerate().map(|(index, &ty)| {
            let attrs = attrs.param(index);
            memo.arguments.entry((ty, attrs)).or_insert_with(|| argument(tables, layout, ty, attrs)).clone()
        });
        let (inputs, hidden_block_size) = *memo.attributes.entry(attrs.function).or_insert_with(|| {
            let block_size = tables.string_value(attrs.function, "amdgpu-implicitarg-num-bytes").and_then(integer);
            (needed_inputs(tables, attrs.function), block_size)
        });
        KernelFacts {
            target: self.target(kernel),
            args: args.collect(),
            inputs,
            hidden_block_size,
            required_group_size: required_group_size(module, kernel),
            uses_printf: self.uses_printf,
            uses_dynamic_lds: params.iter().any(|&ty| tables.address_space(ty) == Some(AddressSpace::LOCAL)),
            uses_stack: false,
        }
    }
}

/// Whether `function` can be launched. LLVM's IR passes treat only `amdgpu_kernel`, but `llc` takes `spir_kernel` too.
pub fn is_kernel(module: &Module, function: Global) -> bool {
    let conv = module.globals[function].as_function().map(|function| function.conv);
    matches!(conv, Some(CallingConv::AMDGPU_KERNEL | CallingConv::SPIR_KERNEL))
}

/// The kernels that the module defines, in order.
pub fn kernels(module: &Module) -> impl Iterator<Item = Global> {
    module.bodies.iter(&module.globals).map(|(function, _)| function).filter(|&function| is_kernel(module, function))
}

/// The implicit inputs that a function's attributes do not waive.
pub fn needed_inputs(tables: &Tables, attrs: AttrSet) -> ImplicitInputs {
    let waived = |attr: &Attr| match *attr {
        Attr::String(key, _) => ImplicitInputs::waived_by(&tables[key]),
        _ => None,
    };
    !tables[attrs].iter().filter_map(waived).collect::<ImplicitInputs>()
}

/// `!reqd_work_group_size`.
pub fn required_group_size(module: &Module, function: Global) -> Option<[u32; 3]> {
    let kind = module.metadata.find_kind(&module.tables, b"reqd_work_group_size")?;
    let size = |operand: &Metadata| Some(module.tables.unsigned_of(operand.as_const()?)? as u32);
    match module.metadata[module.globals[function].attachment(kind)?].tuple() {
        [x, y, z] => Some([size(x)?, size(y)?, size(z)?]),
        _ => None,
    }
}

/// A number in a string attribute, in decimal or hexadecimal.
pub fn integer(text: &[u8]) -> Option<u32> {
    let text = str::from_utf8(text).ok()?.trim();
    text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16)).ok()
}

/// The numbers of `"key"="1,2,3"`; none if it is absent or malformed.
pub fn list_value(tables: &Tables, set: AttrSet, key: &str) -> Vec<u32> {
    let numbers =
        |text: &[u8]| text.strip_suffix(b",").unwrap_or(text).split(|&byte| byte == b',').map(integer).collect();
    tables.string_value(set, key).and_then(numbers).unwrap_or_default()
}

/// The processor and features that `attrs` name.
fn named_target(tables: &Tables, attrs: AttrSet, default: Target) -> Result<Target, TargetError> {
    let text = |key| tables.string_value(attrs, key).map(String::from_utf8_lossy);
    let named = text("target-cpu").map(|cpu| Target::from_llvm_cpu(&cpu)).transpose()?;
    let target = named.filter(|named| named.processor != default.processor).unwrap_or(default);
    Ok(text("target-features").map_or(target, |features| target.with_features(&features)))
}
