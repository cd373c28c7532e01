// Three small kernels for the manual's examples. kernels.ll is what clang 22 makes of them, from the folder above:
//
//   clang -x hip --offload-arch=gfx942 --offload-device-only -nogpuinc -nogpulib -O3 -fno-discard-value-names \
//     -S -emit-llvm examples/kernels.hip -o examples/kernels.ll
#include "hip-cmake/no-rocm/include/hip/hip_runtime.h"

// Plain arguments, and blockDim, which is a hidden one.
__global__ void saxpy(float *y, const float *x, float a, unsigned n) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    y[i] += a * x[i];
}

struct Window {
  const float *row;
  float centre, side;
};

// A struct by value, at which LLVM stops preloading.
__global__ void blur(float *out, short gap, Window window, int n) {
  int i = blockIdx.x * 256 + threadIdx.x;
  if (i >= gap && i + gap < n)
    out[i] = window.centre * window.row[i] + window.side * (window.row[i - gap] + window.row[i + gap]);
}

// A loop that lanes leave at different times.
__global__ void search(unsigned *offsets, const unsigned *limits, unsigned stride) {
  unsigned bucket = 0;
  while (limits[bucket] <= threadIdx.x)
    ++bucket;
  offsets[threadIdx.x] = bucket * stride;
}
