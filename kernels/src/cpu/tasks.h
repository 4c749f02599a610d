#pragma once

// How the tuned kernels divide their work among threads.

#include <atomic>

#include "tapegrad/core/rounding.h"
#include "tapegrad/core/threads.h"
#include "tapegrad/kernels/arguments.h"

namespace tapegrad::kernels {

/// About this many elements make a task worth handing to another thread.
constexpr int64_t kGrain = 16384;

/// How many rows of `width` elements make such a task.
inline int64_t rows_per_task(int64_t width) { return 1 + kGrain / (width + 1); }

/// Calls `body(row)` for each row of a matrix, in parallel.
template <class Body>
void for_each_row(const Tensor& matrix, const Body& body) {
  parallel_for(matrix.size(0), rows_per_task(matrix.size(1)), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) body(row);
  });
}

/// In elements.
constexpr int64_t kCacheLine = 16;

/// Calls `body(task, scratch)` for each task, in parallel. `scratch` is `size` floats that are the
/// thread's own, so that tasks allocate nothing.
template <class Body>
void for_each_task(int64_t count, int64_t grain, int64_t size, const Body& body) {
  const int threads = count > grain ? num_threads() : 1;
  const int64_t stride = round_up(size, kCacheLine);
  const Tensor buffer = Tensor::empty({threads, stride});
  auto* scratch = buffer.mutable_data<float>();
  parallel_for(count, grain, threads, [&](int64_t begin, int64_t end, int worker) {
    for (int64_t task = begin; task < end; ++task) body(task, scratch + worker * stride);
  });
}

/// The same with `body(task, next, scratch)`, where `next` is the task that this thread will do
/// after it, or `count`. So a task can fetch the memory of the next.
template <class Body>
void for_each_task_and_next(int64_t count, int64_t grain, int64_t size, const Body& body) {
  const int64_t threads = std::min<int64_t>(divide_up(count, grain), num_threads());
  std::atomic<int64_t> unclaimed = 0;
  for_each_task(threads, 1, size, [&](int64_t /*thread*/, float* scratch) {
    try {
      for (int64_t task = unclaimed++; task < count;) {
        poll_interrupt();
        // The last tasks go to whoever is free.
        const bool claims_early = unclaimed + threads <= count;
        const int64_t next = claims_early ? std::min(unclaimed++, count) : count;
        body(task, next, scratch);
        task = claims_early ? next : unclaimed++;
      }
    } catch (...) {
      unclaimed = count;  // Or the other threads would do all that is left.
      throw;
    }
  });
}

}  // namespace tapegrad::kernels
