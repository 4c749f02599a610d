#pragma once

#include "tapegrad/io/hub.h"
#include "tapegrad/io/output_guard.h"
#include "tapegrad/train/examples.h"
#include "tapegrad/train/trainer.h"

namespace tapegrad::train {

struct FinetuneOptions {
  /// A folder or a hub name.
  std::string model_name_or_path;
  /// By default the length that the model was fine-tuned with before; at first 512, or 384 for
  /// questions, or the model's limit if that is lower.
  std::optional<int64_t> max_seq_length;
  /// Trains on a random sample of this many rows.
  std::optional<int64_t> max_train_samples;
  /// Replaces every dropout probability of the model.
  std::optional<double> dropout;
  /// Starts a new head if the model's own is for other labels.
  bool ignore_mismatched_sizes = false;
  /// Computes each layer again in backward, to save memory. It never changes a result.
  bool gradient_checkpointing = false;
  /// The most rows in a batch outside training, where batches are filled by their number of tokens.
  std::optional<int64_t> per_device_eval_batch_size;
  TrainingOptions training;
  OutputOptions output;
  Device device;
  /// Group::world() to train with the other processes that mpirun started. All pass the same data.
  Group group;

  /// If absent, see task_of.
  std::optional<TaskKind> task;
  TaskOptions task_options;
  /// The classes of a new head, in order. Labels that are numbers are then positions among these.
  std::vector<std::string> label_names;
  /// "none", or "balanced" to make every class weigh the same in the loss.
  std::string class_weights = "none";
  /// Holds out this share of the training rows, in place of validation data.
  std::optional<double> validation_split;
  /// Leaves the embeddings and this many layers as they are.
  std::optional<int64_t> freeze_layers;
  /// Trains only the head and adapters of this rank, and saves the model with them merged in.
  std::optional<int64_t> lora_rank;
  /// Twice the rank by default.
  std::optional<double> lora_alpha;
  /// How the run was asked for, for the full report.
  std::string command;
  /// The branch, tag or commit of a hub model.
  std::string model_revision = io::kMainRevision;
  /// Where to write the full report. That in the output folder has no texts, paths or command.
  std::filesystem::path report_file;
};

/// `options.task`; or that of a folder that was fine-tuned here, unless as a masked LM, which only
/// prepares for another; or classification.
TaskKind task_of(const FinetuneOptions& options);

/// Knows the files that `options` name. A caller that has files of its own adds them and checks.
io::OutputGuard guard_of(const FinetuneOptions& options);

/// Fine-tunes a pretrained model on `training`, and leaves a Transformers folder with a report. All
/// that can be checked is checked before the first step, and before the output folder is touched.
TrainingResult finetune(const FinetuneOptions& options, Examples training,
                        const std::optional<Examples>& validation = {},
                        const Callbacks& callbacks = {});

}  // namespace tapegrad::train
