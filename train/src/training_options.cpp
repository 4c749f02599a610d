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
}

}  // namespace tapegrad::train
