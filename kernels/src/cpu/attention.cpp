// Attention, one (sequence, head) at a time and a block of queries at a time. Scores live in cache
// and are never stored, so memory is linear in the length.

#include <utility>

#include "cpu/cpu_backend.h"
#include "cpu/runs.h"
#include "tapegrad/core/threads.h"

#define HWY_TARGET_INCLUDE "cpu/attention.cpp"
#include <hwy/foreach_target.h>

#include "cpu/dropout-inl.h"
#include "cpu/math-inl.h"
#include "cpu/products/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

constexpr int64_t kQueryBlock = 8 * kTileRows;

HWY_INLINE void widen_row(const Float16* halves, int64_t length, float* out) {
  int64_t i = 0;
#if HWY_TARGET != HWY_SSE4  // It has no such instruction, and Highway's stand-in loses infinities.
  constexpr hn::Rebind<hwy::float16_t, decltype(kTag)> kHalves;
  for (; i + kLanes <= length; i += kLanes) {
    const auto* some = reinterpret_cast<const hwy::float16_t*>(halves + i);
    hn::StoreU(hn::PromoteTo(kTag, hn::LoadU(kHalves, some)), kTag, out + i);
  }
#endif
  std::copy(halves + i, halves + length, out + i);
}

/// Finds one head of one sequence in tensors of [tokens, heads, ...].
struct Head {
  const Attention& attention;
  int64_t sequence;
  int64_t index;

  int64_t offset(const Tensor& x, const Sequences& sequences) const {
    return sequences.start(sequence) * x.stride(0) + index * x.stride(1);
  }
  Matrix read(const Tensor& x, const Sequences& sequences) const {
    return {x.data<float>() + offset(x, sequences), sequences.length(sequence), x.size(2),
            x.stride(0)};
  }
  Matrix of_queries(const Tensor& x) const { return read(x, attention.queries); }
  Matrix of_keys(const Tensor& x) const { return read(x, attention.keys); }

  /// Widens some columns of up to `count` rows of float16 keys or values.
  Matrix widen(const Tensor& x, int64_t first, int64_t count, int64_t column, int64_t columns,
               const Destination& out) const {
    const int64_t rows = std::min(count, attention.keys.length(sequence) - first);
    const int64_t stride = x.stride(0);
    const Float16* halves = x.data<Float16>() + offset(x, attention.keys) + first * stride + column;
    for (int64_t i = 0; i < rows; ++i)
      widen_row(halves + i * stride, columns, out.data + i * out.stride);
    return {out.data, rows, columns, out.stride};
  }

  Destination write(const Tensor& x, const Sequences& sequences) const {
    return {x.mutable_data<float>() + offset(x, sequences), x.stride(0)};
  }

  uint64_t first_mask_element(int64_t position, int64_t heads) const {
    return Attention::first_mask_element(attention.queries.start(sequence) + position, index,
                                         heads);
  }
};

/// The length of a row of scores with its padding, which the loops below treat as hidden keys.
HWY_INLINE int64_t padded(int64_t keys) { return round_up(keys, kLanes); }

/// A number for each key, for a block of queries.
class Scores {
 public:
  Scores(int64_t keys, float* data) : keys_(keys), stride_(stride(keys)), data_(data) {}

  static int64_t size(int64_t keys) { return kQueryBlock * stride(keys); }

  /// The dot products of `rows` with `columns`, and zeros in the padding.
  void compute(const Matrix& rows, const Strips& columns) {
    rows_ = rows.rows;
    multiply(rows, columns, padded(keys_), {data_, stride_});
  }

  float* row(int64_t index) const { return data_ + index * stride_; }
  Matrix matrix() const { return {data_, rows_, keys_, stride_}; }

 private:
  // An odd number of vectors in a row spreads a column over the cache's sets.
  static int64_t stride(int64_t keys) { return (padded(keys) / kLanes | 1) * kLanes; }

  int64_t rows_ = 0;
  int64_t keys_;
  int64_t stride_;
  float* data_;
};

/// Hands out a thread's scratch memory in pieces. A copy gives them back when it goes.
class Scratch {
 public:
  explicit Scratch(float* memory) : next_(memory) {}

  /// Enough for backward, and so for forward.
  static int64_t size(int64_t keys, int64_t head_size) {
    return 3 * Strips::size(round_up(keys, kTileColumns), round_up(head_size, kTileColumns)) +
           2 * Scores::size(keys) + 2 * Strips::size(kQueryBlock, head_size);
  }

  Strips pack(const Matrix& x) { return pack_strips(x, take(Strips::size(x.rows, x.columns))); }

  Strips transposed_keys(const Head& head, const Tensor& x) {
    if (x.dtype() == DType::kFloat32) return pack(head.of_keys(x).transposed());
    const int64_t keys = head.attention.keys.length(head.sequence);
    const int64_t size = x.size(2);
    float* const strips = take(Strips::size(size, keys));
    for (int64_t first = 0; first < keys; first += kTileColumns) {
      pack_strips(head.widen(x, first, kTileColumns, 0, size, {next_, size}).transposed(),
                  strips + first * size);
    }
    return {strips, size, keys};
  }

  Strips values(const Head& head, const Tensor& x) {
    const int64_t keys = head.attention.keys.length(head.sequence);
    const int64_t size = x.size(2);
    if (x.dtype() == DType::kFloat32) {
      const Matrix rows = head.of_keys(x);
      const bool is_a_strip = size == kTileColumns && rows.row_stride == size;
      return is_a_strip ? Strips{rows.data, keys, size} : pack(rows);
    }
    float* const strips = take(Strips::size(keys, size));
    std::fill(strips + size / kTileColumns * kTileColumns * keys, next_, 0.0F);
    for (int64_t column = 0; column < size; column += kTileColumns) {
      head.widen(x, 0, keys, column, std::min(kTileColumns, size - column),
                 {strips + column * keys, kTileColumns});
    }
    return {strips, keys, size};
  }

  Scores scores(int64_t keys) { return {keys, take(Scores::size(keys))}; }

 private:
  float* take(int64_t count) { return std::exchange(next_, next_ + count); }

  float* next_;
};

/// Scales a row of scores, and sets those of hidden keys to -inf.
HWY_INLINE void scale_and_mask(float scale, int64_t visible, int64_t keys, float* scores) {
  for_each_vector(padded(keys), [&](Lanes at) HWY_ATTR {
    const auto seen = hn::FirstN(kTag, std::clamp<int64_t>(visible - at.index, 0, kLanes));
    at.store(hn::IfThenElse(seen, at.load(scores) * splat(scale), splat(-kInfinity)), scores);
  });
}

/// A head's rows lie far apart, where the hardware does not look ahead. Asked for together, short
/// ones arrive in the time of a few.
HWY_INLINE void fetch_first_rows(std::initializer_list<Matrix> heads) {
  for (const Matrix& head : heads) Lookahead(head.some_rows(0, kQueryBlock), 1).step();
}

void attend(const Head& head, const QueryKeyValue& in, const Tensor& out, const Tensor& log_sum_exp,
            Scratch scratch) {
  const Attention& attention = head.attention;
  const int64_t sequence = head.sequence;
  const int64_t heads = in.query.size(1);
  const Matrix queries = head.of_queries(in.query);
  const int64_t keys = attention.keys.length(sequence);
  if (in.key.dtype() == DType::kFloat32)
    fetch_first_rows({head.of_keys(in.key), head.of_keys(in.value), queries});
  const Strips keys_transposed = scratch.transposed_keys(head, in.key);
  const Strips values = scratch.values(head, in.value);
  const Destination context = head.write(out, attention.queries);
  Scores scores = scratch.scores(keys);
  float* totals = log_sum_exp.mutable_data<float>() + head.offset(log_sum_exp, attention.queries);

  for (int64_t first = 0; first < queries.rows; first += kQueryBlock) {
    const int64_t rows = std::min(kQueryBlock, queries.rows - first);
    scores.compute(queries.some_rows(first, rows), keys_transposed);
    for (int64_t position = first; position < first + rows; ++position) {
      float* row = scores.row(position - first);
      scale_and_mask(static_cast<float>(attention.scale),
                     attention.visible_keys(sequence, position), keys, row);
      const Exponentials total = exponentiate(row, padded(keys), row);
      totals[position * heads] = total.log_total();
      const Floats normalizer = splat(total.normalizer());
      for_each_dropout_vector(attention.dropout, head.first_mask_element(position, heads),
                              padded(keys), [&](Lanes at, Floats factors) HWY_ATTR {
                                at.store(at.load(row) * normalizer * factors, row);
                              });
    }
    multiply(scores.matrix(), values, context.from(first, 0));
  }
}

void attend_backward(const Head& head, const QueryKeyValue& in, const Tensor& output,
                     const Tensor& log_sum_exp, const Tensor& grad, const QueryKeyValue& out,
                     Scratch scratch) {
  const Attention& attention = head.attention;
  const int64_t sequence = head.sequence;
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

  const int64_t keys = attention.keys.length(sequence);
  Scores weights = scratch.scores(keys);
  Scores score_grads = scratch.scores(keys);
  const Destination query_grads = head.write(out.query, attention.queries);
  Destination key_grads = head.write(out.key, attention.keys);
  Destination value_grads = head.write(out.value, attention.keys);

  // At least one round, so that the keys of a sequence without queries get their zeros.
  for (int64_t first = 0; first == 0 || first < queries.rows; first += kQueryBlock) {
    const int64_t rows = std::min(kQueryBlock, queries.rows - first);
    weights.compute(queries.some_rows(first, rows), keys_transposed);
    score_grads.compute(grads.some_rows(first, rows), values_transposed);

    for (int64_t position = first; position < first + rows; ++position) {
      float* weight = weights.row(position - first);
      float* score_grad = score_grads.row(position - first);
      // Softmax's backward subtracts the mean, under the probabilities, of their gradients. That
      // equals the dot product of the output with its gradient.
      const Floats mean = splat(sum_over(queries.columns, [&](Lanes at) HWY_ATTR {
        return at.load(outputs.at(position, 0)) * at.load(grads.at(position, 0));
      }));
      const float total = totals[position * heads];
      const Floats log_total = splat(total == -kInfinity ? 0 : total);
      scale_and_mask(scale, attention.visible_keys(sequence, position), keys, weight);
      for_each_dropout_vector(attention.dropout, head.first_mask_element(position, heads),
                              padded(keys), [&](Lanes at, Floats factors) HWY_ATTR {
                                const Floats probability = bounded_exp(at.load(weight) - log_total);
                                const Floats centred =
                                    hn::MulSub(at.load(score_grad), factors, mean);
                                at.store(probability * factors, weight);
                                at.store(probability * centred * splat(scale), score_grad);
                              });
    }

    Scratch for_block = scratch;
    multiply(weights.matrix().transposed(), for_block.pack(grads.some_rows(first, rows)),
             value_grads);
    multiply(score_grads.matrix().transposed(), for_block.pack(queries.some_rows(first, rows)),
             key_grads);
    multiply(score_grads.matrix(), key_rows, query_grads.from(first, 0));
    value_grads = value_grads.accumulating();
    key_grads = key_grads.accumulating();
  }
}

template <class Body>
void for_each_head(const Attention& attention, const Tensor& query, const Body& body) {
  int64_t longest = 0;
  for (int64_t i = 0; i < attention.keys.count(); ++i) {
    longest = std::max(longest, attention.keys.length(i));
  }
  const int64_t heads = query.size(1);
  // Neighbouring heads share pages, so a thread takes a whole sequence where there are enough.
  const int64_t grain = attention.queries.count() >= 8 * int64_t{num_threads()} ? heads : 1;
  for_each_task(attention.queries.count() * heads, std::max<int64_t>(grain, 1),
                Scratch::size(longest, query.size(2)), [&](int64_t task, float* scratch) HWY_ATTR {
                  body(Head{attention, task / heads, task % heads}, Scratch(scratch));
                });
}

void attend_all(const Attention& attention, const QueryKeyValue& in, const Tensor& out,
                const Tensor& log_sum_exp) {
  for_each_head(attention, in.query, [&](const Head& head, Scratch scratch) HWY_ATTR {
    attend(head, in, out, log_sum_exp, scratch);
  });
}

void attend_all_backward(const Attention& attention, const QueryKeyValue& in, const Tensor& output,
                         const Tensor& log_sum_exp, const Tensor& grad, const QueryKeyValue& out) {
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

void CpuBackend::attention(const Attention& attention, const QueryKeyValue& in, const Tensor& out,
                           const Tensor& log_sum_exp) const {
  HWY_DYNAMIC_DISPATCH(attend_all)(attention, in, out, log_sum_exp);
}

void CpuBackend::attention_backward(const Attention& attention, const QueryKeyValue& in,
                                    const Tensor& output, const Tensor& log_sum_exp,
                                    const Tensor& grad, const QueryKeyValue& out) const {
  HWY_DYNAMIC_DISPATCH(attend_all_backward)(attention, in, output, log_sum_exp, grad, out);
}

}  // namespace tapegrad::kernels
#endif
