; The signature of a kernel whose body is written in assembly, for `kernarg abi`.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @saxpy(ptr addrspace(1) %y, ptr addrspace(1) %x, float %a, i32 %n) {
  ret void
}
