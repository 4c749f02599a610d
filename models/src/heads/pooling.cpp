#include "tapegrad/models/pooling.h"

#include "tapegrad/core/require.h"
#include "tapegrad/ops/ops.h"

namespace tapegrad::models {
namespace {

/// `values` as a column beside `x`.
Variable column_for(const Variable& x, const std::vector<int64_t>& values) {
  return to(cast(Tensor::from(values, {std::ssize(values), 1}), widen(x.dtype())), x.device());
}

}  // namespace

Variable pool(Pooling pooling, const nn::Packed& states, std::span<const int64_t> skipped) {
  const Sequences& all = states.sequences;
  std::vector<int64_t> tokens;
  std::vector<int64_t> ranks;  // From 1, within the whole text.
  std::vector<int64_t> counts;
  for (int64_t i = 0; i < all.count(); ++i) {
    const int64_t length = all.length(i);
    require(length > 0, "sequence {} is empty, so it cannot be pooled", i);
    const int64_t begin = pooling == Pooling::kLast
                              ? length - 1
                              : std::min(skipped.empty() ? 0 : skipped[i], length - 1);
    const int64_t end = pooling == Pooling::kFirst ? begin + 1 : length;
    for (int64_t position = begin; position < end; ++position) {
      tokens.push_back(all.start(i) + position);
      ranks.push_back(position + 1);
    }
    counts.push_back(end - begin);
  }
  const Sequences kept(counts);
  Variable rows = kept.tokens() == all.tokens()
                      ? states.rows
                      : index_select(states.rows, 0, Tensor::from(tokens));

  switch (pooling) {
    case Pooling::kMean: return sum_sequences(rows, kept) / column_for(rows, counts);
    case Pooling::kMeanOverRoot: return sum_sequences(rows, kept) / sqrt(column_for(rows, counts));
    case Pooling::kWeightedMean: {
      const Variable weights = column_for(rows, ranks);
      return sum_sequences(rows * weights, kept) / sum_sequences(weights, kept);
    }
    case Pooling::kMax: {
      std::vector<Variable> texts = split(rows, counts);
      for (Variable& text : texts) text = max(text, {0}, /*keepdim=*/true);
      return concat(texts);
    }
    case Pooling::kFirst:
    case Pooling::kLast: break;
  }
  return rows;
}

Variable normalize(const Variable& vectors) {
  constexpr double kSmallestSquare = 1e-24;
  return vectors / sqrt(maximum(sum(vectors * vectors, {-1}, /*keepdim=*/true), kSmallestSquare));
}

}  // namespace tapegrad::models
