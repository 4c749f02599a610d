#include "embedding/gradient_cache.h"

#include <unordered_map>

#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/random.h"
#include "tapegrad/ops/ops.h"
#include "tapegrad/tasks/text_task.h"

namespace tapegrad::tasks {
namespace {

/// Where each row's vectors are, among those of all ranks.
class Places {
 public:
  Places(const Step& step, const LossOnVectors& objective) : objective_(objective) {
    std::vector<int64_t> own;
    for (const Rows batch : step.batches) own.insert(own.end(), batch.begin(), batch.end());
    int64_t next = 0;
    for (const int64_t row :
         concat_rows(step.ranks.gather([&] { return Tensor::from(own); })).to_vector<int64_t>())
      starts_[row] = std::exchange(next, next + objective.width(row));
  }

  Tensor of(Rows rows) const {
    std::vector<int64_t> places;
    for (const int64_t row : rows) {
      for (int64_t i = 0; i < objective_.width(row); ++i) places.push_back(starts_.at(row) + i);
    }
    return Tensor::from(places);
  }

 private:
  const LossOnVectors& objective_;
  std::unordered_map<int64_t, int64_t> starts_;
};

}  // namespace

void differentiate_with_cache(const Step& step, const LossOnVectors& objective, int64_t dimension,
                              Device device) {
  std::vector<std::vector<Philox>> dropout(step.batches.size());
  const std::vector<Tensor> shares = step.ranks.gather([&] {
    std::vector<Tensor> own{Tensor::empty({0, dimension}, {.device = device})};
    for (size_t i = 0; i < step.batches.size(); ++i) {
      const RandomReplay replay(dropout[i], RandomReplay::Run::kFirst);
      // Outside a tape, the products would be those of inference, and give other bits.
      Tape discarded;
      own.push_back(discarded.record([&] { return objective.embed(step.batches[i]); }).value());
    }
    return concat_rows(own);
  });
  const Places places(step, objective);

  const Variable vectors = Variable::parameter(concat_rows(shares).to(device));
  Tape tape;
  const Variable loss =
      tape.record([&] { return objective.loss(index_select(vectors, 0, places.of(step.rows))); });
  tape.backward(loss);
  const Tensor gradient = vectors.grad().dense();

  for (size_t i = 0; i < step.batches.size(); ++i) {
    const Rows batch = step.batches[i];
    step.backward([&] {
      const RandomReplay replay(dropout[i], RandomReplay::Run::kSecond);
      const Variable product =
          sum(objective.embed(batch) * index_select(gradient, 0, places.of(batch)));
      // It has the gradient of that product, and the value of this batch's share of the loss.
      return product - product.detach() + loss.detach() * std::ssize(batch) / std::ssize(step.rows);
    });
  }
}

}  // namespace tapegrad::tasks
