#pragma once

#include "tapegrad/io/hub.h"

namespace tapegrad::tasks {

/// How the user hears what is going on. Any of these may be empty.
struct Messages {
  std::function<void(const std::string& message)> notify;
  std::function<void(std::string_view file, int64_t done, int64_t total)> on_download;
  /// Gets the number of texts that were truncated, if any were.
  std::function<void(const std::string& message)> warn;

  io::HubOptions hub_options(const std::string& revision) const {
    return {.revision = revision, .progress = on_download, .notify = notify};
  }
};

}  // namespace tapegrad::tasks
