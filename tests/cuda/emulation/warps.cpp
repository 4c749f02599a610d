// Each lane is a fibre that runs until it waits for its warp.

#include <sanitizer/common_interface_defs.h>
#include <ucontext.h>

#include <array>
#include <mutex>
#include <vector>

#include "emulation/device_code.h"
#include "emulation/expect.h"

uint3 threadIdx;
uint3 blockIdx;
dim3 blockDim;

namespace emulation {
namespace {

constexpr unsigned kLanes = 32;
constexpr size_t kStackBytes = 32768;

struct Fibre {
  ucontext_t context{};
  const void* stack = nullptr;
  size_t stack_bytes = 0;
};

struct Lane : Fibre {
  std::vector<std::byte> memory = std::vector<std::byte>(kStackBytes);
  bool done = false;
  uint64_t offered = 0;
};

Fibre scheduler;
std::array<Lane, kLanes> lanes;
std::array<uint64_t, kLanes> exchanged;
const std::function<void()>* kernel = nullptr;
bool on_fibre = false;

/// ASan has to be told when the stack changes.
void leave_for([[maybe_unused]] const Fibre& to) {
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_start_switch_fiber(nullptr, to.stack, to.stack_bytes);
#endif
}

void arrive_from([[maybe_unused]] Fibre& from) {
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_finish_switch_fiber(nullptr, &from.stack, &from.stack_bytes);
#endif
}

void switch_between(Fibre& from, Fibre& to) {
  leave_for(to);
  swapcontext(&from.context, &to.context);
  arrive_from(to);
}

Lane& current_lane() { return lanes[threadIdx.x % kLanes]; }

[[noreturn]] void run_kernels() {
  arrive_from(scheduler);
  while (true) {
    (*kernel)();
    current_lane().done = true;
    switch_between(current_lane(), scheduler);
  }
}

void resume(unsigned thread) {
  threadIdx.x = thread;
  Lane& lane = current_lane();
  if (lane.stack == nullptr) {
    lane.stack = lane.memory.data();
    lane.stack_bytes = kStackBytes;
    getcontext(&lane.context);
    lane.context.uc_stack = {.ss_sp = lane.memory.data(), .ss_size = kStackBytes};
    makecontext(&lane.context, run_kernels, 0);
    lane.context.uc_stack = {};  // Or ASan would forget the stack's red zones at each switch.
  }
  lane.done = false;
  on_fibre = true;
  switch_between(scheduler, lane);
  on_fibre = false;
}

void run_warp(unsigned first) {
  // Neighbouring warps take their lanes in opposite orders, so that a missing barrier shows.
  const auto thread = [&](unsigned i) {
    return first + (first / kLanes % 2 == 0 ? i : kLanes - 1 - i);
  };
  resume(thread(0));
  if (current_lane().done) {  // It never waited, so the others must not, and need no fibres.
    for (unsigned i = 1; i < kLanes; ++i) {
      threadIdx.x = thread(i);
      (*kernel)();
    }
    return;
  }
  for (unsigned start = 1; start == 1 || !lanes[0].done; start = 0) {
    for (unsigned i = start; i < kLanes; ++i) resume(thread(i));
    for (unsigned i = 0; i < kLanes; ++i) {
      expect(lanes[i].done == lanes[0].done, "some lanes ended while others wait for them");
      exchanged[i] = lanes[i].offered;
    }
  }
}

}  // namespace

uint64_t exchange(unsigned mask, uint64_t value, int flip) {
  expect(on_fibre && mask == 0xFFFFFFFF, "only whole warps can wait for each other");
  current_lane().offered = value;
  switch_between(current_lane(), scheduler);
  return exchanged[threadIdx.x % kLanes ^ flip];
}

void run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& thread) {
  expect(is_current(config.stream), "a kernel was launched on another GPU's stream");
  expect(config.gridDim.x > 0 && config.gridDim.y == 1 && config.blockDim.x % kLanes == 0,
         "a grid must be a line of whole warps");
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  finish_uploads();
  kernel = &thread;
  blockDim = config.blockDim;
  for (blockIdx.x = 0; blockIdx.x < config.gridDim.x; ++blockIdx.x) {
    for (unsigned first = 0; first < blockDim.x; first += kLanes) run_warp(first);
  }
}

}  // namespace emulation
