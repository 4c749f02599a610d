// Attention, one (sequence, head) at a time and a block of queries at a time. Scores live in cache
// and are never stored, so memory is linear in the length. A block meets only the keys that it
// sees, so with a window the time is linear too.

#include "cpu/cpu_backend.h"
#include "cpu/tasks.h"
#include "tapegrad/core/threads.h"

#define HWY_TARGET_INCLUDE "cpu/attention.cpp"
#include <hwy/foreach_target.h>

#include "cpu/attention_head-inl.h"
#include "cpu/dropout-inl.h"
#include "cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

/// Scales the scores of a query in a block, and sets those of hidden keys to -inf.
HWY_INLINE void scale_and_mask(float scale, const QueryBlock& block, Interval seen, float* scores) {
  const int64_t length = padded(block.keys.size());
  for_each_vector(length,
                  [&](Lanes at) HWY_ATTR { at.store(at.load(scores) * splat(scale), scores); });
  const int64_t end = std::max<int64_t>(seen.end - block.keys.begin, 0);
  std::fill(scores, scores + std::clamp<int64_t>(seen.begin - block.keys.begin, 0, end),
            -kInfinity);
  std::fill(scores + end, scores + length, -kInfinity);
}

/// Calls `visit(score, entry)` for each score of a block and its entry in each of the `biases`.
template <class Entry, class Visit>
void for_each_bias(const Head& head, const QueryBlock& block, const Scores& scores,
                   const AttentionOperands& biases, const Visit& visit) {
  if (!biases.query_bias.defined() && !biases.key_bias.defined()) return;
  const Band band = head.attention.band(head.sequence);
  const Buckets buckets = head.attention.buckets_on_cpu();
  const auto entries_of = [&](const Tensor& bias, const Sequences& sequences) HWY_ATTR {
    if constexpr (std::is_const_v<Entry>) {
      return head.read(bias, sequences).data;
    } else {
      return head.write(bias, sequences).data;
    }
  };
  const auto visit_pair = [&](int64_t row, int64_t key, Entry* entries) HWY_ATTR {
    visit(scores.row(row)[key - block.keys.begin],
          entries[buckets.of(band.distance(block.first + row, key))]);
  };
  // The inner loops stay within one token's entries.
  if (const Tensor& bias = biases.query_bias; bias.defined()) {
    const int64_t stride = bias.stride(0);
    Entry* const entries = entries_of(bias, head.attention.queries) + block.first * stride;
    for (int64_t row = 0; row < block.rows; ++row) {
      for (int64_t key = block.keys.begin; key < block.keys.end; ++key)
        visit_pair(row, key, entries + row * stride);
    }
  }
  if (const Tensor& bias = biases.key_bias; bias.defined()) {
    const int64_t stride = bias.stride(0);
    Entry* const entries = entries_of(bias, head.attention.keys);
    for (int64_t key = block.keys.begin; key < block.keys.end; ++key) {
      for (int64_t row = 0; row < block.rows; ++row) visit_pair(row, key, entries + key * stride);
    }
  }
}

/// The dot products of a block's queries and keys, with their biases.
HWY_INLINE Scores unscaled_scores(const Head& head, const QueryBlock& block,
                                  const AttentionOperands& in, const Strips& keys_transposed,
                                  Scratch& scratch) {
  const Scores scores = scratch.scores(block, head.of_queries(in.query), keys_transposed);
  for_each_bias<const float>(head, block, scores, in,
                             [](float& score, float bias) HWY_ATTR { score += bias; });
  return scores;
}

/// A head's rows lie far apart, where the hardware does not look ahead. Asked for together, short
/// ones arrive in the time of a few.
HWY_INLINE void fetch_first_rows(std::initializer_list<Matrix> heads) {
  for (const Matrix& head : heads) Lookahead(head.some_rows(0, kQueryBlock), 1).step();
}

void attend(const Head& head, const AttentionOperands& in, const Tensor& out,
            const Tensor& log_sum_exp, Scratch scratch) {
  const Attention& attention = head.attention;
  const Band band = attention.band(head.sequence);
  const int64_t heads = in.query.size(1);
  if (in.key.dtype() == DType::kFloat32)
    fetch_first_rows({head.of_keys(in.key), head.of_keys(in.value), head.of_queries(in.query)});
  const Strips keys_transposed = scratch.transposed_keys(head, in.key);
  const Strips values = scratch.values(head, in.value);
  const Destination context = head.write(out, attention.queries);
  float* totals = log_sum_exp.mutable_data<float>() + head.offset(log_sum_exp, attention.queries);

  for (int64_t first = 0; first < band.queries; first += kQueryBlock) {
    const QueryBlock block(band, first);
    const int64_t length = padded(block.keys.size());
    Scratch for_block = scratch;
    const Scores scores = unscaled_scores(head, block, in, keys_transposed, for_block);
    for (int64_t position = first; position < first + block.rows; ++position) {
      float* row = scores.row(position - first);
      scale_and_mask(static_cast<float>(attention.scale), block, band.keys_seen(position), row);
      const Exponentials total = exponentiate(row, length, row);
      totals[position * heads] = total.log_total();
      const Floats normalizer = splat(total.normalizer());
      for_each_dropout_vector(attention.dropout,
                              head.first_mask_element(position, heads) + block.keys.begin, length,
                              [&](Lanes at, Floats factors)
                                  HWY_ATTR { at.store(at.load(row) * normalizer * factors, row); });
    }
    multiply(scores.matrix(), values.from(block.keys.begin, 0), context.from(first, 0));
  }
}

HWY_INLINE void fill_with_zeros(const Destination& out, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) std::fill_n(out.from(row, 0).data, columns, 0.0F);
}

void attend_backward(const Head& head, const AttentionOperands& in, const Tensor& output,
                     const Tensor& log_sum_exp, const Tensor& grad, const AttentionOperands& out,
                     Scratch scratch) {
  const Attention& attention = head.attention;
  const Band band = attention.band(head.sequence);
  const int64_t heads = in.query.size(1);
  const auto scale = static_cast<float>(attention.scale);
  const Matrix queries = head.of_queries(in.query);
  const Matrix outputs = head.of_queries(output);
  const Matrix grads = head.of_queries(grad);
  fetch_first_rows({head.of_keys(in.key), head.of_keys(in.value), queries, grads, outputs});
  const Strips key_rows = scratch.pack(head.of_keys(in.key));
  const Strips keys_transposed = scratch.pack(head.of_keys(in.key).transposed());
  const Strips values_transposed = scratch.pack(head.of_keys(in.value).transposed());
  const float* totals = log_sum_exp.data<float>() + head.offset(log_sum_exp, attention.queries);

  const Destination query_grads = head.write(out.query, attention.queries);
  const Destination key_grads = head.write(out.key, attention.keys);
  const Destination value_grads = head.write(out.value, attention.keys);
  // A first block that meets every key overwrites their gradients. All other blocks add to them.
  const bool first_overwrites = band.queries > 0 && QueryBlock(band, 0).keys.size() == band.keys;
  if (!first_overwrites) {
    for (const Destination& sums : {key_grads, value_grads})
      fill_with_zeros(sums, band.keys, queries.columns);
  }

  for (int64_t first = 0; first < band.queries; first += kQueryBlock) {
    const QueryBlock block(band, first);
    Scratch for_block = scratch;
    const Scores weights = unscaled_scores(head, block, in, keys_transposed, for_block);
    const Scores score_grads = for_block.scores(block, grads, values_transposed);

    for (int64_t position = first; position < first + block.rows; ++position) {
      float* weight = weights.row(position - first);
      float* score_grad = score_grads.row(position - first);
      // Softmax's backward subtracts the mean, under the probabilities, of their gradients. That
      // equals the dot product of the output with its gradient.
      const Floats mean = splat(sum_over(queries.columns, [&](Lanes at) HWY_ATTR {
        return at.load(outputs.at(position, 0)) * at.load(grads.at(position, 0));
      }));
      const float total = totals[position * heads];
      const Floats log_total = splat(total == -kInfinity ? 0 : total);
      scale_and_mask(scale, block, band.keys_seen(position), weight);
      for_each_dropout_vector(
          attention.dropout, head.first_mask_element(position, heads) + block.keys.begin,
          padded(block.keys.size()), [&](Lanes at, Floats factors) HWY_ATTR {
            const Floats probability = bounded_exp(at.load(weight) - log_total);
            const Floats centred = hn::MulSub(at.load(score_grad), factors, mean);
            at.store(probability * factors, weight);
            at.store(probability * centred * splat(scale), score_grad);
          });
    }
    for_each_bias<float>(head, block, score_grads, out,
                         [](float term, float& sum) HWY_ATTR { sum += term; });

    const auto add_to_keys = [&](const Scores& scores, const Matrix& rows,
                                 const Destination& sums) HWY_ATTR {
      multiply(
          scores.matrix().transposed(), for_block.pack(rows.some_rows(first, block.rows)),
          (first == 0 && first_overwrites ? sums : sums.accumulating()).from(block.keys.begin, 0));
    };
    add_to_keys(weights, grads, value_grads);
    add_to_keys(score_grads, queries, key_grads);
    multiply(score_grads.matrix(), key_rows.from(block.keys.begin, 0), query_grads.from(first, 0));
  }
}

template <class Body>
void for_each_head(const Attention& attention, const Tensor& query, const Body& body) {
  const int64_t heads = query.size(1);
  // Neighbouring heads share pages, so a thread takes a whole sequence where there are enough.
  const int64_t grain = attention.queries.count() >= 8 * int64_t{num_threads()} ? heads : 1;
  for_each_task(attention.queries.count() * heads, std::max<int64_t>(grain, 1),
                Scratch::size(attention.keys.longest(), query.size(2)),
                [&](int64_t task, float* scratch) HWY_ATTR {
                  body(Head{attention, task / heads, task % heads}, Scratch(scratch));
                });
}

void attend_all(const Attention& attention, const AttentionOperands& in, const Tensor& out,
                const Tensor& log_sum_exp) {
  for_each_head(attention, in.query, [&](const Head& head, Scratch scratch) HWY_ATTR {
    attend(head, in, out, log_sum_exp, scratch);
  });
}

void attend_all_backward(const Attention& attention, const AttentionOperands& in,
                         const Tensor& output, const Tensor& log_sum_exp, const Tensor& grad,
                         const AttentionOperands& out) {
  for_each_head(attention, in.query, [&](const Head& head, Scratch scratch) HWY_ATTR {
    attend_backward(head, in, output, log_sum_exp, grad, out, scratch);
  });
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::kernels {

HWY_EXPORT(attend_all);
HWY_EXPORT(attend_all_backward);

void CpuBackend::attention(const Attention& attention, const AttentionOperands& in,
                           const Tensor& out, const Tensor& log_sum_exp) const {
  HWY_DYNAMIC_DISPATCH(attend_all)(attention, in, out, log_sum_exp);
}

void CpuBackend::attention_backward(const Attention& attention, const AttentionOperands& in,
                                    const Tensor& output, const Tensor& log_sum_exp,
                                    const Tensor& grad, const AttentionOperands& out) const {
  HWY_DYNAMIC_DISPATCH(attend_all_backward)(attention, in, output, log_sum_exp, grad, out);
}

}  // namespace tapegrad::kernels
#endif
