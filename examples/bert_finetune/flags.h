#pragma once

#include <variant>

#include "tapegrad/inference/pipeline.h"
#include "tapegrad/train/finetune.h"

namespace bert_finetune {

enum class Command { kTrain, kEvaluate, kPredict, kEmbed };

struct Flags {
  Command command = Command::kTrain;
  std::string config_file;
  std::string model;
  std::string train_file;
  std::optional<std::string> validation_file;
  std::string test_file;
  std::string output_file;
  tapegrad::data::ColumnOptions columns;
  /// The first is for `train`, and the second for the other commands.
  tapegrad::train::FinetuneOptions finetune;
  tapegrad::inference::PipelineOptions inference;
  tapegrad::train::Group group;
  std::optional<int> threads;
  std::optional<std::string> profile;
  int64_t profile_steps = 5;
  std::optional<std::string> memory_log;
};

/// The flags; or, after printing help or a complaint, the status to exit with.
std::variant<Flags, int> parse_flags(int argc, char** argv);

}  // namespace bert_finetune
