#pragma once

#include "tapegrad/data/reader.h"
#include "tapegrad/io/output_guard.h"
#include "tapegrad/tasks/options.h"
#include "tapegrad/train/trainer.h"

namespace tapegrad::train {

/// How the command lines of Transformers' example scripts say what to do.
struct ScriptOptions {
  std::optional<bool> do_train;
  std::optional<bool> do_eval;
  std::optional<std::string> task_name;
  bool do_regression = false;

  OptionTable table() {
    const OptionTable options{
        {"do_train", &do_train, "Train, as always. A file of texts alone then trains a masked LM"},
        {"do_eval", &do_eval, "Require validation data; or if False, leave it unused"},
        {"task_name", &task_name, "Choose the task by a data set's name",
         Choices{"cola", "mnli", "mrpc", "qnli", "qqp", "rte", "sst2", "stsb", "wnli", "ner", "pos",
                 "chunk"}},
        {"do_regression", &do_regression, "Choose the task regression"}};
    return section("Transformers' scripts", options);
  }
};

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
  /// How to read files.
  data::ColumnOptions columns;
  std::string head_init = "auto";
  std::optional<double> head_temperature;
  double label_smoothing_factor = 0;
  std::optional<int64_t> max_eval_samples;
  std::filesystem::path cache_dir;
  std::string report_to = "none";
  ScriptOptions script;
  /// More texts for a teacher to label.
  std::optional<io::DataFile> unlabeled_file;
  /// Whether the caller will go on to predict, which the task must then allow.
  bool will_predict = false;
  /// The names of parameters that do not learn, as a model with a head has them.
  std::set<std::string> frozen_parameters;
  /// More metrics for each validation of a classifier or a regression. Every rank calls it.
  std::function<Metrics(const tasks::Evaluation::Outputs&)> compute_metrics;

  OptionTable table() {
    using enum OnResume;
    const OptionTable model{
        {"dropout", &dropout, "Replace all of the model's dropout probabilities",
         Range{.high = 1, .excludes_high = true}},
        {"ignore_mismatched_sizes", &ignore_mismatched_sizes,
         "Start a new head if the model's head has other labels"},
        {"head_init", &head_init,
         "Start a new classifier from a linear probe on the mean or the first token, or from noise",
         Choices{"auto", "mean_probe", "probe", "random"}},
        {"head_temperature", &head_temperature,
         "Divide a probed head's logits by this, except in the training loss [chosen for a mean "
         "probe]",
         Range{0.1, 100}, kRefuse},
        {"freeze_layers", &freeze_layers, "Freeze the embeddings and this many layers",
         kNonNegative, kRefuse},
        {"lora_rank", &lora_rank, "Train only the head and LoRA adapters of this rank", kPositive,
         kRefuse},
        {"lora_alpha", &lora_alpha, "Scale the adapters by this over their rank [twice the rank]",
         kPositive, kRefuse},
        {"gradient_checkpointing", &gradient_checkpointing,
         "Recompute activations in backward: less memory, a third more time, the same result"}};
    const OptionTable learning{
        {"task", &task,
         "Task [the one that the model was fine-tuned for, or that the file is evidently for, or "
         "classification]",
         tasks::task_names()},
        {"label_names", &label_names, "Class names a,b,c in the order of their ids"},
        {"class_weights", &class_weights, "Weight classes by their inverse frequency in the loss",
         Choices{"none", "balanced"}, kRefuse},
        {"label_smoothing_factor", &label_smoothing_factor,
         "Share of a target to spread over all classes", Range{0, 1}, kReport}};
    const OptionTable rows{
        {"max_train_samples", &max_train_samples, "Train on a random sample of this many rows",
         kPositive},
        {"max_eval_samples", &max_eval_samples, "Validate on a random sample of this many rows",
         kPositive},
        {"validation_split", &validation_split,
         "Hold out this share of the training rows for validation", Range{0, 1, true, true}}};
    const OptionTable report{
        {"report_file", &report_file,
         "Also write the full report here, with the command and the texts of mistakes"},
        {"report_to", &report_to, "Also log to event files in the folder runs",
         Choices{"none", "tensorboard"}}};
    return tasks::model_options(model_revision, cache_dir, max_seq_length,
                                per_device_eval_batch_size) +
           section("Model", model) + columns.table() + section("Data", rows) +
           section("Task", learning) + task_options.losses.table() + task_options.table() +
           training.table() + output.table() + section("Output", report) + script.table();
  }
};

/// Knows the files that `options` name. A caller that has files of its own adds them and checks.
io::OutputGuard guard_of(const FinetuneOptions& options);

/// Examples; a file to read them from; or a function that makes them, once the task is known.
using DataSource =
    std::variant<data::Examples, io::DataFile, std::function<data::Examples(const data::Schema&)>>;

/// Fine-tunes a pretrained model, and leaves a Transformers folder with a report. All that can be
/// checked is checked before the first step, and before the output folder is touched.
TrainingResult finetune(FinetuneOptions options, DataSource training,
                        std::optional<DataSource> validation = {}, const Callbacks& callbacks = {});

}  // namespace tapegrad::train
