// As much of HIP as the example uses.
#pragma once

#include <cstddef>

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

using hipStream_t = struct ihipStream_t *;

// Clang turns `kernel<<<...>>>(...)` into calls of these.
extern "C" int __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0, hipStream_t stream = nullptr);
extern "C" int hipLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **args, size_t shared, hipStream_t);

#define BUILTIN_DIM3(name) dim3(name##_x(), name##_y(), name##_z())
#define threadIdx BUILTIN_DIM3(__builtin_amdgcn_workitem_id)
#define blockIdx BUILTIN_DIM3(__builtin_amdgcn_workgroup_id)
#define blockDim BUILTIN_DIM3(__builtin_amdgcn_workgroup_size)

__device__ inline void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
