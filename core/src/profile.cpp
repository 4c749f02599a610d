#include "tapegrad/core/profile.h"

#include <unistd.h>

#include <algorithm>

#include "microseconds.h"
#include "observer.h"
#include "tapegrad/core/memory.h"
#include "tapegrad/core/require.h"

namespace tapegrad {
namespace {

/// What each tensor is called, and which op last wrote it.
class TensorNames {
 public:
  struct Entry {
    int64_t offset;
    Strides strides;
    Timeline::Use use;
    bool is_parameter = false;
  };

  /// The entry of this very view, or null.
  Entry* find(const Tensor& x) {
    std::vector<Entry>& entries = by_storage_[x.storage().get()];
    const auto entry = std::ranges::find_if(entries, [&](const Entry& other) {
      return other.offset == x.offset() && other.strides == x.strides() &&
             other.use.shape == x.shape();
    });
    return entry == entries.end() ? nullptr : &*entry;
  }

  /// A view that no op made has the producer of the last one on its storage.
  Entry& operator[](const Tensor& x) {
    if (Entry* entry = find(x)) return *entry;
    std::vector<Entry>& entries = by_storage_[x.storage().get()];
    const auto producer = entries.empty() ? std::nullopt : entries.back().use.producer;
    return entries.emplace_back(Entry{x.offset(), x.strides(), {next_name(), x.shape(), producer}});
  }

  const Timeline::Use& write(const Tensor& x, size_t producer) {
    const bool known = find(x) != nullptr;
    Entry& entry = (*this)[x];
    if (known && !entry.is_parameter) entry.use.name = next_name();
    entry.use.producer = producer;
    return entry.use;
  }

  void forget(const Storage& storage) { by_storage_.erase(&storage); }

 private:
  std::string next_name() { return fmt::format("%{}", ++count_); }

  std::map<const Storage*, std::vector<Entry>> by_storage_;
  int64_t count_ = 0;
};

}  // namespace

class Profile::Recorder final : public Observer {
 public:
  Timeline timeline{.start = now()};
  bool stopped = false;

  void on_op(const OpRun& run, std::span<const Tensor> inputs,
             std::span<const Tensor> outputs) override {
    if (timeline.full || run.start < timeline.start) return;
    Timeline::OpEvent event{.run = run, .thread = this_thread()};
    for (const Tensor& x : inputs) {
      if (x.defined()) event.inputs.push_back(names_[x].use);
    }
    for (const Tensor& x : outputs) {
      // An op that adds to a gradient reads it too.
      const TensorNames::Entry* earlier = x.defined() ? names_.find(x) : nullptr;
      if (earlier != nullptr && run.origin.pass == Pass::kBackward &&
          std::ranges::count(inputs, x.storage(), &Tensor::storage) == 0) {
        event.inputs.push_back(earlier->use);
      }
    }
    for (const Tensor& x : outputs) {
      if (x.defined()) event.outputs.push_back(names_.write(x, timeline.ops.size()));
    }
    timeline.ops.push_back(std::move(event));
    timeline.full = timeline.ops.size() == kMaxOps;
    if (timeline.full) timeline.end = now();
  }

  void on_allocate(const Storage& storage) override { sample_memory(storage, 0); }

  void on_release(const Storage& storage) override {
    names_.forget(storage);
    sample_memory(storage, -storage.bytes());
  }

  void on_name(const Tensor& tensor, const std::string& name) override {
    TensorNames::Entry& entry = names_[tensor];
    if (!std::exchange(entry.is_parameter, true)) entry.use.name = name;
  }

  void on_step(Moment start, Moment end) override {
    if (timeline.full || start < timeline.start) return;
    timeline.steps.push_back({"step", this_thread(), start, end});
  }

  void on_work(int worker, const std::string& op, Moment start, Moment end) override {
    if (timeline.full || start < timeline.start) return;
    timeline.thread_names.try_emplace(gettid(), fmt::format("worker {}", worker));
    timeline.work.push_back({op, gettid(), start, end});
  }

  void on_gpu_work(const GpuWork& work) override {
    const bool wanted = !timeline.full || work.op <= timeline.ops.back().run.id;
    if (wanted && work.end >= timeline.start) timeline.gpu.push_back({work});
  }

  void on_transfer(const Transfer& transfer) override {
    if (!timeline.full && transfer.start >= timeline.start) timeline.transfers.push_back(transfer);
  }

  /// Only at the end, since an op and its work may be reported in either order.
  void credit_gpu_work() {
    std::map<uint64_t, size_t> positions;
    for (size_t i = 0; i < timeline.ops.size(); ++i) positions[timeline.ops[i].run.id] = i;
    for (auto& [work, op] : timeline.gpu) {
      if (!positions.contains(work.op)) continue;
      op = positions[work.op];
      auto& total = timeline.ops[*op].gpu_microseconds;
      if (work.copy.empty()) total = total.value_or(0) + microseconds(work.start, work.end);
    }
  }

 private:
  int this_thread() {
    const int id = gettid();
    if (!timeline.thread_names.contains(id)) {
      timeline.thread_names[id] = id == getpid() ? "main" : fmt::format("thread {}", id);
    }
    return id;
  }

  void sample_memory(const Storage& storage, int64_t coming_change) {
    if (timeline.full || storage.home() != Storage::Home::kArena) return;
    timeline.memory.push_back({now(), memory_stats().live_bytes + coming_change});
  }

  TensorNames names_;
};

Profile::Profile() : recorder_(std::make_unique<Recorder>()) { attach(*recorder_); }

Profile::~Profile() { detach(*recorder_); }

const Timeline& Profile::stop() {
  Timeline& timeline = recorder_->timeline;
  if (std::exchange(recorder_->stopped, true)) return timeline;
  collect_gpu_work();
  detach(*recorder_);
  recorder_->credit_gpu_work();
  if (!timeline.full) timeline.end = now();
  return timeline;
}

}  // namespace tapegrad
