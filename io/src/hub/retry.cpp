#include "hub/retry.h"

#include <thread>

#include "hub/http.h"
#include "tapegrad/core/require.h"
#include "tapegrad/core/threads.h"

namespace tapegrad::io {
namespace {

/// The hub counts requests in windows of five minutes.
constexpr std::chrono::seconds kLongestWait{330};

void sleep_interruptibly(std::chrono::milliseconds time) {
  constexpr std::chrono::milliseconds kSlice{100};
  for (; time.count() > 0; time -= kSlice) {
    poll_interrupt();
    std::this_thread::sleep_for(std::min(time, kSlice));
  }
}

}  // namespace

void with_retries(const HubOptions& options, const std::function<void()>& attempt) {
  std::chrono::milliseconds delay = options.retry_delay;
  for (int retries_left = 5;; --retries_left, delay *= 2) {
    try {
      return attempt();
    } catch (const TransientError& error) {
      if (retries_left == 0) throw;
      const std::chrono::seconds wait = error.retry_after();
      require<TransientError>(wait <= kLongestWait, "{}; the server asks to try again in {} s",
                              error.what(), wait.count());
      if (wait.count() > 0 && options.notify) {
        options.notify(
            fmt::format("{}; waiting {} s, as the server asks", error.what(), wait.count()));
      }
      sleep_interruptibly(std::max<std::chrono::milliseconds>(delay, wait));
    }
  }
}

}  // namespace tapegrad::io
