#include "tapegrad/train/data_parallel.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "tapegrad/core/instrument.h"
#include "tapegrad/core/random.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/instruction_set.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::train {
namespace {

/// Large enough for a link's full speed, and small enough that the last one is soon over.
constexpr int64_t kBucketBytes = 16 << 20;

/// What one rank, or any of them, has of a parameter's gradient.
struct Extent {
  enum Kind : int64_t { kNone, kRows, kDense };

  static Extent of(const Gradient& grad) {
    if (grad.is_sparse()) return {kRows, grad.ids().to_vector<int64_t>()};
    return {grad.defined() ? kDense : kNone};
  }

  void include(int64_t other, std::span<const int64_t> other_ids) {
    kind = std::max(kind, other);
    std::ranges::set_union(std::exchange(ids, {}), other_ids, std::back_inserter(ids));
  }

  int64_t kind = kNone;
  std::vector<int64_t> ids;
};

/// Tells each rank the extent of every gradient. It also brings their random states level, since a
/// rank with an empty share has drawn no masks, and would shuffle differently from then on.
std::vector<Extent> agree_on_extents(const std::vector<Extent>& own, const Group& group) {
  RandomState random = random_state();
  std::vector<int64_t> message{random.step, random.site};
  for (const auto& [kind, ids] : own) {
    message.insert(message.end(), {kind, std::ssize(ids)});
    message.insert(message.end(), ids.begin(), ids.end());
  }

  std::vector<Extent> all(own.size());
  for (const Tensor& received : group.gather(Tensor::from(message))) {
    const auto* next = received.data<int64_t>();
    if (std::pair(next[0], next[1]) > std::pair<int64_t, int64_t>(random.step, random.site)) {
      random.step = next[0];
      random.site = next[1];
    }
    next += 2;
    for (Extent& extent : all) {
      extent.include(next[0], std::span(next + 2, next[1]));
      next += 2 + next[1];
    }
  }
  set_random_state(random);
  return all;
}

}  // namespace

/// The exchange of one step's gradients.
class DataParallel::Round {
 public:
  Round(DataParallel& owner, double weight)
      : parameters_(owner.parameters_),
        group_(owner.group_),
        expected_dense_(owner.expected_dense_),
        weight_(weight),
        extents_(parameters_.size()) {
    add_buckets(expected_dense_);
  }

  /// Buckets must begin in the same order on every rank, however its backward went.
  void on_complete(const Variable& leaf) {
    const OriginScope origin("", Pass::kBackward);
    if (const auto found = bucket_of_.find(leaf.identity()); found != bucket_of_.end())
      --buckets_[found->second].incomplete;
    while (begun_ < buckets_.size() && buckets_[begun_].incomplete == 0) begin(buckets_[begun_++]);
    if (begun_ > 0) group_.advance();
  }

  void finish() {
    const OriginScope origin("", Pass::kUpdate);
    begin_all();
    for (size_t i = 0; i < parameters_.size(); ++i) {
      if (!is_in_a_bucket(i)) extents_[i] = Extent::of(parameters_[i].grad());
    }
    extents_ = agree_on_extents(extents_, group_);

    std::vector<size_t> unexpected;
    std::map<size_t, Tensor> rows;
    expected_dense_.clear();
    for (size_t i = 0; i < parameters_.size(); ++i) {
      if (extents_[i].kind == Extent::kDense) expected_dense_.push_back(i);
      if (is_in_a_bucket(i)) continue;
      if (extents_[i].kind == Extent::kDense) unexpected.push_back(i);
      if (extents_[i].kind == Extent::kRows) rows[i] = group_.begin_sum(take_rows(i));
    }
    add_buckets(unexpected);
    begin_all();
    group_.finish();

    const Op op("unpack_gradients");
    for (const auto& [i, sum] : rows) {
      parameters_[i].grad().add_rows(parameters_[i].shape(), Tensor::from(extents_[i].ids), sum);
    }
    for (const Bucket& bucket : buckets_) {
      for_each_member(bucket, [&](size_t i, const Tensor& sum) {
        if (extents_[i].kind != Extent::kNone) parameters_[i].grad().add(sum);
      });
    }
  }

 private:
  struct Bucket {
    TensorOptions options;
    std::vector<size_t> members;
    int64_t elements = 0;
    size_t incomplete = 0;
    Tensor flat;
  };

  bool is_in_a_bucket(size_t i) const { return bucket_of_.contains(parameters_[i].identity()); }

  /// The layout depends on `members` alone. So the first step after a resume, whose buckets all
  /// follow backward, sums in the same order as any other.
  void add_buckets(const std::vector<size_t>& members) {
    for (bool is_open = false; const size_t i : members | std::views::reverse) {
      const Variable& parameter = parameters_[i];
      if (!is_open || buckets_.back().options != parameter.options())
        buckets_.push_back({parameter.options()});
      Bucket& bucket = buckets_.back();
      bucket.members.push_back(i);
      bucket.elements += parameter.numel();
      ++bucket.incomplete;
      bucket_of_[parameter.identity()] = buckets_.size() - 1;
      is_open = bucket.elements * size_of(parameter.dtype()) < kBucketBytes;
    }
  }

  void for_each_member(const Bucket& bucket,
                       const std::function<void(size_t, const Tensor&)>& use) const {
    for (int64_t end = 0; const size_t i : bucket.members) {
      const int64_t start = std::exchange(end, end + parameters_[i].numel());
      use(i, bucket.flat.slice(0, start, end).view(parameters_[i].shape()));
    }
  }

  /// Removes a gradient from its parameter.
  Gradient take(size_t i) const {
    Gradient grad = std::exchange(parameters_[i].grad(), {});
    if (weight_ != 1) grad.scale_by(full({}, weight_, {DType::kFloat64}));
    return grad;
  }

  /// The rows that any rank has, with zeros for those that this one lacks.
  Tensor take_rows(size_t i) const {
    const Op op("pack_gradients");
    const Shape& table = parameters_[i].shape();
    const Tensor ids = Tensor::from(extents_[i].ids);
    Gradient grad = take(i);
    grad.add_rows(table, ids, zeros(table.with(0, ids.numel()), parameters_[i].options()));
    return grad.values();
  }

  void pack(Bucket& bucket) {
    const Op op("pack_gradients");
    bucket.flat = Tensor::empty({bucket.elements}, bucket.options);
    for_each_member(bucket, [&](size_t i, const Tensor& place) {
      const Gradient grad = take(i);
      extents_[i].kind = std::max(extents_[i].kind, Extent::of(grad).kind);
      if (!grad.defined()) return kernels::backend_of(place).fill(0, place);
      kernels::copy_into(grad.dense(), place);
    });
  }

  void begin(Bucket& bucket) {
    pack(bucket);
    bucket.flat = group_.begin_sum(bucket.flat);
  }

  void begin_all() {
    while (begun_ < buckets_.size()) begin(buckets_[begun_++]);
  }

  const std::vector<Variable>& parameters_;
  const Group& group_;
  std::vector<size_t>& expected_dense_;
  double weight_;
  std::vector<Extent> extents_;
  std::vector<Bucket> buckets_;
  std::unordered_map<const void*, size_t> bucket_of_;
  size_t begun_ = 0;
};

DataParallel::DataParallel(std::vector<Variable> parameters, Group group)
    : parameters_(std::move(parameters)), group_(group) {
  std::unordered_set<const void*> seen;
  std::erase_if(parameters_, [&](const Variable& x) { return !seen.insert(x.identity()).second; });
  std::map<std::string, std::string> layout{
      {"the number of parameters", std::to_string(parameters_.size())}};
  for (size_t i = 0; const Variable& x : parameters_) {
    layout[fmt::format("parameter {}", i++)] =
        fmt::format("{} of {} on a {}", x.shape(), x.dtype(), x.device().is_cpu() ? "CPU" : "GPU");
  }
  // Or the copies would drift apart, as each rounded its updates in its own way.
  layout["the instruction set, which TAPEGRAD_ISA can lower"] = instruction_set();
  group_.require_same(layout);
  for (const Variable& parameter : parameters_) group_.broadcast(parameter.value());
}

void DataParallel::backward(Tape& tape, const Variable& loss, double weight) {
  if (group_.size() == 1 && weight == 1) return tape.backward(loss);
  Round round(*this, weight);
  tape.backward(loss, {}, [&](const Variable& leaf) { round.on_complete(leaf); });
  round.finish();
}

void DataParallel::sum_gradients(double weight) {
  if (group_.size() > 1 || weight != 1) Round(*this, weight).finish();
}

}  // namespace tapegrad::train
