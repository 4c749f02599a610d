#include "tapegrad/train/training_options.h"

#include "tapegrad/core/require.h"

namespace tapegrad::train {

void TrainingOptions::validate() const {
  tapegrad::validate(TrainingOptions(*this).table());
  require(
      keeps_best_model() || metric_for_best_model == "loss" || metric_for_best_model == "eval_loss",
      "{} needs {} or {}", "metric_for_best_model"_option, "load_best_model_at_end"_option,
      "early_stopping_patience"_option);
  require(momentum == 0 || optim == "sgd", "{} is for {} sgd; adamw has its own", "momentum"_option,
          "optim"_option);
  const TrainingOptions unset;
  require(optim != "sgd" || std::tie(adam_beta1, adam_beta2, adam_epsilon) ==
                                std::tie(unset.adam_beta1, unset.adam_beta2, unset.adam_epsilon),
          "{} and the betas are not for {} sgd", "adam_epsilon"_option, "optim"_option);
  require(warmup_steps.value_or(0) == 0 || warmup_ratio.value_or(0) == 0, "give either {} or {}",
          "warmup_steps"_option, "warmup_ratio"_option);
  require(eval_steps == 0 || eval_strategy.value_or("steps") == "steps", "{} needs {} steps",
          "eval_steps"_option, "eval_strategy"_option);
  require(!keeps_best_model() || eval_strategy != "no", "there is no best model with {} no",
          "eval_strategy"_option);
  require(save_steps == unset.save_steps || save_strategy == "steps", "{} needs {} steps",
          "save_steps"_option, "save_strategy"_option);
}

TrainingOptions TrainingOptions::completed() const {
  TrainingOptions all = *this;
  all.learning_rate = learning_rate.value_or(5e-5);
  all.num_train_epochs = num_train_epochs.value_or(3);
  all.per_device_train_batch_size = per_device_train_batch_size.value_or(8);
  all.warmup_ratio = warmup_ratio.value_or(0);
  if (optim.starts_with("adamw")) all.optim = "adamw";
  if (lr_scheduler_type.starts_with("constant")) all.lr_scheduler_type = "constant";
  if (eval_strategy == "steps" && eval_steps == 0) all.eval_steps = logging_steps;
  return all;
}

}  // namespace tapegrad::train
