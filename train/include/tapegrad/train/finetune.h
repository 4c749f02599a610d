#pragma once

#include "tapegrad/data/examples.h"
#include "tapegrad/io/output_guard.h"
#include "tapegrad/tasks/options.h"
#include "tapegrad/train/trainer.h"

namespace tapegrad::train {

struct FinetuneOptions {
  /// A folder or a hub name.
  std::string model_name_or_path;
  std::optional<int64_t> max_seq_length;
  std::optional<int64_t> max_train_samples;
  std::optional<double> dropout;
  bool ignore_mismatched_sizes = false;
  bool gradient_checkpointing = false;
  std::optional<int64_t> per_device_eval_batch_size;
  TrainingOptions training;
  OutputOptions output;
  Device device;
  /// Group::world() to train with the other processes that mpirun started. All pass the same data.
  Group group;
  std::optional<std::string> task;
  tasks::TaskOptions task_options;
  std::vector<std::string> label_names;
  std::string class_weights = "none";
  std::optional<double> validation_split;
  std::optional<int64_t> freeze_layers;
  std::optional<int64_t> lora_rank;
  std::optional<double> lora_alpha;
  /// The command that started the run, for the full report.
  std::string command;
  std::string model_revision = io::kMainRevision;
  std::filesystem::path report_file;

  OptionTable table() {
    using enum OnResume;
    const OptionTable model{
        {"dropout", &dropout, "Replace all of the model's dropout probabilities",
         Range{.high = 1, .excludes_high = true}},
        {"ignore_mismatched_sizes", &ignore_mismatched_sizes,
         "Start a new head if the model's head has other labels"},
        {"freeze_layers", &freeze_layers, "Freeze the embeddings and this many layers",
         kNonNegative, kRefuse},
        {"lora_rank", &lora_rank,
         "Train only the head and LoRA adapters of this rank; use about 10x the learning rate",
         kPositive, kRefuse},
        {"lora_alpha", &lora_alpha, "Scale the adapters by this over their rank [twice the rank]",
         kPositive, kRefuse},
        {"gradient_checkpointing", &gradient_checkpointing,
         "Recompute activations in backward: less memory, a third more time, the same result"}};
    const OptionTable learning{
        {"task", &task, "Task [the one that the model was fine-tuned for, or classification]",
         tasks::task_names()},
        {"label_names", &label_names, "Class names a,b,c in the order of their ids"},
        {"class_weights", &class_weights, "Weight classes by their inverse frequency in the loss",
         Choices{"none", "balanced"}, kRefuse}};
    const OptionTable rows{
        {"max_train_samples", &max_train_samples, "Train on a random sample of this many rows",
         kPositive},
        {"validation_split", &validation_split,
         "Hold out this share of the training rows for validation", Range{0, 1, true, true}}};
    const OptionTable report{
        {"report_file", &report_file,
         "Also write the full report here, with the command and the texts of mistakes"}};
    return tasks::model_options(model_revision, max_seq_length, per_device_eval_batch_size) +
           section("Model", model) + section("Data", rows) + section("Task", learning) +
           task_options.table() + training.table() + output.table() + section("Output", report);
  }
};

/// Knows the files that `options` name. A caller that has files of its own adds them and checks.
io::OutputGuard guard_of(const FinetuneOptions& options);

struct TrainingData {
  data::Examples training;
  std::optional<data::Examples> validation;
};

/// Fine-tunes a pretrained model, and leaves a Transformers folder with a report. It calls `read`
/// once it knows the task. All that can be checked is checked before the first step, and before the
/// output folder is touched.
TrainingResult finetune(const FinetuneOptions& options,
                        const std::function<TrainingData(const data::Schema&)>& read,
                        const Callbacks& callbacks = {});

inline TrainingResult finetune(const FinetuneOptions& options, const data::Examples& training,
                               const std::optional<data::Examples>& validation = {},
                               const Callbacks& callbacks = {}) {
  const auto given = [&](const data::Schema& /*schema*/) {
    return TrainingData{training, validation};
  };
  return finetune(options, given, callbacks);
}

}  // namespace tapegrad::train
