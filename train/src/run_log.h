#pragma once

// metrics.jsonl, which may also hold lines that are somebody's own.

#include <filesystem>
#include <string>
#include <vector>

#include "tapegrad/train/task.h"

namespace tapegrad::train {

constexpr const char* kLogFile = "metrics.jsonl";

/// With its line ending.
std::string log_line(int64_t step, const Metrics& metrics);

/// Whether the training loop wrote all of it. True if there is no such file.
bool is_training_log(const std::filesystem::path& file);

/// Its text without our lines for later steps, and without the half line that a kill may leave.
std::string log_up_to(int64_t step, const std::filesystem::path& file);

/// Our lines, each with its "step".
std::vector<Metrics> metrics_in_log(const std::filesystem::path& file);

}  // namespace tapegrad::train
