#pragma once

#include "tapegrad/io/hub.h"

namespace tapegrad::tasks {

/// How the user hears what is going on. Any of these may be empty.
struct Messages {
  std::function<void(const std::string& message)> notify;
  std::function<void(std::string_view file, int64_t done, int64_t total)> on_download;
  /// Gets the number of texts that were truncated or could not be used, if any were.
  std::function<void(const std::string& message)> warn;

  io::HubOptions hub_options(const std::string& revision,
                             const std::filesystem::path& cache_dir) const {
    return {
        .revision = revision, .progress = on_download, .notify = notify, .cache_dir = cache_dir};
  }
};

}  // namespace tapegrad::tasks
