// Attention for what cuDNN does not take, and so for all of float32. No score is stored. Queries
// own their outputs and gradients, and keys theirs, so no sum is shared between blocks.

#include <cfloat>

#include "cuda/attention_tiles.h"
#include "cuda/cuda_backend.h"
#include "cuda/cudnn_attention.h"
#include "cuda/dropout.h"

namespace tapegrad::kernels::cuda {
namespace {

/// A tensor of [tokens, heads, ...], or none.
struct Heads {
  Floats data;
  int64_t token_stride;
  int64_t head_stride;
};

Heads read(const Call& call, const Tensor& x) {
  return x.defined() ? Heads{call.in_floats(x), x.stride(0), x.stride(1)} : Heads{};
}
Heads write(const Call& call, const Tensor& x) {
  return x.defined() ? Heads{call.out_floats(x), x.stride(0), x.stride(1)} : Heads{};
}

struct Problem {
  Problem(Call& call, const Attention& attention, const AttentionOperands& in)
      : query(read(call, in.query)),
        key(read(call, in.key)),
        value(read(call, in.value)),
        query_bias(read(call, in.query_bias)),
        key_bias(read(call, in.key_bias)),
        buckets(attention.buckets.defined()
                    ? Buckets{call.indices(attention.buckets), attention.buckets.numel() / 2}
                    : Buckets{}),
        query_starts(call.indices(attention.queries.offsets())),
        key_starts(call.indices(attention.keys.offsets())),
        sequences(attention.queries.count()),
        heads(in.query.size(1)),
        size(static_cast<int>(in.query.size(2))),
        parts(divide_up(size, kPartSize)),
        scale(static_cast<float>(attention.scale)),
        causal(attention.causal),
        window(attention.window) {}

  /// A block for each part of each head of each tile, as if all were as long as the longest.
  int64_t threads_for(const Sequences& owners) const {
    return divide_up(owners.longest(), kTileTokens) * sequences * heads * parts * kBlockThreads;
  }

  Heads query;
  Heads key;
  Heads value;
  Heads query_bias;
  Heads key_bias;
  Buckets buckets;
  const int64_t* query_starts;
  const int64_t* key_starts;
  int64_t sequences;
  int64_t heads;
  int size;
  int64_t parts;
  float scale;
  bool causal;
  int64_t window;
};

/// A block's share. Its queries and keys are numbered within their sequence.
struct Share {
  __device__ explicit Share(const Problem& problem)
      : all(problem),
        part(static_cast<int>(blockIdx.x % all.parts) * kPartSize),
        head(blockIdx.x / all.parts % all.heads),
        sequence(blockIdx.x / all.parts / all.heads % all.sequences),
        first(static_cast<int>(blockIdx.x / all.parts / all.heads / all.sequences) * kTileTokens),
        first_query(all.query_starts[sequence]),
        first_key(all.key_starts[sequence]),
        queries(static_cast<int>(all.query_starts[sequence + 1] - first_query)),
        keys(static_cast<int>(all.key_starts[sequence + 1] - first_key)),
        band(queries, keys, all.causal, all.window) {}

  __device__ Vectors of_queries(const Heads& x) const { return vectors(x, first_query, queries); }
  __device__ Vectors of_keys(const Heads& x) const { return vectors(x, first_key, keys); }
  __device__ Vectors vectors(const Heads& x, int64_t token, int count) const {
    return {x.data, token * x.token_stride + head * x.head_stride, x.token_stride, count, all.size};
  }

  __device__ int bucket(int query, int key) const {
    return static_cast<int>(all.buckets.of(band.distance(query, key)));
  }
  /// Of a query and a key that it sees.
  __device__ float score(int query, int key, float dot_product) const {
    if (all.query_bias.data)
      dot_product += of_queries(all.query_bias).get(query, bucket(query, key));
    if (all.key_bias.data) dot_product += of_keys(all.key_bias).get(key, bucket(query, key));
    return all.scale * dot_product;
  }
  /// Where a query's statistics are.
  __device__ int64_t row_of(int query) const { return (first_query + query) * all.heads + head; }
  __device__ uint64_t mask_element(int query, int key) const {
    return Attention::first_mask_element(first_query + query, head, all.heads) + key;
  }

  const Problem& all;
  int part;
  int64_t head;
  int64_t sequence;
  int first;  // Of the tokens that it owns.
  int64_t first_query;
  int64_t first_key;
  int queries;
  int keys;
  Band band;
};

__global__ void attend(const Problem all, Dropout mask, Heads out, float* log_sum_exp) {
  __shared__ Tiles tiles;
  const Share share(all);
  if (share.first >= share.queries) return;

  // The sums so far are relative to the highest score so far, and shrink when that rises.
  Sums context;
  Pairs totals;
  Pairs peaks;
  for (float& peak : peaks.of) peak = -FLT_MAX;
  const Interval seen = share.band.keys_seen(share.first, kTileTokens);
  for (auto start = static_cast<int>(seen.begin); start < seen.end; start += kTileTokens) {
    Pairs weights = tiles.dot_products(share.of_queries(all.query).from(share.first),
                                       share.of_keys(all.key).from(start));
#pragma unroll
    for (int row = 0; row < kWarpTokens; ++row) {
      const int query = share.first + own_token(row);
      const int key = start + lane();
      if (query >= share.queries) continue;
      const float score =
          share.band.sees(query, key) ? share.score(query, key, weights.of[row]) : -INFINITY;
      const float peak = fmaxf(peaks.of[row], warp_max(score));
      const float shrink = expf(peaks.of[row] - peak);
      const float weight = expf(score - peak);
      peaks.of[row] = peak;
      totals.of[row] = totals.of[row] * shrink + weight;
      for (float& sum : context.of[row]) sum *= shrink;
      weights.of[row] = weight * mask.factor(share.mask_element(query, key));
    }
    tiles.add_weighted(weights, share.of_keys(all.value).from(start), share.part, context);
  }

#pragma unroll
  for (int row = 0; row < kWarpTokens; ++row) {
    const int query = share.first + own_token(row);
    if (query >= share.queries) continue;
    const float total = warp_sum(totals.of[row]);
    for (float& sum : context.of[row]) sum = total == 0 ? 0 : sum / total;
    if (share.part == 0 && lane() == 0)
      log_sum_exp[share.row_of(query)] = peaks.of[row] + logf(total);
  }
  store(context, share.of_queries(out).from(share.first), share.part);
}

/// For each query and head, the dot product of its output and its gradient. Softmax's backward
/// subtracts it. Both tensors are contiguous.
__global__ void find_means(Floats output, Floats grad, int64_t rows, int64_t size, float* means) {
  if (warp_index() >= rows) return;
  const int64_t start = warp_index() * size;
  const float mean = row_sum(size, [&](int64_t i) { return output[start + i] * grad[start + i]; });
  if (lane() == 0) means[warp_index()] = mean;
}

struct Backward {
  Heads grad;
  const float* log_sum_exp;
  const float* means;
};

/// Turns the dot product of a query and a key into its weight after dropout, and that of the
/// query's output gradient and the key's value into the first product's gradient.
__device__ void differentiate_pair(const Share& share, const Backward& saved, Dropout& mask,
                                   int query, int key, float& weight, float& grad) {
  if (!share.band.sees(query, key)) {
    weight = grad = 0;
    return;
  }
  const float log_total = saved.log_sum_exp[share.row_of(query)];
  const float probability =
      expf(share.score(query, key, weight) - (log_total == -INFINITY ? 0 : log_total));
  const float factor = mask.factor(share.mask_element(query, key));
  weight = probability * factor;
  grad = probability * (grad * factor - saved.means[share.row_of(query)]) * share.all.scale;
}

__global__ void differentiate_queries(const Problem all, const Backward saved, Dropout mask,
                                      Heads query_grads, Heads bias_grads) {
  __shared__ Tiles tiles;
  const Share share(all);
  if (share.first >= share.queries) return;
  Sums query_grad;
  const Interval seen = share.band.keys_seen(share.first, kTileTokens);
  for (auto start = static_cast<int>(seen.begin); start < seen.end; start += kTileTokens) {
    const Vectors keys = share.of_keys(all.key).from(start);
    Pairs weights = tiles.dot_products(share.of_queries(all.query).from(share.first), keys);
    Pairs grads = tiles.dot_products(share.of_queries(saved.grad).from(share.first),
                                     share.of_keys(all.value).from(start));
#pragma unroll
    for (int row = 0; row < kWarpTokens; ++row) {
      differentiate_pair(share, saved, mask, share.first + own_token(row), start + lane(),
                         weights.of[row], grads.of[row]);
    }
    tiles.add_weighted(grads, keys, share.part, query_grad);
    if (!bias_grads.data || share.part > 0) continue;
    tiles.for_each_weight([&](int own, int other, float grad) {
      const int query = share.first + own;
      if (share.band.sees(query, start + other))
        share.of_queries(bias_grads).add(query, share.bucket(query, start + other), grad);
    });
  }
  store(query_grad, share.of_queries(query_grads).from(share.first), share.part);
}

__global__ void differentiate_keys(const Problem all, const Backward saved, Dropout mask,
                                   Heads key_grads, Heads value_grads, Heads bias_grads) {
  __shared__ Tiles tiles;
  const Share share(all);
  if (share.first >= share.keys) return;
  Sums key_grad;
  Sums value_grad;
  const Interval seeing = share.band.queries_seeing(share.first, kTileTokens);
  for (auto start = static_cast<int>(seeing.begin); start < seeing.end; start += kTileTokens) {
    const Vectors queries = share.of_queries(all.query).from(start);
    const Vectors output_grads = share.of_queries(saved.grad).from(start);
    Pairs weights = tiles.dot_products(share.of_keys(all.key).from(share.first), queries);
    Pairs grads = tiles.dot_products(share.of_keys(all.value).from(share.first), output_grads);
#pragma unroll
    for (int row = 0; row < kWarpTokens; ++row) {
      differentiate_pair(share, saved, mask, start + lane(), share.first + own_token(row),
                         weights.of[row], grads.of[row]);
    }
    tiles.add_weighted(weights, output_grads, share.part, value_grad);
    tiles.add_weighted(grads, queries, share.part, key_grad);
    if (!bias_grads.data || share.part > 0) continue;
    tiles.for_each_weight([&](int own, int other, float grad) {
      const int key = share.first + own;
      if (share.band.sees(start + other, key))
        share.of_keys(bias_grads).add(key, share.bucket(start + other, key), grad);
    });
  }
  store(key_grad, share.of_keys(key_grads).from(share.first), share.part);
  store(value_grad, share.of_keys(value_grads).from(share.first), share.part);
}

}  // namespace

void CudaBackend::attention(const Attention& attention, const AttentionOperands& in,
                            const Tensor& out, const Tensor& log_sum_exp) const {
  if (const auto fused = CudnnAttention::find(attention, in, CudnnAttention::Pass::kForward)) {
    return fused->run({in.query, in.key, in.value, out, log_sum_exp.unsqueeze(2)});
  }
  Call call(out.device());
  const Problem all(call, attention, in);
  call.launch(all.threads_for(attention.queries), attend, all, Dropout(call, attention.dropout),
              write(call, out), call.out(log_sum_exp));
}

void CudaBackend::attention_backward(const Attention& attention, const AttentionOperands& in,
                                     const Tensor& output, const Tensor& log_sum_exp,
                                     const Tensor& grad, const AttentionOperands& out) const {
  if (const auto fused = CudnnAttention::find(attention, in, CudnnAttention::Pass::kBackward)) {
    return fused->run({in.query, in.key, in.value, output, log_sum_exp.unsqueeze(2), grad,
                       out.query, out.key, out.value});
  }
  Call call(grad.device());
  const Problem all(call, attention, in);
  auto* means = static_cast<float*>(call.scratch(log_sum_exp.nbytes()));
  call.launch(log_sum_exp.numel() * kWarp, find_means, call.in_floats(output), call.in_floats(grad),
              log_sum_exp.numel(), grad.size(2), means);

  const Backward saved{read(call, grad), call.in(log_sum_exp), means};
  const Dropout mask(call, attention.dropout);
  call.launch(all.threads_for(attention.queries), differentiate_queries, all, saved, mask,
              write(call, out.query), write(call, out.query_bias));
  call.launch(all.threads_for(attention.keys), differentiate_keys, all, saved, mask,
              write(call, out.key), write(call, out.value), write(call, out.key_bias));
}

}  // namespace tapegrad::kernels::cuda
