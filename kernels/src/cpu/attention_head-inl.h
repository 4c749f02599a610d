// Where the attention kernels find a head's operands, and the scratch memory that they pack them
// in.

#if defined(TAPEGRAD_CPU_ATTENTION_HEAD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_ATTENTION_HEAD_INL_H
#undef TAPEGRAD_CPU_ATTENTION_HEAD_INL_H
#else
#define TAPEGRAD_CPU_ATTENTION_HEAD_INL_H
#endif

#include <utility>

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

/// Some queries, and the keys that they see, from the start of a strip on.
struct QueryBlock {
  QueryBlock(const Band& band, int64_t first_query)
      : first(first_query),
        rows(std::min(kQueryBlock, band.queries - first)),
        keys(band.keys_seen(first, rows)) {
    keys.begin -= keys.begin % kTileColumns;
  }

  int64_t first;
  int64_t rows;
  Interval keys;
};

/// The length of a row of scores with its padding, which the kernels treat as hidden keys.
HWY_INLINE int64_t padded(int64_t keys) { return round_up(keys, kLanes); }

/// A number for each query and key of a block.
class Scores {
 public:
  /// The dot products of `rows` with `columns`. The padding holds any numbers.
  Scores(const QueryBlock& block, const Matrix& rows, const Strips& columns, float* data)
      : rows_(block.rows), keys_(block.keys.size()), stride_(stride(keys_)), data_(data) {
    multiply(rows.some_rows(block.first, rows_), columns.from(0, block.keys.begin), padded(keys_),
             {data_, stride_});
  }

  static int64_t size(int64_t keys) { return kQueryBlock * stride(keys); }

  float* row(int64_t index) const { return data_ + index * stride_; }
  Matrix matrix() const { return {data_, rows_, keys_, stride_}; }

 private:
  // An odd number of vectors in a row spreads a column over the cache's sets.
  static int64_t stride(int64_t keys) { return (padded(keys) / kLanes | 1) * kLanes; }

  int64_t rows_;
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

  Scores scores(const QueryBlock& block, const Matrix& rows, const Strips& columns) {
    return {block, rows, columns, take(Scores::size(block.keys.size()))};
  }

 private:
  float* take(int64_t count) { return std::exchange(next_, next_ + count); }

  float* next_;
};

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
