#pragma once

#include <variant>

#include "tapegrad/inference/embedder.h"
#include "tapegrad/inference/prediction_writer.h"
#include "tapegrad/train/finetune.h"

namespace bert_finetune {

enum class Command { kTrain, kEvaluate, kPredict, kEmbed };

struct Flags {
  Command command = Command::kTrain;
  std::string config_file;
  std::string model;
  std::string train_file;
  std::optional<std::string> validation_file;
  std::string unlabeled_file;
  std::string test_file;
  bool do_predict = false;
  tapegrad::inference::OutputOptions output;
  /// The first is for `train`, and the second for the other commands. All use the first's columns.
  tapegrad::train::FinetuneOptions finetune;
  tapegrad::inference::PipelineOptions inference;
  tapegrad::inference::EmbeddingOptions embedding;
  tapegrad::train::Group group;
  std::optional<int> threads;
  std::optional<std::string> profile;
  int64_t profile_steps = 5;
  std::optional<std::string> memory_log;
  bool disable_tqdm = false;
  /// About flags that have no effect.
  std::vector<std::string> notes;
};

/// The flags; or, after printing help or a complaint, the status to exit with.
std::variant<Flags, int> parse_flags(int argc, char** argv);

}  // namespace bert_finetune
