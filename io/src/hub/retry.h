#pragma once

#include <chrono>
#include <thread>

#include "hub/http.h"

namespace tapegrad::io {

/// The result of `attempt`, which is repeated up to five times while it throws TransientError.
template <class Attempt>
auto with_retries(std::chrono::milliseconds delay, const Attempt& attempt) {
  for (int retries_left = 5;; --retries_left, delay *= 2) {
    try {
      return attempt();
    } catch (const TransientError&) {
      if (retries_left == 0) throw;
    }
    std::this_thread::sleep_for(delay);
  }
}

}  // namespace tapegrad::io
