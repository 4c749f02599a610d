#pragma once

#include <optional>

#include "tapegrad/nn/module.h"

namespace tapegrad::nn {

struct EmbeddingOptions {
  /// A row that starts at zero and never gets a gradient.
  std::optional<int64_t> padding_index;
  /// kRandom is standard normal.
  Init init = Init::kRandom;
};

/// A table of vectors, with a row-sparse gradient.
class Embedding : public Module {
 public:
  Embedding(int64_t rows, int64_t width, const EmbeddingOptions& options = {});

  Variable operator()(const Tensor& ids) const;

  const Variable& weight() const { return weight_; }

 private:
  Variable weight_;
  std::optional<int64_t> padding_index_;
};

}  // namespace tapegrad::nn
