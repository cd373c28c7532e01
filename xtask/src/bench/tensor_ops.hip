// One translation unit of a tensor library: element-wise kernels for many types and functors, which take their
// arguments in structs. It needs no HIP headers. With -DSMALL it has two kernels.
#define DEVICE __attribute__((device))
#define KERNEL __attribute__((global, amdgpu_flat_work_group_size(1, 256)))

struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, __SIZE_TYPE__, void*);

struct Operands { char* at[3]; };

struct Divisor {
  unsigned value, magic, shift;
  DEVICE unsigned divide(unsigned n) const { return ((unsigned)((unsigned long)n * magic >> 32) + n) >> shift; }
};

struct Indexer {
  int rank;
  Divisor size[12];
  unsigned stride[12][3];

  DEVICE void offsets(unsigned index, unsigned* out) const {
    for (int operand = 0; operand < 3; ++operand) out[operand] = 0;
#pragma unroll
    for (int axis = 0; axis < 12; ++axis) {
      if (axis == rank) break;
      unsigned outer = size[axis].divide(index), inner = index - outer * size[axis].value;
      index = outer;
      for (int operand = 0; operand < 3; ++operand) out[operand] += inner * stride[axis][operand];
    }
  }
};

struct Multiply { template <class T> DEVICE T operator()(T a, T b) const { return a * b; } };
struct AddScaled { float alpha; template <class T> DEVICE T operator()(T a, T b) const { return (float)a + alpha * (float)b; } };
struct Lerp { double weight; template <class T> DEVICE T operator()(T a, T b) const { return (double)a + weight * ((double)b - (double)a); } };
struct ClampSum {
  float low, high;
  template <class T> DEVICE T operator()(T a, T b) const { return __builtin_fminf(high, __builtin_fmaxf(low, (float)a + (float)b)); }
};

template <int Unroll> DEVICE int first_index() {
  return __builtin_amdgcn_workgroup_id_x() * 256 * Unroll + __builtin_amdgcn_workitem_id_x();
}

template <int Unroll, class T, class F> KERNEL void contiguous(int count, F f, Operands data) {
  int index = first_index<Unroll>();
#pragma unroll
  for (int step = 0; step < Unroll; ++step, index += 256)
    if (index < count) ((T*)data.at[0])[index] = f(((T*)data.at[1])[index], ((T*)data.at[2])[index]);
}

template <int Unroll, class T, class F> KERNEL void strided(int count, F f, Operands data, Indexer indexer) {
  int index = first_index<Unroll>();
#pragma unroll
  for (int step = 0; step < Unroll; ++step, index += 256)
    if (index < count) {
      unsigned at[3];
      indexer.offsets(index, at);
      *(T*)(data.at[0] + at[0]) = f(*(T*)(data.at[1] + at[1]), *(T*)(data.at[2] + at[2]));
    }
}

#define CONTIGUOUS(Unroll, T, F) template KERNEL void contiguous<Unroll, T, F>(int, F, Operands);
#define FUNCTOR(T, F) CONTIGUOUS(4, T, F) CONTIGUOUS(8, T, F) template KERNEL void strided<4, T, F>(int, F, Operands, Indexer);
#define TYPE(T) FUNCTOR(T, Multiply) FUNCTOR(T, AddScaled) FUNCTOR(T, Lerp) FUNCTOR(T, ClampSum)

#ifdef SMALL
CONTIGUOUS(4, float, AddScaled) CONTIGUOUS(4, _Float16, ClampSum)
#else
TYPE(float) TYPE(double) TYPE(_Float16) TYPE(__bf16) TYPE(int) TYPE(long) TYPE(signed char) TYPE(unsigned char) TYPE(short)
#endif
