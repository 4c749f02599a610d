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
  /// What Transformers calls bf16 and tf32.
  Precision precision = Precision::kFloat32;
  int64_t logging_steps = 10;
  /// A checkpoint is also written at the end, and when the run is asked to stop.
  int64_t save_steps = 500;

  /// Throws if a value is out of range.
  void validate() const;
};

}  // namespace tapegrad::train
