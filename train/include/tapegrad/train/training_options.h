#pragma once

#include <cstdint>
#include <string>

#include "tapegrad/kernels/precision.h"

namespace tapegrad::train {

/// The names are those of Transformers' TrainingArguments.
struct TrainingOptions {
  double learning_rate = 5e-5;
  double num_train_epochs = 3;
  /// Takes the place of the epochs, if positive.
  int64_t max_steps = 0;
  int64_t per_device_train_batch_size = 8;
  int64_t gradient_accumulation_steps = 1;
  /// "adamw" or "sgd".
  std::string optim = "adamw";
  double momentum = 0;
  /// Not applied to biases and LayerNorm.
  double weight_decay = 0;
  /// 0 turns clipping off.
  double max_grad_norm = 1;
  /// "linear", "cosine" or "constant".
  std::string lr_scheduler_type = "linear";
  double warmup_ratio = 0;
  uint64_t seed = 42;
  /// Of the steps; validation is in float32. With kAuto, a resumed run keeps its checkpoint's.
  Precision precision = Precision::kAuto;
  int64_t logging_steps = 10;
  /// A checkpoint is also written at the end, and when the run is asked to stop.
  int64_t save_steps = 500;
  /// Steps between validations; 0 for after each epoch. The last step is always followed by one.
  int64_t eval_steps = 0;
  /// Saves the weights of the best validation, not the last.
  bool load_best_model_at_end = false;
  /// With or without "eval_". Loss and perplexity are better when lower, anything else when higher.
  std::string metric_for_best_model = "loss";
  /// Ends the run, with its best model, after this many validations in a row that were no better.
  /// 0 for never.
  int64_t early_stopping_patience = 0;

  int64_t rows_per_rank() const {
    return per_device_train_batch_size * gradient_accumulation_steps;
  }
  bool keeps_best_model() const { return load_best_model_at_end || early_stopping_patience > 0; }

  /// Throws if a value is out of range.
  void validate() const;
};

}  // namespace tapegrad::train
