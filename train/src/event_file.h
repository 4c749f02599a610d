#pragma once

#include <filesystem>
#include <vector>

#include "tapegrad/train/task.h"

namespace tapegrad::train {

/// A run's log as TensorBoard reads it, under the tags that Transformers uses.
class EventFile {
 public:
  /// Starts anew in `output_dir`, with the `earlier` lines of a resumed run, each with its "step".
  EventFile(const std::filesystem::path& output_dir, const std::vector<Metrics>& earlier);

  void add(int64_t step, const Metrics& metrics) const;

 private:
  std::filesystem::path path_;
};

}  // namespace tapegrad::train
