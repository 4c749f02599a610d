#include "tapegrad/train/training_options.h"

#include "tapegrad/core/require.h"

namespace tapegrad::train {

void TrainingOptions::validate() const {
  const auto require_within = [](const char* name, auto value, double low, double high) {
    const auto number = static_cast<double>(value);
    require(number >= low && number <= high, "{} is {}, but must be from {} to {}", name, value,
            low, high);
  };
  constexpr double kMany = 1e9;
  constexpr double kLargestFloat = 1e38;
  require_within("learning_rate", learning_rate, 0, kLargestFloat);
  require_within("num_train_epochs", num_train_epochs, 1e-6, 1e6);
  require_within("max_steps", max_steps, -1, kMany);
  require_within("per_device_train_batch_size", per_device_train_batch_size, 1, kMany);
  require_within("gradient_accumulation_steps", gradient_accumulation_steps, 1, kMany);
  require_within("momentum", momentum, 0, 1);
  require_within("weight_decay", weight_decay, 0, kLargestFloat);
  require_within("max_grad_norm", max_grad_norm, 0, kLargestFloat);
  require_within("warmup_ratio", warmup_ratio, 0, 1);
  require_within("logging_steps", logging_steps, 1, kMany);
  require_within("save_steps", save_steps, 1, kMany);
  require_within("eval_steps", eval_steps, 0, kMany);
  require_within("early_stopping_patience", early_stopping_patience, 0, kMany);
  require(
      keeps_best_model() || metric_for_best_model == "loss" || metric_for_best_model == "eval_loss",
      "metric_for_best_model needs load_best_model_at_end or early_stopping_patience");
  require(optim == "adamw" || optim == "sgd", "optim is \"{}\", but must be adamw or sgd", optim);
  require(momentum == 0 || optim == "sgd", "momentum is for optim sgd; adamw has its own");
  require(lr_scheduler_type == "linear" || lr_scheduler_type == "cosine" ||
              lr_scheduler_type == "constant",
          "lr_scheduler_type is \"{}\", but must be linear, cosine or constant", lr_scheduler_type);
}

}  // namespace tapegrad::train
