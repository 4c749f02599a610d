// Each thread is a fibre that runs until it waits for its warp or its block.

#include <sanitizer/common_interface_defs.h>
#include <ucontext.h>

#include <array>
#include <vector>

#include "emulation/device_code.h"
#include "emulation/gpu.h"

uint3 threadIdx;
uint3 blockIdx;
dim3 blockDim;
dim3 gridDim;

namespace emulation {
namespace {

constexpr unsigned kLanes = 32;
constexpr unsigned kMaxThreads = 128;
constexpr size_t kStackBytes = 32768;

struct Fibre {
  ucontext_t context{};
  const void* stack = nullptr;
  size_t stack_bytes = 0;
};

enum class State { kWaitsForWarp, kWaitsForBlock, kDone };

struct Thread : Fibre {
  std::vector<std::byte> memory = std::vector<std::byte>(kStackBytes);
  State state = State::kDone;
  uint64_t offered = 0;
};

Fibre scheduler;
std::array<Thread, kMaxThreads> threads;
std::array<uint64_t, kLanes> exchanged;
const std::function<void()>* running_kernel = nullptr;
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

void pause(State state) {
  expect(on_fibre, "some lanes ended while others wait for them");
  threads[threadIdx.x].state = state;
  switch_between(threads[threadIdx.x], scheduler);
}

[[noreturn]] void run_kernels() {
  arrive_from(scheduler);
  while (true) {
    (*running_kernel)();
    pause(State::kDone);
  }
}

State resume(unsigned index) {
  threadIdx.x = index;
  Thread& thread = threads[index];
  if (thread.stack == nullptr) {
    thread.stack = thread.memory.data();
    thread.stack_bytes = kStackBytes;
    getcontext(&thread.context);
    thread.context.uc_stack = {.ss_sp = thread.memory.data(), .ss_size = kStackBytes};
    makecontext(&thread.context, run_kernels, 0);
    thread.context.uc_stack = {};  // Or ASan would forget the stack's red zones at each switch.
  }
  on_fibre = true;
  switch_between(scheduler, thread);
  on_fibre = false;
  return thread.state;
}

/// Until it is done or waits for its block. Neighbouring warps take their lanes in opposite orders.
State run_warp(unsigned warp, bool starting) {
  const auto thread = [&](unsigned i) {
    return warp * kLanes + (warp % 2 == 0 ? i : kLanes - 1 - i);
  };
  for (;; starting = false) {
    const State state = resume(thread(0));
    for (unsigned i = 1; i < kLanes; ++i) {
      if (starting && state == State::kDone) {  // It never waited, so the others need no fibres.
        threadIdx.x = thread(i);
        (*running_kernel)();
      } else {
        expect(resume(thread(i)) == state, "the lanes of a warp wait for different things");
      }
    }
    if (state != State::kWaitsForWarp) return state;
    for (unsigned i = 0; i < kLanes; ++i) exchanged[i] = threads[warp * kLanes + i].offered;
  }
}

/// A warp runs all the way to the next barrier before another begins, and neighbouring blocks take
/// their warps in opposite orders. So a missing barrier shows.
void run_block() {
  const unsigned warps = blockDim.x / kLanes;
  for (unsigned waiting = 0, round = 0; round == 0 || waiting > 0; ++round) {
    waiting = 0;
    for (unsigned i = 0; i < warps; ++i) {
      const State state = run_warp(blockIdx.x % 2 == 0 ? i : warps - 1 - i, round == 0);
      waiting += state == State::kWaitsForBlock ? 1 : 0;
    }
    expect(waiting % warps == 0, "some warps ended while others wait for them");
  }
}

}  // namespace

void wait_for_block() { pause(State::kWaitsForBlock); }

uint64_t exchange(unsigned mask, uint64_t value, int flip) {
  expect(mask == 0xFFFFFFFF, "only whole warps can wait for each other");
  threads[threadIdx.x].offered = value;
  pause(State::kWaitsForWarp);
  return exchanged[threadIdx.x % kLanes ^ flip];
}

void enqueue_grid(const cudaLaunchConfig_t& config, std::function<void()> thread) {
  expect(config.gridDim.x > 0 && config.gridDim.y == 1 && config.blockDim.x % kLanes == 0 &&
             config.blockDim.x <= kMaxThreads,
         "a grid must be a line of small blocks of whole warps");
  enqueue(config.stream, [config, body = std::move(thread)] {
    running_kernel = &body;
    blockDim = config.blockDim;
    gridDim = config.gridDim;
    // Every other grid runs backwards, so that a result which depends on the order shows.
    static bool backwards = false;
    backwards = !backwards;
    for (unsigned i = 0; i < config.gridDim.x; ++i) {
      blockIdx.x = backwards ? config.gridDim.x - 1 - i : i;
      if (blockIdx.x + 1 < config.gridDim.x || !is_planted("last_block")) run_block();
    }
  });
}

}  // namespace emulation
