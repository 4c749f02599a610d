#pragma once

// Kernels are compiled once for float32 and bfloat16. They are bound by memory, and all threads
// take the same side of the branch that tells the two apart.

#include <cuda_bf16.h>
#include <cuda_runtime.h>

#include <cstdint>

namespace tapegrad::kernels::cuda {

/// Neighbouring elements, which one instruction can move and one Philox block covers.
template <class T>
struct alignas(4 * sizeof(T)) FourOf {
  T values[4];

  __device__ T& operator[](int i) { return values[i]; }
  __device__ T operator[](int i) const { return values[i]; }
};
using Four = FourOf<float>;

/// A pointer to elements of float32 or bfloat16, which it reads and writes as float.
struct Floats {
  void* data = nullptr;
  bool narrow = false;

  __host__ __device__ explicit operator bool() const { return data != nullptr; }

  __device__ float operator[](int64_t i) const {
    return narrow ? __bfloat162float(*at<__nv_bfloat16>(i)) : *at<float>(i);
  }
  __device__ void set(int64_t i, float value) const {
    if (narrow) {
      *at<__nv_bfloat16>(i) = __float2bfloat16_rn(value);
    } else {
      *at<float>(i) = value;
    }
  }

  /// What would be read back after writing `values`.
  __device__ Four rounded(const Four& values) const {
    return narrow ? as_floats(as_bfloat16(values)) : values;
  }

  /// From element `i` on, of which `count` exist. Those that do not are zero.
  __device__ Four four(int64_t i, int64_t count) const {
    return narrow ? as_floats(read(at<__nv_bfloat16>(i), count)) : read(at<float>(i), count);
  }
  __device__ void set_four(int64_t i, int64_t count, const Four& values) const {
    if (narrow) return write(as_bfloat16(values), at<__nv_bfloat16>(i), count);
    write(values, at<float>(i), count);
  }

 private:
  __device__ static Four as_floats(const FourOf<__nv_bfloat16>& x) {
    return {{__bfloat162float(x[0]), __bfloat162float(x[1]), __bfloat162float(x[2]),
             __bfloat162float(x[3])}};
  }

  /// From Ampere on, one instruction rounds two.
  __device__ static FourOf<__nv_bfloat16> as_bfloat16(const Four& x) {
    const __nv_bfloat162 low = __floats2bfloat162_rn(x[0], x[1]);
    const __nv_bfloat162 high = __floats2bfloat162_rn(x[2], x[3]);
    return {{low.x, low.y, high.x, high.y}};
  }

  template <class T>
  __device__ T* at(int64_t i) const {
    return static_cast<T*>(data) + i;
  }

  template <class T>
  __device__ static bool is_whole(const T* first, int64_t count) {
    return count >= 4 && reinterpret_cast<uintptr_t>(first) % sizeof(FourOf<T>) == 0;
  }

  template <class T>
  __device__ static FourOf<T> read(const T* first, int64_t count) {
    FourOf<T> stored{};
    if (is_whole(first, count)) {
      stored = *reinterpret_cast<const FourOf<T>*>(first);
    } else {
      for (int i = 0; i < 4; ++i) {
        if (i < count) stored[i] = first[i];
      }
    }
    return stored;
  }

  template <class T>
  __device__ static void write(const FourOf<T>& stored, T* first, int64_t count) {
    if (is_whole(first, count)) {
      *reinterpret_cast<FourOf<T>*>(first) = stored;
      return;
    }
    for (int i = 0; i < 4; ++i) {
      if (i < count) first[i] = stored[i];
    }
  }
};

}  // namespace tapegrad::kernels::cuda
