//! The headers of functions.

use super::attributes::CheckedLists;
use super::{Check, Verifier, require};
use crate::{AttrKind, CallingConv, Entity, Function, Global, Linkage, Type, UnnamedAddr};

/// Whether a function with this convention is started by the hardware, and cannot be called.
pub(super) fn is_entry_point(conv: CallingConv) -> bool {
    use CallingConv as C;
    let is_shader = matches!(conv, C::AMDGPU_VS | C::AMDGPU_HS | C::AMDGPU_GS | C::AMDGPU_PS | C::AMDGPU_CS);
    let is_chained = matches!(conv, C::AMDGPU_CS_CHAIN | C::AMDGPU_CS_CHAIN_PRESERVE | C::AMDGPU_GFX_WHOLE_WAVE);
    is_shader || is_chained || matches!(conv, C::AMDGPU_ES | C::AMDGPU_LS | C::AMDGPU_KERNEL | C::SPIR_KERNEL)
}

impl Verifier<'_> {
    pub(super) fn check_function(&self, global: Global, function: &Function, lists: &mut CheckedLists) -> Check {
        let (tables, data) = (self.tables, &self.module.globals[global]);
        let Some((result, params, variadic)) = tables.signature(data.value_type) else {
            return Err("a function needs a function type".to_owned());
        };
        let is_intrinsic = self.callees[global.index()].is_special();
        let is_definition = self.module.bodies.get(global).is_some();
        require!(!is_intrinsic || !is_definition, "a function whose name starts with `llvm.` cannot be defined");
        let is_passable = |ty: Type| match ty {
            Type::METADATA | Type::TOKEN => is_intrinsic,
            _ => self.types[ty].is_value,
        };
        if let Some(ty) =
            params.iter().copied().chain(Some(result).filter(|&ty| ty != Type::VOID)).find(|&ty| !is_passable(ty))
        {
            return Err(format!("this function cannot take or return `{}`", self.type_name(ty)));
        }
        if lists.insert(function.attrs, data.value_type) {
            self.check_attribute_list(function.attrs, result, params)?;
        }
        if !self.thorough {
            return Ok(());
        }
        let attrs = &tables[function.attrs];
        let is_on_parameter = |kind| attrs.params.iter().any(|&set| tables.has_attr(set, kind));
        require!(
            !matches!(data.linkage, Linkage::Common | Linkage::Appending),
            "a function cannot be `{}`",
            data.linkage.keyword()
        );
        require!(is_definition || function.personality.is_none(), "a declaration cannot have a `personality`");
        let is_in_jump_table = tables.has_attr(attrs.function, AttrKind::JumpTable);
        require!(
            !is_in_jump_table || data.unnamed_addr == Some(UnnamedAddr::Global),
            "`jumptable` needs `unnamed_addr`"
        );
        require!(!tables.has_attr(attrs.function, AttrKind::Builtin), "only a call can be `builtin`");
        require!(result == Type::VOID || !is_on_parameter(AttrKind::SRet), "a function with `sret` must return `void`");
        for kind in [AttrKind::ImmArg, AttrKind::ElementType] {
            require!(is_intrinsic || !is_on_parameter(kind), "only an intrinsic can have `{}`", kind.keyword());
        }
        self.check_convention(function, result, params, variadic)
    }

    fn check_convention(&self, function: &Function, result: Type, params: &[Type], variadic: bool) -> Check {
        use CallingConv as C;
        let (tables, conv) = (self.tables, function.conv);
        let keyword = || conv.keyword().unwrap_or_default();
        let is_gpu_entry =
            is_entry_point(conv) && !matches!(conv, C::AMDGPU_ES | C::AMDGPU_LS | C::AMDGPU_GFX_WHOLE_WAVE);
        let is_fixed =
            is_gpu_entry || matches!(conv, C::FAST | C::COLD | C::INTEL_OCL_BI | C::PTX_KERNEL | C::PTX_DEVICE);
        require!(!variadic || !is_fixed, "a `{}` function cannot be variadic", keyword());
        if matches!(conv, C::AMDGPU_KERNEL | C::SPIR_KERNEL | C::AMDGPU_CS_CHAIN | C::AMDGPU_CS_CHAIN_PRESERVE) {
            require!(result == Type::VOID, "a `{}` function must return `void`", keyword());
        }
        if conv == C::AMDGPU_GFX_WHOLE_WAVE {
            require!(
                params.first() == Some(&Type::I1) && !variadic,
                "a `{}` function must take an `i1` first",
                keyword()
            );
        }
        for (&set, &ty) in tables[function.attrs].params.iter().zip(params).filter(|_| is_gpu_entry) {
            let is_on_stack = || tables.address_space(ty) == Some(self.module.layout.alloca_address_space);
            for kind in tables[set].iter().filter_map(|attr| attr.kind()) {
                let is_forbidden = match kind {
                    AttrKind::SRet => true,
                    AttrKind::ByVal | AttrKind::Preallocated | AttrKind::InAlloca => conv != C::SPIR_KERNEL,
                    AttrKind::ByRef => conv != C::SPIR_KERNEL && is_on_stack(),
                    _ => false,
                };
                require!(!is_forbidden, "a `{}` function cannot have this `{}` parameter", keyword(), kind.keyword());
            }
        }
        Ok(())
    }
}
