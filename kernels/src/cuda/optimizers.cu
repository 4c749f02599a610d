// Kernels on many tensors at once. A table lists the tensors, and each block finds its parts there.

#include <bit>

#include "adamw_factors.h"
#include "cuda/context.h"
#include "cuda/cuda_backend.h"
#include "cuda/threads.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::kernels::cuda {
namespace {

constexpr int64_t kPartElements = int64_t{4} * 8 * kBlockThreads;
constexpr int64_t kMostBlocks = 8192;

/// Entries, each with the elements that it stands for, cut into parts that are dealt out to blocks.
template <class Entry>
class Table {
 public:
  struct Row {
    int64_t first_part;
    int64_t elements;
    Entry entry;
  };

  struct OnGpu {
    const Row* rows;
    int count;
    const int64_t* parts;

    /// Calls `body(entry, first, count)` for this thread's share: four elements at a time, of the
    /// `count` that are left from `first`.
    template <class Body>
    __device__ void for_each_four(Body body) const {
      for (int64_t part = blockIdx.x; part < *parts; part += gridDim.x) {
        int low = 0;
        for (int high = count; high - low > 1;) {
          const int middle = (low + high) / 2;
          (rows[middle].first_part <= part ? low : high) = middle;
        }
        const Row row = rows[low];
        const int64_t start = (part - row.first_part) * kPartElements;
        for (int64_t i = start + int64_t{4} * threadIdx.x;
             i < start + kPartElements && i < row.elements; i += int64_t{4} * kBlockThreads) {
          body(row.entry, i, row.elements - i);
        }
      }
    }
  };

  void add(int64_t elements, const Entry& entry) {
    if (elements > 0) rows_.push_back({parts_, elements, entry});
    parts_ += divide_up(elements, kPartElements);
  }

  /// Rounded, so that the grid stays the same while sparse gradients grow and shrink.
  int64_t threads() const {
    return std::min<int64_t>(std::bit_ceil<uint64_t>(parts_), kMostBlocks) * kBlockThreads;
  }
  OnGpu upload(Call& call) const {
    return {call.upload(rows_), static_cast<int>(rows_.size()), call.upload(parts_)};
  }

 private:
  std::vector<Row> rows_;
  int64_t parts_ = 0;
};

struct ScaledFloats {
  ScaledFloats(const Call& call, const Scaled& x)
      : values(call.in_floats(x.values)), scale(call.in_floats(x.scale)) {}

  __device__ Four four(int64_t first, int64_t count) const {
    Four x = values.four(first, count);
    for (int i = 0; i < 4; ++i) x[i] *= scale ? scale[0] : 1;
    return x;
  }

  Floats values;
  Floats scale;
};

__global__ void sum_squares(const Table<ScaledFloats>::OnGpu table, double* of_warps) {
  float total = 0;
  table.for_each_four([&](const ScaledFloats& tensor, int64_t first, int64_t count) {
    const Four x = tensor.four(first, count);
    for (int i = 0; i < 4; ++i) total += x[i] * x[i];
  });
  total = warp_sum(total);
  if (lane() == 0) of_warps[warp_index()] = total;
}

/// `rule(value, gradient, first moment, second moment)` updates all but the gradient.
template <class Rule>
struct Parameter {
  Floats values;
  Floats rounded;
  ScaledFloats grad;
  Floats moments[2];
  const int64_t* rows;  // Null for a dense gradient.
  const int64_t* grad_rows;
  int64_t grad_row_count;
  int64_t width;
  Rule rule;

  /// Where `row` is in a sparse gradient, or -1.
  __device__ int64_t place_of(int64_t row) const {
    int64_t low = 0;
    for (int64_t high = grad_row_count; high - low > 1;) {
      const int64_t middle = (low + high) / 2;
      (grad_rows[middle] <= row ? low : high) = middle;
    }
    return grad_row_count > 0 && grad_rows[low] == row ? low : -1;
  }
};

template <class Rule>
__global__ void update_elements(const typename Table<Parameter<Rule>>::OnGpu table) {
  table.for_each_four([](const Parameter<Rule>& all, int64_t first, int64_t count) {
    int64_t source = first;
    if (all.rows != nullptr) {  // Each row counts as a whole number of fours.
      const int64_t row = first / round_up(all.width, 4);
      const int64_t column = first % round_up(all.width, 4);
      first = all.rows[row] * all.width + column;
      source = all.place_of(all.rows[row]) * all.width + column;
      count = all.width - column;
    }
    const Four grad = source < 0 ? Four{} : all.grad.four(source, count);
    Four values = all.values.four(first, count);
    Four moments[2];
    for (int m = 0; m < 2; ++m)
      moments[m] = all.moments[m] ? all.moments[m].four(first, count) : Four{};
    for (int i = 0; i < 4; ++i) all.rule(values[i], grad[i], moments[0][i], moments[1][i]);
    all.values.set_four(first, count, values);
    if (all.rounded) all.rounded.set_four(first, count, values);
    for (int m = 0; m < 2; ++m) {
      if (all.moments[m]) all.moments[m].set_four(first, count, moments[m]);
    }
  });
}

template <class RuleOf>
void update_all(std::span<const Update> updates, const RuleOf& rule_of) {
  using Rule = decltype(rule_of(updates[0]));
  if (updates.empty()) return;
  Call call(updates[0].value.device());
  Table<Parameter<Rule>> table;
  for (const Update& update : updates) {
    const bool sparse = update.rows.defined();
    const int64_t width = sparse ? update.value.size(1) : 0;
    table.add(sparse ? update.rows.numel() * round_up(width, 4) : update.value.numel(),
              {.values = call.out_floats(update.value),
               .rounded = call.out_floats(update.rounded),
               .grad = {call, update.grad},
               .moments = {call.out_floats(update.moments[0]), call.out_floats(update.moments[1])},
               .rows = call.indices(update.rows),
               .grad_rows = call.indices(update.grad_rows),
               .grad_row_count = sparse ? update.grad_rows.numel() : 0,
               .width = width,
               .rule = rule_of(update)});
  }
  call.launch(table.threads(), update_elements<Rule>, table.upload(call));
  Context::of(updates[0].value.device()).compute().send();  // The step is complete.
}

struct SgdRule {
  float rate;
  float momentum;
  float decay;
  bool nesterov;

  /// Without momentum the velocity starts from zero, and so is the gradient.
  __device__ void operator()(float& value, float grad, float& velocity, float& /*second*/) const {
    grad += decay * value;
    velocity = momentum * velocity + grad;
    value -= rate * (nesterov ? grad + momentum * velocity : velocity);
  }
};

struct AdamWRule : AdamWFactors {
  __device__ void operator()(float& value, float grad, float& first, float& second) const {
    grad += penalty * value;
    first = beta1 * first + gain1 * grad;
    second = beta2 * second + gain2 * grad * grad;
    value = value * shrink - rate * (first / (sqrtf(second) * unbias + epsilon));
  }
};

}  // namespace

void CudaBackend::squared_norm(std::span<const Scaled> tensors, const Tensor& out) const {
  if (!tensors.empty() && tensors[0].values.dtype() == DType::kFloat64) {  // Never in a hurry.
    fill(0, out);
    for (const auto& [values, scale] : tensors) {
      const Tensor x = scale.defined() ? kernels::binary(Binary::kMultiply, values, scale) : values;
      add_into(kernels::reduce(Reduction::kSumOfSquares, x), out);
    }
    return;
  }
  Call call(out.device());
  Table<ScaledFloats> table;
  for (const Scaled& x : tensors) table.add(x.values.numel(), {call, x});
  const Tensor of_warps = Tensor::empty({1, table.threads() / kWarp, 1}, out.options());
  call.launch(table.threads(), sum_squares, table.upload(call),
              static_cast<double*>(call.out_any(of_warps).data));
  reduce(Reduction::kSum, of_warps, out.view({1, 1}));
}

void CudaBackend::sgd(const Sgd& rule, std::span<const Update> updates) const {
  update_all(updates, [&](const Update& update) {
    return SgdRule{.rate = static_cast<float>(update.learning_rate),
                   .momentum = static_cast<float>(rule.momentum),
                   .decay = static_cast<float>(update.weight_decay),
                   .nesterov = rule.nesterov};
  });
}

void CudaBackend::adamw(const AdamW& rule, std::span<const Update> updates) const {
  update_all(updates, [&](const Update& update) { return AdamWRule{factors_of(rule, update)}; });
}

}  // namespace tapegrad::kernels::cuda
