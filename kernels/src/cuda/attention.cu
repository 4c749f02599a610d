// Attention in float32, which cuDNN lacks. A warp owns one head of one token, and goes through the
// tokens on the other side 32 at a time: first each lane finds the weight of one, and then the
// lanes divide the head's elements to add up the weighted vectors. No score is stored.

#include <cfloat>

#include "cuda/cuda_backend.h"
#include "cuda/dropout.h"

namespace tapegrad::kernels::cuda {
namespace {

/// A tensor of [tokens, heads, head size].
template <class T>
struct Heads {
  T* data;
  int64_t token_stride;
  int64_t head_stride;

  __device__ T* at(int64_t token, int64_t head) const {
    return data + token * token_stride + head * head_stride;
  }
};

Heads<const float> read(const Call& call, const Tensor& x) {
  return {call.in(x), x.stride(0), x.stride(1)};
}
Heads<float> write(const Call& call, const Tensor& x) {
  return {call.out(x), x.stride(0), x.stride(1)};
}

struct Range {
  int64_t begin;
  int64_t end;
};

struct Problem {
  Problem(Call& call, const Attention& attention, const QueryKeyValue& in)
      : query(read(call, in.query)),
        key(read(call, in.key)),
        value(read(call, in.value)),
        query_starts(call.indices(attention.queries.offsets())),
        key_starts(call.indices(attention.keys.offsets())),
        sequences(attention.queries.count()),
        heads(in.query.size(1)),
        size(in.query.size(2)),
        scale(static_cast<float>(attention.scale)),
        causal(attention.causal) {}

  __device__ int64_t sequence_of(const int64_t* starts, int64_t token) const {
    Range range{0, sequences};
    while (range.end - range.begin > 1) {
      const int64_t middle = (range.begin + range.end) / 2;
      (starts[middle] <= token ? range.begin : range.end) = middle;
    }
    return range.begin;
  }

  // A causal mask aligns the ends of the two sequences.
  __device__ Range keys_seen_by(int64_t query_token) const {
    const int64_t i = sequence_of(query_starts, query_token);
    const int64_t hidden = causal ? query_starts[i + 1] - 1 - query_token : 0;
    return {key_starts[i], key_starts[i + 1] - hidden};
  }
  __device__ Range queries_that_see(int64_t sequence, int64_t key_token) const {
    const int64_t end = query_starts[sequence + 1];
    const int64_t first = end - (key_starts[sequence + 1] - key_token);
    return {causal ? larger(first, query_starts[sequence]) : query_starts[sequence], end};
  }

  __device__ float dot(const float* a, const float* b) const {
    float total = 0;
    for (int64_t i = 0; i < size; ++i) total += a[i] * b[i];
    return total;
  }
  __device__ float score(int64_t query_token, int64_t key_token, int64_t head) const {
    return scale * dot(query.at(query_token, head), key.at(key_token, head));
  }
  /// As Attention::first_mask_element has it.
  __device__ uint64_t mask_element(int64_t query_token, int64_t head, int64_t key_position) const {
    return (static_cast<uint64_t>(query_token * heads + head) << 32) + key_position;
  }

  Heads<const float> query;
  Heads<const float> key;
  Heads<const float> value;
  const int64_t* query_starts;
  const int64_t* key_starts;
  int64_t sequences;
  int64_t heads;
  int64_t size;
  float scale;
  bool causal;
};

/// A weighted sum of one head's vectors. Each lane keeps its own elements of it.
class WeightedSum {
 public:
  __device__ WeightedSum(float* out, int64_t size) : out_(out), size_(size) {
    for (int64_t i = lane(); i < size_; i += kWarp) out_[i] = 0;
  }

  __device__ void scale(float factor) const {
    for (int64_t i = lane(); i < size_; i += kWarp) out_[i] *= factor;
  }

  /// Adds those of the first 32 of `tokens`. Each lane gives the `weight` of one.
  __device__ void add(float weight, Heads<const float> vectors, Range tokens, int64_t head) const {
    __shared__ float of_block[kBlockWarps][kWarp];
    float* weights = of_block[threadIdx.x / kWarp];
    weights[lane()] = weight;
    __syncwarp();
    for (int64_t i = lane(); i < size_; i += kWarp) {
      float total = 0;
      for (int j = 0; j < kWarp && tokens.begin + j < tokens.end; ++j) {
        total += weights[j] * vectors.at(tokens.begin + j, head)[i];
      }
      out_[i] += total;
    }
    __syncwarp();
  }

 private:
  float* out_;
  int64_t size_;
};

__global__ void attend(const Problem all, Dropout mask, Heads<float> out, float* log_sum_exp) {
  const int64_t token = warp_index() / all.heads;
  const int64_t head = warp_index() % all.heads;
  if (token >= all.query_starts[all.sequences]) return;
  const Range keys = all.keys_seen_by(token);

  // The sums so far are relative to the highest score so far, and shrink when that rises.
  const WeightedSum context(out.at(token, head), all.size);
  float peak = -FLT_MAX;
  float total = 0;
  for (Range rest = keys; rest.begin < rest.end; rest.begin += kWarp) {
    const int64_t key = rest.begin + lane();
    const float score = key < rest.end ? all.score(token, key, head) : -INFINITY;
    const float new_peak = fmaxf(peak, warp_max(score));
    const float shrink = expf(peak - new_peak);
    const float weight = expf(score - new_peak);
    peak = new_peak;
    total = total * shrink + warp_sum(weight);
    context.scale(shrink);
    context.add(weight * mask.factor(all.mask_element(token, head, key - keys.begin)), all.value,
                rest, head);
  }
  context.scale(total == 0 ? 0 : 1 / total);
  if (lane() == 0) log_sum_exp[warp_index()] = peak + logf(total);
}

struct Backward {
  Heads<const float> output;
  Heads<const float> grad;
  const float* log_sum_exp;
  /// For each query, the dot product of its output and its gradient. Softmax's backward subtracts
  /// it.
  float* means;
};

struct PairGradient {
  float weight = 0;  // The probability, after dropout.
  float score_grad = 0;
};

__device__ PairGradient differentiate_pair(const Problem& all, const Backward& saved, float factor,
                                           int64_t query, int64_t key, int64_t head) {
  const int64_t row = query * all.heads + head;
  const float log_total = saved.log_sum_exp[row];
  const float probability =
      expf(all.score(query, key, head) - (log_total == -INFINITY ? 0 : log_total));
  const float weight_grad = all.dot(saved.grad.at(query, head), all.value.at(key, head));
  return {probability * factor,
          probability * (weight_grad * factor - saved.means[row]) * all.scale};
}

__global__ void differentiate_queries(const Problem all, const Backward saved, Dropout mask,
                                      Heads<float> query_grads) {
  const int64_t token = warp_index() / all.heads;
  const int64_t head = warp_index() % all.heads;
  if (token >= all.query_starts[all.sequences]) return;
  const float mean = row_sum(all.size, [&](int64_t i) {
    return saved.output.at(token, head)[i] * saved.grad.at(token, head)[i];
  });
  if (lane() == 0) saved.means[warp_index()] = mean;
  __syncwarp();

  const Range keys = all.keys_seen_by(token);
  const WeightedSum query_grad(query_grads.at(token, head), all.size);
  for (Range rest = keys; rest.begin < rest.end; rest.begin += kWarp) {
    PairGradient pair;
    if (const int64_t key = rest.begin + lane(); key < rest.end) {
      const float factor = mask.factor(all.mask_element(token, head, key - keys.begin));
      pair = differentiate_pair(all, saved, factor, token, key, head);
    }
    query_grad.add(pair.score_grad, all.key, rest, head);
  }
}

__global__ void differentiate_keys(const Problem all, const Backward saved, Dropout mask,
                                   Heads<float> key_grads, Heads<float> value_grads) {
  const int64_t token = warp_index() / all.heads;
  const int64_t head = warp_index() % all.heads;
  if (token >= all.key_starts[all.sequences]) return;
  const int64_t sequence = all.sequence_of(all.key_starts, token);
  const int64_t position = token - all.key_starts[sequence];

  const WeightedSum key_grad(key_grads.at(token, head), all.size);
  const WeightedSum value_grad(value_grads.at(token, head), all.size);
  for (Range rest = all.queries_that_see(sequence, token); rest.begin < rest.end;
       rest.begin += kWarp) {
    PairGradient pair;
    if (const int64_t query = rest.begin + lane(); query < rest.end) {
      const float factor = mask.factor(all.mask_element(query, head, position));
      pair = differentiate_pair(all, saved, factor, query, token, head);
    }
    key_grad.add(pair.score_grad, all.query, rest, head);
    value_grad.add(pair.weight, saved.grad, rest, head);
  }
}

}  // namespace

void CudaBackend::attention(const Attention& attention, const QueryKeyValue& in, const Tensor& out,
                            const Tensor& log_sum_exp) const {
  Call call(out.device());
  call.launch(log_sum_exp.numel() * kWarp, attend, Problem(call, attention, in),
              Dropout(attention.dropout), write(call, out), call.out(log_sum_exp));
}

void CudaBackend::attention_backward(const Attention& attention, const QueryKeyValue& in,
                                     const Tensor& output, const Tensor& log_sum_exp,
                                     const Tensor& grad, const QueryKeyValue& out) const {
  Call call(grad.device());
  const Problem all(call, attention, in);
  const Dropout mask(attention.dropout);
  const Tensor means = Tensor::empty(log_sum_exp.shape(), log_sum_exp.options());
  const Backward saved{read(call, output), read(call, grad), call.in(log_sum_exp), call.out(means)};
  call.launch(means.numel() * kWarp, differentiate_queries, all, saved, mask,
              write(call, out.query));
  call.launch(in.key.size(0) * all.heads * kWarp, differentiate_keys, all, saved, mask,
              write(call, out.key), write(call, out.value));
}

}  // namespace tapegrad::kernels::cuda
