#include "tapegrad/kernels/creation.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "tapegrad/core/random.h"
#include "tapegrad/core/require.h"
#include "tapegrad/core/threads.h"
#include "tapegrad/kernels/backend.h"

namespace tapegrad {
namespace {

/// Each pair of elements is `transform(u, v)` of two numbers that are uniform between 0 and 1.
template <class Transform>
Tensor random_pairs(const Shape& shape, TensorOptions options, const Transform& transform) {
  require(options.dtype == DType::kFloat32 || options.dtype == DType::kFloat64,
          "cannot draw random numbers of {}", options.dtype);
  constexpr int64_t kGrain = 4096;
  Tensor out = Tensor::empty(shape, options.with(Device()));  // The same numbers on every device.
  const Philox stream = next_random_stream();
  visit_dtype(options.dtype, [&]<class T>(T) {
    T* values = out.mutable_data<T>();
    parallel_for(out.numel(), kGrain, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; i += 2) {
        const auto words = stream.block(i / 2);
        const auto [first, second] =
            transform((words[0] + 0.5) / 0x1p32, (words[1] + 0.5) / 0x1p32);
        values[i] = static_cast<T>(first);
        if (i + 1 < end) values[i + 1] = static_cast<T>(second);
      }
    });
  });
  return out.to(options.device);
}

}  // namespace

Tensor full(const Shape& shape, double value, TensorOptions options) {
  Tensor out = Tensor::empty(shape, options);
  kernels::backend_of(out).fill(value, out);
  return out;
}

Tensor arange(int64_t count) {
  Tensor out = Tensor::empty({count}, {.dtype = DType::kInt64});
  auto* values = out.mutable_data<int64_t>();
  std::iota(values, values + count, int64_t{0});
  return out;
}

Tensor uniform(const Shape& shape, double low, double high, TensorOptions options) {
  return random_pairs(shape, options, [&](double u, double v) {
    return std::pair(std::lerp(low, high, u), std::lerp(low, high, v));
  });
}

Tensor normal(const Shape& shape, double mean, double deviation, TensorOptions options) {
  return random_pairs(shape, options, [&](double u, double v) {  // Box and Muller's transform.
    const double radius = deviation * std::sqrt(-2 * std::log(u));
    const double angle = 2 * std::numbers::pi * v;
    return std::pair(mean + radius * std::cos(angle), mean + radius * std::sin(angle));
  });
}

}  // namespace tapegrad
