//! Readers for AMDGPU code objects and the containers they ship in.
