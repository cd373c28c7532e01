//! What a target triple says.

use super::Processor;

/// The runtime that launches a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Os {
    /// `amdhsa`: ROCm. Only here are there descriptors and argument metadata.
    #[default]
    Hsa,
    /// `amdpal`: the graphics drivers.
    Pal,
    /// `mesa3d`.
    Mesa,
    /// Anything else.
    Unknown,
}

/// An AMDGPU target triple.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Triple {
    /// The third component.
    pub os: Os,
    /// The processor in a triple such as `amdgpu9.42-amd-amdhsa`, which LLVM writes after version 22.
    pub processor: Option<&'static Processor>,
}

impl Triple {
    /// The triple of HIP, OpenMP and ROCm's OpenCL.
    pub const HSA: &str = "amdgcn-amd-amdhsa";

    /// Reads a triple. `None` means that it is for another architecture.
    pub fn parse(triple: &str) -> Option<Self> {
        let (architecture, rest) = triple.split_once('-').unwrap_or((triple, ""));
        let processor = match architecture {
            "amdgcn" => None,
            _ => processor_of_version(architecture.strip_prefix("amdgpu")?),
        };
        // LLVM normalises triples, so the OS counts wherever it stands.
        let systems = [("amdhsa", Os::Hsa), ("amdpal", Os::Pal), ("mesa3d", Os::Mesa)];
        let os = rest.split('-').find_map(|part| systems.iter().find(|(name, _)| part.starts_with(name)));
        Some(Self { os: os.map_or(Os::Unknown, |&(_, os)| os), processor })
    }
}

/// `9.42` is gfx942; `9.4` and `9` are the generic targets of a family and of a generation.
fn processor_of_version(version: &str) -> Option<&'static Processor> {
    let name = match version.split_once('.') {
        Some((major, member)) if member.len() == 2 => format!("gfx{major}{member}"),
        Some((major, family)) => format!("gfx{major}-{family}-generic"),
        None => format!("gfx{version}-generic"),
    };
    Processor::by_name(&name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_os_and_the_processor() {
        let read = |text| Triple::parse(text).map(|triple| (triple.os, triple.processor.map(|found| found.name)));
        assert_eq!(read("amdgcn-amd-amdhsa"), Some((Os::Hsa, None)));
        assert_eq!(read("amdgcn--amdpal"), Some((Os::Pal, None)));
        assert_eq!(read("amdgcn-mesa-mesa3d"), Some((Os::Mesa, None)));
        assert_eq!(read("amdgcn"), Some((Os::Unknown, None)));
        assert_eq!(read("amdgpu9.0a-amd-amdhsa"), Some((Os::Hsa, Some("gfx90a"))));
        assert_eq!(read("amdgpu12.50-amd-amdhsa"), Some((Os::Hsa, Some("gfx1250"))));
        assert_eq!(read("amdgpu10.3-amd-amdhsa"), Some((Os::Hsa, Some("gfx10-3-generic"))));
        assert_eq!(read("amdgpu11-amd-amdhsa"), Some((Os::Hsa, Some("gfx11-generic"))));
        assert_eq!(read("x86_64-pc-linux-gnu"), None);
    }
}
