#pragma once

#include <variant>

#include "tapegrad/train/finetune.h"

namespace bert_finetune {

enum class Command { kTrain, kEvaluate, kPredict, kEmbed };

struct Flags {
  Command command = Command::kTrain;
  std::string config_file;
  std::string train_file;
  std::optional<std::string> validation_file;
  std::string test_file;
  std::string output_file;
  tapegrad::train::ColumnOptions columns;
  /// The other commands use its model, length, batch size, device and task options.
  tapegrad::train::FinetuneOptions options;
  std::optional<int> threads;
  std::optional<std::string> profile;
  int64_t profile_steps = 5;
  std::optional<std::string> memory_log;
};

/// The flags; or, after printing help or a complaint, the status to exit with.
std::variant<Flags, int> parse_flags(int argc, char** argv);

}  // namespace bert_finetune
