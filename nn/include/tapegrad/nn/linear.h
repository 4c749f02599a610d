#pragma once

#include "tapegrad/nn/lora.h"
#include "tapegrad/ops/matmul.h"

namespace tapegrad::nn {

struct LinearOptions {
  bool bias = true;
  /// Applied in the same pass as the product.
  Activation activation = Activation::kNone;
  /// kRandom is uniform within 1 / sqrt(inputs), as in PyTorch.
  Init init = Init::kRandom;
};

class Linear : public Module {
 public:
  Linear(int64_t inputs, int64_t outputs, const LinearOptions& options = {});

  Variable operator()(const Variable& x) const;

  /// Gives a layer without an activation an adapter, called "lora".
  void add_lora(const LoraOptions& options);
  /// Adds the adapter's output, if there is one, to a `product` of `x` that was computed elsewhere.
  Variable adapted(const Variable& x, Variable product) const;

  const Variable& weight() const { return weight_; }
  const Variable& bias() const { return bias_; }

 private:
  Variable weight_;
  Variable bias_;
  Activation activation_;
  std::optional<LoraAdapter> lora_;
};

}  // namespace tapegrad::nn
