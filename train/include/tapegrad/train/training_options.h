#pragma once

#include "tapegrad/core/option.h"
#include "tapegrad/kernels/precision.h"

namespace tapegrad::train {

/// The names are those of Transformers' TrainingArguments. `finetune` chooses the rate, epochs,
/// batch size and warm-up that are not set; `train` takes Transformers' defaults.
struct TrainingOptions {
  std::optional<double> learning_rate;
  std::optional<double> num_train_epochs;
  int64_t max_steps = 0;
  std::optional<int64_t> per_device_train_batch_size;
  int64_t gradient_accumulation_steps = 1;
  std::string optim = "adamw";
  double momentum = 0;
  double weight_decay = 0;
  double max_grad_norm = 1;
  std::string lr_scheduler_type = "linear";
  std::optional<double> warmup_ratio;
  uint64_t seed = 42;
  /// Of the steps; validation is in float32. With kAuto, a resumed run keeps its checkpoint's.
  Precision precision = Precision::kAuto;
  int64_t logging_steps = 10;
  int64_t save_steps = 500;
  int64_t eval_steps = 0;
  bool load_best_model_at_end = false;
  std::string metric_for_best_model = "loss";
  int64_t early_stopping_patience = 0;
  std::optional<double> warmup_steps;
  double adam_beta1 = 0.9;
  double adam_beta2 = 0.999;
  double adam_epsilon = 1e-8;
  std::optional<std::string> eval_strategy;
  std::string save_strategy = "steps";

  OptionTable table() {
    using enum OnResume;
    const OptionTable training{
        {"learning_rate", &learning_rate, "Peak learning rate, reached after warm-up [chosen]",
         Range{0, kMaxFloat}, kReport},
        {"num_train_epochs", &num_train_epochs,
         "Passes over the training data; may be a fraction [chosen]", Range{1e-6, 1e6}},
        {"max_steps", &max_steps, "If positive, train for this many steps instead", Range{-1}},
        {"per_device_train_batch_size", &per_device_train_batch_size,
         "Rows in a batch, for each process [8; chosen along with the learning rate]", kPositive,
         kReport},
        {"gradient_accumulation_steps", &gradient_accumulation_steps,
         "Batches in an optimizer step", kPositive, kReport},
        {"optim", &optim, "Optimizer", Choices{"adamw", "adamw_torch", "adamw_torch_fused", "sgd"},
         kRefuse},
        {"adam_beta1", &adam_beta1, "Decay of AdamW's mean",
         Range{.high = 1, .excludes_high = true}, kReport},
        {"adam_beta2", &adam_beta2, "Decay of AdamW's mean square",
         Range{.high = 1, .excludes_high = true}, kReport},
        {"adam_epsilon", &adam_epsilon, "Epsilon of AdamW", kPositive, kReport},
        {"momentum", &momentum, "Momentum of sgd", Range{0, 1}, kRefuse},
        {"weight_decay", &weight_decay, "Weight decay, except on biases and LayerNorm",
         Range{0, kMaxFloat}, kReport},
        {"max_grad_norm", &max_grad_norm, "Clip the gradient to this norm; 0 turns clipping off",
         Range{0, kMaxFloat}, kReport},
        {"lr_scheduler_type", &lr_scheduler_type, "Learning rate schedule",
         Choices{"linear", "cosine", "constant", "constant_with_warmup"}, kReport},
        {"warmup_ratio", &warmup_ratio,
         "Share of the steps over which the learning rate rises [0.1]", Range{0, 1}, kReport},
        {"warmup_steps", &warmup_steps, "The same as a number of steps, or if below 1 as a share",
         kNonNegative, kReport},
        {"seed", &seed, "Random seed for a new head, the data order and dropout", kAnyValue,
         kRefuse}};
    const OptionTable validation{
        {.name = "eval_strategy",
         .field = &eval_strategy,
         .help = "When to validate, besides after the last step [epoch, or steps with eval_steps]",
         .allowed = Choices{"no", "steps", "epoch"},
         .alias = "evaluation_strategy"},
        {"eval_steps", &eval_steps, "Steps between validations; 0 validates after each epoch",
         kNonNegative, kReport},
        {"load_best_model_at_end", &load_best_model_at_end,
         "Save the weights of the best validation, not the last"},
        {"metric_for_best_model", &metric_for_best_model,
         "Metric that decides which is best: any that evaluate prints", kAnyValue, kReport},
        {"early_stopping_patience", &early_stopping_patience,
         "Stop, and save the best model, after this many validations without improvement",
         kNonNegative, kReport}};
    const OptionTable output{
        {"logging_steps", &logging_steps, "Steps between lines of metrics.jsonl", kPositive},
        {"save_strategy", &save_strategy, "When to write checkpoints",
         Choices{"no", "steps", "epoch"}},
        {"save_steps", &save_steps, "Steps between checkpoints", kPositive}};
    return section("Training", training) + section("Validation", validation) +
           section("Output", output);
  }

  int64_t rows_per_rank() const {
    return per_device_train_batch_size.value() * gradient_accumulation_steps;
  }
  bool keeps_best_model() const { return load_best_model_at_end || early_stopping_patience > 0; }

  /// With Transformers' defaults for what is not set, and one spelling for each choice.
  TrainingOptions completed() const;

  /// Throws if a value is out of range, or would be ignored.
  void validate() const;
};

}  // namespace tapegrad::train
