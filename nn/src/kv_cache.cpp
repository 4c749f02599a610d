#include "tapegrad/nn/kv_cache.h"

#include <map>

#include "tapegrad/autograd/record.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/views.h"

namespace tapegrad::nn {
namespace {

constexpr int kSequenceAxis = 1;
constexpr int kPositionAxis = 3;

}  // namespace

void KvCache::append(const Variable& keys, const Variable& values) {
  const Op op("cache_append");
  require<Error>(!wants_grad({keys, values}),
                 "no gradient can pass through a cache; train without one, or leave the tape");
  require(keys.rank() == 4 && keys.shape() == values.shape(),
          "keys of {} and values of {} are not both [sequences, length, heads, head size]",
          keys.shape(), values.shape());
  const int64_t end = length_ + keys.size(1);
  require(end <= capacity_, "a cache of {} positions cannot hold {}", capacity_, end);

  const Shape shape{2, keys.size(0), keys.size(2), capacity_, keys.size(3)};
  const TensorOptions options = keys.options().with(dtype_.value_or(keys.dtype()));
  const bool fits = store_.defined() && store_.options() == options &&
                    store_.size(kSequenceAxis) >= keys.size(0) &&
                    store_.shape().without(kSequenceAxis) == shape.without(kSequenceAxis);
  require(length_ == 0 || (fits && keys.size(0) == sequences_),
          "keys of {} do not continue the {} sequences in the cache", keys.shape(), sequences_);
  if (!fits) store_ = Tensor::empty(shape, options);
  sequences_ = keys.size(0);

  const Tensor room = store_.slice(kSequenceAxis, 0, sequences_).slice(kPositionAxis, length_, end);
  kernels::copy_into(keys.value().transpose(1, 2), room.select(0, 0));
  kernels::copy_into(values.value().transpose(1, 2), room.select(0, 1));
  length_ = end;
}

void KvCache::truncate(int64_t length) {
  require(length >= 0 && length <= length_, "a cache of {} positions cannot be cut to {}", length_,
          length);
  length_ = length;
}

void KvCache::reorder(std::span<const int64_t> sources) {
  const Op op("cache_reorder");
  for (const int64_t source : sources) {
    require<IndexError>(source >= 0 && source < sequences_,
                        "the cache has no sequence {}, but only {}", source, sequences_);
  }
  const int64_t count = std::ssize(sources);
  if (count > 0) {
    const Tensor old = store_;
    if (count > old.size(kSequenceAxis))
      store_ = Tensor::empty(old.shape().with(kSequenceAxis, count), old.options());
    const auto changes = [&](int64_t i) {
      return i < count && (sources[i] != i || store_.storage() != old.storage());
    };
    const auto sequence = [&](const Tensor& store, int64_t i) {
      return store.slice(kPositionAxis, 0, length_).select(kSequenceAxis, i);
    };

    std::map<int64_t, Tensor> originals;
    for (int64_t i = 0; i < count; ++i) {
      if (!changes(i) || originals.contains(sources[i])) continue;
      const Tensor original = sequence(old, sources[i]);
      const bool is_overwritten = store_.storage() == old.storage() && changes(sources[i]);
      originals[sources[i]] = is_overwritten ? kernels::clone(original) : original;
    }
    for (int64_t i = 0; i < count; ++i) {
      if (changes(i)) kernels::copy_into(originals[sources[i]], sequence(store_, i));
    }
  }
  sequences_ = count;
}

Variable KvCache::attend(const Variable& queries, const AttentionOptions& options) const {
  require(store_.defined() && queries.rank() == 4 && queries.size(0) == sequences_ &&
              queries.size(2) == store_.size(2),
          "queries of {} do not fit the {} sequences in the cache", queries.shape(), sequences_);
  // Sequences of one length are as independent as heads are, so the op sees one sequence that has
  // all their heads. That is a view of the cache, however much of it is filled.
  const int64_t count = queries.size(1);
  const int64_t heads = sequences_ * queries.size(2);
  const Tensor filled = store_.slice(kSequenceAxis, 0, sequences_).slice(kPositionAxis, 0, length_);
  const auto part = [&](int64_t i) {
    return reshape(filled.select(0, i).permute({2, 0, 1, 3}), {length_, heads, store_.size(4)});
  };
  const Variable by_position = transpose(queries, 0, 1);
  const Variable context =
      attention(reshape(by_position, {count, heads, queries.size(3)}), part(0), part(1),
                Sequences::uniform(1, count), Sequences::uniform(1, length_), options);
  return transpose(reshape(context, by_position.shape()), 0, 1);
}

}  // namespace tapegrad::nn
