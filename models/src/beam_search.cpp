#include "tapegrad/models/beam_search.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "tapegrad/core/require.h"
#include "tapegrad/ops/copy.h"
#include "tapegrad/ops/softmax.h"

namespace tapegrad::models {
namespace {

struct Hypothesis {
  std::vector<int32_t> tokens;
  double score = 0;
};

struct Extension {
  int64_t beam;
  int32_t token;
  double score;
};

/// The `count` highest scores offered, in order. Of equal ones the first stays ahead.
template <class Item>
class Best {
 public:
  explicit Best(int64_t count) : count_(count) {}

  bool is_full() const { return std::ssize(items_) == count_; }
  /// What a score must beat.
  double bar() const {
    return is_full() ? items_.back().score : -std::numeric_limits<double>::infinity();
  }
  const std::vector<Item>& items() const { return items_; }

  void offer(Item item) {
    if (!(item.score > bar())) return;
    if (is_full()) items_.pop_back();
    const auto place = std::ranges::upper_bound(items_, item.score, std::greater(), &Item::score);
    items_.insert(place, std::move(item));
  }

 private:
  int64_t count_;
  std::vector<Item> items_;
};

/// Each beam has one way to end, so among twice as many as there are beams, enough go on.
Best<Extension> best_extensions(const std::vector<Hypothesis>& beams, const Tensor& logits,
                                const Continuations& model, int64_t count) {
  const Tensor all_scores = cast(log_softmax(logits), DType::kFloat32).value().to(Device());
  const auto vocabulary = static_cast<int32_t>(logits.size(1));
  Best<Extension> best(2 * count);
  for (int64_t beam = 0; beam < std::ssize(beams); ++beam) {
    const std::span scores(all_scores.mutable_data<float>() + beam * vocabulary, vocabulary);
    require<Error>(!std::isnan(scores[0]), "the model's logits hold a NaN");
    model.forbid(beams[beam].tokens, scores);
    double bar = best.bar();
    for (int32_t token = 0; token < vocabulary; ++token) {
      const double score = beams[beam].score + scores[token];
      if (score <= bar) continue;
      best.offer({beam, token, score});
      bar = best.bar();
    }
  }
  return best;
}

}  // namespace

void SearchOptions::validate() const {
  constexpr int64_t kMaxBeams = 1024;
  require(beams > 0 && beams <= kMaxBeams, "the number of beams must be from 1 to {}, not {}",
          kMaxBeams, beams);
  require(max_new_tokens > 0, "max_new_tokens cannot be {}", max_new_tokens);
}

std::vector<int32_t> beam_search(const Continuations& model, const SearchOptions& options) {
  options.validate();
  const auto normalized = [&](double score, int64_t length) {
    return score / std::pow(length, options.length_penalty);
  };

  Best<Hypothesis> finished(options.beams);
  std::vector<Hypothesis> beams(1);
  std::vector<int64_t> tokens;
  std::vector<int64_t> sources;
  for (int64_t length = 1; length <= options.max_new_tokens; ++length) {
    const Tensor logits = model.next(std::exchange(tokens, {}), std::exchange(sources, {}));
    const Best<Extension> best = best_extensions(beams, logits, model, options.beams);

    std::vector<Hypothesis> going_on;
    for (int64_t rank = 0; rank < std::ssize(best.items()); ++rank) {
      const auto [beam, token, score] = best.items()[rank];
      std::vector<int32_t> text = beams[beam].tokens;
      if (token != options.end_token) text.push_back(token);
      if (token == options.end_token || length == options.max_new_tokens) {
        if (rank < options.beams) finished.offer({std::move(text), normalized(score, length)});
      } else if (std::ssize(going_on) < options.beams) {
        going_on.push_back({std::move(text), score});
        tokens.push_back(token);
        sources.push_back(beam);
      }
    }
    beams = std::move(going_on);

    if (beams.empty()) break;
    if (finished.is_full() && (options.beams == 1 || options.stopping == Stopping::kAtOnce)) break;
    const bool may_grow =
        options.stopping == Stopping::kWhenImpossible && options.length_penalty > 0;
    if (normalized(beams[0].score, may_grow ? options.max_new_tokens : length) <= finished.bar())
      break;
  }
  return finished.items().empty() ? std::vector<int32_t>() : finished.items()[0].tokens;
}

}  // namespace tapegrad::models
