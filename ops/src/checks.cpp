#include "checks.h"

#include "tapegrad/core/random.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad {

void require_same_floats(const char* op, std::initializer_list<Variable> inputs) {
  const DType dtype = inputs.begin()->dtype();
  require(is_floating(dtype), "{}: needs floating-point tensors, got {}", op, dtype);
  for (const Variable& input : inputs) {
    if (!input.defined()) continue;
    require(input.dtype() == dtype, "{}: cannot mix {} and {}", op, dtype, input.dtype());
  }
}

Tensor checked_ids(const char* op, const Tensor& ids, int64_t count,
                   std::optional<int64_t> ignored) {
  require(ids.defined() && is_integer(ids.dtype()), "{}: indices must be integers, got {}", op,
          ids.dtype());
  Tensor result = kernels::contiguous(kernels::converted(ids, DType::kInt64));
  for (const int64_t id : std::span(result.data<int64_t>(), result.numel())) {
    require<IndexError>((id >= 0 && id < count) || id == ignored,
                        "{}: index {} is out of range for size {}", op, id, count);
  }
  return result;
}

kernels::DropoutMask checked_dropout(const char* op, double probability) {
  require(probability >= 0 && probability <= 1,
          "{}: a dropout probability must be from 0 to 1, got {}", op, probability);
  if (probability == 0) return {};
  return {.probability = probability, .stream = next_random_stream()};
}

}  // namespace tapegrad
