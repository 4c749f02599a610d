#pragma once

// Kernels are compiled once for float32 and bfloat16. They are bound by memory, and all threads
// take the same side of the branch that tells the two apart.

#include <cuda_runtime.h>

#include "tapegrad/core/bfloat16.h"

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

  __device__ float operator[](int64_t i) const { return narrow ? *at<BFloat16>(i) : *at<float>(i); }
  __device__ void set(int64_t i, float value) const {
    if (narrow) {
      *at<BFloat16>(i) = BFloat16(value);
    } else {
      *at<float>(i) = value;
    }
  }

  /// What would be read back after writing `value`.
  __device__ float rounded(float value) const { return narrow ? BFloat16(value) : value; }

  /// From element `i` on, of which `count` exist. Those that do not are zero.
  __device__ Four four(int64_t i, int64_t count) const {
    return narrow ? read(at<BFloat16>(i), count) : read(at<float>(i), count);
  }
  __device__ void set_four(int64_t i, int64_t count, const Four& values) const {
    narrow ? write(values, at<BFloat16>(i), count) : write(values, at<float>(i), count);
  }

 private:
  template <class T>
  __device__ T* at(int64_t i) const {
    return static_cast<T*>(data) + i;
  }

  template <class T>
  __device__ static bool is_whole(const T* first, int64_t count) {
    return count >= 4 && reinterpret_cast<uintptr_t>(first) % sizeof(FourOf<T>) == 0;
  }

  template <class T>
  __device__ static Four read(const T* first, int64_t count) {
    FourOf<T> stored{};
    if (is_whole(first, count)) {
      stored = *reinterpret_cast<const FourOf<T>*>(first);
    } else {
      for (int i = 0; i < 4; ++i) {
        if (i < count) stored[i] = first[i];
      }
    }
    return {{stored[0], stored[1], stored[2], stored[3]}};
  }

  template <class T>
  __device__ static void write(const Four& values, T* first, int64_t count) {
    const FourOf<T> stored{{T(values[0]), T(values[1]), T(values[2]), T(values[3])}};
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
