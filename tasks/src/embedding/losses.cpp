#include "embedding/losses.h"

#include <array>
#include <numeric>

#include "tapegrad/ops/ops.h"

namespace tapegrad::tasks {
namespace {

using models::normalize;

/// Added to a logit, it takes a candidate out of a softmax.
constexpr float kNever = -1e9;

Variable on_device_of(const Variable& x, const std::vector<float>& values, const Shape& shape) {
  return to(Tensor::from(values, shape), x.device());
}

/// Where text number `column` of each row is in the lineup.
std::vector<int64_t> places_of(const Lineup& lineup, Rows rows, int64_t column) {
  std::vector<int64_t> places;
  for (const int64_t row : rows) places.push_back(lineup.starts[row] + column);
  return places;
}

std::vector<int64_t> count_to(int64_t end) {
  std::vector<int64_t> numbers(end);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// [a, b]
Variable logits_between(const Variable& a, const Variable& b) {
  return matmul(normalize(a) * kCosineScale, transpose(normalize(b), 0, 1));
}

/// Each anchor beside its own positive and negatives. Rows with fewer negatives are padded.
struct Candidates {
  Candidates(const Lineup& lineup, Rows rows, const Variable& vectors) {
    for (const int64_t row : rows) width = std::max(width, lineup.width(row) - 1);
    std::vector<int64_t> places;
    std::vector<float> shares;
    std::vector<float> masks;
    for (const int64_t row : rows) {
      const int64_t count = lineup.width(row) - 1;
      for (int64_t i = 0; i < width; ++i) {
        places.push_back(lineup.starts[row] + 1 + (i < count ? i : 0));
        shares.push_back(i > 0 && i < count ? 1 / static_cast<float>(count - 1) : 0);
        masks.push_back(i < count ? 0 : kNever);
      }
    }
    const Shape shape{std::ssize(rows), width};
    anchors = unsqueeze(pick(vectors, places_of(lineup, rows, 0)), 1);
    others = index_select(vectors, 0, Tensor::from(places, shape));
    negative_shares = on_device_of(vectors, shares, shape);
    mask = on_device_of(vectors, masks, shape);
  }

  /// The sum over rows of the mean over their negatives.
  Variable over_negatives(const Variable& values) const { return sum(values * negative_shares); }

  int64_t width = 0;
  Variable anchors;  ///< [rows, 1, dimension]
  Variable others;   ///< [rows, width, dimension], with the positive first.
  Variable negative_shares;
  Variable mask;
};

/// How far each row's first column is above each of its columns.
Variable margins(const Variable& x) { return slice(x, 1, 0, 1) - x; }

/// Each anchor chooses its positive among all positives and negatives. A text that is known to be
/// like the anchor is never a negative for it.
Variable multiple_negatives_ranking(const Relations& relations, const Lineup& lineup, Rows rows,
                                    const Variable& vectors) {
  std::vector<int64_t> candidates = places_of(lineup, rows, 1);
  for (const int64_t row : rows) {
    for (int64_t i = 2; i < lineup.width(row); ++i) candidates.push_back(lineup.starts[row] + i);
  }
  std::vector<float> mask;
  mask.reserve(rows.size() * candidates.size());
  for (const int64_t row : rows) {
    for (const int64_t place : candidates) {
      const bool is_out = place != lineup.starts[row] + 1 &&
                          relations.is_alike(*lineup.rows[row], lineup.inputs[place]);
      mask.push_back(is_out ? kNever : 0);
    }
  }
  Variable logits =
      logits_between(pick(vectors, places_of(lineup, rows, 0)), pick(vectors, candidates));
  const Variable masks = on_device_of(logits, mask, logits.shape());
  return cross_entropy(std::move(logits) + masks, Tensor::from(count_to(std::ssize(rows))),
                       {.reduction = Reduction::kSum});
}

Variable triplet(const Relations& /*relations*/, const Lineup& lineup, Rows rows,
                 const Variable& vectors) {
  constexpr double kMargin = 5;
  constexpr double kSmallestSquare = 1e-24;  // The root has no gradient at 0.
  const Candidates own(lineup, rows, vectors);
  const Variable distances =
      sqrt(maximum(sum(square(own.anchors - own.others), {-1}), kSmallestSquare));
  return own.over_negatives(relu(margins(distances) + kMargin));
}

struct ScoredPairs {
  ScoredPairs(const Lineup& lineup, Rows rows, const Variable& vectors)
      : similarities(cosines(pick(vectors, places_of(lineup, rows, 0)),
                             pick(vectors, places_of(lineup, rows, 1)))) {
    for (const int64_t row : rows) scores.push_back(lineup.rows[row]->score.value());
  }

  Variable labels() const { return on_device_of(similarities, scores, similarities.shape()); }

  Variable similarities;
  std::vector<float> scores;
};

/// Punishes any two pairs whose cosines are not in the order of their scores.
Variable cosent(const Relations& /*relations*/, const Lineup& lineup, Rows rows,
                const Variable& vectors) {
  const ScoredPairs pairs(lineup, rows, vectors);
  const int64_t count = std::ssize(rows);
  std::vector<float> is_below;
  is_below.reserve(count * count);
  for (const float a : pairs.scores) {
    for (const float b : pairs.scores) is_below.push_back(a < b ? 1 : 0);
  }
  // The sum of exp(a - b) factors. Logits are within 20 of zero, so nothing overflows.
  const Variable logits = pairs.similarities * kCosineScale;
  const Variable above = matmul(on_device_of(logits, is_below, {count, count}), exp(-logits));
  return log(1 + sum(exp(logits) * above)) * count;
}

Variable cosine_similarity(const Relations& /*relations*/, const Lineup& lineup, Rows rows,
                           const Variable& vectors) {
  const ScoredPairs pairs(lineup, rows, vectors);
  return mse_loss(pairs.similarities, pairs.labels(), Reduction::kSum);
}

Variable contrastive(const Relations& /*relations*/, const Lineup& lineup, Rows rows,
                     const Variable& vectors) {
  constexpr double kMargin = 0.5;
  const ScoredPairs pairs(lineup, rows, vectors);
  const Variable distances = 1 - pairs.similarities;
  const Variable alike = pairs.labels();
  return sum(alike * square(distances) + (1 - alike) * square(relu(kMargin - distances))) / 2;
}

/// The teacher's vectors for the same inputs.
Variable taught_like(const Variable& vectors, const Relations& relations, const Lineup& lineup) {
  return to(pick(relations.taught, lineup.inputs), vectors.device());
}

}  // namespace

Variable pick(const Variable& vectors, const std::vector<int64_t>& places) {
  return index_select(vectors, 0, Tensor::from(places));
}

Variable cosines(const Variable& a, const Variable& b) {
  return sum(normalize(a) * normalize(b), {-1});
}

std::span<const EmbeddingLoss> embedding_losses() {
  using enum Form;
  static const auto all = std::to_array<EmbeddingLoss>({
      {"multiple_negatives_ranking",
       {kPairs, kClasses},
       "pairs without scores, or classes",
       true,
       multiple_negatives_ranking},
      {"triplet", {kPairs}, "a negative in every row", false, triplet, has_negatives},
      {"cosent", {kScores}, "pairs with scores", true, cosent},
      {"cosine_similarity",
       {kScores},
       "pairs with scores from -1 to 1",
       false,
       cosine_similarity,
       [](const Targets& row) { return std::abs(row.score.value()) <= 1; }},
      {"contrastive",
       {kScores},
       "pairs with labels of 0 and 1",
       false,
       contrastive,
       [](const Targets& row) { return row.score == 0 || row.score == 1; }},
  });
  return all;
}

Variable kl_div_of_vectors(const Distillation& distillation, const Relations& relations,
                           const Lineup& lineup, const Variable& vectors) {
  const std::vector<int64_t> anchors = places_of(lineup, count_to(lineup.size()), 0);
  std::vector<float> mask;
  for (const int64_t anchor : anchors) {
    const int64_t own = relations.originals[lineup.inputs[anchor]];
    for (const int64_t input : lineup.inputs)
      mask.push_back(relations.originals[input] == own ? kNever : 0);
  }
  const Variable masks = on_device_of(vectors, mask, {lineup.size(), vectors.size(0)});
  const auto logits_of = [&](const Variable& x) {
    return logits_between(pick(x, anchors), x) + masks;
  };
  return distillation.kl_div(logits_of(vectors),
                             logits_of(taught_like(vectors, relations, lineup)));
}

Variable mse_of_vectors(const Relations& relations, const Lineup& lineup, const Variable& vectors) {
  std::vector<float> shares;
  for (int64_t row = 0; row < lineup.size(); ++row)
    shares.insert(shares.end(), lineup.width(row), 1 / static_cast<float>(lineup.width(row)));
  const Variable targets = slice(taught_like(vectors, relations, lineup), 1, 0, vectors.size(1));
  return sum(mean(square(vectors - targets), {1}) *
             on_device_of(vectors, shares, {vectors.size(0)}));
}

Variable loss_on_reranker(const Distillation& distillation, const Lineup& lineup,
                          const Variable& vectors) {
  const Candidates own(lineup, count_to(lineup.size()), vectors);
  std::vector<float> taught(lineup.size() * own.width);
  for (int64_t row = 0; row < lineup.size(); ++row)
    std::ranges::copy(lineup.rows[row]->taught, taught.begin() + row * own.width);
  const Variable student = cosines(own.anchors, own.others) * kCosineScale;
  const Variable teacher = on_device_of(student, taught, student.shape());
  if (distillation.loss() == "kl_div")
    return distillation.kl_div(student + own.mask, teacher + own.mask);
  return own.over_negatives(square(margins(student) - margins(teacher)));
}

}  // namespace tapegrad::tasks
