//! The AMDGPU kernel entry ABI: argument layout, SGPRs, preloading, descriptor and metadata.
