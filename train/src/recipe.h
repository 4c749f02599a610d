#pragma once

// The settings that a run chooses for itself. docs/defaults.md has the rules and how they do.

#include "tapegrad/tasks/catalogue.h"
#include "tapegrad/train/finetune.h"

namespace tapegrad::train {

struct Workload {
  int64_t rows = 0;
  int64_t tokens = 0;
  int64_t classes = 0;
  int64_t hidden_size = 0;
  /// Whether the head started from a probe on the mean of the tokens.
  bool reads_mean = false;
  /// See TaskDefinition::Defaults.
  double rate_factor = 1;
  std::optional<int64_t> step_rows;
};

/// One of head_init's values other than "auto", for a new head.
std::string choose_head_init(const FinetuneOptions& options, const tasks::TaskDefinition& task,
                             const models::ModelConfig& config, const data::Examples& training);

/// How many of the `shuffled` rows a probe is fitted to.
size_t probe_rows(const tasks::Dataset& data, Rows shuffled, int64_t classes);

/// Fills in the rate, batch size, epochs and warm-up, where they were not given.
void choose_recipe(FinetuneOptions& options, const Workload& work);
/// The same for a resumed run, from its `earlier` choices.
void keep_recipe(FinetuneOptions& options, const Settings& earlier);
/// Gives the rest Transformers' defaults, and returns the choices that a resumed run will keep.
Settings complete_recipe(const FinetuneOptions& given, FinetuneOptions& options);

/// Says what was `chosen`, as the options that would repeat it.
void announce_recipe(FinetuneOptions given, FinetuneOptions chosen, const models::Notify& notify);

}  // namespace tapegrad::train
