// A kernel in the manner of rocPRIM: each block folds its part of the input into one item of the output.
#include "launch.h"

#include <functional>

template <class T, class Fold> __global__ void fold_blocks(Span<const T> input, T *output, T identity, Fold fold) {
  __shared__ T items[block_size];
  unsigned lane = threadIdx.x, i = blockIdx.x * block_size + lane;
  items[lane] = i < input.size ? input.data[i] : identity;
  for (unsigned half = block_size / 2; half > 0; half /= 2) {
    __syncthreads();
    if (lane < half)
      items[lane] = fold(items[lane], items[lane + half]);
  }
  if (lane == 0)
    output[blockIdx.x] = items[0];
}

void block_sums(Span<const float> input, float *output, hipStream_t stream) {
  fold_blocks<<<blocks_for(input.size), block_size, 0, stream>>>(input, output, 0.0f, std::plus<float>());
}

void block_products(Span<const double> input, double *output, hipStream_t stream) {
  fold_blocks<<<blocks_for(input.size), block_size, 0, stream>>>(input, output, 1.0, std::multiplies<double>());
}
