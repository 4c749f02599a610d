#include "tapegrad/core/instrument.h"

#include <pthread.h>

#include <mutex>
#include <utility>
#include <vector>

#include "observer.h"

namespace tapegrad {
namespace {

struct Observers {
  std::mutex mutex;
  std::vector<Observer*> list;
};

Observers& observers() {
  // Never destroyed, like the arena. A forked child is not observed: its lines would land in the
  // parent's log, and the lock may be held by a thread that it does not have.
  static Observers* all = [] {
    pthread_atfork(nullptr, nullptr, [] {
      detail::observed = false;
      new (&observers()) Observers();
    });
    return new Observers();
  }();
  return *all;
}

std::atomic<uint64_t> observations = 0;
std::atomic<uint64_t> runs = 0;
thread_local Origin current_origin;
thread_local OpRun* current_run = nullptr;

}  // namespace

std::atomic<bool> detail::observed = false;

void attach(Observer& observer) {
  const std::lock_guard lock(observers().mutex);
  observers().list.push_back(&observer);
  ++observations;
  detail::observed = true;
}

void detach(Observer& observer) {
  const std::lock_guard lock(observers().mutex);
  std::erase(observers().list, &observer);
  detail::observed = !observers().list.empty();
}

void detail::notify_all(const std::function<void(Observer&)>& call) {
  const std::lock_guard lock(observers().mutex);
  for (Observer* observer : observers().list) call(*observer);
}

const OpRun* running_op() { return current_run; }

void report_gpu_work(const GpuWork& work) {
  notify([&](Observer& observer) { observer.on_gpu_work(work); });
}

void report_transfer(const Transfer& transfer) {
  notify([&](Observer& observer) { observer.on_transfer(transfer); });
}

std::string_view to_string(Pass pass) {
  constexpr std::array kNames{"forward", "recompute", "backward", "update"};
  return kNames[static_cast<int>(pass)];
}

const Origin& OriginScope::current() { return current_origin; }

Origin OriginScope::below_current(std::string_view name) {
  Origin origin = current_origin;
  if (!origin.module.empty() && !name.empty()) origin.module += '.';
  origin.module += name;
  return origin;
}

void OriginScope::enter(Origin origin) {
  outer_ = std::exchange(current_origin, std::move(origin));
}

void OriginScope::leave() { current_origin = *std::move(outer_); }

void Op::begin() {
  if (current_run != nullptr) return;
  run_ = std::make_unique<OpRun>(
      OpRun{.id = ++runs, .name = name_, .origin = current_origin, .start = now()});
  current_run = run_.get();
}

void Op::finish(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const {
  const std::unique_ptr<OpRun> run = std::move(run_);
  current_run = nullptr;
  run->end = now();
  notify([&](Observer& observer) { observer.on_op(*run, inputs, outputs); });
}

void Op::count_flops(int64_t count) {
  if (is_observed() && current_run != nullptr) current_run->flops += count;
}

StepScope::StepScope() : start_(now()) {}

StepScope::~StepScope() {
  notify([&](Observer& observer) { observer.on_step(start_, now()); });
}

uint64_t observation_count() { return observations; }

void name_tensor(const Tensor& tensor, std::string_view name) {
  const OriginScope scope(name);
  notify([&](Observer& observer) { observer.on_name(tensor, current_origin.module); });
}

}  // namespace tapegrad
