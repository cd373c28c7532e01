// What the library's host functions share.
#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>
#include <limits>
#include <stdexcept>
#include <string>

constexpr unsigned block_size = 256;

// An array in device memory.
template <class T> struct Span {
  T *data;
  unsigned size;
};

// How many blocks cover `size` items.
inline unsigned blocks_for(unsigned size) {
  if (size == 0 || size > std::numeric_limits<unsigned>::max() - block_size)
    throw std::length_error("cannot launch a kernel for " + std::to_string(size) + " items");
  return (size + block_size - 1) / block_size;
}
