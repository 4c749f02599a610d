#pragma once

#include "tapegrad/nn/module.h"

namespace tapegrad::nn {

/// Dropout in training mode, and nothing otherwise.
class Dropout : public Module {
 public:
  explicit Dropout(double probability = 0.5) : probability_(probability) {}

  Variable operator()(Variable x) const;

 private:
  double probability_;
};

}  // namespace tapegrad::nn
