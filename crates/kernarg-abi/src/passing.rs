//! Which arguments a function gets once for the whole wave, in SGPRs, and which once for each lane.

/// The calling conventions, as far as they differ in what goes into SGPRs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    /// A compute kernel. Its arguments are preloaded or read with scalar loads.
    Kernel,
    /// A shader stage, a function that shaders call, or a link of a chain.
    Graphics,
    /// Any other function.
    Ordinary,
}

/// The attributes of an argument that bear on where it is passed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    /// `inreg`.
    pub inreg: bool,
    /// `byval`.
    pub byval: bool,
}

impl Convention {
    /// The convention with this keyword in LLVM IR.
    pub fn named(keyword: &str) -> Self {
        match keyword {
            "amdgpu_kernel" | "spir_kernel" => Self::Kernel,
            "amdgpu_vs" | "amdgpu_ls" | "amdgpu_hs" | "amdgpu_es" | "amdgpu_gs" | "amdgpu_ps" | "amdgpu_cs" => {
                Self::Graphics
            }
            "amdgpu_gfx" | "amdgpu_cs_chain" | "amdgpu_cs_chain_preserve" => Self::Graphics,
            _ => Self::Ordinary,
        }
    }

    /// Whether an argument with these marks is passed in an SGPR. The rule is the same for a definition and a call.
    pub fn passes_in_sgpr(self, marks: Marks) -> bool {
        match self {
            Self::Kernel => true,
            Self::Graphics => marks.inreg || marks.byval,
            Self::Ordinary => marks.inreg,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_inreg_and_byval_arguments() {
        let plain = Marks::default();
        let marks = [plain, Marks { inreg: true, ..plain }, Marks { byval: true, ..plain }];
        let answers = |keyword| marks.map(|marks| Convention::named(keyword).passes_in_sgpr(marks));
        assert_eq!(answers("spir_kernel"), [true, true, true]);
        assert_eq!(answers("amdgpu_ps"), [false, true, true]);
        assert_eq!(answers("amdgpu_cs_chain_preserve"), [false, true, true]);
        assert_eq!(answers("amdgpu_gfx_whole_wave"), [false, true, false]);
        assert_eq!(answers("fastcc"), [false, true, false]);
    }
}
