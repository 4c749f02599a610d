#include "tapegrad/autograd/recompute.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "tapegrad/autograd/record.h"
#include "tapegrad/core/random.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad {
namespace {

using Storages = std::vector<std::weak_ptr<Storage>>;

thread_local Storages* current_reads = nullptr;

/// Collects the storages that this thread's ops read, and hands them on to an outer collection.
class ReadScope {
 public:
  explicit ReadScope(Storages& reads) : outer_(std::exchange(current_reads, &reads)) {}
  ~ReadScope() {
    if (outer_ != nullptr)
      outer_->insert(outer_->end(), current_reads->begin(), current_reads->end());
    current_reads = outer_;
  }
  ReadScope(const ReadScope&) = delete;
  ReadScope& operator=(const ReadScope&) = delete;

 private:
  Storages* outer_;
};

/// Notices a write to any of some storages that are still there.
class Watch {
 public:
  explicit Watch(const Storages& storages) {
    for (const auto& weak : storages) {
      if (const auto storage = weak.lock()) versions_.emplace_back(weak, storage->version());
    }
  }

  bool saw_no_write() const {
    return std::ranges::all_of(versions_, [](const auto& watched) {
      const auto storage = watched.first.lock();
      return !storage || storage->version() == watched.second;
    });
  }

 private:
  std::vector<std::pair<std::weak_ptr<Storage>, uint64_t>> versions_;
};

/// On a GPU the elements are not compared, since backward would have to wait for the answer.
bool same_result(const Variable& a, const Variable& b) {
  if (a.shape() != b.shape() || a.options() != b.options()) return false;
  return !a.device().is_cpu() ||
         std::memcmp(kernels::contiguous(a.value()).bytes(), kernels::contiguous(b.value()).bytes(),
                     a.value().nbytes()) == 0;
}

}  // namespace

void note_read(const Tensor& tensor) {
  if (current_reads != nullptr && tensor.defined()) current_reads->emplace_back(tensor.storage());
}

void note_reads(std::span<const Variable> inputs) {
  if (current_reads == nullptr) return;
  for (const Variable& input : inputs) {
    if (input.defined()) note_read(input.value());
  }
}

Variable recompute(std::function<Variable()> function) {
  return recompute([function = std::move(function)] { return std::vector{function()}; })[0];
}

std::vector<Variable> recompute(std::function<std::vector<Variable>()> function) {
  Tape* const tape = Tape::current();
  if (tape == nullptr) return function();

  const Tape::Mark start = tape->mark();
  std::vector<Philox> streams;
  Storages reads;
  std::vector<Variable> results;
  {
    const RandomReplay noting(streams, RandomReplay::Run::kFirst);
    const ReadScope reading(reads);
    results = function();
  }
  // Equal results alone would not show a changed x in 0 * x, whose gradient does change.
  tape->replace_since(
      start, [function = std::move(function), streams, results, watch = Watch(reads)]() mutable {
        const size_t draws = streams.size();
        const RandomReplay replay(streams, RandomReplay::Run::kSecond);
        return watch.saw_no_write() && std::ranges::equal(function(), results, same_result) &&
               replay.draws() == draws;
      });
  return results;
}

}  // namespace tapegrad
