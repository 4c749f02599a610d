#include "tapegrad/kernels/creation.h"

#include <numeric>

#include "cpu/random.h"
#include "cpu/tasks.h"
#include "tapegrad/core/random.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad {
namespace {

/// Drawn in float32 on the CPU, so that every dtype and device gets the same numbers.
Tensor random_floats(kernels::Distribution distribution, double shift, double scale,
                     const Shape& shape, TensorOptions options) {
  require(is_floating(options.dtype), "cannot draw random numbers of {}", options.dtype);
  const Tensor out = Tensor::empty(shape);
  draw(distribution, next_random_stream(), static_cast<float>(shift), static_cast<float>(scale),
       out);
  return kernels::converted(out, options.dtype).to(options.device);
}

}  // namespace

Tensor full(const Shape& shape, double value, TensorOptions options) {
  // A scalar goes up with a step's other inputs, and needs no launch.
  if (shape.empty() && !options.device.is_cpu())
    return full(shape, value, {options.dtype}).to(options.device);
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
  // Rounding would let the numbers reach `high`.
  require(!is_narrow(options.dtype), "cannot draw uniform numbers of {}", options.dtype);
  return random_floats(kernels::Distribution::kUniform, low, high - low, shape, options);
}

Tensor normal(const Shape& shape, double mean, double deviation, TensorOptions options) {
  return random_floats(kernels::Distribution::kNormal, mean, deviation, shape, options);
}

Tensor randint(const Shape& shape, int64_t low, int64_t high) {
  require(low < high, "randint: there is no integer from {} up to {}", low, high);
  const uint64_t range = static_cast<uint64_t>(high) - low;
  Tensor out = Tensor::empty(shape, {.dtype = DType::kInt64});
  auto* values = out.mutable_data<int64_t>();
  const Philox stream = next_random_stream();
  parallel_for(out.numel(), kernels::kGrain / 4, [=](int64_t begin, int64_t end) {
    const auto scaled = [=](uint64_t upper, uint64_t lower) {
      const auto offset = static_cast<uint64_t>(__uint128_t{upper << 32 | lower} * range >> 64);
      return static_cast<int64_t>(low + offset);
    };
    for (int64_t i = begin; i < end; i += 2) {
      const auto words = stream.block(i / 2);
      values[i] = scaled(words[0], words[1]);
      if (i + 1 < end) values[i + 1] = scaled(words[2], words[3]);
    }
  });
  return out;
}

}  // namespace tapegrad
