// Kernels in the manner of PyTorch and Kokkos: a functor and its operands, passed as one struct.
#include "launch.h"

#include <algorithm>

template <class T> struct Axpy {
  T alpha;
  __device__ T operator()(T x, T y) const { return alpha * x + y; }
};

template <class T> struct ClampedSum {
  T low, high;
  __device__ T operator()(T x, T y) const { return std::min(std::max(x + y, low), high); }
};

template <class T, class Functor> struct Zip {
  const T *x;
  T *y;
  unsigned size;
  Functor functor;
};

template <class T, class Functor> __global__ void zip(Zip<T, Functor> task) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < task.size)
    task.y[i] = task.functor(task.x[i], task.y[i]);
}

template <class T, class Functor> void launch_zip(const T *x, Span<T> y, Functor functor, hipStream_t stream) {
  zip<<<blocks_for(y.size), block_size, 0, stream>>>(Zip<T, Functor>{x, y.data, y.size, functor});
}

void axpy(float alpha, const float *x, Span<float> y, hipStream_t stream) {
  launch_zip(x, y, Axpy<float>{alpha}, stream);
}

void axpy(double alpha, const double *x, Span<double> y, hipStream_t stream) {
  launch_zip(x, y, Axpy<double>{alpha}, stream);
}

void clamped_sum(int low, int high, const int *x, Span<int> y, hipStream_t stream) {
  launch_zip(x, y, ClampedSum<int>{low, high}, stream);
}
