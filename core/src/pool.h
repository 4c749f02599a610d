#pragma once

#include <functional>

namespace tapegrad {

/// Calls `work(0)` on this thread, and `work(1)` to `work(threads - 1)` on those of the pool's
/// threads that wake before it returns. Then it waits for the calls that began. `work` must not
/// throw, and must get everything done even if it is called only here, as it is while the pool is
/// busy with another caller.
///
/// OpenMP would wait for every thread. When other programs want the cores, one of them is often
/// not running, and each of a step's thousand loops then takes a time slice.
void run_with_helpers(int threads, const std::function<void(int worker)>& work);

}  // namespace tapegrad
